//! The log posterior, up to a constant, in unbounded coordinates.
//!
//! A *position* holds the coefficients, the intercept, the logarithm of an unknown σ or dispersion, and then for each
//! group with a learned scale `ln τ` and a horseshoe's `ln c` and every `ln λ`. Densities include the Jacobians.
//!
//! A coefficient whose prior has a learned width `s` is held as `u`, where `b = loc + u·(1/s² + I)^(−1/2)` and `I` is
//! about what the data know of it. That is the non-centred form where the prior decides, and the centred form where
//! the data do (Papaspiliopoulos, Roberts and Sköld 2007), so that neither case makes a funnel.

use faer::Mat;

use super::Chain;
use super::log_likelihood::{Buffers, LogLikelihood};
use crate::kernels::{self, BATCH};
use crate::mode::dispersion_and_sigma;
use crate::model::Data;
use crate::optimize::{Null, Sample};
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Family, Group, Marginal, Result, ScalePrior, Shape};

/// A horseshoe's local scales are the sizes of Cauchy variates.
const LOCAL_SHAPE: Shape = Shape::StudentT(1.0);

pub(super) struct Target<'a> {
    pub data: &'a Data,
    pub priors: &'a Resolved,
    likelihood: LogLikelihood<'a>,
    /// The columns in no block and no group.
    alone: Vec<usize>,
    /// Where each group's `ln τ` is.
    pub group_starts: Vec<usize>,
    /// How many coefficients there are, the intercept included.
    pub effects: usize,
    pub dimension: usize,
    /// The intercept and the scale of the model with no columns.
    pub null: (f64, f64),
    /// What that model's likelihood knows of one coefficient.
    pub information: f64,
}

/// What one thread needs to evaluate a target without allocating.
pub(super) struct Workspace {
    buffers: Buffers,
    effects: Vec<f64>,
    /// For each column in a group.
    widths: Vec<Width>,
    whitened: Vec<f64>,
    unused_gradient: Vec<f64>,
    extras: Vec<f64>,
}

#[derive(Clone, Copy, Default)]
struct Width {
    /// The change in the coefficient for each unit of its coordinate.
    step: f64,
    /// That over the prior's width.
    ratio: f64,
    /// The share of the prior's precision that comes from `τ`, and not from a slab.
    global_share: f64,
}

impl<'a> Target<'a> {
    pub fn new(data: &'a Data, priors: &'a Resolved, watch: &Watch) -> Result<Self> {
        let known = priors.scale.known();
        let effects = data.columns() + usize::from(data.settings.intercept);
        let (mut dimension, mut is_alone) = (effects + usize::from(known.is_none()), vec![true; data.columns()]);
        let mut group_starts = Vec::new();
        for group in &priors.groups {
            group_starts.push(dimension);
            dimension += 1 + group.hyperprior.slab().map_or(0, |_| 1 + group.columns.len());
            group.columns.iter().for_each(|&column| is_alone[column] = false);
        }
        let null = Null::of(&Sample::whole(data), watch)?;
        let variance = 2.0 * null.loss * data.total_weight / data.observations;
        let scale = known.unwrap_or(match data.family() {
            Family::Gaussian if variance > 0.0 => variance.sqrt(),
            Family::Gamma if variance > 0.0 => variance,
            _ => 1.0,
        });
        Ok(Self {
            data,
            priors,
            likelihood: LogLikelihood::new(data, known.is_some(), watch)?,
            alone: (0..data.columns()).filter(|&column| is_alone[column] && !priors.is_joint[column]).collect(),
            group_starts,
            effects,
            dimension,
            null: (null.intercept, scale),
            information: null.curvature * data.total_weight / dispersion_and_sigma(data.family(), scale).0,
        })
    }

    /// About how many multiply-adds one value takes.
    pub fn cost(&self) -> usize {
        self.likelihood.cost() + 64 * self.dimension
    }

    /// How many rows a pass reads.
    pub fn distinct_rows(&self) -> usize {
        self.likelihood.rows.response.len()
    }

    pub fn workspace(&self) -> Workspace {
        Workspace {
            buffers: self.likelihood.buffers(),
            effects: vec![0.0; self.effects],
            widths: vec![Width::default(); self.data.columns()],
            whitened: vec![0.0; self.data.columns()],
            unused_gradient: vec![0.0; self.dimension],
            extras: Vec::new(),
        }
    }

    /// Where the logarithm of σ or of the dispersion is, if that is unknown.
    pub fn scale_index(&self) -> Option<usize> {
        self.priors.scale.known().is_none().then_some(self.effects)
    }

    fn scale(&self, position: &[f64]) -> f64 {
        self.priors.scale.known().unwrap_or_else(|| position[self.effects].exp())
    }

    /// The log posterior. Writes its gradient.
    pub fn log_density(&self, position: &[f64], gradient: &mut [f64], space: &mut Workspace) -> f64 {
        let scale = self.locate(position, space);
        let Workspace { effects, buffers, whitened, widths, .. } = space;
        let (mut value, slope) = self.likelihood.with_gradient(effects, scale, &mut gradient[..self.effects], buffers);
        gradient[self.effects..].fill(0.0);
        self.scale_index().inspect(|&index| gradient[index] = slope);
        value += self.add_fixed_priors(effects, scale, gradient, whitened);
        for (group, &start) in self.priors.groups.iter().zip(&self.group_starts) {
            value += self.add_group(group, start, position, widths, gradient);
        }
        value
    }

    /// The log posterior at a batch of positions, one a column, of a model with no learned scales.
    pub fn log_densities(&self, positions: &Mat<f64>, space: &mut Workspace) -> [f64; BATCH] {
        let scales = std::array::from_fn(|k| self.scale(positions.col_as_slice(k)));
        let mut values = self.likelihood.of_batch(positions.get(..self.effects, ..), &scales, &mut space.buffers);
        for (k, value) in values.iter_mut().enumerate() {
            let effects = &positions.col_as_slice(k)[..self.effects];
            *value += self.add_fixed_priors(effects, scales[k], &mut space.unused_gradient, &mut space.whitened);
        }
        values
    }

    /// Adds the draw at a position to a chain.
    pub fn keep(&self, position: &[f64], chain: &mut Chain, space: &mut Workspace) {
        let scale = self.locate(position, space);
        space.extras.clear();
        for (group, &start) in self.priors.groups.iter().zip(&self.group_starts) {
            space.extras.push(position[start].exp());
            space.extras.extend(group.hyperprior.slab().map(|_| position[start + 1].exp()));
        }
        let (coef, intercept) = space.effects.split_at(self.data.columns());
        chain.push(coef, intercept.first().copied().unwrap_or(0.0), scale, &space.extras);
    }

    /// Fills in the effects and widths at a position, and returns its scale.
    fn locate(&self, position: &[f64], space: &mut Workspace) -> f64 {
        let scale = self.scale(position);
        space.effects.copy_from_slice(&position[..self.effects]);
        // With more columns than rows, the others can make up for any one coefficient.
        let is_wide = self.data.columns() as f64 > self.data.observations;
        for (group, &start) in self.priors.groups.iter().zip(&self.group_starts) {
            let global = position[start].exp();
            let slab = group.hyperprior.slab().map(|_| position[start + 1].exp());
            for (member, &column) in group.columns.iter().enumerate() {
                let (multiplier, global_share) = slab.map_or((global, 1.0), |slab| {
                    let unbounded = global * position[start + 2 + member].exp();
                    let share = (1.0 + (unbounded / slab).powi(2)).recip();
                    (unbounded * share.sqrt(), share)
                });
                let prior = &self.priors.columns[column];
                let width = prior.scale_at(scale) * multiplier;
                let information = if is_wide || self.data.scaling.empty[column] { 0.0 } else { self.information };
                let ratio = (1.0 + information * width * width).sqrt().recip();
                space.widths[column] = Width { step: width * ratio, ratio, global_share };
                space.effects[column] = prior.loc + width * ratio * position[column];
            }
        }
        scale
    }

    /// The log density of the priors outside groups, the scale's included. Adds its gradient in the effects and in
    /// the scale's logarithm.
    fn add_fixed_priors(&self, effects: &[f64], scale: f64, gradient: &mut [f64], whitened: &mut [f64]) -> f64 {
        let (priors, columns) = (self.priors, self.data.columns());
        // Of the priors measured in units of σ: how many, and their derivative in ln σ through their arguments.
        let (mut value, mut per_sigma, mut stretch) = (0.0, 0.0, 0.0);
        let mut slope_of = |prior: &Marginal, b: f64| {
            let inverse = prior.scale_at(scale).recip();
            let z = (b - prior.loc) * inverse;
            let density = prior.shape.log_kernel(z);
            value += density.value;
            if prior.per_sigma {
                (per_sigma, stretch) = (per_sigma + 1.0, stretch - z * density.slope);
            }
            density.slope * inverse
        };
        for &column in &self.alone {
            gradient[column] += slope_of(&priors.columns[column], effects[column]);
        }
        if let Some(&intercept) = effects.get(columns) {
            let slope = slope_of(&priors.intercept, priors.shifted_intercept(intercept, &effects[..columns]));
            gradient[columns] += slope;
            if let Some(shift) = &priors.intercept_shift {
                kernels::add_scaled(&mut gradient[..columns], slope, shift);
            }
        }
        for block in &priors.blocks {
            let (z, width) = (&mut whitened[..block.columns.len()], block.scale_at(scale));
            for ((z, &column), mean) in z.iter_mut().zip(&block.columns).zip(&block.mean) {
                *z = (effects[column] - mean) / width;
            }
            block.factor.forward(z);
            let squares = kernels::dot(z, z);
            value -= 0.5 * squares;
            if block.per_sigma {
                (per_sigma, stretch) = (per_sigma + z.len() as f64, stretch + squares);
            }
            block.factor.backward(z);
            block.columns.iter().zip(z).for_each(|(&column, z)| gradient[column] -= *z / width);
        }
        if let Some(index) = self.scale_index() {
            let (density, order) = (priors.log_scale_density(scale), 1.0 - per_sigma);
            value += density.value + order * scale.ln();
            gradient[index] += density.slope * scale + order + stretch;
        }
        value
    }

    /// The log density of a group's coordinates. The gradient in its effects becomes that in its coordinates.
    fn add_group(&self, group: &Group, start: usize, position: &[f64], widths: &[Width], gradient: &mut [f64]) -> f64 {
        let of_logarithm = |prior: ScalePrior, index: usize, gradient: &mut [f64]| {
            let scale = position[index].exp();
            let density = prior.log_density(scale, 2.0);
            gradient[index] += density.slope * scale + 1.0;
            density.value + position[index]
        };
        let slab = group.hyperprior.slab();
        let mut value = of_logarithm(group.hyperprior.global(), start, gradient);
        value += slab.map_or(0.0, |slab| of_logarithm(slab, start + 1, gradient));
        for (member, &column) in group.columns.iter().enumerate() {
            let (prior, u) = (&self.priors.columns[column], position[column]);
            let Width { step, ratio, global_share } = widths[column];
            let (density, pull) = (prior.shape.log_kernel(ratio * u), gradient[column] * step);
            value += density.value + ratio.ln();
            gradient[column] = pull + density.slope * ratio;
            // The derivative in the logarithm of the prior's width.
            let widening = pull * u * ratio * ratio + (density.slope * ratio * u + 1.0) * (ratio * ratio - 1.0);
            gradient[start] += widening * global_share;
            if let Some(index) = self.scale_index().filter(|_| prior.per_sigma) {
                gradient[index] += widening;
            }
            if slab.is_some() {
                let (index, local) = (start + 2 + member, position[start + 2 + member].exp());
                let density = LOCAL_SHAPE.log_kernel(local);
                value += density.value + position[index];
                gradient[index] = density.slope * local + 1.0 + widening * global_share;
                gradient[start + 1] += widening * (1.0 - global_share);
            }
        }
        value
    }
}

#[cfg(test)]
mod tests;
