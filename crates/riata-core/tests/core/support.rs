//! Random problems, and plain statements of what a right answer is that share no code with the solvers.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use riata_core::{Design, Indices, Model, ModelSettings, Order};

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    pub fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    ColumnMajor,
    RowMajor,
    Sparse,
}

pub const LAYOUTS: [Layout; 3] = [Layout::ColumnMajor, Layout::RowMajor, Layout::Sparse];

#[derive(Clone)]
pub struct Problem {
    pub columns: Vec<Vec<f64>>,
    pub y: Vec<f64>,
}

impl Problem {
    /// Columns in unlike units with correlation `rho`, and a response that follows the first few.
    pub fn correlated(rows: usize, columns: usize, rho: f64, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let (common, mut y) = (random.normals(rows), random.normals(rows));
        let column = |j: usize| {
            let z: Vec<f64> = common.iter().map(|c| rho.sqrt() * c + (1.0 - rho).sqrt() * random.normal()).collect();
            let effect = [1.5, -2.0, 0.7, 0.3].get(j).unwrap_or(&0.0);
            y.iter_mut().zip(&z).for_each(|(y, z)| *y += effect * z);
            let (scale, shift) = (0.5 + 20.0 * random.uniform(), 10.0 * random.normal());
            z.iter().map(|z| z * scale + shift).collect()
        };
        Self { columns: (0..columns).map(column).collect(), y: y.iter().map(|y| y + 3.0).collect() }
    }

    /// Mostly zeros. Every tenth column nearly repeats the one before.
    pub fn sparse(rows: usize, columns: usize, density: f64, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let mut all: Vec<Vec<f64>> = Vec::new();
        for j in 0..columns {
            all.push(match j % 10 {
                9 => all[j - 1].iter().map(|x| x * (1.0 + 0.01 * random.normal())).collect(),
                _ => (0..rows).map(|_| if random.uniform() < density { 1.0 + random.uniform() } else { 0.0 }).collect(),
            });
        }
        let signal = |row: usize| all.iter().take(30).enumerate().map(|(j, x)| x[row] * (j as f64).cos()).sum::<f64>();
        Self { y: (0..rows).map(|row| signal(row) + 0.5 * random.normal()).collect(), columns: all }
    }

    pub fn rows(&self) -> usize {
        self.y.len()
    }

    /// The given rows, which may repeat.
    pub fn taking(&self, rows: &[usize]) -> Self {
        let take = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        Self { columns: self.columns.iter().map(take).collect(), y: take(&self.y) }
    }

    pub fn design(&self, layout: Layout) -> Design {
        let (rows, columns) = (self.rows(), self.columns.len());
        match layout {
            Layout::ColumnMajor => Design::dense(self.columns.concat(), rows, columns, Order::ColumnMajor),
            Layout::RowMajor => {
                let values: Vec<f64> = (0..rows).flat_map(|row| self.columns.iter().map(move |x| x[row])).collect();
                Design::dense(values, rows, columns, Order::RowMajor)
            }
            Layout::Sparse => {
                let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
                for column in &self.columns {
                    for (row, &value) in column.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                        indices.push(row as i32);
                        values.push(value);
                    }
                    starts.push(values.len() as i64);
                }
                let (starts, indices) = (Indices::Wide(starts.into()), Indices::Narrow(indices.into()));
                Design::sparse(starts, indices, values, (rows, columns), Order::ColumnMajor)
            }
        }
        .unwrap()
    }

    pub fn model_with(&self, layout: Layout, settings: ModelSettings) -> Model {
        Model::new(self.design(layout), self.y.clone(), settings).unwrap()
    }

    pub fn model(&self) -> Model {
        self.model_with(Layout::ColumnMajor, ModelSettings::default())
    }

    pub fn predict(&self, intercept: f64, coef: &[f64]) -> Vec<f64> {
        let mut predictions = vec![intercept; self.rows()];
        for (column, b) in self.columns.iter().zip(coef).filter(|(_, b)| **b != 0.0) {
            predictions.iter_mut().zip(column).for_each(|(prediction, x)| *prediction += b * x);
        }
        predictions
    }

    pub fn residuals(&self, intercept: f64, coef: &[f64]) -> Vec<f64> {
        self.y.iter().zip(self.predict(intercept, coef)).map(|(y, fitted)| y - fitted).collect()
    }

    /// The largest breach of the optimality conditions on standardised columns, given the scores at the answer and at
    /// the null model, as a share of the largest gradient there.
    pub fn breach(&self, scores: &[f64], null_scores: &[f64], coef: &[f64], alpha: f64, l1_ratio: f64) -> f64 {
        let (mut worst, mut largest) = (mean(scores).abs(), 0.0f64);
        for (column, b) in self.columns.iter().zip(coef) {
            let (centre, scale) = (mean(column), deviation(column));
            if scale > 0.0 {
                let pull = |scores: &[f64]| {
                    column.iter().zip(scores).map(|(x, r)| (x - centre) / scale * r).sum::<f64>() / column.len() as f64
                };
                let (gradient, l1) = (pull(scores) - alpha * (1.0 - l1_ratio) * b * scale, alpha * l1_ratio);
                worst = worst.max(if *b == 0.0 { gradient.abs() - l1 } else { (gradient - l1 * b.signum()).abs() });
                largest = largest.max(pull(null_scores).abs());
            }
        }
        worst / largest
    }

    /// [`Problem::breach`] for a Gaussian model.
    pub fn violation(&self, intercept: f64, coef: &[f64], alpha: f64, l1_ratio: f64) -> f64 {
        self.breach(&self.residuals(intercept, coef), &self.residuals(mean(&self.y), &[]), coef, alpha, l1_ratio)
    }

    pub fn penalty(&self, coef: &[f64], alpha: f64, l1_ratio: f64) -> f64 {
        let standardised = self.columns.iter().zip(coef).filter(|(_, b)| **b != 0.0).map(|(x, b)| b * deviation(x));
        alpha * standardised.map(|b| l1_ratio * b.abs() + (1.0 - l1_ratio) / 2.0 * b * b).sum::<f64>()
    }

    /// The Gaussian objective.
    pub fn objective(&self, intercept: f64, coef: &[f64], alpha: f64, l1_ratio: f64) -> f64 {
        let squares: Vec<f64> = self.residuals(intercept, coef).iter().map(|r| r * r).collect();
        mean(&squares) / 2.0 + self.penalty(coef, alpha, l1_ratio)
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}

/// Gaussian elimination with partial pivoting.
pub fn solve(mut matrix: Vec<Vec<f64>>, right: &[f64]) -> Vec<f64> {
    let size = right.len();
    matrix.iter_mut().zip(right).for_each(|(row, value)| row.push(*value));
    for k in 0..size {
        let best = (k..size).max_by(|&a, &b| matrix[a][k].abs().total_cmp(&matrix[b][k].abs())).unwrap();
        matrix.swap(k, best);
        let pivot = matrix[k].clone();
        for (_, row) in matrix.iter_mut().enumerate().filter(|(i, _)| *i != k) {
            let ratio = row[k] / pivot[k];
            row.iter_mut().zip(&pivot).for_each(|(value, above)| *value -= ratio * above);
        }
    }
    (0..size).map(|k| matrix[k][size] / matrix[k][k]).collect()
}

/// Solves `(XᵀX + diag(ridge))·b = Xᵀy`.
pub fn normal_equations(columns: &[Vec<f64>], y: &[f64], ridge: &[f64]) -> Vec<f64> {
    let mut matrix: Vec<Vec<f64>> = columns.iter().map(|a| columns.iter().map(|b| dot(a, b)).collect()).collect();
    ridge.iter().enumerate().for_each(|(j, ridge)| matrix[j][j] += ridge);
    solve(matrix, &columns.iter().map(|column| dot(column, y)).collect::<Vec<_>>())
}

/// Each value is within `tolerance` times the largest expected one.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    let scale = expected.iter().fold(0.0f64, |largest, value| largest.max(value.abs()));
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance * scale, "at {index}: {actual} is not {expected}");
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The inverse of a positive definite matrix, and the log of its determinant, by sweeping.
pub fn invert(matrix: &[Vec<f64>]) -> (Vec<Vec<f64>>, f64) {
    let (mut matrix, mut log_determinant) = (matrix.to_vec(), 0.0);
    for k in 0..matrix.len() {
        let pivot = std::mem::replace(&mut matrix[k][k], 1.0);
        log_determinant += pivot.ln();
        let scaled: Vec<f64> = matrix[k].iter().map(|value| value / pivot).collect();
        for row in &mut matrix {
            let ratio = std::mem::take(&mut row[k]);
            row.iter_mut().zip(&scaled).for_each(|(value, above)| *value -= ratio * above);
        }
        matrix[k] = scaled;
    }
    (matrix, log_determinant)
}
