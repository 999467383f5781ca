//! `riata vif`

use clap::Args;
use riata::{Result, Vif};

use crate::arguments::ModelArguments;

const EXAMPLES: &str = "\
Examples:
  riata vif houses.csv 'price ~ . - id'
  riata vif houses.csv '~ area + rooms + roof + town' --json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
}

impl Arguments {
    pub fn answer(self) -> Result<Vif> {
        self.model.build()?.vif()
    }
}
