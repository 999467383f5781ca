//! Minimises `‖target − Σ uᵢ·aᵢ‖` over weights `u ≥ 0`, by the active-set method of Lawson and Hanson (Solving Least
//! Squares Problems, 1974) on an updated QR factorisation.
//!
//! Either end is a certificate (Farkas' lemma). If nothing is left, the weights show that `target·d ≥ 0` wherever
//! every `aᵢ·d ≥ 0`. Otherwise minus the residual is such a `d` with `target·d < 0`.

use super::span::{TIE, length, orthogonalise, rescale};
use crate::threads::{self, Watch};
use crate::{Error, Result, kernels};

/// Far more steps than the method takes, which is a few for each dimension.
const MOST_STEPS_A_DIMENSION: usize = 500;
/// All the generators are priced again when the best on the shortlist has lost this much of its appeal.
const STALE: f64 = 0.2;
/// A generator that a start would add with less than this left of it is passed over.
const LEAST_START_PIVOT: f64 = 1e-7;
/// A residual of this many tolerances is not rounding.
const CLEAR_MISS: f64 = 100.0;

/// The vectors `aᵢ`, end to end, and the error of each.
#[derive(Clone)]
pub(super) struct Generators {
    pub dimension: usize,
    pub vectors: Vec<f64>,
    pub noise: Vec<f64>,
    /// Those most likely to be needed. The others are priced only when none of these helps.
    pub likely: Vec<usize>,
}

impl Generators {
    pub fn new(dimension: usize) -> Self {
        Self { dimension, vectors: Vec::new(), noise: Vec::new(), likely: Vec::new() }
    }

    pub fn get(&self, index: usize) -> &[f64] {
        &self.vectors[index * self.dimension..][..self.dimension]
    }

    /// By how much a generator clearly leans towards a residual, whose length is `size`.
    fn appeal(&self, index: usize, residual: &[f64], size: f64) -> f64 {
        kernels::dot(self.get(index), residual) / size - 0.25 * TIE - self.noise[index]
    }

    /// The generators that lean most towards a residual.
    fn shortlist(&self, residual: &[f64], size: f64) -> Vec<usize> {
        let price = |indices: &[usize]| {
            let appeals = threads::map(indices.len() * self.dimension / 4, indices.chunks(512), |piece| {
                let appeals = piece.iter().map(|&index| (self.appeal(index, residual, size), index));
                appeals.filter(|(appeal, _)| *appeal > 0.0).collect::<Vec<_>>()
            });
            appeals.concat()
        };
        let (mut appeals, most) = (price(&self.likely), 32 + self.dimension / 2);
        if appeals.is_empty() {
            appeals = price(&Vec::from_iter(0..self.noise.len()));
        }
        if appeals.len() > most {
            appeals.select_nth_unstable_by(most, |a, b| b.0.total_cmp(&a.0));
        }
        appeals.iter().take(most).map(|(_, index)| *index).collect()
    }
}

#[derive(Clone)]
pub(super) struct Projection {
    /// The generators in use.
    pub support: Vec<usize>,
    pub weights: Vec<f64>,
    pub residual: Vec<f64>,
    /// `Q`, its columns end to end.
    basis: Vec<f64>,
    /// The columns of `R`, each down to the diagonal.
    triangle: Vec<Vec<f64>>,
    /// `Qᵀ·target`
    reached: Vec<f64>,
}

impl Projection {
    pub fn new(target: Vec<f64>) -> Self {
        Self { support: vec![], weights: vec![], residual: target, basis: vec![], triangle: vec![], reached: vec![] }
    }

    /// A start for [`Projection::aimed_at`], from the weights that solved a related problem.
    pub fn starting_from(generators: &Generators, related: &Self) -> Self {
        let mut start = Self::new(vec![0.0; generators.dimension]);
        for (&index, &weight) in related.support.iter().zip(&related.weights) {
            start.enter(generators, index, weight, LEAST_START_PIVOT);
        }
        start
    }

    pub fn aimed_at(&self, mut target: Vec<f64>) -> Self {
        let reached = orthogonalise(&self.basis, &mut target);
        Self { residual: target, reached, ..self.clone() }
    }

    /// Whether the target is in the cone. It can be called again after generators are added.
    pub fn solve(&mut self, generators: &Generators, watch: &Watch) -> Result<bool> {
        let (mut shortlist, mut stale, mut cleaned_at) = (Vec::new(), 0.0, f64::INFINITY);
        for _ in 0..MOST_STEPS_A_DIMENSION * (generators.dimension + 4) {
            self.reweigh(watch)?;
            let mut size = length(&self.residual);
            if size < 0.1 * cleaned_at {
                // What rounding left along the basis is no longer small beside the residual.
                kernels::add_scaled(&mut self.reached, 1.0, &orthogonalise(&self.basis, &mut self.residual));
                (size, cleaned_at) = (length(&self.residual), size);
            }
            cleaned_at = cleaned_at.max(size);
            if size <= self.tolerance(generators) {
                return Ok(true);
            }
            let best_of = |shortlist: &[usize]| {
                let appeals = shortlist.iter().map(|&index| (generators.appeal(index, &self.residual, size), index));
                appeals.max_by(|a, b| a.0.total_cmp(&b.0))
            };
            let index = match best_of(&shortlist) {
                Some((appeal, index)) if appeal > stale => index,
                _ => {
                    shortlist = generators.shortlist(&self.residual, size);
                    let Some((appeal, index)) = best_of(&shortlist) else { return Ok(false) };
                    stale = STALE * appeal;
                    index
                }
            };
            self.enter(generators, index, 0.0, 0.0);
        }
        Err(Error::Convergence("rounding hides whether the rows are separated; drop nearly dependent columns".into()))
    }

    /// A residual this short is nothing.
    fn tolerance(&self, generators: &Generators) -> f64 {
        let noise = self.support.iter().zip(&self.weights).map(|(&index, weight)| weight * generators.noise[index]);
        TIE + noise.sum::<f64>()
    }

    /// The generators without which a target in the cone would clearly be missed, and at least the one missed most.
    /// The size of a weight does not tell, as rounding can give a large one to a generator that others nearly repeat.
    pub fn indispensable(&self, generators: &Generators) -> Vec<usize> {
        // A generator's distance from the span of the others is one over the length of its row of `R⁻¹`.
        let mut squares = vec![0.0; self.support.len()];
        for last in 0..squares.len() {
            let column = self.back_substitute((0..=last).map(|place| f64::from(place == last)).collect());
            squares.iter_mut().zip(column).for_each(|(sum, entry)| *sum += entry * entry);
        }
        let misses: Vec<f64> = self.weights.iter().zip(squares).map(|(weight, sum)| weight / sum.sqrt()).collect();
        let least = (CLEAR_MISS * self.tolerance(generators)).min(misses.iter().copied().fold(0.0, f64::max));
        self.support.iter().zip(misses).filter(|(_, miss)| *miss >= least).map(|(index, _)| *index).collect()
    }

    /// `R⁻¹·vector`, where missing values at the end are zeros.
    fn back_substitute(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (place, column) in self.triangle[..vector.len()].iter().enumerate().rev() {
            vector[place] /= column[place];
            let value = vector[place];
            kernels::add_scaled(&mut vector[..place], -value, &column[..place]);
        }
        vector
    }

    fn enter(&mut self, generators: &Generators, index: usize, weight: f64, least_pivot: f64) {
        let mut unit = generators.get(index).to_vec();
        let mut column = orthogonalise(&self.basis, &mut unit);
        let pivot = rescale(&mut unit, 1.0);
        if pivot > least_pivot {
            column.push(pivot);
            let reached = kernels::dot(&unit, &self.residual);
            kernels::add_scaled(&mut self.residual, -reached, &unit);
            self.basis.extend(unit);
            self.triangle.push(column);
            self.reached.push(reached);
            self.support.push(index);
            self.weights.push(weight);
        }
    }

    /// Moves the weights to their least-squares values, dropping each generator whose weight reaches zero on the way.
    fn reweigh(&mut self, watch: &Watch) -> Result<()> {
        loop {
            watch.check()?;
            let goal = self.back_substitute(self.reached.clone());
            let negative = (0..goal.len()).filter(|&place| goal[place] < -1e-3 * TIE);
            let shares = negative.map(|place| (self.weights[place] / (self.weights[place] - goal[place]), place));
            let first = shares.min_by(|a, b| a.0.total_cmp(&b.0));
            let share = first.map_or(1.0, |(share, _)| share);
            for (weight, goal) in self.weights.iter_mut().zip(goal) {
                *weight = ((1.0 - share) * *weight + share * goal).max(0.0);
            }
            let Some((_, place)) = first else { return Ok(()) };
            self.leave(place);
        }
    }

    /// Givens rotations carry the leaving generator's own direction to the end of the basis.
    fn leave(&mut self, place: usize) {
        self.support.remove(place);
        self.weights.remove(place);
        self.triangle.remove(place);
        let (size, count) = (self.residual.len(), self.support.len());
        let mut carried = self.basis[place * size..][..size].to_vec();
        for j in place..count {
            let (above, below) = (self.triangle[j][j], self.triangle[j][j + 1]);
            let pivot = (above * above + below * below).sqrt();
            let (cos, sin) = (below / pivot, above / pivot);
            for column in self.triangle[j..].iter_mut().chain([&mut self.reached]) {
                (column[j], column[j + 1]) =
                    (cos * column[j + 1] + sin * column[j], cos * column[j] - sin * column[j + 1]);
            }
            self.triangle[j].pop();
            let (kept, source) = self.basis[j * size..][..2 * size].split_at_mut(size);
            kernels::rotate(kept, source, &mut carried, cos, sin);
        }
        self.basis.truncate(count * size);
        kernels::add_scaled(&mut self.residual, self.reached[count], &carried);
        self.reached.truncate(count);
    }
}
