//! Likelihoods. A family sees responses and linear predictors, never the design.

mod binomial;
mod gamma;
mod gaussian;
mod negative_binomial;
mod poisson;

pub use binomial::Link;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;
use crate::kernels::map_rows;
use crate::model::check_rows;

/// The distribution of the response, with its link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// Normal errors and the identity link.
    #[default]
    Gaussian,
    /// 0 or 1, or a proportion with its trials in the weights.
    Binomial(Link),
    /// Counts, with the log link.
    Poisson,
    /// Positive values, with the log link.
    Gamma,
    /// Counts with variance `μ + μ²/θ`, and the log link. `θ` is estimated unless it is given; a fit always has it.
    NegativeBinomial(Option<f64>),
}

/// For each row, at weight one: the unit deviance `d`, and minus the first and the second derivative of `d/2` in the
/// linear predictor.
pub(crate) struct RowTerms<'a> {
    pub deviance: &'a mut [f64],
    pub score: &'a mut [f64],
    pub curvature: &'a mut [f64],
}

impl Family {
    /// The name that users write.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::Binomial(_) => "binomial",
            Self::Poisson => "poisson",
            Self::Gamma => "gamma",
            Self::NegativeBinomial(_) => "negative_binomial",
        }
    }

    /// The name of the link.
    pub fn link_name(&self) -> &'static str {
        match self {
            Self::Gaussian => "identity",
            Self::Binomial(Link::Logit) => "logit",
            Self::Binomial(Link::Probit) => "probit",
            Self::Binomial(Link::Cloglog) => "cloglog",
            _ => "log",
        }
    }

    /// A negative binomial's `θ`, once it is known.
    pub fn theta(&self) -> Option<f64> {
        if let Self::NegativeBinomial(theta) = self { *theta } else { None }
    }

    /// The mean response at a linear predictor.
    pub fn mean(&self, predictor: f64) -> f64 {
        match self {
            Self::Gaussian => predictor,
            Self::Binomial(link) => link.mean(predictor),
            _ => predictor.exp(),
        }
    }

    /// The linear predictor at a mean response.
    pub fn link(&self, mean: f64) -> f64 {
        match self {
            Self::Gaussian => mean,
            Self::Binomial(link) => link.predictor(mean),
            _ => mean.ln(),
        }
    }

    /// The same for an average of mean responses, which only rounding puts at an end of their range.
    pub fn link_of_average(&self, mean: f64) -> f64 {
        self.link(match self {
            Self::Gaussian => mean,
            Self::Binomial(_) => mean.clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON),
            _ => mean.clamp(f64::MIN_POSITIVE, f64::INFINITY),
        })
    }

    /// The variance of a response with this mean, at weight and dispersion one.
    pub fn variance(&self, mean: f64) -> f64 {
        match self {
            Self::Gaussian => 1.0,
            Self::Binomial(_) => mean * (1.0 - mean),
            Self::Poisson => mean,
            Self::Gamma => mean * mean,
            Self::NegativeBinomial(_) => mean + mean * mean / self.known_theta(),
        }
    }

    /// Before `θ` is estimated any value serves, as for finding separation.
    fn known_theta(&self) -> f64 {
        self.theta().unwrap_or(1.0)
    }

    /// Whether the loss is its own second-order expansion, so that one Newton step is exact.
    pub(crate) fn is_quadratic(&self) -> bool {
        *self == Self::Gaussian
    }

    /// Whether the curvature does not depend on the response, and so is the expected information too.
    pub(crate) fn is_canonical(&self) -> bool {
        matches!(self, Self::Gaussian | Self::Binomial(Link::Logit) | Self::Poisson)
    }

    /// Which way a row's predictor can go for ever while its likelihood rises: +1, −1, or 0 for neither.
    pub(crate) fn side(&self, response: f64) -> f64 {
        match self {
            Self::Gaussian | Self::Gamma => 0.0,
            Self::Binomial(_) if response == 1.0 => 1.0,
            _ if response == 0.0 => -1.0,
            _ => 0.0,
        }
    }

    pub(crate) fn evaluate(&self, response: &[f64], predictor: &[f64], out: RowTerms<'_>) {
        let out = [out.deviance, out.score, out.curvature];
        match self {
            Self::Gaussian => map_rows(gaussian::Gaussian, response, predictor, out),
            Self::Binomial(link) => link.evaluate(response, predictor, out),
            Self::Poisson => map_rows(poisson::Poisson, response, predictor, out),
            Self::Gamma => map_rows(gamma::Gamma, response, predictor, out),
            Self::NegativeBinomial(_) => {
                map_rows(negative_binomial::NegativeBinomial { theta: self.known_theta() }, response, predictor, out)
            }
        }
    }

    /// The [`RowTerms`] as new vectors.
    pub(crate) fn terms(&self, response: &[f64], predictor: &[f64]) -> [Vec<f64>; 3] {
        let [mut deviance, mut score, mut curvature] = [(); 3].map(|()| vec![0.0; response.len()]);
        let out = RowTerms { deviance: &mut deviance, score: &mut score, curvature: &mut curvature };
        self.evaluate(response, predictor, out);
        [deviance, score, curvature]
    }

    /// The unit deviance of each row.
    pub(crate) fn deviances(&self, response: &[f64], predictor: &[f64]) -> Vec<f64> {
        let [deviance, ..] = self.terms(response, predictor);
        deviance
    }

    /// The same where predictors may be infinite, as under separation: such a row is certain, and right or wrong.
    pub(crate) fn deviances_in_limit(&self, response: &[f64], predictor: &[f64]) -> Vec<f64> {
        let mut deviances = self.deviances(response, predictor);
        for ((deviance, &y), &eta) in deviances.iter_mut().zip(response).zip(predictor) {
            if eta.is_infinite() {
                *deviance = if self.mean(eta) == y { 0.0 } else { f64::INFINITY };
            }
        }
        deviances
    }

    /// Each row's expected information at weight one: its curvature is linear in the response, so that at the mean.
    pub(crate) fn information(&self, predictor: &[f64]) -> Vec<f64> {
        let means: Vec<f64> = predictor.iter().map(|&eta| self.mean(eta)).collect();
        let [.., curvature] = self.terms(&means, predictor);
        curvature
    }

    /// `μ″ / μ′`, the bend of the inverse link.
    pub(crate) fn bend(&self, predictor: f64) -> f64 {
        match self {
            Self::Gaussian => 0.0,
            Self::Binomial(link) => link.bend(predictor),
            _ => 1.0,
        }
    }

    /// The log-likelihood of a row whose mean is its response, as R counts it. That of any other mean is less by
    /// `weight·d / (2·dispersion)`.
    pub(crate) fn saturated_log_likelihood(&self, response: f64, weight: f64, dispersion: f64) -> f64 {
        match self {
            Self::Gaussian => -0.5 * (std::f64::consts::TAU * dispersion / weight).ln(),
            Self::Binomial(_) => binomial::saturated_log_likelihood(response, weight),
            Self::Poisson => weight * poisson::saturated_log_likelihood(response),
            Self::Gamma => weight * gamma::saturated_log_likelihood(response, dispersion.recip()),
            Self::NegativeBinomial(_) => {
                weight * negative_binomial::saturated_log_likelihood(response, self.known_theta())
            }
        }
    }

    /// Refuses a response outside the family's range.
    pub(crate) fn check(&self, response: &[f64]) -> Result<()> {
        let (least, most, rule) = match self {
            Self::Gaussian => return Ok(()),
            Self::Binomial(_) => {
                (0.0, 1.0, "a binomial response is 0 or 1, or a proportion with the trials in `weights`")
            }
            Self::Gamma => (f64::MIN_POSITIVE, f64::INFINITY, "a gamma response must be positive"),
            _ => (0.0, f64::INFINITY, "a count cannot be negative"),
        };
        let theta = self.known_theta();
        ensure!(theta > 0.0 && theta.is_finite(), Model, "`theta` is {theta}; it must be positive and finite");
        check_rows("the response", response, |y| (least..=most).contains(&y), rule)
    }

    /// Refuses responses that leave nothing to estimate.
    pub(crate) fn check_variety(&self, mut used: impl Iterator<Item = f64>) -> Result<()> {
        let first = used.next().unwrap_or(0.0);
        let what = if let Self::Binomial(_) = self { "both outcomes" } else { "at least one positive count" };
        ensure!(
            self.side(first) == 0.0 || used.any(|y| y != first),
            Data,
            "the response is {first} in every row; a {} model needs {what}",
            self.name()
        );
        Ok(())
    }
}
