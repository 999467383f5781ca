//! Chooses a sampler from the model, the data and the seed; never from a clock. Every choice targets the posterior.

use super::target::Target;
use super::whitening::Whitening;
use super::{Chains, Run, independence, nuts};
use crate::Result;
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::Watch;

pub(crate) fn sample(data: &Data, priors: &Resolved, run: &Run, watch: &Watch) -> Result<Chains> {
    let target = Target::new(data, priors, watch)?;
    let whitening = Whitening::of(&target, watch)?;
    match independence::attempt(&target, &whitening, run, watch)? {
        Some(chains) => Ok(chains),
        None => nuts::sample_in(&target, &whitening, run, watch),
    }
}
