//! A least-squares problem `‖R·b − t‖`, rotated so that some columns, its members, form a triangle in its first rows.
//!
//! The other rows hold what the members leave of each column and of `t`. Products of those keep their digits however
//! nearly the columns repeat each other, which products of whole columns do not.

use std::ops::Range;

use faer::Mat;

use crate::kernels;

pub(crate) struct Tableau {
    /// `[R t]` transposed, so that a rotation reads contiguous values.
    rows: Mat<f64>,
    /// For each column, the square of a remainder that is only rounding.
    negligible: Vec<f64>,
    members: Vec<usize>,
}

impl Tableau {
    /// From `[R t]` transposed, with no members.
    pub fn new(rows: Mat<f64>, negligible: Vec<f64>) -> Self {
        Self { rows, negligible, members: Vec::new() }
    }

    /// In the triangle's order.
    pub fn members(&self) -> &[usize] {
        &self.members
    }

    /// The place of `t` among the columns.
    pub fn target(&self) -> usize {
        self.negligible.len()
    }

    /// A column's coordinates in the members' span.
    pub fn inside(&self, column: usize) -> Vec<f64> {
        (0..self.members.len()).map(|row| self.rows[(column, row)]).collect()
    }

    /// Replaces those of `t`.
    pub fn aim_at(&mut self, inside: impl Iterator<Item = f64>) {
        let target = self.target();
        inside.enumerate().for_each(|(row, value)| self.rows[(target, row)] = value);
    }

    /// For each column, the sum over some rows of a function of its entry and that of `t`.
    fn sums(&self, rows: Range<usize>, of: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.target()];
        for row in rows.map(|row| self.rows.col_as_slice(row)) {
            sums.iter_mut().zip(row).for_each(|(sum, &entry)| *sum += of(entry, row[row.len() - 1]));
        }
        sums
    }

    /// Each column's product with the part of `t` in the members' span, and the size of that sum's terms.
    pub fn products_inside(&self) -> [Vec<f64>; 2] {
        let rows = || 0..self.members.len();
        [self.sums(rows(), |entry, target| entry * target), self.sums(rows(), |entry, target| (entry * target).abs())]
    }

    /// Each column's product with the rest of `t`: zero if it is a combination of the members.
    pub fn products_outside(&self) -> Vec<f64> {
        let rows = || self.members.len()..self.rows.ncols();
        let mut products = self.sums(rows(), |entry, target| entry * target);
        for ((product, square), negligible) in
            products.iter_mut().zip(self.sums(rows(), |entry, _| entry * entry)).zip(&self.negligible)
        {
            *product = if square > *negligible { *product } else { 0.0 };
        }
        products
    }

    /// Makes a column the last member, unless it is a combination of the others.
    pub fn admit(&mut self, column: usize) -> bool {
        let (first, end) = (self.members.len(), self.rows.ncols());
        if (first..end).map(|row| self.rows[(column, row)].powi(2)).sum::<f64>() <= self.negligible[column] {
            return false;
        }
        (first + 1..end).for_each(|row| self.rotate(first, row, column));
        self.members.push(column);
        true
    }

    pub fn release(&mut self, position: usize) {
        self.members.remove(position);
        (position..self.members.len()).for_each(|row| self.rotate(row, row + 1, self.members[row]));
    }

    /// The Givens rotation that moves a column's entry in the `lower` row into the `upper`.
    fn rotate(&mut self, upper: usize, lower: usize, column: usize) {
        let (above, below) = (self.rows[(column, upper)], self.rows[(column, lower)]);
        if below != 0.0 {
            let (length, mut kept) = (above.hypot(below), vec![0.0; self.rows.nrows()]);
            let source = self.rows.col_as_slice(upper).to_vec();
            kernels::rotate(&mut kept, &source, self.rows.col_as_slice_mut(lower), above / length, below / length);
            self.rows.col_as_slice_mut(upper).copy_from_slice(&kept);
            self.rows[(column, lower)] = 0.0;
        }
    }

    /// `vector ← T⁻ᵀ·vector`, for the members' triangle `T`.
    pub fn forward(&self, vector: &mut [f64]) {
        let mut explained = vec![0.0; self.rows.nrows()];
        for (row, (value, &column)) in vector.iter_mut().zip(&self.members).enumerate() {
            *value = (*value - explained[column]) / self.rows[(column, row)];
            kernels::add_scaled(&mut explained, *value, self.rows.col_as_slice(row));
        }
    }

    /// `vector ← T⁻¹·vector`
    pub fn backward(&self, vector: &mut [f64]) {
        let mut solved = vec![0.0; self.rows.nrows()];
        for (row, (value, &column)) in vector.iter_mut().zip(&self.members).enumerate().rev() {
            *value = (*value - kernels::dot(&solved, self.rows.col_as_slice(row))) / self.rows[(column, row)];
            solved[column] = *value;
        }
    }
}
