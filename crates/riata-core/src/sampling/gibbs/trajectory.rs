//! A short Hamiltonian trajectory under the true likelihood, given the priors' variances. With rare events
//! Gibbs steps are too small in every direction, and shifting and stretching mend only two.

use faer::Mat;
use rand::RngExt;

use super::likelihood::Columns;
use super::mixture::{Mixture, State};
use super::moves::Position;
use super::normals;
use super::tall::factored;
use crate::sampling::Random;
use crate::threads::Watch;
use crate::{Result, kernels};

/// A quarter turn, after which a normal posterior has forgotten its start.
const DURATION: f64 = 1.5;
const MOST_STEPS: f64 = 12.0;
const ACCEPTANCE: f64 = 0.8;
/// Warm-up sweeps between looks at the curvature.
const LOOK_EVERY: usize = 4;

pub(super) struct Trajectory {
    /// The likelihood's curvature, averaged over the warm-up. With the prior's precision it is the mass.
    curvature: Mat<f64>,
    step: f64,
    acceptance: f64,
}

impl Trajectory {
    /// With the curvature of rows whose predictors are known to about one unit.
    pub fn new(columns: &Columns<'_>, watch: &Watch) -> Result<Self> {
        Ok(Self { curvature: columns.gram(columns.data.weights(), watch)? * 0.25, step: 0.5, acceptance: ACCEPTANCE })
    }

    /// Learns from warm-up sweep number `sweep`.
    pub fn adapt(&mut self, sweep: usize, columns: &Columns<'_>, at: Position<'_, '_>, watch: &Watch) -> Result<()> {
        let rate = (8.0 / (8.0 + sweep as f64)).min(1.0);
        self.step = (self.step * (rate * (self.acceptance - ACCEPTANCE)).exp()).clamp(1e-3, 1.0);
        if sweep.is_multiple_of(LOOK_EVERY) {
            at.likelihood.log_likelihood(at.predictor, at.state.scales.noise);
            let share = (3.0 * rate).min(1.0);
            self.curvature =
                &self.curvature * (1.0 - share) + columns.gram(Some(&at.likelihood.curvature), watch)? * share;
        }
        Ok(())
    }

    pub fn apply(&mut self, columns: &Columns<'_>, mixture: &Mixture<'_>, at: Position<'_, '_>, random: &mut Random) {
        let State { theta, local, scales } = at.state;
        let mut mass = self.curvature.clone();
        mixture.add_precision(local, scales, &mut mass);
        let Some(mass) = factored(&mass) else { return };
        // The log density, and its gradient in the coordinates that the mass whitens.
        let mut evaluate = |theta: &[f64], predictor: &[f64]| {
            let log_likelihood = at.likelihood.log_likelihood(predictor, scales.noise);
            let mut force = columns.cross(&at.likelihood.score);
            let log_prior = mixture.add_gradient(theta, local, scales, &mut force);
            mass.forward(&mut force);
            (log_likelihood + log_prior, force)
        };
        let (mut moved, mut predictor) = (theta.clone(), Vec::new());
        let mut momentum = normals(theta.len(), random);
        let (mut height, mut force) = evaluate(theta, at.predictor);
        let start = height - 0.5 * kernels::dot(&momentum, &momentum);
        let steps = (DURATION / self.step).ceil().min(MOST_STEPS);
        let step = self.step.min(DURATION / steps) * random.random_range(0.7..1.3);
        for _ in 0..steps as usize {
            kernels::add_scaled(&mut momentum, 0.5 * step, &force);
            let mut velocity = momentum.clone();
            mass.backward(&mut velocity);
            kernels::add_scaled(&mut moved, step, &velocity);
            predictor = columns.predictor(&moved);
            (height, force) = evaluate(&moved, &predictor);
            kernels::add_scaled(&mut momentum, 0.5 * step, &force);
        }
        let gain = height - 0.5 * kernels::dot(&momentum, &momentum) - start;
        self.acceptance = if gain.is_nan() { 0.0 } else { gain.exp().min(1.0) };
        if random.random::<f64>() < self.acceptance {
            (*theta, *at.predictor) = (moved, predictor);
        }
    }
}
