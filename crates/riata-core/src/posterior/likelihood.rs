//! The log of likelihood times prior, with every constant, at any σ or dispersion.

use crate::likelihood::saturated::Saturated;
pub(super) use crate::likelihood::saturated::family_at;
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::{self, pieces};
use crate::{Family, kernels};

/// The saturated log-likelihood, in a form that is quick to evaluate at another scale.
pub(crate) struct Likelihood {
    family: Family,
    saturated: Saturated,
    constant: f64,
}

/// What divides the deviance in the log-likelihood.
pub(crate) fn dispersion(family: Family, scale: f64) -> f64 {
    crate::mode::dispersion_and_sigma(family, scale).0
}

/// The deviance, and each row's weighted curvature.
pub(crate) fn row_terms(data: &Data, predictor: &[f64], scale: f64) -> (f64, Vec<f64>) {
    let family = family_at(data.family(), scale);
    let of_rows = |rows: std::ops::Range<usize>| {
        let [mut deviance, _, mut curvature] = family.terms(&data.response[rows.clone()], &predictor[rows.clone()]);
        if let Some(weights) = data.weights() {
            kernels::weigh(&mut deviance, &weights[rows.clone()]);
            kernels::weigh(&mut curvature, &weights[rows]);
        }
        (kernels::sum(&deviance), curvature)
    };
    let (deviances, curvatures): (Vec<f64>, Vec<_>) =
        threads::map(16 * data.rows(), pieces(0..data.rows(), 4096), of_rows).into_iter().unzip();
    (kernels::sum(&deviances), curvatures.concat())
}

impl Likelihood {
    pub fn new(data: &Data) -> Self {
        let family = data.family();
        let used = |rows: std::ops::Range<usize>| {
            rows.map(|row| (data.response[row], data.prior_weight(row), data.repeats(row))).filter(|row| row.2 > 0.0)
        };
        let of_row = |(y, weight, repeats): (f64, f64, f64)| match family {
            Family::Gaussian | Family::NegativeBinomial(_) => 0.0,
            Family::Gamma => -repeats * y.ln(),
            Family::Binomial(_) | Family::Poisson => repeats * family.saturated_log_likelihood(y, weight, 1.0),
        };
        let constants =
            threads::map(8 * data.rows(), pieces(0..data.rows(), 1 << 14), |rows| used(rows).map(of_row).sum());
        Self { family, saturated: Saturated::new(data), constant: kernels::sum(&constants) }
    }

    /// The log-likelihood of coefficients that have this `deviance`.
    pub fn at(&self, scale: f64, deviance: f64) -> f64 {
        self.constant + self.saturated.at(scale) - 0.5 * deviance / dispersion(self.family, scale)
    }
}

/// Of the slopes, then any intercept, and the scale. The density is that of the scale, not of its logarithm.
pub(super) fn log_prior(priors: &Resolved, coefficients: &[f64], scale: f64) -> f64 {
    let (slopes, intercept) = coefficients.split_at(priors.columns.len());
    priors.log_density(kernels::sum(intercept), slopes, scale).value + priors.log_scale_density(scale).value
}
