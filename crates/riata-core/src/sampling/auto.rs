//! Chooses a sampler from the model, the data and the seed; never from a clock. Every choice targets the posterior.

use super::chains::have_mixed;
use super::target::Target;
use super::whitening::Whitening;
use super::{Chains, Run, gibbs, independence, nuts};
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Error, Family, Result, Shape};

/// Gibbs draws a weight for every row, so NUTS is quicker once merging leaves it this many times fewer.
const DECISIVE_MERGING: usize = 4;
/// In multiply-adds: about a tenth of a second.
const MOST_SWEEP_COST: f64 = 1e9;

pub(crate) fn sample(data: &Data, priors: &Resolved, run: &Run, watch: &Watch) -> Result<Chains> {
    let is_conjugate = gibbs::is_conjugate(data.family());
    // Gibbs factors a matrix in every sweep, which a huge model cannot afford as a precaution.
    let is_affordable = gibbs::cost_of_a_sweep(data) <= MOST_SWEEP_COST;
    if data.columns() as f64 > data.observations && (is_conjugate || is_affordable) {
        return gibbs::sample(data, priors, run, watch);
    }
    let target = Target::new(data, priors, watch)?;
    let whitening = Whitening::of(&target, watch)?;
    if let Some(chains) = independence::attempt(&target, &whitening, run, watch)? {
        return Ok(chains);
    }
    // Kinks, heavy tails and learned scales shorten the steps of NUTS, and cost conjugate Gibbs steps nothing.
    let is_merged = data.family() != Family::Gaussian && DECISIVE_MERGING * target.distinct_rows() <= data.rows();
    let suits_gibbs = is_conjugate && (priors.groups.is_empty() || !is_merged);
    if (is_affordable && !priors.all(Shape::is_log_concave)) || (suits_gibbs && !priors.is_normal()) {
        return gibbs::sample(data, priors, run, watch);
    }
    let first = nuts::sample_in(&target, &whitening, run, watch)?;
    let has_diverged = first.chains.iter().any(|chain| chain.divergences > 0);
    if !is_affordable || (!has_diverged && have_mixed(&first.chains, data, run, watch)?) {
        return Ok(first);
    }
    match gibbs::sample(data, priors, run, watch) {
        // Draws with a warning say more than a singular matrix.
        Err(Error::Convergence(_)) => Ok(first),
        second => second,
    }
}
