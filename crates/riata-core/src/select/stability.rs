//! Stability selection (Meinshausen and Bühlmann 2010) on complementary pairs of half-samples (Shah and Samworth 2013).
//!
//! A column's frequency is the largest share of half-samples that select it at any one alpha of a range.

use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc_inv;

use super::halves::Halves;
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::optimize::{Accuracy, RowState, Sample, Solution, grid};
use crate::threads;
use crate::{Coefficients, Model, Names, PerColumn, Result, kernels};

const DEFAULT_ALPHAS: usize = 20;
/// The most often that the default range should select a column of pure noise, however few columns there are.
const MOST_NOISE_RATE: f64 = 0.05;
/// The default range ends no lower than this share of its top, which matters when there is no noise.
const DEEPEST: f64 = 1e-4;
/// The foot of the default range is taken as found once a refit keeps this share of it.
const SETTLED: f64 = 0.97;
const MOST_SUBSAMPLES: usize = 100_000;

/// The settings of [`Model::stability`]. The default is the lasso on 100 half-samples.
#[derive(Clone, Debug)]
pub struct StabilitySettings {
    /// The lasso's share of the penalty, above 0.
    pub l1_ratio: f64,
    /// How many half-samples to fit. They come in pairs that share no row.
    pub subsamples: usize,
    /// Seeds the halving.
    pub seed: u64,
    /// The strengths to select at, one or several. By default 20, down to where noise begins to be selected.
    pub alphas: Option<Vec<f64>>,
    /// The frequency from which a column counts as selected.
    pub threshold: f64,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
}

impl Default for StabilitySettings {
    fn default() -> Self {
        Self {
            l1_ratio: 1.0,
            subsamples: 100,
            seed: 0,
            alphas: None,
            threshold: 0.75,
            per_column: PerColumn::default(),
        }
    }
}

/// How often each column is selected on half of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stability {
    /// The columns.
    pub names: Names,
    /// For each column, the largest of its frequencies along `alphas`.
    pub frequencies: Vec<f64>,
    /// The columns whose frequency is at least `threshold`, ascending.
    pub selected: Vec<usize>,
    /// The frequency from which a column counts as selected.
    pub threshold: f64,
    /// In descending order.
    pub alphas: Vec<f64>,
    /// At each alpha, the share of half-samples that select each column.
    pub frequency_path: Coefficients,
    /// `q`: how many penalised columns a half-sample selects anywhere along `alphas`, on average.
    pub mean_selected: f64,
    /// `q² / ((2·threshold − 1)·p)` for `p` penalised columns, if the threshold is over one half. It bounds the expected
    /// number of noise columns in `selected`, if they are all equally likely to be picked, and no likelier than others.
    pub false_selection_bound: Option<f64>,
    /// The lasso's share of the penalty.
    pub l1_ratio: f64,
    /// How many half-samples were fitted.
    pub subsamples: usize,
}

impl Model {
    /// Fits many halves of the rows, each standardised anew, and counts how often each column is selected.
    pub fn stability(&self, settings: &StabilitySettings) -> Result<Stability> {
        let StabilitySettings { l1_ratio, subsamples, threshold, .. } = *settings;
        grid::check_l1_ratio(l1_ratio)?;
        ensure!(l1_ratio > 0.0, Model, "`l1_ratio` is 0, and ridge selects every column; use a value above 0");
        ensure!(
            (2..=MOST_SUBSAMPLES).contains(&subsamples),
            Model,
            "`subsamples` is {subsamples}; it must be from 2 to {MOST_SUBSAMPLES}"
        );
        ensure!(
            threshold > 0.0 && threshold <= 1.0,
            Model,
            "`threshold` is {threshold}; it must be above 0 and at most 1"
        );
        settings.per_column.check(self.design().names())?;
        let alphas = settings.alphas.as_deref().map(grid::descending).transpose()?;
        let settings = settings.clone();
        self.answer(100 * subsamples, move |data, watch| {
            let rows = data.observations;
            ensure!(rows >= 4.0, Data, "stability selection needs at least 4 rows to halve, but there are {rows}");
            let count = alphas.as_ref().map_or(DEFAULT_ALPHAS, Vec::len);
            let job = format_args!("keeping the selections of {subsamples} subsamples at {count} alphas");
            require_memory([subsamples, count, 8], job, "give fewer `subsamples` or `alphas`")?;
            let data = &*crate::likelihood::for_paths(data, &settings.per_column, alphas.as_deref(), watch)?;
            let halves = Halves::new(data, &settings, alphas.as_deref(), watch)?;
            let alphas = alphas.map_or_else(|| default_alphas(data, &halves, &settings), Ok)?;
            watch.expect(subsamples * alphas.len());
            let supports = threads::map(usize::MAX, 0..subsamples, |index| halves.supports(index, &alphas));
            Ok(Stability::new(data, &settings, alphas, &supports.into_iter().collect::<Result<Vec<_>>>()?))
        })
    }
}

impl Stability {
    /// `supports` has, for each half-sample and alpha, the selected columns.
    fn new(data: &Data, settings: &StabilitySettings, alphas: Vec<f64>, supports: &[Vec<Vec<u32>>]) -> Self {
        let StabilitySettings { l1_ratio, subsamples, threshold, .. } = *settings;
        let width = data.columns();
        let mut frequencies = vec![0.0f64; width];
        let mut path = Coefficients { width, starts: vec![0], columns: Vec::new(), values: Vec::new() };
        for index in 0..alphas.len() {
            let mut counts = vec![0u32; width];
            supports.iter().flat_map(|support| &support[index]).for_each(|&column| counts[column as usize] += 1);
            for (column, count) in counts.into_iter().enumerate().filter(|(_, count)| *count > 0) {
                let frequency = f64::from(count) / subsamples as f64;
                frequencies[column] = frequencies[column].max(frequency);
                path.columns.push(column as u32);
                path.values.push(frequency);
            }
            path.starts.push(path.values.len());
        }
        let contested = contested(data, &settings.per_column);
        let ever_selected = |support: &Vec<Vec<u32>>| {
            let mut columns = support.concat();
            columns.sort_unstable();
            columns.dedup();
            columns.into_iter().filter(|&column| contested.binary_search(&(column as usize)).is_ok()).count()
        };
        let mean_selected = supports.iter().map(ever_selected).sum::<usize>() as f64 / subsamples as f64;
        let bound = mean_selected * mean_selected / ((2.0 * threshold - 1.0) * contested.len().max(1) as f64);
        Self {
            names: data.design.names().clone(),
            selected: (0..width).filter(|&column| frequencies[column] >= threshold).collect(),
            frequencies,
            threshold,
            alphas,
            frequency_path: path,
            mean_selected,
            false_selection_bound: (threshold > 0.5).then_some(bound),
            l1_ratio,
            subsamples,
        }
    }
}

/// The columns whose selection the penalty decides.
fn contested(data: &Data, settings: &PerColumn) -> Vec<usize> {
    let is_contested = |&column: &usize| {
        let (factor, (lower, upper)) = (settings.factor(column), settings.bounds(column));
        factor > 0.0
            && factor.is_finite()
            && lower < upper
            && lower <= 0.0
            && upper >= 0.0
            && !data.scaling.empty[column]
    };
    (0..data.columns()).filter(is_contested).collect()
}

/// From the alpha that selects nothing down to where a half-sample selects a column of noise at the rate `√(1/2p)`,
/// at which noise alone would put the bound on false selections near 1.
///
/// That foot is a multiple of the noise in a gradient, which is measured at the foot's own fit. The two are found
/// together, as in the scaled lasso (Sun and Zhang 2012).
fn default_alphas(data: &Data, halves: &Halves<'_>, settings: &StabilitySettings) -> Result<Vec<f64>> {
    let (sample, l1_ratio) = (Sample::whole(data), settings.l1_ratio);
    let mut optimizer = halves.whole(&sample)?;
    let top = optimizer.grid(l1_ratio)?[0];
    let contested = contested(data, &settings.per_column);
    let mut factors: Vec<f64> = contested.iter().map(|&column| settings.per_column.factor(column)).collect();
    factors.sort_by(f64::total_cmp);
    let Some(typical_factor) = factors.get(factors.len() / 2) else { return Ok(vec![top]) };
    // The column that is cheapest in its own units is the first to be selected by chance.
    let cheapest = contested.iter().map(|&column| data.scaling.penalised[column]).fold(f64::MAX, f64::min);
    let rate = (0.5 / contested.len() as f64).sqrt().min(MOST_NOISE_RATE);
    // One √2 makes the normal quantile, and the other the noise of half as many rows.
    let multiple = 2.0 * erfc_inv(rate) / (l1_ratio * typical_factor * cheapest);
    let mut alpha = top;
    let foot = loop {
        let fit = optimizer.solve(l1_ratio, &[alpha], Accuracy::PATH)?.remove(0);
        let next = (multiple * gradient_noise(&sample, &fit)).max(DEEPEST * top).min(f64::MAX / 4.0);
        if next >= SETTLED * alpha {
            break next;
        }
        alpha = next;
    };
    let span = (top / foot).max(2.0);
    Ok((0..DEFAULT_ALPHAS).rev().map(|steps| foot * span.powf(steps as f64 / (DEFAULT_ALPHAS - 1) as f64)).collect())
}

/// The standard deviation of the gradient of a column of unit length that has nothing to do with a fit's residuals.
fn gradient_noise(sample: &Sample<'_>, fit: &Solution) -> f64 {
    let data = sample.data;
    if data.family().is_quadratic() && data.settings.weights.is_none() {
        return fit.deviance.sqrt() / sample.total;
    }
    let mut rows = RowState::new(data.rows());
    let columns = data.matrix().select(fit.entries().map(|(column, _)| column), |_| (0.0, 1.0));
    sample.evaluate(&columns, fit.intercept, &fit.values, &mut rows);
    let share = |(row, score): (usize, &f64)| score / sample.total / data.repeats(row).max(1.0).sqrt();
    let shares: Vec<f64> = rows.score.iter().enumerate().map(share).collect();
    kernels::dot(&shares, &shares).sqrt()
}
