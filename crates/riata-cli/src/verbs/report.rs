//! `riata report`

use std::path::PathBuf;

use clap::Args;
use riata::{Folds, Labelling, Report, ReportOptions, Result};

use crate::arguments::ModelArguments;
use crate::output::check_writable;
use crate::priors::PriorArguments;

const EXAMPLES: &str = "\
Examples:
  riata report houses.csv 'price ~ . - id' -o report.html
  riata report houses.csv 'garden ~ area + age' --family binomial --folds 4 --groups town -o report.html";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The HTML page to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// A number of folds, at least 3, or a column of fold labels
    #[arg(long, default_value = "10")]
    folds: String,
    /// Keeps rows with the same value here in one fold
    #[arg(long, value_name = "COLUMN")]
    groups: Option<String>,
    /// The lasso's share of the elastic net's penalty
    #[arg(long, value_name = "NUMBER", default_value_t = ReportOptions::default().l1_ratio, allow_hyphen_values = true)]
    l1_ratio: f64,
    /// Seeds the folds and the draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    priors: PriorArguments,
    #[command(flatten)]
    model: ModelArguments,
}

impl Arguments {
    pub fn answer(self) -> Result<Report> {
        let Self { output, folds, groups, l1_ratio, seed, priors, model } = self;
        check_writable("--output", &output, &model)?;
        let folds = folds.parse().map_or_else(|_| Folds::from_word(&folds), Folds::Count);
        let options =
            ReportOptions { folds, groups: groups.map(Labelling::Column), l1_ratio, priors: priors.build()?, seed };
        let report = model.build()?.report(&options)?;
        report.save(output).map(|()| report)
    }
}
