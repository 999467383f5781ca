//! Columns whose values lie side by side.

use std::ops::Range;

use faer::{Mat, MatMut, MatRef};

use super::TILE_ROWS;
use super::audit::Reading;
use super::group::{Group, Pick, Rows, Vectors};
use crate::kernels::{self, Ahead, Left, Region};
use crate::threads::pieces;

pub(super) struct DenseGroup<'a> {
    picks: Vec<Pick>,
    columns: Vec<&'a [f64]>,
}

impl<'a> DenseGroup<'a> {
    pub fn new(picked: &[(Pick, &'a [f64])]) -> Self {
        let (picks, columns) = picked.iter().copied().unzip();
        Self { picks, columns }
    }

    fn add_cross(&self, rows: Range<usize>, ahead: Ahead, vectors: &[&[f64]], out: MatMut<'_, f64>) {
        let (centres, columns): (Vec<_>, Vec<_>) =
            self.within(rows).map(|(pick, column)| (pick.centre, column)).unzip();
        kernels::add_cross_products(out, &columns, Left::InPlace { centres: &centres, ahead }, vectors, Region::All);
    }

    fn within(&self, rows: Range<usize>) -> impl Iterator<Item = (&Pick, &'a [f64])> {
        self.picks.iter().zip(&self.columns).map(move |(pick, column)| (pick, &column[rows.clone()]))
    }
}

impl Group for DenseGroup<'_> {
    fn picks(&self) -> &[Pick] {
        &self.picks
    }

    fn cost(&self) -> usize {
        self.columns.len() * self.columns[0].len()
    }

    fn add_product(&self, rows: Range<usize>, coefficients: &[f64], out: &mut [f64]) {
        let used = self.within(rows).zip(coefficients).filter(|(_, coefficient)| **coefficient != 0.0);
        let mut summands = Vec::with_capacity(coefficients.len());
        used.for_each(|((pick, column), &coefficient)| summands.push((column, pick.centre, coefficient)));
        kernels::add_combination(out, &summands);
    }

    fn cross(&self, rows: Range<usize>, vector: &[f64], out: &mut [f64]) {
        // A pass by blocks of rows fetches the next block while this one is in the cache.
        let ahead = if rows.len() < self.columns[0].len() { Ahead::Rows } else { Ahead::Columns };
        self.add_cross(rows, ahead, &[vector], faer::ColMut::from_slice_mut(out).as_mat_mut());
    }

    fn add_products(&self, rows: Range<usize>, coefficients: MatRef<'_, f64>, out: &mut Mat<f64>) {
        let (centres, columns): (Vec<_>, Vec<_>) =
            self.within(rows).map(|(pick, column)| (pick.centre, column)).unzip();
        kernels::add_combinations(out, &columns, &centres, coefficients);
    }

    fn crosses(&self, rows: Range<usize>, vectors: &[&[f64]], out: &mut Mat<f64>) {
        self.add_cross(rows, Ahead::Rows, vectors, out.as_mut());
    }

    fn cross_many(&self, vectors: &Vectors<'_>, mut out: MatMut<'_, f64>) {
        for rows in pieces(0..self.columns[0].len(), 2 * TILE_ROWS) {
            let vectors: Vec<_> = vectors.columns.iter().map(|vector| &vector[rows.clone()]).collect();
            self.add_cross(rows, Ahead::Columns, &vectors, out.as_mut());
        }
    }

    fn deviations(&self, rows: Range<usize>, weights: Option<&[f64]>, reading: &mut Reading<'_>) -> Vec<[f64; 2]> {
        let of_column = |(j, (pick, column)): (usize, (&Pick, &[f64]))| {
            let next = &self.columns[(j + 1).min(self.columns.len() - 1)][rows.start..];
            let mut sums = [0.0; 2];
            reading.take(column, |position| {
                let digest;
                (sums, digest) = kernels::survey(column, pick.centre, weights, position, next);
                digest
            });
            sums
        };
        self.within(rows.clone()).enumerate().map(of_column).collect()
    }

    fn write_and_read(&self, rows: Range<usize>, tile: &mut Mat<f64>, reading: &mut Reading<'_>) {
        for (pick, column) in self.within(rows) {
            let (out, standard) = (tile.col_as_slice_mut(pick.slot()), (pick.centre, pick.factor));
            reading.take(column, |position| kernels::standardise_and_digest(out, column, standard, position));
        }
    }

    fn pieces<'s>(&'s self, rows: Range<usize>, out: &mut Vec<&'s [f64]>) {
        out.extend(self.within(rows).map(|(_, column)| column));
    }

    fn write(&self, rows: Rows<'_>, tile: &mut Mat<f64>) {
        for (pick, column) in self.picks.iter().zip(&self.columns) {
            let out = tile.col_as_slice_mut(pick.slot());
            match rows {
                Rows::Range(start, end) => {
                    kernels::standardise(out, &column[start..end], pick.centre, pick.factor, None)
                }
                Rows::List(rows) => {
                    for (out, &row) in out.iter_mut().zip(rows) {
                        *out = (column[row as usize] - pick.centre) * pick.factor;
                    }
                }
            }
        }
    }
}
