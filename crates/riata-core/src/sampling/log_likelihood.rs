//! The log-likelihood, up to a constant, in the effects and the logarithm of σ or of the dispersion.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::rows::{Rows, set_product};
use crate::family::RowTerms;
use crate::kernels::{self, BATCH, Candidates, Math, RowFunction, map_rows};
use crate::likelihood::saturated::{Saturated, family_at};
use crate::mode::dispersion_and_sigma;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Family, Link, Result};

pub(super) struct LogLikelihood<'a> {
    pub rows: Rows<'a>,
    family: Family,
    /// `None` if the scale is known.
    saturated: Option<Saturated>,
}

/// Room for one tile.
pub(super) struct Buffers {
    predictor: Vec<f64>,
    terms: [Vec<f64>; 3],
    candidates: Mat<f64>,
    predictors: Mat<f64>,
}

impl<'a> LogLikelihood<'a> {
    pub fn new(data: &'a Data, is_scale_known: bool, watch: &Watch) -> Result<Self> {
        let saturated = (!is_scale_known).then(|| Saturated::new(data));
        Ok(Self { rows: Rows::new(data, watch)?, family: data.family(), saturated })
    }

    /// About how many multiply-adds one value takes.
    pub fn cost(&self) -> usize {
        self.rows.cost() + 16 * self.rows.response.len()
    }

    pub fn buffers(&self) -> Buffers {
        let tile = || vec![0.0; self.rows.tile_rows()];
        Buffers { predictor: tile(), terms: [tile(), tile(), tile()], candidates: Mat::new(), predictors: Mat::new() }
    }

    /// The value, and its derivative in the logarithm of an unknown scale. Writes the gradient in the effects.
    pub fn with_gradient(&self, effects: &[f64], scale: f64, gradient: &mut [f64], room: &mut Buffers) -> (f64, f64) {
        let (family, (dispersion, _)) = (family_at(self.family, scale), dispersion_and_sigma(self.family, scale));
        let (mut loss, mut theta_slope) = (0.0, 0.0);
        gradient.fill(0.0);
        for tile in self.rows.tiles() {
            let (predictor, weights) = (&mut room.predictor[..tile.len()], &self.rows.weights[tile.clone()]);
            self.rows.predict(tile.clone(), effects, predictor);
            loss += self.loss(family, tile.clone(), predictor, &mut room.terms);
            let [first, score, third] = room.terms.each_mut().map(|terms| &mut terms[..tile.len()]);
            kernels::weigh(score, weights);
            self.rows.add_cross(tile.clone(), score, gradient);
            if let (Some(theta), Some(_)) = (family.theta(), &self.saturated) {
                map_rows(ThetaSlope { theta }, &self.rows.response[tile], predictor, [&mut *first, score, third]);
                kernels::weigh(first, weights);
                theta_slope += kernels::sum(first);
            }
        }
        gradient.iter_mut().for_each(|slope| *slope /= dispersion);
        let misfit = loss / dispersion;
        let misfit_slope = match family {
            Family::Gaussian => 2.0 * misfit,
            Family::Gamma => misfit,
            _ => -theta_slope / scale,
        };
        let slope = self.saturated.as_ref().map_or(0.0, |saturated| saturated.slope(scale) + misfit_slope);
        (self.saturated(scale) - misfit, slope)
    }

    /// The values at a batch of effects, one a column. Their constant may differ from that of `with_gradient`.
    pub fn of_batch(&self, effects: MatRef<'_, f64>, scales: &[f64; BATCH], room: &mut Buffers) -> [f64; BATCH] {
        let mut losses = [0.0; BATCH];
        let kernel: Option<fn(&mut [f64; BATCH], Candidates<'_>)> = match self.family {
            Family::Binomial(Link::Logit) => Some(kernels::add_logistic_losses),
            Family::Poisson => Some(kernels::add_poisson_losses),
            _ => None,
        };
        if let (Some(kernel), Some(copy)) = (kernel, self.rows.copy()) {
            room.candidates.resize_with(BATCH, effects.nrows(), |_, _| 0.0);
            room.candidates.copy_from(effects.transpose());
            room.predictors.resize_with(BATCH, self.rows.tile_rows(), |_, _| 0.0);
            for tile in self.rows.tiles() {
                let out = room.predictors.get_mut(.., ..tile.len());
                set_product(out, room.candidates.as_ref(), copy.get(tile.clone(), ..).transpose());
                let [response, weights, offset] =
                    [&self.rows.response, &self.rows.weights, &self.rows.offset].map(|values| &values[tile.clone()]);
                kernel(&mut losses, Candidates { predictors: &room.predictors, response, weights, offset });
            }
        } else {
            self.add_losses(effects, scales, &mut losses, room);
        }
        std::array::from_fn(|k| self.saturated(scales[k]) - losses[k] / dispersion_and_sigma(self.family, scales[k]).0)
    }

    /// A batch's losses in any family and layout.
    fn add_losses(&self, effects: MatRef<'_, f64>, scales: &[f64], losses: &mut [f64], room: &mut Buffers) {
        room.candidates.resize_with(effects.nrows(), BATCH, |_, _| 0.0);
        room.candidates.copy_from(effects);
        room.predictors.resize_with(self.rows.tile_rows(), BATCH, |_, _| 0.0);
        for tile in self.rows.tiles() {
            if let Some(copy) = self.rows.copy() {
                set_product(room.predictors.get_mut(..tile.len(), ..), copy.get(tile.clone(), ..), effects);
            }
            for (k, loss) in losses.iter_mut().enumerate() {
                let predictor = &mut room.predictors.col_as_slice_mut(k)[..tile.len()];
                match self.rows.copy() {
                    Some(_) => kernels::add_scaled(predictor, 1.0, &self.rows.offset[tile.clone()]),
                    None => self.rows.predict(tile.clone(), room.candidates.col_as_slice(k), predictor),
                }
                *loss += self.loss(family_at(self.family, scales[k]), tile.clone(), predictor, &mut room.terms);
            }
        }
    }

    /// Half of a tile's weighted deviance. It leaves the rows' scores in the second of `terms`.
    fn loss(&self, family: Family, tile: Range<usize>, predictor: &[f64], terms: &mut [Vec<f64>; 3]) -> f64 {
        let [deviance, score, curvature] = terms.each_mut().map(|terms| &mut terms[..tile.len()]);
        family.evaluate(&self.rows.response[tile.clone()], predictor, RowTerms { deviance, score, curvature });
        kernels::weigh(deviance, &self.rows.weights[tile]);
        0.5 * kernels::sum(deviance)
    }

    fn saturated(&self, scale: f64) -> f64 {
        self.saturated.as_ref().map_or(0.0, |saturated| saturated.at(scale))
    }
}

/// The derivative in `θ` of minus half a negative binomial's unit deviance.
#[derive(Clone, Copy)]
struct ThetaSlope {
    theta: f64,
}

impl RowFunction for ThetaSlope {
    #[inline(always)]
    fn at<const FUSED: bool>(self, math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        let mean = math.exp(eta).0;
        let inverse = (mean + self.theta).recip();
        let excess = (y - mean) * inverse;
        [math.ln_of_ratio((y + self.theta) * inverse, excess) - excess, 0.0, 0.0]
    }
}
