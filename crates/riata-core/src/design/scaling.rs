//! Standardising, and undoing it.
//!
//! Solvers always see columns of unit length, whatever the user chose, so that their tolerances mean the same in any
//! units. The user's choice decides only the scale on which each coefficient is penalised.

use serde::{Deserialize, Serialize};

use super::{Matrix, Selection, Spread};

/// The scale on which penalties apply. Results are always in the data's own units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standardize {
    /// Per standard deviation, except for a factor's indicators.
    #[default]
    All,
    /// Per standard deviation, except for two-valued columns.
    Continuous,
    /// Per unit of each column as given.
    None,
}

impl Standardize {
    /// For each column, whether it is penalised per standard deviation.
    pub(crate) fn scaled_columns(self, matrix: &Matrix, weights: Option<&[f64]>) -> Vec<bool> {
        let scaled = |column| self.scales(matrix.is_indicator(column), || matrix.step(column, weights).is_some());
        (0..matrix.columns()).map(scaled).collect()
    }

    pub(crate) fn scales(self, is_indicator: bool, is_two_valued: impl FnOnce() -> bool) -> bool {
        match self {
            Self::All => !is_indicator,
            Self::Continuous => !is_two_valued(),
            Self::None => false,
        }
    }
}

impl Matrix {
    /// The distance between a column's values in the rows of positive weight, if there are just two; 1 for an indicator.
    pub fn step(&self, column: usize, weights: Option<&[f64]>) -> Option<f64> {
        self.step_among(column, || self.few_values(column, weights))
    }

    /// The same for rows that have these distinct `values`.
    pub fn step_among(&self, column: usize, values: impl FnOnce() -> Vec<f64>) -> Option<f64> {
        if self.is_indicator(column) {
            return Some(1.0);
        }
        if let [first, second] = values()[..] { Some((second - first).abs()) } else { None }
    }

    /// The first three distinct values of a column in the rows of positive weight.
    pub fn few_values(&self, column: usize, weights: Option<&[f64]>) -> Vec<f64> {
        // A dense column is read in place, since a third value usually comes at once.
        let scattered = if self.dense_value(0, column).is_none() { self.column(column) } else { Vec::new() };
        let mut distinct = Vec::new();
        for row in (0..self.rows()).filter(|&row| weights.is_none_or(|weights| weights[row] > 0.0)) {
            let value = self.dense_value(row, column).unwrap_or_else(|| scattered[row]);
            if !distinct.contains(&value) {
                distinct.push(value);
                if distinct.len() == 3 {
                    break;
                }
            }
        }
        distinct
    }
}

/// The solvers' column `j` is `(x − centres[j])·factors[j]`.
#[derive(Clone, Debug)]
pub(crate) struct Scaling {
    pub centres: Vec<f64>,
    pub factors: Vec<f64>,
    /// The penalised coefficient for each unit of the solvers' coefficient.
    pub penalised: Vec<f64>,
    /// Whether the solvers' column is all zeros, as a constant is once centred.
    pub empty: Vec<bool>,
}

impl Scaling {
    pub fn new(spread: &Spread, intercept: bool, scaled: &[bool]) -> Self {
        let centres = if intercept { spread.means.clone() } else { vec![0.0; scaled.len()] };
        let (factors, penalised, empty) = (0..scaled.len())
            .map(|j| {
                let deviation = spread.variances[j].sqrt();
                let length = if intercept { deviation } else { deviation.hypot(spread.means[j]) };
                let factor = if length > 0.0 { length.recip() } else { 1.0 };
                (factor, if scaled[j] && deviation > 0.0 { deviation / length } else { factor }, length == 0.0)
            })
            .collect();
        Self { centres, factors, penalised, empty }
    }

    pub fn columns(&self) -> usize {
        self.factors.len()
    }

    pub fn select<'a>(&self, matrix: &'a Matrix, columns: impl IntoIterator<Item = usize>) -> Selection<'a> {
        matrix.select(columns, |column| (self.centres[column], self.factors[column]))
    }
}
