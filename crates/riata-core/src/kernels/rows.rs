//! Operations on a row-major matrix, read in place.

use faer::Mat;
use pulp::{Simd, with_simd};

use super::arch;
use super::cross::prefetch;
use super::vector::{load, mul_add, sum_lanes};

/// Adjacent columns of consecutive rows: row `i` is `values[i·stride..][..centres.len()]`.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    pub values: &'a [f64],
    pub stride: usize,
    pub centres: &'a [f64],
}

impl<'a> Strip<'a> {
    #[inline(always)]
    fn row(&self, row: usize) -> &'a [f64] {
        &self.values[row * self.stride..][..self.centres.len()]
    }

    /// Fetches a row that comes a little after `row`.
    #[inline(always)]
    fn prefetch(&self, row: usize) {
        let upcoming = self.values.as_ptr().wrapping_add((row + 2 + 512 / self.stride) * self.stride);
        (0..self.centres.len()).step_by(8).for_each(|offset| prefetch(upcoming.wrapping_add(offset)));
    }
}

/// `out += (strip − centres)·coefficients`
#[with_simd(add_strip_product = arch())]
#[inline(always)]
pub fn add_strip_product_with<'a, S: Simd>(simd: S, out: &'a mut [f64], strip: Strip<'a>, coefficients: &'a [f64]) {
    for (row, out) in out.iter_mut().enumerate() {
        strip.prefetch(row);
        *out += sum_lanes(
            simd,
            [strip.row(row), strip.centres, coefficients],
            [0.0; 3],
            #[inline(always)]
            |[x, centre, coefficient], [sum]| [simd.mul_add_e_f64s(simd.sub_f64s(x, centre), coefficient, sum)],
        )[0];
    }
}

/// `out += (strip − centres)ᵀ·vector`
#[with_simd(add_strip_cross = arch())]
#[inline(always)]
pub fn add_strip_cross_with<'a, S: Simd>(_simd: S, out: &'a mut [f64], strip: Strip<'a>, vector: &'a [f64]) {
    let (out, centres) = (&mut out[..strip.centres.len()], strip.centres);
    let (fours, rest) = vector.as_chunks::<4>();
    for (group, v) in fours.iter().enumerate() {
        let first = 4 * group;
        let (a, b, c, d) = (strip.row(first), strip.row(first + 1), strip.row(first + 2), strip.row(first + 3));
        for j in 0..centres.len() {
            let half = mul_add::<S>(v[0], a[j] - centres[j], mul_add::<S>(v[1], b[j] - centres[j], out[j]));
            out[j] = mul_add::<S>(v[2], c[j] - centres[j], mul_add::<S>(v[3], d[j] - centres[j], half));
        }
    }
    for (offset, &v) in rest.iter().enumerate() {
        for ((out, x), centre) in out.iter_mut().zip(strip.row(4 * fours.len() + offset)).zip(centres) {
            *out = mul_add::<S>(v, x - centre, *out);
        }
    }
}

/// Adds each column's weighted sum of deviations, and of their squares, over `rows` rows.
#[with_simd(add_strip_deviations = arch())]
#[inline(always)]
pub fn add_strip_deviations_with<'a, S: Simd>(
    _simd: S,
    sums: &'a mut [f64],
    squares: &'a mut [f64],
    strip: Strip<'a>,
    rows: usize,
    weights: Option<&'a [f64]>,
) {
    let centres = strip.centres;
    let (sums, squares) = (&mut sums[..centres.len()], &mut squares[..centres.len()]);
    for row in 0..rows {
        strip.prefetch(row);
        let (x, weight) = (strip.row(row), weights.map_or(1.0, |weights| weights[row]));
        for j in 0..centres.len() {
            let deviation = x[j] - centres[j];
            sums[j] += weight * deviation;
            squares[j] = mul_add::<S>(weight * deviation, deviation, squares[j]);
        }
    }
}

/// `out += (strip − centres)ᵀ·vectors`, over as many rows as the vectors have values.
#[with_simd(add_strip_crosses = arch())]
#[inline(always)]
pub fn add_strip_crosses_with<'a, S: Simd>(simd: S, out: &'a mut Mat<f64>, strip: Strip<'a>, vectors: &'a [&'a [f64]]) {
    const WAYS: usize = 12;
    let (rows, width, lanes) = (vectors[0].len(), strip.centres.len(), S::F64_LANES);
    let zero = simd.splat_f64s(0.0);
    for (batch, vectors) in vectors.chunks(WAYS).enumerate() {
        let at = |row: usize| std::array::from_fn(|way| vectors.get(way).map_or(0.0, |vector| vector[row]));
        let by_row: Vec<(&[f64], [f64; WAYS])> = (0..rows).map(|row| (strip.row(row), at(row))).collect();
        for start in (0..width).step_by(lanes) {
            let span = start..width.min(start + lanes);
            let (centres, mut sums) = (load(simd, &strip.centres[span.clone()]), [zero; WAYS]);
            for (row, factors) in &by_row {
                prefetch(row.as_ptr().wrapping_add(start + rows * strip.stride));
                let x = simd.sub_f64s(load(simd, &row[span.clone()]), centres);
                for way in 0..WAYS {
                    sums[way] = simd.mul_add_e_f64s(x, simd.splat_f64s(factors[way]), sums[way]);
                }
            }
            for (way, sum) in sums.into_iter().enumerate().take(vectors.len()) {
                let out = &mut out.col_as_slice_mut(batch * WAYS + way)[span.clone()];
                let total = simd.add_f64s(load(simd, out), sum);
                match S::as_mut_simd_f64s(out) {
                    ([whole], _) => *whole = total,
                    (_, part) => simd.partial_store_f64s(part, total),
                }
            }
        }
    }
}
