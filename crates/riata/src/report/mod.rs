//! How results show themselves: as named fields, which become JSON and Python attributes, and as text.

mod bytes;
mod coefficients;
mod dependencies;
mod estimates;
mod grid;
mod json;
mod phrases;
mod priors;
mod subject;
mod warning;

use std::any::Any;
use std::sync::Arc;

use riata_core::{Coefficients, Names, Result};

pub use self::bytes::Portable;
pub(crate) use self::coefficients::coefficients;
pub(crate) use self::dependencies::Dependencies;
pub(crate) use self::estimates::{Estimates, test_field, test_fields, tests};
pub(crate) use self::grid::Grid;
pub(crate) use self::phrases::{
    count, explained, foremost, names_of, not_shown, number, paragraph, penalty_name, pvalue, some_of, spaced,
};
pub(crate) use self::priors::{priors_field, priors_table};
pub(crate) use self::subject::{Subject, clipped, origin_fields};
pub use self::warning::{Warning, WarningKind};

/// The number of rows that keeps a summary's longest table readable.
pub const SUMMARY_ROWS: usize = 25;

/// The most numbers of a matrix that JSON has unasked.
const LARGEST_IN_JSON: usize = 1_000_000;

/// The result of a question to a [`Model`](crate::Model).
pub trait Answer: Any + Send + Sync {
    /// Every attribute, under the name that it has in JSON and in Python. Nothing large is copied or computed.
    fn fields(&self) -> Vec<(&'static str, Field<'_>)>;

    /// Text for a terminal, whose longest table has at most about `rows` rows; see [`SUMMARY_ROWS`].
    fn summary(&self, rows: usize) -> String;

    /// The summary for a front end that lays out tables itself. Each cell follows a tab and the side that it is aligned
    /// to, `l` or `r`; no other text has a tab.
    fn summary_in_cells(&self, rows: usize) -> String {
        grid::in_cells(|| self.summary(rows))
    }

    /// What a user must hear of before relying on the result. The summary says it too.
    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }

    /// Why the result lacks fields that others of its kind have, if it does.
    fn why_fields_lack(&self) -> Option<String> {
        None
    }

    /// The fields, and last the warnings' messages.
    fn attributes(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.fields();
        fields.push(("warnings", Field::lazy(|| Field::strings(self.warnings().into_iter().map(|each| each.message)))));
        fields
    }

    /// The attributes as one object, at full precision, with `"inf"`, `"-inf"` and `"nan"` for numbers that JSON lacks.
    fn to_json(&self) -> String {
        json::text(&Field::Map(self.attributes()))
    }
}

/// The value of an attribute of an [`Answer`].
pub enum Field<'a> {
    /// No value.
    Absent,
    /// True or false.
    Flag(bool),
    /// A whole number.
    Count(usize),
    /// A whole number that may be negative.
    Signed(i64),
    /// A number.
    Number(f64),
    /// A word or a name.
    Text(&'a str),
    /// A vector.
    Numbers(&'a [f64]),
    /// Text that was made for the occasion.
    String(String),
    /// A vector that was made for the occasion.
    Vector(Vec<f64>),
    /// A matrix row by row, with its numbers of rows and columns.
    Matrix(Vec<f64>, [usize; 2]),
    /// A vector of counts, or of positions counting from 0.
    Indices(&'a [usize]),
    /// The names of columns.
    Names(&'a Names),
    /// A matrix with a row for each alpha.
    Coefficients(&'a Coefficients),
    /// Values in order.
    List(Vec<Field<'a>>),
    /// Values by name, in order.
    Map(Vec<(&'a str, Field<'a>)>),
    /// A result within this one.
    Answer(Arc<dyn Answer>),
    /// A value that is computed when it is read.
    Lazy {
        /// Makes the value.
        compute: Box<dyn Fn() -> Result<Field<'a>> + Send + 'a>,
        /// Whether JSON has it. A very large value is `null` there, as is one that cannot be computed.
        is_in_json: bool,
    },
}

impl<'a> Field<'a> {
    /// The value as [`Answer::to_json`] writes it.
    pub fn to_json(&self) -> String {
        json::text(self)
    }

    pub(crate) fn lazy(compute: impl Fn() -> Self + Send + 'a) -> Self {
        Self::Lazy { compute: Box::new(move || Ok(compute())), is_in_json: true }
    }

    pub(crate) fn lazy_matrix(shape: [usize; 2], values: impl Fn() -> Result<Vec<f64>> + Send + 'a) -> Self {
        Self::fallible(shape[0].saturating_mul(shape[1]), move || Ok(Self::Matrix(values()?, shape)))
    }

    /// A value of about `size` numbers.
    pub(crate) fn fallible(size: usize, compute: impl Fn() -> Result<Self> + Send + 'a) -> Self {
        Self::Lazy { compute: Box::new(compute), is_in_json: size <= LARGEST_IN_JSON }
    }

    pub(crate) fn strings(texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::List(texts.into_iter().map(|text| Self::String(text.into())).collect())
    }

    pub(crate) fn texts(texts: &'a [String]) -> Self {
        Self::lazy(|| Self::List(texts.iter().map(|text| Self::Text(text)).collect()))
    }

    /// The names of some columns.
    pub(crate) fn columns(names: &'a Names, columns: &'a [usize]) -> Self {
        Self::lazy(|| Self::strings(columns.iter().map(|&column| names.get(column))))
    }

    pub(crate) fn optional(number: Option<f64>) -> Self {
        number.map_or(Self::Absent, Self::Number)
    }
}
