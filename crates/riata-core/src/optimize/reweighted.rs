//! Minimises `Σ w·d / 2W + Σ (l1ⱼ·|bⱼ| + l2ⱼ·bⱼ²/2)` for multipliers that change from call to call. The Hessian
//! carries over.

use super::newton::{Candidates, Newton, Point};
use super::penalty::{Penalty, PerColumn, Strength};
use super::polish::{Polish, is_collinear};
use super::sample::{RowState, Sample};
use super::step::Stepper;
use super::{Accuracy, Solver, faint};
use crate::Result;
use crate::threads::Watch;

/// The multipliers as they are.
const WHOLE: Strength = Strength { l1: 1.0, l2: 1.0 };
const LADDER_STEP: f64 = 0.5;
const MOST_RUNGS: usize = 20;

pub(crate) struct Reweighted<'a> {
    newton: Newton<'a>,
    candidates: Candidates<'a>,
    /// The optimality that the rounding of the last minimum could explain, if its coefficients were huge.
    pub rounding: f64,
}

/// The model with no columns, which sets the scale of every tolerance.
pub(crate) struct Null {
    pub intercept: f64,
    pub loss: f64,
    /// The rows' mean curvature.
    pub curvature: f64,
    /// Turns a breach into the share that tolerances apply to.
    pub unit: f64,
}

impl Null {
    pub fn of(sample: &Sample<'_>, watch: &Watch) -> Result<Self> {
        let all = Candidates::new(sample, sample.data.matrix(), (0..sample.data.columns()).collect());
        let (newton, point) = Newton::at_null(sample, &all, &PerColumn::default(), Solver::Auto, watch)?;
        let (curvature, unit) = (newton.null_curvature, newton.penalty.unit);
        Ok(Self { intercept: point.intercept, loss: point.loss, curvature, unit })
    }
}

impl<'a> Reweighted<'a> {
    /// `null` may be that of the same model in other coordinates.
    pub fn new(sample: &'a Sample<'a>, null: &Null, watch: &'a Watch) -> Self {
        let newton = Newton {
            sample,
            penalty: Penalty::of_multipliers(&[], &[], null.unit),
            rows: RowState::new(sample.data.rows()),
            null_loss: null.loss,
            null_curvature: null.curvature,
            stepper: Stepper::new(sample, Solver::Auto),
            tilt: Vec::new(),
            watch,
        };
        let candidates = Candidates::new(sample, sample.data.matrix(), (0..sample.data.columns()).collect());
        Self { newton, candidates, rounding: 0.0 }
    }

    /// Sets each column's multipliers.
    pub fn reweigh(&mut self, multipliers: &[Strength]) {
        let newton = &mut self.newton;
        newton.penalty = Penalty::of_multipliers(multipliers, &newton.sample.scaling.empty, newton.penalty.unit);
    }

    /// The point at these coefficients. The row state follows it.
    pub fn evaluate(&mut self, intercept: f64, coef: Vec<f64>) -> Point {
        self.newton.evaluate(&self.candidates, intercept, coef)
    }

    /// Nears the minimum through larger L1 penalties, which keeps the working sets of a wide problem small.
    pub fn approach(&mut self, mut point: Point) -> Result<Point> {
        let top = if self.newton.stepper.takes_all() {
            0.0
        } else {
            self.newton.penalty.least_holding(&point.coef, &point.gradient)
        };
        let rungs = std::iter::successors(Some(top * LADDER_STEP), |l1| Some(l1 * LADDER_STEP));
        for l1 in rungs.take_while(|&l1| l1 > 1.0).take(MOST_RUNGS) {
            point = self.newton.minimise(&self.candidates, Strength { l1, ..WHOLE }, point, None, Accuracy::RUNG)?;
        }
        Ok(point)
    }

    /// Goes from `point`, the last one evaluated, to the minimum.
    pub fn minimise(&mut self, point: Point) -> Result<Point> {
        let point = self.newton.minimise(&self.candidates, WHOLE, point, None, Accuracy::FIT)?;
        self.rounding = 0.0;
        let Newton { sample, ref penalty, null_loss, null_curvature, watch, .. } = self.newton;
        let loose = || faint::columns(penalty, WHOLE, faint::WEAK_RIDGE * null_curvature);
        let Some(loose) = self.newton.stepper.suspects_dependence().then(loose) else { return Ok(point) };
        if !faint::is_affordable(sample.data, penalty, WHOLE)
            || loose.len() < 2
            || !is_collinear(sample, &loose, watch)?
        {
            return Ok(point);
        }
        let mut polish = Polish::new(sample, null_loss, watch);
        let polished = self.newton.polish(&mut polish, &self.candidates, WHOLE, (point.intercept, point.coef))?;
        self.rounding = polished.allowance(0.0)?;
        Ok(polished.point)
    }

    /// The minimum with `tilt·b` added to the objective, for a model with no intercept.
    pub fn minimise_tilted(&mut self, start: Vec<f64>, tilt: Vec<f64>) -> Result<Vec<f64>> {
        self.newton.tilt = tilt;
        let start = self.evaluate(0.0, start);
        let reached = self.newton.minimise(&self.candidates, WHOLE, start, None, Accuracy::SHARP);
        self.newton.tilt.clear();
        Ok(reached?.coef)
    }

    pub fn optimality(&self, point: &Point) -> f64 {
        self.newton.optimality(&self.candidates.columns, WHOLE, point)
    }

    /// The rows' derivatives at the last point evaluated.
    pub fn into_rows(self) -> RowState {
        self.newton.rows
    }
}
