//! What a result remembers of its table.

use std::sync::Arc;

use riata_core::{Buffer, Design, Error, Names, Result};
use serde::{Deserialize, Serialize};

use crate::formula::{Coding, DroppedRows, Encoded, Encoding, Frame, PerRow, Unseen};
use crate::table::{ColumnKind, Table};
use crate::wording::quote;

/// Where a model's columns came from: a formula and a table, or arrays. It holds no data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    table: Option<Arc<FromTable>>,
    event: Option<Arc<str>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct FromTable {
    formula: String,
    encoding: Encoding,
    coding: Coding,
    dropped_rows: DroppedRows,
}

impl Origin {
    pub(super) fn of_arrays(event: Option<&str>) -> Self {
        Self { table: None, event: event.map(Arc::from) }
    }

    pub(super) fn of_table(formula: &str, frame: &Frame, coding: Coding, event: Option<&str>) -> Self {
        let (encoding, dropped_rows) = (frame.encoding().clone(), frame.dropped_rows().clone());
        let table = FromTable { formula: formula.into(), encoding, coding, dropped_rows };
        Self { table: Some(table.into()), ..Self::of_arrays(event) }
    }

    /// The formula as written, unless the data were arrays.
    pub fn formula(&self) -> Option<&str> {
        self.table.as_ref().map(|table| table.formula.as_str())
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
