//! The log-likelihood of a perfect fit, as far as it depends on σ or the dispersion. Any other fit's is less by half
//! its deviance over the dispersion.

use statrs::function::gamma::digamma;

use super::theta::tally;
use crate::Family;
use crate::mode::dispersion_and_sigma;
use crate::model::Data;
use crate::threads::{self, pieces};

pub(crate) struct Saturated {
    family: Family,
    /// The distinct prior weights with their numbers of rows, or a negative binomial's counts with their weights.
    groups: Vec<(f64, f64)>,
}

/// The family when σ or the dispersion is `scale`.
pub(crate) fn family_at(family: Family, scale: f64) -> Family {
    if let Family::NegativeBinomial(_) = family { Family::NegativeBinomial(Some(scale.recip())) } else { family }
}

impl Saturated {
    pub fn new(data: &Data) -> Self {
        let family = data.family();
        let rows = (0..data.rows()).map(|row| (data.response[row], data.prior_weight(row), data.repeats(row)));
        let used = rows.filter(|row| row.2 > 0.0);
        let groups = match family {
            Family::Gaussian | Family::Gamma if data.settings.weights.is_none() => vec![(1.0, data.observations)],
            // Gaussian weights enter only through their geometric mean.
            Family::Gaussian => vec![((data.log_weights() / data.observations).exp(), data.observations)],
            Family::Gamma => tally(used.map(|(_, weight, repeats)| (weight, repeats))),
            Family::NegativeBinomial(_) => tally(used.map(|(y, weight, repeats)| (y, weight * repeats))),
            Family::Binomial(_) | Family::Poisson => Vec::new(),
        };
        Self { family, groups }
    }

    pub fn at(&self, scale: f64) -> f64 {
        let (family, (dispersion, _)) = (family_at(self.family, scale), dispersion_and_sigma(self.family, scale));
        let of_group = |&(value, total): &(f64, f64)| match family {
            Family::NegativeBinomial(_) => family.saturated_log_likelihood(value, total, 1.0),
            _ => total * family.saturated_log_likelihood(1.0, 1.0, dispersion / value),
        };
        self.groups.iter().map(of_group).sum()
    }

    /// The derivative in the logarithm of the scale.
    pub fn slope(&self, scale: f64) -> f64 {
        let of_value = |value: f64| match self.family {
            Family::Gaussian => -1.0,
            Family::Gamma => -value / scale * log_less_digamma(value / scale),
            _ => (log_less_digamma(value + scale.recip()) - log_less_digamma(scale.recip())) / scale,
        };
        self.groups.iter().map(|&(value, total)| total * of_value(value)).sum()
    }
}

/// At a known dispersion and with every constant, as R counts it.
pub(crate) fn as_in_r(data: &Data, dispersion: f64) -> f64 {
    let family = data.family();
    let response = &*data.response;
    let saturated = threads::map(8 * data.rows(), pieces(0..data.rows(), 1 << 15), |rows| -> f64 {
        let weights = data.settings.weights.as_deref();
        let counts = data.settings.frequency.as_deref();
        let of_row = |row: usize| {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            let each =
                if weight > 0.0 { family.saturated_log_likelihood(response[row], weight, dispersion) } else { 0.0 };
            each * counts.map_or(1.0, |counts| counts[row])
        };
        rows.map(of_row).sum()
    });
    saturated.iter().sum()
}

/// `ln x − ψ(x)`, without cancellation where `x` is large.
fn log_less_digamma(x: f64) -> f64 {
    if x < 100.0 { x.ln() - digamma(x) } else { (0.5 + (1.0 / 12.0 - 1.0 / (120.0 * x * x)) / x) / x }
}
