//! A factor's columns, kept as one integer code a row.

use std::ops::Range;

use faer::MatMut;

use super::Buffer;
use super::audit::Reading;
use super::crossing::Coded;
use super::group::{Entry, Group, Layer, LayerReader, Pick, Rows, Vectors, centring_term, deviations_of_entries};
use crate::kernels;

#[derive(Debug)]
pub(super) struct Factor {
    codes: Buffer<u32>,
    column_of_code: Vec<Option<u32>>,
    multiplier: Option<Buffer<f64>>,
    counts: Vec<usize>,
    /// Whether the columns count as a factor's indicators, which are not standardised.
    pub is_indicator: bool,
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
        Self { codes, column_of_code, is_indicator: multiplier.is_none(), multiplier, counts }
    }

    /// Columns of zeros and ones that were given as numbers, with their `counts`. Codes count them from one, and are
    /// zero in a row of zeros.
    pub fn of_numbers(mut codes: Vec<u32>, counts: Vec<usize>) -> Self {
        let has_zeros = counts.iter().sum::<usize>() < codes.len();
        codes.iter_mut().for_each(|code| *code -= u32::from(!has_zeros));
        let column_of_code = has_zeros.then_some(None).into_iter().chain((0..counts.len() as u32).map(Some)).collect();
        Self { codes: codes.into(), column_of_code, multiplier: None, counts, is_indicator: false }
    }

    pub fn columns(&self) -> usize {
        self.counts.len()
    }

    /// How many rows are at a column's level.
    pub fn count(&self, place: usize) -> usize {
        self.counts[place]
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
        // Every row is written, and those of no pick written over, since a branch would be unpredictable.
        let (first, mut end) = (rows.start, out.len());
        out.resize(end + rows.len(), Entry::default());
        self.each(rows, |position, pick, value| {
            out[end] = Entry { row: (first + position) as u32, column: pick as u32, value };
            end += usize::from(pick < self.picks.len());
        });
        out.truncate(end);
    }

    fn deviations(&self, rows: Range<usize>, weights: Option<&[f64]>, _: &mut Reading<'_>) -> Vec<[f64; 2]> {
        if self.multiplier.is_some() {
            return deviations_of_entries(self, rows, weights);
        }
        let mut masses = vec![0.0; self.picks.len() + 1];
        self.each(rows, |position, pick, _| masses[pick] += weights.map_or(1.0, |weights| weights[position]));
        // The zeros' mass is exactly zero if no other pick has any.
        let total = kernels::sum(&masses);
        let of_pick = |(pick, &ones): (&Pick, &f64)| {
            let (above, below, zeros) = (1.0 - pick.centre, -pick.centre, total - ones);
            [ones * above + zeros * below, ones * above * above + zeros * below * below]
        };
        self.picks.iter().zip(&masses).map(of_pick).collect()
    }

    fn coded(&self) -> Option<Coded<'_>> {
        self.multiplier.is_none().then_some(Coded { codes: self.codes, pick_of_code: &self.pick_of_code })
    }

    fn layers(&self) -> Option<LayerReader<'_>> {
        // A code with no pick adds zeros, and to a different slot from the next such code.
        let of_code = |(code, &pick): (usize, &u32)| match self.picks.get(pick as usize) {
            Some(pick) => (pick.slot() as u32, pick.factor),
            None => (self.picks[code % self.picks.len()].slot() as u32, 0.0),
        };
        let table = Vec::from_iter(self.pick_of_code.iter().enumerate().map(of_code));
        Some(Box::new(move |rows, Layer { slots, values }| {
            slots.resize(rows.len(), 0);
            values.resize(rows.len(), 0.0);
            let cells = slots.iter_mut().zip(values.iter_mut());
            let fill = |((slot, value), code): ((&mut u32, &mut f64), u32)| (*slot, *value) = table[code as usize];
            match rows {
                Rows::Range(start, end) => cells.zip(self.codes[start..end].iter().copied()).for_each(fill),
                Rows::List(rows) => cells.zip(rows.iter().map(|&row| self.codes[row as usize])).for_each(fill),
            }
            if let Some(multiplier) = self.multiplier {
                values.iter_mut().enumerate().for_each(|(position, value)| *value *= multiplier[rows.get(position)]);
            }
        }))
    }
}
