//! Separation: directions along which the likelihood keeps rising, so that it has no maximum.
//!
//! A separating direction `d` has `side·xᵀd ≥ 0` on rows with a side, `xᵀd = 0` on the others, and moves some row
//! (Albert and Anderson 1984). Every answer rests on a certificate: a direction, or weights under which rows cancel.

mod certificate;
mod divergence;
mod hidden;
mod pool;
mod projection;
mod report;
mod rows;
mod search;
mod solitary;
mod span;

pub(crate) use certificate::proves_overlap;
use divergence::Cone;
pub use report::{Separation, SeparationKind};
use rows::SignedRows;
use search::Search;
pub(crate) use solitary::{OpenSigns, open_signs, solitary_names};
use span::TIE;

use crate::model::Data;
use crate::threads::Watch;
use crate::{Model, Result};

const INTERCEPT: &str = "Intercept";
/// A row is on the boundary if the terms of its product with the direction cancel to this share of their size.
const BOUNDARY: f64 = 1e-12;

/// Separation, with what a fit needs besides.
pub(crate) struct Separated {
    pub separation: Separation,
    /// Whether each row is separated.
    pub mask: Vec<bool>,
    /// `separation.infinite` for every column of the design, with `None` where the coefficient is finite.
    pub signs: Vec<Option<i8>>,
    pub intercept_sign: Option<i8>,
    /// The direction moves the separated rows by more than this, and no other.
    pub tolerance: f64,
}

impl Model {
    /// Whether some direction of the coefficients predicts some outcomes, or zero counts, exactly, and which maximum
    /// likelihood estimates are then infinite. Gaussian and gamma models have no separation.
    pub fn separation(&self) -> Result<Separation> {
        self.answer_from_sums(20, |data, watch| {
            let columns: Vec<usize> = (0..data.columns()).collect();
            let found = find(data, &columns, &[], watch)?;
            Ok(found.map_or_else(|| no_separation(data), |found| found.separation))
        })
    }
}

/// Looks for separation by `columns` and the intercept. `restrictions` lists those of them whose part of the direction
/// may have only one sign, each with that sign: +1 under a lower bound alone, −1 under an upper bound alone.
pub(crate) fn find(
    data: &Data,
    columns: &[usize],
    restrictions: &[(usize, f64)],

    watch: &Watch,
) -> Result<Option<Separated>> {
    if data.streamed.is_some() {
        let has_sides = data.family().side(0.0) != 0.0;
        return if has_sides { crate::streamed::separation(data, columns, restrictions, watch) } else { Ok(None) };
    }
    let sides = rows::sides(data);
    if sides.iter().flatten().all(|side| *side == 0) {
        return Ok(None);
    }
    let mut allowed = vec![0.0; data.columns()];
    restrictions.iter().for_each(|&(column, sign)| allowed[column] = sign);
    let question = Question { data, sides: &sides, allowed: &allowed, watch };
    let Some(mut found) = question.answer(columns, None)? else { return Ok(None) };
    let names = data.design.names();
    let slopes = found.signs.iter().enumerate().filter_map(|(j, sign)| sign.map(|sign| (names.get(j).into(), sign)));
    let intercept = found.intercept_sign.map(|sign| (INTERCEPT.to_owned(), sign));
    found.separation.infinite = intercept.into_iter().chain(slopes).collect();
    let is_centred = data.settings.intercept && data.settings.standardize != crate::Standardize::None;
    let open = solitary::open_signs(data, columns, (&data.spread, is_centred), watch)?;
    found.separation.solitary = solitary_names(data, open.into_iter(), restrictions);
    found.tolerance = tolerance(data, &found);
    Ok(Some(found))
}

/// A margin that keeps the overlapping rows, which the direction moves only by rounding, apart from the separated.
fn tolerance(data: &Data, found: &Separated) -> f64 {
    let (mut noise, mut margin) = (0.0, f64::INFINITY);
    for (row, push) in found.separation.pushes(&data.design).into_iter().enumerate() {
        if found.mask[row] {
            margin = margin.min(push.abs());
        } else if data.repeats(row) > 0.0 {
            noise = f64::max(noise, push.abs());
        }
    }
    let (spread, direction) = (&data.spread, &found.separation.direction);
    let size: f64 =
        (0..data.columns()).map(|j| direction[j].abs() * spread.means[j].hypot(spread.variances[j].sqrt())).sum();
    (4.0 * noise).max(BOUNDARY * size).min(0.5 * (margin + noise))
}

fn no_separation(data: &Data) -> Separation {
    Separation {
        kind: SeparationKind::None,
        family: data.family(),
        names: data.design.names().clone(),
        direction: vec![0.0; data.columns()],
        direction_intercept: 0.0,
        infinite: Vec::new(),
        solitary: Vec::new(),
        separated_rows: 0,
        rows: data.observations as u64,
    }
}

struct Question<'a> {
    data: &'a Data,
    sides: &'a [Option<i8>],
    /// For every column, the only sign that it may take, or zero.
    allowed: &'a [f64],

    watch: &'a Watch,
}

impl Question<'_> {
    /// With `to_match`, there is an answer only if it has those separated rows, moving in that many ways.
    fn answer(&self, columns: &[usize], to_match: Option<(&[bool], usize)>) -> Result<Option<Separated>> {
        let rows = SignedRows::new(self.data, columns, self.sides);
        if rows.coordinates == 0 {
            return Ok(None);
        }
        let allowed = rows.columns.iter().map(|&column| self.allowed[column]).enumerate();
        let search = Search::run(&rows, &allowed.filter(|(_, sign)| *sign != 0.0).collect::<Vec<_>>(), self.watch)?;
        if to_match.is_none() && self.allowed.iter().all(|&sign| sign == 0.0) && !self.confirms(&search)? {
            return Ok(None);
        }
        let Some(mut found) = self.describe(&search) else { return Ok(None) };

        let cone = Cone::new(search, self.watch)?;
        let this = (&found.mask[..], cone.dimension());
        if to_match.is_some_and(|wanted| wanted != this) {
            return Ok(None);
        }
        if cone.dependent.contains(&true) {
            // A dependency would spread the divergence to columns that are not needed for it.
            let steady = steady_columns(cone.search());
            let idle = |column: usize| self.allowed[column] != 0.0 && found.separation.direction[column] == 0.0;
            let unbound = rows.columns.iter().zip(&cone.dependent).filter(|(j, dependent)| !(**dependent && idle(**j)));
            for fewer in [steady, unbound.map(|(column, _)| *column).collect()] {
                if fewer.len() < rows.columns.len()
                    && let Some(simpler) = self.answer(&fewer, Some(this))?
                {
                    return Ok(Some(simpler));
                }
            }
        }
        let signs = cone.signs(self.watch)?;
        rows.columns.iter().zip(&signs).for_each(|(&column, &sign)| found.signs[column] = sign);
        found.intercept_sign = signs.get(rows.columns.len()).copied().flatten();
        Ok(Some(found))
    }

    /// The rows and the direction, in the data's units and with rounding set to zero.
    fn describe(&self, search: &Search<'_>) -> Option<Separated> {
        let (data, rows, (direction, margin)) = (self.data, search.rows, search.direction.as_ref()?);
        let (mask, mut separation) = (search.separated(), no_separation(data));
        let repeats = (0..data.rows()).filter(|&row| mask[row]).map(|row| data.repeats(row));
        separation.separated_rows = repeats.sum::<f64>() as u64;
        let complete = mask.iter().zip(self.sides).all(|(separated, side)| *separated || side.is_none());
        separation.kind = if complete { SeparationKind::Complete } else { SeparationKind::QuasiComplete };

        let noise = search.pool.span.coordinate_noise();
        let rounding = |slot: usize| (TIE + noise[slot]).min(0.01 * margin);
        let slots = rows.columns.len();
        let mut intercept = direction.get(slots).map_or((0.0, 0.0), |part| (*part, rounding(slots)));
        for (slot, &column) in rows.columns.iter().enumerate() {
            if direction[slot].abs() > rounding(slot) && direction[slot] * self.allowed[column] >= 0.0 {
                let (centre, factor) = rows.unit(slot);
                separation.direction[column] = direction[slot] * factor;
                intercept.0 -= centre * separation.direction[column];
                intercept.1 += (centre * factor).abs() * noise[slot];
            }
        }
        if intercept.0.abs() > intercept.1.min(0.01 * margin) {
            separation.direction_intercept = intercept.0;
        }
        Some(Separated { separation, mask, signs: vec![None; data.columns()], intercept_sign: None, tolerance: 0.0 })
    }
}

/// The columns that are the same in all overlapping rows, or zero there if there is no intercept.
fn steady_columns(search: &Search<'_>) -> Vec<usize> {
    let (columns, (basis, errors)) = (&search.rows.columns, search.pool.span.since(0));
    let mut constant: Vec<f64> = basis.row_iter().skip(columns.len()).flat_map(|row| row.iter().copied()).collect();
    span::rescale(&mut constant, 1.0);
    let steady = |slot: &usize| {
        let mut values: Vec<f64> = basis.row(*slot).iter().copied().collect();
        values.is_empty() || {
            span::orthogonalise(&constant, &mut values);
            values.iter().zip(errors).all(|(value, error)| value.abs() <= TIE + error.noise())
        }
    };
    (0..columns.len()).filter(steady).map(|slot| columns[slot]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Design, Family, Link, ModelSettings, Order};

    fn ask(rows: &[Vec<f64>], y: &[f64], intercept: bool, signs: &[(usize, f64)]) -> Option<Separated> {
        let design = Design::dense(rows.concat(), y.len(), rows[0].len(), Order::RowMajor).unwrap();
        let settings = ModelSettings { family: Family::Binomial(Link::Logit), intercept, ..ModelSettings::default() };
        let (model, signs) = (Model::new(design, y.to_vec(), settings).unwrap(), signs.to_vec());
        let question = move |data: &Data, watch: &Watch| find(data, &Vec::from_iter(0..data.columns()), &signs, watch);
        model.answer(1, question).unwrap()
    }

    #[test]
    fn a_restriction_acts_as_a_row_that_is_not_counted() {
        let mut separated = 0;
        for seed in 0..3000 {
            let mut draws = span::normals(64, seed).into_iter().map(|draw| draw.round() + 0.0);
            let mut rows = vec![vec![0.0; 3], vec![1.0, 0.0, 0.0], vec![1.0, 1.0, 0.0], vec![0.0, 1.0, 1.0]];
            rows.extend((0..seed % 4).map(|_| draws.by_ref().take(3).collect::<Vec<_>>()));
            let mut y = vec![0.0, 1.0];
            y.extend(draws.by_ref().take(rows.len() - 2).map(|draw| f64::from(draw > 0.0)));
            let signs: Vec<_> =
                (0..3).zip(draws).filter(|(_, draw)| *draw != 0.0).map(|(j, d)| (j, d.signum())).collect();
            let found = ask(&rows, &y, true, &signs);

            let real = rows.len();
            rows.iter_mut().for_each(|row| row.push(1.0));
            rows.extend(signs.iter().map(|&(column, sign)| (0..4).map(|j| sign * f64::from(j == column)).collect()));
            y.resize(rows.len(), 1.0);
            let expected = ask(&rows, &y, false, &[]);
            assert_eq!(found.is_some(), expected.is_some(), "seed {seed}");
            let Some((found, expected)) = found.zip(expected) else { continue };
            separated += 1;
            assert_eq!(found.mask, expected.mask[..real], "seed {seed}");
            assert_eq!([found.signs, vec![found.intercept_sign]].concat(), expected.signs, "seed {seed}");
            assert!(signs.iter().all(|&(column, sign)| sign * found.separation.direction[column] >= 0.0));
        }
        assert!((500..2500).contains(&separated), "{separated}");
    }

    #[test]
    fn a_restricted_duplicate_stays_finite() {
        let (rows, y) = ([0.0, 0.0, 1.0].map(|x| vec![x, x]), [0.0, 1.0, 1.0]);
        let signs = |restrictions: &[(usize, f64)]| ask(&rows, &y, true, restrictions).map(|found| found.signs);
        assert_eq!(signs(&[(0, -1.0)]), Some(vec![None, Some(1)]));
        assert_eq!(signs(&[(0, 1.0)]), Some(vec![Some(1), Some(1)]));
        assert_eq!(signs(&[(0, -1.0), (1, -1.0)]), None);
    }
}
