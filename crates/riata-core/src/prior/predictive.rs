//! What the priors claim before any response is seen: the sizes of effects, and simulated responses.

use faer::Mat;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Binomial, Poisson};
use serde::{Deserialize, Serialize};

use super::draw::{Shared, gamma};
use super::{Marginal, Priors, PriorsInUse, Resolved, Shape};
use crate::design::Rows;
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Family, Link, Model, Names, Result, linalg};

/// The most rows that get simulated responses.
const MOST_ROWS: usize = 1000;
const MOST_DRAWS: usize = 100_000;
const TILE_COLUMNS: usize = 256;
/// Draws behind the interval of a prior that has an unknown scale, and so no formula.
const MIXTURE_DRAWS: usize = 200_000;

/// The settings of [`Model::prior_predictive`].
#[derive(Clone, Copy, Debug)]
pub struct PriorPredictiveSettings {
    /// The probability within each interval.
    pub level: f64,
    /// How many sets of responses to simulate.
    pub draws: usize,
    /// The same seed gives the same draws.
    pub seed: u64,
}

impl Default for PriorPredictiveSettings {
    fn default() -> Self {
        Self { level: 0.95, draws: 1000, seed: 0 }
    }
}

/// What the priors alone claim. Each triple is the lower end of a central interval, the median and the upper end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PriorPredictive {
    /// The columns.
    pub names: Names,
    /// The priors, with their defaults.
    pub priors: PriorsInUse,
    /// The probability within each interval.
    pub level: f64,
    /// The change in each column whose effect is given: the step between its values if it has two, and otherwise one
    /// standard deviation.
    pub changes: Vec<f64>,
    /// Whether each change is such a step.
    pub is_step: Vec<bool>,
    /// Whether effects multiply (the odds, the hazard or the mean), and do not add.
    pub is_ratio: bool,
    /// The effect of each change.
    pub effects: Vec<[f64; 3]>,
    /// The simulated rows: all that have weight, or a thousand spread evenly over them.
    pub rows: Vec<usize>,
    /// The simulated responses, a draw after a draw, with one value for each of `rows`.
    pub responses: Vec<f64>,
    /// The mean response, over those rows and draws.
    pub mean_range: [f64; 3],
    /// The same for the simulated responses.
    pub response_range: [f64; 3],
    /// The same for the observed responses in those rows.
    pub observed_range: [f64; 3],
}

impl Model {
    /// What proper priors claim about effects and responses, on the response's scale.
    pub fn prior_predictive(&self, priors: &Priors, settings: &PriorPredictiveSettings) -> Result<PriorPredictive> {
        let (priors, PriorPredictiveSettings { level, draws, seed }) = (priors.clone(), *settings);
        Shape::Normal.reach(level)?;
        ensure!((1..=MOST_DRAWS).contains(&draws), Model, "`draws` is {draws}; it must be from 1 to {MOST_DRAWS}");
        self.answer(draws, move |data, watch| {
            let priors = Resolved::new(data, &priors, watch)?;
            ensure!(
                priors.is_proper(data),
                Model,
                "a flat prior makes no claim and cannot be simulated; replace each Flat() with a proper prior"
            );
            let (family, mut random) = (data.family(), Xoshiro256PlusPlus::seed_from_u64(seed));
            let in_use = priors.in_use(data);
            let steps: Vec<_> = (0..data.columns()).map(|column| data.step(column)).collect();
            let change = |(step, variance): (&Option<f64>, &f64)| step.unwrap_or(variance.sqrt());
            let changes: Vec<f64> = steps.iter().zip(&data.spread.variances).map(change).collect();
            let is_ratio = !matches!(family, Family::Gaussian | Family::Binomial(Link::Probit));
            let intervals = intervals(&in_use.per_unit, &priors, level, &mut random)?.into_iter().zip(&changes);
            let shown = |effect: f64| if is_ratio { effect.exp() } else { effect };
            let effects = intervals.map(|(ends, change)| ends.map(|end| shown(end * change))).collect();

            let rows = spread_rows(data);
            let job = format_args!("simulating {draws} draws of {} rows", rows.len());
            require_memory([draws, 5 * rows.len() + data.columns().min(TILE_COLUMNS)], job, "ask for fewer `draws`")?;
            let scales: Vec<f64> = (0..draws).map(|_| priors.draw_scale(&mut random)).collect();
            let predictors = predictors(data, &priors, &rows, &scales, &mut random, watch)?;
            let (mut means, mut responses) =
                (Vec::with_capacity(draws * rows.len()), Vec::with_capacity(draws * rows.len()));
            for (draw, &scale) in scales.iter().enumerate() {
                watch.check()?;
                for (&row, predictor) in rows.iter().zip(predictors.col_as_slice(draw)) {
                    let mean = family.mean(predictor + data.offset().map_or(0.0, |offset| offset[row]));
                    responses.push(simulate(family, mean, data.prior_weight(row), scale, &mut random));
                    means.push(mean);
                }
            }
            Ok(PriorPredictive {
                names: data.design.names().clone(),
                priors: in_use,
                level,
                changes,
                is_step: steps.iter().map(Option::is_some).collect(),
                is_ratio,
                effects,
                mean_range: central(means, level),
                response_range: central(responses.clone(), level),
                observed_range: central(rows.iter().map(|&row| data.response[row]).collect(), level),
                rows,
                responses,
            })
        })
    }
}

fn intervals(marginals: &[Marginal], priors: &Resolved, level: f64, random: &mut impl Rng) -> Result<Vec<[f64; 3]>> {
    let mut reach_of = |shape: Shape, per_sigma: bool, group: Option<usize>| {
        let sigma = if per_sigma { priors.scale.known() } else { Some(1.0) };
        if let (Some(sigma), None) = (sigma, group) {
            return shape.reach(level).map(|reach| reach * sigma);
        }
        let draw = |_| {
            let shared = group.map(|group| Shared::draw(&priors.groups[group].hyperprior, random));
            let multiplier = shared.map_or(1.0, |shared| shared.multiplier(random));
            shape.draw(random) * multiplier * sigma.unwrap_or_else(|| priors.draw_scale(random))
        };
        let [lower, _, upper] = central((0..MIXTURE_DRAWS).map(draw).collect(), level);
        Ok(0.5 * (upper - lower))
    };
    let columns: Vec<_> = marginals.iter().zip(priors.group_of_each()).collect();
    let mut intervals = Vec::with_capacity(columns.len());
    for alike in columns.chunk_by(|(a, g), (b, h)| (a.shape, a.per_sigma, g) == (b.shape, b.per_sigma, h)) {
        let (first, group) = alike[0];
        let reach = reach_of(first.shape, first.per_sigma, group)?;
        intervals.extend(alike.iter().map(|(prior, _)| [-reach, 0.0, reach].map(|z| prior.loc + z * prior.scale)));
    }
    Ok(intervals)
}

/// The ends of a central interval of some values, about their median.
fn central(mut values: Vec<f64>, level: f64) -> [f64; 3] {
    let last = (values.len() - 1) as f64;
    let mut quantile = |share: f64| *values.select_nth_unstable_by((share * last).round() as usize, f64::total_cmp).1;
    [0.5 - 0.5 * level, 0.5, 0.5 + 0.5 * level].map(&mut quantile)
}

/// Evenly spaced among the rows with their repeats.
fn spread_rows(data: &Data) -> Vec<usize> {
    let count = data.observations.min(MOST_ROWS as f64);
    let (mut rows, mut passed) = (Vec::new(), 0.0);
    for row in 0..data.rows() {
        passed += data.repeats(row);
        rows.resize((passed * count / data.observations).round() as usize, row);
    }
    rows
}

/// The linear predictor less the offset, with a column for each draw of the coefficients.
fn predictors(
    data: &Data,
    priors: &Resolved,
    rows: &[usize],
    sigmas: &[f64],
    random: &mut impl Rng,
    watch: &Watch,
) -> Result<Mat<f64>> {
    let of_draw = |_| Vec::from_iter(priors.groups.iter().map(|group| Shared::draw(&group.hyperprior, random)));
    let (shared, groups) = (Vec::from_iter(sigmas.iter().map(of_draw)), priors.group_of_each());
    let mut draw = |prior: &Marginal, group: Option<usize>, k: usize| {
        let multiplier = group.map_or(1.0, |group| shared[k][group].multiplier(random));
        prior.loc + multiplier * prior.scale_at(sigmas[k]) * prior.shape.draw(random)
    };
    let intercept = |k| if data.settings.intercept { draw(&priors.intercept, None, k) } else { 0.0 };
    let intercepts: Vec<f64> = (0..sigmas.len()).map(intercept).collect();
    let mut predictors = Mat::from_fn(rows.len(), sigmas.len(), |_, k| intercepts[k]);
    // A row that is repeated is read once.
    let mut distinct: Vec<u32> = rows.iter().map(|&row| row as u32).collect();
    distinct.dedup();
    let mut sums = Mat::zeros(distinct.len(), sigmas.len());
    let mut add = |columns: &[usize], coefs: Mat<f64>| {
        let centre = |column: usize| if priors.intercept_shift.is_some() { 0.0 } else { data.scaling.centres[column] };
        let selection = data.matrix().select(columns.iter().copied(), |j| (centre(j), data.scaling.factors[j]));
        let mut tile = Mat::zeros(distinct.len(), columns.len());
        selection.write(Rows::List(&distinct), None, &mut tile);
        linalg::add_product(sums.as_mut(), 1.0, tile.as_ref(), coefs.as_ref());
        watch.check()
    };
    let alone: Vec<usize> = (0..data.columns()).filter(|&column| !priors.is_joint[column]).collect();
    for columns in alone.chunks(TILE_COLUMNS) {
        add(
            columns,
            Mat::from_fn(columns.len(), sigmas.len(), |j, k| draw(&priors.columns[columns[j]], groups[columns[j]], k)),
        )?;
    }
    for block in &priors.blocks {
        let (size, per_sigma) = (block.columns.len(), block.per_sigma);
        let standard = Marginal { shape: Shape::Normal, loc: 0.0, scale: 1.0, per_sigma };
        let noise = Mat::from_fn(size, sigmas.len(), |_, k| draw(&standard, None, k));
        let mut coefs = Mat::from_fn(size, sigmas.len(), |j, _| block.mean[j]);
        linalg::add_product(coefs.as_mut(), 1.0, block.factor.lower(), noise.as_ref());
        add(&block.columns, coefs)?;
    }
    for (slot, &row) in rows.iter().enumerate() {
        let source = distinct.partition_point(|&other| (other as usize) < row);
        (0..sigmas.len()).for_each(|k| predictors[(slot, k)] += sums[(source, k)]);
    }
    Ok(predictors)
}

/// A response with this mean, whose variance is divided by `weight`. `scale` is σ or the dispersion.
pub(crate) fn simulate(family: Family, mean: f64, weight: f64, scale: f64, random: &mut impl Rng) -> f64 {
    let mixed = match family {
        Family::Gaussian => return mean + scale / weight.sqrt() * Shape::Normal.draw(random),
        Family::Binomial(_) => {
            let trials = weight.round().max(1.0);
            return Binomial::new(trials as u64, mean).map_or(f64::NAN, |each| random.sample(each) as f64 / trials);
        }
        Family::Poisson => mean,
        Family::Gamma | Family::NegativeBinomial(_) => mean * gamma(weight / scale, random) * scale / weight,
    };
    // A count with a mean of zero, or one too large to draw, is its mean.
    let counts = Poisson::new(mixed * weight).ok().filter(|_| family != Family::Gamma);
    counts.map_or(mixed, |counts| random.sample::<f64, _>(counts) / weight)
}
