//! Factorisations of the Gaussian system, and small conveniences over faer.
//!
//! faer always runs on one thread here. Work is shared out in panels that depend only on the sizes.

pub(crate) mod as_columns;
mod cholesky;
mod kernel;
mod leverage;
mod pivoted;
mod tableau;
mod triangle;

use std::ops::Range;

pub(crate) use cholesky::Cholesky;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};
pub(crate) use kernel::row_products;
pub(crate) use leverage::leverages;
pub(crate) use pivoted::{Pivoted, pivoted};
pub(crate) use tableau::Tableau;
pub(crate) use triangle::Triangle;

use crate::threads::{self, pieces};
use crate::{Error, Result, kernels};

/// Copies the lower triangle onto the upper.
pub(crate) fn mirror_lower(mut matrix: MatMut<'_, f64>) {
    const BLOCK: usize = 32;
    let size = matrix.nrows();
    for columns in pieces(0..size, BLOCK) {
        for i in columns.start..size {
            for j in columns.start..columns.end.min(i) {
                matrix[(j, i)] = matrix[(i, j)];
            }
        }
    }
}

/// Splits a matrix into panels of at most `width` columns, each with its range, for threads to fill.
pub(crate) fn column_panels(matrix: MatMut<'_, f64>, width: usize) -> Vec<(Range<usize>, MatMut<'_, f64>)> {
    let (mut panels, mut rest) = (Vec::new(), matrix);
    for columns in pieces(0..rest.ncols(), width) {
        let (panel, after) = rest.split_at_col_mut(columns.len());
        panels.push((columns, panel));
        rest = after;
    }
    panels
}

/// `out += scale·left·right`, on this thread.
pub(crate) fn add_product(out: MatMut<'_, f64>, scale: f64, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    matmul(out, Accum::Add, left, right, scale, Par::Seq);
}

/// `left·right`, in parallel.
pub(crate) fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    let work = left.nrows() * left.ncols() * right.ncols() / 16;
    threads::map(work, column_panels(out.as_mut(), 64), |(columns, out)| {
        add_product(out, 1.0, left, right.get(.., columns));
    });
    out
}

/// `out += matrix·vector`, skipping the zeros of `vector`.
pub(crate) fn add_columns(out: &mut [f64], matrix: &Mat<f64>, vector: impl IntoIterator<Item = f64>) {
    const PIECE: usize = 512;
    let used: Vec<(usize, f64)> = vector.into_iter().enumerate().filter(|(_, value)| *value != 0.0).collect();
    threads::map(used.len() * out.len(), out.chunks_mut(PIECE).enumerate(), |(index, out)| {
        let summand = |&(j, value): &(usize, f64)| (&matrix.col_as_slice(j)[index * PIECE..], 0.0, value);
        kernels::add_combination(out, &used.iter().map(summand).collect::<Vec<_>>());
    });
}

/// The sum of squares of each column.
pub(crate) fn squared_lengths(matrix: &Mat<f64>) -> Vec<f64> {
    (0..matrix.ncols()).map(|j| kernels::dot(matrix.col_as_slice(j), matrix.col_as_slice(j))).collect()
}

/// The sum of squares of each row.
pub(crate) fn squared_row_lengths(matrix: &Mat<f64>) -> Vec<f64> {
    let mut squares = vec![0.0; matrix.nrows()];
    for j in 0..matrix.ncols() {
        squares.iter_mut().zip(matrix.col_as_slice(j)).for_each(|(square, value)| *square += value * value);
    }
    squares
}

/// Grows a square matrix with zeros, leaving room so that repeated growth is cheap.
pub(crate) fn grow(matrix: &mut Mat<f64>, size: usize) {
    if size > matrix.col_stride() as usize || matrix.nrows() == 0 {
        // An odd number of cache lines a column keeps columns out of each other's cache sets.
        let capacity = (size + (size / 2).min(256).max(size / 8)).next_multiple_of(16) + 8;
        matrix.reserve(capacity, capacity);
    }
    matrix.resize_with(size, size, |_, _| 0.0);
}

/// The ascending eigenvalues, none below zero, and the eigenvectors of a semi-definite matrix's lower triangle.
pub(crate) fn eigen(matrix: MatRef<'_, f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    if matrix.nrows() == 0 {
        return Ok((Vec::new(), Mat::new()));
    }
    let failed = || Error::Convergence("an eigendecomposition failed; rescale the columns".into());
    // Past 128 rows faer takes for zero whatever is under 2e-15, at any scale. A power of two rounds nothing.
    let unit = matrix.diagonal().column_vector().norm_max().max(f64::MIN_POSITIVE).log2().floor().exp2();
    let size = matrix.nrows();
    let scaled = Mat::from_fn(size, size, |i, j| if i >= j { matrix[(i, j)] / unit } else { 0.0 });
    // It would spend 32·n² sweeps on a NaN.
    if !scaled.is_all_finite() {
        return Err(failed());
    }
    let decomposition = scaled.self_adjoint_eigen(Side::Lower).map_err(|_| failed())?;
    drop(scaled);
    let values = decomposition.S().column_vector().iter().map(|value| value.max(0.0) * unit).collect();
    Ok((values, decomposition.U().to_owned()))
}

/// `R` with `RᵀR = products`, and a row for each dimension that stands out from the products' rounding.
pub(crate) fn semi_definite_root(products: &Mat<f64>) -> Result<Mat<f64>> {
    use faer::dyn_stack::{MemBuffer, MemStack};
    use faer::linalg::cholesky::llt_pivoting::factor::{cholesky_in_place, cholesky_in_place_scratch};
    /// A pivot of the correlations under this is rounding.
    const ROUNDING: f64 = 1e-12;
    let varying: Vec<usize> = (0..products.ncols()).filter(|&j| products[(j, j)] > 0.0).collect();
    let (size, length) = (varying.len(), |slot: usize| products[(varying[slot], varying[slot])].sqrt());
    let mut lower = Mat::from_fn(size, size, |i, j| products[(varying[i], varying[j])] / length(i) / length(j));
    let (mut order, mut inverse) = (vec![0; size], vec![0; size]);
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<usize, f64>(size, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut scratch);
    let (found, _) = cholesky_in_place(lower.as_mut(), &mut order, &mut inverse, Par::Seq, stack, Default::default())
        .map_err(|_| Error::Convergence("a factorisation failed; rescale the columns".into()))?;
    let rank = (0..found.rank).take_while(|&k| lower[(k, k)].powi(2) > ROUNDING).count();
    let mut root = Mat::zeros(rank, products.ncols());
    for (place, &slot) in order.iter().enumerate() {
        (0..rank.min(place + 1)).for_each(|k| root[(k, varying[slot])] = lower[(place, k)] * length(slot));
    }
    Ok(root)
}
