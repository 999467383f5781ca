//! How well each row is fitted, and how much the fit depends on it (Belsley, Kuh and Welsch 1980; Cook 1977).

use serde::{Deserialize, Serialize};

use super::{LeastSquares, Residuals};
use crate::design::TILE_ROWS;
use crate::error::ensure;
use crate::inference::Covariance;
use crate::threads::{self, pieces};
use crate::{Model, Result, linalg};

/// A leverage this near to one is one.
pub(super) const FULL_LEVERAGE: f64 = 1e-10;

/// One value a row of a least-squares fit. For a row with a `frequency` they describe one of its repeats.
///
/// The last three are NaN for a row with no weight, or with leverage 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Influence {
    /// The fitted value, with the offset.
    pub fitted: Vec<f64>,
    /// The response less the fitted value.
    pub residuals: Vec<f64>,
    /// The diagonal of the hat matrix: the share of a fitted value that comes from the row's own response.
    pub leverage: Vec<f64>,
    /// The residual over its standard error.
    pub standardised: Vec<f64>,
    /// The same, with σ estimated without the row.
    pub studentised: Vec<f64>,
    /// Cook's distance: how far leaving the row out moves the coefficients, on the scale of an F statistic.
    pub cooks_distance: Vec<f64>,
}

impl Model {
    /// The residuals, leverages and Cook's distances of the least-squares fit.
    pub fn influence(&self) -> Result<Influence> {
        let family = self.settings().family;
        ensure!(family.is_quadratic(), Model, "influence needs the gaussian family, and this is {}", family.name());
        self.answer(30, |data, watch| {
            data.check_row_room(10, "the influence")?;
            let solved = LeastSquares::solve(data, &Vec::from_iter(0..data.columns()), watch)?;
            let (covariance, rank) = (Covariance::new(&solved.space, 1.0), solved.space.rank());
            let whitener = covariance.whitener(data.matrix());
            let residuals = Residuals::new(&solved.space, &solved.target);
            let tiles = threads::map(data.rows() * rank * 8, pieces(0..data.rows(), TILE_ROWS), |rows| {
                watch.check()?;
                let squares = linalg::squared_row_lengths(&whitener.rows(rows.clone()).0);
                Ok(residuals.of_rows(&solved.estimate, rows).into_iter().zip(squares).collect::<Vec<_>>())
            });
            let (df, sigma, mut out) = (solved.residual_df(), solved.variance().sqrt(), Influence::default());
            for (row, (residual, square)) in
                tiles.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().enumerate()
            {
                let leverage = solved.leverage(row, square);
                let slack = if data.repeats(row) > 0.0 && leverage < 1.0 { 1.0 - leverage } else { f64::NAN };
                let standardised = residual / sigma * (data.prior_weight(row) / slack).sqrt();
                let without_row = if df > 1.0 { (df - standardised.powi(2)).max(0.0) / (df - 1.0) } else { f64::NAN };
                out.fitted.push(data.response[row] - residual);
                out.residuals.push(residual);
                out.leverage.push(leverage);
                out.standardised.push(standardised);
                out.studentised.push(standardised / without_row.sqrt());
                out.cooks_distance.push(standardised.powi(2) * leverage / slack / rank as f64);
            }
            Ok(out)
        })
    }
}

impl LeastSquares<'_> {
    /// The leverage of one repeat of a row whose whitened values have this sum of squares.
    pub(super) fn leverage(&self, row: usize, square: f64) -> f64 {
        if self.data.repeats(row) == 0.0 {
            return 0.0;
        }
        let leverage = self.data.prior_weight(row) / self.data.total_weight * square;
        if leverage < 1.0 - FULL_LEVERAGE { leverage } else { 1.0 }
    }
}
