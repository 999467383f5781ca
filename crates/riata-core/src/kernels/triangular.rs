//! Triangular solves for one vector, four columns at a time. They use the leading block of the vector's size.

use faer::Mat;
use pulp::{Simd, with_simd};

use super::arch;
use super::vector::{add_combination_with, sum_lanes};

const BLOCK: usize = 4;

/// `vector ← lower⁻¹·vector`
#[with_simd(solve_lower = arch())]
#[inline(always)]
pub fn solve_lower_with<'a, S: Simd>(simd: S, lower: &'a Mat<f64>, vector: &'a mut [f64]) {
    let size = vector.len();
    // Leading zeros stay zeros.
    let first = vector.iter().position(|&value| value != 0.0).unwrap_or(size);
    for start in (first..size).step_by(BLOCK) {
        let end = size.min(start + BLOCK);
        let mut summands = [(&[][..], 0.0, 0.0); BLOCK];
        for j in start..end {
            let column = &lower.col_as_slice(j)[..size];
            vector[j] /= column[j];
            for i in j + 1..end {
                vector[i] -= column[i] * vector[j];
            }
            summands[j - start] = (&column[end..], 0.0, -vector[j]);
        }
        add_combination_with(simd, &mut vector[end..], &summands[..end - start]);
    }
}

/// `vector ← lower⁻ᵀ·vector`
#[with_simd(solve_lower_transposed = arch())]
#[inline(always)]
pub fn solve_lower_transposed_with<'a, S: Simd>(simd: S, lower: &'a Mat<f64>, vector: &'a mut [f64]) {
    let size = vector.len();
    for start in (0..size).step_by(BLOCK).rev() {
        let end = size.min(start + BLOCK);
        let mut known = [0.0; BLOCK];
        if end < size {
            let below = |offset: usize| &lower.col_as_slice(start + offset)[end..size];
            known = sum_lanes(
                simd,
                [&vector[end..], below(0), below(1), below(2), below(3)],
                [0.0; BLOCK + 1],
                #[inline(always)]
                |lanes, mut sums: [S::f64s; BLOCK]| {
                    for k in 0..BLOCK {
                        sums[k] = simd.mul_add_e_f64s(lanes[0], lanes[k + 1], sums[k]);
                    }
                    sums
                },
            );
        }
        for j in (start..end).rev() {
            let column = lower.col_as_slice(j);
            let near: f64 = (j + 1..end).map(|i| column[i] * vector[i]).sum();
            vector[j] = (vector[j] - known[j - start] - near) / column[j];
        }
    }
}
