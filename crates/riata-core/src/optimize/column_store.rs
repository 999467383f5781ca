//! A Hessian held as weighted sparse columns, for descent on working sets too large to factor.
//!
//! Values are single precision, which halves the memory that a sweep reads. That only blurs the Newton step: gradients
//! and the certificate come from the data itself.

use std::ops::Range;

use super::descent::{Curvature, Move};
use crate::design::{Matrix, Scaling};
use crate::kernels;

#[derive(Clone, Default)]
struct Column {
    span: Range<usize>,
    /// What to add to the stored values to get the solvers' column.
    shift: f64,
    /// The weighted mean of the stored values.
    mean: f64,
    /// The weighted mean of the solvers' column, unless an intercept absorbs it.
    level: f64,
    diagonal: f64,
    /// The weights that `mean`, `diagonal` and the weighted values are for.
    version: usize,
}

pub(crate) struct ColumnStore {
    columns: Vec<Option<Column>>,
    rows: Vec<u32>,
    values: Vec<f32>,
    weighted: Vec<f32>,
    roots: Vec<f64>,
    mass: f64,
    version: usize,
    intercept: bool,
}

impl ColumnStore {
    pub fn new(columns: usize, intercept: bool) -> Self {
        let (rows, values, weighted, roots) = Default::default();
        Self { columns: vec![None; columns], rows, values, weighted, roots, mass: 0.0, version: 0, intercept }
    }

    pub fn has_weights(&self) -> bool {
        self.version > 0
    }

    /// The Hessian becomes `Zᵀ·diag(curvature)·Z / total`, with the intercept eliminated.
    pub fn reweigh(&mut self, curvature: &[f64], total: f64) {
        self.roots = curvature.iter().map(|curvature| (curvature / total).sqrt()).collect();
        self.mass = kernels::sum(curvature) / total;
        self.version += 1;
    }

    pub fn mass(&self) -> f64 {
        self.mass
    }

    /// The Hessian of `members`, which are copied in if they are new.
    pub fn view(&mut self, matrix: &Matrix, scaling: &Scaling, members: &[usize]) -> View<'_> {
        let missing = members.iter().copied().filter(|&column| self.columns[column].is_none());
        let (scattered, dense): (Vec<usize>, Vec<usize>) = missing.partition(|&column| matrix.is_scattered(column));
        let mut entries = scaling.select(matrix, scattered.iter().copied()).entries(0..matrix.rows());
        if !entries.is_sorted_by_key(|entry| entry.column) {
            entries.sort_by_key(|entry| entry.column);
        }
        let mut rest = &entries[..];
        for (slot, &column) in scattered.iter().enumerate() {
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|entry| entry.column as usize == slot));
            let shift = -scaling.centres[column] * scaling.factors[column];
            self.store(column, shift, own.iter().map(|entry| (entry.row, entry.value)));
        }
        for column in dense {
            let values = matrix.column(column).into_iter();
            let values = values.map(|value| (value - scaling.centres[column]) * scaling.factors[column]);
            self.store(column, 0.0, (0..).zip(values));
        }
        let columns = members.iter().map(|&column| self.weigh(column)).collect();
        View { store: self, columns }
    }

    fn store(&mut self, column: usize, shift: f64, entries: impl Iterator<Item = (u32, f64)>) {
        let start = self.rows.len();
        for (row, value) in entries {
            self.rows.push(row);
            self.values.push(value as f32);
        }
        self.weighted.resize(self.rows.len(), 0.0);
        self.columns[column] = Some(Column { span: start..self.rows.len(), shift, ..Column::default() });
    }

    fn weigh(&mut self, column: usize) -> Column {
        let column = self.columns[column].get_or_insert_default();
        if column.version != self.version {
            let span = column.span.clone();
            let (mut sum, mut squares) = (0.0, 0.0);
            let entries = self.rows[span.clone()].iter().zip(&self.values[span.clone()]);
            for ((&row, &value), weighted) in entries.zip(&mut self.weighted[span]) {
                let root = self.roots[row as usize];
                *weighted = (f64::from(value) * root) as f32;
                sum += f64::from(*weighted) * root;
                squares += f64::from(*weighted).powi(2);
            }
            column.mean = sum / self.mass;
            column.level = if self.intercept { 0.0 } else { column.mean + column.shift };
            column.diagonal = (squares - column.mean * sum).max(1e-12 * squares) + self.mass * column.level.powi(2);
            column.version = self.version;
        }
        column.clone()
    }
}

/// The image of a move is its weighted, uncentred effect on each row, followed by its `mean` and its `level`.
pub(crate) struct View<'a> {
    store: &'a ColumnStore,
    columns: Vec<Column>,
}

impl View<'_> {
    /// The weighted mean of each of the solvers' columns; zero without an intercept.
    pub fn means(&self) -> Vec<f64> {
        self.columns.iter().map(|column| column.mean + column.shift - column.level).collect()
    }

    #[inline]
    fn entries(&self, j: usize) -> (&[u32], &[f32]) {
        let span = &self.columns[j].span;
        (&self.store.rows[span.clone()], &self.store.weighted[span.clone()])
    }
}

impl Curvature for View<'_> {
    fn is_rough(&self) -> bool {
        true
    }

    fn image_length(&self) -> usize {
        self.store.roots.len() + 2
    }

    #[inline]
    fn diagonal(&self, j: usize) -> f64 {
        self.columns[j].diagonal
    }

    #[inline]
    fn slope(&self, j: usize, image: &[f64]) -> f64 {
        let (rows, values) = self.entries(j);
        let Column { mean, level, .. } = self.columns[j];
        let centring = self.store.mass * (mean * image[image.len() - 2] - level * image[image.len() - 1]);
        kernels::gathered_sum(rows, values, |row, value| f64::from(value) * image[row as usize]) - centring
    }

    #[inline]
    fn add(&self, j: usize, change: f64, image: &mut [f64]) {
        let (rows, values) = self.entries(j);
        for (&row, &value) in rows.iter().zip(values) {
            image[row as usize] += change * f64::from(value);
        }
        image[image.len() - 2] += change * self.columns[j].mean;
        image[image.len() - 1] += change * self.columns[j].level;
    }

    fn inner(&self, a: &Move, b: &Move) -> f64 {
        let rows = self.store.roots.len();
        let centring = a.image[rows] * b.image[rows] - a.image[rows + 1] * b.image[rows + 1];
        kernels::dot(&a.image[..rows], &b.image[..rows]) - self.store.mass * centring
    }
}
