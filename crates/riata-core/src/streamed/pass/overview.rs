//! What the first pass learns of the rows, whatever is asked later.

use serde::{Deserialize, Serialize};

use super::{Scatter, target};
use crate::design::Moments;
use crate::model::Data;
use crate::optimize::Sample;
use crate::threads::Watch;
use crate::{Family, Result, kernels};

#[derive(Serialize, Deserialize)]
pub(crate) struct Overview {
    /// Of the columns and then the target.
    pub scatter: Scatter,
    pub observations: f64,
    pub positive_responses: f64,
    pub log_weights: f64,
    pub has_proportions: bool,
    /// Up to three distinct values of each of those columns, but none of an indicator.
    pub values: Vec<Vec<f64>>,
    /// The response's deviance about its mean under `family`, with no offset.
    pub deviance: f64,
    pub family: Family,
}

impl Overview {
    /// `folds` are the moments of disjoint parts of all the rows, if any were summed.
    pub(super) fn of<'a>(data: &Data, folds: impl Iterator<Item = &'a Moments>, watch: &Watch) -> Result<Self> {
        let (matrix, weights, family) = (data.matrix().with_column(target(data)), data.weights(), data.family());
        let scatter = match Moments::merged(folds) {
            Some(moments) => moments.into(),
            None => Scatter::of(&matrix, &vec![1.0; matrix.columns()], weights, watch)?,
        };
        let values = |j: usize| if matrix.is_indicator(j) { Vec::new() } else { matrix.few_values(j, weights) };
        Ok(Self {
            scatter: scatter.rooted(&matrix, weights, watch)?,
            observations: data.observations,
            positive_responses: data.positive_responses(),
            log_weights: data.log_weights(),
            has_proportions: data.has_proportions(),
            values: (0..matrix.columns()).map(values).collect(),
            deviance: deviance_about(family, &data.response, weights, Sample::whole(data).mean(&data.response)),
            family,
        })
    }

    /// The weighted mean of the target.
    pub fn mean(&self) -> f64 {
        self.scatter.moments.mean(self.values.len() - 1)
    }

    pub(super) fn merge(&mut self, other: Self) {
        let means = [self.mean(), other.mean()];
        let weights = [self.scatter.moments.weight, other.scatter.moments.weight];
        self.scatter.merge(other.scatter);
        // Deviances split into those within groups and that between them, as sums of squares do.
        self.deviance += other.deviance + deviance_about(self.family, &means, Some(&weights), self.mean());
        self.observations += other.observations;
        self.positive_responses += other.positive_responses;
        self.log_weights += other.log_weights;
        self.has_proportions |= other.has_proportions;
        for (known, more) in self.values.iter_mut().zip(other.values) {
            for value in more {
                if known.len() < 3 && !known.contains(&value) {
                    known.push(value);
                }
            }
        }
    }
}

fn deviance_about(family: Family, response: &[f64], weights: Option<&[f64]>, mean: f64) -> f64 {
    let predictor = family.link(mean);
    if family.is_quadratic() || !predictor.is_finite() {
        return 0.0;
    }
    let mut deviances = family.deviances(response, &vec![predictor; response.len()]);
    weights.inspect(|weights| kernels::weigh(&mut deviances, weights));
    kernels::sum(&deviances)
}
