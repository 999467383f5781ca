//! The statistics of riata.
#![allow(dead_code, unused_imports)]

mod design;
mod error;
mod kernels;
mod linalg;
mod threads;

pub use design::{Buffer, Design, Indices, Names, Order, Standardize, Term};
pub use error::{Error, Result};
pub use threads::{Observer, on_threads, set_threads};
