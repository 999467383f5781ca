//! Random variates.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::calls::{Signals, detached};

#[pyfunction]
pub fn polya_gamma<'py>(
    py: Python<'py>,
    b: Array<'py, f64>,
    c: Array<'py, f64>,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (shapes, tilts) = (b.buffer()?, c.buffer()?);
    Ok(detached(py, || riata::polya_gamma(shapes, tilts, seed, Some(&Signals)))?.into_pyarray(py))
}
