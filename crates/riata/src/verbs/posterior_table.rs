//! Each parameter's marginal posterior.

use std::ops::Deref;

use riata_core::Result;
use serde::{Deserialize, Serialize};

use crate::Posterior;
use crate::report::{self, Answer, Estimates, Field, Grid, Portable, Subject};
use crate::wording::shorten;

/// A row for the intercept, each slope, σ or the dispersion if that is unknown, and any learned scale.
///
/// It dereferences to the core's [`PosteriorTable`](riata_core::PosteriorTable), which has the columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PosteriorTable {
    core: riata_core::PosteriorTable,
    level: f64,
    has_intercept: bool,
    subject: Subject,
}

impl Posterior {
    /// Each parameter's mean, standard deviation, median and central interval of probability `level`.
    pub fn table(&self, level: f64) -> Result<PosteriorTable> {
        Ok(PosteriorTable {
            core: self.core.table(level)?,
            level,
            has_intercept: self.has_intercept,
            subject: self.subject(),
        })
    }
}

impl Deref for PosteriorTable {
    type Target = riata_core::PosteriorTable;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for PosteriorTable {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend([
            ("level", Field::Number(self.level)),
            ("names", Field::texts(&self.names)),
            ("mean", Field::Numbers(&self.mean)),
            ("sd", Field::Numbers(&self.sd)),
            ("lower", Field::Numbers(&self.lower)),
            ("median", Field::Numbers(&self.median)),
            ("upper", Field::Numbers(&self.upper)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let (first, columns) = (usize::from(self.has_intercept), self.subject.columns);
        let clarity =
            |slope: usize| self.median[first + slope].abs() / (self.upper[first + slope] - self.lower[first + slope]);
        let slopes = if columns > rows { report::foremost(columns, rows, clarity) } else { (0..columns).collect() };
        let [_, from, to] =
            Estimates { family: self.subject.family, level: self.level, exponentiated: false }.headings();
        let mut grid = Grid::new("lrrrrr", ["", "mean", "sd", &from, "median", &to]);
        for row in (0..first).chain(slopes.iter().map(|slope| first + slope)).chain(first + columns..self.names.len()) {
            let values = [&self.mean, &self.sd, &self.lower, &self.median, &self.upper];
            grid.push([shorten(&self.names[row])].into_iter().chain(values.map(|values| report::number(values[row]))));
        }
        format!("{grid}{}", report::not_shown(rows, columns, "slope", "those most clearly not zero"))
    }
}

impl Portable for PosteriorTable {
    const KIND: &str = "posterior table";
}
