//! `riata._native`: from Python's arrays and tables to calls. The package in `python/riata` is its only user.

mod answer;
mod arrays;
mod calls;
mod model;
mod pickles;
mod priors;
mod random;
mod stream;
mod tables;
mod verbs;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `riata` command and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| riata_cli::run(arguments))
}

#[pyfunction]
fn set_threads(threads: u16) {
    riata::set_threads(threads.into());
}

#[pyfunction]
fn check_alpha_count(count: usize) -> PyResult<()> {
    riata::check_alpha_count(count).map_err(calls::exception)
}

/// The count is a float, as a product of shapes may exceed any integer here.
#[pyfunction]
fn require_memory(numbers: f64, job: &str, way_out: &str) -> PyResult<()> {
    riata::require_memory([numbers as usize], format_args!("{job}"), way_out).map_err(calls::exception)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("SUMMARY_ROWS", riata::SUMMARY_ROWS)?;
    module.add("DataError", py.get_type::<calls::DataError>())?;
    module.add("ModelError", py.get_type::<calls::ModelError>())?;
    module.add("ConvergenceError", py.get_type::<calls::ConvergenceError>())?;
    module.add("RankWarning", py.get_type::<calls::RankWarning>())?;
    module.add("SamplingWarning", py.get_type::<calls::SamplingWarning>())?;
    module.add("SeparationWarning", py.get_type::<calls::SeparationWarning>())?;
    module.add_class::<answer::Answer>()?;
    module.add_class::<arrays::Design>()?;
    module.add_class::<model::Model>()?;
    module.add_class::<model::ModelOptions>()?;
    module.add_class::<stream::Files>()?;
    module.add_function(wrap_pyfunction!(stream::apply_task, module)?)?;
    module.add_function(wrap_pyfunction!(stream::counted, module)?)?;
    module.add_function(wrap_pyfunction!(stream::merge_results, module)?)?;
    module.add_class::<tables::Column>()?;
    module.add_class::<tables::ReadOptions>()?;
    module.add_class::<tables::Table>()?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(set_threads, module)?)?;
    module.add_function(wrap_pyfunction!(check_alpha_count, module)?)?;
    module.add_function(wrap_pyfunction!(require_memory, module)?)?;
    module.add_function(wrap_pyfunction!(random::polya_gamma, module)?)?;
    pickles::register(module)?;
    verbs::register(module)
}
