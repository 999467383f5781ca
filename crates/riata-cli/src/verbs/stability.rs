//! `riata stability`

use clap::Args;
use riata::{Result, Stability, StabilityOptions};

use crate::arguments::{ModelArguments, PerColumnArguments};
use crate::plots::PlotArguments;

const EXAMPLES: &str = "\
Examples:
  riata stability houses.csv 'price ~ . - id'
  riata stability houses.csv 'price ~ . - id' --l1-ratio 0.5 --subsamples 200 --seed 1";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The lasso's share of the penalty, above 0
    #[arg(long, value_name = "NUMBER", default_value_t = 1.0, allow_hyphen_values = true)]
    l1_ratio: f64,
    /// How many half-samples to fit
    #[arg(long, value_name = "N", default_value_t = StabilityOptions::default().subsamples)]
    subsamples: usize,
    /// Seeds the halving
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The strengths to select at, with commas between [default: 20, down to where noise is selected]
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', allow_hyphen_values = true)]
    alphas: Option<Vec<f64>>,
    /// The frequency from which a column counts as selected
    #[arg(long, value_name = "NUMBER", default_value_t = StabilityOptions::default().threshold, allow_hyphen_values = true)]
    threshold: f64,
    #[command(flatten)]
    per_column: PerColumnArguments,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    plot: PlotArguments<Stability>,
}

impl Arguments {
    pub fn answer(self) -> Result<Stability> {
        let Self { l1_ratio, subsamples, seed, alphas, threshold, per_column, model, plot } = self;
        let per_column = per_column.into();
        plot.of(model, |model| {
            model.stability(&StabilityOptions { l1_ratio, subsamples, seed, alphas, threshold, per_column })
        })
    }
}
