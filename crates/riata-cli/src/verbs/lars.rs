//! `riata lars`

use clap::Args;
use riata::{Lars, LarsMethod, LarsOptions, Result};

use crate::arguments::{ModelArguments, word};
use crate::plots::PlotArguments;

const EXAMPLES: &str = "\
Examples:
  riata lars houses.csv 'price ~ . - id'
  riata lars houses.csv 'price ~ . - id' --method lar --sigma 0.3 --json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// With lasso a column leaves when its coefficient reaches zero; with lar columns only enter
    #[arg(long, value_name = "NAME", default_value = "lasso", value_parser = word::<LarsMethod>())]
    method: LarsMethod,
    /// The noise's standard deviation, for Cp, AIC and BIC [default: estimated]
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    sigma: Option<f64>,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    plot: PlotArguments<Lars>,
}

impl Arguments {
    pub fn answer(self) -> Result<Lars> {
        let Self { method, sigma, model, plot } = self;
        plot.of(model, |model| model.lars(&LarsOptions { method, sigma }))
    }
}
