//! Standard errors, tests and intervals of an unpenalised fit, from its estimates, their covariance and a reference
//! distribution.

mod covariance;
mod intervals;
mod reference;
mod terms;

pub(crate) use covariance::Covariance;
pub use intervals::{CoefficientTable, Interval, Intervals};
pub use reference::{Reference, Test};
use serde::{Deserialize, Serialize};
pub use terms::TermTest;

use crate::column_space::{self, ColumnSpace};
use crate::error::ensure;
use crate::memory::require_memory;
use crate::{Dependency, Design, Fit, GlmFigures, Result, Robust, linalg};

/// A summary names the columns whose VIF is over this.
const NEARLY_COLLINEAR: f64 = 10.0;
/// The most coefficients whose covariance matrix is written out.
pub(crate) const LARGEST_COVARIANCE: usize = 20_000;

/// How sure an unpenalised fit is. Whatever the data cannot determine is NaN. It holds no data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inference {
    /// One standard error a column.
    pub stderr: Vec<f64>,
    /// NaN if the model has no intercept.
    pub intercept_stderr: f64,
    /// One two-sided p-value a column.
    pub pvalues: Vec<f64>,
    /// The distribution behind p-values and intervals.
    pub reference: Reference,
    /// The test of each term that adds to the rank, given all the others but those that contain it.
    pub terms: Vec<TermTest>,
    /// At the estimates, with every constant.
    pub log_likelihood: f64,
    /// Akaike's criterion. An estimated dispersion counts as a parameter.
    pub aic: f64,
    /// Schwarz's criterion.
    pub bic: f64,
    /// How many coefficients the data can tell apart, counting the intercept.
    pub rank: usize,
    /// The observations less the rank.
    pub residual_df: f64,
    /// How many columns add nothing to the others.
    pub redundant: usize,
    /// One for each of those columns. Where they have over 200,000 terms in all, later long ones are left out.
    pub dependencies: Vec<Dependency>,
    /// Each estimable column whose VIF is over 10, with that VIF, the largest first.
    pub inflated: Vec<(usize, f64)>,
    /// What only least squares has.
    pub gaussian: Option<GaussianFigures>,
    /// What only the other families have.
    pub glm: Option<GlmFigures>,
    pub(crate) covariance: Option<Covariance>,
}

/// The figures of a least-squares fit, as R's `summary.lm` defines them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GaussianFigures {
    /// The standard deviation of the noise in a row of weight one.
    pub sigma: f64,
    /// The share explained of the response less the offset: about its mean or, without an intercept, about zero.
    pub r2: f64,
    /// `r2`, adjusted for the degrees of freedom.
    pub adjusted_r2: f64,
    /// The F test that every slope is zero, if there are slopes and residual degrees of freedom.
    pub overall: Option<Test>,
    /// The kind of standard errors behind every test and interval, unless they are the classical ones.
    pub robust: Option<Robust>,
}

impl Inference {
    /// `covariance` is `None` where the dispersion is unknown. `likelihood` is the log-likelihood, and how many
    /// parameters it has besides the coefficients.
    pub(crate) fn new(
        fit: &Fit,
        design: &Design,
        space: &ColumnSpace<'_>,
        covariance: Option<Covariance>,
        reference: Reference,
        likelihood: (f64, usize),
    ) -> Self {
        let (redundancy, rank) = (&space.redundancy, space.rank());
        let (mut stderr, mut intercept_stderr, mut terms) = (vec![f64::NAN; fit.coef.len()], f64::NAN, Vec::new());
        if let Some(covariance) = &covariance {
            let loadings = covariance.loadings();
            for (slot, j) in covariance.independent().enumerate().filter(|&(_, j)| redundancy.estimable[j]) {
                stderr[j] = loadings.col(slot).norm_l2();
            }
            if redundancy.intercept_estimable {
                intercept_stderr = loadings.col(loadings.ncols() - 1).norm_l2();
            }
            terms = terms::tests(design, space, &fit.coef, covariance, reference);
        }
        let is_inflated = |(_, vif): &(usize, f64)| vif.is_finite() && *vif > NEARLY_COLLINEAR;
        let mut inflated: Vec<_> = space.inflation().into_iter().enumerate().filter(is_inflated).collect();
        inflated.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (log_likelihood, parameters) = (likelihood.0, (rank + likelihood.1) as f64);
        Self {
            pvalues: fit.coef.iter().zip(&stderr).map(|(b, stderr)| reference.pvalue(b / stderr)).collect(),
            stderr,
            intercept_stderr,
            reference,
            terms,
            log_likelihood,
            aic: 2.0 * (parameters - log_likelihood),
            bic: fit.observations.ln() * parameters - 2.0 * log_likelihood,
            rank,
            residual_df: fit.observations - rank as f64,
            redundant: redundancy.count,
            dependencies: redundancy.dependencies.clone(),
            inflated,
            gaussian: None,
            glm: None,
            covariance,
        }
    }
}

impl Fit {
    /// The covariance matrix of an unpenalised fit, row by row, with the intercept first if there is one. Rows and
    /// columns of coefficients that have no standard error are NaN.
    pub fn cov(&self) -> Result<Vec<f64>> {
        let (inference, first) = (self.inferred()?, usize::from(self.has_intercept));
        let size = first + self.coef.len();
        ensure!(
            size <= LARGEST_COVARIANCE,
            Model,
            "a covariance matrix of {size} coefficients is over the limit of {LARGEST_COVARIANCE}; use `stderr`"
        );
        require_memory([2, size, size], format_args!("a covariance matrix of {size} coefficients"), "use `stderr`")?;
        let mut cov = vec![f64::NAN; size * size];
        if let Some(covariance) = &inference.covariance {
            let slopes = covariance.independent().map(|j| (first + j, inference.stderr[j]));
            let places = slopes.chain([(0, inference.intercept_stderr)]).enumerate();
            let known: Vec<_> =
                places.filter(|(_, (_, stderr))| !stderr.is_nan()).map(|(i, (at, _))| (i, at)).collect();
            let loadings = covariance.loadings();
            let products = linalg::product(loadings.transpose(), loadings.as_ref());
            for &(i, row) in &known {
                known.iter().for_each(|&(k, column)| cov[row * size + column] = products[(i.max(k), i.min(k))]);
            }
        }
        Ok(cov)
    }

    /// What to warn of if an unpenalised fit's columns are exactly dependent.
    pub fn rank_warning(&self) -> Option<String> {
        let inference = self.inference.as_ref().filter(|inference| inference.redundant > 0)?;
        let (rank, count) = (inference.rank, inference.rank + inference.redundant);
        let equations = column_space::equations(&inference.dependencies, inference.redundant, &self.names);
        let cause = if count as f64 > self.observations {
            format!("there are more coefficients ({count}) than rows ({}), and the rank is {rank}", self.observations)
        } else {
            format!("the columns are exactly collinear (rank {rank} of {count})")
        };
        Some(format!(
            "{cause}: {equations}. Many coefficients fit equally well; these have the least norm, and those that the \
             data cannot determine have no standard error. Drop columns, as `prune` does, or fit with `alpha` above zero"
        ))
    }
}
