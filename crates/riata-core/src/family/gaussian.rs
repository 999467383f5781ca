//! `d = (y − η)²`

use super::RowTerms;

pub(super) fn evaluate(response: &[f64], predictor: &[f64], out: RowTerms<'_>) {
    for (((deviance, score), y), eta) in out.deviance.iter_mut().zip(out.score).zip(response).zip(predictor) {
        *score = y - eta;
        *deviance = *score * *score;
    }
    out.curvature.fill(1.0);
}
