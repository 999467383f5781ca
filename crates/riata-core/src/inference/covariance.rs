//! The covariance of a fit, kept as a square root in centred coordinates.
//!
//! A variance is then a sum of squares, which cannot cancel: not for ill-conditioned columns, nor for those near 1e9.

use std::ops::Range;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::column_space::ColumnSpace;
use crate::design::{Matrix, Rows, Selection, TILE_ROWS};
use crate::kernels;
use crate::linalg::{self, Triangle};
use crate::threads::{self, pieces};

/// A row obeys the dependencies if it misses them by less than this share of its size.
const OBEYED: f64 = 1e-8;

/// With `z` a row's standardised independent columns and then a 1, its linear predictor has the standard error
/// `scale·‖zᵀ·root‖`, if it obeys the dependencies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Covariance {
    /// The independent columns, the dependent ones, and then the constant ones; each with its centre and factor.
    pub columns: Vec<(usize, f64, f64)>,
    pub independent: usize,
    pub varying: usize,
    pub scale: f64,
    /// Square and column-major, one larger than `independent`.
    pub root: Vec<f64>,
    pub probes: Vec<Vec<f64>>,
    /// Each probe's product with a row that obeys the dependencies.
    pub probed: Vec<f64>,
}

impl Covariance {
    /// `dispersion·(XᵀWX)⁻¹`
    pub fn new(space: &ColumnSpace<'_>, dispersion: f64) -> Self {
        let (all, basis, rank) = (&space.columns, &space.basis, space.basis.columns.len());
        let order = basis.columns.iter().chain(&basis.dependent).chain(&all.constant);
        let shifts: Vec<f64> = order.clone().take(all.varying.len()).map(|&j| all.shifts[j]).collect();
        let mut whitened_shifts = shifts[..rank].to_vec();
        basis.factor.forward(&mut whitened_shifts);
        let mut root = vec![0.0; (rank + 1) * (rank + 1)];
        for (k, column) in root.chunks_mut(rank + 1).take(rank).enumerate() {
            (0..=k).for_each(|i| column[i] = basis.inverse_root[(k, i)]);
            column[rank] = -whitened_shifts[k];
        }
        root[rank * (rank + 2)] = f64::from(all.intercept);
        Self {
            columns: order.map(|&j| (j, all.scaling.centres[j], all.scaling.factors[j])).collect(),
            independent: rank,
            varying: all.varying.len(),
            scale: (dispersion / all.weight).sqrt(),
            root,
            probed: space.redundancy.probes.iter().map(|probe| kernels::dot(probe, &shifts)).collect(),
            probes: space.redundancy.probes.clone(),
        }
    }

    /// The sandwich with this on both sides, around a `middle` in whitened coordinates.
    pub fn around(&self, middle: &Triangle) -> Self {
        let root = linalg::product(self.root(), middle.lower.as_ref());
        Self { root: (0..root.ncols()).flat_map(|k| root.col_as_slice(k)).copied().collect(), ..self.clone() }
    }

    fn root(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.root, self.independent + 1, self.independent + 1)
    }

    pub(super) fn independent(&self) -> impl Iterator<Item = usize> {
        self.columns[..self.independent].iter().map(|column| column.0)
    }

    /// A matrix whose columns' products are the covariances of the independent coefficients, in the data's units, and
    /// last of the intercept.
    pub(super) fn loadings(&self) -> Mat<f64> {
        let (rank, root) = (self.independent, self.root());
        let origin: Vec<f64> = self.columns[..rank].iter().map(|(_, centre, factor)| -centre * factor).collect();
        Mat::from_fn(rank + 1, rank + 1, |k, i| {
            let unscaled = if i < rank {
                root[(i, k)] * self.columns[i].2
            } else {
                root[(rank, k)] + kernels::dot(&origin, &self.root[k * (rank + 1)..][..rank])
            };
            self.scale * unscaled
        })
    }

    /// Wald's sum of squares for the standardised `coef` of some independent columns: for all of them, or for the
    /// combinations of them in the columns of `contrasts`. NaN if their covariance is singular.
    pub fn wald(&self, slots: &[usize], contrasts: Option<MatRef<'_, f64>>, coef: &[f64]) -> f64 {
        let mut loadings = Mat::from_fn(self.independent + 1, slots.len(), |k, i| self.root()[(slots[i], k)]);
        let mut errors: Vec<f64> = coef.iter().map(|b| b / self.scale).collect();
        if let Some(contrasts) = contrasts {
            loadings = linalg::product(loadings.as_ref(), contrasts);
            errors = contrasts.col_iter().map(|c| c.iter().zip(&errors).map(|(c, b)| c * b).sum()).collect();
        }
        let squares = linalg::squared_lengths(&loadings);
        let factor = Triangle::of(loadings).factor();
        if squares.iter().enumerate().any(|(i, square)| factor.lower()[(i, i)].powi(2) <= 1e-27 * square) {
            return f64::NAN;
        }
        factor.forward(&mut errors);
        kernels::dot(&errors, &errors)
    }

    fn select<'a>(&self, matrix: &'a Matrix, slots: Range<usize>) -> Selection<'a> {
        let mut standardise = vec![(0.0, 1.0); matrix.columns()];
        self.columns[slots.clone()].iter().for_each(|&(j, centre, factor)| standardise[j] = (centre, factor));
        matrix.select(self.columns[slots].iter().map(|column| column.0), |j| standardise[j])
    }

    pub fn whitener<'a>(&'a self, matrix: &'a Matrix) -> Whitener<'a> {
        Whitener { selection: self.select(matrix, 0..self.independent), root: self.root() }
    }

    /// The standard error of each row's linear predictor, or NaN where that is not estimable.
    pub(super) fn errors(&self, matrix: &Matrix) -> Vec<f64> {
        let (whitener, varying) = (self.whitener(matrix), self.select(matrix, 0..self.varying));
        let constant = &self.columns[self.varying..];
        let constants: Vec<(usize, Selection<'_>)> = pieces(0..constant.len(), TILE_ROWS)
            .map(|slots| (slots.start, matrix.select(constant[slots].iter().map(|column| column.0), |_| (0.0, 1.0))))
            .collect();
        let work = matrix.rows() * (self.root.len() / 8 + self.columns.len());
        let tiles = threads::map(work, pieces(0..matrix.rows(), TILE_ROWS), |rows| {
            let (whitened, standardised) = whitener.rows(rows.clone());
            let mut errors: Vec<f64> =
                linalg::squared_row_lengths(&whitened).iter().map(|square| self.scale * square.sqrt()).collect();
            let sizes = linalg::squared_row_lengths(&standardised);
            let mut require = |row: usize, holds: bool| errors[row] = if holds { errors[row] } else { f64::NAN };
            for (probe, probed) in self.probes.iter().zip(&self.probed) {
                let mut misses = vec![-probed; rows.len()];
                varying.add_product(rows.clone(), probe, &mut misses);
                (0..rows.len()).for_each(|row| require(row, misses[row].abs() <= OBEYED * sizes[row].sqrt()));
            }
            for (first, selection) in &constants {
                let mut tile = Mat::zeros(rows.len(), selection.columns());
                selection.write(Rows::Range(rows.start, rows.end), None, &mut tile);
                for (values, (_, value, _)) in tile.col_iter().zip(&constant[*first..]) {
                    (0..rows.len()).for_each(|row| require(row, (values[row] - value).abs() <= 1e-14 * value.abs()));
                }
            }
            errors
        });
        tiles.concat()
    }
}

/// Takes rows to coordinates in which the coefficients' errors are independent, and equally large.
pub(crate) struct Whitener<'a> {
    selection: Selection<'a>,
    root: MatRef<'a, f64>,
}

impl Whitener<'_> {
    /// `zᵀ·root` and `zᵀ` for each row.
    pub fn rows(&self, rows: Range<usize>) -> (Mat<f64>, Mat<f64>) {
        let [mut whitened, mut standardised] = [(); 2].map(|()| Mat::zeros(rows.len(), self.root.nrows()));
        self.selection.write(Rows::Range(rows.start, rows.end), None, &mut standardised);
        standardised.col_as_slice_mut(self.selection.columns()).fill(1.0);
        linalg::add_product(whitened.as_mut(), 1.0, standardised.as_ref(), self.root);
        (whitened, standardised)
    }
}
