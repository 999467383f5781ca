//! `d = 2·(y/μ − 1 − ln(y/μ))`, with `μ = exp η`.

use std::f64::consts::TAU;

use crate::kernels::{Math, RowFunction};

#[derive(Clone, Copy)]
pub(super) struct Gamma;

impl RowFunction for Gamma {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let log_ratio = math.ln(y) - eta;
        let (ratio, excess) = math.exp(log_ratio);
        [2.0 * (excess - log_ratio), excess, ratio]
    }
}

pub(super) fn saturated_log_likelihood(y: f64, shape: f64) -> f64 {
    -log_gamma_rest(shape) - y.ln()
}

/// `ln Γ(x) − x·ln x + x`, without cancellation where `x` is large.
pub(super) fn log_gamma_rest(x: f64) -> f64 {
    if x < 100.0 { libm::lgamma(x) - x * x.ln() + x } else { 0.5 * (TAU / x).ln() + stirling_rest(x) }
}

/// What Stirling's formula leaves of `ln Γ(x)`, for `x` of 100 or more.
pub(super) fn stirling_rest(x: f64) -> f64 {
    (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x
}
