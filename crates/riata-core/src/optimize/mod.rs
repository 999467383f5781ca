//! Penalised fits. With `W = Σ w` and `b` the coefficients of the standardised columns, every solver here minimises
//!
//! ```text
//! Σ wᵢ·dᵢ / 2W  +  alpha · Σ fⱼ·( l1_ratio·|bⱼ| + (1 − l1_ratio)/2·bⱼ² )
//! ```
//!
//! [`Optimizer`] picks the solver by the problem's shape, and every [`Solution`] carries its certificate.

mod abreast;
mod active_set;
mod column_store;
mod descent;
mod dual;
mod faint;
pub(crate) mod grid;
mod hessian;
mod homotopy;
mod newton;
mod optimizer;
mod penalty;
mod polish;
mod quadratic;
mod reweighted;
mod ridge;
mod root;
mod row_kernel;
mod sample;
mod screened;
mod step;
mod subgradient;
mod summed;
mod together;
mod unpenalised;
mod waypoint;

pub(crate) use faint::is_unfelt;
pub(crate) use newton::Point;
pub(crate) use optimizer::{Optimizer, prefers_sums};
pub use penalty::PerColumn;
pub(crate) use penalty::{Penalty, Strength, Term};
pub(crate) use polish::{Polish, Polished, is_collinear};
pub(crate) use reweighted::{Null, Reweighted};
pub(crate) use ridge::Scorer;
pub(crate) use sample::{RowState, Sample, intercept_root};
use serde::{Deserialize, Serialize};
pub(crate) use summed::Sums;
pub(crate) use together::{Evaluated, Goal, Reached, Together, Trial};
pub(crate) use unpenalised::Unpenalised;

use crate::Result;
use crate::design::Scaling;
use crate::error::ensure;

/// How a penalised fit is solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Solver {
    /// Whatever is fastest for the problem's shape.
    #[default]
    Auto,
    /// Coordinate descent alone.
    Coordinate,
    /// Least angle regression, stopped at the alpha asked for. It needs a Gaussian model with no bounds.
    Lars,
    /// A fixed budget of subgradient steps. The fit reports the optimality that they reached, however poor.
    Subgradient,
}

/// What a solution promises.
#[derive(Clone, Copy)]
pub(crate) struct Accuracy {
    /// The most that its certificate may be.
    pub optimality: f64,
    /// The certificate at which solvers stop.
    pub aim: f64,
    /// The estimated excess of its objective, as a share of the null model's, at which solvers stop.
    pub excess: f64,
    /// The same where a bound is known in place of an estimate.
    pub gap: f64,
}

impl Accuracy {
    pub const FIT: Self = Self { optimality: 1e-7, aim: 2e-8, excess: 1e-15, gap: 1e-6 };
    /// As close as rounding allows, for answers that magnify what is left.
    pub const SHARP: Self = Self { aim: 0.0, excess: 0.0, ..Self::FIT };
    /// The excess is a quarter of the promised 1e-6, since it is an estimate.
    pub const PATH: Self = Self { optimality: 1e-4, aim: 8e-5, excess: 2.5e-7, gap: 1e-6 };
    /// For a solution that only serves as the start of the next.
    const RUNG: Self = Self { optimality: 1e-2, aim: 8e-3, excess: 1e-5, gap: 1e-3 };
}

/// The nonzero coefficients at one alpha, in the data's units.
#[derive(Clone, Debug)]
pub(crate) struct Solution {
    pub alpha: f64,
    pub intercept: f64,
    /// Ascending.
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
    pub deviance: f64,
    pub optimality: f64,
}

impl Solution {
    /// From an intercept and coefficients in the solvers' units.
    pub fn new(
        alpha: f64,
        scaling: &Scaling,
        settings: &PerColumn,
        mut intercept: f64,
        coef: impl Iterator<Item = (usize, f64)> + Clone,
        deviance: f64,
    ) -> Self {
        let nonzero = coef.filter(|(_, b)| *b != 0.0);
        let count = nonzero.clone().count();
        let is_bounded = settings.is_bounded();
        let (mut columns, mut values) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for (column, b) in nonzero {
            let factor = scaling.factors[column];
            // A coefficient on its bound stays exactly there through the change of units.
            let mut bounds = is_bounded.then(|| <[f64; 2]>::from(settings.bounds(column))).into_iter().flatten();
            let value = bounds.find(|bound| bound.is_finite() && bound / factor == b).unwrap_or(b * factor);
            intercept -= value * scaling.centres[column];
            columns.push(column as u32);
            values.push(value);
        }
        Self { alpha, intercept, columns, values, deviance, optimality: f64::NAN }
    }

    /// Attaches the certificate, or fails if that misses the tolerance.
    pub fn certified(self, optimality: f64, accuracy: Accuracy) -> Result<Self> {
        let solution = Self { optimality, ..self };
        solution.check(accuracy.optimality).map(|()| solution)
    }

    /// Fails if the certificate is over the `limit`.
    pub fn check(&self, limit: f64) -> Result<()> {
        ensure!(
            self.optimality <= limit && self.intercept.is_finite(),
            Convergence,
            "at alpha = {:e} the fit reached an optimality of {:.1e}, short of {limit:.0e}; \
             use a larger alpha, or drop columns that nearly repeat others",
            self.alpha,
            self.optimality
        );
        Ok(())
    }

    /// The intercept and every coefficient, in the solvers' units.
    pub fn in_solver_units(&self, scaling: &Scaling) -> (f64, Vec<f64>) {
        let (mut intercept, mut coef) = (self.intercept, vec![0.0; scaling.columns()]);
        for (column, value) in self.entries() {
            coef[column] = value / scaling.factors[column];
            intercept += value * scaling.centres[column];
        }
        (intercept, coef)
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        self.columns.iter().map(|&column| column as usize).zip(self.values.iter().copied())
    }

    /// All `columns` coefficients.
    pub fn dense(&self, columns: usize) -> Vec<f64> {
        let mut coef = vec![0.0; columns];
        self.entries().for_each(|(column, value)| coef[column] = value);
        coef
    }
}
