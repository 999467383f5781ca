//! `riata prior-predictive`

use clap::Args;
use riata::{PriorPredictive, PriorPredictiveOptions, Result};

use crate::arguments::ModelArguments;
use crate::priors::PriorArguments;

const EXAMPLES: &str = "\
Examples:
  riata prior-predictive houses.csv 'garden ~ area + town' --family binomial
  riata prior-predictive houses.csv 'price ~ area + town' --prior 'normal(0, 50)' --level 0.8";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The probability within each interval
    #[arg(long, value_name = "NUMBER", default_value_t = PriorPredictiveOptions::default().level)]
    level: f64,
    /// How many sets of responses to simulate
    #[arg(long, value_name = "N", default_value_t = PriorPredictiveOptions::default().draws)]
    draws: usize,
    /// The same seed gives the same draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    priors: PriorArguments,
    #[command(flatten)]
    model: ModelArguments,
}

impl Arguments {
    pub fn answer(self) -> Result<PriorPredictive> {
        let Self { level, draws, seed, priors, model } = self;
        let priors = priors.build()?;
        model.build()?.prior_predictive(&priors, &PriorPredictiveOptions { level, draws, seed })
    }
}
