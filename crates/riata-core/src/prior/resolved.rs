//! Priors checked, with their defaults filled in, in the solvers' units: coefficients of the columns of
//! `data.scaling`, and the intercept at its centres.

use serde::{Deserialize, Serialize};

use super::{Block, Distribution, Group, LogDensity, Marginal, Per, Prior, Priors, ScalePrior, Shape};
use crate::error::ensure;
use crate::model::Data;
use crate::optimize::{RowState, Sample};
use crate::streamed::Glm;
use crate::threads::Watch;
use crate::{Family, Result, Standardize, kernels};

/// The scale of the default normal priors, in deviations of a Gaussian response or units of a link.
pub(super) const DEFAULT_SCALE: f64 = 2.5;

/// The priors behind an answer, defaults included, in the data's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PriorsInUse {
    /// Each coefficient's prior per unit of its column.
    pub per_unit: Vec<Marginal>,
    /// The same per standard deviation; per unit for a constant column.
    pub per_sd: Vec<Marginal>,
    /// The columns of each multivariate normal, whose marginals are listed above.
    pub joint: Vec<Vec<usize>>,
    /// The columns whose scales, as listed above, are multiplied by a learned one.
    pub groups: Vec<Group>,
    /// If the model has an intercept.
    pub intercept: Option<Marginal>,
    /// Whether that is the prior of the intercept at zero, and not at the column means.
    pub intercept_at_zero: bool,
    /// For a Gaussian model.
    pub sigma: Option<ScalePrior>,
    /// For a gamma or negative binomial model.
    pub dispersion: Option<ScalePrior>,
}

#[derive(Clone)]
pub(crate) struct Resolved {
    /// Every column's marginal, those in blocks included.
    pub columns: Vec<Marginal>,
    /// Whether each column is in a block, which then gives its density.
    pub is_joint: Vec<bool>,
    pub blocks: Vec<Block>,
    /// Columns with learned scales. Their marginals, and [`Resolved::log_density`], hold for a multiplier of one.
    pub groups: Vec<Group>,
    /// Flat if the model has no intercept.
    pub intercept: Marginal,
    /// If the intercept's prior is at zero, it applies to `intercept + Σ shiftⱼ·coefⱼ`. A flat one has no shift.
    pub intercept_shift: Option<Vec<f64>>,
    /// The prior of σ or of the dispersion; known to be 1 for binomial and Poisson models.
    pub scale: ScalePrior,
    family: Family,
    /// The centre and spread of the linear predictor that the defaults assume.
    pub null: (f64, f64),
}

/// The normalised log density of the coefficients' prior, with its derivatives.
pub(crate) struct LogPrior {
    pub value: f64,
    /// Of the intercept's prior alone, in the quantity that it applies to.
    pub intercept: LogDensity,
    /// It includes the intercept's prior, through any shift.
    pub gradient: Vec<f64>,
    /// Of each column's own prior; zero in a block.
    pub curvature: Vec<f64>,
}

impl Resolved {
    pub fn new(data: &Data, priors: &Priors, watch: &Watch) -> Result<Self> {
        let (count, family) = (data.columns(), data.family());
        let (centre, deviation) = response_scale(data, watch)?;
        ensure!(
            (1e-135..=1e135).contains(&deviation),
            Data,
            "the response varies by {deviation:.0e}, too large or small to hold in a posterior; rescale it"
        );
        for (column, factor) in data.scaling.factors.iter().enumerate() {
            ensure!(
                (1e-152..=1e152).contains(&(deviation * factor)),
                Data,
                "in these units the variance of the coefficient of `{}` is too large or small to hold; rescale that \
                 column, or the response",
                data.design.names().get(column)
            );
        }
        let default = Marginal { shape: Shape::Normal, loc: 0.0, scale: DEFAULT_SCALE * deviation, per_sigma: false };
        let mut resolved = Self {
            columns: vec![Marginal::FLAT; count],
            is_joint: vec![false; count],
            blocks: Vec::new(),
            groups: Vec::new(),
            intercept: if data.settings.intercept { Marginal { loc: centre, ..default } } else { Marginal::FLAT },
            intercept_shift: None,
            scale: scale_prior(data, priors, deviation)?,
            family,
            null: (centre, deviation),
        };
        let mut is_set = vec![false; count];
        for (columns, prior) in priors.named.iter().rev() {
            let Some(&last) = columns.iter().max() else { continue };
            ensure!(last < count, Model, "a prior is for column {last}, but there are {count} (counted from 0)");
            let what = format!("the prior of `{}`", data.design.names().get(columns[0]));
            let mut members: Vec<_> = columns.iter().copied().enumerate().collect();
            members.retain(|&(_, column)| !std::mem::replace(&mut is_set[column], true));
            resolved.assign(data, prior, prior.per.or(Some(Per::Unit)), (&members, columns.len()), &what)?;
        }
        let rest: Vec<_> = (0..count).filter(|&column| !is_set[column]).map(|column| (column, column)).collect();
        let wide_default = (count as f64 > data.observations).then(Prior::horseshoe);
        if let Some(prior) = priors.prior.as_ref().or(wide_default.as_ref()) {
            let is_joint = matches!(prior.distribution, Distribution::MultivariateNormal { .. });
            resolved.assign(data, prior, prior.per.or(is_joint.then_some(Per::Unit)), (&rest, count), "the prior")?;
        } else {
            for (_, column) in rest {
                resolved.columns[column] = default.times(per_default_change(data, column).recip());
            }
        }
        if let Some(prior) = &priors.intercept {
            resolved.assign_intercept(data, prior)?;
        }
        for marginal in resolved.columns.iter().chain([&resolved.intercept]) {
            ensure!(
                !marginal.per_sigma || family == Family::Gaussian,
                Model,
                "`per_sigma` needs the gaussian family, and this model is {}; leave it out",
                family.name()
            );
            ensure!(
                (1e-150..=1e150).contains(&marginal.scale) && marginal.loc.abs() <= 1e150,
                Model,
                "a prior has location {:e} and scale {:e} per standard deviation, too extreme to compute with; \
                 use Flat() for no prior, or drop a column that should have no effect",
                marginal.loc,
                marginal.scale
            );
        }
        Ok(resolved)
    }

    /// `members` pairs positions among the prior's `count` coefficients with columns.
    fn assign(
        &mut self,
        data: &Data,
        prior: &Prior,
        per: Option<Per>,
        (members, count): (&[(usize, usize)], usize),
        what: &str,
    ) -> Result<()> {
        let written = prior.marginals(count, what)?;
        for &(position, column) in members {
            let per_solver_unit = match per {
                _ if prior.is_unit_free() => per_default_change(data, column),
                None => data.scaling.penalised[column],
                Some(Per::Unit) => data.scaling.factors[column],
                Some(Per::Sd) => data.scaling.factors[column] * deviation_or_one(data, column),
            };
            self.columns[column] = written[position].times(per_solver_unit.recip());
        }
        self.groups.extend(Group::new(data, prior, members.iter().map(|member| member.1).collect(), self.null)?);
        if let Distribution::MultivariateNormal { cov, .. } = &prior.distribution
            && !members.is_empty()
        {
            self.blocks.push(Block::new(cov, members, &self.columns, what)?);
            members.iter().for_each(|&(_, column)| self.is_joint[column] = true);
        }
        Ok(())
    }

    fn assign_intercept(&mut self, data: &Data, prior: &Prior) -> Result<()> {
        ensure!(
            !matches!(prior.distribution, Distribution::Learned { .. } | Distribution::Horseshoe(_)),
            Model,
            "one intercept cannot teach a scale; give `intercept_prior` a fixed one, as in StudentT(3, 0, 10)"
        );
        self.intercept = prior.marginals(1, "`intercept_prior`")?[0];
        if self.intercept.is_flat() {
            return Ok(());
        }
        ensure!(data.settings.intercept, Model, "this model has no intercept; leave out `intercept_prior`");
        ensure!(prior.per.is_none(), Model, "the intercept has no column; leave `per` out of `intercept_prior`");
        let shift = data.scaling.centres.iter().zip(&data.scaling.factors).map(|(centre, factor)| -centre * factor);
        self.intercept_shift = (data.settings.standardize == Standardize::None).then(|| shift.collect());
        Ok(())
    }

    /// The quantity that the intercept's prior applies to.
    pub fn shifted_intercept(&self, intercept: f64, coef: &[f64]) -> f64 {
        intercept + self.intercept_shift.as_ref().map_or(0.0, |shift| kernels::dot(shift, coef))
    }

    /// The prior of the coefficients, given `sigma`.
    pub fn log_density(&self, intercept: f64, coef: &[f64], sigma: f64) -> LogPrior {
        let intercept = self.intercept.log_density(self.shifted_intercept(intercept, coef), sigma);
        let zeros = || vec![0.0; coef.len()];
        let mut sum = LogPrior { value: intercept.value, intercept, gradient: zeros(), curvature: zeros() };
        for column in (0..coef.len()).filter(|&column| !self.is_joint[column]) {
            let LogDensity { value, slope, curvature } = self.columns[column].log_density(coef[column], sigma);
            (sum.value, sum.gradient[column], sum.curvature[column]) = (sum.value + value, slope, curvature);
        }
        for block in &self.blocks {
            let (value, gradient) = block.log_density(coef, sigma);
            sum.value += value;
            block.columns.iter().zip(gradient).for_each(|(&column, slope)| sum.gradient[column] = slope);
        }
        self.intercept_shift.as_ref().inspect(|shift| kernels::add_scaled(&mut sum.gradient, intercept.slope, shift));
        sum
    }

    /// What an inverse gamma describes: σ², or the dispersion itself.
    pub(super) fn scale_power(&self) -> f64 {
        if self.family == Family::Gaussian { 2.0 } else { 1.0 }
    }

    /// The log density of σ itself, or of the dispersion; zero if it is known or flat.
    pub fn log_scale_density(&self, value: f64) -> LogDensity {
        self.scale.log_density(value, self.scale_power())
    }

    /// The `k` for which that density falls as `value^−k`; infinity if it falls faster than any power.
    pub fn scale_tail(&self) -> f64 {
        self.scale.tail(self.scale_power())
    }

    /// Whether the prior of every coefficient, the intercept included, has such a shape.
    pub fn all(&self, test: impl Fn(Shape) -> bool) -> bool {
        self.columns.iter().chain([&self.intercept]).all(|marginal| test(marginal.shape))
    }

    /// Whether every prior integrates to one.
    pub fn is_proper(&self, data: &Data) -> bool {
        let has_flat =
            self.columns.iter().any(Marginal::is_flat) || (data.settings.intercept && self.intercept.is_flat());
        !has_flat && self.scale != ScalePrior::Flat
    }

    /// Whether every coefficient's prior is normal, with a fixed scale, or flat.
    pub fn is_normal(&self) -> bool {
        self.groups.is_empty() && self.all(|shape| matches!(shape, Shape::Normal | Shape::Flat))
    }

    pub fn in_use(&self, data: &Data) -> PriorsInUse {
        let per_unit: Vec<_> = self.columns.iter().zip(&data.scaling.factors).map(|(b, &f)| b.times(f)).collect();
        PriorsInUse {
            per_sd: per_unit.iter().enumerate().map(|(j, b)| b.times(deviation_or_one(data, j))).collect(),
            per_unit,
            joint: self.blocks.iter().map(|block| block.columns.clone()).collect(),
            groups: self.groups.clone(),
            intercept: data.settings.intercept.then_some(self.intercept),
            intercept_at_zero: self.intercept_shift.is_some(),
            sigma: (self.family == Family::Gaussian).then_some(self.scale),
            dispersion: matches!(self.family, Family::Gamma | Family::NegativeBinomial(_)).then_some(self.scale),
        }
    }
}

fn deviation_or_one(data: &Data, column: usize) -> f64 {
    Some(data.spread.variances[column].sqrt()).filter(|&deviation| deviation > 0.0).unwrap_or(1.0)
}

/// The change that a default prior describes, a step or a standard deviation, in the solvers' units.
fn per_default_change(data: &Data, column: usize) -> f64 {
    let change = data.step(column).unwrap_or_else(|| typical_change(data, column));
    data.scaling.factors[column] * change
}

/// A column's standard deviation; for a constant, its size.
fn typical_change(data: &Data, column: usize) -> f64 {
    first_positive([data.spread.variances[column].sqrt(), data.spread.means[column].abs()])
}

fn first_positive(sizes: [f64; 2]) -> f64 {
    sizes.into_iter().find(|&size| size > 0.0).unwrap_or(1.0)
}

/// The centre and spread of the linear predictor that the defaults assume.
fn response_scale(data: &Data, watch: &Watch) -> Result<(f64, f64)> {
    let sample = Sample::whole(data);
    if data.needs_passes() && data.settings.intercept {
        return Ok((Glm::null_intercept(data, watch)?, 1.0));
    }
    if !data.family().is_quadratic() {
        return Ok((sample.null_intercept(&mut RowState::new(data.rows()))?, 1.0));
    }
    let target = data.target();
    let mean = sample.mean(&target);
    let variance = kernels::deviations(&target, mean, data.weights())[1] / data.total_weight;
    Ok((mean, first_positive([variance.sqrt(), mean.abs()])))
}

fn scale_prior(data: &Data, priors: &Priors, deviation: f64) -> Result<ScalePrior> {
    let (family, mean_weight) = (data.family(), data.total_weight / data.observations);
    let name = family.name();
    ensure!(
        priors.sigma.is_none() || family == Family::Gaussian,
        Model,
        "`sigma` is for the gaussian family, and this model is {name}; leave it out"
    );
    ensure!(
        priors.dispersion.is_none() || matches!(family, Family::Gamma | Family::NegativeBinomial(None)),
        Model,
        "`dispersion` is for the gamma family, and the negative binomial with no `theta`; leave it out of this {name} model"
    );
    priors.sigma.map_or(Ok(()), |prior| prior.check("sigma"))?;
    priors.dispersion.map_or(Ok(()), |prior| prior.check("dispersion"))?;
    let with_mean = |mean: f64| ScalePrior::Exponential { rate: mean.recip() };
    Ok(priors.sigma.or(priors.dispersion).unwrap_or(match family {
        Family::Gaussian => with_mean(deviation * mean_weight.sqrt()),
        Family::Gamma => with_mean(mean_weight),
        Family::NegativeBinomial(None) => with_mean(1.0),
        Family::NegativeBinomial(Some(theta)) => ScalePrior::Known(theta.recip()),
        Family::Binomial(_) | Family::Poisson => ScalePrior::Known(1.0),
    }))
}
