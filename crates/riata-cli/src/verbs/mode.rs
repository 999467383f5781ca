//! `riata mode`

use clap::Args;
use riata::{Fit, Result};

use crate::arguments::ModelArguments;
use crate::output::SaveArguments;
use crate::plots::PlotArguments;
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
    #[command(flatten)]
    plot: PlotArguments<Fit>,
}

impl Arguments {
    pub fn answer(self) -> Result<Fit> {
        let (priors, save) = (self.priors.build()?, self.save.checked(&self.model)?);
        self.plot.check(&self.model, save.as_deref())?;
        let model = self.model.build()?;
        let mode = model.mode(&priors)?;
        save.map(|path| mode.save(path)).transpose()?;
        self.plot.draw(&mode, &model, None)?;
        Ok(mode)
    }
}
