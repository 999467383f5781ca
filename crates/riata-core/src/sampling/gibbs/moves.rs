//! Moves under the true likelihood, with the Pólya-Gamma weights integrated out.
//!
//! With rare events or separation the weights are far larger than the likelihood's curvature, so Gibbs steps are far
//! smaller than the posterior (Johndrow et al. 2019). Shifting and stretching are group moves (Liu and Sabatti 2000).

use rand::RngExt;

use super::likelihood::{Columns, Likelihood};
use super::mixture::{Mixture, Shared, State, log_sum};
use super::slice;
use crate::kernels;
use crate::prior::Shape;
use crate::sampling::Random;

/// How many heavy-tailed columns are stretched alone in a sweep.
const STRETCHED_ALONE: usize = 3;
/// A priori, about two thirds as many of a horseshoe's columns have a `λ` that counts as large.
const HELD_BY_DEVIATION: f64 = 100.0;

pub(super) struct Moves<'a> {
    columns: &'a Columns<'a>,
    mixture: &'a Mixture<'a>,
    /// The shrunk columns whose scale is fixed.
    fixed: Vec<usize>,
    heavy: Vec<usize>,
    /// A few standard errors of what all rows inform.
    width: f64,
}

/// Where a chain is: its state, its linear predictor, and room to evaluate another.
pub(super) struct Position<'p, 'a> {
    pub state: &'p mut State,
    pub predictor: &'p mut Vec<f64>,
    pub likelihood: &'p mut Likelihood<'a>,
}

fn along(start: &[f64], distance: f64, direction: &[f64]) -> Vec<f64> {
    let mut moved = start.to_vec();
    kernels::add_scaled(&mut moved, distance, direction);
    moved
}

impl<'a> Moves<'a> {
    pub fn new(columns: &'a Columns<'a>, mixture: &'a Mixture<'a>) -> Self {
        let shrunk = || mixture.shrunk.iter().copied();
        Self {
            columns,
            mixture,
            fixed: shrunk().filter(|&j| mixture.group_of[j].is_none()).collect(),
            heavy: shrunk().filter(|&j| matches!(mixture.priors.columns[j].shape, Shape::StudentT(_))).collect(),
            width: (20.0 / columns.data.total_weight.sqrt()).min(2.0),
        }
    }

    pub fn apply(&self, at: &mut Position<'_, '_>, random: &mut Random) {
        if self.columns.data.settings.intercept {
            self.shift(at, random);
        }
        self.stretch_all(at, random);
        for group in (0..at.state.scales.shared.len()).filter(|&group| self.mixture.is_horseshoe(group)) {
            self.stretch_under_slab(group, at, random);
        }
        for _ in 0..STRETCHED_ALONE.min(self.heavy.len()) {
            self.stretch_one(self.heavy[random.random_range(..self.heavy.len())], at, random);
        }
        if self.mixture.priors.scale.known().is_none() {
            let present = at.state.scales.noise;
            at.state.scales.noise *= slice::factor(self.width, random, |factor| {
                let noise = present * factor;
                at.likelihood.log_likelihood(at.predictor, noise)
                    + at.likelihood.log_saturated(noise)
                    + self.mixture.log_noise(noise)
            });
        }
    }

    /// Moves along `direction`, whose `image` is `Z·direction`, by the `distance` of a slice step, which it returns.
    /// `columns` are those whose prior changes, and `rest` is any other term of the step's log density.
    fn travel(
        &self,
        at: &mut Position<'_, '_>,
        (direction, image): (&[f64], &[f64]),
        (columns, width): (&[usize], f64),
        (distance, rest): (fn(f64) -> f64, impl Fn(f64) -> f64),
        random: &mut Random,
    ) -> f64 {
        let State { theta, local, scales } = at.state;
        let step = slice::step(width, random, |step| {
            at.likelihood.log_likelihood(&along(at.predictor, distance(step), image), scales.noise)
                + self.mixture.log_prior(columns, &along(theta, distance(step), direction), local, scales)
                + rest(step)
        });
        kernels::add_scaled(theta, distance(step), direction);
        kernels::add_scaled(at.predictor, distance(step), image);
        step
    }

    fn shift(&self, at: &mut Position<'_, '_>, random: &mut Random) {
        let mut direction = vec![0.0; self.mixture.size()];
        direction[self.columns.data.columns()] = 1.0;
        let ones = vec![1.0; at.predictor.len()];
        self.travel(at, (&direction, &ones), (&[], self.width), (|step| step, |_| 0.0), random);
    }

    /// Stretches every parameter about its prior's centre, with the learned scales. For a column that has one, the
    /// change in its prior and its Jacobian cancel.
    fn stretch_all(&self, at: &mut Position<'_, '_>, random: &mut Random) {
        let mixture = self.mixture;
        let mut direction = at.state.theta.clone();
        direction.iter_mut().zip(&mixture.priors.columns).for_each(|(value, prior)| *value -= prior.loc);
        let ungrouped = (mixture.size() - mixture.group_of.iter().flatten().count()) as f64;
        let shared = at.state.scales.shared.clone();
        let rest = |step: f64| {
            let groups = shared.iter().enumerate().map(|(group, it)| mixture.log_shared(group, it.times(step.exp())));
            ungrouped * step + groups.sum::<f64>()
        };
        let image = self.columns.product(&direction);
        let step = self.travel(at, (&direction, &image), (&self.fixed, self.width), (f64::exp_m1, rest), random);
        at.state.scales.shared.iter_mut().for_each(|it| *it = it.times(step.exp()));
    }

    /// Moves a horseshoe's `τ` alone. The few coefficients with a large `λ` are held in units of their prior deviation,
    /// so those that fill the slab stay and do not resist. The rest move in proportion, which takes one product in all.
    fn stretch_under_slab(&self, group: usize, at: &mut Position<'_, '_>, random: &mut Random) {
        let (State { theta, local, scales }, data) = (&mut *at.state, self.columns.data);
        let (present, floor, priors) = (scales.shared[group], scales.shared[group].floor(), self.mixture.priors);
        let shared = |factor: f64| Shared { global: present.global * factor, ..present };
        let members = &priors.groups[group].columns;
        let large = (members.len() as f64 / HELD_BY_DEVIATION).max(1.0).powi(-2);
        let (held, bulk): (Vec<usize>, Vec<usize>) = members.iter().partition(|&&j| local[j] < large);
        let mut direction = vec![0.0; theta.len()];
        bulk.iter().for_each(|&j| direction[j] = theta[j]);
        let (image, few) = (self.columns.product(&direction), data.scaling.select(data.matrix(), held.iter().copied()));
        let squares: f64 = bulk.iter().map(|&j| (theta[j] / priors.columns[j].scale_at(scales.noise)).powi(2)).sum();
        let lambdas = Vec::from_iter(bulk.iter().map(|&j| local[j].recip()));
        let moved = |factor: f64| {
            let growth = |j: usize| factor * ((local[j] + floor) / (local[j] + factor * factor * floor)).sqrt() - 1.0;
            let changes = Vec::from_iter(held.iter().map(|&j| theta[j] * growth(j)));
            let (mut moved, mut predictor) =
                (along(theta, factor - 1.0, &direction), along(at.predictor, factor - 1.0, &image));
            held.iter().zip(&changes).for_each(|(&j, change)| moved[j] += change);
            few.add_product(0..predictor.len(), &changes, &mut predictor);
            (moved, predictor)
        };
        let step = slice::overrelaxed(self.width, random, |step| {
            let factor = step.exp();
            let (moved, predictor) = moved(factor);
            // What is left of the bulk's prior and Jacobian is the slab's part.
            0.5 * (log_sum(&lambdas, shared(factor).floor()) - squares * (factor / present.slab).powi(2))
                + at.likelihood.log_likelihood(&predictor, scales.noise)
                + self.mixture.log_prior(&[], &moved, local, scales)
                + self.mixture.log_shared(group, shared(factor))
        });
        ((*theta, *at.predictor), scales.shared[group]) = (moved(step.exp()), shared(step.exp()));
    }

    /// Stretches one coefficient, holding the predictor either at its column's mean or at zero, where an indicator
    /// that separates is free to go far into its prior's tail.
    fn stretch_one(&self, column: usize, at: &mut Position<'_, '_>, random: &mut Random) {
        let (data, mut direction) = (self.columns.data, vec![0.0; self.mixture.size()]);
        direction[column] = at.state.theta[column] - self.mixture.priors.columns[column].loc;
        if data.settings.intercept && random.random() {
            direction[data.columns()] = direction[column] * data.scaling.centres[column] * data.scaling.factors[column];
        }
        let base = self.mixture.split(&direction).1;
        let image = data.scaling.select(data.matrix(), [column]).product(base, &[direction[column]]);
        self.travel(at, (&direction, &image), (&[column], 2.0), (f64::exp_m1, |step| step), random);
    }
}
