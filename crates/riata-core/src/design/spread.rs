//! The weighted mean and variance of every column.

use super::{Audit, Matrix};
use crate::kernels;

/// A first pass about a guessed centre is repeated where its squared error exceeds the variance this many times.
const TOLERATED_CANCELLATION: f64 = 64.0;

/// A constant column has variance exactly zero. NaN or infinity in a column makes its variance so too.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Spread {
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Spread {
    pub fn of(matrix: &Matrix, weights: Option<&[f64]>) -> Self {
        Self::audited(matrix, weights, None)
    }

    /// Shows the audit the matrix on the way.
    pub fn audited(matrix: &Matrix, weights: Option<&[f64]>, mut audit: Option<&Audit>) -> Self {
        let total = weights.map_or(matrix.rows() as f64, kernels::sum);
        let mut spread = Self { means: matrix.origin(heaviest(weights)), variances: vec![0.0; matrix.columns()] };
        let mut pending: Vec<usize> = (0..matrix.columns()).collect();
        for _ in 0..3 {
            let sums =
                matrix.select(pending.iter().copied(), |j| (spread.means[j], 1.0)).deviations(weights, audit.take());
            let mut sums = sums.into_iter();
            pending.retain(|&column| {
                let [shift, square] = sums.next().unwrap_or_default().map(|sum| sum / total);
                let variance = square - shift * shift;
                spread.means[column] += shift;
                spread.variances[column] = if variance < 0.0 { 0.0 } else { variance };
                shift * shift > TOLERATED_CANCELLATION * variance
            });
        }
        spread
    }
}

impl Matrix {
    /// A point to take deviations from that leaves a constant column exactly zero: the values in `row`, or zero for
    /// scattered columns.
    pub fn origin(&self, row: usize) -> Vec<f64> {
        (0..self.columns()).map(|column| self.dense_value(row, column).unwrap_or(0.0)).collect()
    }
}

/// The position of the first of the largest weights.
pub(super) fn heaviest(weights: Option<&[f64]>) -> usize {
    let weights = weights.unwrap_or_default();
    (0..weights.len()).fold(0, |best, row| if weights[row] > weights[best] { row } else { best })
}
