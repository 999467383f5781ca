//! `d = 2·(y·ln(y/μ) − (y + θ)·ln((y + θ)/(μ + θ)))`, with `μ = exp η` and variance `μ + μ²/θ`.

use super::gamma::{log_gamma_rest, stirling_rest};
use crate::kernels::{Math, RowFunction};

#[derive(Clone, Copy)]
pub(super) struct NegativeBinomial {
    pub theta: f64,
}

impl RowFunction for NegativeBinomial {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let held = eta.clamp(-300.0, 700.0);
        let mean = math.exp(held).0;
        let inverse = (mean + self.theta).recip();
        let (ratio, excess) = ((y + self.theta) * inverse, (y - mean) * inverse);
        // Beyond the range of the mean, the deviance is a line.
        let beyond = (eta - held) * if eta > held { self.theta } else { -y };
        // As `y·ln(y / (μ·ratio)) − θ·ln(ratio)`, no two terms as large as a huge count cancel.
        let share = (mean * ratio).recip();
        let of_count = y * math.ln_of_ratio(y * share, self.theta * excess * share);
        let half_deviance = of_count - self.theta * math.ln_of_ratio(ratio, excess) + beyond;
        [2.0 * half_deviance, self.theta * excess, self.theta * ratio * (mean * inverse)]
    }
}

pub(super) fn saturated_log_likelihood(y: f64, theta: f64) -> f64 {
    // It tends to zero as θ grows, and must not be lost in rounding.
    let shrinkage = if theta < 100.0 {
        log_gamma_rest(y + theta) - log_gamma_rest(theta)
    } else {
        stirling_rest(y + theta) - stirling_rest(theta) - 0.5 * (y / theta).ln_1p()
    };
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
