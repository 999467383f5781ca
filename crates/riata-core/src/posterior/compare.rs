//! Models ranked by how well they predict observations that they have not seen.

use serde::{Deserialize, Serialize};

use super::Loo;
use super::loo::total_and_error;
use crate::Result;
use crate::error::ensure;

/// Columns of equal length, with the best model first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// Each model's position among those given.
    pub order: Vec<usize>,
    /// Its [`Loo::elpd`].
    pub elpd: Vec<f64>,
    /// The standard error of that.
    pub se: Vec<f64>,
    /// Its `elpd` less the best.
    pub difference: Vec<f64>,
    /// The standard error of that, from the differences row by row. It is usually far below `se`.
    pub difference_se: Vec<f64>,
}

/// Ranks models of the same observations.
pub fn compare(models: &[&Loo]) -> Result<Comparison> {
    ensure!(models.len() >= 2, Model, "a comparison needs at least two models, and there are {}", models.len());
    let first = models[0];
    for (position, model) in models.iter().enumerate() {
        let [rows, expected] = [model, &first].map(|model| used(model).count());
        ensure!(
            rows == expected,
            Data,
            "model {position} (counting from 0) has {rows} rows but the first has {expected}; compare models of the \
             same rows, and so first drop those with a missing value in any of their columns"
        );
        ensure!(
            used(model).eq(used(first)),
            Data,
            "model {position} (counting from 0) has other responses or repeats than the first; compare models of the \
             same response, in the same units and order"
        );
        ensure!(
            model.is_discrete == first.is_discrete,
            Model,
            "model {position} (counting from 0) and the first cannot be compared: one gives probabilities of counts, \
             and the other densities"
        );
    }
    let mut order = Vec::from_iter(0..models.len());
    order.sort_by(|&a, &b| models[b].elpd.total_cmp(&models[a].elpd));
    let repeats = Vec::from_iter(used(first).map(|(_, repeats)| repeats));
    let against_best = |&position: &usize| {
        let pairs = used_values(models[position]).zip(used_values(models[order[0]]));
        total_and_error(&Vec::from_iter(pairs.map(|(own, best)| own - best)), &repeats)
    };
    let (difference, difference_se) = order.iter().map(against_best).unzip();
    let (elpd, se) = order.iter().map(|&position| (models[position].elpd, models[position].se)).unzip();
    Ok(Comparison { order, elpd, se, difference, difference_se })
}

/// The response and the repeats of each row that counts.
fn used(loo: &Loo) -> impl Iterator<Item = (f64, f64)> {
    loo.responses.iter().copied().zip(loo.repeats.iter().copied()).filter(|(_, repeats)| *repeats > 0.0)
}

fn used_values(loo: &Loo) -> impl Iterator<Item = f64> {
    loo.pointwise.iter().zip(&loo.repeats).filter(|(_, repeats)| **repeats > 0.0).map(|(value, _)| *value)
}
