//! Losses of many candidates at once. Lanes run across the candidates, so no sum crosses lanes, and with no
//! derivatives to find, a row costs one `exp`.

use faer::Mat;
use pulp::{Simd, with_simd};

use super::{Math, arch};

/// How many candidates are scored together.
pub const BATCH: usize = 64;

/// Fewer than 1024 rows, with their linear predictors.
#[derive(Clone, Copy)]
pub struct Candidates<'a> {
    /// A row for each candidate and a column for each row of data, less its offset.
    pub predictors: &'a Mat<f64>,
    pub response: &'a [f64],
    pub weights: &'a [f64],
    pub offset: &'a [f64],
}

/// `losses += Σ w·(ln(1 + exp η) − y·η)`
#[with_simd(add_logistic_losses = arch())]
#[inline(always)]
pub fn add_logistic_losses_with<'a, S: Simd>(_simd: S, losses: &'a mut [f64; BATCH], rows: Candidates<'a>) {
    if S::IS_SCALAR { logistic(Math::<false>, losses, rows) } else { logistic(Math::<true>, losses, rows) }
}

#[inline(always)]
fn logistic<const FUSED: bool>(math: Math<FUSED>, losses: &mut [f64; BATCH], rows: Candidates<'_>) {
    // Each factor is at most two, so rows of weight one share a single logarithm.
    let mut products = [1.0; BATCH];
    for (row, ((&y, &weight), &offset)) in rows.response.iter().zip(rows.weights).zip(rows.offset).enumerate() {
        let predictors = &rows.predictors.col_as_slice(row)[..BATCH];
        let linear = |eta: f64| eta * if eta > 0.0 { 1.0 - y } else { -y };
        if weight == 1.0 {
            for k in 0..BATCH {
                let eta = predictors[k] + offset;
                products[k] *= 1.0 + math.exp(-eta.abs()).0;
                losses[k] += linear(eta);
            }
        } else {
            for k in 0..BATCH {
                let eta = predictors[k] + offset;
                losses[k] += weight * (linear(eta) + math.ln_1p_of_fraction(math.exp(-eta.abs()).0));
            }
        }
    }
    for k in 0..BATCH {
        losses[k] += math.ln(products[k]);
    }
}

/// `losses += Σ w·d/2` for Poisson counts.
#[with_simd(add_poisson_losses = arch())]
#[inline(always)]
pub fn add_poisson_losses_with<'a, S: Simd>(_simd: S, losses: &'a mut [f64; BATCH], rows: Candidates<'a>) {
    if S::IS_SCALAR { poisson(Math::<false>, losses, rows) } else { poisson(Math::<true>, losses, rows) }
}

#[inline(always)]
fn poisson<const FUSED: bool>(math: Math<FUSED>, losses: &mut [f64; BATCH], rows: Candidates<'_>) {
    for (row, ((&y, &weight), &offset)) in rows.response.iter().zip(rows.weights).zip(rows.offset).enumerate() {
        let predictors = &rows.predictors.col_as_slice(row)[..BATCH];
        if y > 0.0 {
            // Working from ln(μ/y) keeps the digits when counts are huge.
            let shift = offset - math.ln(y);
            for k in 0..BATCH {
                let log_ratio = predictors[k] + shift;
                losses[k] += weight * y * (math.exp(log_ratio).1 - log_ratio);
            }
        } else {
            for k in 0..BATCH {
                losses[k] += weight * math.exp(predictors[k] + offset).0;
            }
        }
    }
}
