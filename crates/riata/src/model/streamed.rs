//! A model of rows that an engine holds.

use std::sync::Arc;

use riata_core::{Family, ModelSettings, Observer, Result};

use super::likelihood::{Outcome, Response};
use super::{Model, ModelOptions};
use crate::formula::{Coding, Formula, Plan, Recipe};
use crate::stream::{Engine, Surveyed};

impl Model {
    /// The model that `formula` describes, of rows that are not held in memory. This takes two passes over them, of
    /// which `observer` hears: one settles levels and polynomials, and one sums all that a Gaussian model needs.
    pub fn streamed(
        formula: &str,
        engine: impl Engine + 'static,
        options: &ModelOptions,
        observer: Option<&dyn Observer>,
    ) -> Result<Self> {
        let (formula, head) = (Formula::parse(formula)?, engine.head()?);
        let is_binomial = matches!(options.likelihood.family()?, Family::Binomial(_));
        let plan = Plan::new(&formula, &head, &options.roles, options.likelihood.event.is_some())?;
        let (table, survey) = Surveyed::new(Arc::new(engine), plan.clone(), &head, observer)?;
        let (frame, labels) = plan.frame(&formula, &survey, is_binomial)?;
        let response = formula.response_name().map_or(Response::Absent(0), |_| Response::Of(&frame));
        let Outcome { family, values, event } = options.likelihood.resolve(response)?;

        let outcomes = labels.map(|labels| (labels, values.to_vec()));
        let rows = Arc::new(table.encoded(Recipe { plan, encoding: frame.encoding().clone(), outcomes, is_binomial }));
        let settings =
            ModelSettings { offset: frame.offset().cloned(), ..options.settings(family, formula.has_intercept()) };
        let whole = riata_core::Model::streamed(rows.clone(), frame.design(Coding::Full)?, settings, observer)?;
        let core = whole.narrowed(&frame.design(options.coding.unpenalised())?)?;
        Ok(Self::of_frame(&formula, frame.with_dropped_rows(rows.dropped_rows()), (core, values, event), options))
    }

    /// Whether its rows are read anew for each question that needs them.
    pub fn is_streamed(&self) -> bool {
        self.unpenalised.core.is_streamed()
    }
}
