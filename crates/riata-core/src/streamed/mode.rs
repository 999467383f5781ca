//! The posterior mode of a streamed model whose likelihood is not Gaussian, under priors with no kink. The prior is
//! added to each pass's sums, and rounds alternate between the coefficients and the dispersion.

use faer::Mat;

use super::glm::{Glm, Scoring};
use super::pass::{Curvature, Probe};
use super::scale::ScaleCurve;
use crate::column_space::ColumnSpace;
use crate::design::Matrix;
use crate::error::ensure;
use crate::likelihood::saturated::family_at;
use crate::likelihood::theta;
use crate::mode::{Mode, dispersion_and_sigma};
use crate::model::Data;
use crate::optimize::{Accuracy, Goal, Penalty, Point, RowState, Strength, Trial};
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Buffer, Error, Family, PerColumn, Result, kernels};

const MOST_ROUNDS: usize = 100;
/// Of a Hessian that steps can still be taken from.
const MOST_CONDITION: f64 = 1e12;
/// The scale has settled once its logarithm moves less than this.
const SETTLED: f64 = 1e-7;

/// The rows' likelihood at a mode.
pub(crate) struct Peak<'a> {
    data: &'a Data,
    pub curve: ScaleCurve<'a>,
    probe: Probe,
    watch: &'a Watch,
}

impl<'a> Peak<'a> {
    pub fn new(data: &'a Data, mode: &Mode, watch: &'a Watch) -> Self {
        let curvature = Some(Curvature { rooted: true, ..Curvature::default() });
        let probe = Probe { intercept: mode.intercept, coef: mode.coef.clone(), curvature, ..Probe::default() };
        Self { data, curve: ScaleCurve::new(data, (mode.intercept, mode.coef.clone()), watch), probe, watch }
    }

    /// Weighted rows whose cross-products are the Hessian of half the deviance.
    pub fn curved_rows(&self, scale: f64) -> Result<(Matrix, Buffer<f64>)> {
        let data = at_scale(self.data, scale);
        let found = super::glm::probe_all(&data, vec![self.probe.clone()], Scoring::default(), self.watch)?.remove(0);
        found.scatter.ok_or_else(|| Error::Convergence("the rows have no curvature at the mode".into()))?.stand_in()
    }

    pub fn find(data: &Data, priors: &Resolved, watch: &Watch) -> Result<Mode> {
        if !priors.all(|shape| shape.touching(0.0).0 == 0.0) {
            data.require_rows("the mode under a prior with a kink, for this family,")?;
        }
        let flat: Vec<usize> = (0..data.columns()).filter(|&column| priors.columns[column].is_flat()).collect();
        if !flat.is_empty() && ColumnSpace::of_model(data, &flat, None, watch)?.0.basis.condition > MOST_CONDITION {
            data.require_rows("the mode under flat priors on columns that nearly repeat each other, for this family,")?;
        }
        let (settings, known) = (PerColumn::default(), priors.scale.known());
        let range = match data.family() {
            Family::Gamma => crate::mode::SCALE_RANGE,
            _ => (-theta::log_range(data).1, -theta::log_range(data).0),
        };
        // A gamma's dispersion is in the units of the weights.
        let guess = if data.family() == Family::Gamma { data.total_weight / data.observations } else { 1.0 };
        let (mut scale, mut start, mut null) = (known.unwrap_or(guess), None, None);
        for _ in 0..MOST_ROUNDS {
            let rows = at_scale(data, scale);
            let glm = Glm::like(&rows, &settings, null.take(), watch)?;
            let first = start.take().or_else(|| glm.starts(0.0, &[0.0]).remove(0));
            let (point, deviance, optimality) = descend(&glm, priors, scale, first)?;
            let mut best = scale;
            if known.is_none() {
                let curve = ScaleCurve::new(data, (point.intercept, point.coef.clone()), watch);
                let height = |at: f64| curve.at(at)[0] + priors.log_scale_density(at.exp()).value;
                best = curve.checked(theta::climb(scale.ln(), range, watch, height)?)?.exp();
            }
            // Where a negative binomial's dispersion is all but zero, only its effect on the variance can settle.
            if (best / scale).ln().abs() < SETTLED * (1.0 + 1e8 * (range.0 - best.ln()).exp()) {
                let Point { intercept, coef, .. } = point;
                let (family, null_deviance, rows) = (rows.family(), glm.null_deviance(), RowState::new(0));
                return Ok(Mode { intercept, coef, scale, family, rows, deviance, null_deviance, optimality });
            }
            (scale, start, null) = (best, Some((point.intercept, point.coef)), Some(glm.into_null()));
        }
        Err(Error::Convergence("the search for the mode did not settle; give `dispersion` a value".into()))
    }
}

fn at_scale(data: &Data, scale: f64) -> Data {
    let mut data = data.clone();
    if data.family() == Family::NegativeBinomial(None) {
        data.settings.family = family_at(data.family(), scale);
    }
    data
}

/// The mode at one scale, with its deviance and optimality.
fn descend(glm: &Glm<'_>, priors: &Resolved, scale: f64, start: Option<(f64, Vec<f64>)>) -> Result<(Point, f64, f64)> {
    let (data, rows) = (glm.data, glm.all_rows());
    let share = dispersion_and_sigma(data.family(), scale).0 / data.total_weight;
    let free =
        Penalty::of_multipliers(&vec![Strength::NONE; data.columns()], &vec![false; data.columns()], rows.penalty.unit);
    let at_null = priors.log_density(glm.null.intercept, &glm.null.coef, 1.0).value;
    let evaluate = |trials: &[Trial<'_>]| {
        let mut evaluated = glm.evaluate(trials, |_| rows, Scoring::default(), false)?;
        for (point, hessian, _) in &mut evaluated {
            let density = priors.log_density(point.intercept, &point.coef, 1.0);
            point.loss -= share * (density.value - at_null);
            point.intercept_gradient -= share * density.intercept.slope;
            kernels::add_scaled(&mut point.gradient, -share, &density.gradient);
            hessian.iter_mut().for_each(|hessian| *hessian += precision(priors, point) * faer::Scale(share));
        }
        Ok(evaluated)
    };
    let goal = Goal { penalty: &free, strength: Strength::NONE, start };
    let reached = glm.together(Accuracy::FIT).minimise(vec![goal], evaluate)?.remove(0);
    // A narrow prior's slope is no more exact than the coefficient is.
    let mut point = reached.point;
    let own = priors.log_density(point.intercept, &point.coef, 1.0).curvature;
    for ((gradient, b), curvature) in point.gradient.iter_mut().zip(&point.coef).zip(own) {
        let rounding = 2.0 * f64::EPSILON * (b * share * curvature).abs();
        *gradient -= gradient.max(-rounding).min(rounding);
    }
    let optimality = glm.together(Accuracy::FIT).optimality(&free, Strength::NONE, &point);
    ensure!(
        optimality <= Accuracy::FIT.optimality,
        Convergence,
        "the search for the mode reached an optimality of {optimality:.1e}, short of {:e}; drop columns that nearly \
         repeat others and, if the intercept's prior is at zero, centre those that lie far from there",
        Accuracy::FIT.optimality
    );
    Ok((point, reached.extra.deviance, optimality))
}

/// The priors' curvature, with the intercept last. Where a heavy tail has none, the steps are left to the rows.
fn precision(priors: &Resolved, point: &Point) -> Mat<f64> {
    let (count, density) = (point.coef.len(), priors.log_density(point.intercept, &point.coef, 1.0));
    let shift = |j: usize| if j == count { 1.0 } else { priors.intercept_shift.as_ref().map_or(0.0, |shift| shift[j]) };
    let mut precision =
        Mat::from_fn(count + 1, count + 1, |i, j| density.intercept.curvature.max(0.0) * shift(i) * shift(j));
    density.curvature.iter().enumerate().for_each(|(j, curvature)| precision[(j, j)] += curvature.max(0.0));
    for block in &priors.blocks {
        let inverse = block.precision();
        for (k, &j) in block.columns.iter().enumerate() {
            block.columns.iter().zip(inverse.col_as_slice(k)).for_each(|(&i, entry)| precision[(i, j)] += entry);
        }
    }
    precision
}
