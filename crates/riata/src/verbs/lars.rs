//! The exact path of least angle regression.

use std::ops::Deref;

use riata_core::{LarsMethod, Result, SigmaSource};
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field, Grid, Portable, Subject, number};
use crate::wording::shorten;
use crate::{LarsOptions, Model, Word};

/// The most names that a row of the summary lists as entering or leaving.
const NAMED_CHANGES: usize = 3;

/// The knots of a path, from the null model to alpha = 0.
///
/// It dereferences to the core's [`Lars`](riata_core::Lars), for `alphas`, `coefs`, `cp` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lars {
    core: riata_core::Lars,
    subject: Subject,
    /// Of the columns, for plots.
    pub(crate) deviations: Vec<f64>,
}

impl Model {
    /// Every knot of a Gaussian model's lasso or least angle path.
    pub fn lars(&self, options: &LarsOptions) -> Result<Lars> {
        let coded = self.coded(true)?;
        Ok(Lars { core: coded.core.lars(options)?, subject: coded.subject(), deviations: coded.core.deviations() })
    }
}

impl Lars {
    fn names_by_knot<'a>(&'a self, knots: &'a [Vec<usize>]) -> Field<'a> {
        Field::lazy(move || Field::List(knots.iter().map(|columns| Field::columns(&self.names, columns)).collect()))
    }

    fn changes(&self, knot: usize) -> String {
        let signed = |sign: char| move |&column: &usize| format!("{sign}{}", shorten(&self.names.get(column)));
        let changes = self.entered[knot].iter().map(signed('+')).chain(self.left[knot].iter().map(signed('-')));
        report::some_of(Vec::from_iter(changes).into_iter(), NAMED_CHANGES)
    }

    /// The word for where `sigma` came from, and a phrase.
    fn sigma_origin(&self) -> (&'static str, &'static str) {
        match self.sigma_source {
            SigmaSource::Given => ("given", "as given"),
            SigmaSource::LeastSquares => ("least_squares", "from least squares"),
            SigmaSource::Gcv => ("gcv", "a rough estimate: give `sigma`, or choose alpha with `cv`"),
        }
    }
}

impl Deref for Lars {
    type Target = riata_core::Lars;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Lars {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend([
            ("method", Field::Text(self.method.word())),
            ("names", Field::Names(&self.names)),
            ("alphas", Field::Numbers(&self.alphas)),
            ("coefs", Field::Coefficients(&self.coefs)),
            ("intercepts", Field::Numbers(&self.intercepts)),
            ("entered", self.names_by_knot(&self.entered)),
            ("left", self.names_by_knot(&self.left)),
            ("df", Field::Indices(&self.df)),
            ("deviances", Field::Numbers(&self.deviances)),
            ("cp", Field::Numbers(&self.cp)),
            ("aic", Field::Numbers(&self.aic)),
            ("bic", Field::Numbers(&self.bic)),
            ("sigma", Field::Number(self.sigma)),
            ("sigma_source", Field::Text(self.sigma_origin().0)),
            ("optimality", Field::Numbers(&self.optimality)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let knots = self.alphas.len();
        let [least_cp, least_bic] =
            [&self.cp, &self.bic].map(|values| report::foremost(knots, 1, |knot| -values[knot]));
        let mut shown: Vec<usize> =
            (0..rows.min(knots)).chain([&least_cp, &least_bic].into_iter().flatten().copied()).collect();
        shown.sort_unstable();
        shown.dedup();
        let mut grid =
            Grid::new("rrrrrrll", ["knot", "alpha", "df", "explained", "Cp", "BIC", "least", "enters (+), leaves (-)"]);
        for &knot in &shown {
            let least = [("Cp", &least_cp), ("BIC", &least_bic)].into_iter().filter(|(_, at)| at.contains(&knot));
            grid.push([
                knot.to_string(),
                number(self.alphas[knot]),
                self.df[knot].to_string(),
                report::explained(self.deviances[knot], self.deviances[0]),
                format!("{:.2}", self.cp[knot]),
                format!("{:.2}", self.bic[knot]),
                least.map(|(name, _)| name).collect::<Vec<_>>().join(", "),
                self.changes(knot),
            ]);
        }
        let title = if self.method == LarsMethod::Lasso { "Exact lasso path" } else { "Least angle regression" };
        let note = report::not_shown(shown.len(), knots, "knot", "the first, and the best by Cp and BIC");
        let closing = format!("Cp and BIC take sigma = {}, {}.", number(self.sigma), self.sigma_origin().1);
        [self.subject.heading(title), format!("{grid}{note}"), closing].join("\n\n")
    }
}

impl Portable for Lars {
    const KIND: &str = "exact path";
}
