//! One fit of a streamed model whose likelihood is not Gaussian: its `θ`, its inference, and its limit if it separates.

use std::borrow::Cow;

use super::glm::{Glm, Start};
use super::pass::{Boundary, Curvature, Probe};
use super::scale::ScaleCurve;
use super::{Source, Streamed};
use crate::column_space::{ColumnSpace, WELL_CONDITIONED};
use crate::diagnose::separation::Separated;
use crate::error::ensure;
use crate::likelihood::{Problem, limit, theta, unpenalised_separation};
use crate::model::Data;
use crate::optimize::{Accuracy, Optimizer, Sample, is_unfelt};
use crate::threads::Watch;
use crate::{Family, Fit, FitSettings, PerColumn, Result, Solver};

pub(crate) fn fit(data: &Data, settings: &FitSettings, watch: &Watch) -> Result<Fit> {
    if settings.firth || settings.solver != Solver::Auto {
        data.require_rows(if settings.firth { "`firth`" } else { "any `solver` but `auto`, for this family," })?;
    }
    let (per_column, estimates_theta) = (&settings.per_column, data.family() == Family::NegativeBinomial(None));
    let separated = unpenalised_separation(data, per_column, !is_unfelt(data, per_column, settings.alpha), watch)?;
    let data = &*if settings.is_plain() {
        theta::settled(data, per_column, watch)?
    } else {
        theta::settled_for_penalties(data, watch)?
    };
    let problem = Problem::new(data, settings, estimates_theta, watch);
    let solve = |rows: &Data| {
        if settings.is_plain() {
            return maximise(&problem, &Glm::new(rows, per_column, watch)?);
        }
        let (sample, alpha) = (Sample::whole(rows), settings.alpha * (data.total_weight / rows.total_weight));
        let mut optimizer = Optimizer::whole(&sample, per_column, Solver::Auto, false, watch)?;
        let solutions = optimizer.solve(settings.l1_ratio, &[alpha], Accuracy::FIT)?;
        Ok(Fit { alpha: settings.alpha, ..Fit::new(data, &solutions[0], settings.l1_ratio, optimizer.null_deviance()) })
    };
    let Some(found) = separated else { return solve(data) };
    let finite = overlapping(data, &found, watch)?.as_ref().map(solve).transpose()?;
    let fit = limit::of(data, settings, found, finite, Glm::new(data, per_column, watch)?.null_deviance());
    if settings.is_plain() { problem.with_whole_rank(fit) } else { Ok(fit) }
}

/// Maximum likelihood on the rows of `glm`, with its inference.
fn maximise(problem: &Problem<'_>, glm: &Glm<'_>) -> Result<Fit> {
    let (data, family, watch) = (problem.data, problem.data.family(), glm.watch);
    let (reached, limit) = glm.maximise(None, family.is_canonical())?;
    let solution = glm.solution(0.0, &reached);
    solution.check(limit)?;
    let mut fit = Fit::new(data, &solution, problem.settings.l1_ratio, glm.null_deviance());
    let dispersion = if family == Family::Gamma { fit.deviance / data.total_weight } else { 1.0 };

    let (mut found, mut is_rooted) = (reached.extra, false);
    loop {
        if let Some(scatter) = &found.scatter {
            let (matrix, weights) = scatter.stand_in()?;
            let (chosen, intercept) = (&problem.chosen, data.settings.intercept);
            let space = ColumnSpace::new(&matrix, &data.scaling, chosen, intercept, Some(&weights), watch)?;
            // Products alone cannot tell a dependency from a near one.
            if is_rooted || (space.basis.dependent.is_empty() && space.magnification() <= 100.0 * WELL_CONDITIONED) {
                space.least_norm(&mut fit.intercept, &mut fit.coef, watch)?;
                let log_likelihood = found.saturated - 0.5 * fit.deviance / dispersion;
                return Ok(Fit { inference: Some(problem.infer(&fit, &space, found.pearson, log_likelihood)), ..fit });
            }
        }
        ensure!(!is_rooted, Convergence, "the rows' weights are all zero, or not finite");
        is_rooted = true;
        found = glm.probe(Probe {
            intercept: reached.point.intercept,
            coef: reached.point.coef.clone(),
            curvature: Some(Curvature { expected: true, all_rows: true, rooted: true }),
            dispersion: Some(dispersion),
            ..Probe::default()
        })?;
    }
}

/// The rows that are not separated, if there are any, standardised as all of them are.
fn overlapping(data: &Data, found: &Separated, watch: &Watch) -> Result<Option<Data>> {
    if found.separation.separated_rows == found.separation.rows {
        return Ok(None);
    }
    let Streamed { source, columns } = data.stream()?;
    let mut direction = vec![0.0; source.columns.columns()];
    columns.iter().zip(&found.separation.direction).for_each(|(&column, &part)| direction[column] = part);
    let intercept = found.separation.direction_intercept;
    let without = Boundary { intercept, direction, centres: Vec::new(), tolerance: found.tolerance };
    let rest = Source::read(source.partitions.clone(), &source.columns, data.family(), Some(without), watch)?;
    let Some(rest) = rest else { return Ok(None) };
    let mut rest = rest.data(&data.design, &data.settings)?;
    rest.scaling = crate::design::Scaling { empty: rest.scaling.empty, ..data.scaling.clone() };
    Ok(Some(rest))
}

/// As [`theta::settled`], from the `θ` of the sample of rows.
pub(crate) fn settled<'a>(data: &'a Data, settings: &PerColumn, watch: &Watch) -> Result<Cow<'a, Data>> {
    let sample = data.stream()?.sample().data(data);
    let guess = sample.and_then(|rows| Ok(theta::settled(&rows, settings, &Watch::default())?.family().theta()));
    // Separated rows have a mean of zero, where the likelihood does not depend on θ.
    let rest = match unpenalised_separation(data, settings, false, watch)? {
        Some(found) => overlapping(data, &found, watch)?,
        None => None,
    };
    let (mut rows, mut start) = (rest.unwrap_or_else(|| data.clone()), None::<Start>);
    let mut null = None;
    let theta = theta::alternate(data, guess.ok().flatten().unwrap_or(1.0), |log_theta, range| {
        rows.settings.family = Family::NegativeBinomial(Some(log_theta.exp()));
        let glm = Glm::like(&rows, settings, null.take(), watch)?;
        let reached = glm.maximise(start.take(), false)?.0.point;
        let point = start.insert((reached.intercept, reached.coef));
        let curve = ScaleCurve::new(&rows, point.clone(), watch);
        null = Some(glm.into_null());
        curve.checked(theta::climb(log_theta, range, watch, |at| curve.at(-at)[0])?)
    })?;
    let mut data = data.clone();
    data.settings.family = Family::NegativeBinomial(Some(theta));
    Ok(Cow::Owned(data))
}
