//! Penalised and plain fits of a streamed model whose likelihood is not Gaussian, many in the same passes.

use std::sync::OnceLock;

use faer::Mat;

use super::pass::{Curvature, FoldRule, Found, Pass, Probe, Probes, Scatter};
use crate::design::Scaling;
use crate::error::ensure;
use crate::model::Data;
use crate::optimize::{
    Accuracy, Evaluated, Goal, Optimizer, Penalty, Point, Polish, Polished, Reached, Sample, Solution, Strength,
    Together, Trial, grid, is_collinear,
};
use crate::threads::{self, Watch};
use crate::{Loss, PerColumn, Result, Solver, kernels};

/// The most values in the points of one pass, and so in its gradients.
const POINT_VALUES: usize = 1 << 22;

/// The rows that a fit uses.
pub(crate) struct Training {
    /// The fold that is held out.
    pub fold: Option<u64>,
    pub weight: f64,
    pub penalty: Penalty,
}

/// How the passes of some fits hold rows out, and score them.
#[derive(Clone, Copy, Default)]
pub(super) struct Scoring<'a> {
    pub folds: Option<FoldRule>,
    pub labels: Option<&'a str>,
    pub loss: Loss,
}

/// An intercept and coefficients in the solvers' units.
pub(super) type Start = (f64, Vec<f64>);

pub(crate) struct Glm<'a> {
    pub(super) data: &'a Data,
    settings: &'a PerColumn,
    /// The model with no columns.
    pub(crate) null: Point,
    /// Its rows' mean curvature.
    pub(crate) null_curvature: f64,
    sample: OnceLock<Option<Data>>,
    all_rows: OnceLock<Training>,
    pub(super) watch: &'a Watch,
}

impl<'a> Glm<'a> {
    /// Fits the null model, which takes passes only if there is an offset, no intercept or a new `θ`.
    pub fn new(data: &'a Data, settings: &'a PerColumn, watch: &'a Watch) -> Result<Self> {
        let (overview, family, columns) = (&data.stream()?.source.overview, data.family(), data.columns());
        let (mean, intercept) = (overview.mean(), family.link(overview.mean()));
        let is_inside = intercept.is_finite();
        // Scores and curvatures are linear in the response.
        let [_, scores, curvatures] = family.terms(&[0.5 * mean, mean], &[intercept; 2]);
        let slope = 2.0 * (scores[1] - scores[0]) / mean;
        let mut residuals: Vec<f64> = data.response.iter().map(|y| -slope * (y - mean) / data.total_weight).collect();
        data.weights().inspect(|weights| kernels::multiply(&mut residuals, weights));
        let gradient = data.scaling.select(data.matrix(), 0..columns).cross(0..data.rows(), &residuals);
        let loss = 0.5 * overview.deviance / data.total_weight;
        let null = Point { intercept, coef: vec![0.0; columns], loss, intercept_gradient: 0.0, gradient };
        let mut glm = Self::at(data, settings, (null, curvatures[1]), watch);
        if data.settings.intercept && data.offset().is_none() && family == overview.family && is_inside {
            return Ok(glm);
        }
        let nothing = PerColumn { penalty_factor: vec![f64::INFINITY], ..PerColumn::default() };
        let rough = Glm::at(data, &nothing, (Point::default(), 0.0), watch);
        let start =
            rough.starts(1.0, &[0.0]).remove(0).map_or(if is_inside { intercept } else { 0.0 }, |start| start.0);
        (glm.null, glm.null_curvature) = rough.null_from(f64::from(data.settings.intercept) * start)?;
        Ok(glm)
    }

    /// With the null model of a like likelihood, if one is at hand. That serves where it only sets tolerances.
    pub(super) fn like(
        data: &'a Data,
        settings: &'a PerColumn,
        null: Option<(Point, f64)>,
        watch: &'a Watch,
    ) -> Result<Self> {
        null.map_or_else(|| Self::new(data, settings, watch), |null| Ok(Self::at(data, settings, null, watch)))
    }

    fn at(data: &'a Data, settings: &'a PerColumn, (null, null_curvature): (Point, f64), watch: &'a Watch) -> Self {
        Self { data, settings, null, null_curvature, sample: OnceLock::new(), all_rows: OnceLock::new(), watch }
    }

    pub(super) fn into_null(self) -> (Point, f64) {
        (self.null, self.null_curvature)
    }

    fn null_from(&self, start: f64) -> Result<(Point, f64)> {
        let (coef, weight) = (vec![0.0; self.data.columns()], self.data.total_weight);
        let at = |intercept: f64| {
            let found = self.probe(Probe { intercept, coef: coef.clone(), ..Probe::default() })?;
            Ok((point_of(&found, intercept, &coef, weight), found.curvature / weight))
        };
        let mut last = None;
        if self.data.settings.intercept {
            crate::optimize::intercept_root(start, |intercept| {
                let (point, curvature) = last.insert(at(intercept)?);
                Ok((point.intercept_gradient, *curvature))
            })?;
        }
        let (mut null, curvature) = last.map_or_else(|| at(0.0), Ok)?;
        ensure!(null.loss.is_finite(), Data, "the deviance overflows; check that the offset is on the link's scale");
        null.intercept_gradient = 0.0;
        Ok((null, curvature))
    }

    pub fn null_intercept(data: &Data, watch: &Watch) -> Result<f64> {
        if data.offset().is_none() {
            return Ok(data.family().link(data.stream()?.source.overview.mean()));
        }
        Ok(Glm::new(data, &PerColumn::default(), watch)?.null.intercept)
    }

    pub fn null_deviance(&self) -> f64 {
        2.0 * self.null.loss * self.data.total_weight
    }

    /// The loss that tolerances are shares of.
    pub fn yardstick(&self) -> f64 {
        self.settings.yardstick(&self.data.scaling, true, self.null.loss, self.null_curvature)
    }

    pub(super) fn penalty(&self, scaling: &Scaling) -> Penalty {
        Penalty::new(self.settings, scaling, &self.null.gradient, (2.0 * self.yardstick() * self.null_curvature).sqrt())
    }

    pub fn all_rows(&self) -> &Training {
        let (weight, scaling) = (self.data.total_weight, &self.data.scaling);
        self.all_rows.get_or_init(|| Training { fold: None, weight, penalty: self.penalty(scaling) })
    }

    /// One pass at one point.
    pub(super) fn probe(&self, probe: Probe) -> Result<Found> {
        Ok(probe_all(self.data, vec![probe], Scoring::default(), self.watch)?.remove(0))
    }

    /// The random rows that the first pass kept, standardised as all of them are.
    fn sample(&self) -> Option<&Data> {
        let rows = || {
            let mut rows = self.data.stream().ok()?.sample().data(self.data).ok()?;
            rows.scaling = Scaling { empty: rows.scaling.empty, ..self.data.scaling.clone() };
            Some(rows)
        };
        self.sample.get_or_init(rows).as_ref()
    }

    /// Solutions on the sample, with no less penalty than so few rows need.
    pub(super) fn starts(&self, l1_ratio: f64, alphas: &[f64]) -> Vec<Option<Start>> {
        let Some(rows) = self.sample() else { return vec![None; alphas.len()] };
        let solve = || {
            let (sample, quiet) = (Sample::whole(rows), Watch::default());
            let eased: Vec<f64> =
                alphas.iter().map(|alpha| alpha.max(rows.total_weight.min(rows.rows() as f64).recip())).collect();
            let l1_ratio = if alphas == [0.0] { 0.0 } else { l1_ratio };
            Optimizer::from_rows(&sample, self.settings, Solver::Auto, &quiet)?.solve(l1_ratio, &eased, Accuracy::PATH)
        };
        match threads::on_threads(solve) {
            Ok(solutions) => {
                solutions.iter().map(|solution| Some(solution.in_solver_units(&self.data.scaling))).collect()
            }
            Err(_) => vec![None; alphas.len()],
        }
    }

    /// Solves every problem in the same passes. With `describes`, each pass also sums what inference needs.
    pub(super) fn minimise(
        &self,
        problems: Vec<(&Training, Strength, Option<Start>)>,
        scoring: Scoring<'_>,
        accuracy: Accuracy,
        describes: bool,
    ) -> Result<Vec<Reached<Found>>> {
        let mut reached = Vec::new();
        for problems in problems.chunks((POINT_VALUES / (self.data.columns() + 1)).max(1)) {
            let goals = problems.iter().map(|(rows, strength, start)| Goal {
                penalty: &rows.penalty,
                strength: *strength,
                start: start.clone(),
            });
            let evaluate = |trials: &[Trial<'_>]| self.evaluate(trials, |goal| problems[goal].0, scoring, describes);
            reached.extend(self.together(accuracy).minimise(goals.collect(), evaluate)?);
        }
        Ok(reached)
    }

    /// The minimum on all rows with no penalty or bounds, however nearly columns repeat each other, and the most that
    /// its optimality may be.
    pub(super) fn maximise(&self, start: Option<Start>, describes: bool) -> Result<(Reached<Found>, f64)> {
        let (rows, sample) = (self.all_rows(), Sample::whole(self.data));
        let start = start.or_else(|| self.starts(0.0, &[0.0]).remove(0));
        let problems = vec![(rows, Strength::NONE, start)];
        let reached = self.minimise(problems, Scoring::default(), Accuracy::FIT, describes)?.remove(0);
        if !is_collinear(&sample, &Vec::from_iter(rows.penalty.movable().map(|(column, _)| column)), self.watch)? {
            return Ok((reached, Accuracy::FIT.optimality));
        }
        let mut polish = Polish::new(&sample, self.yardstick(), self.watch);
        let (polished, optimality) =
            self.polish(&mut polish, Strength::NONE, (reached.point.intercept, reached.point.coef))?;
        let Point { intercept, ref coef, .. } = polished.point;
        let trial = Trial { goal: 0, intercept, coef, wants_hessian: false, is_shared: false };
        let (point, _, extra) = self.evaluate(&[trial], |_| rows, Scoring::default(), describes)?.remove(0);
        Ok((Reached { point, optimality, extra }, polished.allowance(Accuracy::FIT.optimality)?))
    }

    /// Polishes a fit to all rows, and gives its optimality.
    pub fn polish(&self, polish: &mut Polish<'_>, strength: Strength, start: Start) -> Result<(Polished, f64)> {
        let penalty = &self.all_rows().penalty;
        let polished = polish.run(&penalty.terms(0..self.data.columns(), strength), start, |intercept, coef| {
            let curvature = Some(Curvature { rooted: true, ..Curvature::default() });
            let found = self.probe(Probe { intercept, coef: coef.clone(), curvature, ..Probe::default() })?;
            let curved = found.scatter.as_ref().and_then(|scatter| scatter.stand_in().ok());
            Ok((point_of(&found, intercept, &coef, self.data.total_weight), curved))
        })?;
        let optimality = self.together(Accuracy::FIT).optimality(penalty, strength, &polished.point);
        Ok((polished, optimality))
    }

    pub(super) fn together(&self, accuracy: Accuracy) -> Together<'_> {
        Together {
            null: &self.null,
            yardstick: self.yardstick(),
            null_curvature: self.null_curvature,
            has_intercept: self.data.settings.intercept,
            accuracy,
            sample: self.sample(),
            watch: self.watch,
        }
    }

    pub(super) fn evaluate<'t>(
        &self,
        trials: &[Trial<'_>],
        training: impl Fn(usize) -> &'t Training,
        scoring: Scoring<'_>,
        describes: bool,
    ) -> Result<Vec<Evaluated<Found>>> {
        let probe = |trial: &Trial<'_>| Probe {
            intercept: trial.intercept,
            coef: trial.coef.to_vec(),
            fold: training(trial.goal).fold,
            // A column that is constant in one fold may not be in those that borrow its Hessian.
            curvature: trial.wants_hessian.then_some(Curvature { all_rows: trial.is_shared, ..Curvature::default() }),
            dispersion: describes.then_some(1.0),
            scales: Vec::new(),
        };
        let found = probe_all(self.data, trials.iter().map(probe).collect(), scoring, self.watch)?;
        let evaluated = |(trial, mut found): (&Trial<'_>, Found)| {
            let weight = training(trial.goal).weight;
            let summed_weight = if trial.is_shared { self.data.total_weight } else { weight };
            let hessian = found.scatter.as_ref().map(|scatter| self.hessian(scatter, summed_weight));
            found.scatter.take_if(|_| !describes);
            (point_of(&found, trial.intercept, trial.coef, weight), hessian, found)
        };
        Ok(trials.iter().zip(found).map(evaluated).collect())
    }

    /// With the intercept last.
    fn hessian(&self, scatter: &Scatter, weight: f64) -> Mat<f64> {
        let (moments, centres) = (&scatter.moments, &self.data.scaling.centres);
        let means: Vec<f64> =
            centres.iter().enumerate().map(|(j, &at)| moments.mean_from(j, at)).chain([1.0]).collect();
        Mat::from_fn(means.len(), means.len(), |i, j| {
            let centred = if i.max(j) < centres.len() { moments.products[(i, j)] } else { 0.0 };
            (centred + moments.weight * means[i] * means[j]) / weight
        })
    }

    /// The least L1 strength that keeps every penalised coefficient at rest.
    pub fn top(&self) -> Result<f64> {
        let rows = self.all_rows();
        if !self.settings.moves_unpenalised() {
            return Ok(rows.penalty.least_holding(&self.null.coef, &self.null.gradient));
        }
        let held = self.minimise(vec![(rows, Strength::INFINITE, None)], Scoring::default(), Accuracy::FIT, false)?;
        Ok(rows.penalty.least_holding(&held[0].point.coef, &held[0].point.gradient))
    }

    /// The default alphas of a ridge.
    pub fn ridge_grid(&self) -> Vec<f64> {
        let data = self.data;
        let (sample, selection) = (Sample::whole(data), data.scaling.select(data.matrix(), 0..data.columns()));
        let curve = |vector: &[f64]| sample.curve(&selection, self.null_curvature, vector);
        grid::across_estimated(&self.all_rows().penalty, self.null_curvature, curve)
    }

    /// One solution on all rows for each of the descending alphas.
    pub fn solve(&self, l1_ratio: f64, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        let rows = self.all_rows();
        let at_rest = rows.penalty.least_holding(&self.null.coef, &self.null.gradient);
        let problem = |(&alpha, start): (&f64, Option<Start>)| {
            (rows, Strength::new(alpha, l1_ratio), start.filter(|_| alpha * l1_ratio < at_rest))
        };
        let problems = alphas.iter().zip(self.starts(l1_ratio, alphas)).map(problem).collect();
        let reached = self.minimise(problems, Scoring::default(), accuracy, false)?;
        Ok(alphas.iter().zip(&reached).map(|(&alpha, reached)| self.solution(alpha, reached)).collect())
    }

    pub(super) fn solution<T>(&self, alpha: f64, reached: &Reached<T>) -> Solution {
        let Point { intercept, ref coef, loss, .. } = reached.point;
        let (coef, deviance) = (coef.iter().copied().enumerate(), 2.0 * loss.max(0.0) * self.data.total_weight);
        let solution = Solution::new(alpha, &self.data.scaling, self.settings, intercept, coef, deviance);
        Solution { optimality: reached.optimality, ..solution }
    }
}

pub(super) fn probe_all(data: &Data, points: Vec<Probe>, scoring: Scoring<'_>, watch: &Watch) -> Result<Vec<Found>> {
    let (centres, factors) = (data.scaling.centres.clone(), data.scaling.factors.clone());
    let probes = Some(Probes { centres, factors, loss: scoring.loss, points });
    let pass = Pass { folds: scoring.folds, probes, ..Pass::new(data.family()) };
    Ok(data.stream()?.sum(pass, scoring.labels, watch)?.probes)
}

fn point_of(found: &Found, intercept: f64, coef: &[f64], weight: f64) -> Point {
    let gradient = found.products.iter().map(|product| -product / weight).collect();
    let (loss, intercept_gradient) = (0.5 * found.deviance / weight, -found.score / weight);
    Point { intercept, coef: coef.to_vec(), loss, intercept_gradient, gradient }
}
