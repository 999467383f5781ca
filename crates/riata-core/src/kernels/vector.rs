//! Operations on whole vectors. Centres are subtracted value by value, so that a column near 1e9 keeps its digits.

use pulp::{Simd, with_simd};

use super::arch;

/// The first lanes' worth of values, or all that there are and then zeros. The partial load is a call, and slow.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f64]) -> S::f64s {
    match S::as_simd_f64s(values).0.first() {
        Some(whole) => *whole,
        None => simd.partial_load_f64s(values),
    }
}

/// Where to [`load`] the values after the last whole vector, and which lanes then hold them.
#[inline(always)]
pub(super) fn tail<S: Simd>(simd: S, length: usize) -> (usize, S::m64s) {
    let (start, rest) = (length.saturating_sub(S::F64_LANES), length % S::F64_LANES);
    (start, simd.mask_between_m64s((length - rest - start) as u64, (length - start) as u64).mask())
}

/// Folds `step` over the lanes of `N` equally long slices, into `K` sums. Lanes past the end read as `padding`.
#[inline(always)]
pub(super) fn sum_lanes<S: Simd, const N: usize, const K: usize>(
    simd: S,
    inputs: [&[f64]; N],
    padding: [f64; N],
    step: impl Fn([S::f64s; N], [S::f64s; K]) -> [S::f64s; K],
) -> [f64; K] {
    let length = inputs[0].len();
    let whole = length / S::F64_LANES;
    let mut heads: [&[S::f64s]; N] = [&[]; N];
    for k in 0..N {
        heads[k] = &S::as_simd_f64s(inputs[k]).0[..whole];
    }
    let zero = simd.splat_f64s(0.0);
    let mut lanes = [zero; N];
    // Four independent sums hide the latency of each addition.
    let mut sums = [[zero; K]; 4];
    for group in 0..whole / 4 {
        for (offset, sum) in sums.iter_mut().enumerate() {
            for k in 0..N {
                lanes[k] = heads[k][4 * group + offset];
            }
            *sum = step(lanes, *sum);
        }
    }
    for index in whole / 4 * 4..whole {
        for (lane, head) in lanes.iter_mut().zip(&heads) {
            *lane = head[index];
        }
        sums[0] = step(lanes, sums[0]);
    }
    if whole * S::F64_LANES < length {
        let (start, inside) = tail(simd, length);
        for k in 0..N {
            lanes[k] = simd.select_f64s(inside, load(simd, &inputs[k][start..length]), simd.splat_f64s(padding[k]));
        }
        sums[1] = step(lanes, sums[1]);
    }
    let mut totals = [0.0; K];
    for k in 0..K {
        let pairs = (simd.add_f64s(sums[0][k], sums[1][k]), simd.add_f64s(sums[2][k], sums[3][k]));
        totals[k] = simd.reduce_sum_f64s(simd.add_f64s(pairs.0, pairs.1));
    }
    totals
}

/// `a·b + c`, fused wherever the instruction set has that.
#[inline(always)]
pub(super) fn mul_add<S: Simd>(a: f64, b: f64, c: f64) -> f64 {
    if S::IS_SCALAR { a * b + c } else { a.mul_add(b, c) }
}

#[with_simd(sum = arch())]
#[inline(always)]
pub fn sum_with<'a, S: Simd>(simd: S, x: &'a [f64]) -> f64 {
    sum_lanes(
        simd,
        [x],
        [0.0],
        #[inline(always)]
        |[x], [sum]| [simd.add_f64s(sum, x)],
    )[0]
}

#[with_simd(dot = arch())]
#[inline(always)]
pub fn dot_with<'a, S: Simd>(simd: S, x: &'a [f64], y: &'a [f64]) -> f64 {
    sum_lanes(
        simd,
        [x, y],
        [0.0; 2],
        #[inline(always)]
        |[x, y], [sum]| [simd.mul_add_e_f64s(x, y, sum)],
    )[0]
}

/// `Σ w·(x − centre)` and `Σ w·(x − centre)²`
#[with_simd(deviations = arch())]
#[inline(always)]
pub fn deviations_with<'a, S: Simd>(simd: S, x: &'a [f64], centre: f64, weights: Option<&'a [f64]>) -> [f64; 2] {
    let centres = simd.splat_f64s(centre);
    match weights {
        None => sum_lanes(
            simd,
            [x],
            [centre],
            #[inline(always)]
            |[x], [sum, squares]| {
                let deviation = simd.sub_f64s(x, centres);
                [simd.add_f64s(sum, deviation), simd.mul_add_e_f64s(deviation, deviation, squares)]
            },
        ),
        Some(weights) => sum_lanes(
            simd,
            [x, weights],
            [centre, 0.0],
            #[inline(always)]
            |[x, weight], [sum, squares]| {
                let deviation = simd.sub_f64s(x, centres);
                let weighted = simd.mul_f64s(weight, deviation);
                [simd.add_f64s(sum, weighted), simd.mul_add_e_f64s(weighted, deviation, squares)]
            },
        ),
    }
}

/// `out += scale·x`
#[with_simd(add_scaled = arch())]
#[inline(always)]
pub fn add_scaled_with<'a, S: Simd>(simd: S, out: &'a mut [f64], scale: f64, x: &'a [f64]) {
    let (x, x_tail) = S::as_simd_f64s(&x[..out.len()]);
    let (out, out_tail) = S::as_mut_simd_f64s(out);
    let scales = simd.splat_f64s(scale);
    for (out, &x) in out.iter_mut().zip(x) {
        *out = simd.mul_add_e_f64s(scales, x, *out);
    }
    for (out, &x) in out_tail.iter_mut().zip(x_tail) {
        *out = mul_add::<S>(scale, x, *out);
    }
}

/// A column, its centre and its coefficient.
pub type Summand<'a> = (&'a [f64], f64, f64);

/// Up to this length, a sum of many columns is quicker with its rows held in the registers.
const SHORT: usize = 192;

/// [`add_combination`] for at least one whole vector of rows. A stretch of them stays in the registers throughout.
#[inline(always)]
pub(super) fn add_short_combination<'a, S: Simd>(
    simd: S,
    out: &mut [f64],
    summands: impl Iterator<Item = Summand<'a>> + Clone,
) {
    const VECTORS: usize = 8;
    let (rows, last) = (out.len(), out.len() - S::F64_LANES);
    // Vectors past the end overlap the last whole one, so that is read before any is written.
    let end = load(simd, &out[last..]);
    for first in (0..rows).step_by(VECTORS * S::F64_LANES) {
        let (mut starts, mut sums) = ([last; VECTORS], [end; VECTORS]);
        for v in (0..VECTORS).filter(|v| first + v * S::F64_LANES < last) {
            starts[v] = first + v * S::F64_LANES;
            sums[v] = load(simd, &out[starts[v]..]);
        }
        for (column, centre, coefficient) in summands.clone() {
            let (column, centre, coefficient) =
                (&column[..rows], simd.splat_f64s(centre), simd.splat_f64s(coefficient));
            for v in 0..VECTORS {
                // SAFETY: a whole vector of the column follows each start; the read assumes no alignment.
                let lanes = unsafe { column.as_ptr().add(starts[v]).cast::<S::f64s>().read_unaligned() };
                sums[v] = simd.mul_add_e_f64s(coefficient, simd.sub_f64s(lanes, centre), sums[v]);
            }
        }
        for v in 0..VECTORS {
            S::as_mut_simd_f64s(&mut out[starts[v]..]).0[0] = sums[v];
        }
    }
}

/// `out += Σ coefficient·(column − centre)`
#[with_simd(add_combination = arch())]
#[inline(always)]
pub fn add_combination_with<'a, S: Simd>(simd: S, out: &'a mut [f64], summands: &'a [Summand<'a>]) {
    let length = out.len();
    if (S::F64_LANES..=SHORT).contains(&length) && summands.len() > 16 {
        return add_short_combination(simd, out, summands.iter().copied());
    }
    let (fours, rest) = summands.as_chunks::<4>();
    for [a, b, c, d] in fours {
        let (xa, xb, xc, xd) = (&a.0[..length], &b.0[..length], &c.0[..length], &d.0[..length]);
        for i in 0..length {
            let first = mul_add::<S>(a.2, xa[i] - a.1, mul_add::<S>(b.2, xb[i] - b.1, out[i]));
            out[i] = mul_add::<S>(c.2, xc[i] - c.1, mul_add::<S>(d.2, xd[i] - d.1, first));
        }
    }
    for &(column, centre, coefficient) in rest {
        for (out, x) in out.iter_mut().zip(column) {
            *out = mul_add::<S>(coefficient, x - centre, *out);
        }
    }
}

/// `out = (x − centre)·factor·row_factors`
#[with_simd(standardise = arch())]
#[inline(always)]
pub fn standardise_with<'a, S: Simd>(
    _simd: S,
    out: &'a mut [f64],
    x: &'a [f64],
    centre: f64,
    factor: f64,
    row_factors: Option<&'a [f64]>,
) {
    match row_factors {
        None => {
            for (out, x) in out.iter_mut().zip(x) {
                *out = (x - centre) * factor;
            }
        }
        Some(row_factors) => {
            for ((out, x), row_factor) in out.iter_mut().zip(x).zip(row_factors) {
                *out = (x - centre) * factor * row_factor;
            }
        }
    }
}

/// `out *= factors`, value by value.
#[with_simd(multiply = arch())]
#[inline(always)]
pub fn multiply_with<'a, S: Simd>(_simd: S, out: &'a mut [f64], factors: &'a [f64]) {
    for (out, factor) in out.iter_mut().zip(factors) {
        *out *= factor;
    }
}

/// A Givens rotation: `kept = cos·source + sin·carried`, and `carried` becomes `cos·carried − sin·source`.
#[with_simd(rotate = arch())]
#[inline(always)]
pub fn rotate_with<'a, S: Simd>(
    _simd: S,
    kept: &'a mut [f64],
    source: &'a [f64],
    carried: &'a mut [f64],
    cos: f64,
    sin: f64,
) {
    for ((kept, source), carried) in kept.iter_mut().zip(source).zip(carried) {
        *kept = mul_add::<S>(cos, *source, sin * *carried);
        *carried = mul_add::<S>(cos, *carried, -sin * source);
    }
}

/// `Σ term(index, value)` over a sparse column, in four independent sums.
#[inline(always)]
pub fn gathered_sum<I: Copy, V: Copy>(indices: &[I], values: &[V], term: impl Fn(I, V) -> f64) -> f64 {
    let ((indices, last_indices), (values, last_values)) = (indices.as_chunks::<4>(), values.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (indices, values) in indices.iter().zip(values) {
        for k in 0..4 {
            sums[k] += term(indices[k], values[k]);
        }
    }
    let rest: f64 = last_indices.iter().zip(last_values).map(|(&index, &value)| term(index, value)).sum();
    (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
}

/// `out *= weights`, where a weight of zero silences even an infinity.
#[with_simd(weigh = arch())]
#[inline(always)]
pub fn weigh_with<'a, S: Simd>(_simd: S, out: &'a mut [f64], weights: &'a [f64]) {
    for (out, &weight) in out.iter_mut().zip(weights) {
        *out = if weight == 0.0 { 0.0 } else { *out * weight };
    }
}

/// `numbers = numbers·base + digits`
#[with_simd(append_digits = arch())]
#[inline(always)]
pub fn append_digits_with<'a, S: Simd>(_simd: S, numbers: &'a mut [u16], base: u16, digits: &'a [u32]) {
    for (number, &digit) in numbers.iter_mut().zip(digits) {
        *number = number.wrapping_mul(base).wrapping_add(digit as u16);
    }
}

/// The positions of the values that pass a test which few do. Whole stretches are ruled out at once, by vector code.
pub fn rare_positions<T: Copy>(values: &[T], test: impl Fn(T) -> bool + Copy) -> impl Iterator<Item = usize> {
    const STRETCH: usize = 256;
    let stretches = (0..).step_by(STRETCH).zip(values.chunks(STRETCH));
    let suspects = stretches.filter(move |(_, stretch)| stretch.iter().fold(false, |any, &value| any | test(value)));
    suspects.flat_map(move |(first, stretch)| {
        (first..).zip(stretch).filter(move |(_, value)| test(**value)).map(|cell| cell.0)
    })
}
