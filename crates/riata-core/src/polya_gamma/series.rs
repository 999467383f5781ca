//! Large shapes: `4·PG(h, 2z) = (2/π²)·Σ gₖ / ((k − ½)² + (z/π)²)`, with `gₖ ~ Gamma(h)`.
//!
//! The first terms are drawn. The rest, which a plain truncation would lose, are one shifted gamma with their first
//! three cumulants. For `h > 64` and `z < ln(4h)/2` the standardised fourth cumulant is then off by under 1e-14.

use std::f64::consts::PI;

use rand::{Rng, RngExt};
use rand_distr::Gamma;

const TERMS: u32 = 64;
/// Above this shape the standard deviation is lost in the rounding of the mean.
const CERTAIN: f64 = 1e33;

pub(super) fn draw(h: f64, z: f64, random: &mut impl Rng) -> f64 {
    if h > CERTAIN {
        return if z > 1e-8 { h * (z.tanh() / z) } else { h };
    }
    let square = (z / PI).powi(2);
    let [first, second, third] = [1, 2, 3].map(|power| tail_sum(power, square));
    let (scale, shape) = (third / second, h * second * (second / third).powi(2));
    let (Ok(term), Ok(rest)) = (Gamma::new(h, 1.0), Gamma::new(shape, scale)) else { return f64::NAN };
    let head: f64 = (1..=TERMS).map(|k| random.sample(term) / ((f64::from(k) - 0.5).powi(2) + square)).sum();
    2.0 / (PI * PI) * (head + random.sample(rest) + (h * first - shape * scale))
}

/// `Σ ((k − ½)² + square)^(−power)` over the terms that are not drawn: a binomial series of Euler-Maclaurin sums.
fn tail_sum(power: i32, square: f64) -> f64 {
    let end = f64::from(TERMS);
    let (step, mut factor, mut sum) = ((end * end).recip(), end.powi(1 - 2 * power), 0.0);
    for order in 0..12 {
        let s = f64::from(2 * (power + order));
        let higher = (s + 1.0) * (s + 2.0) * step * (7.0 / 5760.0 - (s + 3.0) * (s + 4.0) * step * 31.0 / 967_680.0);
        sum += factor * ((s - 1.0).recip() - s * step * (1.0 / 24.0 - higher));
        factor *= -square * step * f64::from(power + order) / f64::from(order + 1);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_keeps_the_mean_and_the_stated_bound() {
        for h in [64.0, 1e3, 1e6, 1e15, CERTAIN] {
            for share in [1e-6, 0.5, 1.0] {
                let z = share * 0.5 * (4.0 * h).ln();
                let square = (z / PI).powi(2);
                let term = |k: u32, power: i32| ((f64::from(k) - 0.5).powi(2) + square).powi(-power);
                let whole = |power| (1..=TERMS).rev().fold(tail_sum(power, square), |sum, k| sum + term(k, power));
                assert!((2.0 / (PI * PI) * whole(1) * z / z.tanh() - 1.0).abs() < 2e-15, "{h} {z}");
                let [third, fourth] = [3, 4].map(|power| (TERMS + 1..100_000).map(|k| term(k, power)).sum::<f64>());
                assert!((tail_sum(3, square) / third - 1.0).abs() < 1e-10);
                let missed = fourth - third * third / tail_sum(2, square);
                assert!((0.0..1e-14).contains(&(6.0 * missed / (h * whole(2).powi(2)))), "{h} {z}");
            }
        }
    }
}
