//! The log-likelihood, up to a constant, in the effects and the logarithm of σ or of the dispersion.

use std::ops::Range;

use faer::{Mat, MatRef};
use statrs::function::gamma::digamma;

use super::rows::{Rows, set_product};
use crate::family::RowTerms;
use crate::kernels::{self, BATCH, Candidates, Math, RowFunction, map_rows};
use crate::likelihood::theta::tally;
use crate::mode::dispersion_and_sigma;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Family, Link, Result};

pub(super) struct LogLikelihood<'a> {
    rows: Rows<'a>,
    family: Family,
    observations: f64,
    /// What the saturated likelihood depends on, each with its total weight: a gamma's distinct prior weights, or a
    /// negative binomial's distinct counts. `None` if the scale is known.
    distinct: Option<Vec<(f64, f64)>>,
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
        let (rows, family) = (Rows::new(data, watch)?, data.family());
        let weighted = |pair: &(f64, f64)| pair.1 > 0.0;
        let distinct = (!is_scale_known).then(|| match family {
            Family::Gaussian => Vec::new(),
            Family::Gamma => {
                tally((0..data.rows()).map(|row| (data.prior_weight(row), data.repeats(row))).filter(weighted))
            }
            _ => tally(rows.response.iter().copied().zip(rows.weights.iter().copied()).filter(weighted)),
        });
        Ok(Self { rows, family, observations: data.observations, distinct })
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
        let (family, (dispersion, _)) = (self.family_at(scale), dispersion_and_sigma(self.family, scale));
        let (mut loss, mut theta_slope) = (0.0, 0.0);
        gradient.fill(0.0);
        for tile in self.rows.tiles() {
            let (predictor, weights) = (&mut room.predictor[..tile.len()], &self.rows.weights[tile.clone()]);
            self.rows.predict(tile.clone(), effects, predictor);
            loss += self.loss(family, tile.clone(), predictor, &mut room.terms);
            let [first, score, third] = room.terms.each_mut().map(|terms| &mut terms[..tile.len()]);
            kernels::weigh(score, weights);
            self.rows.add_cross(tile.clone(), score, gradient);
            if let (Some(theta), Some(_)) = (family.theta(), &self.distinct) {
                map_rows(ThetaSlope { theta }, &self.rows.response[tile], predictor, [&mut *first, score, third]);
                kernels::weigh(first, weights);
                theta_slope += kernels::sum(first);
            }
        }
        gradient.iter_mut().for_each(|slope| *slope /= dispersion);
        let misfit = loss / dispersion;
        (self.saturated(scale) - misfit, self.scale_slope(scale, misfit, theta_slope))
    }

    /// The values at a batch of effects, one a column. Their constant may differ from that of `with_gradient`.
    pub fn of_batch(&self, effects: MatRef<'_, f64>, scales: &[f64; BATCH], room: &mut Buffers) -> [f64; BATCH] {
        let mut losses = [0.0; BATCH];
        let kernel: Option<fn(&mut [f64; BATCH], Candidates<'_>)> = match self.family {
            Family::Binomial(Link::Logit) => Some(|losses, rows| kernels::add_logistic_losses(losses, rows)),
            Family::Poisson => Some(|losses, rows| kernels::add_poisson_losses(losses, rows)),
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
                *loss += self.loss(self.family_at(scales[k]), tile.clone(), predictor, &mut room.terms);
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

    fn family_at(&self, scale: f64) -> Family {
        match self.family {
            Family::NegativeBinomial(None) => Family::NegativeBinomial(Some(scale.recip())),
            family => family,
        }
    }

    /// The log-likelihood of a perfect fit, as far as it depends on an unknown scale.
    fn saturated(&self, scale: f64) -> f64 {
        let Some(distinct) = &self.distinct else { return 0.0 };
        let family = self.family_at(scale);
        let of_value = |&(value, weight): &(f64, f64)| match family {
            Family::Gamma => family.saturated_log_likelihood(1.0, weight, scale / value),
            _ => family.saturated_log_likelihood(value, weight, 1.0),
        };
        if family.is_quadratic() { -self.observations * scale.ln() } else { distinct.iter().map(of_value).sum() }
    }

    fn scale_slope(&self, scale: f64, misfit: f64, theta_slope: f64) -> f64 {
        let Some(distinct) = &self.distinct else { return 0.0 };
        let total =
            |term: &dyn Fn(f64) -> f64| distinct.iter().map(|&(value, weight)| weight * term(value)).sum::<f64>();
        let theta = scale.recip();
        match self.family {
            Family::Gaussian => 2.0 * misfit - self.observations,
            Family::Gamma => misfit - total(&|weight| weight * theta * log_less_digamma(weight * theta)),
            _ => {
                let at_zero = log_less_digamma(theta);
                -theta * (theta_slope + total(&|count| at_zero - log_less_digamma(count + theta)))
            }
        }
    }
}

/// `ln x − ψ(x)`, without cancellation where `x` is large.
fn log_less_digamma(x: f64) -> f64 {
    if x < 100.0 { x.ln() - digamma(x) } else { (0.5 + (1.0 / 12.0 - 1.0 / (120.0 * x * x)) / x) / x }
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
