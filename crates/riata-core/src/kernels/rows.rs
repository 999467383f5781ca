//! Operations on a row-major matrix, read in place.

use pulp::{Simd, with_simd};

use super::arch;
use super::vector::{mul_add, sum_lanes};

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
}

/// `out += (strip − centres)·coefficients`
#[with_simd(add_strip_product = arch())]
#[inline(always)]
pub fn add_strip_product_with<'a, S: Simd>(simd: S, out: &'a mut [f64], strip: Strip<'a>, coefficients: &'a [f64]) {
    for (row, out) in out.iter_mut().enumerate() {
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
        let (x, weight) = (strip.row(row), weights.map_or(1.0, |weights| weights[row]));
        for j in 0..centres.len() {
            let deviation = x[j] - centres[j];
            sums[j] += weight * deviation;
            squares[j] = mul_add::<S>(weight * deviation, deviation, squares[j]);
        }
    }
}
