//! Each parameter's marginal posterior, and the coefficients' covariance.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::mixture::Functionals;
use super::scale::ScalePosterior;
use super::{Found, Posterior};
use crate::error::ensure;
use crate::inference::LARGEST_COVARIANCE;
use crate::threads::{self, Watch, pieces};
use crate::{Family, Reference, Result};

/// Columns of equal length: `Intercept` if there is one, the slopes, and `sigma` or `dispersion` if that is unknown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PosteriorTable {
    /// The parameters.
    pub names: Vec<String>,
    /// NaN if it does not exist.
    pub mean: Vec<f64>,
    /// NaN if it does not exist.
    pub sd: Vec<f64>,
    /// The lower end of the central credible interval.
    pub lower: Vec<f64>,
    /// The median, which always exists.
    pub median: Vec<f64>,
    /// The upper end.
    pub upper: Vec<f64>,
}

impl Found {
    /// Maps the intercept and then the slopes, in the data's units, given as their centres and functionals.
    pub(super) fn of_coefficients<T: Send>(
        &self,
        watch: &Watch,
        describe: impl Fn(&[f64], Functionals) -> Vec<T> + Sync,
    ) -> Result<Vec<T>> {
        let (mixture, columns) = (&self.mixture, self.mixture.units.columns());
        let mut centres = mixture.centre.clone();
        mixture.units.restore(&mut centres);
        let mut all = Vec::new();
        if mixture.units.has_intercept {
            let origin = mixture.units.origin();
            all = describe(&centres[columns..], mixture.of_tile(Mat::from_fn(1, origin.len(), |_, j| origin[j])));
        }
        let tiles = threads::map(self.coefficient_work(), pieces(0..columns, 256), |slopes| {
            watch.check()?;
            Ok(describe(&centres[slopes.clone()], mixture.of_slopes(slopes)))
        });
        all.extend(tiles.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
        Ok(all)
    }

    fn coefficient_work(&self) -> usize {
        self.mixture.centre.len() * (2000 + self.mixture.average.len().pow(2) / 8)
    }
}

impl Posterior {
    /// Each parameter's mean, standard deviation, median and central interval of probability `level`.
    pub fn table(&self, level: f64) -> Result<PosteriorTable> {
        let critical = Reference::Normal.critical(level)?;
        let scores = [-critical, 0.0, critical];
        let mut rows = self.compute(self.found.coefficient_work(), move |found, watch| {
            found.of_coefficients(watch, |centres, functionals| {
                let figures =
                    found.mixture.spreads(&functionals).into_iter().zip(found.mixture.quantiles(&functionals, scores));
                let rows = figures.zip(centres);
                rows.map(|((spread, ends), &centre)| (spread.mean(centre), spread.sd, ends.map(|end| centre + end)))
                    .collect()
            })
        })?;
        let mut names: Vec<String> =
            self.has_intercept.then(|| "Intercept".into()).into_iter().chain(self.names.to_vec()).collect();
        if !matches!(self.found.scale, ScalePosterior::Known(_)) {
            let (mean, sd) = self.found.scale.mean_and_sd();
            rows.push((mean, sd, scores.map(|score| self.found.scale.quantile(score))));
            names.push(if self.family == Family::Gaussian { "sigma" } else { "dispersion" }.into());
        }
        let [lower, median, upper] = [0, 1, 2].map(|k| rows.iter().map(|row| row.2[k]).collect());
        let (mean, sd) = rows.iter().map(|row| (row.0, row.1)).unzip();
        Ok(PosteriorTable { names, mean, sd, lower, median, upper })
    }

    /// The covariance matrix, row by row, with the intercept first if there is one. The row and column of a coefficient
    /// with no variance are NaN.
    pub fn cov(&self) -> Result<Vec<f64>> {
        let (size, first) = (self.found.mixture.centre.len(), usize::from(self.has_intercept));
        ensure!(
            size <= LARGEST_COVARIANCE,
            Model,
            "a covariance matrix of {size} coefficients is over the limit of {LARGEST_COVARIANCE}; use `table`"
        );
        self.compute(self.found.coefficient_work() + size * size * 16, move |found, watch| {
            let spreads = found.of_coefficients(watch, |_, functionals| found.mixture.spreads(&functionals))?;
            let (cov, place) = (found.mixture.covariance(), |index: usize| (index + size - first) % size);
            let entry = |i: usize, j: usize| {
                if (spreads[i].sd + spreads[j].sd).is_nan() { f64::NAN } else { cov[(place(j), place(i))] }
            };
            Ok((0..size).flat_map(|i| (0..size).map(move |j| entry(i, j))).collect())
        })
    }
}
