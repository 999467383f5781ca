//! Variance inflation, and pruning.

use pyo3::prelude::*;
use riata::{PruneOptions, Pruned};

use crate::answer::Answer;
use crate::calls::ModelError;
use crate::model::Model;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(vif, module)?)?;
    module.add_function(wrap_pyfunction!(prune, module)?)?;
    module.add_function(wrap_pyfunction!(pruned_model, module)?)
}

#[pyfunction]
fn vif(py: Python<'_>, model: &Model) -> PyResult<Answer> {
    Answer::to(py, || model.0.vif())
}

#[pyfunction]
fn prune(py: Python<'_>, model: &Model, threshold: f64, keep: Vec<String>) -> PyResult<Answer> {
    Answer::to(py, || model.0.prune(&PruneOptions { threshold, keep }))
}

#[pyfunction]
fn pruned_model(pruned: &Answer) -> PyResult<Model> {
    let lacking =
        "`model` holds rows, which a pickled result does not; build one from `pruned_formula` or `kept_indices`";
    Ok(Model(pruned.get::<Pruned>().map_err(|_| ModelError::new_err(lacking))?.model.clone()))
}
