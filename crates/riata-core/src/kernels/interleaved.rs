//! Products of sparse columns with several vectors at once. The vectors are interleaved, so that each stored value
//! reads one cache line and does one vector multiply-add.

use pulp::{Simd, WithSimd};

use super::arch;
use super::vector::mul_add;

/// Vectors interleaved at a time.
pub const WAYS: usize = 8;

/// One row of the interleaved vectors.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Line(pub [f64; WAYS]);

/// Interleaves up to [`WAYS`] vectors.
pub fn interleave(vectors: &[&[f64]]) -> Vec<Line> {
    let padded: [&[f64]; WAYS] = std::array::from_fn(|way| vectors[way.min(vectors.len() - 1)]);
    let mut lines = vec![Line::default(); padded[0].len()];
    for (start, lines) in (0..).step_by(256).zip(lines.chunks_mut(256)) {
        for (way, vector) in padded.iter().enumerate() {
            lines.iter_mut().zip(&vector[start..]).for_each(|(line, &value)| line.0[way] = value);
        }
    }
    lines
}

/// For each column of row indices and values, `Σ value·lines[row]`.
pub fn gathered_lines<I: Copy>(columns: &[(&[I], &[f64])], row_of: impl Fn(I) -> usize, lines: &[Line]) -> Vec<Line> {
    struct Gather<'a, I, F>(&'a [(&'a [I], &'a [f64])], F, &'a [Line]);
    impl<I: Copy, F: Fn(I) -> usize> WithSimd for Gather<'_, I, F> {
        type Output = Vec<Line>;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _simd: S) -> Vec<Line> {
            let Self(columns, row_of, lines) = self;
            let mut sums = vec![Line::default(); columns.len()];
            for (sum, (indices, values)) in sums.iter_mut().zip(columns) {
                let mut total = [0.0; WAYS];
                for (&index, &value) in indices.iter().zip(*values) {
                    let line = lines[row_of(index)].0;
                    for way in 0..WAYS {
                        total[way] = mul_add::<S>(value, line[way], total[way]);
                    }
                }
                sum.0 = total;
            }
            sums
        }
    }
    arch().dispatch(Gather(columns, row_of, lines))
}
