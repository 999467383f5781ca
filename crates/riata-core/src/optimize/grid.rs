//! The alphas of a path.

use super::penalty::Penalty;
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::{Result, kernels};

pub(crate) const POINTS: usize = 100;
pub(crate) const MOST_ALPHAS: usize = 1_000_000;
/// How many coefficients a lasso is expected to keep, at most.
const USUAL_NONZERO: usize = 2000;
/// The top of a ridge grid over the largest eigenvalue: every direction is shrunk at least this many times.
const RIDGE_ABOVE: f64 = 100.0;
/// The foot of a ridge grid over the smallest eigenvalue: no direction is shrunk by more than this share.
const RIDGE_BELOW: f64 = 1e-3;

pub(crate) fn check_l1_ratio(l1_ratio: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&l1_ratio), Model, "`l1_ratio` is {l1_ratio}; it must be from 0 (ridge) to 1 (lasso)");
    Ok(())
}

pub(crate) fn check_alpha(alpha: f64) -> Result<()> {
    ensure!(alpha >= 0.0 && alpha.is_finite(), Model, "`alpha` is {alpha}; it must be finite, and zero or more");
    Ok(())
}

/// Refuses a grid of too many alphas, which a caller can ask before it copies them.
pub fn check_alpha_count(count: usize) -> Result<()> {
    ensure!(count <= MOST_ALPHAS, Model, "there are {count} `alphas`, over the limit of {MOST_ALPHAS}; give fewer");
    Ok(())
}

/// The given alphas, checked and in descending order.
pub(crate) fn descending(alphas: &[f64]) -> Result<Vec<f64>> {
    ensure!(!alphas.is_empty(), Model, "`alphas` is empty; give at least one, or leave it out for the default grid");
    check_alpha_count(alphas.len())?;
    alphas.iter().try_for_each(|&alpha| check_alpha(alpha))?;
    let mut alphas = alphas.to_vec();
    alphas.sort_by(|a, b| b.total_cmp(a));
    Ok(alphas)
}

/// Fails unless there is room for the coefficients of so many `paths`, each of `alphas` solutions.
pub(crate) fn check_room(data: &Data, is_ridge: bool, alphas: usize, paths: usize) -> Result<()> {
    let columns = data.columns();
    let nonzero = if is_ridge { columns } else { columns.min(data.rows()).min(USUAL_NONZERO) };
    let way_out = if is_ridge { "give fewer `alphas`, or an `l1_ratio` above zero" } else { "give fewer `alphas`" };
    let job = format_args!("keeping {alphas} solutions of {nonzero} coefficients");
    // Each has a value and a position, and a solution some figures of its own.
    require_memory([paths, alphas, 3 * nonzero / 2 + 16], job, way_out)
}

fn log_spaced(top: f64, depth: f64) -> Vec<f64> {
    // With nothing to explain every alpha gives the same fit, and any grid will do.
    let top = if top > 0.0 { top.min(f64::MAX) } else { 1.0 };
    (0..POINTS).map(|index| top * depth.powf(index as f64 / (POINTS - 1) as f64)).collect()
}

/// Down from the least alpha that zeroes every penalised coefficient.
pub(super) fn below(top: f64, is_wide: bool) -> Vec<f64> {
    log_spaced(top, if is_wide { 1e-2 } else { 1e-4 })
}

/// Across a ridge problem's ascending eigenvalues, leaving out those that are zero to rounding.
pub(super) fn across(eigenvalues: &[f64]) -> Vec<f64> {
    let largest = eigenvalues.last().copied().filter(|&largest| largest > 0.0).unwrap_or(1.0);
    let smallest = eigenvalues.iter().copied().find(|&value| value > 1e-11 * largest).unwrap_or(largest);
    log_spaced(RIDGE_ABOVE * largest, RIDGE_BELOW * smallest / (RIDGE_ABOVE * largest))
}

/// As [`across`] without a decomposition: the largest eigenvalue comes from power iteration on `curve`, which
/// multiplies by a Hessian whose diagonal is `diagonal`, and the smallest is guessed from the smallest column.
pub(crate) fn across_estimated(penalty: &Penalty, diagonal: f64, curve: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let mut scales = vec![0.0; penalty.resting().len()];
    penalty.movable().filter(|(_, l2)| *l2 > 0.0).for_each(|(column, l2)| scales[column] = l2.sqrt().recip());
    let smallest =
        scales.iter().filter(|&&scale| scale > 0.0).map(|scale| diagonal * scale * scale).fold(f64::MAX, f64::min);
    let mut vector: Vec<f64> = (0..scales.len()).map(|column| 1.0 + (column as f64).sin() / 2.0).collect();
    let mut largest = kernels::dot(&vector, &vector).sqrt();
    for _ in 0..8 {
        vector.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale / largest.max(f64::MIN_POSITIVE));
        vector = curve(&vector);
        kernels::multiply(&mut vector, &scales);
        largest = kernels::dot(&vector, &vector).sqrt();
    }
    across(&[(0.1 * smallest).clamp(1e-10 * largest, largest), largest])
}
