//! The prior of one coefficient.

use std::f64::consts::{LN_2, PI, SQRT_2, TAU};

use serde::{Deserialize, Serialize};

use super::LogDensity;

/// A symmetric density of `z = (b − loc) / scale`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Constant.
    Flat,
    /// `exp(−z²/2)`
    Normal,
    /// With these degrees of freedom; one is the Cauchy.
    StudentT(f64),
    /// `exp(−|z|)`
    Laplace,
    /// `exp(−z²/2 − r·|z|)`, where this `r` is the normal's scale over the Laplace's.
    NormalLaplace(f64),
}

impl Shape {
    pub(crate) fn log_density(self, z: f64) -> LogDensity {
        let constant = match self {
            Self::Flat => 0.0,
            Self::Normal => -0.5 * TAU.ln(),
            Self::Laplace => -LN_2,
            Self::NormalLaplace(rate) => -0.5 * TAU.ln() - log_scaled_tails(rate),
            Self::StudentT(df) => libm::lgamma(0.5 * (df + 1.0)) - libm::lgamma(0.5 * df) - 0.5 * (df * PI).ln(),
        };
        let kernel = self.log_kernel(z);
        LogDensity { value: kernel.value + constant, ..kernel }
    }

    /// The log density without its normalising constant, which samplers do not need.
    #[inline]
    pub(crate) fn log_kernel(self, z: f64) -> LogDensity {
        let sign = if z == 0.0 { 0.0 } else { z.signum() };
        let (value, slope, curvature) = match self {
            Self::Flat => (0.0, 0.0, 0.0),
            Self::Normal => (-0.5 * z * z, -z, 1.0),
            Self::Laplace => (-z.abs(), -sign, 0.0),
            Self::NormalLaplace(rate) => (-0.5 * z * z - rate * z.abs(), -z - rate * sign, 1.0),
            Self::StudentT(df) => {
                let weight = (df + 1.0) / (df + z * z);
                (-0.5 * (df + 1.0) * (z * z / df).ln_1p(), -weight * z, weight * (df - z * z) / (df + z * z))
            }
        };
        LogDensity { value, slope, curvature }
    }

    /// The `(kink, bend)` for which `kink·|x| + bend·x²/2`, plus a constant, touches minus the log density at `z` and is
    /// nowhere below it. Only a Student-t's depend on `z`.
    pub(crate) fn touching(self, z: f64) -> (f64, f64) {
        match self {
            Self::Flat => (0.0, 0.0),
            Self::Normal => (0.0, 1.0),
            Self::Laplace => (1.0, 0.0),
            Self::NormalLaplace(rate) => (rate, 1.0),
            Self::StudentT(df) => (0.0, (df + 1.0) / (df + z * z)),
        }
    }

    /// Whether the density has no kink.
    pub fn is_smooth(self) -> bool {
        !matches!(self, Self::Laplace | Self::NormalLaplace(_))
    }

    /// Whether the log density is concave.
    pub fn is_log_concave(self) -> bool {
        !matches!(self, Self::StudentT(_))
    }
}

/// `ln(exp(x²/2)·P(|N(0, 1)| > x))`, which stays in range where its factors do not.
pub(super) fn log_scaled_tails(x: f64) -> f64 {
    if x < 30.0 {
        return 0.5 * x * x + libm::erfc(x / SQRT_2).ln();
    }
    let series = (1..7).rev().fold(1.0, |rest, k| 1.0 - f64::from(2 * k - 1) * rest / (x * x));
    (series / x).ln() + 0.5 * (2.0 / PI).ln()
}

/// The prior of one coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marginal {
    /// The form of its density.
    pub shape: Shape,
    /// Its centre.
    pub loc: f64,
    /// Its scale; for a normal times a Laplace, the normal's.
    pub scale: f64,
    /// Whether the scale is in units of σ.
    pub per_sigma: bool,
}

impl Marginal {
    /// The improper prior.
    pub const FLAT: Self = Self { shape: Shape::Flat, loc: 0.0, scale: 1.0, per_sigma: false };

    /// The prior of the coefficient times a positive `factor`.
    pub fn times(self, factor: f64) -> Self {
        if self.is_flat() { self } else { Self { loc: self.loc * factor, scale: self.scale * factor, ..self } }
    }

    /// Whether it is the improper prior.
    pub fn is_flat(&self) -> bool {
        self.shape == Shape::Flat
    }

    /// The scale when the noise is `sigma`.
    pub fn scale_at(&self, sigma: f64) -> f64 {
        if self.per_sigma { self.scale * sigma } else { self.scale }
    }

    pub(crate) fn log_density(&self, b: f64, sigma: f64) -> LogDensity {
        let scale = self.scale_at(sigma);
        let LogDensity { value, slope, curvature } = self.shape.log_density((b - self.loc) / scale);
        LogDensity { value: value - scale.ln(), slope: slope / scale, curvature: curvature / (scale * scale) }
    }
}
