//! Several linear combinations of the same columns: the predictors of many coefficient vectors in one reading.

use faer::{Mat, MatRef};
use pulp::{Simd, with_simd};

use super::arch;
use super::vector::mul_add;

/// `out[.., k] += Σ coefficients[k, j]·(columns[j] − centres[j])`, for columns of one length.
#[with_simd(add_combinations = arch())]
#[inline(always)]
pub fn add_combinations_with<'a, S: Simd>(
    simd: S,
    out: &'a mut Mat<f64>,
    columns: &'a [&'a [f64]],
    centres: &'a [f64],
    coefficients: MatRef<'a, f64>,
) {
    let terms = Terms { columns, centres, coefficients };
    match (S::REGISTER_COUNT >= 32, coefficients.nrows()) {
        (true, ..=3) => terms.sweep::<S, 4, 3>(simd, out),
        (true, 4 | 7 | 8) => terms.sweep::<S, 4, 4>(simd, out),
        (true, _) => terms.sweep::<S, 4, 6>(simd, out),
        (false, _) => terms.sweep::<S, 2, 4>(simd, out),
    }
}

struct Terms<'a> {
    columns: &'a [&'a [f64]],
    centres: &'a [f64],
    coefficients: MatRef<'a, f64>,
}

impl Terms<'_> {
    /// Works through blocks of `V` vectors of rows and `K` combinations, which fill the registers.
    #[inline(always)]
    fn sweep<S: Simd, const V: usize, const K: usize>(self, simd: S, out: &mut Mat<f64>) {
        let Self { columns, centres, coefficients } = self;
        let (length, count) = (columns.first().map_or(0, |column| column.len()), coefficients.nrows());
        let step = V * S::F64_LANES;
        for first in (0..count).step_by(K) {
            let weights_of = |j: usize| -> [f64; K] {
                std::array::from_fn(|k| if first + k < count { coefficients[(first + k, j)] } else { 0.0 })
            };
            let all = columns.iter().zip(centres).enumerate().map(|(j, (column, &at))| (*column, at, weights_of(j)));
            let used: Vec<_> = all.filter(|(.., weights)| *weights != [0.0; K]).collect();
            for start in (0..length / step).map(|block| block * step) {
                let mut sums = [[simd.splat_f64s(0.0); V]; K];
                for (column, centre, weights) in &used {
                    let (values, centre) = (S::as_simd_f64s(&column[start..start + step]).0, simd.splat_f64s(*centre));
                    let mut lanes = [centre; V];
                    for v in 0..V {
                        lanes[v] = simd.sub_f64s(values[v], centre);
                    }
                    for k in 0..K {
                        let weight = simd.splat_f64s(weights[k]);
                        for v in 0..V {
                            sums[k][v] = simd.mul_add_e_f64s(weight, lanes[v], sums[k][v]);
                        }
                    }
                }
                for (k, sums) in sums.into_iter().enumerate().take(count - first) {
                    let out = S::as_mut_simd_f64s(&mut out.col_as_slice_mut(first + k)[start..start + step]).0;
                    for v in 0..V {
                        out[v] = simd.add_f64s(out[v], sums[v]);
                    }
                }
            }
            let rest = length / step * step..length;
            for k in 0..K.min(count - first) {
                let out = &mut out.col_as_slice_mut(first + k)[rest.clone()];
                for (column, centre, weights) in used.iter().filter(|_| !rest.is_empty()) {
                    for (out, value) in out.iter_mut().zip(&column[rest.clone()]) {
                        *out = mul_add::<S>(weights[k], value - centre, *out);
                    }
                }
            }
        }
    }
}
