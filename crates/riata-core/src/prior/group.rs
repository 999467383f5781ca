//! Priors whose scale is learned from the coefficients that share it: a plain learned scale, and the regularised
//! horseshoe (Piironen and Vehtari 2017).

use serde::{Deserialize, Serialize};

use super::resolved::DEFAULT_SCALE;
use super::{Distribution, Prior, Resolved, ScalePrior};
use crate::error::ensure;
use crate::model::Data;
use crate::{Family, Result};

/// The regularised horseshoe: a few coefficients are large, and the rest near zero.
///
/// A coefficient is normal with mean zero and precision `1/(τ·λ)² + 1/c²`. Its own `λ` is half-Cauchy(1), the shared
/// `τ` is half-Cauchy(`global_scale`), and the shared `c²` is inverse gamma, which makes the prior of a large
/// coefficient Student-t(`slab_df`, 0, `slab_scale`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Horseshoe {
    /// By default `nonzero / (columns − nonzero)` times the standard error of a slope in the null model.
    pub global_scale: Option<f64>,
    /// How many coefficients are expected to be far from zero. By default a tenth of the rows, but at least one and
    /// at most half of the columns.
    pub nonzero: Option<f64>,
    /// By default the scale of the default normal prior.
    pub slab_scale: Option<f64>,
    /// By default 4.
    pub slab_df: Option<f64>,
}

/// What multiplies the scales of a [`Group`]'s marginals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hyperprior {
    /// One `τ` with this prior; an inverse gamma describes `τ²`.
    Learned(ScalePrior),
    /// `(1/(τ·λ)² + 1/c²)^(−1/2)`, as in [`Horseshoe`]. The marginals are normal.
    Horseshoe {
        /// The scale of the half-Cauchy prior of `τ`.
        global_scale: f64,
        /// `c²` is inverse gamma with shape `slab_df/2` and scale `slab_df·slab_scale²/2`.
        slab_scale: f64,
        /// The slab's degrees of freedom.
        slab_df: f64,
    },
}

/// Columns that share a learned scale. Their marginals hold for a multiplier of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// Their positions.
    pub columns: Vec<usize>,
    /// The prior of the multiplier, in the units in which the prior was written.
    pub hyperprior: Hyperprior,
}

impl Hyperprior {
    /// The prior of `τ`.
    pub fn global(&self) -> ScalePrior {
        match *self {
            Self::Learned(prior) => prior,
            Self::Horseshoe { global_scale, .. } => ScalePrior::HalfCauchy { scale: global_scale },
        }
    }

    /// The prior of a horseshoe's `c`.
    pub fn slab(&self) -> Option<ScalePrior> {
        let Self::Horseshoe { slab_scale, slab_df, .. } = *self else { return None };
        Some(ScalePrior::InverseGamma { shape: 0.5 * slab_df, scale: 0.5 * slab_df * slab_scale * slab_scale })
    }
}

impl Group {
    /// The group of `columns`, if `prior` has a learned scale. `null` is the centre and spread that defaults assume.
    pub(super) fn new(data: &Data, prior: &Prior, columns: Vec<usize>, null: (f64, f64)) -> Result<Option<Self>> {
        let hyperprior = match &prior.distribution {
            _ if columns.is_empty() => return Ok(None),
            Distribution::Horseshoe(written) => written.completed(data, columns.len() as f64, prior.per_sigma, null)?,
            Distribution::Learned { scale, .. } => {
                scale.check("scale")?;
                ensure!(
                    !matches!(scale, ScalePrior::Flat | ScalePrior::Known(_)),
                    Model,
                    "a learned `scale` needs a proper prior, such as HalfCauchy(1)"
                );
                Hyperprior::Learned(*scale)
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { columns, hyperprior }))
    }
}

impl Horseshoe {
    fn completed(&self, data: &Data, count: f64, per_sigma: bool, (centre, spread): (f64, f64)) -> Result<Hyperprior> {
        let Self { global_scale, nonzero, slab_scale, slab_df } = *self;
        for (name, value) in [("global_scale", global_scale), ("slab_scale", slab_scale), ("slab_df", slab_df)] {
            let value = value.unwrap_or(1.0);
            ensure!(
                (1e-50..=1e50).contains(&value),
                Model,
                "`{name}` of a horseshoe is {value}; it must be positive, between 1e-50 and 1e50"
            );
        }
        ensure!(
            global_scale.is_none() || nonzero.is_none(),
            Model,
            "a horseshoe's `nonzero` sets its `global_scale`; give only one of them"
        );
        let nonzero = nonzero.unwrap_or((0.1 * data.observations).max(1.0).min(0.5 * count));
        ensure!(
            nonzero > 0.0 && nonzero < count,
            Model,
            "`nonzero` of a horseshoe is {nonzero}; it must be above 0 and below its number of columns, {count}"
        );
        let spread = if per_sigma { (data.observations / data.total_weight).sqrt() } else { spread };
        let information = match data.family() {
            Family::Gaussian | Family::Gamma => data.observations / (spread * spread),
            family => {
                let predictor = |row| centre + data.offset().map_or(0.0, |offset| offset[row]);
                let rows = family.information(&Vec::from_iter((0..data.rows()).map(predictor))).into_iter().enumerate();
                rows.map(|(row, information)| information * data.weights().map_or(1.0, |weights| weights[row])).sum()
            }
        };
        Ok(Hyperprior::Horseshoe {
            global_scale: global_scale.unwrap_or(nonzero / (count - nonzero) / information.sqrt()),
            slab_scale: slab_scale.unwrap_or(DEFAULT_SCALE * spread),
            slab_df: slab_df.unwrap_or(4.0),
        })
    }
}

impl Prior {
    /// Whether it has no number in the units of a column, so that it applies as the default prior does.
    pub(super) fn is_unit_free(&self) -> bool {
        self.per.is_none()
            && matches!(
                self.distribution,
                Distribution::Horseshoe(Horseshoe { global_scale: None, slab_scale: None, .. })
            )
    }
}

impl Resolved {
    /// The names of what samplers keep of each group, in order: its `τ`, then a horseshoe's `c`.
    pub fn learned_names(&self, data: &Data) -> Vec<String> {
        let of_group = |group: &Group| {
            let first = format!("[{}]", data.design.names().get(group.columns[0]));
            let suffix = if self.groups.len() > 1 { first } else { String::new() };
            let slab = group.hyperprior.slab().map(|_| format!("slab_scale{suffix}"));
            std::iter::once(format!("global_scale{suffix}")).chain(slab)
        };
        self.groups.iter().flat_map(of_group).collect()
    }

    /// Refuses learned scales, for `what` cannot work with them.
    pub fn check_scales_are_fixed(&self, what: &str) -> Result<()> {
        ensure!(
            self.groups.is_empty(),
            Model,
            "{what} cannot work with a learned scale or a horseshoe (the default with more columns than rows), whose \
             density is unbounded or not near normal; use `posterior` with method \"auto\", \"gibbs\" or \"nuts\", \
             or a prior with a fixed scale, such as Normal(0, 1)"
        );
        Ok(())
    }
}
