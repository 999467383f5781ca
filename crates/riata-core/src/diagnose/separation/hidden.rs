//! Separation along the difference of columns that nearly repeat each other, where rounding can hide or feign it.

use super::Question;
use super::rows::SignedRows;
use super::search::Search;
use crate::Result;
use crate::column_space::ColumnSpace;
use crate::error::ensure;
use crate::kernels::{self, Extended, ExtendedVector};
use crate::model::Data;

/// A search that magnified its rounding to more than this may have taken separated rows for tied ones.
const NOISY: f64 = 1e-9;
/// A direction that moves some row by less than this may move others back by as little.
const SLIM: f64 = 1e-4;
/// A column nearly repeats earlier ones if they leave less than one part in this many of its length.
const NEAR_REPEAT: f64 = 1e4;

impl Question<'_> {
    /// Whether the search stands once each near repeat is replaced by what earlier columns leave of it. If not, no row
    /// separates; any other outcome is an error.
    pub(super) fn confirms(&self, search: &Search<'_>) -> Result<bool> {
        let (data, columns) = (self.data, &search.rows.columns);
        let count = |search: &Search<'_>| search.separated().into_iter().filter(|&separated| separated).count();
        let is_noisy = search.pool.span.coordinate_noise().iter().any(|&noise| noise > NOISY);
        let is_slim = search.direction.as_ref().is_some_and(|(_, margin)| *margin < SLIM);
        if columns.len() >= data.rows() || !(is_noisy || is_slim) {
            return Ok(true);
        }
        let (space, _) = ColumnSpace::of_model(data, columns, None, self.watch)?;
        let is_repeat = |slot: &usize| space.basis.inverse_root.row(*slot).norm_l2() > NEAR_REPEAT;
        let (repeats, others): (Vec<usize>, Vec<usize>) = (0..space.basis.columns.len()).partition(is_repeat);
        let Some(&first) = repeats.first() else { return Ok(true) };
        let mut kept: Vec<usize> = others.into_iter().map(|slot| space.basis.columns[slot]).collect();
        kept.sort_unstable();
        let mut design = data.design.keeping(&kept);
        for slot in repeats {
            self.watch.check()?;
            let name = data.design.names().get(space.basis.columns[slot]).into_owned();
            design.push_column(name, remainder(&space, slot).into())?;
        }
        let straight = Data::of_some_rows(design, data.response.clone(), data.settings.clone())?;
        let rows = SignedRows::new(&straight, &Vec::from_iter(0..straight.columns()), self.sides);
        let separated = count(&Search::run(&rows, &[], self.watch)?);
        ensure!(
            separated == 0 || separated == count(search),
            Data,
            "which rows are separated turns on the tiny difference between `{}` and the columns that it nearly repeats, \
             which `vif` names; replace it with that difference, or drop it",
            data.design.names().get(space.basis.columns[first])
        );
        Ok(separated > 0)
    }
}

/// What earlier columns leave of one, at length one. Twice the digits keep every tie among the rows.
fn remainder(space: &ColumnSpace<'_>, slot: usize) -> Vec<f64> {
    let (all, rows) = (&space.columns, space.columns.matrix.rows());
    let mut sum = ExtendedVector { high: vec![0.0; rows], low: vec![0.0; rows] };
    for (earlier, &column) in space.basis.columns[..=slot].iter().enumerate() {
        let multiple = Extended::from(space.basis.inverse_root[(slot, earlier)] * all.scaling.factors[column]);
        kernels::add_scaled_extended(&mut sum, multiple, &all.matrix.column(column));
        kernels::add_scaled_extended(&mut sum, -multiple, &vec![all.scaling.centres[column]; rows]);
    }
    sum.high.iter().zip(&sum.low).map(|(high, low)| high + low).collect()
}
