//! A ridge shares an effect among dependent columns so that its penalty is least. One that is faint beside the
//! rounding of the gradient cannot, so the sharing is done afterwards.

use super::Solution;
use super::penalty::PerColumn;
use crate::Result;
use crate::column_space::ColumnSpace;
use crate::model::Data;
use crate::threads::Watch;

/// Moves solutions for all of the rows to those with the same fitted values and the least ridge penalty. Every column
/// must have a penalty, and none a bound.
pub(super) fn share_out(data: &Data, settings: &PerColumn, solutions: &mut [Solution], watch: &Watch) -> Result<()> {
    let chosen: Vec<usize> = (0..data.columns()).filter(|&j| settings.factor(j).is_finite()).collect();
    let mut scaling = data.scaling.clone();
    chosen.iter().for_each(|&j| scaling.penalised[j] *= settings.factor(j).sqrt());
    let space = ColumnSpace::new(data.matrix(), &scaling, &chosen, data.settings.intercept, data.weights(), watch)?;
    if space.basis.dependent.is_empty() {
        return Ok(());
    }
    for solution in solutions {
        let mut coef = solution.dense(data.columns());
        space.least_norm(&mut solution.intercept, &mut coef, watch)?;
        (solution.columns, solution.values) = (0..).zip(coef).filter(|&(_, value)| value != 0.0).unzip();
    }
    Ok(())
}
