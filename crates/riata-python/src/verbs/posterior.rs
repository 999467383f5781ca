//! Posteriors, and the prior scale that the evidence chooses.

use numpy::{IntoPyArray, PyArray1, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use riata::{Draws, EvidenceOptions, Loo, Posterior, PosteriorOptions, Roles};

use super::cv::GivenFolds;
use super::fit::{New, predict_options};
use crate::answer::{Answer, read_only};
use crate::arrays::Array;
use crate::calls::{detached, word};
use crate::model::{Model, PerRow, per_row};
use crate::priors::Priors;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(posterior, module)?)?;
    module.add_function(wrap_pyfunction!(posterior_table, module)?)?;
    module.add_function(wrap_pyfunction!(posterior_draws, module)?)?;
    module.add_function(wrap_pyfunction!(posterior_predict, module)?)?;
    module.add_function(wrap_pyfunction!(posterior_predictive, module)?)?;
    module.add_function(wrap_pyfunction!(posterior_simulate, module)?)?;
    module.add_function(wrap_pyfunction!(compare, module)?)?;
    module.add_function(wrap_pyfunction!(posterior_loo, module)?)?;
    module.add_function(wrap_pyfunction!(posterior_update, module)?)?;
    module.add_function(wrap_pyfunction!(evidence, module)?)
}

#[pyfunction]
fn posterior(
    py: Python<'_>,
    model: &Model,
    priors: Priors<'_>,
    method: &str,
    run: (usize, usize, u64),
    progress: bool,
) -> PyResult<Answer> {
    let (chains, draws, seed) = run;
    let options = PosteriorOptions { priors: priors.build()?, method: word(method)?, chains, draws, seed, progress };
    Answer::to(py, || model.0.posterior(&options))
}

#[pyfunction]
fn posterior_table(py: Python<'_>, posterior: &Answer, level: f64) -> PyResult<Answer> {
    let posterior = posterior.get::<Posterior>()?;
    Answer::to(py, || posterior.table(level))
}

#[pyfunction]
fn posterior_draws<'py>(py: Python<'py>, posterior: &Answer) -> PyResult<Bound<'py, PyDict>> {
    let (posterior, parts) = (posterior.get::<Posterior>()?, PyDict::new(py));
    let Draws { chains, draws, intercept, coef, sigma, dispersion, learned } = detached(py, || posterior.draws())?;
    parts.set_item("coef", read_only(py, coef).reshape([chains, draws, posterior.coef.len()])?)?;
    for (name, values) in [("intercept", Some(intercept)), ("sigma", sigma), ("dispersion", dispersion)] {
        if let Some(values) = values {
            parts.set_item(name, read_only(py, values).reshape([chains, draws])?)?;
        }
    }
    for (name, values) in learned {
        parts.set_item(name, read_only(py, values).reshape([chains, draws])?)?;
    }
    Ok(parts)
}

#[pyfunction]
fn posterior_predict<'py>(
    py: Python<'py>,
    posterior: &Answer,
    new: New<'_>,
    offset: Option<PerRow<'_>>,
    scale: &str,
    unseen: &str,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (posterior, new, options) =
        (posterior.get::<Posterior>()?, new.rows(), predict_options(offset, scale, unseen)?);
    Ok(detached(py, || posterior.predict(new, &options))?.into_pyarray(py))
}

#[pyfunction]
fn posterior_predictive(
    py: Python<'_>,
    posterior: &Answer,
    new: New<'_>,
    level: f64,
    weights: Option<PerRow<'_>>,
    offset: Option<PerRow<'_>>,
    unseen: &str,
) -> PyResult<Answer> {
    let (posterior, new) = (posterior.get::<Posterior>()?, new.rows());
    let (weights, options) = (per_row(weights)?, predict_options(offset, "response", unseen)?);
    Answer::to(py, || posterior.predictive(new, level, weights.as_ref(), &options))
}

#[pyfunction]
fn posterior_simulate<'py>(
    py: Python<'py>,
    posterior: &Answer,
    new: New<'_>,
    seed: u64,
    weights: Option<PerRow<'_>>,
    offset: Option<PerRow<'_>>,
    unseen: &str,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let (posterior, new) = (posterior.get::<Posterior>()?, new.rows());
    let (weights, options) = (per_row(weights)?, predict_options(offset, "response", unseen)?);
    let drawn = detached(py, || posterior.simulate(new, seed, weights.as_ref(), &options))?;
    let ([chains, draws], count) = (posterior.draws_shape(), drawn.len());
    drawn.into_pyarray(py).reshape([chains, draws, count / (chains * draws)])
}

/// Each model is a posterior, or its leave-one-out result.
#[pyfunction]
fn compare(py: Python<'_>, models: Vec<(String, Bound<'_, Answer>)>) -> PyResult<Answer> {
    let loo = |model: &Answer| match model.get::<Posterior>() {
        Ok(posterior) => detached(py, || posterior.loo()),
        Err(_) => model.get::<Loo>().cloned(),
    };
    let results = models.iter().map(|(_, model)| loo(model.get())).collect::<PyResult<Vec<_>>>()?;
    let named: Vec<(&str, &Loo)> = models.iter().map(|(name, _)| name.as_str()).zip(&results).collect();
    Answer::to(py, || riata::compare(&named))
}

#[pyfunction]
fn posterior_loo(py: Python<'_>, posterior: &Answer) -> PyResult<Answer> {
    let posterior = posterior.get::<Posterior>()?;
    Answer::to(py, || posterior.loo())
}

#[pyfunction]
fn posterior_update(
    py: Python<'_>,
    posterior: &Answer,
    new: New<'_>,
    response: Option<Array<'_, f64>>,
    weights: Option<PerRow<'_>>,
    frequency: Option<PerRow<'_>>,
    offset: Option<PerRow<'_>>,
) -> PyResult<Answer> {
    let (posterior, new) = (posterior.get::<Posterior>()?, new.rows());
    let response = response.map(|response| response.buffer()).transpose()?;
    let roles = Roles { weights: per_row(weights)?, frequency: per_row(frequency)?, offset: per_row(offset)? };
    Answer::to(py, || posterior.update(new, response, &roles))
}

#[pyfunction]
fn evidence(py: Python<'_>, model: &Model, sigma: Option<f64>, folds: GivenFolds<'_>, seed: u64) -> PyResult<Answer> {
    let options = EvidenceOptions { sigma, folds: folds.build()?, seed };
    Answer::to(py, || model.0.evidence(&options))
}
