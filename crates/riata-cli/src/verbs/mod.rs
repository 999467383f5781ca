//! The subcommands. Each file turns one's arguments into a call.

pub mod completions;
mod cv;
mod equivalent_prior;
mod evidence;
mod fit;
mod lars;
mod mode;
mod path;
mod posterior;
pub mod predict;
mod prior_predictive;
mod prune;
mod report;
mod separation;
mod stability;
mod vif;

use clap::Subcommand;
use riata::{Answer, Result};

#[derive(Subcommand)]
pub enum Verb {
    /// Least squares or maximum likelihood, or a fit at one penalty
    Fit(fit::Arguments),
    /// Fit along a sequence of penalties
    Path(path::Arguments),
    /// Choose the penalty by cross-validation
    Cv(cv::Arguments),
    /// Follow the exact lasso or least angle path, knot by knot
    Lars(lars::Arguments),
    /// Count how often each column is selected on half of the rows
    Stability(stability::Arguments),
    /// The Bayesian answer: exact, sampled, or by Laplace's approximation
    Posterior(posterior::Arguments),
    /// Choose a normal prior's scale by the evidence, beside the cross-validated ridge penalty
    Evidence(evidence::Arguments),
    /// Find the posterior mode under some priors
    Mode(mode::Arguments),
    /// Show what priors claim about effects and responses
    PriorPredictive(prior_predictive::Arguments),
    /// Convert a penalty to the prior whose mode is its fit
    EquivalentPrior(equivalent_prior::Arguments),
    /// Convert a prior to the penalty whose fit is its mode
    EquivalentPenalty(equivalent_prior::InverseArguments),
    /// Find the columns that repeat others
    Vif(vif::Arguments),
    /// Drop the columns that repeat others, one at a time
    Prune(prune::Arguments),
    /// Find the coefficients that have no finite estimate
    Separation(separation::Arguments),
    /// Write one page that diagnoses the columns, compares methods and recommends one
    Report(report::Arguments),
}

impl Verb {
    pub fn answer(self) -> Result<Box<dyn Answer>> {
        Ok(match self {
            Self::Fit(arguments) => Box::new(arguments.answer()?),
            Self::Path(arguments) => Box::new(arguments.answer()?),
            Self::Cv(arguments) => Box::new(arguments.answer()?),
            Self::Lars(arguments) => Box::new(arguments.answer()?),
            Self::Stability(arguments) => Box::new(arguments.answer()?),
            Self::Posterior(arguments) => Box::new(arguments.answer()?),
            Self::Evidence(arguments) => Box::new(arguments.answer()?),
            Self::Mode(arguments) => Box::new(arguments.answer()?),
            Self::PriorPredictive(arguments) => Box::new(arguments.answer()?),
            Self::EquivalentPrior(arguments) => Box::new(arguments.answer()?),
            Self::EquivalentPenalty(arguments) => Box::new(arguments.answer()?),
            Self::Vif(arguments) => Box::new(arguments.answer()?),
            Self::Prune(arguments) => Box::new(arguments.answer()?),
            Self::Report(arguments) => Box::new(arguments.answer()?),
            Self::Separation(arguments) => Box::new(arguments.answer()?),
        })
    }
}
