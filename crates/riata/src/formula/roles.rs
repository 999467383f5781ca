//! Weights, frequencies and offsets, given beside the formula.

use riata_core::{Buffer, Error, Result};

use super::expression::{Expression, zip_with};
use super::rows::Rows;
use crate::wording::quote;

/// One number for each row of a table.
#[derive(Clone, Debug)]
pub enum PerRow {
    /// The column of this name. A row in which it is missing counts as incomplete.
    Column(String),
    /// These values, which must be finite in the rows used.
    Values(Buffer<f64>),
}

impl From<&str> for PerRow {
    fn from(name: &str) -> Self {
        Self::Column(name.into())
    }
}

impl From<Vec<f64>> for PerRow {
    fn from(values: Vec<f64>) -> Self {
        Self::Values(values.into())
    }
}

/// What a table's rows carry besides the formula's variables.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// Prior weights, which divide a row's variance. Zero leaves a row out.
    pub weights: Option<PerRow>,
    /// How many times each row occurs. Zero leaves a row out.
    pub frequency: Option<PerRow>,
    /// Added to the linear predictor, with any `offset()` in the formula.
    pub offset: Option<PerRow>,
}

impl PerRow {
    pub(crate) fn column(&self) -> Option<&str> {
        match self {
            Self::Column(name) => Some(name),
            Self::Values(_) => None,
        }
    }

    /// The values in `rows`, unchecked.
    pub(super) fn raw(&self, role: &str, rows: &Rows) -> Result<Buffer<f64>> {
        match self {
            Self::Column(name) => rows.numbers(name),
            Self::Values(values) => {
                check_length(role, values.len(), rows)?;
                Ok(rows.gather(values))
            }
        }
    }

    /// The values in `rows`, all finite.
    pub(super) fn finite(&self, role: &str, rows: &Rows) -> Result<Buffer<f64>> {
        self.checked(role, rows, f64::is_finite, "a finite number")
    }

    /// The values in `rows`, all finite and not negative.
    pub(super) fn non_negative(&self, role: &str, rows: &Rows) -> Result<Buffer<f64>> {
        self.checked(role, rows, |value| value.is_finite() && value >= 0.0, "a finite number that is not negative")
    }

    fn checked(&self, role: &str, rows: &Rows, is_valid: fn(f64) -> bool, valid: &str) -> Result<Buffer<f64>> {
        let values = self.raw(role, rows)?;
        let Some(row) = values.iter().position(|&value| !is_valid(value)) else { return Ok(values) };
        let column = self.column().map(|name| format!(" (column {})", quote(name))).unwrap_or_default();
        Err(Error::Data(format!("`{role}`{column} is {} in {}; make it {valid}", values[row], rows.locate(row))))
    }
}

pub(super) fn check_length(role: &str, length: usize, rows: &Rows) -> Result<()> {
    if length == rows.table.rows() {
        return Ok(());
    }
    Err(Error::Data(format!(
        "`{role}` has {length} values but the table has {} rows; give one for each row, incomplete ones included",
        rows.table.rows()
    )))
}

/// The sum of a formula's offsets and the one given beside it.
pub(super) fn total_offset(terms: &[Expression], given: Option<&PerRow>, rows: &Rows) -> Result<Option<Buffer<f64>>> {
    let parts = terms.iter().map(|term| term.evaluate(rows)).chain(given.map(|given| given.finite("offset", rows)));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    Ok(parts.into_iter().reduce(|a, b| zip_with(&a, &b, |a, b| a + b)))
}
