//! Lets a wide horseshoe's columns enter and leave: Metropolis on one `λ` at a time, with every coefficient integrated
//! out, so that the others make room at once. Given the coefficients, that would take hundreds of sweeps.
//!
//! A proposal is half-Cauchy, as the prior or wider. It is tried only if it or the present `λ` is large, which is
//! symmetric in the two, and holds the cost to a few rank-one updates for each row.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use rand::RngExt;

use super::mixture::{Mixture, State};
use super::wide::Wide;
use crate::kernels;
use crate::sampling::Random;

/// The scale of the wider proposal, over the least `λ` that counts as large.
const WIDENING: f64 = 6.0;
/// A column whose removal leaves less of `1 + change·zᵀM⁻¹z` is pinned by the data, and the rest is rounding.
const LEAST_PIVOT: f64 = 1e-9;

#[derive(Clone)]
pub(super) struct Births {
    group: usize,
    /// A priori, about as many columns as there are rows have a larger `λ`.
    large: f64,
    /// How much of the warm-up each column spent far above that.
    presence: Vec<f64>,
    rounds: f64,
}

impl Births {
    pub fn new(mixture: &Mixture<'_>, group: usize, rows: usize) -> Self {
        let count = mixture.priors.groups[group].columns.len();
        Self { group, large: (count as f64 / rows as f64).max(1.0), presence: vec![0.0; count], rounds: 20.0 }
    }

    /// Notes which columns matter, so that they are proposed more often.
    pub fn adapt(&mut self, mixture: &Mixture<'_>, state: &State) {
        let wider = (WIDENING * self.large).powi(2);
        for (presence, &j) in self.presence.iter_mut().zip(&mixture.priors.groups[self.group].columns) {
            *presence += (1.0 + wider * state.local[j]).recip();
        }
        self.rounds += 1.0;
    }

    pub fn sweep(&self, wide: &mut Wide, mixture: &Mixture<'_>, state: &mut State, random: &mut Random) -> Option<()> {
        let mut precision = wide.precision(mixture, state)?;
        let (wider, mut changes) = (WIDENING * self.large, Vec::new());
        let [narrow_tail, wide_tail] = [1.0, wider].map(|scale| FRAC_2_PI * (scale / self.large).atan());
        let mut image = vec![0.0; precision.nrows()];
        for (&j, presence) in mixture.priors.groups[self.group].columns.iter().zip(&self.presence) {
            let share = (0.5 / self.large + 2.0 * presence / self.rounds).min(0.6);
            let (scale, tail) = if random.random::<f64>() < share { (wider, wide_tail) } else { (1.0, narrow_tail) };
            let (quantile, present) = (random.random::<f64>(), state.local[j]);
            if quantile >= tail && present * self.large * self.large >= 1.0 {
                continue;
            }
            let proposal = ((FRAC_PI_2 * quantile).tan() / scale).powi(2);
            let over_prior = |local: f64| 1.0 - share + share * wider * (1.0 + local) / (1.0 + wider * wider * local);
            let change = mixture.variance(j, proposal, &state.scales) - mixture.variance(j, present, &state.scales);
            kernels::square_product(&mut image, &precision, wide.column(j));
            let pivot = 1.0 + change * kernels::dot(&image, wide.column(j));
            let gain = 0.5 * change * kernels::dot(&image, wide.target()).powi(2) / pivot;
            let odds = gain.exp() / pivot.sqrt() * over_prior(present) / over_prior(proposal);
            if pivot > LEAST_PIVOT && proposal > 0.0 && random.random::<f64>() < odds {
                kernels::add_outer(&mut precision, -change / pivot, &image);
                state.local[j] = proposal;
                changes.push((j, change));
            }
        }
        wide.add_variances(mixture, &state.scales, &changes);
        Some(())
    }
}
