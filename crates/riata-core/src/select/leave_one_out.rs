//! Leave-one-out losses without refitting.
//!
//! One Newton step from the full fit, on the columns that are free in it, predicts a row that is left out (Rad and
//! Maleki 2020). With `h` the row's leverage, its predictor moves by `−(score / curvature)·h / (1 − h)`. For Gaussian
//! ridge that is exact.

use faer::Mat;

use super::held_out::Grid;
use super::loss::{Loss, Tally};
use crate::design::Rows;
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::optimize::{Accuracy, Optimizer, RowState, Sample, Scorer, Solution, grid};
use crate::threads::{self, Watch};
use crate::{Model, PerColumn, Result, Solver, linalg};

impl Model {
    /// Each row's prediction by a Gaussian ridge fit to all the others: all rows for each alpha in turn, from the
    /// largest down. Its scaling and summed penalty are those of [`Folds::LeaveOneOut`](crate::Folds::LeaveOneOut).
    pub fn left_out_by_ridge(&self, alphas: &[f64]) -> Result<Vec<f64>> {
        ensure!(self.settings().family.is_quadratic(), Model, "exact leave-one-out needs the gaussian family");
        let alphas = grid::descending(alphas)?;
        self.answer(100, move |data, watch| {
            let (rows, count) = (data.rows(), alphas.len());
            require_memory(
                [3, rows, count],
                format_args!("predicting {rows} rows at {count} alphas"),
                "give fewer `alphas`",
            )?;
            let (sample, settings) = (Sample::whole(data), PerColumn::default());
            let mut optimizer = Optimizer::whole(&sample, &settings, Solver::Auto, false, watch)?;
            let copy =
                |_: Rows<'_>, tile: &Mat<f64>| (0..tile.ncols()).map(|k| tile.col_as_slice(k).to_vec()).collect();
            let tiles: Vec<Vec<Vec<f64>>> = of_tiles(data, &mut optimizer, (0.0, &alphas), &settings, &copy, watch)?;
            Ok((0..alphas.len()).flat_map(|index| tiles.iter().flat_map(move |tile| &tile[index])).copied().collect())
        })
    }
}

/// For each tile of rows, one tally an alpha.
pub(super) fn score(
    data: &Data,
    optimizer: &mut Optimizer<'_>,
    grid: Grid<'_>,
    settings: &PerColumn,
    loss: Loss,
    watch: &Watch,
) -> Result<Vec<Vec<Tally>>> {
    let tally = |rows: Rows<'_>, predictors: &Mat<f64>| {
        let rows = rows.span();
        let weights = data.weights().map_or_else(|| vec![1.0; rows.len()], |weights| weights[rows.clone()].to_vec());
        let repeats = rows.clone().map(|row| data.repeats(row)).sum();
        let losses = |index| loss.of_rows(data.family(), &data.response[rows.clone()], predictors.col_as_slice(index));
        (0..predictors.ncols()).map(|index| Tally::of_rows(&mut losses(index), &weights, repeats)).collect::<Vec<_>>()
    };
    of_tiles(data, optimizer, grid, settings, &tally, watch)
}

/// Describes the left-out predictors of each tile of rows, alpha after alpha.
fn of_tiles<T: Send>(
    data: &Data,
    optimizer: &mut Optimizer<'_>,
    (l1_ratio, alphas): Grid<'_>,
    settings: &PerColumn,
    describe: Scorer<'_, Vec<T>>,
    watch: &Watch,
) -> Result<Vec<Vec<T>>> {
    if l1_ratio == 0.0
        && let Some(tiles) = optimizer.ridge_leave_one_out(alphas, describe)?
    {
        return Ok(tiles);
    }
    watch.expect(2 * alphas.len());
    let accuracy = if is_exact(data, l1_ratio, settings) { Accuracy::SHARP } else { Accuracy::PATH };
    let solutions = optimizer.solve(l1_ratio, alphas, accuracy)?;
    let described = threads::map(usize::MAX, &solutions, |solution| {
        let predictors = left_out(data, solution, l1_ratio, settings, watch)?;
        watch.advance(1)?;
        Ok(describe(Rows::Range(0, data.rows()), &predictors))
    });
    Ok(vec![described.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()])
}

pub(super) fn is_exact(data: &Data, l1_ratio: f64, settings: &PerColumn) -> bool {
    data.family().is_quadratic() && l1_ratio == 0.0 && !settings.is_bounded()
}

/// Each row's predictor when one of its repeats is left out.
fn left_out(data: &Data, solution: &Solution, l1_ratio: f64, settings: &PerColumn, watch: &Watch) -> Result<Mat<f64>> {
    let (matrix, scaling) = (data.matrix(), &data.scaling);
    let raw = matrix.select(solution.entries().map(|(column, _)| column), |_| (0.0, 1.0));
    let mut rows = RowState::new(data.rows());
    Sample::whole(data).evaluate(&raw, solution.intercept, &solution.values, &mut rows);
    let fitted = raw.product(solution.intercept, &solution.values);

    let coef = solution.dense(data.columns());
    let is_free = |&column: &usize| {
        let ((lower, upper), factor) = (settings.bounds(column), settings.factor(column));
        let is_smooth = coef[column] != 0.0 || solution.alpha * l1_ratio * factor == 0.0;
        is_smooth && lower < coef[column] && coef[column] < upper && !scaling.empty[column]
    };
    let free: Vec<usize> = (0..data.columns()).filter(is_free).collect();
    let strength = data.total_weight * solution.alpha * (1.0 - l1_ratio);
    let ridge: Vec<f64> = free.iter().map(|&j| strength * settings.factor(j) * scaling.penalised[j].powi(2)).collect();
    let leverages =
        linalg::leverages(matrix, scaling, (&free, &ridge), data.settings.intercept, &rows.curvature, watch)?;

    Ok(Mat::from_fn(data.rows(), 1, |row, _| {
        let predictor = fitted[row] + data.offset().map_or(0.0, |offset| offset[row]);
        if rows.curvature[row] <= 0.0 {
            return predictor;
        }
        let leverage = leverages[row] / data.repeats(row);
        predictor - rows.score[row] / rows.curvature[row] * leverage / (1.0 - leverage).max(1e-12)
    }))
}
