//! Fits along a sequence of penalties.

use std::ops::Deref;

use riata_core::{PathSettings, Result};
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field, Grid, Portable, Subject};
use crate::wording::shorten;
use crate::{Fit, Model, PerColumn};

/// The most names that a row of the summary lists as entering.
const NAMED_ENTRIES: usize = 3;

/// The options of [`Model::path`]. The default is the lasso on the default grid.
#[derive(Clone, Debug)]
pub struct PathOptions {
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso.
    pub l1_ratio: f64,
    /// The strengths to solve, in any order; by default 100 that span the useful range.
    pub alphas: Option<Vec<f64>>,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
}

impl Default for PathOptions {
    fn default() -> Self {
        Self { l1_ratio: 1.0, alphas: None, per_column: PerColumn::default() }
    }
}

/// Solutions at descending alphas.
///
/// It dereferences to the core's [`Path`](riata_core::Path), for `alphas`, `coefs`, `intercepts` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Path {
    core: riata_core::Path,
    pub(crate) subject: Subject,
    /// Of the columns, for plots.
    pub(crate) deviations: Vec<f64>,
}

impl Model {
    /// Solves every alpha of a path, each to an optimality of 1e-4.
    pub fn path(&self, options: &PathOptions) -> Result<Path> {
        let coded = self.coded(true)?;
        let per_column = options.per_column.resolve(coded.core.design())?;
        let settings = PathSettings { l1_ratio: options.l1_ratio, alphas: options.alphas.clone(), per_column };
        Ok(Path { core: coded.core.path(&settings)?, subject: coded.subject(), deviations: coded.core.deviations() })
    }
}

impl Path {
    /// The fit at any alpha, on the path or not. It is solved, never interpolated.
    pub fn at(&self, alpha: f64) -> Result<Fit> {
        Ok(Fit::new(self.core.at(alpha)?, &self.subject.origin))
    }

    fn nonzero_columns(&self, step: usize) -> &[u32] {
        &self.coefs.columns[self.coefs.starts[step]..self.coefs.starts[step + 1]]
    }

    /// The columns that are in at `step` but not at `earlier`, those that came first leading.
    fn entering(&self, earlier: Option<usize>, step: usize) -> String {
        let is_in = |step: usize, column: &u32| self.nonzero_columns(step).binary_search(column).is_ok();
        let mut columns = self.nonzero_columns(step).to_vec();
        columns.retain(|column| earlier.is_none_or(|earlier| !is_in(earlier, column)));
        columns.sort_by_cached_key(|column| (earlier.unwrap_or(0)..step).take_while(|&k| !is_in(k, column)).count());
        report::some_of(columns.iter().map(|&column| shorten(&self.names.get(column as usize))), NAMED_ENTRIES)
    }
}

impl Deref for Path {
    type Target = riata_core::Path;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Path {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend([
            ("l1_ratio", Field::Number(self.l1_ratio)),
            ("names", Field::Names(&self.names)),
            ("alphas", Field::Numbers(&self.alphas)),
            ("coefs", Field::Coefficients(&self.coefs)),
            ("intercepts", Field::Numbers(&self.intercepts)),
            ("deviances", Field::Numbers(&self.deviances)),
            ("null_deviance", Field::Number(self.null_deviance)),
            ("optimality", Field::Numbers(&self.optimality)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let steps = report::spaced(self.alphas.len(), rows);
        let mut grid = Grid::new("rrrl", ["alpha", "nonzero", "explained", "entering"]);
        for (position, &step) in steps.iter().enumerate() {
            grid.push([
                report::number(self.alphas[step]),
                self.coefs.nonzero(step).to_string(),
                report::explained(self.deviances[step], self.null_deviance),
                self.entering(position.checked_sub(1).map(|previous| steps[previous]), step),
            ]);
        }
        let worst = self.optimality.iter().copied().fold(0.0, f64::max);
        let solved = report::count(self.alphas.len(), "alpha");
        let closing = format!("Showing {} of {solved}. Optimality {worst:.0e} at worst.", steps.len());
        let title = format!("{} path", report::penalty_name(self.l1_ratio));
        let heading = self.subject.heading(&title);
        [heading, grid.to_string(), closing].join("\n\n")
    }
}

impl Portable for Path {
    const KIND: &str = "path";
}
