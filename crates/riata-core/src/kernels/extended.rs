//! Double-double arithmetic, from the error-free sums and products of Knuth and Dekker: about 32 digits.

use std::ops::{Add, Mul, Neg};

use pulp::{Simd, with_simd};

use super::arch;

const LANES: usize = 16;

/// The unevaluated sum of a number and its rounding error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extended {
    pub high: f64,
    pub low: f64,
}

impl Extended {
    /// `a + b`, exactly.
    #[inline(always)]
    pub fn sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }
}

impl From<f64> for Extended {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for Extended {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let highs = Self::sum(self.high, other.high);
        Self::sum(highs.high, highs.low + (self.low + other.low))
    }
}

impl Mul<f64> for Extended {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        let high = self.high * factor;
        Self { high, low: self.low.mul_add(factor, self.high.mul_add(factor, -high)) }
    }
}

impl Neg for Extended {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

/// A vector of [`Extended`] numbers, laid out for vector instructions.
pub struct ExtendedVector {
    pub high: Vec<f64>,
    pub low: Vec<f64>,
}

impl ExtendedVector {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Extended {
        Extended { high: self.high[index], low: self.low[index] }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Extended) {
        (self.high[index], self.low[index]) = (value.high, value.low);
    }
}

/// `out += scale·x`
#[with_simd(add_scaled_extended = arch())]
#[inline(always)]
pub fn add_scaled_extended_with<'a, S: Simd>(_simd: S, out: &'a mut ExtendedVector, scale: Extended, x: &'a [f64]) {
    for ((high, low), &x) in out.high.iter_mut().zip(&mut out.low).zip(x) {
        let sum = Extended { high: *high, low: *low } + scale * x;
        (*high, *low) = (sum.high, sum.low);
    }
}

/// `Σ x·y`
#[with_simd(dot_extended = arch())]
#[inline(always)]
pub fn dot_extended_with<'a, S: Simd>(_simd: S, x: &'a [f64], y: &'a ExtendedVector) -> Extended {
    let (mut highs, mut lows) = ([0.0; LANES], [0.0; LANES]);
    let groups = x.as_chunks::<LANES>().0.iter().zip(y.high.as_chunks::<LANES>().0).zip(y.low.as_chunks::<LANES>().0);
    for ((x, high), low) in groups {
        for k in 0..LANES {
            let sum = Extended { high: highs[k], low: lows[k] } + Extended { high: high[k], low: low[k] } * x[k];
            (highs[k], lows[k]) = (sum.high, sum.low);
        }
    }
    let mut total = Extended::default();
    for (high, low) in highs.into_iter().zip(lows) {
        total = total + Extended { high, low };
    }
    for (index, &x) in x.iter().enumerate().skip(x.len() / LANES * LANES) {
        total = total + y.get(index) * x;
    }
    total
}
