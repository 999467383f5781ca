//! Profile-likelihood intervals: the values of a coefficient at which the best deviance, over all the others, is a χ²
//! quantile above its least (Venzon and Moolgavkar 1988). Under separation the finite end of an interval still exists.

use serde::Serialize;

use super::reference_fit;
use crate::column_space::ColumnSpace;
use crate::model::Data;
use crate::optimize::{Accuracy, Point, Sample, Unpenalised};
use crate::threads::{self, Watch};
use crate::{Error, Model, ModelSettings, PerColumn, Reference, Result};

const MOST_STEPS: usize = 200;
/// Coefficients profiled in turn with one solver, which keeps its Hessian.
const PER_TASK: usize = 4;

/// Columns of equal length, with the intercept's row first if there is one. A coefficient that an exact dependency
/// leaves undetermined has NaN at both ends.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ProfileIntervals {
    /// `Intercept`, and the columns.
    pub names: Vec<String>,
    /// The coefficient, or its exponential.
    pub estimate: Vec<f64>,
    /// The lower end of its interval.
    pub lower: Vec<f64>,
    /// The upper end.
    pub upper: Vec<f64>,
    /// The confidence level.
    pub level: f64,
}

impl Model {
    /// Profile-likelihood intervals for the unpenalised fit. `exponentiate` turns them into odds or rate ratios.
    pub fn profile(&self, level: f64, exponentiate: bool) -> Result<ProfileIntervals> {
        Reference::Normal.critical(level)?;
        self.answer(usize::MAX, move |data, watch| {
            let (data, fit, dispersion) = reference_fit(data, watch)?;
            let table = fit.table(level, false)?;
            // A Gaussian profile is a parabola, so its interval is the t interval.
            let ends = if data.family().is_quadratic() {
                table.lower.iter().zip(&table.upper).map(|(&lower, &upper)| [lower, upper]).collect()
            } else {
                let rise = Reference::Normal.critical(level)?.powi(2) * dispersion / (2.0 * data.total_weight);
                let all: Vec<usize> = (0..data.columns()).collect();
                let redundancy = ColumnSpace::of_model(&data, &all, None, watch)?.0.redundancy;
                let estimable =
                    fit.has_intercept.then_some(redundancy.intercept_estimable).into_iter().chain(redundancy.estimable);
                let estimates = table.estimate.iter().copied().zip(table.stderr.iter().copied());
                let estimates: Vec<_> =
                    estimates.zip(estimable).map(|(estimate, known)| known.then_some(estimate)).collect();
                all_ends(&data, &estimates, rise, watch)?
            };
            let shown = |value: f64| if exponentiate { value.exp() } else { value };
            let (lower, upper) = ends.iter().map(|[lower, upper]| (shown(*lower), shown(*upper))).unzip();
            let estimate = table.estimate.into_iter().map(shown).collect();
            Ok(ProfileIntervals { names: table.names, estimate, lower, upper, level })
        })
    }
}

/// `estimates` has each coefficient and its standard error, the intercept's first, or `None` if it is undetermined.
fn all_ends(data: &Data, estimates: &[Option<(f64, f64)>], rise: f64, watch: &Watch) -> Result<Vec<[f64; 2]>> {
    watch.expect(estimates.len());

    let (intercept, slopes) = estimates.split_at(usize::from(data.settings.intercept));
    // To be pinned, the intercept becomes a column.
    let mut design = data.design.clone();
    design.push_column(String::new(), vec![1.0; data.rows()].into())?;
    let settings = ModelSettings { intercept: false, ..data.settings.clone() };
    let widened = Data::new(design, data.response.clone(), settings)?;
    let of_slopes = slopes.chunks(PER_TASK).enumerate().map(|(index, chunk)| (data, index * PER_TASK, chunk));
    let tasks = intercept.chunks(1).map(|chunk| (&widened, data.columns(), chunk)).chain(of_slopes);
    let ends = threads::map(usize::MAX, tasks, |(data, first, estimates)| {
        let sample = Sample::whole(data);
        let mut solver = Unpenalised::new(&sample, &PerColumn::default(), watch)?;
        let best = solver.minimise(None, &[])?;
        let mut profile = Profile { solver, best, rise };
        let of_column = |(column, estimate): (usize, &Option<(f64, f64)>)| {
            watch.advance(1)?;
            let Some((estimate, stderr)) = *estimate else { return Ok([f64::NAN; 2]) };
            let factor = data.scaling.factors[column];
            let mut end = |side: f64| profile.end(column, estimate / factor, stderr / factor, side).map(|b| b * factor);
            Ok([end(-1.0)?, end(1.0)?])
        };
        (first..).zip(estimates).map(of_column).collect::<Result<Vec<_>>>()
    });
    Ok(ends.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

struct Profile<'a> {
    solver: Unpenalised<'a>,
    best: Point,
    /// How far the loss rises at the ends.
    rise: f64,
}

impl Profile<'_> {
    /// The end on one `side`, in the solvers' units, by Newton's method on the root of the rise, which is nearly linear.
    fn end(&mut self, column: usize, estimate: f64, stderr: f64, side: f64) -> Result<f64> {
        if estimate.is_nan() || estimate == side * f64::INFINITY {
            return Ok(side * f64::INFINITY);
        }

        // Positions are measured towards the side, so the rise grows with them.
        let (mut inside, mut outside) = (side * estimate, f64::INFINITY);
        let mut reach = if estimate.is_finite() { (2.0 * stderr).min(4.0) } else { 1.0 };
        let mut position = if estimate.is_finite() { inside + reach } else { 0.0 };
        let mut start = if estimate.is_finite() { self.best.clone() } else { self.solver.null.clone() };
        for _ in 0..MOST_STEPS {
            let point = self.solver.minimise(Some(&start), &[(column, side * position)])?;
            if self.solver.certify(&point, Accuracy::PATH).is_err() {
                // The leap from the last solution was too long.
                let solved = side * start.coef[column];
                (position, reach) = (0.5 * (solved + position), 0.25 * (solved - position).abs());
                continue;
            }
            let root = (point.loss - self.best.loss).max(0.0).sqrt();
            let step = 2.0 * root * (self.rise.sqrt() - root) / (side * point.gradient[column]);
            *(if root * root < self.rise { &mut inside } else { &mut outside }) = position;
            if (root / self.rise.sqrt() - 1.0).abs() <= 1e-5 && step.is_finite() {
                return Ok(side * (position + step));
            }
            reach *= 2.0;
            position = match position + step.clamp(-reach, reach) {
                next if inside < next && next < outside => next,
                _ if outside.is_infinite() => inside + reach,
                _ if inside.is_infinite() => outside - reach,
                _ => 0.5 * (inside + outside),
            };
            start = point;
        }
        Err(Error::Convergence("a profile-likelihood interval did not converge; use the fit's `table`".into()))
    }
}
