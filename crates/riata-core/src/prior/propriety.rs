//! Whether flat priors leave a posterior that integrates. They do unless some direction that no prior resists leaves
//! the likelihood level (collinearity) or raises it (separation), or too few rows remain to hold σ down.

use super::Resolved;
use crate::column_space::{self, ColumnSpace};
use crate::diagnose::separation;
use crate::error::ensure;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Design, Error, Family, ModelSettings, Result};

const REMEDY: &str = "Give them a proper prior, such as Normal(0, 2.5)";

impl Resolved {
    pub fn check_posterior_is_proper(&self, data: &Data, watch: &Watch) -> Result<()> {
        let flat: Vec<usize> = (0..data.columns()).filter(|&column| self.columns[column].is_flat()).collect();

        if data.needs_passes() && !flat.is_empty() {
            // Streamed rows are searched with the intercept free, whatever its prior.
            check_rank(data, &flat, watch)?;
            check_overlap(data, &flat, watch)?;
        } else if self.intercept_shift.is_some() && !flat.is_empty() {
            let through_zero = without_intercept(data, data.design.keeping(&flat))?;
            check_rank(&through_zero, &Vec::from_iter(0..flat.len()), watch)?;
            check_overlap(&through_zero, &Vec::from_iter(0..flat.len()), watch)?;
        } else if !flat.is_empty() {
            check_rank(data, &flat, watch)?;
            match check_overlap(data, &flat, watch) {
                // The intercept's prior resists every separating direction that moves the predictor at the means.
                Err(Error::Model(_)) if !self.intercept.is_flat() => {
                    check_overlap(&centred(data, &flat)?, &Vec::from_iter(0..flat.len()), watch)?;
                }
                outcome => outcome?,
            }
        }
        let name = if data.family() == Family::Gaussian { "sigma" } else { "dispersion" };
        ensure!(
            self.posterior_scale_order(data) > 0.0,
            Model,
            "the posterior is improper: {} coefficients with flat priors leave too few rows to bound \
             `{name}`; give it a value, or a prior such as Exponential",
            self.flat_count(data)
        );
        Ok(())
    }

    /// The posterior of σ, or of the dispersion, has moments below this order.
    pub(super) fn posterior_scale_order(&self, data: &Data) -> f64 {
        // The likelihood falls as this power of a large scale. Counts of zero do not make it fall.
        let telling = match data.family() {
            Family::NegativeBinomial(_) => data.positive_responses(),
            _ => data.observations,
        };
        telling - self.flat_count(data) as f64 + self.scale_tail() - 1.0
    }

    fn flat_count(&self, data: &Data) -> usize {
        let intercept = data.settings.intercept.then_some(&self.intercept);
        self.columns.iter().chain(intercept).filter(|prior| prior.is_flat()).count()
    }
}

fn check_rank(data: &Data, columns: &[usize], watch: &Watch) -> Result<()> {
    let rows = data.real_rows();
    ensure!(
        columns.len() <= rows,
        Model,
        "the posterior is improper: {} columns with flat priors are more than {rows} rows can determine. {REMEDY}",
        columns.len()
    );
    let found = ColumnSpace::of_model(data, columns, None, watch)?.0.redundancy;
    ensure!(
        found.count == 0,
        Model,
        "the posterior is improper: columns with flat priors are exactly collinear ({}). {REMEDY}, or drop some",
        column_space::equations(&found.dependencies, found.count, data.design.names())
    );
    Ok(())
}

fn check_overlap(data: &Data, columns: &[usize], watch: &Watch) -> Result<()> {
    let Some(found) = separation::find(data, columns, &[], watch)? else { return Ok(()) };
    let diverging = found.signs.iter().enumerate().filter(|(_, sign)| sign.is_some());
    let names: Vec<String> = diverging.take(5).map(|(j, _)| format!("`{}`", data.design.names().get(j))).collect();
    Err(Error::Model(format!(
        "the posterior is improper: columns with flat priors separate the outcome ({} separation, by {}). {REMEDY}",
        found.separation.kind.name(),
        names.join(", ")
    )))
}

pub(super) fn without_intercept(data: &Data, design: Design) -> Result<Data> {
    Data::new(design, data.response.clone(), ModelSettings { intercept: false, ..data.settings.clone() })
}

pub(super) fn centred(data: &Data, columns: &[usize]) -> Result<Data> {
    let mut design = Design::new(data.rows());
    for &column in columns {
        let values = data.design.column(column).into_iter().map(|value| value - data.scaling.centres[column]);
        design.push_column(data.design.names().get(column).into(), values.collect())?;
    }
    without_intercept(data, design)
}
