//! Regularised and Bayesian regression on tables.
//!
//! A [`Table`](table::Table) holds named columns, a [`Formula`](formula::Formula) says which to use, and a
//! [`Frame`](formula::Frame) is the two together, as numbers that a model can be fitted to.

pub mod formula;
pub mod table;
mod wording;

pub use riata_core::{Buffer, Error, Result};
