//! Draws half-samples in complementary pairs, and fits them.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::StabilitySettings;
use super::folds::{RowSet, deal};
use crate::design::Moments;
use crate::model::Data;
use crate::optimize::{Accuracy, Optimizer, Sample, Sums, prefers_sums};
use crate::threads::{self, Watch};
use crate::{Result, Solver};

/// Tall Gaussian data is dealt into this many blocks, of which a half-sample takes half. Each is still a random half
/// of the rows, but all of them together cost one pass.
const BLOCKS: usize = 64;
/// With fewer rows than this in a block, summing each half-sample costs no more than merging blocks.
const LEAST_BLOCK_ROWS: usize = 32;
/// Blocks summed by one task.
const BLOCKS_A_TASK: usize = 16;

pub(super) struct Halves<'a> {
    data: &'a Data,
    settings: &'a StabilitySettings,
    /// One for each pair.
    seeds: Vec<u64>,
    is_summed: bool,
    blocks: Option<Vec<Moments>>,
    watch: &'a Watch,
}

impl<'a> Halves<'a> {
    pub fn new(
        data: &'a Data,
        settings: &'a StabilitySettings,
        alphas: Option<&[f64]>,
        watch: &'a Watch,
    ) -> Result<Self> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
        let mut is_summed = prefers_sums(data, true);
        // Default alphas are never faint, but unpenalised columns are.
        if is_summed && (alphas.is_some() || settings.per_column.penalty_factor.contains(&0.0)) {
            let sample = Sample::whole(data);
            let whole = Optimizer::whole(&sample, &settings.per_column, Solver::Auto, true, watch)?;
            let alphas = alphas.map_or_else(|| whole.top().map(|top| vec![top]), |alphas| Ok(alphas.to_vec()))?;
            is_summed = whole.within_sums(settings.l1_ratio, &alphas)? == alphas.len();
        }
        let mut blocks = None;
        if is_summed && data.observations >= (BLOCKS * LEAST_BLOCK_ROWS) as f64 {
            let sets = deal(data, BLOCKS, &mut random);
            let parts: Vec<_> = sets.iter().map(RowSet::weighted).collect();
            let moments =
                threads::map(usize::MAX, parts.chunks(BLOCKS_A_TASK), |parts| Sums::moments(data, parts, watch));
            blocks = Some(moments.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());
        }
        let seeds = (0..settings.subsamples.div_ceil(2)).map(|_| random.random()).collect();
        Ok(Self { data, settings, seeds, is_summed, blocks, watch })
    }

    /// An optimizer for all the rows.
    pub fn whole<'b>(&'b self, sample: &'b Sample<'b>) -> Result<Optimizer<'b>> {
        match &self.blocks {
            Some(blocks) => self.summed(merged(&blocks.iter().collect::<Vec<_>>())),
            None => Optimizer::whole(sample, &self.settings.per_column, Solver::Auto, true, self.watch),
        }
    }

    /// The columns that a half-sample selects at each of the descending alphas.
    pub fn supports(&self, index: usize, alphas: &[f64]) -> Result<Vec<Vec<u32>>> {
        self.watch.check()?;
        let (data, side) = (self.data, index % 2);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(self.seeds[index / 2]);
        let select = |mut optimizer: Optimizer<'_>| {
            let solutions = optimizer.solve(self.settings.l1_ratio, alphas, Accuracy::PATH)?;
            Ok(solutions.into_iter().map(|solution| solution.columns).collect())
        };
        if let Some(blocks) = &self.blocks {
            let mut order: Vec<&Moments> = blocks.iter().collect();
            order.shuffle(&mut random);
            return select(self.summed(merged(&order[side * BLOCKS / 2..][..BLOCKS / 2]))?);
        }
        let half = deal(data, 2, &mut random).swap_remove(side);
        if self.is_summed {
            return select(self.summed(Sums::moments(data, &[half.weighted()], self.watch)?.remove(0))?);
        }
        let mut weights = vec![0.0; data.rows()];
        half.add_to(&mut weights);
        let sample = Sample::reweighted(data, weights);
        // A half with no event at all is fitted perfectly by the intercept's limit, and so selects nothing.
        if data.settings.intercept && !data.family().link(sample.mean(&data.response)).is_finite() {
            self.watch.advance(alphas.len())?;
            return Ok(vec![Vec::new(); alphas.len()]);
        }
        select(Optimizer::from_rows(&sample, &self.settings.per_column, Solver::Auto, self.watch)?)
    }

    fn summed(&self, moments: Moments) -> Result<Optimizer<'a>> {
        Optimizer::from_sums(
            self.data,
            Sums::new(self.data, moments),
            &self.settings.per_column,
            Solver::Auto,
            self.watch,
        )
    }
}

fn merged(blocks: &[&Moments]) -> Moments {
    let mut total = blocks[0].clone();
    blocks[1..].iter().for_each(|block| total.merge(block));
    total
}
