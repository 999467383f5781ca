//! Leave-one-out prediction by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017): weighting each draw
//! by the inverse of a row's likelihood gives the posterior without that row.

use super::Sampled;
use crate::Result;
use crate::model::Data;
use crate::posterior::grid::log_sum;
use crate::posterior::pareto;
use crate::threads::Watch;

impl Sampled {
    /// Each row's log predictive density, and the Pareto `k` of its weights; NaN for a row of weight zero.
    pub fn loo(&self, data: &Data, watch: &Watch) -> Result<Vec<(f64, f64)>> {
        let mixing = &self.diagnostics.mixing;
        let effective = mixing.iter().map(|each| each.ess_bulk).sum::<f64>() / mixing.len() as f64;
        let efficiency = (effective / self.kept.count() as f64).min(1.0);
        self.kept.of_rows((data.matrix(), data.offset()), watch, |row, predictors| {
            if data.repeats(row) == 0.0 {
                return (f64::NAN, f64::NAN);
            }
            let mut likelihoods = self.kept.log_likelihoods(data.response[row], data.prior_weight(row), predictors);
            let weights = predictors;
            weights.iter_mut().zip(&likelihoods).for_each(|(weight, likelihood)| *weight = -likelihood);
            let shape = pareto::smooth(weights, efficiency);
            likelihoods.iter_mut().zip(&*weights).for_each(|(likelihood, weight)| *likelihood += weight);
            (log_sum(likelihoods.iter().copied()) - log_sum(weights.iter().copied()), shape)
        })
    }
}
