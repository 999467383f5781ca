//! What the values of a column say about its orthogonal polynomials, in a form that merges.
//!
//! It is the tridiagonal matrix of their recurrence, from Lanczos's process on the values. The same process on two such
//! matrices side by side gives that of both sets of values (Gautschi, *Orthogonal Polynomials*, 2004).

use serde::{Deserialize, Serialize};

use super::poly::Polynomials;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Measure {
    degree: usize,
    /// Up to one more than the degree.
    distinct: Vec<f64>,
    weight: f64,
    /// The matrix is that of the values less this, which is near their mean.
    centre: f64,
    /// For each distinct value, an entry of the diagonal and the next one beside it.
    steps: Vec<(f64, f64)>,
}

fn few(values: impl Iterator<Item = f64>, most: usize) -> Vec<f64> {
    let mut distinct = Vec::new();
    for value in values {
        if distinct.len() == most {
            break;
        } else if !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    distinct
}

impl Measure {
    pub fn of(x: &[f64], frequency: Option<&[f64]>, degree: usize) -> Self {
        let repeats = |row: usize| frequency.map_or(1.0, |frequency| frequency[row]);
        let weight: f64 = (0..x.len()).map(repeats).sum();
        let centre = x.iter().enumerate().map(|(row, value)| repeats(row) * value).sum::<f64>() / weight;
        let (distinct, matrix) =
            (few(x.iter().copied(), degree + 1), Vec::from_iter(x.iter().map(|x| (x - centre, 0.0))));
        let start = (0..x.len()).map(|row| (repeats(row) / weight).sqrt()).collect();
        Self { degree, steps: lanczos(&matrix, start, distinct.len()), distinct, weight, centre }
    }

    pub fn merge(&mut self, other: Self) {
        let weight = self.weight + other.weight;
        let centre = self.centre + (other.centre - self.centre) * (other.weight / weight);
        let (mut matrix, mut start) = (Vec::new(), Vec::new());
        for part in [&*self, &other] {
            matrix.extend(part.steps.iter().map(|&(diagonal, beside)| (diagonal + (part.centre - centre), beside)));
            start.push((part.weight / weight).sqrt());
            start.resize(matrix.len(), 0.0);
        }
        let distinct = few(self.distinct.iter().chain(&other.distinct).copied(), self.degree + 1);
        *self = Self { degree: self.degree, steps: lanczos(&matrix, start, distinct.len()), distinct, weight, centre };
    }

    /// Fails with the number of distinct values, if that does not exceed the degree.
    pub fn basis(&self) -> Result<Polynomials, usize> {
        if self.distinct.len() <= self.degree {
            return Err(self.distinct.len());
        }
        Ok(Polynomials {
            centre: self.centre,
            constant: self.weight.sqrt().recip(),
            steps: self.steps[..self.degree].to_vec(),
        })
    }
}

/// The first `size` steps for a tridiagonal matrix and a `current` vector of length one. The last has nothing beside it.
fn lanczos(matrix: &[(f64, f64)], mut current: Vec<f64>, size: usize) -> Vec<(f64, f64)> {
    let (mut previous, mut length, mut steps) = (vec![0.0; current.len()], 0.0, Vec::new());
    for step in 1..=size {
        let product = |at: usize| {
            let before = at.checked_sub(1).map_or(0.0, |before| matrix[before].1 * current[before]);
            before + matrix[at].0 * current[at] + current.get(at + 1).map_or(0.0, |after| matrix[at].1 * after)
        };
        let mut next: Vec<f64> = (0..current.len()).map(|at| product(at) - length * previous[at]).collect();
        let shift: f64 = next.iter().zip(&current).map(|(a, b)| a * b).sum();
        next.iter_mut().zip(&current).for_each(|(next, current)| *next -= shift * current);
        length = if step < size { next.iter().map(|value| value * value).sum::<f64>().sqrt() } else { 0.0 };
        steps.push((shift, length));
        next.iter_mut().for_each(|value| *value /= length);
        previous = std::mem::replace(&mut current, next);
    }
    steps
}
