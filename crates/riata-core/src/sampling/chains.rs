//! What a sampler is asked for, and what it hands back.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use faer::MatRef;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Examiner, LEAST_EFFECTIVE, MOST_RHAT};
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::threads::{self, Watch};
use crate::{Method, Result, kernels};

/// The most numbers that are kept: 4 GB.
pub(crate) const MOST_VALUES: usize = 1 << 29;

pub(crate) type Random = Xoshiro256PlusPlus;

/// How much to sample.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub chains: usize,
    /// Kept in each chain, after warm-up.
    pub draws: usize,
    pub seed: u64,
}

impl Run {
    /// Refuses draws of this many columns that are too many to keep, or leave no room for `more` numbers for each.
    pub fn check_size(&self, columns: usize, more: usize) -> Result<()> {
        let Self { chains, draws, .. } = *self;
        ensure!(
            chains.saturating_mul(draws).saturating_mul(columns + 2) <= MOST_VALUES,
            Model,
            "{chains} chains of {draws} draws of {columns} coefficients are over the limit of {MOST_VALUES} numbers; ask \
             for fewer `draws`"
        );
        let job = format_args!("keeping {chains} chains of {draws} draws of {columns} coefficients");
        require_memory([chains, draws, more], job, "ask for fewer `draws`")
    }

    /// One of the seed's independent streams. Chain `k` uses stream `k`; those from `chains` on are free for pilots.
    pub fn stream(&self, index: usize) -> Random {
        let key: u64 = Random::seed_from_u64(self.seed).random();
        Random::seed_from_u64(key.wrapping_add(index as u64))
    }

    /// Runs `chain` with each chain's number and stream, in parallel if one chain's `work` in multiply-adds is worth it.
    pub fn each_chain<T: Send>(
        &self,
        work: usize,
        chain: impl Fn(usize, Random) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let work = work.saturating_mul(self.chains);
        threads::map(work, 0..self.chains, |index| chain(index, self.stream(index))).into_iter().collect()
    }
}

/// How NUTS reached a draw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition {
    /// Whether the trajectory diverged.
    pub diverging: bool,
    /// The length of a leapfrog step, in the sampler's whitened coordinates.
    pub step_size: f64,
    /// How many were taken.
    pub steps: u64,
}

/// One chain's kept draws, in the solvers' units.
#[derive(Clone)]
pub(crate) struct Chain {
    /// Draw after draw: the coefficients, the intercept, the scale, then the extras.
    values: Vec<f64>,
    width: usize,
    /// How many of the kept draws ended a divergent trajectory.
    pub divergences: usize,
    /// One for each kept draw of NUTS.
    pub transitions: Vec<Transition>,
}

impl Chain {
    /// Room for the run's draws of `columns` coefficients and `extras` further scalars.
    pub fn new(run: &Run, columns: usize, extras: usize) -> Self {
        let width = columns + 2 + extras;
        Self { values: Vec::with_capacity(run.draws * width), width, divergences: 0, transitions: Vec::new() }
    }

    /// Keeps a draw. `coef` is for the columns of `data.scaling` and `intercept` at its centres, or zero if there is
    /// none. `scale` is σ or the dispersion, known or not, and 1 for a family that has neither.
    pub fn push(&mut self, coef: &[f64], intercept: f64, scale: f64, extras: &[f64]) {
        debug_assert_eq!(coef.len() + 2 + extras.len(), self.width);
        self.values.extend_from_slice(coef);
        self.values.extend([intercept, scale]);
        self.values.extend_from_slice(extras);
    }

    /// Drops every second draw, counting back from the last, which stays.
    pub fn thin(&mut self) {
        let (count, width) = (self.values.len() / self.width, self.width);
        for (kept, draw) in ((count + 1) % 2..count).step_by(2).enumerate() {
            self.values.copy_within(draw * width..(draw + 1) * width, kept * width);
        }
        self.values.truncate(count.div_ceil(2) * width);
    }

    /// Each draw, in the order of [`Chain::push`].
    pub fn draws(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks(self.width)
    }

    /// One column a draw, in the order of [`Chain::push`].
    pub fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.values, self.width, self.values.len() / self.width)
    }
}

/// A sampler's answer.
#[derive(Clone)]
pub(crate) struct Chains {
    pub sampler: Method,
    /// The names of the extra scalars, such as `"global_scale"`. They are reported as they are kept.
    pub extras: Vec<String>,
    pub chains: Vec<Chain>,
}

/// Whether every parameter passes the diagnostics. Those of a run too short to pass are eased in proportion.
pub(super) fn have_mixed(chains: &[Chain], data: &Data, run: &Run, watch: &Watch) -> Result<bool> {
    let least = LEAST_EFFECTIVE.min(0.1 * (run.chains * run.draws) as f64);
    let most = 1.0 + (MOST_RHAT - 1.0) * (1000.0 / run.draws as f64).max(1.0);
    let (examiner, has_failed) = (Examiner::new(run.chains, run.draws), AtomicBool::new(false));
    let shift = Vec::from_iter(data.scaling.centres.iter().zip(&data.scaling.factors).map(|(at, factor)| at * factor));
    // The scales come first, since they are the likeliest to fail.
    let places = Vec::from_iter((0..chains[0].width).rev());
    let outcomes = threads::map(100 * run.chains * run.draws * places.len(), places.chunks(8), |places| {
        for &place in places.iter().take_while(|_| !has_failed.load(Relaxed)) {
            let at_zero = |draw: &[f64]| if place == shift.len() { kernels::dot(&shift, &draw[..place]) } else { 0.0 };
            let values = Vec::from_iter(chains.iter().flat_map(Chain::draws).map(|draw| draw[place] - at_zero(draw)));
            if values.iter().any(|&value| value != values[0]) {
                let mixing = examiner.examine(&values, 1.0);
                has_failed.fetch_or(mixing.rhat > most || mixing.ess_bulk.min(mixing.ess_tail) < least, Relaxed);
            }
        }
        watch.check()
    });
    outcomes.into_iter().collect::<Result<()>>().map(|()| !has_failed.into_inner())
}
