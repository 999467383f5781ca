//! The exact path of least angle regression, with criteria for choosing a knot.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::model::Data;
use crate::optimize::{Optimizer, Sample, Solution};
use crate::{Coefficients, Model, Names, PerColumn, Result, Solver};

/// A deviance under this share of the null model's is rounding.
const PERFECT: f64 = 1e-12;

/// What happens when a coefficient reaches zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LarsMethod {
    /// Its column leaves, which makes every point of the path a lasso solution.
    #[default]
    Lasso,
    /// It passes through: columns only ever enter.
    Lar,
}

/// The settings of [`Model::lars`]. The default is the lasso.
#[derive(Clone, Debug, Default)]
pub struct LarsSettings {
    /// Whether columns can leave.
    pub method: LarsMethod,
    /// The standard deviation of the noise in a row of weight one, for the criteria. By default it is estimated.
    pub sigma: Option<f64>,
}

/// Where the criteria's `sigma` came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SigmaSource {
    /// The settings.
    Given,
    /// `deviance / (n − df)` at the last knot, which is least squares.
    LeastSquares,
    /// Least squares leaves no residual, so `deviance / (n − df)` is taken at the knot with the least generalised
    /// cross-validation error, `deviance / (n − df)²`, among those with `df ≤ n/2`.
    Gcv,
}

/// The knots of a path, from the null model to alpha = 0. Between two knots the coefficients are linear in alpha.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lars {
    /// The columns.
    pub names: Names,
    /// Whether columns could leave.
    pub method: LarsMethod,
    /// The knots, in descending order.
    pub alphas: Vec<f64>,
    /// The coefficients at each knot, in the data's units.
    pub coefs: Coefficients,
    /// The intercept at each knot.
    pub intercepts: Vec<f64>,
    /// The columns that start to move at each knot. They are still zero there.
    pub entered: Vec<Vec<usize>>,
    /// The columns that come to rest at zero at each knot.
    pub left: Vec<Vec<usize>>,
    /// The nonzero coefficients at each knot, with the intercept.
    pub df: Vec<usize>,
    /// The weighted sum of squared residuals at each knot.
    pub deviances: Vec<f64>,
    /// Mallows's `deviance/σ² − n + 2·df`.
    pub cp: Vec<f64>,
    /// Minus twice the log-likelihood at `sigma`, plus `2·df`.
    pub aic: Vec<f64>,
    /// Minus twice the log-likelihood at `sigma`, plus `ln(n)·df`.
    pub bic: Vec<f64>,
    /// The standard deviation of the noise that the criteria assume.
    pub sigma: f64,
    /// How `sigma` was found.
    pub sigma_source: SigmaSource,
    /// The certificate at each knot. For [`LarsMethod::Lar`] it leaves out the conditions on the coefficients' signs.
    pub optimality: Vec<f64>,
}

impl Model {
    /// Every knot of a Gaussian model's lasso or least angle path.
    pub fn lars(&self, settings: &LarsSettings) -> Result<Lars> {
        let LarsSettings { method, sigma } = *settings;
        if let Some(sigma) = sigma {
            let is_usable = sigma > 0.0 && (sigma * sigma).is_normal();
            ensure!(
                is_usable,
                Model,
                "`sigma` is {sigma}; it must be positive and finite, or left out to be estimated"
            );
        }
        let design = self.design();
        self.answer_from_sums(30 + design.rows().min(design.columns()), move |data, watch| {
            let (sample, per_column) = (Sample::whole(data), PerColumn::default());
            let knots = Optimizer::whole(&sample, &per_column, Solver::Lars, false, watch)?.knots(method)?;
            Ok(Lars::new(data, method, sigma, knots))
        })
    }
}

impl Lars {
    fn new(data: &Data, method: LarsMethod, sigma: Option<f64>, knots: Vec<Solution>) -> Self {
        let df: Vec<usize> =
            knots.iter().map(|knot| knot.columns.len() + usize::from(data.settings.intercept)).collect();
        let deviances: Vec<f64> = knots.iter().map(|knot| knot.deviance).collect();
        let (variance, sigma_source) =
            sigma.map_or_else(|| noise_variance(data, &deviances, &df), |sigma| (sigma * sigma, SigmaSource::Given));
        let n = data.observations;
        let criterion = |constant: f64, price: f64| {
            deviances
                .iter()
                .zip(&df)
                .map(|(deviance, &df)| constant + deviance / variance + price * df as f64)
                .collect()
        };
        let normaliser = n * (std::f64::consts::TAU * variance).ln() - data.log_weights();
        let (entered, left) = changes(data.columns(), &knots);
        Self {
            names: data.design.names().clone(),
            method,
            alphas: knots.iter().map(|knot| knot.alpha).collect(),
            intercepts: knots.iter().map(|knot| knot.intercept).collect(),
            optimality: knots.iter().map(|knot| knot.optimality).collect(),
            coefs: Coefficients::new(data.columns(), knots),
            entered,
            left,
            cp: criterion(-n, 2.0),
            aic: criterion(normaliser, 2.0),
            bic: criterion(normaliser, n.ln()),
            df,
            deviances,
            sigma: variance.sqrt(),
            sigma_source,
        }
    }
}

fn noise_variance(data: &Data, deviances: &[f64], df: &[usize]) -> (f64, SigmaSource) {
    let (n, last) = (data.observations, df.len() - 1);
    let spare = |knot: usize| (n - df[knot] as f64).max(1.0);
    let is_tall = ((data.columns() + df[0]) as f64) < n;
    let (knot, source) = if is_tall || ((df[last] as f64) < n && deviances[last] > PERFECT * deviances[0]) {
        (last, SigmaSource::LeastSquares)
    } else {
        let error = |knot: &usize| deviances[*knot] / spare(*knot).powi(2);
        let small = (0..=last).filter(|&knot| 2.0 * df[knot] as f64 <= n);
        (small.min_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0), SigmaSource::Gcv)
    };
    // The floor keeps the criteria of a perfect fit finite.
    ((deviances[knot].max(PERFECT * deviances[0]) / spare(knot)).max(f64::MIN_POSITIVE), source)
}

/// The columns that enter and those that leave at each knot: each is zero there, and on one side of it only.
fn changes(columns: usize, knots: &[Solution]) -> (Vec<Vec<usize>>, Vec<Vec<usize>>) {
    let (mut entered, mut left) = (vec![Vec::new(); knots.len()], vec![Vec::new(); knots.len()]);
    let mut last_nonzero: Vec<Option<usize>> = vec![None; columns];
    for (index, knot) in knots.iter().enumerate() {
        for (column, _) in knot.entries() {
            match last_nonzero[column].replace(index) {
                Some(earlier) if earlier + 2 >= index => continue,
                Some(earlier) => left[earlier + 1].push(column),
                None => {}
            }
            entered[index.saturating_sub(1)].push(column);
        }
    }
    for (column, earlier) in last_nonzero.into_iter().enumerate() {
        if let Some(left) = earlier.and_then(|earlier| left.get_mut(earlier + 1)) {
            left.push(column);
        }
    }
    left.iter_mut().for_each(|columns| columns.sort_unstable());
    (entered, left)
}
