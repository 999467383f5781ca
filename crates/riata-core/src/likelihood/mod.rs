//! Maximum likelihood for the families that are not Gaussian (McCullagh and Nelder 1989), with standard errors from the
//! expected information. A fit that does not exist is returned as its limit, never as a large number.

mod firth;
pub(crate) mod limit;
mod profile;
mod ratio_tests;
pub(crate) mod saturated;
pub(crate) mod theta;

use std::borrow::Cow;

pub use limit::Limit;
pub use profile::ProfileIntervals;
use serde::{Deserialize, Serialize};

use crate::column_space::ColumnSpace;

use crate::diagnose::separation::{self, Separated};
use crate::error::ensure;
use crate::inference::Covariance;
use crate::model::Data;
use crate::optimize::{Accuracy, Point, RowState, Sample, Solution, Unpenalised, is_unfelt};
use crate::threads::Watch;
use crate::{Error, Family, Fit, FitSettings, Inference, PerColumn, Reference, Result, Test};

/// What an unpenalised fit of a family other than the Gaussian adds to its [`Inference`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GlmFigures {
    /// What the covariance was multiplied by: Pearson's estimate for gamma, and otherwise 1.
    pub dispersion: f64,
    /// Pearson's χ² over the residual degrees of freedom. It is near 1 if counts vary as their family says.
    pub pearson_dispersion: f64,
    /// For Poisson counts and binomial proportions, Pearson's test that they vary no more than that.
    pub overdispersion: Option<Test>,
    /// Whether the estimates have Firth's correction.
    pub firth: bool,
}

impl GlmFigures {
    /// Whether the counts vary clearly more than their family allows, which makes standard errors too small.
    pub fn is_overdispersed(&self) -> bool {
        self.pearson_dispersion > 1.1 && self.overdispersion.is_some_and(|test| test.pvalue < 0.01)
    }
}

/// The data for a sequence of penalised fits: with `θ` settled, and refused if what goes unpenalised separates.
pub(crate) fn for_paths<'a>(
    data: &'a Data,
    settings: &PerColumn,
    alphas: Option<&[f64]>,
    watch: &Watch,
) -> Result<Cow<'a, Data>> {
    let is_penalised =
        alphas.is_none_or(|alphas| !alphas.last().is_some_and(|&least| is_unfelt(data, settings, least)));
    if let Some(found) = unpenalised_separation(data, settings, is_penalised, watch)? {
        return Err(Error::Model(format!(
            "the columns with no penalty, or one too faint to tell from none, separate the outcome, so the path has no \
             finite end. Give them a penalty, or use `fit` for the limit. {}",
            found.separation.warning().unwrap_or_default()
        )));
    }
    theta::settled_for_penalties(data, watch)
}

/// Separation among the columns that neither a penalty nor bounds hold back.
pub(crate) fn unpenalised_separation(
    data: &Data,
    settings: &PerColumn,
    is_penalised: bool,
    watch: &Watch,
) -> Result<Option<Separated>> {
    if data.family().is_quadratic() || (is_penalised && !settings.penalty_factor.contains(&0.0)) {
        return Ok(None);
    }
    let (mut free, mut restrictions) = (Vec::new(), Vec::new());
    for column in 0..data.columns() {
        let (factor, (lower, upper)) = (settings.factor(column), settings.bounds(column));
        if factor.is_finite() && (factor == 0.0 || !is_penalised) && (lower.is_infinite() || upper.is_infinite()) {
            free.push(column);
            let sign = f64::from(lower.is_finite()) - f64::from(upper.is_finite());
            restrictions.extend((sign != 0.0).then_some((column, sign)));
        }
    }
    separation::find(data, &free, &restrictions, watch)
}

/// Any fit of a family that is not Gaussian.
pub(crate) fn fit(data: &Data, settings: &FitSettings, watch: &Watch) -> Result<Fit> {
    if data.streamed.is_some() {
        return crate::streamed::fit(data, settings, watch);
    }
    let per_column = &settings.per_column;
    if settings.is_plain() {
        let estimates_theta = data.family() == Family::NegativeBinomial(None);
        let data = theta::settled(data, per_column, watch)?;
        let problem = Problem::new(&data, settings, estimates_theta, watch);
        return if settings.firth { firth::fit(&problem) } else { problem.maximise() };
    }
    let data = &*theta::settled_for_penalties(data, watch)?;
    let solve = |sample: &Sample<'_>| Fit::penalised(sample, settings, watch);
    match unpenalised_separation(data, per_column, !is_unfelt(data, per_column, settings.alpha), watch)? {
        None => solve(&Sample::whole(data)),
        Some(found) => limit::fit(data, settings, found, watch, solve),
    }
}

/// An unpenalised fit to make.
pub(crate) struct Problem<'a> {
    pub data: &'a Data,
    pub settings: &'a FitSettings,
    /// The columns that are not left out.
    pub chosen: Vec<usize>,
    estimates_theta: bool,
    watch: &'a Watch,
}

/// A point where the score is zero.
struct Stationary {
    point: Point,
    rows: RowState,
    optimality: f64,
    null_loss: f64,
}

impl<'a> Problem<'a> {
    pub fn new(data: &'a Data, settings: &'a FitSettings, estimates_theta: bool, watch: &'a Watch) -> Self {
        let chosen = (0..data.columns()).filter(|&column| settings.per_column.factor(column).is_finite()).collect();
        Self { data, settings, chosen, estimates_theta, watch }
    }

    fn maximise(&self) -> Result<Fit> {
        let (data, whole) = (self.data, Sample::whole(self.data));
        // With as many columns as rows separation is the rule, and Newton's method the slow way to find it.
        let attempt = (self.chosen.len() < data.rows())
            .then(|| self.climb(&whole).and_then(|top| self.describe(&whole, top, true)));
        if let Some(Ok((fit, true))) = attempt {
            return Ok(fit);
        }
        let solve = |sample: &Sample<'_>| Ok(self.describe(sample, self.climb(sample)?, false)?.0);
        match unpenalised_separation(data, &self.settings.per_column, false, self.watch)? {
            Some(found) => self.with_whole_rank(limit::fit(data, self.settings, found, self.watch, solve)?),
            None => attempt.map_or_else(|| solve(&whole), |attempt| Ok(attempt?.0)),
        }
    }

    fn climb(&self, sample: &Sample<'_>) -> Result<Stationary> {
        let mut solver = Unpenalised::new(sample, &self.settings.per_column, self.watch)?;
        let point = solver.minimise(None, &[])?;
        Ok(Stationary {
            optimality: solver.certify(&point, Accuracy::FIT)?,
            null_loss: solver.null.loss,
            point,
            rows: solver.into_rows(),
        })
    }

    /// The fit at a stationary point of `sample`, with its inference, and whether it proves that the rows overlap, if
    /// that is `in_doubt`.
    fn describe(&self, sample: &Sample<'_>, found: Stationary, in_doubt: bool) -> Result<(Fit, bool)> {
        let (data, family) = (self.data, self.data.family());
        let Stationary { point, rows, optimality, null_loss } = found;
        let information =
            if family.is_canonical() { rows.curvature } else { sample.information(&sample.predictor(&point)) };
        let intercept = data.settings.intercept;
        let space =
            ColumnSpace::new(data.matrix(), &data.scaling, &self.chosen, intercept, Some(&information), self.watch)?;

        let (coef, deviance) = (point.coef.iter().copied().enumerate(), 2.0 * point.loss.max(0.0) * sample.total);
        let solution = Solution::new(0.0, &sample.scaling, &PerColumn::default(), point.intercept, coef, deviance);
        let mut fit = Fit::new(
            data,
            &Solution { optimality, ..solution },
            self.settings.l1_ratio,
            2.0 * null_loss * sample.total,
        );
        space.least_norm(&mut fit.intercept, &mut fit.coef, self.watch)?;

        let (pearson, log_likelihood) = (pearson(&rows.score, &information), log_likelihood(data, fit.deviance));
        let overlaps =
            !in_doubt || family == Family::Gamma || separation::proves_overlap(data, &space, &rows.score, &point);
        Ok((Fit { inference: Some(self.infer(&fit, &space, pearson, log_likelihood)), ..fit }, overlaps))
    }

    pub fn infer(&self, fit: &Fit, space: &ColumnSpace<'_>, pearson: f64, log_likelihood: f64) -> Inference {
        let (data, family) = (self.data, self.data.family());
        let df = data.observations - space.rank() as f64;
        let pearson_dispersion = if df > 0.0 { pearson / df } else { f64::NAN };
        let (dispersion, reference) = match family {
            Family::Gamma => (pearson_dispersion, Reference::StudentT(df)),
            _ => (1.0, Reference::Normal),
        };
        let is_testable = (family == Family::Poisson || data.has_proportions()) && df > 0.0;
        let overdispersion = is_testable.then(|| Reference::Normal.test(pearson, df as usize));
        let covariance = dispersion.is_finite().then(|| Covariance::new(space, dispersion));
        let extra = usize::from(family == Family::Gamma || self.estimates_theta);
        let likelihood = (log_likelihood, extra);
        let glm = GlmFigures { dispersion, pearson_dispersion, overdispersion, firth: self.settings.firth };
        Inference { glm: Some(glm), ..Inference::new(fit, &data.design, space, covariance, reference, likelihood) }
    }

    /// The overlapping rows of a separated fit give its standard errors, but its rank is that of all rows.
    pub fn with_whole_rank(&self, fit: Fit) -> Result<Fit> {
        let (space, _) = ColumnSpace::of_model(self.data, &self.chosen, None, self.watch)?;
        let rest = fit.inference.as_ref();
        let pearson = rest.and_then(|rest| Some(rest.glm.as_ref()?.pearson_dispersion * rest.residual_df));
        // The separated rows have probability one.
        let (log_likelihood, level) = (rest.map_or(0.0, |rest| rest.log_likelihood), vec![0.0; fit.coef.len()]);
        let mut inference =
            self.infer(&Fit { coef: level, ..fit.clone() }, &space, pearson.unwrap_or(0.0), log_likelihood);
        let known = |estimate: f64, value: Option<f64>| value.filter(|_| estimate.is_finite()).unwrap_or(f64::NAN);
        inference.intercept_stderr = known(fit.intercept, rest.map(|rest| rest.intercept_stderr));
        for (column, &estimate) in fit.coef.iter().enumerate() {
            inference.stderr[column] = known(estimate, rest.map(|rest| rest.stderr[column]));
            inference.pvalues[column] = known(estimate, rest.map(|rest| rest.pvalues[column]));
        }
        let terms = self.data.design.terms();
        let diverging: Vec<_> =
            terms.iter().filter(|term| fit.coef[term.columns.clone()].iter().any(|b| !b.is_finite())).collect();
        inference.terms = rest.map_or_else(Vec::new, |rest| rest.terms.clone());
        inference.terms.retain(|test| diverging.iter().all(|term| term.name != test.name));
        inference.covariance = rest.and_then(|rest| rest.covariance.clone());
        Ok(Fit { inference: Some(inference), ..fit })
    }
}

/// As R's `logLik`, which takes a gamma's dispersion from the deviance.
fn log_likelihood(data: &Data, deviance: f64) -> f64 {
    let dispersion = if data.family() == Family::Gamma { deviance / data.total_weight } else { 1.0 };
    saturated::as_in_r(data, dispersion) - 0.5 * deviance / dispersion
}

/// Pearson's χ², from the rows' weighted scores and expected information.
pub(crate) fn pearson(score: &[f64], information: &[f64]) -> f64 {
    let informative = score.iter().zip(information).filter(|(_, information)| **information > 0.0);
    informative.map(|(score, information)| score * score / information).sum()
}

/// The unpenalised fit that profiles and ratio tests start from, with its data.
fn reference_fit<'a>(data: &'a Data, watch: &Watch) -> Result<(Cow<'a, Data>, Fit, f64)> {
    let settings = FitSettings::default();
    let data = theta::settled(data, &settings.per_column, watch)?;
    let fit = Fit::of(&data, &settings, watch)?;
    let inference = fit.inferred()?;
    let variance = inference.gaussian.as_ref().map(|figures| figures.sigma.powi(2));
    let dispersion = inference.glm.as_ref().map(|figures| figures.dispersion).or(variance).unwrap_or(1.0);
    ensure!(
        dispersion > 0.0,
        Model,
        "the fit is perfect, so the dispersion is unknown; use more rows or fewer columns"
    );
    Ok((data, fit, dispersion))
}
