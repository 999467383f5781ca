//! Each parameter's marginal posterior, and the coefficients' covariance.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::mixture::Functionals;
use super::sampled::Sampled;
use super::scale::ScalePosterior;
use super::{Form, Found, Posterior};
use crate::error::ensure;
use crate::inference::LARGEST_COVARIANCE;
use crate::memory::require_memory;
use crate::threads::{self, Watch, pieces};
use crate::{Family, Names, Reference, Result};

/// Columns of equal length: `Intercept` if there is one, the slopes, `sigma` or `dispersion` if that is unknown, and any
/// learned scales, which have quantiles alone.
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

/// `unknown_scale` is the family, if its σ or dispersion is a parameter.
pub(super) fn parameter_names(columns: &Names, has_intercept: bool, unknown_scale: Option<Family>) -> Vec<String> {
    let scale = unknown_scale.map(|family| if family == Family::Gaussian { "sigma" } else { "dispersion" }.into());
    has_intercept.then(|| "Intercept".into()).into_iter().chain(columns.to_vec()).chain(scale).collect()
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
        let found = match &self.form {
            Form::Formulas(found) => found,
            Form::Sampled(sampled) => {
                return self.compute(sampled, sampled.work(), move |sampled, watch| sampled.table(level, watch));
            }
        };
        let scores = [-critical, 0.0, critical];
        let mut rows = self.compute(found, found.coefficient_work(), move |found, watch| {
            found.of_coefficients(watch, |centres, functionals| {
                let figures =
                    found.mixture.spreads(&functionals).into_iter().zip(found.mixture.quantiles(&functionals, scores));
                let rows = figures.zip(centres);
                rows.map(|((spread, ends), &centre)| (spread.mean(centre), spread.sd, ends.map(|end| centre + end)))
                    .collect()
            })
        })?;
        let has_scale = !matches!(found.scale, ScalePosterior::Known(_));
        let names = parameter_names(&self.names, self.has_intercept, has_scale.then_some(self.family));
        if has_scale {
            let (mean, sd) = found.scale.mean_and_sd();
            rows.push((mean, sd, scores.map(|score| found.scale.quantile(score))));
        }
        let [lower, median, upper] = [0, 1, 2].map(|k| rows.iter().map(|row| row.2[k]).collect());
        let (mean, sd) = rows.iter().map(|row| (row.0, row.1)).unzip();
        Ok(PosteriorTable { names, mean, sd, lower, median, upper })
    }

    /// The covariance matrix, row by row, with the intercept first if there is one. The row and column of a coefficient
    /// with no variance are NaN.
    pub fn cov(&self) -> Result<Vec<f64>> {
        let first = usize::from(self.has_intercept);
        let size = self.coef.len() + first;
        ensure!(
            size <= LARGEST_COVARIANCE,
            Model,
            "a covariance matrix of {size} coefficients is over the limit of {LARGEST_COVARIANCE}; use `table`"
        );
        require_memory([3, size, size], format_args!("a covariance matrix of {size} coefficients"), "use `table`")?;
        let found = match &self.form {
            Form::Formulas(found) => found,
            Form::Sampled(sampled) => return self.compute(sampled, sampled.work(), Sampled::cov),
        };
        self.compute(found, found.coefficient_work() + size * size * 16, move |found, watch| {
            let spreads = found.of_coefficients(watch, |_, functionals| found.mixture.spreads(&functionals))?;
            let (cov, place) = (found.mixture.covariance(), |index: usize| (index + size - first) % size);
            let entry = |i: usize, j: usize| {
                if (spreads[i].sd + spreads[j].sd).is_nan() { f64::NAN } else { cov[(place(j), place(i))] }
            };
            Ok((0..size).flat_map(|i| (0..size).map(move |j| entry(i, j))).collect())
        })
    }
}
