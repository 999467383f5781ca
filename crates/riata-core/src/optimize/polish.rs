//! Finishes a fit or a mode by Newton steps from a [`Root`] of the Hessian, where a small gradient proves little.
//!
//! A Hessian squares the columns' condition number, and past about 1e6 no longer shows the directions in which they
//! differ. Along those the gradient is tiny, however much the objective can still fall.

use super::newton::{Candidates, Newton, Point, is_acceptable};
use super::penalty::{Strength, Term};
use super::root::Root;
use super::sample::Sample;
use crate::column_space::ColumnSpace;
use crate::design::{Matrix, Scaling};
use crate::error::ensure;
use crate::threads::Watch;
use crate::{Buffer, Result, kernels};

/// The condition number of the correlations up to which ordinary steps suffice.
const TOLERABLE: f64 = 1e8;
const MOST_STEPS: usize = 100;
const MOST_HALVINGS: i32 = 20;
/// A gain under this share of the null model's loss may be rounding.
const SLIGHT: f64 = 1e-7;
const MOST_STALLS: usize = 5;
/// The rounding in a predictor, for each unit of the coefficients' sizes.
pub(super) const BLUR: f64 = 16.0 * f64::EPSILON;

/// Weighted rows whose cross-products are the Hessian of half the deviance.
pub(crate) type Curved = (Matrix, Buffer<f64>);

/// Whether some columns nearly repeat others. Exact dependencies do no harm.
pub(crate) fn is_collinear(sample: &Sample<'_>, columns: &[usize], watch: &Watch) -> Result<bool> {
    let (data, weights) = (sample.data, sample.weights());
    let space = ColumnSpace::new(data.matrix(), &sample.scaling, columns, data.settings.intercept, weights, watch)?;
    Ok(space.basis.condition > TOLERABLE)
}

/// Its points are over all columns.
pub(crate) struct Polish<'a> {
    scaling: &'a Scaling,
    has_intercept: bool,
    is_quadratic: bool,
    total: f64,
    null_loss: f64,
    /// The latest, with the columns that it has. A Gaussian model's serves every step.
    root: Option<(Root, Vec<usize>)>,
    watch: &'a Watch,
}

pub(crate) struct Polished {
    pub point: Point,
    /// The optimality that rounding its coefficients, which may be huge, could explain. None unless it is the minimum.
    rounding: Option<f64>,
}

impl Polished {
    pub fn is_minimum(&self) -> bool {
        self.rounding.is_some()
    }

    /// The optimality that is allowed in place of `limit`. Fails unless the point is the minimum.
    pub fn allowance(&self, limit: f64) -> Result<f64> {
        ensure!(
            self.is_minimum(),
            Convergence,
            "the fit did not settle; drop columns that nearly repeat others, as `prune` does, or use a larger `alpha`"
        );
        Ok(limit + self.rounding.unwrap_or(0.0))
    }
}

impl<'a> Polish<'a> {
    pub fn new(sample: &'a Sample<'a>, null_loss: f64, watch: &'a Watch) -> Self {
        let (has_intercept, is_quadratic) = (sample.data.settings.intercept, sample.data.family().is_quadratic());
        Self {
            scaling: &sample.scaling,
            has_intercept,
            is_quadratic,
            total: sample.total,
            null_loss,
            root: None,
            watch,
        }
    }

    /// Goes from an intercept and coefficients as near the minimum as rounding allows.
    pub fn run(
        &mut self,
        terms: &[Term],
        (intercept, coef): (f64, Vec<f64>),
        mut evaluate: impl FnMut(f64, Vec<f64>) -> Result<(Point, Option<Curved>)>,
    ) -> Result<Polished> {
        let (null_loss, watch) = (self.null_loss, self.watch);
        let (mut point, mut curved) = evaluate(intercept, coef)?;
        let (mut last_gain, mut stalls, mut rounding) = (f64::INFINITY, 0, None);
        let unit = terms.iter().map(|term| term.unit).fold(0.0, f64::max);
        'steps: for taken in 0..MOST_STEPS {
            let Some(root) = self.root(terms, curved.take())? else { break };
            let Some((step, gain)) = root.step(terms, &point, watch)? else { break };
            let size: f64 = point.coef.iter().map(|b| b.abs()).sum();
            // Rounding is all that is left once slight gains stop shrinking. Far out in a tail they can do so for a
            // while, but the steps are long.
            let is_slight = gain <= SLIGHT * null_loss;
            let is_stalled = is_slight && gain >= 0.7 * last_gain;
            let distance: f64 = step.coef.iter().zip(&point.coef).map(|(to, from)| (to - from).abs()).sum();
            stalls += usize::from(is_stalled);
            let is_done = is_stalled && (distance <= 1e-3 * size || stalls == MOST_STALLS);
            let blur = BLUR * size;
            rounding = is_slight.then_some(blur * root.mass * unit);
            // The first step may only choose among equal fits, and gain nothing.
            if !is_done && (taken == 0 || gain > 1e-22 * null_loss) {
                for length in (0..=MOST_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
                    let towards = |from: f64, to: f64| if length == 1.0 { to } else { from + length * (to - from) };
                    let coef = point.coef.iter().zip(&step.coef).map(|(&from, &to)| towards(from, to)).collect();
                    let (trial, there) = evaluate(towards(point.intercept, step.intercept), coef)?;
                    let change = Term::total_change(terms, &point.coef, &trial.coef);
                    let is_blurred = trial.loss - point.loss + change <= blur * (point.loss * root.mass).sqrt();
                    if is_acceptable(&point, &trial, change, length, gain, null_loss) || is_blurred {
                        (point, curved, last_gain) = (trial, there, gain);
                        continue 'steps;
                    }
                }
            }
            break;
        }
        Ok(Polished { point, rounding })
    }

    fn root(&mut self, terms: &[Term], curved: Option<Curved>) -> Result<Option<&Root>> {
        let movable = Vec::from_iter((0..terms.len()).filter(|&j| terms[j].lower < terms[j].upper));
        self.root.take_if(|(_, columns)| !self.is_quadratic || *columns != movable);
        if self.root.is_none() {
            let Some((matrix, weights)) = curved.filter(|(_, weights)| kernels::sum(weights).is_normal()) else {
                return Ok(None);
            };
            let (scaling, weights) = (self.scaling, Some(&weights[..]));
            let space = ColumnSpace::new(&matrix, scaling, &movable, self.has_intercept, weights, self.watch)?;
            self.root = Some((Root::new(&space, scaling, self.total), movable));
        }
        Ok(self.root.as_ref().map(|(root, _)| root))
    }
}

impl Newton<'_> {
    /// Polishes an intercept and coefficients over `all` columns. The row state follows the result.
    pub(super) fn polish(
        &mut self,
        polish: &mut Polish<'_>,
        all: &Candidates<'_>,
        strength: Strength,
        start: (f64, Vec<f64>),
    ) -> Result<Polished> {
        let terms = self.penalty.terms(all.columns.iter().copied(), strength);
        let Polished { point, rounding } = polish.run(&terms, start, |intercept, coef| {
            let point = self.evaluate(all, intercept, coef);
            Ok((point, Some((all.matrix.clone(), self.rows.curvature.clone().into()))))
        })?;
        Ok(Polished { point: self.evaluate(all, point.intercept, point.coef), rounding })
    }
}
