//! The steps from knot to knot, among a fixed set of candidate columns.
//!
//! Each step heads for the least-squares fit on the active columns, which takes their correlations to zero in
//! proportion, and ends where another column draws level or, for the lasso, a coefficient reaches zero. Where several
//! do so at once, which of them move on is a non-negative least-squares problem, solved as by Lawson and Hanson. A
//! column that depends on the active ones never overtakes them, so the active columns stay independent.

use super::basis::Basis;
use super::source::Times;
use super::{Knot, Member, Problem};
use crate::{LarsMethod, Result, kernels};

/// The rounding in where a correlation is heading, as a share of the length of the move.
const MOVE_ROUNDING: f64 = 1e-14;
/// With less than this share of its square outside the active columns' span, a column may be a combination of them.
const SUSPECT_PIVOT: f64 = 1e-11;
/// Such a column enters only if it is heading this many times further out than rounding could explain.
const CLEAR_LEAD: f64 = 1e3;

/// Vectors have one value for each candidate, at its slot.
pub(super) struct Walk<'a> {
    problem: &'a Problem,
    basis: &'a mut Basis,
    times: Times<'a>,
    /// Ascending.
    candidates: &'a [usize],
    thresholds: Vec<f64>,
    /// The slots of the basis.
    active: Vec<usize>,
    /// Zero unless active.
    signs: Vec<f64>,
    level: f64,
    coef: Vec<f64>,
    correlations: Vec<f64>,
    /// `L⁻¹` times the active correlations.
    whitened: Vec<f64>,
    /// From `coef` to the least-squares fit on the active columns.
    movement: Vec<f64>,
    /// The correlations at that fit.
    ends: Vec<f64>,
    /// The rounding in a correlation.
    noise: f64,
    /// The rounding in `ends`.
    slack: f64,
}

impl<'a> Walk<'a> {
    /// Stands at `knot`, whose members are among the candidates. `correlations` has every column's, without the ridge.
    pub fn resume(
        problem: &'a Problem,
        basis: &'a mut Basis,
        (candidates, times): (&'a [usize], Times<'a>),
        knot: &Knot,
        correlations: &[f64],
    ) -> Self {
        let zeros = vec![0.0; candidates.len()];
        let mut walk = Self {
            problem,
            basis,
            times,
            candidates,
            thresholds: candidates.iter().map(|&column| problem.thresholds[column]).collect(),
            active: Vec::new(),
            signs: zeros.clone(),
            level: knot.level,
            coef: zeros.clone(),
            correlations: candidates.iter().map(|&column| correlations[column]).collect(),
            whitened: Vec::new(),
            movement: zeros.clone(),
            ends: zeros,
            noise: problem.noise(knot.length()),
            slack: 0.0,
        };
        let mut missing = vec![None; candidates.len()];
        for member in &knot.members {
            let slot = candidates.partition_point(|&column| column < member.column);
            (missing[slot], walk.signs[slot], walk.coef[slot]) = (Some(slot), member.sign, member.coef);
            walk.correlations[slot] -= problem.ridges[member.column] * member.coef;
        }
        // After a step back, the basis is still that of a later knot.
        for position in (0..walk.basis.columns.len()).rev() {
            match candidates.binary_search(&walk.basis.columns[position]).ok().and_then(|slot| missing[slot].take()) {
                Some(slot) => walk.active.push(slot),
                None => walk.basis.remove(position),
            }
        }
        walk.active.reverse();
        for slot in missing.into_iter().flatten() {
            walk.append(slot);
        }
        walk.whiten();
        walk.aim();
        walk
    }

    pub fn knot(&self) -> Knot {
        let member =
            |slot: usize| Member { column: self.candidates[slot], sign: self.signs[slot], coef: self.coef[slot] };
        let mut members = Vec::with_capacity(self.active.len());
        members.extend((0..self.signs.len()).filter(|&slot| self.signs[slot] != 0.0).map(member));
        Knot { level: self.level, members }
    }

    /// Fits the unpenalised columns, from a knot at an infinite level.
    pub fn fit_free(mut self) -> Result<Knot> {
        self.thresholds
            .iter_mut()
            .filter(|threshold| **threshold > 0.0)
            .for_each(|threshold| *threshold = f64::INFINITY);
        self.level = 1.0;
        self.settle()?;
        self.coef.clone_from(&self.movement);
        Ok(Knot { level: f64::INFINITY, ..self.knot() })
    }

    /// Goes to the next knot, or to the level `stop` if that comes first.
    pub fn advance(&mut self, stop: f64) -> Result<()> {
        let before = self.signs.clone();
        // A column that draws level and is refused makes no knot, and each can do so only once.
        for _ in 0..=before.len() {
            self.step(stop);
            if self.level <= stop {
                break;
            }
            self.settle()?;
            if self.signs != before {
                break;
            }
        }
        Ok(())
    }

    /// Decides which of the columns that are level with the active ones move on with them.
    pub fn settle(&mut self) -> Result<()> {
        let mut refused = vec![false; self.signs.len()];
        // How fast each coefficient that is still zero left it, in the last direction that broke no sign.
        let mut speeds: Vec<(usize, f64)> = self
            .active
            .iter()
            .filter(|&&slot| self.is_signed(slot) && self.coef[slot] == 0.0)
            .map(|&slot| (slot, 0.0))
            .collect();
        self.keep_signs(&mut speeds);
        // Rounding alone could make the exchanges cycle. The certificate judges the outcome.
        for _ in 0..16 + 4 * self.signs.len() {
            let Some(slot) = self.strongest_level(&refused) else { break };
            self.problem.check_size(self.active.len())?;
            if self.admit(slot) && self.is_signed(slot) {
                speeds.push((slot, 0.0));
                self.keep_signs(&mut speeds);
            }
            refused[slot] = self.signs[slot] == 0.0;
        }
        Ok(())
    }

    /// Whether a coefficient must keep the sign of its correlation.
    fn is_signed(&self, slot: usize) -> bool {
        self.problem.method == LarsMethod::Lasso && self.thresholds[slot] > 0.0
    }

    /// A change in a coefficient that no correlation would show.
    fn coef_noise(&self, slot: usize) -> f64 {
        self.noise / (1.0 + self.problem.ridges[self.candidates[slot]])
    }

    /// How far a correlation is from the threshold on the side that it is heading for.
    #[inline]
    fn gap(&self, slot: usize) -> f64 {
        self.level * self.thresholds[slot] - self.correlations[slot] * 1f64.copysign(self.ends[slot])
    }

    /// Of the columns that stand at their threshold and must be dealt with, the one heading furthest.
    fn strongest_level(&self, refused: &[bool]) -> Option<usize> {
        if self.active.len() >= self.problem.rank {
            return None;
        }
        let is_due = |&slot: &usize| {
            self.level * self.thresholds[slot] - self.correlations[slot].abs() <= self.noise
                && self.ends[slot].abs() > self.slack
                && !refused[slot]
                && (self.problem.method == LarsMethod::Lar || self.gap(slot) <= self.noise)
        };
        // Among equals the first column wins, whatever the rounding.
        let stronger = |best: usize, slot: usize| {
            if self.ends[slot].abs() > self.ends[best].abs() + self.slack { slot } else { best }
        };
        (0..self.signs.len()).filter(is_due).reduce(stronger)
    }

    /// Makes a column active, unless it is a combination of those that are.
    fn admit(&mut self, slot: usize) -> bool {
        let position = self.active.len();
        let Some(row) = self.append(slot) else { return false };
        let root = row[position];
        if !self.problem.is_rooted && root * root < SUSPECT_PIVOT && self.ends[slot].abs() < CLEAR_LEAD * self.slack {
            self.release(position);
            return false;
        }
        let explained: f64 = row.iter().zip(&self.whitened).map(|(entry, whitened)| entry * whitened).sum();
        self.whitened.push((self.correlations[slot] - explained) / root);
        self.signs[slot] = 1f64.copysign(self.ends[slot]);
        self.aim();
        true
    }

    /// Releases coefficients that would leave zero on the wrong side, in the order that they turn.
    fn keep_signs(&mut self, speeds: &mut Vec<(usize, f64)>) {
        loop {
            let outward = |slot: usize| self.signs[slot] * self.movement[slot];
            let wrong = speeds.iter().enumerate().filter(|(_, (slot, _))| outward(*slot) <= self.coef_noise(*slot));
            let turn = |speed: f64, new: f64| if new < 0.0 { speed / (speed - new) } else { 1.0 };
            let first = wrong
                .map(|(index, &(slot, speed))| (turn(speed, outward(slot)), index))
                .min_by(|a, b| a.0.total_cmp(&b.0));
            let share = first.map_or(1.0, |(share, _)| share);
            speeds.iter_mut().for_each(|(slot, speed)| *speed = (*speed + share * (outward(*slot) - *speed)).max(0.0));
            let Some((_, index)) = first else { return };
            let (turned, _) = speeds.swap_remove(index);
            self.release_all(|_, slot| slot == turned);
        }
    }

    /// Moves to the first event. Its odds, the way there over the way left, give both shares without cancellation.
    fn step(&mut self, stop: f64) {
        let to_stop = (self.level - stop) / stop;
        let mut odds = to_stop;
        if self.active.len() < self.problem.rank {
            for slot in 0..self.signs.len() {
                let (gap, beyond) = (self.gap(slot), self.ends[slot].abs());
                if gap < odds * beyond && gap > self.noise && beyond > self.slack {
                    odds = gap / beyond;
                }
            }
        }
        let mut leaving = None;
        for &slot in &self.active {
            let (coef, beyond) = (self.coef[slot].abs(), -self.signs[slot] * (self.coef[slot] + self.movement[slot]));
            if coef < odds * beyond && self.is_signed(slot) && beyond > self.coef_noise(slot) {
                (odds, leaving) = (coef / beyond, Some(slot));
            }
        }
        let left = (1.0 + odds).recip();
        let taken = if odds.is_finite() { odds * left } else { 1.0 };
        self.level = if odds < to_stop { (left * self.level).max(stop) } else { stop };
        kernels::add_scaled(&mut self.coef, taken, &self.movement);
        leaving.inspect(|&slot| self.coef[slot] = 0.0);
        self.correlations.iter_mut().zip(&self.ends).for_each(|(now, end)| *now = left * *now + taken * end);
        self.whitened.iter_mut().for_each(|value| *value *= left);
        self.movement.iter_mut().for_each(|value| *value *= left);
        self.noise = self.problem.noise(length(&self.coef));
        self.release_all(|walk, slot| {
            let sign = walk.signs[slot];
            sign * walk.movement[slot] <= 0.0 && walk.is_signed(slot) && sign * walk.coef[slot] <= walk.coef_noise(slot)
        });
    }

    /// Returns the column's row of the factor, unless the basis refuses it.
    fn append(&mut self, slot: usize) -> Option<Vec<f64>> {
        let row = self.basis.append(self.candidates[slot], || {
            let mut unit = vec![0.0; self.signs.len()];
            unit[slot] = 1.0;
            let mut products = (self.times)(&unit);
            products[slot] += self.problem.ridges[self.candidates[slot]];
            self.active.iter().chain([&slot]).map(|&other| products[other]).collect()
        })?;
        self.active.push(slot);
        Some(row)
    }

    fn release(&mut self, position: usize) {
        let slot = self.active.remove(position);
        self.basis.remove(position);
        (self.signs[slot], self.coef[slot], self.movement[slot]) = (0.0, 0.0, 0.0);
    }

    fn release_all(&mut self, leaves: impl Fn(&Self, usize) -> bool) {
        let count = self.active.len();
        for position in (0..count).rev() {
            if leaves(self, self.active[position]) {
                self.release(position);
            }
        }
        if self.active.len() < count {
            self.whiten();
            self.aim();
        }
    }

    fn whiten(&mut self) {
        self.whitened = self.active.iter().map(|&slot| self.correlations[slot]).collect();
        self.basis.forward(&mut self.whitened);
    }

    /// Finds `movement` and `ends` from `whitened`.
    fn aim(&mut self) {
        let mut movement = self.whitened.clone();
        self.basis.backward(&mut movement);
        self.active.iter().zip(&movement).for_each(|(&slot, value)| self.movement[slot] = *value);
        if let Some(ends) = self.basis.ends() {
            (self.ends, self.slack) = (ends, self.noise);
            return;
        }
        self.ends = (self.times)(&self.movement);
        self.ends.iter_mut().zip(&self.correlations).for_each(|(end, now)| *end = now - *end);
        self.active.iter().for_each(|&slot| self.ends[slot] = 0.0);
        self.slack = self.noise + MOVE_ROUNDING * length(&movement);
    }
}

fn length(vector: &[f64]) -> f64 {
    kernels::dot(vector, vector).sqrt()
}
