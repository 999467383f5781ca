//! The subcommands. Each file turns one's arguments into a call.

mod cv;
mod fit;
mod path;

use clap::Subcommand;
use riata::{Answer, Result};

#[derive(Subcommand)]
pub enum Verb {
    /// Fit at one penalty, or at none
    Fit(fit::Arguments),
    /// Fit along a sequence of penalties
    Path(path::Arguments),
    /// Choose the penalty by cross-validation
    Cv(cv::Arguments),
}

impl Verb {
    pub fn answer(self) -> Result<Box<dyn Answer>> {
        Ok(match self {
            Self::Fit(arguments) => Box::new(arguments.answer()?),
            Self::Path(arguments) => Box::new(arguments.answer()?),
            Self::Cv(arguments) => Box::new(arguments.answer()?),
        })
    }
}
