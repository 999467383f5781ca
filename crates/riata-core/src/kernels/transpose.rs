//! Turns rows into standardised columns, a square of eight at a time.

use faer::Mat;
use pulp::{Simd, with_simd};

use super::arch;
use super::shuffles::{Eight, flipped};

/// A cache line of values.
const SIDE: usize = 8;

/// The values at `place` in each row go to the column `slot`, as `(value − centre)·factor`.
#[derive(Clone, Copy)]
pub struct Target {
    pub place: usize,
    pub slot: usize,
    pub centre: f64,
    pub factor: f64,
}

/// Fills the top of each target's column of `tile`. Their places ascend.
#[with_simd(transpose = arch())]
#[inline(always)]
pub fn transpose_with<'a, S: Simd>(simd: S, tile: &'a mut Mat<f64>, rows: &'a [&'a [f64]], targets: &'a [Target]) {
    let (squares, last_rows) = rows.as_chunks::<SIDE>();
    // A few squares' rows stay in the cache until all their lines are used.
    for (first, squares) in (0..).step_by(8).zip(squares.chunks(8)) {
        for near in targets.chunks(SIDE) {
            let start = near[0].place;
            let is_whole = near.len() == SIDE && near[SIDE - 1].place == start + SIDE - 1;
            for (top, square) in (first * SIDE..).step_by(SIDE).zip(squares) {
                if is_whole {
                    let mut lines = [[0.0; SIDE]; SIDE];
                    for k in 0..SIDE {
                        lines[k].copy_from_slice(&square[k][start..start + SIDE]);
                    }
                    let lines = flipped(simd, lines);
                    for k in 0..SIDE {
                        store(simd, tile, top, lines[k], &near[k]);
                    }
                } else {
                    for target in near {
                        store(simd, tile, top, std::array::from_fn(|k| square[k][target.place]), target);
                    }
                }
            }
        }
    }
    for (position, row) in (squares.len() * SIDE..).zip(last_rows) {
        targets.iter().for_each(|it| tile[(position, it.slot)] = (row[it.place] - it.centre) * it.factor);
    }
}

#[inline(always)]
fn store<S: Simd>(simd: S, tile: &mut Mat<f64>, top: usize, line: Eight, target: &Target) {
    let (centre, factor) = (simd.splat_f64s(target.centre), simd.splat_f64s(target.factor));
    let out = S::as_mut_simd_f64s(&mut tile.col_as_slice_mut(target.slot)[top..top + SIDE]).0;
    for (out, &values) in out.iter_mut().zip(S::as_simd_f64s(&line).0) {
        *out = simd.mul_f64s(simd.sub_f64s(values, centre), factor);
    }
}
