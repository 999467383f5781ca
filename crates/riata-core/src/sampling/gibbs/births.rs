//! Lets a wide horseshoe's columns enter, leave and replace each other: Metropolis on `λ`, with every coefficient
//! integrated out, so that the others make room at once. Given the coefficients, that would take hundreds of sweeps.
//!
//! A proposal is half-Cauchy, as the prior or wider. It is tried only if it or the present `λ` is large, which is
//! symmetric in the two, and holds the cost to a few rank-one updates for each row. The columns that mattered most in
//! the warm-up, the contenders, get many more tries, on the small matrix of their products.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use faer::Mat;
use rand::RngExt;

use super::mixture::{Mixture, State};
use super::wide::Wide;
use super::{accepts, ordered};
use crate::sampling::Random;
use crate::{kernels, linalg};

/// The scale of the wider proposal, over the least `λ` that counts as large.
const WIDENING: f64 = 6.0;
/// A smaller `1 + change·zᵀM⁻¹z` removes a column that the data pin, and is mostly rounding.
const LEAST_PIVOT: f64 = 1e-9;
const CONTENDERS: usize = 47;
const PASSES: usize = 4;
/// The exchanges that a contender tries in a pass.
const EXCHANGES: usize = 4;

#[derive(Clone)]
pub(super) struct Births {
    group: usize,
    /// A priori, fewer columns than there are rows have a larger `λ`.
    large: f64,
    /// The chance that the narrow and the wide proposal are large.
    tails: [f64; 2],
    /// How much of the warm-up each column spent far above that.
    presence: Vec<f64>,
    sweeps: f64,
    contenders: Vec<usize>,
}

/// The log of the factor on the evidence when a variance grows by `change`, given `zᵀM⁻¹z` and `zᵀM⁻¹·target`.
fn log_gain(change: f64, square: f64, score: f64) -> f64 {
    let pivot = 1.0 + change * square;
    if pivot > LEAST_PIVOT { 0.5 * (change * score * score / pivot - pivot.ln()) } else { f64::NEG_INFINITY }
}

/// Follows a change in a contender's variance. `products` is `Xᵀ·M⁻¹·X`, for the contenders and then the target.
fn update(products: &mut Mat<f64>, slot: usize, change: f64) {
    let image = products.col_as_slice(slot).to_vec();
    kernels::add_outer(products, -change / (1.0 + change * image[slot]), &image);
}

impl Births {
    pub fn new(mixture: &Mixture<'_>, group: usize, rows: usize) -> Self {
        let columns = &mixture.priors.groups[group].columns;
        let large = (columns.len() as f64 / rows as f64).max(1.0);
        Self {
            group,
            large,
            tails: [large.recip(), WIDENING].map(|ratio| FRAC_2_PI * ratio.atan()),
            presence: vec![0.0; columns.len()],
            sweeps: 20.0,
            contenders: columns[..columns.len().min(CONTENDERS)].to_vec(),
        }
    }

    /// Notes which columns matter, so that they are proposed more often.
    pub fn adapt(&mut self, mixture: &Mixture<'_>, state: &State) {
        let (columns, wider) = (&mixture.priors.groups[self.group].columns, (WIDENING * self.large).powi(2));
        for (presence, &j) in self.presence.iter_mut().zip(columns) {
            *presence += (1.0 + wider * state.local[j]).recip();
        }
        self.sweeps += 1.0;
        let mut ranked = Vec::from_iter(0..columns.len());
        ranked
            .select_nth_unstable_by(self.contenders.len() - 1, |&a, &b| self.presence[b].total_cmp(&self.presence[a]));
        self.contenders.iter_mut().zip(ranked).for_each(|(contender, slot)| *contender = columns[slot]);
    }

    /// A new `ξ = 1/λ²`, from the wider distribution with chance `share`, and its log odds before the evidence.
    #[inline]
    fn propose(&self, present: f64, share: f64, random: &mut Random) -> Option<(f64, f64)> {
        let (is_wide, quantile) = (random.random::<f64>() < share, random.random::<f64>());
        if quantile >= self.tails[usize::from(is_wide)] && present * self.large * self.large >= 1.0 {
            return None;
        }
        let wider = WIDENING * self.large;
        let proposal = ((FRAC_PI_2 * quantile).tan() / if is_wide { wider } else { 1.0 }).powi(2);
        let over_prior = |local: f64| 1.0 - share + share * wider * (1.0 + local) / (1.0 + wider * wider * local);
        (proposal > 0.0).then(|| (proposal, (over_prior(present) / over_prior(proposal)).ln()))
    }

    /// A scan of the columns, then the contenders' passes. `is_reversed` takes the same steps in the opposite order.
    pub fn sweep(
        &self,
        wide: &mut Wide,
        (mixture, state): (&Mixture<'_>, &mut State),
        is_reversed: bool,
        random: &mut Random,
    ) -> Option<()> {
        let mut precision = wide.precision(mixture, state)?;
        if is_reversed {
            self.contest(wide, &precision, (mixture, state), true, random);
            precision = wide.precision(mixture, state)?;
        }
        let State { local, scales, .. } = state;
        let change = |j: usize, from: f64, to: f64| mixture.variance(j, to, scales) - mixture.variance(j, from, scales);
        let (mut image, mut changes) = (vec![0.0; precision.nrows()], Vec::new());
        for member in ordered(self.presence.len(), is_reversed) {
            let (j, presence) = (mixture.priors.groups[self.group].columns[member], self.presence[member]);
            let share = (0.5 / self.large + presence / self.sweeps).min(0.5);
            let Some((proposal, log_odds)) = self.propose(local[j], share, random) else { continue };
            kernels::square_product(&mut image, &precision, wide.column(j));
            let (change, square) = (change(j, local[j], proposal), kernels::dot(&image, wide.column(j)));
            if accepts(log_odds + log_gain(change, square, kernels::dot(&image, wide.target())), random) {
                kernels::add_outer(&mut precision, -change / (1.0 + change * square), &image);
                local[j] = proposal;
                changes.push((j, change));
            }
        }
        wide.add_variances(mixture, scales, &changes);
        if !is_reversed {
            self.contest(wide, &precision, (mixture, state), false, random);
        }
        Some(())
    }

    fn contest(
        &self,
        wide: &mut Wide,
        precision: &Mat<f64>,
        (mixture, State { local, scales, .. }): (&Mixture<'_>, &mut State),
        is_reversed: bool,
        random: &mut Random,
    ) {
        let change = |j: usize, from: f64, to: f64| mixture.variance(j, to, scales) - mixture.variance(j, from, scales);
        let columns: Vec<&[f64]> = self.contenders.iter().map(|&j| wide.column(j)).chain([wide.target()]).collect();
        let columns = Mat::from_fn(precision.nrows(), columns.len(), |row, slot| columns[slot][row]);
        let images = linalg::product(precision.as_ref(), columns.as_ref());
        let mut products = linalg::product(columns.transpose(), images.as_ref());
        let before: Vec<f64> = self.contenders.iter().map(|&j| local[j]).collect();
        (0..PASSES).for_each(|_| self.contend(&mut products, local, change, is_reversed, random));
        let changes = self.contenders.iter().zip(before).map(|(&j, before)| (j, change(j, before, local[j])));
        wide.add_variances(mixture, scales, &changes.collect::<Vec<_>>());
    }

    /// One pass over the contenders. An exchange of two `λ` leaves the prior as it was.
    fn contend(
        &self,
        products: &mut Mat<f64>,
        local: &mut [f64],
        change: impl Fn(usize, f64, f64) -> f64,
        is_reversed: bool,
        random: &mut Random,
    ) {
        let (target, wider) = (self.contenders.len(), (WIDENING * self.large).powi(-2));
        for step in ordered(target * (1 + EXCHANGES), is_reversed) {
            let (slot, is_exchange) = (step / (1 + EXCHANGES), step % (1 + EXCHANGES) > 0);
            let j = self.contenders[slot];
            if !is_exchange {
                let Some((proposal, log_odds)) = self.propose(local[j], 0.3, random) else { continue };
                let change = change(j, local[j], proposal);
                if accepts(log_odds + log_gain(change, products[(slot, slot)], products[(target, slot)]), random) {
                    update(products, slot, change);
                    local[j] = proposal;
                }
                continue;
            }
            // The one that grows goes first, so that the other's pivot keeps its digits.
            let other = random.random_range(..target);
            let (a, b) = if local[j] > local[self.contenders[other]] { (slot, other) } else { (other, slot) };
            let (grows, shrinks) = (self.contenders[a], self.contenders[b]);
            if local[shrinks] > wider || local[grows] <= wider {
                continue;
            }
            let [up, down] = [(grows, shrinks), (shrinks, grows)].map(|(j, k)| change(j, local[j], local[k]));
            let along = up * products[(a, b)] / (1.0 + up * products[(a, a)]);
            let [square, score] = [b, target].map(|row| products[(row, b)] - along * products[(row, a)]);
            if accepts(log_gain(up, products[(a, a)], products[(target, a)]) + log_gain(down, square, score), random) {
                update(products, a, up);
                update(products, b, down);
                local.swap(grows, shrinks);
            }
        }
    }
}
