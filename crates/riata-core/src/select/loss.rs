//! Held-out losses, and their mean and standard error.

use serde::{Deserialize, Serialize};

use crate::Family;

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
}

impl Loss {
    /// The loss of each row.
    pub(crate) fn of_rows(self, family: Family, response: &[f64], predictor: &[f64]) -> Vec<f64> {
        let errors = response.iter().zip(predictor).map(|(y, &eta)| y - family.mean(eta));
        match self {
            Self::Deviance => family.deviances(response, predictor),
            Self::Mse => errors.map(|error| error * error).collect(),
            Self::Mae => errors.map(f64::abs).collect(),
        }
    }
}

/// The weighted mean of the losses of some folds at one alpha, and their spread about it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    weight: f64,
    pub mean: f64,
    squares: f64,
}

impl Tally {
    pub fn of_fold(weight: f64, mean: f64) -> Self {
        Self { weight, mean: if mean.is_nan() { f64::INFINITY } else { mean }, squares: 0.0 }
    }

    /// Of rows that are each a fold.
    pub fn of_rows(losses: &mut [f64], weights: &[f64]) -> Self {
        losses.iter_mut().zip(weights).filter(|(_, weight)| **weight == 0.0).for_each(|(loss, _)| *loss = 0.0);
        let weight = crate::kernels::sum(weights);
        let mean = crate::kernels::dot(losses, weights) / weight.max(f64::MIN_POSITIVE);
        Self { squares: crate::kernels::deviations(losses, mean, Some(weights))[1], ..Self::of_fold(weight, mean) }
    }

    fn merged(self, other: Self) -> Self {
        if self.weight == 0.0 || other.weight == 0.0 {
            return if self.weight == 0.0 { other } else { self };
        }
        let (weight, gap) = (self.weight + other.weight, other.mean - self.mean);
        let share = other.weight / weight;
        let squares = self.squares + other.squares + gap * gap * self.weight * share;
        Self { squares, ..Self::of_fold(weight, self.mean + gap * share) }
    }

    /// Merges lists that have one tally an alpha.
    pub fn merge_all(lists: Vec<Vec<Self>>) -> Vec<Self> {
        let merge = |sum: Vec<Self>, list: Vec<Self>| sum.into_iter().zip(list).map(|(a, b)| a.merged(b)).collect();
        lists.into_iter().reduce(merge).unwrap_or_default()
    }

    /// The standard error of the mean between this many folds; NaN for one.
    pub fn standard_error(&self, folds: f64) -> f64 {
        (self.squares / self.weight / (folds - 1.0)).sqrt()
    }
}
