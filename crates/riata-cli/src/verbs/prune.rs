//! `riata prune`

use clap::Args;
use riata::{PruneOptions, Pruned, Result};

use crate::arguments::ModelArguments;

const EXAMPLES: &str = "\
Examples:
  riata prune houses.csv 'price ~ . - id'
  riata prune houses.csv '~ . - id - price' --threshold 10 --keep area";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The largest VIF that may stay; inf removes exact dependencies alone
    #[arg(long, value_name = "NUMBER", default_value_t = PruneOptions::default().threshold, allow_hyphen_values = true)]
    threshold: f64,
    /// A term never to drop; repeatable
    #[arg(long, value_name = "TERM")]
    keep: Vec<String>,
    #[command(flatten)]
    model: ModelArguments,
}

impl Arguments {
    pub fn answer(self) -> Result<Pruned> {
        let Self { threshold, keep, model } = self;
        model.build()?.prune(&PruneOptions { threshold, keep })
    }
}
