//! The log-likelihood of streamed rows as a function of the dispersion, with the coefficients held. One pass sums it at
//! Chebyshev points around a value, and a polynomial gives it between them.

use std::cell::RefCell;
use std::f64::consts::PI;

use super::glm::{Scoring, Start, probe_all};
use super::pass::Probe;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Error, Result};

const NODES: usize = 9;
/// Half the width of a window, in the logarithm of the dispersion. The polynomial is then good to about ten digits.
const REACH: f64 = 0.4;

pub(crate) struct ScaleCurve<'a> {
    data: &'a Data,
    point: Start,
    /// The middle of the last window, and the sums at its nodes.
    window: RefCell<(f64, Vec<[f64; 2]>)>,
    failure: RefCell<Option<Error>>,
    watch: &'a Watch,
}

fn node(index: usize) -> f64 {
    REACH * (PI * (index as f64 + 0.5) / NODES as f64).cos()
}

impl<'a> ScaleCurve<'a> {
    pub(super) fn new(data: &'a Data, point: Start, watch: &'a Watch) -> Self {
        Self { data, point, window: (f64::NAN, Vec::new()).into(), failure: None.into(), watch }
    }

    /// The log-likelihood, and the sum of the rows' curvatures, at a logarithm of the dispersion. They are NaN if a
    /// pass failed, which [`Self::checked`] then tells.
    pub fn at(&self, log_scale: f64) -> [f64; 2] {
        let mut window = self.window.borrow_mut();
        if !(..=REACH).contains(&(log_scale - window.0).abs()) {
            let (intercept, coef) = self.point.clone();
            let scales = (0..NODES).map(|index| (log_scale + node(index)).exp()).collect();
            let probe = vec![Probe { intercept, coef, scales, ..Probe::default() }];
            let summed = self.checked(()).and_then(|()| probe_all(self.data, probe, Scoring::default(), self.watch));
            match summed {
                Ok(mut found) => *window = (log_scale, found.remove(0).at_scales),
                Err(error) => {
                    self.failure.replace(Some(error));
                    return [f64::NAN; 2];
                }
            }
        }
        let (x, sums) = (log_scale - window.0, &window.1);
        let weight =
            |i: usize| (0..NODES).filter(|&k| k != i).map(|k| (x - node(k)) / (node(i) - node(k))).product::<f64>();
        // Differences from the middle node carry less rounding into the slope than the sums themselves would.
        let middle = sums[NODES / 2];
        [0, 1].map(|part| middle[part] + (0..NODES).map(|i| weight(i) * (sums[i][part] - middle[part])).sum::<f64>())
    }

    /// `value`, unless a pass has failed.
    pub fn checked<T>(&self, value: T) -> Result<T> {
        self.failure.borrow().clone().map_or(Ok(value), Err)
    }
}
