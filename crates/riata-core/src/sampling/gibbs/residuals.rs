//! Moves the dispersion of a model with more columns than rows. Such a model fits each row to within its noise, so
//! given the predictor the dispersion can hardly move. Here every residual is stretched with it.

use super::likelihood::{Columns, Working};
use super::mixture::Mixture;
use super::moves::Position;
use super::slice;
use super::wide::Wide;
use crate::sampling::Random;
use crate::{Family, kernels};

/// The weight of a row whose predictor is given.
const PINNED: f64 = 1e100;

/// About the mean and the variance of the logarithm of a gamma variate of mean one.
fn log_gamma_moments(shape: f64) -> (f64, f64) {
    let skew = (1.0 + shape) / (1.0 + 2.0 * shape);
    (-0.9 * skew / shape, (1.0 + skew / shape) / shape)
}

/// Does nothing unless the columns can move every row's predictor alone.
pub(super) fn stretch(
    wide: &mut Wide,
    (columns, mixture): (&Columns<'_>, &Mixture<'_>),
    Position { state, predictor, likelihood }: Position<'_, '_>,
    random: &mut Random,
) {
    let (data, present) = (columns.data, state.scales.noise);
    let pinned = Working { weights: vec![PINNED; data.rows()], pulls: vec![0.0; data.rows()] };
    wide.set_working(&pinned, predictor, data.offset());
    let Some(normal) = wide.normal(mixture, state).filter(|normal| normal.has_independent_rows()) else { return };
    // The centre and width of a row's likelihood, as a density of its predictor.
    let spread = |row: usize, dispersion: f64| {
        let (y, weight) = (data.response[row], data.weights().map_or(1.0, |weights| weights[row]));
        let noise = log_gamma_moments(weight / dispersion);
        let count = if data.family() == Family::Gamma { (0.0, 0.0) } else { log_gamma_moments(weight * y) };
        (y.ln() + count.0 - noise.0, (count.1 + noise.1).sqrt())
    };
    let standardised = |(slot, row): (usize, usize)| {
        let (centre, width) = spread(row, present);
        (slot, row, (predictor[row] - centre) / width)
    };
    let rows = Vec::from_iter(wide.rows().enumerate().filter(|&(_, row)| data.response[row] > 0.0).map(standardised));
    let moved = |dispersion: f64| {
        let (mut steps, mut moved, mut log_volume) = (vec![0.0; wide.target().len()], predictor.clone(), 0.0);
        for &(slot, row, residual) in &rows {
            let (centre, width) = spread(row, dispersion);
            moved[row] = centre + width * residual;
            (steps[slot], log_volume) = (moved[row] - predictor[row], log_volume + width.ln());
        }
        (steps, moved, log_volume)
    };
    let factor = slice::factor(1.5, random, |factor| {
        let (dispersion, (mut target, moved, log_volume)) = (present * factor, moved(present * factor));
        kernels::add_scaled(&mut target, 1.0, wide.target());
        likelihood.log_likelihood(&moved, dispersion)
            + likelihood.log_saturated(dispersion)
            + mixture.log_noise(dispersion)
            - 0.5 * normal.misfit(target)
            + log_volume
    });
    let step = normal.response(moved(present * factor).0);
    kernels::add_scaled(&mut state.theta, 1.0, &step);
    (state.scales.noise, *predictor) = (present * factor, columns.predictor(&state.theta));
}
