//! How predictions miss: residuals, their trend and distribution, and calibration.

use crate::sampling::normal_quantile;
use crate::{Family, Model};

/// The normal quantile of a central 95% interval.
const REACH: f64 = 1.959963984540054;

/// A response with its prediction.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    /// What was seen.
    pub response: f64,
    /// The linear predictor, which under separation may be infinite.
    pub predictor: f64,
    /// The prior weight.
    pub weight: f64,
    /// How many times it occurs.
    pub repeats: f64,
}

/// One row's miss.
#[derive(Clone, Copy, Debug)]
pub struct Residual {
    /// The predicted mean.
    pub fitted: f64,
    /// The signed root of the weighted deviance; for an unweighted Gaussian row, the response less `fitted`.
    pub residual: f64,
    observation: Observation,
}

/// Rows with similar predictions.
#[derive(Clone, Copy, Debug)]
pub struct ResidualBin {
    /// Their weighted mean prediction.
    pub fitted: f64,
    /// Their weighted mean response.
    pub observed: f64,
    /// A 95% interval about it: Wilson's for a binomial, and otherwise from the rows' scatter about their predictions.
    pub interval: [f64; 2],
    /// Their mean Pearson residual, which is near zero if the predictions are right, as a mean of `residual` is not.
    pub residual: f64,
}

/// The misses of the rows that have weight and a prediction, by ascending prediction.
#[derive(Clone, Debug)]
pub struct Residuals {
    /// The likelihood.
    pub family: Family,
    /// One for each row.
    pub rows: Vec<Residual>,
}

impl Model {
    /// The residuals of this model's rows under some linear predictors, one a row, and the `family` behind them.
    pub fn residuals(&self, family: Family, predictors: &[f64]) -> crate::Result<Residuals> {
        self.data().require_rows("looking at residuals")?;
        let settings = self.settings();
        let at = |values: Option<&[f64]>, row: usize| values.map_or(1.0, |values| values[row]);
        let rows = self.response().iter().zip(predictors).enumerate();
        let observations = rows.map(|(row, (&response, &predictor))| {
            let (weight, repeats) = (at(settings.weights.as_deref(), row), at(settings.frequency.as_deref(), row));
            Observation { response, predictor, weight, repeats }
        });
        Ok(Residuals::new(family, observations))
    }
}

impl Residuals {
    /// Leaves out observations with no weight, or with NaN for a response or a predictor.
    pub fn new(family: Family, observations: impl IntoIterator<Item = Observation>) -> Self {
        let is_used = |each: &Observation| each.mass() > 0.0 && !each.response.is_nan() && !each.predictor.is_nan();
        let used: Vec<Observation> = observations.into_iter().filter(is_used).collect();
        let (response, predictors): (Vec<f64>, Vec<f64>) = used.iter().map(|one| (one.response, one.predictor)).unzip();
        let of_row = |(observation, deviance): (Observation, f64)| {
            let fitted = family.mean(observation.predictor);
            let residual = (observation.weight * deviance.max(0.0)).sqrt().copysign(observation.response - fitted);
            Residual { fitted, residual, observation }
        };
        let deviances = family.deviances_in_limit(&response, &predictors);
        let mut rows: Vec<Residual> = used.into_iter().zip(deviances).map(of_row).collect();
        rows.sort_by(|a, b| a.fitted.total_cmp(&b.fitted));
        Self { family, rows }
    }

    /// At most `count` bins of about equal weight. Rows with the same prediction share one.
    pub fn bins(&self, count: usize) -> Vec<ResidualBin> {
        let total: f64 = self.rows.iter().map(|row| row.observation.mass()).sum();
        let (mut bins, mut start, mut end, mut mass, mut filled) = (Vec::new(), 0, 0, 0.0, 0.0);
        for tied in self.rows.chunk_by(|a, b| a.fitted == b.fitted) {
            end += tied.len();
            mass += tied.iter().map(|row| row.observation.mass()).sum::<f64>();
            let shares = (mass / total * count as f64 + 1e-9).floor();
            if shares > filled || end == self.rows.len() {
                bins.push(self.bin(&self.rows[start..end]));
                (start, filled) = (end, shares);
            }
        }
        bins
    }

    fn bin(&self, rows: &[Residual]) -> ResidualBin {
        let sum = |term: &dyn Fn(&Residual) -> f64| rows.iter().map(|row| row.observation.repeats * term(row)).sum();
        let (count, mass): (f64, f64) = (sum(&|_| 1.0), sum(&|row| row.observation.weight));
        let mean = |value: fn(&Residual) -> f64| sum(&|row| row.observation.weight * value(row)) / mass;
        let (fitted, observed) = (mean(|row| row.fitted), mean(|row| row.observation.response));
        let (centre, reach) = if let Family::Binomial(_) = self.family {
            let pull = REACH * REACH / mass;
            let reach = (pull * (observed * (1.0 - observed) + 0.25 * pull)).sqrt();
            ((observed + 0.5 * pull) / (1.0 + pull), reach / (1.0 + pull))
        } else {
            let miss = |row: &Residual| row.observation.response - row.fitted - (observed - fitted);
            let squares = sum(&|row| (row.observation.weight * miss(row)).powi(2));
            (observed, REACH * (squares * count / (count - 1.0)).sqrt() / mass)
        };
        let pearson = |Residual { fitted, observation, .. }: &Residual| match observation.response - fitted {
            0.0 => 0.0,
            miss => miss * (observation.weight / self.family.variance(*fitted)).sqrt(),
        };
        let residual = sum(&pearson) / count;
        ResidualBin { fitted, observed, interval: [centre - reach, centre + reach], residual }
    }

    /// Each finite residual in ascending order, after the standard normal quantile at the middle of its share.
    pub fn normal_quantiles(&self) -> Vec<[f64; 2]> {
        let finite = self.rows.iter().filter(|row| row.residual.is_finite());
        let mut points: Vec<[f64; 2]> = finite.map(|row| [row.observation.repeats, row.residual]).collect();
        points.sort_unstable_by(|a, b| a[1].total_cmp(&b[1]));
        let (total, mut below) = (points.iter().map(|point| point[0]).sum::<f64>(), 0.0);
        for [repeats, _] in &mut points {
            below += *repeats;
            *repeats = normal_quantile((below - 0.5 * *repeats) / total);
        }
        points
    }

    /// The mean and the standard deviation of the finite residuals.
    pub fn mean_and_sd(&self) -> (f64, f64) {
        let finite = || self.rows.iter().filter(|row| row.residual.is_finite());
        let sum = |term: &dyn Fn(f64) -> f64| finite().map(|row| row.observation.repeats * term(row.residual)).sum();
        let count: f64 = sum(&|_| 1.0);
        let mean = sum(&|residual| residual) / count;
        (mean, (sum(&|residual| (residual - mean).powi(2)) / (count - 1.0)).sqrt())
    }
}

impl Observation {
    fn mass(&self) -> f64 {
        self.weight * self.repeats
    }
}
