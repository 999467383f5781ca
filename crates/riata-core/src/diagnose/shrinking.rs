//! The inverse `H` of the correlations, and the exact dependencies, of columns that leave one at a time.
//!
//! A dependent column takes its relation with it. A column that some relation uses hands its place to that relation's
//! column, as in a simplex pivot. Any other column `k` leaves the Schur complement `H − H[·,k]·H[k,·] / H[k,k]`.

use std::ops::Range;

use faer::Mat;

use crate::column_space::ColumnSpace;
use crate::design::{Matrix, Rows, Scaling};
use crate::linalg::{Cholesky, Triangle};
use crate::threads::Watch;
use crate::{Design, Order, Result, kernels};

/// A VIF that has fallen by this factor has lost as many digits, and is computed anew.
const TRUSTED_FALL: f64 = 1e5;
/// What a subtraction leaves of a relation's multiple, under this share, is rounding.
const CANCELLED: f64 = 1e-9;

pub(super) struct Shrinking<'a> {
    /// A few rows with the same correlations as the data, from which to start afresh.
    condensed: Matrix,
    scaling: &'a Scaling,
    is_present: Vec<bool>,
    state: State,
}

struct State {
    /// For each column, its place among the independent ones.
    slots: Vec<Option<usize>>,
    inverse: Mat<f64>,
    /// For each place still in use, the largest that its diagonal has been.
    peaks: Vec<Option<f64>>,
    /// Each dependent column, with its multiple of each place.
    relations: Vec<(usize, Vec<f64>)>,
    has_pivoted: bool,
}

impl<'a> Shrinking<'a> {
    pub fn new(space: &ColumnSpace<'_>, scaling: &'a Scaling) -> Result<Self> {
        let (basis, count) = (&space.basis, space.columns.matrix.columns());
        let (rank, root) = (basis.columns.len(), basis.factor.lower().transpose());
        let relations = basis.relations(&space.columns, 0..basis.dependent.len());
        let dependent = crate::linalg::product(root, relations.as_ref());
        // A spare row of zeros keeps the matrix from having none.
        let mut values = vec![0.0; (rank + 1) * count];
        for (&j, column) in
            basis.columns.iter().zip(root.col_iter()).chain(basis.dependent.iter().zip(dependent.col_iter()))
        {
            values[j * (rank + 1)..].iter_mut().zip(column.iter()).for_each(|(value, from)| *value = *from);
        }
        let condensed = Design::dense(values, rank + 1, count, Order::ColumnMajor)?.matrix;
        Ok(Self { condensed, scaling, is_present: vec![true; count], state: State::new(space) })
    }

    /// `log det(R[T, T])`, which does not change as other columns leave.
    pub fn log_volume(&self, columns: Range<usize>) -> f64 {
        let mut tile = Mat::zeros(self.condensed.rows(), columns.len());
        self.condensed.select(columns, |_| (0.0, 1.0)).write(Rows::Range(0, tile.nrows()), None, &mut tile);
        Triangle::of(tile).factor().log_determinant()
    }

    /// `GVIF^(1/df)` of present columns with that volume.
    pub fn adjusted_vif(&self, columns: Range<usize>, log_volume: f64) -> f64 {
        let (state, df) = (&self.state, columns.len());
        let is_free = |slot: &usize| state.relations.iter().all(|(_, multiples)| multiples[*slot] == 0.0);
        match columns.map(|j| state.slots[j].filter(is_free)).collect::<Option<Vec<usize>>>().as_deref() {
            None => f64::INFINITY,
            Some([]) => 1.0,
            Some(&[slot]) => state.inverse[(slot, slot)].max(1.0),
            Some(slots) => {
                // A pivot is a column's VIF among some of the columns, so it is at least one.
                let block = Cholesky::new(df, 0.5, |i, k| state.inverse[(slots[i], slots[k])]);
                ((log_volume + block.log_determinant()) / df as f64).exp().max(1.0)
            }
        }
    }

    pub fn remove(&mut self, columns: Range<usize>, watch: &Watch) -> Result<()> {
        self.is_present[columns.clone()].fill(false);
        self.state.relations.retain(|(column, _)| !columns.contains(column));
        for column in columns {
            watch.check()?;
            self.state.remove(column);
        }
        if !self.state.is_accurate() {
            let present: Vec<usize> = (0..self.is_present.len()).filter(|&j| self.is_present[j]).collect();
            self.state = State::new(&ColumnSpace::new(&self.condensed, self.scaling, &present, false, None, watch)?);
        }
        Ok(())
    }
}

impl State {
    fn new(space: &ColumnSpace<'_>) -> Self {
        let basis = &space.basis;
        let relations = basis.relations(&space.columns, 0..basis.dependent.len());
        let relation = |(k, &column): (usize, &usize)| {
            (
                column,
                relations.col_as_slice(k).iter().enumerate().map(|(slot, &c)| basis.significant(slot, c)).collect(),
            )
        };
        Self {
            slots: space.slots(),
            inverse: basis.inverse(),
            peaks: basis.inflation.iter().copied().map(Some).collect(),
            relations: basis.dependent.iter().enumerate().map(relation).collect(),
            has_pivoted: false,
        }
    }

    fn is_accurate(&self) -> bool {
        let holds = |(slot, peak): (usize, &Option<f64>)| {
            peak.is_none_or(|peak| self.inverse[(slot, slot)] * TRUSTED_FALL >= peak)
        };
        // Pivots round the relations too, so the first state without any starts afresh.
        !(self.has_pivoted && self.relations.is_empty()) && self.peaks.iter().enumerate().all(holds)
    }

    fn remove(&mut self, column: usize) {
        let Some(slot) = self.slots[column].take() else { return };
        let size = |index: &usize| self.relations[*index].1[slot].abs();
        let heir =
            (0..self.relations.len()).filter(|index| size(index) > 0.0).max_by(|a, b| size(a).total_cmp(&size(b)));
        let leaving = self.inverse.col_as_slice(slot).to_vec();
        match heir {
            Some(heir) => self.pivot(slot, heir, &leaving),
            None => {
                self.peaks[slot] = None;
                for j in (0..leaving.len()).filter(|&j| self.peaks[j].is_some()) {
                    kernels::add_scaled(self.inverse.col_as_slice_mut(j), -leaving[j] / leaving[slot], &leaving);
                }
            }
        }
    }

    /// Coordinates change by `E = I − u·eₖᵀ`: each relation becomes `E·c`, and the inverse `E·H·Eᵀ`.
    fn pivot(&mut self, slot: usize, heir: usize, leaving: &[f64]) {
        let (column, multiples) = self.relations.swap_remove(heir);
        let mut u: Vec<f64> = multiples.iter().map(|multiple| multiple / multiples[slot]).collect();
        u[slot] = 1.0 - multiples[slot].recip();
        for (_, relation) in self.relations.iter_mut().filter(|(_, relation)| relation[slot] != 0.0) {
            let used = relation[slot];
            for (multiple, u) in relation.iter_mut().zip(&u) {
                let left = *multiple - u * used;
                *multiple = if left.abs() > CANCELLED * multiple.abs() { left } else { 0.0 };
            }
            relation[slot] = used / multiples[slot];
        }
        for (j, peak) in self.peaks.iter_mut().enumerate() {
            let Some(peak) = peak else { continue };
            let summands = [(&u[..], 0.0, leaving[slot] * u[j] - leaving[j]), (leaving, 0.0, -u[j])];
            kernels::add_combination(self.inverse.col_as_slice_mut(j), &summands);
            *peak = peak.max(leaving[slot] * u[j] * u[j]).max(self.inverse[(j, j)]);
        }
        (self.slots[column], self.has_pivoted) = (Some(slot), true);
    }
}
