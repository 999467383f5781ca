//! The questions to a model. Each file turns one's keywords into a call.

mod cv;
mod fit;
mod path;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    [cv::register, fit::register, path::register].into_iter().try_for_each(|register| register(module))
}
