//! The log posterior as a function of σ or of the dispersion, with the coefficients held.

use super::coordinates::Coordinates;
use crate::error::ensure;
use crate::likelihood::saturated::Saturated;
use crate::likelihood::theta::{self, Counts};
use crate::model::Data;
use crate::optimize::{Null, Point, Sample};
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Family, Result, ScalePrior};

/// The range of the logarithm of σ or of a gamma's dispersion.
pub(crate) const RANGE: (f64, f64) = (-352.0, 354.0);

pub(super) struct Noise<'a> {
    priors: &'a Resolved,
    coordinates: &'a Coordinates<'a>,
    likelihood: Likelihood,
    /// The known value, or else a guess from the model with no columns.
    pub start: f64,
    /// Below this, the residuals are the solver's own.
    vanishing: f64,
    range: (f64, f64),
}

/// What the likelihood needs besides a point.
enum Likelihood {
    /// Nothing: the scale is known.
    Known,
    Gaussian(Saturated),
    Gamma(Saturated),
    NegativeBinomial(Counts),
}

/// A value of σ or of the dispersion, with the log posterior there up to a constant.
#[derive(Clone, Copy)]
pub(super) struct Level {
    pub scale: f64,
    pub log_posterior: f64,
    /// How much higher that is than at the scale before.
    pub gain: f64,
}

/// What divides the deviance in the log-likelihood, and σ.
pub(crate) fn dispersion_and_sigma(family: Family, scale: f64) -> (f64, f64) {
    match family {
        Family::Gaussian => (scale * scale, scale),
        Family::Gamma => (scale, 1.0),
        _ => (1.0, 1.0),
    }
}

impl<'a> Noise<'a> {
    pub fn new(data: &Data, priors: &'a Resolved, coordinates: &'a Coordinates<'a>, null: &Null) -> Self {
        let variance = 2.0 * null.loss * data.total_weight / data.observations;
        let share: f64 = if (data.columns() + 1) as f64 >= data.observations { 1e-6 } else { 1e-9 };
        let (likelihood, start, share, range) = match (priors.scale.known(), data.family()) {
            (Some(known), _) => (Likelihood::Known, known, 0.0, RANGE),
            (_, Family::Gaussian) => (Likelihood::Gaussian(Saturated::new(data)), variance.sqrt(), share, RANGE),
            (_, Family::Gamma) => {
                (Likelihood::Gamma(Saturated::new(data)), variance, (share * share).max(1e-13), RANGE)
            }
            _ => {
                let (least, most) = theta::log_range(data);
                (Likelihood::NegativeBinomial(Counts::new(data)), 1.0, 0.0, (-most, -least))
            }
        };
        let can_vanish = share > 0.0 && !matches!(priors.scale, ScalePrior::InverseGamma { .. });
        let vanishing = if can_vanish { (share * start).max(2.0 * RANGE.0.exp()) } else { 0.0 };
        Self { priors, coordinates, likelihood, start: if start > 0.0 { start } else { 1.0 }, vanishing, range }
    }

    /// The nearest maximum to `scale`, at a point of `sample`.
    pub fn best(&self, sample: &Sample<'_>, point: &Point, scale: f64, watch: &Watch) -> Result<Level> {
        let (data, half_deviance) = (sample.data, point.loss * sample.total);
        let log_prior = |per_sigma: bool, sigma: f64| -> f64 {
            let chosen = self.coordinates.arguments(point).filter(|(prior, _)| prior.per_sigma == per_sigma);
            chosen.map(|(prior, b)| prior.log_density(b, sigma).value).sum()
        };
        let needs_predictor = matches!(self.likelihood, Likelihood::NegativeBinomial(_));
        let predictor = if needs_predictor { sample.predictor(point) } else { Vec::new() };
        let varying = |log_scale: f64| {
            let scale = log_scale.exp();
            let (dispersion, sigma) = dispersion_and_sigma(data.family(), scale);
            let misfit = half_deviance / dispersion;
            let log_likelihood = match &self.likelihood {
                Likelihood::Known => -misfit,
                Likelihood::Gaussian(saturated) | Likelihood::Gamma(saturated) => saturated.at(scale) - misfit,
                Likelihood::NegativeBinomial(counts) => counts.log_likelihood(data, &predictor, -log_scale),
            };
            log_likelihood + log_prior(true, sigma) + self.priors.log_scale_density(scale).value
        };
        let (fixed, before) = (log_prior(false, 1.0), varying(scale.ln()));
        if matches!(self.likelihood, Likelihood::Known) || !before.is_finite() {
            return Ok(Level { scale, log_posterior: fixed + before, gain: 0.0 });
        }
        let best = theta::climb(scale.ln(), self.range, watch, varying)?;
        let after = varying(best);
        Ok(Level { scale: best.exp(), log_posterior: fixed + after, gain: after - before })
    }

    /// Refuses a scale that is on its way to zero.
    pub fn check(&self, scale: f64) -> Result<()> {
        let (name, remedy) = match self.likelihood {
            Likelihood::Gaussian(_) => ("sigma", ", or measure the prior in its units with `per_sigma`"),
            _ => ("dispersion", ""),
        };
        ensure!(
            scale > self.vanishing,
            Model,
            "there is no joint mode: the columns can fit the response exactly, so the density grows without bound as \
             `{name}` falls to zero. Give `{name}` a value or an InverseGamma prior{remedy}"
        );
        Ok(())
    }
}
