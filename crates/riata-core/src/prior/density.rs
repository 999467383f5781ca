//! The prior density of one parameter, to set beside its posterior.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::draw::Shared;
use super::{PriorsInUse, ScalePrior};

/// Draws of the unknown scales that a density is averaged over.
const SCALE_DRAWS: usize = 20_000;

impl PriorsInUse {
    /// The marginal prior density of a slope, per unit of its column, at some `points`; none if it is improper. A
    /// learned scale, or an unknown σ that the prior depends on, is averaged over by simulation.
    pub fn density(&self, column: usize, points: &[f64]) -> Option<Vec<f64>> {
        let marginal = self.per_unit.get(column).filter(|marginal| !marginal.is_flat())?;
        let sigma = self.sigma.filter(|_| marginal.per_sigma).unwrap_or(ScalePrior::Known(1.0));
        if sigma == ScalePrior::Flat {
            return None;
        }
        let group = self.groups.iter().find(|group| group.columns.contains(&column));
        let draws = if group.is_none() && sigma.known().is_some() { 1 } else { SCALE_DRAWS };
        let (mut densities, mut random) = (vec![0.0; points.len()], Xoshiro256PlusPlus::seed_from_u64(0));
        let constant = marginal.shape.log_density(0.0).value;
        for _ in 0..draws {
            let shared = group.map(|group| Shared::draw(&group.hyperprior, &mut random));
            let multiplier = shared.map_or(1.0, |shared| shared.multiplier(&mut random));
            let scale = marginal.scale * multiplier * sigma.draw(2.0, &mut random);
            for (density, point) in densities.iter_mut().zip(points) {
                let kernel = marginal.shape.log_kernel((point - marginal.loc) / scale).value;
                *density += (constant + kernel).exp() / (scale * draws as f64);
            }
        }
        Some(densities)
    }

    /// The same for σ or the dispersion, if that is unknown.
    pub fn scale_density(&self, points: &[f64]) -> Option<Vec<f64>> {
        let (prior, power) = self.sigma.map(|prior| (prior, 2.0)).or(self.dispersion.map(|prior| (prior, 1.0)))?;
        let density = |&point: &f64| if point > 0.0 { prior.log_density(point, power).value.exp() } else { 0.0 };
        (prior != ScalePrior::Flat && prior.known().is_none()).then(|| points.iter().map(density).collect())
    }
}
