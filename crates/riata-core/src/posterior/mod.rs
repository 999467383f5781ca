//! Posteriors: exact for a Gaussian response under normal priors, and by sampling or Laplace's approximation for any
//! family.
//!
//! The exact method and the approximation bring the rows down to a [`root`], solve one Gaussian [`system`], and answer
//! every question from the [`mixture`] of normals that results. A [`sampled`] posterior answers from its draws.

mod compare;
mod draws;
mod evidence;
mod exact;
mod exact_loo;
mod fold;
mod grid;
mod hermite;
mod importance;
mod laplace;
pub(crate) mod likelihood;
mod loo;
mod method;
mod mixture;
mod outcome;
mod pareto;
mod pointwise;
mod predict;
mod root;
mod sampled;
mod saved;
mod scale;
mod system;
mod table;

use std::sync::{Arc, OnceLock};

pub use compare::{Comparison, compare};
pub use draws::Draws;
pub use evidence::{Evidence, EvidenceSettings, Shrinkage};
use exact::{Noise, Summary};
pub use importance::ImportanceCheck;
pub use loo::Loo;
pub use method::Method;
use mixture::Mixture;
pub use pointwise::LogLikelihood;
use root::Root;
pub use sampled::Diagnostics;
use sampled::Sampled;
use scale::ScalePosterior;

pub use table::PosteriorTable;

use crate::design::TILE_ROWS;
use crate::error::ensure;

use crate::prior::Resolved;
use crate::sampling::Run;
use crate::threads::{self, Observer, Watch};
use crate::{Error, Family, Model, Names, Priors, PriorsInUse, Result};

/// Values in a tile of rows.
const TILE_VALUES: usize = 1 << 20;

/// The settings of [`Model::posterior`].
#[derive(Clone, Debug)]
pub struct PosteriorSettings {
    /// Whatever is left out gets a default.
    pub priors: Priors,
    /// How to compute it.
    pub method: Method,
    /// The number of chains into which draws are arranged.
    pub chains: usize,
    /// The draws in each.
    pub draws: usize,
    /// Seeds the draws.
    pub seed: u64,
}

impl Default for PosteriorSettings {
    fn default() -> Self {
        Self { priors: Priors::default(), method: Method::Auto, chains: 4, draws: 1000, seed: 0 }
    }
}

/// What is believed after seeing the data. It shares its model's data, and cloning is cheap.
#[derive(Clone)]
pub struct Posterior {
    /// The columns.
    pub names: Names,
    /// The mean of each slope, or NaN if it has none; for a Laplace approximation, the mode.
    pub coef: Vec<f64>,
    /// The same for the intercept; zero if the model has none.
    pub intercept: f64,
    /// A Gaussian model's σ, or its mean.
    pub sigma: Option<f64>,
    /// The same for the dispersion of a gamma or negative binomial model.
    pub dispersion: Option<f64>,
    /// The method used, which is never [`Method::Auto`].
    pub method: Method,
    /// The priors, with their defaults.
    pub priors: Arc<PriorsInUse>,
    /// The log density of the responses before they were seen, if every prior is proper.
    pub log_evidence: Option<f64>,
    /// The likelihood.
    pub family: Family,
    /// Rows of positive weight, with their repeats.
    pub observations: f64,
    /// Whether the model has an intercept.
    pub has_intercept: bool,
    /// Whether the model has an offset, which predictions then need too.
    pub has_offset: bool,
    run: Run,
    form: Form,
    /// The rows behind it: the model's, and then each update's. One that was loaded has none.
    models: Vec<Model>,
    check: Arc<OnceLock<ImportanceCheck>>,
    observer: Option<Arc<dyn Observer>>,
}

/// What a posterior's answers come from.
#[derive(Clone)]
enum Form {
    Formulas(Arc<Found>),
    Sampled(Arc<Sampled>),
}

/// What the exact method or the approximation finds.
struct Found {
    mixture: Mixture,
    scale: ScalePosterior,
    log_evidence: Option<f64>,
    source: Source,
}

/// What each method keeps for its own later questions.
#[derive(Default)]
enum Source {
    Exact(Box<Summary>, Noise, Resolved),
    /// Streamed rows have no likelihood at hand, unless it is Gaussian.
    Laplace(Option<likelihood::Likelihood>, Resolved),
    /// It was loaded, without its rows.
    #[default]
    Saved,
}

/// The means of the intercept, if there is one, and then of the slopes.
type Means = Vec<f64>;

impl Found {
    fn tile_rows(&self) -> usize {
        (TILE_VALUES / self.mixture.centre.len().max(1)).clamp(16, TILE_ROWS)
    }

    fn with_means(self, watch: &Watch) -> Result<(Form, Means)> {
        let mut means = self.mixture.centre.clone();
        self.mixture.units.restore(&mut means);
        means.rotate_right(usize::from(self.mixture.units.has_intercept));
        if self.mixture.nodes.tail <= 1.0 {
            let spreads = self.of_coefficients(watch, |_, functionals| self.mixture.spreads(&functionals))?;
            means.iter_mut().zip(spreads).for_each(|(mean, spread)| *mean = spread.mean(*mean));
        }
        Ok((Form::Formulas(self.into()), means))
    }
}

impl Model {
    /// The posterior. A method that cannot give it, or an improper posterior, is an error that names what would work.
    pub fn posterior(&self, settings: &PosteriorSettings) -> Result<Posterior> {
        let PosteriorSettings { priors, method, chains, draws, seed } = settings.clone();
        ensure!(chains > 0 && draws > 0, Model, "`chains` is {chains} and `draws` is {draws}; each must be at least 1");
        Root::check_size(self.design().rows(), self.design().columns())?;
        let run = Run { chains, draws, seed };
        let may_sample = !matches!(method, Method::Exact | Method::Laplace);
        let passes = if may_sample { chains.saturating_mul(draws.saturating_add(1000)) } else { 100 };
        let ((form, means), priors) = self.answer_from_sums(passes, move |data, watch| {
            ensure!(
                data.columns() > 0 || data.settings.intercept,
                Model,
                "this model has no coefficients; give it a column or an intercept"
            );
            let priors = Resolved::new(data, &priors, watch)?;
            let (in_use, is_proper) = (priors.in_use(data), priors.is_proper(data));
            let method = method.checked(data.family(), &priors)?;
            if matches!(method, Method::Exact | Method::Laplace) {
                Root::check_room(data)?;
            }
            let found = match method {
                Method::Exact => Summary::new(data, watch)?.posterior(priors, data.design.names(), is_proper, watch)?,
                Method::Laplace => laplace::approximate(data, priors, watch)?,
                sampler => {
                    data.require_rows("this posterior must be sampled, unless `method` is \"laplace\". Sampling")?;
                    data.check_row_room(2 + 7 * crate::threads::count().min(run.chains), "sampling")?;
                    let sampled = Sampled::by(sampler, data, &priors, &run, watch)?;
                    let means = sampled.means();
                    return Ok(((Form::Sampled(sampled.into()), means), in_use));
                }
            };
            Ok((found.with_means(watch)?, in_use))
        })?;
        Ok(Posterior::new(form, means, priors.into(), vec![self.unobserved()], run))
    }
}

impl Posterior {
    fn new(form: Form, mut means: Means, priors: Arc<PriorsInUse>, models: Vec<Model>, run: Run) -> Self {
        let settings = models[0].settings();
        let coef = means.split_off(usize::from(settings.intercept));
        let (method, observations) = match &form {
            Form::Formulas(found) => match &found.source {
                Source::Exact(summary, ..) => (Method::Exact, summary.observations),
                Source::Laplace(..) => (Method::Laplace, models[0].data().observations),
                Source::Saved => unreachable!("it has just been computed"),
            },
            Form::Sampled(sampled) => (sampled.method, sampled.observations),
        };
        let (scale, log_evidence) = match &form {
            Form::Formulas(found) => (found.scale.mean_and_sd().0, found.log_evidence),
            Form::Sampled(sampled) => (sampled.mean_scale(), None),
        };
        Self {
            names: models[0].design().names().clone(),
            coef,
            intercept: means.first().copied().unwrap_or(0.0),
            sigma: priors.sigma.map(|_| scale),
            dispersion: priors.dispersion.map(|_| scale),
            method,
            priors,
            log_evidence,
            family: settings.family,
            observations,
            has_intercept: settings.intercept,
            has_offset: settings.offset.is_some(),
            run,
            form,
            models,
            check: Arc::default(),
            observer: None,
        }
    }

    /// The exact posterior after the rows of `more` too, at the cost of those rows alone. It is that of all rows at
    /// once under the priors in [`Posterior::priors`]: a prior per standard deviation, or a default, keeps the numbers
    /// that the first rows gave it.
    pub fn update(&self, more: &Model) -> Result<Self> {
        self.require_rows("update")?;
        let (Form::Formulas(old), Method::Exact) = (self.form.clone(), self.method) else {
            let needs = "`update` needs an exact posterior: the gaussian family with Normal or Flat priors";
            return Err(Error::Model(format!("{needs}. For any other, build one model of all the rows")));
        };
        let (given, expected, settings) = (more.design().columns(), self.coef.len(), more.settings());
        ensure!(given == expected, Data, "the new rows have {given} columns but the posterior has {expected}");
        ensure!(
            settings.family == self.family && settings.intercept == self.has_intercept,
            Model,
            "the new rows need the same family and intercept as the first"
        );
        ensure!(
            settings.offset.is_some() || !self.has_offset,
            Data,
            "this posterior has an offset; give `offset` for the new rows too"
        );
        let names = self.names.clone();
        let (form, means) = self.watched(more).answer_from_sums(100 * (expected + 1), move |data, watch| {
            let Source::Exact(summary, _, priors) = &old.source else {
                unreachable!("an exact posterior was required")
            };
            let is_proper = old.log_evidence.is_some();
            summary.with(data, watch)?.posterior(priors.clone(), &names, is_proper, watch)?.with_means(watch)
        })?;
        let models = self.models.iter().cloned().chain([more.unobserved()]).collect();
        Ok(Self::new(form, means, self.priors.clone(), models, self.run))
    }

    /// For a sampled posterior, whether its chains can be trusted.
    pub fn diagnostics(&self) -> Option<&Diagnostics> {
        if let Form::Sampled(sampled) = &self.form { Some(&sampled.diagnostics) } else { None }
    }

    /// Which moments do not exist, or are not known to, and why.
    pub fn missing_moments(&self) -> Option<String> {
        let tail = match &self.form {
            Form::Formulas(found) => found.mixture.nodes.tail,
            Form::Sampled(sampled) => return sampled.missing_moments(),
        };
        let missing = if tail > 1.0 { "variance" } else { "mean or variance" };
        (tail <= 2.0).then(|| {
            format!(
                "so few rows are left to bound σ that its posterior has the tail of a Student-t with {tail} degrees of \
                 freedom. It has no {missing}, and nor has a new observation, or a coefficient whose prior is flat or in \
                 units of σ; use their quantiles, or give `sigma` a prior with a lighter tail"
            )
        })
    }

    /// This posterior, with an observer that hears of progress and can stop its computations.
    pub fn observed(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Refuses a `question` that needs the rows, if this posterior was loaded without them.
    pub fn require_rows(&self, question: &str) -> Result<()> {
        ensure!(
            !self.models.is_empty(),
            Model,
            "`{question}` needs the rows behind the posterior, which a saved or pickled one does not hold; use it before \
             saving, or compute the posterior again from its model"
        );
        Ok(())
    }

    fn watched(&self, model: &Model) -> Model {
        self.observer.clone().map_or_else(|| model.clone(), |observer| model.observed(observer))
    }

    /// Answers a question of about `work` multiply-adds that needs none of the rows.
    fn compute<S: Send + Sync + 'static, T: Send + 'static>(
        &self,
        subject: &Arc<S>,
        work: usize,
        question: impl FnOnce(&S, &Watch) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let subject = subject.clone();
        threads::observed(self.observer.as_deref(), work, move |watch| question(&subject, watch))
    }
}

impl std::fmt::Debug for Posterior {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Posterior({}, {:?}, {} columns)", self.family.name(), self.method, self.coef.len())
    }
}
