//! One fit, its predictions and its pickle.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use riata::{Fit, FitOptions, NewRows, PredictOptions};

use crate::answer::Answer;
use crate::arrays::Design;
use crate::calls::{detached, exception, word};
use crate::model::{Model, PerColumn, PerRow, per_row};
use crate::tables::Table;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(predict, module)?)?;
    module.add_function(wrap_pyfunction!(fit_to_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(fit_from_bytes, module)?)
}

#[pyfunction]
fn fit(py: Python<'_>, model: &Model, alpha: f64, l1_ratio: f64, columns: PerColumn, solver: &str) -> PyResult<Answer> {
    let options = FitOptions { alpha, l1_ratio, per_column: columns.into(), solver: word(solver)? };
    Answer::to(py, || model.0.fit(&options))
}

#[derive(FromPyObject)]
enum New<'py> {
    Arrays(Bound<'py, Design>),
    Table(Bound<'py, Table>),
}

#[pyfunction]
fn predict<'py>(
    py: Python<'py>,
    fit: &Answer,
    new: New<'_>,
    offset: Option<PerRow<'_>>,
    scale: &str,
    unseen: &str,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let unseen = unseen.parse().map_err(exception)?;
    let (fit, options) = (fit.get::<Fit>()?, PredictOptions { offset: per_row(offset)?, scale: word(scale)?, unseen });
    let new = match &new {
        New::Arrays(design) => NewRows::Arrays(&design.get().0),
        New::Table(table) => NewRows::Table(&table.get().0),
    };
    Ok(detached(py, || fit.predict(new, &options))?.into_pyarray(py))
}

#[pyfunction]
fn fit_to_bytes(fit: &Answer) -> PyResult<Vec<u8>> {
    fit.get().map(Fit::to_bytes)
}

#[pyfunction]
fn fit_from_bytes(py: Python<'_>, data: &[u8]) -> PyResult<Answer> {
    Answer::to(py, || Fit::from_bytes(data))
}
