//! Linear coordinates in which a posterior is near the standard normal. They change a sampler's speed, never its
//! target, so a rough curvature will do where the true one is negative or has a kink.

use faer::Mat;

use super::rows::add_times;
use super::target::Target;
use crate::design::{Moments, Part, RowWeights};
use crate::likelihood::theta;
use crate::linalg::Cholesky;
use crate::mode::{Mode, dispersion_and_sigma};
use crate::threads::Watch;
use crate::{Error, Marginal, Result, kernels};

/// Beyond this many parameters a dense matrix costs more than it saves.
const MOST_DENSE: usize = 1000;
/// A pivot of a matrix with a unit diagonal is rounding below this.
const LEAST_PIVOT: f64 = 1e-15;

/// `position = centre + root·z`
pub(super) struct Whitening {
    pub centre: Vec<f64>,
    pub root: Root,
}

pub(super) enum Root {
    Dense(Mat<f64>),
    Diagonal(Vec<f64>),
}

impl Whitening {
    /// That of the Laplace approximation where there is one, and otherwise a diagonal one.
    pub fn of(target: &Target<'_>, watch: &Watch) -> Result<Self> {
        if target.priors.groups.is_empty() && target.dimension <= MOST_DENSE {
            match Mode::find(target.data, target.priors, watch).and_then(|mode| Self::at_mode(target, &mode, watch)) {
                Ok(Some(whitening)) => return Ok(whitening),
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                // A proper posterior can lack a mode, as when the columns fit a Gaussian response exactly.
                _ => {}
            }
        }
        Ok(Self::at_null(target))
    }

    fn at_mode(target: &Target<'_>, mode: &Mode, watch: &Watch) -> Result<Option<Self>> {
        let mut centre = mode.coef.clone();
        centre.extend(target.data.settings.intercept.then_some(mode.intercept));
        let (mut scale, mut scale_curvature) = (mode.scale, 0.0);
        if let Some(index) = target.scale_index() {
            centre.push(mode.scale.ln());
            (centre[index], scale_curvature) = log_scale_peak(target, &centre, index, watch)?;
            scale = centre[index].exp();
        }
        let mut precision = precision(target, mode, scale, watch)?;
        target.scale_index().inspect(|&index| precision[(index, index)] = scale_curvature);
        let size = target.dimension;
        let widths: Vec<f64> = (0..size).map(|j| precision[(j, j)].sqrt().recip()).collect();
        let inverse =
            Cholesky::new(size, LEAST_PIVOT, |i, j| precision[(i, j)] * widths[i] * widths[j]).inverse_lower();
        let root = Mat::from_fn(size, size, |i, j| widths[i] * inverse[(j, i)]);
        Ok(root.is_all_finite().then_some(Self { centre, root: Root::Dense(root) }))
    }

    /// Around the model with no columns, with every learned scale at a typical value.
    fn at_null(target: &Target<'_>) -> Self {
        let (data, priors, (intercept, scale)) = (target.data, target.priors, target.null);
        let (mut centre, mut widths) = (vec![0.0; target.dimension], vec![0.5; target.dimension]);
        let width = |prior: &Marginal| (target.information + bend(prior, prior.loc, scale)).sqrt().recip();
        for (column, prior) in priors.columns.iter().enumerate() {
            widths[column] = width(prior);
            centre[column] = prior.loc * bend(prior, prior.loc, scale) * widths[column].powi(2);
        }
        if data.settings.intercept {
            (centre[data.columns()], widths[data.columns()]) = (intercept, width(&priors.intercept));
        }
        target.scale_index().inspect(|&index| centre[index] = scale.ln());
        for (group, &start) in priors.groups.iter().zip(&target.group_starts) {
            group.columns.iter().for_each(|&column| (centre[column], widths[column]) = (0.0, 0.5));
            for (offset, prior) in std::iter::once(group.hyperprior.global()).chain(group.hyperprior.slab()).enumerate()
            {
                centre[start + offset] = prior.typical().ln();
            }
        }
        Self { centre, root: Root::Diagonal(widths) }
    }

    pub fn place(&self, z: &[f64], position: &mut [f64]) {
        position.copy_from_slice(&self.centre);
        match &self.root {
            Root::Dense(root) => add_times(position, root.as_ref(), z),
            Root::Diagonal(widths) => position.iter_mut().zip(z).zip(widths).for_each(|((x, z), w)| *x += z * w),
        }
    }

    /// Turns a gradient in the position into one in `z`.
    pub fn pull_back(&self, gradient: &[f64], out: &mut [f64]) {
        match &self.root {
            Root::Dense(root) => {
                out.fill(0.0);
                add_times(out, root.transpose(), gradient);
            }
            Root::Diagonal(widths) => kernels::standardise(out, gradient, 0.0, 1.0, Some(widths)),
        }
    }
}

/// The best logarithm of the scale and the curvature there, with the other coordinates held.
fn log_scale_peak(target: &Target<'_>, centre: &[f64], index: usize, watch: &Watch) -> Result<(f64, f64)> {
    const NUDGE: f64 = 0.01;
    let height = |log_scale: f64| {
        let mut position = centre.to_vec();
        position[index] = log_scale;
        target.log_density(&position, &mut vec![0.0; centre.len()], &mut target.workspace())
    };
    let peak = theta::climb(centre[index], (centre[index] - 30.0, centre[index] + 30.0), watch, height)?;
    let curvature = (2.0 * height(peak) - height(peak - NUDGE) - height(peak + NUDGE)) / (NUDGE * NUDGE);
    Ok((peak, curvature.max(0.1)))
}

/// The curvature of the log posterior in the effects, with room for the scale's.
fn precision(target: &Target<'_>, mode: &Mode, scale: f64, watch: &Watch) -> Result<Mat<f64>> {
    let (data, priors, count) = (target.data, target.priors, target.data.columns());
    let part = Part { rows: RowWeights::All(Some(&mode.rows.curvature)), origin: &data.scaling.centres };
    let moments = Moments::of(data.matrix(), &Vec::from_iter(0..count), &data.scaling.factors, part, watch)?;
    let extended = |mut values: Vec<f64>| {
        values.resize(target.effects, 1.0);
        values.resize(target.dimension, 0.0);
        values
    };
    let means = extended((0..count).map(|j| moments.mean_from(j, data.scaling.centres[j])).collect());
    let shift = extended(priors.intercept_shift.clone().unwrap_or_else(|| vec![0.0; count]));
    let intercept_bend = bend(&priors.intercept, priors.shifted_intercept(mode.intercept, &mode.coef), scale);
    let (dispersion, _) = dispersion_and_sigma(data.family(), scale);
    let mut precision = Mat::from_fn(target.dimension, target.dimension, |i, j| {
        let centred = if i < count && j < count { moments.products[(i, j)] } else { 0.0 };
        (centred + moments.weight * means[i] * means[j]) / dispersion + intercept_bend * shift[i] * shift[j]
    });
    for j in (0..count).filter(|&j| !priors.is_joint[j]) {
        precision[(j, j)] += bend(&priors.columns[j], mode.coef[j], scale);
    }
    for block in &priors.blocks {
        let (own, variance) = (block.precision(), block.scale_at(scale).powi(2));
        for (b, &j) in block.columns.iter().enumerate() {
            block.columns.iter().enumerate().for_each(|(a, &i)| precision[(i, j)] += own[(a, b)] / variance);
        }
    }
    Ok(precision)
}

/// A positive curvature for a prior at `b`. A Laplace counts as the normal with its variance.
fn bend(prior: &Marginal, b: f64, sigma: f64) -> f64 {
    let width = prior.scale_at(sigma);
    let (kink, bend) = prior.shape.touching((b - prior.loc) / width);
    (0.5 * kink * kink + bend) / (width * width)
}
