//! The deviance and its derivatives at many points in one pass. Each tile of rows meets them all in two matrix products.

use std::collections::BTreeMap;
use std::ops::Range;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::{Scatter, merge_options};
use crate::design::{Rows, Selection, TILE_ROWS};
use crate::family::RowTerms;
use crate::likelihood::saturated::{self, family_at};
use crate::model::Data;
use crate::posterior::likelihood::{self, Likelihood};
use crate::select::RowSet;
use crate::threads::{Watch, pieces};
use crate::{Loss, Result, kernels, linalg};

/// With fewer points than this, copying a tile costs more than its matrix products save.
const FEWEST_TILED: usize = 4;
/// Up to this many indicators are quicker as dense columns of a tile than read in place.
const MOST_MADE_DENSE: usize = 64;
/// Points whose predictors stay in the cache together.
const POINTS_AT_ONCE: usize = 96;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Probes {
    /// The solvers' column `j` is `(x − centres[j])·factors[j]`.
    pub centres: Vec<f64>,
    pub factors: Vec<f64>,
    pub loss: Loss,
    pub points: Vec<Probe>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Probe {
    pub intercept: f64,
    pub coef: Vec<f64>,
    /// The fold whose test rows are scored, and left out of the deviance and gradient.
    pub fold: Option<u64>,
    pub curvature: Option<Curvature>,
    /// With a dispersion, asks for Pearson's χ² and the saturated log-likelihood.
    pub dispersion: Option<f64>,
    /// Values of the dispersion at which to sum the log-likelihood and the curvature.
    pub scales: Vec<f64>,
}

/// The weights under which the columns' [`Scatter`] is wanted.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Curvature {
    /// The expected information, in place of the observed.
    pub expected: bool,
    /// Whether a fold's test rows count too.
    pub all_rows: bool,
    pub rooted: bool,
}

/// Weighted sums at one [`Probe`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Found {
    pub deviance: f64,
    pub score: f64,
    pub curvature: f64,
    /// Each column's product with the scores.
    pub products: Vec<f64>,
    pub held_out: f64,
    pub scatter: Option<Scatter>,
    pub pearson: f64,
    pub saturated: f64,
    pub at_scales: Vec<[f64; 2]>,
}

impl Found {
    pub(super) fn merge(&mut self, other: Self) {
        self.deviance += other.deviance;
        self.score += other.score;
        self.curvature += other.curvature;
        self.held_out += other.held_out;
        self.pearson += other.pearson;
        self.saturated += other.saturated;
        kernels::add_scaled(&mut self.products, 1.0, &other.products);
        kernels::add_scaled(self.at_scales.as_flattened_mut(), 1.0, other.at_scales.as_flattened());
        merge_options(&mut self.scatter, other.scatter, Scatter::merge);
    }
}

/// Every row's weight in a fold's training rows, and in its test rows.
type FoldWeights = [Vec<f64>; 2];

/// Some of the columns, with each point's coefficients and sums as a column of a matrix.
struct Share<'a> {
    columns: Vec<usize>,
    selection: Selection<'a>,
    coefs: Mat<f64>,
    products: Mat<f64>,
}

impl Probes {
    pub(super) fn over(&self, data: &Data, tests: &BTreeMap<u64, RowSet>, watch: &Watch) -> Result<Vec<Found>> {
        let weights_of = |test: &RowSet| {
            let mut held = vec![0.0; data.rows()];
            test.add_to(&mut held);
            let rest = |(row, held): (usize, &f64)| (data.weights().map_or(1.0, |all| all[row]) - held).max(0.0);
            [held.iter().enumerate().map(rest).collect(), held]
        };
        let folds: BTreeMap<u64, FoldWeights> = tests.iter().map(|(&fold, test)| (fold, weights_of(test))).collect();
        let fold_of = |probe: &Probe| probe.fold.and_then(|fold| folds.get(&fold));
        let has_few_scattered =
            (0..data.columns()).filter(|&j| data.matrix().is_scattered(j)).count() <= MOST_MADE_DENSE;
        let is_tiled =
            |&j: &usize| self.points.len() >= FEWEST_TILED && (has_few_scattered || !data.matrix().is_scattered(j));
        let (tiled, in_place) = (0..data.columns()).partition(is_tiled);
        let [mut tiled, mut in_place] = [tiled, in_place].map(|columns| self.share(data, columns));

        let mut found = vec![Found::default(); self.points.len()];
        let is_kept =
            |probe: &Probe| probe.curvature.is_some() || probe.dispersion.is_some() || !probe.scales.is_empty();
        let mut kept = vec![Vec::new(); self.points.len()];
        let tile_rows = if tiled.columns.is_empty() { in_place.selection.block_rows() } else { TILE_ROWS };
        let mut tile = Mat::zeros(tile_rows, tiled.columns.len());
        let mut scratch = [(); 3].map(|()| vec![0.0; tile_rows]);
        for rows in pieces(0..data.rows(), tile_rows) {
            tiled.selection.write(Rows::Range(rows.start, rows.end), None, &mut tile);
            let tile = tile.get(..rows.len(), ..);
            for points in pieces(0..self.points.len(), POINTS_AT_ONCE) {
                // Each column holds a point's predictors, and then its scores.
                let mut values = Mat::zeros(rows.len(), points.len());
                linalg::add_product(values.as_mut(), 1.0, tile, tiled.coefs.get(.., points.clone()));
                for (slot, index) in points.clone().enumerate() {
                    let (probe, values) = (&self.points[index], values.col_as_slice_mut(slot));
                    values.iter_mut().for_each(|value| *value += probe.intercept);
                    data.offset().inspect(|offset| kernels::add_scaled(values, 1.0, &offset[rows.clone()]));
                    in_place.selection.add_product(rows.clone(), in_place.coefs.col_as_slice(index), values);
                    if is_kept(probe) {
                        kept[index].extend_from_slice(values);
                    }
                    self.score(data, rows.clone(), fold_of(probe), values, &mut scratch, &mut found[index]);
                    let products = in_place.selection.cross(rows.clone(), values);
                    kernels::add_scaled(in_place.products.col_as_slice_mut(index), 1.0, &products);
                }
                linalg::add_product(tiled.products.get_mut(.., points), 1.0, tile.transpose(), values.as_ref());
            }
        }
        for (index, (probe, found)) in self.points.iter().zip(&mut found).enumerate() {
            found.products = vec![0.0; data.columns()];
            for share in [&tiled, &in_place] {
                share
                    .columns
                    .iter()
                    .zip(share.products.col_as_slice(index))
                    .for_each(|(&j, &sum)| found.products[j] = sum);
            }
            if is_kept(probe) {
                self.describe(data, probe, fold_of(probe), &kept[index], found, watch)?;
            }
        }
        Ok(found)
    }

    fn share<'a>(&self, data: &'a Data, columns: Vec<usize>) -> Share<'a> {
        Share {
            selection: data.matrix().select(columns.iter().copied(), |j| (self.centres[j], self.factors[j])),
            coefs: Mat::from_fn(columns.len(), self.points.len(), |slot, index| self.points[index].coef[columns[slot]]),
            products: Mat::zeros(columns.len(), self.points.len()),
            columns,
        }
    }

    /// Turns the predictors of some rows into their weighted scores, and adds up the rest.
    fn score(
        &self,
        data: &Data,
        rows: Range<usize>,
        fold: Option<&FoldWeights>,
        values: &mut [f64],
        scratch: &mut [Vec<f64>; 3],
        found: &mut Found,
    ) {
        let (family, response) = (data.family(), &data.response[rows.clone()]);
        let [deviance, score, curvature] = scratch.each_mut().map(|all| &mut all[..rows.len()]);
        family.evaluate(response, values, RowTerms { deviance, score, curvature });
        let weighted_sum = |values: &mut [f64], weights: Option<&[f64]>| {
            weights.inspect(|weights| kernels::weigh(values, &weights[rows.clone()]));
            kernels::sum(values)
        };
        if let Some([_, held]) = fold {
            let mut losses = if self.loss == Loss::Deviance {
                deviance.to_vec()
            } else {
                self.loss.of_rows(family, response, values)
            };
            found.held_out += weighted_sum(&mut losses, Some(held));
        }
        let weights = fold.map(|[training, _]| &training[..]).or(data.weights());
        found.deviance += weighted_sum(deviance, weights);
        found.score += weighted_sum(score, weights);
        found.curvature += weighted_sum(curvature, weights);
        values.copy_from_slice(score);
    }

    /// The sums that only a few points need.
    fn describe(
        &self,
        data: &Data,
        probe: &Probe,
        fold: Option<&FoldWeights>,
        predictor: &[f64],
        found: &mut Found,
        watch: &Watch,
    ) -> Result<()> {
        let (family, matrix) = (data.family(), data.matrix());
        let Curvature { expected, all_rows, rooted } = probe.curvature.unwrap_or_default();
        let [_, mut score, mut curvature] = family.terms(&data.response, predictor);
        if expected && !family.is_canonical() {
            curvature = family.information(predictor);
        }
        if let Some(weights) = fold.filter(|_| !all_rows).map(|[training, _]| &training[..]).or(data.weights()) {
            kernels::weigh(&mut score, weights);
            kernels::weigh(&mut curvature, weights);
        }
        if probe.curvature.is_some() {
            let scatter = Scatter::of(matrix, &self.factors, Some(&curvature), watch)?;
            found.scatter = Some(if rooted { scatter.rooted(matrix, Some(&curvature), watch)? } else { scatter });
        }
        if let Some(dispersion) = probe.dispersion {
            found.pearson = crate::likelihood::pearson(&score, &curvature);
            found.saturated = saturated::as_in_r(data, dispersion);
        }
        if !probe.scales.is_empty() {
            let whole = Likelihood::new(data);
            let at = |&scale: &f64| {
                let (deviance, curvature) = likelihood::row_terms(data, predictor, scale);
                let dispersion = likelihood::dispersion(family_at(family, scale), scale);
                [whole.at(scale, deviance), kernels::sum(&curvature) / dispersion]
            };
            found.at_scales = probe.scales.iter().map(at).collect();
        }
        Ok(())
    }
}
