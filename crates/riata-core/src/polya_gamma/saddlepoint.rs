//! Exact draws of `x = 4·PG(h, 2z)` for shapes of 64 or more, by rejection, at a cost that does not grow with `h`.
//!
//! `x` has the cumulant function `h·K(s)`, where `K(s) = ln(cosh z / cosh √(z² − 2s))`. What is drawn is the `s` for
//! which `x = h·K′(s)`. Its density is `exp(h·(K − s·K′))·√(h·K″/2π)·ρ`, where `ρ` is the density of the tilted variate
//! at its mean over that of a normal. The proposal is near the `s` of the gamma with the same three cumulants.
//!
//! The tilted variate is a sum of gammas of shape `h`. So once standardised, its characteristic function has a modulus
//! between `exp(−t²/2)` and `(1 + t²/h)^(−h/2)`, and a phase under `|t|³/(3√h)`. That puts `ρ` within `1.1/h` of one,
//! which decides nearly every proposal. For the rest, that function is integrated.

use std::f64::consts::{PI, TAU};

use faer::c64;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::rejection::MOST_ATTEMPTS;

/// Above this shape the standard deviation is lost in the rounding of the mean.
const CERTAIN: f64 = 1e33;
/// `h·|ρ − 1|` is under this.
const SQUEEZE: f64 = 1.1;
/// The density of `s` over that of its proposal is under `1 + ENVELOPE/h`.
const ENVELOPE: f64 = 2.0;
/// Enough derivatives for the largest rate, `ln(4·CERTAIN)/2`.
const MOST_ORDERS: usize = 64;

pub(super) fn draw(h: f64, z: f64, random: &mut impl Rng) -> f64 {
    if h > CERTAIN {
        return if z > 1e-8 { h * (z.tanh() / z) } else { h };
    }
    let proposal = Proposal::new(h, z);
    let attempt = |_| {
        let (tilted, ratio) = proposal.at(random.sample(StandardNormal))?;
        let needed = random.random::<f64>() * (1.0 + ENVELOPE / h) / ratio;
        let is_kept = needed < 1.0 - SQUEEZE / h || (needed < 1.0 + SQUEEZE / h && needed < tilted.correction(h));
        is_kept.then(|| h * tilted.cumulants()[0])
    };
    (0..MOST_ATTEMPTS).find_map(attempt).unwrap_or(f64::NAN)
}

/// The derivatives of `cosh √(q + 2d)` in `d` at zero, times a common factor.
struct Expansion {
    derivatives: [f64; MOST_ORDERS + 2],
    orders: usize,
}

impl Expansion {
    /// They are Bessel functions, whose recurrence is stable downwards from any start.
    fn new(q: f64) -> Self {
        let (mut derivatives, orders) = ([0.0; MOST_ORDERS + 2], (18.0 + q.abs().sqrt()) as usize);
        let (orders, mut last) = (orders.min(MOST_ORDERS), [1.0, 0.0]);
        for order in (0..orders).rev() {
            last = [(2 * order + 1) as f64 * last[0] + q * last[1], last[0]];
            derivatives[order] = last[0];
        }
        Self { derivatives, orders }
    }

    /// `K′`, `K″` and `K‴`
    fn cumulants(&self) -> [f64; 3] {
        let [a, b, c] = [0, 1, 2].map(|order| self.derivatives[order + 1] / self.derivatives[order]);
        [a, a * (a - b), a * ((a - b) * (2.0 * a - b) - b * (b - c))]
    }

    /// `cosh √(q + 2d) / cosh √q − 1`, without cancellation.
    fn growth(&self, d: c64) -> c64 {
        let add = |sum: c64, order: usize| (sum + self.derivatives[order]) * (d / order as f64);
        (1..self.orders).rev().fold(c64::ZERO, add) / self.derivatives[0]
    }

    /// `ρ`, by the trapezoid rule. Its step and its end each lose under 1e-17.
    fn correction(&self, h: f64) -> f64 {
        const STEP: f64 = 0.4;
        let [mean, variance, _] = self.cumulants();
        let at = |node: u32| {
            let t = STEP * f64::from(node) / (h * variance).sqrt();
            let c64 { re, im } = self.growth(c64::new(0.0, -t));
            let phase = im.atan2(1.0 + re) + t * mean;
            let unwound = phase - TAU * (phase / TAU).round();
            (-0.5 * h * (re * (2.0 + re) + im * im).ln_1p()).exp() * (h * unwound).cos()
        };
        (1.0 + 2.0 * (1..=33).map(at).sum::<f64>()) * STEP / TAU.sqrt()
    }
}

struct Proposal {
    h: f64,
    z: f64,
    untilted: Expansion,
    /// Those of the gamma with the second and third cumulants of `x`.
    shape: f64,
    scale: f64,
}

impl Proposal {
    fn new(h: f64, z: f64) -> Self {
        let untilted = Expansion::new(z * z);
        let [_, second, third] = untilted.cumulants();
        let scale = 0.5 * third / second;
        Self { h, z, untilted, shape: h * second / (scale * scale), scale }
    }

    /// For a standard normal: the expansion at its `s`, and the ratio of the densities but for `ρ`. The gamma over its
    /// mean is near the cube of a normal (Marsaglia and Tsang 2000).
    fn at(&self, normal: f64) -> Option<(Expansion, f64)> {
        let Self { h, z, shape, scale, .. } = *self;
        let width = (shape - 1.0 / 3.0).sqrt().recip();
        let u = normal * width / 3.0;
        let excess = u * (3.0 + u * (3.0 + u)) - (1.0 + u).powi(3) / (3.0 * shape);
        let s = excess / ((1.0 + excess) * scale);
        let q = z * z - 2.0 * s;
        // The first test fails only for a normal under −12, whose chance is under 1e-32.
        (u > -0.5 && q > -0.25 * PI * PI).then(|| {
            let tilted = Expansion::new(q);
            let [mean, variance, _] = tilted.cumulants();
            let exponent = 0.5 * normal * normal - h * (self.untilted.growth((-s).into()).re.ln_1p() + s * mean);
            (tilted, exponent.exp() * (h * variance).sqrt() * width / ((1.0 + u) * (1.0 + excess) * scale))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Integrates the density of the kept proposals, so it sees errors that no number of draws could.
    #[test]
    fn the_bounds_hold_and_the_density_has_the_laplace_transform() {
        for h in [64f64, 64.5, 100.0, 300.0, 1e3, 1e4, 1e6, 1e9, 1e15, 1e24] {
            for z in (0..=20).map(|share| f64::from(share) / 40.0 * (4.0 * h).ln()) {
                let (proposal, rounding) = (Proposal::new(h, z), 4e-15 * h.sqrt());
                let mean = h * if z > 0.0 { z.tanh() / z } else { 1.0 };
                let t = h.sqrt() / mean;
                let mut sums = [0.0; 3];
                for normal in (-120..=120).map(|node| 0.1 * f64::from(node)) {
                    let Some((tilted, ratio)) = proposal.at(normal) else { continue };
                    let (correction, x) = (tilted.correction(h), h * tilted.cumulants()[0]);
                    assert!((correction - 1.0).abs() < SQUEEZE / h + rounding, "{h} {z} {normal}: {correction}");
                    assert!(ratio * (1.0 + SQUEEZE / h) < 1.0 + ENVELOPE / h + 20.0 * rounding, "{h} {z} {normal}");
                    let mass = 0.1 * ratio * correction * (-0.5 * normal * normal).exp() / TAU.sqrt();
                    sums = [sums[0] + mass, sums[1] + mass * x / mean, sums[2] + mass * (t * (mean - x)).exp()];
                }
                assert!((sums[0] - 1.0).abs().max((sums[1] - 1.0).abs()) < rounding, "{h} {z}: {sums:?}");
                // The closed form itself loses digits in proportion to the shape.
                let exact = t * mean + h * (z.cosh() / (z * z + 2.0 * t).sqrt().cosh()).ln();
                assert!(h > 1e9 || (sums[2].ln() - exact).abs() < 4e-15 * h, "{h} {z}: {sums:?} {exact}");
            }
        }
    }
}
