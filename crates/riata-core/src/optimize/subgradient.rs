//! The projected subgradient method (Shor 1985), for the one objective in any family:
//!
//! ```text
//! b ← clamp(b − stepₖ·g),    g the shortest subgradient at b,    stepₖ = (1 − k/K)⁴ / curvature
//! ```
//!
//! It takes `K` steps, whatever they reach. Coefficients that belong at zero swing about it by a step's length, so the
//! steps shrink to nothing, and at the end those that are better off at zero are put there.

use super::Solution;
use super::penalty::{Penalty, PerColumn, Strength, Term};
use super::sample::{RowState, Sample};
use crate::error::ensure;
use crate::threads::Watch;
use crate::{Result, kernels};

/// `K`. Each step is one pass over the data.
const BUDGET: usize = 5000;
/// The rounding in a loss, as a share of the first.
const ROUNDING: f64 = 1e-11;

/// The solution carries the optimality that it reached, however poor.
pub(super) fn solve(
    sample: &Sample<'_>,
    (penalty, settings): (&Penalty, &PerColumn),
    alpha: f64,
    l1_ratio: f64,
    watch: &Watch,
) -> Result<Solution> {
    let (data, strength) = (sample.data, Strength::new(alpha, l1_ratio));
    let columns = sample.scaling.select(data.matrix(), 0..data.columns());
    let terms = penalty.terms(0..data.columns(), strength);
    let free_intercept = f64::from(data.settings.intercept);
    let mut rows = RowState::new(data.rows());
    let (mut intercept, mut coef) = (sample.null_intercept(&mut rows)?, penalty.resting());
    let mut here = sample.evaluate(&columns, intercept, &coef, &mut rows);
    // That of one column, to begin with. It doubles whenever a step finds the loss more curved.
    let mut curvature = (kernels::sum(&rows.curvature) / sample.total).max(f64::MIN_POSITIVE);
    let rounding = ROUNDING * here.loss;

    watch.expect(BUDGET);
    for steps_left in (1..=BUDGET).rev() {
        watch.advance(1)?;
        let share = (steps_left as f64 / BUDGET as f64).powi(4);
        let stepped = |((term, &b), &gradient): ((&Term, &f64), &f64)| {
            term.clamp(b + share * term.descent(b, gradient) / (curvature + term.l2))
        };
        let next: Vec<f64> = terms.iter().zip(&coef).zip(&here.gradient).map(stepped).collect();
        let shift = -free_intercept * share * here.intercept_gradient / curvature;
        let there = sample.evaluate(&columns, intercept + shift, &next, &mut rows);
        let change: Vec<f64> = next.iter().zip(&coef).map(|(to, from)| to - from).collect();
        let linear = kernels::dot(&change, &here.gradient) + shift * here.intercept_gradient;
        let quadratic = 0.5 * curvature * (kernels::dot(&change, &change) + shift * shift);
        if there.loss <= here.loss + linear + quadratic + rounding {
            (intercept, coef, here) = (intercept + shift, next, there);
        } else if linear.abs() > rounding || !there.loss.is_finite() {
            curvature *= 2.0;
        }
    }

    for ((b, term), gradient) in coef.iter_mut().zip(&terms).zip(&here.gradient) {
        if term.minimiser(curvature * *b - gradient, curvature) == 0.0 {
            *b = 0.0;
        }
    }
    let end = sample.evaluate(&columns, intercept, &coef, &mut rows);
    ensure!(end.loss.is_finite(), Convergence, "the subgradient method overflowed; use the solver \"auto\"");
    let breaches = (0..coef.len()).map(|j| penalty.optimality(j, strength, coef[j], end.gradient[j]));
    let optimality = breaches.fold(free_intercept * end.intercept_gradient.abs() * penalty.unit, f64::max);
    let (coef, deviance) = (coef.iter().copied().enumerate(), 2.0 * end.loss * sample.total);
    Ok(Solution { optimality, ..Solution::new(alpha, &sample.scaling, settings, intercept, coef, deviance) })
}
