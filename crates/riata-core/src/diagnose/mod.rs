//! Questions about the data that come before any fit.

pub(crate) mod prune;
pub(crate) mod separation;
mod shrinking;
pub(crate) mod spectrum;
pub(crate) mod vif;
