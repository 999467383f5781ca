//! Priors as users write them.

use serde::{Deserialize, Serialize};

use super::{Horseshoe, Marginal, ScalePrior, Shape};
use crate::Result;
use crate::error::ensure;

/// The change in a column whose effect a prior describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Per {
    /// One standard deviation.
    Sd,
    /// One unit.
    Unit,
}

/// A distribution of coefficients. Each `loc` and `scale` has one value, or one a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    /// Every value is as likely as any other. It is improper.
    Flat,
    /// Independent normals.
    Normal {
        /// The mean.
        loc: Vec<f64>,
        /// The standard deviation.
        scale: Vec<f64>,
    },
    /// Correlated normals.
    MultivariateNormal {
        /// One value, or one a column.
        mean: Vec<f64>,
        /// The covariance matrix, by rows.
        cov: Vec<Vec<f64>>,
    },
    /// Independent Student-t distributions.
    StudentT {
        /// The degrees of freedom.
        df: f64,
        /// The centre.
        loc: Vec<f64>,
        /// The scale.
        scale: Vec<f64>,
    },
    /// Student-t with one degree of freedom.
    Cauchy {
        /// The centre.
        loc: Vec<f64>,
        /// The distance from the centre to a quartile.
        scale: Vec<f64>,
    },
    /// Densities proportional to `exp(−|b − loc| / scale)`: the lasso's prior.
    Laplace {
        /// The centre.
        loc: Vec<f64>,
        /// The mean distance from the centre.
        scale: Vec<f64>,
    },
    /// The product of a normal and a Laplace density: the elastic net's prior.
    NormalLaplace {
        /// The centre of both.
        loc: Vec<f64>,
        /// The normal's scale.
        normal_scale: Vec<f64>,
        /// The Laplace's scale.
        laplace_scale: Vec<f64>,
    },
    /// Independent given one scale, which is learned from the data.
    Learned {
        /// Normal, Student-t or Laplace.
        shape: Shape,
        /// The centre.
        loc: Vec<f64>,
        /// The prior of the scale; an inverse gamma describes its square.
        scale: ScalePrior,
    },
    /// A few large coefficients among many near zero.
    Horseshoe(Horseshoe),
}

/// A prior on coefficients, in the units of the linear predictor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prior {
    /// Its shape, location and scale.
    pub distribution: Distribution,
    /// By default a prior for all columns applies to them as `standardize` leaves them, while a named or multivariate
    /// prior applies per unit.
    pub per: Option<Per>,
    /// Whether the scale is in units of a Gaussian model's σ.
    pub per_sigma: bool,
}

/// The priors of a model. Whatever is left out gets a default that does not depend on units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Priors {
    /// For every column that `named` leaves out.
    pub prior: Option<Prior>,
    /// For some columns, given by position. A later entry outranks an earlier one.
    pub named: Vec<(Vec<usize>, Prior)>,
    /// For the intercept at the column means, or at zero with [`Standardize::None`](crate::Standardize::None).
    pub intercept: Option<Prior>,
    /// For a Gaussian model's σ.
    pub sigma: Option<ScalePrior>,
    /// For the dispersion: a gamma's squared coefficient of variation, or a negative binomial's `1/θ`.
    pub dispersion: Option<ScalePrior>,
}

impl From<Distribution> for Prior {
    fn from(distribution: Distribution) -> Self {
        Self { distribution, per: None, per_sigma: false }
    }
}

impl From<Prior> for Priors {
    fn from(prior: Prior) -> Self {
        Self { prior: Some(prior), ..Self::default() }
    }
}

impl Prior {
    /// See [`Distribution::Flat`].
    pub fn flat() -> Self {
        Distribution::Flat.into()
    }

    /// The same normal for every column.
    pub fn normal(loc: f64, scale: f64) -> Self {
        Distribution::Normal { loc: vec![loc], scale: vec![scale] }.into()
    }

    /// See [`Distribution::MultivariateNormal`].
    pub fn multivariate_normal(mean: Vec<f64>, cov: Vec<Vec<f64>>) -> Self {
        Distribution::MultivariateNormal { mean, cov }.into()
    }

    /// The same Student-t for every column.
    pub fn student_t(df: f64, loc: f64, scale: f64) -> Self {
        Distribution::StudentT { df, loc: vec![loc], scale: vec![scale] }.into()
    }

    /// The same Cauchy for every column.
    pub fn cauchy(loc: f64, scale: f64) -> Self {
        Distribution::Cauchy { loc: vec![loc], scale: vec![scale] }.into()
    }

    /// The same Laplace for every column.
    pub fn laplace(loc: f64, scale: f64) -> Self {
        Distribution::Laplace { loc: vec![loc], scale: vec![scale] }.into()
    }

    /// The same shape for every column, with a scale that is learned.
    pub fn learned(shape: Shape, loc: f64, scale: ScalePrior) -> Self {
        Distribution::Learned { shape, loc: vec![loc], scale }.into()
    }

    /// The [`Horseshoe`] with its defaults.
    pub fn horseshoe() -> Self {
        Distribution::Horseshoe(Horseshoe::default()).into()
    }

    /// This prior, per standard deviation or per unit.
    pub fn per(self, per: Per) -> Self {
        Self { per: Some(per), ..self }
    }

    /// This prior, with its scale in units of σ.
    pub fn per_sigma(self) -> Self {
        Self { per_sigma: true, ..self }
    }

    /// The marginal of each of `count` coefficients, as written. Errors call the prior `what`.
    pub(super) fn marginals(&self, count: usize, what: &str) -> Result<Vec<Marginal>> {
        let values = |name: &str, values: &[f64], valid: fn(f64) -> bool, rule: &str| {
            let length = values.len();
            ensure!(
                length == 1 || length == count,
                Model,
                "`{name}` of {what} has {length} values for {count} columns; give one value, or one a column"
            );
            let bad = values.iter().find(|&&value| !valid(value));
            ensure!(bad.is_none(), Model, "`{name}` of {what} is {}; it must be {rule}", bad.unwrap_or(&0.0));
            Ok(values.iter().copied().cycle().take(count).collect::<Vec<f64>>())
        };
        let centres = |name: &str, given: &[f64]| values(name, given, f64::is_finite, "finite");
        let scales = |name: &str, given: &[f64]| {
            values(name, given, |scale| scale > 0.0 && scale.is_finite(), "positive and finite")
        };
        let all = |shape: Shape, loc: Vec<f64>, scale: Vec<f64>| -> Vec<Marginal> {
            let per_sigma = self.per_sigma;
            loc.into_iter().zip(scale).map(|(loc, scale)| Marginal { shape, loc, scale, per_sigma }).collect()
        };
        let plain = |shape, loc: &[f64], scale: &[f64]| Ok(all(shape, centres("loc", loc)?, scales("scale", scale)?));
        match &self.distribution {
            Distribution::Flat => Ok(vec![Marginal::FLAT; count]),
            Distribution::Normal { loc, scale } => plain(Shape::Normal, loc, scale),
            Distribution::Cauchy { loc, scale } => plain(Shape::StudentT(1.0), loc, scale),
            Distribution::Laplace { loc, scale } => plain(Shape::Laplace, loc, scale),
            Distribution::StudentT { df, loc, scale } => {
                scales("df", &[*df])?;
                plain(Shape::StudentT(*df), loc, scale)
            }
            Distribution::Horseshoe(_) => plain(Shape::Normal, &[0.0], &[1.0]),
            Distribution::Learned { shape, loc, .. } => {
                let is_allowed = matches!(shape, Shape::Normal | Shape::StudentT(_) | Shape::Laplace);
                ensure!(is_allowed, Model, "{what} learns its scale, so must be normal, Student-t or Laplace");
                scales("df", &[if let Shape::StudentT(df) = shape { *df } else { 1.0 }])?;
                plain(*shape, loc, &[1.0])
            }
            Distribution::NormalLaplace { loc, normal_scale, laplace_scale } => {
                let normals = all(Shape::Normal, centres("loc", loc)?, scales("normal_scale", normal_scale)?);
                let product = |(normal, laplace): (Marginal, f64)| Marginal {
                    shape: Shape::NormalLaplace(normal.scale / laplace),
                    ..normal
                };
                Ok(normals.into_iter().zip(scales("laplace_scale", laplace_scale)?).map(product).collect())
            }
            Distribution::MultivariateNormal { mean, cov } => {
                let width = cov.iter().map(Vec::len).find(|&width| width != count).unwrap_or(count);
                ensure!(
                    cov.len() == count && width == count,
                    Model,
                    "`cov` of {what} is {} × {width} for {count} columns; give it a row and a column for each",
                    cov.len()
                );
                let deviations: Vec<f64> = (0..count).map(|j| cov[j][j].sqrt()).collect();
                ensure!(
                    deviations.iter().all(|&deviation| deviation > 0.0 && deviation.is_finite()),
                    Model,
                    "`cov` of {what} is not positive definite: every variance must be positive and finite"
                );
                Ok(all(Shape::Normal, centres("mean", mean)?, deviations))
            }
        }
    }
}
