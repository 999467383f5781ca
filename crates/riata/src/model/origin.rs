//! What a result remembers of its table.

use std::path::Path;
use std::sync::Arc;

use riata_core::saved::{Checked, require};
use riata_core::{Buffer, Design, Error, Names, Result, saved_as};
use serde::{Deserialize, Serialize};

use crate::formula::{Coding, DroppedRows, Encoded, Encoding, Frame, PerRow, Unseen};
use crate::table::{ColumnKind, Table};
use crate::wording::quote;

/// Where a model's columns came from: a formula and a table, or arrays. It holds no data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    table: Option<Arc<FromTable>>,
    event: Option<Arc<str>>,
    #[serde(skip)]
    pub(super) source: Option<Arc<Path>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct FromTable {
    formula: String,
    encoding: Encoding,
    coding: Coding,
    dropped_rows: DroppedRows,
}

saved_as!(struct Origin { "table" => table: Option<Arc<FromTable>>, "event" => event: Option<Arc<str>> }
    without { source: Option<Arc<Path>> });

saved_as!(struct FromTable {
    "formula" => formula: String,
    "coding" => coding: Coding,
    "dropped_rows" => dropped_rows: DroppedRows,
    "encoding" => encoding: Encoding,
});

impl Origin {
    pub(super) fn of_arrays(event: Option<&str>) -> Self {
        Self { table: None, event: event.map(Arc::from), source: None }
    }

    pub(super) fn of_table(formula: &str, frame: &Frame, coding: Coding, event: Option<&str>) -> Self {
        let (encoding, dropped_rows) = (frame.encoding().clone(), frame.dropped_rows().clone());
        let table = FromTable { formula: formula.into(), encoding, coding, dropped_rows };
        Self { table: Some(table.into()), source: frame.source(), ..Self::of_arrays(event) }
    }

    /// The formula as written, unless the data were arrays.
    pub fn formula(&self) -> Option<&str> {
        self.table.as_ref().map(|table| table.formula.as_str())
    }

    /// A warning about the table, if some levels of a factor look like slips of the keyboard.
    pub fn caution(&self) -> Option<String> {
        self.encoding()?.caution()
    }

    /// The label of a binomial response that counts as 1, unless the response was 0 and 1 already.
    pub fn event(&self) -> Option<&str> {
        self.event.as_deref()
    }

    /// The rows of the table that were left out.
    pub fn dropped_rows(&self) -> &DroppedRows {
        static NONE: DroppedRows = DroppedRows { rows: 0, by_column: Vec::new(), zero_weight: 0 };
        self.table.as_ref().map_or(&NONE, |table| &table.dropped_rows)
    }

    /// What the formula learned from the table, unless the data were arrays.
    pub(crate) fn encoding(&self) -> Option<&Encoding> {
        self.table.as_ref().map(|table| &table.encoding)
    }

    /// Whether the table was read from the file at `path`.
    pub(crate) fn was_read_from(&self, path: &Path) -> bool {
        self.source.as_deref().is_some_and(|source| path.canonicalize().is_ok_and(|path| path == source))
    }

    /// Refuses to be the origin of a saved result that has other columns.
    pub(crate) fn check_saved(&self, names: &Names, has_intercept: bool, has_offset: bool) -> Checked {
        let Some(FromTable { encoding, coding, .. }) = self.table.as_deref() else { return Ok(()) };
        require(encoding.makes(names, *coding), "`names` are not the columns that `encoding` makes")?;
        let agrees = encoding.has_intercept() == has_intercept && encoding.has_offset() == has_offset;
        require(agrees, "`has_intercept` or `has_offset` disagrees with `encoding`")
    }

    /// A new table as the columns `names`: through the formula or, for arrays, by those names.
    pub(crate) fn encode(
        &self,
        new: &Table,
        names: &Names,
        unseen: Unseen,
        offset: Option<&PerRow>,
    ) -> Result<Encoded> {
        if let Some(table) = &self.table {
            return table.encoding.encode(new, table.coding, unseen, offset);
        }
        let mut missing = vec![false; new.rows()];
        let mut filled = |name: &str| -> Result<Buffer<f64>> {
            let mut values = numbers(new, name)?;
            for (value, missing) in values.iter_mut().zip(&mut missing).filter(|(value, _)| value.is_nan()) {
                (*value, *missing) = (0.0, true);
            }
            Ok(values.into())
        };
        let mut design = new.sparse().map_or_else(|| Ok(Design::new(new.rows())), |rows| rows.design_for(names))?;
        for name in names.iter().filter(|_| new.sparse().is_none()) {
            design.push_column(name.to_string(), filled(&name)?)?;
        }
        let offset = match offset {
            Some(PerRow::Column(name)) => Some(filled(name)?),
            Some(PerRow::Values(values)) => Some(values.clone()),
            None => None,
        };
        Ok(Encoded { design, offset, missing })
    }
}

/// A column of numbers or booleans, with NaN where it is missing.
pub(crate) fn numbers(table: &Table, name: &str) -> Result<Vec<f64>> {
    let column = table.column(name)?;
    if let Some(numbers) = column.as_numbers() {
        return Ok(numbers.to_vec());
    }
    if column.kind() != ColumnKind::Booleans {
        return Err(Error::Data(format!("column {} must hold numbers, as it did in the fit; convert it", quote(name))));
    }
    Ok((0..column.len()).map(|row| column.label(row).map_or(f64::NAN, |label| f64::from(label == "true"))).collect())
}
