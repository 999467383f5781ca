//! Chosen columns under some row weights, brought to unit variance.

use std::ops::Range;

use faer::Mat;

use crate::design::{Matrix, Moments, Part, RowWeights, Rows, Scaling, Selection, Spread};
use crate::linalg::Triangle;
use crate::threads::Watch;
use crate::{Buffer, Result, kernels};

/// Column `j` of `Z` is `(x − centres[j])·factors[j] − shifts[j]`, so that `ZᵀWZ / W` is a matrix of correlations or,
/// without an intercept, of cosines. Vectors over columns have a value for every column of the matrix.
pub(crate) struct Columns<'a> {
    pub matrix: &'a Matrix,
    pub intercept: bool,
    pub weights: Option<&'a [f64]>,
    /// `W`
    pub weight: f64,
    pub scaling: Scaling,
    /// What the rounding of a centre leaves of the mean. It matters for a column near 1e9.
    pub shifts: Vec<f64>,
    /// The chosen columns that are not zero in `Z`.
    pub varying: Vec<usize>,
    /// The chosen columns that are.
    pub constant: Vec<usize>,
    /// The coefficient whose norm counts, for each unit of `Z`'s coefficient.
    pub(super) metric: Vec<f64>,
    /// A column this near the span of others is dependent.
    pub(super) tolerance: f64,
    means: Vec<f64>,
}

impl<'a> Columns<'a> {
    /// `spread` is under `weights`; `scaling` says only which norm is to be least.
    pub(super) fn new(
        (matrix, spread, scaling): (&'a Matrix, &Spread, &Scaling),
        chosen: &[usize],
        intercept: bool,
        weights: Option<&'a [f64]>,
    ) -> Self {
        let count = matrix.columns();
        let own = Scaling::new(spread, intercept, &vec![false; count]);
        let (constant, varying) = chosen.iter().partition(|&&j| own.empty[j]);
        Self {
            matrix,
            intercept,
            weights,
            weight: weights.map_or(matrix.rows() as f64, kernels::sum),
            metric: (0..count).map(|j| scaling.penalised[j] * (own.factors[j] / scaling.factors[j])).collect(),
            tolerance: super::DEPENDENT,
            scaling: own,
            shifts: vec![0.0; count],
            varying,
            constant,
            means: spread.means.clone(),
        }
    }

    /// Columns of `Z`, but for their shifts.
    pub fn select(&self, columns: &[usize]) -> Selection<'a> {
        self.scaling.select(self.matrix, columns.iter().copied())
    }

    /// The value in `Z` of a zero in the data.
    pub fn origin(&self, column: usize) -> f64 {
        -self.scaling.centres[column] * self.scaling.factors[column] - self.shifts[column]
    }

    /// Each row's share of the weight.
    pub(super) fn shares(&self, rows: Range<usize>) -> Vec<f64> {
        rows.map(|row| self.weights.map_or(1.0, |weights| weights[row]) / self.weight).collect()
    }

    pub(super) fn root_shares(&self, rows: Range<usize>) -> Vec<f64> {
        self.shares(rows).into_iter().map(f64::sqrt).collect()
    }

    /// Measures the shifts alone.
    pub(super) fn measure_shifts(&mut self) {
        if self.intercept {
            let rows = 0..self.matrix.rows();
            let means = self.select(&self.varying).cross(rows.clone(), &self.shares(rows));
            self.varying.iter().zip(means).for_each(|(&j, mean)| self.shifts[j] = mean);
        }
    }

    /// One pass that measures the shifts and the products of the varying columns, and then of a `target`.
    pub(super) fn measure(&mut self, target: Option<&Buffer<f64>>, watch: &Watch) -> Result<Products> {
        let rows = RowWeights::All(self.weights);
        let (mut matrix, mut columns) = (self.matrix.clone(), self.varying.clone());
        let (mut origin, mut factors) = (self.means.clone(), self.scaling.factors.clone());
        if let Some(target) = target {
            columns.push(matrix.columns());
            matrix = matrix.with_column(target.clone());
            origin.push(target[rows.heaviest()]);
            factors.push(1.0);
        }
        let moments = Moments::of(&matrix, &columns, &factors, Part { rows, origin: &origin }, watch)?;
        let centre = |j: usize| self.scaling.centres.get(j).copied().unwrap_or(0.0);
        let means: Vec<f64> = columns.iter().enumerate().map(|(slot, &j)| moments.mean_from(slot, centre(j))).collect();
        let mut gram = moments.products;
        for (j, mean) in means.iter().enumerate() {
            gram.col_as_slice_mut(j).iter_mut().for_each(|entry| *entry /= moments.weight);
            if !self.intercept {
                kernels::add_scaled(gram.col_as_slice_mut(j), *mean, &means);
            }
        }
        let mut slots = vec![usize::MAX; matrix.columns()];
        columns.iter().enumerate().for_each(|(slot, &j)| slots[j] = slot);
        let mut target_mean = 0.0;
        if self.intercept {
            self.varying.iter().zip(&means).for_each(|(&j, mean)| self.shifts[j] = *mean);
            target_mean = means.get(self.varying.len()).copied().unwrap_or(0.0);
        }
        Ok(Products { gram, slots, target_mean })
    }

    /// How many times the rounding of [`Products`] exceeds the usual: scattered columns are centred after the fact.
    pub(super) fn cancellation(&self) -> f64 {
        let scattered = self.varying.iter().filter(|&&j| self.matrix.is_scattered(j));
        1.0 + scattered.map(|&j| self.origin(j).powi(2)).fold(0.0, f64::max)
    }

    /// The factor of `ZᵀWZ / W` for some columns, by QR of the rows.
    pub(super) fn triangle(&self, columns: &[usize], watch: &Watch) -> Result<Triangle> {
        let selection = self.select(columns);
        Triangle::of_tiles((self.matrix.rows(), columns.len()), watch, &|rows| {
            let (mut tile, roots) = (Mat::zeros(rows.len(), columns.len()), self.root_shares(rows.clone()));
            selection.write(Rows::Range(rows.start, rows.end), Some(&roots), &mut tile);
            for (slot, &j) in columns.iter().enumerate() {
                kernels::add_scaled(tile.col_as_slice_mut(slot), -self.shifts[j], &roots);
            }
            Ok(tile)
        })
    }
}

/// `ZᵀWZ / W`. A target is the column after the matrix's last, centred like the others but not scaled.
pub(crate) struct Products {
    gram: Mat<f64>,
    slots: Vec<usize>,
    /// Zero without an intercept.
    pub target_mean: f64,
}

impl Products {
    pub fn get(&self, first: usize, second: usize) -> f64 {
        self.gram[(self.slots[first], self.slots[second])]
    }
}
