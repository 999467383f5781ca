//! Moving values between the lanes of eight vectors, which `pulp` has no portable operations for.

use pulp::Simd;

/// Eight values side by side.
pub(super) type Eight = [f64; 8];

/// The sum of each vector's lanes.
#[inline(always)]
pub(super) fn totals_of_eight<S: Simd>(simd: S, vectors: &[S::f64s; 8]) -> Eight {
    let mut totals = [0.0; 8];
    if let Ok(lines) = <[Eight; 8]>::try_from(bytemuck::cast_slice(vectors)) {
        let fours = [pair_sums(simd, lines[0], lines[1]), pair_sums(simd, lines[2], lines[3])];
        let others = [pair_sums(simd, lines[4], lines[5]), pair_sums(simd, lines[6], lines[7])];
        return pair_sums(simd, pair_sums(simd, fours[0], fours[1]), pair_sums(simd, others[0], others[1]));
    }
    for (total, &vector) in totals.iter_mut().zip(vectors) {
        *total = simd.reduce_sum_f64s(vector);
    }
    totals
}

#[inline(always)]
fn pair_sums<S: Simd>(simd: S, first: Eight, second: Eight) -> Eight {
    let [mut evens, odds] = unzipped(simd, first, second);
    for (even, &odd) in S::as_mut_simd_f64s(&mut evens).0.iter_mut().zip(S::as_simd_f64s(&odds).0) {
        *even = simd.add_f64s(*even, odd);
    }
    evens
}

/// The transpose, by three rounds of unzipping.
#[inline(always)]
pub(super) fn flipped<S: Simd>(simd: S, mut lines: [Eight; 8]) -> [Eight; 8] {
    for _ in 0..3 {
        let before = lines;
        for k in 0..4 {
            [lines[k], lines[k + 4]] = unzipped(simd, before[2 * k], before[2 * k + 1]);
        }
    }
    lines
}

/// The values at the even places of the two lines end to end, and those at the odd places.
#[inline(always)]
fn unzipped<S: Simd>(_simd: S, a: Eight, b: Eight) -> [Eight; 2] {
    #[cfg(target_arch = "x86_64")]
    if std::any::TypeId::of::<S>() == std::any::TypeId::of::<pulp::x86::V4>() {
        // SAFETY: a value of this very type exists, which proves that the processor has AVX-512.
        let wide = unsafe { pulp::x86::V4::new_unchecked() }.avx512f;
        let (a, b) = (pulp::cast(a), pulp::cast(b));
        let evens = wide._mm512_permutex2var_pd(a, pulp::cast([0u64, 2, 4, 6, 8, 10, 12, 14]), b);
        let odds = wide._mm512_permutex2var_pd(a, pulp::cast([1u64, 3, 5, 7, 9, 11, 13, 15]), b);
        return [pulp::cast(evens), pulp::cast(odds)];
    }
    [[a[0], a[2], a[4], a[6], b[0], b[2], b[4], b[6]], [a[1], a[3], a[5], a[7], b[1], b[3], b[5], b[7]]]
}
