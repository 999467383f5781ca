//! The n × n matrix `K = Σ easeⱼ·zⱼ·zⱼᵀ` of `dual`, kept up to date as columns come and go.
//!
//! It holds no curvature, and a path changes every ease by one factor, so few columns are ever added or removed.

use faer::Mat;

use super::step::Request;
use crate::design::Rows;
use crate::linalg::{self, Cholesky};
use crate::{Result, kernels};

/// Eases that differ by less than this share are the same but for rounding.
const SAME: f64 = 1e-13;
/// It is summed anew once this many times its own ease has been taken out, whose rounding stays behind.
const MOST_TURNOVER: f64 = 100.0;
const MOST_UPDATED: usize = 256;

pub(super) struct RowKernel {
    /// The lower triangle of `K / scale`.
    products: Mat<f64>,
    scale: f64,
    /// Each column's ease over `scale`; zero unless it is one of the `members`.
    eases: Vec<f64>,
    members: Vec<usize>,
    removed: f64,
    factor: Cholesky,
}

impl RowKernel {
    pub fn new(columns: usize) -> Self {
        let (eases, members, factor) = (vec![0.0; columns], Vec::new(), Cholesky::default());
        Self { products: Mat::new(), scale: 1.0, eases, members, removed: 0.0, factor }
    }

    /// Becomes the matrix of the ascending `wanted` columns, with their eases.
    pub fn follow(&mut self, request: &Request<'_>, wanted: Vec<(usize, f64)>) -> Result<()> {
        let (sample, matrix) = (request.sample, request.candidates.matrix);
        let (rows, scaling) = (matrix.rows(), &sample.scaling);
        // The least ease is never that of a column whose ridge was topped up, unless all are.
        let shared = wanted.iter().map(|&(column, ease)| (ease, self.eases[column])).filter(|(_, kept)| *kept > 0.0);
        let least = shared.min_by(|a, b| a.0.total_cmp(&b.0));
        self.scale = least.map_or(wanted.first().map_or(1.0, |first| first.1), |(ease, kept)| ease / kept);
        let before = std::mem::replace(&mut self.members, wanted.iter().map(|(column, _)| *column).collect());
        let mut staying = self.members.iter().peekable();
        let mut has_left = |column: &usize| {
            while staying.next_if(|other| *other < column).is_some() {}
            staying.peek() != Some(&column)
        };
        let left = before.into_iter().filter(&mut has_left).map(|column| (column, 0.0));
        let mut changes = Vec::new();
        for (column, ease) in wanted.iter().map(|&(column, ease)| (column, ease / self.scale)).chain(left) {
            if (ease - self.eases[column]).abs() > SAME * ease {
                changes.push((column, ease - std::mem::replace(&mut self.eases[column], ease)));
            }
        }
        self.removed -= changes.iter().map(|change| change.1.min(0.0)).sum::<f64>();

        // A row with no weight may hold anything.
        let used = Vec::from_iter((0..rows).map(|row| f64::from(sample.weights().is_none_or(|all| all[row] > 0.0))));
        let is_worn = self.removed > MOST_TURNOVER * self.members.iter().map(|&column| self.eases[column]).sum::<f64>();
        if is_worn || self.products.nrows() == 0 || 2 * changes.len() > wanted.len() {
            let eased = |column: usize| (scaling.centres[column], scaling.factors[column] * self.eases[column].sqrt());
            (self.products, self.removed) =
                (linalg::row_products(matrix, &self.members, eased, &used, request.watch)?, 0.0);
            return Ok(());
        }
        let mut tile = Mat::zeros(rows, changes.len().min(MOST_UPDATED));
        for changes in changes.chunks(MOST_UPDATED) {
            let columns = scaling.select(matrix, changes.iter().map(|change| change.0));
            columns.write(Rows::Range(0, rows), Some(&used), &mut tile);
            let terms = changes.iter().enumerate().map(|(slot, change)| (tile.col_as_slice(slot), change.1));
            kernels::add_outer_products(&mut self.products, &Vec::from_iter(terms));
        }
        Ok(())
    }

    /// The factor of `I + P·R·K·R·P`, where `R` has `roots` on its diagonal. For an intercept, `P` projects them out.
    pub fn factor(&mut self, roots: &[f64], has_intercept: bool) -> &Cholesky {
        let (rows, products, scale) = (roots.len(), &self.products, self.scale);
        // Each row's mean product with the others, less half the mean of all.
        let mut means = vec![0.0; rows];
        if has_intercept {
            let mass = kernels::dot(roots, roots);
            let shares = Vec::from_iter(roots.iter().map(|root| root * root / mass));
            for j in 0..rows {
                let column = &products.col_as_slice(j)[j..];
                means[j] += kernels::dot(column, &shares[j..]);
                kernels::add_scaled(&mut means[j + 1..], shares[j], &column[1..]);
            }
            let middle = 0.5 * kernels::dot(&means, &shares);
            means.iter_mut().for_each(|mean| *mean -= middle);
        }
        self.factor.renew(rows, 0.5, |j, column| {
            let sources = products.col_as_slice(j)[j..].iter().zip(&means[j..]).zip(&roots[j..]);
            for (entry, ((product, mean), root)) in column.iter_mut().zip(sources) {
                *entry = (product - mean - means[j]) * root * (scale * roots[j]);
            }
            column[0] += 1.0;
        });
        &self.factor
    }
}
