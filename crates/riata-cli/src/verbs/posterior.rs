//! `riata posterior`

use clap::Args;
use riata::{Method, Posterior, PosteriorOptions, Result};

use crate::arguments::{ModelArguments, word};
use crate::output::SaveArguments;
use crate::plots::PlotArguments;
use crate::priors::PriorArguments;

const EXAMPLES: &str = "\
Examples:
  riata posterior houses.csv 'price ~ area + town' --loo --save model.json
  riata posterior houses.csv 'price ~ area + town' --prior area='normal(2, 0.5)' --sigma 'half_cauchy(30)'
  riata posterior houses.csv 'garden ~ area + town' --family binomial --prior 'cauchy(0, 2.5)'
  riata posterior houses.csv 'garden ~ area + town' --family binomial --method laplace";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// How to compute it; auto is never an approximation
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = word::<Method>())]
    method: Method,
    /// The probability of each interval
    #[arg(long, value_name = "NUMBER", default_value_t = 0.95, allow_hyphen_values = true)]
    level: f64,
    /// Add leave-one-out cross-validation
    #[arg(long)]
    loo: bool,
    /// The number of chains
    #[arg(long, value_name = "N", default_value_t = 4)]
    chains: usize,
    /// The draws in each chain, after warm-up
    #[arg(long, value_name = "N", default_value_t = 1000)]
    draws: usize,
    /// Seeds the draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    priors: PriorArguments,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    save: SaveArguments,
    #[command(flatten)]
    plot: PlotArguments<Posterior>,
}

impl Arguments {
    pub fn answer(self) -> Result<Posterior> {
        let Self { method, level, loo, chains, draws, seed, priors, model, save, plot } = self;
        let save = save.checked(&model)?;
        plot.check(&model, save.as_deref())?;
        // The command has its own bar.
        let options = PosteriorOptions { priors: priors.build()?, method, chains, draws, seed, progress: false };
        let model = model.build()?;
        let posterior = model.posterior(&options)?.showing(level, loo)?;
        save.map(|path| posterior.save(path)).transpose()?;
        plot.draw(&posterior, &model, Some(level))?;
        Ok(posterior)
    }
}
