//! The coefficients of an unpenalised fit, with their tests and intervals.

use std::ops::Deref;

use riata_core::{Reference, Result};
use serde::{Deserialize, Serialize};

use crate::Fit;
use crate::report::{Answer, Estimates, Field, Portable, Subject};

/// The options of [`Fit::table`] and [`Model::profile`](crate::Model::profile). The default is 95% intervals.
#[derive(Clone, Copy, Debug)]
pub struct TableOptions {
    /// The confidence level.
    pub level: f64,
    /// Whether estimates and intervals become ratios, such as odds ratios.
    pub exponentiate: bool,
}

impl Default for TableOptions {
    fn default() -> Self {
        Self { level: 0.95, exponentiate: false }
    }
}

/// A row for each coefficient, the intercept's first.
///
/// It dereferences to the core's [`CoefficientTable`](riata_core::CoefficientTable), which has the columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CoefficientTable {
    core: riata_core::CoefficientTable,
    coef: Vec<f64>,
    style: Estimates,
    reference: Reference,
    subject: Subject,
}

impl Fit {
    /// Each coefficient with its test and its confidence interval. A fit with a penalty or bounds has none.
    pub fn table(&self, &TableOptions { level, exponentiate }: &TableOptions) -> Result<CoefficientTable> {
        Ok(CoefficientTable {
            core: riata_core::Fit::table(self, level, exponentiate)?,
            coef: self.has_intercept.then_some(&self.intercept).into_iter().chain(&self.coef).copied().collect(),
            style: Estimates { family: self.family, level, exponentiated: exponentiate },
            reference: self.inferred()?.reference,
            subject: self.subject(),
        })
    }
}

impl Deref for CoefficientTable {
    type Target = riata_core::CoefficientTable;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for CoefficientTable {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend(self.style.fields());
        fields.extend([
            ("names", Field::texts(&self.names)),
            ("estimate", Field::Numbers(&self.estimate)),
            ("stderr", Field::Numbers(&self.stderr)),
            ("statistic", Field::Numbers(&self.statistic)),
            ("pvalue", Field::Numbers(&self.pvalue)),
            ("lower", Field::Numbers(&self.lower)),
            ("upper", Field::Numbers(&self.upper)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        self.style.text(&self.core, &self.coef, self.subject.columns, self.reference, rows)
    }
}

impl Portable for CoefficientTable {
    const KIND: &str = "table";
}
