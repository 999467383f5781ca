//! Weighted products of scattered columns, with each other and with a tile of dense ones.
//!
//! The sums have the scattered columns first. A pair of them may land on either side of the diagonal.

use std::ops::Range;

use faer::Mat;

use super::group::{Layer, LayerReader};
use super::{Entry, Rows, Selection};
use crate::kernels;

/// Up to this many dense columns, a pass over a layer for each is quicker than gathering their rows.
const FEW_DENSE: usize = 4;

/// One task's view of the scattered values.
pub(super) enum Stretch<'s> {
    /// For factors.
    Layers(&'s [LayerReader<'s>], Vec<Layer>),
    ByRow(ByRow),
}

impl<'s> Stretch<'s> {
    pub fn new(selection: &Selection<'_>, readers: Option<&'s [LayerReader<'s>]>, rows: &Range<usize>) -> Self {
        match readers {
            Some(readers) => Self::Layers(readers, vec![Layer::default(); readers.len()]),
            None => Self::ByRow(ByRow::new(selection.entries(rows.clone()), rows)),
        }
    }

    /// `dense` holds the tile's weighted columns, of which the last is the root of the weights.
    pub fn add_products(&mut self, sums: &mut Mat<f64>, rows: Rows<'_>, dense: &[&[f64]]) {
        match self {
            Self::ByRow(by_row) => by_row.add_products(sums, rows, dense),
            Self::Layers(readers, layers) => {
                for (read, layer) in readers.iter().zip(layers.iter_mut()) {
                    read(rows, layer);
                    kernels::multiply(&mut layer.values, dense[dense.len() - 1]);
                }
                add_layer_products(sums, layers, dense);
            }
        }
    }
}

fn add_layer_products(sums: &mut Mat<f64>, layers: &[Layer], dense: &[&[f64]]) {
    let (first_dense, mut cells) = (sums.nrows() - dense.len(), sums.as_mut());
    for (index, layer) in layers.iter().enumerate() {
        for other in &layers[index..] {
            for ((column, value), (other_column, other)) in layer.cells().zip(other.cells()) {
                cells[(other_column, column)] += value * other;
            }
        }
        for (place, values) in (first_dense..).zip(dense).filter(|_| dense.len() <= FEW_DENSE) {
            layer.cells().zip(*values).for_each(|((column, value), other)| cells[(place, column)] += value * other);
        }
    }
    let mut row_values = vec![0.0; dense.len()];
    for position in (0..dense[0].len()).filter(|_| dense.len() > FEW_DENSE) {
        row_values.iter_mut().zip(dense).for_each(|(value, column)| *value = column[position]);
        for Layer { slots, values } in layers {
            let with_dense = &mut sums.col_as_slice_mut(slots[position] as usize)[first_dense..];
            add_multiple(with_dense, values[position], &row_values);
        }
    }
}

/// Entries of scattered columns, sorted by row.
pub(super) struct ByRow {
    first_row: usize,
    starts: Vec<u32>,
    entries: Vec<(u32, f64)>,
}

impl ByRow {
    fn new(unsorted: Vec<Entry>, rows: &Range<usize>) -> Self {
        let mut starts = vec![0; rows.len() + 2];
        for entry in &unsorted {
            starts[entry.row as usize - rows.start + 2] += 1;
        }
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut entries = vec![(0, 0.0); unsorted.len()];
        for entry in unsorted {
            let next = &mut starts[entry.row as usize - rows.start + 1];
            entries[*next as usize] = (entry.column, entry.value);
            *next += 1;
        }
        Self { first_row: rows.start, starts, entries }
    }

    fn add_products(&self, sums: &mut Mat<f64>, rows: Rows<'_>, dense: &[&[f64]]) {
        let first_dense = sums.nrows() - dense.len();
        let mut row_values = vec![0.0; dense.len()];
        for position in 0..rows.len() {
            let row = rows.get(position) - self.first_row;
            let entries = &self.entries[self.starts[row] as usize..self.starts[row + 1] as usize];
            let root = dense[dense.len() - 1][position];
            row_values.iter_mut().zip(dense).for_each(|(value, column)| *value = column[position]);
            for (index, &(column, value)) in entries.iter().enumerate() {
                let (pairs, with_dense) = sums.col_as_slice_mut(column as usize).split_at_mut(first_dense);
                add_multiple(with_dense, value * root, &row_values);
                let weighted = value * root * root;
                for &(other_column, other) in &entries[index..] {
                    pairs[other_column as usize] += weighted * other;
                }
            }
        }
    }
}

/// Rows are too short to pay for a call to a kernel.
#[inline(always)]
fn add_multiple(sums: &mut [f64], multiple: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += multiple * value);
}
