//! Weighted least squares:
//!
//! ```text
//! minimise  Σ wᵢ·(yᵢ − offsetᵢ − intercept − xᵢᵀβ)²
//! ```
//!
//! and among the minimisers, the norm of the standardised coefficients. The normal equations from one pass are the
//! answer where they keep their digits; elsewhere they start a refinement. See Björck, *Numerical Methods for Least
//! Squares Problems* (1996), chapters 2 and 6.

mod influence;
mod reduced;
mod refine;
mod robust;

use std::f64::consts::TAU;

pub use influence::Influence;
pub use reduced::Reduced;
use refine::{Estimate, Misfit, Residuals};
pub use robust::Robust;

use crate::column_space::{ColumnSpace, Products, WELL_CONDITIONED};
use crate::error::ensure;
use crate::inference::Covariance;
use crate::model::Data;
use crate::optimize::{Accuracy, Penalty, Sample, Solution, Strength};
use crate::threads::Watch;
use crate::{Buffer, Fit, FitSettings, GaussianFigures, Inference, PerColumn, Reference, Result, kernels};

/// Up to this many stored values, refinement takes no time worth saving.
const ALWAYS_REFINED: usize = 100_000;
/// A mean square under this share of the sums that it is the difference of has lost too many digits.
const NEARLY_PERFECT: f64 = 1e-5;

/// A solved problem, with the rows still at hand.
struct LeastSquares<'a> {
    data: &'a Data,
    target: Buffer<f64>,
    space: ColumnSpace<'a>,
    estimate: Estimate,
    misfit: Misfit,
    null_misfit: Misfit,
}

/// The unpenalised fit of a Gaussian model.
pub(crate) fn fit(data: &Data, settings: &FitSettings, watch: &Watch) -> Result<Fit> {
    let chosen: Vec<usize> = (0..data.columns()).filter(|&j| settings.per_column.factor(j).is_finite()).collect();
    let solved = LeastSquares::solve(data, &chosen, watch)?;
    let solution = solved.solution(watch)?;
    let fit = Fit::new(data, &solution, settings.l1_ratio, solved.null_misfit.mean_square * data.total_weight);
    Ok(Fit { inference: Some(solved.inference(&fit, settings.robust, watch)?), ..fit })
}

/// The span of all columns, the coefficients of the independent ones in the data's units, and the mean squared residual.
pub(crate) fn project<'a>(data: &'a Data, watch: &Watch) -> Result<(ColumnSpace<'a>, Vec<f64>, f64)> {
    let solved = LeastSquares::solve(data, &Vec::from_iter(0..data.columns()), watch)?;
    Ok((solved.space, solved.estimate.coef.iter().map(|b| b.high).collect(), solved.misfit.mean_square))
}

impl<'a> LeastSquares<'a> {
    fn solve(data: &'a Data, chosen: &[usize], watch: &Watch) -> Result<Self> {
        let target = data.target();
        let (space, products) = ColumnSpace::of_model(data, chosen, Some(&target), watch)?;
        let residuals = Residuals::new(&space, &target);
        let (mut estimate, null_misfit) = match &products {
            Some(products) => (Estimate::null(&space, products.target_mean), summed_misfit(&space, products, &[])),
            None => {
                let mean = if data.settings.intercept { Sample::whole(data).mean(&target) } else { 0.0 };
                let estimate = Estimate::null(&space, mean);
                let misfit = residuals.misfit(&estimate, watch)?;
                (estimate, misfit)
            }
        };
        ensure!(
            (null_misfit.mean_square * data.total_weight).is_finite(),
            Data,
            "the response is too large to square and sum; divide it by a constant"
        );
        let (coef, _) = estimate.step(&space, &null_misfit);
        let is_large = data.matrix().stored_in_all().max(data.rows()) > ALWAYS_REFINED;
        let summed = products
            .filter(|_| is_large && space.magnification() <= WELL_CONDITIONED)
            .map(|products| summed_misfit(&space, &products, &coef))
            .filter(|misfit| {
                misfit.mean_square > NEARLY_PERFECT * (null_misfit.mean_square + kernels::dot(&coef, &coef))
            });
        let misfit = match summed {
            Some(misfit) => misfit,
            None => estimate.refine(&residuals, watch)?,
        };
        drop(residuals);
        Ok(Self { data, target, space, estimate, misfit, null_misfit })
    }

    fn solution(&self, watch: &Watch) -> Result<Solution> {
        let (mut intercept, mut coef) = (self.estimate.intercept.high, vec![0.0; self.data.columns()]);
        self.space.basis.columns.iter().zip(&self.estimate.coef).for_each(|(&j, b)| coef[j] = b.high);
        self.space.least_norm(&mut intercept, &mut coef, watch)?;
        let (columns, values) = (0..).zip(coef).filter(|(_, b)| *b != 0.0).unzip();
        let deviance = self.misfit.mean_square * self.data.total_weight;
        Solution { alpha: 0.0, intercept, columns, values, deviance, optimality: f64::NAN }
            .certified(self.optimality(), Accuracy::FIT)
    }

    fn optimality(&self) -> f64 {
        let (columns, mut null_gradient) = (&self.space.basis.columns, vec![0.0; self.data.columns()]);
        columns.iter().zip(&self.null_misfit.products).for_each(|(&j, product)| null_gradient[j] = -product);
        let noise = self.null_misfit.mean_square.sqrt();
        let penalty = Penalty::new(&PerColumn::default(), &self.data.scaling, &null_gradient, noise);
        let breach = |(&j, product): (&usize, &f64)| penalty.optimality(j, Strength::new(0.0, 1.0), 0.0, -product);
        columns.iter().zip(&self.misfit.products).map(breach).fold(0.0, f64::max)
    }

    fn residual_df(&self) -> f64 {
        self.data.observations - self.space.rank() as f64
    }

    /// The estimate of σ², or NaN if the fit leaves nothing to estimate it from.
    fn variance(&self) -> f64 {
        let df = self.residual_df();
        if df > 0.0 { self.misfit.mean_square * self.data.total_weight / df } else { f64::NAN }
    }

    fn inference(&self, fit: &Fit, robust: Option<Robust>, watch: &Watch) -> Result<Inference> {
        let (data, df, variance) = (self.data, self.residual_df(), self.variance());
        let (reference, count) = (Reference::StudentT(df), data.observations);
        let mut covariance = (df > 0.0).then(|| Covariance::new(&self.space, variance));
        let slopes = self.space.basis.columns.len();
        let r2 = if slopes == 0 { 0.0 } else { (1.0 - fit.deviance / fit.null_deviance).clamp(0.0, 1.0) };
        let mut overall = reference.test((fit.null_deviance - fit.deviance).max(0.0) / variance, slopes);
        if let Some((robust, covariance)) = robust.zip(covariance.as_mut()).filter(|_| variance > 0.0) {
            *covariance = self.sandwich(robust, watch)?;
            let factors = self.space.basis.columns.iter().map(|&j| data.scaling.factors[j]);
            let coef: Vec<f64> = self.estimate.coef.iter().zip(factors).map(|(b, factor)| b.high / factor).collect();
            overall = reference.test(covariance.wald(&Vec::from_iter(0..slopes), None, &coef), slopes);
        }
        let least_deviance = if df > 0.0 { fit.deviance } else { 0.0 };
        let log_likelihood = 0.5 * (data.log_weights() - count * ((TAU * least_deviance / count).ln() + 1.0));
        let gaussian = GaussianFigures {
            sigma: variance.sqrt(),
            r2,
            adjusted_r2: if df > 0.0 { 1.0 - (1.0 - r2) * (df + slopes as f64) / df } else { f64::NAN },
            overall: (slopes > 0 && df > 0.0).then_some(overall),
            robust,
        };
        let inference = Inference::new(fit, &data.design, &self.space, covariance, reference, (log_likelihood, 1));
        Ok(Inference { gaussian: Some(gaussian), ..inference })
    }
}

/// The misfit of coefficients of `Z`, from the sums alone. Those left out are zero.
fn summed_misfit(space: &ColumnSpace<'_>, products: &Products, coef: &[f64]) -> Misfit {
    let (columns, target) = (&space.basis.columns, space.columns.matrix.columns());
    let with_residuals = |j: usize| {
        products.get(target, j) - columns.iter().zip(coef).map(|(&i, b)| products.get(i, j) * b).sum::<f64>()
    };
    let products: Vec<f64> = columns.iter().map(|&j| with_residuals(j)).collect();
    Misfit { mean_square: with_residuals(target) - kernels::dot(coef, &products), mean: 0.0, products }
}
