//! A weighted sum of the outer products of short columns, which are read where they lie.

use faer::Mat;
use pulp::{Simd, with_simd};

use super::vector::load;
use super::{add_scaled_with, arch};

/// Values that stay in the first-level cache while every block of the sum uses them.
const CHUNK_VALUES: usize = 4096;

/// `lower += Σ weight·column·columnᵀ`. Some entries above the diagonal are written too.
#[with_simd(add_outer_products = arch())]
#[inline(always)]
pub fn add_outer_products_with<'a, S: Simd>(simd: S, lower: &'a mut Mat<f64>, terms: &'a [(&'a [f64], f64)]) {
    if lower.nrows() < 8 {
        for (column, weight) in terms {
            (0..lower.nrows())
                .for_each(|j| add_scaled_with(simd, lower.col_as_slice_mut(j), weight * column[j], column));
        }
    } else if S::REGISTER_COUNT >= 32 {
        sweep::<S, 8>(simd, lower, terms);
    } else {
        sweep::<S, 4>(simd, lower, terms);
    }
}

#[inline(always)]
fn sweep<S: Simd, const C: usize>(simd: S, lower: &mut Mat<f64>, terms: &[(&[f64], f64)]) {
    let size = lower.nrows();
    for terms in terms.chunks((CHUNK_VALUES / size).max(64)) {
        for j in (0..size).step_by(C) {
            let mut i = j;
            while i < size {
                i += match (size - i).div_ceil(S::F64_LANES).min(size / S::F64_LANES) {
                    1 => register_block::<S, 1, C>(simd, lower, terms, (i, j)),
                    2 | 4 => register_block::<S, 2, C>(simd, lower, terms, (i, j)),
                    _ => register_block::<S, 3, C>(simd, lower, terms, (i, j)),
                };
            }
        }
    }
}

/// Adds to `V` vectors of rows in `C` columns, and returns that many rows. At an edge the block overlaps the one
/// before it, and those products are dropped.
#[inline(always)]
fn register_block<S: Simd, const V: usize, const C: usize>(
    simd: S,
    lower: &mut Mat<f64>,
    terms: &[(&[f64], f64)],
    (i, j): (usize, usize),
) -> usize {
    let (size, lanes, zero) = (lower.nrows(), S::F64_LANES, simd.splat_f64s(0.0));
    let (top, left) = (i.min(size - V * lanes), j.min(size - C));
    let mut sums = [[zero; V]; C];
    for &(column, weight) in terms {
        let (down, across) = (S::as_simd_f64s(&column[top..top + V * lanes]).0, &column[left..left + C]);
        let mut weighted = [zero; V];
        for v in 0..V {
            weighted[v] = simd.mul_f64s(down[v], simd.splat_f64s(weight));
        }
        for c in 0..C {
            for v in 0..V {
                sums[c][v] = simd.mul_add_e_f64s(weighted[v], simd.splat_f64s(across[c]), sums[c][v]);
            }
        }
    }
    for (c, sums) in sums.into_iter().enumerate().skip(j - left) {
        for (v, sum) in sums.into_iter().enumerate() {
            let out = &mut lower.col_as_slice_mut(left + c)[top + v * lanes..];
            let is_new = simd.mask_between_m64s(i.saturating_sub(top + v * lanes) as u64, lanes as u64).mask();
            S::as_mut_simd_f64s(out).0[0] = simd.add_f64s(load(simd, out), simd.select_f64s(is_new, sum, zero));
        }
    }
    V * lanes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_matches_the_plain_sum() {
        for size in 1..60 {
            let columns = Mat::from_fn(size, 70, |i, k| ((7 * i + 3 * k * k) % 11) as f64 - 5.0);
            let terms = Vec::from_iter((0..70).map(|k| (columns.col_as_slice(k), k as f64 - 9.0)));
            let mut lower = Mat::full(size, size, 1.0);
            add_outer_products(&mut lower, &terms);
            for (i, j) in (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                assert_eq!(lower[(i, j)], 1.0 + terms.iter().map(|(z, weight)| weight * z[i] * z[j]).sum::<f64>());
            }
        }
    }
}
