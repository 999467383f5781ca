//! Intervals for coefficients, and for new rows.

use serde::{Deserialize, Serialize};

use super::Inference;
use crate::fit::check_new_weights;
use crate::{Design, Error, Fit, Result, Scale, threads};

/// Columns of equal length, with the intercept's row first if there is one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CoefficientTable {
    /// `Intercept`, and the columns.
    pub names: Vec<String>,
    /// The coefficient, or its exponential.
    pub estimate: Vec<f64>,
    /// The standard error of the coefficient, never of its exponential.
    pub stderr: Vec<f64>,
    /// The coefficient over its standard error: t or z, as [`Inference::reference`] says.
    pub statistic: Vec<f64>,
    /// Two-sided.
    pub pvalue: Vec<f64>,
    /// The lower end of the estimate's confidence interval.
    pub lower: Vec<f64>,
    /// Its upper end.
    pub upper: Vec<f64>,
}

/// What an interval is to cover.
#[derive(Clone, Copy, Debug)]
pub enum Interval<'a> {
    /// The mean response, or the linear predictor.
    Confidence(Scale),
    /// A new Gaussian observation, with these prior weights or with weight one.
    Prediction(Option<&'a [f64]>),
}

/// One value a row. All but `mean` are NaN where the data cannot determine the row's prediction.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Intervals {
    /// The prediction.
    pub mean: Vec<f64>,
    /// The standard error of the linear predictor, together with the noise for a new observation.
    pub sd: Vec<f64>,
    /// The lower end of the interval.
    pub lower: Vec<f64>,
    /// Its upper end.
    pub upper: Vec<f64>,
}

impl Fit {
    /// The inference of an unpenalised fit, or an error that says why there is none.
    pub fn inferred(&self) -> Result<&Inference> {
        let reason = "a fit with a penalty, priors or bounds has no standard errors, intervals or p-values: they would be \
                      wrong; fit without them, or use a posterior";
        self.inference.as_ref().ok_or_else(|| Error::Model(reason.into()))
    }

    /// Each coefficient with its test, and its confidence interval at `level`. `exponentiate` turns the estimates and
    /// intervals into ratios, such as odds ratios.
    pub fn table(&self, level: f64, exponentiate: bool) -> Result<CoefficientTable> {
        let inference = self.inferred()?;
        let critical = inference.reference.critical(level)?;
        let shown = |value: f64| if exponentiate { value.exp() } else { value };
        let intercept =
            self.has_intercept.then(|| ("Intercept".into(), (&self.intercept, &inference.intercept_stderr)));
        let slopes = self.names.iter().zip(self.coef.iter().zip(&inference.stderr));
        let mut table = CoefficientTable::default();
        for (name, (&estimate, &stderr)) in intercept.into_iter().chain(slopes) {
            table.names.push(name.into_owned());
            table.estimate.push(shown(estimate));
            table.stderr.push(stderr);
            table.statistic.push(estimate / stderr);
            table.pvalue.push(inference.reference.pvalue(estimate / stderr));
            table.lower.push(shown(estimate - critical * stderr));
            table.upper.push(shown(estimate + critical * stderr));
        }
        Ok(table)
    }

    /// An interval at `level` for each row of `new`, which is given as to [`Fit::predict`].
    pub fn intervals(&self, new: &Design, offset: Option<&[f64]>, kind: Interval<'_>, level: f64) -> Result<Intervals> {
        let (inference, rows) = (self.inferred()?, new.rows());
        let critical = inference.reference.critical(level)?;
        let predictors = self.predict(new, offset, Scale::Link)?;
        let mut sd = match &inference.covariance {
            Some(covariance) => {
                let work = rows.saturating_mul(new.columns() + inference.rank * inference.rank / 8);
                threads::sized(work, || Ok(covariance.errors(&new.matrix)))?
            }
            None => vec![f64::NAN; rows],
        };
        if let Interval::Prediction(weights) = kind {
            let Some(gaussian) = &inference.gaussian else {
                let family = self.family.name();
                return Err(Error::Model(format!(
                    "a {family} fit has no prediction intervals; ask for a confidence interval, or use a posterior"
                )));
            };
            check_new_weights(weights, rows)?;
            for (row, sd) in sd.iter_mut().enumerate() {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                *sd = sd.hypot(gaussian.sigma / weight.sqrt());
            }
        }
        let on_link = matches!(kind, Interval::Confidence(Scale::Link));
        let shifted = |errors: f64| -> Vec<f64> {
            let ends = predictors.iter().zip(&sd).map(|(eta, sd)| if errors == 0.0 { *eta } else { eta + errors * sd });
            ends.map(|eta| if on_link { eta } else { self.family.mean(eta) }).collect()
        };
        Ok(Intervals { mean: shifted(0.0), lower: shifted(-critical), upper: shifted(critical), sd })
    }
}
