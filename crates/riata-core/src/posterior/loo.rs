//! How well each observation is predicted from all the others.

use serde::{Deserialize, Serialize};

use super::{Form, Method, Posterior, exact_loo, pareto};
use crate::error::ensure;
use crate::{Family, Result};

/// How well each observation is predicted from all the others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loo {
    /// The sum of the log predictive densities. Larger is better.
    pub elpd: f64,
    /// Its standard error.
    pub se: f64,
    /// The log predictive density of each row, or of one of its repeats; NaN for a row of weight zero.
    pub pointwise: Vec<f64>,
    /// For a sampled posterior, the shape of the tail of each row's importance weights.
    pub pareto_k: Option<Vec<f64>>,
    /// The largest `k` at which that many draws give a reliable estimate.
    pub largest_reliable_k: f64,
    /// Each row's response.
    pub responses: Vec<f64>,
    /// How often each row counts.
    pub repeats: Vec<f64>,
    /// Whether the densities are the probabilities of counts.
    pub is_discrete: bool,
}

impl Posterior {
    /// Leave-one-out cross-validation without refitting, with the priors held as they are: by formula for an exact
    /// posterior, and by Pareto-smoothed importance sampling for a sampled one.
    pub fn loo(&self) -> Result<Loo> {
        ensure!(
            self.method != Method::Laplace,
            Model,
            "`loo` needs an exact posterior or a sampled one, and this is a Laplace approximation; use `method` \"auto\""
        );
        self.require_rows("loo")?;
        let (mut pointwise, mut pareto_k, mut responses, mut repeats) = (Vec::new(), None, Vec::new(), Vec::new());
        let count = self.run.chains.saturating_mul(self.run.draws);
        for model in &self.models {
            let (form, passes) = (self.form.clone(), self.diagnostics().map_or(100, |_| 100 * count));
            let (densities, shapes, rows) = self.watched(model).answer(passes, move |data, watch| {
                let rows = Vec::from_iter((0..data.rows()).map(|row| data.repeats(row)));
                Ok(match form {
                    Form::Formulas(found) => (exact_loo::of_model(&found, data, watch)?, None, rows),
                    Form::Sampled(sampled) => {
                        let (densities, shapes) = sampled.loo(data, watch)?.into_iter().unzip();
                        (densities, Some(shapes), rows)
                    }
                })
            })?;
            pointwise.extend(densities);
            responses.extend(model.response());
            repeats.extend(rows);
            pareto_k = shapes;
        }
        let (elpd, se) = total_and_error(&pointwise, &repeats);
        let largest_reliable_k = (1.0 - (count as f64).log10().recip()).clamp(0.0, pareto::LARGEST_K);
        let is_discrete = !matches!(self.family, Family::Gaussian | Family::Gamma);
        Ok(Loo { elpd, se, pointwise, pareto_k, largest_reliable_k, responses, repeats, is_discrete })
    }
}

impl Loo {
    /// What to warn of if some rows' estimates cannot be trusted.
    pub fn warning(&self) -> Option<String> {
        let (shapes, limit) = (self.pareto_k.as_ref()?, self.largest_reliable_k);
        let unreliable = || shapes.iter().enumerate().filter(|(_, shape)| **shape > limit);
        let (position, worst) = unreliable().max_by(|a, b| a.1.total_cmp(b.1))?;
        Some(format!(
            "Pareto k is over {limit:.2} in {} of {} rows, and {worst:.2} in row {position} (counting from 0). Such a row \
             sways the posterior too much to be left out by reweighting, so `elpd` is likely too high; check those rows, \
             or refit without each",
            unreliable().count(),
            shapes.iter().filter(|shape| !shape.is_nan()).count()
        ))
    }
}

/// The sum of a value a row, with its repeats, and the standard error of that.
pub(super) fn total_and_error(values: &[f64], repeats: &[f64]) -> (f64, f64) {
    let used = || values.iter().zip(repeats.iter().copied()).filter(|(_, repeats)| *repeats > 0.0);
    let total: f64 = used().map(|(value, repeats)| value * repeats).sum();
    let count: f64 = used().map(|(_, repeats)| repeats).sum();
    let squares: f64 = used().map(|(value, repeats)| repeats * (value - total / count).powi(2)).sum();
    (total, (squares * count / (count - 1.0)).sqrt())
}
