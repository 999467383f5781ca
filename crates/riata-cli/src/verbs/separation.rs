//! `riata separation`

use clap::Args;
use riata::{Result, Separation};

use crate::arguments::ModelArguments;

const EXAMPLES: &str = "\
Examples:
  riata separation houses.csv 'garden ~ . - id' --family binomial
  riata separation houses.csv 'rooms ~ town' --family poisson --json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
}

impl Arguments {
    pub fn answer(self) -> Result<Separation> {
        self.model.build()?.separation()
    }
}
