//! One fit.

use std::ops::Deref;
use std::sync::Arc;

use riata_core::saved::Checked;
use riata_core::{FitSettings, Result, Robust, Solver, saved_as};

use crate::model::place_in_table;
use crate::report::{self, Answer, Field, Portable, Subject, Warning, WarningKind};
use crate::{Model, Origin, PerColumn, Separation, TableOptions};

/// The options of [`Model::fit`]. The default has no penalty.
#[derive(Clone, Debug)]
pub struct FitOptions {
    /// The strength of the penalty.
    pub alpha: f64,
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso.
    pub l1_ratio: f64,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
    /// How to solve it.
    pub solver: Solver,
    /// Standard errors for least squares that hold when the noise varies from row to row.
    pub robust: Option<Robust>,
    /// Firth's correction of an unpenalised binomial or Poisson fit, which makes it finite under separation.
    pub firth: bool,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self {
            alpha: 0.0,
            l1_ratio: 1.0,
            per_column: PerColumn::default(),
            solver: Solver::Auto,
            robust: None,
            firth: false,
        }
    }
}

/// Coefficients, and the encoding that applies them to new tables. It holds no data, and cloning is cheap.
///
/// It dereferences to the core's [`Fit`](riata_core::Fit), for `names`, `coef`, `intercept` and the rest.
#[derive(Clone, Debug)]
pub struct Fit {
    core: Arc<riata_core::Fit>,
    origin: Origin,
}

saved_as!(struct Fit { "origin" => origin: Origin, "result" => core: Arc<riata_core::Fit> } then Fit::checked);

impl Model {
    /// A Gaussian model's least squares with no inference, and a square root of its columns' products.
    pub fn reduced(&self) -> Result<riata_core::Reduced> {
        self.coded(false)?.core.reduced()
    }

    /// Minimises the objective at one penalty, to an optimality of 1e-7. With no penalty and no bounds, this is least
    /// squares or maximum likelihood, with standard errors and tests. Read the fit's [`Answer::warnings`].
    pub fn fit(&self, options: &FitOptions) -> Result<Fit> {
        let &FitOptions { alpha, l1_ratio, solver, robust, firth, .. } = options;
        let coded = self.coded(alpha > 0.0)?;
        let per_column = options.per_column.resolve(coded.core.design())?;
        match (coded.core.fit(&FitSettings { alpha, l1_ratio, per_column, solver, robust, firth }), self.frame()) {
            (Err(error), Some(frame)) => Err(place_in_table(error, frame)),
            (fit, _) => Ok(Fit::new(fit?, &coded.origin)),
        }
    }
}

impl Fit {
    pub(crate) fn new(core: riata_core::Fit, origin: &Origin) -> Self {
        Self { core: core.into(), origin: origin.clone() }
    }

    fn checked(self) -> Checked<Self> {
        self.origin.check_saved(&self.names, self.has_intercept, self.has_offset).map(|()| self)
    }

    /// The formula, and the rows left out.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The separation that the fit is a limit under, if there is any.
    pub fn separation(&self) -> Option<Separation> {
        self.limit.as_ref().map(|limit| Separation::new(limit.separation.clone(), self.subject()))
    }

    pub(crate) fn warning_of_separation(&self) -> Option<Warning> {
        self.separation_warning().map(|message| Warning::new(WarningKind::Separation, &message))
    }

    pub(crate) fn subject(&self) -> Subject {
        Subject { origin: self.origin.clone(), family: self.family, rows: self.observations, columns: self.coef.len() }
    }

    /// The share of the null deviance that the fit explains, for summaries.
    pub(crate) fn explained(&self) -> String {
        report::explained(self.deviance, self.null_deviance)
    }
}

impl Deref for Fit {
    type Target = riata_core::Fit;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Fit {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = report::origin_fields(&self.origin, self.family);
        fields.extend([
            ("theta", Field::optional(self.family.theta())),
            ("observations", Field::Number(self.observations)),
            ("alpha", Field::Number(self.alpha)),
            ("l1_ratio", Field::Number(self.l1_ratio)),
            ("names", Field::Names(&self.names)),
            ("coef", Field::Numbers(&self.coef)),
            ("intercept", Field::Number(self.intercept)),
            ("has_intercept", Field::Flag(self.has_intercept)),
            ("deviance", Field::Number(self.deviance)),
            ("null_deviance", Field::Number(self.null_deviance)),
            ("optimality", Field::Number(self.optimality)),
            (
                "separation",
                Field::lazy(|| self.separation().map_or(Field::Absent, |found| Field::Answer(Arc::new(found)))),
            ),
            ("finite_coef", Field::Numbers(self.limit.as_ref().map_or(&self.coef, |limit| &limit.coef))),
            ("finite_intercept", Field::Number(self.limit.as_ref().map_or(self.intercept, |limit| limit.intercept))),
        ]);
        fields.extend(self.inference.iter().flat_map(|inference| self.inference_fields(inference)));
        fields.extend(self.mode.iter().flat_map(|mode| self.mode_fields(mode)));
        fields
    }

    fn warnings(&self) -> Vec<Warning> {
        let rank = self.rank_warning().map(|message| Warning::new(WarningKind::Rank, &message));
        rank.into_iter().chain(self.warning_of_separation()).collect()
    }

    fn why_fields_lack(&self) -> Option<String> {
        self.inferred().err().map(|reason| reason.to_string())
    }

    fn summary(&self, rows: usize) -> String {
        if let Ok(summary) = self.summary_with(rows, &TableOptions::default()) {
            return summary;
        }
        let title = if self.mode.is_some() {
            "Posterior mode".into()
        } else if self.alpha == 0.0 {
            "Fit within bounds".into()
        } else {
            format!("{} at alpha = {}", report::penalty_name(self.l1_ratio), report::number(self.alpha))
        };
        let closing = format!(
            "Deviance {}, against {} with no columns ({} explained). Optimality {:.0e}.",
            report::number(self.deviance),
            report::number(self.null_deviance),
            self.explained(),
            self.optimality
        );
        let mut parts =
            vec![self.subject().heading(&title), report::coefficients(&[("coefficient", self)], rows), closing];
        parts.extend(self.mode.iter().flat_map(|mode| self.mode_summary(mode, rows)));
        parts.extend(self.warnings().iter().map(Warning::paragraph));
        parts.join("\n\n")
    }
}

impl Portable for Fit {
    const KIND: &str = "fit";
}
