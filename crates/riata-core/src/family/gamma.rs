//! `d = 2·(y/μ − 1 − ln(y/μ))`, with `μ = exp η`.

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
    shape * shape.ln() - shape - libm::lgamma(shape) - y.ln()
}
