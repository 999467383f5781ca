//! The distributions that estimates are compared with.

use serde::{Deserialize, Serialize};
use statrs::function::beta::checked_beta_reg;
use statrs::function::gamma::checked_gamma_ur;

use crate::Result;
use crate::error::ensure;

/// Beyond this many degrees of freedom the normal limit is nearer the truth than the rounded beta function is.
const AS_GOOD_AS_NORMAL: f64 = 1e8;

/// The distribution of an estimate's error over its standard error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reference {
    /// The dispersion is known.
    Normal,
    /// The dispersion is estimated, with these degrees of freedom.
    StudentT(f64),
}

/// A test that several coefficients are all zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    /// F with a [`Reference::StudentT`], and χ² with a [`Reference::Normal`].
    pub statistic: f64,
    /// How many independent restrictions it tests.
    pub df: usize,
    /// The chance of a larger statistic if they hold.
    pub pvalue: f64,
}

impl Reference {
    /// The two-sided p-value of an estimate over its standard error.
    pub(crate) fn pvalue(self, statistic: f64) -> f64 {
        self.tail(statistic * statistic, 1.0)
    }

    /// The test of a sum of `df` squared standardised errors.
    pub(crate) fn test(self, squares: f64, df: usize) -> Test {
        let statistic = if self == Self::Normal { squares } else { squares / df as f64 };
        Test { statistic, df, pvalue: self.tail(squares, df as f64) }
    }

    fn tail(self, squares: f64, df: f64) -> f64 {
        let tail = match self {
            _ if squares.is_nan() => None,
            _ if squares == 0.0 => Some(1.0),
            _ if squares == f64::INFINITY => Some(0.0),
            Self::StudentT(residual) if residual < AS_GOOD_AS_NORMAL => {
                let total = residual + squares;
                // Whichever share is the smaller has kept its digits.
                if squares < df.min(residual) {
                    checked_beta_reg(df / 2.0, residual / 2.0, squares / total).ok().map(|lower| 1.0 - lower)
                } else {
                    checked_beta_reg(residual / 2.0, df / 2.0, residual / total).ok()
                }
            }
            _ => checked_gamma_ur(df / 2.0, squares / 2.0).ok(),
        };
        tail.unwrap_or(f64::NAN)
    }

    /// How many standard errors either side of an estimate cover the truth with probability `level`.
    pub(crate) fn critical(self, level: f64) -> Result<f64> {
        ensure!(level > 0.0 && level < 1.0, Model, "`level` is {level}; it must lie between 0 and 1, such as 0.95");
        let (mut low, mut high) = (1e-20f64, 1e20);
        for _ in 0..64 {
            let middle = (low * high).sqrt();
            if self.pvalue(middle) > 1.0 - level { low = middle } else { high = middle }
        }
        Ok(if self.pvalue(high).is_nan() { f64::NAN } else { high })
    }
}
