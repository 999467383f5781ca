//! Iterative refinement by the corrected seminormal equations (Björck 1987).
//!
//! The coefficients, the residuals and their products with the raw columns are all kept in double-double, so the
//! steps converge to the exact answer for the data as stored. The factor only sets how fast.

use std::ops::Range;

use faer::Mat;

use crate::Result;
use crate::column_space::ColumnSpace;
use crate::design::{Entry, Rows, Selection, TILE_ROWS};
use crate::kernels::{self, Extended, ExtendedVector};
use crate::threads::{self, Watch, pieces};

const MOST_STEPS: usize = 12;

/// A fit on the independent columns, in the data's units.
pub(super) struct Estimate {
    pub intercept: Extended,
    pub coef: Vec<Extended>,
}

/// The weighted means of the residuals' squares, of the residuals, and of their products with the columns of `Z`.
pub(super) struct Misfit {
    pub mean_square: f64,
    pub mean: f64,
    pub products: Vec<f64>,
}

impl Estimate {
    pub fn null(space: &ColumnSpace<'_>, intercept: f64) -> Self {
        Self { intercept: intercept.into(), coef: vec![Extended::default(); space.basis.columns.len()] }
    }

    /// Takes the Newton step, and returns it in the units of `Z` with the fall in the mean square that it brings.
    pub fn step(&mut self, space: &ColumnSpace<'_>, misfit: &Misfit) -> (Vec<f64>, f64) {
        let (all, mut step) = (&space.columns, misfit.products.clone());
        space.basis.factor.forward(&mut step);
        let fall = kernels::dot(&step, &step) + misfit.mean * misfit.mean;
        space.basis.factor.backward(&mut step);
        self.intercept = self.intercept + misfit.mean.into();
        for ((coef, &j), step) in self.coef.iter_mut().zip(&space.basis.columns).zip(&step) {
            let change = Extended::from(step * all.scaling.factors[j]);
            *coef = *coef + change;
            self.intercept = self.intercept + change * -all.scaling.centres[j] + (-step * all.shifts[j]).into();
        }
        (step, fall)
    }

    /// Steps until no digit changes, and returns the misfit before the last step with the mean square after it.
    pub fn refine(&mut self, residuals: &Residuals<'_>, watch: &Watch) -> Result<Misfit> {
        let (space, mut last_fall) = (residuals.space, f64::INFINITY);
        let mut steps = 0;
        loop {
            let misfit = residuals.misfit(self, watch)?;
            let (step, fall) = self.step(space, &misfit);
            let factors = space.basis.columns.iter().map(|&j| space.columns.scaling.factors[j]);
            let size = self.coef.iter().zip(factors).map(|(b, factor)| (b.high / factor).abs()).fold(0.0, f64::max);
            let is_settled = step.iter().all(|step| step.abs() <= f64::EPSILON * size)
                && misfit.mean.abs() <= f64::EPSILON * (size + self.intercept.high.abs());
            steps += 1;
            if is_settled || fall > 0.25 * last_fall || steps == MOST_STEPS {
                return Ok(Misfit { mean_square: (misfit.mean_square - fall).max(0.0), ..misfit });
            }
            last_fall = fall;
        }
    }
}

/// Computes residuals from the raw columns, with no cancellation.
pub(super) struct Residuals<'a> {
    space: &'a ColumnSpace<'a>,
    target: &'a [f64],
    /// Each kind of column, with its slots among the independent ones.
    dense: (Selection<'a>, Vec<usize>),
    scattered: (Selection<'a>, Vec<usize>),
}

impl<'a> Residuals<'a> {
    pub fn new(space: &'a ColumnSpace<'a>, target: &'a [f64]) -> Self {
        let (matrix, columns) = (space.columns.matrix, &space.basis.columns);
        let (scattered, dense) = (0..columns.len()).partition(|&slot| matrix.is_scattered(columns[slot]));
        let raw = |slots: Vec<usize>| (matrix.select(slots.iter().map(|&slot| columns[slot]), |_| (0.0, 1.0)), slots);
        Self { space, target, dense: raw(dense), scattered: raw(scattered) }
    }

    /// The residuals of some rows.
    pub fn of_rows(&self, estimate: &Estimate, rows: Range<usize>) -> Vec<f64> {
        self.read(estimate, rows).0.high
    }

    /// The residuals of some rows, with the dense and the scattered values that gave them.
    fn read(&self, estimate: &Estimate, rows: Range<usize>) -> (ExtendedVector, Mat<f64>, Vec<Entry>) {
        let mut residuals = ExtendedVector { high: self.target[rows.clone()].to_vec(), low: vec![0.0; rows.len()] };
        kernels::add_scaled_extended(&mut residuals, -estimate.intercept, &vec![1.0; rows.len()]);
        let mut tile = Mat::zeros(rows.len(), self.dense.1.len());
        self.dense.0.write(Rows::Range(rows.start, rows.end), None, &mut tile);
        for (k, &slot) in self.dense.1.iter().enumerate() {
            kernels::add_scaled_extended(&mut residuals, -estimate.coef[slot], tile.col_as_slice(k));
        }
        let entries = self.scattered.0.entries(rows.clone());
        for entry in &entries {
            let (row, slot) = (entry.row as usize - rows.start, self.scattered.1[entry.column as usize]);
            residuals.set(row, residuals.get(row) + estimate.coef[slot] * -entry.value);
        }
        (residuals, tile, entries)
    }

    pub fn misfit(&self, estimate: &Estimate, watch: &Watch) -> Result<Misfit> {
        let (all, rank) = (&self.space.columns, estimate.coef.len());
        // The products with each column, then with the constant, then with the residuals.
        let sum = |rows: Range<usize>| {
            let mut sums = vec![Extended::default(); rank + 2];
            let mut add = |slot: usize, value: Extended| sums[slot] = sums[slot] + value;
            for rows in pieces(rows, TILE_ROWS) {
                watch.check()?;
                let (mut weighted, tile, entries) = self.read(estimate, rows.clone());
                let residuals = weighted.high.clone();
                for (row, &weight) in all.weights.map_or(&[][..], |all| &all[rows.clone()]).iter().enumerate() {
                    weighted.set(row, weighted.get(row) * weight);
                }
                for (k, &slot) in self.dense.1.iter().enumerate() {
                    add(slot, kernels::dot_extended(tile.col_as_slice(k), &weighted));
                }
                for entry in entries {
                    let product = weighted.get(entry.row as usize - rows.start) * entry.value;
                    add(self.scattered.1[entry.column as usize], product);
                }
                add(rank, kernels::dot_extended(&vec![1.0; rows.len()], &weighted));
                add(rank + 1, kernels::dot_extended(&residuals, &weighted));
            }
            Ok(sums)
        };
        let merge = |first: Result<Vec<Extended>>, second: Result<Vec<Extended>>| {
            Ok(first?.into_iter().zip(second?).map(|(first, second)| first + second).collect())
        };
        let sums = threads::reduce(0..self.target.len(), (16 * TILE_ROWS, TILE_ROWS), &sum, &merge)?;
        let mean = if all.intercept { sums[rank].high / all.weight } else { 0.0 };
        let centred = |(&j, &sum): (&usize, &Extended)| {
            let about_centre = sum + sums[rank] * -all.scaling.centres[j];
            about_centre.high / all.weight * all.scaling.factors[j] - all.shifts[j] * mean
        };
        let products = self.space.basis.columns.iter().zip(&sums).map(centred).collect();
        Ok(Misfit { mean_square: sums[rank + 1].high / all.weight, mean, products })
    }
}
