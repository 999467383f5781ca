//! Posteriors by Markov chains. A sampler is a `fn(&Data, &Resolved, &Run, &Watch) -> Result<Chains>`.

mod auto;
mod chains;
mod gibbs;
mod independence;
mod log_likelihood;
mod nuts;
mod pilot;
mod proposal;
mod rows;
mod target;
mod whitening;

pub(crate) use chains::{Chain, Chains, Random, Run};
