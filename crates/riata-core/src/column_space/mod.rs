//! What some columns span under some row weights: the rank, the dependencies, and an accurate factor of `ZᵀWZ` on
//! independent columns. Least squares, standard errors and collinearity diagnostics all start here.

mod basis;
mod columns;
mod dependency;
mod least_norm;

pub(crate) use basis::{Basis, WELL_CONDITIONED};
pub(crate) use columns::{Columns, Products};
pub use dependency::Dependency;
pub(crate) use dependency::{Redundancy, equations};

use faer::Mat;

use crate::design::{Matrix, Scaling, Spread};
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Buffer, Result, linalg};

/// A column of length one this near the span of others is dependent. For a pair, the ratio of their singular values
/// is then 1e-12.
pub(crate) const DEPENDENT: f64 = 2e-12;
/// The most columns whose Gram matrix is factored.
const LARGEST_TALL: usize = 15_000;
/// The most rows² × columns that are factored when there are more columns than rows.
const LARGEST_WIDE: f64 = 1e12;
const WAY_OUT: &str = "use fewer columns, or fit with `alpha` above zero";

/// The inverse of `ZᵀWZ / W` on `basis.columns`, with zeros elsewhere, is a generalised inverse: it gives the variance
/// of everything estimable. Followed by [`ColumnSpace::least_norm`] it acts as the pseudoinverse.
pub(crate) struct ColumnSpace<'a> {
    pub columns: Columns<'a>,
    pub basis: Basis,
    pub redundancy: Redundancy,
}

impl<'a> ColumnSpace<'a> {
    /// For the ascending `chosen` columns under any weights. `scaling` says only which norm is to be least.
    pub fn new(
        matrix: &'a Matrix,
        scaling: &Scaling,
        chosen: &[usize],
        intercept: bool,
        weights: Option<&'a [f64]>,
        watch: &Watch,
    ) -> Result<Self> {
        let usable = |weights: &[f64]| weights.iter().all(|w| w.is_finite()) && weights.iter().any(|&w| w > 0.0);
        ensure!(weights.is_none_or(usable), Convergence, "the rows' weights are all zero, or not finite");
        let columns = Columns::new((matrix, &Spread::of(matrix, weights), scaling), chosen, intercept, weights);
        Ok(Self::factored(columns, None, watch)?.0)
    }

    /// Of all columns, and an intercept, in some rows of a larger table. What little they leave of a column is kept,
    /// since the whole table may leave more.
    pub fn of_part(matrix: &'a Matrix, weights: Option<&'a [f64]>, watch: &Watch) -> Result<Self> {
        let (spread, all) = (Spread::of(matrix, weights), Vec::from_iter(0..matrix.columns()));
        let scaling = Scaling::new(&spread, true, &vec![true; all.len()]);
        let mut columns = Columns::new((matrix, &spread, &scaling), &all, true, weights);
        columns.tolerance /= 50.0;
        Ok(Self::factored(columns, None, watch)?.0)
    }

    /// Under a model's own weights. With enough rows it also returns the products that it summed, a `target`'s among
    /// them; if the columns are well conditioned, that was its only pass.
    pub fn of_model(
        data: &'a Data,
        chosen: &[usize],
        target: Option<&Buffer<f64>>,
        watch: &Watch,
    ) -> Result<(Self, Option<Products>)> {
        let source = (data.matrix(), &data.spread, &data.scaling);
        Self::factored(Columns::new(source, chosen, data.settings.intercept, data.weights()), target, watch)
    }

    fn factored(
        mut columns: Columns<'a>,
        target: Option<&Buffer<f64>>,
        watch: &Watch,
    ) -> Result<(Self, Option<Products>)> {
        let (rows, count) = (columns.matrix.rows(), columns.varying.len());
        let is_tall = count <= rows;
        ensure!(
            if is_tall { count <= LARGEST_TALL } else { (rows as f64).powi(2) * count as f64 <= LARGEST_WIDE },
            Model,
            "{rows} rows and {count} columns are too many to factor: the limit is {LARGEST_TALL} columns or, with fewer \
             rows than columns, {LARGEST_WIDE:e} for rows² × columns; {WAY_OUT}"
        );
        let (side, copies) = if is_tall { (count, 5) } else { (rows, 7) };
        require_memory([copies, side, side], format_args!("factoring {rows} rows and {count} columns"), WAY_OUT)?;
        let (basis, products) = if is_tall {
            let products = columns.measure(target, watch)?;
            (Basis::of_tall(&columns, &products, watch)?, Some(products))
        } else {
            columns.measure_shifts();
            (Basis::of_wide(&columns, watch)?, None)
        };
        let redundancy = Redundancy::of(&columns, &basis, watch)?;
        Ok((Self { columns, basis, redundancy }, products))
    }

    /// It counts the intercept.
    pub fn rank(&self) -> usize {
        self.basis.columns.len() + usize::from(self.columns.intercept)
    }

    /// `R`, with a row for each independent column, for which `RᵀR` is the weighted sum of the cross-products of the
    /// matrix's columns, each centred if there is an intercept and multiplied by its `factor`.
    pub fn root(&self, factor: impl Fn(usize) -> f64) -> Mat<f64> {
        let (all, basis) = (&self.columns, &self.basis);
        let upper = basis.factor.lower().transpose();
        let dependent = linalg::product(upper, basis.relations(all, 0..basis.dependent.len()).as_ref());
        let mut root = Mat::zeros(basis.columns.len(), all.matrix.columns());
        let independent = basis.columns.iter().zip(upper.col_iter());
        for (&j, column) in independent.chain(basis.dependent.iter().zip(dependent.col_iter())) {
            root.col_mut(j).copy_from(column * faer::Scale(all.weight.sqrt() * factor(j) / all.scaling.factors[j]));
        }
        root
    }

    /// How many times the rounding of the Gram matrix is magnified in a solution from it.
    pub fn magnification(&self) -> f64 {
        self.basis.condition * self.columns.cancellation()
    }

    /// For every column of the matrix, its place among the independent ones.
    pub fn slots(&self) -> Vec<Option<usize>> {
        let mut slots = vec![None; self.columns.matrix.columns()];
        self.basis.columns.iter().enumerate().for_each(|(slot, &j)| slots[j] = Some(slot));
        slots
    }

    /// For every column of the matrix, its VIF: infinity unless it is estimable.
    pub fn inflation(&self) -> Vec<f64> {
        let of_column = |(slot, &estimable): (Option<usize>, &bool)| {
            slot.filter(|_| estimable).map_or(f64::INFINITY, |slot| self.basis.inflation[slot].max(1.0))
        };
        self.slots().into_iter().zip(&self.redundancy.estimable).map(of_column).collect()
    }
}

/// Fixed numbers of either sign, between 1 and 2 in size, that follow no pattern which data could share.
pub(crate) fn scattered_number(index: usize) -> f64 {
    use rand::{RngExt, SeedableRng};
    let uniform = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(index as u64).random_range(-1.0..1.0f64);
    uniform + uniform.signum()
}
