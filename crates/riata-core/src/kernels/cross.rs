//! Dot products between two lists of columns: Gram matrices, and gradients for several residuals at once.
//!
//! Lanes run down the rows, so columns are read where they lie and a triangle wastes only a sliver along its diagonal.

use faer::MatMut;
use pulp::{Simd, with_simd};

use super::arch;
use super::shuffles::totals_of_eight;
use super::vector::{load, tail};

/// Values that fit in the second-level cache with room to spare.
const PANEL_VALUES: usize = 56 * 1024;

/// The entries that are wanted. Some others near the diagonal are written too.
#[derive(Clone, Copy)]
pub enum Region {
    All,
    /// Entries `(i, j)` with `i ≥ j`.
    Lower,
}

/// What will be read from memory next, and so is fetched meanwhile.
#[derive(Clone, Copy)]
pub enum Ahead {
    /// As many rows again of the same columns.
    Rows,
    /// The next columns in the list.
    Columns,
}

/// Where the left columns lie.
#[derive(Clone, Copy)]
pub enum Left<'a> {
    /// In the data, so they come with their centres.
    InPlace { centres: &'a [f64], ahead: Ahead },
    /// In a tile. The memory that the next tile needs, in pieces about as long as a column, is fetched meanwhile.
    Packed { upcoming: &'a [&'a [f64]] },
}

/// `out[i, j] += left[i]·right[j]`, for columns of one length.
#[with_simd(add_cross_products = arch())]
#[inline(always)]
pub fn add_cross_products_with<'a, S: Simd>(
    simd: S,
    out: MatMut<'a, f64>,
    left: &'a [&'a [f64]],
    source: Left<'a>,
    right: &'a [&'a [f64]],
    region: Region,
) {
    let task = match source {
        Left::InPlace { centres, ahead } => Task { left, centres, right, region, ahead, next_tile: &[] },
        Left::Packed { upcoming } => {
            Task { left, centres: &[], right, region, ahead: Ahead::Rows, next_tile: upcoming }
        }
    };
    match (S::REGISTER_COUNT >= 32, matches!(source, Left::InPlace { .. }), right.len()) {
        (_, true, 1) => task.sweep::<S, 4, 1, true>(simd, out),
        (true, true, 2 | 3) => task.sweep::<S, 4, 3, true>(simd, out),
        (true, true, _) => task.sweep::<S, 4, 6, true>(simd, out),
        (true, false, _) => task.sweep::<S, 4, 6, false>(simd, out),
        (false, true, _) => task.sweep::<S, 2, 4, true>(simd, out),
        (false, false, _) => task.sweep::<S, 3, 4, false>(simd, out),
    }
}

struct Task<'a> {
    left: &'a [&'a [f64]],
    centres: &'a [f64],
    right: &'a [&'a [f64]],
    region: Region,
    ahead: Ahead,
    next_tile: &'a [&'a [f64]],
}

impl Task<'_> {
    /// Works through blocks of `L` left and `R` right columns, which fill the registers.
    #[inline(always)]
    fn sweep<S: Simd, const L: usize, const R: usize, const CENTRED: bool>(self, simd: S, mut out: MatMut<'_, f64>) {
        let Self { left, centres, right, region, ahead, next_tile } = self;
        let Some(length) = left.first().map(|column| column.len()) else { return };
        assert!(left.iter().chain(right).all(|column| column.len() >= length), "a column is short");
        // Against few columns each left group is used up while it is in the first-level cache.
        let panel = if right.len() <= 2 * R { L } else { (PANEL_VALUES / length.max(1) / L).max(1) * L };
        // Each block of a tile fetches an equal share of the next at an even pace, since a burst would be dropped.
        let blocks = (left.len().div_ceil(L) * right.len().div_ceil(R)).div_ceil(2);
        let turns = (blocks / next_tile.len().max(1)).max(1);
        let share = next_tile.first().map_or(0, |piece| piece.len().div_ceil(turns));
        let pace = if CENTRED { size_of::<S::f64s>() } else { (8 * share).div_ceil((length / S::F64_LANES).max(1)) };
        let (mut unfetched, mut turn) = (next_tile, 0);
        for panel_start in (0..left.len()).step_by(panel) {
            let panel_end = left.len().min(panel_start + panel);
            for j in (0..right.len()).step_by(R) {
                let first = match region {
                    Region::All => panel_start,
                    Region::Lower => panel_start.max(j),
                };
                let rights: [&[f64]; R] = group(right, j);
                for i in (first..panel_end).step_by(L) {
                    let lefts: [&[f64]; L] = group(&left[..panel_end], i);
                    let mut shifts = [simd.splat_f64s(0.0); L];
                    let mut upcoming = [rights[0].as_ptr(); L];
                    if CENTRED {
                        let centres: [f64; L] = group(&centres[..panel_end], i);
                        let later: [&[f64]; L] = group(left, i + L * (1 + usize::from(j > 0)));
                        for l in 0..L {
                            shifts[l] = simd.splat_f64s(centres[l]);
                            upcoming[l] = match ahead {
                                Ahead::Rows => lefts[l].as_ptr_range().end,
                                Ahead::Columns => later[l].as_ptr(),
                            };
                        }
                    } else if let [piece, later @ ..] = unfetched {
                        upcoming[0] = piece.as_ptr().wrapping_add(turn * share);
                        (unfetched, turn) = if turn + 1 == turns { (later, 0) } else { (unfetched, turn + 1) };
                    }
                    let products =
                        register_block::<S, L, R, CENTRED>(simd, (lefts, shifts), (upcoming, pace), rights, length);
                    add_block(out.as_mut().get_mut(i..panel_end, j..right.len()), &products);
                }
            }
        }
    }
}

/// The `N` items from `start` on. A group at an edge repeats the last item, and the surplus products are dropped.
#[inline(always)]
fn group<T: Copy, const N: usize>(items: &[T], start: usize) -> [T; N] {
    if let Some(whole) = items.get(start..).and_then(<[T]>::first_chunk) {
        return *whole;
    }
    let mut found = [items[items.len() - 1]; N];
    found.iter_mut().zip(items.iter().skip(start)).for_each(|(found, item)| *found = *item);
    found
}

/// Adds to the top left of `out` as many of the `products` as fit.
#[inline(always)]
fn add_block<const L: usize, const R: usize>(mut out: MatMut<'_, f64>, products: &[[f64; L]; R]) {
    if out.nrows() >= L && out.ncols() >= R && out.row_stride() == 1 {
        for (r, products) in products.iter().enumerate() {
            // SAFETY: the column has `L` values side by side, which `out` borrows alone.
            let sums = unsafe { &mut *out.as_mut().ptr_at_mut(0, r).cast::<[f64; L]>() };
            let mut totals = *sums;
            for l in 0..L {
                totals[l] += products[l];
            }
            *sums = totals;
        }
        return;
    }
    for (r, products) in products.iter().enumerate().take(out.ncols()) {
        products.iter().enumerate().take(out.nrows()).for_each(|(l, product)| out[(l, r)] += product);
    }
}

/// Asks for memory that will soon be read. The address need not be valid.
#[inline(always)]
pub(super) fn prefetch(address: *const f64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}

/// Every column has at least `length` values. For each vector of them, `pace` bytes of `upcoming` memory are fetched.
#[inline(always)]
fn register_block<S: Simd, const L: usize, const R: usize, const CENTRED: bool>(
    simd: S,
    (left, centres): ([&[f64]; L], [S::f64s; L]),
    (upcoming, pace): ([*const f64; L], usize),
    right: [&[f64]; R],
    length: usize,
) -> [[f64; L]; R] {
    let zero = simd.splat_f64s(0.0);
    let mut sums = [[zero; L]; R];
    macro_rules! accumulate {
        (|$column:ident| $load:expr) => {
            let mut lanes = [zero; L];
            for l in 0..L {
                let $column = left[l];
                lanes[l] = if CENTRED { simd.sub_f64s($load, centres[l]) } else { $load };
            }
            for r in 0..R {
                let $column = right[r];
                let other = $load;
                for l in 0..L {
                    sums[r][l] = simd.mul_add_e_f64s(lanes[l], other, sums[r][l]);
                }
            }
        };
    }
    let whole = length / S::F64_LANES;
    for index in 0..whole {
        for address in &upcoming[..if CENTRED { L } else { 1 }] {
            prefetch(address.wrapping_byte_add(index * pace));
        }
        // SAFETY: every column has `length` values, so `whole` vectors of them; the read assumes no alignment.
        accumulate!(|column| unsafe { column.as_ptr().cast::<S::f64s>().add(index).read_unaligned() });
    }
    if whole * S::F64_LANES < length {
        let (start, inside) = tail(simd, length);
        accumulate!(|column| simd.select_f64s(inside, load(simd, &column[start..length]), zero));
    }
    let mut products = [[0.0; L]; R];
    let (sums, totals) = (sums.as_flattened(), products.as_flattened_mut());
    let (eights, rest) = sums.as_chunks::<8>();
    for (group, eight) in eights.iter().enumerate() {
        totals[8 * group..][..8].copy_from_slice(&totals_of_eight(simd, eight));
    }
    for (total, &sum) in totals[8 * eights.len()..].iter_mut().zip(rest) {
        *total = simd.reduce_sum_f64s(sum);
    }
    products
}
