//! Residuals, leverage and Cook's distance.

use std::ops::Deref;

use riata_core::Result;
use serde::{Deserialize, Serialize};

use crate::Model;
use crate::report::{self, Answer, Field, Grid, Portable, Subject};
use crate::table::line_of;

/// One value for each row of the data as given, with NaN in the rows of a table that were left out.
///
/// It dereferences to the core's [`Influence`](riata_core::Influence), for `leverage`, `cooks_distance` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Influence {
    core: riata_core::Influence,
    line_starts: Vec<(usize, usize)>,
    subject: Subject,
}

impl Model {
    /// How well least squares fits each row, and how much the fit depends on it.
    pub fn influence(&self) -> Result<Influence> {
        let coded = self.coded(false)?;
        let (mut core, mut line_starts) = (coded.core.influence()?, Vec::new());
        if let Some(frame) = self.frame() {
            let riata_core::Influence { fitted, residuals, leverage, standardised, studentised, cooks_distance } =
                &mut core;
            for values in [fitted, residuals, leverage, standardised, studentised, cooks_distance] {
                *values = frame.spread(std::mem::take(values));
            }
            line_starts = frame.table().line_starts().to_vec();
        }
        Ok(Influence { core, line_starts, subject: coded.subject() })
    }
}

impl Deref for Influence {
    type Target = riata_core::Influence;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Influence {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend([
            ("fitted", Field::Numbers(&self.fitted)),
            ("residuals", Field::Numbers(&self.residuals)),
            ("leverage", Field::Numbers(&self.leverage)),
            ("standardised", Field::Numbers(&self.standardised)),
            ("studentised", Field::Numbers(&self.studentised)),
            ("cooks_distance", Field::Numbers(&self.cooks_distance)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let place = if self.line_starts.is_empty() { "row (from 0)" } else { "line" };
        let mut grid = Grid::new("rrrrrr", [place, "fitted", "residual", "studentised", "leverage", "Cook's distance"]);
        // A row of leverage 1 has no Cook's distance, but decides a coefficient alone.
        let merit = |row: usize| if self.leverage[row] == 1.0 { f64::INFINITY } else { self.cooks_distance[row] };
        let is_used = |&row: &usize| !self.fitted[row].is_nan();
        for row in report::foremost(self.fitted.len(), rows, merit).into_iter().filter(is_used) {
            let values = [&self.fitted, &self.residuals, &self.studentised, &self.leverage, &self.cooks_distance];
            let place = line_of(&self.line_starts, row).unwrap_or(row).to_string();
            grid.push([place].into_iter().chain(values.map(|values| report::number(values[row]))));
        }
        let note = report::not_shown(rows, self.subject.rows as usize, "row", "the most influential");
        format!("Influence of rows on the least-squares fit\n{grid}{note}")
    }
}

impl Portable for Influence {
    const KIND: &str = "set of influences";
}
