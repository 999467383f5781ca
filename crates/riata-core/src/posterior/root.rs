//! What the rows say about the coefficients, as no more rows than it takes: a square root of `ZᵀWZ`.
//!
//! Working from a root, and never from the product, keeps twice the digits on ill-conditioned designs.

use std::ops::Range;

use faer::Mat;

use crate::column_space::ColumnSpace;
use crate::design::{Matrix, Rows, Scaling};
use crate::error::ensure;
use crate::linalg::{self, Triangle};
use crate::memory::require_memory;
use crate::model::Data;
use crate::optimize::Sample;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Error, Names, Result, kernels, least_squares};

/// The side of the largest matrix that is decomposed.
pub(super) const LARGEST_SIDE: usize = 8_000;
/// The most values in a root, of which a few copies are held at once.
const MOST_VALUES: usize = 100_000_000;
/// A column this near the span of others, as a share of its length, is dependent.
pub(super) const DEPENDENT: f64 = 2e-12;

/// The solvers' units. A vector of coefficients in them has the slopes, and then the intercept if there is one.
#[derive(Clone)]
pub(super) struct Units {
    pub scaling: Scaling,
    pub has_intercept: bool,
}

impl Units {
    pub fn of(data: &Data) -> Self {
        Self { scaling: data.scaling.clone(), has_intercept: data.settings.intercept }
    }

    pub fn columns(&self) -> usize {
        self.scaling.columns()
    }

    pub fn size(&self) -> usize {
        self.columns() + usize::from(self.has_intercept)
    }

    /// Some rows of a matrix, with a one for the intercept, each times its factor.
    pub fn rows(&self, matrix: &Matrix, rows: Rows<'_>, factors: Option<&[f64]>) -> Mat<f64> {
        let mut tile = Mat::zeros(rows.len(), self.size());
        self.scaling.select(matrix, 0..self.columns()).write(rows, factors, &mut tile);
        if self.has_intercept {
            let ones = tile.col_as_slice_mut(self.columns());
            match factors {
                Some(factors) => ones.copy_from_slice(factors),
                None => ones.fill(1.0),
            }
        }
        tile
    }

    /// The row whose product with the coefficients is the intercept at zero, for a model that has one.
    pub fn origin(&self) -> Vec<f64> {
        let slopes = self.scaling.centres.iter().zip(&self.scaling.factors).map(|(centre, factor)| -centre * factor);
        slopes.chain([1.0]).collect()
    }

    /// Takes coefficients to the data's units.
    pub fn restore(&self, coefficients: &mut [f64]) {
        let (slopes, intercept) = coefficients.split_at_mut(self.columns());
        kernels::multiply(slopes, &self.scaling.factors);
        intercept.iter_mut().for_each(|intercept| *intercept -= kernels::dot(slopes, &self.scaling.centres));
    }
}

/// `Σ w·(y − level − zᵀθ)² = ‖target − rows·θ‖² + remainder`, for every `θ`.
#[derive(Clone)]
pub(super) struct Root {
    pub rows: Mat<f64>,
    pub target: Vec<f64>,
    pub remainder: f64,
}

impl Root {
    /// Refuses a design whose root would be too large to work with.
    pub fn check_size(rows: usize, columns: usize) -> Result<()> {
        let side = rows.min(columns);
        ensure!(
            side <= LARGEST_SIDE && side.saturating_mul(columns) <= MOST_VALUES,
            Model,
            "{rows} rows and {columns} columns are too many for a posterior, which holds dense matrices: the lesser of \
             the two may be {LARGEST_SIDE}, and its product with the columns {MOST_VALUES}; use fewer columns, or `mode`"
        );
        Ok(())
    }

    /// Fails unless there is room for the root and for what is derived from it by formula.
    pub fn check_room(data: &Data) -> Result<()> {
        let (rows, columns) = (data.rows(), data.columns());
        let (side, job) = (rows.min(columns), format_args!("a posterior of {rows} rows and {columns} columns"));
        require_memory([side, 5 * columns + 7 * side], job, "use fewer columns, or `mode`")
    }

    /// The weighted mean of a Gaussian model's response less its offset; zero without an intercept.
    pub fn level(data: &Data) -> f64 {
        if data.settings.intercept { Sample::whole(data).mean(&data.target()) } else { 0.0 }
    }

    /// Of a Gaussian model, in one pass if its columns are well conditioned.
    pub fn of_response(data: &Data, units: &Units, level: f64, watch: &Watch) -> Result<Self> {
        let target = data.target();
        if data.rows() <= units.size() {
            return Ok(Self::of_rows(data, units, data.weights(), |row| target[row] - level));
        }
        let (space, coef, mean_square) = least_squares::project(data, watch)?;
        let mut root = Self::of_space(&space, units);
        for (&j, b) in space.basis.columns.iter().zip(coef) {
            let column = &root.rows.col_as_slice(j)[..space.basis.columns.len()];
            kernels::add_scaled(&mut root.target[..column.len()], b / units.scaling.factors[j], column);
        }
        let [excess, squares] = kernels::deviations(&target, level, data.weights());
        if units.has_intercept {
            root.target[space.basis.columns.len()] = excess / data.total_weight.sqrt();
        }
        let rounding = (4.0 * f64::EPSILON).powi(2) * (squares / data.total_weight + level * level);
        Ok(Self { remainder: if mean_square > rounding { mean_square * data.total_weight } else { 0.0 }, ..root })
    }

    /// Of the columns under any weights, with no response.
    pub fn of_weights(data: &Data, units: &Units, weights: &[f64], watch: &Watch) -> Result<Self> {
        if data.rows() <= units.size() {
            return Ok(Self::of_rows(data, units, Some(weights), |_| 0.0));
        }
        Self::of_matrix(data.matrix(), units, weights, watch)
    }

    pub fn of_matrix(matrix: &Matrix, units: &Units, weights: &[f64], watch: &Watch) -> Result<Self> {
        let all = Vec::from_iter(0..matrix.columns());
        let space = ColumnSpace::new(matrix, &units.scaling, &all, units.has_intercept, Some(weights), watch)?;
        Ok(Self::of_space(&space, units))
    }

    fn of_rows(data: &Data, units: &Units, weights: Option<&[f64]>, target: impl Fn(usize) -> f64) -> Self {
        let weighted = (0..data.rows()).map(|row| (row as u32, weights.map_or(1.0, |weights| weights[row].sqrt())));
        let (used, roots): (Vec<u32>, Vec<f64>) = weighted.filter(|(_, root)| *root > 0.0).unzip();
        Self {
            rows: units.rows(data.matrix(), Rows::List(&used), Some(&roots)),
            target: used.iter().zip(&roots).map(|(&row, root)| root * target(row as usize)).collect(),
            remainder: 0.0,
        }
    }

    /// A row for each independent column, and then one for the means.
    fn of_space(space: &ColumnSpace<'_>, units: &Units) -> Self {
        let (all, rank, length) = (&space.columns, space.basis.columns.len(), space.columns.weight.sqrt());
        let mut rows = space.root(|j| units.scaling.factors[j]);
        rows.resize_with(space.rank(), units.size(), |_, _| 0.0);
        if units.has_intercept {
            for j in 0..units.columns() {
                let mean = all.scaling.centres[j] - units.scaling.centres[j] + all.shifts[j] / all.scaling.factors[j];
                rows[(rank, j)] = length * mean * units.scaling.factors[j];
            }
            rows[(rank, units.columns())] = length;
        }
        Self { rows, target: vec![0.0; space.rank()], remainder: 0.0 }
    }

    /// The root of both sets of rows.
    pub fn joined(&self, other: &Self) -> Self {
        let (size, remainder) = (self.rows.ncols(), self.remainder + other.remainder);
        let mut stack = stacked(&[(self, 1.0), (other, 1.0)]);
        if stack.nrows() <= size {
            let target = stack.col_as_slice(size).to_vec();
            stack.truncate(target.len(), size);
            return Self { rows: stack, target, remainder };
        }
        let lower = Triangle::of(stack).lower;
        Self {
            rows: lower.get(..size, ..size).transpose().to_owned(),
            target: lower.get(size, ..size).iter().copied().collect(),
            remainder: remainder + lower[(size, size)].powi(2),
        }
    }

    /// `target − rows·θ`
    pub fn residuals(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut residuals = self.target.clone();
        linalg::add_columns(&mut residuals, &self.rows, coefficients.iter().map(|b| -b));
        residuals
    }

    /// Refuses flat priors on coefficients that the rows cannot tell apart. Returns how many priors are flat.
    pub fn check_flat(&self, priors: &Resolved, units: &Units, names: &Names) -> Result<usize> {
        let (count, columns) = (self.rows.nrows(), units.columns());
        let intercept = (units.has_intercept && priors.intercept.is_flat()).then_some(columns);
        let flat: Vec<usize> =
            intercept.into_iter().chain((0..columns).filter(|&j| priors.columns[j].is_flat())).collect();
        // One more column than there are rows is sure to show a dependency.
        let mut directions = Mat::from_fn(count, flat.len().min(count + 1), |i, slot| self.rows[(i, flat[slot])]);
        for (slot, &j) in flat.iter().enumerate().take(count + 1) {
            if let Some(shift) = &priors.intercept_shift {
                kernels::add_scaled(directions.col_as_slice_mut(slot), -shift[j], self.rows.col_as_slice(columns));
            }
        }
        let (squares, lower) = (linalg::squared_lengths(&directions), Triangle::of(directions).lower);
        let is_dependent =
            |&slot: &usize| slot >= count || lower[(slot, slot)].abs() <= DEPENDENT * squares[slot].sqrt();
        let Some(slot) = (0..squares.len()).find(is_dependent) else { return Ok(flat.len()) };
        let name = if flat[slot] < columns { names.get(flat[slot]) } else { "Intercept".into() };
        Err(Error::Model(format!(
            "the posterior is improper: `{name}` has a flat prior, and in these rows it is a combination of other \
             columns with flat priors, so nothing bounds its coefficient; give them a proper prior such as Normal, or \
             drop columns, as `prune` does"
        )))
    }
}

/// The rows of each root times its scale, one root above the other, with the targets as a last column.
pub(super) fn stacked(roots: &[(&Root, f64)]) -> Mat<f64> {
    let size = roots[0].0.rows.ncols();
    let mut stack = Mat::zeros(roots.iter().map(|(root, _)| root.target.len()).sum(), size + 1);
    let mut place: Range<usize> = 0..0;
    for &(root, scale) in roots {
        place = place.end..place.end + root.target.len();
        for j in 0..=size {
            let source = if j < size { root.rows.col_as_slice(j) } else { &root.target };
            kernels::add_scaled(&mut stack.col_as_slice_mut(j)[place.clone()], scale, source);
        }
    }
    stack
}
