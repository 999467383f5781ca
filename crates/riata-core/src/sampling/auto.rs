//! Chooses a sampler from the model, the data and the seed; never from a clock. Every choice targets the posterior.

use super::target::Target;
use super::whitening::Whitening;
use super::{Chains, Run, gibbs, independence, nuts};
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Family, Result};

/// Gibbs draws a weight for every row, so NUTS is quicker once merging leaves it this many times fewer.
const DECISIVE_MERGING: usize = 4;

pub(crate) fn sample(data: &Data, priors: &Resolved, run: &Run, watch: &Watch) -> Result<Chains> {
    let can_use_gibbs = gibbs::suits(data.family());
    if can_use_gibbs && data.columns() as f64 > data.observations {
        return gibbs::sample(data, priors, run, watch);
    }
    let target = Target::new(data, priors, watch)?;
    let whitening = Whitening::of(&target, watch)?;
    if let Some(chains) = independence::attempt(&target, &whitening, run, watch)? {
        return Ok(chains);
    }
    // Kinks, heavy tails and learned scales shorten the steps of NUTS, and cost Gibbs nothing.
    let is_merged = data.family() != Family::Gaussian && DECISIVE_MERGING * target.distinct_rows() <= data.rows();
    if can_use_gibbs && !priors.is_normal() && (priors.groups.is_empty() || !is_merged) {
        return gibbs::sample(data, priors, run, watch);
    }
    nuts::sample_in(&target, &whitening, run, watch)
}
