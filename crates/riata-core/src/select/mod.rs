//! Choosing a penalty by how well it predicts rows that it has not seen.

mod contest;
mod conventions;
mod cv;
mod folds;
mod halves;
mod held_out;
mod leave_one_out;
mod loss;
mod stability;

pub use contest::{Contender, Contest, ContestSettings, Score, Standing};
pub use conventions::{Conventions, Spacing};
pub use cv::{Curve, Cv, CvSettings};
pub use folds::Folds;
pub use loss::Loss;
pub use stability::{Stability, StabilitySettings};

pub(crate) use folds::RowSet;
pub(crate) use held_out::{Grid, squared_errors};
pub(crate) use loss::Tally;
