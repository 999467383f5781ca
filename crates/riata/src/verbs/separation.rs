//! Whether the likelihood has a maximum.

use std::ops::Deref;

use foldhash::HashSet;
use riata_core::{Result, SeparationKind};
use serde::{Deserialize, Serialize};

use crate::Model;
use crate::report::{self, Answer, Field, Grid, Portable, Subject};
use crate::wording::{printable, shorten};

/// Whether some direction of the coefficients raises the likelihood for ever, and which of them diverge if so.
///
/// It dereferences to the core's [`Separation`](riata_core::Separation), for `kind`, `infinite` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Separation {
    core: riata_core::Separation,
    subject: Subject,
}

impl Model {
    /// Looks for separation of a binomial response, or of zero counts.
    pub fn separation(&self) -> Result<Separation> {
        let coded = self.coded(false)?;
        Ok(Separation::new(coded.core.separation()?, coded.subject()))
    }
}

impl Separation {
    pub(crate) fn new(core: riata_core::Separation, subject: Subject) -> Self {
        Self { core, subject }
    }

    fn diverging(&self, rows: usize) -> String {
        let solitary: HashSet<&str> = self.solitary.iter().map(String::as_str).collect();
        let is_alone = |at: usize| solitary.contains(self.infinite[at].0.as_str());
        let merit = |at: usize| f64::from(2 * u8::from(is_alone(at)) + self.infinite[at].1.unsigned_abs());
        let mut grid = Grid::new("lll", ["coefficient", "limit", ""]);
        for at in report::foremost(self.infinite.len(), rows, merit) {
            let (name, sign) = &self.infinite[at];
            let limit = match sign {
                0 => "either sign",
                1.. => "+inf",
                _ => "-inf",
            };
            grid.push([shorten(name), limit.into(), if is_alone(at) { "separates on its own" } else { "" }.into()]);
        }
        let which = "those of definite sign first";
        format!("{grid}{}", report::not_shown(rows, self.infinite.len(), "diverging coefficient", which))
    }
}

impl Deref for Separation {
    type Target = riata_core::Separation;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Separation {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let signs = || self.infinite.iter().map(|(name, sign)| (name.as_str(), Field::Signed((*sign).into())));
        let mut fields = self.subject.fields();
        fields.extend([
            ("kind", Field::Text(self.kind.name())),
            ("names", Field::Names(&self.names)),
            ("direction", Field::Numbers(&self.direction)),
            ("direction_intercept", Field::Number(self.direction_intercept)),
            ("infinite", Field::lazy(move || Field::Map(signs().collect()))),
            ("solitary", Field::texts(&self.solitary)),
            ("separated_rows", Field::Count(self.separated_rows as usize)),
            ("rows", Field::Count(self.rows as usize)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let title = match self.kind {
            SeparationKind::None => "No separation",
            SeparationKind::QuasiComplete => "Quasi-complete separation",
            SeparationKind::Complete => "Complete separation",
        };
        let body = match self.warning() {
            Some(cause) => {
                format!("{}\n\n{}", self.diverging(rows), report::paragraph(&format!("This is {}.", printable(&cause))))
            }
            None => "The likelihood has a maximum, so every estimate is finite.".into(),
        };
        format!("{}\n\n{body}", self.subject.heading(title))
    }
}

impl Portable for Separation {
    const KIND: &str = "separation";
}
