//! Stability selection.

use pyo3::prelude::*;
use riata::StabilityOptions;

use crate::answer::Answer;
use crate::arrays::Numbers;
use crate::model::{Model, PerColumn};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(stability, module)?)
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the keywords of `Model.stability`")]
fn stability(
    py: Python<'_>,
    model: &Model,
    l1_ratio: f64,
    subsamples: usize,
    seed: u64,
    alphas: Option<Numbers>,
    threshold: f64,
    columns: PerColumn,
) -> PyResult<Answer> {
    let (alphas, per_column) = (alphas.map(|alphas| alphas.0), columns.into());
    Answer::to(py, || {
        model.0.stability(&StabilityOptions { l1_ratio, subsamples, seed, alphas, threshold, per_column })
    })
}
