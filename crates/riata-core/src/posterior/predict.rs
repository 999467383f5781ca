//! Predictions that average over the posterior.

use std::sync::Arc;

use super::mixture::{Functionals, Spread};
use super::outcome::{Outcomes, mean_response};
use super::{Form, Found, Method, Posterior};
use crate::error::ensure;
use crate::fit::{check_new_rows, check_new_weights};
use crate::prior::simulate;
use crate::sampling::{MOST_VALUES, Run};
use crate::threads::{self, pieces};
use crate::{Design, Error, Family, Intervals, Reference, Result, Scale, kernels};

impl Posterior {
    /// For each row of `new`, the posterior mean of the mean response or of the linear predictor.
    pub fn predict(&self, new: &Design, offset: Option<&[f64]>, scale: Scale) -> Result<Vec<f64>> {
        let (centres, family) = (self.predictor(new, offset)?, self.family);
        let family = if scale == Scale::Link { Family::Gaussian } else { family };
        let found = match &self.form {
            Form::Formulas(found) => found,
            Form::Sampled(sampled) => {
                let (matrix, offset) = (new.matrix.clone(), offset.map(<[f64]>::to_vec));
                return self.compute(sampled, sampled.kept.work(new.rows()), move |sampled, watch| {
                    sampled.predict((&matrix, offset.as_deref()), centres, family, watch)
                });
            }
        };
        if family == Family::Gaussian && found.mixture.nodes.tail > 1.0 {
            return Ok(centres);
        }
        self.of_rows(found, new, move |found, first, functionals| {
            let spreads = found.mixture.spreads(&functionals).into_iter().zip(&centres[first..]);
            spreads.map(|(spread, &centre)| spread.mean(mean_response(family, (centre, spread.sd)))).collect()
        })
    }

    /// The distribution of a new observation at each row of `new`: its mean and standard deviation, and the central
    /// interval that holds it with probability `level`, or at least that for a count. `weights` are the rows' prior
    /// weights, which for a binomial are the trials; by default one.
    pub fn predictive(
        &self,
        new: &Design,
        offset: Option<&[f64]>,
        weights: Option<&[f64]>,
        level: f64,
    ) -> Result<Intervals> {
        let (critical, centres) = (Reference::Normal.critical(level)?, self.predictor(new, offset)?);
        let weights = self.new_weights(weights, new.rows())?;
        let found = match &self.form {
            Form::Formulas(found) => found,
            Form::Sampled(sampled) => {
                let (matrix, offset) = (new.matrix.clone(), offset.map(<[f64]>::to_vec));
                let rows = self.compute(sampled, sampled.kept.work(new.rows()), move |sampled, watch| {
                    sampled.predictive((&matrix, offset.as_deref()), &weights, level, watch)
                });
                return rows.map(intervals);
            }
        };
        let outcomes = (self.method == Method::Laplace).then(|| Outcomes::new(self.family, &found.scale));
        let rows = self.of_rows(found, new, move |found, first, mut functionals| {
            let (mixture, rows) = (&found.mixture, centres[first..].iter().zip(&weights[first..]));
            if let Some(outcomes) = &outcomes {
                let rows = mixture.spreads(&functionals).into_iter().zip(rows);
                return rows
                    .map(|(spread, (&centre, &weight))| outcomes.describe((centre, spread.sd), weight, critical))
                    .collect();
            }
            functionals.apart[1].iter_mut().zip(&weights[first..]).for_each(|(part, weight)| *part += weight.recip());
            let figures =
                mixture.spreads(&functionals).into_iter().zip(mixture.quantiles(&functionals, [-critical, critical]));
            let of_row = |((spread, [lower, upper]), &centre): ((Spread, [f64; 2]), &f64)| {
                [spread.mean(centre), spread.sd, centre + lower, centre + upper]
            };
            figures.zip(&centres[first..]).map(of_row).collect()
        })?;
        Ok(intervals(rows))
    }

    /// Posterior predictive draws: a new observation at each row of `new` for each draw, as chain × draw × row with the
    /// row varying fastest. `weights` are as for [`Posterior::predictive`].
    pub fn simulate(
        &self,
        new: &Design,
        offset: Option<&[f64]>,
        weights: Option<&[f64]>,
        seed: u64,
    ) -> Result<Vec<f64>> {
        self.predictor(new, offset)?;
        let (weights, count) = (self.new_weights(weights, new.rows())?, self.run.chains.saturating_mul(self.run.draws));
        ensure!(
            count.saturating_mul(new.rows()) <= MOST_VALUES / 2,
            Model,
            "{count} draws of {} rows are over the limit of {} numbers; simulate fewer rows at once, or use `predictive`",
            new.rows(),
            MOST_VALUES / 2
        );
        let rows = new.rows();
        let job = format_args!("simulating {count} draws of {rows} rows");
        crate::require_memory([2, count, rows], job, "simulate fewer rows at a time")?;
        // With the posterior's own seed, the streams would be those that made its draws.
        let (matrix, offset, run) = (new.matrix.clone(), offset.map(<[f64]>::to_vec), Run { seed: !seed, ..self.run });
        self.with_draws(100 * count * new.rows(), 2 * new.rows(), move |kept, watch| {
            let rows = kept.of_rows((&matrix, offset.as_deref()), watch, |row, predictors| {
                let (family, mut random) = (kept.family, run.stream(row));
                let draws = predictors.iter().zip(&kept.scales);
                Vec::from_iter(
                    draws.map(|(&eta, &scale)| simulate(family, family.mean(eta), weights[row], scale, &mut random)),
                )
            })?;
            Ok((0..count).flat_map(|draw| rows.iter().map(move |row| row[draw])).collect())
        })
    }

    /// The number of chains, and of draws in each.
    pub fn draws_shape(&self) -> [usize; 2] {
        [self.run.chains, self.run.draws]
    }

    fn new_weights(&self, weights: Option<&[f64]>, rows: usize) -> Result<Vec<f64>> {
        check_new_weights(weights, rows)?;
        let weights = weights.map_or_else(|| vec![1.0; rows], <[f64]>::to_vec);
        let fraction = weights.iter().position(|weight| weight.fract() != 0.0);
        if let Some(row) = fraction.filter(|_| matches!(self.family, Family::Binomial(_))) {
            let trials = weights[row];
            return Err(Error::Data(format!(
                "`weights` is {trials} in row {row} (counting from 0); trials must be whole"
            )));
        }
        Ok(weights)
    }

    /// At the posterior's centre. It checks the rows too.
    fn predictor(&self, new: &Design, offset: Option<&[f64]>) -> Result<Vec<f64>> {
        check_new_rows(new, offset, self.coef.len(), self.has_offset)?;
        threads::sized(new.rows().saturating_mul(new.columns()), || {
            let mut predictor = match &self.form {
                Form::Formulas(found) => found.mixture.predictor(&new.matrix),
                Form::Sampled(sampled) => sampled.kept.predictor(&new.matrix),
            };
            offset.inspect(|offset| kernels::add_scaled(&mut predictor, 1.0, offset));
            if let Some(row) = predictor.iter().position(|value| !value.is_finite()) {
                new.check_finite(0..new.columns())?;
                return Err(Error::Data(format!(
                    "row {row} (counting from 0) has no finite predictor; mend its offset or values"
                )));
            }
            Ok(predictor)
        })
    }

    /// Maps tiles of rows, each given as its first row and its linear predictors.
    fn of_rows<T: Send + 'static>(
        &self,
        found: &Arc<Found>,
        new: &Design,
        of_tile: impl Fn(&Found, usize, Functionals) -> Vec<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let (matrix, work) = (new.matrix.clone(), new.rows().saturating_mul(new.columns() + 2000));
        self.compute(found, work, move |found, watch| {
            watch.expect(matrix.rows());
            let tiles = threads::map(work, pieces(0..matrix.rows(), found.tile_rows()), |rows| {
                watch.advance(rows.len())?;
                Ok(of_tile(found, rows.start, found.mixture.of_rows(&matrix, rows)))
            });
            Ok(tiles.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        })
    }
}

fn intervals(rows: Vec<[f64; 4]>) -> Intervals {
    let [mean, sd, lower, upper] = [0, 1, 2, 3].map(|k| rows.iter().map(|row| row[k]).collect());
    Intervals { mean, sd, lower, upper }
}
