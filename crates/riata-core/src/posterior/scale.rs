//! The posterior of σ, or of a dispersion.

use rand::{Rng, RngExt};
use rand_distr::{Open01, StandardNormal};

use super::grid::{Grid, Quantiles};
use super::hermite;
use super::mixture::below;

pub(super) enum ScalePosterior {
    Known(f64),
    /// `quantiles` are those of the logarithm of its ratio to `reference`. A moment that does not exist is NaN.
    Tabulated {
        reference: f64,
        mean: f64,
        sd: f64,
        quantiles: Quantiles,
    },
    /// Its logarithm is normal with this `spread`.
    LogNormal {
        median: f64,
        spread: f64,
    },
}

impl ScalePosterior {
    /// Its moments exist below the order `tail`.
    pub fn tabulated(reference: f64, grid: &Grid, tail: f64, quantiles: Quantiles) -> Self {
        let mean = if tail > 1.0 { grid.moment(1.0) } else { f64::NAN };
        // (σ − mean)² from logarithms, as a heavy tail's nodes overflow.
        let log_gap = |x: f64| x.max(mean.ln()) + (-(-(x - mean.ln()).abs()).exp_m1()).ln();
        let variance: f64 = grid.nodes.iter().map(|&(x, log_share)| (log_share + 2.0 * log_gap(x)).exp()).sum();
        let sd = if tail > 2.0 { variance.sqrt() } else { f64::NAN };
        Self::Tabulated { reference, mean: reference * mean, sd: reference * sd, quantiles }
    }

    pub fn mean_and_sd(&self) -> (f64, f64) {
        match *self {
            Self::Known(value) => (value, 0.0),
            Self::Tabulated { mean, sd, .. } => (mean, sd),
            Self::LogNormal { median, spread } => {
                let mean = median * (0.5 * spread * spread).exp();
                (mean, mean * (spread * spread).exp_m1().sqrt())
            }
        }
    }

    /// The quantile at the probability that a standard normal has below `score`.
    pub fn quantile(&self, score: f64) -> f64 {
        match self {
            Self::Known(value) => *value,
            Self::Tabulated { reference, quantiles, .. } => reference * quantiles.at(below(score)).exp(),
            Self::LogNormal { median, spread } => median * (spread * score).exp(),
        }
    }

    pub fn draw(&self, random: &mut impl Rng) -> f64 {
        match self {
            Self::Tabulated { reference, quantiles, .. } => reference * quantiles.at(random.sample(Open01)).exp(),
            _ => self.quantile(random.sample(StandardNormal)),
        }
    }

    /// Values and their weights, for averages over it.
    pub fn nodes(&self) -> Vec<(f64, f64)> {
        let count = match *self {
            Self::Known(_) => 1,
            Self::LogNormal { spread, .. } if spread < 0.1 => 4,
            _ => 10,
        };
        hermite::rule(count).into_iter().map(|(score, weight)| (self.quantile(score), weight)).collect()
    }
}
