//! Each observation's log likelihood at each draw.

use super::Posterior;
use super::likelihood::{dispersion, family_at};
use super::sampled::Kept;
use crate::error::ensure;
use crate::family::RowTerms;
use crate::sampling::MOST_VALUES;
use crate::{Family, Result};

/// Each observation's log likelihood at each draw. A row is as many observations as it has repeats.
#[derive(Clone, Debug, Default)]
pub struct LogLikelihood {
    /// Each observation's row. The rows of updates follow the model's.
    pub rows: Vec<usize>,
    /// Each observation's response.
    pub responses: Vec<f64>,
    /// Observation × chain × draw, with the draw varying fastest.
    pub values: Vec<f64>,
}

impl Posterior {
    /// The log likelihood, with every constant, at each of [`Posterior::draws`].
    pub fn log_likelihood(&self) -> Result<LogLikelihood> {
        self.require_rows("log_likelihood")?;
        self.models.iter().try_for_each(|model| model.require_rows("each row's log likelihood"))?;
        let (observations, draws) = (self.observations as usize, self.run.chains.saturating_mul(self.run.draws));
        let count = observations.saturating_mul(draws);
        ensure!(
            count <= MOST_VALUES,
            Model,
            "the log likelihood of {observations} observations at {draws} draws is over the limit of {MOST_VALUES} \
             numbers; ask for fewer `draws`, or use `loo`, which does not keep them"
        );
        let job = format_args!("the log likelihood of {observations} observations at {draws} draws");
        crate::require_memory([2, count], job, "ask for fewer `draws`, or use `loo`, which does not keep them")?;
        self.models.iter().try_for_each(crate::Model::check_unchanged)?;
        let models = self.models.clone();
        self.with_draws(count.saturating_mul(self.coef.len() + 100), 2 * observations, move |kept, watch| {
            let (mut all, mut first) = (LogLikelihood { values: Vec::with_capacity(count), ..Default::default() }, 0);
            for data in models.iter().map(crate::Model::data) {
                let of_row = |row: usize, predictors: &mut [f64]| match data.repeats(row) > 0.0 {
                    true => kept.log_likelihoods(data.response[row], data.prior_weight(row), predictors),
                    false => Vec::new(),
                };
                for (row, values) in
                    kept.of_rows((data.matrix(), data.offset()), watch, of_row)?.into_iter().enumerate()
                {
                    for _ in 0..data.repeats(row) as usize {
                        all.rows.push(first + row);
                        all.responses.push(data.response[row]);
                        all.values.extend_from_slice(&values);
                    }
                }
                first += data.rows();
            }
            models.iter().try_for_each(crate::Model::check_unchanged).map(|()| all)
        })
    }
}

impl Kept {
    /// Of one observation at each draw.
    pub(super) fn log_likelihoods(&self, response: f64, weight: f64, predictors: &[f64]) -> Vec<f64> {
        let (responses, mut first) = (vec![response; predictors.len()], 0);
        let [mut values, mut score, mut curvature] = [(); 3].map(|()| vec![0.0; predictors.len()]);
        for alike in self.scales.chunk_by(|a, b| a == b) {
            let (family, draws) = (family_at(self.family, alike[0]), first..first + alike.len());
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
