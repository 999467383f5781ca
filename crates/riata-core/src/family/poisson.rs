//! `d = 2·(y·ln(y/μ) − y + μ)`, with `μ = exp η`.

use crate::kernels::{Math, RowFunction};

#[derive(Clone, Copy)]
pub(super) struct Poisson;

impl RowFunction for Poisson {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        // Working from ln(μ/y) keeps the deviance's digits when counts are huge.
        let (base, log_ratio) = if y > 0.0 { (y, eta - math.ln(y)) } else { (1.0, eta) };
        let (ratio, excess) = math.exp(log_ratio);
        let (half_deviance, score) = if y > 0.0 { (y * (excess - log_ratio), -y * excess) } else { (ratio, -ratio) };
        [2.0 * half_deviance, score, base * ratio]
    }
}

pub(super) fn saturated_log_likelihood(y: f64) -> f64 {
    if y > 0.0 { y * y.ln() - y - libm::lgamma(y + 1.0) } else { 0.0 }
}
