//! R's model formulas, and the encoding of a table as numbers.
//!
//! ```
//! use riata::formula::{Coding, Frame, Roles, Unseen};
//! use riata::table::{Column, Table};
//!
//! let table = Table::new([
//!     ("price", Column::numbers(vec![3.5, 4.0, f64::NAN, 5.0])),
//!     ("size", Column::numbers(vec![1.0, 2.0, 3.0, 4.0])),
//!     ("colour", Column::text(["red", "green", "blue", "red"])),
//! ])?;
//! let frame = Frame::new(&"price ~ log(size) + colour".parse()?, &table, &Roles::default())?;
//! assert_eq!(frame.dropped_rows().rows, 1);
//! assert_eq!(frame.encoding().column_names(Coding::Treatment), ["log(size)", "colour[red]"]);
//!
//! let new = Table::new([("colour", Column::text([Some("green"), None])), ("size", Column::numbers(vec![1.0, 2.0]))])?;
//! let encoded = frame.encoding().encode(&new, Coding::Treatment, Unseen::Error, None)?;
//! assert_eq!(encoded.missing, [false, true]);
//! # Ok::<(), riata::Error>(())
//! ```

mod census;
mod encoding;
mod expand;
mod expression;
mod factor;
mod frame;
mod measure;
mod parser;
mod plan;
mod poly;
mod predictors;
mod recipe;
mod response;
mod roles;
mod rows;
mod saved;
mod tokens;
mod variable;

use std::fmt;
use std::str::FromStr;

use riata_core::{Error, Result};

pub use self::encoding::{Encoded, Encoding, Unseen};
use self::expand::Step;
use self::expression::Expression;
pub use self::frame::{DroppedRows, Frame, Groups};
pub(crate) use self::plan::{Plan, Survey};
pub use self::predictors::Coding;
pub(crate) use self::recipe::Recipe;
pub use self::response::BinaryResponse;
pub use self::roles::{PerRow, Roles};
use crate::table::Table;

/// A parsed formula, such as `log(price) ~ . - id + area:town`, not yet tied to a table.
#[derive(Clone, Debug)]
pub struct Formula {
    text: String,
    response: Option<Expression>,
    /// The right-hand side, in postfix order.
    steps: Vec<Step>,
    offsets: Vec<Expression>,
    intercept: bool,
}

impl Formula {
    /// Parses `text`. An error says where it goes wrong.
    pub fn parse(text: &str) -> Result<Self> {
        parser::parse(text)
    }

    /// The left-hand side, such as `log(price)`, if there is one.
    pub fn response_name(&self) -> Option<&str> {
        self.response.as_ref().map(|response| response.name.as_str())
    }

    /// This formula with nothing on its right-hand side.
    #[cfg(feature = "plot")]
    pub(crate) fn response_alone(self) -> Self {
        Self { steps: vec![Step::Nothing], offsets: Vec::new(), intercept: true, ..self }
    }

    /// Whether the model has an intercept.
    pub fn has_intercept(&self) -> bool {
        self.intercept
    }

    /// The columns of `table` that a model reads, some perhaps twice. Only the table's names matter.
    pub fn columns_used(&self, table: &Table, roles: &Roles) -> Result<Vec<String>> {
        let reserved = self.reserved(table, roles)?;
        let variables = expand::expand(self, table, &reserved)?.variables;
        let in_terms = variables.iter().flat_map(|(mention, _)| mention.columns());
        Ok(reserved.into_iter().chain(in_terms).map(String::from).collect())
    }

    /// The columns that have a role other than in a term.
    fn reserved<'a>(&'a self, table: &Table, roles: &'a Roles) -> Result<Vec<&'a str>> {
        let beside = [&roles.weights, &roles.frequency, &roles.offset].into_iter().flatten().filter_map(PerRow::column);
        let reserved = self.response.iter().chain(&self.offsets).flat_map(Expression::columns).chain(beside);
        reserved.map(|name| table.check_name(name).map(|()| name)).collect()
    }

    /// Whether a term names this column, as against taking it in by `.`.
    pub(crate) fn names(&self, column: &str) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Variable(mention) if mention.columns().contains(&column)))
    }

    /// The response alone, if the right-hand side has no term but `.`.
    pub(crate) fn without_dot(&self) -> Option<Self> {
        let mut terms =
            self.steps.iter().enumerate().filter(|(_, step)| !matches!(step, Step::Nothing | Step::Add | Step::Remove));
        let is_added_dot = |(at, step): (usize, &Step)| {
            matches!(step, Step::Dot) && !matches!(self.steps.get(at + 1), Some(Step::Remove))
        };
        (terms.next().is_some_and(is_added_dot) && terms.next().is_none() && self.offsets.is_empty())
            .then(|| Self { steps: vec![Step::Nothing], ..self.clone() })
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
