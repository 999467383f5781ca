//! Minimises `Σ w·d / 2W + penalty` over some candidate columns by proximal Newton steps with a line search
//! (Lee, Sun and Saunders 2014). For a Gaussian model the first step lands on the answer.
//!
//! Along a path, the first step at each strength expands the loss about a point extrapolated from the last few
//! solutions. That corrects for a stale Hessian in the direction that matters, at no cost.

use super::penalty::{Penalty, PerColumn, Strength, Term};
use super::quadratic::{EXACT, breach_and_gap};
use super::sample::{Evaluation, RowState, Sample};
use super::step::{Request, Step, Stepper};
use super::{Accuracy, Solver};
use crate::design::{Matrix, Selection};
use crate::error::ensure;
use crate::threads::Watch;
use crate::{Result, kernels};

const MOST_STEPS: usize = 500;
/// The most that a forecast may magnify the difference between two points.
const LONGEST_FORECAST: f64 = 16.0;
const MOST_HALVINGS: usize = 20;
/// The share of a step's first-order gain that the line search demands.
const SUFFICIENT: f64 = 1e-4;

/// The columns that may move. Vectors over columns have one value for each, in this order.
pub(crate) struct Candidates<'a> {
    /// Ascending.
    pub columns: Vec<usize>,
    pub matrix: &'a Matrix,
    pub selection: Selection<'a>,
}

impl<'a> Candidates<'a> {
    pub fn new(sample: &Sample<'_>, matrix: &'a Matrix, columns: Vec<usize>) -> Self {
        Self { selection: sample.scaling.select(matrix, columns.iter().copied()), columns, matrix }
    }
}

/// Coefficients in the solvers' units, with the loss and gradient there.
#[derive(Clone, Default)]
pub(crate) struct Point {
    pub intercept: f64,
    pub coef: Vec<f64>,
    pub loss: f64,
    pub intercept_gradient: f64,
    pub gradient: Vec<f64>,
}

impl Point {
    /// The point with only the given entries of its vectors.
    pub fn restricted(&self, entries: &[usize]) -> Self {
        let pick = |values: &[f64]| entries.iter().map(|&entry| values[entry]).collect();
        Self { coef: pick(&self.coef), gradient: pick(&self.gradient), ..*self }
    }

    /// Extends the polynomial through `points`, which are at the given alphas, to `alpha`.
    pub fn extrapolated(points: &[(f64, &Self)], alpha: f64) -> Option<Self> {
        let weights = forecast_weights(&points.iter().map(|(alpha, _)| *alpha).collect::<Vec<_>>(), alpha)?;
        let ((_, latest), earlier) = points.split_last()?;
        let mut forecast = (*latest).clone();
        for (&(_, point), weight) in earlier.iter().zip(weights) {
            forecast.intercept += weight * (point.intercept - latest.intercept);
            forecast.intercept_gradient += weight * (point.intercept_gradient - latest.intercept_gradient);
            let vectors = [
                (&mut forecast.coef, &point.coef, &latest.coef),
                (&mut forecast.gradient, &point.gradient, &latest.gradient),
            ];
            for (out, then, now) in vectors {
                out.iter_mut().zip(then).zip(now).for_each(|((out, then), now)| *out += weight * (then - now));
            }
        }
        Some(forecast)
    }
}

/// The point at `alpha`, from as many of those before it as are safe to use.
pub(super) fn forecast(trail: &[(f64, Point)], alpha: f64) -> Option<Point> {
    let points: Vec<_> = trail.iter().map(|(alpha, point)| (*alpha, point)).collect();
    (0..points.len()).find_map(|skipped| Point::extrapolated(&points[skipped..], alpha))
}

/// Lagrange's weights at `alpha`, for all but the last of the descending `alphas`, if they are safe to use.
pub(super) fn forecast_weights(alphas: &[f64], alpha: f64) -> Option<Vec<f64>> {
    let (&latest, earlier) = alphas.split_last()?;
    let weight = |(index, at): (usize, &f64)| {
        let others = alphas.iter().enumerate().filter(|(other, _)| *other != index);
        let weight: f64 = others.map(|(_, other)| (alpha - other) / (at - other)).product();
        (weight.abs() <= LONGEST_FORECAST).then_some(weight)
    };
    let descends = alphas.is_sorted_by(|a, b| a > b) && latest > alpha && !earlier.is_empty();
    descends.then(|| earlier.iter().enumerate().map(weight).collect())?
}

pub(crate) struct Newton<'a> {
    pub sample: &'a Sample<'a>,
    pub penalty: Penalty,
    pub rows: RowState,
    /// What tolerances are shares of: see [`PerColumn::yardstick`].
    pub null_loss: f64,
    /// The rows' mean curvature at the null model.
    pub null_curvature: f64,
    pub stepper: Stepper,
    /// The slopes of a linear term that is added to the loss; usually empty.
    pub tilt: Vec<f64>,
    pub watch: &'a Watch,
}

impl<'a> Newton<'a> {
    /// Fits the model with no columns, which sets the scale of every tolerance. `all` holds every column.
    pub fn at_null(
        sample: &'a Sample<'a>,
        all: &Candidates<'_>,
        settings: &PerColumn,
        solver: Solver,
        watch: &'a Watch,
    ) -> Result<(Self, Point)> {
        let mut rows = RowState::new(sample.data.rows());
        let (intercept, coef) = (sample.null_intercept(&mut rows)?, vec![0.0; all.columns.len()]);
        let Evaluation { loss, gradient, .. } = sample.evaluate(&all.selection, intercept, &coef, &mut rows);
        ensure!(loss.is_finite(), Data, "the deviance overflows; check that the offset is on the link's scale");
        let null_curvature = rows.mass / sample.total;
        let null_loss = settings.yardstick(&sample.scaling, !sample.data.family().is_quadratic(), loss, null_curvature);
        let penalty = Penalty::new(settings, &sample.scaling, &gradient, (2.0 * null_loss * null_curvature).sqrt());
        let stepper = Stepper::new(sample, solver);
        let newton = Self { sample, penalty, rows, null_loss, null_curvature, stepper, tilt: Vec::new(), watch };
        Ok((newton, Point { intercept, coef, loss, intercept_gradient: 0.0, gradient }))
    }

    /// The certificate that users see, over the given candidates.
    pub fn optimality(&self, columns: &[usize], strength: Strength, point: &Point) -> f64 {
        let of_column = |(slot, &column): (usize, &usize)| {
            self.penalty.optimality(column, strength, point.coef[slot], point.gradient[slot])
        };
        columns.iter().enumerate().map(of_column).fold(self.intercept_breach(point), f64::max)
    }

    /// The point at these coefficients. The row state follows it.
    pub fn evaluate(&mut self, candidates: &Candidates<'_>, intercept: f64, coef: Vec<f64>) -> Point {
        let found = self.sample.evaluate(&candidates.selection, intercept, &coef, &mut self.rows);
        self.point(intercept, coef, found)
    }

    /// The points where some steps end, in one pass. The row state `follows` the last, or else stays.
    pub(super) fn evaluate_many<'s>(
        &mut self,
        candidates: &Candidates<'_>,
        steps: impl Iterator<Item = &'s Step>,
        follows: bool,
    ) -> Vec<Point> {
        let (intercepts, coefs): (Vec<f64>, Vec<&[f64]>) = steps.map(|step| (step.intercept, &step.coef[..])).unzip();
        let found = self.sample.evaluate_many(&candidates.selection, &intercepts, &coefs, &mut self.rows, follows);
        found.into_iter().enumerate().map(|(k, found)| self.point(intercepts[k], coefs[k].to_vec(), found)).collect()
    }

    fn point(&self, intercept: f64, coef: Vec<f64>, mut found: Evaluation) -> Point {
        if !self.tilt.is_empty() {
            found.loss += kernels::dot(&self.tilt, &coef);
            kernels::add_scaled(&mut found.gradient, 1.0, &self.tilt);
        }
        let intercept_gradient = if self.sample.data.settings.intercept { found.intercept_gradient } else { 0.0 };
        Point { intercept, coef, loss: found.loss, intercept_gradient, gradient: found.gradient }
    }

    /// One full step from `origin`, the last point evaluated, which may lie outside the bounds.
    pub fn enter_bounds(&mut self, candidates: &Candidates<'_>, strength: Strength, origin: &Point) -> Result<Point> {
        let terms = self.penalty.terms(candidates.columns.iter().copied(), strength);
        let current: Vec<f64> = terms.iter().zip(&origin.coef).map(|(term, &b)| term.clamp(b)).collect();
        let (sample, rows, watch, terms) = (self.sample, &self.rows, self.watch, &terms[..]);
        let (breach, gap) = (Accuracy::PATH.aim, Accuracy::PATH.gap * self.null_loss);
        let request =
            Request { sample, candidates, rows, terms, current: &current, origin, taken: 0, breach, gap, watch };
        let step = self.stepper.step(&request)?;
        let adjusted = self.evaluate(candidates, step.intercept, step.coef);
        if adjusted.loss <= origin.loss + self.null_loss {
            return Ok(adjusted);
        }
        let plain = self.evaluate(candidates, origin.intercept, current);
        Ok(if adjusted.loss < plain.loss {
            self.evaluate(candidates, adjusted.intercept, adjusted.coef)
        } else {
            plain
        })
    }

    /// Goes from `point`, the last one evaluated, to the minimum. Where it cannot, the certificate will say so.
    pub fn minimise(
        &mut self,
        candidates: &Candidates<'_>,
        strength: Strength,
        mut point: Point,
        mut forecast: Option<Point>,
        accuracy: Accuracy,
    ) -> Result<Point> {
        let terms = self.penalty.terms(candidates.columns.iter().copied(), strength);
        let tolerance = accuracy.aim;
        let (mut last_gain, mut was_exact) = (f64::INFINITY, true);
        for taken in 0..MOST_STEPS {
            self.watch.check()?;
            let (breach, gap) = breach_and_gap(&terms, &point.coef, &point.gradient);
            let breach = breach.max(self.intercept_breach(&point));
            let close = breach <= tolerance && taken > 0;
            if breach <= 10.0 * EXACT || (close && !was_exact && gap <= accuracy.gap * self.null_loss) {
                break;
            }
            if close && ridge_gap(&terms, &point, self.null_curvature) <= accuracy.excess * self.null_loss {
                break;
            }
            let forecast = forecast.take();
            let request = Request {
                sample: self.sample,
                candidates,
                rows: &self.rows,
                terms: &terms,
                current: &point.coef,
                origin: forecast.as_ref().unwrap_or(&point),
                taken,
                // Descent judges itself in mid-sweep, so a step that follows one that fell short must ask for more.
                breach: EXACT.max(0.5 * if taken > 0 { tolerance.min(0.2 * breach) } else { tolerance }),
                gap: accuracy.gap * self.null_loss * if taken > 1 { 0.1 } else { 0.7 },
                watch: self.watch,
            };
            let step = self.stepper.step(&request)?;
            was_exact = step.is_complete;
            let penalty_change = |to: &[f64]| Term::total_change(&terms, &point.coef, to);
            let gain = step.gain(&terms, &point);
            if close && self.gains_little(&step, gain, accuracy) {
                break;
            }
            if taken > 0 {
                self.stepper.charge(candidates);
            }
            let halvings = if forecast.is_some() { 0 } else { MOST_HALVINGS };
            match self.search(candidates, &point, &step, gain.max(0.0), halvings, penalty_change) {
                Some((reached, length)) => {
                    self.stepper.adapt(length);
                    if length < 1.0 || (gain > 0.1 * last_gain && step.is_complete) {
                        self.stepper.distrust();
                    }
                    // Rounding is all that is left once gains this small stop shrinking.
                    let stalled = gain >= last_gain && gain <= 1e-22 * self.null_loss;
                    point = reached;
                    if stalled {
                        break;
                    }
                }
                None => {
                    point = self.evaluate(candidates, point.intercept, point.coef.clone());
                    let will_differ = forecast.is_some() || (gain > 1e-9 * self.null_loss && self.stepper.adapt(0.0));
                    if !self.stepper.distrust() && !will_differ {
                        break;
                    }
                }
            }
            last_gain = if forecast.is_some() { f64::INFINITY } else { gain };
        }
        Ok(point)
    }

    /// Whether a step with this `gain` shows that the objective is as near its least as was asked.
    pub(super) fn gains_little(&mut self, step: &Step, gain: f64, accuracy: Accuracy) -> bool {
        let excess = accuracy.excess * self.null_loss;
        step.is_complete && 0.5 * gain <= excess && 0.5 * gain * self.stepper.staleness(&self.rows) <= excess
    }

    /// A Gaussian intercept has a closed form, so what remains of its gradient is the rounding of the response.
    pub(super) fn intercept_breach(&self, point: &Point) -> f64 {
        if self.sample.data.family().is_quadratic() { 0.0 } else { point.intercept_gradient.abs() * self.penalty.unit }
    }

    /// Halves the step until the objective falls enough. Returns the new point and the share of the step taken.
    pub(super) fn search(
        &mut self,
        candidates: &Candidates<'_>,
        from: &Point,
        step: &Step,
        gain: f64,
        halvings: usize,
        penalty_change: impl Fn(&[f64]) -> f64,
    ) -> Option<(Point, f64)> {
        for length in (0..=halvings).map(|halvings| 0.5f64.powi(halvings as i32)) {
            let towards = |from: f64, to: f64| if length == 1.0 { to } else { from + length * (to - from) };
            let coef = from.coef.iter().zip(&step.coef).map(|(&from, &to)| towards(from, to)).collect();
            let trial = self.evaluate(candidates, towards(from.intercept, step.intercept), coef);
            if is_acceptable(from, &trial, penalty_change(&trial.coef), length, gain, self.null_loss) {
                return Some((trial, length));
            }
        }
        None
    }
}

/// What the objective can still lose if ridges alone curve it, which spares the step that would measure it.
fn ridge_gap(terms: &[Term], point: &Point, curvature: f64) -> f64 {
    let of_term = |(term, (&b, &gradient)): (&Term, (&f64, &f64))| match term.descent(b, gradient).abs() {
        0.0 => 0.0,
        slope => (slope + point.intercept_gradient.abs()).powi(2) / term.l2,
    };
    let columns: f64 = terms.iter().zip(point.coef.iter().zip(&point.gradient)).map(of_term).sum();
    0.5 * columns + 100.0 * point.intercept_gradient.powi(2) / curvature
}

/// Whether the objective falls enough over the share `length` of a step whose first-order gain is `gain`.
pub(super) fn is_acceptable(
    from: &Point,
    trial: &Point,
    penalty_change: f64,
    length: f64,
    gain: f64,
    null_loss: f64,
) -> bool {
    let (change, rounding) = (trial.loss - from.loss + penalty_change, 1e-13 * (from.loss.abs() + null_loss));
    // Near the minimum the loss is too coarse to show a gain, but by convexity the slope at the trial bounds it.
    let slopes = trial.gradient.iter().zip(&trial.coef).zip(&from.coef).map(|((g, to), from)| g * (to - from));
    let slope = slopes.sum::<f64>() + trial.intercept_gradient * (trial.intercept - from.intercept);
    let is_noise = gain <= 1e-9 * null_loss && slope + penalty_change <= 0.5 * length * gain;
    trial.loss.is_finite() && (change <= rounding - SUFFICIENT * length * gain || is_noise)
}
