//! Questions about the data that come before any fit.

pub(crate) mod separation;
