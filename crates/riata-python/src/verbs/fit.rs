//! One fit, and its predictions.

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
    module.add_function(wrap_pyfunction!(predict, module)?)
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the keywords of `Model.fit`")]
fn fit(
    py: Python<'_>,
    model: &Model,
    alpha: f64,
    l1_ratio: f64,
    columns: PerColumn,
    solver: &str,
    robust: Option<&str>,
    firth: bool,
) -> PyResult<Answer> {
    let (solver, robust) = (word(solver)?, robust.map(word).transpose()?);
    let options = FitOptions { alpha, l1_ratio, per_column: columns.into(), solver, robust, firth };
    Answer::to(py, || model.0.fit(&options))
}

/// Rows to predict.
#[derive(FromPyObject)]
pub enum New<'py> {
    Arrays(Bound<'py, Design>),
    Table(Bound<'py, Table>),
}

impl New<'_> {
    pub fn rows(&self) -> NewRows<'_> {
        match self {
            Self::Arrays(design) => NewRows::Arrays(&design.get().0),
            Self::Table(table) => NewRows::Table(&table.get().0),
        }
    }
}

pub fn predict_options(offset: Option<PerRow<'_>>, scale: &str, unseen: &str) -> PyResult<PredictOptions> {
    Ok(PredictOptions { offset: per_row(offset)?, scale: word(scale)?, unseen: unseen.parse().map_err(exception)? })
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
    let (fit, new, options) = (fit.get::<Fit>()?, new.rows(), predict_options(offset, scale, unseen)?);
    Ok(detached(py, || fit.predict(new, &options))?.into_pyarray(py))
}
