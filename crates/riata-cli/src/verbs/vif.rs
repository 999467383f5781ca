//! `riata vif`

use clap::Args;
use riata::{Result, Vif};

use crate::arguments::ModelArguments;
use crate::plots::PlotArguments;

const EXAMPLES: &str = "\
Examples:
  riata vif houses.csv 'price ~ . - id' --plot vif.svg
  riata vif houses.csv '~ area + rooms + roof + town' --json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    plot: PlotArguments<Vif>,
}

impl Arguments {
    pub fn answer(self) -> Result<Vif> {
        self.plot.of(self.model, |model| model.vif())
    }
}
