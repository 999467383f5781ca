//! Tables from columns, Arrow streams and files.

use std::path::PathBuf;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use riata::table::{self, CStream, TableFile, Wanted};

use crate::arrays::Array;
use crate::calls::{DataError, detached, exception, interruptible};

/// Each row's position among some levels; a negative one is a missing value.
type Codes<'py> = PyReadonlyArray1<'py, i64>;

#[pyclass(frozen, module = "riata._native")]
pub struct Column(pub table::Column);

#[pymethods]
impl Column {
    #[staticmethod]
    fn numbers(values: Array<'_, f64>) -> PyResult<Self> {
        Ok(Self(table::Column::numbers(values.buffer()?)))
    }

    #[staticmethod]
    fn booleans(codes: Codes<'_>, levels: Vec<bool>) -> PyResult<Self> {
        Ok(Self(table::Column::booleans(levels).take(codes.as_slice()?)))
    }

    #[staticmethod]
    fn text(codes: Codes<'_>, levels: Vec<String>) -> PyResult<Self> {
        Ok(Self(table::Column::text(levels.iter().map(String::as_str)).take(codes.as_slice()?)))
    }

    #[staticmethod]
    fn categorical(codes: Codes<'_>, levels: Vec<String>) -> PyResult<Self> {
        let each = table::Column::categorical(&levels, levels.iter().map(String::as_str)).map_err(exception)?;
        Ok(Self(each.take(codes.as_slice()?)))
    }

    #[staticmethod]
    fn unusable(rows: usize, reason: String) -> Self {
        Self(table::Column::unusable(rows, reason))
    }
}

#[pyclass(frozen, module = "riata._native")]
pub struct ReadOptions(pub table::ReadOptions);

#[pymethods]
impl ReadOptions {
    #[new]
    #[pyo3(signature = (format=None, sheet=None, delimiter=None, decimal=None, encoding=None, missing=None, empty_rows=false))]
    fn new(
        format: Option<&str>,
        sheet: Option<String>,
        delimiter: Option<char>,
        decimal: Option<&str>,
        encoding: Option<String>,
        missing: Option<Vec<String>>,
        empty_rows: bool,
    ) -> PyResult<Self> {
        let format = format.map(str::parse).transpose().map_err(exception)?;
        let decimal = decimal.map(str::parse).transpose().map_err(exception)?;
        Ok(Self(table::ReadOptions { format, sheet, delimiter, decimal, encoding, missing, empty_rows }))
    }
}

/// Named columns, ready for a model or a prediction.
#[pyclass(frozen, module = "riata")]
pub struct Table(pub table::Table);

#[pymethods]
impl Table {
    #[staticmethod]
    fn from_columns(columns: Vec<(String, Bound<'_, Column>)>) -> PyResult<Self> {
        let columns = columns.into_iter().map(|(name, column)| (name, column.get().0.clone()));
        table::Table::new(columns).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn from_arrow(py: Python<'_>, stream: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let stream = stream.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which a consumer may move out of it.
        let reader = unsafe { CStream::from_raw(stream.as_ptr().cast()) };
        let reader = reader.map_err(|error| DataError::new_err(format!("the Arrow data is not a table: {error}")))?;
        detached(py, || table::Table::from_arrow_stream(reader)).map(Self)
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, options: &ReadOptions) -> PyResult<Self> {
        let options = options.0.clone();
        interruptible(py, move |stop| TableFile::open(path, &options)?.stopped_by(stop).read(&Wanted::default()))
            .map(Self)
    }

    fn column(&self, name: &str) -> PyResult<Column> {
        self.0.column(name).cloned().map(Column).map_err(exception)
    }

    fn __repr__(&self) -> String {
        format!("<riata.Table: {} rows, {} columns>", self.0.rows(), self.0.names().len())
    }
}
