//! Separation in streamed rows, by cutting planes.
//!
//! The search in memory runs on a pool of rows. Its answer holds for all of them if every other row lies in the span of
//! the pool's overlapping rows, or is moved to its own side by the pool's direction. A pass brings in rows for which
//! neither is so. A random sample that overlaps and has the rank of the whole settles it with no pass at all.

use super::pass::{Boundary, Gather, Pass, Suspects};
use crate::column_space::{ColumnSpace, scattered_number};
use crate::diagnose::separation::{self, Separated};
use crate::model::Data;
use crate::threads::{self, Watch};
use crate::{Error, Result, SeparationKind, Standardize, kernels};

const MOST_ROUNDS: usize = 60;
/// The rows may be this much nearer to the boundary than the pool's nearest.
const MARGIN_SHARE: f64 = 0.25;
/// A row is outside a span if it strays this far along a direction of length one.
const STRAY: f64 = 1e-9;

/// As [`separation::find`]. The mask is empty.
pub(crate) fn find(
    data: &Data,
    columns: &[usize],
    restrictions: &[(usize, f64)],
    watch: &Watch,
) -> Result<Option<Separated>> {
    let (stream, count) = (data.stream()?, data.columns());
    let rank = ColumnSpace::of_model(data, columns, None, watch)?.0.rank();
    let mut pool = stream.sample();
    for _ in 0..MOST_ROUNDS {
        let nowhere = Boundary { intercept: 0.0, direction: vec![0.0; count], centres: Vec::new(), tolerance: 0.0 };
        let mut suspects = Suspects { separating: nowhere, margin: 0.0, span: None, solitary: None };
        let mut found = None;
        if pool.len() > 0 {
            let rows = pool.data(data)?;
            found = threads::on_threads(|| separation::find(&rows, columns, restrictions, watch))?;
            let overlaps = |row: usize| f64::from(found.as_ref().is_none_or(|found| !found.mask[row]));
            let overlapping: Vec<f64> = (0..rows.rows()).map(overlaps).collect();
            if overlapping.contains(&1.0) {
                let intercept = data.settings.intercept;
                let space =
                    ColumnSpace::new(rows.matrix(), &data.scaling, columns, intercept, Some(&overlapping), watch)?;
                if found.is_none() && space.rank() >= rank {
                    return Ok(None);
                }
                suspects.span = Some(across(data, &space));
            }
            if let Some(found) = &found {
                suspects.separating.intercept = found.separation.direction_intercept;
                suspects.separating.direction.clone_from(&found.separation.direction);
                suspects.separating.tolerance = found.tolerance;
                let pushes = suspects.separating.pushes(rows.matrix());
                let moved = pushes.iter().zip(&found.mask).filter(|(_, is_separated)| **is_separated);
                suspects.margin = MARGIN_SHARE * moved.map(|(push, _)| push.abs()).fold(f64::INFINITY, f64::min);
                let is_centred = data.settings.intercept && data.settings.standardize != Standardize::None;
                suspects.solitary = Some((data.spread.clone(), is_centred));
            }
        }
        let pass = Pass { gather: Some(Gather::suspects(&data.design, suspects)), ..Pass::new(data.family()) };
        let (totals, known) = (stream.sum(pass, None, watch)?, pool.len());
        pool.add(totals.gathered);
        if pool.len() == known {
            return Ok(found.zip(totals.sides).map(|(mut found, sides)| {
                let told = &mut found.separation;
                (told.separated_rows, told.rows) = (sides.separated as u64, data.observations as u64);
                let is_complete = told.separated_rows == told.rows;
                told.kind = if is_complete { SeparationKind::Complete } else { SeparationKind::QuasiComplete };

                told.solitary = separation::solitary_names(data, columns.iter().map(|&j| sides.open[j]), restrictions);
                Separated { mask: Vec::new(), ..found }
            }));
        }
    }
    Err(Error::Convergence(format!(
        "{MOST_ROUNDS} passes did not settle whether the columns separate the outcome; give them all a penalty"
    )))
}

/// A function that is zero on the span of some rows and, but for a fluke, nowhere else.
fn across(data: &Data, space: &ColumnSpace<'_>) -> Boundary {
    let (all, basis) = (&space.columns, &space.basis);
    let mut parts = vec![0.0; data.columns()];
    let relations = basis.relations(all, 0..basis.dependent.len());
    for (k, &column) in basis.dependent.iter().enumerate() {
        parts[column] = scattered_number(column);
        let multiples = basis.columns.iter().zip(relations.col_as_slice(k));
        multiples.for_each(|(&j, multiple)| parts[j] -= scattered_number(column) * multiple);
    }
    let (intercept, length) = (-kernels::dot(&parts, &all.shifts), kernels::dot(&parts, &parts).sqrt());
    kernels::multiply(&mut parts, &all.scaling.factors);
    all.constant.iter().for_each(|&j| parts[j] = scattered_number(j) * data.scaling.factors[j]);
    Boundary { intercept, direction: parts, centres: all.scaling.centres.clone(), tolerance: STRAY * length.max(1.0) }
}
