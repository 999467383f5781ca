//! The rows that a fit uses, and the pass over them that gives the loss and its derivatives.

use std::borrow::Cow;

use faer::Mat;

use super::Point;
use crate::design::{Scaling, Selection, Spread};
use crate::error::ensure;
use crate::family::RowTerms;
use crate::model::Data;
use crate::threads::pieces;
use crate::{Error, Result, kernels, threads};

const MOST_NULL_STEPS: usize = 200;
/// Rows whose predictors and scores at a dozen points stay in the cache beside them.
const MANY_POINTS_ROWS: usize = 992;
/// Rows whose terms stay in the first-level cache.
const SCORED_ROWS: usize = 512;

/// A model's data with a weight for each row: its own, or a fold's.
pub(crate) struct Sample<'a> {
    pub data: &'a Data,
    pub weights: Option<Cow<'a, [f64]>>,
    pub total: f64,
    pub scaling: Cow<'a, Scaling>,
}

/// Each row's weighted score and curvature at the point last evaluated.
pub(crate) struct RowState {
    pub score: Vec<f64>,
    pub curvature: Vec<f64>,
    /// The sum of the curvatures.
    pub mass: f64,
}

impl RowState {
    pub fn new(rows: usize) -> Self {
        Self { score: vec![0.0; rows], curvature: vec![0.0; rows], mass: 0.0 }
    }
}

/// `Σ w·d / 2W` and its gradient.
pub(crate) struct Evaluation {
    pub loss: f64,
    pub intercept_gradient: f64,
    pub gradient: Vec<f64>,
}

impl<'a> Sample<'a> {
    pub fn whole(data: &'a Data) -> Self {
        let weights = data.weights().map(Cow::Borrowed);
        Self { data, weights, total: data.total_weight, scaling: Cow::Borrowed(&data.scaling) }
    }

    /// The same rows with other weights, standardised anew.
    pub fn reweighted(data: &'a Data, weights: Vec<f64>) -> Self {
        let scaling = Scaling::new(&Spread::of(data.matrix(), Some(&weights)), data.settings.intercept, &data.scaled);
        Self { data, total: kernels::sum(&weights), weights: Some(weights.into()), scaling: Cow::Owned(scaling) }
    }

    /// Some of the rows, standardised as all of them are.
    pub fn within(data: &'a Data, weights: Vec<f64>) -> Self {
        let own = Self::reweighted(data, weights);
        let scaling = Scaling { empty: own.scaling.empty.clone(), ..data.scaling.clone() };
        Self { scaling: Cow::Owned(scaling), ..own }
    }

    /// Each row's linear predictor at a point over all columns.
    pub fn predictor(&self, point: &Point) -> Vec<f64> {
        let mut predictor =
            self.scaling.select(self.data.matrix(), 0..point.coef.len()).product(point.intercept, &point.coef);
        self.data.offset().inspect(|offset| kernels::add_scaled(&mut predictor, 1.0, offset));
        predictor
    }

    /// `H·vector`, with `H` the Hessian of `columns` if every row has this curvature.
    pub fn curve(&self, columns: &Selection<'_>, curvature: f64, vector: &[f64]) -> Vec<f64> {
        let mut effect = columns.product(0.0, vector);
        self.weights().inspect(|weights| kernels::multiply(&mut effect, weights));
        columns.cross(0..effect.len(), &effect).into_iter().map(|product| product * curvature / self.total).collect()
    }

    /// Each row's weighted expected information.
    pub fn information(&self, predictor: &[f64]) -> Vec<f64> {
        let family = self.data.family();
        let mut information =
            threads::map(16 * predictor.len(), predictor.chunks(4096), |piece| family.information(piece)).concat();
        self.weights().inspect(|weights| kernels::weigh(&mut information, weights));
        information
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The weighted mean of one value a row; exact if they are all the same.
    pub fn mean(&self, values: &[f64]) -> f64 {
        let first = values[self.weights().and_then(|weights| weights.iter().position(|&w| w > 0.0)).unwrap_or(0)];
        let guess = first + kernels::deviations(values, first, self.weights())[0] / self.total;
        guess + kernels::deviations(values, guess, self.weights())[0] / self.total
    }

    /// The root of each row's share of the weight.
    pub fn root_shares(&self) -> Vec<f64> {
        (0..self.data.rows()).map(|row| (self.weights().map_or(1.0, |w| w[row]) / self.total).sqrt()).collect()
    }

    /// The intercept of the model with no columns.
    pub fn null_intercept(&self, state: &mut RowState) -> Result<f64> {
        let (data, family) = (self.data, self.data.family());
        if !data.settings.intercept || family.is_quadratic() {
            return Ok(if data.settings.intercept { self.mean(&data.target()) } else { 0.0 });
        }
        let mut intercept = family.link(self.mean(&data.response));
        ensure!(
            intercept.is_finite(),
            Data,
            "the response is {} in all the training rows of a fold; use other folds, or more rows with another outcome",
            family.mean(intercept)
        );
        let Some(offset) = data.offset() else { return Ok(intercept) };
        intercept -= self.mean(offset);
        let nothing = self.scaling.select(data.matrix(), []);
        intercept_root(intercept, |intercept| {
            let gradient = self.evaluate(&nothing, intercept, &[], state).intercept_gradient;
            Ok((gradient, state.mass / self.total))
        })
    }

    /// One fused pass: each block of rows gives its predictor, its derivatives and its share of the gradient while it
    /// is in the cache.
    pub fn evaluate(&self, columns: &Selection<'_>, intercept: f64, coef: &[f64], state: &mut RowState) -> Evaluation {
        self.evaluate_many(columns, &[intercept], &[coef], state, true).remove(0)
    }

    /// The same for several points in one pass. The `state` follows the last of them, or else stays as it is.
    pub fn evaluate_many(
        &self,
        columns: &Selection<'_>,
        intercepts: &[f64],
        coefs: &[&[f64]],
        state: &mut RowState,
        follows: bool,
    ) -> Vec<Evaluation> {
        let (rows, count) = (self.data.rows(), coefs.len());
        let block = if count > 1 { columns.block_rows().min(MANY_POINTS_ROWS) } else { columns.block_rows() };
        let block = if 2 * block > rows { rows } else { block };
        let task = block * (rows / block / 32).max(1);
        let zero = || Evaluation { loss: 0.0, intercept_gradient: 0.0, gradient: vec![0.0; columns.columns()] };
        let tasks = state.score.chunks_mut(task).zip(state.curvature.chunks_mut(task)).enumerate();
        let shares =
            threads::map(count * (columns.cost() + 16 * rows), tasks, |(index, (kept_score, kept_curvature))| {
                let mut sums: Vec<Evaluation> = (0..count).map(|_| zero()).collect();
                let (others, mut mass) = (count - usize::from(follows), 0.0);
                let (mut predictors, mut scores) =
                    (Mat::from_fn(block, count, |_, k| intercepts[k]), Mat::zeros(block, others));
                for piece in pieces(0..kept_score.len(), block) {
                    let (rows, length) = (index * task + piece.start..index * task + piece.end, piece.len());
                    columns.add_products(rows.clone(), coefs, &mut predictors);
                    for (k, sum) in sums.iter_mut().enumerate() {
                        let (score, curvature) = if k < others {
                            (&mut scores.col_as_slice_mut(k)[..length], None)
                        } else {
                            (&mut kept_score[piece.clone()], Some(&mut kept_curvature[piece.clone()]))
                        };
                        let [loss, total, bend] =
                            self.score(rows.start, predictors.col_as_slice_mut(k), score, curvature);
                        (sum.loss, sum.intercept_gradient, mass) =
                            (sum.loss + loss, sum.intercept_gradient + total, mass + bend);
                        if piece.end < kept_score.len() {
                            predictors.col_as_slice_mut(k).fill(intercepts[k]);
                        }
                    }
                    let scores = (0..others).map(|k| &scores.col_as_slice(k)[..length]);
                    let scores = Vec::from_iter(scores.chain(follows.then_some(&kept_score[piece])));
                    let mut gradients = Vec::from_iter(sums.iter_mut().map(|sum| &mut sum.gradient[..]));
                    columns.add_crosses(rows, &scores, &mut gradients);
                }
                (sums, mass)
            });
        if follows {
            state.mass = shares.iter().map(|(_, mass)| mass).sum();
        }
        let mut sums: Vec<Evaluation> = (0..count).map(|_| zero()).collect();
        for (k, share) in shares.into_iter().flat_map(|(shares, _)| shares.into_iter().enumerate()) {
            sums[k].loss += 0.5 * share.loss / self.total;
            sums[k].intercept_gradient -= share.intercept_gradient / self.total;
            kernels::add_scaled(&mut sums[k].gradient, -1.0 / self.total, &share.gradient);
        }
        sums
    }

    /// Fills in the weighted scores of rows from `first` on, and any curvatures. Returns their weighted deviance, and
    /// the sums of those two.
    fn score(&self, first: usize, predictor: &mut [f64], score: &mut [f64], mut kept: Option<&mut [f64]>) -> [f64; 3] {
        let ([mut deviance, mut spare], mut sums) = ([[0.0; SCORED_ROWS]; 2], [0.0; 3]);
        let wanted = 2 + usize::from(kept.is_some());
        for piece in pieces(0..score.len(), SCORED_ROWS) {
            let (rows, length) = (first + piece.start..first + piece.end, piece.len());
            let (predictor, score) = (&mut predictor[piece.clone()], &mut score[piece.clone()]);
            let (deviance, curvature) =
                (&mut deviance[..length], kept.as_mut().map_or(&mut spare[..length], |all| &mut all[piece]));
            self.data.offset().inspect(|offset| kernels::add_scaled(predictor, 1.0, &offset[rows.clone()]));
            self.data.family().evaluate(
                &self.data.response[rows.clone()],
                predictor,
                RowTerms { deviance, score, curvature },
            );
            for (sum, terms) in sums.iter_mut().zip([deviance, score, curvature]).take(wanted) {
                self.weights().inspect(|weights| kernels::weigh(terms, &weights[rows.clone()]));
                *sum += kernels::sum(terms);
            }
        }
        sums
    }
}

/// Where the first of the loss's two `derivatives` in the intercept is zero.
pub(crate) fn intercept_root(
    mut intercept: f64,
    mut derivatives: impl FnMut(f64) -> Result<(f64, f64)>,
) -> Result<f64> {
    let (mut low, mut high, mut reach) = (f64::NEG_INFINITY, f64::INFINITY, 1.0_f64);
    for _ in 0..MOST_NULL_STEPS {
        let (gradient, curvature) = derivatives(intercept)?;
        let step = -gradient / curvature;
        *(if gradient < 0.0 { &mut low } else { &mut high }) = intercept;
        if step.abs() <= 1e-7 || high - low <= 1e-12 {
            return Ok(if step.abs() <= 1e-7 { intercept + step } else { intercept });
        }
        // Far from the root the curvature misleads, so steps double until they bracket it.
        let next = intercept + if step.abs() < 0.9 { step } else { reach.copysign(-gradient) };
        intercept = if low < next && next < high { next } else { 0.5 * (low + high) };
        reach *= 2.0;
    }
    Err(Error::Convergence("no intercept suits the offset; check that it is on the link's scale".into()))
}
