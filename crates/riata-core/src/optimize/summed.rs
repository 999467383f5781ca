//! Gaussian paths from the Gram matrix `G = ZᵀWZ / W`, which one pass over tall data gives:
//!
//! ```text
//! minimise  bᵀ·G·b/2 − cᵀ·b + penalty,    c = ZᵀWy / W
//! ```
//!
//! The loss is its own expansion, so each alpha is a single Newton step.

use faer::Mat;

use super::active_set::ActiveSet;
use super::descent::{self, Gram};
use super::penalty::{Penalty, PerColumn, Strength};
use super::quadratic::Quadratic;
use super::{Accuracy, Solution, Solver};
use crate::design::{Moments, Part, RowWeights, Scaling, Spread};
use crate::model::Data;
use crate::threads::Watch;
use crate::{Result, kernels, linalg};

const MOST_SWEEPS: usize = 1_000_000;

/// All that a Gaussian fit needs from its rows, in the solvers' units.
#[derive(Clone)]
pub(crate) struct Sums {
    pub gram: Mat<f64>,
    /// `−c`: the gradient at zero.
    pub null_gradient: Vec<f64>,
    pub null_loss: f64,
    /// The intercept of the centred columns.
    pub intercept: f64,
    pub weight: f64,
    pub scaling: Scaling,
}

impl Sums {
    /// The moments of every column and then the response less the offset, for each set of rows.
    pub fn moments(data: &Data, parts: &[RowWeights<'_>], watch: &Watch) -> Result<Vec<Moments>> {
        let matrix = data.matrix().with_column(data.target());
        let columns: Vec<usize> = (0..matrix.columns()).collect();
        let factors = [&data.scaling.factors[..], &[1.0]].concat();
        let origin = |rows: &RowWeights<'_>| {
            let mut origin = matrix.origin(rows.heaviest());
            if let RowWeights::All(_) = rows {
                origin[..data.columns()].copy_from_slice(&data.spread.means);
            }
            origin
        };
        let origins: Vec<Vec<f64>> = parts.iter().map(origin).collect();
        let parts: Vec<Part<'_>> = parts.iter().zip(&origins).map(|(&rows, origin)| Part { rows, origin }).collect();
        Moments::of_parts(&matrix, &columns, &factors, &parts, watch)
    }

    pub fn whole(data: &Data, watch: &Watch) -> Result<Self> {
        Ok(Self::new(data, Self::moments(data, &[RowWeights::All(data.weights())], watch)?.remove(0)))
    }

    /// Of all the `parts` but one. Adding the others keeps a constant column exactly constant, which subtracting from
    /// the total would not.
    pub fn without<'a>(data: &Data, parts: impl Iterator<Item = &'a Moments>, fold: Option<usize>) -> Self {
        let others = parts.enumerate().filter(|(k, _)| Some(*k) != fold).map(|(_, part)| part);
        Self::new(data, Moments::merged(others).expect("there are at least two folds"))
    }

    /// Standardises by the moments' own means and variances.
    pub fn new(data: &Data, moments: Moments) -> Self {
        let (columns, weight, has_intercept) = (data.columns(), moments.weight, data.settings.intercept);
        let variance = |j: usize| moments.products[(j, j)] / weight / moments.factor(j) / moments.factor(j);
        let spread = Spread {
            means: (0..columns).map(|j| moments.mean(j)).collect(),
            variances: (0..columns).map(variance).collect(),
        };
        let scaling = Scaling::new(&spread, has_intercept, &data.scaled);
        let rescale = |j: usize| scaling.factors.get(j).map_or(1.0, |factor| factor / moments.factor(j));
        let rescales: Vec<f64> = (0..=columns).map(rescale).collect();
        let means: Vec<f64> = (0..=columns).map(|j| moments.mean_from(j, 0.0)).collect();
        let mut gram = moments.products;
        for j in 0..=columns {
            let column = gram.col_as_slice_mut(j);
            if !has_intercept {
                kernels::add_scaled(column, weight * means[j], &means);
            }
            let scale = rescales[j] / weight;
            column.iter_mut().zip(&rescales).for_each(|(entry, rescale)| *entry *= rescale * scale);
        }
        let null_gradient = gram.col_as_slice(columns)[..columns].iter().map(|product| -product).collect();
        let null_loss = 0.5 * gram[(columns, columns)];
        gram.truncate(columns, columns);
        Self { gram, null_gradient, null_loss, intercept: f64::from(has_intercept) * means[columns], weight, scaling }
    }
}

pub(crate) struct Summed<'a> {
    /// Its Gram matrix has moved to `solver`.
    sums: Sums,
    solver: ActiveSet,
    method: Solver,
    settings: &'a PerColumn,
    penalty: Penalty,
    coef: Vec<f64>,
    gradient: Vec<f64>,
    top: f64,
    watch: &'a Watch,
}

impl<'a> Summed<'a> {
    /// Fits the unpenalised columns.
    pub fn new(mut sums: Sums, settings: &'a PerColumn, method: Solver, watch: &'a Watch) -> Result<Self> {
        let yardstick = settings.yardstick(&sums.scaling, false, sums.null_loss, 1.0);
        let penalty = Penalty::new(settings, &sums.scaling, &sums.null_gradient, (2.0 * yardstick).sqrt());
        let solver = ActiveSet::new(std::mem::replace(&mut sums.gram, Mat::new()));
        let mut path = Self {
            coef: penalty.resting(),
            gradient: Vec::new(),
            sums,
            solver,
            method,
            settings,
            penalty,
            top: 0.0,
            watch,
        };
        path.gradient = path.gradient_at(&path.coef);
        path.step(Strength::INFINITE, Accuracy::FIT)?;
        path.top = path.penalty.least_holding(&path.coef, &path.gradient);
        Ok(path)
    }

    pub fn penalty(&self) -> &Penalty {
        &self.penalty
    }

    pub fn top(&self) -> f64 {
        self.top
    }

    pub fn gram(&self) -> &Mat<f64> {
        &self.solver.hessian
    }

    /// Whether the Gram matrix may be nearly singular.
    pub fn suspects_dependence(&self) -> bool {
        !self.solver.is_clear()
    }

    /// At the last solution.
    pub fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    pub fn null_gradient(&self) -> &[f64] {
        &self.sums.null_gradient
    }

    pub fn scaling(&self) -> &Scaling {
        &self.sums.scaling
    }

    pub fn intercept(&self) -> f64 {
        self.sums.intercept
    }

    pub fn null_deviance(&self) -> f64 {
        2.0 * self.sums.null_loss * self.sums.weight
    }

    fn gradient_at(&self, coef: &[f64]) -> Vec<f64> {
        let mut gradient = self.sums.null_gradient.clone();
        linalg::add_columns(&mut gradient, self.gram(), coef.iter().copied());
        gradient
    }

    /// Solves descending alphas, from wherever the last call ended.
    pub fn solve(&mut self, l1_ratio: f64, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        let mut solutions = Vec::with_capacity(alphas.len());
        for &alpha in alphas {
            self.step(Strength::new(alpha, l1_ratio), accuracy)?;
            solutions.push(self.measured(alpha, l1_ratio, &self.coef, &self.gradient));
            self.watch.advance(1)?;
        }
        Ok(solutions)
    }

    /// Certifies coefficients whose gradient is as given.
    pub fn solution(
        &self,
        alpha: f64,
        l1_ratio: f64,
        coef: &[f64],
        gradient: &[f64],
        accuracy: Accuracy,
    ) -> Result<Solution> {
        let solution = self.measured(alpha, l1_ratio, coef, gradient);
        solution.check(accuracy.optimality).map(|()| solution)
    }

    fn measured(&self, alpha: f64, l1_ratio: f64, coef: &[f64], gradient: &[f64]) -> Solution {
        let (sums, strength) = (&self.sums, Strength::new(alpha, l1_ratio));
        let breaches = (0..coef.len()).map(|j| self.penalty.optimality(j, strength, coef[j], gradient[j]));
        let loss = sums.null_loss + 0.5 * (kernels::dot(coef, gradient) + kernels::dot(coef, &sums.null_gradient));
        let (coef, deviance) = (coef.iter().copied().enumerate(), 2.0 * loss.max(0.0) * sums.weight);
        let solution = Solution::new(alpha, &sums.scaling, self.settings, sums.intercept, coef, deviance);
        Solution { optimality: breaches.fold(0.0, f64::max), ..solution }
    }

    fn step(&mut self, strength: Strength, accuracy: Accuracy) -> Result<()> {
        let terms = self.penalty.terms(0..self.coef.len(), strength);
        let (breach, gap) = (0.1 * accuracy.optimality, accuracy.gap * self.sums.null_loss);
        if self.method == Solver::Coordinate {
            let problem = Quadratic { terms: &terms, origin: &self.coef, gradient: &self.gradient, breach, gap };
            self.coef = descent::minimise(&Gram(self.gram()), &problem, MOST_SWEEPS, self.watch)?.coef;
            self.gradient = self.gradient_at(&self.coef);
            return Ok(());
        }
        let origin = vec![0.0; terms.len()];
        let problem = Quadratic { terms: &terms, origin: &origin, gradient: &self.sums.null_gradient, breach, gap };
        self.solver.minimise(&problem, &mut self.coef, &mut self.gradient, self.watch)
    }
}
