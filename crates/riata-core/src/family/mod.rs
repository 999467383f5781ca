//! Likelihoods. A family sees responses and linear predictors, never the design.

mod gaussian;

use serde::{Deserialize, Serialize};

/// The distribution of the response, with its link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// Normal errors and the identity link.
    #[default]
    Gaussian,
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
        }
    }

    /// Whether the loss is its own second-order expansion, so that one Newton step is exact.
    pub(crate) fn is_quadratic(&self) -> bool {
        *self == Self::Gaussian
    }

    pub(crate) fn evaluate(&self, response: &[f64], predictor: &[f64], out: RowTerms<'_>) {
        match self {
            Self::Gaussian => gaussian::evaluate(response, predictor, out),
        }
    }

    /// The unit deviance of each row.
    pub(crate) fn deviances(&self, response: &[f64], predictor: &[f64]) -> Vec<f64> {
        let [mut deviance, mut score, mut curvature] = [(); 3].map(|()| vec![0.0; response.len()]);
        let out = RowTerms { deviance: &mut deviance, score: &mut score, curvature: &mut curvature };
        self.evaluate(response, predictor, out);
        deviance
    }

    /// The mean response at a linear predictor.
    pub fn mean(&self, predictor: f64) -> f64 {
        match self {
            Self::Gaussian => predictor,
        }
    }

    /// The linear predictor at a mean response.
    pub fn link(&self, mean: f64) -> f64 {
        match self {
            Self::Gaussian => mean,
        }
    }
}
