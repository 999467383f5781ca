//! Weighted means and cross-products with a square root, and rows that have the same.
//!
//! Roots merge by QR (Demmel, Grigori, Hoemmen and Langou 2012), so they keep the digits that tell an exact dependency
//! from a near one, which the products lose.

use std::borrow::Cow;

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::column_space::ColumnSpace;
use crate::design::{Matrix, Moments, Part, RowWeights};
use crate::error::ensure;
use crate::linalg::{self, Triangle};
use crate::threads::Watch;
use crate::{Buffer, Design, Order, Result};

/// With more columns, factoring every batch would cost far more than reading it.
const WIDEST_ROOTED: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Scatter {
    pub moments: Moments,
    /// `R` with `RᵀR` the moments' products, if it was asked for.
    root: Option<Root>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Root(#[serde(with = "linalg::as_columns")] Mat<f64>);

impl Scatter {
    /// Of every column times its factor.
    pub(super) fn of(matrix: &Matrix, factors: &[f64], weights: Option<&[f64]>, watch: &Watch) -> Result<Self> {
        let rows = RowWeights::All(weights);
        let part = Part { rows, origin: &matrix.origin(rows.heaviest()) };
        Ok(Moments::of(matrix, &Vec::from_iter(0..matrix.columns()), factors, part, watch)?.into())
    }

    /// With a root taken from the same rows.
    pub(super) fn rooted(self, matrix: &Matrix, weights: Option<&[f64]>, watch: &Watch) -> Result<Self> {
        let count = matrix.columns();
        if count > WIDEST_ROOTED + 1 || !self.is_finite() || self.moments.weight == 0.0 {
            return Ok(self);
        }
        let space = ColumnSpace::of_part(matrix, weights, watch)?;
        Ok(Self { root: Some(Root(space.root(|column| self.moments.factor(column)))), ..self })
    }

    pub fn is_finite(&self) -> bool {
        self.moments.weight.is_finite() && self.moments.products.diagonal().column_vector().is_all_finite()
    }

    pub(super) fn merge(&mut self, other: Self) {
        let (ours, theirs) = (self.moments.weight, other.moments.weight);
        if ours == 0.0 {
            *self = other;
            return;
        }
        if theirs == 0.0 {
            return;
        }
        self.root = self.root.take().zip(other.root).map(|(Root(first), Root(second))| {
            let (gaps, length) = (other.moments.means_from(&self.moments), (ours / (ours + theirs) * theirs).sqrt());
            let gap = Mat::from_fn(1, gaps.len(), |_, j| length * gaps[j]);
            Root(compressed(faer::concat![[first], [second], [gap]]))
        });
        self.moments.merge(&other.moments);
    }

    /// Rows in the data's units with these means and cross-products, and their weights: one row at the means, and a
    /// light pair on either side for each row of the root. The pairs lie far enough out for a mean near 1e9 not to
    /// round their deviations.
    pub fn stand_in(&self) -> Result<(Matrix, Buffer<f64>)> {
        ensure!(self.is_finite(), Data, "a column is too large to square and sum; divide it by a constant");
        let moments = &self.moments;
        let root = match &self.root {
            Some(Root(root)) => Cow::Borrowed(root),
            None => Cow::Owned(linalg::semi_definite_root(&moments.products)?),
        };
        let (rank, count, weight) = (root.nrows(), root.ncols(), moments.weight);
        let ratio = |j: usize| moments.mean_from(j, 0.0).abs() * weight.sqrt() / root.col(j).norm_l2();
        let reach = (0..count).map(ratio).filter(|ratio| ratio.is_finite()).fold(1.0, f64::max);
        let light = weight / (4.0 * rank.max(1) as f64 * reach * reach);
        let mut values = Vec::with_capacity((2 * rank + 1) * count);
        for j in 0..count {
            let (mean, stretch) = (moments.mean(j), (2.0 * light).sqrt().recip() / moments.factor(j));
            values.push(mean);
            values
                .extend(root.col_as_slice(j).iter().flat_map(|entry| [mean + entry * stretch, mean - entry * stretch]));
        }
        let mut weights = vec![light; 2 * rank + 1];
        weights[0] = weight - 2.0 * rank as f64 * light;
        Ok((Design::dense(values, 2 * rank + 1, count, Order::ColumnMajor)?.matrix, weights.into()))
    }
}

impl From<Moments> for Scatter {
    fn from(moments: Moments) -> Self {
        Self { moments, root: None }
    }
}

/// At most as many rows as columns, with the same cross-products.
fn compressed(mut rows: Mat<f64>) -> Mat<f64> {
    if rows.nrows() <= rows.ncols() {
        return rows;
    }
    // The factorisation takes tiny squares for zero.
    let lengths: Vec<f64> = rows.col_iter().map(|column| column.norm_max().max(f64::MIN_POSITIVE)).collect();
    rows.col_iter_mut().zip(&lengths).for_each(|(mut column, length)| column *= faer::Scale(length.recip()));
    let lower = Triangle::of(rows).lower;
    Mat::from_fn(lengths.len(), lengths.len(), |i, j| lower[(j, i)] * lengths[j])
}
