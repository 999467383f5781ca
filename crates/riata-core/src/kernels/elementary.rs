//! `exp` and `ln` without branches or tables, so that a loop over rows that uses them is vectorised whole.
//! Both are within two units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use pulp::{Simd, WithSimd};

use super::arch;

/// `ln 2` in two parts. The first has trailing zero bits, so that its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// Adding this rounds to a whole number and leaves it in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// Elementary functions for one instruction set. `FUSED` says whether it has fused multiply-add.
#[derive(Clone, Copy)]
pub struct Math<const FUSED: bool>;

impl<const FUSED: bool> Math<FUSED> {
    #[inline(always)]
    fn mul_add(self, a: f64, b: f64, c: f64) -> f64 {
        if FUSED { a.mul_add(b, c) } else { a * b + c }
    }

    /// Horner's rule on the even and odd terms apart, which halves the chain of dependent steps.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, x: f64, pairs: [[f64; 2]; N]) -> f64 {
        let [mut even, mut odd] = pairs[N - 1];
        for k in (0..N - 1).rev() {
            (even, odd) = (self.mul_add(even, x * x, pairs[k][0]), self.mul_add(odd, x * x, pairs[k][1]));
        }
        self.mul_add(odd, x, even)
    }

    /// `eˣ` and `eˣ − 1`, with `x` held within ±700 so that neither overflows nor turns subnormal.
    #[inline(always)]
    pub fn exp(self, x: f64) -> (f64, f64) {
        const TAYLOR: [[f64; 2]; 6] = {
            let (mut pairs, mut factorial, mut k) = ([[0.0; 2]; 6], 1.0, 0);
            while k < 12 {
                factorial *= (k + 2) as f64;
                pairs[k / 2][k % 2] = 1.0 / factorial;
                k += 1;
            }
            pairs
        };
        let x = x.clamp(-700.0, 700.0);
        let rounded = self.mul_add(x, LOG2_E, ROUNDER);
        let exponent = rounded - ROUNDER;
        let rest = self.mul_add(exponent, -LN_2_LOW, self.mul_add(exponent, -LN_2_HIGH, x));
        let growth = self.mul_add(rest * rest, self.polynomial(rest, TAYLOR), rest);
        let power = f64::from_bits((rounded.to_bits() << 52).wrapping_add(1f64.to_bits()));
        (self.mul_add(power, growth, power), self.mul_add(power, growth, power - 1.0))
    }

    /// `ln x`, for a positive normal `x`. Zero gives a finite number, so that `0·ln 0` is zero.
    #[inline(always)]
    pub fn ln(self, x: f64) -> f64 {
        // x = 2ᵏ·m with m within a factor of √2 of 1.
        let shifted = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
        let exponent = f64::from_bits(ROUNDER.to_bits() | shifted >> 52) - (ROUNDER + 1023.0);
        let mantissa = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
        self.mul_add(exponent, LN_2_HIGH, self.mul_add(exponent, LN_2_LOW, self.ln_near_one(mantissa - 1.0)))
    }

    /// `ln(1 + x)` for `x` from 0 to 1.
    #[inline(always)]
    pub fn ln_1p_of_fraction(self, x: f64) -> f64 {
        let is_small = x < 0.414;
        self.ln_near_one(if is_small { x } else { 0.5 * (x - 1.0) })
            + if is_small { 0.0 } else { std::f64::consts::LN_2 }
    }

    /// `ln(ratio)`, given also `ratio − 1` computed without cancellation.
    #[inline(always)]
    pub fn ln_of_ratio(self, ratio: f64, excess: f64) -> f64 {
        self.ln(ratio) + if ratio > 0.5 && ratio < 2.0 { (excess - (ratio - 1.0)) / ratio } else { 0.0 }
    }

    /// `ln(1 + x) = 2·atanh(x / (2 + x))`, for `1 + x` within a factor of √2 of 1.
    #[inline(always)]
    fn ln_near_one(self, x: f64) -> f64 {
        const SERIES: [[f64; 2]; 5] = {
            let (mut pairs, mut k) = ([[0.0; 2]; 5], 0);
            while k < 10 {
                pairs[k / 2][k % 2] = 2.0 / (2 * k + 3) as f64;
                k += 1;
            }
            pairs
        };
        let s = x / (2.0 + x);
        self.mul_add(s, self.mul_add(s * s, self.polynomial(s * s, SERIES), -x), x)
    }
}

/// Three numbers from a row's response and linear predictor. It should inline and have no branches.
pub trait RowFunction: Copy {
    fn at<const FUSED: bool>(self, math: Math<FUSED>, response: f64, predictor: f64) -> [f64; 3];
}

/// Fills the three outputs from each row.
pub fn map_rows<F: RowFunction>(function: F, response: &[f64], predictor: &[f64], out: [&mut [f64]; 3]) {
    struct Map<'a, F>(F, &'a [f64], &'a [f64], [&'a mut [f64]; 3]);
    impl<F: RowFunction> WithSimd for Map<'_, F> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, _simd: S) {
            let Self(function, response, predictor, [first, second, third]) = self;
            for ((((&y, &eta), first), second), third) in
                response.iter().zip(predictor).zip(first).zip(second).zip(third)
            {
                [*first, *second, *third] =
                    if S::IS_SCALAR { function.at(Math::<false>, y, eta) } else { function.at(Math::<true>, y, eta) };
            }
        }
    }
    let [first, second, third] = out;
    arch().dispatch(Map(function, response, predictor, [first, second, third]));
}

#[cfg(test)]
mod tests {
    use super::Math;

    fn assert_matches_the_standard_library<const FUSED: bool>(math: Math<FUSED>) {
        let close =
            |ours: f64, theirs: f64| assert!((ours - theirs).abs() <= 4.5e-16 * theirs.abs(), "{ours} {theirs}");
        for step in -70_000..70_000 {
            for x in [f64::from(step) * 0.009_997, f64::from(step) * 1.3e-5, f64::from(step) * 1e-14] {
                close(math.exp(x).0, x.exp());
                close(math.exp(x).1, x.exp_m1());
                close(math.ln(x.exp()), x.exp().ln());
                close(math.ln_1p_of_fraction((-x.abs()).exp()), (-x.abs()).exp().ln_1p());
            }
        }
    }

    #[test]
    fn elementary_functions_keep_their_digits() {
        assert_matches_the_standard_library(Math::<true>);
        assert_matches_the_standard_library(Math::<false>);
    }
}
