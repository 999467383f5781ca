//! Averages over a normal distribution.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use faer::{Mat, Side};

use super::mixture::below;

/// Up to this ratio of the normal's deviation to a step's width, Gauss–Hermite gives about eight digits.
const GENTLE: f64 = 0.7;
/// The normal has no mass worth counting beyond this many deviations.
const FAR: f64 = 8.0;
const MOST_STEPS: u32 = 20_000;

static RULE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| rule(20));

/// The Gauss–Hermite nodes and weights for a standard normal, from the eigenvectors of its Jacobi matrix (Golub and
/// Welsch 1969).
pub(super) fn rule(count: usize) -> Vec<(f64, f64)> {
    let jacobi = Mat::from_fn(count, count, |i, j| if i == j + 1 { (i as f64).sqrt() } else { 0.0 });
    let eigen = jacobi.self_adjoint_eigen(Side::Lower).expect("a small matrix of constants");
    (0..count).map(|k| (eigen.S()[k], eigen.U()[(0, k)].powi(2))).collect()
}

/// The mean of `step(η)` for a normal `η`, where `step` rises smoothly from 0 to 1 over about `width` around `middle`.
pub(super) fn average_step(step: impl Fn(f64) -> f64, (middle, width): (f64, f64), (mean, sd): (f64, f64)) -> f64 {
    if !(mean + sd).is_finite() {
        return f64::NAN;
    }
    if sd <= GENTLE * width {
        return RULE.iter().map(|(score, weight)| weight * step(mean + sd * score)).sum();
    }
    // A step so sharp falls between those nodes. A normal one has a closed form, and their difference is local.
    let (spacing, start) = (0.35 * width, middle.clamp(mean - FAR * sd, mean + FAR * sd));
    let mut sum = below((mean - middle) / sd.hypot(width));
    for (first, stride) in [(start, spacing), (start - spacing, -spacing)] {
        for eta in (0..MOST_STEPS).map(|count| first + f64::from(count) * stride) {
            let (difference, score) = (step(eta) - below((eta - middle) / width), (eta - mean) / sd);
            sum += difference * (-0.5 * score * score).exp() * spacing / (sd * TAU.sqrt());
            if score.abs() > FAR || ((eta - middle).abs() > 6.0 * width && difference.abs() <= 1e-11 * sum) {
                break;
            }
        }
    }
    sum.clamp(0.0, 1.0)
}
