//! Questions about the data that come before any fit, and about residuals after one.

mod correlation;
pub(crate) mod prune;
pub(crate) mod residuals;
pub(crate) mod separation;
mod shrinking;
pub(crate) mod spectrum;
pub(crate) mod vif;
