//! One pass over streamed rows: what is asked of each batch, and the totals, which merge in any grouping.

mod gather;
mod overview;
mod probes;
mod scatter;
mod split;

use std::collections::BTreeMap;

pub(super) use gather::{Boundary, Gather, Gathered, Sides, Suspects};
pub(super) use overview::Overview;
pub(super) use probes::{Curvature, Found, Probe, Probes};
pub(super) use scatter::Scatter;
use serde::{Deserialize, Serialize};
pub(super) use split::FoldRule;

use crate::design::Moments;
use crate::model::Data;
use crate::select::RowSet;
use crate::threads::Watch;
use crate::{Buffer, Design, Family, ModelSettings, Result, Standardize};

/// Some rows of a streamed model.
pub struct Batch {
    /// Every column.
    pub design: Design,
    /// As the family reads it.
    pub response: Buffer<f64>,
    /// Prior weights.
    pub weights: Option<Buffer<f64>>,
    /// How many times each row is repeated.
    pub frequency: Option<Buffer<f64>>,
    /// A known part of the linear predictor.
    pub offset: Option<Buffer<f64>>,
    /// Each row's position in all the data, which decides its fold.
    pub positions: Vec<u64>,
    /// A hash of each row's fold label or group, if the pass was asked for with one.
    pub labels: Vec<u64>,
}

/// What to sum. It can be sent to the rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pass {
    pub(super) family: Family,
    /// The batch's columns to use, if not all.
    pub(super) columns: Option<Vec<usize>>,
    /// Over all columns.
    pub(super) without: Option<Boundary>,
    pub(super) overview: bool,
    /// With no `probes`, the folds' moments are summed.
    pub(super) folds: Option<FoldRule>,
    pub(super) probes: Option<Probes>,
    pub(super) gather: Option<Gather>,
}

/// The sums over some rows. The default is that of none.
#[derive(Default, Serialize, Deserialize)]
pub struct Totals {
    pub(super) rows: u64,
    /// Of the responses, and of them with their positions.
    pub(super) digests: [u64; 2],
    pub(super) overview: Option<Overview>,
    /// Of the columns and then the target, in the test rows of each fold.
    pub(super) folds: BTreeMap<u64, Moments>,
    /// Those folds that are labels, in the order of their first rows.
    labels: Vec<u64>,
    pub(super) probes: Vec<Found>,
    pub(super) gathered: Gathered,
    pub(super) sides: Option<Sides>,
}

impl Pass {
    pub(super) fn new(family: Family) -> Self {
        Self { family, columns: None, without: None, overview: false, folds: None, probes: None, gather: None }
    }

    /// The totals of one batch, on this thread.
    pub fn over(&self, batch: Batch) -> Result<Totals> {
        let Batch { mut design, response, weights, mut frequency, offset, positions, labels } = batch;
        let mut totals = Totals { rows: design.rows() as u64, ..Totals::default() };
        for (&position, y) in positions.iter().zip(response.iter()) {
            totals.add_digests([scramble(y.to_bits()), scramble(scramble(position) ^ y.to_bits())]);
        }
        if let Some(boundary) = &self.without {
            let repeats = |row: usize| frequency.as_ref().map_or(1.0, |counts| counts[row]);
            let kept = |(row, push): (usize, f64)| if push.abs() > boundary.tolerance { 0.0 } else { repeats(row) };
            frequency = Some(boundary.pushes(&design.matrix).into_iter().enumerate().map(kept).collect());
        }
        let is_weightless =
            |values: &Option<Buffer<f64>>| values.as_ref().is_some_and(|all| all.iter().all(|&w| w == 0.0));
        if design.rows() == 0 || is_weightless(&weights) || is_weightless(&frequency) {
            return Ok(totals);
        }
        if let Some(columns) = self.columns.as_ref().filter(|columns| !columns.iter().copied().eq(0..design.columns()))
        {
            design = design.keeping(columns);
        }
        let (family, standardize) = (self.family, Standardize::None);
        let settings = ModelSettings { family, intercept: true, standardize, weights, frequency, offset };
        let (data, watch) = (Data::of_some_rows(design, response, settings)?, Watch::default());

        let tests: BTreeMap<u64, RowSet> =
            self.folds.map(|rule| rule.split(&data, &positions, &labels)).transpose()?.unwrap_or_default();
        match &self.probes {
            Some(probes) => totals.probes = probes.over(&data, &tests, &watch)?,
            None => totals.folds = split::moments(&data, &tests, &watch)?,
        }
        if self.folds == Some(FoldRule::Labels) {
            totals.labels = totals.folds.keys().copied().collect();
            totals.labels.sort_by_key(|label| tests[label].rows[0]);
        }
        totals.overview = self.overview.then(|| Overview::of(&data, totals.folds.values(), &watch)).transpose()?;
        if let Some(gather) = &self.gather {
            (totals.gathered, totals.sides) = gather.over(&data, &positions, &watch)?;
        }
        Ok(totals)
    }
}

impl Totals {
    fn add_digests(&mut self, more: [u64; 2]) {
        self.digests = [0, 1].map(|kind| self.digests[kind].wrapping_add(more[kind]));
    }

    /// Folds from labels are in the order of their first rows, as they are in memory.
    pub(super) fn into_folds(self) -> Vec<(u64, Moments)> {
        let mut folds = Vec::from_iter(self.folds);
        folds.sort_by_key(|(fold, _)| self.labels.iter().position(|label| label == fold));
        folds
    }

    /// Takes in the totals of other rows.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.rows += other.rows;
        self.add_digests(other.digests);
        merge_options(&mut self.overview, other.overview, Overview::merge);
        merge_options(&mut self.sides, other.sides, Sides::merge);
        self.labels.extend(other.labels.iter().filter(|label| !self.folds.contains_key(label)));
        for (fold, moments) in other.folds {
            self.folds.entry(fold).and_modify(|known| known.merge(&moments)).or_insert(moments);
        }
        if self.probes.is_empty() {
            self.probes = other.probes;
        } else {
            self.probes.iter_mut().zip(other.probes).for_each(|(known, more)| known.merge(more));
        }
        self.gathered.merge(other.gathered);
        split::check_count(self.folds.len(), self.folds.values().next().map_or(0, |first| first.products.nrows()))
    }
}

fn merge_options<T>(known: &mut Option<T>, more: Option<T>, merge: impl FnOnce(&mut T, T)) {
    match (known, more) {
        (Some(known), Some(more)) => merge(known, more),
        (known, more @ Some(_)) => *known = more,
        (_, None) => {}
    }
}

/// SplitMix64's output function (Steele, Lea and Flood 2014), a bijection that looks random.
fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// What the moments take beside the columns: a Gaussian response less its offset, or any other as it is.
fn target(data: &Data) -> Buffer<f64> {
    if data.family().is_quadratic() { data.target() } else { data.response.clone() }
}
