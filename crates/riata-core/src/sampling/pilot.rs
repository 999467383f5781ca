//! Fits an independent proposal to a posterior by rounds of importance sampling (Cappé and others 2008), and judges
//! from the weights whether Metropolis steps with it would be safe and quick.

use faer::Mat;

use super::Run;
use super::proposal::{Batch, Proposal};
use super::target::Target;
use crate::Result;
use crate::kernels::{self, BATCH};
use crate::threads::{self, Watch};

const MOST_ROUNDS: usize = 5;
/// Batches that one task draws from one stream.
const TASK: usize = 4;
/// The most of a pilot's weight that one proposal may have.
const LARGEST_SHARE: f64 = 0.02;
/// The kept draws that one effective draw should take.
const AIM: f64 = 1.2;
/// With more steps than this between kept draws, NUTS is as quick.
const MOST_STEPS: usize = 32;
/// With this few, another round costs more than it can save.
const FEW_STEPS: usize = 4;
/// Weights that must be raised to a lower power than this to give any moments show a hopeless proposal.
const LEAST_POWER: f64 = 0.1;

/// A proposal that passed a pilot to which it was not fitted.
pub(super) struct Plan {
    pub proposal: Proposal,
    /// Metropolis steps from one kept draw to the next.
    pub steps: usize,
}

impl Plan {
    pub fn find(target: &Target<'_>, mut proposal: Proposal, run: &Run, watch: &Watch) -> Result<Option<Self>> {
        let (mut best, mut stream) = (None::<Self>, run.chains);
        for round in 0..MOST_ROUNDS {
            let tasks = (4 + target.dimension / 32) * (1 + round / 2);
            let (standard, log_weights) = draw(target, &proposal, run, stream..stream + tasks, watch)?;
            stream += tasks;
            let steps = steps_needed(shares(&log_weights, 1.0));
            let so_far = best.as_ref().map_or(usize::MAX, |best| best.steps);
            if let Some(steps) = steps.filter(|&steps| steps <= so_far) {
                best = Some(Self { proposal: proposal.clone(), steps });
            }
            let has_stalled = steps.is_some_and(|steps| 5 * steps > so_far.saturating_mul(4));
            if has_stalled || steps.is_some_and(|steps| steps <= FEW_STEPS) {
                break;
            }
            match tempered_shares(&log_weights).and_then(|shares| proposal.refitted(standard, &shares)) {
                Some(refitted) => proposal = refitted,
                None => break,
            }
        }
        Ok(best)
    }
}

/// Standard proposals, one a column, and their log weights.
fn draw(
    target: &Target<'_>,
    proposal: &Proposal,
    run: &Run,
    streams: std::ops::Range<usize>,
    watch: &Watch,
) -> Result<(Mat<f64>, Vec<f64>)> {
    let count = streams.len() * TASK * BATCH;
    let (mut standard, mut log_weights) = (Mat::zeros(target.dimension, count), vec![0.0; count]);
    let panels = crate::linalg::column_panels(standard.as_mut(), TASK * BATCH);
    let tasks = streams.zip(panels).zip(log_weights.chunks_mut(TASK * BATCH));
    let outcomes = threads::map(target.cost().saturating_mul(count / 4), tasks, |((stream, (_, mut panel)), out)| {
        let (mut random, mut batch, mut space) = (run.stream(stream), Batch::new(target.dimension), target.workspace());
        for (index, out) in out.chunks_mut(BATCH).enumerate() {
            watch.check()?;
            proposal.fill(&mut batch, target, &mut random, &mut space);
            panel.as_mut().subcols_mut(index * BATCH, BATCH).copy_from(&batch.standard);
            out.copy_from_slice(&batch.log_weights);
        }
        Ok(())
    });
    outcomes.into_iter().collect::<Result<()>>()?;
    Ok((standard, log_weights))
}

/// The weights raised to a power, as shares of their sum; NaN if all are zero.
fn shares(log_weights: &[f64], power: f64) -> Vec<f64> {
    let top = log_weights.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let weights: Vec<f64> = log_weights.iter().map(|log_weight| (power * (log_weight - top)).exp()).collect();
    let total = kernels::sum(&weights);
    weights.into_iter().map(|weight| weight / total).collect()
}

/// The shares at the highest power that leaves a tenth of the draws effective.
fn tempered_shares(log_weights: &[f64]) -> Option<Vec<f64>> {
    let powers = std::iter::successors(Some(1.0), |power| Some(0.8 * power)).take_while(|&power| power >= LEAST_POWER);
    powers
        .map(|power| shares(log_weights, power))
        .find(|shares| kernels::dot(shares, shares) * shares.len() as f64 <= 10.0)
}

/// The fewest steps between kept draws that meet the aim, if the weights are even enough to tell.
///
/// The chain leaves a state of weight `w` with chance `E min(1, w′/w)`. If it stays through `k` steps with chance
/// `r`, its visits there make runs of mean square over mean length `(1 + r)/(1 − r)` (Liu 1996).
fn steps_needed(mut shares: Vec<f64>) -> Option<usize> {
    if !shares.iter().all(|&share| share <= LARGEST_SHARE) {
        return None;
    }
    shares.sort_unstable_by(f64::total_cmp);
    let mut lighter = 0.0;
    let mut rejections = Vec::with_capacity(shares.len());
    for (rank, &share) in shares.iter().enumerate() {
        rejections.push(if share > 0.0 { (rank as f64 - lighter / share) / shares.len() as f64 } else { 0.0 });
        lighter += share;
    }
    let mut stays = vec![1.0; shares.len()];
    (1..=MOST_STEPS).find(|_| {
        kernels::multiply(&mut stays, &rejections);
        shares.iter().zip(&stays).map(|(share, stay)| share * (1.0 + stay) / (1.0 - stay)).sum::<f64>() <= AIM
    })
}
