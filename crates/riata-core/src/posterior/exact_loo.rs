//! Exact leave-one-out prediction, with no refitting.
//!
//! Given σ, a row with residual `e` and leverage `h` is predicted by the others as `N(y − e/(1 − h), σ²/(w·(1 − h)))`.
//! Over σ, `1/p(yᵢ | others)` is the posterior mean of `1/p(yᵢ | others, σ)` (Gelfand, Dey and Chang 1992).

use std::f64::consts::TAU;
use std::ops::Range;

use super::exact::Noise;
use super::grid::{self, Grid};
use super::mixture::squared;
use super::{Found, Source};
use crate::error::ensure;
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::{self, Watch, pieces};
use crate::{Error, Result, kernels, linalg};

/// A leverage this near one is one.
const ROUNDING: f64 = 1e-10;
/// The posterior's grid serves a row if its end nodes hold less than this log share of the row's integral.
const NEGLIGIBLE: f64 = -20.0;

/// Each row's log predictive density; NaN for a row of weight zero.
pub(super) fn of_model(found: &Found, data: &Data, watch: &Watch) -> Result<Vec<f64>> {
    let Source::Exact(_, noise, priors) = &found.source else { unreachable!("the caller requires an exact posterior") };
    let mut residuals = data.target().to_vec();
    kernels::add_scaled(&mut residuals, -1.0, &found.mixture.predictor(data.matrix()));
    watch.expect(data.rows());
    let work = data.rows() * (data.columns() + 500);
    let tiles = threads::map(work, pieces(0..data.rows(), found.tile_rows()), |rows| {
        watch.advance(rows.len())?;
        of_tile(found, (noise, priors), data, rows, &residuals)
    });
    Ok(tiles.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

fn of_tile(
    found: &Found,
    (noise, priors): (&Noise, &Resolved),
    data: &Data,
    rows: Range<usize>,
    residuals: &[f64],
) -> Result<Vec<f64>> {
    let (mixture, axes) = (&found.mixture, &found.mixture.axes);
    // `1 − h` and `e` are their limits as σ falls to zero, plus these terms, so that neither is a small difference.
    let term = |k: usize, t: f64| if axes.data[k] > 0.0 { axes.variance(k, t) / axes.data[k] } else { 0.0 };
    let loadings = mixture.of_rows(data.matrix(), rows.clone()).loadings;
    let slacks =
        linalg::product(squared(&loadings).as_ref(), mixture.at_nodes(|k, t| axes.prior[k] * term(k, t)).as_ref());
    let misses = linalg::product(loadings.as_ref(), mixture.at_nodes(|k, t| axes.pull[k] * term(k, t)).as_ref());
    let of_row = |(i, row): (usize, usize)| {
        if data.repeats(row) == 0.0 {
            return Ok(f64::NAN);
        }
        let weight = data.prior_weight(row) / (mixture.sigma * mixture.sigma);
        let (mut least_slack, mut most_slack, mut least_miss) = (1.0, 1.0, residuals[row]);
        for k in axes.seen() {
            let leverage = weight * loadings[(i, k)].powi(2) / axes.data[k];
            least_slack -= leverage;
            most_slack -= if k < axes.unbounded { leverage } else { 0.0 };
            least_miss += loadings[(i, k)] * (mixture.average[k] - axes.pull[k] / axes.data[k]);
        }
        if least_slack.abs() < ROUNDING {
            (least_slack, least_miss) = (0.0, 0.0);
        }
        ensure!(
            most_slack > ROUNDING && mixture.nodes.tail > 1.0,
            Model,
            "without row {row} (counting from 0) the posterior would be improper, or nearly so, and could not predict \
             it; use proper priors"
        );
        let surprise = |t: f64, slack: f64, miss: f64| {
            let (slack, miss) = (least_slack + weight * slack, least_miss + miss);
            0.5 * (t * weight * miss * miss / slack - (t * weight * slack / TAU).ln())
        };
        let at_node = |node: usize| surprise(mixture.nodes.precisions[node], slacks[(i, node)], misses[(i, node)]);
        let Some(grid) = &noise.grid else { return Ok(-at_node(0)) };
        let terms: Vec<f64> = grid.nodes.iter().enumerate().map(|(node, (_, share))| share + at_node(node)).collect();
        let mut total = grid::log_sum(terms.iter().copied());
        let is_covered = terms[0].max(terms[terms.len() - 1]) < total + NEGLIGIBLE && mixture.nodes.tail > 2.0;
        if !(is_covered && grid::unevenness(&terms) < 1e-4) {
            // Without an outlier, σ can lie where the whole posterior has no nodes.
            let log_density = |x: f64| {
                let t = (-2.0 * x).exp();
                let slack = axes.seen().map(|k| loadings[(i, k)].powi(2) * axes.prior[k] * term(k, t)).sum();
                let miss = axes.seen().map(|k| loadings[(i, k)] * axes.pull[k] * term(k, t)).sum();
                noise.log_density(x, mixture.sigma, axes, priors) + surprise(t, slack, miss)
            };
            let own = Grid::new(&log_density, &grid::peaks(&log_density), 0.0).map_err(|_| {
                let cause = "without one of the rows the others are fitted exactly, and the posterior is improper";
                Error::Model(format!("{cause}; give `sigma` a value, or an InverseGamma prior"))
            })?;
            total = own.log_integral - grid.log_integral;
        }
        Ok(-total)
    };
    rows.enumerate().map(of_row).collect()
}
