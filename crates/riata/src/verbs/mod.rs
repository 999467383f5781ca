//! The questions to a model. Each file has one: its options, its result, and the result's fields and summary.

mod cv;
mod fit;
mod path;
mod predict;

pub use cv::{Cv, CvOptions};
pub use fit::{Fit, FitOptions};
pub use path::{Path, PathOptions};
pub use predict::{NewRows, PredictOptions};
