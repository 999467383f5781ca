//! Models, and the options that several verbs share.

use std::sync::Arc;

use pyo3::prelude::*;
use riata::{ByColumn, Likelihood, Roles};

use crate::arrays::{Array, Design, Numbers};
use crate::calls::{Signals, detached, interruptible, sized, word};
use crate::stream::{Cluster, Files};
use crate::tables::{Column, Table};

/// An array with a value for each row, or a column's name.
#[derive(FromPyObject)]
pub enum PerRow<'py> {
    Values(Array<'py, f64>),
    Column(String),
}

pub fn per_row(given: Option<PerRow<'_>>) -> PyResult<Option<riata::PerRow>> {
    Ok(match given {
        Some(PerRow::Values(values)) => Some(riata::PerRow::Values(values.buffer()?)),
        Some(PerRow::Column(name)) => Some(riata::PerRow::Column(name)),
        None => None,
    })
}

type ValuesAndNamed = Option<(Numbers, Vec<(String, f64)>)>;

/// `penalty_factor`, `lower` and `upper`.
#[derive(FromPyObject)]
pub struct PerColumn(ValuesAndNamed, ValuesAndNamed, ValuesAndNamed);

impl From<PerColumn> for riata::PerColumn {
    fn from(PerColumn(penalty_factor, lower, upper): PerColumn) -> Self {
        let by_column = |(Numbers(values), named)| ByColumn { values, named };
        let [penalty_factor, lower, upper] =
            [penalty_factor, lower, upper].map(|given| given.map(by_column).unwrap_or_default());
        Self { penalty_factor, lower, upper }
    }
}

#[pyclass(frozen, module = "riata._native")]
pub struct ModelOptions(pub riata::ModelOptions);

#[pymethods]
impl ModelOptions {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are the keywords of `Model`")]
    fn new(
        family: String,
        link: Option<String>,
        event: Option<String>,
        theta: Option<f64>,
        weights: Option<PerRow<'_>>,
        frequency: Option<PerRow<'_>>,
        offset: Option<PerRow<'_>>,
        standardize: &str,
        coding: &str,
    ) -> PyResult<Self> {
        Ok(Self(riata::ModelOptions {
            likelihood: Likelihood { family, link, event, theta },
            roles: Roles { weights: per_row(weights)?, frequency: per_row(frequency)?, offset: per_row(offset)? },
            standardize: word(standardize)?,
            coding: word(coding)?,
        }))
    }
}

#[pyclass(frozen, module = "riata._native")]
pub struct Model(pub riata::Model);

impl From<riata::Model> for Model {
    fn from(model: riata::Model) -> Self {
        Self(model.observed(Arc::new(Signals)))
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn from_table(py: Python<'_>, formula: String, table: &Table, options: &ModelOptions) -> PyResult<Self> {
        let (table, options) = (table.0.clone(), options.0.clone());
        let cells = table.rows().saturating_mul(table.names().len());
        sized(py, cells, move || riata::Model::new(&formula, &table, &options)).map(Self::from)
    }

    #[staticmethod]
    fn from_files(
        py: Python<'_>,
        formula: String,
        files: &Files,
        options: &ModelOptions,
        stream: Option<bool>,
    ) -> PyResult<Self> {
        let Some(file) = detached(py, || Ok(files.0.whole(&formula, &options.0, stream)?.cloned()))? else {
            return detached(py, || riata::Model::streamed(&formula, files.0.clone(), &options.0, Some(&Signals)))
                .map(Self::from);
        };
        let options = options.0.clone();
        let build = move |stop| {
            riata::Model::new(&formula, &file.stopped_by(stop).read_for(&formula, &options.roles)?, &options)
        };
        interruptible(py, build).map(Self::from)
    }

    #[staticmethod]
    fn from_cluster(
        py: Python<'_>,
        formula: &str,
        head: &Table,
        run: Py<PyAny>,
        options: &ModelOptions,
    ) -> PyResult<Self> {
        let cluster = Cluster { head: head.0.clone(), run: run.into() };
        detached(py, || riata::Model::streamed(formula, cluster, &options.0, Some(&Signals))).map(Self::from)
    }

    #[staticmethod]
    fn from_arrays(
        py: Python<'_>,
        design: &Design,
        response: &Column,
        names: Option<Vec<String>>,
        intercept: bool,
        options: &ModelOptions,
    ) -> PyResult<Self> {
        let (design, response, options) = (design.0.clone(), response.0.clone(), options.0.clone());
        let cells = design.rows().saturating_mul(design.columns());
        let build = move || {
            let design = names.into_iter().try_fold(design, riata::Design::named)?;
            riata::Model::from_arrays(design, response, intercept, &options)
        };
        sized(py, cells, build).map(Self::from)
    }

    #[getter]
    fn rows(&self) -> usize {
        self.0.rows()
    }

    #[getter]
    fn is_streamed(&self) -> bool {
        self.0.is_streamed()
    }

    #[getter]
    fn formula(&self) -> Option<&str> {
        self.0.origin().formula()
    }

    #[getter]
    fn caution(&self) -> Option<String> {
        self.0.origin().caution()
    }

    #[getter]
    fn dropped_rows(&self) -> Vec<(String, usize)> {
        self.0.origin().dropped_rows().by_column.clone()
    }
}
