//! Products and rank-one updates of a small square matrix, and of short columns, with as few dispatches as can be.

use faer::Mat;
use pulp::{Simd, with_simd};

use super::vector::{add_short_combination, load, sum_lanes};
use super::{add_scaled_with, arch};

/// `out = matrix·vector`
#[with_simd(square_product = arch())]
#[inline(always)]
pub fn square_product_with<'a, S: Simd>(simd: S, out: &'a mut [f64], matrix: &'a Mat<f64>, vector: &'a [f64]) {
    let summands = vector.iter().enumerate().map(|(j, &value)| (matrix.col_as_slice(j), 0.0, value));
    out.fill(0.0);
    if out.len() < S::F64_LANES {
        summands.for_each(|(column, _, value)| add_scaled_with(simd, out, value, column));
    } else {
        add_short_combination(simd, out, summands);
    }
}

/// `matrix += scale·vector·vectorᵀ`
#[with_simd(add_outer = arch())]
#[inline(always)]
pub fn add_outer_with<'a, S: Simd>(simd: S, matrix: &'a mut Mat<f64>, scale: f64, vector: &'a [f64]) {
    let (rows, (whole, _)) = (vector.len(), S::as_simd_f64s(vector));
    if whole.is_empty() {
        return vector
            .iter()
            .enumerate()
            .for_each(|(j, &value)| add_scaled_with(simd, matrix.col_as_slice_mut(j), scale * value, vector));
    }
    // The last vector of a column overlaps the one before, so it is read first and written last.
    let start = rows - S::F64_LANES;
    let end = load(simd, &vector[start..]);
    for (j, &value) in vector.iter().enumerate() {
        let (column, factor) = (&mut matrix.col_as_slice_mut(j)[..rows], simd.splat_f64s(scale * value));
        let last = simd.mul_add_e_f64s(factor, end, load(simd, &column[start..]));
        for (out, &lanes) in S::as_mut_simd_f64s(column).0.iter_mut().zip(whole) {
            *out = simd.mul_add_e_f64s(factor, lanes, *out);
        }
        S::as_mut_simd_f64s(&mut column[start..]).0[0] = last;
    }
}

/// `Σ weight·x²` and `Σ x·y`
#[with_simd(square_and_dot = arch())]
#[inline(always)]
pub fn square_and_dot_with<'a, S: Simd>(simd: S, x: &'a [f64], weights: &'a [f64], y: &'a [f64]) -> [f64; 2] {
    sum_lanes(
        simd,
        [x, weights, y],
        [0.0; 3],
        #[inline(always)]
        |[x, weight, y], [square, dot]| {
            [simd.mul_add_e_f64s(simd.mul_f64s(weight, x), x, square), simd.mul_add_e_f64s(x, y, dot)]
        },
    )
}

/// `out += scale·x·weights`, value by value.
#[with_simd(add_scaled_product = arch())]
#[inline(always)]
pub fn add_scaled_product_with<'a, S: Simd>(simd: S, out: &'a mut [f64], scale: f64, x: &'a [f64], weights: &'a [f64]) {
    let ((out, last_out), (x, last_x)) = (S::as_mut_simd_f64s(out), S::as_simd_f64s(x));
    let ((weights, last_weights), scales) = (S::as_simd_f64s(weights), simd.splat_f64s(scale));
    for ((out, &x), &weight) in out.iter_mut().zip(x).zip(weights) {
        *out = simd.mul_add_e_f64s(simd.mul_f64s(scales, x), weight, *out);
    }
    for ((out, x), weight) in last_out.iter_mut().zip(last_x).zip(last_weights) {
        *out += scale * x * weight;
    }
}
