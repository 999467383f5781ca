//! The levels of a column that is read in parts.

use std::cmp::Ordering;

use indexmap::IndexMap;
use riata_core::{Error, MOST_STREAMED_COLUMNS, Result};
use serde::{Deserialize, Serialize};

use super::factor;
use super::rows::Rows;
use crate::table::spelling::plain_number;
use crate::table::{ColumnKind, Labels, Origin};
use crate::wording::quote;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Census {
    /// Each level with its count, in declared order or that of arrival. One more than the limit says that there are more.
    levels: Vec<(String, usize)>,
    /// Of the parts that held labels, if any did.
    origin: Option<Origin>,
    /// How many cells were in parts that held numbers.
    numbers: usize,
    /// Whether the parts disagree about what the column holds.
    is_mixed: bool,
    first: Option<String>,
    first_word: Option<String>,
}

type Order = fn(&str, &str) -> Ordering;

/// Words come after numbers, and are sorted as text.
fn by_number(first: &str, second: &str) -> Ordering {
    let number = |level| plain_number(level).unwrap_or(f64::INFINITY);
    number(first).total_cmp(&number(second)).then(first.cmp(second))
}

impl Census {
    /// Of some rows, of which there is at least one. Numbers have levels only if the column `is_factor` anyway.
    pub fn of(rows: &Rows, name: &str, is_factor: bool, source: &str) -> Result<Self> {
        let column = rows.table.column(name)?;
        let numbers = if column.kind() == ColumnKind::Numbers { rows.len() } else { 0 };
        if numbers > 0 && !is_factor {
            return Ok(Self { numbers, ..Self::default() });
        }
        let labels = rows.labels(name)?;
        let mut levels: Vec<_> = labels.levels.iter().cloned().zip(labels.counts()).collect();
        levels.retain(|(_, count)| *count > 0 || labels.origin == Origin::Declared);
        levels.truncate(MOST_STREAMED_COLUMNS + 1);
        let placed = |cell: String| format!("{cell} of {source}");
        let first_word = rows.first_word(column).filter(|_| labels.origin == Origin::File).map(placed);
        let (origin, first) = ((numbers == 0).then_some(labels.origin), Some(placed(rows.cell(&labels, 0))));
        Ok(Self { levels, origin, numbers, is_mixed: false, first, first_word })
    }

    /// Takes in later rows.
    pub fn merge(&mut self, later: Self) {
        // Partitions that each declare just their own levels, sorted, mean no other order.
        let is_declared = [self.origin, later.origin] == [Some(Origin::Declared); 2];
        let is_shared = |order: &Order| {
            is_declared
                && [&*self, &later].iter().all(|part| part.levels.is_sorted_by(|a, b| order(&a.0, &b.0).is_lt()))
        };
        let shared_order = [by_number as Order, str::cmp].into_iter().find(is_shared);
        self.origin = match (self.origin, later.origin) {
            (Some(first), Some(second)) if first != second => {
                self.is_mixed |= first == Origin::Booleans || second == Origin::Booleans;
                Some(if first == Origin::File || second == Origin::File { Origin::File } else { Origin::Text })
            }
            (first, second) => first.or(second),
        };
        let mut levels: IndexMap<String, usize> = self.levels.drain(..).collect();
        later.levels.into_iter().for_each(|(level, count)| *levels.entry(level).or_default() += count);
        self.levels = levels.into_iter().take(MOST_STREAMED_COLUMNS + 1).collect();
        shared_order.inspect(|order| self.levels.sort_by(|a, b| order(&a.0, &b.0)));
        self.numbers += later.numbers;
        self.is_mixed |= later.is_mixed || (self.numbers > 0 && self.origin.is_some());
        (self.first, self.first_word) =
            (self.first.take().or(later.first), self.first_word.take().or(later.first_word));
    }

    pub fn has_labels(&self) -> bool {
        self.origin.is_some()
    }

    /// Whether the column must be read again as text, to know its levels as they were spelled.
    pub fn is_mixed(&self) -> bool {
        self.is_mixed
    }

    pub fn level_count(&self) -> usize {
        self.levels.iter().filter(|(_, count)| *count > 0).count()
    }

    /// One row for each level that occurs, with the counts.
    fn occurring(&self) -> (Labels, Vec<usize>) {
        let mut levels: Vec<_> = self.levels.iter().filter(|(_, count)| *count > 0).cloned().collect();
        match self.origin {
            None => levels.sort_by(|a, b| by_number(&a.0, &b.0)),
            Some(Origin::Declared) => {}
            Some(_) => levels.sort(),
        }
        let (levels, counts): (Vec<String>, _) = levels.into_iter().unzip();
        let origin = self.origin.unwrap_or(Origin::Declared);
        (Labels { codes: (0..levels.len() as u32).collect(), levels: levels.into(), origin }, counts)
    }

    pub fn refuse_spoiled_numbers(&self, column: &str) -> Result<()> {
        let (labels, counts) = self.occurring();
        factor::refuse_spoiled_numbers(column, &labels, || (counts, self.numbers), || self.first_word.clone())
    }

    pub fn refuse_row_labels(&self, column: &str, counts: (usize, f64)) -> Result<()> {
        factor::refuse_row_labels(column, &self.occurring().0, counts, || self.first.clone().unwrap_or_default())
    }

    /// One row for each level that occurs, in order.
    pub fn labels(&self, column: &str) -> Result<Labels> {
        if self.levels.len() > MOST_STREAMED_COLUMNS {
            return Err(Error::Data(format!(
                "column {} has more than {MOST_STREAMED_COLUMNS} different values (such as {}), the limit for streamed \
                 rows; merge its levels, or leave it out if it is an identifier",
                quote(column),
                self.first.as_deref().unwrap_or_default()
            )));
        }
        Ok(self.occurring().0)
    }
}
