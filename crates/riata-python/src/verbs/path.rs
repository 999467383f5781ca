//! Fits along a sequence of penalties.

use pyo3::prelude::*;
use riata::{Path, PathOptions};

use crate::answer::Answer;
use crate::arrays::Numbers;
use crate::model::{Model, PerColumn};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(path, module)?)?;
    module.add_function(wrap_pyfunction!(path_at, module)?)
}

#[pyfunction]
fn path(py: Python<'_>, model: &Model, l1_ratio: f64, alphas: Option<Numbers>, columns: PerColumn) -> PyResult<Answer> {
    let options = PathOptions { l1_ratio, alphas: alphas.map(|alphas| alphas.0), per_column: columns.into() };
    Answer::to(py, || model.0.path(&options))
}

#[pyfunction]
fn path_at(py: Python<'_>, path: &Answer, alpha: f64) -> PyResult<Answer> {
    let path = path.get::<Path>()?;
    Answer::to(py, || path.at(alpha))
}
