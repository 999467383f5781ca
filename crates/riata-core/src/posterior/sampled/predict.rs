//! Predictions that average over draws.

use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::Sampled;
use crate::design::Matrix;
use crate::prior::simulate;
use crate::sampling::{Random, mean_and_sd, normal_quantile, quantiles};
use crate::threads::Watch;
use crate::{Family, Result};

impl Sampled {
    /// Each row's mean response under `family`, which for the linear predictor is the Gaussian. `centres` are the
    /// predictors at the average draw.
    pub fn predict(
        &self,
        rows: (&Matrix, Option<&[f64]>),
        centres: Vec<f64>,
        family: Family,
        watch: &Watch,
    ) -> Result<Vec<f64>> {
        let means = match family {
            Family::Gaussian => centres,
            _ => self.kept.of_rows(rows, watch, |_, predictors| {
                predictors.iter().map(|&value| family.mean(value)).sum::<f64>() / predictors.len() as f64
            })?,
        };
        let orders = self.absent_from(rows.0, family);
        Ok(means.into_iter().zip(orders).map(|(mean, order)| if order > 1.0 { mean } else { f64::NAN }).collect())
    }

    /// The mean, the deviation and the ends of the central interval of a new observation at each row.
    pub fn predictive(
        &self,
        rows: (&Matrix, Option<&[f64]>),
        weights: &[f64],
        level: f64,
        watch: &Watch,
    ) -> Result<Vec<[f64; 4]>> {
        let (family, scales, count) = (self.kept.family, &self.kept.scales, self.kept.count() as f64);
        let (absent_from, tail) = (self.absent_from(rows.0, family), 0.5 - 0.5 * level);
        // Every row gets the same random numbers, so that its interval does not depend on the others. Evenly spread
        // normal errors take out most of the simulation's error too.
        let mut random = Random::seed_from_u64(0);
        let mut errors: Vec<f64> = (0..scales.len()).map(|k| normal_quantile((k as f64 + 0.5) / count)).collect();
        errors.shuffle(&mut random);
        let power = if family == Family::Gaussian { 2.0 } else { 1.0 };
        self.kept.of_rows(rows, watch, |row, values| {
            let (weight, mut random) = (weights[row], random.clone());
            values.iter_mut().for_each(|value| *value = family.mean(*value));
            let (mean, spread) = mean_and_sd(values);
            let variance = |(&mean, &scale): (&f64, &f64)| match family {
                Family::Gaussian => scale * scale,
                Family::NegativeBinomial(_) => mean + scale * mean * mean,
                _ => scale * family.variance(mean),
            };
            let noise = self.tails.scale.moment(power, values.iter().zip(scales).map(variance).sum::<f64>() / count);
            let sd = (spread * spread * (count - 1.0) / count + noise / weight).sqrt();
            let [lower, upper] = if matches!(family, Family::Binomial(_)) && weight == 1.0 {
                [f64::from(1.0 - mean < tail), f64::from(mean > tail)]
            } else {
                for ((value, &scale), error) in values.iter_mut().zip(scales).zip(&errors) {
                    *value = match family {
                        Family::Gaussian => *value + error * scale / weight.sqrt(),
                        _ => simulate(family, *value, weight, scale, &mut random),
                    };
                }
                let [lower, upper] = quantiles(values, [tail, 1.0 - tail]);
                match family {
                    Family::Gaussian | Family::Gamma => [lower, upper],
                    _ => [lower, upper].map(|end| (end * weight).round() / weight),
                }
            };
            let moment = |order: f64, estimate: f64| if absent_from[row] > order { estimate } else { f64::NAN };
            [moment(1.0, mean), moment(2.0, sd), lower, upper]
        })
    }

    /// For each row, the order from which its mean response is known to have no moments.
    fn absent_from(&self, matrix: &Matrix, family: Family) -> Vec<f64> {
        let mut orders = vec![f64::INFINITY; matrix.rows()];
        for runaway in self.tails.runaways.iter().filter(|_| !matches!(family, Family::Binomial(_))) {
            for (order, value) in orders.iter_mut().zip(matrix.column(runaway.column)) {
                let change = value - runaway.pivot;
                if change.abs() > 1e-12 * runaway.pivot.abs() {
                    *order = match family {
                        Family::Gaussian => order.min(self.tails.coef[runaway.column].absent_from),
                        // The exponential of a tail that falls as a power has no moments.
                        _ if change * runaway.sign >= 0.0 => 0.0,
                        _ => *order,
                    };
                }
            }
        }
        orders
    }
}
