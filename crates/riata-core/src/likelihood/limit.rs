//! The limit of a fit under separation.
//!
//! Along the separating direction the separated rows' loss falls to zero and no other row moves. So the infimum is the
//! fit to the overlapping rows alone, carried infinitely far along that direction (Geyer 2009).

use serde::{Deserialize, Serialize};

use crate::diagnose::separation::Separated;
use crate::model::Data;
use crate::optimize::{Sample, Solution, Unpenalised};
use crate::threads::Watch;
use crate::{Design, Fit, FitSettings, Result, Separation};

/// A separated fit: a finite part, plus infinitely much of `separation.direction`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limit {
    /// The finite part's intercept.
    pub intercept: f64,
    /// The finite part's coefficients, which fit the rows that are not separated.
    pub coef: Vec<f64>,
    /// The direction, and what diverges.
    pub separation: Separation,
    /// No product of the direction with a row that is not separated exceeded this.
    pub(crate) tolerance: f64,
}

impl Limit {
    /// Sends to ±infinity each finite predictor whose row the direction moves.
    pub(crate) fn apply(&self, new: &Design, predictors: &mut [f64]) {
        for (predictor, push) in predictors.iter_mut().zip(self.separation.pushes(new)) {
            if push.abs() > self.tolerance {
                *predictor += f64::INFINITY.copysign(push);
            }
        }
    }
}

/// `solve` fits the overlapping rows, if there are any.
pub(super) fn fit(
    data: &Data,
    settings: &FitSettings,
    found: Separated,
    watch: &Watch,
    solve: impl FnOnce(&Sample<'_>) -> Result<Fit>,
) -> Result<Fit> {
    let whole = Sample::whole(data);
    let null_deviance = 2.0 * Unpenalised::new(&whole, &settings.per_column, watch)?.null.loss * whole.total;
    let weight = |row: usize| if found.mask[row] { 0.0 } else { data.weights().map_or(1.0, |weights| weights[row]) };
    let weights: Vec<f64> = (0..data.rows()).map(weight).collect();
    let finite = weights.iter().any(|&weight| weight > 0.0).then(|| solve(&Sample::within(data, weights)));
    Ok(of(data, settings, found, finite.transpose()?, null_deviance))
}

/// From the fit to the overlapping rows, if there are any.
pub(crate) fn of(
    data: &Data,
    settings: &FitSettings,
    found: Separated,
    finite: Option<Fit>,
    null_deviance: f64,
) -> Fit {
    let mut fit = finite.unwrap_or_else(|| {
        let rest = |column: usize| {
            (column, 0f64.clamp(settings.per_column.bounds(column).0, settings.per_column.bounds(column).1))
        };
        let (columns, values) = (0..data.columns()).map(rest).map(|(column, b)| (column as u32, b)).unzip();
        let nothing =
            Solution { alpha: settings.alpha, intercept: 0.0, columns, values, deviance: 0.0, optimality: 0.0 };
        Fit::new(data, &nothing, settings.l1_ratio, null_deviance)
    });
    let tolerance = found.tolerance;
    let limit = Limit { intercept: fit.intercept, coef: fit.coef.clone(), separation: found.separation, tolerance };
    let signs = found.signs.into_iter().chain([found.intercept_sign]);
    for (estimate, sign) in fit.coef.iter_mut().chain([&mut fit.intercept]).zip(signs) {
        // Zero times infinity is NaN, which is what a coefficient of either sign should be.
        *estimate = sign.map_or(*estimate, |sign| f64::from(sign) * f64::INFINITY);
    }
    Fit { null_deviance, limit: Some(limit), ..fit }
}
