//! Chosen columns, centred and scaled on the fly: the matrix `Z` that solvers compute with.

use std::ops::Range;

use faer::Mat;

use super::audit::Reading;
use super::crossing::{Crossing, Team};
use super::group::{Entry, Group, LayerReader, Rows, Vectors};
use super::sparse::CUT_ROWS;
use super::{Audit, TILE_ROWS};
use crate::{kernels, threads};

/// Values in a block of rows that stays in the second-level cache between a product and its transpose.
const BLOCK_VALUES: usize = 48 * 1024;
/// A block reads at least this many values of each scattered column, or finding them costs more than using them.
const LEAST_VALUES_A_COLUMN: usize = 256;

pub(crate) struct Selection<'a> {
    rows: usize,
    columns: usize,
    cost: usize,
    groups: Vec<Box<dyn Group + 'a>>,

    teams: Vec<Team>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(rows: usize, groups: Vec<Box<dyn Group + 'a>>) -> Self {
        let columns = groups.iter().map(|group| group.picks().len()).sum();
        Self { rows, columns, cost: groups.iter().map(|group| group.cost()).sum(), teams: Team::all(&groups), groups }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// How many values a pass over all rows reads.
    pub fn cost(&self) -> usize {
        self.cost
    }

    /// How many rows a pass should take at a time.
    pub fn block_rows(&self) -> usize {
        let rows_holding =
            |values: usize| (values as f64 * self.rows as f64 / (self.cost + 4 * self.rows).max(1) as f64) as usize;
        if self.is_dense() {
            rows_holding(BLOCK_VALUES).next_multiple_of(32).max(TILE_ROWS / 2 + 4)
        } else {
            // Each block of factors also makes their tables.
            let least =
                if self.groups.iter().any(|group| group.coded().is_some()) { 3 * BLOCK_VALUES } else { BLOCK_VALUES };
            rows_holding(least.max(LEAST_VALUES_A_COLUMN * self.columns)).max(1).next_multiple_of(CUT_ROWS)
        }
    }

    fn work(&self, rows: &Range<usize>) -> usize {
        // A pass that is split by rows has its threads at that level.
        if rows.len() == self.rows && self.groups.len() > 1 { self.cost } else { 0 }
    }

    /// `out += Z·coefficients`, over `rows`.
    pub fn add_product(&self, rows: Range<usize>, coefficients: &[f64], out: &mut [f64]) {
        let scaled = |group: &dyn Group| {
            Vec::from_iter(group.picks().iter().map(|pick| coefficients[pick.slot()] * pick.factor))
        };
        for team in &self.teams {
            match Crossing::of(&self.groups, team, &rows) {
                Some(crossing) => crossing.add_product(scaled, out),
                None => self.members(team).for_each(|group| group.add_product(rows.clone(), &scaled(group), out)),
            }
        }
    }

    fn members<'s>(&'s self, team: &'s Team) -> impl Iterator<Item = &'s dyn Group> {
        team.members().map(|index| &*self.groups[index] as &dyn Group)
    }

    /// [`Self::add_product`] for each of the coefficient vectors, into the top of its column of `out`.
    pub fn add_products(&self, rows: Range<usize>, coefficients: &[&[f64]], out: &mut Mat<f64>) {
        if let [coefficients] = coefficients {
            return self.add_product(rows.clone(), coefficients, &mut out.col_as_slice_mut(0)[..rows.len()]);
        }
        for group in &self.groups {
            let picks = group.picks();
            let scaled = Mat::from_fn(coefficients.len(), picks.len(), |k, j| {
                coefficients[k][picks[j].slot()] * picks[j].factor
            });
            group.add_products(rows.clone(), scaled.as_ref(), out);
        }
    }

    /// Adds [`Self::cross`] for each of the vectors to its own of `sums`.
    pub fn add_crosses(&self, rows: Range<usize>, vectors: &[&[f64]], sums: &mut [&mut [f64]]) {
        if let ([vector], [sum]) = (vectors, &mut *sums) {
            return kernels::add_scaled(sum, 1.0, &self.cross(rows, vector));
        }
        for group in &self.groups {
            let mut products = Mat::zeros(group.picks().len(), vectors.len());
            group.crosses(rows.clone(), vectors, &mut products);
            for (k, sum) in sums.iter_mut().enumerate() {
                let products = group.picks().iter().zip(products.col_as_slice(k));
                products.for_each(|(pick, product)| sum[pick.slot()] += product * pick.factor);
            }
        }
    }

    /// Whether most of its cells are stored.
    pub fn is_dense(&self) -> bool {
        2 * self.cost > self.rows * self.columns
    }

    /// `base + Z·coefficients` over all rows, in parallel.
    pub fn product(&self, base: f64, coefficients: &[f64]) -> Vec<f64> {
        let mut out = vec![base; self.rows];
        let block = self.block_rows();
        threads::map(self.cost, out.chunks_mut(block).enumerate(), |(index, out)| {
            self.add_product(index * block..index * block + out.len(), coefficients, out);
        });
        out
    }

    /// `Zᵀ·vector`, over `rows`.
    pub fn cross(&self, rows: Range<usize>, vector: &[f64]) -> Vec<f64> {
        let alone = |group: &dyn Group| {
            let mut products = vec![0.0; group.picks().len()];
            group.cross(rows.clone(), vector, &mut products);
            products
        };
        let products =
            threads::map(self.work(&rows), &self.teams, |team| match Crossing::of(&self.groups, team, &rows) {
                Some(crossing) => crossing.cross(vector),
                None => self.members(team).map(alone).collect(),
            });
        let mut out = vec![0.0; self.columns];
        for (group, products) in
            self.teams.iter().flat_map(|team| self.members(team)).zip(products.into_iter().flatten())
        {
            for (pick, product) in group.picks().iter().zip(products) {
                out[pick.slot()] = product * pick.factor;
            }
        }
        out
    }

    /// `Zᵀ·vector` for each of the vectors, reading `Z` once.
    pub fn cross_many(&self, vectors: &[&[f64]]) -> Mat<f64> {
        let mut out = Mat::zeros(self.columns, vectors.len());
        for (group, products) in self.groups.iter().zip(self.map_crosses(vectors, |_, products| products)) {
            for k in 0..vectors.len() {
                let out = out.col_as_slice_mut(k);
                group.picks().iter().zip(products.col_as_slice(k)).for_each(|(pick, &value)| out[pick.slot()] = value);
            }
        }
        out
    }

    /// Hands the rows of [`Self::cross_many`] to `use_up` a few at a time, with their slots, while they are in the
    /// cache. The results are in the order of [`Self::slots`].
    pub fn map_crosses<T: Send>(&self, vectors: &[&[f64]], use_up: impl Fn(&[usize], Mat<f64>) -> T + Sync) -> Vec<T> {
        let shared = Vectors::new(vectors);
        threads::map(self.cost * vectors.len().div_ceil(4), &self.groups, |group| {
            let mut products = Mat::zeros(group.picks().len(), vectors.len());
            match vectors {
                [vector] => group.cross(0..self.rows, vector, products.col_as_slice_mut(0)),
                _ => group.cross_many(&shared, products.as_mut()),
            }
            let (slots, factors): (Vec<_>, Vec<_>) =
                group.picks().iter().map(|pick| (pick.slot(), pick.factor)).unzip();
            (0..vectors.len()).for_each(|k| kernels::multiply(products.col_as_slice_mut(k), &factors));
            use_up(&slots, products)
        })
    }

    /// Every slot, in the order in which passes take them.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.groups.iter().flat_map(|group| group.picks()).map(|pick| pick.slot())
    }

    /// Each column's weighted sum and sum of squares about its centre, unscaled.
    pub(super) fn deviations(&self, weights: Option<&[f64]>, audit: Option<&Audit>) -> Vec<[f64; 2]> {
        let of_group = |group: &dyn Group| {
            let least = if group.cost() == self.rows * group.picks().len() { 8 * TILE_ROWS } else { 8 * CUT_ROWS };
            let leaf = (self.rows as f64 * (8 * BLOCK_VALUES) as f64 / (group.cost() + 1) as f64) as usize;
            let of_rows = |rows: Range<usize>| {
                group.deviations(rows.clone(), weights.map(|weights| &weights[rows]), &mut Reading::new(audit))
            };
            let merge = |first: Vec<[f64; 2]>, second: Vec<[f64; 2]>| {
                first.iter().zip(second).map(|(a, b)| [a[0] + b[0], a[1] + b[1]]).collect()
            };
            threads::reduce(0..self.rows, (leaf.clamp(least, 65_536), 8), &of_rows, &merge)
        };
        let mut out = vec![[0.0; 2]; self.columns];
        for (group, sums) in self.groups.iter().zip(threads::map(self.cost, &self.groups, |group| of_group(&**group))) {
            for (pick, sums) in group.picks().iter().zip(sums) {
                out[pick.slot()] = sums;
            }
        }
        out
    }

    /// As [`Self::write`] with no row factors, and shows the audit the dense columns.
    pub(super) fn write_and_read(&self, rows: Range<usize>, tile: &mut Mat<f64>, reading: &mut Reading<'_>) {
        self.groups.iter().for_each(|group| group.write_and_read(rows.clone(), tile, reading));
    }

    /// The memory that holds these rows of the dense columns.
    pub(super) fn pieces(&self, rows: Range<usize>) -> Vec<&[f64]> {
        let mut pieces = Vec::new();
        self.groups.iter().for_each(|group| group.pieces(rows.clone(), &mut pieces));
        pieces
    }

    /// One for each group, if all are factors.
    pub(super) fn layers(&self) -> Option<Vec<LayerReader<'_>>> {
        self.groups.iter().map(|group| group.layers()).collect()
    }

    /// Writes `rows` of `Z`, each times its row factor, into the top left of `tile`.
    pub fn write(&self, rows: Rows<'_>, row_factors: Option<&[f64]>, tile: &mut Mat<f64>) {
        for group in &self.groups {
            group.write(rows, tile);
        }
        if let Some(row_factors) = row_factors {
            for slot in 0..self.columns {
                kernels::multiply(&mut tile.col_as_slice_mut(slot)[..rows.len()], row_factors);
            }
        }
    }

    /// The stored values of the scattered columns, scaled but not centred, with `column` their slot.
    pub fn entries(&self, rows: Range<usize>) -> Vec<Entry> {
        let mut entries = Vec::new();
        for group in &self.groups {
            let first = entries.len();
            group.entries(rows.clone(), &mut entries);
            let picks = group.picks();
            for entry in &mut entries[first..] {
                let pick = picks[entry.column as usize];
                (entry.column, entry.value) = (pick.slot() as u32, entry.value * pick.factor);
            }
        }
        entries
    }
}
