//! `riata cv`

use clap::Args;
use riata::{Cv, CvOptions, Folds, Labelling, Loss, Result};

use crate::arguments::{ModelArguments, PerColumnArguments, word};
use crate::output::SaveArguments;
use crate::plots::PlotArguments;

const EXAMPLES: &str = "\
Examples:
  riata cv houses.csv 'price ~ . - id' --l1-ratio 0.1,0.5,1 --save model.json
  riata cv houses.csv 'price ~ . - id' --l1-ratio 0 --folds loo
  riata cv houses.csv 'price ~ . - id' --folds 5 --groups town";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The lasso's share of the penalty, or several to search: 0 is ridge and 1 is the lasso
    #[arg(long, value_name = "NUMBERS", default_value = "1", value_delimiter = ',', allow_hyphen_values = true)]
    l1_ratio: Vec<f64>,
    /// The strengths to search, with commas between [default: 100 that span the useful range]
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',', allow_hyphen_values = true)]
    alphas: Option<Vec<f64>>,
    /// A number of folds, loo for leave-one-out, or a column of fold labels
    #[arg(long, default_value = "10")]
    folds: String,
    /// Keeps rows with the same value here in one fold
    #[arg(long, value_name = "COLUMN")]
    groups: Option<String>,
    /// What is minimised
    #[arg(long, value_name = "NAME", default_value = "deviance", value_parser = word::<Loss>())]
    loss: Loss,
    /// Seeds the shuffle
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Make --save keep the one-standard-error fit, and not the best
    #[arg(long, requires = "save")]
    one_se: bool,
    #[command(flatten)]
    per_column: PerColumnArguments,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    save: SaveArguments,
    #[command(flatten)]
    plot: PlotArguments<Cv>,
}

impl Arguments {
    pub fn answer(self) -> Result<Cv> {
        let Self { l1_ratio: l1_ratios, alphas, folds, groups, loss, seed, one_se, per_column, model, save, plot } =
            self;
        let save = save.checked(&model)?;
        plot.check(&model, save.as_deref())?;
        let folds = folds.parse().map_or_else(|_| Folds::from_word(&folds), Folds::Count);
        let (groups, per_column) = (groups.map(Labelling::Column), per_column.into());
        let model = model.build()?;
        let cv = model.cv(&CvOptions { l1_ratios, alphas, folds, groups, loss, seed, per_column })?;
        save.map(|path| if one_se { cv.one_se() } else { cv.best() }.save(path)).transpose()?;
        plot.draw(&cv, &model, None)?;
        Ok(cv)
    }
}
