//! Minimises the deviance alone, with any coefficients pinned, as often as asked. The Hessian carries over.

use super::newton::{Candidates, Newton, Point};
use super::penalty::{Penalty, PerColumn, Strength};
use super::polish::{Polish, is_collinear};
use super::sample::{RowState, Sample};
use super::{Accuracy, Solver};
use crate::Result;
use crate::error::ensure;
use crate::threads::Watch;

/// Up to this many values, the last digits take no time worth saving.
const SHARPENED_UP_TO: usize = 200_000;

pub(crate) struct Unpenalised<'a> {
    newton: Newton<'a>,
    candidates: Candidates<'a>,
    unpinned: Penalty,
    /// The model with no columns.
    pub null: Point,
    /// Whether the row state is still that of `null`.
    is_at_null: bool,
    /// Whether the columns are nearly dependent, once a Hessian has raised the question.
    is_collinear: Option<bool>,
    /// On such columns, whether the last minimum was reached.
    was_finished: Option<bool>,
}

impl<'a> Unpenalised<'a> {
    /// Columns with an infinite penalty factor stay at zero.
    pub fn new(sample: &'a Sample<'a>, settings: &PerColumn, watch: &'a Watch) -> Result<Self> {
        let candidates = Candidates::new(sample, sample.data.matrix(), (0..sample.data.columns()).collect());
        let (newton, null) = Newton::at_null(sample, &candidates, settings, Solver::Auto, watch)?;
        let unpinned = newton.penalty.clone();
        Ok(Self { unpinned, newton, candidates, null, is_at_null: true, is_collinear: None, was_finished: None })
    }

    /// The minimum with the `pinned` columns at the given values, in the solvers' units, from `start` or else from the
    /// null model. Under separation the point is far out along the way to the limit, and its loss is the limit's.
    pub fn minimise(&mut self, start: Option<&Point>, pinned: &[(usize, f64)]) -> Result<Point> {
        let mut point = start.unwrap_or(&self.null).clone();
        self.newton.penalty.clone_from(&self.unpinned);
        pinned.iter().for_each(|&(column, value)| self.newton.penalty.pin(column, value));
        if !std::mem::take(&mut self.is_at_null) || start.is_some() {
            point = self.newton.evaluate(&self.candidates, point.intercept, point.coef);
        }
        if pinned.iter().any(|&(column, value)| point.coef[column] != value) {
            point = self.newton.enter_bounds(&self.candidates, Strength::NONE, &point)?;
        }
        let accuracy =
            if self.candidates.selection.cost() <= SHARPENED_UP_TO { Accuracy::SHARP } else { Accuracy::FIT };
        let point = self.newton.minimise(&self.candidates, Strength::NONE, point, None, accuracy)?;
        if self.is_collinear.is_none() && self.newton.stepper.suspects_dependence() {
            let movable = Vec::from_iter(self.unpinned.movable().map(|(column, _)| column));
            self.is_collinear = Some(is_collinear(self.newton.sample, &movable, self.newton.watch)?);
        }
        if self.is_collinear != Some(true) {
            return Ok(point);
        }
        let mut polish = Polish::new(self.newton.sample, self.newton.null_loss, self.newton.watch);
        let found = self.newton.polish(&mut polish, &self.candidates, Strength::NONE, (point.intercept, point.coef))?;
        self.was_finished = Some(found.is_minimum());
        Ok(found.point)
    }

    pub fn optimality(&self, point: &Point) -> f64 {
        self.newton.optimality(&self.candidates.columns, Strength::NONE, point)
    }

    /// The last minimum's optimality, if that is within the tolerance. On nearly dependent columns the gradient is no
    /// judge: it is small far from the minimum, and rounding the huge coefficients there can make it large.
    pub fn certify(&self, point: &Point, accuracy: Accuracy) -> Result<f64> {
        let optimality = self.optimality(point);
        ensure!(
            self.was_finished != Some(false),
            Convergence,
            "the columns are too nearly dependent for the fit to settle; drop some with `prune`, or add a small ridge \
             penalty"
        );
        ensure!(
            self.was_finished.is_some() || optimality <= accuracy.optimality,
            Convergence,
            "the fit reached an optimality of {optimality:.1e}, short of {:e}; add a small ridge penalty, or drop \
             columns that nearly repeat others",
            accuracy.optimality
        );
        Ok(optimality)
    }

    /// The rows' derivatives at the last minimum.
    pub fn into_rows(self) -> RowState {
        self.newton.rows
    }
}
