//! Exact draws of `x = 4·PG(h, 2z)`, by rejection from an inverse Gaussian with mean `h/z` and shape `h²`.
//!
//! The density is that of the inverse Gaussian times `(1 + e^(−2z))^h·r(x)`, where
//! `r(x) = Σ (−1)ⁿ·Γ(n + h)/(Γ(h + 1)·n!)·(2n + h)·exp(−2n(n + h)/x)` (Polson, Scott and Windle 2013). The inverse
//! Gaussian is `x` plus a compound Poisson variate that is zero with probability `(1 + e^(−2z))^(−h)`. So `r ≤ 1`, and
//! that share of proposals is kept: at least half, wherever this file is used.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::kernels;

/// So many rejections in a row are less likely than the least positive number.
pub(super) const MOST_ATTEMPTS: usize = 1100;
/// The series needs more terms only for an `x` whose probability is under 1e-100.
const MOST_TERMS: u32 = 64;

/// An inverse Gaussian with mean `h/z` and shape `h²`; `z` may be zero (Michael, Schucany and Haas 1976).
pub(crate) fn inverse_gaussian(h: f64, z: f64, random: &mut impl Rng) -> f64 {
    let half_square = 0.5 * random.sample::<f64, _>(StandardNormal).powi(2) / h;
    let d = z + half_square + half_square.sqrt() * (half_square + 2.0 * z).sqrt();
    if random.random::<f64>() * (1.0 + z / d) < 1.0 { h / d } else { h / z * (d / z) }
}

pub(super) fn draw(h: f64, z: f64, random: &mut impl Rng) -> f64 {
    let attempt = |_| Some(inverse_gaussian(h, z, random)).filter(|&x| random.random::<f64>() < chance(h, x));
    (0..MOST_ATTEMPTS).find_map(attempt).unwrap_or(f64::NAN)
}

/// `r(x)`, to rounding.
fn chance(h: f64, x: f64) -> f64 {
    let (mut decay, quickening) = ((-2.0 * ((1.0 + h) / x)).exp(), (-4.0 / x).exp());
    let (mut sum, mut factor) = (1.0, -decay);
    for n in (1..=MOST_TERMS).map(f64::from) {
        let term = factor * (2.0 * n + h);
        sum += term;
        if term.abs() < 1e-17 {
            return sum;
        }
        decay *= quickening;
        factor *= -decay * (n + h) / (n + 1.0);
    }
    0.0
}

/// Draws of shape one that are waiting to be made together.
#[derive(Default)]
pub(super) struct UnitShapes {
    slots: Vec<u32>,
    rates: Vec<f64>,
    values: Vec<f64>,
    uniforms: Vec<f64>,
}

impl UnitShapes {
    #[inline]
    pub fn push(&mut self, slot: usize, rate: f64) {
        self.slots.push(slot as u32);
        self.rates.push(rate);
    }

    /// Adds each draw to its slot.
    pub fn add_draws(&mut self, out: &mut [f64], random: &mut impl Rng) {
        let Self { slots, rates, values, uniforms } = self;
        for _ in 0..MOST_ATTEMPTS {
            if slots.is_empty() {
                return;
            }
            values.resize(slots.len(), 0.0);
            uniforms.resize(slots.len(), 0.0);
            for (value, uniform) in values.iter_mut().zip(uniforms.iter_mut()) {
                (*value, *uniform) = (random.sample(StandardNormal), random.random());
            }
            kernels::try_unit_shapes(values, rates, uniforms);
            let mut waiting = 0;
            for (index, &value) in values.iter().enumerate() {
                out[slots[index] as usize] += value;
                (slots[waiting], rates[waiting]) = (slots[index], rates[index]);
                waiting += usize::from(value == 0.0);
            }
            slots.truncate(waiting);
            rates.truncate(waiting);
        }
        slots.drain(..).for_each(|slot| out[slot as usize] = f64::NAN);
        rates.clear();
    }
}
