//! `riata path`

use clap::Args;
use riata::{Path, PathOptions, Result};

use crate::arguments::{ModelArguments, PerColumnArguments};
use crate::plots::PlotArguments;

const EXAMPLES: &str = "\
Examples:
  riata path houses.csv 'price ~ . - id' --plot path.svg
  riata path houses.csv 'price ~ . - id' --l1-ratio 0 --alphas 10,1,0.1 --json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso
    #[arg(long, value_name = "NUMBER", default_value_t = 1.0, allow_hyphen_values = true)]
    l1_ratio: f64,
    /// The strengths to solve, with commas between [default: 100 that span the useful range]
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', allow_hyphen_values = true)]
    alphas: Option<Vec<f64>>,
    #[command(flatten)]
    per_column: PerColumnArguments,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    plot: PlotArguments<Path>,
}

impl Arguments {
    pub fn answer(self) -> Result<Path> {
        let Self { l1_ratio, alphas, per_column, model, plot } = self;
        plot.of(model, |model| model.path(&PathOptions { l1_ratio, alphas, per_column: per_column.into() }))
    }
}
