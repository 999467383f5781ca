//! Minimises the [`Quadratic`] with `H = Z̃ᵀ·Z̃` in its n × n form, for a ridge and more free columns than rows.
//!
//! Given the move's effect on the rows, `v = Z̃·δ`, each coefficient has a closed form `b(v)`. Newton's method solves
//! `v = Z̃·(b(v) − origin)`, which is piecewise linear (the semismooth Newton method of Li, Sun and Toh 2018).

use super::penalty::Term;
use super::quadratic::{EXACT, Quadratic};
use super::row_kernel::RowKernel;
use super::step::Request;
use crate::{Result, kernels};

/// A smaller ridge than this share of the curvature is topped up by a pull towards the origin, which later Newton
/// steps undo. It lets unpenalised columns in, and keeps `b(v)` from amplifying rounding.
const LEAST_RIDGE: f64 = 1e-7;
const MOST_STEPS: usize = 60;

/// `Z̃` has the ascending columns `members`, less their `means`, and rows times `roots`.
pub(crate) fn minimise(
    request: &Request<'_>,
    (members, means, roots): (&[usize], &[f64], &[f64]),
    problem: &Quadratic<'_>,
    kernel: &mut RowKernel,
) -> Result<Vec<f64>> {
    let (rows, terms, scaling) = (roots.len(), problem.terms, &request.sample.scaling);
    let selection = scaling.select(request.candidates.matrix, members.iter().copied());
    let least = LEAST_RIDGE * kernels::dot(roots, roots);
    let top_up = |term: &Term| (least - term.l2).max(0.0);
    let best = |j: usize, gradient: f64| {
        terms[j].minimiser(top_up(&terms[j]) * problem.origin[j] - gradient, top_up(&terms[j]))
    };

    let (mut effect, mut gradient) = (vec![0.0; rows], problem.gradient.to_vec());
    let mut coef: Vec<f64> = (0..members.len()).map(|j| best(j, gradient[j])).collect();

    for _ in 0..MOST_STEPS {
        let change: Vec<f64> = coef.iter().zip(problem.origin).map(|(b, origin)| b - origin).collect();
        let mut direction = selection.product(-kernels::dot(means, &change), &change);
        kernels::multiply(&mut direction, roots);
        kernels::add_scaled(&mut direction, -1.0, &effect);
        let unit = terms.iter().map(|term| term.unit).fold(0.0, f64::max);
        if (kernels::dot(&direction, &direction) * kernels::dot(roots, roots)).sqrt() * unit <= EXACT {
            break;
        }
        let free = (0..members.len()).filter(|&j| terms[j].is_free(coef[j]));
        kernel.follow(request, free.map(|j| (members[j], terms[j].l2.max(least).recip())).collect())?;
        kernel.factor(roots, request.sample.data.settings.intercept).solve(&mut direction);

        let mut weighted = direction.clone();
        kernels::multiply(&mut weighted, roots);
        let mut turn = selection.cross(0..rows, &weighted);
        kernels::add_scaled(&mut turn, -kernels::sum(&weighted), means);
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
