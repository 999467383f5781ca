//! Leave-one-out prediction by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry 2017): weighting each draw
//! by the inverse of a row's likelihood gives the posterior without that row.

use super::Sampled;
use crate::family::RowTerms;
use crate::model::Data;
use crate::posterior::grid::log_sum;
use crate::posterior::likelihood::{dispersion, family_at};
use crate::posterior::pareto;
use crate::threads::Watch;
use crate::{Family, Result};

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
            let mut likelihoods = self.log_likelihoods(data.response[row], data.prior_weight(row), predictors);
            let weights = predictors;
            weights.iter_mut().zip(&likelihoods).for_each(|(weight, likelihood)| *weight = -likelihood);
            let shape = pareto::smooth(weights, efficiency);
            likelihoods.iter_mut().zip(&*weights).for_each(|(likelihood, weight)| *likelihood += weight);
            (log_sum(likelihoods.iter().copied()) - log_sum(weights.iter().copied()), shape)
        })
    }

    /// Of one observation at each draw.
    fn log_likelihoods(&self, response: f64, weight: f64, predictors: &[f64]) -> Vec<f64> {
        let (responses, mut first) = (vec![response; predictors.len()], 0);
        let [mut values, mut score, mut curvature] = [(); 3].map(|()| vec![0.0; predictors.len()]);
        for alike in self.kept.scales.chunk_by(|a, b| a == b) {
            let (family, draws) = (family_at(self.kept.family, alike[0]), first..first + alike.len());
            let dispersion = dispersion(family, alike[0]) / weight;
            let deviance = &mut values[draws.clone()];
            let out = RowTerms { deviance, score: &mut score, curvature: &mut curvature };
            family.evaluate(&responses, &predictors[draws.clone()], out);
            let saturated = match family {
                Family::Gaussian | Family::Gamma => family.saturated_log_likelihood(response, 1.0, dispersion),
                _ => family.saturated_log_likelihood(response, weight, 1.0),
            };
            first = draws.end;
            values[draws].iter_mut().for_each(|value| *value = saturated - 0.5 * *value / dispersion);
        }
        values
    }
}
