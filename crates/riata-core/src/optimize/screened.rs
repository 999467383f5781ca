//! Paths from the rows themselves, for wide and sparse data and for every likelihood that is not Gaussian.
//!
//! Several alphas in a row are solved on the candidates that a forecast of the gradient picks, in the manner of the
//! strong rules (Tibshirani et al. 2012). One matrix product then checks them all against every column, and any that
//! fails is solved again.

use faer::Mat;

use super::newton::{Candidates, Newton, Point};
use super::penalty::{Penalty, PerColumn, Strength};
use super::sample::Sample;
use super::{Accuracy, Solution, Solver};
use crate::design::{Matrix, Selection};
use crate::threads::{self, Watch};
use crate::{Result, kernels};

/// Alphas checked in one product with a dense design.
const BATCH: usize = 12;
/// A batch ends before alpha falls to this share of where it started, or the forecast is too vague.
const BATCH_SPAN: f64 = 0.55;
/// A column is a candidate if its gradient is forecast to come within this share of its threshold.
const REACH: f64 = 0.8;
/// Larger falls in alpha are broken up, since each solution is the start for the next.
const LADDER_STEP: f64 = 0.7;
/// Below this share of the top alpha, rungs no longer help.
const LADDER_DEPTH: f64 = 1e-6;
/// With this few values, screening saves less than it costs.
const UNSCREENED_VALUES: usize = 50_000;

#[derive(Clone, Copy)]
struct Rung {
    strength: Strength,
    accuracy: Accuracy,
    /// The alpha, if the caller asked for this one.
    alpha: Option<f64>,
}

/// A solution with its gradient over all columns.
#[derive(Clone)]
struct Waypoint {
    /// `l1 + l2`
    alpha: f64,
    point: Point,
}

pub(crate) struct Screened<'a> {
    newton: Newton<'a>,
    settings: &'a PerColumn,
    everything: Selection<'a>,
    /// The design, favouring the last candidates.
    matrix: Matrix,
    latest: Waypoint,
    /// The solutions before it, oldest first.
    earlier: Vec<Waypoint>,
    /// Columns that a check caught outside the candidates.
    caught: Vec<usize>,
    top: f64,
    /// How many solutions a forecast uses. A Gaussian path is straight between its knots.
    remembered: usize,
}

impl<'a> Screened<'a> {
    /// Fits the null model, and then the unpenalised columns.
    pub fn new(sample: &'a Sample<'a>, settings: &'a PerColumn, solver: Solver, watch: &'a Watch) -> Result<Self> {
        let data = sample.data;
        let all = Candidates::new(sample, data.matrix(), (0..data.columns()).collect());
        let (mut newton, mut point) = Newton::at_null(sample, &all, settings, solver, watch)?;
        let resting = newton.penalty.resting();
        if resting != point.coef {
            point = newton.evaluate(&all, point.intercept, resting);
        }
        let mut path = Self {
            newton,
            settings,
            everything: all.selection,
            matrix: data.matrix().clone(),
            latest: Waypoint { alpha: f64::INFINITY, point },
            earlier: Vec::new(),
            caught: Vec::new(),
            top: 0.0,
            remembered: if data.family().is_quadratic() { 2 } else { 3 },
        };
        if settings.is_bounded() || settings.penalty_factor.contains(&0.0) {
            path.climb(&[Rung { strength: Strength::INFINITE, accuracy: Accuracy::FIT, alpha: None }])?;
        }
        path.top = path.newton.penalty.least_holding(&path.latest.point.coef, &path.latest.point.gradient);
        Ok(path)
    }

    pub fn penalty(&self) -> &Penalty {
        &self.newton.penalty
    }

    pub fn top(&self) -> f64 {
        self.top
    }

    pub fn null_deviance(&self) -> f64 {
        2.0 * self.newton.null_loss * self.newton.sample.total
    }

    /// `H·vector`, with `H` the Hessian at the null model's mean curvature.
    pub fn curve(&self, vector: &[f64]) -> Vec<f64> {
        let sample = self.newton.sample;
        let mut effect = self.everything.product(0.0, vector);
        sample.weights().inspect(|weights| kernels::multiply(&mut effect, weights));
        let products = self.everything.cross(0..effect.len(), &effect);
        products.into_iter().map(|product| product * self.newton.null_curvature / sample.total).collect()
    }

    pub fn null_curvature(&self) -> f64 {
        self.newton.null_curvature
    }

    /// Solves descending alphas, from wherever the last call ended.
    pub fn solve(&mut self, l1_ratio: f64, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        let top = self.top / l1_ratio;
        let needs_ladder = l1_ratio > 0.0 && !self.newton.stepper.takes_all();
        if self.earlier.is_empty() && top.is_finite() {
            self.latest.alpha = self.latest.alpha.min(top);
        }
        let mut rungs = Vec::new();
        let mut level = self.latest.alpha.min(top);
        for &alpha in alphas {
            while needs_ladder && level * LADDER_STEP > alpha.max(LADDER_DEPTH * top) * 1.05 {
                level *= LADDER_STEP;
                rungs.push(Rung { strength: Strength::new(level, l1_ratio), accuracy: Accuracy::RUNG, alpha: None });
            }
            level = level.min(alpha);
            rungs.push(Rung { strength: Strength::new(alpha, l1_ratio), accuracy, alpha: Some(alpha) });
        }
        self.climb(&rungs)
    }

    fn climb(&mut self, mut rungs: &[Rung]) -> Result<Vec<Solution>> {
        let data = self.newton.sample.data;
        let (values, rows) = (self.everything.cost(), data.rows());
        // A batch keeps one score vector and one gradient for each alpha, which must stay small beside the data.
        let batch = (values / rows / 8)
            .min(rows / 10)
            .clamp(1, if 4 * values > rows * data.columns() { BATCH } else { kernels::WAYS });
        let mut solutions = Vec::new();
        while let Some(first) = rungs.first() {
            let within = rungs.iter().take(batch).filter(|rung| rung.strength.l1 >= BATCH_SPAN * first.strength.l1);
            let count = within.count().max(1);
            let columns = self.choose(rungs[count - 1].strength);
            let count = if columns.len() == data.columns() { rungs.len().min(BATCH) } else { count };
            let accepted = self.solve_batch(&columns, &rungs[..count], &mut solutions)?;
            rungs = &rungs[accepted..];
        }
        Ok(solutions)
    }

    /// The candidates for the way down to `strength`.
    fn choose(&mut self, strength: Strength) -> Vec<usize> {
        let (penalty, point) = (&self.newton.penalty, &self.latest.point);
        let all = 0..point.coef.len();
        if self.newton.stepper.takes_all() || self.everything.cost() <= UNSCREENED_VALUES {
            return all.collect();
        }
        let forecast = forecast(self.earlier.last().into_iter().chain([&self.latest]), strength.l1 + strength.l2);
        let forecast = &forecast.as_ref().unwrap_or(point).gradient;
        let fall = (strength.l1 + strength.l2) / self.latest.alpha;
        // The further the forecast looks, the wider its margin.
        let eased =
            strength.eased(if fall > 0.0 { 1.0 - (1.0 - REACH) * (2.4 * (1.0 - fall)).clamp(0.3, 1.0) } else { REACH });
        let wanted = |column: usize| {
            let (term, b) = (penalty.term(column, eased), point.coef[column]);
            b != 0.0 || term.is_free(b) || term.descent(b, forecast[column]) != 0.0
        };
        let mut chosen: Vec<bool> = all.clone().map(wanted).collect();
        for &column in self.caught.iter().chain(self.newton.stepper.kept_columns()) {
            chosen[column] = true;
        }
        let columns: Vec<usize> = all.clone().filter(|&column| chosen[column]).collect();
        let values: usize = columns.iter().map(|&column| self.matrix.stored(column)).sum();
        if 2 * values > self.everything.cost() { all.collect() } else { columns }
    }

    /// Solves the rungs on the candidates, and returns how many of them hold for every column.
    fn solve_batch(&mut self, columns: &[usize], rungs: &[Rung], solutions: &mut Vec<Solution>) -> Result<usize> {
        let sample = self.newton.sample;
        let is_screened = columns.len() < sample.data.columns();
        self.matrix.favour(columns);
        let matrix = self.matrix.clone();
        let candidates = Candidates::new(sample, &matrix, columns.to_vec());

        let restricted =
            |waypoint: &Waypoint| Waypoint { alpha: waypoint.alpha, point: waypoint.point.restricted(columns) };
        let mut trail: Vec<Waypoint> = self.earlier.iter().chain([&self.latest]).map(restricted).collect();
        let known = trail.len();
        let mut scores = Mat::zeros(sample.data.rows(), if is_screened { rungs.len() } else { 0 });
        for (index, rung) in rungs.iter().enumerate() {
            let (alpha, latest) = (rung.strength.l1 + rung.strength.l2, &trail[trail.len() - 1]);
            let forecast = forecast(&trail[trail.len().saturating_sub(self.remembered)..], alpha);
            let point =
                self.newton.minimise(&candidates, rung.strength, latest.point.clone(), forecast, rung.accuracy)?;
            trail.push(Waypoint { alpha, point });
            if is_screened {
                scores.col_as_slice_mut(index).copy_from_slice(&self.newton.rows.score);
            }
        }

        let scores: Vec<&[f64]> = (0..scores.ncols()).map(|index| scores.col_as_slice(index)).collect();
        let products = is_screened.then(|| self.everything.cross_many(&scores));
        let check = |(index, (rung, waypoint)): (usize, (&Rung, &Waypoint))| {
            let products = products.as_ref().map(|products| products.col_as_slice(index));
            self.check(columns, rung, &waypoint.point, products)
        };
        let work = 4 * rungs.len() * sample.data.columns();
        let checks = threads::map(work, rungs.iter().zip(&trail[known..]).enumerate(), check);
        let accepted = checks.iter().take_while(|(_, caught)| caught.is_empty()).count();
        if accepted > 0 {
            self.caught.clear();
        }
        for (index, (optimality, caught)) in checks.into_iter().enumerate() {
            self.caught.extend(caught);
            if let Some(alpha) = rungs[index].alpha.filter(|_| index < accepted) {
                let point = &trail[known + index].point;
                let coef = columns.iter().copied().zip(point.coef.iter().copied());
                let deviance = 2.0 * point.loss * sample.total;
                let solution = Solution::new(alpha, &sample.scaling, self.settings, point.intercept, coef, deviance);
                solutions.push(solution.certified(optimality, rungs[index].accuracy)?);
                self.newton.watch.advance(1)?;
            }
        }
        for index in accepted.saturating_sub(self.remembered)..accepted {
            let Waypoint { alpha, point: local } = &trail[known + index];
            let mut point = local.clone();
            if let Some(products) = &products {
                point.coef = vec![0.0; sample.data.columns()];
                point.gradient = products.col_as_slice(index).iter().map(|product| -product / sample.total).collect();
                for (slot, &column) in columns.iter().enumerate() {
                    (point.coef[column], point.gradient[column]) = (local.coef[slot], local.gradient[slot]);
                }
            }
            let previous = std::mem::replace(&mut self.latest, Waypoint { alpha: *alpha, point });
            self.earlier.extend(Some(previous).filter(|previous| previous.alpha.is_finite()));
            self.earlier.drain(..self.earlier.len().saturating_sub(self.remembered - 1));
        }
        if accepted < rungs.len() {
            let Point { intercept, coef, .. } = trail.swap_remove(known + accepted - 1).point;
            self.newton.evaluate(&candidates, intercept, coef);
        }
        Ok(accepted)
    }

    /// The certificate over all columns, and those outside the candidates that should have been among them.
    fn check(&self, columns: &[usize], rung: &Rung, point: &Point, products: Option<&[f64]>) -> (f64, Vec<usize>) {
        let (penalty, strength) = (&self.newton.penalty, rung.strength);
        let mut optimality = self.newton.optimality(columns, strength, point);
        let mut caught = Vec::new();
        let scale = -self.newton.sample.total.recip();
        for (column, product) in products.into_iter().flatten().enumerate() {
            let (term, gradient) = (penalty.term(column, strength), scale * product);
            if gradient.abs() > term.l1 && columns.binary_search(&column).is_err() {
                optimality = optimality.max(penalty.optimality(column, strength, 0.0, gradient));
                caught.extend((term.breach(0.0, gradient) > 1e-3 * rung.accuracy.optimality).then_some(column));
            }
        }
        (optimality, caught)
    }
}

/// The point at `alpha`, from those before it.
fn forecast<'a>(trail: impl IntoIterator<Item = &'a Waypoint>, alpha: f64) -> Option<Point> {
    let points: Vec<_> = trail.into_iter().map(|waypoint| (waypoint.alpha, &waypoint.point)).collect();
    let descends = points.is_sorted_by(|a, b| a.0 > b.0) && points.last().is_some_and(|latest| latest.0 > alpha);
    (0..points.len()).filter(|_| descends).find_map(|skipped| Point::extrapolated(&points[skipped..], alpha))
}
