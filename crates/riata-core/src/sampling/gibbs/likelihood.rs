//! The likelihood of counts as a function of the linear predictor, and the weights that make it Gaussian.

use faer::Mat;

use crate::design::{Moments, Part, RowWeights, Selection};
use crate::family::RowTerms;
use crate::model::Data;
use crate::sampling::Random;
use crate::threads::Watch;
use crate::{Family, Result, kernels, polya_gamma};

/// The design as the sampler sees it: the solvers' columns, then ones if there is an intercept.
pub(super) struct Columns<'a> {
    pub data: &'a Data,
    pub selection: Selection<'a>,
}

impl<'a> Columns<'a> {
    pub fn new(data: &'a Data) -> Self {
        Self { data, selection: data.scaling.select(data.matrix(), 0..data.columns()) }
    }

    /// `Z·θ`
    pub fn product(&self, theta: &[f64]) -> Vec<f64> {
        let (coef, intercept) = theta.split_at(self.data.columns());
        self.selection.product(intercept.first().copied().unwrap_or(0.0), coef)
    }

    /// `Z·θ` plus the offset.
    pub fn predictor(&self, theta: &[f64]) -> Vec<f64> {
        let mut predictor = self.product(theta);
        self.data.offset().inspect(|offset| kernels::add_scaled(&mut predictor, 1.0, offset));
        predictor
    }

    /// `Zᵀ·vector`
    pub fn cross(&self, vector: &[f64]) -> Vec<f64> {
        let mut products = self.selection.cross(0..vector.len(), vector);
        products.extend(self.data.settings.intercept.then(|| kernels::sum(vector)));
        products
    }

    /// `Zᵀ·diag(weights)·Z`
    pub fn gram(&self, weights: Option<&[f64]>, watch: &Watch) -> Result<Mat<f64>> {
        let (data, count) = (self.data, self.data.columns());
        let part = Part { rows: RowWeights::All(weights), origin: &data.spread.means };
        let moments = Moments::of(data.matrix(), &Vec::from_iter(0..count), &data.scaling.factors, part, watch)?;
        let mut means: Vec<f64> = (0..count).map(|j| moments.mean_from(j, data.scaling.centres[j])).collect();
        means.extend(data.settings.intercept.then_some(1.0));
        let centred = |i: usize, j: usize| if i.max(j) < count { moments.products[(i, j)] } else { 0.0 };
        Ok(Mat::from_fn(means.len(), means.len(), |i, j| centred(i, j) + moments.weight * means[i] * means[j]))
    }
}

/// A Gaussian in the linear predictor, about its present value.
pub(super) struct Working {
    pub weights: Vec<f64>,
    /// The weights times the working residuals.
    pub pulls: Vec<f64>,
}

/// A binomial or negative binomial likelihood, with each row's weighted terms at the last predictor given.
pub(super) struct Counts<'a> {
    data: &'a Data,
    deviance: Vec<f64>,
    pub score: Vec<f64>,
    pub curvature: Vec<f64>,
}

impl<'a> Counts<'a> {
    pub fn new(data: &'a Data) -> Self {
        let zeros = || vec![0.0; data.rows()];
        Self { data, deviance: zeros(), score: zeros(), curvature: zeros() }
    }

    fn family(&self, dispersion: f64) -> Family {
        match self.data.family() {
            Family::NegativeBinomial(_) => Family::NegativeBinomial(Some(dispersion.recip())),
            family => family,
        }
    }

    /// The log-likelihood, less [`Counts::log_saturated`].
    pub fn log_likelihood(&mut self, predictor: &[f64], dispersion: f64) -> f64 {
        let family = self.family(dispersion);
        let terms = RowTerms { deviance: &mut self.deviance, score: &mut self.score, curvature: &mut self.curvature };
        family.evaluate(&self.data.response, predictor, terms);
        let Some(weights) = self.data.weights() else { return -0.5 * kernels::sum(&self.deviance) };
        kernels::multiply(&mut self.score, weights);
        kernels::multiply(&mut self.curvature, weights);
        -0.5 * kernels::dot(&self.deviance, weights)
    }

    /// The part of the log-likelihood that depends on the dispersion alone. `tally` has each response's weight.
    pub fn log_saturated(&self, tally: &[(f64, f64)], dispersion: f64) -> f64 {
        let family = self.family(dispersion);
        tally.iter().map(|&(count, weight)| family.saturated_log_likelihood(count, weight, 1.0)).sum()
    }

    /// A row's likelihood is `exp(aψ) / (1 + exp ψ)^b`. Given `ω ~ PG(b, ψ)` it is `exp((a − b/2)·ψ − ωψ²/2)`.
    pub fn augment(&self, predictor: &[f64], dispersion: f64, random: &mut Random) -> Working {
        let (response, weights, theta) = (&*self.data.response, self.data.weights(), self.family(dispersion).theta());
        let shift = theta.map_or(0.0, f64::ln);
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let parameters = |row| (weight(row) * theta.map_or(1.0, |theta| response[row] + theta), predictor[row] - shift);
        let mut omega = vec![0.0; predictor.len()];
        polya_gamma::fill(&mut omega, parameters, random);
        let pull = |row: usize| {
            let (shape, tilt) = parameters(row);
            weight(row) * response[row] - 0.5 * shape - omega[row] * tilt
        };
        Working { pulls: (0..predictor.len()).map(pull).collect(), weights: omega }
    }
}

/// The distinct responses, each with the weight of its rows.
pub(super) fn tally(data: &Data) -> Vec<(f64, f64)> {
    let weight = |row: usize| data.weights().map_or(1.0, |weights| weights[row]);
    let mut rows: Vec<(f64, f64)> = (0..data.rows()).map(|row| (data.response[row], weight(row))).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    rows.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.iter().map(|row| row.1).sum())).collect()
}
