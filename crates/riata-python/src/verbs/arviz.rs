//! What ArviZ holds besides the draws.

use numpy::{IntoPyArray, PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use riata::{LogLikelihood, Posterior};

use crate::answer::Answer;
use crate::calls::detached;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(posterior_transitions, module)?)?;
    module.add_function(wrap_pyfunction!(posterior_log_likelihood, module)?)
}

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// By ArviZ's names, as chain × draw.
#[pyfunction]
fn posterior_transitions<'py>(py: Python<'py>, posterior: &Answer) -> PyResult<Bound<'py, PyDict>> {
    let (posterior, statistics) = (posterior.get::<Posterior>()?, PyDict::new(py));
    let (all, shape) = (posterior.transitions(), posterior.draws_shape());
    if !all.is_empty() {
        let each = || all.iter();
        statistics.set_item("diverging", PyArray1::from_iter(py, each().map(|it| it.diverging)).reshape(shape)?)?;
        statistics.set_item("step_size", PyArray1::from_iter(py, each().map(|it| it.step_size)).reshape(shape)?)?;
        statistics.set_item("n_steps", PyArray1::from_iter(py, each().map(|it| it.steps)).reshape(shape)?)?;
    }
    Ok(statistics)
}

#[pyfunction]
fn posterior_log_likelihood<'py>(
    py: Python<'py>,
    posterior: &Answer,
) -> PyResult<(Vector<'py, usize>, Vector<'py, f64>, Vector<'py, f64>)> {
    let posterior = posterior.get::<Posterior>()?;
    let LogLikelihood { rows, responses, values } = detached(py, || posterior.log_likelihood())?;
    Ok((rows.into_pyarray(py), responses.into_pyarray(py), values.into_pyarray(py)))
}
