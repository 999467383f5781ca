//! Splits the rows into those that some direction separates and those that overlap.
//!
//! With `aᵢ` the rows turned to their sides, it minimises `‖d‖` subject to `aᵢ·d ≥ 1`, as a projection (least distance
//! programming: Lawson and Hanson 1974). If there is no such `d`, the projection gives positive weights under which
//! some rows cancel. No separating direction moves those rows or any in their span, so the span is taken out and the
//! question is asked again (facial reduction: Borwein and Wolkowicz 1981). Only a pool of rows takes part. A pass over
//! the others checks each answer, and brings in rows that contradict it.

use super::pool::Pool;
use super::projection::Projection;
use super::rows::{SignedRows, spread_out};
use super::span::{TIE, rescale};
use crate::Result;
use crate::threads::Watch;

/// Rows admitted at a time hold at most this many values.
const BATCH_VALUES: usize = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Status {
    /// Overlapping, or without weight.
    Settled,
    Pooled,
    /// Outside the pool, with how far the last direction moved it to its side.
    Open(f32),
}

/// When it has run, the rows that are not settled are the separated ones.
#[derive(Clone)]
pub(super) struct Search<'a> {
    pub rows: &'a SignedRows<'a>,
    pub statuses: Vec<Status>,
    pub pool: Pool,
    pub projection: Projection,
    /// Of length one, with the least that it moves a row of the pool.
    pub direction: Option<(Vec<f64>, f64)>,
    /// Whether every row is taken as tied, so that the search finds the span of them all.
    spanning: bool,
}

impl<'a> Search<'a> {
    /// `restrictions` are coordinates, each with the only sign that it may take.
    pub fn run(rows: &'a SignedRows<'a>, restrictions: &[(usize, f64)], watch: &Watch) -> Result<Self> {
        let statuses = rows.sides.iter().map(|side| side.map_or(Status::Settled, |_| Status::Open(0.0))).collect();
        let (pool, projection) = (Pool::new(rows.coordinates, restrictions)?, unsolved(rows));
        let mut search = Self { rows, statuses, pool, projection, direction: None, spanning: false };
        let of_side = |side: i8| {
            let all: Vec<u32> =
                (0..rows.sides.len() as u32).filter(|&i| rows.sides[i as usize] == Some(side)).collect();
            spread_out(&all, search.batch() / 2)
        };
        search.admit([-1, 0, 1].map(of_side).concat())?;
        search.finish(watch)?;
        Ok(search)
    }

    /// A pool whose span goes on from that of the overlapping rows to that of all rows.
    pub fn span_all(&self, watch: &Watch) -> Result<Pool> {
        let mut search = Self { spanning: true, ..self.clone() };
        search.finish(watch)?;
        Ok(search.pool)
    }

    pub fn separated(&self) -> Vec<bool> {
        self.statuses.iter().map(|status| *status != Status::Settled).collect()
    }

    /// How many rows to admit at a time.
    pub fn batch(&self) -> usize {
        (4 * self.rows.coordinates + 128).min(BATCH_VALUES / self.rows.coordinates).max(16)
    }

    pub fn admit(&mut self, mut admitted: Vec<u32>) -> Result<()> {
        admitted.sort_unstable();
        admitted.dedup();
        admitted.iter().for_each(|&row| self.statuses[row as usize] = Status::Pooled);
        self.pool.admit(self.rows, &admitted)
    }

    fn finish(&mut self, watch: &Watch) -> Result<()> {
        for round in 1.. {
            self.solve_pool(watch)?;
            if self.pool.span.is_everything() {
                self.statuses.fill(Status::Settled);
                break;
            }
            let mut contrary = self.check_others(round, watch)?;
            if contrary.is_empty() {
                break;
            }
            // The worst rows cut deepest, but may all be alike.
            let varied = spread_out(&contrary, self.batch() / 2);
            self.keep_least_moved(&mut contrary, self.batch() / 2);
            self.admit([varied, contrary].concat())?;
        }
        Ok(())
    }

    pub fn keep_least_moved(&self, rows: &mut Vec<u32>, count: usize) {
        if rows.len() > count {
            rows.select_nth_unstable_by(count, |&a, &b| self.margin(a).total_cmp(&self.margin(b)));
            rows.truncate(count);
        }
    }

    /// How far the last direction moved a row outside the pool.
    pub fn margin(&self, row: u32) -> f32 {
        if let Status::Open(margin) = self.statuses[row as usize] { margin } else { f32::INFINITY }
    }

    fn solve_pool(&mut self, watch: &Watch) -> Result<()> {
        self.direction = None;
        loop {
            if self.spanning {
                self.pool.members.iter_mut().for_each(|member| member.tied = member.row.is_some());
            } else {
                self.pool.tie_opposites();
            }
            let before = self.pool.members.len();
            self.pool.absorb(watch)?.into_iter().for_each(|row| self.statuses[row as usize] = Status::Settled);
            if self.pool.members.len() < before {
                self.projection = unsolved(self.rows);
            }
            if !self.pool.has_rows() {
                return Ok(());
            }
            if !self.projection.solve(&self.pool.generators, watch)? {
                break;
            }
            for index in self.projection.indispensable(&self.pool.generators) {
                self.pool.members[index].tied = true;
            }
        }
        let mut direction = self.projection.residual.clone();
        let excess = direction.pop().unwrap_or_default();
        self.pool.span.strip_one(&mut direction);
        let margin = excess / rescale(&mut direction, -1.0);
        self.direction = Some((direction, margin));
        Ok(())
    }

    /// Settles the open rows that lie in the span, and returns the others that the direction does not clearly separate.
    fn check_others(&mut self, round: u64, watch: &Watch) -> Result<Vec<u32>> {
        if !self.statuses.iter().any(|status| matches!(status, Status::Open(_))) {
            return Ok(Vec::new());
        }
        let (span, sides) = (&self.pool.span, self.rows.sides);
        let (direction, margin) = self.direction.clone().unwrap_or_else(|| (span.probe(2 * round), f64::INFINITY));
        let probes = [span.probe(2 * round + 1), span.noise_probe()];
        let contrary = self.rows.each_block(&mut self.statuses, |block, statuses| {
            watch.check()?;
            let (mut contrary, mut probed) = (Vec::new(), None);
            if !statuses.iter().any(|status| matches!(status, Status::Open(_))) {
                return Ok(contrary);
            }
            for (place, (status, moved)) in statuses.iter_mut().zip(block.moves(&direction)).enumerate() {
                let Status::Open(_) = status else { continue };
                let side = sides[block.first + place].filter(|side| *side != 0 && margin.is_finite());
                let gained = side.map_or(-moved.abs(), |side| f64::from(side) * moved);
                *status = Status::Open(gained as f32);
                if gained > 0.5 * margin.max(TIE) {
                    continue;
                }
                if span.rank() > 0 || moved == 0.0 {
                    let [outside, noise] = probed.get_or_insert_with(|| probes.each_ref().map(|p| block.moves(p)));
                    if moved.abs().max(outside[place].abs()) <= TIE + noise[place].abs() {
                        *status = Status::Settled;
                        continue;
                    }
                }
                contrary.push((block.first + place) as u32);
            }
            Ok(contrary)
        });
        Ok(contrary.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }
}

/// Weights reach this target if they add up to one and cancel the rows.
fn unsolved(rows: &SignedRows<'_>) -> Projection {
    Projection::new((0..=rows.coordinates).map(|place| f64::from(place == rows.coordinates)).collect())
}
