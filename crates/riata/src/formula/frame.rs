//! A formula applied to the table that it is fitted on.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;
use riata_core::{Buffer, Design, Error, Result};
use serde::{Deserialize, Serialize};

use super::expand::expand;
use super::predictors::{Block, Predictors};
use super::response::Response;
use super::roles::{check_length, total_offset};
use super::rows::Rows;
use super::variable::{Training, Values, Variable};
use super::{BinaryResponse, Coding, Encoding, Formula, Roles};
use crate::table::{Column, MISSING, Table};
use crate::wording::quote;

/// The rows of a table that a model uses, as numbers, and the [`Encoding`] that made them.
#[derive(Clone, Debug)]
pub struct Frame {
    encoding: Encoding,
    rows: Rows,
    dropped_rows: DroppedRows,
    blocks: Vec<Block>,
    /// Each term as a formula would have it.
    spellings: Vec<String>,
    response: Option<Response>,
    weights: Option<Buffer<f64>>,
    frequency: Option<Buffer<f64>>,
    offset: Option<Buffer<f64>>,
}

/// The rows of a table that a [`Frame`] leaves out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DroppedRows {
    /// How many rows have a missing value in a used column.
    pub rows: usize,
    /// Each column with missing values, and how many. A row may count under several.
    pub by_column: Vec<(String, usize)>,
    /// How many rows have a weight or frequency of zero. They are not counted above.
    pub zero_weight: usize,
}

/// A group for each row of a [`Frame`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    /// Each row's position in `labels`.
    pub ids: Vec<usize>,
    /// The groups that occur, in declared order, else sorted.
    pub labels: Vec<String>,
}

impl Frame {
    /// Chooses the rows, learns levels and polynomials from them, and computes the terms.
    pub fn new(formula: &Formula, table: &Table, roles: &Roles) -> Result<Self> {
        if table.sparse().is_some() {
            return Err(Error::Model("an svmlight file is fitted whole, as `y ~ .`; it cannot be streamed".into()));
        }
        let reserved = formula.reserved(table, roles)?;
        let expansion = expand(formula, table, &reserved)?;
        expansion.check_response(formula)?;

        let used =
            reserved.iter().copied().chain(expansion.variables.iter().flat_map(|(mention, _)| mention.columns()));
        let (rows, dropped_rows) = choose_rows(table, used.collect(), roles)?;
        dropped_rows.check_some_remain(table.rows())?;
        let weights = roles.weights.as_ref().map(|weights| weights.non_negative("weights", &rows)).transpose()?;
        let frequency = roles.frequency.as_ref().map(|counts| counts.non_negative("frequency", &rows)).transpose()?;
        let response = formula.response.as_ref().map(|response| Response::read(response, &rows)).transpose()?;

        let observations =
            frequency.as_ref().map_or(rows.len() as f64, |counts| counts.iter().map(|n| n.max(1.0)).sum());
        let training = Training { rows: &rows, frequency: frequency.as_deref(), observations };
        rows.check_room(expansion.variables.iter().map(|(mention, _)| mention.computed(&rows)).sum())?;
        // Collected before failing, so that the error is the first in the formula at any thread count.
        let learned = expansion.variables.par_iter().map(|(mention, by_dot)| mention.learn(&training, *by_dot));
        let learned: Vec<_> = riata_core::on_threads(|| Ok(learned.collect()))?;
        let (variables, values): (Vec<_>, Vec<_>) = learned.into_iter().collect::<Result<_>>()?;
        let spellings = expansion.spellings();
        let predictors = Predictors { intercept: formula.intercept, variables, terms: expansion.terms };
        let blocks = predictors.blocks(&values, rows.len())?;

        let offset = total_offset(&formula.offsets, roles.offset.as_ref(), &rows)?;
        let encoding = Encoding::new(formula, predictors, roles);
        Ok(Self { encoding, rows, dropped_rows, blocks, spellings, response, weights, frequency, offset })
    }

    /// The frame of streamed rows. It has their encoding, but holds only the rows of `outcomes`, with no values.
    pub(super) fn standing_in(
        encoding: Encoding,
        spellings: Vec<String>,
        outcomes: Rows,
        response: Option<Response>,
    ) -> Result<Self> {
        let (count, predictors) = (outcomes.len(), &encoding.predictors);
        let values = |variable: &Variable| match variable {
            Variable::Factor { .. } => Values::Codes(vec![0; count].into()),
            _ => Values::Numbers(vec![vec![0.0; count].into(); variable.width()]),
        };
        let blocks = predictors.blocks(&Vec::from_iter(predictors.variables.iter().map(values)), count)?;
        let (offset, dropped_rows) = (encoding.has_offset().then(|| vec![0.0; count].into()), DroppedRows::default());
        Ok(Self {
            encoding,
            rows: outcomes,
            dropped_rows,
            blocks,
            spellings,
            response,
            weights: None,
            frequency: None,
            offset,
        })
    }

    pub(crate) fn with_dropped_rows(self, dropped_rows: DroppedRows) -> Self {
        Self { dropped_rows, ..self }
    }

    /// What was learned, for encoding new tables.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// The columns, without one for the intercept. Both codings share the frame's buffers.
    pub fn design(&self, coding: Coding) -> Result<Design> {
        self.encoding.predictors.design(&self.blocks, self.rows(), coding)
    }

    /// The response as numbers, with booleans as 0 and 1. Fails on labels, or if the formula has no response.
    pub fn response(&self) -> Result<Buffer<f64>> {
        self.required_response()?.numbers(&self.rows)
    }

    /// The response for the binomial family, where `event` names the value that counts as 1.
    ///
    /// `event` may be left out for 0/1, booleans, yes/no and, with `weights` as trials, proportions.
    pub fn binary_response(&self, event: Option<&str>) -> Result<BinaryResponse> {
        self.required_response()?.binary(&self.rows, event, self.weights.is_some())
    }

    /// Fails if the formula has no response.
    pub fn check_response(&self) -> Result<()> {
        self.required_response().map(drop)
    }

    fn required_response(&self) -> Result<&Response> {
        let none = || Error::Model("the formula has no response; name one before the `~`, as in `y ~ .`".into());
        self.response.as_ref().ok_or_else(none)
    }

    /// The prior weights, all positive.
    pub fn weights(&self) -> Option<&Buffer<f64>> {
        self.weights.as_ref()
    }

    /// The numbers of repeats, all positive.
    pub fn frequency(&self) -> Option<&Buffer<f64>> {
        self.frequency.as_ref()
    }

    /// The sum of all offsets.
    pub fn offset(&self) -> Option<&Buffer<f64>> {
        self.offset.as_ref()
    }

    /// The number of rows kept.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    /// The rows left out.
    pub fn dropped_rows(&self) -> &DroppedRows {
        &self.dropped_rows
    }

    /// The whole table.
    pub fn table(&self) -> &Table {
        &self.rows.table
    }

    /// The position in the table of each row kept, ascending.
    pub fn table_rows(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.rows()).map(|row| self.rows.table_row(row))
    }

    /// The file that the table was read from.
    pub(crate) fn source(&self) -> Option<std::sync::Arc<std::path::Path>> {
        self.rows.table.source.clone()
    }

    /// Where a user finds a kept `row`, which must be less than [`Self::rows`]; see [`Table::locate`].
    pub fn locate(&self, row: usize) -> String {
        self.rows.locate(row)
    }

    /// From one value for each row of the table to one for each row kept. `name` is for the error message.
    pub fn align<T: Clone>(&self, name: &str, values: &[T]) -> Result<Vec<T>> {
        check_length(name, values.len(), &self.rows)?;
        Ok(self.table_rows().map(|row| values[row].clone()).collect())
    }

    /// The reverse of [`Self::align`], with NaN in the rows left out.
    pub(crate) fn spread(&self, values: Vec<f64>) -> Vec<f64> {
        self.rows.scatter(values.into(), f64::NAN).to_vec()
    }

    /// The kept rows' groups, or folds, from the table's column `name`.
    pub fn groups(&self, name: &str) -> Result<Groups> {
        self.groups_from(name, self.table().column(name)?)
    }

    /// The same from `labels`, which has one for each row of the table. `name` is for error messages.
    pub fn groups_from(&self, name: &str, labels: &Column) -> Result<Groups> {
        check_length(name, labels.len(), &self.rows)?;
        let labels = self.rows.labels_of(name, labels)?.ordered(None);
        if let Some(row) = labels.codes.iter().position(|&code| code == MISSING) {
            let place = self.locate(row);
            return Err(Error::Data(format!("{} is missing in {place}; give that row a label", quote(name))));
        }
        Ok(Groups { ids: labels.codes.iter().map(|&code| code as usize).collect(), labels: labels.levels.to_vec() })
    }

    /// The frame of the formula with only the terms at these positions, on the same rows and buffers.
    pub fn select_terms(&self, terms: &[usize]) -> Result<Self> {
        let mut terms = terms.to_vec();
        terms.sort_unstable();
        terms.dedup();
        if let Some(term) = terms.last().filter(|&&term| term >= self.blocks.len()) {
            return Err(Error::Model(format!("there is no term {term}: the model has {}", self.blocks.len())));
        }
        let mut frame = self.clone();
        frame.encoding.predictors = self.encoding.predictors.select(&terms);
        frame.blocks = terms.iter().map(|&term| self.blocks[term].clone()).collect();
        frame.spellings = terms.iter().map(|&term| self.spellings[term].clone()).collect();
        Ok(frame)
    }

    /// The positions of the terms that read a column.
    pub(crate) fn terms_reading(&self, column: &str) -> Vec<usize> {
        let Predictors { variables, terms, .. } = &self.encoding.predictors;
        let reads = |&term: &usize| terms[term].iter().any(|&variable| variables[variable].columns().contains(&column));
        (0..terms.len()).filter(reads).collect()
    }

    /// Each term as it is written in a formula, with any backticks that it needs.
    pub fn term_spellings(&self) -> &[String] {
        &self.spellings
    }
}

/// The rows with weight and with a value in every `used` column.
pub(super) fn choose_rows(
    table: &Table,
    used: IndexSet<&str, RandomState>,
    roles: &Roles,
) -> Result<(Rows, DroppedRows)> {
    let mut weightless = vec![false; table.rows()];
    for (role, values) in [("weights", &roles.weights), ("frequency", &roles.frequency)] {
        if let Some(values) = values {
            let values = values.raw(role, &Rows::without(table, &[]))?;
            weightless.iter_mut().zip(values.iter()).for_each(|(weightless, &value)| *weightless |= value == 0.0);
        }
    }
    let mut left_out = weightless.clone();
    let mut by_column = Vec::new();
    let columns = used.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
    let missing: Vec<_> =
        riata_core::on_threads(|| Ok(columns.par_iter().map(|column| column.missing_rows()).collect()))?;
    for (name, mut missing) in used.into_iter().zip(missing) {
        missing.retain(|&row| !weightless[row]);
        missing.iter().for_each(|&row| left_out[row] = true);
        if !missing.is_empty() {
            by_column.push((name.to_owned(), missing.len()));
        }
    }
    let rows = Rows::without(table, &left_out);
    let zero_weight = weightless.iter().filter(|&&weightless| weightless).count();
    let dropped = DroppedRows { rows: table.rows() - rows.len() - zero_weight, by_column, zero_weight };
    Ok((rows, dropped))
}

impl DroppedRows {
    /// Fails if they are all of a table's `rows`.
    pub(crate) fn check_some_remain(&self, rows: usize) -> Result<()> {
        if self.rows + self.zero_weight < rows {
            return Ok(());
        }
        Err(Error::Data(match self.by_column.iter().max_by_key(|(_, count)| count) {
            Some((name, count)) => format!(
                "no row is complete: column {} is missing in {count} of {rows} rows; fill it in or leave it out",
                quote(name)
            ),
            None if rows == 0 => "the table has no rows".into(),
            None => "every row has a weight or frequency of zero; make some positive".into(),
        }))
    }

    /// Takes in those of other rows.
    pub(crate) fn merge(&mut self, other: Self) {
        (self.rows, self.zero_weight) = (self.rows + other.rows, self.zero_weight + other.zero_weight);
        for (name, count) in other.by_column {
            match self.by_column.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) => *known += count,
                None => self.by_column.push((name, count)),
            }
        }
    }
}
