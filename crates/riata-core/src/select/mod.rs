//! Choosing a penalty by how well it predicts rows that it has not seen.

mod cv;
mod folds;
mod held_out;
mod leave_one_out;
mod loss;

pub use cv::{Curve, Cv, CvSettings};
pub use folds::Folds;
pub use loss::Loss;
