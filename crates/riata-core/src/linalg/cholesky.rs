//! A Cholesky factor `L·Lᵀ` that gains and loses rows and columns without being computed anew.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltRegularization, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatMut, MatRef, Par};

use super::{add_product, column_panels, grow};
use crate::{kernels, threads};

/// The most columns that faer factors without splitting them into blocks.
const UNBLOCKED: usize = 64;

/// Only the lower triangle of the leading `size × size` block means anything.
#[derive(Clone)]
pub(crate) struct Cholesky {
    lower: Mat<f64>,
    size: usize,
}

impl Default for Cholesky {
    fn default() -> Self {
        Self { lower: Mat::new(), size: 0 }
    }
}

impl Cholesky {
    /// Factors the `size × size` matrix whose lower triangle `entry` gives. Pivots under `floor` are raised to it.
    pub fn new(size: usize, floor: f64, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Self { lower: Mat::zeros(size, size), size: 0 };
        factor.append(size, floor, entry);
        factor
    }

    /// A factor that was found in another way.
    pub fn from_lower(lower: Mat<f64>) -> Self {
        Self { size: lower.nrows(), lower }
    }

    pub fn lower(&self) -> MatRef<'_, f64> {
        self.lower.get(..self.size, ..self.size)
    }

    /// Writes zeros above the diagonal, so that [`Cholesky::lower`] can be read as a whole matrix.
    pub fn zero_upper(&mut self) {
        (0..self.size).for_each(|j| self.lower.col_as_slice_mut(j)[..j].fill(0.0));
    }

    /// `log det(L·Lᵀ)`
    pub fn log_determinant(&self) -> f64 {
        (0..self.size).map(|j| 2.0 * self.lower[(j, j)].abs().ln()).sum()
    }

    pub fn clear(&mut self) {
        self.size = 0;
    }

    /// Adds `count` rows and columns. `entry(i, j)` is asked for with `j` new and `i` running down a column.
    pub fn append(&mut self, count: usize, floor: f64, entry: impl Fn(usize, usize) -> f64) {
        if count > 0 && !self.extend(count, floor, &entry) && count > UNBLOCKED {
            self.redo_by_blocks(count, floor, &entry);
        }
    }

    /// Returns whether every pivot was clear of the floor.
    fn extend(&mut self, count: usize, floor: f64, entry: &impl Fn(usize, usize) -> f64) -> bool {
        let (old, size) = (self.size, self.size + count);
        if size > self.lower.nrows() {
            grow(&mut self.lower, size);
        }
        let mut border = Mat::from_fn(old, count, |i, j| entry(i, old + j));
        if count < 4 {
            (0..count).for_each(|j| self.forward(border.col_as_slice_mut(j)));
        } else {
            self.forward_many(border.as_mut());
        }
        self.lower.get_mut(old..size, ..old).copy_from(border.transpose());
        for j in old..size {
            for (value, i) in self.lower.col_as_slice_mut(j)[j..size].iter_mut().zip(j..) {
                *value = entry(i, j);
            }
        }
        if old > 0 {
            add_product(self.lower.get_mut(old..size, old..size), -1.0, border.transpose(), border.as_ref());
        }
        self.factor_corner(old..size, floor)
    }

    /// Factors another matrix in the same memory. `fill` writes column `j` from its diagonal down.
    pub fn renew(&mut self, size: usize, floor: f64, fill: impl Fn(usize, &mut [f64])) {
        if size > self.lower.nrows() {
            grow(&mut self.lower, size);
        }
        (0..size).for_each(|j| fill(j, &mut self.lower.col_as_slice_mut(j)[j..size]));
        if !self.factor_corner(0..size, floor) && size > UNBLOCKED {
            let mut lower = Mat::zeros(size, size);
            (0..size).for_each(|j| fill(j, &mut lower.col_as_slice_mut(j)[j..]));
            self.redo_by_blocks(size, floor, &|i, j| lower[(i.max(j), i.min(j))]);
        }
    }

    /// Factors the last `count` columns again. faer divides by a raised pivot but stores the old one, with which it
    /// then solves for any later block.
    fn redo_by_blocks(&mut self, count: usize, floor: f64, entry: &impl Fn(usize, usize) -> f64) {
        self.size -= count;
        for block in threads::pieces(0..count, UNBLOCKED) {
            self.extend(block.len(), floor, entry);
        }
    }

    fn factor_corner(&mut self, range: Range<usize>, floor: f64) -> bool {
        let (count, size) = (range.len(), range.end);
        let mut corner = self.lower.get_mut(range.clone(), range);
        let raise = LltRegularization { dynamic_regularization_delta: floor, dynamic_regularization_epsilon: floor };
        let mut memory = MemBuffer::new(cholesky_in_place_scratch::<f64>(count, Par::Seq, Default::default()));
        let outcome =
            cholesky_in_place(corner.as_mut(), raise, Par::Seq, MemStack::new(&mut memory), Default::default());
        if outcome.is_err() {
            // In one block only an overflow gets here. NaN carries it to the caller's certificate.
            corner.fill(f64::NAN);
        }
        corner
            .diagonal_mut()
            .column_vector_mut()
            .iter_mut()
            .filter(|root| **root < floor.sqrt())
            .for_each(|root| *root = floor.sqrt());
        self.size = size;
        outcome.is_ok_and(|found| found.dynamic_regularization_count == 0)
    }

    /// Removes a row and column: Givens rotations fold its column into the later ones.
    pub fn remove(&mut self, index: usize) {
        let size = self.size;
        let mut carried = self.lower.col_as_slice(index)[index + 1..size].to_vec();
        for j in 0..index {
            self.lower.col_as_slice_mut(j).copy_within(index + 1..size, index);
        }
        for j in index..size - 1 {
            let (kept, source) = self.lower.two_cols_mut(j, j + 1);
            let (Some(kept), Some(source)) = (kept.try_as_col_major_mut(), source.try_as_col_major_mut()) else {
                unreachable!("the factor is column-major")
            };
            let (source, carried) = (&source.as_slice_mut()[j + 1..size], &mut carried[j - index..]);
            let length = (source[0] * source[0] + carried[0] * carried[0]).sqrt();
            let (cos, sin) = (source[0] / length, carried[0] / length);
            kernels::rotate(&mut kept.as_slice_mut()[j..size - 1], source, carried, cos, sin);
        }
        self.size -= 1;
    }

    /// `vector ← L⁻¹·vector`
    pub fn forward(&self, vector: &mut [f64]) {
        kernels::solve_lower(&self.lower, &mut vector[..self.size]);
    }

    /// `vector ← L⁻ᵀ·vector`
    pub fn backward(&self, vector: &mut [f64]) {
        kernels::solve_lower_transposed(&self.lower, &mut vector[..self.size]);
    }

    /// `vector ← (L·Lᵀ)⁻¹·vector`
    pub fn solve(&self, vector: &mut [f64]) {
        self.forward(vector);
        self.backward(vector);
    }

    /// `L⁻¹`, with zeros above its diagonal. It is solved a row at a time, so that in its product with a row of data
    /// the rounding cancels as the entries do. By columns, two near dependencies would square the error.
    pub fn inverse_lower(&self) -> Mat<f64> {
        let mut inverse = Mat::identity(self.size, self.size);
        threads::map(self.size.pow(3) / 48, column_panels(inverse.as_mut().transpose_mut(), 64), |(rows, panel)| {
            let upper = self.lower().get(..rows.end, ..rows.end).transpose();
            solve_upper_triangular_in_place(upper, panel.get_mut(..rows.end, ..), Par::Seq);
        });
        inverse
    }

    /// `matrix ← L⁻¹·matrix`
    pub fn forward_many(&self, matrix: MatMut<'_, f64>) {
        let work = self.size * self.size * matrix.ncols() / 16;
        let width = matrix.ncols().div_ceil(2).clamp(12, 256);
        threads::map(work, column_panels(matrix, width), |(_, panel)| {
            solve_lower_triangular_in_place(self.lower(), panel, Par::Seq);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_column_spoils_no_later_block() {
        // Columns 0 and 1 are the same.
        let entry = |i: usize, j: usize| if i.max(1) == j.max(1) { 1.0 } else { 0.25 };
        let mut factor = Cholesky::new(200, 1e-10, entry);
        factor.zero_upper();
        let rebuilt = factor.lower() * factor.lower().transpose();
        assert!(rebuilt.is_all_finite() && (rebuilt - Mat::from_fn(200, 200, entry)).norm_max() < 1e-9);
    }
}
