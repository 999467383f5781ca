//! The posterior mode, what priors claim, and their penalties.

use pyo3::prelude::*;
use riata::PriorPredictiveOptions;

use crate::answer::Answer;
use crate::model::Model;
use crate::priors::Priors;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mode, module)?)?;
    module.add_function(wrap_pyfunction!(prior_predictive, module)?)?;
    module.add_function(wrap_pyfunction!(equivalent_prior, module)?)?;
    module.add_function(wrap_pyfunction!(equivalent_penalty, module)?)
}

#[pyfunction]
fn mode(py: Python<'_>, model: &Model, priors: Priors<'_>) -> PyResult<Answer> {
    let priors = priors.build()?;
    Answer::to(py, || model.0.mode(&priors))
}

#[pyfunction]
fn prior_predictive(
    py: Python<'_>,
    model: &Model,
    priors: Priors<'_>,
    level: f64,
    draws: usize,
    seed: u64,
) -> PyResult<Answer> {
    let priors = priors.build()?;
    Answer::to(py, || model.0.prior_predictive(&priors, &PriorPredictiveOptions { level, draws, seed }))
}

#[pyfunction]
fn equivalent_prior(py: Python<'_>, model: &Model, alpha: f64, l1_ratio: f64, sigma: f64) -> PyResult<Answer> {
    Answer::to(py, || model.0.equivalent_prior(alpha, l1_ratio, sigma))
}

#[pyfunction]
fn equivalent_penalty(py: Python<'_>, model: &Model, priors: Priors<'_>, sigma: f64) -> PyResult<Answer> {
    let priors = priors.build()?;
    Answer::to(py, || model.0.equivalent_penalty(&priors, sigma))
}
