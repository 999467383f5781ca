//! `riata evidence`

use clap::Args;
use riata::{Evidence, EvidenceOptions, Folds, Result};

use crate::arguments::ModelArguments;

const EXAMPLES: &str = "\
Examples:
  riata evidence houses.csv 'price ~ . - id'
  riata evidence houses.csv 'price ~ . - id' --sigma 20 --folds 5";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The noise, if it is known [default: chosen with the prior's scale]
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    sigma: Option<f64>,
    /// For the cross-validation: a number of folds, loo for leave-one-out, or a column of fold labels
    #[arg(long, default_value = "loo")]
    folds: String,
    /// Seeds the shuffle
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    model: ModelArguments,
}

impl Arguments {
    pub fn answer(self) -> Result<Evidence> {
        let Self { sigma, folds, seed, model } = self;
        let folds = folds.parse().map_or_else(|_| Folds::from_word(&folds), Folds::Count);
        model.build()?.evidence(&EvidenceOptions { sigma, folds, seed })
    }
}
