//! Whether a Laplace approximation can be trusted, from the ratios of the true posterior to it at its own draws (Yao,
//! Vehtari, Simpson and Gelman 2018).

use faer::Mat;
use serde::Serialize;

use super::draws::BATCH;
use super::grid::log_sum;
use super::likelihood::family_at;
use super::scale::ScalePosterior;
use super::{Form, Found, Method, Posterior, Source, pareto};
use crate::design::Rows;
use crate::family::RowTerms;
use crate::model::Data;
use crate::sampling::{Random, Run};
use crate::threads::{self, Watch, pieces};
use crate::{Result, kernels, linalg};

const BATCHES: usize = 16;
/// Under this efficiency the approximation is in the wrong place, or of the wrong shape.
const LEAST_EFFICIENCY: f64 = 0.3;
/// Over this efficiency the ratios are so nearly equal that the shape of their tail says nothing.
const NEARLY_EXACT: f64 = 0.98;

/// How near a Laplace approximation is to the true posterior.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ImportanceCheck {
    /// The shape of the tail of the ratios: good under 0.5, and bad over 0.7.
    pub pareto_k: f64,
    /// The ratios' effective sample size as a share of the draws; 1 if the approximation is exact.
    pub efficiency: f64,
    /// Whether `pareto_k` is at most 0.7 and `efficiency` at least 0.3, or else `efficiency` is over 0.98.
    pub trusted: bool,
}

impl ImportanceCheck {
    /// What to warn of if the approximation cannot be trusted.
    pub fn warning(&self) -> Option<String> {
        (!self.trusted).then(|| {
            format!(
                "the Laplace approximation is poor (Pareto k {:.2}, efficiency {:.0}%): the posterior is skewed or has \
                 heavy tails, so its intervals and predictions may be far off. The `method` \"auto\" samples \
                 the true posterior",
                self.pareto_k,
                100.0 * self.efficiency
            )
        })
    }
}

impl Posterior {
    /// For a Laplace approximation, how near it is. The first call evaluates the likelihood at 2,000 draws, so there is
    /// no check if that would take a pass over streamed rows.
    pub fn check(&self) -> Result<Option<ImportanceCheck>> {
        if self.models.iter().any(|model| model.data().needs_passes()) {
            return Ok(None);
        }
        if let (Form::Formulas(found), Method::Laplace, None) = (&self.form, self.method, self.check.get()) {
            self.require_rows("check")?;
            let (found, run) = (found.clone(), self.run);
            let check = self
                .watched(&self.models[0])
                .answer_from_sums(BATCHES * BATCH, move |data, watch| check(&found, data, run, watch))?;
            self.check.get_or_init(|| check);
        }
        Ok(self.check.get().copied())
    }
}

fn check(found: &Found, data: &Data, run: Run, watch: &Watch) -> Result<ImportanceCheck> {
    watch.expect(BATCHES * data.rows());
    let work = BATCHES * BATCH * data.rows() * (data.columns() + 16);
    let batches = threads::map(work, 0..BATCHES, |index| log_ratios(found, data, run.stream(index), watch));
    let ratios = batches.into_iter().collect::<Result<Vec<_>>>()?.concat();
    let [sum, squares] = [1.0, 2.0].map(|power| log_sum(ratios.iter().map(|ratio| power * ratio)));
    let (pareto_k, efficiency) =
        (pareto::smooth(&mut ratios.clone(), 1.0), (2.0 * sum - squares).exp() / ratios.len() as f64);
    let trusted = (pareto_k <= pareto::LARGEST_K && efficiency >= LEAST_EFFICIENCY) || efficiency > NEARLY_EXACT;
    Ok(ImportanceCheck { pareto_k, efficiency, trusted })
}

/// For one batch of draws, up to a constant.
fn log_ratios(found: &Found, data: &Data, random: Random, watch: &Watch) -> Result<Vec<f64>> {
    let Source::Laplace(Some(likelihood), priors) = &found.source else {
        unreachable!("the caller requires an approximation")
    };
    let (batch, mut deviances) = (found.batch(random, BATCH), [0.0; BATCH]);
    for rows in pieces(0..data.rows(), found.tile_rows()) {
        watch.advance(rows.len())?;
        let tile = found.mixture.units.rows(data.matrix(), Rows::Range(rows.start, rows.end), None);
        let mut predictors =
            Mat::from_fn(rows.len(), BATCH, |i, _| data.offset().map_or(0.0, |offset| offset[rows.start + i]));
        linalg::add_product(predictors.as_mut(), 1.0, tile.as_ref(), batch.coefficients.as_ref());
        let [mut deviance, mut score, mut curvature] = [(); 3].map(|()| vec![0.0; rows.len()]);
        for (draw, sum) in deviances.iter_mut().enumerate() {
            let out = RowTerms { deviance: &mut deviance, score: &mut score, curvature: &mut curvature };
            let family = family_at(data.family(), batch.scales[draw]);
            family.evaluate(&data.response[rows.clone()], predictors.col_as_slice(draw), out);
            data.weights().inspect(|weights| kernels::weigh(&mut deviance, &weights[rows.clone()]));
            *sum += kernels::sum(&deviance);
        }
    }
    let of_draw = |draw: usize| {
        let scale = batch.scales[draw];
        let of_scale = match found.scale {
            ScalePosterior::LogNormal { median, spread } => scale.ln() + 0.5 * ((scale / median).ln() / spread).powi(2),
            _ => 0.0,
        };
        let joint = likelihood.at(scale, deviances[draw])
            + super::likelihood::log_prior(priors, batch.coefficients.col_as_slice(draw), scale);
        (joint + 0.5 * batch.squares[draw] + of_scale).max(f64::NEG_INFINITY)
    };
    Ok((0..BATCH).map(of_draw).collect())
}
