//! Separation.

use pyo3::prelude::*;

use crate::answer::Answer;
use crate::model::Model;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(separation, module)?)
}

#[pyfunction]
fn separation(py: Python<'_>, model: &Model) -> PyResult<Answer> {
    Answer::to(py, || model.0.separation())
}
