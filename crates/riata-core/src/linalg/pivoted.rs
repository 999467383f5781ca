//! Independent columns, by Gram–Schmidt with column pivoting (Businger and Golub 1965) and reorthogonalisation.
//!
//! Columns are only read, through products, so a wide sparse matrix stays sparse.

use faer::Mat;

use super::{Cholesky, add_columns, add_product};
use crate::design::{Rows, Selection};
use crate::threads::{self, Watch};
use crate::{Result, kernels};

/// Squared lengths within this share of the largest are tied, and the earliest column wins.
const TIED: f64 = 0.8;
/// Downdated squared lengths are measured again once they have fallen by this factor.
const TRUSTED_FALL: f64 = 1e-6;
const SETTLED: f64 = f64::NEG_INFINITY;

/// The chosen columns, with their rows times `roots`, are `Q·Lᵀ` for an orthonormal `Q`.
pub(crate) struct Pivoted {
    /// In the order of their choice.
    pub chosen: Vec<usize>,
    pub factor: Cholesky,
    /// `Q` with its rows times `roots`, so that a column's coordinates are its products with these.
    pub directions: Mat<f64>,
}

/// Chooses among `columns` until all the others lie within `tolerance` of the span. With their rows times `roots`
/// they have length one. With an `intercept`, so has `roots`, and the span starts from it.
pub(crate) fn pivoted<'a>(
    columns: &[usize],
    select: &(dyn Fn(&[usize]) -> Selection<'a> + Sync),
    (roots, intercept): (&[f64], bool),
    tolerance: f64,
    watch: &Watch,
) -> Result<Pivoted> {
    let (rows, first) = (roots.len(), usize::from(intercept));
    let most = roots.iter().filter(|root| **root > 0.0).count().min(columns.len() + first);
    let read = |slots: &[usize]| {
        let mut tile = Mat::zeros(rows, slots.len());
        let columns: Vec<usize> = slots.iter().map(|&slot| columns[slot]).collect();
        select(&columns).write(Rows::Range(0, rows), Some(roots), &mut tile);
        tile
    };
    let (mut directions, mut lower) = (Mat::zeros(rows, most), Mat::zeros(most - first, most - first));
    if intercept {
        directions.col_as_slice_mut(0).copy_from_slice(roots);
    }
    let (all, mut chosen) = (select(columns), Vec::new());
    let (mut remaining, mut measured) = (vec![1.0; columns.len()], 1.0);
    let largest = |remaining: &[f64]| remaining.iter().copied().fold(0.0, f64::max);
    while first + chosen.len() < most {
        watch.check()?;
        let count = first + chosen.len();
        if largest(&remaining) < TRUSTED_FALL * measured {
            let open: Vec<usize> = (0..columns.len()).filter(|&slot| remaining[slot] != SETTLED).collect();
            let squares = threads::map(open.len() * rows * count / 8, open.chunks(128), |slots| {
                watch.check()?;
                let (mut tile, mut coordinates) = (read(slots), Mat::zeros(count, slots.len()));
                add_product(coordinates.as_mut(), 1.0, directions.get(.., ..count).transpose(), tile.as_ref());
                add_product(tile.as_mut(), -1.0, directions.get(.., ..count), coordinates.as_ref());
                Ok(super::squared_lengths(&tile))
            });
            for (slot, square) in open.iter().zip(squares.into_iter().collect::<Result<Vec<_>>>()?.concat()) {
                remaining[*slot] = if square > tolerance * tolerance { square } else { SETTLED };
            }
            measured = largest(&remaining);
        }
        let enough = TIED * largest(&remaining);
        let Some(slot) = remaining.iter().position(|&square| square >= enough) else { break };
        remaining[slot] = SETTLED;
        let mut vector = read(&[slot]).col_as_slice(0).to_vec();
        let coordinates = orthogonalise(&mut vector, &directions, count);
        let length = kernels::dot(&vector, &vector).sqrt();
        if length > tolerance {
            for (k, value) in coordinates[first..].iter().chain([&length]).enumerate() {
                lower[(chosen.len(), k)] = *value;
            }
            chosen.push(columns[slot]);
            kernels::standardise(directions.col_as_slice_mut(count), &vector, 0.0, length.recip(), None);
            kernels::multiply(&mut vector, roots);
            for (square, product) in remaining.iter_mut().zip(all.cross(0..rows, &vector)) {
                *square -= (product / length).powi(2);
            }
        }
    }
    lower.truncate(chosen.len(), chosen.len());
    let directions = Mat::from_fn(rows, chosen.len(), |row, k| directions[(row, first + k)] * roots[row]);
    Ok(Pivoted { chosen, factor: Cholesky::from_lower(lower), directions })
}

/// Removes the first `count` directions from `vector`, and returns its coordinates along them.
fn orthogonalise(vector: &mut [f64], directions: &Mat<f64>, count: usize) -> Vec<f64> {
    let mut coordinates = vec![0.0; count];
    // Once leaves the rounding of the whole vector in what may be a small remainder.
    for _ in 0..2 {
        let along: Vec<f64> = (0..count).map(|k| kernels::dot(directions.col_as_slice(k), vector)).collect();
        add_columns(vector, directions, along.iter().map(|value| -value));
        kernels::add_scaled(&mut coordinates, 1.0, &along);
    }
    coordinates
}
