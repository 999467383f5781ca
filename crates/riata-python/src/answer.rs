//! Any result, with its fields as immutable Python values.

use std::any::Any;
use std::sync::Arc;

use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMappingProxy, PyTuple};
use riata::{Coefficients, Field};

use crate::calls::{detached, warn};

/// With more columns than this, a matrix of coefficients is sparse.
const WIDEST_DENSE: usize = 1000;

#[pyclass(frozen, module = "riata._native")]
pub struct Answer(pub Arc<dyn riata::Answer>);

impl Answer {
    /// The answer to `question`, which runs without the GIL. Its warnings are issued.
    pub fn to<T: riata::Answer>(py: Python<'_>, question: impl FnOnce() -> riata::Result<T> + Send) -> PyResult<Self> {
        let answer = detached(py, question)?;
        answer.warnings().into_iter().try_for_each(|warning| warn(py, warning))?;
        Ok(Self(Arc::new(answer)))
    }

    /// The result itself, for what only its kind can do.
    pub fn get<T: riata::Answer>(&self) -> PyResult<&T> {
        let any: &dyn Any = &*self.0;
        any.downcast_ref().ok_or_else(|| PyTypeError::new_err("this is another kind of result"))
    }
}

#[pymethods]
impl Answer {
    fn field<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let field = self.0.attributes().into_iter().find(|(known, _)| *known == name);
        let lacking = || {
            let reason = self.0.why_fields_lack().map(|reason| format!(": {reason}")).unwrap_or_default();
            PyAttributeError::new_err(format!("this result has no `{name}`{reason}"))
        };
        value(py, field.ok_or_else(lacking)?.1)
    }

    fn summary(&self, py: Python<'_>, rows: usize) -> PyResult<String> {
        interruptible(py, || self.0.summary(rows))
    }

    fn summary_in_cells(&self, py: Python<'_>, rows: usize) -> PyResult<String> {
        interruptible(py, || self.0.summary_in_cells(rows))
    }

    fn to_json(&self, py: Python<'_>) -> PyResult<String> {
        interruptible(py, || self.0.to_json())
    }
}

/// Text or a pickle may take long to make, and Ctrl-C leaves it with a part missing.
pub fn interruptible<T: Send>(py: Python<'_>, write: impl FnOnce() -> T + Send) -> PyResult<T> {
    let written = py.detach(write);
    PyErr::take(py).map_or(Ok(written), Err)
}

fn value<'py>(py: Python<'py>, field: Field<'_>) -> PyResult<Bound<'py, PyAny>> {
    match field {
        Field::Absent => Ok(py.None().into_bound(py)),
        Field::Flag(flag) => flag.into_bound_py_any(py),
        Field::Count(count) => count.into_bound_py_any(py),
        Field::Number(number) => number.into_bound_py_any(py),
        Field::Text(text) => text.into_bound_py_any(py),
        Field::Numbers(numbers) => Ok(read_only(py, numbers.to_vec()).into_any()),
        Field::Signed(number) => number.into_bound_py_any(py),
        Field::String(text) => text.into_bound_py_any(py),
        Field::Vector(numbers) => Ok(read_only(py, numbers).into_any()),
        Field::Matrix(values, shape) => read_only(py, values).reshape(shape).map(Bound::into_any),
        Field::Indices(indices) => Ok(read_only(py, indices.iter().map(|&index| index as isize).collect()).into_any()),
        Field::Lazy { compute, .. } => value(py, detached(py, compute)?),
        Field::Names(names) => PyTuple::new(py, names.iter())?.into_bound_py_any(py),
        Field::Coefficients(coefs) if coefs.width > WIDEST_DENSE => sparse(py, coefs),
        Field::Coefficients(coefs) => dense(py, coefs),
        Field::List(fields) => {
            let values = fields.into_iter().map(|field| value(py, field)).collect::<PyResult<Vec<_>>>()?;
            PyTuple::new(py, values)?.into_bound_py_any(py)
        }
        Field::Map(entries) => {
            let map = PyDict::new(py);
            entries.into_iter().try_for_each(|(name, field)| map.set_item(name, value(py, field)?))?;
            PyMappingProxy::new(py, map.as_mapping()).into_bound_py_any(py)
        }
        Field::Answer(answer) => Answer(answer).into_bound_py_any(py),
    }
}

pub fn read_only<T: Element>(py: Python<'_>, values: Vec<T>) -> Bound<'_, PyArray1<T>> {
    let array = values.into_pyarray(py);
    array.readwrite().make_nonwriteable();
    array
}

fn dense<'py>(py: Python<'py>, coefs: &Coefficients) -> PyResult<Bound<'py, PyAny>> {
    let rows = coefs.starts.len() - 1;
    let job = format_args!("a matrix of {rows} × {} coefficients", coefs.width);
    riata::require_memory([rows, coefs.width], job, "give fewer `alphas`").map_err(crate::calls::exception)?;
    let mut values = vec![0.0; rows * coefs.width];
    for (row, ends) in coefs.starts.windows(2).enumerate() {
        (ends[0]..ends[1]).for_each(|at| values[row * coefs.width + coefs.columns[at] as usize] = coefs.values[at]);
    }
    read_only(py, values).reshape([rows, coefs.width]).map(Bound::into_any)
}

fn sparse<'py>(py: Python<'py>, coefs: &Coefficients) -> PyResult<Bound<'py, PyAny>> {
    let starts = coefs.starts.iter().map(|&start| i32::try_from(start)).collect::<Result<_, _>>()?;
    let columns = coefs.columns.iter().map(|&column| i32::try_from(column)).collect::<Result<_, _>>()?;
    let parts = (read_only(py, coefs.values.clone()), read_only::<i32>(py, columns), read_only::<i32>(py, starts));
    py.import("scipy.sparse")?.call_method1("csr_array", (parts, (coefs.starts.len() - 1, coefs.width)))
}
