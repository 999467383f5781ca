//! Orthogonal polynomials, as R's `poly`.
//!
//! With `t = x − centre`, `q₋₁ = 0` and `q₀ = constant`, they obey `bₖ₊₁ qₖ₊₁ = (t − aₖ) qₖ − bₖ qₖ₋₁`, where
//! `aₖ` and `bₖ₊₁` make `qₖ₊₁` orthogonal to the others and of unit length over the rows that were learned from.

use riata_core::Buffer;
use serde::{Deserialize, Serialize};

use super::measure::Measure;

pub(super) const MAX_DEGREE: usize = 25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Polynomials {
    pub centre: f64,
    pub constant: f64,
    /// `(aₖ, bₖ₊₁)` for each degree.
    pub steps: Vec<(f64, f64)>,
}

impl Polynomials {
    /// The basis of `x` with each value repeated `frequency` times. Fails as [`Measure::basis`] does.
    pub fn learn(x: &[f64], frequency: Option<&[f64]>, degree: usize) -> Result<Self, usize> {
        Measure::of(x, frequency, degree).basis()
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

    fn advance(&mut self, shift: f64, length: f64) {
        let at =
            |row: usize| ((self.centred[row] - shift) * self.current[row] - self.length * self.previous[row]) / length;
        let next: Vec<f64> = (0..self.centred.len()).map(at).collect();
        self.previous = std::mem::replace(&mut self.current, next);
        self.length = length;
    }
}
