//! The posterior mode: the coefficients, and σ or the dispersion if it is unknown, that maximise
//! `log likelihood + log prior`. The density is that of σ itself, not of σ² or its logarithm.

mod ascent;
mod coordinates;
mod noise;
mod tie;

use ascent::Ascent;
use coordinates::Coordinates;
use noise::Noise;
pub(crate) use noise::{RANGE as SCALE_RANGE, dispersion_and_sigma};
use serde::{Deserialize, Serialize};

use crate::model::Data;
use crate::optimize::{Null, RowState, Sample, Solution};
use crate::prior::Resolved;
use crate::streamed::{Glm, Peak};
use crate::threads::Watch;
use crate::{Error, Family, Fit, Model, PerColumn, Priors, PriorsInUse, Result, Shape};

/// What a posterior mode adds to its [`Fit`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModeFigures {
    /// The priors, with their defaults.
    pub priors: PriorsInUse,
    /// A Gaussian model's σ, as given or at the joint mode.
    pub sigma: Option<f64>,
    /// The same for the dispersion of a gamma or negative binomial model.
    pub dispersion: Option<f64>,
    /// Whether the problem is convex, so that no higher mode exists. It is not under a Student-t or Cauchy prior, nor
    /// with an unknown σ or dispersion.
    pub is_convex: bool,
}

/// A mode in the solvers' units.
pub(crate) struct Mode {
    pub intercept: f64,
    pub coef: Vec<f64>,
    /// σ or the dispersion; 1 for binomial and Poisson models.
    pub scale: f64,
    /// With its `θ`, for a negative binomial.
    pub family: Family,
    /// The rows' weighted derivatives of half the deviance, which is not yet divided by any dispersion.
    pub rows: RowState,
    pub deviance: f64,
    pub null_deviance: f64,
    pub optimality: f64,
}

impl Model {
    /// The posterior mode, jointly with σ or the dispersion if that is unknown, to an optimality of 1e-7. Under Laplace
    /// priors it has exact zeros. An improper posterior is an error.
    pub fn mode(&self, priors: &Priors) -> Result<Fit> {
        let priors = priors.clone();
        self.answer_from_sums(100, move |data, watch| {
            let priors = Resolved::new(data, &priors, watch)?;
            Mode::find(data, &priors, watch)?.into_fit(data, &priors, watch)
        })
    }
}

impl Mode {
    /// Checks that the posterior is proper, and climbs it.
    pub fn find(data: &Data, priors: &Resolved, watch: &Watch) -> Result<Self> {
        priors.check_scales_are_fixed("a search for the mode")?;
        priors.check_posterior_is_proper(data, watch)?;
        if data.needs_passes() {
            return Peak::find(data, priors, watch);
        }
        let (null, coordinates) = (Null::of(&Sample::whole(data), watch)?, Coordinates::new(data, priors));
        let noise = Noise::new(data, priors, &coordinates, &null);
        let moves_theta = data.family() == Family::NegativeBinomial(None) && priors.scale.known().is_none();
        // A constant response leaves nothing to measure against but the misfit at the priors' centres.
        let is_constant = null.loss <= if data.family().is_quadratic() { 0.0 } else { 1e-14 };
        let at_centres = is_constant.then(|| Null::of(&Sample::whole(&coordinates.data), watch)).transpose()?;
        let yardstick = at_centres.as_ref().unwrap_or(&null);
        let ascent = Ascent { coordinates: &coordinates, noise, null: &null, yardstick, moves_theta, watch };
        let (mode, height) = ascent.run(false)?;
        if !ascent.may_be_trapped(mode.scale) {
            return Ok(mode);
        }
        match ascent.run(true) {
            Ok((other, other_height)) if other_height > height => Ok(other),
            Err(Error::Interrupted) => Err(Error::Interrupted),
            _ => Ok(mode),
        }
    }

    fn into_fit(self, data: &Data, resolved: &Resolved, watch: &Watch) -> Result<Fit> {
        let mut null_deviance = self.null_deviance;
        if self.family != data.family() {
            let mut settled = data.clone();
            settled.settings.family = self.family;
            null_deviance = match data.streamed {
                Some(_) => Glm::new(&settled, &PerColumn::default(), watch)?.null_deviance(),
                None => 2.0 * Null::of(&Sample::whole(&settled), watch)?.loss * data.total_weight,
            };
        }
        let coef = self.coef.iter().copied().enumerate();
        let solution = Solution::new(0.0, &data.scaling, &PerColumn::default(), self.intercept, coef, self.deviance);
        let fit = Fit::new(data, &Solution { optimality: self.optimality, ..solution }, 1.0, null_deviance);
        let priors = resolved.in_use(data);
        let figures = ModeFigures {
            sigma: priors.sigma.map(|_| self.scale),
            dispersion: priors.dispersion.map(|_| self.scale),
            is_convex: resolved.all(Shape::is_log_concave) && resolved.scale.known().is_some(),
            priors,
        };
        Ok(Fit { family: self.family, mode: Some(figures), ..fit })
    }
}
