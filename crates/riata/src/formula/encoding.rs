//! What a formula learned from one table, applied to others.

use std::str::FromStr;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use riata_core::{Buffer, Design, Error, Result};
use serde::{Deserialize, Serialize};

use super::expression::Expression;
use super::predictors::Predictors;
use super::roles::total_offset;
use super::rows::Rows;
use super::tokens::spell_name;
use super::variable::{Values, Variable};
use super::{Coding, Formula, PerRow, Roles};
use crate::table::spelling::look_alikes;
use crate::table::{MISSING, Table};
use crate::wording::{printable, quote, suggest};

/// What to do with a level that the fit never saw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unseen {
    /// Fail, naming the column, row and level.
    #[default]
    Error,
    /// Treat the row as one with a missing input.
    Nan,
    /// Use the reference level. [`Coding::Full`] has none, so there no level's effect applies.
    Baseline,
}

impl FromStr for Unseen {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "error" => Ok(Self::Error),
            "nan" => Ok(Self::Nan),
            "baseline" => Ok(Self::Baseline),
            _ => Err(Error::Model(format!("`unseen` is {}; use `error`, `nan` or `baseline`", quote(text)))),
        }
    }
}

/// The terms, levels, polynomial constants and offsets of a [`Frame`](super::Frame), without its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub(super) response: Option<String>,
    #[serde(deserialize_with = "Predictors::deserialize_checked")]
    pub(super) predictors: Predictors,
    /// The formula's `offset()` terms.
    pub(super) offsets: Vec<Expression>,
    pub(super) given_offset: Option<GivenOffset>,
}

/// How an offset beside the formula was given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GivenOffset {
    Column(String),
    Values,
}

/// A new table as numbers, with every row in place.
#[derive(Clone, Debug)]
pub struct Encoded {
    /// The columns of the fit. Rows with a missing input hold finite placeholders.
    pub design: Design,
    /// The total offset, if the fit had one.
    pub offset: Option<Buffer<f64>>,
    /// For each row, whether an input is missing, so that its prediction must be NaN.
    pub missing: Vec<bool>,
}

impl Encoding {
    pub(super) fn new(formula: &Formula, predictors: Predictors, roles: &Roles) -> Self {
        let given_offset = roles.offset.as_ref().map(|offset| match offset {
            PerRow::Column(name) => GivenOffset::Column(name.clone()),
            PerRow::Values(_) => GivenOffset::Values,
        });
        let response = formula.response_name().map(String::from);
        Self { response, predictors, offsets: formula.offsets.clone(), given_offset }
    }
    /// The formula's left-hand side, if it had one.
    pub fn response_name(&self) -> Option<&str> {
        self.response.as_deref()
    }

    /// Whether the model has an intercept, which is never a column of the design.
    pub fn has_intercept(&self) -> bool {
        self.predictors.intercept
    }

    /// Whether the model has an offset, in the formula or beside it.
    pub fn has_offset(&self) -> bool {
        !self.offsets.is_empty() || self.given_offset.is_some()
    }

    /// Whether any term has a factor. If none has, the two codings are the same.
    pub fn has_factors(&self) -> bool {
        self.predictors.variables.iter().any(Variable::is_factor)
    }

    /// Each factor's column and levels, the reference first.
    pub fn factors(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.predictors.variables.iter().filter_map(|variable| match variable {
            Variable::Factor { column, levels, .. } => Some((column.as_str(), &levels[..])),
            _ => None,
        })
    }

    /// The first two levels that are spelled nearly alike. `C()` says that a column's levels are meant as they are.
    pub(crate) fn caution(&self) -> Option<String> {
        self.predictors.variables.iter().find_map(|variable| {
            match variable {
            Variable::Factor { name, column, levels } if name == column => look_alikes(levels).map(|[first, second]| {
                format!(
                    "column {} has both {} and {}, which count as different levels; spell them alike, or write C({}) \
                     if they do differ",
                    quote(column),
                    quote(first),
                    quote(second),
                    printable(&spell_name(column))
                )
            }),
            _ => None,
        }
        })
    }

    /// The terms' names, in the design's order.
    pub fn term_names(&self) -> Vec<String> {
        self.predictors.terms.iter().map(|term| self.predictors.term_name(term)).collect()
    }

    /// The position of the term called `name`, or an error that proposes the nearest names.
    pub fn term_position(&self, name: &str) -> Result<usize> {
        let names = self.term_names();
        names.iter().position(|known| known == name).ok_or_else(|| {
            Error::Model(format!("the model has no term {}; {}", quote(name), suggest(name, &names, "terms")))
        })
    }

    /// The names of the design's columns.
    pub fn column_names(&self, coding: Coding) -> Vec<String> {
        self.predictors.column_names(coding).collect()
    }

    /// Encodes a new table, which needs only the columns of the terms and offsets, in any order.
    ///
    /// `offset` stands in for [`Roles::offset`](super::Roles::offset): it is needed if that was an array, and
    /// replaces the column if that was a name.
    pub fn encode(&self, table: &Table, coding: Coding, unseen: Unseen, offset: Option<&PerRow>) -> Result<Encoded> {
        let offset = self.resolve_offset(offset)?;
        let variables = &self.predictors.variables;
        let mut missing = vec![false; table.rows()];
        for name in self.columns_with(offset.as_ref()) {
            table.column(name)?.missing_rows().into_iter().for_each(|row| missing[row] = true);
        }
        let rows = Rows::without(table, &missing);
        rows.check_room(variables.iter().map(|variable| variable.computed(&rows)).sum())?;

        let mut values = variables.iter().map(|variable| variable.apply(&rows, unseen)).collect::<Result<Vec<_>>>()?;
        for values in &mut values {
            match (values, unseen, coding) {
                (Values::Codes(codes), Unseen::Nan, _) => {
                    missing.iter_mut().zip(codes.iter()).for_each(|(missing, &code)| *missing |= code == MISSING);
                }
                (Values::Codes(codes), Unseen::Baseline, Coding::Treatment) => {
                    *codes = codes.iter().map(|&code| if code == MISSING { 0 } else { code }).collect();
                }
                _ => {}
            }
        }
        let blocks = self.predictors.blocks(&values, table.rows())?;
        Ok(Encoded {
            design: self.predictors.design(&blocks, table.rows(), coding)?,
            offset: total_offset(&self.offsets, offset.as_ref(), &rows)?.map(|offset| rows.scatter(offset, 0.0)),
            missing,
        })
    }

    /// The columns that [`Self::encode`] reads, given the same `offset`.
    pub fn inputs(&self, offset: Option<&PerRow>) -> Result<Vec<String>> {
        Ok(self.columns_with(self.resolve_offset(offset)?.as_ref()).into_iter().map(String::from).collect())
    }

    fn columns_with<'a>(&'a self, offset: Option<&'a PerRow>) -> IndexSet<&'a str, RandomState> {
        (self.predictors.variables.iter().flat_map(Variable::columns))
            .chain(self.offsets.iter().flat_map(Expression::columns))
            .chain(offset.and_then(PerRow::column))
            .collect()
    }

    fn resolve_offset(&self, given: Option<&PerRow>) -> Result<Option<PerRow>> {
        let problem = match (&self.given_offset, given) {
            (Some(GivenOffset::Column(name)), None) => return Ok(Some(PerRow::Column(name.clone()))),
            (Some(_), Some(_)) | (None, None) => return Ok(given.cloned()),
            (Some(GivenOffset::Values), None) => "the fit had an offset; give `offset` for the new rows too",
            (None, Some(_)) if self.offsets.is_empty() => "the fit had no offset; leave `offset` out",
            (None, Some(_)) => "the formula computes the offset from the new table; leave `offset` out",
        };
        Err(Error::Data(problem.into()))
    }
}
