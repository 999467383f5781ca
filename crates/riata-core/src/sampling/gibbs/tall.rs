//! The coefficients given every variance, by their p × p precision. It is written about the present coefficients, so
//! that a close fit loses no digits.

use faer::{Mat, Side};

use super::likelihood::{Columns, Working};
use super::mixture::{Mixture, Scales, State};
use super::normals;
use crate::linalg::{self, Cholesky};
use crate::sampling::Random;
use crate::threads::Watch;
use crate::{Family, Result, kernels};

/// A Gaussian's residuals are computed anew once the terms that update their squares are this much larger.
const MOST_CANCELLATION: f64 = 1e5;

/// The factor of a matrix's lower triangle, if it is positive definite.
pub(super) fn factored(matrix: &Mat<f64>) -> Option<Cholesky> {
    matrix.llt(Side::Lower).ok().map(|llt| Cholesky::from_lower(llt.L().to_owned()))
}

/// The weighted sum of squared residuals at some coefficients, and minus half its gradient.
#[derive(Clone)]
struct Expansion {
    theta: Vec<f64>,
    squares: f64,
    gradient: Vec<f64>,
}

#[derive(Clone)]
pub(super) struct Tall {
    gram: Mat<f64>,
    /// The number of observations of a Gaussian model.
    observations: Option<f64>,
    present: Expansion,
    /// Where a Gaussian's residuals were last computed.
    anchor: Expansion,
}

impl Tall {
    pub fn new(columns: &Columns<'_>, size: usize, watch: &Watch) -> Result<Self> {
        let data = columns.data;
        let observations = (data.family() == Family::Gaussian).then_some(data.observations);
        let gram = if observations.is_some() { columns.gram(data.weights(), watch)? } else { Mat::new() };
        let unknown = Expansion { theta: vec![0.0; size], squares: f64::NAN, gradient: vec![0.0; size] };
        Ok(Self { gram, observations, present: unknown.clone(), anchor: unknown })
    }

    pub fn set_working(&mut self, columns: &Columns<'_>, working: &Working, watch: &Watch) -> Result<()> {
        self.gram = columns.gram(Some(&working.weights), watch)?;
        (self.present.squares, self.present.gradient) = (0.0, columns.cross(&working.pulls));
        Ok(())
    }

    /// Moves a Gaussian model to `theta`, seldom reading the data, and returns the sum of squared residuals.
    pub fn move_to(&mut self, columns: &Columns<'_>, theta: &[f64]) -> f64 {
        let back: Vec<f64> = self.anchor.theta.iter().zip(theta).map(|(anchor, theta)| anchor - theta).collect();
        let mut gradient = self.anchor.gradient.clone();
        linalg::add_columns(&mut gradient, &self.gram, back.iter().copied());
        let squares = self.anchor.squares + kernels::dot(&back, &self.anchor.gradient) + kernels::dot(&back, &gradient);
        let terms: f64 = back.iter().enumerate().map(|(j, step)| step * step * self.gram[(j, j)]).sum();
        if self.anchor.squares + terms < MOST_CANCELLATION * squares {
            self.present = Expansion { theta: theta.to_vec(), squares, gradient };
            return squares;
        }
        let fitted = columns.predictor(theta);
        let residuals: Vec<f64> = columns.data.response.iter().zip(fitted).map(|(y, fitted)| y - fitted).collect();
        let mut pulls = residuals.clone();
        columns.data.weights().inspect(|weights| kernels::multiply(&mut pulls, weights));
        let squares = kernels::dot(&pulls, &residuals);
        self.anchor = Expansion { theta: theta.to_vec(), squares, gradient: columns.cross(&pulls) };
        self.present = self.anchor.clone();
        squares
    }

    /// The precision's factor `L`, `L⁻¹` times the gradient, and the log density at the present coefficients.
    fn solve(&self, mixture: &Mixture<'_>, state: &State, scales: &Scales) -> Option<(Cholesky, Vec<f64>, f64)> {
        let weight = self.observations.map_or(1.0, |_| scales.noise.powi(-2));
        let mut precision = &self.gram * weight;
        mixture.add_precision(&state.local, scales, &mut precision);
        let mut gradient: Vec<f64> = self.present.gradient.iter().map(|slope| slope * weight).collect();
        let log_prior = mixture.add_gradient(&state.theta, &state.local, scales, &mut gradient);
        let factor = factored(&precision)?;
        factor.forward(&mut gradient);
        let log_likelihood = 0.5 * (self.observations.unwrap_or(0.0) * weight.ln() - weight * self.present.squares);
        Some((factor, gradient, log_prior + log_likelihood))
    }

    /// The log-likelihood of `scales`, with the coefficients integrated out.
    pub fn log_evidence(&self, mixture: &Mixture<'_>, state: &State, scales: &Scales) -> Option<f64> {
        let (factor, step, log_density) = self.solve(mixture, state, scales)?;
        Some(log_density + 0.5 * (kernels::dot(&step, &step) - factor.log_determinant()))
    }

    pub fn draw(&self, mixture: &Mixture<'_>, state: &State, random: &mut Random) -> Option<Vec<f64>> {
        let (factor, mut theta, _) = self.solve(mixture, state, &state.scales)?;
        kernels::add_scaled(&mut theta, 1.0, &normals(state.theta.len(), random));
        factor.backward(&mut theta);
        kernels::add_scaled(&mut theta, 1.0, &state.theta);
        Some(theta)
    }
}
