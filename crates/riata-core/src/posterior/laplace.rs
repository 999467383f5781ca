//! The Laplace approximation: the normal at the posterior mode whose precision is the observed Hessian of minus the log
//! posterior there (Tierney and Kadane 1986).
//!
//! An unknown σ or dispersion is nearly orthogonal to the coefficients (Cox and Reid 1987), so its logarithm gets a
//! normal of its own. That is fitted to its marginal posterior, with the coefficients integrated out by Laplace's
//! method, since the joint mode understates it as maximum likelihood does. The Hessian is taken at its centre.

use std::cell::OnceCell;
use std::f64::consts::TAU;

use faer::Mat;

use super::likelihood::{self, Likelihood, log_prior, row_terms};
use super::mixture::{Mixture, Nodes};
use super::root::{Root, Units};
use super::scale::ScalePosterior;
use super::system::{Axes, Solved, System};
use super::{Found, Source};
use crate::error::ensure;
use crate::likelihood::theta;
use crate::mode::Mode;
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Family, Marginal, Result, Shape, kernels, linalg, streamed};

/// How far the logarithm of the scale may move from the joint mode.
const FARTHEST: f64 = 30.0;
/// The step in that logarithm over which its curvature is measured.
const NUDGE: f64 = 0.01;

/// A mode, and what the normal at it is made from.
struct Peak<'a> {
    data: &'a Data,
    priors: &'a Resolved,
    units: Units,
    mode: Mode,
    rows: Rows<'a>,
    watch: &'a Watch,
}

/// Where the likelihood at the mode's coefficients comes from.
enum Rows<'a> {
    /// With their predictors, once those are needed.
    Held(&'a Likelihood, OnceCell<Vec<f64>>),
    Streamed(Box<streamed::Peak<'a>>),
}

pub(super) fn approximate(data: &Data, priors: Resolved, watch: &Watch) -> Result<Found> {
    let (mode, likelihood) = (Mode::find(data, &priors, watch)?, (!data.needs_passes()).then(|| Likelihood::new(data)));
    let rows = match &likelihood {
        Some(likelihood) => Rows::Held(likelihood, OnceCell::new()),
        None => Rows::Streamed(Box::new(streamed::Peak::new(data, &mode, watch))),
    };
    let peak = Peak { data, priors: &priors, units: Units::of(data), mode, rows, watch };
    let mode = &peak.mode;
    let mut root = peak.root(mode.scale)?;
    let (mut system, mut solved) = peak.normal(&root, mode.scale)?;
    let (mut scale, mut log_volume) = (ScalePosterior::Known(mode.scale), 0.0);
    if priors.scale.known().is_none() {
        let (median, spread) = peak.scale(effective_count(&system, &solved))?;
        if peak.bends_with_scale() {
            root = peak.root(median)?;
        }
        (system, solved) = peak.normal(&root, median)?;
        (scale, log_volume) = (ScalePosterior::LogNormal { median, spread }, (median * spread * TAU.sqrt()).ln());
    }
    let size = system.coordinates.count();
    // Folded coefficients were divided by their scales, and the directions left out have curvature one.
    let folded = system.coordinates.folds.iter().map(|fold| {
        let sigma = if fold.per_sigma { solved.sigma } else { 1.0 };
        let scales = fold.scales.iter().filter(|scale| **scale > 0.0);
        scales.map(|scale| (scale * sigma).ln()).sum::<f64>() - fold.range.len() as f64 * sigma.ln()
    });
    log_volume += folded.sum::<f64>() + 0.5 * (peak.units.size() as f64 * TAU.ln() - solved.log_determinant);
    let centre: Vec<f64> =
        mode.coef.iter().copied().chain(peak.units.has_intercept.then_some(mode.intercept)).collect();
    let median = scale.quantile(0.0);
    let log_evidence = peak.checked(peak.at(median)[0])? + log_prior(&priors, &centre, median) + log_volume;
    let mixture = Mixture {
        units: peak.units,
        centre,
        coordinates: system.coordinates,
        transform: solved.transform,
        axes: Axes::plain(size),
        average: vec![0.0; size],
        sigma: solved.sigma,
        nodes: Nodes::known(),
    };
    let log_evidence = priors.is_proper(data).then_some(log_evidence);
    Ok(Found { mixture, scale, log_evidence, source: Source::Laplace(likelihood, priors) })
}

/// How many coefficients have their precision from rows that scale with the noise.
fn effective_count(system: &System, solved: &Solved) -> f64 {
    let share = |root: &Root| linalg::product(root.rows.as_ref(), solved.transform.as_ref()).squared_norm_l2();
    (share(&system.data) + share(&system.per_sigma)) / (solved.sigma * solved.sigma)
}

impl Peak<'_> {
    /// Whether each scale is another likelihood, as a negative binomial's is.
    fn bends_with_scale(&self) -> bool {
        self.data.family() == Family::NegativeBinomial(None)
    }

    /// Of the Hessian of half the deviance.
    fn root(&self, scale: f64) -> Result<Root> {
        let curvature = match &self.rows {
            Rows::Streamed(rows) => {
                let (matrix, weights) = rows.curved_rows(scale)?;
                return Root::of_matrix(&matrix, &self.units, &weights, self.watch);
            }
            Rows::Held(..) if scale == self.mode.scale => &self.mode.rows.curvature,
            Rows::Held(_, predictor) => &row_terms(self.data, predictor.get_or_init(|| self.predictor()), scale).1,
        };
        Root::of_weights(self.data, &self.units, curvature, self.watch)
    }

    /// The log-likelihood at a scale, and the rows' curvature up to a constant factor.
    fn at(&self, scale: f64) -> [f64; 2] {
        match &self.rows {
            Rows::Streamed(rows) => rows.curve.at(scale.ln()),
            Rows::Held(likelihood, predictor) if self.bends_with_scale() => {
                let (deviance, curvature) = row_terms(self.data, predictor.get_or_init(|| self.predictor()), scale);
                [likelihood.at(scale, deviance), kernels::sum(&curvature)]
            }
            Rows::Held(likelihood, _) => {
                [likelihood.at(scale, self.mode.deviance), likelihood::dispersion(self.data.family(), scale).recip()]
            }
        }
    }

    /// `value`, unless a pass behind it failed.
    fn checked<T>(&self, value: T) -> Result<T> {
        if let Rows::Streamed(rows) = &self.rows { rows.curve.checked(value) } else { Ok(value) }
    }

    fn predictor(&self) -> Vec<f64> {
        let (data, mode) = (self.data, &self.mode);
        let mut predictor = data.scaling.select(data.matrix(), 0..data.columns()).product(mode.intercept, &mode.coef);
        data.offset().inspect(|offset| kernels::add_scaled(&mut predictor, 1.0, offset));
        predictor
    }

    /// The system whose precision is the Hessian, given the root of the deviance's part.
    fn normal(&self, root: &Root, scale: f64) -> Result<(System, Solved)> {
        let (columns, sigma) = (self.units.columns(), likelihood::dispersion(self.data.family(), scale).sqrt());
        let density = self.priors.log_density(self.mode.intercept, &self.mode.coef, sigma);
        let curvatures: Vec<f64> = density.curvature.into_iter().chain([density.intercept.curvature]).collect();
        // Each prior becomes the normal with its curvature. Where that is negative it is taken off afterwards.
        let mut tangent = self.priors.clone();
        for (marginal, &curvature) in tangent.columns.iter_mut().chain([&mut tangent.intercept]).zip(&curvatures) {
            if let Shape::StudentT(_) = marginal.shape {
                let scale = curvature.sqrt().recip() / if marginal.per_sigma { sigma } else { 1.0 };
                *marginal = if curvature > 0.0 {
                    Marginal { shape: Shape::Normal, scale, ..*marginal }
                } else {
                    Marginal::FLAT
                };
            }
        }
        let system = System::new(root, 0.0, &tangent, &self.units, self.watch)?;
        let mut solved = system.solve(sigma)?;
        let convex: Vec<usize> = (0..self.units.size()).filter(|&j| curvatures[j] < 0.0).collect();
        if !convex.is_empty() {
            let shift = |j: usize| self.priors.intercept_shift.as_ref().and_then(|shift| shift.get(j)).copied();
            let entry = |j: usize, k: usize| shift(k).filter(|_| j == columns).unwrap_or(f64::from(j == k));
            let rows = Mat::from_fn(convex.len(), self.units.size(), |i, k| {
                entry(convex[i], k) * (-curvatures[convex[i]]).sqrt()
            });
            let whitened = linalg::product(system.coordinates.reduce(rows).as_ref(), solved.transform.as_ref());
            let (values, vectors) = linalg::eigen(linalg::product(whitened.transpose(), whitened.as_ref()).as_ref())?;
            ensure!(
                values.iter().all(|&value| value < 1.0 - 1e-9),
                Model,
                "the Student-t or Cauchy priors leave the posterior with no curvature in some direction at the point \
                 found, so no normal approximates it; use Normal priors, or drop columns that nearly repeat others"
            );
            let turn = Mat::from_fn(values.len(), values.len(), |i, k| vectors[(i, k)] / (1.0 - values[k]).sqrt());
            solved.transform = linalg::product(solved.transform.as_ref(), turn.as_ref());
            solved.log_determinant += values.iter().map(|value| (-value).ln_1p()).sum::<f64>();
        }
        Ok((system, solved))
    }

    /// The median of σ or the dispersion, and the deviation of its logarithm.
    fn scale(&self, effective: f64) -> Result<(f64, f64)> {
        let (data, mode) = (self.data, &self.mode);
        let coefficients = [&mode.coef[..], &[mode.intercept]].concat();
        let log_marginal = |log_scale: f64| {
            let [log_likelihood, curvature] = self.at(log_scale.exp());
            log_likelihood + log_prior(self.priors, &coefficients, log_scale.exp()) + log_scale
                - 0.5 * effective * curvature.ln()
        };
        let start = mode.scale.ln();
        let centre = theta::climb(start, (start - FARTHEST, start + FARTHEST), self.watch, log_marginal)?;
        let bend = (2.0 * log_marginal(centre) - log_marginal(centre - NUDGE) - log_marginal(centre + NUDGE))
            / (NUDGE * NUDGE);
        let name = if data.family() == Family::Gaussian { "sigma" } else { "dispersion" };
        ensure!(
            self.checked(bend)? > 1e-2,
            Model,
            "the data say too little about `{name}` for a normal to approximate it; give it a value, or a narrower prior"
        );
        Ok((centre.exp(), bend.sqrt().recip()))
    }
}
