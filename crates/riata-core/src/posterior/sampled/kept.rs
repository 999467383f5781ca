//! Draws in the solvers' units, read by parameter or as the linear predictors of a few rows at a time.

use faer::Mat;

use crate::design::{Matrix, Rows};
use crate::posterior::Draws;
use crate::posterior::root::Units;
use crate::sampling::{Chain, Run, Transition};
use crate::threads::{self, Watch, pieces};
use crate::{Family, Result, kernels, linalg};

/// The most linear predictors that one thread holds.
const TILE_VALUES: usize = 1 << 18;

pub(in crate::posterior) struct Kept {
    pub units: Units,
    pub family: Family,
    /// Each draw's σ or dispersion.
    pub scales: Vec<f64>,
    pub chains: Vec<Chain>,
}

impl Kept {
    pub fn new(units: Units, family: Family, chains: Vec<Chain>) -> Self {
        let scales = chains.iter().flat_map(Chain::draws).map(|draw| draw[units.columns() + 1]).collect();
        Self { units, family, scales, chains }
    }

    pub fn count(&self) -> usize {
        self.scales.len()
    }

    pub fn transitions(&self) -> Vec<Transition> {
        self.chains.iter().flat_map(|chain| &chain.transitions).copied().collect()
    }

    fn each(&self) -> impl Iterator<Item = &[f64]> {
        self.chains.iter().flat_map(Chain::draws)
    }

    /// A column of draws in the data's units for each of these places in a draw.
    pub fn gather(&self, places: &[usize]) -> Mat<f64> {
        let (columns, factors, origin) = (self.units.columns(), &self.units.scaling.factors, self.units.origin());
        let mut values = Mat::zeros(self.count(), places.len());
        for (index, draw) in self.each().enumerate() {
            for (k, &place) in places.iter().enumerate() {
                values[(index, k)] = match place == columns {
                    true => kernels::dot(&draw[..=columns], &origin),
                    false => draw[place] * factors.get(place).unwrap_or(&1.0),
                };
            }
        }
        values
    }

    /// In the data's units. The last of `names` are those of any learned scales.
    pub fn draws(&self, run: &Run, names: &[String]) -> Draws {
        let (columns, family) = (self.units.columns(), self.family);
        let mut coef = Vec::with_capacity(self.count() * columns);
        for draw in self.each() {
            coef.extend(draw.iter().zip(&self.units.scaling.factors).map(|(value, factor)| value * factor));
        }
        let series = |place: usize| self.gather(&[place]).col_as_slice(0).to_vec();
        let places = columns + 2..self.chains[0].matrix().nrows();
        let learned = names[names.len() - places.len()..].iter().cloned().zip(places.map(series));
        Draws {
            chains: run.chains,
            draws: run.draws,
            intercept: series(columns),
            coef,
            sigma: (family == Family::Gaussian).then(|| self.scales.clone()),
            dispersion: matches!(family, Family::Gamma | Family::NegativeBinomial(_)).then(|| self.scales.clone()),
            learned: learned.collect(),
        }
    }

    /// Each row's linear predictor at the average draw, without any offset.
    pub fn predictor(&self, matrix: &Matrix) -> Vec<f64> {
        let (columns, share) = (self.units.columns(), (self.count() as f64).recip());
        let mut average = vec![0.0; columns + 1];
        self.each().for_each(|draw| kernels::add_scaled(&mut average, share, &draw[..=columns]));
        self.units.scaling.select(matrix, 0..columns).product(average[columns], &average[..columns])
    }

    /// The multiply-adds of [`Kept::of_rows`].
    pub fn work(&self, rows: usize) -> usize {
        rows.saturating_mul(self.count()).saturating_mul(self.units.size() + 100)
    }

    /// Maps each row's number and the draws of its linear predictor.
    pub fn of_rows<T: Send>(
        &self,
        (matrix, offset): (&Matrix, Option<&[f64]>),
        watch: &Watch,
        describe: impl Fn(usize, &mut [f64]) -> T + Sync,
    ) -> Result<Vec<T>> {
        watch.expect(matrix.rows());
        let tiles = pieces(0..matrix.rows(), (TILE_VALUES / self.count()).clamp(1, 64));
        let described = threads::map(self.work(matrix.rows()), tiles, |rows| {
            watch.advance(rows.len())?;
            let tile = self.units.rows(matrix, Rows::Range(rows.start, rows.end), None);
            let start = |_, k: usize| offset.map_or(0.0, |offset| offset[rows.start + k]);
            let (mut predictors, mut first) = (Mat::from_fn(self.count(), rows.len(), start), 0);
            for chain in &self.chains {
                let draws = chain.matrix().get(..tile.ncols(), ..).transpose();
                linalg::add_product(predictors.get_mut(first..first + draws.nrows(), ..), 1.0, draws, tile.transpose());
                first += draws.nrows();
            }
            Ok(Vec::from_iter(rows.enumerate().map(|(k, row)| describe(row, predictors.col_as_slice_mut(k)))))
        });
        Ok(described.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}
