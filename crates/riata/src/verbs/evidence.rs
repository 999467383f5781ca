//! The prior scale that maximises the evidence, beside the cross-validated ridge penalty.

use std::ops::Deref;

use riata_core::{EvidenceSettings, Result, Shrinkage};
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field, Grid, Portable, Subject};
use crate::{Folds, Model};

/// The options of [`Model::evidence`].
#[derive(Clone, Debug)]
pub struct EvidenceOptions {
    /// The noise, if it is known. Otherwise it is chosen with the prior's scale.
    pub sigma: Option<f64>,
    /// How the cross-validation beside it holds out rows; by default each in turn.
    pub folds: Folds,
    /// Seeds the shuffle of those folds.
    pub seed: u64,
}

impl Default for EvidenceOptions {
    fn default() -> Self {
        Self { sigma: None, folds: Folds::LeaveOneOut, seed: 0 }
    }
}

/// The shrinkage that the evidence chooses, beside the one that cross-validation does.
///
/// It dereferences to the core's [`Evidence`](riata_core::Evidence), for `best` and `cv`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    core: riata_core::Evidence,
    subject: Subject,
}

impl Model {
    /// For a Gaussian model, the scale of a normal prior on the standardised slopes that maximises the evidence, and the
    /// cross-validated ridge penalty, each in the other's terms too. Factors are coded as for a penalised fit.
    pub fn evidence(&self, options: &EvidenceOptions) -> Result<Evidence> {
        let (coded, folds) = (self.coded(true)?, self.align_folds(&options.folds, None)?);
        let core = coded.core.evidence(&EvidenceSettings { sigma: options.sigma, folds, seed: options.seed })?;
        Ok(Evidence { core, subject: coded.subject() })
    }
}

fn figures(shrinkage: &Shrinkage) -> [(&'static str, f64); 5] {
    let &Shrinkage { alpha, scale, sigma, df, log_bayes_factor } = shrinkage;
    [("alpha", alpha), ("scale", scale), ("sigma", sigma), ("df", df), ("log_bayes_factor", log_bayes_factor)]
}

impl Deref for Evidence {
    type Target = riata_core::Evidence;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Evidence {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let map = |shrinkage| Field::Map(figures(shrinkage).map(|(name, value)| (name, Field::Number(value))).into());
        let mut fields = self.subject.fields();
        fields.extend([
            ("best", map(&self.best)),
            ("cv", map(&self.cv)),
            ("folds", self.folds.map_or(Field::Text("loo"), Field::Count)),
        ]);
        fields
    }

    fn summary(&self, _rows: usize) -> String {
        let method = self.folds.map_or_else(|| "leave-one-out".into(), |folds| format!("{folds} folds"));
        let mut grid = Grid::new("lrrrrr", ["chosen by", "alpha", "prior scale", "sigma", "df", "log Bayes factor"]);
        for (label, shrinkage) in [("evidence".into(), &self.best), (method, &self.cv)] {
            grid.push([label].into_iter().chain(figures(shrinkage).map(|(_, value)| report::number(value))));
        }
        let mut note =
            "Ridge at alpha is the posterior mean under normal(0, prior scale) with that sigma. The Bayes factor is \
                        against the model with no slopes."
                .to_owned();
        if self.best.alpha == 0.0 {
            note += " The evidence is greatest with no noise at all, as it can be when the columns fit the response \
                     exactly; give `sigma` a value.";
        } else if self.best.alpha.is_infinite() {
            note += " The evidence is greatest with every slope at zero.";
        }
        [
            self.subject.heading("Ridge strength by evidence and by cross-validation"),
            grid.to_string(),
            report::paragraph(&note),
        ]
        .join("\n\n")
    }
}

impl Portable for Evidence {
    const KIND: &str = "evidence";
}
