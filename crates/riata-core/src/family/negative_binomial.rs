//! `d = 2·(y·ln(y/μ) − (y + θ)·ln((y + θ)/(μ + θ)))`, with `μ = exp η` and variance `μ + μ²/θ`.

use crate::kernels::{Math, RowFunction};

#[derive(Clone, Copy)]
pub(super) struct NegativeBinomial {
    pub theta: f64,
}

impl RowFunction for NegativeBinomial {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let mean = math.exp(eta).0;
        let inverse = (mean + self.theta).recip();
        let (ratio, excess) = ((y + self.theta) * inverse, (y - mean) * inverse);
        // The mean stops growing at exp 700. Without what lies beyond, the deviance would fall there without bound.
        let beyond = if eta > 700.0 { eta - 700.0 } else { 0.0 };
        let half_deviance = y * (math.ln(y) - eta) - (y + self.theta) * (math.ln_of_ratio(ratio, excess) - beyond);
        [2.0 * half_deviance, self.theta * excess, self.theta * ratio * (mean * inverse)]
    }
}

/// `ln Γ(y + θ) − ln Γ(θ) − y·ln θ`, which tends to zero as `θ` grows and must not be lost in rounding.
fn log_rising_excess(y: f64, theta: f64) -> f64 {
    if theta < 100.0 {
        return libm::lgamma(y + theta) - libm::lgamma(theta) - y * theta.ln();
    }
    let stirling_rest = |x: f64| (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x;
    (y + theta - 0.5) * (y / theta).ln_1p() - y + stirling_rest(y + theta) - stirling_rest(theta)
}

pub(super) fn saturated_log_likelihood(y: f64, theta: f64) -> f64 {
    let shrinkage = log_rising_excess(y, theta) - (y + theta) * (y / theta).ln_1p() + y;
    super::poisson::saturated_log_likelihood(y) + shrinkage
}

#[cfg(test)]
mod tests {
    use crate::Family;

    #[test]
    fn the_deviance_rises_with_slope_two_theta_where_the_mean_overflows() {
        let deviances = Family::NegativeBinomial(Some(0.5)).deviances(&[3.0; 2], &[600.0, 2600.0]);
        assert!((deviances[1] - deviances[0] - 2000.0).abs() < 1e-9, "{deviances:?}");
    }
}
