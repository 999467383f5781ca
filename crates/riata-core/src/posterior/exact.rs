//! The exact posterior of a Gaussian model with normal or flat priors (Lindley and Smith 1972).
//!
//! Given σ the coefficients are normal and integrate out, which leaves
//!
//! ```text
//! ln p(y | σ)  =  −(n + per-σ priors)·ln σ  −  (minimum of the system + ln det of its precision)/2  +  constant
//! ```
//!
//! and one integral over σ for everything else.

use std::f64::consts::TAU;

use super::grid::{self, Grid};
use super::mixture::{Mixture, Nodes};
use super::root::{DEPENDENT, Root, Units};
use super::scale::ScalePosterior;
use super::system::{Axes, System};
use super::{Found, Source};
use crate::error::ensure;
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Names, Result, ScalePrior, kernels, linalg};

/// The system is solved again if the likeliest `ln σ` is farther than this from the reference.
const NEAR: f64 = 4.0;
const MOST_REFERENCES: usize = 12;

/// All that the posterior needs from its rows.
pub(super) struct Summary {
    units: Units,
    level: f64,
    root: Root,
    pub observations: f64,
    /// `Σ ln(prior weight)` over the observations.
    log_weights: f64,
    /// The length of residuals that joining roots may have left where there are none.
    rounding: f64,
}

/// The posterior of σ, as leave-one-out needs it.
pub(super) struct Noise {
    /// The power of `1/σ` in the likelihood and the priors.
    order: f64,
    pub grid: Option<Grid>,
}

impl Noise {
    /// The log density of `x = ln(σ/σ₀)`, up to a constant.
    pub fn log_density(&self, x: f64, sigma: f64, axes: &Axes, priors: &Resolved) -> f64 {
        priors.log_scale_density(sigma * x.exp()).value + (1.0 - self.order) * x - 0.5 * axes.deviance((-2.0 * x).exp())
    }
}

impl Summary {
    pub fn new(data: &Data, watch: &Watch) -> Result<Self> {
        Self::in_units(data, Units::of(data), Root::level(data), watch)
    }

    fn in_units(data: &Data, units: Units, level: f64, watch: &Watch) -> Result<Self> {
        Ok(Self {
            root: Root::of_response(data, &units, level, watch)?,
            units,
            level,
            observations: data.observations,
            log_weights: data.log_weights(),
            rounding: 0.0,
        })
    }

    /// With more rows taken in.
    pub fn with(&self, data: &Data, watch: &Watch) -> Result<Self> {
        Root::check_size(self.root.target.len() + data.rows(), data.columns())?;
        Root::check_room(data)?;
        let more = Self::in_units(data, self.units.clone(), self.level, watch)?;
        let root = self.root.joined(&more.root);
        let of_intercept = if self.units.has_intercept { root.rows.col(self.units.columns()).norm_l2() } else { 0.0 };
        let rounding = DEPENDENT * kernels::dot(&root.target, &root.target).sqrt()
            + 4.0 * f64::EPSILON * self.level.abs() * of_intercept;
        Ok(Self {
            root,
            rounding: if self.root.remainder + more.root.remainder > 0.0 { 0.0 } else { rounding },
            observations: self.observations + more.observations,
            log_weights: self.log_weights + more.log_weights,
            ..more
        })
    }

    /// A first guess at σ.
    fn guess(&self) -> f64 {
        let Root { target, remainder, .. } = &self.root;
        let spare = self.observations - target.len() as f64;
        let variances = [remainder / spare, kernels::dot(target, target) / self.observations];
        variances.into_iter().find(|variance| variance.is_normal()).unwrap_or(1.0).sqrt()
    }

    /// The order below which the moments of σ exist. Each flat prior uses up one observation.
    fn tail(&self, priors: &Resolved, flat: usize) -> Result<f64> {
        let (count, tail) = (self.observations, self.observations - flat as f64 + priors.scale_tail() - 1.0);
        ensure!(
            tail > 0.0,
            Model,
            "the posterior is improper: with {count} rows and {flat} flat priors on coefficients, too few rows are left \
             to bound σ under its flat prior; give `sigma` a proper prior or a value"
        );
        Ok(tail)
    }

    pub fn posterior(self, priors: Resolved, names: &Names, is_proper: bool, watch: &Watch) -> Result<Found> {
        let tail = self.tail(&priors, self.root.check_flat(&priors, &self.units, names)?)?;
        let system = System::new(&self.root, self.level, &priors, &self.units, watch)?;
        let mut noise = Noise { order: self.observations + system.per_sigma.target.len() as f64, grid: None };
        let (mut sigma, mut references) = (priors.scale.known().unwrap_or_else(|| self.guess()), 0);
        let (solved, axes, nodes, scale, log_integral) = loop {
            watch.check()?;
            let mut solved = system.solve(sigma)?;
            let axes = system.diagonalise(&mut solved)?;
            if priors.scale.known().is_some() {
                let log_density = -0.5 * axes.misfit;
                break (solved, axes, Nodes::known(), ScalePosterior::Known(sigma), log_density);
            }
            ensure!(
                axes.irreducible.sqrt() * sigma > self.rounding
                    || noise.order <= axes.seen().count() as f64
                    || matches!(priors.scale, ScalePrior::InverseGamma { .. }),
                Model,
                "the posterior is improper: the columns fit the response exactly with rows to spare, which drives σ to \
                 zero; give `sigma` a value, or an InverseGamma prior"
            );
            let log_density = |x: f64| noise.log_density(x, sigma, &axes, &priors);
            let peaks = grid::peaks(&log_density);
            references += 1;
            if let Some((mode, _)) = peaks.first().filter(|(mode, _)| mode.abs() > NEAR && references < MOST_REFERENCES)
            {
                sigma *= mode.exp();
                continue;
            }
            let grid = Grid::new(&log_density, &peaks, (tail.ceil() - 1.0).min(2.0))?;
            let scale = ScalePosterior::tabulated(sigma, &grid, tail, grid.tabulate(&log_density));
            let (nodes, log_integral) = (Nodes::of(&grid, tail), grid.log_integral + sigma.ln());
            noise.grid = Some(grid);
            break (solved, axes, nodes, scale, log_integral);
        };
        let constant = 0.5 * (self.log_weights - self.observations * TAU.ln() - solved.log_determinant);
        let log_evidence = constant + system.prior_volume - noise.order * sigma.ln() + log_integral;
        let (average, mut centre) = (nodes.average(&axes), solved.centre);
        linalg::add_columns(&mut centre, &solved.transform, average.iter().copied());
        let mixture = Mixture {
            units: self.units.clone(),
            centre: system.coefficients(&centre),
            coordinates: system.coordinates,
            transform: solved.transform,
            axes,
            average,
            sigma,
            nodes,
        };
        Ok(Found {
            mixture,
            scale,
            log_evidence: is_proper.then_some(log_evidence),
            source: Source::Exact(self.into(), noise, priors),
        })
    }
}
