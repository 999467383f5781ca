//! A new observation from any family, when its linear predictor is normal and its dispersion is uncertain too.
//!
//! A row of weight `w` is the mean of `w` observations: a binomial's share of `w` trials, or a count over `w`.

use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_lr;

use super::hermite::average_step;
use super::mixture::{below, quantile};
use super::scale::ScalePosterior;
use crate::Family;

/// From this shape up, a cube root is normal to six digits (Wilson and Hilferty 1931; Paulson 1942).
const LARGE_SHAPE: f64 = 5e3;
/// The logarithm of a quantile is sought within this distance of zero.
const LOG_RANGE: f64 = 700.0;

/// The mean response when the linear predictor has this mean and deviation.
pub(super) fn mean_response(family: Family, (mean, sd): (f64, f64)) -> f64 {
    match family {
        Family::Gaussian => mean,
        Family::Binomial(_) => average_step(|eta| family.mean(eta), (0.0, 1.0), (mean, sd)),
        _ => (mean + 0.5 * sd * sd).exp(),
    }
}

/// What all rows share.
pub(super) struct Outcomes {
    family: Family,
    /// Values of σ or the dispersion, with their probabilities.
    scales: Vec<(f64, f64)>,
    /// The mean of σ², or of the dispersion.
    dispersion: f64,
}

impl Outcomes {
    pub fn new(family: Family, scale: &ScalePosterior) -> Self {
        let (mean, sd) = scale.mean_and_sd();
        Self {
            family,
            scales: scale.nodes(),
            dispersion: if family == Family::Gaussian { mean * mean + sd * sd } else { mean },
        }
    }

    /// The mean, the standard deviation, and the quantiles at normal scores of `∓critical`.
    pub fn describe(&self, predictor: (f64, f64), weight: f64, critical: f64) -> [f64; 4] {
        let (family, (centre, sd), mean) = (self.family, predictor, mean_response(self.family, predictor));
        let spread = match family {
            Family::Gaussian => sd * sd,
            Family::Binomial(_) => {
                (average_step(|eta| family.mean(eta).powi(2), (0.0, 1.0), predictor) - mean * mean).max(0.0)
            }
            _ => mean * mean * (sd * sd).exp_m1(),
        };
        let noise = match family {
            Family::Gaussian => self.dispersion,
            Family::Binomial(_) => (mean * (1.0 - mean) - spread).max(0.0),
            Family::Poisson => mean,
            Family::Gamma => self.dispersion * (mean * mean + spread),
            Family::NegativeBinomial(_) => mean + self.dispersion * (mean * mean + spread),
        };
        let deviation = (spread + noise / weight).sqrt();
        let [lower, upper] = [-critical, critical].map(|score| {
            if family == Family::Gaussian {
                let part = |&(sigma, share): &(f64, f64)| [share, centre, sd.hypot(sigma / weight.sqrt())];
                return quantile(&self.scales.iter().map(part).collect::<Vec<_>>(), score);
            }
            let width = (deviation / mean).powi(2).ln_1p().sqrt().clamp(1e-9, 10.0);
            self.quantile(predictor, weight, score, if width.is_nan() { 10.0 } else { width })
        });
        [mean, deviation, lower, upper]
    }

    /// The least value with that much probability at or below it. The search is over the logarithm of a gamma response,
    /// or of one more than a count, where the distribution is about `width` wide.
    fn quantile(&self, predictor: (f64, f64), weight: f64, score: f64, width: f64) -> f64 {
        let is_count = self.family != Family::Gamma;
        let shortfall = |x: f64| {
            let above = self.scales.iter().map(|&(scale, share)| share * self.exceedance(x, predictor, weight, scale));
            above.sum::<f64>() - below(-score)
        };
        let value = |x: f64| if is_count { x.exp_m1().ceil() / weight } else { x.exp() };
        let (least, typical) = if is_count { (0.0, weight) } else { (-LOG_RANGE, 1.0) };
        let most = if let Family::Binomial(_) = self.family { weight.ln_1p() } else { LOG_RANGE };
        let at = |x: f64| (x.clamp(least, most), shortfall(x.clamp(least, most)));
        let mut low = at((typical * self.family.mean(predictor.0)).ln() + score * width);
        let (mut high, mut stride) = (low, 0.25 * width);
        while low.1 <= 0.0 {
            if low.0 == least {
                return 0.0;
            }
            (high, low, stride) = (low, at(low.0 - stride), 2.0 * stride);
        }
        while high.1 > 0.0 {
            if high.0 == most {
                return if most < LOG_RANGE { 1.0 } else { f64::INFINITY };
            }
            (low, high, stride) = (high, at(high.0 + stride), 2.0 * stride);
        }
        // False position, halving the far end's value so that it cannot stall.
        let mut was_low = None;
        for _ in 0..100 {
            if high.0 - low.0 <= 1e-9 * width.max(1e-4) || value(low.0) == value(high.0) || high.1 == 0.0 {
                break;
            }
            let next = at(low.0 + (high.0 - low.0) * (low.1 / (low.1 - high.1)).clamp(1e-6, 1.0 - 1e-6));
            let (moved, other) = if next.1 > 0.0 { (&mut low, &mut high) } else { (&mut high, &mut low) };
            *moved = next;
            if was_low.replace(next.1 > 0.0) == Some(next.1 > 0.0) {
                other.1 *= 0.5;
            }
        }
        if most < LOG_RANGE { value(high.0).min(1.0) } else { value(high.0) }
    }

    /// The chance of a gamma response over `exp x`, or of a count over `exp x − 1`, which need not be whole.
    fn exceedance(&self, x: f64, predictor: (f64, f64), weight: f64, scale: f64) -> f64 {
        let (family, next, shape) = (self.family, x.exp(), weight / scale);
        let step = |middle: f64, variance: f64| (middle, variance.sqrt().min(1.0));
        match family {
            Family::Gamma => {
                average_step(|eta| 1.0 - gamma_below(shape, shape * (x - eta).exp()), step(x, shape.recip()), predictor)
            }
            Family::Poisson => average_step(
                |eta| gamma_below(next, weight * eta.exp()),
                step(x - weight.ln(), next.recip()),
                predictor,
            ),
            Family::NegativeBinomial(_) => {
                let around = step(x - weight.ln(), next.recip() + shape.recip());
                average_step(|eta| beta_below(next, shape, scale * eta.exp()), around, predictor)
            }
            _ if next >= weight + 1.0 - 1e-9 => 0.0,
            _ => {
                let share = (next / (weight + 1.0)).min(weight / (weight + 1.0));
                let half = 0.5 * (share * (1.0 - share) / (weight + 2.0)).sqrt();
                let around = step(family.link(share), (family.link(share + half) - family.link(share - half)).powi(2));
                let odds = |eta: f64| family.mean(eta) / (1.0 - family.mean(eta));
                average_step(|eta| beta_below(next, weight + 1.0 - next, odds(eta)), around, predictor)
            }
        }
    }
}

/// The chance that a gamma of scale one is under `x`.
fn gamma_below(shape: f64, x: f64) -> f64 {
    if shape >= LARGE_SHAPE {
        return below(3.0 * shape.sqrt() * ((x / shape).cbrt() - 1.0 + (9.0 * shape).recip()));
    }
    // The library takes so small an argument for zero, though a small shape leaves much mass below it.
    if x < 1e-12 {
        return (shape * x.ln() - libm::lgamma(shape + 1.0)).exp();
    }
    checked_gamma_lr(shape, x).unwrap_or(1.0)
}

/// The chance that a gamma of shape `a` over one of shape `b` is under `odds`.
fn beta_below(a: f64, b: f64, odds: f64) -> f64 {
    if a.min(b) >= LARGE_SHAPE && odds.is_finite() {
        let (root, first, second) = ((odds * b / a).cbrt(), (9.0 * a).recip(), (9.0 * b).recip());
        return below(((1.0 - second) * root - 1.0 + first) / (first + second * root * root).sqrt());
    }
    // A gamma of a far larger shape is as good as constant.
    match (a > 1e7 * b.max(1.0), b > 1e7 * a.max(1.0)) {
        (true, _) => 1.0 - gamma_below(b, a / odds),
        (_, true) => gamma_below(a, b * odds),
        _ => checked_beta_reg(a, b, odds / (1.0 + odds)).unwrap_or(1.0),
    }
}
