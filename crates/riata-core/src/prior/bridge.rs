//! Between penalties and priors. With `φ = σ²`, the objective times `W/φ` is minus a log posterior, whose prior on the
//! standardised columns is a normal of variance `φ / (W·alpha·(1 − l1_ratio))` times a Laplace of scale
//! `φ / (W·alpha·l1_ratio)`.

use serde::{Deserialize, Serialize};

use super::{Distribution, Prior, Priors, Resolved, ScalePrior, Shape};
use crate::error::ensure;
use crate::optimize::grid;
use crate::{Error, Family, Model, Result};

/// Strengths and mixes that differ by less than this share are the same but for rounding.
const ROUNDING: f64 = 1e-10;

/// The penalty whose fit is a posterior mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EquivalentPenalty {
    /// The strength, for the most penalised column.
    pub alpha: f64,
    /// The lasso's share.
    pub l1_ratio: f64,
    /// One for each column; all ones if a single prior applies to the standardised columns.
    pub penalty_factor: Vec<f64>,
}

impl Model {
    /// The prior whose mode, with a flat intercept and this known `sigma`, is the fit at this penalty. For a gamma model
    /// `sigma²` is the dispersion, and for binomial and count models `sigma` is 1.
    pub fn equivalent_prior(&self, alpha: f64, l1_ratio: f64, sigma: f64) -> Result<Prior> {
        grid::check_alpha(alpha)?;
        grid::check_l1_ratio(l1_ratio)?;
        let share = self.dispersion(sigma)? / self.total_weight();
        let (normal, laplace) = (vec![(share / alpha / (1.0 - l1_ratio)).sqrt()], vec![share / alpha / l1_ratio]);
        let loc = vec![0.0];
        Ok(Prior::from(match (normal[0].is_finite(), laplace[0].is_finite()) {
            (false, false) => Distribution::Flat,
            (true, false) => Distribution::Normal { loc, scale: normal },
            (false, true) => Distribution::Laplace { loc, scale: laplace },
            (true, true) => Distribution::NormalLaplace { loc, normal_scale: normal, laplace_scale: laplace },
        }))
    }

    /// The inverse of [`Model::equivalent_prior`], for the slopes' priors among `priors`.
    pub fn equivalent_penalty(&self, priors: &Priors, sigma: f64) -> Result<EquivalentPenalty> {
        let share = self.dispersion(sigma)? / self.total_weight();
        let priors = Priors { prior: priors.prior.clone(), named: priors.named.clone(), ..Priors::default() };
        self.answer_from_sums(1, move |data, watch| {
            let priors = Resolved::new(data, &priors, watch)?;
            priors.check_scales_are_fixed("a penalty")?;
            let (mut strengths, mut l1_ratio) = (Vec::new(), None);
            for (column, prior) in priors.columns.iter().enumerate() {
                let refusal = |reason: &str| {
                    let name = data.design.names().get(column);
                    Error::Model(format!("no penalty matches the prior of `{name}`: it {reason}; use `mode` instead"))
                };
                if priors.is_joint[column] || matches!(prior.shape, Shape::StudentT(_)) || prior.loc != 0.0 {
                    return Err(refusal("is not an independent normal or Laplace centred at zero"));
                }
                let (kink, bend) = prior.shape.touching(0.0);
                let width = prior.scale_at(sigma) * data.scaling.penalised[column];
                let (l1, l2) = (share * kink / width, share * bend / width / width);
                let mix = l1 / (l1 + l2);
                if !prior.is_flat() && (*l1_ratio.get_or_insert(mix) - mix).abs() > ROUNDING {
                    return Err(refusal("needs another `l1_ratio` than the columns before it"));
                }
                strengths.push(l1 + l2);
            }
            let alpha = strengths.iter().copied().fold(0.0, f64::max);
            let factor = |strength: f64| if strength >= alpha * (1.0 - ROUNDING) { 1.0 } else { strength / alpha };
            let penalty_factor = strengths.into_iter().map(factor).collect();
            Ok(EquivalentPenalty { alpha, l1_ratio: l1_ratio.unwrap_or(1.0), penalty_factor })
        })
    }

    fn dispersion(&self, sigma: f64) -> Result<f64> {
        ScalePrior::Known(sigma).check("sigma")?;
        let family = self.settings().family;
        ensure!(
            sigma == 1.0 || matches!(family, Family::Gaussian | Family::Gamma),
            Model,
            "a {} model has no `sigma`; leave it at 1",
            family.name()
        );
        Ok(sigma * sigma)
    }
}
