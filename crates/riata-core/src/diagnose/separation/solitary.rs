//! Columns that separate on their own, as the penalty or the prior sees them (Ghosh, Li and Mitra 2018).

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::rows::{self, STRETCH_ROWS};
use crate::Result;
use crate::design::{Rows, Spread, TILE_ROWS};
use crate::model::Data;
use crate::threads::{Watch, pieces};

/// Whether a column, and minus the column, can still be a separating direction. One that moves no row is open both ways.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct OpenSigns {
    column: usize,
    up: bool,
    down: bool,
}

impl OpenSigns {
    /// Takes in what other rows leave open.
    pub fn narrow(&mut self, other: Self) {
        (self.up, self.down) = (self.up && other.up, self.down && other.down);
    }
}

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
    fn new((spread, is_centred): (&Spread, bool), column: usize) -> Self {
        let (centre, deviation) = (spread.means[column], spread.variances[column].sqrt());
        let slack = f64::EPSILON * (2.0 * centre.abs() + 16.0 * deviation);
        let (centre, slack) = if is_centred { (centre, slack) } else { (0.0, 0.0) };
        Self { column, centre, slack, up: true, down: true }
    }

    fn observe(&mut self, value: f64, side: Option<i8>) {
        let value = value - self.centre;
        if let Some(side) = side.filter(|_| value.abs() > self.slack) {
            self.up &= value * f64::from(side) > 0.0;
            self.down &= value * f64::from(side) < 0.0;
        }
    }
}

/// The columns that separate with one sign, if the `restrictions` allow it.
pub(crate) fn solitary_names(
    data: &Data,
    open: impl Iterator<Item = OpenSigns>,
    restrictions: &[(usize, f64)],
) -> Vec<String> {
    let separates =
        |one: &OpenSigns| one.up != one.down && !restrictions.contains(&(one.column, if one.up { -1.0 } else { 1.0 }));
    open.filter(separates).map(|one| data.design.names().get(one.column).into()).collect()
}

/// For each of the ascending `columns`, about the means of a spread if they are to be centred.
pub(crate) fn open_signs(
    data: &Data,
    columns: &[usize],
    centring: (&Spread, bool),
    watch: &Watch,
) -> Result<Vec<OpenSigns>> {
    let (matrix, sides) = (data.matrix(), &rows::sides(data));
    let candidates = columns.iter().map(|&column| Candidate::new(centring, column));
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
    let mut open: Vec<OpenSigns> = columns.iter().map(|&column| OpenSigns { column, up: false, down: false }).collect();
    for &Candidate { column, up, down, .. } in dense.iter().chain(&scattered) {
        open[columns.partition_point(|&other| other < column)] = OpenSigns { column, up, down };
    }
    Ok(open)
}
