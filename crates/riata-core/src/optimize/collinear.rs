//! Finishes an unpenalised fit whose columns are nearly dependent.
//!
//! Along a direction that the columns barely span, the gradient is tiny however much the deviance can still fall, and
//! a factor of the Hessian has lost the curvature to rounding. So these Newton steps take their factor from the rows.

use super::newton::{Candidates, Newton, Point};
use super::step::Step;
use crate::column_space::ColumnSpace;
use crate::{Result, kernels};

/// The condition number of the correlations up to which ordinary steps suffice.
const TOLERABLE: f64 = 1e8;
const MOST_STEPS: usize = 40;
const MOST_HALVINGS: usize = 20;
/// A gain under this share of the null model's loss is too small for the loss to confirm, and cannot overshoot.
const SLIGHT: f64 = 1e-7;

fn span<'a>(newton: &Newton<'a>, weights: Option<&'a [f64]>) -> Result<ColumnSpace<'a>> {
    let (sample, data) = (newton.sample, newton.sample.data);
    let free: Vec<usize> = newton.penalty.movable().map(|(column, _)| column).collect();
    ColumnSpace::new(data.matrix(), &sample.scaling, &free, data.settings.intercept, weights, newton.watch)
}

/// Whether the columns that may move are nearly dependent. Exact dependencies do no harm.
pub(super) fn is_collinear(newton: &Newton<'_>) -> Result<bool> {
    Ok(span(newton, newton.sample.weights())?.basis.condition > TOLERABLE)
}

/// Goes from `point`, the last one evaluated, as near the minimum as rounding allows. Says whether it got there.
pub(super) fn finish(newton: &mut Newton<'_>, all: &Candidates<'_>, mut point: Point) -> Result<(Point, bool)> {
    let mut last_gain = f64::INFINITY;
    for _ in 0..MOST_STEPS {
        if !kernels::sum(&newton.rows.curvature).is_normal() {
            break;
        }
        let (step, gain) = step_from(newton, &point)?;
        if gain <= SLIGHT * newton.null_loss {
            if gain >= 0.5 * last_gain || gain <= 1e-22 * newton.null_loss {
                return Ok((point, true));
            }
            point = newton.evaluate(all, step.intercept, step.coef);
        } else if let Some((reached, _)) = newton.search(all, &point, &step, gain, MOST_HALVINGS, |_| 0.0) {
            point = reached;
        } else {
            return Ok((newton.evaluate(all, point.intercept, point.coef), false));
        }
        last_gain = gain;
    }
    Ok((point, false))
}

/// Newton's step, and the fall in the loss that its slope promises.
fn step_from(newton: &Newton<'_>, point: &Point) -> Result<(Step, f64)> {
    let (sample, score) = (newton.sample, &newton.rows.score);
    let ColumnSpace { columns, basis, .. } = span(newton, Some(&newton.rows.curvature))?;
    let level = if columns.intercept { kernels::sum(score) / columns.weight } else { 0.0 };
    let pulls = columns.select(&basis.columns).cross(0..score.len(), score);
    let mut moves: Vec<f64> =
        pulls.iter().zip(&basis.columns).map(|(pull, &j)| pull / columns.weight - level * columns.shifts[j]).collect();
    basis.factor.forward(&mut moves);
    let gain = (kernels::dot(&moves, &moves) + level * level) * columns.weight / sample.total;
    basis.factor.backward(&mut moves);

    let (own, solvers) = (&columns.scaling, &sample.scaling);
    let mut step = Step { intercept: point.intercept + level, coef: point.coef.clone(), is_complete: true };
    for (&j, change) in basis.columns.iter().zip(moves) {
        step.coef[j] += change * own.factors[j] / solvers.factors[j];
        step.intercept += change * ((solvers.centres[j] - own.centres[j]) * own.factors[j] - columns.shifts[j]);
    }
    Ok((step, gain))
}
