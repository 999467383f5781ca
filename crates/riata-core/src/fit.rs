//! One fit, and its predictions.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::model::Data;
use crate::optimize::{Accuracy, Optimizer, Sample, Solution, grid};
use crate::{Design, Family, Inference, Model, Names, PerColumn, Result, Robust, Solver, least_squares, threads};

/// The settings of [`Model::fit`]. The default has no penalty.
#[derive(Clone, Debug)]
pub struct FitSettings {
    /// The strength of the penalty.
    pub alpha: f64,
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso.
    pub l1_ratio: f64,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
    /// How to solve it.
    pub solver: Solver,
    /// Standard errors for least squares that hold when the noise varies from row to row.
    pub robust: Option<Robust>,
}

impl Default for FitSettings {
    fn default() -> Self {
        Self { alpha: 0.0, l1_ratio: 1.0, per_column: PerColumn::default(), solver: Solver::Auto, robust: None }
    }
}

impl FitSettings {
    /// An elastic net.
    pub fn penalised(alpha: f64, l1_ratio: f64) -> Self {
        Self { alpha, l1_ratio, ..Self::default() }
    }
}

/// The scale of a prediction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// The mean response.
    #[default]
    Response,
    /// The linear predictor.
    Link,
}

/// Coefficients in the data's units, with their certificate. It holds no data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    /// The columns.
    pub names: Names,
    /// One coefficient a column.
    pub coef: Vec<f64>,
    /// Zero if the model has none.
    pub intercept: f64,
    /// The strength of the penalty.
    pub alpha: f64,
    /// The lasso's share of the penalty.
    pub l1_ratio: f64,
    /// `Σ w·d`; for a Gaussian model, the weighted sum of squared residuals.
    pub deviance: f64,
    /// The deviance with no columns.
    pub null_deviance: f64,
    /// The largest breach of the optimality conditions, over the largest gradient at the null model.
    pub optimality: f64,
    /// The likelihood.
    pub family: Family,
    /// Rows of positive weight, with their repeats.
    pub observations: f64,
    /// The weighted standard deviation of each column, which makes coefficients comparable.
    pub deviations: Vec<f64>,
    /// Whether the model has an intercept.
    pub has_intercept: bool,
    /// Whether the model has an offset, which predictions then need too.
    pub has_offset: bool,
    /// Standard errors and tests, unless there is a penalty or a bound.
    pub inference: Option<Inference>,
}

impl Model {
    /// Minimises the objective at one penalty, to an optimality of 1e-7. With no penalty and no bounds, a Gaussian
    /// model gets least squares, as accurate as the data allow, with its [`Inference`].
    pub fn fit(&self, settings: &FitSettings) -> Result<Fit> {
        grid::check_alpha(settings.alpha)?;
        grid::check_l1_ratio(settings.l1_ratio)?;
        settings.per_column.check(self.design().names())?;
        if settings.alpha == 0.0 && !settings.per_column.is_bounded() && self.settings().family.is_quadratic() {
            let settings = settings.clone();
            return self.answer(30, move |data, watch| least_squares::fit(data, &settings, watch));
        }
        ensure!(
            settings.robust.is_none(),
            Model,
            "`robust` standard errors are for least squares: the gaussian family, with `alpha` = 0 and no bounds"
        );
        let FitSettings { alpha, l1_ratio, per_column, solver, .. } = settings.clone();
        self.answer(30, move |data, watch| {
            let sample = Sample::whole(data);
            let mut optimizer = Optimizer::whole(&sample, &per_column, solver, alpha * l1_ratio > 0.0, watch)?;
            let solutions = optimizer.solve(l1_ratio, &[alpha], Accuracy::FIT)?;
            Ok(Fit::new(data, &solutions[0], l1_ratio, optimizer.null_deviance()))
        })
    }
}

impl Fit {
    pub(crate) fn new(data: &Data, solution: &Solution, l1_ratio: f64, null_deviance: f64) -> Self {
        Self {
            names: data.design.names().clone(),
            coef: solution.dense(data.columns()),
            intercept: solution.intercept,
            alpha: solution.alpha,
            l1_ratio,
            deviance: solution.deviance,
            null_deviance,
            optimality: solution.optimality,
            family: data.family(),
            observations: data.observations,
            deviations: data.spread.variances.iter().map(|variance| variance.sqrt()).collect(),
            has_intercept: data.settings.intercept,
            has_offset: data.offset().is_some(),
            inference: None,
        }
    }

    /// One prediction for each row of `new`, whose columns are in the order of `names`.
    /// NaN or infinity in a column with a nonzero coefficient is an error.
    pub fn predict(&self, new: &Design, offset: Option<&[f64]>, scale: Scale) -> Result<Vec<f64>> {
        let (rows, columns, expected) = (new.rows(), new.columns(), self.coef.len());
        ensure!(columns == expected, Data, "the new data has {columns} columns but the fit has {expected}");
        ensure!(
            offset.is_some() || !self.has_offset,
            Data,
            "this fit has an offset; give `offset` for the new rows too"
        );
        let length = offset.map_or(rows, <[f64]>::len);
        ensure!(length == rows, Data, "`offset` has {length} values but there are {rows} rows; give one value a row");
        threads::sized(rows.saturating_mul(columns), || {
            let mut predictions = new.matrix.select(0..columns, |_| (0.0, 1.0)).product(self.intercept, &self.coef);
            if !predictions.iter().all(|prediction| prediction.is_finite()) {
                new.check_finite(0..columns)?;
            }
            for (row, prediction) in predictions.iter_mut().enumerate() {
                *prediction += offset.map_or(0.0, |offset| offset[row]);
                if scale == Scale::Response {
                    *prediction = self.family.mean(*prediction);
                }
            }
            Ok(predictions)
        })
    }
}
