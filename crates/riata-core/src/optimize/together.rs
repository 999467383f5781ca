//! Proximal Newton steps for many problems at once, where each evaluation is a pass over streamed rows that can serve
//! them all. Each minimises `loss + penalty` as `newton` does.
//!
//! A pass sums the Hessians of only a few. The others borrow the nearest, and correct it by their own last steps with
//! the update of Broyden, Fletcher, Goldfarb and Shanno.

use std::sync::Arc;

use faer::{ColRef, Mat, MatRef};

use super::Accuracy;
use super::active_set::ActiveSet;
use super::newton::{Point, is_acceptable};
use super::penalty::{Penalty, Strength, Term};
use super::quadratic::{EXACT, Quadratic};
use super::sample::{RowState, Sample};
use crate::model::Data;
use crate::threads::{self, Watch};
use crate::{Result, kernels, linalg};

const MOST_PASSES: usize = 200;
const MOST_SECANTS: usize = 6;
const MOST_HESSIANS: usize = 16;
/// The most values in one pass's Hessians, unless there is only one.
const HESSIAN_VALUES: usize = 1 << 22;
/// A start whose loss is this many times the null model's is given up.
const POOR_START: f64 = 1.5;
const SHORTEST: f64 = 1e-12;
/// The most that a step is corrected for the bend of the gradient, as a share of it.
const SMALL_BEND: f64 = 0.1;

/// One problem to solve.
pub(crate) struct Goal<'a> {
    pub penalty: &'a Penalty,
    pub strength: Strength,
    /// The intercept and coefficients to try first.
    pub start: Option<(f64, Vec<f64>)>,
}

/// A point to evaluate.
pub(crate) struct Trial<'a> {
    pub goal: usize,
    pub intercept: f64,
    pub coef: &'a [f64],
    pub wants_hessian: bool,
    /// Whether other problems will borrow that Hessian.
    pub is_shared: bool,
}

/// What an evaluation gives: the Hessian has the intercept last, and `T` is whatever else the caller wants.
pub(crate) type Evaluated<T> = (Point, Option<Mat<f64>>, T);

/// A minimum, if its `optimality` says so.
pub(crate) struct Reached<T> {
    pub point: Point,
    pub optimality: f64,
    pub extra: T,
}

pub(crate) struct Together<'a> {
    /// The model with no columns, which is the start of last resort.
    pub null: &'a Point,
    /// The loss that tolerances are shares of.
    pub yardstick: f64,
    /// The rows' mean curvature at the null model.
    pub null_curvature: f64,
    pub has_intercept: bool,
    pub accuracy: Accuracy,
    /// A random sample of the rows, standardised as all of them are, if there is one.
    pub sample: Option<&'a Data>,
    pub watch: &'a Watch,
}

/// One problem on its way. Vectors have the intercept last.
struct Track<'a, T> {
    goal: Goal<'a>,
    trial: Vec<f64>,
    best: Option<Reached<T>>,
    /// The first-order gain of the whole step to `trial`, and the share of it taken.
    gain: f64,
    length: f64,
    /// Steps, with the changes in the gradient over them.
    secants: Vec<[Vec<f64>; 2]>,
    hessian: Option<Arc<Mat<f64>>>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Its trial is to be evaluated.
    Trying,
    /// Its trial was accepted, and it needs a step; with a Hessian from this very point, or not.
    Arrived {
        is_exact: bool,
    },
    Done,
}

fn joined(slopes: &[f64], intercept: f64) -> Vec<f64> {
    [slopes, &[intercept]].concat()
}

fn difference(to: &[f64], from: &[f64]) -> Vec<f64> {
    to.iter().zip(from).map(|(to, from)| to - from).collect()
}

impl Together<'_> {
    pub fn minimise<T: Send>(
        &self,
        goals: Vec<Goal<'_>>,
        mut evaluate: impl FnMut(&[Trial<'_>]) -> Result<Vec<Evaluated<T>>>,
    ) -> Result<Vec<Reached<T>>> {
        let columns = self.null.coef.len();
        let budget = (HESSIAN_VALUES / (columns + 1).pow(2)).clamp(1, MOST_HESSIANS);
        let mut tracks: Vec<Track<'_, T>> = goals.into_iter().map(|goal| self.track(goal)).collect();
        for pass in 0..MOST_PASSES {
            let open: Vec<usize> = (0..tracks.len()).filter(|&goal| tracks[goal].state != State::Done).collect();
            if open.is_empty() {
                break;
            }
            // The lenders are evenly spread, and differ from pass to pass.
            let stride = open.len().div_ceil(budget);
            let trial = |(slot, &goal): (usize, &usize)| {
                let (coef, intercept) = (&tracks[goal].trial[..columns], tracks[goal].trial[columns]);
                let wants_hessian = slot % stride == (pass + 1) * stride.div_ceil(2) % stride;
                Trial { goal, intercept, coef, wants_hessian, is_shared: stride > 1 }
            };
            let evaluated = evaluate(&open.iter().enumerate().map(trial).collect::<Vec<_>>())?;
            let mut lenders = Vec::new();
            for (&goal, (point, hessian, extra)) in open.iter().zip(evaluated) {
                let (track, hessian) = (&mut tracks[goal], hessian.filter(|hessian| hessian.is_all_finite()));
                if self.judge(track, point, extra, hessian.is_some() && stride == 1) {
                    lenders.extend(hessian.map(|hessian| (track.trial.clone(), Arc::new(hessian))));
                }
            }
            let arrived = tracks.iter_mut().filter(|track| matches!(track.state, State::Arrived { .. }));
            let stepped = || {
                threads::map(usize::MAX, arrived, |track| self.step(track, &lenders))
                    .into_iter()
                    .collect::<Result<()>>()
            };
            threads::sized(open.len().saturating_mul(columns.pow(3)), stepped)?;
        }
        let overflow =
            || crate::Error::Data("the deviance overflows; check that the offset is on the link's scale".into());
        tracks.into_iter().map(|track| track.best.ok_or_else(overflow)).collect()
    }

    fn track<'a, T>(&self, goal: Goal<'a>) -> Track<'a, T> {
        let (secants, state) = (Vec::new(), State::Trying);
        Track {
            trial: self.start(&goal),
            goal,
            best: None,
            gain: f64::INFINITY,
            length: 1.0,
            secants,
            hessian: None,
            state,
        }
    }

    fn start(&self, goal: &Goal<'_>) -> Vec<f64> {
        let (intercept, coef) = goal.start.as_ref().map_or((self.null.intercept, &self.null.coef), |(a, b)| (*a, b));
        self.terms(goal).iter().zip(joined(coef, intercept)).map(|(term, b)| term.clamp(b)).collect()
    }

    fn terms(&self, goal: &Goal<'_>) -> Vec<Term> {
        let mut terms = goal.penalty.terms(0..self.null.coef.len(), goal.strength);
        let upper = if self.has_intercept { f64::INFINITY } else { 0.0 };
        terms.push(Term { l1: 0.0, l2: 0.0, lower: -upper, upper, unit: goal.penalty.unit });
        terms
    }

    /// Accepts the track's trial, or else draws it back.
    fn judge<T>(&self, track: &mut Track<'_, T>, point: Point, extra: T, is_exact: bool) -> bool {
        let Goal { penalty, strength, .. } = track.goal;
        match &track.best {
            None if !(..=POOR_START * self.yardstick).contains(&point.loss) && track.goal.start.take().is_some() => {
                track.trial = self.start(&track.goal);
                return false;
            }
            None if !point.loss.is_finite() => {
                track.state = State::Done;
                return false;
            }
            None => {}
            Some(Reached { point: from, .. }) => {
                let (terms, origin) = (self.terms(&track.goal), joined(&from.coef, from.intercept));
                let (change, step) =
                    (Term::total_change(&terms, &origin, &track.trial), difference(&track.trial, &origin));
                if !is_acceptable(from, &point, change, track.length, track.gain, self.yardstick) {
                    // The least of a parabola through both ends, since every retreat costs a pass.
                    let (expected, actual) = (track.length * track.gain, point.loss - from.loss + change);
                    let least = 0.5 * expected / (actual + expected);
                    let share = if least.is_nan() { 0.1 } else { least.clamp(0.1, 0.5) };
                    track.trial = origin.iter().zip(step).map(|(b, step)| b + share * step).collect();
                    track.length *= share;
                    track.state = if track.length < SHORTEST { State::Done } else { State::Trying };
                    return false;
                }
                let [before, after] = [from, &point].map(|point| joined(&point.gradient, point.intercept_gradient));
                track.secants.push([step, difference(&after, &before)]);
                track.secants.drain(..track.secants.len().saturating_sub(MOST_SECANTS));
            }
        }
        let optimality = self.optimality(penalty, strength, &point);
        (track.best, track.state) = (Some(Reached { point, optimality, extra }), State::Arrived { is_exact });
        true
    }

    pub fn optimality(&self, penalty: &Penalty, strength: Strength, point: &Point) -> f64 {
        let breach = |column: usize| penalty.optimality(column, strength, point.coef[column], point.gradient[column]);
        let of_intercept = f64::from(self.has_intercept) * point.intercept_gradient.abs() * penalty.unit;
        (0..point.coef.len()).map(breach).fold(of_intercept, f64::max)
    }

    /// How far the gradient at `to` will be from its linear forecast, by a second difference on the sample, if that is
    /// a small correction. Allowing for it is Chebyshev's method, which often saves a pass.
    fn bend(&self, from: &[f64], to: &[f64], hessian: MatRef<'_, f64>) -> Option<Vec<f64>> {
        let (rows, step) = (self.sample?, difference(to, from));
        let (sample, columns) = (Sample::whole(rows), rows.scaling.select(rows.matrix(), 0..rows.columns()));
        let (mut state, mut bend) = (RowState::new(rows.rows()), vec![0.0; from.len()]);
        for (share, weight) in [(-1.0, 0.5), (0.0, -1.0), (1.0, 0.5)] {
            let at: Vec<f64> = from.iter().zip(&step).map(|(b, step)| b + share * step).collect();
            let found = sample.evaluate(&columns, at[rows.columns()], &at[..rows.columns()], &mut state);
            kernels::add_scaled(&mut bend, weight, &joined(&found.gradient, found.intercept_gradient));
        }
        let linear = linalg::product(hessian, ColRef::from_slice(&step).as_mat());
        // Each coordinate is measured by its own curvature, so that a rare level is not swamped.
        let size = |values: &[f64]| -> f64 {
            values.iter().enumerate().map(|(j, value)| value * value / hessian[(j, j)].max(f64::MIN_POSITIVE)).sum()
        };
        (size(&bend) < SMALL_BEND.powi(2) * size(linear.col_as_slice(0))).then_some(bend)
    }

    /// Sets the next trial, unless it would gain too little.
    fn step<T>(&self, track: &mut Track<'_, T>, lenders: &[(Vec<f64>, Arc<Mat<f64>>)]) -> Result<()> {
        let distance = |at: &[f64]| at.iter().zip(&track.trial).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        let nearest = lenders.iter().min_by(|a, b| distance(&a.0).total_cmp(&distance(&b.0)));
        track.hessian = nearest.map(|(_, hessian)| hessian.clone()).or(track.hessian.take());
        let is_exact = std::mem::replace(&mut track.state, State::Trying) == State::Arrived { is_exact: true };
        let (Some(hessian), Some(best)) = (&track.hessian, &track.best) else {
            // With no Hessian yet, it tries the same point again.
            track.gain = 0.0;
            return Ok(());
        };
        let mut hessian = Mat::clone(hessian);
        track.secants.iter().filter(|_| !is_exact).for_each(|[step, change]| correct(&mut hessian, step, change));

        let (terms, origin) = (self.terms(&track.goal), track.trial.clone());
        let gradient = joined(&best.point.gradient, best.point.intercept_gradient);
        let (breach, gap) = (EXACT.max(0.01 * self.accuracy.aim), 0.01 * self.accuracy.gap * self.yardstick);
        let problem = Quadratic { terms: &terms, origin: &origin, gradient: &gradient, breach, gap };
        let gain_to = |to: &[f64]| {
            (-kernels::dot(&gradient, &difference(to, &origin)) - Term::total_change(&terms, &origin, to)).max(0.0)
        };
        let mut solver = ActiveSet::new(hessian);
        solver.ceiling = 1e3 * self.null_curvature;
        solver.minimise(&problem, &mut track.trial, &mut gradient.clone(), self.watch)?;
        if let Some(bend) = is_exact.then(|| self.bend(&origin, &track.trial, solver.hessian.as_ref())).flatten() {
            let bent: Vec<f64> = gradient.iter().zip(bend).map(|(gradient, bend)| gradient + bend).collect();
            let problem = Quadratic { gradient: &bent, ..problem };
            let (mut there, mut corrected) = (solver.gradient(&problem, &track.trial), track.trial.clone());
            solver.minimise(&problem, &mut corrected, &mut there, self.watch)?;
            // Among collinear columns a small change in the gradient can be a large one in the step.
            if (gain_to(&corrected) / gain_to(&track.trial) - 1.0).abs() < SMALL_BEND {
                track.trial = corrected;
            }
        }
        let gain = gain_to(&track.trial);
        let is_close = best.optimality <= self.accuracy.aim && 0.5 * gain <= self.accuracy.excess * self.yardstick;
        // Rounding is all that is left once gains this small stop shrinking.
        let is_stalled = gain <= 1e-22 * self.yardstick && (gain == 0.0 || gain >= track.gain);
        (track.gain, track.length) = (gain, 1.0);
        if is_close || is_stalled {
            track.state = State::Done;
        }
        Ok(())
    }
}

/// Makes `hessian·step = change`, and keeps it positive.
fn correct(hessian: &mut Mat<f64>, step: &[f64], change: &[f64]) {
    let mut expected = vec![0.0; step.len()];
    linalg::add_columns(&mut expected, hessian, step.iter().copied());
    let (before, after) = (kernels::dot(step, &expected), kernels::dot(step, change));
    if before > 0.0 && after > 1e-4 * before {
        for j in 0..step.len() {
            let summands = [(&expected[..], 0.0, -expected[j] / before), (change, 0.0, change[j] / after)];
            kernels::add_combination(hessian.col_as_slice_mut(j), &summands);
        }
    }
}
