//! Climbs the log posterior by rounds that cannot lower it. Each solves an elastic net and then moves σ or the
//! dispersion. A Student-t prior is replaced by the normal that touches it from below at the present coefficient
//! (Lange, Little and Taylor 1989), and every second round is extrapolated (Varadhan and Roland 2008).

use super::Mode;
use super::coordinates::Coordinates;
use super::noise::{Level, Noise, dispersion_and_sigma};
use super::tie::Tied;
use crate::error::ensure;
use crate::model::Data;
use crate::optimize::{Accuracy, Null, Point, Sample, Strength};
use crate::threads::Watch;
use crate::{Family, Marginal, Result};

const MOST_ROUNDS: usize = 2000;
/// The scale has settled once moving it raises the log posterior by less than this for each row.
const SETTLED: f64 = 1e-12;
/// A ridge under this share of the rows' curvature leaves the data to decide.
const SLIGHT: f64 = 1e-3;

pub(super) struct Ascent<'a> {
    pub coordinates: &'a Coordinates<'a>,
    pub noise: Noise<'a>,
    pub null: &'a Null,
    /// What tolerances are measured against.
    pub yardstick: &'a Null,
    /// Whether each scale is another likelihood, as a negative binomial's `1/θ` is.
    pub moves_theta: bool,
    pub watch: &'a Watch,
}

impl Ascent<'_> {
    /// Whether a Student-t prior is so narrow that it may hold a coefficient in a lesser mode near its centre.
    pub fn may_be_trapped(&self, scale: f64) -> bool {
        let holds = |prior: &Marginal| self.multipliers(prior, 0.0, scale).l2 > SLIGHT * self.null.curvature;
        self.coordinates.marginals.iter().any(|prior| !prior.shape.is_log_concave() && holds(prior))
    }

    /// A mode, and the log posterior there up to a constant. If `is_loose`, the first round all but ignores Student-t
    /// priors, so that the ascent starts from the data's side.
    pub fn run(&self, is_loose: bool) -> Result<(Mode, f64)> {
        let (mut reached, mut scale, mut round) = (None::<Point>, self.noise.start, 0);
        loop {
            let data = self.data_at(scale);
            let sample = Sample::whole(&data);
            let mut solver = Tied::new(&sample, self.coordinates.tie.as_ref(), self.yardstick, self.watch);
            let (mut point, mut level) = match reached.take() {
                Some(point) => {
                    let point = solver.evaluate(point.intercept, point.coef);
                    let level = self.noise.best(&sample, &point, scale, self.watch)?;
                    (point, level)
                }
                None => self.start(&sample, &mut solver)?,
            };
            let mut trail = Vec::new();
            loop {
                self.noise.check(level.scale)?;
                solver.reweigh(&self.all_multipliers(&point, level.scale, is_loose && round == 0));
                let optimality = solver.optimality(&point);
                let breach = optimality - solver.rounding();
                let is_settled = level.gain <= SETTLED * data.observations;
                if (round > 0 && breach <= Accuracy::FIT.aim && is_settled) || round == MOST_ROUNDS {
                    ensure!(
                        breach <= Accuracy::FIT.optimality && is_settled,
                        Convergence,
                        "the search for the mode reached an optimality of {optimality:.1e}, short of {:e}; use a \
                         narrower prior, or drop columns that nearly repeat others",
                        Accuracy::FIT.optimality
                    );
                    let (intercept, coef) = self.coordinates.restore(&point);
                    let (family, scale) = (data.family(), if self.moves_theta { scale } else { level.scale });
                    let [deviance, null_deviance] = [point.loss, self.null.loss].map(|loss| 2.0 * loss * sample.total);
                    let rows = solver.into_rows();
                    let mode = Mode { intercept, coef, scale, family, rows, deviance, null_deviance, optimality };
                    return Ok((mode, level.log_posterior));
                }
                let before = point.clone();
                point = if round == 0 { solver.approach(point)? } else { point };
                point = solver.minimise(point)?;
                // A round that changes nothing would be repeated for ever.
                let is_stuck = round > 0 && is_settled && point.coef == before.coef;
                round = if is_stuck { MOST_ROUNDS } else { round + 1 };
                // The gain is measured from the scale that the coefficients were solved for.
                let solved_for = if self.moves_theta { scale } else { level.scale };
                level = self.noise.best(&sample, &point, solved_for, self.watch)?;
                trail.push(before);
                if self.moves_theta && (level.scale / scale).ln().abs() > 1e-7 && level.gain > 0.0 {
                    (reached, scale) = (Some(point), level.scale);
                    break;
                }
                if let [first, second] = &trail[..] {
                    if let Some((intercept, coef)) = extrapolated([first, second, &point]).filter(|_| round > 2) {
                        let trial = solver.evaluate(intercept, coef);
                        let there = self.noise.best(&sample, &trial, solved_for, self.watch)?;
                        if there.log_posterior > level.log_posterior {
                            (point, level) = (trial, there);
                        } else {
                            point = solver.evaluate(point.intercept, point.coef);
                        }
                    }
                    trail.clear();
                }
            }
        }
    }

    fn data_at(&self, scale: f64) -> Data {
        let mut data = self.coordinates.data.clone();
        if data.family() == Family::NegativeBinomial(None) {
            data.settings.family = Family::NegativeBinomial(Some(scale.recip()));
        }
        data
    }

    /// The better of the priors' centres and the model with no columns, evaluated last.
    fn start(&self, sample: &Sample<'_>, solver: &mut Tied<'_>) -> Result<(Point, Level)> {
        let mut at = |(intercept, coef): (f64, Vec<f64>)| {
            let point = solver.evaluate(intercept, coef);
            self.noise.best(sample, &point, self.noise.start, self.watch).map(|level| (point, level))
        };
        let [null, centres] =
            [self.coordinates.without_effects(self.null.intercept), self.coordinates.at_centres(self.null.intercept)];
        if null == centres {
            return at(centres);
        }
        let (to_beat, found) = (at(null.clone())?.1.log_posterior, at(centres)?);
        if found.1.log_posterior >= to_beat { Ok(found) } else { at(null) }
    }

    fn all_multipliers(&self, point: &Point, scale: f64, is_loose: bool) -> Vec<Strength> {
        let of_column = |(prior, b): (&Marginal, f64)| {
            let Strength { l1, l2 } = self.multipliers(prior, b, scale);
            let is_capped = is_loose && !prior.shape.is_log_concave();
            Strength { l1, l2: if is_capped { l2.min(SLIGHT * self.null.curvature) } else { l2 } }
        };
        self.coordinates.arguments(point).map(of_column).collect()
    }

    /// The penalty that has the prior's slope at `b`, and lies on or above minus its logarithm.
    fn multipliers(&self, prior: &Marginal, b: f64, scale: f64) -> Strength {
        let data = &self.coordinates.data;
        let (dispersion, sigma) = dispersion_and_sigma(data.family(), scale);
        let (width, share) = (prior.scale_at(sigma), dispersion / data.total_weight);
        let (kink, bend) = prior.shape.touching(b / width);
        Strength { l1: share * kink / width, l2: share * bend / width / width }
    }
}

/// Where three successive points are heading, if they are nearing it slowly.
fn extrapolated([first, second, third]: [&Point; 3]) -> Option<(f64, Vec<f64>)> {
    let triples = || first.coef.iter().zip(&second.coef).zip(&third.coef).map(|((&a, &b), &c)| [a, b, c]);
    let speed: f64 = triples().map(|[a, b, _]| (b - a).powi(2)).sum();
    let braking: f64 = triples().map(|[a, b, c]| (c - 2.0 * b + a).powi(2)).sum();
    let length = (speed / braking).sqrt();
    // A coefficient that rests on its kink stays there.
    let ahead = |[a, b, c]: [f64; 3]| {
        if c == 0.0 { 0.0 } else { a + 2.0 * length * (b - a) + length * length * (c - 2.0 * b + a) }
    };
    let intercept = ahead([first.intercept, second.intercept, third.intercept]);
    (1.2..1e4).contains(&length).then(|| (intercept, triples().map(ahead).collect()))
}
