//! Draws from priors, and their quantiles.

use rand::{Rng, RngExt};
use rand_distr::{Exp1, Gamma, StandardNormal};

use super::marginal::log_scaled_tails;
use super::{Hyperprior, Resolved, ScalePrior, Shape};
use crate::{Reference, Result};

/// A gamma variate of scale one; NaN for a shape out of range.
pub(crate) fn gamma(shape: f64, random: &mut impl Rng) -> f64 {
    Gamma::new(shape, 1.0).map_or(f64::NAN, |gamma| random.sample(gamma))
}

impl Shape {
    /// NaN for a flat prior, which has no draws.
    pub(crate) fn draw(self, random: &mut impl Rng) -> f64 {
        let normal: f64 = random.sample(StandardNormal);
        match self {
            Self::Flat => f64::NAN,
            Self::Normal => normal,
            Self::StudentT(df) => normal / (2.0 * gamma(0.5 * df, random) / df).sqrt(),
            Self::Laplace => random.sample::<f64, _>(Exp1).copysign(normal),
            // A normal's excess over `rate`, by rejection from an exponential (Robert 1995); three in four are kept.
            Self::NormalLaplace(rate) => loop {
                let proposal_rate = 0.5 * (rate + rate.hypot(2.0));
                let size = random.sample::<f64, _>(Exp1) / proposal_rate;
                if 2.0 * random.sample::<f64, _>(Exp1) >= (size - proposal_rate.recip()).powi(2) {
                    break size.copysign(normal);
                }
            },
        }
    }

    /// The size that a draw stays under with probability `level`.
    pub(super) fn reach(self, level: f64) -> Result<f64> {
        let normal = Reference::Normal.critical(level)?;
        Ok(match self {
            Self::Flat => f64::INFINITY,
            Self::Normal => normal,
            Self::StudentT(df) => Reference::StudentT(df).critical(level)?,
            Self::Laplace => -(-level).ln_1p(),
            Self::NormalLaplace(rate) => {
                let log_tail = |z: f64| log_scaled_tails(rate + z) - log_scaled_tails(rate) - z * (0.5 * z + rate);
                let (mut low, mut high) = (0.0, normal.min(-(-level).ln_1p() / rate));
                for _ in 0..60 {
                    let middle = 0.5 * (low + high);
                    *(if log_tail(middle) > (-level).ln_1p() { &mut low } else { &mut high }) = middle;
                }
                high
            }
        })
    }
}

impl ScalePrior {
    /// A draw of `x`, where an inverse gamma describes `x^power`; NaN for a flat prior.
    pub(super) fn draw(&self, power: f64, random: &mut impl Rng) -> f64 {
        match *self {
            Self::Known(value) => value,
            Self::InverseGamma { shape, scale } => (scale / gamma(shape, random)).powf(power.recip()),
            _ => self.unfolded().map_or(f64::NAN, |whole| whole.scale * whole.shape.draw(random).abs()),
        }
    }
}

/// One draw of what a group of coefficients shares.
#[derive(Clone, Copy)]
pub(super) struct Shared {
    global: f64,
    slab: Option<f64>,
}

impl Shared {
    pub fn draw(prior: &Hyperprior, random: &mut impl Rng) -> Self {
        Self { global: prior.global().draw(2.0, random), slab: prior.slab().map(|slab| slab.draw(2.0, random)) }
    }

    /// A draw of what multiplies one coefficient's scale.
    pub fn multiplier(self, random: &mut impl Rng) -> f64 {
        let Some(slab) = self.slab else { return self.global };
        (self.global * Shape::StudentT(1.0).draw(random)).recip().hypot(slab.recip()).recip()
    }
}

impl Resolved {
    /// A draw of σ or of the dispersion; NaN for a flat prior.
    pub fn draw_scale(&self, random: &mut impl Rng) -> f64 {
        self.scale.draw(self.scale_power(), random)
    }

    /// For each column, the position of its group.
    pub fn group_of_each(&self) -> Vec<Option<usize>> {
        let mut groups = vec![None; self.columns.len()];
        for (position, group) in self.groups.iter().enumerate() {
            group.columns.iter().for_each(|&column| groups[column] = Some(position));
        }
        groups
    }
}
