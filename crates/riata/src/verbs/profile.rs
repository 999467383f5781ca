//! Profile-likelihood intervals.

use riata_core::{ProfileIntervals, Result};
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Estimates, Field, Grid, Portable, Subject};
use crate::wording::shorten;
use crate::{Model, TableOptions};

/// A row for each coefficient, the intercept's first. One that a dependency leaves undetermined has NaN at both ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    /// `Intercept`, and the columns.
    pub names: Vec<String>,
    /// The coefficient, or its exponential.
    pub estimate: Vec<f64>,
    /// The lower end of its interval.
    pub lower: Vec<f64>,
    /// The upper end.
    pub upper: Vec<f64>,
    style: Estimates,
    subject: Subject,
}

impl Model {
    /// Profile-likelihood intervals for the unpenalised fit. Under separation they keep their finite end.
    pub fn profile(&self, &TableOptions { level, exponentiate }: &TableOptions) -> Result<Profile> {
        let coded = self.coded(false)?;
        let ProfileIntervals { names, estimate, lower, upper, .. } = coded.core.profile(level, exponentiate)?;
        let subject = coded.subject();
        let style = Estimates { family: subject.family, level, exponentiated: exponentiate };
        Ok(Profile { names, estimate, lower, upper, style, subject })
    }
}

impl Answer for Profile {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend(self.style.fields());
        fields.extend([
            ("names", Field::texts(&self.names)),
            ("estimate", Field::Numbers(&self.estimate)),
            ("lower", Field::Numbers(&self.lower)),
            ("upper", Field::Numbers(&self.upper)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let [estimate, from, to] = self.style.headings();
        let mut grid = Grid::new("lrrr", ["", &estimate, &from, &to]);
        let slopes = self.subject.columns;
        for at in 0..self.names.len() - slopes + rows.min(slopes) {
            let values = [&self.estimate, &self.lower, &self.upper].map(|values| report::number(values[at]));
            grid.push([shorten(&self.names[at])].into_iter().chain(values));
        }
        format!("Profile-likelihood intervals\n{grid}{}", report::not_shown(rows, slopes, "column", "the first"))
    }
}

impl Portable for Profile {
    const KIND: &str = "profile";
}
