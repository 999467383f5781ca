//! Turns each part of a streamed table into a batch of numbers, once its [`Plan`] is settled.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use riata_core::{Batch, Buffer, Error, Result};
use serde::{Deserialize, Serialize};

use super::response::check_binary;
use super::roles::total_offset;
use super::rows::Rows;
use super::{Coding, DroppedRows, Encoding, PerRow, Plan, Unseen, factor};
use crate::model::relocated;
use crate::table::spelling::{level_key, plain_number};
use crate::table::{MISSING, Table, Values};
use crate::wording::quote;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub plan: Plan,
    pub encoding: Encoding,
    /// The response's labels, if it has any, and the number that each stands for.
    pub outcomes: Option<(Vec<String>, Vec<f64>)>,
    pub is_binomial: bool,
}

impl Recipe {
    /// Gives `sum` the rows in use, with a column for every level, unless there are none. The table's first row is at
    /// `position` in all the data, and `labels` names a column of folds or groups.
    pub fn apply<T>(
        &self,
        table: &Table,
        (position, labels): (u64, Option<&str>),
        sum: impl FnOnce(Batch) -> Result<T>,
    ) -> Result<(Option<T>, DroppedRows)> {
        let ((rows, dropped), roles) = (self.plan.rows(table)?, self.plan.roles());
        if rows.len() == 0 {
            return Ok((None, dropped));
        }
        let predictors = &self.encoding.predictors;
        let values = predictors.variables.iter().map(|variable| variable.evaluate(&rows, Unseen::Error));
        let blocks = predictors.blocks(&values.collect::<Result<Vec<_>>>()?, rows.len())?;
        let per_row =
            |role: &str, given: &Option<PerRow>| given.as_ref().map(|all| all.non_negative(role, &rows)).transpose();
        let batch = Batch {
            design: predictors.design(&blocks, rows.len(), Coding::Full)?,
            response: self.response(&rows, roles.weights.is_some())?,
            weights: per_row("weights", &roles.weights)?,
            frequency: per_row("frequency", &roles.frequency)?,
            offset: total_offset(&self.encoding.offsets, roles.offset.as_ref(), &rows)?,
            positions: (0..rows.len()).map(|row| position + rows.table_row(row) as u64).collect(),
            labels: labels.map(|name| hashed(&rows, name)).transpose()?.unwrap_or_default(),
        };
        let summed =
            sum(batch).map_err(|error| relocated(error, |row| (row < rows.len()).then(|| rows.locate(row))))?;
        Ok((Some(summed), dropped))
    }

    /// A digest of the columns in use. Those of a table's parts add up to the same, however it is cut and whether a
    /// part reads a label as a number or as text.
    pub fn digest(&self, table: &Table) -> Result<u64> {
        let of_number = |number: f64| {
            let bits = if number.is_nan() { 0 } else { (number + 0.0).to_bits() };
            (bits ^ (bits >> 32)).wrapping_mul(bits | 1)
        };
        let of_level = |(level, count): (&String, usize)| {
            plain_number(&level_key(level)).map_or_else(|| label_hash(level), of_number).wrapping_mul(count as u64)
        };
        self.plan.used.iter().try_fold(0, |digest: u64, name| {
            let sum = match &table.column(name)?.0 {
                Values::Numbers(numbers) => numbers.iter().copied().map(of_number).fold(0, u64::wrapping_add),
                Values::Labels(labels) => {
                    labels.levels.iter().zip(labels.counts()).map(of_level).fold(0, u64::wrapping_add)
                }
                Values::Unusable { .. } => 0,
            };
            Ok(digest.wrapping_mul(3).wrapping_add(sum))
        })
    }

    fn response(&self, rows: &Rows, has_trials: bool) -> Result<Buffer<f64>> {
        let Some(response) = &self.plan.response else { return Ok(vec![0.0; rows.len()].into()) };
        if let Some((levels, numbers)) = &self.outcomes {
            let codes = factor::apply(rows, &response.name, levels, Unseen::Error)?;
            return Ok(codes.iter().map(|&code| numbers[code as usize]).collect());
        }
        let numbers = response.evaluate(rows)?;
        if self.is_binomial {
            check_binary(&response.name, &numbers, rows, has_trials)?;
        }
        Ok(numbers)
    }
}

/// The same for a label in every part and process, whether it was read as a number or as text.
fn label_hash(level: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(level_key(level))
}

fn hashed(rows: &Rows, name: &str) -> Result<Vec<u64>> {
    let labels = rows.labels(name)?;
    if let Some(row) = labels.codes.iter().position(|&code| code == MISSING) {
        return Err(Error::Data(format!("{} is missing in {}; give that row a label", quote(name), rows.locate(row))));
    }
    let hashes: Vec<u64> = labels.levels.iter().map(|level| label_hash(level)).collect();
    Ok(labels.codes.iter().map(|&code| hashes[code as usize]).collect())
}
