//! One fit.

use std::ops::Deref;
use std::sync::Arc;

use riata_core::{Error, FitSettings, Result, Solver};
use serde::{Deserialize, Serialize};

use crate::report::{self, Answer, Field};
use crate::{Model, Origin, PerColumn};

/// Leads the bytes of a fit, whose layout is that of this version's types.
const STAMP: &str = concat!("riata ", env!("CARGO_PKG_VERSION"), "\n");

/// The options of [`Model::fit`]. The default has no penalty.
#[derive(Clone, Debug)]
pub struct FitOptions {
    /// The strength of the penalty.
    pub alpha: f64,
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso.
    pub l1_ratio: f64,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
    /// How to solve it.
    pub solver: Solver,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self { alpha: 0.0, l1_ratio: 1.0, per_column: PerColumn::default(), solver: Solver::Auto }
    }
}

/// Coefficients, and the encoding that applies them to new tables. It holds no data, and cloning is cheap.
///
/// It dereferences to the core's [`Fit`](riata_core::Fit), for `names`, `coef`, `intercept` and the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    core: Arc<riata_core::Fit>,
    origin: Origin,
}

impl Model {
    /// Minimises the objective at one penalty, to an optimality of 1e-7.
    pub fn fit(&self, options: &FitOptions) -> Result<Fit> {
        let &FitOptions { alpha, l1_ratio, solver, .. } = options;
        let coded = self.coded(alpha > 0.0);
        let per_column = options.per_column.resolve(coded.core.design())?;
        Ok(Fit::new(coded.core.fit(&FitSettings { alpha, l1_ratio, per_column, solver, robust: None })?, &coded.origin))
    }
}

impl Fit {
    pub(crate) fn new(core: riata_core::Fit, origin: &Origin) -> Self {
        Self { core: core.into(), origin: origin.clone() }
    }

    /// The formula, and the rows left out.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// A compact and exact form for passing the fit between processes that run the same version.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, STAMP.as_bytes().to_vec()).expect("every part of a fit has a known length")
    }

    /// The reverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let fit = bytes.strip_prefix(STAMP.as_bytes()).and_then(|bytes| postcard::from_bytes::<Self>(bytes).ok());
        fit.filter(|fit| fit.coef.len() == fit.names.len() && fit.coef.len() == fit.deviations.len()).ok_or_else(|| {
            Error::Data(format!("this fit is damaged, or was not made by {}; fit it again", STAMP.trim_end()))
        })
    }

    /// The share of the null deviance that the fit explains, for summaries.
    pub(crate) fn explained(&self) -> String {
        report::explained(self.deviance, self.null_deviance)
    }
}

impl Deref for Fit {
    type Target = riata_core::Fit;

    fn deref(&self) -> &Self::Target {
        &self.core
    }
}

impl Answer for Fit {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = report::origin_fields(&self.origin, self.family);
        fields.extend([
            ("theta", self.family.theta().map_or(Field::Absent, Field::Number)),
            ("observations", Field::Number(self.observations)),
            ("alpha", Field::Number(self.alpha)),
            ("l1_ratio", Field::Number(self.l1_ratio)),
            ("names", Field::Names(&self.names)),
            ("coef", Field::Numbers(&self.coef)),
            ("intercept", Field::Number(self.intercept)),
            ("deviance", Field::Number(self.deviance)),
            ("null_deviance", Field::Number(self.null_deviance)),
            ("optimality", Field::Number(self.optimality)),
        ]);
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let title = if self.alpha == 0.0 {
            "Unpenalised fit".into()
        } else {
            format!("{} at alpha = {}", report::penalty_name(self.l1_ratio), report::number(self.alpha))
        };
        let closing = format!(
            "Deviance {}, against {} with no columns ({} explained). Optimality {:.0e}.",
            report::number(self.deviance),
            report::number(self.null_deviance),
            self.explained(),
            self.optimality
        );
        let heading = report::heading(&title, &self.origin, self.family, self.observations, self.coef.len());
        [heading, report::coefficients(&[("coefficient", self)], rows), closing].join("\n\n")
    }
}
