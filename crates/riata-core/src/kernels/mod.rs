//! Vector code, compiled for each instruction set and chosen at run time. The only home of SIMD.

#![allow(clippy::needless_lifetimes, reason = "`with_simd` needs every lifetime named")]

mod combinations;
mod cross;
mod digest;
mod elementary;
mod extended;
mod interleaved;
mod losses;
mod outer;
mod polya_gamma;
mod rows;
mod shuffles;
mod square;
mod transpose;
mod triangular;
mod vector;

use std::sync::LazyLock;

pub(crate) use combinations::add_combinations;
pub(crate) use cross::{Ahead, Left, Region, add_cross_products};
pub(crate) use digest::*;
pub(crate) use elementary::{Math, RowFunction, map_rows};
pub(crate) use extended::*;
pub(crate) use interleaved::*;
pub(crate) use losses::*;
pub(crate) use outer::add_outer_products;
pub(crate) use polya_gamma::*;
use pulp::Arch;
pub(crate) use rows::*;
pub(crate) use square::*;
pub(crate) use transpose::{Target, transpose};
pub(crate) use triangular::*;
pub use vector::rare_positions;
pub(crate) use vector::*;

/// The widest instruction set of this processor, or a narrower one named by `RIATA_SIMD`.
#[inline]
fn arch() -> Arch {
    static CHOSEN: LazyLock<Arch> = LazyLock::new(|| match std::env::var("RIATA_SIMD").as_deref() {
        Ok("scalar") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    });
    *CHOSEN
}
