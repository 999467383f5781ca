//! Minimises the [`Quadratic`] exactly, by Newton steps on the coefficients that are off their kinks and bounds.
//!
//! This is the primal active-set method (Osborne, Presnell and Turlach 2000, for the lasso). Its Cholesky factor is
//! updated as coefficients come and go and is kept from one problem to the next, so correlation costs it nothing.

use faer::Mat;

use super::descent::{self, Gram};
use super::penalty::{Piece, Term};
use super::quadratic::{EXACT, Quadratic, breach_and_gap, strongest};
use crate::linalg::{self, Cholesky};
use crate::threads::Watch;
use crate::{Result, kernels};

/// Added to the factor's diagonal, as a share of it. A step along a dependency is then long but finite, and ends at
/// the first coefficient to reach zero. Repeated steps remove the bias.
const DAMPING: f64 = 1e-12;
/// A pivot can exceed the least eigenvalue many times over, so this is far above where rounding starts to matter.
const CLEAR_PIVOT: f64 = 1e-5;
/// Sweeps of descent that cost as much as a factorisation, for each free coefficient.
const SWEEPS_A_COLUMN: f64 = 1.0 / 32.0;

pub(crate) struct ActiveSet {
    /// Both triangles.
    pub hessian: Mat<f64>,
    factor: Cholesky,
    /// The coordinates in the factor, in its order.
    free: Vec<Free>,
    /// How many more times to factor before descent gets another try.
    descent_ban: usize,
    /// A diagonal past this is a prior's, whose rounding says nothing of the other pivots.
    pub ceiling: f64,
}

#[derive(Clone, Copy)]
struct Free {
    index: usize,
    /// The ridge that the factor includes.
    l2: f64,
    piece: Piece,
    /// Minus the objective's slope.
    descent: f64,
}

impl ActiveSet {
    pub fn new(hessian: Mat<f64>) -> Self {
        Self { hessian, factor: Cholesky::default(), free: Vec::new(), descent_ban: 0, ceiling: f64::INFINITY }
    }

    /// Replaces the Hessian, keeping the factor's memory.
    pub fn reset(&mut self, hessian: Mat<f64>) {
        self.hessian = hessian;
        self.factor.clear();
        self.free.clear();
    }

    /// Whether the last factor shows that no column is near the span of those before it.
    pub fn is_clear(&self) -> bool {
        let lower = self.factor.lower();
        let is_clear = |(slot, free): (usize, &Free)| {
            lower[(slot, slot)].powi(2) > CLEAR_PIVOT * self.hessian[(free.index, free.index)]
        };
        !self.free.is_empty() && self.free.iter().enumerate().all(is_clear)
    }

    /// The smooth part's gradient at `coef`.
    pub fn gradient(&self, problem: &Quadratic<'_>, coef: &[f64]) -> Vec<f64> {
        let mut gradient = problem.gradient.to_vec();
        linalg::add_columns(
            &mut gradient,
            &self.hessian,
            coef.iter().zip(problem.origin).map(|(b, origin)| b - origin),
        );
        gradient
    }

    /// Moves `coef`, which is within bounds and has the given `gradient`, to the minimum, and updates the gradient.
    pub fn minimise(
        &mut self,
        problem: &Quadratic<'_>,
        coef: &mut [f64],
        gradient: &mut Vec<f64>,
        watch: &Watch,
    ) -> Result<()> {
        let terms = problem.terms;
        if self.free.iter().any(|free| free.l2 != terms[free.index].l2) {
            if self.descend(problem, coef, gradient, watch)? {
                return Ok(());
            }
            self.factor.clear();
            self.free.clear();
        }
        self.retain(|free| terms[free.index].is_free(coef[free.index]));
        let mut in_factor = self.membership();
        let mut entering: Vec<usize> =
            (0..coef.len()).filter(|&j| !in_factor[j] && terms[j].is_free(coef[j])).collect();
        let mut last_breach = f64::INFINITY;
        for round in 0..100 + 4 * coef.len() {
            watch.check()?;
            let breach_at = |j: usize| terms[j].breach(coef[j], gradient[j]);
            let breach =
                self.free.iter().map(|free| free.index).chain(entering.clone()).map(breach_at).fold(0.0, f64::max);
            // The old free set moves first, which shows far better which columns belong with it.
            if round > 0 || breach <= EXACT {
                let outside = (0..coef.len()).filter(|&j| !in_factor[j] && !terms[j].is_free(coef[j]));
                let violators = outside.map(|j| (breach_at(j), j)).filter(|(breach, _)| *breach > EXACT).collect();
                let violators = strongest(violators, 8.max(self.free.len() / 4));
                if violators.is_empty() && (breach <= EXACT || breach > 0.5 * last_breach) {
                    break;
                }
                last_breach = if violators.is_empty() { breach } else { f64::INFINITY };
                entering.extend(violators);
            }
            self.admit(&std::mem::take(&mut entering), terms);
            if !self.step(terms, coef, gradient, watch)? && round > 0 {
                break;
            }
            *gradient = self.gradient(problem, coef);
            in_factor = self.membership();
        }
        Ok(())
    }

    /// A new ridge makes the factor stale. Descent is cheaper than a large new one if it converges in a few sweeps.
    fn descend(
        &mut self,
        problem: &Quadratic<'_>,
        coef: &mut [f64],
        gradient: &mut Vec<f64>,
        watch: &Watch,
    ) -> Result<bool> {
        let free = problem.terms.iter().zip(&*coef).filter(|(term, b)| term.is_free(**b)).count();
        let budget = (free as f64 * SWEEPS_A_COLUMN) as usize;
        self.descent_ban = self.descent_ban.saturating_sub(1);
        if budget < 12 || self.descent_ban > 0 {
            return Ok(false);
        }
        let origin = coef.to_vec();
        let here =
            Quadratic { origin: &origin, gradient, breach: 0.5 * problem.breach, gap: 0.1 * problem.gap, ..*problem };
        coef.copy_from_slice(&descent::minimise(&Gram(&self.hessian), &here, budget, watch)?.coef);
        *gradient = self.gradient(problem, coef);
        let (breach, gap) = breach_and_gap(problem.terms, coef, gradient);
        let converged = breach <= problem.breach && gap <= problem.gap;
        self.descent_ban = if converged { 0 } else { 8 };
        Ok(converged)
    }

    fn membership(&self) -> Vec<bool> {
        let mut in_factor = vec![false; self.hessian.nrows()];
        self.free.iter().for_each(|free| in_factor[free.index] = true);
        in_factor
    }

    fn retain(&mut self, keep: impl Fn(&Free) -> bool) {
        for position in (0..self.free.len()).rev() {
            if !keep(&self.free[position]) {
                self.factor.remove(position);
                self.free.remove(position);
            }
        }
    }

    fn admit(&mut self, entering: &[usize], terms: &[Term]) {
        let entrant =
            |&index: &usize| Free { index, l2: terms[index].l2, piece: terms[index].piece(0.0, 0.0), descent: 0.0 };
        self.free.extend(entering.iter().map(entrant));
        let indices: Vec<usize> = self.free.iter().map(|free| free.index).collect();
        let largest = entering.iter().map(|&j| self.hessian[(j, j)].min(self.ceiling)).fold(1e-200, f64::max);
        self.factor.append(entering.len(), 1e-3 * DAMPING * largest, |i, j| {
            let entry = self.hessian[(indices[i], indices[j])];
            if i == j { entry * (1.0 + DAMPING) + terms[indices[i]].l2 } else { entry }
        });
    }

    /// Goes to the minimum over the free coefficients, dropping each that meets the end of its piece on the way.
    /// Returns whether anything moved.
    fn step(&mut self, terms: &[Term], coef: &mut [f64], gradient: &[f64], watch: &Watch) -> Result<bool> {
        for free in &mut self.free {
            let (term, b, gradient) = (&terms[free.index], coef[free.index], gradient[free.index]);
            free.descent = term.descent(b, gradient);
            free.piece = term.piece(b, free.descent);
        }
        let mut moved = false;
        loop {
            watch.check()?;
            let mut direction: Vec<f64> = self.free.iter().map(|free| free.descent).collect();
            self.factor.solve(&mut direction);
            if !kernels::sum(&direction).is_finite() {
                return Ok(moved);
            }
            let wall = |free: &Free, change: f64| if change > 0.0 { free.piece.high } else { free.piece.low };
            let reach = |(free, &change): (&Free, &f64)| {
                if change == 0.0 { f64::INFINITY } else { (wall(free, change) - coef[free.index]) / change }
            };
            let reaches: Vec<f64> = self.free.iter().zip(&direction).map(reach).collect();
            let length = reaches.iter().copied().fold(1.0, f64::min).max(0.0);
            let mut blocked = vec![false; coef.len()];
            for ((free, &change), reach) in self.free.iter_mut().zip(&direction).zip(reaches) {
                blocked[free.index] = reach <= length;
                let moved_to = (coef[free.index] + length * change).clamp(free.piece.low, free.piece.high);
                let moved_to = if blocked[free.index] { wall(free, change) } else { moved_to };
                moved |= std::mem::replace(&mut coef[free.index], moved_to) != moved_to;
                free.descent *= 1.0 - length;
            }
            self.retain(|free| !blocked[free.index]);
            if length == 1.0 {
                return Ok(moved);
            }
        }
    }
}
