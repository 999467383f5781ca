//! Fits each fold and scores its held-out rows.

use faer::Mat;

use super::folds::{RowSet, Splits};
use super::loss::{Loss, Tally};
use crate::design::{Moments, RowWeights, Rows, TILE_ROWS};
use crate::model::Data;
use crate::optimize::{Accuracy, Optimizer, Sample, Solution, Sums, prefers_sums};
use crate::threads::{self, Watch, pieces};
use crate::{PerColumn, Result, Solver, kernels, linalg};

/// The most values that the folds' Gram matrices may hold together.
const MOST_SUMMED_VALUES: usize = 1 << 28;
/// The most predictions held at once.
const MOST_PREDICTIONS: usize = 1 << 22;

/// One path to solve in every fold: its `l1_ratio` and alphas.
pub(crate) type Grid<'a> = (f64, &'a [f64]);

pub(super) struct HeldOut<'a> {
    data: &'a Data,
    splits: Splits,
    /// For tall Gaussian data: the moments of each test set, then of each training set that is listed.
    moments: Option<Vec<Moments>>,
    settings: &'a PerColumn,
    loss: Loss,
    watch: &'a Watch,
}

impl<'a> HeldOut<'a> {
    pub fn new(data: &'a Data, splits: Splits, settings: &'a PerColumn, loss: Loss, watch: &'a Watch) -> Result<Self> {
        let parts: Vec<_> = splits.tests.iter().chain(splits.trains.iter().flatten()).map(RowSet::weighted).collect();
        let fits = parts.len() * (data.columns() + 8).pow(2) <= MOST_SUMMED_VALUES;
        let moments = (fits && prefers_sums(data, false)).then(|| Sums::moments(data, &parts, watch)).transpose()?;
        Ok(Self { data, splits, moments, settings, loss, watch })
    }

    pub fn folds(&self) -> usize {
        self.splits.tests.len()
    }

    pub fn has_sums(&self) -> bool {
        self.moments.is_some()
    }

    /// The sums of all rows, if the folds' add up to them.
    pub fn whole_sums(&self) -> Option<Sums> {
        self.moments
            .as_ref()
            .filter(|_| self.splits.trains.is_none())
            .map(|parts| Sums::without(self.data, parts.iter(), None))
    }

    /// For each grid and fold, one tally an alpha. With `needs_rows`, no fold is solved from its sums alone.
    pub fn score(&self, grids: &[Grid<'_>], summed_penalty: bool, needs_rows: bool) -> Result<Vec<Vec<Vec<Tally>>>> {
        self.watch.expect(self.folds() * grids.iter().map(|(_, alphas)| alphas.len()).sum::<usize>());
        let tasks = grids.iter().flat_map(|&grid| (0..self.folds()).map(move |fold| (grid, fold)));
        let tallies = threads::map(usize::MAX, tasks, |((l1_ratio, alphas), fold)| {
            let factor = if summed_penalty { self.data.total_weight / self.splits.training_weight(fold) } else { 1.0 };
            self.score_fold((l1_ratio, &Vec::from_iter(alphas.iter().map(|alpha| alpha * factor))), fold, needs_rows)
        });
        let mut tallies = tallies.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
        Ok(grids.iter().map(|_| tallies.by_ref().take(self.folds()).collect()).collect())
    }

    fn score_fold(&self, (l1_ratio, alphas): Grid<'_>, fold: usize, needs_rows: bool) -> Result<Vec<Tally>> {
        let (data, test) = (self.data, &self.splits.tests[fold]);
        self.watch.check()?;
        let Some(parts) = self.moments.as_ref().filter(|_| !needs_rows) else {
            let sample = Sample::reweighted(data, self.splits.training_weights(fold, data.rows()));
            let mut optimizer = Optimizer::from_rows(&sample, self.settings, Solver::Auto, self.watch)?;
            return Ok(self.score_rows(test, &optimizer.solve(l1_ratio, alphas, Accuracy::PATH)?));
        };
        let sums = match self.splits.trains {
            Some(_) => Sums::new(data, parts[self.folds() + fold].clone()),
            None => Sums::without(data, parts.iter(), Some(fold)),
        };
        let mut optimizer = Optimizer::from_sums(data, sums, self.settings, Solver::Auto, self.watch)?;
        let solutions = optimizer.solve(l1_ratio, alphas, Accuracy::PATH)?;
        let from_moments = (self.loss != Loss::Mae).then(|| squared_errors(&parts[fold], &solutions)).flatten();
        Ok(from_moments.unwrap_or_else(|| self.score_rows(test, &solutions)))
    }

    fn score_rows(&self, test: &RowSet, solutions: &[Solution]) -> Vec<Tally> {
        let response: Vec<f64> = test.rows.iter().map(|&row| self.data.response[row as usize]).collect();

        let mut tallies = Vec::new();
        for solutions in solutions.chunks((MOST_PREDICTIONS / test.rows.len().max(self.data.columns())).max(1)) {
            let predictors = predictors(self.data, &test.rows, solutions);
            tallies.extend((0..solutions.len()).map(|index| {
                self.loss.of_fold(self.data.family(), &response, predictors.col_as_slice(index), &test.weights)
            }));
        }
        tallies
    }
}

/// Mean squared errors from the test rows' moments alone, unless they are so small beside the response or the
/// effects that they lose their digits.
pub(crate) fn squared_errors(test: &Moments, solutions: &[Solution]) -> Option<Vec<Tally>> {
    let response = test.products.nrows() - 1;
    let mut contrasts = Mat::zeros(response + 1, solutions.len());
    for (index, solution) in solutions.iter().enumerate() {
        solution.entries().for_each(|(column, value)| contrasts[(column, index)] = value / test.factor(column));
        contrasts[(response, index)] = -1.0;
    }
    let products = linalg::product(test.products.as_ref(), contrasts.as_ref());
    let tally = |(index, solution): (usize, &Solution)| {
        let fitted_mean: f64 = solution.entries().map(|(column, value)| value * test.mean(column)).sum();
        let bias = solution.intercept + fitted_mean - test.mean(response);
        let squares =
            kernels::dot(contrasts.col_as_slice(index), products.col_as_slice(index)) + test.weight * bias * bias;
        let terms = contrasts.col_as_slice(index).iter().enumerate();
        (squares >= 1e-8 * terms.map(|(j, contrast)| contrast * test.products[(j, j)] * contrast).sum::<f64>())
            .then(|| Tally::of_fold(test.weight, squares / test.weight))
    };
    solutions.iter().enumerate().map(tally).collect()
}

/// The linear predictor of each of the ascending `rows` under each solution.
pub(super) fn predictors(data: &Data, rows: &[u32], solutions: &[Solution]) -> Mat<f64> {
    let matrix = data.matrix();
    let mut is_used = vec![false; data.columns()];
    solutions.iter().flat_map(Solution::entries).for_each(|(column, _)| is_used[column] = true);
    let used = (0..data.columns()).filter(|&column| is_used[column]);
    let (scattered, dense): (Vec<usize>, Vec<usize>) = used.partition(|&column| matrix.is_scattered(column));
    let mut slot_of = vec![0; data.columns()];
    dense.iter().chain(&scattered).enumerate().for_each(|(slot, &column)| slot_of[column] = slot);
    // One column for each used column and each row, so that an entry adds a contiguous vector.
    let mut coefs = Mat::zeros(solutions.len(), dense.len() + scattered.len());
    for (index, solution) in solutions.iter().enumerate() {
        solution.entries().for_each(|(column, value)| coefs[(index, slot_of[column])] = value);
    }
    let offset = |position: usize| data.offset().map_or(0.0, |offset| offset[rows[position] as usize]);
    let mut out =
        Mat::from_fn(solutions.len(), rows.len(), |index, position| solutions[index].intercept + offset(position));

    for slots in pieces(0..dense.len(), 256) {
        let selection = matrix.select(dense[slots.clone()].iter().copied(), |_| (0.0, 1.0));
        let mut tile = Mat::zeros(TILE_ROWS.min(rows.len()), slots.len());
        let mut start = 0;
        for (tile_rows, _) in RowWeights::Listed(rows, None).tiles(0..data.rows()) {
            selection.write(tile_rows, None, &mut tile);
            let (out, tile) = (out.get_mut(.., start..start + tile_rows.len()), tile.get(..tile_rows.len(), ..));
            linalg::add_product(out, 1.0, coefs.get(.., slots.clone()), tile.transpose());
            start += tile_rows.len();
        }
    }
    if !scattered.is_empty() {
        let mut position_of = vec![None; data.rows()];
        rows.iter().zip(0u32..).for_each(|(&row, position)| position_of[row as usize] = Some(position));
        let selection = matrix.select(scattered.iter().copied(), |_| (0.0, 1.0));
        for entry in pieces(Rows::List(rows).span(), selection.block_rows()).flat_map(|rows| selection.entries(rows)) {
            if let Some(position) = position_of[entry.row as usize] {
                let coefs = coefs.col_as_slice(dense.len() + entry.column as usize);
                kernels::add_scaled(out.col_as_slice_mut(position as usize), entry.value, coefs);
            }
        }
    }
    out.transpose().to_owned()
}
