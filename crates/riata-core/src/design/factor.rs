//! A factor's columns, kept as one integer code a row.

use std::ops::Range;

use faer::MatMut;

use super::Buffer;
use super::group::{Entry, Group, Pick, Vectors, centring_term};
use crate::kernels;

#[derive(Debug)]
pub(super) struct Factor {
    codes: Buffer<u32>,
    column_of_code: Vec<Option<u32>>,
    multiplier: Option<Buffer<f64>>,
    counts: Vec<usize>,
}

impl Factor {
    pub fn new(
        codes: Buffer<u32>,
        column_of_code: Vec<Option<u32>>,
        multiplier: Option<Buffer<f64>>,
        columns: usize,
    ) -> Self {
        let mut counts = vec![0; columns];
        for column in codes.iter().filter_map(|&code| column_of_code[code as usize]) {
            counts[column as usize] += 1;
        }
        Self { codes, column_of_code, multiplier, counts }
    }

    /// How many rows are at a column's level.
    pub fn count(&self, place: usize) -> usize {
        self.counts[place]
    }

    /// Whether the columns are indicators, with no multiplier.
    pub fn is_plain(&self) -> bool {
        self.multiplier.is_none()
    }

    pub fn group(&self, picks: Vec<Pick>) -> Box<dyn Group + '_> {
        let unpicked = picks.len() as u32;
        let mut pick_of_column = vec![unpicked; self.counts.len()];
        for (index, pick) in picks.iter().enumerate() {
            pick_of_column[pick.place()] = index as u32;
        }
        let pick_of = |column: &Option<u32>| column.map_or(unpicked, |column| pick_of_column[column as usize]);
        let pick_of_code = self.column_of_code.iter().map(pick_of).collect();
        Box::new(FactorGroup { picks, pick_of_code, codes: &self.codes, multiplier: self.multiplier.as_deref() })
    }

    pub fn digest(&self) -> u64 {
        kernels::add_digests(self.codes.digest(), self.multiplier.as_ref().map_or(0, Buffer::digest))
    }
}

struct FactorGroup<'a> {
    picks: Vec<Pick>,
    /// One past the last pick for a code that has none, so that loops need no branch.
    pick_of_code: Vec<u32>,
    codes: &'a [u32],
    multiplier: Option<&'a [f64]>,
}

impl FactorGroup<'_> {
    /// Calls `visit` with each row's position in `rows`, its pick and its value.
    #[inline(always)]
    fn each(&self, rows: Range<usize>, mut visit: impl FnMut(usize, usize, f64)) {
        let picked = self.codes[rows.clone()].iter().map(|&code| self.pick_of_code[code as usize] as usize).enumerate();
        match self.multiplier {
            None => picked.for_each(|(position, pick)| visit(position, pick, 1.0)),
            Some(values) => {
                picked.zip(&values[rows]).for_each(|((position, pick), &value)| visit(position, pick, value))
            }
        }
    }
}

impl Group for FactorGroup<'_> {
    fn picks(&self) -> &[Pick] {
        &self.picks
    }

    fn cost(&self) -> usize {
        self.codes.len()
    }

    fn add_product(&self, rows: Range<usize>, coefficients: &[f64], out: &mut [f64]) {
        let centring = centring_term(&self.picks, coefficients);
        let coefficients = [coefficients, &[0.0]].concat();
        self.each(rows, |position, pick, value| out[position] += coefficients[pick] * value + centring);
    }

    fn cross(&self, rows: Range<usize>, vector: &[f64], out: &mut [f64]) {
        let mut sums = vec![0.0; self.picks.len() + 1];
        self.each(rows, |position, pick, value| sums[pick] += vector[position] * value);
        let total = kernels::sum(vector);
        for ((out, sum), pick) in out.iter_mut().zip(sums).zip(&self.picks) {
            *out = sum - pick.centre * total;
        }
    }

    fn cross_many(&self, vectors: &Vectors<'_>, out: MatMut<'_, f64>) {
        vectors.fill_scattered(&self.picks, out, |lines| {
            let mut sums = vec![kernels::Line::default(); self.picks.len() + 1];
            self.each(0..lines.len(), |row, pick, value| {
                sums[pick].0.iter_mut().zip(lines[row].0).for_each(|(sum, entry)| *sum += value * entry);
            });
            sums
        });
    }

    fn entries(&self, rows: Range<usize>, out: &mut Vec<Entry>) {
        let first = rows.start;
        self.each(rows, |position, pick, value| {
            if pick < self.picks.len() {
                out.push(Entry { row: (first + position) as u32, column: pick as u32, value });
            }
        });
    }
}
