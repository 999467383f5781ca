//! A prior on the intercept at zero, where columns lie so far from zero that they all but repeat the intercept.
//!
//! The columns stay centred, and the prior's argument `a` is tied to the coefficients: `a = base + direction·b`. A
//! Lagrange multiplier `λ` stands in for the prior. Each `λ` tilts the loss by `λ·a`, and the Illinois method (Dowell
//! and Jarratt 1971) finds the one that is the slope of the prior's penalty at `a`.

use crate::optimize::{Null, Point, Reweighted, RowState, Sample, Strength, Term};
use crate::threads::Watch;
use crate::{Result, kernels};

const MOST_TRIALS: usize = 200;
/// The breach at which the search for `λ` stops.
const AIM: f64 = 1e-14;

pub(super) struct Tie {
    pub base: f64,
    pub direction: Vec<f64>,
}

/// A solver that takes one more multiplier than there are columns, that of `a`, if there is a tie.
pub(super) struct Tied<'a> {
    free: Reweighted<'a>,
    tie: Option<&'a Tie>,
    null: &'a Null,
    penalty: Strength,
    multiplier: f64,
}

/// The minimum at one `λ`, and how far that falls short of the penalty's slope.
struct Trial {
    multiplier: f64,
    coef: Vec<f64>,
    shortfall: f64,
}

impl<'a> Tied<'a> {
    pub fn new(sample: &'a Sample<'a>, tie: Option<&'a Tie>, null: &'a Null, watch: &'a Watch) -> Self {
        Self { free: Reweighted::new(sample, null, watch), tie, null, penalty: Strength::NONE, multiplier: 0.0 }
    }

    pub fn reweigh(&mut self, multipliers: &[Strength]) {
        let (free, tied) = multipliers.split_at(multipliers.len() - usize::from(self.tie.is_some()));
        self.penalty = tied.first().copied().unwrap_or(Strength::NONE);
        self.free.reweigh(free);
    }

    /// The point at these coefficients. The row state follows it.
    pub fn evaluate(&mut self, intercept: f64, coef: Vec<f64>) -> Point {
        self.free.evaluate(intercept, coef)
    }

    pub fn approach(&mut self, point: Point) -> Result<Point> {
        if self.tie.is_some() { Ok(point) } else { self.free.approach(point) }
    }

    /// Goes from `point`, the last one evaluated, to the minimum.
    pub fn minimise(&mut self, point: Point) -> Result<Point> {
        let Some(tie) = self.tie else { return self.free.minimise(point) };
        let mut latest = self.trial(tie, self.multiplier, point.coef)?;
        let (mut opposite, mut stride) = (None::<Trial>, 1.0);
        for _ in 0..MOST_TRIALS {
            if self.breach(tie, latest.shortfall) <= AIM {
                break;
            }
            let (multiplier, start) = match &opposite {
                None => (latest.multiplier + stride * latest.shortfall, latest.coef.clone()),
                // Between two minima lies a third, even where `a` jumps from one `λ` to the next.
                Some(other) => {
                    let share = latest.shortfall / (latest.shortfall - other.shortfall);
                    let between = |(near, far): (&f64, &f64)| near + share * (far - near);
                    (
                        between((&latest.multiplier, &other.multiplier)),
                        latest.coef.iter().zip(&other.coef).map(between).collect(),
                    )
                }
            };
            let next = self.trial(tie, multiplier, start)?;
            let before = std::mem::replace(&mut latest, next);
            if (before.shortfall > 0.0) != (latest.shortfall > 0.0) {
                opposite = Some(before);
            } else if let Some(other) = &mut opposite {
                other.shortfall *= 0.5;
            }
            stride *= 2.0;
        }
        self.multiplier = latest.multiplier;
        Ok(self.evaluate(0.0, latest.coef))
    }

    fn trial(&mut self, tie: &Tie, multiplier: f64, start: Vec<f64>) -> Result<Trial> {
        let coef = self.free.minimise_tilted(start, tie.direction.iter().map(|entry| multiplier * entry).collect())?;
        Ok(Trial { shortfall: self.shortfall(tie, multiplier, &coef), multiplier, coef })
    }

    /// The method of multipliers' change in `λ`, which is zero at the minimum, and falls as `λ` rises.
    fn shortfall(&self, tie: &Tie, multiplier: f64, coef: &[f64]) -> f64 {
        let (a, stiffness) = (tie.at(coef), self.null.curvature / tie.length().powi(2));
        let Strength { l1, l2 } = self.penalty;
        let term = Term { l1, l2, lower: f64::NEG_INFINITY, upper: f64::INFINITY, unit: 1.0 };
        stiffness * (a - term.minimiser(stiffness * a + multiplier, stiffness))
    }

    fn breach(&self, tie: &Tie, shortfall: f64) -> f64 {
        shortfall.abs() * tie.length() * self.null.unit
    }

    pub fn optimality(&self, point: &Point) -> f64 {
        let Some(tie) = self.tie else { return self.free.optimality(point) };
        let mut tilted = point.clone();
        kernels::add_scaled(&mut tilted.gradient, self.multiplier, &tie.direction);
        self.free.optimality(&tilted).max(self.breach(tie, self.shortfall(tie, self.multiplier, &tilted.coef)))
    }

    /// How much of that rounding could explain.
    pub fn rounding(&self) -> f64 {
        self.free.rounding
    }

    pub fn into_rows(self) -> RowState {
        self.free.into_rows()
    }
}

impl Tie {
    pub fn at(&self, coef: &[f64]) -> f64 {
        self.base + kernels::dot(&self.direction, coef)
    }

    fn length(&self) -> f64 {
        kernels::dot(&self.direction, &self.direction).sqrt()
    }
}
