//! Dropping the most inflated terms, one at a time.

use std::ops::Deref;

use riata_core::{PruneStep, Result};
use serde::{Deserialize, Serialize};

use crate::model::columns_named;
use crate::report::{self, Answer, Field, Grid, Portable, Subject, number};
use crate::wording::shorten;
use crate::{Model, PruneOptions};

/// What pruning did, and what it left.
///
/// It dereferences to a [`Pruning`], for `kept`, `dropped`, `steps` and the rest.
#[derive(Clone, Debug)]
pub struct Pruned {
    /// The same rows, response and settings, with the kept terms alone.
    pub model: Model,
    pruning: Pruning,
}

/// What pruning did, apart from the rows that a model holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pruning {
    /// Every term of the original model.
    pub terms: Vec<String>,
    /// The terms that remain, in their order.
    pub kept: Vec<String>,
    /// Their columns in the original design, ascending.
    pub kept_indices: Vec<usize>,
    /// The other terms, in the order in which they were dropped.
    pub dropped: Vec<String>,
    /// One before each drop, and one at the end.
    pub steps: Vec<PruneStep>,
    pruned_formula: Option<String>,
    threshold: f64,
    subject: Subject,
}

impl Model {
    /// Drops terms one at a time, the worst first, until none that may be dropped is over the threshold. The formula
    /// needs no response.
    pub fn prune(&self, options: &PruneOptions) -> Result<Pruned> {
        let coded = self.columns();
        if !options.keep.is_empty() {
            // Unlike the core, this proposes the nearest names.
            columns_named("keep", options.keep.iter().map(String::as_str), coded.core.design())?;
        }
        let riata_core::Pruned { terms, kept, kept_indices, dropped, steps, model } = coded.core.prune(options)?;
        let model = self.without(&Vec::from_iter(steps.iter().filter_map(|step| step.dropped)), &model)?;
        let (pruned_formula, threshold) = (model.origin().formula().map(str::to_owned), options.threshold);
        let subject = coded.subject();
        let pruning = Pruning { terms, kept, kept_indices, dropped, steps, pruned_formula, threshold, subject };
        Ok(Pruned { model, pruning })
    }
}

impl Pruning {
    fn step_field<'a>(&'a self, step: &'a PruneStep) -> Field<'a> {
        let remaining = self.terms.iter().zip(&step.values).filter(|(_, value)| !value.is_nan());
        Field::Map(vec![
            ("values", Field::Map(remaining.map(|(name, value)| (name.as_str(), Field::Number(*value))).collect())),
            ("dropped", step.dropped.map_or(Field::Absent, |term| Field::Text(&self.terms[term]))),
        ])
    }

    fn drops(&self, measure: &str, rows: usize) -> String {
        if self.dropped.is_empty() {
            return "Nothing was dropped.".into();
        }
        let mut grid = Grid::new("rlrr", ["step", "dropped", measure, "worst left"]);
        for (index, pair) in self.steps.windows(2).take(rows).enumerate() {
            let Some(term) = pair[0].dropped else { break };
            let worst = pair[1].values.iter().copied().fold(f64::NAN, f64::max);
            grid.push([
                (index + 1).to_string(),
                shorten(&self.terms[term]),
                number(pair[0].values[term]),
                number(worst),
            ]);
        }
        format!("{grid}{}", report::not_shown(rows, self.dropped.len(), "step", "the first"))
    }

    fn survivors(&self, measure: &str, rows: usize) -> String {
        let (Some(first), Some(last)) = (self.steps.first(), self.steps.last()) else { return String::new() };
        let mut grid = Grid::new("lrrl", ["kept", &format!("{measure} before"), "after", ""]);
        for term in report::foremost(self.terms.len(), rows.min(self.kept.len()), |term| last.values[term]) {
            let (before, after) = (first.values[term], last.values[term]);
            let is_clearly_over = after > self.threshold * (1.0 + 1e-6);
            let note = if is_clearly_over { "held by `keep` or an interaction" } else { "" };
            grid.push([shorten(&self.terms[term]), number(before), number(after), note.into()]);
        }
        format!("{grid}{}", report::not_shown(rows, self.kept.len(), "kept term", "the most inflated"))
    }
}

impl Deref for Pruned {
    type Target = Pruning;

    fn deref(&self) -> &Self::Target {
        &self.pruning
    }
}

impl Answer for Pruned {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        self.pruning.fields()
    }

    fn summary(&self, rows: usize) -> String {
        self.pruning.summary(rows)
    }
}

impl Portable for Pruning {
    const KIND: &str = "pruning";

    fn is_sound(&self) -> bool {
        let terms = self.terms.len();
        self.steps.iter().all(|step| step.values.len() == terms && step.dropped.is_none_or(|term| term < terms))
    }
}

impl Answer for Pruning {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend([
            ("threshold", Field::Number(self.threshold)),
            ("kept", Field::texts(&self.kept)),
            ("kept_indices", Field::Indices(&self.kept_indices)),
            ("dropped", Field::texts(&self.dropped)),
            ("pruned_formula", self.pruned_formula.as_deref().map_or(Field::Absent, Field::Text)),
            ("steps", Field::lazy(|| Field::List(self.steps.iter().map(|step| self.step_field(step)).collect()))),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let measure = if self.terms.len() == self.subject.columns { "VIF" } else { "GVIF^(1/df)" };
        let (kept, terms) = (self.kept.len(), report::count(self.terms.len(), "term"));
        let title = format!("Pruning to a {measure} of {}: {kept} of {terms} kept", self.threshold);
        let mut parts =
            vec![self.subject.heading_of_columns(&title), self.drops(measure, rows), self.survivors(measure, rows)];
        let formula = self.pruned_formula.as_deref().filter(|_| (1..=rows).contains(&self.dropped.len()));
        parts.extend(formula.map(|formula| format!("The pruned model is {}", report::clipped(formula))));
        parts.join("\n\n")
    }
}
