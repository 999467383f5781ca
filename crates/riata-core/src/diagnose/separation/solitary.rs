//! Columns that separate on their own, as the penalty or the prior sees them (Ghosh, Li and Mitra 2018).

use faer::Mat;

use super::rows::STRETCH_ROWS;
use crate::design::{Rows, TILE_ROWS};
use crate::model::Data;
use crate::threads::{Watch, pieces};
use crate::{Result, Standardize};

/// Whether a column, and minus the column, can still be a separating direction.
#[derive(Clone, Copy)]
struct Candidate {
    column: usize,
    centre: f64,
    /// A value this near the centre is at it, since a mean is rounded.
    slack: f64,
    up: bool,
    down: bool,
}

impl Candidate {
    fn new(data: &Data, column: usize) -> Self {
        let centred = data.settings.intercept && data.settings.standardize != Standardize::None;
        let (centre, deviation) = (data.spread.means[column], data.spread.variances[column].sqrt());
        let slack = f64::EPSILON * (2.0 * centre.abs() + 16.0 * deviation);
        let (centre, slack) = if centred { (centre, slack) } else { (0.0, 0.0) };
        Self { column, centre, slack, up: true, down: true }
    }

    fn observe(&mut self, value: f64, side: Option<i8>) {
        let value = value - self.centre;
        if let Some(side) = side.filter(|_| value.abs() > self.slack) {
            self.up &= value * f64::from(side) > 0.0;
            self.down &= value * f64::from(side) < 0.0;
        }
    }

    /// A column that moves no row is still open both ways.
    fn sign(&self) -> Option<(usize, f64)> {
        (self.up != self.down).then_some((self.column, if self.up { 1.0 } else { -1.0 }))
    }
}

/// The solitary separators among `columns`, ascending, each with the sign that separates.
pub(super) fn solitary(
    data: &Data,
    columns: &[usize],
    sides: &[Option<i8>],
    watch: &Watch,
) -> Result<Vec<(usize, f64)>> {
    let matrix = data.matrix();
    let candidates = columns.iter().map(|&column| Candidate::new(data, column));
    let (mut scattered, mut dense): (Vec<_>, Vec<_>) = candidates.partition(|one| matrix.is_scattered(one.column));
    let select = |candidates: &[Candidate]| matrix.select(candidates.iter().map(|one| one.column), |_| (0.0, 1.0));

    for rows in pieces(0..data.rows(), TILE_ROWS) {
        watch.check()?;
        let mut tile = Mat::zeros(rows.len(), dense.len());
        select(&dense).write(Rows::Range(rows.start, rows.end), None, &mut tile);
        for (slot, candidate) in dense.iter_mut().enumerate() {
            let values = tile.col_as_slice(slot).iter().zip(&sides[rows.clone()]);
            values.for_each(|(&value, &side)| candidate.observe(value, side));
        }
        dense.retain(|candidate| candidate.up || candidate.down);
    }

    // Counting a column's entries on each side tells on which sides it has zeros that are not stored.
    let mut rows_by_side = [0_usize; 3];
    sides.iter().flatten().for_each(|side| rows_by_side[(side + 1) as usize] += 1);
    let (mut unstored, selection) = (vec![rows_by_side; scattered.len()], select(&scattered));
    for rows in pieces(0..data.rows(), STRETCH_ROWS) {
        watch.check()?;
        for entry in selection.entries(rows) {
            let Some(side) = sides[entry.row as usize] else { continue };
            scattered[entry.column as usize].observe(entry.value, Some(side));
            unstored[entry.column as usize][(side + 1) as usize] -= 1;
        }
    }
    for (candidate, counts) in scattered.iter_mut().zip(unstored) {
        (-1..=1).zip(counts).filter(|(_, count)| *count > 0).for_each(|(side, _)| candidate.observe(0.0, Some(side)));
    }
    let mut found: Vec<(usize, f64)> = dense.iter().chain(&scattered).filter_map(Candidate::sign).collect();
    found.sort_by_key(|(column, _)| *column);
    Ok(found)
}
