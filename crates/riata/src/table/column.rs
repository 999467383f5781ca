//! One column of a table.

use riata_core::{Buffer, Error, Result, rare_positions};

use super::labels::{Dictionary, Labels, MISSING, Origin};

use crate::wording::{quote, suggest};

/// What a [`Column`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    /// Numbers, with NaN for a missing one.
    Numbers,
    /// A factor with the levels `false` and `true`, or 0 and 1 where numbers are needed.
    Booleans,
    /// A factor whose levels are sorted.
    Text,
    /// A factor whose levels have a declared order.
    Categorical,
    /// Values that no model can use, such as dates.
    Unusable,
}

/// The values of one column, any of which may be missing. Cloning shares the data.
#[derive(Clone, Debug)]
pub struct Column(pub(crate) Values);

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Numbers(Buffer<f64>),
    Labels(Labels),
    Unusable { rows: usize, reason: String },
}

impl Column {
    /// Numbers, with NaN for a missing one. A [`Buffer`] is not copied.
    pub fn numbers(values: impl Into<Buffer<f64>>) -> Self {
        Self(Values::Numbers(values.into()))
    }

    /// Booleans, given as `bool` or `Option<bool>`.
    pub fn booleans(values: impl IntoIterator<Item = impl Into<Option<bool>>>) -> Self {
        let codes = values.into_iter().map(|value| value.into().map_or(MISSING, u32::from)).collect();
        Self(Values::Labels(Labels::booleans(codes)))
    }

    /// Text, given as `&str` or `Option<&str>`. Empty text, `NA`, `#N/A` and the like are missing.
    pub fn text<'a>(values: impl IntoIterator<Item = impl Into<Option<&'a str>>>) -> Self {
        let mut dictionary = Dictionary::default();
        let codes = values
            .into_iter()
            .map(|value| value.into().map_or(MISSING, |text| dictionary.code_unless_missing(text)))
            .collect();
        Self(Values::Labels(dictionary.into_labels(codes, Origin::Text)))
    }

    /// A factor whose `levels` are in the order given. Fails on a value that is not among them.
    pub fn categorical<'a>(
        levels: &[impl AsRef<str>],
        values: impl IntoIterator<Item = impl Into<Option<&'a str>>>,
    ) -> Result<Self> {
        let mut dictionary = Dictionary::default();
        for level in levels {
            dictionary.code(level.as_ref());
        }
        let code = |(row, value): (usize, Option<&str>)| match value {
            None => Ok(MISSING),
            Some(text) => dictionary.find(text).ok_or_else(|| {
                let advice = suggest(text, levels, "levels");
                Error::Data(format!("{} in row {row} (counting from 0) is not a declared level; {advice}", quote(text)))
            }),
        };
        let codes = values.into_iter().map(Into::into).enumerate().map(code).collect::<Result<_>>()?;
        Ok(Self(Values::Labels(dictionary.into_labels(codes, Origin::Declared))))
    }

    /// A column that is an error only when used. `reason` ends the sentence "column `x` cannot be used: …".
    pub fn unusable(rows: usize, reason: impl Into<String>) -> Self {
        Self(Values::Unusable { rows, reason: reason.into() })
    }

    /// The values at some `rows`, which may repeat. A row that the column lacks, such as −1, gives a missing value.
    pub fn take(&self, rows: &[i64]) -> Self {
        fn gather<T: Copy + Send + Sync + 'static>(values: &[T], rows: &[i64], missing: T) -> Buffer<T> {
            rows.iter().map(|&row| values.get(row as usize).copied().unwrap_or(missing)).collect()
        }
        Self(match &self.0 {
            Values::Numbers(numbers) => Values::Numbers(gather(numbers, rows, f64::NAN)),
            Values::Labels(labels) => {
                Values::Labels(Labels { codes: gather(&labels.codes, rows, MISSING), ..labels.clone() })
            }
            Values::Unusable { reason, .. } => Values::Unusable { rows: rows.len(), reason: reason.clone() },
        })
    }

    /// What the column holds.
    pub fn kind(&self) -> ColumnKind {
        match &self.0 {
            Values::Numbers(_) => ColumnKind::Numbers,
            Values::Unusable { .. } => ColumnKind::Unusable,
            Values::Labels(labels) => match labels.origin {
                Origin::Booleans => ColumnKind::Booleans,
                Origin::Text | Origin::File => ColumnKind::Text,
                Origin::Declared => ColumnKind::Categorical,
            },
        }
    }

    /// The number of values, missing ones included.
    pub fn len(&self) -> usize {
        match &self.0 {
            Values::Numbers(numbers) => numbers.len(),
            Values::Labels(labels) => labels.codes.len(),
            Values::Unusable { rows, .. } => *rows,
        }
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values of a column of numbers.
    pub fn as_numbers(&self) -> Option<&Buffer<f64>> {
        match &self.0 {
            Values::Numbers(numbers) => Some(numbers),
            _ => None,
        }
    }

    /// A factor's level in `row`; `None` if it is missing or the column is no factor.
    pub fn label(&self, row: usize) -> Option<&str> {
        match &self.0 {
            Values::Labels(labels) => labels.get(row),
            _ => None,
        }
    }

    /// The rows whose value is missing, ascending.
    pub(crate) fn missing_rows(&self) -> Vec<usize> {
        match &self.0 {
            Values::Numbers(numbers) => rare_positions(numbers, f64::is_nan).collect(),
            Values::Labels(labels) => rare_positions(&labels.codes, |code| code == MISSING).collect(),
            Values::Unusable { .. } => Vec::new(),
        }
    }
}
