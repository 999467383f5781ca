//! The rows as constraints on a direction: standardised, turned to their side, and of length one.

use std::sync::OnceLock;

use faer::Mat;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::design::{Rows, Scaling, Selection, Spread, TILE_ROWS};
use crate::model::Data;
use crate::threads::{self, pieces};

/// Weights further apart than this would let the heavy rows' scale hide the light rows.
const WIDEST_WEIGHT_RATIO: f64 = 1e6;
/// Rows looked at to find where the bulk of a column lies.
const BULK_ROWS: usize = 63;
/// A column whose bulk is narrower than this share of its deviation is measured by its bulk, not by its outliers.
const NARROW_BULK: f64 = 1e-3;
/// The narrowest that a bulk is taken to be, so that differences in the last digit are not blown up.
const NARROWEST_BULK: f64 = 1e-6;
/// Scattered columns are read in stretches of this many rows, which bounds the memory for their entries.
pub(super) const STRETCH_ROWS: usize = 1 << 15;

/// Vectors over `coordinates` have one value for each of `columns`, and then one for the intercept if there is one.
pub(super) struct SignedRows<'a> {
    pub data: &'a Data,
    pub columns: Vec<usize>,
    pub coordinates: usize,
    /// Each row's side, or `None` if it has no weight.
    pub sides: &'a [Option<i8>],
    /// The centre and factor of every column of the design.
    units: Vec<(f64, f64)>,
    selection: Selection<'a>,
    lengths: OnceLock<Vec<f64>>,
}

pub(super) fn sides(data: &Data) -> Vec<Option<i8>> {
    let (family, weights) = (data.family(), data.weights());
    let side = |(row, &y): (usize, &f64)| weights.is_none_or(|w| w[row] > 0.0).then(|| family.side(y) as i8);
    data.response.iter().enumerate().map(side).collect()
}

/// At most `count` of `rows`, one from each of as many equal runs. A fixed stride could fall in step with a factor.
pub(super) fn spread_out(rows: &[u32], count: usize) -> Vec<u32> {
    if rows.len() <= count {
        return rows.to_vec();
    }
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let start = |run: usize| run * rows.len() / count;
    (0..count).map(|run| rows[random.random_range(start(run)..start(run + 1))]).collect()
}

impl<'a> SignedRows<'a> {
    pub fn new(data: &'a Data, columns: &[usize], sides: &'a [Option<i8>]) -> Self {
        let columns: Vec<usize> = columns.iter().copied().filter(|&column| !data.scaling.empty[column]).collect();
        let units = units(data, &columns, sides);
        let selection = data.matrix().select(columns.iter().copied(), |column| units[column]);
        let coordinates = columns.len() + usize::from(data.settings.intercept);
        Self { data, columns, coordinates, sides, units, selection, lengths: OnceLock::new() }
    }

    /// The centre and factor of the column in a slot.
    pub fn unit(&self, slot: usize) -> (f64, f64) {
        self.units[self.columns[slot]]
    }

    /// The given rows, ascending, one after another and `stride` apart. Rows with no side are left unturned.
    pub fn gather(&self, rows: &[u32], stride: usize) -> Vec<f64> {
        let mut vectors = vec![0.0; rows.len() * stride];
        let mut rest = &mut vectors[..];
        let stretches = rows.chunk_by(|a, b| *a as usize / STRETCH_ROWS == *b as usize / STRETCH_ROWS);
        let tasks = stretches.flat_map(|stretch| stretch.chunks(TILE_ROWS));
        let tasks = tasks.map(|rows| (rows, rest.split_off_mut(..rows.len() * stride).unwrap_or_default()));
        threads::map(8 * rows.len() * stride, tasks, |(rows, vectors)| {
            let mut tile = Mat::full(rows.len(), self.coordinates, 1.0);
            self.selection.write(Rows::List(rows), None, &mut tile);
            for ((vector, values), &row) in vectors.chunks_mut(stride).zip(tile.row_iter()).zip(rows) {
                vector.iter_mut().zip(values.iter()).for_each(|(out, value)| *out = *value);
                let side = if self.sides[row as usize] == Some(-1) { -1.0 } else { 1.0 };
                super::span::rescale(vector, side);
            }
        });
        vectors
    }

    /// Calls `visit` on blocks of rows in parallel, each with its share of `states`.
    pub fn each_block<S: Send, T: Send>(
        &self,
        states: &mut [S],
        visit: impl Fn(Block<'_>, &mut [S]) -> T + Sync,
    ) -> Vec<T> {
        let (size, lengths) = (self.selection.block_rows(), self.lengths.get_or_init(|| self.measure()));
        threads::map(self.selection.cost(), states.chunks_mut(size).enumerate(), |(index, states)| {
            let first = index * size;
            visit(Block { first, selection: &self.selection, lengths: &lengths[first..][..states.len()] }, states)
        })
    }

    fn measure(&self) -> Vec<f64> {
        let matrix = self.data.matrix();
        let (scattered, dense): (Vec<usize>, Vec<usize>) =
            self.columns.iter().partition(|&&column| matrix.is_scattered(column));
        let gaps: Vec<f64> = scattered.iter().map(|&column| self.units[column].0 * self.units[column].1).collect();
        let bare = gaps.iter().map(|gap| gap * gap).sum::<f64>() + f64::from(self.data.settings.intercept);
        let [scattered, dense] = [scattered, dense].map(|columns| matrix.select(columns, |column| self.units[column]));
        let mut lengths = vec![bare; matrix.rows()];
        threads::map(self.selection.cost(), lengths.chunks_mut(STRETCH_ROWS).enumerate(), |(index, squares)| {
            let first = index * STRETCH_ROWS;
            for entry in scattered.entries(first..first + squares.len()) {
                squares[entry.row as usize - first] += entry.value * (entry.value - 2.0 * gaps[entry.column as usize]);
            }
            let mut tile = Mat::zeros(TILE_ROWS.min(squares.len()), dense.columns());
            for rows in pieces(0..squares.len(), TILE_ROWS) {
                dense.write(Rows::Range(first + rows.start, first + rows.end), None, &mut tile);
                for slot in 0..dense.columns() {
                    squares[rows.clone()].iter_mut().zip(tile.col_as_slice(slot)).for_each(|(sum, z)| *sum += z * z);
                }
            }
            squares.iter_mut().for_each(|square| *square = square.sqrt().max(f64::MIN_POSITIVE));
        });
        lengths
    }
}

/// Consecutive rows, from `first` on.
pub(super) struct Block<'a> {
    pub first: usize,
    selection: &'a Selection<'a>,
    lengths: &'a [f64],
}

impl Block<'_> {
    /// Each row's product with `direction`, at length one but not turned.
    pub fn moves(&self, direction: &[f64]) -> Vec<f64> {
        let mut moves = vec![direction.get(self.selection.columns()).copied().unwrap_or(0.0); self.lengths.len()];
        self.selection.add_product(self.first..self.first + moves.len(), direction, &mut moves);
        moves.iter_mut().zip(self.lengths).for_each(|(value, length)| *value /= length);
        moves
    }
}

/// The solvers' units, except where extreme weights or outliers would squeeze most rows into the last digits.
fn units(data: &Data, columns: &[usize], sides: &[Option<i8>]) -> Vec<(f64, f64)> {
    let (matrix, intercept) = (data.matrix(), data.settings.intercept);
    let weights = data.weights().unwrap_or_default().iter().filter(|weight| **weight > 0.0);
    let (least, most) = weights.fold((f64::INFINITY, 0.0_f64), |(least, most), &w| (least.min(w), most.max(w)));
    let even = (most > WIDEST_WEIGHT_RATIO * least).then(|| {
        let counted: Vec<f64> = sides.iter().map(|side| f64::from(side.is_some())).collect();
        Scaling::new(&Spread::of(matrix, Some(&counted)), intercept, &data.scaled)
    });
    let scaling = even.as_ref().unwrap_or(&data.scaling);
    let mut units: Vec<(f64, f64)> = scaling.centres.iter().copied().zip(scaling.factors.iter().copied()).collect();

    let dense: Vec<usize> = columns.iter().copied().filter(|&column| !matrix.is_scattered(column)).collect();
    let counted: Vec<u32> = (0..sides.len() as u32).filter(|&row| sides[row as usize].is_some()).collect();
    let sample = spread_out(&counted, BULK_ROWS);
    let mut tile = Mat::zeros(sample.len(), dense.len());
    matrix.select(dense.iter().copied(), |_| (0.0, 1.0)).write(Rows::List(&sample), None, &mut tile);
    let median = |values: &mut [f64]| *values.select_nth_unstable_by((values.len() - 1) / 2, f64::total_cmp).1;
    for (slot, &column) in dense.iter().enumerate() {
        let values = tile.col_as_slice_mut(slot);
        let centre = if intercept { median(values) } else { 0.0 };
        let mut gaps: Vec<f64> = values.iter().map(|value| (value - centre).abs()).filter(|gap| *gap > 0.0).collect();
        let factor = units[column].1;
        let bulk = if gaps.is_empty() { 1.0 } else { median(&mut gaps) * factor };
        if bulk < NARROW_BULK {
            units[column] = (centre, factor / bulk.max(NARROWEST_BULK));
        }
    }
    units
}
