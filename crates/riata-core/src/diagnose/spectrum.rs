//! Condition indices and variance-decomposition proportions (Belsley, Kuh and Welsch 1980), of the centred columns.

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::column_space::{ColumnSpace, WELL_CONDITIONED};
use crate::{Result, linalg};

/// The most independent columns that are decomposed.
const LARGEST: usize = 2000;

/// One principal direction of the independent columns. A large index with two or more large proportions marks those
/// columns as nearly dependent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConditionIndex {
    /// The largest singular value over this direction's.
    pub index: f64,
    /// Its eigenvalue in the matrix of correlations.
    pub eigenvalue: f64,
    /// For each column, the share of its coefficient's variance that comes from this direction; NaN for a column in an
    /// exact dependency, and empty if every column is in one.
    pub proportions: Vec<f64>,
}

pub(super) fn condition_indices(space: &ColumnSpace<'_>, inverse: &Mat<f64>) -> Result<Vec<ConditionIndex>> {
    let (basis, estimable, rank) = (&space.basis, &space.redundancy.estimable, space.basis.columns.len());
    if rank == 0 || rank > LARGEST {
        return Ok(Vec::new());
    }
    let (mut values, mut vectors) =
        linalg::eigen(linalg::product(basis.factor.lower(), basis.factor.lower().transpose()).as_ref())?;
    if basis.condition > WELL_CONDITIONED {
        // Rounding swamps the small eigenvalues, but they are the inverse's large ones.
        let (reciprocals, directions) = linalg::eigen(inverse.as_ref())?;
        let middle = (reciprocals[rank - 1] / values[rank - 1]).sqrt();
        for (k, from) in (0..rank).rev().enumerate().take_while(|&(_, from)| reciprocals[from] > middle) {
            values[k] = reciprocals[from].recip();
            vectors.col_as_slice_mut(k).copy_from_slice(directions.col_as_slice(from));
        }
    }
    let part = |slot: usize, k: usize| vectors[(slot, k)].powi(2) / values[k];
    let mut totals = vec![0.0; rank];
    (0..rank).for_each(|k| totals.iter_mut().enumerate().for_each(|(slot, total)| *total += part(slot, k)));
    let of_direction = |k: usize| {
        // With more columns than rows there may be millions, and none estimable.
        let mut proportions = vec![f64::NAN; if estimable.contains(&true) { estimable.len() } else { 0 }];
        for (slot, &j) in basis.columns.iter().enumerate().filter(|(_, j)| estimable[**j]) {
            proportions[j] = part(slot, k) / totals[slot];
        }
        ConditionIndex { index: (values[rank - 1] / values[k]).sqrt(), eigenvalue: values[k], proportions }
    };
    Ok((0..rank).rev().map(of_direction).collect())
}
