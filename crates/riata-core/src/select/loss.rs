//! Held-out losses, and their mean and standard error.

use serde::{Deserialize, Serialize};

use super::Folds;
use crate::error::ensure;
use crate::{Family, Result, kernels};

/// What cross-validation minimises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// The unit deviance; for a Gaussian model, squared error.
    #[default]
    Deviance,
    /// Squared error on the response's scale.
    Mse,
    /// Absolute error on the response's scale.
    Mae,
    /// For a binomial model, one minus the area under the ROC curve, so that less is better here too.
    Auc,
    /// For a binomial model, the share misclassified at a probability of one half.
    Error,
}

impl Loss {
    pub(crate) fn check(self, family: Family, folds: &Folds) -> Result<()> {
        ensure!(
            matches!(family, Family::Binomial(_)) || !matches!(self, Self::Auc | Self::Error),
            Model,
            "the losses `auc` and `error` are for binomial models; use `deviance`, `mse` or `mae`"
        );
        let has_pairs = self != Self::Auc || *folds != Folds::LeaveOneOut;
        ensure!(has_pairs, Model, "a fold of one row has no `auc`; use a count of folds, or another loss");
        Ok(())
    }

    /// The loss of each row. The AUC has none, and gives deviances.
    pub(crate) fn of_rows(self, family: Family, response: &[f64], predictor: &[f64]) -> Vec<f64> {
        let rows = response.iter().zip(predictor);
        match self {
            Self::Deviance | Self::Auc => family.deviances(response, predictor),
            Self::Mse => rows.map(|(y, &eta)| (y - family.mean(eta)).powi(2)).collect(),
            Self::Mae => rows.map(|(y, &eta)| (y - family.mean(eta)).abs()).collect(),
            Self::Error => {
                let even = family.link(0.5);
                rows.map(|(&y, &eta)| if eta > even { 1.0 - y } else { y }).collect()
            }
        }
    }

    /// The tally of one fold. A fold with one class has no AUC, and so no weight.
    pub(crate) fn of_fold(self, family: Family, response: &[f64], predictor: &[f64], weights: &[f64]) -> Tally {
        let weight = kernels::sum(weights);
        if self != Self::Auc {
            return Tally::of_fold(weight, kernels::dot(&self.of_rows(family, response, predictor), weights) / weight);
        }
        let mut ranked: Vec<(f64, usize)> = predictor.iter().copied().zip(0..).collect();
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut events, mut others, mut misordered) = (0.0, 0.0, 0.0);
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            let new_events: f64 = tied.iter().map(|&(_, row)| weights[row] * response[row]).sum();
            let new_others: f64 = tied.iter().map(|&(_, row)| weights[row] * (1.0 - response[row])).sum();
            misordered += new_others * (events + 0.5 * new_events);
            (events, others) = (events + new_events, others + new_others);
        }
        if events * others > 0.0 { Tally::of_fold(weight, misordered / (events * others)) } else { Tally::default() }
    }
}

/// The weighted mean of the losses of some folds at one alpha, and their spread about it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    weight: f64,
    pub mean: f64,
    /// The weighted root mean square. Losses may be too large or small to square.
    spread: f64,
    folds: f64,
}

impl Tally {
    pub fn of_fold(weight: f64, mean: f64) -> Self {
        Self { weight, mean: if mean.is_nan() { f64::INFINITY } else { mean }, spread: 0.0, folds: 1.0 }
    }

    /// Of rows that are each a fold, and make `folds` with their repeats.
    pub fn of_rows(losses: &mut [f64], weights: &[f64], folds: f64) -> Self {
        losses.iter_mut().zip(weights).filter(|(_, weight)| **weight == 0.0).for_each(|(loss, _)| *loss = 0.0);
        let weight = kernels::sum(weights);
        let mean = kernels::dot(losses, weights) / weight.max(f64::MIN_POSITIVE);
        let unit = if mean.is_normal() { mean.abs() } else { 1.0 };
        losses.iter_mut().for_each(|loss| *loss *= unit.recip());
        let squares = kernels::deviations(losses, mean / unit, Some(weights))[1];
        Self { spread: unit * (squares / weight).sqrt(), folds, ..Self::of_fold(weight, mean) }
    }

    fn merged(self, other: Self) -> Self {
        if self.weight == 0.0 || other.weight == 0.0 {
            return if self.weight == 0.0 { other } else { self };
        }
        let (weight, gap) = (self.weight + other.weight, other.mean - self.mean);
        let share = other.weight / weight;
        let spread =
            (self.spread.hypot(gap * share.sqrt()) * (self.weight / weight).sqrt()).hypot(other.spread * share.sqrt());
        Self { spread, folds: self.folds + other.folds, ..Self::of_fold(weight, self.mean + gap * share) }
    }

    /// Merges lists that have one tally an alpha.
    pub fn merge_all(lists: &[Vec<Self>]) -> Vec<Self> {
        let merge = |sum: Vec<Self>, list: Vec<Self>| sum.into_iter().zip(list).map(|(a, b)| a.merged(b)).collect();
        lists.iter().cloned().reduce(merge).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.weight == 0.0
    }

    /// The standard error of the mean between folds; NaN for one fold.
    pub fn standard_error(&self) -> f64 {
        let error = if self.folds > 1.0 { self.spread / (self.folds - 1.0).sqrt() } else { f64::NAN };
        // Folds with the same loss differ by rounding.
        if error < 1e-15 * self.mean { 0.0 } else { error }
    }
}
