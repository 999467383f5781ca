//! Leave-one-out cross-validation of a posterior.

use std::ops::Deref;

use riata_core::Result;
use serde::{Deserialize, Serialize};

use crate::Posterior;
use crate::model::place_in_table;
use crate::report::{self, Answer, Field, Portable, Subject};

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
    /// Exact leave-one-out cross-validation of an exact posterior, with the priors held as they are.
    pub fn loo(&self) -> Result<Loo> {
        let core = match self.model.frame() {
            Some(frame) => {
                let mut loo = self.core.loo().map_err(|error| place_in_table(error, frame))?;
                let updates = loo.pointwise.split_off(frame.rows());
                riata_core::Loo { pointwise: [frame.spread(loo.pointwise), updates].concat(), ..loo }
            }
            None => self.core.loo()?,
        };
        Ok(Loo { core, subject: self.subject() })
    }
}

impl Loo {
    pub(super) fn sentence(&self) -> String {
        format!(
            "Leave-one-out log predictive density (elpd) {:.3}, standard error {}.",
            self.elpd,
            report::number(self.se)
        )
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
        ]);
        fields
    }

    fn summary(&self, _rows: usize) -> String {
        format!("{}\n\n{}", self.subject.heading("Exact leave-one-out cross-validation"), self.sentence())
    }
}

impl Portable for Loo {
    const KIND: &str = "leave-one-out result";
}
