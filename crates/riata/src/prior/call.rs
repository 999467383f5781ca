//! A prior as a name with arguments, which is how the command line and Python hand one over.

use riata_core::{Distribution, Error, Horseshoe, Per, Prior, Result, ScalePrior, Shape};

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
    ("horseshoe", "global_scale=, nonzero=, slab_scale=, slab_df="),
];

const HORSESHOE_SETTINGS: [&str; 4] = ["global_scale", "nonzero", "slab_scale", "slab_df"];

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
    /// The prior of a learned scale, in place of the last argument.
    pub learned: Option<Box<PriorCall>>,
    /// A horseshoe's arguments, which go by name.
    pub settings: Vec<(String, f64)>,
    /// The change in a column whose effect it describes, unless that is the default.
    pub per: Option<Per>,
    /// Whether the scale is in units of σ.
    pub per_sigma: bool,
}

impl PriorCall {
    /// As a prior on coefficients. Errors say that it was given for `option`.
    pub fn prior(&self, option: &str) -> Result<Prior> {
        let (name, usage) = self.find(PRIORS, option)?;
        let distribution = match (name, &self.arguments[..]) {
            ("horseshoe", []) if self.learned.is_none() => Distribution::Horseshoe(self.horseshoe().ok_or(usage)?),
            _ if !self.settings.is_empty() => return Err(usage),
            _ if self.learned.is_some() => self.with_learned_scale(name)?,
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

    fn horseshoe(&self) -> Option<Horseshoe> {
        let given = |name: &str| self.settings.iter().find(|(key, _)| key == name).map(|(_, value)| *value);
        let values @ [global_scale, nonzero, slab_scale, slab_df] = HORSESHOE_SETTINGS.map(given);
        (values.iter().flatten().count() == self.settings.len()).then_some(Horseshoe {
            global_scale,
            nonzero,
            slab_scale,
            slab_df,
        })
    }

    fn with_learned_scale(&self, name: &str) -> Result<Distribution> {
        let shaped = match (name, &self.arguments[..]) {
            ("normal", [loc]) => Some((Shape::Normal, loc)),
            ("cauchy", [loc]) => Some((Shape::StudentT(1.0), loc)),
            ("laplace", [loc]) => Some((Shape::Laplace, loc)),
            ("student_t", [df, loc]) if df.len() == 1 => Some((Shape::StudentT(df[0]), loc)),
            _ => None,
        };
        let ((shape, loc), scale) = shaped.zip(self.learned.as_ref()).ok_or_else(|| {
            let rule = "only the last argument of a normal, Student-t, Cauchy or Laplace can itself be a prior";
            Error::Model(format!("cannot use the prior {}: {rule}", quote(&self.to_string())))
        })?;
        Ok(Distribution::Learned { shape, loc: loc.clone(), scale: scale.scale_prior("scale")? })
    }

    /// As a prior on σ or on a dispersion. Errors say that it was given for `option`.
    pub fn scale_prior(&self, option: &str) -> Result<ScalePrior> {
        let (name, usage) = self.find(SCALE_PRIORS, option)?;
        let is_plain = *self == Self::new(&self.name, self.arguments.clone())
            && self.arguments.iter().all(|values| values.len() == 1);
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
        let mut call = Self { per, per_sigma, ..Self::default() };
        let (name, arguments) = match distribution {
            Distribution::Horseshoe(Horseshoe { global_scale, nonzero, slab_scale, slab_df }) => {
                let settings = HORSESHOE_SETTINGS.into_iter().zip([global_scale, nonzero, slab_scale, slab_df]);
                call.settings = settings.filter_map(|(name, value)| Some((name.into(), value?))).collect();
                ("horseshoe", Vec::new())
            }
            Distribution::Learned { shape, loc, scale } => {
                call.learned = Some(Box::new(scale.into()));
                match shape {
                    Shape::Flat => ("flat", vec![loc]),
                    Shape::Normal => ("normal", vec![loc]),
                    Shape::StudentT(df) => ("student_t", vec![vec![df], loc]),
                    Shape::Laplace => ("laplace", vec![loc]),
                    Shape::NormalLaplace(_) => ("normal_laplace", vec![loc]),
                }
            }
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
        Self { name: name.into(), arguments, ..call }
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
