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

impl Probit {
    fn success<const FUSED: bool>(math: Math<FUSED>, eta: f64) -> [f64; 3] {
        if eta < -8.0 {
            // Laplace's continued fraction gives the hazard's excess over −η without cancellation.
            let excess = (1..=24).rev().fold(0.0, |tail, k| f64::from(k) / (tail - eta));
            let hazard = excess - eta;
            return [0.5 * (eta * eta + TAU.ln()) + math.ln(hazard), hazard, hazard * excess];
        }
        let tail = 0.5 * libm::erfc(eta.abs() * FRAC_1_SQRT_2);
        let (mean, log) =
            if eta > 0.0 { (1.0 - tail, math.ln_of_ratio(1.0 - tail, -tail)) } else { (tail, math.ln(tail)) };
        let hazard = math.exp(-0.5 * eta * eta).0 / (TAU.sqrt() * mean);
        [-log, hazard, hazard * (hazard + eta)]
    }
}

impl RowFunction for Probit {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let sign = if y > 0.0 { 1.0 } else { -1.0 };
        let [loss, score, curvature] = Self::success(math, sign * eta);
        if y == 0.0 || y == 1.0 {
            return [2.0 * loss, sign * score, curvature];
        }
        let failure = Self::success(math, -eta);
        mix(y, [loss, score, curvature], [failure[0], -failure[1], failure[2]])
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
