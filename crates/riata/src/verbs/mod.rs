//! The questions to a model. Each file has one: its options, its result, and the result's fields and summary.

mod cv;
mod equivalent_prior;
mod fit;
mod inference;
mod influence;
mod intervals;
mod lars;
mod mode;
mod path;
mod predict;
mod prior_predictive;
mod profile;
mod prune;
mod ratio_tests;
mod separation;
mod stability;
mod table;
mod vif;

pub use cv::{Cv, CvOptions};
pub use fit::{Fit, FitOptions};
pub use influence::Influence;
pub use intervals::Intervals;
pub use lars::Lars;
pub use path::{Path, PathOptions};
pub use predict::{NewRows, PredictOptions};
pub use prior_predictive::PriorPredictive;
pub use profile::Profile;
pub use prune::Pruned;
pub use ratio_tests::RatioTests;
pub use separation::Separation;
pub use stability::{Stability, StabilityOptions};
pub use table::{CoefficientTable, TableOptions};
pub use vif::Vif;
