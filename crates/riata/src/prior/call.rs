//! A prior as a name with arguments, which is how the command line and Python hand one over.

use riata_core::{Distribution, Error, Per, Prior, Result, ScalePrior};

use crate::wording::{quote, suggest};

/// Each prior on coefficients, with its arguments.
const PRIORS: &[(&str, &str)] = &[
    ("flat", ""),
    ("normal", "loc, scale"),
    ("multivariate_normal", "mean, cov"),
    ("student_t", "df, loc, scale"),
    ("cauchy", "loc, scale"),
    ("laplace", "loc, scale"),
    ("normal_laplace", "loc, normal_scale, laplace_scale"),
];

/// Each prior on σ or a dispersion, with its arguments.
const SCALE_PRIORS: &[(&str, &str)] = &[
    ("known", "value"),
    ("inverse_gamma", "shape, scale"),
    ("exponential", "rate"),
    ("half_cauchy", "scale"),
    ("half_student_t", "df, scale"),
    ("half_normal", "scale"),
    ("flat", ""),
];

/// A prior as it is written. It is read from, and shown as, text such as `cauchy(0, 2.5)`.
///
/// ```
/// use riata::{Per, Prior, PriorCall};
///
/// let call: PriorCall = "normal(0.7, 0.3, per=sd)".parse()?;
/// assert_eq!(call.prior("prior")?, Prior::normal(0.7, 0.3).per(Per::Sd));
/// # Ok::<(), riata::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PriorCall {
    /// Such as `student_t`; letter case and underscores do not matter. A bare number is `known`.
    pub name: String,
    /// Each is one number or a list. Every row of a covariance matrix counts as one.
    pub arguments: Vec<Vec<f64>>,
    /// See [`Prior::per`](struct.Prior.html#structfield.per).
    pub per: Option<Per>,
    /// Whether the scale is in units of σ.
    pub per_sigma: bool,
}

impl PriorCall {
    /// As a prior on coefficients. Errors say that it was given for `option`.
    pub fn prior(&self, option: &str) -> Result<Prior> {
        let (name, usage) = self.find(PRIORS, option)?;
        let distribution = match (name, &self.arguments[..]) {
            ("flat", []) => Distribution::Flat,
            ("normal", [loc, scale]) => Distribution::Normal { loc: loc.clone(), scale: scale.clone() },
            ("cauchy", [loc, scale]) => Distribution::Cauchy { loc: loc.clone(), scale: scale.clone() },
            ("laplace", [loc, scale]) => Distribution::Laplace { loc: loc.clone(), scale: scale.clone() },
            ("student_t", [df, loc, scale]) if df.len() == 1 => {
                Distribution::StudentT { df: df[0], loc: loc.clone(), scale: scale.clone() }
            }
            ("normal_laplace", [loc, normal, laplace]) => Distribution::NormalLaplace {
                loc: loc.clone(),
                normal_scale: normal.clone(),
                laplace_scale: laplace.clone(),
            },
            ("multivariate_normal", [mean, cov @ ..]) if !cov.is_empty() => {
                Distribution::MultivariateNormal { mean: mean.clone(), cov: cov.to_vec() }
            }
            _ => return Err(usage),
        };
        Ok(Prior { distribution, per: self.per, per_sigma: self.per_sigma })
    }

    /// As a prior on σ or on a dispersion. Errors say that it was given for `option`.
    pub fn scale_prior(&self, option: &str) -> Result<ScalePrior> {
        let (name, usage) = self.find(SCALE_PRIORS, option)?;
        let is_plain = self.per.is_none() && !self.per_sigma && self.arguments.iter().all(|values| values.len() == 1);
        Ok(match (name, &self.arguments.concat()[..]) {
            _ if !is_plain => return Err(usage),
            ("known", &[value]) => ScalePrior::Known(value),
            ("inverse_gamma", &[shape, scale]) => ScalePrior::InverseGamma { shape, scale },
            ("exponential", &[rate]) => ScalePrior::Exponential { rate },
            ("half_cauchy", &[scale]) => ScalePrior::HalfCauchy { scale },
            ("half_student_t", &[df, scale]) => ScalePrior::HalfStudentT { df, scale },
            ("half_normal", &[scale]) => ScalePrior::HalfNormal { scale },
            ("flat", []) => ScalePrior::Flat,
            _ => return Err(usage),
        })
    }

    /// Its name among the `known`, and the error for arguments that do not suit it.
    fn find(&self, known: &[(&'static str, &str)], option: &str) -> Result<(&'static str, Error)> {
        let key = |name: &str| name.replace(['_', '-'], "").to_lowercase();
        let Some(&(name, arguments)) = known.iter().find(|(name, _)| key(name) == key(&self.name)) else {
            let names: Vec<&str> = known.iter().map(|(name, _)| *name).collect();
            let advice = suggest(&self.name, &names, "choices");
            return Err(Error::Model(format!("`{option}` cannot be {}; {advice}", quote(&self.to_string()))));
        };
        let given = quote(&self.to_string());
        Ok((name, Error::Model(format!("`{option}` is {given}; write it as {name}({arguments})"))))
    }

    pub(super) fn new(name: &str, arguments: Vec<Vec<f64>>) -> Self {
        Self { name: name.into(), arguments, ..Self::default() }
    }
}

impl From<Prior> for PriorCall {
    fn from(Prior { distribution, per, per_sigma }: Prior) -> Self {
        let (name, arguments) = match distribution {
            Distribution::Flat => ("flat", Vec::new()),
            Distribution::Normal { loc, scale } => ("normal", vec![loc, scale]),
            Distribution::MultivariateNormal { mean, cov } => ("multivariate_normal", [vec![mean], cov].concat()),
            Distribution::StudentT { df, loc, scale } => ("student_t", vec![vec![df], loc, scale]),
            Distribution::Cauchy { loc, scale } => ("cauchy", vec![loc, scale]),
            Distribution::Laplace { loc, scale } => ("laplace", vec![loc, scale]),
            Distribution::NormalLaplace { loc, normal_scale, laplace_scale } => {
                ("normal_laplace", vec![loc, normal_scale, laplace_scale])
            }
        };
        Self { per, per_sigma, ..Self::new(name, arguments) }
    }
}

impl From<ScalePrior> for PriorCall {
    fn from(prior: ScalePrior) -> Self {
        let (name, arguments) = match prior {
            ScalePrior::Known(value) => ("known", vec![value]),
            ScalePrior::InverseGamma { shape, scale } => ("inverse_gamma", vec![shape, scale]),
            ScalePrior::Exponential { rate } => ("exponential", vec![rate]),
            ScalePrior::HalfCauchy { scale } => ("half_cauchy", vec![scale]),
            ScalePrior::HalfStudentT { df, scale } => ("half_student_t", vec![df, scale]),
            ScalePrior::HalfNormal { scale } => ("half_normal", vec![scale]),
            ScalePrior::Flat => ("flat", Vec::new()),
        };
        Self::new(name, arguments.into_iter().map(|value| vec![value]).collect())
    }
}
