//! The rows of a model, arranged for many thousands of passes: as few as give the same likelihood, standardised once.
//!
//! Their *effects* are the coefficients in the solvers' units, followed by the intercept if there is one.

use std::collections::HashMap;
use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, ColMut, ColRef, Mat, MatMut, MatRef, Par};

use crate::design::{self, Selection};
use crate::linalg::{self, Triangle};
use crate::model::Data;
use crate::threads::{Watch, pieces};
use crate::{Family, Result, kernels};

/// Rows in a tile, which stays in the cache between a product and its transpose.
const TILE: usize = 248;
/// The most values of a standardised copy: 256 MB.
const MOST_COPIED: usize = 1 << 25;
/// The most columns of a tall Gaussian model that are reduced to a triangle.
const MOST_REDUCED: usize = 3000;

enum Columns<'a> {
    /// With the intercept's column.
    Copied(Mat<f64>),
    /// Sparse or huge, and so read where they are.
    InPlace(Selection<'a>),
}

pub(super) struct Rows<'a> {
    columns: Columns<'a>,
    pub response: Vec<f64>,
    pub weights: Vec<f64>,
    pub offset: Vec<f64>,
}

impl<'a> Rows<'a> {
    pub fn new(data: &'a Data, watch: &Watch) -> Result<Self> {
        let selection = data.scaling.select(data.matrix(), 0..data.columns());
        let (count, width) = (data.rows(), data.columns() + usize::from(data.settings.intercept));
        if data.family() == Family::Gaussian && count > width + 1 && width <= MOST_REDUCED {
            return Self::reduced(data, &selection, width, watch);
        }
        let values = count.saturating_mul(width);
        let is_copied = values <= MOST_COPIED && (width <= 64 || values <= 8 * selection.cost());
        let filled = |given: Option<&[f64]>, default: f64| given.map_or_else(|| vec![default; count], <[f64]>::to_vec);
        let (response, weights, offset) =
            (data.response.to_vec(), filled(data.weights(), 1.0), filled(data.offset(), 0.0));
        if !is_copied {
            return Ok(Self { columns: Columns::InPlace(selection), response, weights, offset });
        }
        let mut copy = Mat::full(count, width, 1.0);
        selection.write(design::Rows::Range(0, count), None, &mut copy);
        Ok(Self::merged(copy, [response, weights, offset], data.family() == Family::Poisson))
    }

    /// The triangle of `[Z 1 y]`, whose few rows have the same Gram matrix, and so the same squared errors, as all.
    fn reduced(data: &Data, selection: &Selection<'_>, width: usize, watch: &Watch) -> Result<Self> {
        let target = data.target();
        let tile = |rows: Range<usize>| {
            let mut tile = Mat::full(rows.len(), width + 1, 1.0);
            selection.write(design::Rows::Range(rows.start, rows.end), None, &mut tile);
            tile.col_as_slice_mut(width).copy_from_slice(&target[rows.clone()]);
            if let Some(weights) = data.weights() {
                let roots: Vec<f64> = weights[rows].iter().map(|weight| weight.sqrt()).collect();
                (0..=width).for_each(|j| kernels::weigh(tile.col_as_slice_mut(j), &roots));
            }
            Ok(tile)
        };
        let lower = Triangle::of_tiles((data.rows(), width + 1), watch, &tile)?.lower;
        Ok(Self {
            columns: Columns::Copied(lower.get(..width, ..).transpose().to_owned()),
            response: lower.row(width).iter().copied().collect(),
            weights: vec![1.0; width + 1],
            offset: vec![0.0; width + 1],
        })
    }

    /// Drops rows of no weight and adds up identical ones. If `pools`, their responses may differ and are averaged.
    fn merged(copy: Mat<f64>, [mut response, mut weights, offset]: [Vec<f64>; 3], pools: bool) -> Self {
        let own = if pools { Vec::new() } else { response.clone() };
        let keys = (0..copy.ncols()).map(|j| copy.col_as_slice(j)).chain([&offset[..], &own[..]]);
        let keys: Vec<&[f64]> = keys.filter(|key| !key.is_empty()).collect();
        let mut hashes = vec![0u64; weights.len()];
        for key in &keys {
            for (hash, value) in hashes.iter_mut().zip(*key) {
                *hash = (*hash ^ value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
            }
        }
        let (mut first_with, mut kept) = (HashMap::with_capacity(hashes.len()), Vec::new());
        for (row, hash) in hashes.into_iter().enumerate() {
            if weights[row] == 0.0 {
                continue;
            }
            let first = *first_with.entry(hash).or_insert(row);
            if first != row && keys.iter().all(|key| key[first] == key[row]) {
                weights[first] += weights[row];
                response[first] += (response[row] - response[first]) * (weights[row] / weights[first]);
            } else {
                kept.push(row);
            }
        }
        let [response, weights, offset] =
            [&response, &weights, &offset].map(|values| kept.iter().map(|&row| values[row]).collect());
        let is_whole = kept.len() == copy.nrows();
        let copy = if is_whole { copy } else { Mat::from_fn(kept.len(), copy.ncols(), |i, j| copy[(kept[i], j)]) };
        Self { columns: Columns::Copied(copy), response, weights, offset }
    }

    /// The multiply-adds of one product.
    pub fn cost(&self) -> usize {
        match &self.columns {
            Columns::Copied(copy) => copy.nrows() * copy.ncols(),
            Columns::InPlace(selection) => selection.cost(),
        }
    }

    /// The most rows of a tile.
    pub fn tile_rows(&self) -> usize {
        let most = if let Columns::InPlace(selection) = &self.columns { selection.block_rows() } else { TILE };
        most.min(self.response.len())
    }

    pub fn tiles(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        pieces(0..self.response.len(), self.tile_rows())
    }

    /// The standardised columns and the intercept's, if they were copied.
    pub fn copy(&self) -> Option<MatRef<'_, f64>> {
        if let Columns::Copied(copy) = &self.columns { Some(copy.as_ref()) } else { None }
    }

    /// Writes the linear predictor of a tile.
    pub fn predict(&self, tile: Range<usize>, effects: &[f64], out: &mut [f64]) {
        out.copy_from_slice(&self.offset[tile.clone()]);
        match &self.columns {
            Columns::Copied(copy) => add_times(out, copy.get(tile, ..), effects),
            Columns::InPlace(selection) => {
                let (coef, intercept) = effects.split_at(selection.columns());
                intercept.iter().for_each(|intercept| out.iter_mut().for_each(|out| *out += intercept));
                selection.add_product(tile, coef, out);
            }
        }
    }

    /// Adds a tile's columns times `score` to `gradient`.
    pub fn add_cross(&self, tile: Range<usize>, score: &[f64], gradient: &mut [f64]) {
        match &self.columns {
            Columns::Copied(copy) => add_times(gradient, copy.get(tile, ..).transpose(), score),
            Columns::InPlace(selection) => {
                let (coef, intercept) = gradient.split_at_mut(selection.columns());
                kernels::add_scaled(coef, 1.0, &selection.cross(tile, score));
                intercept.iter_mut().for_each(|slope| *slope += kernels::sum(score));
            }
        }
    }
}

/// `out += matrix·vector`
pub(super) fn add_times(out: &mut [f64], matrix: MatRef<'_, f64>, vector: &[f64]) {
    linalg::add_product(ColMut::from_slice_mut(out).as_mat_mut(), 1.0, matrix, ColRef::from_slice(vector).as_mat());
}

/// `out = left·right`
pub(super) fn set_product(out: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    matmul(out, Accum::Replace, left, right, 1.0, Par::Seq);
}
