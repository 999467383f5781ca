//! `riata equivalent-prior`, and its inverse `riata equivalent-penalty`

use clap::Args;
use riata::{EquivalentPenalty, Prior, Result};

use crate::arguments::ModelArguments;
use crate::priors::SlopeArguments;

const EXAMPLES: &str = "\
Examples:
  riata equivalent-prior houses.csv 'price ~ area + rooms' --alpha 0.1 --l1-ratio 0 --sigma 20
  riata equivalent-penalty houses.csv 'price ~ area + rooms' --prior 'laplace(0, 10)' --sigma 20";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The strength of the penalty
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    alpha: f64,
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso
    #[arg(long, value_name = "NUMBER", default_value_t = 1.0, allow_hyphen_values = true)]
    l1_ratio: f64,
    #[command(flatten)]
    noise: Noise,
    #[command(flatten)]
    model: ModelArguments,
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct InverseArguments {
    #[command(flatten)]
    noise: Noise,
    #[command(flatten)]
    slopes: SlopeArguments,
    #[command(flatten)]
    model: ModelArguments,
}

#[derive(Args)]
struct Noise {
    /// The noise's standard deviation; for gamma, the root of the dispersion
    #[arg(long, value_name = "NUMBER", default_value_t = 1.0, allow_hyphen_values = true)]
    sigma: f64,
}

impl Arguments {
    pub fn answer(self) -> Result<Prior> {
        self.model.build()?.equivalent_prior(self.alpha, self.l1_ratio, self.noise.sigma)
    }
}

impl InverseArguments {
    pub fn answer(self) -> Result<EquivalentPenalty> {
        let priors = self.slopes.build()?;
        self.model.build()?.equivalent_penalty(&priors, self.noise.sigma)
    }
}
