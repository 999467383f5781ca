//! The priors as normals whose variances are drawn: a column's is `(scale·τ)² / (ξ + τ²/c²)`, with `ξ` its own.
//!
//! The intercept's prior and multivariate normals tie parameters together, so they enter as extra rows of data.

use faer::Mat;
use rand::RngExt;
use rand_distr::Exp1;

use super::slice;
use crate::model::Data;
use crate::polya_gamma::inverse_gaussian;
use crate::prior::{Marginal, Resolved, Shape, gamma};
use crate::sampling::Random;
use crate::{kernels, linalg};

/// A group's `τ` and `c`. Without a slab, `c` is infinite.
#[derive(Clone, Copy)]
pub(super) struct Shared {
    pub global: f64,
    pub slab: f64,
}

impl Shared {
    /// `τ²/c²`
    pub fn floor(&self) -> f64 {
        (self.global / self.slab).powi(2)
    }

    /// Both times `factor`, which multiplies every variance of the group by its square.
    pub fn times(self, factor: f64) -> Self {
        Self { global: self.global * factor, slab: self.slab * factor }
    }
}

#[derive(Clone)]
pub(super) struct Scales {
    /// σ, or the dispersion.
    pub noise: f64,
    pub shared: Vec<Shared>,
}

#[derive(Clone)]
pub(super) struct State {
    /// The coefficients, then the intercept if there is one.
    pub theta: Vec<f64>,
    /// The `ξ` of each.
    pub local: Vec<f64>,
    pub scales: Scales,
}

pub(super) struct Mixture<'a> {
    pub priors: &'a Resolved,
    /// The columns that have a proper prior of their own.
    pub shrunk: Vec<usize>,
    pub group_of: Vec<Option<usize>>,
    /// A priori, `rowsᵀ·θ − targets` are independent normals.
    pub rows: Mat<f64>,
    pub targets: Vec<f64>,
}

impl<'a> Mixture<'a> {
    pub fn new(data: &Data, priors: &'a Resolved) -> Self {
        let columns = data.columns();
        let count = priors.is_joint.iter().filter(|&&is_joint| is_joint).count();
        let count = count + usize::from(!priors.intercept.is_flat());
        let (mut rows, mut targets) = (Mat::zeros(columns + usize::from(data.settings.intercept), count), Vec::new());
        for block in &priors.blocks {
            let (inverse, mut mean) = (block.factor.inverse_lower(), block.mean.clone());
            for (slot, &column) in block.columns.iter().enumerate() {
                (0..mean.len()).for_each(|row| rows[(column, targets.len() + row)] = inverse[(row, slot)]);
            }
            block.factor.forward(&mut mean);
            targets.extend(mean);
        }
        if !priors.intercept.is_flat() {
            let row = rows.col_as_slice_mut(count - 1);
            priors.intercept_shift.as_ref().inspect(|shift| row[..columns].copy_from_slice(shift));
            row[columns] = 1.0;
            targets.push(priors.intercept.loc);
        }
        let shrunk = (0..columns).filter(|&j| !priors.columns[j].is_flat() && !priors.is_joint[j]).collect();
        Self { priors, shrunk, group_of: priors.group_of_each(), rows, targets }
    }

    /// The number of coefficients, with the intercept.
    pub fn size(&self) -> usize {
        self.rows.nrows()
    }

    /// The coefficients, and the intercept or zero.
    pub fn split<'t>(&self, theta: &'t [f64]) -> (&'t [f64], f64) {
        let (coef, intercept) = theta.split_at(self.group_of.len());
        (coef, intercept.first().copied().unwrap_or(0.0))
    }

    pub fn is_horseshoe(&self, group: usize) -> bool {
        self.priors.groups[group].hyperprior.slab().is_some()
    }

    /// A column's prior at its group's `τ`, and the group's `τ²/c²`.
    fn marginal(&self, column: usize, scales: &Scales) -> (Marginal, f64) {
        let marginal = self.priors.columns[column];
        let shared = self.group_of[column].map(|group| scales.shared[group]);
        shared.map_or((marginal, 0.0), |it| (Marginal { scale: marginal.scale * it.global, ..marginal }, it.floor()))
    }

    /// The variance of a shrunk column whose `ξ` is `local`.
    pub fn variance(&self, column: usize, local: f64, scales: &Scales) -> f64 {
        let (marginal, floor) = self.marginal(column, scales);
        marginal.scale_at(scales.noise).powi(2) / (local + floor)
    }

    pub fn row_variances(&self, local: &[f64], noise: f64) -> impl Iterator<Item = f64> {
        let blocks = self.priors.blocks.iter();
        let joint = blocks.flat_map(move |block| block.columns.iter().map(move |_| block.scale_at(noise).powi(2)));
        let intercept = Some(self.priors.intercept).filter(|prior| !prior.is_flat());
        joint.chain(intercept.map(|prior| prior.scale_at(noise).powi(2) / local[self.size() - 1]))
    }

    /// Given the variances: adds the gradient of the log prior at `theta`, and returns its value.
    pub fn add_gradient(&self, theta: &[f64], local: &[f64], scales: &Scales, gradient: &mut [f64]) -> f64 {
        let mut sum = 0.0;
        for &j in &self.shrunk {
            let (gap, variance) = (self.priors.columns[j].loc - theta[j], self.variance(j, local[j], scales));
            gradient[j] += gap / variance;
            sum += gap * gap / variance + variance.ln();
        }
        for (index, variance) in self.row_variances(local, scales.noise).enumerate() {
            let row = self.rows.col_as_slice(index);
            let gap = self.targets[index] - kernels::dot(row, theta);
            kernels::add_scaled(gradient, gap / variance, row);
            sum += gap * gap / variance + variance.ln();
        }
        -0.5 * sum
    }

    /// Adds the prior's precision, given the variances.
    pub fn add_precision(&self, local: &[f64], scales: &Scales, precision: &mut Mat<f64>) {
        self.shrunk.iter().for_each(|&j| precision[(j, j)] += self.variance(j, local[j], scales).recip());
        let variances: Vec<f64> = self.row_variances(local, scales.noise).collect();
        let weighted = Mat::from_fn(self.size(), variances.len(), |j, row| self.rows[(j, row)] / variances[row]);
        linalg::add_product(precision.as_mut(), 1.0, weighted.as_ref(), self.rows.transpose());
    }

    /// The log prior of the intercept, the blocks and the shrunk `columns`. Every `ξ` but a horseshoe's is integrated
    /// out, so [`Mixture::draw_local`] must follow a move that uses this.
    pub fn log_prior(&self, columns: &[usize], theta: &[f64], local: &[f64], scales: &Scales) -> f64 {
        let (priors, noise, (coef, intercept)) = (self.priors, scales.noise, self.split(theta));
        let of_column = |&j: &usize| {
            let (mut marginal, floor) = self.marginal(j, scales);
            if self.group_of[j].is_some_and(|group| self.is_horseshoe(group)) {
                marginal.scale /= (local[j] + floor).sqrt();
            }
            marginal.log_density(coef[j], noise).value
        };
        priors.intercept.log_density(priors.shifted_intercept(intercept, coef), noise).value
            + priors.blocks.iter().map(|block| block.log_density(coef, noise).0).sum::<f64>()
            + columns.iter().map(of_column).sum::<f64>()
    }

    /// The log prior of a group's `ln τ` and `ln c`.
    pub fn log_shared(&self, group: usize, shared: Shared) -> f64 {
        let hyperprior = self.priors.groups[group].hyperprior;
        slice::of_logarithm(hyperprior.global(), shared.global)
            + hyperprior.slab().map_or(0.0, |slab| slice::of_logarithm(slab, shared.slab))
    }

    /// The log prior of the logarithm of σ or of the dispersion.
    pub fn log_noise(&self, noise: f64) -> f64 {
        self.priors.log_scale_density(noise).value + noise.ln()
    }

    /// Draws every `ξ` given the coefficients, and then what a horseshoe's columns share.
    pub fn draw_local(&self, state: &mut State, random: &mut Random) {
        let State { theta, local, scales } = state;
        let standard = |prior: &Marginal, value: f64| (value - prior.loc) / prior.scale_at(scales.noise);
        for &j in &self.shrunk {
            let (marginal, floor) = self.marginal(j, scales);
            let z = standard(&marginal, theta[j]);
            local[j] = match self.group_of[j] {
                Some(group) if self.is_horseshoe(group) => horseshoe_precision(local[j], z, floor, random),
                _ => precision(marginal.shape, z, random),
            };
        }
        if !self.priors.intercept.is_flat() {
            let (coef, intercept) = self.split(theta);
            let z = standard(&self.priors.intercept, self.priors.shifted_intercept(intercept, coef));
            local[coef.len()] = precision(self.priors.intercept.shape, z, random);
        }
        for group in (0..self.priors.groups.len()).filter(|&group| self.is_horseshoe(group)) {
            self.draw_horseshoe(group, state, random);
        }
    }

    /// `c` given the coefficients, then `τ` given every `τ·λ`: the updates that large coefficients do not slow.
    fn draw_horseshoe(&self, group: usize, State { theta, local, scales }: &mut State, random: &mut Random) {
        let (columns, noise) = (&self.priors.groups[group].columns, scales.noise);
        let squares: f64 = columns.iter().map(|&j| (theta[j] / self.priors.columns[j].scale_at(noise)).powi(2)).sum();
        let lambdas: Vec<f64> = columns.iter().map(|&j| local[j].recip()).collect();
        let shared = &mut scales.shared[group];
        shared.slab *= slice::factor(1.5, random, |factor| {
            let moved = Shared { slab: shared.slab * factor, ..*shared };
            0.5 * (log_sum(&lambdas, moved.floor()) - squares / moved.slab.powi(2)) + self.log_shared(group, moved)
        });
        let count = columns.len() as f64;
        let factor = slice::factor(5.0 / count.sqrt(), random, |factor| {
            let moved = Shared { global: shared.global * factor, ..*shared };
            self.log_shared(group, moved) - count * factor.ln() - log_sum(&lambdas, factor.powi(-2))
        });
        shared.global *= factor;
        columns.iter().for_each(|&j| local[j] *= factor * factor);
    }
}

/// `Σ ln(1 + factor·square)`. One logarithm serves sixteen terms, unless their product is out of range.
pub(super) fn log_sum(squares: &[f64], factor: f64) -> f64 {
    let of_chunk = |chunk: &[f64]| match chunk.iter().map(|square| 1.0 + factor * square).product::<f64>() {
        f64::INFINITY => chunk.iter().map(|square| (factor * square).ln_1p()).sum(),
        product => product.ln(),
    };
    squares.chunks(16).map(of_chunk).sum()
}

/// `ξ` given `z`, where `z` is normal with precision `ξ` and has this shape (Andrews and Mallows 1974).
fn precision(shape: Shape, z: f64, random: &mut Random) -> f64 {
    match shape {
        Shape::Flat | Shape::Normal => 1.0,
        Shape::StudentT(df) => 2.0 * gamma(0.5 * (df + 1.0), random) / (df + z * z),
        Shape::Laplace => inverse_gaussian(1.0, z.abs(), random),
        Shape::NormalLaplace(rate) => 1.0 + inverse_gaussian(rate, z.abs(), random),
    }
}

/// `ξ = 1/λ²` has density `exp(−ξz²/2) / (1 + ξ) · √(1 + floor/ξ)`. An auxiliary exponential gives a reversible step
/// for the first two factors (Makalic and Schmidt 2016), and Metropolis corrects for the slab's.
fn horseshoe_precision(local: f64, z: f64, floor: f64, random: &mut Random) -> f64 {
    let auxiliary = random.sample::<f64, _>(Exp1) / (1.0 + local);
    let proposal = random.sample::<f64, _>(Exp1) / (0.5 * z * z + auxiliary);
    let is_kept = random.random::<f64>().powi(2) * (local + floor) * proposal < (proposal + floor) * local;
    if is_kept { proposal } else { local }
}
