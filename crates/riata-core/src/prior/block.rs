//! A multivariate normal prior on some columns.

use std::f64::consts::TAU;

use faer::{Mat, Side};

use super::Marginal;
use crate::error::ensure;
use crate::linalg::{self, Cholesky};
use crate::{Error, Result, kernels};

/// The least share of a coefficient's variance that those before it may leave: less is rounding.
const LEAST_PIVOT: f64 = 1e-14;

/// `N(mean, L·Lᵀ)`, or `N(mean, σ²·L·Lᵀ)`, in the solvers' units.
#[derive(Clone)]
pub(crate) struct Block {
    pub columns: Vec<usize>,
    pub mean: Vec<f64>,
    /// `L`, with zeros above its diagonal.
    pub factor: Cholesky,
    pub per_sigma: bool,
}

impl Block {
    /// `members` pairs rows of `cov`, which gives the correlations, with columns, whose `marginals` give the rest.
    pub(super) fn new(
        cov: &[Vec<f64>],
        members: &[(usize, usize)],
        marginals: &[Marginal],
        what: &str,
    ) -> Result<Self> {
        let size = members.len();
        let correlation = Mat::from_fn(size, size, |i, j| {
            let (i, j) = (members[i].0, members[j].0);
            cov[i][j] / cov[i][i].sqrt() / cov[j][j].sqrt()
        });
        ensure!(
            (0..size).all(|i| (0..i).all(|j| (correlation[(i, j)] - correlation[(j, i)]).abs() <= 1e-8)),
            Model,
            "`cov` of {what} is not symmetric, or not finite; give a covariance matrix"
        );
        let factored = correlation.llt(Side::Lower).ok();
        let factored = factored.filter(|llt| (0..size).all(|j| llt.L()[(j, j)].powi(2) > LEAST_PIVOT));
        let factored = factored.ok_or_else(|| {
            Error::Model(format!(
                "`cov` of {what} is not positive definite; every combination of coefficients needs a positive variance"
            ))
        })?;
        let columns: Vec<usize> = members.iter().map(|member| member.1).collect();
        let entry = |i: usize, j: usize| if j <= i { factored.L()[(i, j)] * marginals[columns[i]].scale } else { 0.0 };
        Ok(Self {
            mean: columns.iter().map(|&column| marginals[column].loc).collect(),
            factor: Cholesky::from_lower(Mat::from_fn(size, size, entry)),
            per_sigma: marginals[columns[0]].per_sigma,
            columns,
        })
    }

    /// What multiplies `L` when the noise is `sigma`.
    pub fn scale_at(&self, sigma: f64) -> f64 {
        if self.per_sigma { sigma } else { 1.0 }
    }

    /// `(L·Lᵀ)⁻¹`
    pub fn precision(&self) -> Mat<f64> {
        let inverse = self.factor.inverse_lower();
        linalg::product(inverse.transpose(), inverse.as_ref())
    }

    /// The log density at `coef`, which has every column, and its gradient over the block's.
    pub fn log_density(&self, coef: &[f64], sigma: f64) -> (f64, Vec<f64>) {
        let scale = self.scale_at(sigma);
        let mut pull: Vec<f64> =
            self.columns.iter().zip(&self.mean).map(|(&j, mean)| (mean - coef[j]) / scale).collect();
        self.factor.forward(&mut pull);
        let volume = self.factor.log_determinant() + pull.len() as f64 * (TAU * scale * scale).ln();
        let value = -0.5 * (kernels::dot(&pull, &pull) + volume);
        self.factor.backward(&mut pull);
        (value, pull.into_iter().map(|pull| pull / scale).collect())
    }
}
