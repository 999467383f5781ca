//! Minimises the [`Quadratic`] with `H = Z̃ᵀ·Z̃` in its n × n form, for a ridge and more free columns than rows.
//!
//! Given the move's effect on the rows, `v = Z̃·δ`, each coefficient has a closed form `b(v)`. Newton's method solves
//! `v = Z̃·(b(v) − origin)`, which is piecewise linear (the semismooth Newton method of Li, Sun and Toh 2018).

use super::penalty::Term;
use super::quadratic::{EXACT, Quadratic};
use crate::design::Matrix;
use crate::linalg::{self, Cholesky};
use crate::threads::Watch;
use crate::{Result, kernels};

/// A smaller ridge than this share of the curvature is topped up by a pull towards the origin, which later Newton
/// steps undo. It lets unpenalised columns in, and keeps `b(v)` from amplifying rounding.
const LEAST_RIDGE: f64 = 1e-7;
const MOST_STEPS: usize = 60;

/// `Z̃` has the columns `members`, standardised, and rows times `roots`.
pub(crate) fn minimise(
    matrix: &Matrix,
    members: &[usize],
    standardise: impl Fn(usize) -> (f64, f64) + Sync,
    roots: &[f64],
    problem: &Quadratic<'_>,
    watch: &Watch,
) -> Result<Vec<f64>> {
    let (rows, terms) = (roots.len(), problem.terms);
    let selection = matrix.select(members.iter().copied(), &standardise);
    let least = LEAST_RIDGE * kernels::dot(roots, roots);
    let top_up = |term: &Term| (least - term.l2).max(0.0);
    let best = |j: usize, gradient: f64| {
        terms[j].minimiser(top_up(&terms[j]) * problem.origin[j] - gradient, top_up(&terms[j]))
    };

    let (mut effect, mut gradient) = (vec![0.0; rows], problem.gradient.to_vec());
    let mut coef: Vec<f64> = (0..members.len()).map(|j| best(j, gradient[j])).collect();
    let mut ridge_roots = vec![0.0; matrix.columns()];
    for _ in 0..MOST_STEPS {
        let change: Vec<f64> = coef.iter().zip(problem.origin).map(|(b, origin)| b - origin).collect();
        let mut direction = selection.product(0.0, &change);
        kernels::multiply(&mut direction, roots);
        kernels::add_scaled(&mut direction, -1.0, &effect);
        let unit = terms.iter().map(|term| term.unit).fold(0.0, f64::max);
        if (kernels::dot(&direction, &direction) * kernels::dot(roots, roots)).sqrt() * unit <= EXACT {
            break;
        }
        let free: Vec<usize> = (0..members.len()).filter(|&j| terms[j].is_free(coef[j])).collect();
        free.iter().for_each(|&j| ridge_roots[members[j]] = terms[j].l2.max(least).sqrt());
        let over_ridge = |column: usize| (standardise(column).0, standardise(column).1 / ridge_roots[column]);
        let columns: Vec<usize> = free.iter().map(|&j| members[j]).collect();
        let kernel = linalg::row_products(matrix, &columns, over_ridge, roots, watch)?;
        Cholesky::new(rows, 0.5, |i, j| kernel[(i, j)] + f64::from(i == j)).solve(&mut direction);

        let mut weighted = direction.clone();
        kernels::multiply(&mut weighted, roots);
        let turn = selection.cross(0..rows, &weighted);
        let (along, across) = (kernels::dot(&direction, &effect), kernels::dot(&direction, &direction));
        let slope_at = |length: f64| {
            let moved =
                (0..turn.len()).map(|j| turn[j] * (best(j, gradient[j] + length * turn[j]) - problem.origin[j]));
            along + length * across - moved.sum::<f64>()
        };
        let length = root_in_unit_interval(slope_at);
        kernels::add_scaled(&mut effect, length, &direction);
        kernels::add_scaled(&mut gradient, length, &turn);
        let before = std::mem::replace(&mut coef, (0..members.len()).map(|j| best(j, gradient[j])).collect());
        let same_piece = |(term, (&old, &new)): (&Term, (&f64, &f64))| {
            old == new || (term.is_free(old) && term.is_free(new) && (term.l1 == 0.0 || old * new > 0.0))
        };
        if terms.iter().zip(before.iter().zip(&coef)).all(same_piece) && length == 1.0 {
            break;
        }
    }
    Ok(coef)
}

/// Where a rising function that starts below zero nears it, or 1.
fn root_in_unit_interval(slope_at: impl Fn(f64) -> f64) -> f64 {
    let start = slope_at(0.0);
    if start >= 0.0 || slope_at(1.0) <= -1e-3 * start {
        return 1.0;
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..50 {
        let middle = 0.5 * (low + high);
        match slope_at(middle) {
            slope if slope.abs() <= -0.05 * start => return middle,
            slope if slope < 0.0 => low = middle,
            _ => high = middle,
        }
    }
    low
}
