//! `riata predict`

mod layout;

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use rayon::prelude::*;
use riata::table::{Format, Part, Table, Wanted};
use riata::{Error, OutputFile, PerRow, PredictOptions, Result, SavedModel, Scale, Unseen};

use self::layout::{Layout, Style};
use crate::Failure;
use crate::arguments::{TableArguments, word};
use crate::output::refuse_input;

const EXAMPLES: &str = "\
Examples:
  riata fit houses.csv 'price ~ area + town' --save model.json
  riata predict model.json new-houses.csv
  riata predict model.json new-houses.csv --keep id --interval predictive -o prices.csv
  gzip -dc new-houses.csv.gz | riata predict model.json - --unseen nan --json

Every row gets a prediction, in order. It is NA where an input is missing.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A file written by --save, or by save in Python or Rust
    model: PathBuf,
    /// The mean response, or the linear predictor
    #[arg(long, value_name = "NAME", default_value = "response", value_parser = word::<Scale>())]
    scale: Scale,
    /// What a level that the model never saw gives: an error, NA, or the reference level's prediction
    #[arg(long, value_name = "RULE", default_value = "error", value_parser = word::<Unseen>())]
    unseen: Unseen,
    /// The rows' offset [default: the column that the model took it from]
    #[arg(long, value_name = "COLUMN")]
    offset: Option<String>,
    /// Add sd, lower and upper, of a new observation (predictive) or of the mean (confidence)
    #[arg(long, value_name = "KIND")]
    interval: Option<Interval>,
    /// The probability of each interval
    #[arg(long, value_name = "NUMBER", default_value_t = 0.95, requires = "interval", allow_hyphen_values = true)]
    level: f64,
    /// The new observations' prior weights, or a binomial's trials, for predictive intervals
    #[arg(long, value_name = "COLUMN", requires = "interval")]
    weights: Option<String>,
    /// Copy a column of the file, such as an id, before the predictions; repeatable
    #[arg(long, help_heading = "Output", value_name = "COLUMN")]
    keep: Vec<String>,
    /// Copy every column
    #[arg(long, help_heading = "Output", conflicts_with = "keep")]
    keep_all: bool,
    /// Put this before the names of the new columns
    #[arg(long, help_heading = "Output", value_name = "TEXT")]
    prefix: Option<String>,
    /// Write to a file, whole or not at all [default: standard output]
    #[arg(short, long, help_heading = "Output", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    table: TableArguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Interval {
    Predictive,
    Confidence,
}

/// What is asked of each row.
struct Question {
    model: SavedModel,
    options: PredictOptions,
    interval: Option<Interval>,
    level: f64,
    weights: Option<String>,
}

impl Arguments {
    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub fn writes_to_terminal(&self) -> bool {
        self.file().is_none() && io::stdout().is_terminal()
    }

    pub fn run(self, json: bool) -> Result<(), Failure> {
        let style = if json { Style::Json } else { Style::Csv { on_terminal: self.writes_to_terminal() } };
        let output = self.file().map(Path::to_owned);
        let Self { model, scale, unseen, offset, interval, level, weights, keep, keep_all, prefix, table, .. } = self;
        if let Some(output) = &output {
            refuse_input(output, &model)?;
            refuse_input(output, table.file())?;
        }
        let options = PredictOptions { offset: offset.map(PerRow::Column), scale, unseen };
        let question = Question { model: riata::load(model)?, options, interval, level, weights }.checked()?;
        let file = table.open(true)?;
        let kept = if keep_all { file.names().to_vec() } else { keep };
        // The features of an svmlight file are not columns that can be picked.
        let wanted = if file.format() == Format::Svmlight { Wanted::default() } else { question.wanted(&kept)? };
        let parts = file.parts(&wanted)?;
        let added = question.names().iter().map(|name| prefix.clone().unwrap_or_default() + name);
        let layout = Layout::new(style, kept, added.collect())?;

        let stream = |out: &mut (dyn Write + Send)| riata::on_threads(|| Ok(stream(parts, &question, &layout, out)))?;
        let Some(output) = output else { return stream(&mut io::stdout()) };
        let mut out = OutputFile::create(output)?;
        stream(&mut out)?;
        out.flush()?;
        Ok(out.finish()?)
    }
}

/// Each thread predicts a part while the next parts are read. Nothing is written until the first have succeeded.
fn stream(
    mut parts: impl Iterator<Item = Result<Part>> + Send,
    question: &Question,
    layout: &Layout,
    out: &mut dyn Write,
) -> Result<(), Failure> {
    let mut read = || Vec::from_iter(parts.by_ref().take(rayon::current_num_threads()));
    let text_of = |part: Result<Part>| {
        let mut text = Vec::new();
        for table in part?.tables() {
            let table = table?;
            layout.rows(&table, &question.answer(&table).map_err(|error| table.placed(error))?, &mut text)?;
        }
        Result::<_, Failure>::Ok(text)
    };
    let (mut batch, mut is_started) = (read(), false);
    while !batch.is_empty() {
        let (next, texts) = rayon::join(&mut read, || Vec::from_par_iter(batch.into_par_iter().map(text_of)));
        for text in texts {
            match text? {
                text if is_started => out.write_all(&text)?,
                text if text.is_empty() => {}
                text => {
                    layout.start(&text, out)?;
                    is_started = true;
                }
            }
        }
        batch = next;
    }
    if !is_started {
        layout.start(&[], out)?;
    }
    Ok(layout.end(out)?)
}

impl Question {
    fn checked(self) -> Result<Self> {
        let fault = match (self.interval, &self.model) {
            (Some(Interval::Confidence), SavedModel::Posterior(_)) => {
                "a posterior has no confidence intervals; use --interval predictive"
            }
            (Some(Interval::Confidence), _) if self.weights.is_some() => {
                "--weights changes predictive intervals alone; leave it out"
            }
            _ => return Ok(self),
        };
        Err(Error::Model(fault.into()))
    }

    fn names(&self) -> &'static [&'static str] {
        if self.interval.is_some() { &["prediction", "sd", "lower", "upper"] } else { &["prediction"] }
    }

    /// A kept column is read as text, which keeps an id's every digit, unless it is an input too.
    fn wanted(&self, kept: &[String]) -> Result<Wanted> {
        let Wanted { columns, mut as_text } = self.model.inputs(&self.options)?;
        let mut columns: BTreeSet<String> = columns.into_iter().flatten().collect();
        columns.extend(self.weights.clone());
        as_text.extend(kept.iter().filter(|name| columns.insert(String::clone(name))).cloned());
        Ok(Wanted { columns: Some(Vec::from_iter(columns)), as_text })
    }

    /// A column for each of [`Self::names`].
    fn answer(&self, table: &Table) -> Result<Vec<Vec<f64>>> {
        let (level, options, weights) = (self.level, &self.options, self.weights.clone().map(PerRow::Column));
        let intervals = match (self.interval, &self.model) {
            (None, model) => return Ok(vec![model.predict(table, options)?]),
            (Some(Interval::Confidence), SavedModel::Fit(fit)) => fit.confidence(table, level, options)?,
            (_, SavedModel::Fit(fit)) => fit.predictive(table, level, weights.as_ref(), options)?,
            (_, SavedModel::Posterior(posterior)) => posterior.predictive(table, level, weights.as_ref(), options)?,
        };
        Ok([&intervals.mean, &intervals.sd, &intervals.lower, &intervals.upper].map(Vec::clone).into())
    }
}
