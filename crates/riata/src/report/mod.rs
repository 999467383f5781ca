//! How results show themselves: as named fields, which become JSON and Python attributes, and as text.

mod coefficients;
mod grid;
mod json;
mod phrases;

use std::any::Any;
use std::sync::Arc;

use riata_core::{Coefficients, Family, Names};

pub(crate) use self::coefficients::coefficients;
pub(crate) use self::grid::Grid;
pub(crate) use self::phrases::{count, explained, heading, number, penalty_name, some_of, spaced};
use crate::Origin;

/// The number of rows that keeps a summary's longest table readable.
pub const SUMMARY_ROWS: usize = 25;

/// The result of a question to a [`Model`](crate::Model).
pub trait Answer: Any + Send + Sync {
    /// Every attribute, under the name that it has in JSON and in Python. Nothing large is copied or computed.
    fn fields(&self) -> Vec<(&'static str, Field<'_>)>;

    /// Text for a terminal, whose longest table has at most about `rows` rows; see [`SUMMARY_ROWS`].
    fn summary(&self, rows: usize) -> String;

    /// The fields as one object, at full precision, with `"inf"`, `"-inf"` and `"nan"` for numbers that JSON lacks.
    fn to_json(&self) -> String {
        json::text(&Field::Map(self.fields()))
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
    /// A number.
    Number(f64),
    /// A word or a name.
    Text(&'a str),
    /// A vector.
    Numbers(&'a [f64]),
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
}

/// The fields that every result starts with.
pub(crate) fn origin_fields(origin: &Origin, family: Family) -> Vec<(&'static str, Field<'_>)> {
    let dropped = origin.dropped_rows().by_column.iter().map(|(name, rows)| (name.as_str(), Field::Count(*rows)));
    vec![
        ("formula", origin.formula().map_or(Field::Absent, Field::Text)),
        ("family", Field::Text(family.name())),
        ("link", Field::Text(family.link_name())),
        ("event", origin.event().map_or(Field::Absent, Field::Text)),
        ("dropped_rows", Field::Map(dropped.collect())),
    ]
}
