//! `riata fit`

use std::sync::Arc;

use clap::Args;
use riata::{Answer, Error, Field, Fit, FitOptions, PerColumn, Result, Robust, Solver, TableOptions, Warning};

use crate::arguments::{ModelArguments, PerColumnArguments, word};
use crate::output::SaveArguments;
use crate::plots::PlotArguments;

const EXAMPLES: &str = "\
Examples:
  riata fit houses.csv 'price ~ area + town'
  riata fit houses.csv 'price ~ area + town' --robust HC3 --influence
  riata fit houses.csv 'garden ~ area + town' --family binomial --profile --exponentiate
  riata fit houses.csv 'price ~ . - id' --alpha 0.1 --l1-ratio 0.5 --save model.json
  riata fit houses.csv 'price ~ . - id' --alpha 0.1 --lower 0 --penalty-factor area=0";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// The strength of the penalty
    #[arg(long, value_name = "NUMBER", default_value_t = 0.0, allow_hyphen_values = true)]
    alpha: f64,
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso
    #[arg(long, value_name = "NUMBER", default_value_t = 1.0, allow_hyphen_values = true)]
    l1_ratio: f64,
    /// How to solve it
    #[arg(long, value_name = "NAME", default_value = "auto", value_parser = word::<Solver>())]
    solver: Solver,
    #[command(flatten)]
    inference: InferenceArguments,
    #[command(flatten)]
    per_column: PerColumnArguments,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    save: SaveArguments,
    #[command(flatten)]
    plot: PlotArguments<Fit>,
}

#[derive(Args)]
#[command(next_help_heading = "Without a penalty")]
struct InferenceArguments {
    /// Standard errors for least squares that hold when the noise varies from row to row
    #[arg(long, value_name = "KIND", value_parser = word::<Robust>())]
    robust: Option<Robust>,
    /// Firth's correction, which keeps binomial and Poisson estimates finite under separation
    #[arg(long)]
    firth: bool,
    /// The confidence level of intervals [default: 0.95]
    #[arg(long, value_name = "NUMBER", allow_hyphen_values = true)]
    level: Option<f64>,
    /// Give estimates and intervals as ratios, such as odds ratios
    #[arg(long)]
    exponentiate: bool,
    /// Add profile-likelihood intervals
    #[arg(long, conflicts_with_all = ["robust", "firth"])]
    profile: bool,
    /// Add a likelihood-ratio test of each term
    #[arg(long, conflicts_with_all = ["robust", "firth"])]
    likelihood_ratio_tests: bool,
    /// Add each row's residual, leverage and Cook's distance
    #[arg(long)]
    influence: bool,
}

/// A fit, and whatever else the flags asked about it.
pub struct Report {
    fit: Fit,
    /// The table, if a flag said how it should be.
    table: Option<(TableOptions, Arc<dyn Answer>)>,
    additions: Vec<(&'static str, Arc<dyn Answer>)>,
}

impl Arguments {
    pub fn answer(self) -> Result<Report> {
        let Self { alpha, l1_ratio, solver, inference, per_column, model, save, plot } = self;
        let InferenceArguments { robust, firth, level, exponentiate, profile, likelihood_ratio_tests, influence } =
            inference;
        let per_column = PerColumn::from(per_column);
        if (profile || likelihood_ratio_tests || influence) && (alpha != 0.0 || per_column != PerColumn::default()) {
            return Err(Error::Model(
                "--profile, --likelihood-ratio-tests and --influence describe the unpenalised fit of every column; \
                 leave out --alpha, --penalty-factor, --lower and --upper"
                    .into(),
            ));
        }
        let save = save.checked(&model)?;
        plot.check(&model, save.as_deref())?;
        let model = model.build()?;
        let fit = model.fit(&FitOptions { alpha, l1_ratio, per_column, solver, robust, firth })?;
        let options = TableOptions { level: level.unwrap_or(TableOptions::default().level), exponentiate };
        let mut report = Report { fit, table: None, additions: Vec::new() };
        if level.is_some() || exponentiate {
            report.table = Some((options, Arc::new(report.fit.table(&options)?)));
        }
        if profile {
            report.additions.push(("profile", Arc::new(model.profile(&options)?)));
        }
        if likelihood_ratio_tests {
            report.additions.push(("likelihood_ratio_tests", Arc::new(model.likelihood_ratio_tests()?)));
        }
        if influence {
            report.additions.push(("influence", Arc::new(model.influence()?)));
        }
        save.map(|path| report.fit.save(path)).transpose()?;
        plot.draw(&report.fit, &model, level)?;
        Ok(report)
    }
}

impl Answer for Report {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.fit.fields();
        fields.extend(self.table.iter().map(|(_, table)| ("table", Field::Answer(table.clone()))));
        fields.extend(self.additions.iter().map(|(name, answer)| (*name, Field::Answer(answer.clone()))));
        fields
    }

    fn warnings(&self) -> Vec<Warning> {
        self.fit.warnings()
    }

    fn summary(&self, rows: usize) -> String {
        let tailored = self.table.as_ref().and_then(|(options, _)| self.fit.summary_with(rows, options).ok());
        let mut parts = vec![tailored.unwrap_or_else(|| self.fit.summary(rows))];
        parts.extend(self.additions.iter().map(|(_, answer)| answer.summary(rows)));
        parts.join("\n\n")
    }
}
