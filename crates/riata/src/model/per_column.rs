//! Penalty factors and bounds, by position or by name.

use std::ops::Range;

use foldhash::HashMap;
use riata_core::{Design, Error, Result};

use crate::wording::{quote, suggest};

/// A setting with a value for each column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ByColumn {
    /// One value for all columns, one for each, or none for the default.
    pub values: Vec<f64>,
    /// Exceptions, by the name of a column or of a term. A column's own name outranks its term's.
    pub named: Vec<(String, f64)>,
}

impl From<f64> for ByColumn {
    fn from(value: f64) -> Self {
        vec![value].into()
    }
}

impl From<Vec<f64>> for ByColumn {
    fn from(values: Vec<f64>) -> Self {
        Self { values, named: Vec::new() }
    }
}

impl<const N: usize> From<[(&str, f64); N]> for ByColumn {
    fn from(named: [(&str, f64); N]) -> Self {
        Self { values: Vec::new(), named: named.map(|(name, value)| (name.into(), value)).into() }
    }
}

/// The settings that have a value for each column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PerColumn {
    /// Multiplies a column's penalty: 0 leaves it free and infinity leaves it out. The default is 1.
    pub penalty_factor: ByColumn,
    /// The least a coefficient may be, in the data's units.
    pub lower: ByColumn,
    /// The most a coefficient may be, in the data's units.
    pub upper: ByColumn,
}

impl PerColumn {
    pub(crate) fn resolve(&self, design: &Design) -> Result<riata_core::PerColumn> {
        Ok(riata_core::PerColumn {
            penalty_factor: self.penalty_factor.resolve("penalty_factor", 1.0, design)?,
            lower: self.lower.resolve("lower", f64::NEG_INFINITY, design)?,
            upper: self.upper.resolve("upper", f64::INFINITY, design)?,
        })
    }
}

impl ByColumn {
    fn resolve(&self, option: &str, default: f64, design: &Design) -> Result<Vec<f64>> {
        let mut values = self.values.clone();
        if !self.named.is_empty() && values.len() <= 1 {
            values = vec![values.first().copied().unwrap_or(default); design.columns()];
        }
        // The core refuses a list of the wrong length.
        if self.named.is_empty() || values.len() != design.columns() {
            return Ok(values);
        }
        let mut exceptions = columns_named(option, self.named.iter().map(|(name, _)| name.as_str()), design)?
            .into_iter()
            .zip(self.named.iter().map(|(_, value)| *value))
            .collect::<Vec<_>>();
        exceptions.sort_by_key(|(columns, _)| std::cmp::Reverse(columns.len()));
        exceptions.into_iter().for_each(|(columns, value)| values[columns].fill(value));
        Ok(values)
    }
}

/// The columns that each of `names` stands for, as the name of a column or else of a term.
pub(crate) fn columns_named<'a>(
    option: &str,
    names: impl Iterator<Item = &'a str>,
    design: &Design,
) -> Result<Vec<Range<usize>>> {
    let (terms, column_names) = (design.terms(), design.names().to_vec());
    let of_terms = terms.iter().map(|term| (term.name.as_str(), term.columns.clone()));
    let of_columns = column_names.iter().enumerate().map(|(column, name)| (name.as_str(), column..column + 1));
    let known: HashMap<&str, Range<usize>> = of_terms.chain(of_columns).collect();
    let unknown = |name: &str| {
        let mut known: Vec<&str> = known.keys().copied().collect();
        known.sort_unstable();
        let advice = suggest(name, &known, "names");
        Error::Model(format!("`{option}` names {}, which is no column or term of the model; {advice}", quote(name)))
    };
    names.map(|name| known.get(name).cloned().ok_or_else(|| unknown(name))).collect()
}
