//! One round of rejection for many draws of `4·PG(1, 2z)` at once. The method is in `polya_gamma/rejection.rs`.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, PI};

use pulp::{Simd, with_simd};

use super::{Math, arch};

/// Turns each standard normal in `values` into a draw, or into zero if it is rejected, by one uniform each.
#[with_simd(try_unit_shapes = arch())]
#[inline(always)]
pub fn try_unit_shapes_with<'a, S: Simd>(_simd: S, values: &'a mut [f64], rates: &'a [f64], uniforms: &'a [f64]) {
    for ((value, &z), &uniform) in values.iter_mut().zip(rates).zip(uniforms) {
        *value = if S::IS_SCALAR {
            attempt(Math::<false>, z, *value, uniform)
        } else {
            attempt(Math::<true>, z, *value, uniform)
        };
    }
}

#[inline(always)]
fn attempt<const FUSED: bool>(math: Math<FUSED>, z: f64, normal: f64, uniform: f64) -> f64 {
    // The inverse Gaussian's roots are 1/d and d/z², with odds d : z. What is left of the uniform then tests the root.
    let half_square = 0.5 * normal * normal;
    let d = z + half_square + (half_square * (half_square + 2.0 * z)).sqrt();
    let position = uniform * (d + z);
    let (inverse, rest, room) = if position < d { (d, position, d) } else { (z * (z / d), position - d, z) };
    let x = inverse.recip();
    // The density's two series agree at 2/π, and on its own side each reaches rounding in four terms.
    let is_left = x <= FRAC_2_PI;
    let at_least = |exponent: f64| if exponent > -100.0 { exponent } else { -100.0 };
    let q = math.exp(at_least(if is_left { -4.0 * inverse } else { -PI * PI * x })).0;
    let cube = q * q * q;
    let series = 1.0 - 3.0 * q + cube * (5.0 - 7.0 * cube);
    let right = FRAC_PI_2 * x * (FRAC_PI_2 * x).sqrt() * math.exp(at_least(0.5 * inverse - PI * PI / 8.0 * x)).0;
    let chance = if is_left { series } else { series * right };
    if (rest < room * chance) & (x < 80.0) { x } else { 0.0 }
}
