//! Where other programs' cross-validation differs from riata's.

use crate::Result;
use crate::error::ensure;
use crate::optimize::grid::MOST_ALPHAS;

/// With nothing to explain, a grid is this alpha throughout.
const LEAST_TOP: f64 = 1e-15;

/// Departures from the usual cross-validation. The default has none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conventions {
    /// Replaces the default grid by one that is never extended.
    pub spacing: Option<Spacing>,
    /// Whether each fold keeps the full data's summed penalty `W·alpha`, in place of its `alpha`.
    pub summed_penalty: bool,
}

/// Log-spaced alphas, down from the least that zeroes every penalised coefficient.
#[derive(Clone, Copy, Debug)]
pub struct Spacing {
    /// How many there are.
    pub count: usize,
    /// The last over the first.
    pub depth: f64,
}

impl Conventions {
    pub(super) fn check(&self, l1_ratios: &[f64]) -> Result<()> {
        let Some(Spacing { count, depth }) = self.spacing else { return Ok(()) };
        ensure!((1..=MOST_ALPHAS).contains(&count), Model, "a grid of {count} alphas; it needs 1 to {MOST_ALPHAS}");
        ensure!(depth > 0.0 && depth <= 1.0, Model, "a grid that ends at {depth} of its start; give a share in (0, 1]");
        ensure!(!l1_ratios.contains(&0.0), Model, "with `l1_ratio` 0 no alpha zeroes the coefficients; give `alphas`");
        Ok(())
    }
}

impl Spacing {
    pub(super) fn below(self, top: f64) -> Vec<f64> {
        let (top, depth) = if top > LEAST_TOP { (top.min(f64::MAX), self.depth) } else { (LEAST_TOP, 1.0) };
        (0..self.count).map(|index| top * depth.powf(index as f64 / (self.count - 1).max(1) as f64)).collect()
    }
}
