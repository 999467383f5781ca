//! Some of a table's rows, read column by column.

use std::sync::Arc;

use riata_core::{Buffer, Error, Result};

use crate::table::spelling::{is_exact, is_number_with, is_number_with_either_mark, plain_number};
use crate::table::{Column, Labels, MISSING, Origin, Table, Values};
use crate::wording::quote;

#[derive(Clone, Debug)]
pub(super) struct Rows {
    pub table: Table,
    /// Positions in the table, ascending; `None` for all.
    kept: Option<Arc<[usize]>>,
}

impl Rows {
    pub fn without(table: &Table, left_out: &[bool]) -> Self {
        let kept = left_out.contains(&true).then(|| (0..table.rows()).filter(|&row| !left_out[row]).collect());
        Self { table: table.clone(), kept }
    }

    pub fn len(&self) -> usize {
        self.kept.as_ref().map_or(self.table.rows(), |kept| kept.len())
    }

    pub fn table_row(&self, row: usize) -> usize {
        self.kept.as_ref().map_or(row, |kept| kept[row])
    }

    /// Fails unless there is room for so many new `columns` of these rows.
    pub fn check_room(&self, columns: usize) -> Result<()> {
        let (rows, way_out) =
            (self.len(), "use fewer terms or rows, or stream a file with `--stream` or `stream=True`");
        riata_core::require_memory([rows, columns], format_args!("computing {columns} columns of {rows} rows"), way_out)
    }

    pub fn locate(&self, row: usize) -> String {
        self.table.locate(self.table_row(row))
    }

    /// From one value for each row of the table to one for each of these rows.
    pub fn gather<T: Copy + Send + Sync + 'static>(&self, values: &Buffer<T>) -> Buffer<T> {
        let Some(kept) = &self.kept else { return values.clone() };
        let values: &[T] = values;
        kept.iter().map(|&row| values[row]).collect()
    }

    /// The reverse of [`Self::gather`], with `filler` in the other rows.
    pub fn scatter<T: Copy + Send + Sync + 'static>(&self, values: Buffer<T>, filler: T) -> Buffer<T> {
        let Some(kept) = &self.kept else { return values };
        let mut all = vec![filler; self.table.rows()];
        kept.iter().zip(values.iter()).for_each(|(&row, &value)| all[row] = value);
        all.into()
    }

    /// A column as numbers, with booleans as 0 and 1.
    pub fn numbers(&self, name: &str) -> Result<Buffer<f64>> {
        let column = self.table.column(name)?;
        if let Some(numbers) = column.as_numbers() {
            return Ok(self.gather(numbers));
        }
        let labels = self.labels_of(name, column)?;
        if labels.origin == Origin::Booleans || self.len() == 0 {
            let number = |&code: &u32| if code == MISSING { f64::NAN } else { f64::from(code) };
            return Ok(labels.codes.iter().map(number).collect());
        }
        let name = quote(name);
        Err(Error::Data(match self.first_word(column) {
            Some(cell) => format!("column {name} must hold numbers, but has {cell}; {}", cell_advice(labels.origin)),
            None => format!("column {name} must hold numbers, but holds them as text; convert it"),
        }))
    }

    /// A column as levels, which for numbers are their distinct values.
    pub fn labels(&self, name: &str) -> Result<Labels> {
        self.labels_of(name, self.table.column(name)?)
    }

    pub fn labels_of(&self, name: &str, column: &Column) -> Result<Labels> {
        match &column.0 {
            Values::Labels(labels) => Ok(Labels { codes: self.gather(&labels.codes), ..labels.clone() }),
            Values::Unusable { reason, .. } => Err(crate::table::unusable(name, reason)),
            Values::Numbers(numbers) => {
                let numbers = self.gather(numbers);
                match numbers.iter().position(|&number| !number.is_nan() && !is_exact(number)) {
                    None => Ok(Labels::of_numbers(&numbers)),
                    Some(row) => Err(Error::Data(format!(
                        "column {} has {:e} in {}, which is too large to tell from its neighbours as a label; use \
                         labels that are text",
                        quote(name),
                        numbers[row],
                        self.locate(row)
                    ))),
                }
            }
        }
    }

    /// One of the `labels` of these rows, and where it is.
    pub fn cell(&self, labels: &Labels, row: usize) -> String {
        format!("{} in {}", quote(labels.get(row).unwrap_or_default()), self.locate(row))
    }

    /// The first cell, in any row of the table, that keeps `column` from being numbers, and where it is.
    pub fn first_word(&self, column: &Column) -> Option<String> {
        let find = |is_word: fn(&str) -> bool| (0..column.len()).find(|&row| column.label(row).is_some_and(is_word));
        // Where commas are decimal marks, cells that have one are not to blame.
        let row = (find(|cell| !is_number_with_either_mark(cell)))
            .or_else(|| find(|cell| !is_number_with(cell, '.')))
            .or_else(|| find(|cell| plain_number(cell).is_none()))?;
        Some(format!("{} in {}", quote(column.label(row)?), self.table.locate(row)))
    }
}

/// What to do about a cell that should be a number.
pub(super) fn cell_advice(origin: Origin) -> &'static str {
    match origin {
        Origin::File => {
            "write plain numbers (no units or currency signs; set `decimal` for decimal commas) and leave unknown \
             cells empty"
        }
        _ => "convert the column to numbers",
    }
}
