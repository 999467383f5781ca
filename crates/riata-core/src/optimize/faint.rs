//! Penalties that are faint beside the rounding of the gradient. They hold back no difference between nearly equal
//! columns, and share no effect among dependent ones, in a way that the certificate would show.

use super::Solution;
use super::penalty::{Penalty, PerColumn, Strength, Term};
use crate::Result;
use crate::column_space::ColumnSpace;
use crate::model::Data;
use crate::threads::Watch;

/// An L1 multiplier under this share of the null model's largest gradient lets in differences that a Hessian loses.
pub(super) const FAINT_L1: f64 = 1e-5;
/// Under this share, it is within the tolerance of the gradient.
const VANISHING_L1: f64 = 1e-8;
/// A ridge under this share of a column's curvature leaves the coefficients in doubt.
pub(super) const WEAK_RIDGE: f64 = 1e-6;
/// Under this share, it leaves the objective in doubt too.
pub(super) const FAINT_RIDGE: f64 = 1e-11;
/// A multiplier under this is lost in the rounding of a gradient.
const UNFELT: f64 = 1e-16;
/// The most values in the root from which a penalised fit is polished.
const LARGEST_ROOT: usize = 1 << 22;

fn terms(penalty: &Penalty, strength: Strength) -> impl Iterator<Item = (usize, Term)> {
    penalty.movable().map(move |(column, _)| (column, penalty.term(column, strength)))
}

/// The columns that may move, and have a faint L1 multiplier and at most this `ridge`.
pub(super) fn columns(penalty: &Penalty, strength: Strength, ridge: f64) -> Vec<usize> {
    let faint = terms(penalty, strength).filter(|(_, term)| term.l1 * penalty.unit <= FAINT_L1 && term.l2 <= ridge);
    faint.map(|(column, _)| column).collect()
}

/// Whether there is a penalty, but any fit that is as good without it would pass the certificate.
pub(super) fn is_vanishing(penalty: &Penalty, strength: Strength, curvature: f64) -> bool {
    let vanishes = |term: Term| term.l1 * penalty.unit <= VANISHING_L1 && term.l2 <= FAINT_RIDGE * curvature;
    strength != Strength::NONE && terms(penalty, strength).all(|(_, term)| vanishes(term))
}

/// Whether no column of a model with a link function can feel this `alpha`.
pub(crate) fn is_unfelt(data: &Data, settings: &PerColumn, alpha: f64) -> bool {
    let is_unfelt = |(column, &scale): (usize, &f64)| {
        let factor = settings.factor(column);
        factor.is_infinite() || data.scaling.empty[column] || alpha * factor * scale * scale.max(1.0) < UNFELT
    };
    alpha == 0.0 || data.scaling.penalised.iter().enumerate().all(is_unfelt)
}

/// Whether a root of the Hessian, with a row for each ridge, is small enough to work on.
pub(super) fn is_affordable(data: &Data, penalty: &Penalty, strength: Strength) -> bool {
    let (movable, ridged) = terms(penalty, strength)
        .fold((0, 0), |(all, ridged), (_, term)| (all + 1, ridged + usize::from(term.l2 > 0.0)));
    (data.rows().min(movable) + ridged).saturating_mul(data.columns()) <= LARGEST_ROOT
}

/// Moves solutions for all of the rows to those with the same fitted values and the least ridge penalty. Every column
/// must have a penalty, and none a bound.
pub(super) fn share_out(data: &Data, settings: &PerColumn, solutions: &mut [Solution], watch: &Watch) -> Result<()> {
    let chosen: Vec<usize> = (0..data.columns()).filter(|&j| settings.factor(j).is_finite()).collect();
    let mut scaling = data.scaling.clone();
    chosen.iter().for_each(|&j| scaling.penalised[j] *= settings.factor(j).sqrt());
    let space = ColumnSpace::new(data.matrix(), &scaling, &chosen, data.settings.intercept, data.weights(), watch)?;
    if space.basis.dependent.is_empty() {
        return Ok(());
    }
    for solution in solutions {
        let mut coef = solution.dense(data.columns());
        space.least_norm(&mut solution.intercept, &mut coef, watch)?;
        (solution.columns, solution.values) = (0..).zip(coef).filter(|&(_, value)| value != 0.0).unzip();
    }
    Ok(())
}
