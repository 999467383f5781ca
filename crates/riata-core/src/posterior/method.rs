//! Which method gives a posterior.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::prior::Resolved;
use crate::{Family, Result, Shape};

/// How a posterior is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The fastest method that gives the true posterior; never an approximation.
    #[default]
    Auto,
    /// Formulas and quadrature, for a Gaussian response with normal or flat priors.
    Exact,
    /// A normal at the mode, for any family and any prior without a kink.
    Laplace,
    /// Gibbs sampling, for every model.
    Gibbs,
    /// The No-U-Turn sampler, for every model.
    Nuts,
    /// Metropolis with independent proposals, which [`Method::Auto`] takes where a pilot shows that it mixes well. It
    /// cannot be asked for.
    Independence,
}

impl Method {
    /// This method if it can work, with [`Method::Exact`] for [`Method::Auto`] where that applies.
    pub(super) fn checked(self, family: Family, priors: &Resolved) -> Result<Self> {
        let sample = "leave `method` at \"auto\" to sample the posterior";
        match self {
            Self::Auto | Self::Exact if family == Family::Gaussian && priors.is_normal() => return Ok(Self::Exact),
            Self::Auto | Self::Gibbs | Self::Nuts => return Ok(self),
            _ => {}
        }
        ensure!(self != Self::Independence, Model, "only a pilot can choose the independence sampler; {sample}");
        ensure!(
            priors.groups.is_empty(),
            Model,
            "neither the exact posterior nor a normal approximation applies to a learned scale or the horseshoe, which \
             is the default with more columns than rows; {sample}, or give a `prior` with a fixed scale, such as \
             Normal(0, s), where s is the size of a plausible effect of one deviation"
        );
        ensure!(
            priors.all(Shape::is_smooth),
            Model,
            "a Laplace prior has a kink, so neither the exact posterior nor a normal approximation applies; {sample} \
             (by \"gibbs\" or \"nuts\"), or use `mode` for its mode"
        );
        let obstacle = match family {
            Family::Gaussian => "a prior is Student-t or Cauchy".into(),
            _ => format!("this model is {}", family.name()),
        };
        ensure!(
            self == Self::Laplace,
            Model,
            "an exact posterior needs the gaussian family with Normal or Flat priors, and {obstacle}; {sample}, or ask \
             for an approximation with method=\"laplace\""
        );
        Ok(self)
    }
}
