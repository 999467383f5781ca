//! Compressed sparse columns, centred implicitly and never made dense.

use std::ops::Range;
use std::sync::OnceLock;

use faer::MatMut;

use super::factor::Factor;
use super::group::{Entry, Group, Pick, Vectors, centring_term};
use super::{Buffer, Order};
use crate::error::ensure;
use crate::memory::require_memory;
use crate::{Result, kernels};

/// Passes over stripes of a multiple of this many rows find their entries without searching.
pub(super) const CUT_ROWS: usize = 2048;

/// Indices of a sparse matrix, in either of SciPy's widths.
#[derive(Clone, Debug)]
pub enum Indices {
    /// 32 bits each.
    Narrow(Buffer<i32>),
    /// 64 bits each.
    Wide(Buffer<i64>),
}

/// Evaluates an expression on the slice of whichever width.
macro_rules! with_indices {
    ($indices:expr, |$slice:ident| $body:expr) => {
        match $indices {
            Indices::Narrow($slice) => $body,
            Indices::Wide($slice) => $body,
        }
    };
}

trait Index: Copy + PartialOrd + Send + Sync {
    /// A negative index becomes a huge one, which every range check refuses.
    fn get(self) -> usize;
}

impl Index for i32 {
    fn get(self) -> usize {
        self as usize
    }
}

impl Index for i64 {
    fn get(self) -> usize {
        self as usize
    }
}

/// Columns whose row indices strictly ascend.
#[derive(Debug)]
pub(super) struct Compressed {
    starts: Vec<usize>,
    indices: Indices,
    values: Buffer<f64>,
    rows: usize,
    /// Whether every stored value is one, so that products need not read them.
    is_binary: bool,
    /// For tall matrices, where each column crosses each multiple of `CUT_ROWS`; stripe by stripe.
    cuts: OnceLock<Option<Vec<u32>>>,
}

impl Compressed {
    pub fn new(
        starts: &Indices,
        indices: Indices,
        values: Buffer<f64>,
        (rows, columns): (usize, usize),
        order: Order,
    ) -> Result<Self> {
        let (lines, length) = if order == Order::ColumnMajor { (columns, rows) } else { (rows, columns) };
        let starts: Vec<usize> = with_indices!(starts, |starts| starts.iter().map(|start| start.get()).collect());
        let stored = with_indices!(&indices, |indices| indices.len()).min(values.len());
        let sound = starts.len() == lines + 1 && starts.is_sorted() && starts[lines] <= stored;
        ensure!(sound, Data, "the sparse matrix's index pointers do not match its shape and values; build it again");
        ensure!(rows <= i32::MAX as usize, Data, "a sparse matrix may have at most {} rows", i32::MAX);
        ensure!(columns <= i32::MAX as usize, Data, "a sparse matrix may have at most {} columns", i32::MAX);
        let copied = if order == Order::RowMajor { 3 * stored / 2 } else { 0 };
        let job = format_args!("a sparse matrix of {columns} columns and {stored} values");
        require_memory([2 * columns + copied], job, "leave out its empty columns, and give it as CSC")?;
        let (in_range, ascending) = with_indices!(&indices, |indices| inspect(&starts, indices, length));
        ensure!(in_range, Data, "the sparse matrix has an index outside its {rows} × {columns} shape; build it again");
        if ascending && order == Order::ColumnMajor {
            return Ok(Self::of_sorted(starts, indices, values, rows));
        }
        let transposed = with_indices!(&indices, |indices| transpose(&starts, indices, &values, length));
        let (starts, indices, values) = match order {
            Order::RowMajor => transposed,
            Order::ColumnMajor => transpose(&transposed.0, &transposed.1, &transposed.2, columns),
        };
        Ok(Self::of_sorted(starts, Indices::Narrow(indices.into()), values.into(), rows))
    }

    fn of_sorted(starts: Vec<usize>, indices: Indices, values: Buffer<f64>, rows: usize) -> Self {
        let is_binary = values.chunks(256).all(|chunk| chunk.iter().fold(true, |all, &value| all & (value == 1.0)));
        Self { starts, indices, values, rows, is_binary, cuts: OnceLock::new() }
    }

    /// One-hot columns as the factors that they encode, which are quicker to work with: each is a run of columns that
    /// share no row. There are none unless a code for every row takes less memory than the entries do.
    pub fn as_factors(&self) -> Option<Vec<Factor>> {
        let most = (self.values.len() + self.values.len() / 2) / self.rows.max(1);
        let mut runs: Vec<(Vec<u32>, Vec<usize>)> = Vec::new();
        for place in 0..self.starts.len() - 1 {
            with_indices!(&self.indices, |indices| {
                let rows = indices[self.span(place)].iter().map(|index| index.get());
                if runs.last().is_none_or(|(codes, _)| rows.clone().any(|row| codes[row] != 0)) {
                    if !self.is_binary || runs.len() == most {
                        return None;
                    }
                    runs.push((vec![0; self.rows], Vec::new()));
                }
                let (codes, counts) = runs.last_mut()?;
                counts.push(rows.len());
                rows.for_each(|row| codes[row] = counts.len() as u32);
            });
        }
        Some(runs.into_iter().map(|(codes, counts)| Factor::of_numbers(codes, counts)).collect())
    }

    /// Where each column reaches `row`, if that is tabulated.
    fn cuts_at(&self, row: usize) -> Option<&[u32]> {
        let (columns, stripes) = (self.starts.len() - 1, self.rows.div_ceil(CUT_ROWS));
        let tabulate = || {
            let mut cuts = vec![0; (stripes + 1) * columns];
            for place in 0..columns {
                with_indices!(
                    &self.indices,
                    |indices| for (position, index) in (1..).zip(&indices[self.span(place)]) {
                        cuts[(index.get() / CUT_ROWS + 1) * columns + place] = position;
                    }
                );
            }
            for entry in columns..cuts.len() {
                cuts[entry] = cuts[entry].max(cuts[entry - columns]);
            }
            cuts
        };
        let is_small = || 8 * stripes * columns <= self.values.len();
        // No thread waits for another's table, since after a fork that thread would be gone.
        let keep = |cuts| self.cuts.get_or_init(|| cuts);
        let cuts = (row.is_multiple_of(CUT_ROWS) || row == self.rows)
            .then(|| self.cuts.get().unwrap_or_else(|| keep(is_small().then(tabulate))));
        Some(&cuts?.as_ref()?[row.div_ceil(CUT_ROWS) * columns..][..columns])
    }

    fn span(&self, place: usize) -> Range<usize> {
        self.starts[place]..self.starts[place + 1]
    }

    pub fn values_of(&self, place: usize) -> &[f64] {
        &self.values[self.span(place)]
    }

    pub fn group(&self, picks: &[Pick]) -> Box<dyn Group + '_> {
        let values = &*self.values;
        with_indices!(&self.indices, |indices| {
            let indices = &**indices;
            let columns =
                picks.iter().map(|pick| (&indices[self.span(pick.place())], &values[self.span(pick.place())]));
            Box::new(SparseGroup { picks: picks.to_vec(), columns: columns.collect(), matrix: self })
        })
    }

    pub fn digest(&self) -> u64 {
        kernels::add_digests(self.values.digest(), with_indices!(&self.indices, |indices| indices.digest()))
    }
}

/// Whether every index is under `length`, and whether each line's indices strictly ascend.
fn inspect<I: Index>(starts: &[usize], indices: &[I], length: usize) -> (bool, bool) {
    let lines = || starts.windows(2).map(|ends| &indices[ends[0]..ends[1]]);
    let ascends = |line: &[I]| line.windows(2).fold(true, |all, pair| all & (pair[0] < pair[1]));
    let is_inside = |index: &I| index.get() < length;
    if lines().all(ascends) {
        return (lines().all(|line| line.first().into_iter().chain(line.last()).all(is_inside)), true);
    }
    (lines().flatten().all(is_inside), false)
}

/// Swaps the roles of rows and columns. Indices come out ascending, with duplicates added up.
fn transpose<I: Index>(
    starts: &[usize],
    indices: &[I],
    values: &[f64],
    length: usize,
) -> (Vec<usize>, Vec<i32>, Vec<f64>) {
    let lines = || starts.windows(2).enumerate().map(|(line, ends)| (line, ends[0]..ends[1]));
    let mut last_line = vec![usize::MAX; length];
    let mut new_starts = vec![0; length + 1];
    for (line, span) in lines() {
        for index in indices[span].iter().map(|index| index.get()) {
            new_starts[index + 1] += usize::from(std::mem::replace(&mut last_line[index], line) != line);
        }
    }
    for index in 0..length {
        new_starts[index + 1] += new_starts[index];
    }
    let (mut new_indices, mut new_values) = (vec![0; new_starts[length]], vec![0.0; new_starts[length]]);
    let mut ends = new_starts.clone();
    last_line.fill(usize::MAX);
    for (line, span) in lines() {
        for (index, value) in indices[span.clone()].iter().map(|index| index.get()).zip(&values[span]) {
            ends[index] += usize::from(std::mem::replace(&mut last_line[index], line) != line);
            new_indices[ends[index] - 1] = line as i32;
            new_values[ends[index] - 1] += value;
        }
    }
    (new_starts, new_indices, new_values)
}

struct SparseGroup<'a, I> {
    picks: Vec<Pick>,
    columns: Vec<(&'a [I], &'a [f64])>,
    matrix: &'a Compressed,
}

impl<'a, I: Index> SparseGroup<'a, I> {
    /// Gives a picked column's entries within `rows`.
    #[inline(always)]
    fn within(&self, rows: &Range<usize>) -> impl Fn(usize) -> (&'a [I], &'a [f64]) {
        let is_whole = rows.len() == self.matrix.rows;
        let cuts = if is_whole { None } else { self.matrix.cuts_at(rows.start).zip(self.matrix.cuts_at(rows.end)) };
        #[inline(always)]
        move |column| {
            let (indices, values) = self.columns[column];
            let span = match cuts {
                _ if is_whole => return (indices, values),
                Some((starts, ends)) => {
                    starts[self.picks[column].place()] as usize..ends[self.picks[column].place()] as usize
                }
                None => {
                    let start = indices.partition_point(|index| index.get() < rows.start);
                    let near = &indices[start..indices.len().min(start + rows.len())];
                    start..start + near.partition_point(|index| index.get() < rows.end)
                }
            };
            (&indices[span.clone()], &values[span])
        }
    }
}

impl<I: Index> Group for SparseGroup<'_, I> {
    fn picks(&self) -> &[Pick] {
        &self.picks
    }

    fn cost(&self) -> usize {
        self.columns.iter().map(|(_, values)| values.len()).sum()
    }

    fn add_product(&self, rows: Range<usize>, coefficients: &[f64], out: &mut [f64]) {
        let (within, first) = (self.within(&rows), rows.start);
        for (column, &coefficient) in coefficients.iter().enumerate().filter(|(_, coefficient)| **coefficient != 0.0) {
            let (indices, values) = within(column);
            if self.matrix.is_binary {
                indices.iter().for_each(|index| out[index.get() - first] += coefficient);
            } else {
                indices.iter().zip(values).for_each(|(index, value)| out[index.get() - first] += coefficient * value);
            }
        }
        let centring = centring_term(&self.picks, coefficients);
        if centring != 0.0 {
            out.iter_mut().for_each(|out| *out += centring);
        }
    }

    fn cross(&self, rows: Range<usize>, vector: &[f64], out: &mut [f64]) {
        let (within, total, first) = (self.within(&rows), kernels::sum(vector), rows.start);
        for (column, (out, pick)) in out.iter_mut().zip(&self.picks).enumerate() {
            let (indices, values) = within(column);
            let product = if self.matrix.is_binary {
                kernels::gathered_sum(indices, indices, |index, _| vector[index.get() - first])
            } else {
                kernels::gathered_sum(indices, values, |index, value| value * vector[index.get() - first])
            };
            *out = product - pick.centre * total;
        }
    }

    fn cross_many(&self, vectors: &Vectors<'_>, out: MatMut<'_, f64>) {
        vectors.fill_scattered(&self.picks, out, |lines| kernels::gathered_lines(&self.columns, I::get, lines));
    }

    fn entries(&self, rows: Range<usize>, out: &mut Vec<Entry>) {
        let within = self.within(&rows);
        for column in 0..self.columns.len() {
            let (indices, values) = within(column);
            let entry = |(index, &value): (&I, &f64)| Entry { row: index.get() as u32, column: column as u32, value };
            out.extend(indices.iter().zip(values).map(entry));
        }
    }
}
