//! Orthogonal polynomials, as R's `poly`.
//!
//! With `t = x − centre`, `q₋₁ = 0` and `q₀ = constant`, they obey `bₖ₊₁ qₖ₊₁ = (t − aₖ) qₖ − bₖ qₖ₋₁`, where
//! `aₖ` and `bₖ₊₁` make `qₖ₊₁` orthogonal to the others and of unit length over the rows that were learned from.

use foldhash::HashSet;
use riata_core::Buffer;
use serde::{Deserialize, Serialize};

pub(super) const MAX_DEGREE: usize = 25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Polynomials {
    pub centre: f64,
    pub constant: f64,
    /// `(aₖ, bₖ₊₁)` for each degree.
    pub steps: Vec<(f64, f64)>,
}

impl Polynomials {
    /// The basis of `x` with each value repeated `frequency` times. Fails with the number of distinct values, if that
    /// does not exceed `degree`.
    pub fn learn(x: &[f64], frequency: Option<&[f64]>, degree: usize) -> Result<Self, usize> {
        let mut distinct = HashSet::default();
        if !x.iter().any(|value| distinct.insert((value + 0.0).to_bits()) && distinct.len() > degree) {
            return Err(distinct.len());
        }
        let sum = |term: &dyn Fn(usize) -> f64| -> f64 {
            (0..x.len()).map(|row| frequency.map_or(1.0, |frequency| frequency[row]) * term(row)).sum()
        };
        let total = sum(&|_| 1.0);
        let mut basis = Self { centre: sum(&|row| x[row]) / total, constant: total.sqrt().recip(), steps: Vec::new() };
        let mut recurrence = Recurrence::new(&basis, x);
        for _ in 0..degree {
            let shift = sum(&|row| recurrence.centred[row] * recurrence.current[row].powi(2));
            let length = sum(&|row| recurrence.unscaled_next(row, shift).powi(2)).sqrt();
            recurrence.advance(shift, length);
            basis.steps.push((shift, length));
        }
        Ok(basis)
    }

    pub fn degree(&self) -> usize {
        self.steps.len()
    }

    /// One column for each degree from 1 up.
    pub fn evaluate(&self, x: &[f64]) -> Vec<Buffer<f64>> {
        let mut recurrence = Recurrence::new(self, x);
        let column = |&(shift, length): &(f64, f64)| {
            recurrence.advance(shift, length);
            recurrence.current.clone().into()
        };
        self.steps.iter().map(column).collect()
    }
}

struct Recurrence {
    centred: Vec<f64>,
    previous: Vec<f64>,
    current: Vec<f64>,
    length: f64,
}

impl Recurrence {
    fn new(basis: &Polynomials, x: &[f64]) -> Self {
        let constant = vec![basis.constant; x.len()];
        let centred = x.iter().map(|value| value - basis.centre).collect();
        Self { centred, previous: constant.clone(), current: constant, length: 0.0 }
    }

    fn unscaled_next(&self, row: usize, shift: f64) -> f64 {
        (self.centred[row] - shift) * self.current[row] - self.length * self.previous[row]
    }

    fn advance(&mut self, shift: f64, length: f64) {
        let next: Vec<f64> = (0..self.centred.len()).map(|row| self.unscaled_next(row, shift) / length).collect();
        self.previous = std::mem::replace(&mut self.current, next);
        self.length = length;
    }
}
