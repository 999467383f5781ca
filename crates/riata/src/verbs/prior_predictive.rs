//! What the priors alone claim.

use std::ops::Deref;

use riata_core::{Family, Link, PriorPredictiveSettings, Result};
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field, Grid, Portable, Subject};
use crate::wording::shorten;
use crate::{Model, PriorOptions};

/// The priors as claims that a user can judge: the sizes of effects, and simulated responses.
///
/// It dereferences to the core's [`PriorPredictive`](riata_core::PriorPredictive), for `effects` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PriorPredictive {
    core: riata_core::PriorPredictive,
    subject: Subject,
}

impl Model {
    /// What proper priors claim about effects and responses, on the response's scale.
    pub fn prior_predictive(
        &self,
        priors: &PriorOptions,
        options: &PriorPredictiveSettings,
    ) -> Result<PriorPredictive> {
        let coded = self.coded(false)?;
        let core = coded.core.prior_predictive(&priors.resolve(coded.core.design())?, options)?;
        Ok(PriorPredictive { core, subject: coded.subject() })
    }
}

impl PriorPredictive {
    /// Such as `one SD of age multiplies the odds by 0.00745 to 134`.
    pub fn claim(&self, column: usize) -> String {
        let action = match self.subject.family {
            Family::Gaussian => "changes the mean by",
            Family::Binomial(Link::Logit) => "multiplies the odds by",
            Family::Binomial(Link::Probit) => "changes the probit by",
            Family::Binomial(Link::Cloglog) => "multiplies the hazard by",
            _ => "multiplies the mean by",
        };
        let [lower, _, upper] = self.effects[column].map(rough);
        let change = if self.is_step[column] { "step" } else { "SD" };
        format!("one {change} of {} {action} {lower} to {upper}", shorten(&self.names.get(column)))
    }
}

/// To three significant digits.
fn rough(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

impl Deref for PriorPredictive {
    type Target = riata_core::PriorPredictive;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for PriorPredictive {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let effects =
            |end: usize| Field::lazy(move || Field::Vector(self.effects.iter().map(|ends| ends[end]).collect()));
        let shape = [self.responses.len() / self.rows.len(), self.rows.len()];
        let mut fields = self.subject.fields();
        fields.extend([
            ("names", Field::Names(&self.names)),
            ("level", Field::Number(self.level)),
            ("claims", Field::lazy(|| Field::strings((0..self.names.len()).map(|column| self.claim(column))))),
            ("changes", Field::Numbers(&self.changes)),
            ("is_ratio", Field::Flag(self.is_ratio)),
            ("lower", effects(0)),
            ("median", effects(1)),
            ("upper", effects(2)),
            ("mean_range", Field::Numbers(&self.mean_range)),
            ("response_range", Field::Numbers(&self.response_range)),
            ("observed_range", Field::Numbers(&self.observed_range)),
            ("rows", Field::Indices(&self.rows)),
            ("responses", Field::lazy_matrix(shape, || Ok(self.responses.clone()))),
            ("priors", report::priors_field(&self.priors, &self.names)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let (count, percent) = (self.names.len(), |share: f64| format!("{}%", (1e6 * share).round() / 1e4));
        let mut parts = vec![self.subject.heading("What the priors claim")];
        if count > 0 {
            let claims: Vec<String> =
                (0..count.min(rows)).map(|column| format!("\n  {}", self.claim(column))).collect();
            let rest = report::not_shown(rows, count, "column", "the first");
            parts.push(format!("With probability {} each:{}{rest}", percent(self.level), claims.concat()));
        }
        let [lower, upper] = [0.5 - 0.5 * self.level, 0.5 + 0.5 * self.level].map(percent);
        let mut grid = Grid::new("lrrr", ["", lower.as_str(), "median", upper.as_str()]);
        let ranges = [self.mean_range, self.response_range, self.observed_range];
        for (label, range) in ["simulated means", "simulated responses", "observed responses"].into_iter().zip(ranges) {
            grid.push([label.into()].into_iter().chain(range.map(report::number)));
        }
        parts.extend([grid.to_string(), report::priors_table(&self.priors, &self.names, rows)]);
        parts.join("\n\n")
    }
}

impl Portable for PriorPredictive {
    const KIND: &str = "prior predictive";

    fn is_sound(&self) -> bool {
        let columns = self.names.len();
        let are_known = self
            .priors
            .joint
            .iter()
            .chain(self.priors.groups.iter().map(|group| &group.columns))
            .flatten()
            .all(|&column| column < columns);
        let lengths = [self.effects.len(), self.is_step.len(), self.priors.per_sd.len()];
        lengths == [columns; 3]
            && are_known
            && !self.rows.is_empty()
            && self.responses.len().is_multiple_of(self.rows.len())
    }
}
