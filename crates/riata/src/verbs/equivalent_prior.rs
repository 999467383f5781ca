//! Between penalties and priors.

use riata_core::{EquivalentPenalty, Prior, Result};

use crate::report::{self, Answer, Field};
use crate::{Model, PriorCall, PriorOptions};

impl Model {
    /// The prior whose mode, with a flat intercept, this known `sigma` and the same coding, is the fit at this penalty.
    /// For a gamma model `sigma²` is the dispersion, and for binomial and count models `sigma` is 1.
    pub fn equivalent_prior(&self, alpha: f64, l1_ratio: f64, sigma: f64) -> Result<Prior> {
        self.coded(false)?.core.equivalent_prior(alpha, l1_ratio, sigma)
    }

    /// The inverse of [`Self::equivalent_prior`], for the slopes' priors among `priors`.
    pub fn equivalent_penalty(&self, priors: &PriorOptions, sigma: f64) -> Result<EquivalentPenalty> {
        let core = self.coded(false)?.core;
        core.equivalent_penalty(&priors.resolve(core.design())?, sigma)
    }
}

impl Answer for Prior {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let call = PriorCall::from(self.clone());
        vec![
            ("prior", Field::String(call.to_string())),
            ("name", Field::String(call.name)),
            ("arguments", Field::List(call.arguments.into_iter().map(Field::Vector).collect())),
        ]
    }

    fn summary(&self, _rows: usize) -> String {
        PriorCall::from(self.clone()).to_string()
    }
}

impl Answer for EquivalentPenalty {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        vec![
            ("alpha", Field::Number(self.alpha)),
            ("l1_ratio", Field::Number(self.l1_ratio)),
            ("penalty_factor", Field::Numbers(&self.penalty_factor)),
        ]
    }

    fn summary(&self, rows: usize) -> String {
        let penalty = format!("{} at alpha = {}", report::penalty_name(self.l1_ratio), report::number(self.alpha));
        if self.penalty_factor.iter().all(|&factor| factor == 1.0) {
            return penalty;
        }
        let factors = self.penalty_factor.iter().map(|&factor| report::number(factor));
        format!("{penalty}, with penalty factors {}", report::some_of(factors, rows))
    }
}
