//! The negative binomial's `θ` by maximum likelihood, alternating between the coefficients and `ln θ` (Lawless 1987).
//! The two are orthogonal, so a few rounds are enough.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::model::Data;
use crate::optimize::{Sample, Unpenalised};
use crate::threads::{self, Watch, pieces};
use crate::{Error, Family, PerColumn, Result, kernels};

const MOST_ROUNDS: usize = 100;
/// The step in `ln θ` of the finite differences.
const NUDGE: f64 = 2e-4;
/// At this many times the mean count, `θ` adds a millionth to the variance: the counts are Poisson.
const LARGEST: f64 = 1e6;
const SMALLEST: f64 = 1e-8;

/// With `θ` from the unpenalised fit where there are rows enough for one, and otherwise from the null model.
pub(crate) fn settled_for_penalties<'a>(data: &'a Data, watch: &Watch) -> Result<Cow<'a, Data>> {
    let columns = data.columns();
    let is_tall = columns <= 2000 && data.observations >= 4.0 * (columns + 1) as f64;
    let penalty_factor = if is_tall { Vec::new() } else { vec![f64::INFINITY] };
    settled(data, &PerColumn { penalty_factor, ..PerColumn::default() }, watch)
}

/// The data with its family's `θ` known, from the fit of the columns that `settings` does not leave out.
pub(crate) fn settled<'a>(data: &'a Data, settings: &PerColumn, watch: &Watch) -> Result<Cow<'a, Data>> {
    if data.family() != Family::NegativeBinomial(None) {
        return Ok(Cow::Borrowed(data));
    }
    if data.streamed.is_some() {
        return crate::streamed::settled(data, settings, watch);
    }
    let (mut rows, mut point, counts) = (data.clone(), None, Counts::new(data));
    let theta = alternate(data, 1.0, |log_theta, range| {
        rows.settings.family = Family::NegativeBinomial(Some(log_theta.exp()));
        let sample = Sample::whole(&rows);
        let fitted = Unpenalised::new(&sample, settings, watch)?.minimise(point.as_ref(), &[])?;
        let predictor = sample.predictor(&fitted);
        point = Some(fitted);
        climb(log_theta, range, watch, |at| counts.log_likelihood(&rows, &predictor, at))
    })?;
    rows.settings.family = Family::NegativeBinomial(Some(theta));
    Ok(Cow::Owned(rows))
}

/// Repeats a `round` until `θ` settles. Given `ln θ` and its range, that fits the coefficients and returns the best
/// `ln θ` for them.
pub(crate) fn alternate(data: &Data, start: f64, mut round: impl FnMut(f64, (f64, f64)) -> Result<f64>) -> Result<f64> {
    let (smallest, largest) = log_range(data);
    let mut log_theta = start.ln().clamp(smallest, largest);
    for _ in 0..MOST_ROUNDS {
        let before = log_theta;
        log_theta = round(before, (smallest, largest))?;
        // Where θ is huge the likelihood barely depends on it, and only its effect on the variance can settle.
        if (log_theta - before).abs() < 1e-7 * (1.0 + 100.0 * LARGEST * (log_theta - largest).exp()) {
            return Ok(log_theta.exp());
        }
    }
    Err(Error::Convergence("the estimate of `theta` did not settle; give `theta` a value".into()))
}

/// The least and the most that `ln θ` may be.
pub(crate) fn log_range(data: &Data) -> (f64, f64) {
    (SMALLEST.ln(), (LARGEST * Sample::whole(data).mean(&data.response).max(1.0)).ln())
}

/// Climbs a function of a logarithm from `position`, by Newton steps on finite differences.
pub(crate) fn climb(
    mut position: f64,
    (low, high): (f64, f64),
    watch: &Watch,
    height: impl Fn(f64) -> f64,
) -> Result<f64> {
    for _ in 0..MOST_ROUNDS {
        watch.check()?;
        let [below, at, above] = [-NUDGE, 0.0, NUDGE].map(|nudge| height(position + nudge));
        let (slope, bend) = ((above - below) / (2.0 * NUDGE), (2.0 * at - above - below) / (NUDGE * NUDGE));
        let step = if bend > 0.0 { (slope / bend).clamp(-2.0, 2.0) } else { 2f64.copysign(slope) };
        let next = (position + step).clamp(low, high);
        if (std::mem::replace(&mut position, next) - next).abs() < 1e-4 {
            break;
        }
    }
    Ok(position)
}

/// Each distinct value, with the sum of its weights.
pub(crate) fn tally(weighted: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
    let mut weight_of = BTreeMap::new();
    weighted.for_each(|(value, weight)| *weight_of.entry(value.to_bits()).or_insert(0.0) += weight);
    weight_of.into_iter().map(|(bits, weight)| (f64::from_bits(bits), weight)).collect()
}

/// Each distinct count with its weight, since the gamma functions depend on nothing else.
pub(crate) struct Counts(Vec<(f64, f64)>);

impl Counts {
    pub fn new(data: &Data) -> Self {
        let weight = |row: usize| data.weights().map_or(1.0, |weights| weights[row]);
        Self(tally(data.response.iter().enumerate().map(|(row, &count)| (count, weight(row)))))
    }

    pub fn log_likelihood(&self, data: &Data, predictor: &[f64], log_theta: f64) -> f64 {
        let family = Family::NegativeBinomial(Some(log_theta.exp()));
        let deviances = threads::map(16 * data.rows(), pieces(0..data.rows(), 4096), |rows| {
            let mut deviances = family.deviances(&data.response[rows.clone()], &predictor[rows.clone()]);
            data.weights().inspect(|weights| kernels::weigh(&mut deviances, &weights[rows]));
            kernels::sum(&deviances)
        });
        let saturated = self.0.iter().map(|&(count, weight)| family.saturated_log_likelihood(count, weight, 1.0));
        saturated.sum::<f64>() - 0.5 * kernels::sum(&deviances)
    }
}
