//! Least squares with its rows brought down to as few as its rank.

use super::LeastSquares;
use crate::error::ensure;
use crate::{Model, Result, linalg};

/// The least-squares estimates, with no inference, and a square root of the columns' products.
#[derive(Clone, Debug)]
pub struct Reduced {
    /// As in the unpenalised fit.
    pub coef: Vec<f64>,
    /// As in the unpenalised fit.
    pub intercept: f64,
    /// The columns' weighted means, or zeros if there is no intercept.
    pub centres: Vec<f64>,
    /// `R` row by row, where `RᵀR = XᵀWX` for the columns less their centres. It has their singular values.
    pub root: Vec<f64>,
}

impl Model {
    /// Solves a Gaussian model's least squares, and keeps the factor that did so.
    pub fn reduced(&self) -> Result<Reduced> {
        ensure!(self.settings().family.is_quadratic(), Model, "least squares needs the gaussian family");
        self.answer(30, |data, watch| {
            let columns = data.columns();
            let solved = LeastSquares::solve(data, &Vec::from_iter(0..columns), watch)?;
            let (solution, all, basis) = (solved.solution(watch)?, &solved.space.columns, &solved.space.basis);
            let upper = basis.factor.lower().transpose();
            let dependent = linalg::product(upper, basis.relations(all, 0..basis.dependent.len()).as_ref());
            let mut root = vec![0.0; basis.columns.len() * columns];
            for (&j, values) in
                basis.columns.iter().zip(upper.col_iter()).chain(basis.dependent.iter().zip(dependent.col_iter()))
            {
                let scale = all.weight.sqrt() / all.scaling.factors[j];
                values.iter().enumerate().for_each(|(row, value)| root[row * columns + j] = value * scale);
            }
            let centres = if all.intercept { data.spread.means.clone() } else { vec![0.0; columns] };
            Ok(Reduced { coef: solution.dense(columns), intercept: solution.intercept, centres, root })
        })
    }
}
