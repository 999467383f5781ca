//! The design, and the likelihood as a function of the linear predictor.

use faer::Mat;

use crate::design::{Moments, Part, RowWeights, Selection};
use crate::family::RowTerms;
use crate::likelihood::saturated::{Saturated, family_at};
use crate::mode::dispersion_and_sigma;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Result, kernels};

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

/// Any likelihood but the Gaussian, with each row's weighted terms at the last predictor given.
pub(super) struct Likelihood<'a> {
    data: &'a Data,
    saturated: Saturated,
    deviance: Vec<f64>,
    pub score: Vec<f64>,
    pub curvature: Vec<f64>,
}

impl<'a> Likelihood<'a> {
    pub fn new(data: &'a Data) -> Self {
        let zeros = || vec![0.0; data.rows()];
        Self { data, saturated: Saturated::new(data), deviance: zeros(), score: zeros(), curvature: zeros() }
    }

    /// The log-likelihood, less [`Likelihood::log_saturated`].
    pub fn log_likelihood(&mut self, predictor: &[f64], dispersion: f64) -> f64 {
        let (family, weights) = (family_at(self.data.family(), dispersion), self.data.weights());
        let terms = RowTerms { deviance: &mut self.deviance, score: &mut self.score, curvature: &mut self.curvature };
        family.evaluate(&self.data.response, predictor, terms);
        let precision = dispersion_and_sigma(family, dispersion).0.recip();
        for terms in [&mut self.deviance, &mut self.score, &mut self.curvature] {
            weights.inspect(|weights| kernels::weigh(terms, weights));
            if precision != 1.0 {
                terms.iter_mut().for_each(|term| *term *= precision);
            }
        }
        -0.5 * kernels::sum(&self.deviance)
    }

    /// The part of the log-likelihood that depends on the dispersion alone.
    pub fn log_saturated(&self, dispersion: f64) -> f64 {
        self.saturated.at(dispersion)
    }
}
