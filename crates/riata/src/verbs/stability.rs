//! How often each column is selected on half of the rows.

use std::ops::Deref;

use riata_core::{Result, StabilitySettings};
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field, Grid, Portable, Subject, number};
use crate::wording::shorten;
use crate::{Model, PerColumn};

/// The length of the bar for a frequency of one.
const BAR: f64 = 20.0;

/// The options of [`Model::stability`]. The default is the lasso on 100 half-samples.
#[derive(Clone, Debug)]
pub struct StabilityOptions {
    /// The lasso's share of the penalty, above 0.
    pub l1_ratio: f64,
    /// How many half-samples to fit.
    pub subsamples: usize,
    /// Seeds the halving.
    pub seed: u64,
    /// The strengths to select at. By default 20, down to where noise begins to be selected.
    pub alphas: Option<Vec<f64>>,
    /// The frequency from which a column counts as selected.
    pub threshold: f64,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
}

impl Default for StabilityOptions {
    fn default() -> Self {
        let StabilitySettings { l1_ratio, subsamples, seed, alphas, threshold, .. } = StabilitySettings::default();
        Self { l1_ratio, subsamples, seed, alphas, threshold, per_column: PerColumn::default() }
    }
}

/// How often each column is selected.
///
/// It dereferences to the core's [`Stability`](riata_core::Stability), for `frequencies`, `selected` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stability {
    core: riata_core::Stability,
    subject: Subject,
}

impl Model {
    /// Fits many halves of the rows, each standardised anew, and counts how often each column is selected.
    pub fn stability(&self, options: &StabilityOptions) -> Result<Stability> {
        let &StabilityOptions { l1_ratio, subsamples, seed, threshold, .. } = options;
        let coded = self.coded(true)?;
        let (alphas, per_column) = (options.alphas.clone(), options.per_column.resolve(coded.core.design())?);
        let settings = StabilitySettings { l1_ratio, subsamples, seed, alphas, threshold, per_column };
        Ok(Stability { core: coded.core.stability(&settings)?, subject: coded.subject() })
    }
}

impl Stability {
    fn verdict(&self) -> String {
        let mut sentences = vec![format!(
            "Selected {} at a frequency of {} or more. A half-sample selects {:.1} on average, at alphas down to {}.",
            report::count(self.selected.len(), "column"),
            self.threshold,
            self.mean_selected,
            number(self.alphas.last().copied().unwrap_or(f64::NAN))
        )];
        let telling = self.false_selection_bound.filter(|&bound| bound < self.selected.len() as f64);
        sentences.extend(telling.map(|bound| {
            format!("If noise columns are all alike, at most {bound:.2} of the selected are expected to be noise.")
        }));
        if self.l1_ratio == 1.0 {
            sentences.push("Correlated columns split the lasso's frequency; a lower `l1_ratio` groups them.".into());
        }
        report::paragraph(&sentences.join(" "))
    }
}

impl Deref for Stability {
    type Target = riata_core::Stability;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Stability {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend([
            ("l1_ratio", Field::Number(self.l1_ratio)),
            ("subsamples", Field::Count(self.subsamples)),
            ("threshold", Field::Number(self.threshold)),
            ("names", Field::Names(&self.names)),
            ("frequencies", Field::Numbers(&self.frequencies)),
            ("selected", Field::columns(&self.names, &self.selected)),
            ("selected_indices", Field::Indices(&self.selected)),
            ("alphas", Field::Numbers(&self.alphas)),
            ("frequency_path", Field::Coefficients(&self.frequency_path)),
            ("mean_selected", Field::Number(self.mean_selected)),
            ("false_selection_bound", Field::optional(self.false_selection_bound)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let mut grid = Grid::new("lrll", ["", "frequency", "", ""]);
        for column in report::foremost(self.names.len(), rows, |column| self.frequencies[column]) {
            let frequency = self.frequencies[column];
            let bar = "#".repeat((BAR * frequency).round() as usize);
            let mark = if frequency >= self.threshold { "selected" } else { "" };
            grid.push([shorten(&self.names.get(column)), format!("{frequency:.2}"), bar, mark.into()]);
        }
        let note = report::not_shown(rows, self.names.len(), "column", "the most frequent");
        let title = format!("{} on {} half-samples", report::penalty_name(self.l1_ratio), self.subsamples);
        [self.subject.heading(&title), format!("{grid}{note}"), self.verdict()].join("\n\n")
    }
}

impl Portable for Stability {
    const KIND: &str = "stability selection";
}
