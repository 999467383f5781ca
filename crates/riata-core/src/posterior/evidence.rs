//! The normal prior whose scale makes the data likeliest: empirical Bayes, or type-II maximum likelihood (MacKay 1992).
//!
//! With slopes `N(0, τ²)` and a flat intercept the posterior mean is ridge regression with `λ = σ²/τ² = W·alpha`, and
//! over the eigenvalues `e` of `ZᵀWZ`, with `r` the response along their directions,
//!
//! ```text
//! −2·ln p(y | λ, σ)  =  (n − 1)·ln σ²  +  Σ ln(1 + e/λ)  +  (remainder + Σ r²/(1 + e/λ))/σ²  +  constant
//! ```

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::grid::{self, REACH};
use super::root::{Root, Units};
use crate::error::ensure;
use crate::model::Data;
use crate::threads::Watch;
use crate::{CvSettings, Family, Folds, Model, Result, kernels, linalg};

/// The settings of [`Model::evidence`].
#[derive(Clone, Debug)]
pub struct EvidenceSettings {
    /// The noise, if it is known. Otherwise it is chosen with the prior's scale.
    pub sigma: Option<f64>,
    /// How the cross-validation beside it holds out rows; by default each in turn.
    pub folds: Folds,
    /// Seeds the shuffle of those folds.
    pub seed: u64,
}

impl Default for EvidenceSettings {
    fn default() -> Self {
        Self { sigma: None, folds: Folds::LeaveOneOut, seed: 0 }
    }
}

/// One strength of ridge regression, as a penalty and as a prior.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shrinkage {
    /// The penalty, with `l1_ratio` 0.
    pub alpha: f64,
    /// The standard deviation of the normal prior with that mean: `sigma/√(W·alpha)`.
    pub scale: f64,
    /// The noise: as given, or the likeliest at this penalty.
    pub sigma: f64,
    /// The effective number of slopes.
    pub df: f64,
    /// The log evidence, less that of the model with no slopes.
    pub log_bayes_factor: f64,
}

/// The shrinkage that the evidence chooses, beside the one that cross-validation does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    /// Where the evidence is greatest. `alpha` is infinite if that is with no slopes, and zero if it is with no noise.
    pub best: Shrinkage,
    /// Where the held-out squared error is least.
    pub cv: Shrinkage,
    /// The number of folds behind `cv`; none for leave-one-out.
    pub folds: Option<usize>,
}

impl Model {
    /// For a Gaussian model, the scale of a normal prior on the standardised slopes that maximises the evidence, and the
    /// cross-validated ridge penalty, each in the other's terms too.
    pub fn evidence(&self, settings: &EvidenceSettings) -> Result<Evidence> {
        let (family, sigma) = (self.settings().family, settings.sigma);
        ensure!(
            family == Family::Gaussian,
            Model,
            "`evidence` is for the gaussian family, and this model is {}; use `cv`, or compare the `log_evidence` of \
             posteriors with `method` \"laplace\"",
            family.name()
        );
        let known = sigma.unwrap_or(1.0);
        ensure!((1e-150..=1e150).contains(&known), Model, "`sigma` is {known}; it must be positive and finite");
        Root::check_size(self.design().rows(), self.design().columns())?;
        let spectrum = self
            .answer(30, move |data, watch| Root::check_room(data).and_then(|()| Spectrum::new(data, sigma, watch)))?;
        let (folds, seed) = (settings.folds.clone(), settings.seed);
        let cv = self.cv(&CvSettings { l1_ratios: vec![0.0], folds, seed, ..CvSettings::default() })?;
        Ok(Evidence {
            best: spectrum.best(),
            cv: spectrum.at(cv.curve().alpha_min() * spectrum.weight),
            folds: cv.folds,
        })
    }
}

struct Spectrum {
    /// Each positive eigenvalue, ascending, with the square of the response along its direction.
    parts: Vec<(f64, f64)>,
    remainder: f64,
    /// The observations, less one for an intercept.
    count: f64,
    weight: f64,
    sigma: Option<f64>,
}

impl Spectrum {
    fn new(data: &Data, sigma: Option<f64>, watch: &Watch) -> Result<Self> {
        let units = Units::of(data);
        // The columns and the response are centred, so the intercept has nothing to take from them.
        let Root { rows, target, remainder } = Root::of_response(data, &units, Root::level(data), watch)?;
        let scaled = Mat::from_fn(target.len(), units.columns(), |i, j| rows[(i, j)] / units.scaling.penalised[j]);
        let (values, vectors) = linalg::eigen(linalg::product(scaled.as_ref(), scaled.transpose()).as_ref())?;
        let mut parts: Vec<(f64, f64)> =
            (0..values.len()).map(|k| (values[k], kernels::dot(vectors.col_as_slice(k), &target).powi(2))).collect();
        let unseen = values.partition_point(|&value| value <= 1e-14 * values[values.len() - 1]);
        let (left, whole) = (parts.drain(..unseen).map(|part| part.1).sum::<f64>(), kernels::dot(&target, &target));
        ensure!(
            !parts.is_empty() && remainder + whole > 0.0,
            Model,
            "`evidence` needs a response and at least one column that vary"
        );
        let remainder = remainder + if left > 1e-20 * whole { left } else { 0.0 };
        let count = data.observations - f64::from(units.has_intercept);
        Ok(Self { parts, remainder, count, weight: data.total_weight, sigma })
    }

    /// σ², and the log evidence up to a constant.
    fn profile(&self, lambda: f64) -> (f64, f64) {
        let misfit = self.remainder + self.parts.iter().map(|(e, square)| square / (1.0 + e / lambda)).sum::<f64>();
        let volume: f64 = self.parts.iter().map(|(e, _)| (e / lambda).ln_1p()).sum();
        let variance = self.sigma.map_or(misfit / self.count, |sigma| sigma * sigma);
        (variance, -0.5 * (self.count * variance.ln() + volume + misfit / variance))
    }

    fn at(&self, lambda: f64) -> Shrinkage {
        let (variance, log_evidence) = self.profile(lambda);
        Shrinkage {
            alpha: lambda / self.weight,
            scale: (variance / lambda).sqrt(),
            sigma: variance.sqrt(),
            df: self.parts.iter().map(|(e, _)| e / (e + lambda)).sum(),
            log_bayes_factor: log_evidence - self.profile(f64::INFINITY).1,
        }
    }

    fn best(&self) -> Shrinkage {
        let lambda = |x: f64| self.parts[self.parts.len() - 1].0 * (2.0 * x).exp();
        let peaks = grid::peaks(&|x| self.profile(lambda(x)).1);
        let best = self.at(peaks.first().map_or(f64::INFINITY, |peak| lambda(peak.0)));
        let (noiseless, rounding) = (self.at(lambda(-REACH)), 1e-12 * self.count);
        if best.log_bayes_factor <= rounding {
            self.at(f64::INFINITY)
        } else if self.sigma.is_none() && best.log_bayes_factor <= noiseless.log_bayes_factor + rounding {
            Shrinkage { alpha: 0.0, sigma: 0.0, ..noiseless }
        } else {
            best
        }
    }
}
