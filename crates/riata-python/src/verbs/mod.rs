//! The questions to a model. Each file turns one's keywords into a call.

mod arviz;
mod collinearity;
mod cv;
mod fit;
mod inference;
mod lars;
mod path;
mod plots;
mod posterior;
mod priors;
mod separation;
mod sklearn;
mod stability;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    [
        arviz::register,
        collinearity::register,
        cv::register,
        fit::register,
        inference::register,
        lars::register,
        path::register,
        plots::register,
        posterior::register,
        priors::register,
        separation::register,
        sklearn::register,
        stability::register,
    ]
    .into_iter()
    .try_for_each(|register| register(module))
}
