//! Newton steps at several strengths of a path side by side, so that one pass over tall data evaluates them all.
//!
//! A pass for one point waits on memory, and a dozen cost little more. Each strength starts from a forecast and takes
//! full steps. One that does not settle that way is finished by [`Newton::minimise`].

use super::Accuracy;
use super::newton::{Candidates, Newton, Point, forecast, is_acceptable};
use super::penalty::{Strength, Term};
use super::quadratic::{EXACT, breach_and_gap};
use super::step::Request;
use crate::Result;

const MOST_ROUNDS: usize = 6;

/// One strength on its way.
struct Lane {
    terms: Vec<Term>,
    point: Point,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Moving,
    Settled,
    Stuck,
}

impl Newton<'_> {
    /// The minimum at each strength, and how many passes that took. `trail` holds the solutions before them with their
    /// alphas, and ends with the point last evaluated.
    pub fn minimise_abreast(
        &mut self,
        candidates: &Candidates<'_>,
        goals: &[(Strength, Accuracy)],
        trail: &[(f64, Point)],
    ) -> Result<(Vec<Point>, usize)> {
        let lane = |&(strength, _): &(Strength, Accuracy)| Lane {
            terms: self.penalty.terms(candidates.columns.iter().copied(), strength),
            point: trail[trail.len() - 1].1.clone(),
            state: State::Moving,
        };
        let (mut lanes, mut passes): (Vec<Lane>, _) = (goals.iter().map(lane).collect(), 0);
        for taken in 0..MOST_ROUNDS {
            let mut steps = Vec::new();
            for (index, lane) in lanes.iter_mut().enumerate().filter(|(_, lane)| lane.state == State::Moving) {
                let ((strength, accuracy), Lane { terms, point, .. }) = (goals[index], &*lane);
                let ahead = if taken == 0 { forecast(trail, strength.l1 + strength.l2) } else { None };
                let (sample, rows, watch, origin) =
                    (self.sample, &self.rows, self.watch, ahead.as_ref().unwrap_or(point));
                let (breach, gap) = (EXACT.max(0.1 * accuracy.aim), 0.1 * accuracy.gap * self.null_loss);
                let request = Request {
                    sample,
                    candidates,
                    rows,
                    terms,
                    current: &point.coef,
                    origin,
                    taken,
                    breach,
                    gap,
                    watch,
                };
                let step = self.stepper.step(&request)?;
                let (gain, breach) = (step.gain(terms, point), breach_and_gap(terms, &point.coef, &point.gradient).0);
                let is_close = taken > 0 && breach.max(self.intercept_breach(point)) <= accuracy.aim;
                if is_close && self.gains_little(&step, gain, accuracy) {
                    lane.state = State::Settled;
                } else {
                    steps.push((index, gain.max(0.0), step));
                }
            }
            if steps.is_empty() || taken + 1 == MOST_ROUNDS {
                break;
            }
            if taken > 1 {
                self.stepper.charge(candidates);
            }
            // The rows follow the last strength, which the next ones start from.
            let follows = steps.last().is_some_and(|(index, ..)| index + 1 == lanes.len());
            let trials = self.evaluate_many(candidates, steps.iter().map(|(.., step)| step), follows);
            passes += 1;
            for ((index, gain, _), trial) in steps.into_iter().zip(trials) {
                let Lane { terms, point, state } = &mut lanes[index];
                let change = Term::total_change(terms, &point.coef, &trial.coef);
                if is_acceptable(point, &trial, change, 1.0, gain, self.null_loss) {
                    *point = trial;
                } else {
                    *state = State::Stuck;
                    if index + 1 == goals.len() {
                        self.evaluate(candidates, point.intercept, point.coef.clone());
                    }
                }
            }
        }
        let unsettled = lanes.iter().position(|lane| lane.state != State::Settled).unwrap_or(lanes.len());
        for (index, lane) in lanes.iter_mut().enumerate().skip(unsettled) {
            if lane.state != State::Settled || index + 1 == goals.len() {
                let (start, (strength, accuracy)) = (std::mem::take(&mut lane.point), goals[index]);
                let start = self.evaluate(candidates, start.intercept, start.coef);
                (lane.point, passes) = (self.minimise(candidates, strength, start, None, accuracy)?, MOST_ROUNDS);
            }
        }
        Ok((lanes.into_iter().map(|lane| lane.point).collect(), passes))
    }
}
