//! The exact path of least angle regression.

use pyo3::prelude::*;
use riata::LarsOptions;

use crate::answer::Answer;
use crate::calls::word;
use crate::model::Model;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lars, module)?)
}

#[pyfunction]
fn lars(py: Python<'_>, model: &Model, method: &str, sigma: Option<f64>) -> PyResult<Answer> {
    let options = LarsOptions { method: word(method)?, sigma };
    Answer::to(py, || model.0.lars(&options))
}
