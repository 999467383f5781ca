//! Leave-one-out cross-validation of a posterior.

use std::ops::Deref;

use riata_core::Result;
use serde::{Deserialize, Serialize};

use crate::model::place_in_table;
use crate::report::{self, Answer, Field, Portable, Subject};
use crate::{Posterior, Warning, WarningKind};

/// How well each observation is predicted from all the others.
///
/// It dereferences to the core's [`Loo`](riata_core::Loo), for `elpd`, `se` and `pointwise`. That has a value for each
/// row as given, and NaN in those left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loo {
    core: riata_core::Loo,
    subject: Subject,
}

impl Posterior {
    /// Each observation's log likelihood at each draw. Its rows are those of the table as given.
    pub fn log_likelihood(&self) -> Result<riata_core::LogLikelihood> {
        let mut pointwise = self.core.log_likelihood()?;
        if let Some(frame) = self.model_for("log_likelihood")?.frame() {
            let (kept, given) = (Vec::from_iter(frame.table_rows()), frame.table().rows());
            for row in &mut pointwise.rows {
                *row = kept.get(*row).copied().unwrap_or_else(|| *row - kept.len() + given);
            }
        }
        Ok(pointwise)
    }

    /// Leave-one-out cross-validation without refitting, with the priors held as they are: by formula for an exact
    /// posterior, and by Pareto-smoothed importance sampling for a sampled one.
    pub fn loo(&self) -> Result<Loo> {
        let core = match self.model_for("loo")?.frame() {
            Some(frame) => {
                let mut loo = self.core.loo().map_err(|error| place_in_table(error, frame))?;
                for values in
                    [&mut loo.pointwise, &mut loo.responses, &mut loo.repeats].into_iter().chain(&mut loo.pareto_k)
                {
                    let updates = values.split_off(frame.rows());
                    *values = [frame.spread(std::mem::take(values)), updates].concat();
                }
                loo
            }
            None => self.core.loo()?,
        };
        Ok(Loo { core, subject: self.subject() })
    }
}

impl Loo {
    pub(super) fn sentence(&self) -> String {
        let (elpd, se) = (self.elpd, report::number(self.se));
        let warning =
            self.warnings().pop().map(|warning| format!(" Warning: {}.", warning.message)).unwrap_or_default();
        format!("Leave-one-out log predictive density (elpd) {elpd:.3}, standard error {se}.{warning}")
    }
}

impl Deref for Loo {
    type Target = riata_core::Loo;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Loo {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend([
            ("elpd", Field::Number(self.elpd)),
            ("se", Field::Number(self.se)),
            ("pointwise", Field::Numbers(&self.pointwise)),
            ("pareto_k", self.pareto_k.as_deref().map_or(Field::Absent, Field::Numbers)),
        ]);
        fields
    }

    fn summary(&self, _rows: usize) -> String {
        let way = if self.pareto_k.is_some() { "Importance-sampled" } else { "Exact" };
        let heading = self.subject.heading(&format!("{way} leave-one-out cross-validation"));
        format!("{heading}\n\n{}", report::paragraph(&self.sentence()))
    }

    fn warnings(&self) -> Vec<Warning> {
        Vec::from_iter(self.warning().map(|message| Warning::new(WarningKind::Sampling, &message)))
    }
}

impl Portable for Loo {
    const KIND: &str = "leave-one-out result";
}
