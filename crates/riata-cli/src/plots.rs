//! `--plot`, and its options.

use std::marker::PhantomData;
use std::path::{Path, PathBuf, absolute};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use riata::{Error, Model, Per, Plot, PlotKind, PlotOptions, Plots, Result, Word};

use crate::arguments::{ModelArguments, word};
use crate::output::check_writable;

/// How a `T` is to be drawn.
#[derive(Args)]
#[command(next_help_heading = "Plot")]
pub struct PlotArguments<T: Plots> {
    /// Draw the result in an SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// What to draw [default: the first that applies]
    #[arg(long, value_name = "KIND", requires = "plot", value_parser = kind(T::KINDS))]
    plot_kind: Option<PlotKind>,
    /// A column or factor to show; repeatable [default: the most telling]
    #[arg(long, value_name = "NAME", requires = "plot", allow_hyphen_values = true)]
    plot_column: Vec<String>,
    /// Show coefficients per standard deviation of their columns, or per unit
    #[arg(long, value_name = "CHANGE", requires = "plot", default_value = "sd", value_parser = word::<Per>())]
    plot_per: Per,
    /// From 320 to 4000
    #[arg(long, value_name = "PIXELS", requires = "plot", default_value_t = PlotOptions::default().width)]
    plot_width: usize,
    #[arg(skip)]
    result: PhantomData<T>,
}

fn kind(kinds: &[PlotKind]) -> impl TypedValueParser<Value = PlotKind> + use<> {
    PossibleValuesParser::new(kinds.iter().map(|kind| kind.word())).try_map(|word| PlotKind::from_word(&word))
}

impl<T: Plots> PlotArguments<T> {
    fn options(&self) -> PlotOptions<'_> {
        let (kind, per, width) = (self.plot_kind, self.plot_per, self.plot_width);
        PlotOptions { kind, columns: self.plot_column.clone(), per, width, ..PlotOptions::default() }
    }

    /// Refuses now what would fail after a long fit, or replace the input or the model that is `saved`.
    pub fn check(&self, model: &ModelArguments, saved: Option<&Path>) -> Result<()> {
        let Some(path) = &self.plot else { return Ok(()) };
        if saved.is_some_and(|saved| absolute(saved).ok() == absolute(path).ok()) {
            return Err(Error::Model("--plot and --save name the same file; give each its own".into()));
        }
        self.options().kind_of::<T>()?;
        check_writable("--plot", path, model)?;
        Plot::check_path(path)
    }

    /// Writes the plot, if one is wanted, with any intervals at `level`.
    pub fn draw(&self, result: &T, model: &Model, level: Option<f64>) -> Result<()> {
        let (Some(path), options) = (&self.plot, self.options()) else { return Ok(()) };
        let (data, level) = (Some(model.into()), level.unwrap_or(options.level));
        result.plot(&PlotOptions { data, level, ..options })?.save(path)
    }

    /// Asks a question of the model, and draws its answer.
    pub fn of(&self, model: ModelArguments, question: impl FnOnce(&Model) -> Result<T>) -> Result<T> {
        self.check(&model, None)?;
        let model = model.build()?;
        let result = question(&model)?;
        self.draw(&result, &model, None).map(|()| result)
    }
}
