//! The n × n form. Where more coefficients have independent normal priors than there are rows, the rows see only n
//! combinations of them. Those become the coordinates, and every other direction keeps its prior.
//!
//! With `A` the rows times the priors' scales `s`, and `A·Aᵀ = U·Λ·Uᵀ`, the combinations are `V = Aᵀ·U·Λ^−½`, and
//! `θ = loc + s·(V·α + (I − V·Vᵀ)·ε)`, where `α` and `ε` have standard normal priors.

use std::ops::Range;

use faer::{Mat, MatRef};

use super::root::{LARGEST_SIDE, Root};
use crate::error::ensure;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Result, Shape, kernels, linalg};

/// A column whose prior variance is this many times the n-th largest stays as it is, or it would drown the others.
const OUTSIZED: f64 = 1e4;
/// An eigenvalue under this share of the largest is rounding.
const ROUNDING: f64 = 1e-13;

/// Coefficients that are folded together.
pub(super) struct Fold {
    /// Each coefficient's prior scale; zero if it is not in this fold.
    pub scales: Vec<f64>,
    pub per_sigma: bool,
    /// The coordinates `α`.
    pub range: Range<usize>,
}

/// The coordinates in which a posterior is worked out: coefficients kept as they are, and then each fold's.
pub(super) struct Coordinates {
    pub kept: Vec<usize>,
    pub folds: Vec<Fold>,
    /// Coefficients × coordinates, unless nothing is folded and the two are the same.
    pub basis: Option<Mat<f64>>,
}

impl Coordinates {
    /// The coordinates, and `rows` in them.
    pub fn new(rows: &Mat<f64>, priors: &Resolved, watch: &Watch) -> Result<(Self, Mat<f64>)> {
        let (count, size) = rows.shape();
        let groups = [false, true].map(|per_sigma| Some((foldable(rows, priors, per_sigma)?, per_sigma)));
        let groups: Vec<(Vec<f64>, bool)> = groups.into_iter().flatten().collect();
        let kept: Vec<usize> = (0..size).filter(|&j| groups.iter().all(|(scales, _)| scales[j] == 0.0)).collect();
        let most = kept.len() + groups.len() * count;
        ensure!(
            most <= LARGEST_SIDE + 1,
            Model,
            "these priors need a matrix of side {most}, over the limit of {LARGEST_SIDE}; use fewer columns, or the same \
             kind of independent normal prior for all of them"
        );
        if groups.is_empty() {
            return Ok((Self { kept, folds: Vec::new(), basis: None }, rows.clone()));
        }
        let mut basis = Mat::zeros(size, most + groups.len());
        let mut seen = Mat::zeros(count, basis.ncols());
        for (slot, &j) in kept.iter().enumerate() {
            basis[(j, slot)] = 1.0;
            seen.col_mut(slot).copy_from(rows.col(j));
        }
        let (mut folds, mut end) = (Vec::new(), kept.len());
        for (scales, per_sigma) in groups {
            watch.check()?;
            let (directions, images) = fold(rows, &scales, priors.intercept_shift.as_deref())?;
            let range = end..end + images.ncols();
            basis.get_mut(.., range.clone()).copy_from(directions);
            seen.get_mut(.., range.clone()).copy_from(images);
            end = range.end;
            folds.push(Fold { scales, per_sigma, range });
        }
        basis.truncate(size, end);
        seen.truncate(count, end);
        Ok((Self { kept, folds, basis: Some(basis) }, seen))
    }

    pub fn count(&self) -> usize {
        self.folds.last().map_or(self.kept.len(), |fold| fold.range.end)
    }

    /// Rows over the coefficients, as rows over the coordinates.
    pub fn reduce(&self, rows: Mat<f64>) -> Mat<f64> {
        self.basis.as_ref().map(|basis| linalg::product(rows.as_ref(), basis.as_ref())).unwrap_or(rows)
    }

    /// Columns of coordinates, as columns of coefficients.
    pub fn expand(&self, columns: Mat<f64>) -> Mat<f64> {
        self.basis.as_ref().map(|basis| linalg::product(basis.as_ref(), columns.as_ref())).unwrap_or(columns)
    }

    /// The proper priors that are in units of σ, or those that are not, as rows whose residuals are standard normal.
    /// Coordinates are measured from `origin`, where each slope is at its prior's centre. Also returns the log of the
    /// rows' determinant.
    pub fn prior_rows(&self, priors: &Resolved, origin: &[f64], per_sigma: bool) -> (Root, f64) {
        let columns = priors.columns.len();
        let marginal = |j: usize| priors.columns.get(j).unwrap_or(&priors.intercept);
        let is_wanted = |j: usize| !marginal(j).is_flat() && marginal(j).per_sigma == per_sigma;
        let folded = self.folds.iter().filter(|fold| fold.per_sigma == per_sigma).flat_map(|fold| fold.range.clone());
        let slots: Vec<usize> = (0..self.kept.len()).filter(|&slot| is_wanted(self.kept[slot])).chain(folded).collect();
        let mut root =
            Root { rows: Mat::zeros(slots.len(), self.count()), target: vec![0.0; slots.len()], remainder: 0.0 };
        let mut place = vec![(0, 0); origin.len()];
        for (row, &slot) in slots.iter().enumerate() {
            let kept = self.kept.get(slot).inspect(|&&j| place[j] = (row, slot));
            root.rows[(row, slot)] = kept.map_or(1.0, |&j| marginal(j).scale.recip());
        }
        for block in priors.blocks.iter().filter(|block| block.per_sigma == per_sigma) {
            let inverse = block.factor.inverse_lower();
            for (k, &j) in block.columns.iter().enumerate() {
                for (&i, &value) in block.columns.iter().zip(inverse.col_as_slice(k)) {
                    root.rows[(place[i].0, place[j].1)] = value;
                }
            }
        }
        if origin.len() > columns && is_wanted(columns) {
            let (row, prior) = (place[columns].0, priors.intercept);
            root.target[row] =
                (prior.loc - priors.shifted_intercept(origin[columns], &origin[..columns])) / prior.scale;
            if let Some(shift) = &priors.intercept_shift {
                let functional = Mat::from_fn(1, columns + 1, |_, j| shift.get(j).unwrap_or(&1.0) / prior.scale);
                root.rows.row_mut(row).copy_from(self.reduce(functional).row(0));
            }
        }
        // In some order the rows are triangular.
        let log_determinant = slots.iter().enumerate().map(|(row, &slot)| root.rows[(row, slot)].ln()).sum();
        (root, log_determinant)
    }
}

/// The scales of the coefficients of one kind that are worth folding, with zeros for the others.
fn foldable(rows: &Mat<f64>, priors: &Resolved, per_sigma: bool) -> Option<Vec<f64>> {
    let is_member = |&j: &usize| {
        let marginal = priors.columns[j];
        marginal.shape == Shape::Normal && marginal.per_sigma == per_sigma && !priors.is_joint[j]
    };
    let members: Vec<usize> = (0..priors.columns.len()).filter(is_member).collect();
    if members.len() <= rows.nrows() {
        return None;
    }
    let squares = linalg::squared_lengths(rows);
    let variance = |j: usize| squares[j] * priors.columns[j].scale.powi(2);
    let mut ranked: Vec<f64> = members.iter().map(|&j| variance(j)).collect();
    let ceiling = OUTSIZED * *ranked.select_nth_unstable_by(rows.nrows(), |a, b| b.total_cmp(a)).1;
    let mut scales = vec![0.0; rows.ncols()];
    members.into_iter().filter(|&j| variance(j) <= ceiling).for_each(|j| scales[j] = priors.columns[j].scale);
    Some(scales)
}

/// `s·V`, and `rows·s·V`. A prior on the intercept at zero sees the slopes through `shift`, as one more row would.
fn fold(rows: &Mat<f64>, scales: &[f64], shift: Option<&[f64]>) -> Result<(Mat<f64>, Mat<f64>)> {
    let count = rows.nrows();
    let mut scaled = Mat::zeros(count + usize::from(shift.is_some()), scales.len());
    for (j, &scale) in scales.iter().enumerate().filter(|(_, scale)| **scale > 0.0) {
        let (seen, last) = scaled.col_as_slice_mut(j).split_at_mut(count);
        kernels::add_scaled(seen, scale, rows.col_as_slice(j));
        last.fill(shift.map_or(0.0, |shift| scale * shift[j]));
    }
    // Rows of one length span the same space, and no row hides another.
    let mut kernel = linalg::product(scaled.as_ref(), scaled.transpose());
    let lengths: Vec<f64> = (0..kernel.nrows()).map(|i| kernel[(i, i)].sqrt()).collect();
    let shrink: Vec<f64> = lengths.iter().map(|&length| if length > 0.0 { length.recip() } else { 0.0 }).collect();
    kernel = Mat::from_fn(shrink.len(), shrink.len(), |i, j| kernel[(i, j)] * shrink[i] * shrink[j]);
    let (values, vectors) = linalg::eigen(kernel.as_ref())?;
    let first = values.partition_point(|&value| value <= ROUNDING * values[values.len() - 1]);
    let (values, vectors): (_, MatRef<'_, f64>) = (&values[first..], vectors.get(.., first..));
    let weights = Mat::from_fn(shrink.len(), values.len(), |i, k| shrink[i] * vectors[(i, k)] / values[k].sqrt());
    let mut directions = linalg::product(scaled.transpose(), weights.as_ref());
    (0..values.len()).for_each(|k| kernels::multiply(directions.col_as_slice_mut(k), scales));
    Ok((directions, Mat::from_fn(count, values.len(), |i, k| lengths[i] * vectors[(i, k)] * values[k].sqrt())))
}
