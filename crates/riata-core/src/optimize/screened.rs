//! Paths from the rows themselves, for wide and sparse data and for every likelihood that is not Gaussian.
//!
//! Several alphas in a row are solved on the candidates that a forecast of the gradient picks, in the manner of the
//! strong rules (Tibshirani et al. 2012). One matrix product then checks them all against every column, and any that
//! fails is solved again.

use std::sync::Arc;

use faer::Mat;

use super::newton::{Candidates, Newton, Point, forecast, forecast_weights};
use super::penalty::{Penalty, PerColumn, Strength, Term};
use super::sample::Sample;
use super::waypoint::Waypoint;
use super::{Accuracy, Solution, Solver};
use crate::design::{Matrix, Selection};
use crate::threads::Watch;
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

/// With fewer values than this, a pass for one point does not wait on memory.
const ABREAST_VALUES: usize = 200_000;
/// A pass for fewer points than this costs nearly as much.
const FEWEST_ABREAST: usize = 6;

#[derive(Clone, Copy)]
struct Rung {
    strength: Strength,
    accuracy: Accuracy,
    /// The alpha, if the caller asked for this one.
    alpha: Option<f64>,
}

/// How a solution on the candidates stands against the other columns.
#[derive(Clone, Default)]
struct Verdict {
    optimality: f64,
    /// Columns that should have been candidates.
    caught: Vec<usize>,
    /// As in a [`Waypoint`], in pieces, in the order of the selection's slots.
    rough_gradient: Vec<Vec<f32>>,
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
    null_deviance: f64,
    /// How many solutions a forecast uses. A Gaussian path is straight between its knots.
    remembered: usize,
    /// How many alphas to solve side by side next; zero where that does not pay.
    abreast: usize,
}

impl<'a> Screened<'a> {
    /// Fits the null model, and then the unpenalised columns.
    pub fn new(sample: &'a Sample<'a>, settings: &'a PerColumn, solver: Solver, watch: &'a Watch) -> Result<Self> {
        let data = sample.data;
        let all = Candidates::new(sample, data.matrix(), (0..data.columns()).collect());
        let (mut newton, mut point) = Newton::at_null(sample, &all, settings, solver, watch)?;
        let null_deviance = 2.0 * point.loss * sample.total;
        let resting = newton.penalty.resting();
        if resting != point.coef {
            point = newton.evaluate(&all, point.intercept, resting);
        }
        let is_tall = data.rows() >= 16 * data.columns() && all.selection.cost() > ABREAST_VALUES;
        let mut path = Self {
            abreast: if is_tall && all.selection.is_dense() && !data.family().is_quadratic() && solver == Solver::Auto {
                FEWEST_ABREAST
            } else {
                0
            },
            top: newton.penalty.least_holding(&point.coef, &point.gradient),
            latest: Waypoint::whole(f64::INFINITY, &point, newton.penalty.unit),
            null_deviance,
            newton,
            settings,
            everything: all.selection,
            matrix: data.matrix().clone(),
            earlier: Vec::new(),
            caught: Vec::new(),
            remembered: if data.family().is_quadratic() { 2 } else { 3 },
        };
        if settings.moves_unpenalised() {
            path.climb(&[Rung { strength: Strength::INFINITE, accuracy: Accuracy::FIT, alpha: None }])?;
            let point = path.latest_over(&all.columns);
            path.top = path.newton.penalty.least_holding(&point.coef, &point.gradient);
        }
        Ok(path)
    }

    pub fn suspects_dependence(&self) -> bool {
        self.newton.stepper.suspects_dependence()
    }

    pub fn penalty(&self) -> &Penalty {
        &self.newton.penalty
    }

    pub fn top(&self) -> f64 {
        self.top
    }

    pub fn null_deviance(&self) -> f64 {
        self.null_deviance
    }

    /// `H·vector`, with `H` the Hessian at the null model's mean curvature.
    pub fn curve(&self, vector: &[f64]) -> Vec<f64> {
        self.newton.sample.curve(&self.everything, self.newton.null_curvature, vector)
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
            .min(rows / 12)
            .clamp(1, if 4 * values > rows * data.columns() { BATCH } else { kernels::WAYS });
        let mut solutions = Vec::new();
        while let Some(first) = rungs.first() {
            let within = rungs.iter().take(batch).filter(|rung| rung.strength.l1 >= BATCH_SPAN * first.strength.l1);
            let mut count = within.count().max(1);
            let mut columns = self.choose(rungs[count - 1].strength);
            while count > 3 && columns.len() < data.columns() && self.matrix.strains_to_favour(&columns) {
                count = 2 * count / 3;
                columns = self.choose(rungs[count - 1].strength);
            }
            let count = if columns.len() == data.columns() { rungs.len().min(BATCH) } else { count };
            let accepted = self.solve_batch(&columns, &rungs[..count], &mut solutions)?;
            rungs = &rungs[accepted..];
        }
        Ok(solutions)
    }

    /// The candidates for the way down to `strength`.
    fn choose(&mut self, strength: Strength) -> Vec<usize> {
        let (penalty, latest) = (&self.newton.penalty, &self.latest);
        let all = 0..self.everything.columns();
        if self.newton.stepper.takes_all() || self.everything.cost() <= UNSCREENED_VALUES {
            return all.collect();
        }
        let (alpha, before) = (strength.l1 + strength.l2, self.earlier.last().unwrap_or(latest));
        let weight = forecast_weights(&[before.alpha, latest.alpha], alpha).map_or(0.0, |weights| weights[0]);
        let fall = alpha / latest.alpha;
        // The further the forecast looks, the wider its margin.
        let eased =
            strength.eased(if fall > 0.0 { 1.0 - (1.0 - REACH) * (2.4 * (1.0 - fall)).clamp(0.3, 1.0) } else { REACH });
        let size = penalty.unit.recip();
        let wanted = |(column, (&now, &then)): (usize, (&f32, &f32))| {
            let forecast = (f64::from(now) + weight * f64::from(then - now)) * size;
            let moves = |term: Term| term.is_free(0.0) || term.descent(0.0, forecast) != 0.0;
            forecast.abs() >= penalty.threshold(column, eased) && moves(penalty.term(column, eased))
        };
        let mut chosen: Vec<bool> =
            latest.rough_gradient.iter().zip(&before.rough_gradient).enumerate().map(wanted).collect();
        let nonzero = latest.columns.iter().zip(&latest.point.coef).filter(|(_, b)| **b != 0.0).map(|(j, _)| j);
        for &column in nonzero.chain(&self.caught).chain(self.newton.stepper.kept_columns()) {
            chosen[column] = true;
        }
        let columns: Vec<usize> = all.clone().filter(|&column| chosen[column]).collect();
        let values: usize = columns.iter().map(|&column| self.matrix.stored(column)).sum();
        if 2 * values > self.everything.cost() { all.collect() } else { columns }
    }

    /// The latest solution over the ascending `columns`, with its exact gradient.
    fn latest_over(&self, columns: &[usize]) -> Point {
        let (sample, score) = (self.newton.sample, &self.newton.rows.score);
        let (mut point, rough) = self.latest.over(columns, self.newton.penalty.unit);
        let joining = sample.scaling.select(&self.matrix, rough.iter().map(|&slot| columns[slot]));
        for (slot, product) in rough.into_iter().zip(joining.cross(0..score.len(), score)) {
            point.gradient[slot] = -product / sample.total;
        }
        point
    }

    /// Solves the rungs on the candidates, and returns how many of them hold for every column.
    fn solve_batch(&mut self, columns: &[usize], rungs: &[Rung], solutions: &mut Vec<Solution>) -> Result<usize> {
        let (sample, unit) = (self.newton.sample, self.newton.penalty.unit);
        let is_screened = columns.len() < sample.data.columns();
        self.matrix.favour(columns);
        let matrix = self.matrix.clone();
        let candidates = Candidates::new(sample, &matrix, columns.to_vec());

        let mut trail: Vec<_> = self.earlier.iter().map(|then| (then.alpha, then.over(columns, unit).0)).collect();
        trail.push((self.latest.alpha, self.latest_over(columns)));
        let known = trail.len();
        let mut scores = Mat::zeros(sample.data.rows(), if is_screened { rungs.len() } else { 0 });
        while !is_screened && self.abreast > 0 && rungs.len() > 2 && trail.len() < known + rungs.len() {
            let next = rungs[trail.len() - known..].iter().take(self.abreast);
            let goals: Vec<_> = next.map(|rung| (rung.strength, rung.accuracy)).collect();
            let recent = &trail[trail.len().saturating_sub(self.remembered)..];
            let (points, passes) = self.newton.minimise_abreast(&candidates, &goals, recent)?;
            trail.extend(goals.iter().map(|(strength, _)| strength.l1 + strength.l2).zip(points));
            self.abreast = match passes {
                ..=2 => 2 * self.abreast,
                3 => self.abreast,
                _ => self.abreast / 2,
            }
            .clamp(FEWEST_ABREAST, BATCH);
        }
        for (index, rung) in rungs.iter().enumerate().skip(trail.len() - known) {
            let (alpha, start) = (rung.strength.l1 + rung.strength.l2, trail[trail.len() - 1].1.clone());
            let forecast = forecast(&trail[trail.len().saturating_sub(self.remembered)..], alpha);
            trail.push((alpha, self.newton.minimise(&candidates, rung.strength, start, forecast, rung.accuracy)?));
            if is_screened {
                scores.col_as_slice_mut(index).copy_from_slice(&self.newton.rows.score);
            }
        }

        let verdicts =
            if is_screened { self.check(columns, rungs, &scores) } else { vec![Verdict::default(); rungs.len()] };
        let accepted = verdicts.iter().take_while(|verdict| verdict.caught.is_empty()).count();
        if accepted > 0 {
            self.caught.clear();
        }
        if accepted < rungs.len() {
            let Point { intercept, coef, .. } = &trail[known + accepted - 1].1;
            self.newton.evaluate(&candidates, *intercept, coef.clone());
        }
        let shared: Arc<[usize]> = columns.into();
        for (index, ((rung, verdict), (alpha, point))) in
            rungs.iter().zip(verdicts).zip(trail.drain(known..)).enumerate()
        {
            self.caught.extend(verdict.caught);
            if let Some(alpha) = rung.alpha.filter(|_| index < accepted) {
                let optimality = self.newton.optimality(columns, rung.strength, &point).max(verdict.optimality);
                let coef = columns.iter().copied().zip(point.coef.iter().copied());
                let deviance = 2.0 * point.loss * sample.total;
                let solution = Solution::new(alpha, &sample.scaling, self.settings, point.intercept, coef, deviance);
                solutions.push(Solution { optimality, ..solution });
                self.newton.watch.advance(1)?;
            }
            if index < accepted && index + self.remembered >= accepted {
                let mut rough_gradient = vec![0.0; sample.data.columns()];
                let found = self.everything.slots().zip(verdict.rough_gradient.into_iter().flatten());
                let local = columns.iter().zip(&point.gradient).map(|(&j, gradient)| (j, (gradient * unit) as f32));
                found.chain(local).for_each(|(column, gradient)| rough_gradient[column] = gradient);
                self.remember(Waypoint { alpha, columns: shared.clone(), point, rough_gradient });
            }
        }
        Ok(accepted)
    }

    fn remember(&mut self, waypoint: Waypoint) {
        let previous = std::mem::replace(&mut self.latest, waypoint);
        self.earlier.extend(Some(previous).filter(|previous| previous.alpha.is_finite()));
        self.earlier.drain(..self.earlier.len().saturating_sub(self.remembered - 1));
    }

    /// Checks each rung's solution, whose rows have the given scores, against all columns but the candidates.
    fn check(&self, candidates: &[usize], rungs: &[Rung], scores: &Mat<f64>) -> Vec<Verdict> {
        let (penalty, scale) = (&self.newton.penalty, -self.newton.sample.total.recip());
        let judge = |rung: &Rung, columns: &[usize], products: &[f64]| {
            let rough = products.iter().map(|product| (product * scale * penalty.unit) as f32).collect();
            let mut verdict = Verdict { rough_gradient: vec![rough], ..Verdict::default() };
            for (&column, product) in columns.iter().zip(products) {
                let (strength, gradient) = (rung.strength, scale * product);
                if gradient.abs() > penalty.threshold(column, strength) && candidates.binary_search(&column).is_err() {
                    verdict.optimality = verdict.optimality.max(penalty.optimality(column, strength, 0.0, gradient));
                    let breach = penalty.term(column, strength).breach(0.0, gradient);
                    verdict.caught.extend((breach > 1e-3 * rung.accuracy.optimality).then_some(column));
                }
            }
            verdict
        };
        let scores: Vec<&[f64]> = (0..rungs.len()).map(|index| scores.col_as_slice(index)).collect();
        let pieces = self.everything.map_crosses(&scores, |columns, products| {
            Vec::from_iter(rungs.iter().enumerate().map(|(k, rung)| judge(rung, columns, products.col_as_slice(k))))
        });
        let mut verdicts = vec![Verdict::default(); rungs.len()];
        for piece in pieces {
            for (whole, part) in verdicts.iter_mut().zip(piece) {
                whole.optimality = whole.optimality.max(part.optimality);
                whole.caught.extend(part.caught);
                whole.rough_gradient.extend(part.rough_gradient);
            }
        }
        verdicts
    }
}
