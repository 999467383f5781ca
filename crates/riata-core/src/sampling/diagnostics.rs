//! Whether chains can be trusted: rank-normalised split R-hat, bulk and tail effective sizes, and the Monte Carlo error
//! of a mean (Vehtari, Gelman, Simpson, Carpenter and Bürkner 2021).

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc_inv;

use super::effective::Halves;
use crate::kernels;

/// The most R-hat of chains that agree.
pub(crate) const MOST_RHAT: f64 = 1.01;
/// The least effective size at which R-hat and the Monte Carlo error are themselves reliable.
pub(crate) const LEAST_EFFECTIVE: f64 = 400.0;
/// Shorter chains have no diagnostics.
const LEAST_DRAWS: usize = 4;
/// The share of the draws in each tail.
const TAIL: f64 = 0.05;

/// How well the chains have explored one parameter. With under four draws a chain, every figure is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mixing {
    /// Near 1 if the halves of all chains agree in location and spread.
    pub rhat: f64,
    /// How many independent draws would tell as much about the centre.
    pub ess_bulk: f64,
    /// The same for the 5% and 95% quantiles, whichever is less.
    pub ess_tail: f64,
    /// The Monte Carlo standard error of the mean.
    pub mcse: f64,
}

impl Mixing {
    const UNKNOWN: Self = Self { rhat: f64::NAN, ess_bulk: f64::NAN, ess_tail: f64::NAN, mcse: f64::NAN };

    /// Whether R-hat is at most 1.01 and both effective sizes at least 400.
    pub fn passes(&self) -> bool {
        self.rhat <= MOST_RHAT && self.ess_bulk >= LEAST_EFFECTIVE && self.ess_tail >= LEAST_EFFECTIVE
    }
}

/// What all parameters of one run share.
pub(crate) struct Examiner {
    chains: usize,
    draws: usize,
    /// The normal score of every rank, in steps of a half for ties.
    scores: Vec<f64>,
}

impl Examiner {
    pub fn new(chains: usize, draws: usize) -> Self {
        let count = 2 * chains * (draws / 2);
        let score = |step: usize| normal_quantile((0.5 * step as f64 + 0.625) / (count as f64 + 0.25));
        let mut scores: Vec<f64> = (0..count).map(score).collect();
        (0..count.saturating_sub(1)).rev().for_each(|step| scores.push(-scores[step]));
        Self { chains, draws, scores }
    }

    /// `values` are one parameter's draws, chain after chain, and `sd` their deviation.
    pub fn examine(&self, values: &[f64], sd: f64) -> Mixing {
        if self.draws < LEAST_DRAWS || !sd.is_finite() {
            return Mixing::UNKNOWN;
        }
        let length = self.draws / 2;
        let halves = values.chunks(self.draws).flat_map(|chain| [&chain[..length], &chain[self.draws - length..]]);
        let mut split = halves.collect::<Vec<_>>().concat();
        let sorted = ascending(&split);
        let mut series = vec![0.0; split.len()];

        self.score(&sorted, &mut series);
        let bulk = Halves::new(&mut series, length);
        let (bulk_rhat, ess_bulk) = (bulk.rhat(), bulk.effective_size());
        self.score(&folded(&sorted), &mut series);
        let rhat = bulk_rhat.max(Halves::new(&mut series, length).rhat());

        let ends = match split.len() == self.chains * self.draws {
            true => [TAIL, 1.0 - TAIL].map(|share| interpolate(sorted.len(), share, |rank| sorted[rank].0)),
            false => quantiles(&mut values.to_vec(), [TAIL, 1.0 - TAIL]),
        };
        let [lower, upper] = ends.map(|end| {
            series.iter_mut().zip(&split).for_each(|(is_below, &value)| *is_below = f64::from(value <= end));
            Halves::new(&mut series, length).effective_size()
        });
        let mcse = sd / Halves::new(&mut split, length).effective_size().sqrt();
        Mixing { rhat, ess_bulk, ess_tail: lower.min(upper), mcse }
    }

    fn score(&self, sorted: &[(f64, u32)], out: &mut [f64]) {
        let mut rank = 0;
        for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
            let score = self.scores[2 * rank + ties.len() - 1];
            ties.iter().for_each(|&(_, position)| out[position as usize] = score);
            rank += ties.len();
        }
    }
}

/// The values in order, each with its position.
fn ascending(values: &[f64]) -> Vec<(f64, u32)> {
    // Plain integers sort fastest, so the position replaces the last digits, and the few near ties are mended after.
    let low = values.len().next_power_of_two() as u64 - 1;
    let key = |(position, value): (usize, &f64)| {
        let bits = value.to_bits();
        ((bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)) & !low) | position as u64
    };
    let mut keys: Vec<u64> = values.iter().enumerate().map(key).collect();
    keys.sort_unstable();
    let value = |key: &u64| values[(key & low) as usize];
    if !keys.is_sorted_by(|a, b| value(a) <= value(b)) {
        let near_ties = keys.chunk_by_mut(|a, b| a | low == b | low);
        near_ties.for_each(|ties| ties.sort_unstable_by(|a, b| value(a).total_cmp(&value(b))));
    }
    keys.iter().map(|key| (value(key), (key & low) as u32)).collect()
}

/// The distances of an even number of sorted values from their median, in order: a merge of the two sides.
fn folded(sorted: &[(f64, u32)]) -> Vec<(f64, u32)> {
    let half = sorted.len() / 2;
    let median = 0.5 * (sorted[half - 1].0 + sorted[half].0);
    let distance = |at: usize| sorted.get(at).map_or(f64::INFINITY, |entry| (entry.0 - median).abs());
    let (mut down, mut up) = (half - 1, half);
    let next = |_| {
        let is_down = distance(down) <= distance(up);
        let at = if is_down { down } else { up };
        (down, up) = (down.wrapping_sub(usize::from(is_down)), up + usize::from(!is_down));
        (distance(at), sorted[at].1)
    };
    (0..sorted.len()).map(next).collect()
}

/// A quantile of `count` values, linear between those of neighbouring ranks.
fn interpolate(count: usize, share: f64, mut of_rank: impl FnMut(usize) -> f64) -> f64 {
    let place = share * (count - 1) as f64;
    let [below, above] = [place.floor(), place.ceil()].map(|rank| of_rank(rank as usize));
    if below == above { below } else { below + place.fract() * (above - below) }
}

/// Quantiles of some values, which are left in any order.
pub(crate) fn quantiles<const N: usize>(values: &mut [f64], shares: [f64; N]) -> [f64; N] {
    let count = values.len();
    shares.map(|share| interpolate(count, share, |rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1))
}

/// The mean and the standard deviation of some draws.
pub(crate) fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = kernels::sum(values) / count;
    (mean, (kernels::deviations(values, mean, None)[1] / (count - 1.0)).sqrt())
}

/// The value that a standard normal is below with this probability.
pub(crate) fn normal_quantile(probability: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * probability)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Autoregressions that move once in `hold` steps, each chain shifted and stretched more than the last.
    fn series(chains: u32, draws: usize, memory: f64, shift: f64, hold: u64) -> Vec<f64> {
        let (mut state, mut values) = (12345u64, Vec::new());
        for shift in (0..chains).map(|chain| shift * f64::from(chain)) {
            let mut x = 0.0;
            for _ in 0..draws {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                if (state >> 20).is_multiple_of(hold) {
                    x = memory * x + (state >> 11) as f64 / 2f64.powi(53) - 0.5;
                }
                values.push(x * (1.0 + shift) + shift);
            }
        }
        values
    }

    #[test]
    fn figures_are_those_of_arviz() {
        let cases = [
            (
                (4, 1000, 0.0, 0.0, 1),
                [0.9999131742518487, 3737.0628773565804, 3762.2719877496256, 0.004746459364606871],
            ),
            ((4, 501, 0.9, 0.0, 3), [1.1085630846235652, 28.626669533985954, 104.29110223366364, 0.12834799214499168]),
            ((2, 400, -0.8, 0.0, 1), [0.9994799643804896, 2322.471989593555, 469.048281468421, 0.010293060789668993]),
            ((3, 3000, 0.5, 0.3, 1), [1.1577606595957037, 13.050894827012586, 50.69780317359048, 0.1424674903446724]),
            ((2, 9, 0.3, 0.0, 1), [1.4426869397813626, 19.265919722494797, 19.265919722494797, 0.06536109306476515]),
        ];
        for ((chains, draws, memory, shift, hold), expected) in cases {
            let values = series(chains, draws, memory, shift, hold);
            let found = Examiner::new(chains as usize, draws).examine(&values, mean_and_sd(&values).1);
            for (found, expected) in [found.rhat, found.ess_bulk, found.ess_tail, found.mcse].iter().zip(expected) {
                assert!((found / expected - 1.0).abs() < 1e-8, "{found} is not {expected} with {draws} draws");
            }
        }
    }

    #[test]
    fn values_that_differ_in_their_last_digits_are_ordered() {
        let values: Vec<f64> = (0..64).map(|k| -1.0 + f64::from(k * 37 % 64) * f64::EPSILON).collect();
        let sorted = ascending(&values);
        assert!(sorted.is_sorted_by(|a, b| a.0 < b.0));
        assert!(sorted.iter().all(|&(value, position)| values[position as usize] == value));
    }
}
