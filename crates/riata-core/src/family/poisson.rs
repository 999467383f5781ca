//! `d = 2·(y·ln(y/μ) − y + μ)`, with `μ = exp η`.

use crate::kernels::{Math, RowFunction};

#[derive(Clone, Copy)]
pub(super) struct Poisson;

impl RowFunction for Poisson {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let (mean, log_ratio) = (math.exp(eta).0, eta - math.ln(y));
        // Near a perfect fit the difference cancels, which would cost a huge count's deviance its digits.
        let series = y * log_ratio * log_ratio * (1.0 + log_ratio * (1.0 / 3.0 + log_ratio * (1.0 / 12.0)));
        let deviance = if log_ratio.abs() < 1e-3 && y > 0.0 { series } else { 2.0 * (mean - y - y * log_ratio) };
        [deviance, y - mean, mean]
    }
}

pub(super) fn saturated_log_likelihood(y: f64) -> f64 {
    if y > 0.0 { super::gamma::saturated_log_likelihood(y, y) } else { 0.0 }
}
