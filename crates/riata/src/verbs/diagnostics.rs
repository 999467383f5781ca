//! Whether a posterior's chains can be trusted.

use std::ops::Deref;

use riata_core::Mixing;
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field, Grid, Portable, Subject};
use crate::wording::{printable, shorten};
use crate::{Posterior, Warning, WarningKind};

/// R-hat, effective sizes and Monte Carlo errors of every parameter.
///
/// It dereferences to the core's [`Diagnostics`](riata_core::Diagnostics), which has them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostics {
    core: riata_core::Diagnostics,
    subject: Subject,
}

impl Posterior {
    /// For a sampled posterior, whether its chains can be trusted.
    pub fn diagnostics(&self) -> Option<Diagnostics> {
        Some(Diagnostics { core: self.core.diagnostics()?.clone(), subject: self.subject() })
    }
}

pub(super) fn warning(diagnostics: &riata_core::Diagnostics) -> Option<Warning> {
    diagnostics.warning().map(|message| Warning::new(WarningKind::Sampling, &message))
}

/// The warning, or else the worst figures.
pub(super) fn verdict(diagnostics: &riata_core::Diagnostics) -> String {
    let run = format!("{} of {}", report::count(diagnostics.chains, "chain"), report::count(diagnostics.draws, "draw"));
    let ((rhat, _), (effective, slowest)) = (diagnostics.largest_rhat(), diagnostics.least_effective());
    match warning(diagnostics) {
        Some(warning) => format!("{run}. Warning: {}.", warning.message),
        None => format!(
            "{run} agree: R-hat is at most {rhat:.3}, and the least effective size is {effective:.0}, for `{}`.",
            printable(slowest)
        ),
    }
}

impl Deref for Diagnostics {
    type Target = riata_core::Diagnostics;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Diagnostics {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let column =
            |figure: fn(&Mixing) -> f64| Field::lazy(move || Field::Vector(self.mixing.iter().map(figure).collect()));
        let mut fields = self.subject.fields();
        fields.extend([
            ("names", Field::texts(&self.names)),
            ("rhat", column(|mixing| mixing.rhat)),
            ("ess_bulk", column(|mixing| mixing.ess_bulk)),
            ("ess_tail", column(|mixing| mixing.ess_tail)),
            ("mcse", column(|mixing| mixing.mcse)),
            ("divergences", Field::Count(self.divergences)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let (count, slowness) =
            (self.names.len(), |row: usize| -self.mixing[row].ess_bulk.min(self.mixing[row].ess_tail));
        let mut grid = Grid::new("lrrrr", ["", "R-hat", "bulk ESS", "tail ESS", "MCSE"]);
        for row in if count > rows { report::foremost(count, rows, slowness) } else { (0..count).collect() } {
            let Mixing { rhat, ess_bulk, ess_tail, mcse } = self.mixing[row];
            let name = shorten(&self.names[row]);
            grid.push([
                name,
                format!("{rhat:.3}"),
                format!("{ess_bulk:.0}"),
                format!("{ess_tail:.0}"),
                report::number(mcse),
            ]);
        }
        let note = report::not_shown(rows, count, "parameter", "those that mix most slowly");
        format!("{grid}{note}\n\n{}", report::paragraph(&verdict(self)))
    }

    fn warnings(&self) -> Vec<Warning> {
        Vec::from_iter(warning(self))
    }
}

impl Portable for Diagnostics {
    const KIND: &str = "set of diagnostics";
}
