//! Intervals, tests and influence of the unpenalised fit.

use pyo3::prelude::*;
use riata::{Fit, TableOptions};

use super::fit::{New, predict_options};
use crate::answer::Answer;
use crate::model::{Model, PerRow, per_row};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(table, module)?)?;
    module.add_function(wrap_pyfunction!(confidence, module)?)?;
    module.add_function(wrap_pyfunction!(predictive, module)?)?;
    module.add_function(wrap_pyfunction!(profile, module)?)?;
    module.add_function(wrap_pyfunction!(likelihood_ratio_tests, module)?)?;
    module.add_function(wrap_pyfunction!(influence, module)?)
}

#[pyfunction]
fn table(py: Python<'_>, fit: &Answer, level: f64, exponentiate: bool) -> PyResult<Answer> {
    let fit = fit.get::<Fit>()?;
    Answer::to(py, || fit.table(&TableOptions { level, exponentiate }))
}

#[pyfunction]
fn confidence(
    py: Python<'_>,
    fit: &Answer,
    new: New<'_>,
    level: f64,
    offset: Option<PerRow<'_>>,
    scale: &str,
    unseen: &str,
) -> PyResult<Answer> {
    let (fit, new, options) = (fit.get::<Fit>()?, new.rows(), predict_options(offset, scale, unseen)?);
    Answer::to(py, || fit.confidence(new, level, &options))
}

#[pyfunction]
fn predictive(
    py: Python<'_>,
    fit: &Answer,
    new: New<'_>,
    level: f64,
    weights: Option<PerRow<'_>>,
    offset: Option<PerRow<'_>>,
    unseen: &str,
) -> PyResult<Answer> {
    let (fit, new, options) = (fit.get::<Fit>()?, new.rows(), predict_options(offset, "response", unseen)?);
    let weights = per_row(weights)?;
    Answer::to(py, || fit.predictive(new, level, weights.as_ref(), &options))
}

#[pyfunction]
fn profile(py: Python<'_>, model: &Model, level: f64, exponentiate: bool) -> PyResult<Answer> {
    Answer::to(py, || model.0.profile(&TableOptions { level, exponentiate }))
}

#[pyfunction]
fn likelihood_ratio_tests(py: Python<'_>, model: &Model) -> PyResult<Answer> {
    Answer::to(py, || model.0.likelihood_ratio_tests())
}

#[pyfunction]
fn influence(py: Python<'_>, model: &Model) -> PyResult<Answer> {
    Answer::to(py, || model.0.influence())
}
