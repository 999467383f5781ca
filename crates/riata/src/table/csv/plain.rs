//! The fast way through a record: its delimiters, then its plain decimals, eight bytes at a time.
//!
//! With every cell's end known first, the processor can work on several numbers at once. Whatever is not a plain
//! decimal is left to the general parser.

use super::records::{Cells, Record};

/// Room before and after a record, so that words can be loaded across its ends.
const MARGIN: usize = 64;
const MOST_DIGITS: usize = 19;

const fn repeated(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// A record, and where its cells end.
#[derive(Default)]
pub(super) struct Split {
    padded: Vec<u8>,
    ends: Vec<u32>,
    count: usize,
}

impl Split {
    pub fn load(&mut self, record: Record, delimiter: u8) {
        let bytes = record.text.as_bytes();
        if self.ends.len() < bytes.len() + MARGIN {
            self.ends.resize(bytes.len() + MARGIN, 0);
            self.padded.resize(bytes.len() + 2 * MARGIN, 0);
        }
        self.padded[MARGIN..][..bytes.len()].copy_from_slice(bytes);
        self.padded[MARGIN + bytes.len()..][..MARGIN].fill(0);
        let (blocks, _) = self.padded[MARGIN..][..bytes.len().next_multiple_of(64)].as_chunks::<64>();
        let (mut count, ends, mut quoted) = (0, &mut self.ends[..], 0u64);
        for (block, start) in blocks.iter().zip((0..).step_by(64)) {
            let (mut found, quotes) = (positions_of(delimiter, block), positions_of(b'"', block));
            if quotes | quoted != 0 {
                // The bytes that follow an odd number of quotes. If no delimiter does, each one ends a cell.
                let odd = quoted ^ [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ odd << shift);
                if odd & found != 0 {
                    return self.split_slowly(record, delimiter);
                }
                quoted = ((odd as i64) >> 63) as u64;
            }
            let (mut at, end) = (count, count + found.count_ones() as usize);
            // Eight at a time, needed or not, so that the loop's length is predictable.
            while at < end {
                for slot in &mut ends[at..at + 8] {
                    *slot = start + found.trailing_zeros();
                    found &= found.wrapping_sub(1);
                }
                at += 8;
            }
            count = end;
        }
        ends[count] = bytes.len() as u32;
        self.count = count + 1;
    }

    fn split_slowly(&mut self, record: Record, delimiter: u8) {
        let mut cells = Cells::new(record, delimiter);
        self.count = 0;
        while cells.next().is_some() {
            self.ends[self.count] = (record.text.len() - cells.rest().map_or(0, |rest| rest.len() + 1)) as u32;
            self.count += 1;
        }
    }

    pub fn ends(&self) -> &[u32] {
        &self.ends[..self.count]
    }

    /// The number between two positions, if it is like `-12.345` with `mark` for the point, correctly rounded.
    #[inline(always)]
    pub fn decimal(&self, start: usize, end: usize, mark: u8) -> Option<f64> {
        let after: &[u8; 9] = self.padded.get(MARGIN + start..)?.first_chunk()?;
        let before: &[u8; 24] = self.padded.get(..MARGIN + end)?.last_chunk()?;
        let word = |bytes: &[u8]| u64::from_le_bytes(bytes[..8].try_into().expect("eight bytes"));
        let is_negative = after[0] == b'-';
        let (first, length) =
            (word(&after[usize::from(is_negative)..]), (end - start).wrapping_sub(is_negative.into()));
        let whole_digits = (matches(mark, first).trailing_zeros() as usize / 8).min(length);
        if !(1..8).contains(&whole_digits) {
            return None;
        }
        let places = (length - whole_digits).saturating_sub(1);
        // The last `count` bytes of a word, as digits.
        let last = |at: usize, count: usize| (word(&before[at..]) ^ repeated(b'0')) & LAST_BYTES[count.min(8)];
        let (whole, low) = ((first ^ repeated(b'0')) << (64 - 8 * whole_digits), last(16, places));
        let magnitude = if places <= 8 {
            // Both numbers are exact as floats, so their quotient is rounded once.
            let digits = are_digits([whole, low]).then(|| value(whole) * POWERS[places] + value(low))?;
            digits as i64 as f64 / POWERS[places] as i64 as f64
        } else {
            let (middle, high) = (last(8, places - 8), last(0, places.saturating_sub(16)));
            if whole_digits + places > MOST_DIGITS || !are_digits([whole, high, middle, low]) {
                return None;
            }
            let fraction = value(high) * POWERS[16] + value(middle) * POWERS[8] + value(low);
            quotient(value(whole) * POWERS[places] + fraction, places)?
        };
        Some(f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63))
    }
}

/// The top bit of each byte of `word` that equals `byte`.
#[inline(always)]
fn matches(byte: u8, word: u64) -> u64 {
    let difference = word ^ repeated(byte);
    !(((difference & repeated(0x7f)) + repeated(0x7f)) | difference) & repeated(0x80)
}

/// A bit for each byte of `block` that equals `byte`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn positions_of(byte: u8, block: &[u8; 64]) -> u64 {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
    // SAFETY: every x86-64 processor has SSE2, and the load, which needs no alignment, is of just these 16 bytes.
    let gathered = |bytes: &[u8; 16]| unsafe {
        _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(bytes.as_ptr().cast()), _mm_set1_epi8(byte as i8))) as u64
    };
    block.as_chunks().0.iter().enumerate().fold(0, |found, (at, bytes)| found | gathered(bytes) << (16 * at))
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn positions_of(byte: u8, block: &[u8; 64]) -> u64 {
    let gathered = |word: &[u8; 8]| matches(byte, u64::from_le_bytes(*word)).wrapping_mul(0x0002_0408_1020_4081) >> 56;
    block.as_chunks().0.iter().enumerate().fold(0, |found, (at, word)| found | gathered(word) << (8 * at))
}

#[inline(always)]
fn are_digits<const N: usize>(words: [u64; N]) -> bool {
    words.iter().fold(0, |all, word| all | word | word.wrapping_add(repeated(0x76))) & repeated(0x80) == 0
}

/// Eight digits as a number, by merging neighbours three times.
#[inline(always)]
fn value(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(1 + (10 << 8)) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(1 + (100 << 16)) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(1 + (10_000 << 32)) >> 32
}

/// `digits / 10^places`, unless it is too near the middle between two floats for 64 bits to decide.
#[inline(always)]
fn quotient(digits: u64, places: usize) -> Option<f64> {
    if digits == 0 {
        return Some(0.0);
    }
    let (shift, (inverse, scale)) = (digits.leading_zeros(), INVERSES[places]);
    // The inverse and the product are both rounded down, so the truth is less than two units above.
    let product = ((u128::from(digits << shift) * u128::from(inverse)) >> 64) as u64;
    let excess = 10 + (product >> 63) as u32;
    let (rest, half) = (product & ((1 << excess) - 1), 1u64 << (excess - 1));
    if half.wrapping_sub(rest) < 2 {
        return None;
    }
    let mantissa = (product >> excess) + u64::from(rest > half);
    // The mantissa's leading one, and any carry from rounding, add to the exponent.
    let exponent = 1023 + 52 - 1 + 64 + excess - shift - scale;
    Some(f64::from_bits((u64::from(exponent) << 52) + mantissa))
}

static LAST_BYTES: [u64; 9] = {
    let (mut masks, mut count) = ([0; 9], 1);
    while count <= 8 {
        masks[count] = u64::MAX << (64 - 8 * count);
        count += 1;
    }
    masks
};

static POWERS: [u64; MOST_DIGITS] = {
    let (mut powers, mut places) = ([1; MOST_DIGITS], 1);
    while places < MOST_DIGITS {
        powers[places] = 10 * powers[places - 1];
        places += 1;
    }
    powers
};

/// `2^scale / 10^places`, rounded down, with the `scale` at which it fills 64 bits.
static INVERSES: [(u64, u32); MOST_DIGITS] = {
    let (mut inverses, mut places) = ([(1 << 63, 63); MOST_DIGITS], 1);
    while places < MOST_DIGITS {
        let scale = 64 + POWERS[places].ilog2();
        inverses[places] = (((1u128 << scale) / POWERS[places] as u128) as u64, scale);
        places += 1;
    }
    inverses
};
