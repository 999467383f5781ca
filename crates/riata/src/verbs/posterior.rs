//! The posterior, exact, sampled or approximate.

use std::ops::Deref;
use std::sync::Arc;

use riata_core::saved::{Checked, require};
use riata_core::{ImportanceCheck, Method, Observer, PosteriorSettings, Result, saved_as};

use super::diagnostics;
use super::predict::{Encoder, blanked};
use crate::formula::{Encoded, PerRow};
use crate::report::{self, Answer, Field, Portable, Subject};
use crate::{
    Intervals, Loo, Model, NewRows, Origin, PredictOptions, PriorOptions, ProgressBar, Warning, Word, printable,
};

/// The options of [`Model::posterior`].
#[derive(Clone, Debug)]
pub struct PosteriorOptions {
    /// Whatever is left out gets a default.
    pub priors: PriorOptions,
    /// How to compute it.
    pub method: Method,
    /// The number of chains.
    pub chains: usize,
    /// The draws in each, after warm-up.
    pub draws: usize,
    /// Seeds the draws.
    pub seed: u64,
    /// Whether a long run shows a bar on standard error, if that is a terminal.
    pub progress: bool,
}

impl Default for PosteriorOptions {
    fn default() -> Self {
        let PosteriorSettings { method, chains, draws, seed, .. } = PosteriorSettings::default();
        Self { priors: PriorOptions::default(), method, chains, draws, seed, progress: false }
    }
}

/// What is believed after seeing the data. It shares its model's data, unless it was loaded.
///
/// It dereferences to the core's [`Posterior`](riata_core::Posterior), for `coef`, `cov`, `draws` and the rest.
#[derive(Clone, Debug)]
pub struct Posterior {
    pub(super) core: riata_core::Posterior,
    origin: Origin,
    /// The model of the first rows. A posterior that was loaded has none.
    pub(super) model: Option<Model>,
    /// The rows of updates that had a missing value.
    pub(super) left_out: usize,
    /// What the summary and the fields show.
    pub(super) level: f64,
    pub(super) loo: Option<Loo>,
}

saved_as!(struct Posterior {
    "origin" => origin: Origin,
    "level" => level: f64,
    "dropped_in_updates" => left_out: usize,
    "result" => core: riata_core::Posterior,
} without { model: Option<Model>, loo: Option<Loo> } then Posterior::checked);

impl Model {
    /// The posterior. A method that cannot give it, or an improper posterior, is an error that names what would work.
    pub fn posterior(&self, options: &PosteriorOptions) -> Result<Posterior> {
        let &PosteriorOptions { method, chains, draws, seed, progress, .. } = options;
        let bar = progress.then(|| ProgressBar::on_terminal("posterior")).flatten();
        let coded = bar.as_ref().map_or_else(|| self.coded(false), |bar| self.moving(bar).coded(false))?;
        let priors = options.priors.resolve(coded.core.design())?;
        let core = self.watching(coded.core.posterior(&PosteriorSettings { priors, method, chains, draws, seed })?);
        Ok(Posterior { core, origin: coded.origin, model: Some(self.clone()), left_out: 0, level: 0.95, loo: None })
    }
}

impl Posterior {
    /// The formula, and the rows left out.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// This posterior, with an observer that hears of progress and can stop its computations.
    pub fn observed(self, observer: Arc<dyn Observer>) -> Self {
        Self { core: self.core.observed(observer), ..self }
    }

    /// The model of the first rows, for a `question` that needs it.
    pub(crate) fn model_for(&self, question: &str) -> Result<&Model> {
        self.require_rows(question)?;
        Ok(self.model.as_ref().expect("a posterior with rows has their model"))
    }

    fn checked(self) -> Checked<Self> {
        require(self.level > 0.0 && self.level < 1.0, "`level` is not between 0 and 1")?;
        self.origin.check_saved(&self.names, self.has_intercept, self.has_offset).map(|()| self)
    }

    /// This posterior, with intervals at `level` in its summary and fields, and with [`Posterior::loo`] there if `loo`.
    pub fn showing(&self, level: f64, loo: bool) -> Result<Self> {
        self.table(level)?;
        Ok(Self { level, loo: loo.then(|| self.loo()).transpose()?, ..self.clone() })
    }

    /// The posterior mean for each new row, in order, with NaN where a table's row has a missing input.
    pub fn predict<'a>(&self, new: impl Into<NewRows<'a>>, options: &PredictOptions) -> Result<Vec<f64>> {
        let Encoded { design, offset, missing } = self.encoder().encode(new.into(), options)?;
        Ok(blanked(self.core.predict(&design, offset.as_deref(), options.scale)?, &missing))
    }

    /// The distribution of a new observation at each row. It has these prior `weights`, which for a binomial are its
    /// trials, or else weight one.
    pub fn predictive<'a>(
        &self,
        new: impl Into<NewRows<'a>>,
        level: f64,
        weights: Option<&PerRow>,
        options: &PredictOptions,
    ) -> Result<Intervals> {
        let (new, weights) = self.encoder().encode_weighted(new.into(), weights, options)?;
        let intervals = self.core.predictive(&new.design, new.offset.as_deref(), weights.as_deref(), level)?;
        Ok(Intervals::new(intervals, &new.missing, level, self.subject()))
    }

    /// Posterior predictive draws, as chain × draw × row with the row varying fastest, and NaN where a table's row has
    /// a missing input. `weights` are as for [`Posterior::predictive`].
    pub fn simulate<'a>(
        &self,
        new: impl Into<NewRows<'a>>,
        seed: u64,
        weights: Option<&PerRow>,
        options: &PredictOptions,
    ) -> Result<Vec<f64>> {
        let (new, weights) = self.encoder().encode_weighted(new.into(), weights, options)?;
        let drawn = self.core.simulate(&new.design, new.offset.as_deref(), weights.as_deref(), seed)?;
        let [chains, draws] = self.draws_shape();
        Ok(blanked(drawn, &new.missing.repeat(chains * draws)))
    }

    /// The model of its rows, unless it was loaded or updated.
    #[cfg(feature = "plot")]
    pub(crate) fn rows(&self) -> Option<&Model> {
        let is_whole = |model: &&Model| model.observations() == self.observations;
        self.model.as_ref().filter(is_whole)
    }

    pub(super) fn encoder(&self) -> Encoder<'_> {
        Encoder { origin: self.origin(), names: &self.names, has_offset: self.has_offset }
    }

    pub(super) fn subject(&self) -> Subject {
        Subject {
            origin: self.origin().clone(),
            family: self.family,
            rows: self.observations,
            columns: self.coef.len(),
        }
    }

    fn draws_field(&self) -> Result<Field<'_>> {
        let (drawn, [chains, draws], columns) = (self.draws()?, self.draws_shape(), self.coef.len());
        let of_chain = |chain: usize| {
            Field::Matrix(drawn.coef[chain * draws * columns..][..draws * columns].to_vec(), [draws, columns])
        };
        let mut parts = vec![("coef", Field::List((0..chains).map(of_chain).collect()))];
        let scalars = [("intercept", Some(drawn.intercept)), ("sigma", drawn.sigma), ("dispersion", drawn.dispersion)];
        parts.extend(
            scalars.into_iter().filter_map(|(name, values)| Some((name, Field::Matrix(values?, self.draws_shape())))),
        );
        let names = self.core.diagnostics().map_or(&[][..], |all| &all.names[all.names.len() - drawn.learned.len()..]);
        let learned = drawn.learned.into_iter().map(|(_, values)| Field::Matrix(values, [chains, draws]));
        parts.extend(names.iter().map(String::as_str).zip(learned));
        Ok(Field::Map(parts))
    }

    /// The sentences that follow the table.
    fn findings(&self) -> Vec<String> {
        let moments = self.missing_moments().map(|reason| format!("Take care with moments: {}.", printable(&reason)));
        let mut findings = Vec::from_iter(moments);
        if !self.priors.groups.is_empty() {
            findings.push("The data seldom bound a learned scale, so it gets quantiles and no mean.".into());
        }
        findings.push(match (self.core.diagnostics(), self.log_evidence) {
            (Some(diagnostics), _) => diagnostics::verdict(diagnostics),
            (None, Some(evidence)) => format!("Log evidence {evidence:.3}."),
            (None, None) => "With a flat prior there is no evidence.".into(),
        });
        findings.extend(self.loo.as_ref().map(Loo::sentence));
        findings.extend(match self.check() {
            Ok(None) => None,
            Ok(Some(check)) => {
                Some(check.warning().map_or_else(|| reassurance(check), |warning| format!("Warning: {warning}.")))
            }
            Err(error) => Some(format!("The approximation could not be checked: {error}.")),
        });
        findings
    }
}

fn reassurance(ImportanceCheck { pareto_k, efficiency, .. }: ImportanceCheck) -> String {
    let percent = 100.0 * efficiency;
    format!(
        "By importance sampling the approximation can be trusted: Pareto k {pareto_k:.2}, efficiency {percent:.0}%."
    )
}

fn check_field<'a>(check: ImportanceCheck) -> Field<'a> {
    Field::Map(vec![
        ("pareto_k", Field::Number(check.pareto_k)),
        ("efficiency", Field::Number(check.efficiency)),
        ("trusted", Field::Flag(check.trusted)),
    ])
}

impl Deref for Posterior {
    type Target = riata_core::Posterior;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Posterior {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let size = usize::from(self.has_intercept) + self.coef.len();
        let drawn = self.draws_shape().into_iter().fold(size + 1, usize::saturating_mul);
        let mut fields = report::origin_fields(self.origin(), self.family);
        fields.extend([
            (
                "method",
                Field::Text(if self.method == Method::Independence { "independence" } else { self.method.word() }),
            ),
            ("observations", Field::Number(self.observations)),
            ("names", Field::Names(&self.names)),
            ("coef", Field::Numbers(&self.coef)),
            ("intercept", Field::Number(self.intercept)),
            ("has_intercept", Field::Flag(self.has_intercept)),
            ("sigma", Field::optional(self.sigma)),
            ("dispersion", Field::optional(self.dispersion)),
            ("log_evidence", Field::optional(self.log_evidence)),
            ("missing_moments", self.missing_moments().map_or(Field::Absent, Field::String)),
            ("priors", report::priors_field(&self.priors, &self.names)),
            ("check", Field::fallible(1, || Ok(self.check()?.map_or(Field::Absent, check_field)))),
            (
                "diagnostics",
                Field::lazy(|| self.diagnostics().map_or(Field::Absent, |each| Field::Answer(Arc::new(each)))),
            ),
            ("table", Field::fallible(size, || Ok(Field::Answer(Arc::new(self.table(self.level)?))))),
            ("cov", Field::lazy_matrix([size, size], || self.cov())),
            ("draws", Field::fallible(drawn, || self.draws_field())),
        ]);
        fields.extend(self.loo.iter().map(|loo| ("loo", Field::Answer(Arc::new(loo.clone())))));
        fields
    }

    fn warnings(&self) -> Vec<Warning> {
        self.core
            .diagnostics()
            .and_then(diagnostics::warning)
            .into_iter()
            .chain(self.loo.iter().flat_map(Loo::warnings))
            .collect()
    }

    fn summary(&self, rows: usize) -> String {
        let title = match self.method {
            Method::Laplace => "Laplace approximation to the posterior",
            Method::Gibbs => "Posterior by Gibbs sampling",
            Method::Nuts => "Posterior by NUTS",
            Method::Independence => "Posterior by independence sampling",
            Method::Auto | Method::Exact => "Exact posterior",
        };
        let mut heading = self.subject().heading(title);
        if self.left_out > 0 {
            heading += &format!("\nUpdates left out {} with missing values", report::count(self.left_out, "row"));
        }
        let table =
            self.table(self.level).map_or_else(|error| format!("No table: {error}."), |table| table.summary(rows));
        let findings: Vec<String> = self.findings().iter().map(|sentence| report::paragraph(sentence)).collect();
        [heading, table, findings.join("\n"), report::priors_table(&self.priors, &self.names, rows)].join("\n\n")
    }
}

impl Portable for Posterior {
    const KIND: &str = "posterior";
}
