//! Columns of a row-major array. Products run over the whole strip between the first and last pick.

use std::ops::Range;

use faer::{Mat, MatMut};

use super::audit::Reading;
use super::group::{Group, Pick, Rows, Vectors};
use crate::kernels::{self, Strip, Target};
use crate::threads::pieces;

/// Values that are still in the first-level cache when the audit reads them.
const AUDITED_VALUES: usize = 4096;
/// Rows read side by side: few enough that their lines and pages all stay at hand.
const STREAMS: usize = 16;

pub(super) struct RowMajorGroup<'a> {
    /// From the first picked column on.
    values: &'a [f64],
    stride: usize,
    rows: usize,
    /// In ascending order, with places counted from the first.
    picks: Vec<Pick>,
    centres: Vec<f64>,
}

impl<'a> RowMajorGroup<'a> {
    pub fn new(values: &'a [f64], stride: usize, picks: &[Pick]) -> Self {
        let first = picks[0].place();
        let shifted = |pick: &Pick| Pick::new(pick.place() - first, pick.slot(), (pick.centre, pick.factor));
        let picks: Vec<Pick> = picks.iter().map(shifted).collect();
        let mut centres = vec![0.0; picks[picks.len() - 1].place() + 1];
        for pick in &picks {
            centres[pick.place()] = pick.centre;
        }
        Self { values: &values[first..], stride, rows: values.len() / stride, picks, centres }
    }

    fn fill_crosses(&self, rows: Range<usize>, vectors: &[&[f64]], mut out: MatMut<'_, f64>) {
        let mut products = Mat::zeros(self.centres.len(), vectors.len());
        for piece in pieces(0..rows.len(), STREAMS) {
            let vectors: Vec<_> = vectors.iter().map(|vector| &vector[piece.clone()]).collect();
            kernels::add_strip_crosses(&mut products, self.strip(rows.start + piece.start), &vectors);
        }
        for k in 0..products.ncols() {
            let products = products.col_as_slice(k);
            out.as_mut().col_mut(k).iter_mut().zip(&self.picks).for_each(|(out, pick)| *out = products[pick.place()]);
        }
    }

    fn strip(&self, first_row: usize) -> Strip<'_> {
        Strip { values: &self.values[first_row * self.stride..], stride: self.stride, centres: &self.centres }
    }
}

impl Group for RowMajorGroup<'_> {
    fn picks(&self) -> &[Pick] {
        &self.picks
    }

    fn cost(&self) -> usize {
        self.centres.len() * self.rows
    }

    fn add_product(&self, rows: Range<usize>, coefficients: &[f64], out: &mut [f64]) {
        if coefficients.iter().all(|&coefficient| coefficient == 0.0) {
            return;
        }
        let mut spread = vec![0.0; self.centres.len()];
        for (pick, &coefficient) in self.picks.iter().zip(coefficients) {
            spread[pick.place()] = coefficient;
        }
        kernels::add_strip_product(out, self.strip(rows.start), &spread);
    }

    fn cross(&self, rows: Range<usize>, vector: &[f64], out: &mut [f64]) {
        let mut products = vec![0.0; self.centres.len()];
        kernels::add_strip_cross(&mut products, self.strip(rows.start), vector);
        for (out, pick) in out.iter_mut().zip(&self.picks) {
            *out = products[pick.place()];
        }
    }

    fn crosses(&self, rows: Range<usize>, vectors: &[&[f64]], out: &mut Mat<f64>) {
        self.fill_crosses(rows, vectors, out.as_mut());
    }

    fn cross_many(&self, vectors: &Vectors<'_>, out: MatMut<'_, f64>) {
        self.fill_crosses(0..self.rows, vectors.columns, out);
    }

    fn deviations(&self, rows: Range<usize>, weights: Option<&[f64]>, reading: &mut Reading<'_>) -> Vec<[f64; 2]> {
        let (mut sums, mut squares) = (vec![0.0; self.centres.len()], vec![0.0; self.centres.len()]);
        let mut read = Vec::new();
        for piece in pieces(0..rows.len(), AUDITED_VALUES.div_ceil(self.centres.len())) {
            let (first, weights) = (rows.start + piece.start, weights.map(|weights| &weights[piece.clone()]));
            kernels::add_strip_deviations(&mut sums, &mut squares, self.strip(first), piece.len(), weights);
            self.pieces(first..first + piece.len(), &mut read);
            read.drain(..).for_each(|piece| reading.read(piece));
        }
        self.picks.iter().map(|pick| [sums[pick.place()], squares[pick.place()]]).collect()
    }

    fn pieces<'s>(&'s self, rows: Range<usize>, out: &mut Vec<&'s [f64]>) {
        if self.picks.len() == self.stride {
            out.push(&self.values[rows.start * self.stride..rows.end * self.stride]);
        } else if self.picks.len() == self.centres.len() {
            out.extend(rows.map(|row| &self.values[row * self.stride..][..self.picks.len()]));
        }
    }

    fn write(&self, rows: Rows<'_>, tile: &mut Mat<f64>) {
        let sources = Vec::from_iter((0..rows.len()).map(|position| &self.values[rows.get(position) * self.stride..]));
        let target =
            |pick: &Pick| Target { place: pick.place(), slot: pick.slot(), centre: pick.centre, factor: pick.factor };
        kernels::transpose(tile, &sources, &Vec::from_iter(self.picks.iter().map(target)));
    }
}
