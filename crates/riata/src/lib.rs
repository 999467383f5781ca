//! Regularised regression on tables and arrays.
//!
//! A [`Model`] holds the data and the likelihood. Each question is a method of it, and each result is an [`Answer`]:
//! it has a readable summary and a JSON form.
//!
//! ```
//! use riata::table::{Column, Table};
//! use riata::{Answer, CvOptions, Folds, Model, ModelOptions, PredictOptions};
//!
//! // From a file, it would be `Table::read_csv("houses.csv", &Default::default())?`.
//! let houses = Table::new([
//!     ("area", Column::numbers(vec![50.0, 60.0, 70.0, 80.0, 90.0, 100.0, 110.0, 120.0, 130.0])),
//!     ("town", Column::text(["Ely", "Rye", "Ely", "Rye", "Ely", "Rye", "Ely", "Rye", "Ely"])),
//!     ("price", Column::numbers(vec![100.0, 150.0, 140.0, 190.0, 180.0, 230.0, 220.0, 270.0, f64::NAN])),
//! ])?;
//! let model = Model::new("price ~ .", &houses, &ModelOptions::default())?;
//! let cv = model.cv(&CvOptions { l1_ratios: vec![0.5, 1.0], folds: Folds::Count(8), ..CvOptions::default() })?;
//! println!("{}", cv.summary(riata::SUMMARY_ROWS));
//!
//! // Prices are twice the area, and 30 more in Rye.
//! let new = Table::new([("area", Column::numbers(vec![75.0])), ("town", Column::text(["Rye"]))])?;
//! let prices = cv.best().predict(&new, &PredictOptions::default())?;
//! assert!((prices[0] - 180.0).abs() < 0.5);
//! # Ok::<(), riata::Error>(())
//! ```
//!
//! [`Model::from_arrays`] takes a dense or sparse [`Design`] in place of a formula and a [`table::Table`].

pub mod formula;
mod model;
#[cfg(feature = "plot")]
mod page;
#[cfg(feature = "plot")]
mod plot;
mod prior;
mod report;
mod store;
pub mod stream;
pub mod table;
mod verbs;
mod wording;
mod words;

pub use formula::{PerRow, Roles, Unseen};
pub use model::{
    ByColumn, CodingRule, Folds, Labelling, Likelihood, Model, ModelOptions, Origin, PerColumn, ProgressBar,
};
#[cfg(feature = "plot")]
pub use page::{Report, ReportOptions};
#[cfg(feature = "plot")]
pub use plot::{Plot, PlotData, PlotKind, PlotOptions, Plots};
pub use prior::{PriorCall, PriorOptions};
pub use report::{Answer, Field, Portable, SUMMARY_ROWS, Warning, WarningKind};
pub use riata_core::{
    Buffer, Coefficients, Curve, Dependency, Design, Error, Family, Indices, Inference, LarsMethod,
    LarsSettings as LarsOptions, Link, Loss, Names, Observer, Order, PruneSettings as PruneOptions, Result, Robust,
    Scale, SeparationKind, SigmaSource, Solver, Standardize, TermTest, Test, on_threads, require_memory, set_threads,
};
pub use riata_core::{Conventions, LogLikelihood, Reduced, Spacing, Transition};
pub use riata_core::{
    Distribution, EquivalentPenalty, Group, Horseshoe, Hyperprior, Marginal, ModeFigures, Per, Prior,
    PriorPredictiveSettings as PriorPredictiveOptions, PriorsInUse, ScalePrior, Shape,
};
pub use riata_core::{Draws, ImportanceCheck, Method, Mixing, Score, Shrinkage, Standing};
pub use riata_core::{check_alpha_count, polya_gamma};
pub use store::{OutputFile, SavedModel, load};
pub use verbs::*;
pub use wording::printable;
pub use words::Word;
