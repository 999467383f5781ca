//! Intervals for new rows.

use std::ops::Deref;

use riata_core::{Interval, Result};
use serde::{Deserialize, Serialize};

use super::predict::blanked;
use crate::formula::{Encoded, PerRow};
use crate::report::{self, Answer, Estimates, Field, Grid, Portable, Subject};
use crate::{Fit, NewRows, PredictOptions};

/// An interval for each new row, with NaN where a table's row has a missing input.
///
/// It dereferences to the core's [`Intervals`](riata_core::Intervals), for `mean`, `sd`, `lower` and `upper`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intervals {
    core: riata_core::Intervals,
    level: f64,
    subject: Subject,
}

impl Fit {
    /// Confidence intervals for the mean response of new rows, or for their linear predictor.
    pub fn confidence<'a>(
        &self,
        new: impl Into<NewRows<'a>>,
        level: f64,
        options: &PredictOptions,
    ) -> Result<Intervals> {
        self.cover(&self.encoder().encode(new.into(), options)?, Interval::Confidence(options.scale), level)
    }

    /// Prediction intervals for new Gaussian observations, which have these prior `weights` or else weight one.
    pub fn predictive<'a>(
        &self,
        new: impl Into<NewRows<'a>>,
        level: f64,
        weights: Option<&PerRow>,
        options: &PredictOptions,
    ) -> Result<Intervals> {
        let (encoded, weights) = self.encoder().encode_weighted(new.into(), weights, options)?;
        self.cover(&encoded, Interval::Prediction(weights.as_deref()), level)
    }

    fn cover(&self, new: &Encoded, kind: Interval<'_>, level: f64) -> Result<Intervals> {
        let intervals = self.intervals(&new.design, new.offset.as_deref(), kind, level)?;
        Ok(Intervals::new(intervals, &new.missing, level, self.subject()))
    }
}

impl Intervals {
    pub(super) fn new(core: riata_core::Intervals, missing: &[bool], level: f64, subject: Subject) -> Self {
        let [mean, sd, lower, upper] =
            [core.mean, core.sd, core.lower, core.upper].map(|values| blanked(values, missing));
        Self { core: riata_core::Intervals { mean, sd, lower, upper }, level, subject }
    }
}

impl Deref for Intervals {
    type Target = riata_core::Intervals;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Intervals {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.extend([
            ("level", Field::Number(self.level)),
            ("mean", Field::Numbers(&self.mean)),
            ("sd", Field::Numbers(&self.sd)),
            ("lower", Field::Numbers(&self.lower)),
            ("upper", Field::Numbers(&self.upper)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let [_, from, to] =
            Estimates { family: self.subject.family, level: self.level, exponentiated: false }.headings();
        let mut grid = Grid::new("rrrrr", ["row", "mean", "sd", &from, &to]);
        for row in 0..rows.min(self.mean.len()) {
            let values = [&self.mean, &self.sd, &self.lower, &self.upper].map(|values| report::number(values[row]));
            grid.push([row.to_string()].into_iter().chain(values));
        }
        format!("{grid}{}", report::not_shown(rows, self.mean.len(), "row", "the first"))
    }
}

impl Portable for Intervals {
    const KIND: &str = "set of intervals";
}
