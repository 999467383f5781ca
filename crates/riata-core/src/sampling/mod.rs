//! Posteriors by Markov chains. A sampler is a `fn(&Data, &Resolved, &Run, &Watch) -> Result<Chains>`.

mod chains;

pub(crate) use chains::{Chain, Chains, Random, Run};
