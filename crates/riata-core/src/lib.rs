//! The statistics of riata: regularised regression with certified answers. There are no files, printing or Python
//! here; the `riata` crate adds tables and formulas.
//!
//! ```
//! use riata_core::{Design, FitSettings, Model, ModelSettings, Order};
//!
//! let design = Design::dense(vec![-1.0, -1.0, 1.0, 1.0], 4, 1, Order::ColumnMajor)?;
//! let model = Model::new(design, vec![1.0, 3.0, 5.0, 7.0], ModelSettings::default())?;
//! let lasso = model.fit(&FitSettings::penalised(0.5, 1.0))?;
//! assert!((lasso.coef[0] - 1.5).abs() < 1e-9);
//! # Ok::<(), riata_core::Error>(())
//! ```

mod column_space;
mod design;
mod diagnose;
mod error;
mod family;
mod fit;
mod inference;
mod kernels;
mod lars;
mod least_squares;
mod likelihood;
mod linalg;
mod memory;
mod mode;
mod model;
mod optimize;
mod path;
mod polya_gamma;
mod posterior;
mod prior;
mod sampling;
pub mod saved;
mod select;
mod streamed;
mod threads;

pub use column_space::Dependency;
pub use design::{Buffer, Design, Indices, Names, Order, Standardize, Term};
pub use diagnose::prune::{PruneSettings, PruneStep, Pruned};
pub use diagnose::residuals::{Observation, Residual, ResidualBin, Residuals};
pub use diagnose::separation::{Separation, SeparationKind};
pub use diagnose::spectrum::ConditionIndex;
pub use diagnose::vif::{Explanation, TermVif, Vif};
pub use error::{Error, Result};
pub use family::{Family, Link};
pub use fit::{Fit, FitSettings, Scale};
pub use inference::{CoefficientTable, GaussianFigures, Inference, Interval, Intervals, Reference, TermTest, Test};
pub use kernels::rare_positions;
pub use lars::{Lars, LarsMethod, LarsSettings, SigmaSource};
pub use least_squares::{Influence, Reduced, Robust};
pub use likelihood::{GlmFigures, Limit, ProfileIntervals};
pub use memory::{available_memory, require_memory};
pub use mode::ModeFigures;
pub use model::{Model, ModelSettings};
pub use optimize::grid::check_alpha_count;
pub use optimize::{PerColumn, Solver};
pub use path::{Coefficients, Path, PathSettings};
pub use polya_gamma::polya_gamma;
pub use posterior::{
    Comparison, Diagnostics, Draws, Evidence, EvidenceSettings, ImportanceCheck, LogLikelihood, Loo, Method, Posterior,
    PosteriorSettings, PosteriorTable, Shrinkage, compare,
};
pub use prior::{
    Distribution, EquivalentPenalty, Marginal, Per, Prior, PriorPredictive, PriorPredictiveSettings, Priors,
    PriorsInUse, ScalePrior, Shape,
};
pub use prior::{Group, Horseshoe, Hyperprior};
pub use sampling::{Mixing, Transition};
pub use select::{Contender, Contest, ContestSettings, Score, Standing};
pub use select::{Conventions, Curve, Cv, CvSettings, Folds, Loss, Spacing, Stability, StabilitySettings};
pub use streamed::{Batch, MOST_STREAMED_COLUMNS, Partitions, Pass, Progress, Totals, with_progress};
pub use threads::{Observer, on_caller, on_threads, set_threads};
