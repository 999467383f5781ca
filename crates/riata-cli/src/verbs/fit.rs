//! `riata fit`

use clap::Args;
use riata::{Fit, FitOptions, Result, Solver};

use crate::arguments::{ModelArguments, PerColumnArguments, word};

const EXAMPLES: &str = "\
Examples:
  riata fit houses.csv 'price ~ area + town'
  riata fit houses.csv 'price ~ . - id' --alpha 0.1 --l1-ratio 0.5
  riata fit houses.csv 'price ~ . - id' --alpha 0.1 --lower 0 --penalty-factor area=0";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The strength of the penalty
    #[arg(long, value_name = "NUMBER", default_value_t = 0.0, allow_hyphen_values = true)]
    alpha: f64,
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso
    #[arg(long, value_name = "NUMBER", default_value_t = 1.0, allow_hyphen_values = true)]
    l1_ratio: f64,
    /// How to solve it
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = word::<Solver>())]
    solver: Solver,
    #[command(flatten)]
    per_column: PerColumnArguments,
    #[command(flatten)]
    model: ModelArguments,
}

impl Arguments {
    pub fn answer(self) -> Result<Fit> {
        let Self { alpha, l1_ratio, solver, per_column, model } = self;
        model.build()?.fit(&FitOptions { alpha, l1_ratio, per_column: per_column.into(), solver })
    }
}
