//! Standard errors that hold when the noise varies from row to row (White 1980; MacKinnon and White 1985):
//!
//! ```text
//! (XᵀWX)⁻¹ · Σ (wᵢ·eᵢ)²·aᵢ·xᵢxᵢᵀ · (XᵀWX)⁻¹
//! ```

use serde::{Deserialize, Serialize};

use super::influence::FULL_LEVERAGE;
use super::{LeastSquares, Residuals};
use crate::error::ensure;
use crate::inference::Covariance;
use crate::linalg::{self, Triangle};
use crate::threads::Watch;
use crate::{Result, kernels};

/// Heteroskedasticity-consistent standard errors, by what each squared residual is multiplied with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Robust {
    /// One.
    Hc0,
    /// The observations over the residual degrees of freedom.
    Hc1,
    /// `1/(1 − leverage)`.
    Hc2,
    /// `1/(1 − leverage)²`, the safest with few rows.
    Hc3,
}

impl LeastSquares<'_> {
    /// The middle sum is factored in whitened coordinates, where ill conditioning cannot reach it.
    pub(super) fn sandwich(&self, robust: Robust, watch: &Watch) -> Result<Covariance> {
        let (data, variance) = (self.data, self.variance());
        let covariance = Covariance::new(&self.space, variance);
        let (residuals, whitener) = (Residuals::new(&self.space, &self.target), covariance.whitener(data.matrix()));
        let middle = Triangle::of_tiles((data.rows(), self.space.basis.columns.len() + 1), watch, &|rows| {
            let (mut tile, _) = whitener.rows(rows.clone());
            let mut roots = residuals.of_rows(&self.estimate, rows.clone());
            for ((row, root), square) in rows.zip(&mut roots).zip(linalg::squared_row_lengths(&tile)) {
                let slack = 1.0 - self.leverage(row, square);
                ensure!(
                    slack > FULL_LEVERAGE || matches!(robust, Robust::Hc0 | Robust::Hc1),
                    Model,
                    "HC2 and HC3 do not exist here: row {} has leverage 1, as the only row of a level has; \
                     use HC1, or drop that row",
                    format_args!("{row} (counting from 0)")
                );
                let adjustment = match robust {
                    Robust::Hc0 => 1.0,
                    Robust::Hc1 => data.observations / self.residual_df(),
                    Robust::Hc2 => slack.recip(),
                    Robust::Hc3 => slack.powi(-2),
                };
                let share = data.repeats(row) * data.prior_weight(row) / data.total_weight;
                *root *= (share * adjustment * data.prior_weight(row) / variance).sqrt();
            }
            (0..tile.ncols()).for_each(|k| kernels::weigh(tile.col_as_slice_mut(k), &roots));
            Ok(tile)
        })?;
        Ok(covariance.around(&middle))
    }
}
