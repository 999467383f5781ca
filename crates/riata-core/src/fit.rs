//! One fit, and its predictions.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::model::Data;
use crate::optimize::{Accuracy, Optimizer, Sample, Solution, grid};
use crate::threads::Watch;
use crate::{
    Design, Family, Inference, Limit, ModeFigures, Model, Names, PerColumn, Result, Robust, Solver, least_squares,
    likelihood, threads,
};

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
    /// Firth's correction of an unpenalised binomial or Poisson fit, which makes it finite under separation.
    pub firth: bool,
}

impl Default for FitSettings {
    fn default() -> Self {
        Self {
            alpha: 0.0,
            l1_ratio: 1.0,
            per_column: PerColumn::default(),
            solver: Solver::Auto,
            robust: None,
            firth: false,
        }
    }
}

impl FitSettings {
    /// Whether there is neither a penalty nor a bound.
    pub fn is_plain(&self) -> bool {
        self.alpha == 0.0 && !self.per_column.is_bounded()
    }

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
    /// Under separation, what makes up the infinite or undetermined coefficients.
    pub limit: Option<Limit>,
    /// For a posterior mode, its priors and its σ.
    pub mode: Option<ModeFigures>,
}

impl Model {
    /// Minimises the objective at one penalty, to an optimality of 1e-7. With no penalty and no bounds, this is
    /// least squares or maximum likelihood, with its [`Inference`].
    pub fn fit(&self, settings: &FitSettings) -> Result<Fit> {
        grid::check_alpha(settings.alpha)?;
        grid::check_l1_ratio(settings.l1_ratio)?;
        settings.per_column.check(self.design().names())?;
        let (is_plain, is_gaussian) = (settings.is_plain(), self.settings().family.is_quadratic());
        ensure!(
            settings.robust.is_none() || (is_plain && is_gaussian),
            Model,
            "`robust` standard errors are for least squares: the gaussian family, with `alpha` = 0 and no bounds"
        );
        ensure!(
            !settings.firth || (is_plain && matches!(self.settings().family, Family::Binomial(_) | Family::Poisson)),
            Model,
            "`firth` is for binomial and poisson models, with `alpha` = 0 and no bounds"
        );
        if settings.robust.is_some() {
            self.require_rows("`robust`")?;
        }
        let (settings, sums_suffice) = (settings.clone(), !is_plain && settings.solver == Solver::Auto);
        self.answer_by_solver(sums_suffice, if is_gaussian { 30 } else { 100 }, move |data, watch| {
            Fit::of(data, &settings, watch)
        })
    }
}

impl Fit {
    pub(crate) fn of(data: &Data, settings: &FitSettings, watch: &Watch) -> Result<Self> {
        match (data.family().is_quadratic(), settings.is_plain()) {
            (false, _) => likelihood::fit(data, settings, watch),
            (true, true) => least_squares::fit(data, settings, watch),
            (true, false) => Self::penalised(&Sample::whole(data), settings, watch),
        }
    }

    /// Rows that the sample leaves out still count in the objective's `W`.
    pub(crate) fn penalised(sample: &Sample<'_>, settings: &FitSettings, watch: &Watch) -> Result<Self> {
        let FitSettings { alpha, l1_ratio, ref per_column, solver, .. } = *settings;
        let mut optimizer = Optimizer::whole(sample, per_column, solver, alpha * l1_ratio > 0.0, watch)?;
        let solutions =
            optimizer.answer(l1_ratio, &[alpha * (sample.data.total_weight / sample.total)], Accuracy::FIT)?;
        Ok(Self { alpha, ..Self::new(sample.data, &solutions[0], l1_ratio, optimizer.null_deviance()) })
    }

    /// What to warn of if the fit is a limit under separation.
    pub fn separation_warning(&self) -> Option<String> {
        self.limit.as_ref()?.separation.warning()
    }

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
            limit: None,
            mode: None,
        }
    }

    /// One prediction for each row of `new`, whose columns are in the order of `names`.
    /// NaN or infinity in a column with a nonzero coefficient is an error.
    pub fn predict(&self, new: &Design, offset: Option<&[f64]>, scale: Scale) -> Result<Vec<f64>> {
        check_new_rows(new, offset, self.coef.len(), self.has_offset)?;
        let (rows, columns) = (new.rows(), new.columns());
        threads::sized(rows.saturating_mul(columns), || {
            let (intercept, coef) =
                self.limit.as_ref().map_or((self.intercept, &self.coef), |limit| (limit.intercept, &limit.coef));
            let mut predictions = new.matrix.select(0..columns, |_| (0.0, 1.0)).product(intercept, coef);
            if !predictions.iter().all(|prediction| prediction.is_finite()) {
                new.check_finite(0..columns)?;
            }
            if let Some(limit) = &self.limit {
                limit.apply(new, &mut predictions);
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

/// Refuses rows to predict that lack the `expected` columns, or an offset that the model has.
pub(crate) fn check_new_rows(new: &Design, offset: Option<&[f64]>, expected: usize, has_offset: bool) -> Result<()> {
    let (rows, columns) = (new.rows(), new.columns());
    ensure!(columns == expected, Data, "the new data has {columns} columns but the fit has {expected}");
    ensure!(offset.is_some() || !has_offset, Data, "this fit has an offset; give `offset` for the new rows too");
    let length = offset.map_or(rows, <[f64]>::len);
    ensure!(length == rows, Data, "`offset` has {length} values but there are {rows} rows; give one value a row");
    Ok(())
}

/// Refuses prior weights of rows to predict, unless each row has a positive one.
pub(crate) fn check_new_weights(weights: Option<&[f64]>, rows: usize) -> Result<()> {
    let Some(weights) = weights else { return Ok(()) };
    let length = weights.len();
    ensure!(length == rows, Data, "`weights` has {length} values but there are {rows} rows; give one value a row");
    for (row, &weight) in weights.iter().enumerate() {
        let is_valid = weight > 0.0 && weight.is_finite();
        ensure!(is_valid, Data, "`weights` is {weight} in row {row} (counting from 0); it must be positive and finite");
    }
    Ok(())
}
