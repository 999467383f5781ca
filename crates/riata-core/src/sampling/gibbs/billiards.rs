//! A move for more columns than rows, where priors of a fixed scale put the predictor in the tens or hundreds, and
//! Pólya-Gamma steps are near its square root.
//!
//! A row with no successes, or no failures, has a monotone likelihood, so a uniform height under it leaves a wall in
//! place of a weight. The coefficients are then a truncated normal, whose Hamiltonian trajectories are arcs of ellipses
//! that reflect at the walls (Pakman and Paninski 2014). They are followed exactly, in the rows' predictors alone.

use std::f64::consts::FRAC_PI_2;

use rand::RngExt;
use rand_distr::Exp1;

use super::likelihood::Columns;
use super::logistic::{Logistic, LogisticRows};
use super::mixture::{Mixture, State};
use super::wide::Wide;
use crate::kernels;
use crate::sampling::Random;

/// A trajectory with more reflections for each wall is given up, as its reverse would be.
const MOST_REFLECTIONS: usize = 60;

/// The row's predictor, times `side`, may grow by `slack`.
struct Wall {
    row: usize,
    slot: usize,
    side: f64,
    slack: f64,
}

/// The `side` and `slack` of a row whose likelihood is monotone.
fn wall(form: Logistic, predictor: f64, random: &mut Random) -> Option<(f64, f64)> {
    let sign = if form.successes == 0.0 { 1.0 } else { (form.successes == form.trials).then_some(-1.0)? };
    let tilt = sign * form.tilt(predictor);
    let loss = tilt.max(0.0) + (-tilt.abs()).exp().ln_1p() + random.sample::<f64, _>(Exp1) / form.trials;
    let limit = loss + (-(-loss).exp_m1()).ln();
    limit.is_finite().then(|| (sign * form.slope.signum(), (limit - tilt) / form.slope.abs()))
}

/// `tan(t/2)` for the first `t` at which `slack + pull·(1 − cos t) − speed·sin t` falls through zero.
fn contact(slack: f64, pull: f64, speed: f64) -> f64 {
    let (slack, bend) = (slack.max(0.0), slack + 2.0 * pull);
    let root = (speed * speed - bend * slack).sqrt();
    let tangent = if speed > 0.0 { slack / (speed + root) } else { (speed - root) / bend };
    if tangent >= 0.0 && (speed > 0.0 || bend < 0.0) { tangent } else { f64::INFINITY }
}

/// The coefficients at the end of a trajectory. The step is reversible under the rows' logistic forms.
pub(super) fn propose(
    wide: &mut Wide,
    (columns, mixture, rows): (&Columns<'_>, &Mixture<'_>, &LogisticRows<'_>),
    (state, predictor): (&State, &[f64]),
    random: &mut Random,
) -> Option<Vec<f64>> {
    let form = rows.at(state.scales.noise);
    let of_row = |(slot, row): (usize, usize)| {
        wall(form(row), predictor[row], random).map(|(side, slack)| Wall { row, slot, side, slack })
    };
    let walls: Vec<Wall> = wide.rows().enumerate().filter_map(of_row).collect();
    if walls.is_empty() {
        return None;
    }
    let mut working = rows.augment(predictor, state.scales.noise, random);
    walls.iter().for_each(|wall| (working.weights[wall.row], working.pulls[wall.row]) = (0.0, 0.0));
    wide.set_working(&working, predictor, columns.data.offset());
    let normal = wide.normal(mixture, state)?;
    let (mean, zeros) = (normal.mean(), vec![0.0; wide.target().len()]);
    let velocity = normal.draw_about(&zeros, random);
    let away = Vec::from_iter(state.theta.iter().zip(&mean).map(|(theta, mean)| theta - mean));
    let at_walls = |theta: &[f64]| {
        let product = columns.product(theta);
        Vec::from_iter(walls.iter().map(|wall| wall.side * product[wall.row]))
    };
    let (mut pulls, mut speeds) = (at_walls(&away), at_walls(&velocity));
    let mut slacks = Vec::from_iter(walls.iter().map(|wall| wall.slack));
    let covariances = normal.covariances(&Vec::from_iter(walls.iter().map(|wall| (wall.slot, wall.side))));

    let duration = FRAC_PI_2 * random.random::<f64>().sqrt();
    let (mut left, mut impulses, mut tangents) = (duration, zeros, vec![0.0; walls.len()]);
    for _ in 0..MOST_REFLECTIONS * walls.len() {
        for (((tangent, &slack), &pull), &speed) in tangents.iter_mut().zip(&slacks).zip(&pulls).zip(&speeds) {
            *tangent = contact(slack, pull, speed);
        }
        let nearer = |best: (usize, f64), (wall, &tangent)| if tangent < best.1 { (wall, tangent) } else { best };
        let (hit, tangent) = tangents.iter().enumerate().fold((0, f64::INFINITY), nearer);
        left -= 2.0 * tangent.atan();
        if left <= 0.0 {
            let mut theta = normal.covariance_times(impulses);
            for (factor, part) in [(1.0, &mean), (duration.cos(), &away), (duration.sin(), &velocity)] {
                kernels::add_scaled(&mut theta, factor, part);
            }
            return theta.iter().all(|value| value.is_finite()).then_some(theta);
        }
        let sine = 2.0 * tangent / (1.0 + tangent * tangent);
        for ((slack, pull), speed) in slacks.iter_mut().zip(&mut pulls).zip(&mut speeds) {
            let step = sine * (*speed - tangent * *pull);
            (*slack, *pull, *speed) = (*slack - step, *pull + step, *speed - sine * (*pull + tangent * *speed));
        }
        let impulse = -2.0 * speeds[hit] / covariances[(hit, hit)];
        kernels::add_scaled(&mut speeds, impulse, covariances.col_as_slice(hit));
        impulses[walls[hit].slot] += walls[hit].side * impulse * left.sin();
    }
    None
}
