//! Finds independent columns and their factor, by the cheapest route that is accurate:
//!
//! 1. Cholesky of the Gram matrix, in the columns' order. It cannot tell a dependency from a near one, so the rows
//!    confirm each that it suspects.
//! 2. QR of the rows, with pivoting on its triangle if that is nearly singular.
//! 3. With more columns than rows, pivoting on the columns themselves.

use std::ops::Range;

use faer::Mat;

use super::{Columns, DEPENDENT, Products};
use crate::design::Selection;
use crate::linalg::{self, Cholesky, Pivoted};
use crate::threads::{self, Watch, pieces};
use crate::{Design, Order, Result, kernels};

/// The condition number of a Gram matrix up to which its inverse keeps twelve digits.
pub(crate) const WELL_CONDITIONED: f64 = 1e4;
/// The condition number up to which it keeps eight, which is all that a standard error needs.
const TOLERABLE: f64 = 1e8;
/// Multiply-adds of a QR factorisation that are worth spending on the other four digits.
const CHEAP_QR: usize = 200_000_000;
/// A pivot of the Gram matrix under this may be rounding alone.
const SUSPECT: f64 = 1e-10;

pub(crate) struct Basis {
    /// Independent columns that span the rest, in the factor's order.
    pub columns: Vec<usize>,
    /// The other varying columns, ascending.
    pub dependent: Vec<usize>,
    /// `L`, with `L·Lᵀ = ZᵀWZ / W` for the independent columns.
    pub factor: Cholesky,
    /// `L⁻¹`
    pub inverse_root: Mat<f64>,
    /// The diagonal of the inverse: each independent column's VIF among them.
    pub inflation: Vec<f64>,
    /// An estimate of the condition number of `L·Lᵀ`.
    pub condition: f64,
    relations: Relations,
}

/// The matrix `C` for which the dependent columns are the independent ones times `C`.
enum Relations {
    Stored(Mat<f64>),
    /// It would be as large as the data made dense, so pieces are computed from these directions.
    Implied(Mat<f64>),
}

impl Basis {
    fn new(all: &Columns<'_>, columns: Vec<usize>, mut factor: Cholesky) -> Self {
        factor.zero_upper();
        let mut is_chosen = vec![false; all.matrix.columns()];
        columns.iter().for_each(|&j| is_chosen[j] = true);
        let inverse_root = factor.inverse_lower();
        Self {
            dependent: all.varying.iter().copied().filter(|&j| !is_chosen[j]).collect(),
            inflation: linalg::squared_lengths(&inverse_root),
            condition: squared_norm(factor.lower()) * squared_norm(inverse_root.as_ref()),
            relations: Relations::Stored(Mat::zeros(columns.len(), 0)),
            columns,
            factor,
            inverse_root,
        }
    }

    pub(super) fn of_tall(all: &Columns<'_>, products: &Products, watch: &Watch) -> Result<Self> {
        match Self::from_gram(all, products, watch)? {
            Some(basis) => Ok(basis),
            None => Self::from_rows(all, watch),
        }
    }

    pub(super) fn of_wide(all: &Columns<'_>, watch: &Watch) -> Result<Self> {
        let roots = all.root_shares(0..all.matrix.rows());
        let Pivoted { chosen, factor, directions } = linalg::pivoted(
            &all.varying,
            &|columns| all.select(columns),
            (&roots, all.intercept),
            all.tolerance,
            watch,
        )?;
        Ok(Self { relations: Relations::Implied(directions), ..Self::new(all, chosen, factor) })
    }

    fn from_gram(all: &Columns<'_>, products: &Products, watch: &Watch) -> Result<Option<Self>> {
        let factor_of =
            |columns: &[usize]| Cholesky::new(columns.len(), SUSPECT, |i, j| products.get(columns[i], columns[j]));
        let mut factor = factor_of(&all.varying);
        let is_clear = |slot: &usize| factor.lower()[(*slot, *slot)].powi(2) > 2.0 * SUSPECT;
        let clear: Vec<usize> = (0..all.varying.len()).filter(is_clear).map(|slot| all.varying[slot]).collect();
        if clear.len() < all.varying.len() {
            factor = factor_of(&clear);
        }
        watch.check()?;
        let mut basis = Self::new(all, clear, factor);
        let rounding = basis.condition * all.cancellation();
        if rounding.is_nan() || rounding > TOLERABLE {
            return Ok(None);
        }
        if rounding > WELL_CONDITIONED && all.matrix.rows().saturating_mul(basis.columns.len().pow(2)) <= CHEAP_QR {
            let factor = all.triangle(&basis.columns, watch)?.factor();
            basis = Self::new(all, basis.columns, factor);
        }
        let Some(relations) = basis.confirmed_relations(all, products, watch)? else { return Ok(None) };
        Ok(Some(Self { relations: Relations::Stored(relations), ..basis }))
    }

    /// Regresses each suspect on the independent columns, with one step of refinement from the rows, which also tell
    /// whether nothing is left of it.
    fn confirmed_relations(&self, all: &Columns<'_>, products: &Products, watch: &Watch) -> Result<Option<Mat<f64>>> {
        let (rank, suspects) = (self.columns.len(), &self.dependent);
        let mut relations = Mat::from_fn(rank, suspects.len(), |i, k| products.get(self.columns[i], suspects[k]));
        let selection = all.select(&self.columns);
        let shifts: Vec<f64> = self.columns.iter().map(|&j| all.shifts[j]).collect();
        for (k, &column) in suspects.iter().enumerate() {
            let (relation, suspect) = (relations.col_as_slice_mut(k), all.select(&[column]));
            self.factor.solve(relation);
            let level = all.shifts[column] - kernels::dot(relation, &shifts);
            let blocks = pieces(0..all.matrix.rows(), selection.block_rows());
            let sums = threads::map(2 * selection.cost(), blocks, |rows| {
                watch.check()?;
                let (mut excess, mut weighted) = (vec![level; rows.len()], all.shares(rows.clone()));
                selection.add_product(rows.clone(), relation, &mut excess);
                suspect.add_product(rows.clone(), &[-1.0], &mut excess);
                kernels::multiply(&mut weighted, &excess);
                Ok((kernels::dot(&weighted, &excess), selection.cross(rows, &weighted)))
            });
            let (mut squares, mut gradient) = (0.0, vec![0.0; rank]);
            for sum in sums {
                let sum = sum?;
                squares += sum.0;
                kernels::add_scaled(&mut gradient, 1.0, &sum.1);
            }
            self.factor.forward(&mut gradient);
            if squares - kernels::dot(&gradient, &gradient) > all.tolerance * all.tolerance {
                return Ok(None);
            }
            self.factor.backward(&mut gradient);
            kernels::add_scaled(relation, -1.0, &gradient);
        }
        Ok(Some(relations))
    }

    fn from_rows(all: &Columns<'_>, watch: &Watch) -> Result<Self> {
        let whole = Self::new(all, all.varying.clone(), all.triangle(&all.varying, watch)?.factor());
        if whole.inflation.iter().all(|inflation| inflation.sqrt() * all.tolerance < 0.1) {
            return Ok(whole);
        }
        let size = all.varying.len();
        let values: Vec<f64> = (0..size * size).map(|at| whole.factor.lower()[(at / size, at % size)]).collect();
        let triangle = Design::dense(values, size, size, Order::ColumnMajor)?.matrix;
        let select = |columns: &[usize]| {
            let slots = columns.iter().map(|j| all.varying.partition_point(|other| other < j));
            triangle.select(slots, |_| (0.0, 1.0))
        };
        let Pivoted { chosen, factor, directions } =
            linalg::pivoted(&all.varying, &select, (&vec![1.0; size], false), all.tolerance, watch)?;
        let basis = Self::new(all, chosen, factor);
        let relations = basis.relate(&select(&basis.dependent), &directions);
        Ok(Self { relations: Relations::Stored(relations), ..basis })
    }

    fn relate(&self, dependent: &Selection<'_>, directions: &Mat<f64>) -> Mat<f64> {
        let directions: Vec<&[f64]> = (0..directions.ncols()).map(|k| directions.col_as_slice(k)).collect();
        linalg::product(self.inverse_root.transpose(), dependent.cross_many(&directions).transpose())
    }

    /// `(L·Lᵀ)⁻¹`
    pub fn inverse(&self) -> Mat<f64> {
        linalg::product(self.inverse_root.transpose(), self.inverse_root.as_ref())
    }

    /// For a range of the dependent columns, the multiples of the independent ones that add up to each.
    pub fn relations(&self, all: &Columns<'_>, range: Range<usize>) -> Mat<f64> {
        match &self.relations {
            Relations::Stored(relations) => relations.get(.., range).to_owned(),
            Relations::Implied(directions) => self.relate(&all.select(&self.dependent[range]), directions),
        }
    }

    /// A relation's multiple of an independent column, or zero if the relation would hold without that column.
    #[inline]
    pub fn significant(&self, slot: usize, multiple: f64) -> f64 {
        if multiple * multiple > DEPENDENT * DEPENDENT * self.inflation[slot] { multiple } else { 0.0 }
    }
}

/// The largest squared singular value of a lower triangle, from below, by the power method.
fn squared_norm(lower: faer::MatRef<'_, f64>) -> f64 {
    let size = lower.nrows();
    let column = |j: usize| lower.col(j).try_as_col_major().map_or(&[][..], |column| &column.as_slice()[j..]);
    let (mut vector, mut norm): (Vec<f64>, f64) = ((0..size).map(super::scattered_number).collect(), 1.0);
    for _ in 0..if size > 0 { 12 } else { 0 } {
        let (length, mut image) = (kernels::dot(&vector, &vector).sqrt(), vec![0.0; size]);
        for j in 0..size {
            kernels::add_scaled(&mut image[j..], kernels::dot(column(j), &vector[j..]) / length, column(j));
        }
        (norm, vector) = (kernels::dot(&image, &image).sqrt(), image);
    }
    norm
}
