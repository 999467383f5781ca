//! Posteriors by Markov chains. A sampler is a `fn(&Data, &Resolved, &Run, &Watch) -> Result<Chains>`.

mod auto;
mod chains;
mod diagnostics;
mod effective;
mod gibbs;
mod independence;
mod log_likelihood;
mod nuts;
mod pilot;
mod proposal;
mod rows;
mod target;
mod whitening;

pub use chains::Transition;
pub(crate) use chains::{Chain, Chains, MOST_VALUES, Random, Run};
pub use diagnostics::Mixing;
pub(crate) use diagnostics::{Examiner, LEAST_EFFECTIVE, MOST_RHAT, mean_and_sd, normal_quantile, quantiles};

use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Method, Result};

/// Runs the sampler that `method` names, or else the best for this posterior, which must be proper.
pub(crate) fn sample(method: Method, data: &Data, priors: &Resolved, run: &Run, watch: &Watch) -> Result<Chains> {
    match method {
        Method::Gibbs => gibbs::sample(data, priors, run, watch),
        Method::Nuts => nuts::sample(data, priors, run, watch),
        _ => auto::sample(data, priors, run, watch),
    }
}
