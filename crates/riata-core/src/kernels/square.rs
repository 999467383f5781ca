//! Products and rank-one updates of a small square matrix, with one dispatch for all its columns.

use faer::Mat;
use pulp::{Simd, with_simd};

use super::{add_scaled_with, arch};

/// `out = matrix·vector`
#[with_simd(square_product = arch())]
#[inline(always)]
pub fn square_product_with<'a, S: Simd>(simd: S, out: &'a mut [f64], matrix: &'a Mat<f64>, vector: &'a [f64]) {
    out.fill(0.0);
    for (j, &value) in vector.iter().enumerate() {
        add_scaled_with(simd, out, value, matrix.col_as_slice(j));
    }
}

/// `matrix += scale·vector·vectorᵀ`
#[with_simd(add_outer = arch())]
#[inline(always)]
pub fn add_outer_with<'a, S: Simd>(simd: S, matrix: &'a mut Mat<f64>, scale: f64, vector: &'a [f64]) {
    for (j, &value) in vector.iter().enumerate() {
        add_scaled_with(simd, matrix.col_as_slice_mut(j), scale * value, vector);
    }
}
