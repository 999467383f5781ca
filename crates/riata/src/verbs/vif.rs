//! Variance inflation.

use std::ops::Deref;

use riata_core::{ConditionIndex, Explanation, Result, TermVif};
use serde::{Deserialize, Serialize};

use crate::Model;
use crate::report::{self, Answer, Dependencies, Field, Grid, Portable, Subject, number};
use crate::wording::shorten;

/// The adjusted VIF over which a summary advises a cure.
pub(crate) const INFLATED: f64 = 5.0;
/// A summary shows a principal direction whose index is over this, if two columns owe it most of their variance.
const WEAK_DIRECTION: f64 = 10.0;
const MOST_DETAILS: usize = 10;
const NAMED_COLUMNS: usize = 5;

/// How nearly the columns repeat each other.
///
/// It dereferences to the core's [`Vif`](riata_core::Vif), for `terms`, `dependencies` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vif {
    core: riata_core::Vif,
    subject: Subject,
    /// For the plot of correlations. A copy that was pickled has none.
    #[serde(skip)]
    #[cfg_attr(not(feature = "plot"), expect(dead_code))]
    pub(crate) model: Option<Model>,
}

impl Model {
    /// Which columns are redundant, or nearly. The formula needs no response.
    pub fn vif(&self) -> Result<Vif> {
        let coded = self.columns();
        Ok(Vif { core: coded.core.vif()?, subject: coded.subject(), model: Some(self.clone()) })
    }
}

impl Vif {
    fn exact(&self) -> Dependencies<'_> {
        Dependencies { names: &self.names, listed: &self.dependencies, redundant: self.redundant }
    }

    fn by_term<'a>(&'a self, value: fn(&TermVif) -> Field<'a>) -> Field<'a> {
        Field::lazy(move || Field::Map(self.terms.iter().map(|term| (term.name.as_str(), value(term))).collect()))
    }

    fn explanation_field<'a>(&'a self, Explanation { column, by, r2 }: &'a Explanation) -> Field<'a> {
        let name = Field::String(self.names.get(*column).into());
        Field::Map(vec![("name", name), ("by", Field::columns(&self.names, by)), ("r2", Field::Number(*r2))])
    }

    fn terms_table(&self, rows: usize) -> String {
        let is_generalised = self.terms.iter().any(|term| term.df > 1);
        let mut grid = match is_generalised {
            true => Grid::new("lrrrr", ["term", "GVIF", "tolerance", "df", "GVIF^(1/df)"]),
            false => Grid::new("lrr", ["term", "VIF", "tolerance"]),
        };
        for at in report::foremost(self.terms.len(), rows, |at| self.terms[at].adjusted) {
            let TermVif { name, vif, df, adjusted, tolerance } = &self.terms[at];
            let mut cells = vec![shorten(name), number(*vif), number(*tolerance)];
            cells.extend(is_generalised.then(|| [df.to_string(), number(*adjusted)]).into_iter().flatten());
            grid.push(cells);
        }
        format!("{grid}{}", report::not_shown(rows, self.terms.len(), "term", "the most inflated"))
    }

    /// For each column, whether its term is inflated. The levels of a factor may repeat each other harmlessly.
    pub(crate) fn is_of_inflated_term(&self) -> Vec<bool> {
        self.terms.iter().flat_map(|term| std::iter::repeat_n(term.adjusted > INFLATED, term.df)).collect()
    }

    fn explanations_table(&self, rows: usize) -> Option<String> {
        let is_inflated = self.is_of_inflated_term();
        let explanations: Vec<_> = self.explanations.iter().filter(|each| is_inflated[each.column]).collect();
        let mut grid = Grid::new("lrlr", ["inflated column", "VIF", "mostly explained by", "R² on those"]);
        for Explanation { column, by, r2 } in explanations.iter().take(rows) {
            let (name, by) = (shorten(&self.names.get(*column)), report::names_of(&self.names, by, NAMED_COLUMNS));
            grid.push([name, number(self.columns[*column]), by, format!("{r2:.4}")]);
        }
        let note = report::not_shown(rows, explanations.len(), "inflated column", "the worst");
        (!explanations.is_empty()).then(|| format!("{grid}{note}"))
    }

    fn conditioning(&self, rows: usize) -> String {
        let columns = if self.centred { "centred" } else { "uncentred, as the model has no intercept," };
        let mut lines = vec![format!(
            "Condition number {}, of the columns {columns} and scaled to length one.",
            number(self.condition_number)
        )];
        let is_inflated = self.is_of_inflated_term();
        let group = |ConditionIndex { index, proportions, .. }: &ConditionIndex| {
            let columns: Vec<usize> = (0..proportions.len()).filter(|&column| proportions[column] > 0.5).collect();
            (*index > WEAK_DIRECTION && columns.len() > 1 && columns.iter().any(|&column| is_inflated[column])).then(
                || {
                    let names = report::names_of(&self.names, &columns, NAMED_COLUMNS);
                    format!(
                        "The direction of condition index {} gives over half the variance of {names}.",
                        number(*index)
                    )
                },
            )
        };
        lines.extend(self.condition_indices.iter().rev().filter_map(group).take(rows));
        lines.join("\n")
    }

    fn verdict(&self) -> String {
        match self.terms.iter().filter(|term| term.adjusted > INFLATED).count() {
            0 => format!("No term is over {INFLATED}."),
            over => format!(
                "Over {INFLATED}: {}. `prune` drops terms one at a time; a ridge penalty keeps them all.",
                report::count(over, "term")
            ),
        }
    }
}

impl Deref for Vif {
    type Target = riata_core::Vif;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Vif {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let directions = &self.condition_indices;
        let along = |value: fn(&ConditionIndex) -> f64| Field::Vector(directions.iter().map(value).collect());
        let shape = [directions.len(), directions.first().map_or(0, |first| first.proportions.len())];
        let proportions = || Ok(directions.iter().flat_map(|each| &each.proportions).copied().collect());
        let explanations = || Field::List(self.explanations.iter().map(|each| self.explanation_field(each)).collect());
        let mut fields = self.subject.fields();
        fields.extend([
            ("values", self.by_term(|term| Field::Number(term.vif))),
            ("adjusted", self.by_term(|term| Field::Number(term.adjusted))),
            ("tolerance", self.by_term(|term| Field::Number(term.tolerance))),
            ("df", self.by_term(|term| Field::Count(term.df))),
            ("names", Field::Names(&self.names)),
            ("column_values", Field::Numbers(&self.columns)),
            ("explanations", Field::lazy(explanations)),
            ("centred", Field::Flag(self.centred)),
            ("condition_number", Field::Number(self.condition_number)),
            ("condition_indices", along(|each| each.index)),
            ("eigenvalues", along(|each| each.eigenvalue)),
            ("proportions", Field::lazy_matrix(shape, proportions)),
        ]);
        fields.extend(self.exact().fields());
        fields
    }

    fn summary(&self, rows: usize) -> String {
        // Details are short unless the reader has asked for more than the usual rows.
        let details = if rows > report::SUMMARY_ROWS { rows } else { rows.min(MOST_DETAILS) };
        let mut parts = vec![self.subject.heading_of_columns("Variance inflation"), self.terms_table(rows)];
        parts.extend(
            self.exact().section(self.subject.rows, "A term with a column in a dependency has an infinite VIF."),
        );
        parts.extend(self.explanations_table(details));
        parts.push(format!("{}\n{}", self.conditioning(details), self.verdict()));
        parts.join("\n\n")
    }
}

impl Portable for Vif {
    const KIND: &str = "set of VIFs";
}
