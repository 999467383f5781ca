//! The Gaussian system, for every σ at once:
//!
//! ```text
//! minimise  ‖data residuals‖²/σ²  +  ‖residuals of per-σ priors‖²/σ²  +  ‖residuals of other priors‖²
//! ```
//!
//! QR solves it at a reference `σ₀`. One eigendecomposition then finds axes along which both its parts are diagonal:
//! the generalised singular value decomposition (Golub and Van Loan, *Matrix Computations*).

use faer::Mat;

use super::fold::Coordinates;
use super::root::{Root, Units, stacked};
use crate::error::ensure;
use crate::linalg::{self, Cholesky, Triangle};
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Result, kernels};

/// An axis to which the data give less than this share of its precision is one that they do not see.
const UNSEEN: f64 = 1e-14;

/// The rows of the system, in its coordinates.
pub(super) struct System {
    pub coordinates: Coordinates,
    /// The coefficients where all coordinates are zero.
    pub origin: Vec<f64>,
    pub data: Root,
    pub per_sigma: Root,
    pub fixed: Root,
    /// The log determinant of the priors' rows.
    pub prior_volume: f64,
}

/// The system solved at `sigma`: its coordinates are `centre + transform·u`, with `u` standard normal.
pub(super) struct Solved {
    pub sigma: f64,
    pub centre: Vec<f64>,
    pub transform: Mat<f64>,
    /// Of the precision matrix.
    pub log_determinant: f64,
}

/// With `t = σ₀²/σ²`, the `u` are independent with precisions `t·data + prior` and means `(t − 1)·pull` over those.
pub(super) struct Axes {
    pub data: Vec<f64>,
    /// `1 − data`, kept apart so that each has its digits.
    pub prior: Vec<f64>,
    pub pull: Vec<f64>,
    /// The first axes have `prior` zero, and so widen with σ without limit.
    pub unbounded: usize,
    /// The minimum at `σ₀`.
    pub misfit: f64,
    /// The part of it that no coefficients can remove, however small σ is.
    pub irreducible: f64,
}

impl System {
    /// `root` has its target measured from `level`, and `priors` are normal or flat.
    pub fn new(root: &Root, level: f64, priors: &Resolved, units: &Units, watch: &Watch) -> Result<Self> {
        let (coordinates, rows) = Coordinates::new(&root.rows, priors, watch)?;
        let mut origin: Vec<f64> = priors.columns.iter().map(|marginal| marginal.loc).collect();
        let data = Root { rows, target: root.residuals(&origin), remainder: root.remainder };
        origin.extend(units.has_intercept.then_some(level));
        let [fixed, per_sigma] = [false, true].map(|per_sigma| coordinates.prior_rows(priors, &origin, per_sigma));
        Ok(Self {
            coordinates,
            origin,
            data,
            prior_volume: fixed.1 + per_sigma.1,
            fixed: fixed.0,
            per_sigma: per_sigma.0,
        })
    }

    pub fn solve(&self, sigma: f64) -> Result<Solved> {
        let size = self.coordinates.count();
        let stack = stacked(&[(&self.data, sigma.recip()), (&self.per_sigma, sigma.recip()), (&self.fixed, 1.0)]);
        let mut lower = Triangle::of(stack).lower;
        let mut centre: Vec<f64> = lower.get(size, ..size).iter().copied().collect();
        lower.truncate(size, size);
        let factor = Cholesky::from_lower(lower);
        factor.backward(&mut centre);
        let log_determinant = factor.log_determinant();
        ensure!(
            log_determinant.is_finite() && centre.iter().all(|value| value.is_finite()),
            Model,
            "the priors' scales are too far from the data's to compute with; rescale the response, or use Flat()"
        );
        Ok(Solved { sigma, centre, transform: factor.inverse_lower().transpose().to_owned(), log_determinant })
    }

    /// Turns `solved` to the axes, and returns them.
    pub fn diagonalise(&self, solved: &mut Solved) -> Result<Axes> {
        let (size, scale) = (solved.centre.len(), solved.sigma.recip());
        let mut axes = Axes { unbounded: size - self.fixed.target.len(), ..Axes::plain(size) };
        let mut noisy = stacked(&[(&self.data, scale), (&self.per_sigma, scale)]);
        let target = noisy.col_as_slice(size).to_vec();
        noisy.truncate(target.len(), size);
        let noisy = Root { rows: noisy, target, remainder: self.data.remainder * scale * scale };
        let [noisy_residuals, fixed_residuals] = [&noisy, &self.fixed].map(|root| root.residuals(&solved.centre));
        let squares = kernels::dot(&noisy_residuals, &noisy_residuals);
        axes.misfit = noisy.remainder + squares + kernels::dot(&fixed_residuals, &fixed_residuals);
        if axes.unbounded < size {
            let whitened = linalg::product(self.fixed.rows.as_ref(), solved.transform.as_ref());
            let (_, vectors) = linalg::eigen(linalg::product(whitened.transpose(), whitened.as_ref()).as_ref())?;
            solved.transform = linalg::product(solved.transform.as_ref(), vectors.as_ref());
            let [of_data, of_prior] =
                [&noisy, &self.fixed].map(|root| linalg::product(root.rows.as_ref(), solved.transform.as_ref()));
            for k in axes.unbounded..size {
                // Whichever share is the smaller is measured, and the pull with it.
                let (of_data, of_prior) = (of_data.col_as_slice(k), of_prior.col_as_slice(k));
                let (data, prior) = (kernels::dot(of_data, of_data), kernels::dot(of_prior, of_prior));
                (axes.data[k], axes.prior[k], axes.pull[k]) = if prior < data {
                    (1.0 - prior, prior, -kernels::dot(of_prior, &fixed_residuals))
                } else if data > UNSEEN {
                    (data, 1.0 - data, kernels::dot(of_data, &noisy_residuals))
                } else {
                    (0.0, 1.0, 0.0)
                };
            }
        }
        let left = squares - axes.seen().map(|k| axes.pull[k].powi(2) / axes.data[k]).sum::<f64>();
        let rounding = 1e-10 * squares + 1e-28 * kernels::dot(&noisy.target, &noisy.target);
        let is_left = noisy.target.len() > axes.seen().count() && left > rounding;
        axes.irreducible = noisy.remainder + if is_left { left } else { 0.0 };
        Ok(axes)
    }

    /// The coefficients at some coordinates.
    pub fn coefficients(&self, coordinates: &[f64]) -> Vec<f64> {
        let moves = self.coordinates.expand(faer::ColRef::from_slice(coordinates).as_mat().to_owned());
        self.origin.iter().zip(moves.col_as_slice(0)).map(|(origin, change)| origin + change).collect()
    }
}

impl Axes {
    /// Axes that all widen with σ; with σ known, any whitened coordinates.
    pub fn plain(size: usize) -> Self {
        let zeros = vec![0.0; size];
        Self {
            data: vec![1.0; size],
            prior: zeros.clone(),
            pull: zeros,
            unbounded: size,
            misfit: 0.0,
            irreducible: 0.0,
        }
    }

    /// The axes that the data see.
    pub fn seen(&self) -> impl Iterator<Item = usize> {
        (0..self.data.len()).filter(|&k| self.data[k] > 0.0)
    }

    #[inline]
    pub fn variance(&self, k: usize, t: f64) -> f64 {
        (t * self.data[k] + self.prior[k]).recip()
    }

    #[inline]
    pub fn mean(&self, k: usize, t: f64) -> f64 {
        (t - 1.0) * self.pull[k] * self.variance(k, t)
    }

    /// The minimum at `t`, plus the log determinant of the precision of `u`. `t` lies within `1e±35`.
    pub fn deviance(&self, t: f64) -> f64 {
        let (mut reducible, mut log_determinant) = (0.0, self.unbounded as f64 * t.ln());
        // Eight precisions multiply without overflow, and share a logarithm.
        for piece in crate::threads::pieces(self.unbounded..self.data.len(), 8) {
            let mut product = 1.0;
            for k in piece.filter(|&k| self.data[k] > 0.0) {
                let precision = t * self.data[k] + self.prior[k];
                reducible += self.pull[k].powi(2) / (self.data[k] * precision);
                product *= precision;
            }
            log_determinant += product.ln();
        }
        self.misfit + (t - 1.0) * (self.irreducible + reducible) + log_determinant
    }
}
