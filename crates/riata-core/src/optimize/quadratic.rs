//! The problem inside each Newton step:
//!
//! ```text
//! minimise  gradientᵀ·δ + δᵀ·H·δ/2 + Σ termⱼ(originⱼ + δⱼ)
//! ```
//!
//! `active_set`, `descent` and `dual` each solve it, and each holds `H` in its own way.

use super::penalty::Term;

pub(crate) struct Quadratic<'a> {
    pub terms: &'a [Term],
    /// Where the loss was expanded. It may lie outside the bounds.
    pub origin: &'a [f64],
    pub gradient: &'a [f64],
    /// The largest breach of optimality to leave.
    pub breach: f64,
    /// The largest [`Gap`] to leave, for solvers that only converge.
    pub gap: f64,
}

/// How far the objective can be above its least value, judged by its slopes alone, as a duality gap does. Small steps
/// prove nothing: between near duplicates, weight can slide a long way at a slight slope.
#[derive(Default)]
pub(crate) struct Gap {
    sum: f64,
    size: f64,
    steepest_at_zero: f64,
}

impl Gap {
    #[inline]
    pub fn add(&mut self, term: &Term, b: f64, slope: f64) {
        let slope = slope.abs();
        self.size += b.abs();
        if slope > 0.0 {
            // A ridge stops the slide within `slope / l2`. That bound is nearly tight, unlike the other, so it gets a
            // margin that makes predictions as accurate with it as without.
            let reach = if term.l2 > 0.0 { 32.0 * slope / term.l2 } else { f64::INFINITY };
            if b != 0.0 || reach < 1e-3 * self.size {
                self.sum += slope * if b == 0.0 { reach } else { reach.min(b.abs()) };
            } else {
                self.steepest_at_zero = self.steepest_at_zero.max(slope);
            }
        }
    }

    pub fn value(&self) -> f64 {
        self.sum + self.steepest_at_zero * self.size
    }
}

/// The breach that solvers which end in finitely many steps leave: rounding, with room to spare.
pub(crate) const EXACT: f64 = 1e-11;

/// Keeps the `limit` items with the largest scores, largest first.
pub(crate) fn strongest(mut scored: Vec<(f64, usize)>, limit: usize) -> Vec<usize> {
    let order = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if scored.len() > limit {
        scored.select_nth_unstable_by(limit, order);
        scored.truncate(limit);
    }
    scored.sort_unstable_by(order);
    scored.into_iter().map(|(_, item)| item).collect()
}

/// The largest breach, and the [`Gap`], at coefficients with the given gradient.
pub(crate) fn breach_and_gap(terms: &[Term], coef: &[f64], gradient: &[f64]) -> (f64, f64) {
    let (mut breach, mut gap) = (0.0, Gap::default());
    for ((term, &b), &gradient) in terms.iter().zip(coef).zip(gradient) {
        let descent = term.descent(b, gradient);
        breach = f64::max(breach, descent.abs() * term.unit);
        gap.add(term, b, descent);
    }
    (breach, gap.value())
}
