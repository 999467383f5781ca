//! Which coefficients diverge, and which way.
//!
//! Separating directions are taken in the span of the rows, which leaves out dependencies among the columns, and at
//! right angles to the overlapping rows. A coefficient is a linear form `f` on that space. It is finite if `f` is zero,
//! and never negative if `f` lies in the cone of the separated rows; if not, the projection gives a direction that
//! shows the other sign, and often those of many other coefficients too.

use faer::{Mat, MatRef};

use super::projection::{Generators, Projection};
use super::rows::spread_out;
use super::search::{Search, Status};
use super::span::{Drift, TIE, rescale};
use crate::threads::{self, Watch};
use crate::{Result, kernels, linalg};

/// Projections solved side by side. More would repeat work that one of them makes needless.
const AT_ONCE: usize = 4;
/// A direction that was found for another coefficient shows a sign only by this much or more.
const CLEAR_SIGN: f64 = 1e-7;
/// The pool gains this many of the rows nearest the boundary for each dimension.
const NEAREST_A_DIMENSION: usize = 48;
/// Of those, this many hold nearly all the faces of the cone.
const LIKELY_A_DIMENSION: usize = 5;

/// The separated rows in the coordinates of `space`.
pub(super) struct Cone<'a> {
    search: Search<'a>,
    /// Orthonormal columns.
    space: Mat<f64>,
    /// The error of each coordinate's row of `space`.
    noise: Vec<f64>,
    /// For each coordinate, whether it takes part in a dependency among the columns.
    pub dependent: Vec<bool>,
    generators: Generators,
}

/// A coefficient that is not finite.
struct Form {
    coordinate: usize,
    /// Of length one.
    vector: Vec<f64>,
    /// Whether a direction was seen to lower it, and to raise it.
    seen: [bool; 2],
    /// Whether none can.
    excluded: [bool; 2],
}

impl Form {
    fn open_side(&self) -> Option<usize> {
        (0..2).find(|&side| !self.seen[side] && !self.excluded[side])
    }

    fn observe(&mut self, direction: &[f64]) {
        let moved = kernels::dot(&self.vector, direction);
        self.seen[usize::from(moved > 0.0)] |= moved.abs() > CLEAR_SIGN;
    }

    fn sign(&self) -> Option<i8> {
        self.seen.contains(&true).then(|| i8::from(self.seen[1]) - i8::from(self.seen[0]))
    }
}

impl<'a> Cone<'a> {
    pub fn new(search: Search<'a>, watch: &Watch) -> Result<Self> {
        let all = search.span_all(watch)?.span;
        let (space, errors) = all.since(search.pool.span.rank());
        let leak = if all.is_everything() { 0.0 } else { errors.iter().map(Drift::noise).fold(0.0, f64::hypot) };
        let noise = search.pool.span.coordinate_noise().into_iter().map(|noise| noise + leak).collect();
        let dependent = all.since(0).0.row_iter().map(|row| row.squared_norm_l2() < 1.0 - 1e-9).collect();
        Ok(Self { generators: Generators::new(space.ncols()), space: space.to_owned(), noise, dependent, search })
    }

    pub fn search(&self) -> &Search<'a> {
        &self.search
    }

    /// In how many independent ways the separated rows can move.
    pub fn dimension(&self) -> usize {
        self.space.ncols()
    }

    /// For each coordinate: +1, −1, 0 for either sign, or `None` if it is finite. The intercept is that at the origin
    /// of the data.
    pub fn signs(mut self, watch: &Watch) -> Result<Vec<Option<i8>>> {
        let mut signs = vec![None; self.space.nrows()];
        let Some((direction, _)) = self.search.direction.as_ref().filter(|_| self.dimension() > 0) else {
            return Ok(signs);
        };
        let centre: Vec<f64> =
            (0..self.dimension()).map(|axis| kernels::dot(self.space.col_as_slice(axis), direction)).collect();
        let mut forms = self.forms();
        forms.iter_mut().for_each(|form| form.observe(&centre));
        let least_margin = self.admit_nearest()?;
        self.prefer_nearest(&centre);
        let start = Projection::starting_from(&self.generators, &self.search.projection);
        loop {
            let open = forms.iter().enumerate().filter_map(|(index, form)| Some((index, form.open_side()?)));
            let open: Vec<(usize, usize)> = open.take(AT_ONCE).collect();
            if open.is_empty() {
                break;
            }
            let outcomes = threads::map(8 * self.generators.vectors.len(), &open, |&(index, side)| {
                let mut target = forms[index].vector.clone();
                rescale(&mut target, if side == 0 { 1.0 } else { -1.0 });
                let mut projection = start.aimed_at(target);
                Ok((!projection.solve(&self.generators, watch)?).then_some(projection.residual))
            });
            let mut contrary = Vec::new();
            for ((index, side), outcome) in open.into_iter().zip(outcomes) {
                let Some(mut witness): Option<Vec<f64>> = outcome? else {
                    forms[index].excluded[side] = true;
                    continue;
                };
                rescale(&mut witness, -1.0);
                // A direction within this angle of the centre cannot have crossed a row outside the pool.
                let cos = kernels::dot(&witness, &centre);
                let near = least_margin.is_infinite() || cos * least_margin >= (1.0 - cos * cos + 1e-14).sqrt();
                let crossed = if near { Vec::new() } else { self.crossed_by(&witness, watch)? };
                if crossed.is_empty() {
                    forms[index].seen[side] = true;
                    forms.iter_mut().for_each(|form| form.observe(&witness));
                }
                contrary.extend(crossed);
            }
            self.admit(contrary)?;
        }
        forms.iter().for_each(|form| signs[form.coordinate] = form.sign());
        Ok(signs)
    }

    fn forms(&self) -> Vec<Form> {
        let rows = self.search.rows;
        let form = |coordinate: usize, mut vector: Vec<f64>, noise: f64| {
            let size = rescale(&mut vector, 1.0);
            (size > noise).then_some(Form { coordinate, vector, seen: [false; 2], excluded: [false; 2] })
        };
        let row = |coordinate: usize| self.space.row(coordinate).iter().copied().collect::<Vec<f64>>();
        let slots = rows.columns.len();
        let mut forms: Vec<Form> =
            (0..slots).filter_map(|slot| form(slot, row(slot), TIE + self.noise[slot])).collect();
        if rows.coordinates > slots {
            // Finite columns are left out, as a far origin would magnify their rounding.
            let (mut vector, mut noise) = (row(slots), TIE + self.noise[slots]);
            for slot in forms.iter().map(|form| form.coordinate) {
                let (centre, factor) = rows.unit(slot);
                kernels::add_scaled(&mut vector, -centre * factor, &row(slot));
                noise += (centre * factor).abs() * (TIE + self.noise[slot]);
            }
            forms.extend(form(slots, vector, noise));
        }
        forms
    }

    /// Admits the rows that the search's direction moves least, and returns the least that it moves any other.
    fn admit_nearest(&mut self) -> Result<f64> {
        let search = &self.search;
        let all = 0..search.statuses.len() as u32;
        let mut nearest: Vec<u32> = all.clone().filter(|&row| search.margin(row).is_finite()).collect();
        search.keep_least_moved(&mut nearest, (NEAREST_A_DIMENSION * self.dimension()).min(8 * search.batch()));
        self.admit(nearest)?;
        Ok(all.map(|row| self.search.margin(row)).fold(f32::INFINITY, f32::min).into())
    }

    fn prefer_nearest(&mut self, centre: &[f64]) {
        let margin = |index: usize| (kernels::dot(self.generators.get(index), centre), index);
        let mut margins: Vec<(f64, usize)> = (0..self.generators.noise.len()).map(margin).collect();
        margins.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.generators.likely = margins.iter().take(LIKELY_A_DIMENSION * centre.len()).map(|pair| pair.1).collect();
        self.generators.likely.sort_unstable();
    }

    fn admit(&mut self, rows: Vec<u32>) -> Result<()> {
        self.search.admit(rows)?;
        let (pooled, known) = (&self.search.pool.generators, self.generators.noise.len());
        let vectors = MatRef::from_column_major_slice(&pooled.vectors, pooled.dimension, pooled.noise.len());
        let turned = linalg::product(self.space.transpose(), vectors.get(..self.space.nrows(), known..));
        self.generators.vectors.extend((0..turned.ncols()).flat_map(|index| turned.col_as_slice(index)));
        self.generators.noise.extend(&pooled.noise[known..]);
        Ok(())
    }

    /// Some of the rows outside the pool that a direction moves the wrong way, the worst among them.
    fn crossed_by(&mut self, witness: &[f64], watch: &Watch) -> Result<Vec<u32>> {
        let mut direction = vec![0.0; self.space.nrows()];
        linalg::add_columns(&mut direction, &self.space, witness.iter().copied());
        let rows = self.search.rows;
        let crossed = rows.each_block(&mut self.search.statuses, |block, statuses| {
            watch.check()?;
            let mut crossed = Vec::new();
            if statuses.iter().any(|status| matches!(status, Status::Open(_))) {
                for ((row, status), moved) in (block.first..).zip(statuses).zip(block.moves(&direction)) {
                    let Status::Open(margin) = status else { continue };
                    let gained = moved * f64::from(rows.sides[row].unwrap_or(0));
                    *margin = gained as f32;
                    crossed.extend((gained < -TIE).then_some(row as u32));
                }
            }
            Ok(crossed)
        });
        let mut crossed = crossed.into_iter().collect::<Result<Vec<_>>>()?.concat();
        let (varied, count) = (spread_out(&crossed, self.search.batch() / 8), self.search.batch() / 8);
        self.search.keep_least_moved(&mut crossed, count);
        Ok([varied, crossed].concat())
    }
}
