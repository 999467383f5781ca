//! Independent proposals: two multivariate Student-t distributions with one centre and shape. The first is near
//! normal and does the work. The second is rare and has heavy tails, which bounds the importance weights of any
//! posterior with exponential tails (Hesterberg 1995).

use faer::Mat;
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};

use super::Random;
use super::rows::{add_times, set_product};
use super::target::{Target, Workspace};
use crate::kernels::{self, BATCH};
use crate::linalg::{self, Cholesky};

pub(super) const HEAVY_DF: f64 = 4.0;
const HEAVY_SHARE: f64 = 0.06;

#[derive(Clone)]
struct Component {
    df: f64,
    /// The squared scale times the degrees of freedom.
    spread: f64,
    /// The logarithm of its share times its normalising constant.
    log_height: f64,
    chi_squared: ChiSquared<f64>,
}

impl Component {
    fn new(share: f64, df: f64, spread: f64, size: f64) -> Option<Self> {
        let log_height =
            share.ln() + libm::lgamma(0.5 * (df + size)) - libm::lgamma(0.5 * df) - 0.5 * size * spread.ln();
        Some(Self { df, spread, log_height, chi_squared: ChiSquared::new(df).ok()? })
    }
}

/// `position = centre + root·u`, where the main component's `u` has unit variance.
#[derive(Clone)]
pub(super) struct Proposal {
    centre: Vec<f64>,
    root: Mat<f64>,
    components: [Component; 2],
}

/// Proposals, one a column.
pub(super) struct Batch {
    pub standard: Mat<f64>,
    pub positions: Mat<f64>,
    /// The log posterior less the log density of the proposal, up to a constant.
    pub log_weights: [f64; BATCH],
}

impl Batch {
    pub fn new(size: usize) -> Self {
        Self { standard: Mat::zeros(size, BATCH), positions: Mat::zeros(size, BATCH), log_weights: [0.0; BATCH] }
    }
}

impl Proposal {
    pub fn new(centre: Vec<f64>, root: Mat<f64>) -> Option<Self> {
        let size = centre.len() as f64;
        // Degrees of freedom in proportion to the dimension waste the same small share of proposals in any.
        let df = 3.0 * size + 8.0;
        let main = Component::new(1.0 - HEAVY_SHARE, df, df - 2.0, size)?;
        Some(Self { centre, root, components: [main, Component::new(HEAVY_SHARE, HEAVY_DF, 1.5 * HEAVY_DF, size)?] })
    }

    /// Draws a batch and weighs it.
    pub fn fill(&self, batch: &mut Batch, target: &Target<'_>, random: &mut Random, space: &mut Workspace) {
        let size = self.centre.len() as f64;
        for k in 0..BATCH {
            let component = &self.components[usize::from(random.random::<f64>() < HEAVY_SHARE)];
            let stretch = (component.spread / random.sample(component.chi_squared)).sqrt();
            let u = batch.standard.col_as_slice_mut(k);
            let mut squares = 0.0;
            for u in u {
                *u = stretch * random.sample::<f64, _>(StandardNormal);
                squares += *u * *u;
            }
            let log_density = |of: &Component| of.log_height - 0.5 * (of.df + size) * (1.0 + squares / of.spread).ln();
            let [main, heavy] = self.components.each_ref().map(log_density);
            batch.log_weights[k] = -main.max(heavy) - (1.0 + (-(main - heavy).abs()).exp()).ln();
        }
        set_product(batch.positions.as_mut(), self.root.as_ref(), batch.standard.as_ref());
        for k in 0..BATCH {
            batch.positions.col_as_slice_mut(k).iter_mut().zip(&self.centre).for_each(|(x, centre)| *x += centre);
        }
        for (log_weight, value) in batch.log_weights.iter_mut().zip(target.log_densities(&batch.positions, space)) {
            // A density overflows only where it is zero to any precision.
            *log_weight = if (*log_weight + value).is_finite() { *log_weight + value } else { f64::NEG_INFINITY };
        }
    }

    /// The proposal with the moments of these draws of `u`, under `shares` that sum to one. Each change is shrunk by
    /// the part of it that is noise (James and Stein 1961), since a covariance has many entries.
    pub fn refitted(&self, mut standard: Mat<f64>, shares: &[f64]) -> Option<Self> {
        let (size, noise) = (self.centre.len(), kernels::dot(shares, shares));
        let trusted = |squares: f64, entries: usize| (1.0 - noise * entries as f64 / squares).max(0.0);
        let mut mean = vec![0.0; size];
        add_times(&mut mean, standard.as_ref(), shares);
        for (k, share) in shares.iter().enumerate() {
            let root = share.sqrt();
            standard.col_as_slice_mut(k).iter_mut().zip(&mean).for_each(|(u, mean)| *u = (*u - mean) * root);
        }
        let mut covariance = linalg::product(standard.as_ref(), standard.transpose());
        let variance = (0..size).map(|j| covariance[(j, j)]).sum::<f64>() / size as f64;
        (0..size).for_each(|j| covariance[(j, j)] -= variance);
        let trust = trusted(covariance.squared_norm_l2() / (variance * variance), size * (size + 1));
        let entry = |i: usize, j: usize| trust * covariance[(i, j)] + if i == j { variance } else { 0.0 };
        let mut factor = Cholesky::new(size, 1e-6, entry);
        factor.zero_upper();

        let trust = trusted(kernels::dot(&mean, &mean) / variance, size);
        mean.iter_mut().for_each(|mean| *mean *= trust);
        let mut centre = self.centre.clone();
        add_times(&mut centre, self.root.as_ref(), &mean);
        let root = linalg::product(self.root.as_ref(), factor.lower());
        root.is_all_finite().then(|| Self { centre, root, components: self.components.clone() })
    }
}
