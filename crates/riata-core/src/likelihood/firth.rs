//! Firth's (1993) bias-reduced estimates, which are finite under separation. They solve
//!
//! ```text
//! Σ ( scoreᵢ + hᵢ·μ″ᵢ / (2·μ′ᵢ) )·xᵢ = 0
//! ```
//!
//! with `h` the leverages (Kosmidis and Firth 2009). For the logit and Poisson models that is the mode under Jeffreys's
//! prior. For other links it is no objective's gradient, so this takes scoring steps with a secant length.

use super::{Problem, Stationary};
use crate::column_space::ColumnSpace;
use crate::design::{Moments, Part, RowWeights};

use crate::linalg::{self, Cholesky};
use crate::optimize::{Accuracy, Point, RowState, Sample, Unpenalised};
use crate::{Error, Fit, Result, kernels};

const MOST_STEPS: usize = 2000;
/// The most that one step may move the rows' predictors, as a root mean square.
const LONGEST_MOVE: f64 = 1.0;

pub(super) fn fit(problem: &Problem<'_>) -> Result<Fit> {
    let (data, watch, family) = (problem.data, problem.watch, problem.data.family());
    data.check_row_room(12, "Firth's fit")?;
    let (sample, intercept) = (Sample::whole(data), data.settings.intercept);
    let mut columns = ColumnSpace::of_model(data, &problem.chosen, None, watch)?.0.basis.columns;
    columns.sort_unstable();
    // The last column stands for the intercept.
    let matrix = data.matrix().with_column(vec![1.0; data.rows()].into());
    let unknowns = [&columns[..], &[data.columns()][..usize::from(intercept)]].concat();
    let (centres, factors) =
        ([&data.scaling.centres[..], &[0.0]].concat(), [&data.scaling.factors[..], &[1.0]].concat());
    let selection = matrix.select(unknowns.iter().copied(), |j| (centres[j], factors[j]));

    let solver = Unpenalised::new(&sample, &problem.settings.per_column, watch)?;
    let (mut point, mut rows) = (solver.null.clone(), RowState::new(data.rows()));
    let (everything, no_ridge) = (data.scaling.select(data.matrix(), 0..data.columns()), vec![0.0; columns.len()]);
    let mut last: Option<(Vec<f64>, Vec<f64>, f64)> = None;
    for taken in 0..MOST_STEPS {
        point.loss = sample.evaluate(&everything, point.intercept, &point.coef, &mut rows).loss;
        let predictor = sample.predictor(&point);
        let information = sample.information(&predictor);
        let leverages =
            linalg::leverages(data.matrix(), &data.scaling, (&columns, &no_ridge), intercept, &information, watch)?;
        let adjusted = rows
            .score
            .iter()
            .zip(leverages)
            .zip(&predictor)
            .map(|((score, h), &eta)| score + 0.5 * h * family.bend(eta));
        let score = selection.cross(0..data.rows(), &adjusted.collect::<Vec<_>>());

        let part = Part { rows: RowWeights::All(Some(&information)), origin: &centres };
        let moments = Moments::of(&matrix, &unknowns, &factors, part, watch)?;
        let means: Vec<f64> =
            (0..unknowns.len()).map(|slot| moments.mean_from(slot, centres[unknowns[slot]])).collect();
        let entry = |i, j| moments.products[(i, j)] + moments.weight * means[i] * means[j];
        let mut step = score.clone();
        Cholesky::new(unknowns.len(), 1e-14 * moments.weight, entry).solve(&mut step);

        let mut gradient = vec![0.0; data.columns() + 1];
        unknowns.iter().zip(&score).for_each(|(&column, score)| gradient[column] = -score / sample.total);
        let intercept_gradient = gradient.pop().unwrap_or_default();
        let optimality = solver.optimality(&Point { gradient, intercept_gradient, ..point.clone() });
        // The product is the squared distance from the root, in standard errors.
        if optimality <= Accuracy::FIT.aim && kernels::dot(&score, &step) <= 1e-16 {
            let root = Stationary { point, rows, optimality, null_loss: solver.null.loss };
            return Ok(problem.describe(&sample, root, false)?.0);
        }

        let secant = last.as_ref().map_or(0.7, |(old_step, old_score, length)| {
            let before = kernels::dot(old_step, old_score);
            let ratio = length * before / (before - kernels::dot(old_step, &score));
            if ratio > 0.0 { ratio.clamp(0.02, 50.0) } else { 1.0 }
        });
        // Secant steps can cycle, and short ones cannot.
        let secant = secant.min(if taken < 100 { f64::INFINITY } else { 50.0 / taken as f64 });
        let moves = selection.product(0.0, &step);
        let length = secant
            .min(LONGEST_MOVE / sample.mean(&moves.iter().map(|change| change * change).collect::<Vec<_>>()).sqrt());
        for (&column, change) in unknowns.iter().zip(&step) {
            *point.coef.get_mut(column).unwrap_or(&mut point.intercept) += length * change;
        }
        last = Some((step, score, length));
    }
    Err(Error::Convergence("Firth's estimates did not converge; use a ridge penalty, or fewer columns".into()))
}
