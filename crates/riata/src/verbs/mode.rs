//! The posterior mode.

use riata_core::{ModeFigures, Result};

use crate::report::{self, Field};
use crate::{Fit, Model, PriorOptions};

impl Model {
    /// The posterior mode, jointly with σ or the dispersion if that is unknown, to an optimality of 1e-7. Under Laplace
    /// priors it has exact zeros. The fit's `mode` has the priors in use, and says whether the problem is convex.
    pub fn mode(&self, priors: &PriorOptions) -> Result<Fit> {
        let coded = self.coded(false)?;
        Ok(Fit::new(coded.core.mode(&priors.resolve(coded.core.design())?)?, &coded.origin))
    }
}

impl Fit {
    pub(super) fn mode_fields<'a>(&'a self, mode: &'a ModeFigures) -> [(&'static str, Field<'a>); 4] {
        [
            ("sigma", Field::optional(mode.sigma)),
            ("dispersion", Field::optional(mode.dispersion)),
            ("is_convex", Field::Flag(mode.is_convex)),
            ("priors", report::priors_field(&mode.priors, &self.names)),
        ]
    }

    /// The paragraphs that a mode adds to its summary.
    pub(super) fn mode_summary(&self, mode: &ModeFigures, rows: usize) -> Vec<String> {
        let priors = &mode.priors;
        let mut sentences = Vec::new();
        for (name, value, prior) in
            [("Sigma", mode.sigma, priors.sigma), ("The dispersion", mode.dispersion, priors.dispersion)]
        {
            let estimate = value.filter(|_| prior.is_some_and(|prior| prior.known().is_none()));
            sentences.extend(estimate.map(|value| format!("{name} is {} at the joint mode.", report::number(value))));
        }
        if !mode.is_convex {
            let has_tails = priors.per_unit.iter().chain(&priors.intercept).any(|prior| !prior.shape.is_log_concave());
            let cause = if has_tails { "Under Student-t or Cauchy priors" } else { "With it unknown" };
            sentences.push(format!("{cause} the problem is not convex, so a higher mode may exist."));
        }
        let note = (!sentences.is_empty()).then(|| report::paragraph(&sentences.join(" ")));
        note.into_iter().chain([report::priors_table(priors, &self.names, rows)]).collect()
    }
}
