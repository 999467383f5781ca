//! Weighted means and centred cross-products of columns, from one pass over the rows.
//!
//! Dense columns are packed into tiles, shifted and weighted on the way, and multiplied by the vector kernel. Scattered
//! columns are multiplied entry by entry. Sums over different rows merge by the formulas of Chan, Golub and LeVeque.

use std::ops::Range;

use faer::{Mat, MatMut};

use super::audit::Reading;
use super::group::LayerReader;
use super::scattered_products::Stretch;
use super::spread::heaviest;
use super::{Audit, Check, Matrix, Rows, Selection};
use crate::kernels::{self, Left, Region};
use crate::memory::require_memory;
use crate::threads::{self, Watch, pieces};
use crate::{Result, linalg};

/// Rows in a tile. Not a power of two, which would map every column to the same cache sets.
pub(crate) const TILE_ROWS: usize = 504;
/// For so many columns, only a tile of half the height shares the second-level cache with the rows of the next.
const SHORT_TILE_WIDTHS: Range<usize> = 120..300;
/// Beyond this many columns a copy of the sums for each task is too large, and threads share out each tile instead.
const WIDEST_SPLIT_BY_ROWS: usize = 600;
/// A scattered column's variance is a difference of sums, and under this share of them it is rounding.
const ROUNDING: f64 = 1e-13;

/// Weighted rows.
#[derive(Clone, Copy)]
pub(crate) enum RowWeights<'a> {
    /// Every row, with these weights or with weight one.
    All(Option<&'a [f64]>),
    /// These rows, ascending, with one weight each or with weight one.
    Listed(&'a [u32], Option<&'a [f64]>),
}

impl<'a> RowWeights<'a> {
    /// The row with the most weight.
    pub fn heaviest(&self) -> usize {
        match *self {
            Self::All(weights) => heaviest(weights),
            Self::Listed(rows, weights) => rows.get(heaviest(weights)).map_or(0, |&row| row as usize),
        }
    }

    /// The rows within `range`, a tile at a time, with their weights.
    pub fn tiles(self, range: Range<usize>) -> impl Iterator<Item = (Rows<'a>, Option<&'a [f64]>)> {
        self.tiles_of(TILE_ROWS, range)
    }

    fn tiles_of(self, height: usize, range: Range<usize>) -> impl Iterator<Item = (Rows<'a>, Option<&'a [f64]>)> {
        let positions = match self {
            Self::All(_) => range,
            Self::Listed(rows, _) => {
                let position = |bound: usize| rows.partition_point(|&row| (row as usize) < bound);
                position(range.start)..position(range.end)
            }
        };
        let even = positions.len().div_ceil(positions.len().div_ceil(height).max(1)).next_multiple_of(8);
        pieces(positions, even.max(8)).map(move |tile| match self {
            Self::All(weights) => (Rows::Range(tile.start, tile.end), weights.map(|weights| &weights[tile])),
            Self::Listed(rows, weights) => (Rows::List(&rows[tile.clone()]), weights.map(|weights| &weights[tile])),
        })
    }
}

/// Rows to sum over, and a point near their mean with one value for every column of the matrix.
pub(crate) struct Part<'a> {
    pub rows: RowWeights<'a>,
    pub origin: &'a [f64],
}

/// Moments of some columns, each multiplied by its factor.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Moments {
    pub weight: f64,
    /// In the data's units. Kept apart from `shifts`, so that means near 1e9 differ with all their digits.
    origin: Vec<f64>,
    factors: Vec<f64>,
    /// The mean less the origin, times the factor.
    shifts: Vec<f64>,
    /// `Σ w·(z − mean)(z − mean)ᵀ`, both triangles.
    #[serde(with = "linalg::as_columns")]
    pub products: Mat<f64>,
}

impl Moments {
    /// The moments of `columns` in each part. `factors` has one value for every column of the matrix.
    pub fn of_parts(
        matrix: &Matrix,
        columns: &[usize],
        factors: &[f64],
        parts: &[Part<'_>],
        watch: &Watch,
    ) -> Result<Vec<Self>> {
        // Whoever asks for them goes on to factor a copy.
        let (count, way_out) =
            (columns.len(), if parts.len() > 1 { "use fewer columns or folds" } else { "use fewer columns" });
        require_memory(
            [parts.len() + 2, count, count],
            format_args!("summing the products of {count} columns"),
            way_out,
        )?;
        let (scattered, dense): (Vec<usize>, Vec<usize>) =
            (0..columns.len()).partition(|&slot| matrix.is_scattered(columns[slot]));
        let select = |slots: &[usize], origin: Option<&[f64]>| {
            matrix.select(slots.iter().map(|&slot| columns[slot]), |j| (origin.map_or(0.0, |at| at[j]), factors[j]))
        };
        let check = watch.take_check();
        let pass = Pass {
            rows: matrix.rows(),
            audit: check.as_ref().map(|check| &check.audit),
            dense: parts.iter().map(|part| select(&dense, Some(part.origin))).collect(),
            scattered: select(&scattered, None),
            parts,
            watch,
        };
        // A part's sums have its scattered columns first, then the dense ones, then the constant.
        let mut position = vec![0; columns.len()];
        for (index, &slot) in scattered.iter().chain(&dense).enumerate() {
            position[slot] = index;
        }
        let finish = |(sums, part): (Mat<f64>, &Part<'_>)| {
            let origin =
                |(slot, &j): (usize, &usize)| if position[slot] < scattered.len() { 0.0 } else { part.origin[j] };
            let origin = columns.iter().enumerate().map(origin).collect();
            Self::from_sums(sums, &position, origin, columns.iter().map(|&j| factors[j]).collect())
        };
        let sums = pass.run()?;
        drop(pass);
        check.map(Check::verify).transpose()?;
        Ok(sums.into_iter().zip(parts).map(finish).collect())
    }

    /// The moments of `columns` in one part.
    pub fn of(matrix: &Matrix, columns: &[usize], factors: &[f64], part: Part<'_>, watch: &Watch) -> Result<Self> {
        Ok(Self::of_parts(matrix, columns, factors, &[part], watch)?.remove(0))
    }

    fn from_sums(mut sums: Mat<f64>, position: &[usize], origin: Vec<f64>, factors: Vec<f64>) -> Self {
        let width = position.len();
        linalg::mirror_lower(sums.as_mut());
        if !position.is_sorted() {
            let source = |index: usize| position.get(index).copied().unwrap_or(width);
            sums = Mat::from_fn(width + 1, width + 1, |i, j| sums[(source(i), source(j))]);
        }
        let weight = sums[(width, width)];
        let totals = sums.col_as_slice(width)[..width].to_vec();
        let shifts: Vec<f64> = totals.iter().map(|total| if weight > 0.0 { total / weight } else { 0.0 }).collect();
        sums.truncate(width, width);
        let mut constant = Vec::new();
        for j in 0..width {
            let raw = sums[(j, j)];
            kernels::add_scaled(sums.col_as_slice_mut(j), -shifts[j], &totals);
            if sums[(j, j)] <= ROUNDING * raw {
                constant.push(j);
            }
        }
        for j in constant {
            sums.col_mut(j).fill(0.0);
            sums.row_mut(j).fill(0.0);
        }
        Self { weight, origin, factors, shifts, products: sums }
    }

    /// The mean of a column in the data's units.
    pub fn mean(&self, slot: usize) -> f64 {
        self.origin[slot] + self.shifts[slot] / self.factors[slot]
    }

    /// `(mean − centre)·factor`
    pub fn mean_from(&self, slot: usize, centre: f64) -> f64 {
        (self.origin[slot] - centre) * self.factors[slot] + self.shifts[slot]
    }

    /// For each column, `(mean − the other's mean)·factor`.
    pub fn means_from(&self, other: &Self) -> Vec<f64> {
        (0..self.shifts.len()).map(|slot| self.mean_from(slot, other.origin[slot]) - other.shifts[slot]).collect()
    }

    pub fn factor(&self, slot: usize) -> f64 {
        self.factors[slot]
    }

    /// Of some of the columns.
    pub fn keeping(&self, slots: &[usize]) -> Self {
        let [origin, factors, shifts] =
            [&self.origin, &self.factors, &self.shifts].map(|all| slots.iter().map(|&slot| all[slot]).collect());
        let products = Mat::from_fn(slots.len(), slots.len(), |i, j| self.products[(slots[i], slots[j])]);
        Self { weight: self.weight, origin, factors, shifts, products }
    }

    /// Of the rows of all the parts, if there are any.
    pub fn merged<'a>(mut parts: impl Iterator<Item = &'a Self>) -> Option<Self> {
        let mut total = parts.next()?.clone();
        parts.for_each(|part| total.merge(part));
        Some(total)
    }

    /// Takes in the moments of other rows.
    pub fn merge(&mut self, other: &Self) {
        if self.weight == 0.0 {
            return self.clone_from(other);
        }
        let gaps = other.means_from(self);
        let share = other.weight / (self.weight + other.weight);
        for (j, gap) in gaps.iter().enumerate() {
            let summands = [(other.products.col_as_slice(j), 0.0, 1.0), (&gaps[..], 0.0, self.weight * share * gap)];
            kernels::add_combination(self.products.col_as_slice_mut(j), &summands);
        }
        kernels::add_scaled(&mut self.shifts, share, &gaps);
        self.weight += other.weight;
    }
}

struct Pass<'a> {
    /// The dense columns about each part's origin.
    dense: Vec<Selection<'a>>,
    scattered: Selection<'a>,
    parts: &'a [Part<'a>],
    rows: usize,
    audit: Option<&'a Audit>,
    watch: &'a Watch,
}

impl Pass<'_> {
    fn width(&self) -> usize {
        self.scattered.columns() + self.dense[0].columns() + 1
    }

    /// Each part's lower triangle of raw products.
    fn run(&self) -> Result<Vec<Mat<f64>>> {
        let (rows, width) = (self.rows, self.width());
        let in_a_row = (self.dense[0].columns() + 16 * self.scattered.cost() / rows.max(1) + 8).pow(2);
        // A task does enough to dwarf clearing and adding its own copy of the sums.
        let least = (1 << 22).max(8000 * width * width * self.parts.len()) / in_a_row;
        let leaf = if width > WIDEST_SPLIT_BY_ROWS { rows } else { least.max(rows / 256) };
        let merge = |first: Result<Vec<Mat<f64>>>, second: Result<Vec<Mat<f64>>>| {
            let mut sums = first?;
            sums.iter_mut().zip(second?).for_each(|(sums, more)| *sums += more);
            Ok(sums)
        };
        let layers = self.scattered.layers();
        let mut parts = threads::reduce(0..rows, (leaf, TILE_ROWS), &|rows| self.sum(rows, layers.as_deref()), &merge)?;
        for sums in &mut parts {
            for j in 0..self.scattered.columns() {
                (0..j).for_each(|i| sums[(j, i)] += sums[(i, j)]);
            }
        }
        Ok(parts)
    }

    fn sum(&self, rows: Range<usize>, layers: Option<&[LayerReader<'_>]>) -> Result<Vec<Mat<f64>>> {
        let (scattered, dense) = (self.scattered.columns(), self.dense[0].columns());
        let mut sums = vec![Mat::zeros(self.width(), self.width()); self.parts.len()];
        let height = if SHORT_TILE_WIDTHS.contains(&dense) { TILE_ROWS / 2 - 4 } else { TILE_ROWS };
        let mut tile = Mat::zeros(height.min(rows.len()), dense + 1);
        let (mut roots, mut reading) = (Vec::new(), Reading::new(self.audit));
        // Then the audit can read each value as it is packed.
        let packs_all = matches!(self.parts, [Part { rows: RowWeights::All(_), .. }]);
        // All parts use a stretch of rows while it is in the cache.
        let stretch = height * self.parts.len();
        let stretch = if layers.is_none() { self.scattered.block_rows().next_multiple_of(stretch) } else { stretch };
        for stretch in pieces(rows, stretch) {
            if self.audit.is_some() && !packs_all {
                self.dense[0].pieces(stretch.clone()).into_iter().for_each(|piece| reading.read(piece));
            }
            let mut view = (scattered > 0).then(|| Stretch::new(&self.scattered, layers, &stretch));
            // The next stretch comes from memory while this one is multiplied, a share of it during each tile.
            let next = self.dense[0].pieces(stretch.end..self.rows.min(stretch.end + stretch.len()));
            let next = Vec::from_iter(next.into_iter().flat_map(|piece| piece.chunks(height)));
            let mut upcoming = next.chunks(next.len().div_ceil(stretch.len().div_ceil(height)).max(1));
            for ((part, selection), sums) in self.parts.iter().zip(&self.dense).zip(&mut sums) {
                for (rows, weights) in part.rows.tiles_of(height, stretch.clone()) {
                    self.watch.check()?;
                    roots.clear();
                    match weights {
                        Some(weights) => roots.extend(weights.iter().map(|weight| weight.sqrt())),
                        None => roots.resize(rows.len(), 1.0),
                    }
                    if self.audit.is_some() && packs_all {
                        selection.write_and_read(rows.span(), &mut tile, &mut reading);
                    } else {
                        selection.write(rows, None, &mut tile);
                    }
                    for j in (0..dense).filter(|_| weights.is_some()) {
                        kernels::multiply(&mut tile.col_as_slice_mut(j)[..rows.len()], &roots);
                    }
                    tile.col_as_slice_mut(dense)[..rows.len()].copy_from_slice(&roots);
                    let columns: Vec<_> = (0..=dense).map(|j| &tile.col_as_slice(j)[..rows.len()]).collect();
                    let fetched = upcoming.next().unwrap_or(&[]);
                    add_lower_products(sums.get_mut(scattered.., scattered..), &columns, fetched);
                    if let Some(view) = &mut view {
                        view.add_products(sums, rows, &columns);
                    }
                }
            }
        }
        Ok(sums)
    }
}

fn add_lower_products(sums: MatMut<'_, f64>, columns: &[&[f64]], upcoming: &[&[f64]]) {
    const PANEL: usize = 96;
    if columns.len() <= WIDEST_SPLIT_BY_ROWS {
        return kernels::add_cross_products(sums, columns, Left::Packed { upcoming }, columns, Region::Lower);
    }
    threads::map(usize::MAX, linalg::column_panels(sums, PANEL), |(panel, sums)| {
        let below = sums.get_mut(panel.start.., ..);
        kernels::add_cross_products(
            below,
            &columns[panel.start..],
            Left::Packed { upcoming: &[] },
            &columns[panel],
            Region::Lower,
        );
    });
}
