//! Methods compared on the same held-out rows. Whatever a method learns, its penalty and its default priors included,
//! it learns anew from each fold's training rows.

use serde::{Deserialize, Serialize};

use super::folds::{Folds, RowSet, Splits};
use super::loss::Tally;
use crate::error::ensure;
use crate::model::Data;
use crate::threads::{self, Watch};
use crate::{
    CvSettings, Error, Family, FitSettings, Model, ModelSettings, PerColumn, PosteriorSettings, Residuals, Result,
    Scale, kernels, likelihood,
};

/// A difference of this many standard errors is clear.
const CLEAR: f64 = 2.0;
/// A loss within this share of the least is as good for any purpose, however many rows there are.
const NEGLIGIBLE: f64 = 0.005;

/// A way to predict.
#[derive(Clone, Debug)]
pub enum Contender {
    /// The intercept and the offset, with no columns.
    Null,
    /// Least squares or maximum likelihood.
    Unpenalised,
    /// The elastic net with this `l1_ratio`, at the alpha of least deviance in a cross-validation of the training rows.
    Penalised(f64),
    /// The posterior mean of the mean response.
    Posterior(Box<PosteriorSettings>),
}

/// The settings of [`Model::contest`].
#[derive(Clone, Debug)]
pub struct ContestSettings {
    /// What is compared.
    pub contenders: Vec<Contender>,
    /// At least three: a count, groups or labels. Penalties are tuned by the same rule, with one fold fewer.
    pub folds: Folds,
    /// Seeds the shuffles.
    pub seed: u64,
}

/// How a contender's loss compares with the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// It is the least.
    Best,
    /// It is within one standard error of the paired difference, or within 0.5%.
    Level,
    /// It is within two.
    Behind,
    /// It is further off, or infinite.
    ClearlyBehind,
}

/// How well one contender predicted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Score {
    /// The weighted mean held-out deviance of each fold.
    pub fold_losses: Vec<f64>,
    /// The same over all folds. It is infinite if an outcome occurred that was predicted to be impossible.
    pub mean_loss: f64,
    /// Its standard error between folds.
    pub se_loss: f64,
    /// `mean_loss` less the least of any contender.
    pub difference: f64,
    /// The standard error between folds of that difference, which is paired.
    pub se_difference: f64,
    /// What the difference amounts to.
    pub standing: Standing,
}

/// The outcome of a comparison.
#[derive(Clone)]
pub struct Contest {
    /// For each contender, its score or why it has none.
    pub scores: Vec<Result<Score>>,
    /// The contender with the least finite loss; on a tie the first.
    pub best: Option<usize>,
    /// The likelihood whose deviance is the loss. A negative binomial's `θ` is the same for all contenders.
    pub family: Family,
    tests: Vec<RowSet>,
    /// For each contender with a score, the linear predictors of the held-out rows, fold after fold.
    predictors: Vec<Option<Vec<f64>>>,
    model: Model,
}

impl Model {
    /// Scores each contender on the same folds. Penalised ones use the columns of `penalised`, which is this model,
    /// perhaps with its factors coded in full. A contender that fails leaves the others standing.
    pub fn contest(&self, penalised: &Model, settings: &ContestSettings) -> Result<Contest> {
        ensure!(self.response() == penalised.response(), Data, "the two models of a contest need the same rows");
        let (model, penalised, settings) = (self.unobserved(), penalised.unobserved(), settings.clone());
        self.answer(usize::MAX, move |data, watch| Contest::of(model, &penalised, data, &settings, watch))
    }
}

impl Contest {
    fn of(model: Model, penalised: &Model, data: &Data, settings: &ContestSettings, watch: &Watch) -> Result<Self> {
        let ContestSettings { contenders, folds, seed } = settings;
        let (splits, inner) = nested(data, folds, *seed)?;
        let family = likelihood::for_paths(data, &PerColumn::default(), None, watch)?.family();
        let count = splits.tests.len();
        watch.expect(count * contenders.len());
        let tasks = contenders.iter().flat_map(|contender| (0..count).map(move |fold| (contender, fold)));
        let mut outcomes = threads::map(usize::MAX, tasks, |(contender, fold)| {
            watch.check()?;
            let source = if matches!(contender, Contender::Penalised(_)) { penalised } else { &model };
            let repeats = training_repeats(data, &splits, fold);
            let predictors = contender.predictors(source, repeats, &inner, *seed);
            watch.advance(1)?;
            predictors.map(|all| Vec::from_iter(splits.tests[fold].rows.iter().map(|&row| all[row as usize])))
        })
        .into_iter();
        watch.check()?;

        let weights: Vec<f64> = splits.tests.iter().map(|test| kernels::sum(&test.weights)).collect();
        let score = |_| {
            let folds = Vec::from_iter(outcomes.by_ref().take(count)).into_iter().collect::<Result<Vec<_>>>()?;
            let is_known = !folds.iter().flatten().any(|predictor| predictor.is_nan());
            ensure!(is_known, Model, "the training rows leave the prediction of some held-out row undetermined");
            let losses = splits.tests.iter().zip(&folds).map(|(test, own)| mean_deviance(data, family, test, own));
            Ok((Score::new(losses.collect(), &weights), folds.concat()))
        };
        let apart = |outcome: Result<(Score, Vec<f64>)>| match outcome {
            Ok((score, predictors)) => (Ok(score), Some(predictors)),
            Err(error) => (Err(error), None),
        };
        let (mut scores, predictors): (Vec<_>, Vec<_>) = contenders.iter().map(score).map(apart).unzip();
        let scored = scores.iter().enumerate().filter_map(|(position, score)| Some((position, score.as_ref().ok()?)));
        let best = scored.filter(|(_, score)| score.mean_loss.is_finite());
        let best = best.min_by(|a, b| a.1.mean_loss.total_cmp(&b.1.mean_loss));
        let best = best.map(|(position, score)| (position, score.fold_losses.clone(), score.mean_loss));
        if let Some((leader, losses, least)) = &best {
            for (position, score) in scores.iter_mut().enumerate() {
                score.iter_mut().for_each(|score| score.compare(losses, *least, &weights, position == *leader));
            }
        }
        Ok(Self { scores, best: best.map(|best| best.0), family, tests: splits.tests, predictors, model })
    }

    /// The number of folds.
    pub fn folds(&self) -> usize {
        self.tests.len()
    }

    /// The residuals of a contender's held-out predictions, if it has any.
    pub fn residuals(&self, contender: usize) -> Option<Residuals> {
        let predictors = self.predictors.get(contender)?.as_ref()?;
        let prior = self.model.settings().weights.as_deref();
        let rows = self.tests.iter().flat_map(|test| test.rows.iter().map(|&row| row as usize).zip(&test.weights));
        let observations = rows.zip(predictors).map(|((row, total), &predictor)| {
            let weight = prior.map_or(1.0, |weights| weights[row]);
            crate::Observation { response: self.model.response()[row], predictor, weight, repeats: total / weight }
        });
        Some(Residuals::new(self.family, observations))
    }
}

impl Contender {
    /// Every row's linear predictor, after learning from the rows of `model` repeated so often.
    fn predictors(&self, model: &Model, repeats: Vec<f64>, folds: &Folds, seed: u64) -> Result<Vec<f64>> {
        let design = if matches!(self, Self::Null) { model.design().keeping(&[]) } else { model.design().clone() };
        let settings = ModelSettings { frequency: Some(repeats.into()), ..model.settings().clone() };
        let training = Model::new(design.clone(), model.response().to_vec(), settings)?;
        let offset = model.settings().offset.as_deref();
        match self {
            Self::Null | Self::Unpenalised => {
                training.fit(&FitSettings::default())?.predict(&design, offset, Scale::Link)
            }
            Self::Penalised(l1_ratio) => {
                let cv = CvSettings { l1_ratios: vec![*l1_ratio], folds: folds.clone(), seed, ..CvSettings::default() };
                training.cv(&cv)?.best.predict(&design, offset, Scale::Link)
            }
            Self::Posterior(settings) => {
                let means = training.posterior(settings)?.predict(&design, offset, Scale::Response)?;
                Ok(means.into_iter().map(|mean| model.settings().family.link_of_average(mean)).collect())
            }
        }
    }
}

impl Score {
    fn new(fold_losses: Vec<f64>, weights: &[f64]) -> Self {
        let (mean_loss, se_loss) = between_folds(fold_losses.iter().copied(), weights);
        let (difference, se_difference, standing) = (f64::NAN, f64::NAN, Standing::ClearlyBehind);
        Self { fold_losses, mean_loss, se_loss, difference, se_difference, standing }
    }

    fn compare(&mut self, best: &[f64], least: f64, weights: &[f64], is_best: bool) {
        let gaps = self.fold_losses.iter().zip(best).map(|(own, best)| own - best);
        (self.difference, self.se_difference) = between_folds(gaps, weights);
        self.standing = match self.difference {
            _ if is_best => Standing::Best,
            gap if gap <= self.se_difference || gap <= NEGLIGIBLE * least => Standing::Level,
            gap if gap <= CLEAR * self.se_difference => Standing::Behind,
            _ => Standing::ClearlyBehind,
        };
    }
}

/// The outer folds, and the rule for the inner ones.
fn nested(data: &Data, folds: &Folds, seed: u64) -> Result<(Splits, Folds)> {
    let refusal = || Error::Model("a comparison tunes inside each fold; give `folds` as a count or as labels".into());
    let inner = match folds {
        Folds::Count(count) => Folds::Count(count.saturating_sub(1)),
        Folds::Grouped(count, groups) => Folds::Grouped(count.saturating_sub(1), groups.clone()),
        Folds::Labels(_) => folds.clone(),
        Folds::Splits(_) | Folds::Column(..) | Folds::LeaveOneOut => return Err(refusal()),
    };
    let splits = Splits::new(data, folds, seed)?.ok_or_else(refusal)?;
    let count = splits.tests.len();
    ensure!(count >= 3, Model, "there are {count} folds; a comparison tunes inside each, so it needs at least 3");
    Ok((splits, inner))
}

fn training_repeats(data: &Data, splits: &Splits, fold: usize) -> Vec<f64> {
    let weights = splits.training_weights(fold, data.rows()).into_iter().enumerate();
    weights.map(|(row, weight)| if weight > 0.0 { (weight / data.prior_weight(row)).round() } else { 0.0 }).collect()
}

fn mean_deviance(data: &Data, family: Family, test: &RowSet, predictors: &[f64]) -> f64 {
    let response: Vec<f64> = test.rows.iter().map(|&row| data.response[row as usize]).collect();
    let mean = kernels::dot(&family.deviances_in_limit(&response, predictors), &test.weights);
    mean / kernels::sum(&test.weights)
}

/// The weighted mean of one value a fold, and its standard error.
fn between_folds(values: impl Iterator<Item = f64>, weights: &[f64]) -> (f64, f64) {
    let tallies = values.zip(weights).map(|(value, &weight)| vec![Tally::of_fold(weight, value)]);
    let all = Tally::merge_all(&Vec::from_iter(tallies))[0];
    (all.mean, if all.mean.is_finite() { all.standard_error() } else { f64::NAN })
}
