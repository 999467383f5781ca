//! The factor of the active columns' Gram matrix, kept from one walk to the next.

use crate::linalg::{Cholesky, Tableau};

/// Pivots of products are raised to this, so that a move along a near dependency is long but finite.
const LEAST_PIVOT: f64 = 1e-14;

#[derive(Default)]
pub(super) struct Basis {
    factor: Cholesky,
    /// In place of the factor, a root of all the columns' products, with the response as its target.
    tableau: Option<Tableau>,
    /// In the factor's order.
    pub columns: Vec<usize>,
}

impl Basis {
    pub fn rooted(tableau: Tableau) -> Self {
        Self { tableau: Some(tableau), ..Self::default() }
    }

    /// Adds a column, whose `products` are with the others and then itself, and returns its row of the factor. A root
    /// needs no products, and refuses a combination of the others.
    pub fn append(&mut self, column: usize, products: impl FnOnce() -> Vec<f64>) -> Option<Vec<f64>> {
        let row = match &mut self.tableau {
            Some(tableau) => tableau.admit(column).then(|| tableau.inside(column))?,
            None => {
                let products = products();
                self.factor.append(1, LEAST_PIVOT, |position, _| products[position]);
                self.factor.lower().row(self.columns.len()).iter().copied().collect()
            }
        };
        self.columns.push(column);
        Some(row)
    }

    pub fn remove(&mut self, position: usize) {
        self.tableau.as_mut().map_or_else(|| self.factor.remove(position), |tableau| tableau.release(position));
        self.columns.remove(position);
    }

    /// `vector ← L⁻¹·vector`
    pub fn forward(&self, vector: &mut [f64]) {
        match &self.tableau {
            Some(tableau) => tableau.forward(vector),
            None => self.factor.forward(vector),
        }
    }

    /// `vector ← L⁻ᵀ·vector`
    pub fn backward(&self, vector: &mut [f64]) {
        match &self.tableau {
            Some(tableau) => tableau.backward(vector),
            None => self.factor.backward(vector),
        }
    }

    /// From a root, every column's correlation at the least-squares fit on these.
    pub fn ends(&self) -> Option<Vec<f64>> {
        self.tableau.as_ref().map(Tableau::products_outside)
    }
}
