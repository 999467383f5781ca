//! Digests of memory, alone or on the side of a loop that reads it anyway.
//!
//! Each takes the `position` of its first word in the whole buffer, so that the digests of pieces add up.

use pulp::{Simd, with_simd};

use super::arch;
use super::cross::prefetch;

use super::vector::mul_add;

/// Words in a cache line.
const WORDS: usize = 16;
const GOLDEN: u32 = 0x9E37_79B1;
/// How many values ahead one long read asks for memory. The processor's own prefetching stops at each page.
const FAR_AHEAD: usize = 2048;

struct Digester {
    /// Keying each word by its place makes a permutation show.
    keys: [u32; WORDS],
    plain: [u32; WORDS],
    keyed: [u32; WORDS],
}

impl Digester {
    #[inline(always)]
    fn new(position: usize) -> Self {
        let keys = std::array::from_fn(|k| ((position + k) as u32).wrapping_mul(GOLDEN));
        Self { keys, plain: [0; WORDS], keyed: [0; WORDS] }
    }

    #[inline(always)]
    fn add(&mut self, line: [u32; WORDS]) {
        for (k, word) in line.into_iter().enumerate() {
            let [plain, keyed] = terms(word, self.keys[k]);
            (self.plain[k], self.keyed[k]) = (self.plain[k].wrapping_add(plain), self.keyed[k].wrapping_add(keyed));
            self.keys[k] = self.keys[k].wrapping_add(GOLDEN.wrapping_mul(WORDS as u32));
        }
    }

    /// With the words after the last whole line.
    #[inline(always)]
    fn finish(self, rest: &[u32]) -> u64 {
        let joined = |[plain, keyed]: [u32; 2]| u64::from(plain) << 32 | u64::from(keyed);
        let lines = joined([self.plain, self.keyed].map(|lanes| lanes.into_iter().fold(0, u32::wrapping_add)));
        let keys = std::iter::successors(Some(self.keys[0]), |key| Some(key.wrapping_add(GOLDEN)));
        rest.iter().zip(keys).map(|(&word, key)| joined(terms(word, key))).fold(lines, add_digests)
    }
}

#[inline(always)]
fn terms(word: u32, key: u32) -> [u32; 2] {
    [word ^ key, (word ^ (word >> 15)).wrapping_mul(key | 1)]
}

/// Adds two digests, half by half.
#[inline]
pub fn add_digests(a: u64, b: u64) -> u64 {
    ((a >> 32).wrapping_add(b >> 32) << 32) | u64::from((a as u32).wrapping_add(b as u32))
}

#[with_simd(digest = arch())]
#[inline(always)]
pub fn digest_with<'a, S: Simd>(_simd: S, words: &'a [u32], position: usize) -> u64 {
    let (mut digester, (lines, rest)) = (Digester::new(position), words.as_chunks::<WORDS>());
    for (index, line) in lines.iter().enumerate() {
        prefetch(lines.as_ptr().wrapping_add((index + FAR_AHEAD / 8).min(lines.len())).cast());
        digester.add(*line);
    }
    digester.finish(rest)
}

/// `Σ w·(x − centre)` and `Σ w·(x − centre)²` of values that come from memory, and their digest. `next` is read after them.
#[with_simd(survey = arch())]
#[inline(always)]
pub fn survey_with<'a, S: Simd>(
    _simd: S,
    x: &'a [f64],
    centre: f64,
    weights: Option<&'a [f64]>,
    position: usize,
    next: &'a [f64],
) -> ([f64; 2], u64) {
    let (mut digester, (lines, rest)) = (Digester::new(position), x.as_chunks::<8>());
    let (mut sums, mut squares) = ([0.0; 8], [0.0; 8]);
    let line_weights = weights.unwrap_or_default().as_chunks::<8>().0;
    for (index, line) in lines.iter().enumerate() {
        let weights = line_weights.get(index).unwrap_or(&[1.0; 8]);
        let ahead = 8 * index + FAR_AHEAD;
        prefetch(if ahead < x.len() { x.as_ptr() } else { next.as_ptr().wrapping_sub(x.len()) }.wrapping_add(ahead));
        digester.add(bytemuck::cast(*line));
        for k in 0..8 {
            let weighted = weights[k] * (line[k] - centre);
            (sums[k], squares[k]) = (sums[k] + weighted, mul_add::<S>(weighted, line[k] - centre, squares[k]));
        }
    }
    let mut totals = [sums, squares].map(|lanes| lanes.iter().sum::<f64>());
    for (row, value) in (8 * lines.len()..).zip(rest) {
        let weighted = weights.map_or(1.0, |weights| weights[row]) * (value - centre);
        totals = [totals[0] + weighted, totals[1] + weighted * (value - centre)];
    }
    (totals, digester.finish(bytemuck::cast_slice(rest)))
}

/// `out = (x − centre)·factor`, and the digest of `x`.
#[with_simd(standardise_and_digest = arch())]
#[inline(always)]
pub fn standardise_and_digest_with<'a, S: Simd>(
    _simd: S,
    out: &'a mut [f64],
    x: &'a [f64],
    standard: (f64, f64),
    position: usize,
) -> u64 {
    let (mut digester, (lines, rest)) = (Digester::new(position), x.as_chunks::<8>());
    let ((out, last_out), standardised) = (out[..x.len()].as_chunks_mut::<8>(), |x: f64| (x - standard.0) * standard.1);
    for (out, &line) in out.iter_mut().zip(lines) {
        digester.add(bytemuck::cast(line));
        *out = std::array::from_fn(|k| standardised(line[k]));
    }
    last_out.iter_mut().zip(rest).for_each(|(out, &x)| *out = standardised(x));
    digester.finish(bytemuck::cast_slice(rest))
}
