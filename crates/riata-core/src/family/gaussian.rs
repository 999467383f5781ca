//! `d = (y − η)²`

use crate::kernels::{Math, RowFunction};

#[derive(Clone, Copy)]
pub(super) struct Gaussian;

impl RowFunction for Gaussian {
    #[inline(always)]
    fn at<const FUSED: bool>(self, _math: Math<FUSED>, y: f64, eta: f64) -> [f64; 3] {
        [(y - eta) * (y - eta), y - eta, 1.0]
    }
}
