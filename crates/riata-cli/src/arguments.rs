//! The arguments that several verbs share.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use riata::stream::Files;
use riata::table::{DecimalMark, Format, ReadOptions, TableFile};
use riata::{
    ByColumn, CodingRule, Likelihood, Model, ModelOptions, PerColumn, PerRow, Result, Roles, Standardize, Word,
};

/// Parses an option's word, and lists the choices in `--help`.
pub fn word<W: Word + Send + Sync>() -> impl TypedValueParser<Value = W> {
    PossibleValuesParser::new(W::WORDS.iter().map(|(word, _)| *word)).try_map(|word| W::from_word(&word))
}

/// A file, and how to read it.
#[derive(Args)]
#[command(next_help_heading = "Reading the file")]
pub struct TableArguments {
    /// A CSV, TSV, Parquet, Arrow, xlsx or svmlight file, which may be gzipped; - is standard input
    #[arg(help_heading = None::<&str>)]
    file: PathBuf,
    /// csv, parquet, ipc, xlsx or svmlight [default: what the file shows]
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
    /// The sheet of a workbook [default: the only one with a table]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The character between cells [default: whichever fits]
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<char>,
    /// The decimal mark, point or comma [default: whichever fits]
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// The file's encoding, such as windows-1252 [default: what the file shows]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The cells that are missing besides empty ones [default: NA, #N/A and the like]
    #[arg(long, value_name = "WORDS", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Option<Vec<String>>,
}

impl TableArguments {
    pub fn file(&self) -> &Path {
        &self.file
    }

    fn split(self, empty_rows: bool) -> (PathBuf, ReadOptions) {
        let Self { file, format, sheet, delimiter, decimal, encoding, missing } = self;
        (file, ReadOptions { format, sheet, delimiter, decimal, encoding, missing, empty_rows })
    }

    /// The file or, for a folder or a pattern, all that it stands for.
    fn open_all(self) -> Result<Files> {
        if self.file == Path::new("-") {
            return self.open(false).map(Files::from);
        }
        let (path, options) = self.split(false);
        Files::open(path, &options)
    }

    pub fn open(self, empty_rows: bool) -> Result<TableFile> {
        let (file, options) = self.split(empty_rows);
        match file.to_str() {
            Some("-") => TableFile::from_reader(std::io::stdin(), &options),
            _ => TableFile::open(&file, &options),
        }
    }
}

/// A file, a formula and a likelihood.
#[derive(Args)]
pub struct ModelArguments {
    #[command(flatten)]
    table: TableArguments,
    /// An R formula, such as 'price ~ . - id'
    #[arg(help_heading = None::<&str>)]
    formula: String,
    /// Read the rows in batches, in memory that does not grow with them [default: if they would not fit, or FILE is a
    /// folder or a pattern]
    #[arg(long, help_heading = "Reading the file", value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    stream: Option<bool>,
    /// gaussian, binomial, poisson, gamma or negative_binomial
    #[arg(long, help_heading = "Model", value_name = "NAME", default_value = "gaussian")]
    family: String,
    /// For binomial: logit, probit or cloglog [default: the family's usual link]
    #[arg(long, help_heading = "Model", value_name = "NAME")]
    link: Option<String>,
    /// The value of a binomial response that counts as 1
    #[arg(long, help_heading = "Model", value_name = "VALUE", allow_hyphen_values = true)]
    event: Option<String>,
    /// The shape of a negative binomial [default: estimated]
    #[arg(long, help_heading = "Model", value_name = "NUMBER", allow_hyphen_values = true)]
    theta: Option<f64>,
    /// Prior weights, which divide a row's variance
    #[arg(long, help_heading = "Model", value_name = "COLUMN")]
    weights: Option<String>,
    /// How many times each row occurs
    #[arg(long, help_heading = "Model", value_name = "COLUMN")]
    frequency: Option<String>,
    /// A known part of the linear predictor
    #[arg(long, help_heading = "Model", value_name = "COLUMN")]
    offset: Option<String>,
    /// Whether penalties apply per standard deviation of each column
    #[arg(long, help_heading = "Model", value_name = "RULE", default_value = "true")]
    #[arg(value_parser = word::<Standardize>())]
    standardize: Standardize,
    /// Which levels of a factor get a column
    #[arg(long, help_heading = "Model", value_name = "RULE", default_value = "auto")]
    #[arg(value_parser = word::<CodingRule>())]
    coding: CodingRule,
}

impl ModelArguments {
    pub fn file(&self) -> &Path {
        self.table.file()
    }

    pub fn build(self) -> Result<Model> {
        let Self {
            table,
            formula,
            stream,
            family,
            link,
            event,
            theta,
            weights,
            frequency,
            offset,
            standardize,
            coding,
        } = self;
        let [weights, frequency, offset] = [weights, frequency, offset].map(|name| name.map(PerRow::Column));
        let (likelihood, roles) = (Likelihood { family, link, event, theta }, Roles { weights, frequency, offset });
        let (options, observer) =
            (ModelOptions { likelihood, roles, standardize, coding }, crate::progress::observer());
        let model = table.open_all()?.model(&formula, &options, stream, observer.as_deref())?;
        model.origin().caution().into_iter().for_each(crate::progress::warn);
        Ok(observer.into_iter().fold(model, Model::observed))
    }
}

/// Penalty factors and bounds.
#[derive(Args)]
#[command(next_help_heading = "Per column (VALUES is one number, one for each column, or NAME=NUMBER; repeatable)")]
pub struct PerColumnArguments {
    /// Multiplies a column's penalty: 0 leaves it free and inf leaves it out
    #[arg(long, value_name = "VALUES", value_parser = by_column, allow_hyphen_values = true)]
    penalty_factor: Vec<ByColumn>,
    /// The least a coefficient may be
    #[arg(long, value_name = "VALUES", value_parser = by_column, allow_hyphen_values = true)]
    lower: Vec<ByColumn>,
    /// The most a coefficient may be
    #[arg(long, value_name = "VALUES", value_parser = by_column, allow_hyphen_values = true)]
    upper: Vec<ByColumn>,
}

impl From<PerColumnArguments> for PerColumn {
    fn from(PerColumnArguments { penalty_factor, lower, upper }: PerColumnArguments) -> Self {
        let merge = |mut all: ByColumn, more: ByColumn| {
            all.values.extend(more.values);
            all.named.extend(more.named);
            all
        };
        let [penalty_factor, lower, upper] =
            [penalty_factor, lower, upper].map(|given| given.into_iter().fold(ByColumn::default(), merge));
        Self { penalty_factor, lower, upper }
    }
}

/// Names may hold commas and equals signs, so each has an option to itself and ends at the last sign.
fn by_column(text: &str) -> Result<ByColumn, String> {
    let number = |text: &str| text.trim().parse().map_err(|_| format!("`{}` is not a number", riata::printable(text)));
    Ok(match text.rsplit_once('=') {
        Some((name, value)) => [(name, number(value)?)].into(),
        None => text.split(',').map(number).collect::<Result<Vec<f64>, _>>()?.into(),
    })
}
