//! `riata mode`

use clap::Args;
use riata::{Fit, Result};

use crate::arguments::ModelArguments;
use crate::output::SaveArguments;
use crate::priors::PriorArguments;

const EXAMPLES: &str = "\
Examples:
  riata mode houses.csv 'garden ~ area + town' --family binomial --prior 'cauchy(0, 2.5)'
  riata mode houses.csv 'price ~ area + town' --prior area='normal(2, 0.5)' --sigma 20";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    priors: PriorArguments,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    save: SaveArguments,
}

impl Arguments {
    pub fn answer(self) -> Result<Fit> {
        let (priors, save) = (self.priors.build()?, self.save.checked(&self.model)?);
        let mode = self.model.build()?.mode(&priors)?;
        save.map(|path| mode.save(path)).transpose()?;
        Ok(mode)
    }
}
