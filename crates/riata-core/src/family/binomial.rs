//! `d = 2·(y·ln(y/μ) + (1 − y)·ln((1 − y)/(1 − μ)))`, for three links.
//!
//! Each link works from `η` to `ln μ` and `ln(1 − μ)` directly, so nothing is lost where `μ` rounds to 0 or 1.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::kernels::{Math, RowFunction, map_rows};

/// How a binomial model's probability `μ` depends on its linear predictor `η`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// `η = ln(μ / (1 − μ))`
    #[default]
    Logit,
    /// `μ = Φ(η)`
    Probit,
    /// `η = ln(−ln(1 − μ))`
    Cloglog,
}

impl Link {
    pub(super) fn evaluate(self, response: &[f64], predictor: &[f64], [deviance, score, curvature]: [&mut [f64]; 3]) {
        let out = [&mut *deviance, score, curvature];
        match self {
            Self::Logit => map_rows(Logit, response, predictor, out),
            Self::Probit => map_rows(Probit, response, predictor, out),
            Self::Cloglog => map_rows(Cloglog, response, predictor, out),
        }
        if response.iter().fold(false, |any, &y| any | (y * y != y)) {
            deviance.iter_mut().zip(response).for_each(|(deviance, &y)| *deviance += 2.0 * negative_entropy(y));
        }
    }

    pub(super) fn mean(self, eta: f64) -> f64 {
        match self {
            Self::Logit => (1.0 + (-eta).exp()).recip(),
            Self::Probit => 0.5 * libm::erfc(-eta * FRAC_1_SQRT_2),
            Self::Cloglog => -(-eta.exp()).exp_m1(),
        }
    }

    pub(super) fn predictor(self, mean: f64) -> f64 {
        match self {
            Self::Logit => (mean / (1.0 - mean)).ln(),
            Self::Probit => Normal::standard().inverse_cdf(mean.clamp(0.0, 1.0)),
            Self::Cloglog => (-(-mean).ln_1p()).ln(),
        }
    }

    /// `μ″ / μ′`
    pub(super) fn bend(self, eta: f64) -> f64 {
        match self {
            Self::Logit => -(0.5 * eta).tanh(),
            Self::Probit => -eta,
            Self::Cloglog => -eta.min(700.0).exp_m1(),
        }
    }
}

fn negative_entropy(y: f64) -> f64 {
    if y > 0.0 && y < 1.0 { y * y.ln() + (1.0 - y) * (-y).ln_1p() } else { 0.0 }
}

/// Of the proportion `y` of `trials`.
pub(super) fn saturated_log_likelihood(y: f64, trials: f64) -> f64 {
    if y == 0.0 || y == 1.0 {
        return 0.0;
    }
    let log_factorial = |count: f64| libm::lgamma(count + 1.0);
    log_factorial(trials) - log_factorial(trials * y) - log_factorial(trials * (1.0 - y)) + trials * negative_entropy(y)
}

/// Mixes `[−ln likelihood, score, curvature]` of a success and of a failure.
#[inline(always)]
fn mix(y: f64, success: [f64; 3], failure: [f64; 3]) -> [f64; 3] {
    let mixed = |k: usize| y * success[k] + (1.0 - y) * failure[k];
    [2.0 * mixed(0), mixed(1), mixed(2)]
}

#[derive(Clone, Copy)]
struct Logit;

impl RowFunction for Logit {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let odds = math.exp(-eta.abs()).0;
        let (log, likelier) = (math.ln_1p_of_fraction(odds), (1.0 + odds).recip());
        let (rarer, curvature) = (odds * likelier, odds * likelier * likelier);
        let (mean, rest, surplus) = if eta > 0.0 { (likelier, rarer, eta) } else { (rarer, likelier, 0.0) };
        mix(y, [log + (surplus - eta), rest, curvature], [log + surplus, -mean, curvature])
    }
}

#[derive(Clone, Copy)]
struct Probit;

/// The normal's hazard at `a ≥ 0`, less `a`, times `a + 4`, in powers of `(a − 4)/(a + 4)`. It interpolates at 28
/// Chebyshev points, and is right to 4e-16.
const HAZARD_EXCESS: [[f64; 2]; 14] = [
    [1.8048571559157687, -1.1822045015192797],
    [0.40195670380623516, 0.06751792792283014],
    [-0.13822449147914684, 0.0337036676512472],
    [0.0316565274896319, -0.020800454273858873],
    [-0.004488589888986743, 0.00796141079607631],
    [-0.00037358598026898405, -0.0024857901680142395],
    [0.0005948560376954562, 0.0006654877420034621],
    [-0.0002892919343453747, -0.0001503099414745899],
    [0.00010488780723204895, 2.5559015582861455e-05],
    [-3.170894333965478e-05, -1.4060247434863265e-06],
    [8.114491573713766e-06, -1.1708386948108753e-06],
    [-1.6907513438144842e-06, 5.856091601311411e-07],
    [2.5575598560518874e-07, -1.4360935380845031e-07],
    [-2.0720960346813525e-08, 1.6032788795386732e-08],
];

impl RowFunction for Probit {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let size = if eta.abs() > 1e150 { 1e150 } else { eta.abs() };
        let inverse = (size + 4.0).recip();
        let excess = math.polynomial((size - 4.0) * inverse, HAZARD_EXCESS) * inverse;
        let (hazard, density) = (size + excess, math.exp(-0.5 * size * size).0 * TAU.sqrt().recip());
        let tail = (if size < 37.4 { density } else { 0.0 }) / hazard;
        let score = density / (1.0 - tail);
        let likelier = [-math.ln_of_ratio(1.0 - tail, -tail), score, score * (score + size)];
        let rarer = [0.5 * (size * size + TAU.ln()) + math.ln(hazard), hazard, hazard * excess];
        let either = |first: [f64; 3], second: [f64; 3], k: usize| if eta > 0.0 { first[k] } else { second[k] };
        let success = [either(likelier, rarer, 0), either(likelier, rarer, 1), either(likelier, rarer, 2)];
        mix(y, success, [either(rarer, likelier, 0), -either(rarer, likelier, 1), either(rarer, likelier, 2)])
    }
}

#[derive(Clone, Copy)]
struct Cloglog;

impl RowFunction for Cloglog {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let rate = math.exp(eta).0;
        let (rest, less_one) = math.exp(-rate);
        let (rest, mean) = (if rate < 700.0 { rest } else { 0.0 }, -less_one);
        let loss = if eta < -40.0 { -eta } else { -math.ln_of_ratio(mean, -rest) };
        let score = rate * rest / mean;
        let bend = if rate < 1e-3 { rate * (0.5 + rate / 12.0) } else { score + rate - 1.0 };
        mix(y, [loss, score, score * bend], [rate, -rate, rate])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Family;

    #[test]
    fn probit_terms_match_the_error_function() {
        for eta in (-700..=700).map(|step| 0.05 * f64::from(step)) {
            let [deviance, score, _] = Family::Binomial(Link::Probit).terms(&[1.0], &[eta]).map(|terms| terms[0]);
            let [mean, rest] = [eta, -eta].map(|eta| Link::Probit.mean(eta));
            let log_mean = if eta > 0.0 { (-rest).ln_1p() } else { mean.ln() };
            let hazard = (-0.5 * eta * eta).exp() / (TAU.sqrt() * mean);
            for ratio in [-0.5 * deviance / log_mean, score / hazard] {
                assert!((ratio - 1.0).abs() < 1e-15 * (2.0 + eta * eta), "{eta}: {ratio}");
            }
        }
    }
}
