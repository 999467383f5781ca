//! The triangle of a QR factorisation, built a tile of rows at a time so that the tall matrix is never held.
//!
//! Householder reflections fold each tile into the triangle, in panels (Schreiber and Van Loan 1989), and triangles
//! merge up a tree (Demmel, Grigori, Hoemmen and Langou 2012).

use std::ops::Range;

use faer::Mat;

use super::{Cholesky, add_product};
use crate::design::TILE_ROWS;
use crate::threads::{self, Watch, pieces};
use crate::{Result, kernels};

const PANEL: usize = 16;
/// A sum of squares under this is the rounding of rounding, and would soon underflow.
const NOTHING: f64 = 1e-280;

/// A lower triangle with `L·Lᵀ = AᵀA`, as accurate as `A` itself allows. Its diagonal has either sign.
pub(crate) struct Triangle {
    pub lower: Mat<f64>,
}

impl Triangle {
    pub fn of(rows: Mat<f64>) -> Self {
        let mut triangle = Self { lower: Mat::zeros(rows.ncols(), rows.ncols()) };
        triangle.absorb(rows);
        triangle
    }

    /// For a matrix of `rows × size`, of which `tile` gives any range of rows.
    pub fn of_tiles(
        (rows, size): (usize, usize),
        watch: &Watch,
        tile: &(dyn Fn(Range<usize>) -> Result<Mat<f64>> + Sync),
    ) -> Result<Self> {
        let of_rows = |rows: Range<usize>| {
            let mut triangle = Self { lower: Mat::zeros(size, size) };
            for rows in pieces(rows, TILE_ROWS) {
                watch.check()?;
                triangle.absorb(tile(rows)?);
            }
            Ok(triangle)
        };
        let merge = |first: Result<Self>, second: Result<Self>| {
            let mut triangle = first?;
            triangle.absorb(second?.lower.transpose().to_owned());
            Ok(triangle)
        };
        threads::reduce(0..rows, ((16 * size).max(8 * TILE_ROWS), TILE_ROWS), &of_rows, &merge)
    }

    /// Takes in more rows of `A`.
    pub fn absorb(&mut self, mut tile: Mat<f64>) {
        let size = self.lower.nrows();
        for panel in pieces(0..size, PANEL) {
            let strengths: Vec<f64> = panel.clone().map(|k| self.reflect(&mut tile, k, panel.end)).collect();
            if panel.end == size {
                break;
            }
            let mut moves = self.lower.get(panel.end.., panel.clone()).to_owned();
            add_product(moves.as_mut(), 1.0, tile.get(.., panel.end..).transpose(), tile.get(.., panel.clone()));
            for (i, strength) in strengths.iter().enumerate() {
                let mut column = moves.col_as_slice(i).to_vec();
                for earlier in 0..i {
                    let overlap =
                        kernels::dot(tile.col_as_slice(panel.start + i), tile.col_as_slice(panel.start + earlier));
                    kernels::add_scaled(&mut column, -overlap, moves.col_as_slice(earlier));
                }
                kernels::standardise(moves.col_as_slice_mut(i), &column, 0.0, *strength, None);
                let below = &mut self.lower.col_as_slice_mut(panel.start + i)[panel.end..];
                kernels::add_scaled(below, -1.0, moves.col_as_slice(i));
            }
            let (reflectors, rest) = tile.as_mut().split_at_col_mut(panel.end);
            add_product(rest, -1.0, reflectors.as_ref().get(.., panel), moves.transpose());
        }
    }

    /// Folds column `k` of the tile into the diagonal, leaving its reflector there, and reflects the columns before
    /// `end`. Returns the reflector's multiplier.
    fn reflect(&mut self, tile: &mut Mat<f64>, k: usize, end: usize) -> f64 {
        let squares = kernels::dot(tile.col_as_slice(k), tile.col_as_slice(k));
        if squares < NOTHING {
            return 0.0;
        }
        let old = self.lower[(k, k)];
        let new = -(old * old + squares).sqrt().copysign(old);
        let (strength, scale) = ((new - old) / new, (old - new).recip());
        self.lower[(k, k)] = new;
        tile.col_as_slice_mut(k).iter_mut().for_each(|value| *value *= scale);
        let reflector = tile.col_as_slice(k).to_vec();
        for j in k + 1..end {
            let step = strength * (self.lower[(j, k)] + kernels::dot(&reflector, tile.col_as_slice(j)));
            self.lower[(j, k)] -= step;
            kernels::add_scaled(tile.col_as_slice_mut(j), -step, &reflector);
        }
        strength
    }

    /// The factor of `AᵀA`.
    pub fn factor(self) -> Cholesky {
        Cholesky::from_lower(self.lower)
    }
}
