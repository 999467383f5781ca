//! Priors by name, and as text.

mod call;
mod text;

use riata_core::{Design, Error, Prior, Priors, Result, ScalePrior};

pub use self::call::PriorCall;
use crate::model::columns_named;
use crate::wording::quote;

/// The priors of a model. Whatever is left out gets a default that does not depend on units.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PriorOptions {
    /// For every column that `named` leaves out.
    pub prior: Option<Prior>,
    /// By the name of a column or of a term, and by default per unit. A column's own name outranks its term's.
    pub named: Vec<(String, Prior)>,
    /// For the intercept at the column means, or at zero with [`Standardize::None`](crate::Standardize::None).
    pub intercept: Option<Prior>,
    /// For a Gaussian model's σ.
    pub sigma: Option<ScalePrior>,
    /// For a gamma's squared coefficient of variation, or a negative binomial's `1/θ`.
    pub dispersion: Option<ScalePrior>,
}

impl From<Prior> for PriorOptions {
    fn from(prior: Prior) -> Self {
        Self { prior: Some(prior), ..Self::default() }
    }
}

impl PriorOptions {
    /// From priors as they are written. A slope's comes with its name, or with none if it is for all the others.
    pub fn from_calls(
        slopes: Vec<(Option<String>, PriorCall)>,
        intercept: Option<PriorCall>,
        sigma: Option<PriorCall>,
        dispersion: Option<PriorCall>,
    ) -> Result<Self> {
        let mut options = Self {
            intercept: intercept.map(|call| call.prior("intercept_prior")).transpose()?,
            sigma: sigma.map(|call| call.scale_prior("sigma")).transpose()?,
            dispersion: dispersion.map(|call| call.scale_prior("dispersion")).transpose()?,
            ..Self::default()
        };
        for (name, call) in slopes {
            match (name, call.prior("prior")?) {
                (Some(name), prior) => options.named.push((name, prior)),
                (None, prior) if options.prior.is_none() => options.prior = Some(prior),
                _ => return Err(Error::Model("two priors are for all columns; give the others a name each".into())),
            }
        }
        Ok(options)
    }

    pub(crate) fn resolve(&self, design: &Design) -> Result<Priors> {
        let Self { prior, named, intercept, sigma, dispersion } = self.clone();
        let mut priors = Priors { prior, named: Vec::new(), intercept, sigma, dispersion };
        if named.is_empty() {
            return Ok(priors);
        }
        let ranges = columns_named("prior", named.iter().map(|(name, _)| name.as_str()), design)?;
        let mut named: Vec<_> = ranges.into_iter().zip(named).collect();
        named.sort_by_key(|(columns, _)| (std::cmp::Reverse(columns.len()), columns.start));
        if let Some(pair) = named.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::Model(format!("{} has two priors; give it one", quote(&pair[1].1.0))));
        }
        priors.named = named.into_iter().map(|(columns, (_, prior))| (columns.collect(), prior)).collect();
        Ok(priors)
    }
}
