//! Priors on a Gaussian model's σ, and on a dispersion.

use std::f64::consts::LN_2;

use serde::{Deserialize, Serialize};

use super::{LogDensity, Marginal, Shape};
use crate::Result;
use crate::error::ensure;

/// A prior on a positive number: σ, or a dispersion.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScalePrior {
    /// It is this number.
    Known(f64),
    /// On σ², or on the dispersion itself: the density of `x` is proportional to `x^(−shape − 1)·exp(−scale/x)`.
    InverseGamma {
        /// The shape.
        shape: f64,
        /// The scale.
        scale: f64,
    },
    /// With mean `1/rate`.
    Exponential {
        /// The rate.
        rate: f64,
    },
    /// The size of a Cauchy.
    HalfCauchy {
        /// The median.
        scale: f64,
    },
    /// The size of a Student-t.
    HalfStudentT {
        /// The degrees of freedom.
        df: f64,
        /// The scale.
        scale: f64,
    },
    /// The size of a normal.
    HalfNormal {
        /// The normal's standard deviation.
        scale: f64,
    },
    /// Every positive value is as likely as any other. It is improper.
    Flat,
}

impl ScalePrior {
    /// The number, if it is known.
    pub fn known(&self) -> Option<f64> {
        if let Self::Known(value) = self { Some(*value) } else { None }
    }

    /// A value in the bulk of the prior, where an inverse gamma describes its square.
    pub(crate) fn typical(&self) -> f64 {
        match *self {
            Self::InverseGamma { shape, scale } => (scale / shape).sqrt(),
            other => other.known().or(other.unfolded().map(|whole| whole.scale)).unwrap_or(1.0),
        }
    }

    pub(super) fn check(&self, what: &str) -> Result<()> {
        let parameters = match *self {
            Self::Known(value) => vec![("the value", value)],
            Self::InverseGamma { shape, scale } => vec![("`shape`", shape), ("`scale`", scale)],
            Self::Exponential { rate } => vec![("`rate`", rate)],
            Self::HalfCauchy { scale } | Self::HalfNormal { scale } => vec![("`scale`", scale)],
            Self::HalfStudentT { df, scale } => vec![("`df`", df), ("`scale`", scale)],
            Self::Flat => Vec::new(),
        };
        for (name, value) in parameters {
            ensure!(
                (1e-150..=1e150).contains(&value),
                Model,
                "{name} of `{what}` is {value}; it must be positive, between 1e-150 and 1e150"
            );
        }
        Ok(())
    }

    /// The symmetric distribution whose size has this prior, if there is one.
    pub(crate) fn unfolded(&self) -> Option<Marginal> {
        let (shape, scale) = match *self {
            Self::Exponential { rate } => (Shape::Laplace, rate.recip()),
            Self::HalfCauchy { scale } => (Shape::StudentT(1.0), scale),
            Self::HalfStudentT { df, scale } => (Shape::StudentT(df), scale),
            Self::HalfNormal { scale } => (Shape::Normal, scale),
            _ => return None,
        };
        Some(Marginal { shape, loc: 0.0, scale, per_sigma: false })
    }

    /// The log density of `x`, where an inverse gamma describes `x^power`. It is zero for a known or flat prior.
    pub(crate) fn log_density(&self, x: f64, power: f64) -> LogDensity {
        if let Self::InverseGamma { shape, scale } = *self {
            let (order, ratio) = (power * shape + 1.0, scale / x.powf(power));
            return LogDensity {
                value: power.ln() + shape * scale.ln() - libm::lgamma(shape) - order * x.ln() - ratio,
                slope: (power * ratio - order) / x,
                curvature: (power * (power + 1.0) * ratio - order) / (x * x),
            };
        }
        let whole = self.unfolded().map(|whole| whole.log_density(x, 1.0));
        whole.map_or_else(LogDensity::default, |whole| LogDensity { value: whole.value + LN_2, ..whole })
    }

    /// The `k` for which the density falls as `x^−k` for large `x`; infinity if it falls faster than any power.
    pub(super) fn tail(&self, power: f64) -> f64 {
        match *self {
            Self::Flat => 0.0,
            Self::InverseGamma { shape, .. } => power * shape + 1.0,
            Self::HalfCauchy { .. } => 2.0,
            Self::HalfStudentT { df, .. } => df + 1.0,
            _ => f64::INFINITY,
        }
    }
}
