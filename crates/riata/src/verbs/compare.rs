//! Models ranked by leave-one-out cross-validation.

use std::ops::Deref;

use riata_core::Result;
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field, Grid, Portable};
use crate::wording::shorten;
use crate::{Loo, Warning, WarningKind};

/// Models of the same observations, with the best first.
///
/// It dereferences to the core's [`Comparison`](riata_core::Comparison), for `elpd`, `difference` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// The models' names, with the best first.
    pub names: Vec<String>,
    core: riata_core::Comparison,
    warnings: Vec<Warning>,
}

/// Ranks named models of the same observations by how well each predicts those that it has not seen.
pub fn compare(models: &[(&str, &Loo)]) -> Result<Comparison> {
    let core = riata_core::compare(&Vec::from_iter(models.iter().map(|(_, loo)| &***loo)))?;
    let warning = |(name, loo): &(&str, &Loo)| {
        loo.warning().map(|message| Warning::new(WarningKind::Sampling, &format!("for `{name}`, {message}")))
    };
    let names = core.order.iter().map(|&position| models[position].0.to_owned()).collect();
    Ok(Comparison { names, core, warnings: models.iter().filter_map(warning).collect() })
}

impl Deref for Comparison {
    type Target = riata_core::Comparison;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Comparison {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        vec![
            ("names", Field::texts(&self.names)),
            ("order", Field::Indices(&self.order)),
            ("elpd", Field::Numbers(&self.elpd)),
            ("se", Field::Numbers(&self.se)),
            ("difference", Field::Numbers(&self.difference)),
            ("difference_se", Field::Numbers(&self.difference_se)),
        ]
    }

    fn summary(&self, rows: usize) -> String {
        let mut grid = Grid::new("lrrrr", ["", "elpd", "se", "difference", "its se"]);
        for (row, name) in self.names.iter().enumerate().take(rows) {
            let values = [&self.elpd, &self.se, &self.difference, &self.difference_se];
            grid.push([shorten(name)].into_iter().chain(values.map(|values| format!("{:.2}", values[row]))));
        }
        let table = format!("{grid}{}", report::not_shown(rows, self.names.len(), "model", "the best"));
        let advice = "Larger is better. A difference under about 4, or within two standard errors, decides little.";
        let parts = ["Models by leave-one-out log predictive density".into(), table, report::paragraph(advice)];
        Vec::from_iter(parts.into_iter().chain(self.warnings.iter().map(Warning::paragraph))).join("\n\n")
    }

    fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }
}

impl Portable for Comparison {
    const KIND: &str = "comparison";
}
