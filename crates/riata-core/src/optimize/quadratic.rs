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
    /// How far above its least value to leave the objective, for solvers that only converge.
    pub excess: f64,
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
