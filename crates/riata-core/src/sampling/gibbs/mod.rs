//! Gibbs sampling of Gaussian, logistic and negative binomial models under priors that are scale mixtures of normals.
//!
//! Given Pólya-Gamma weights (Polson, Scott and Windle 2013) and the mixtures' variances, the coefficients are normal.
//! Learned scales and σ are drawn with the coefficients integrated out (Johndrow, Orenstein and Bhattacharya 2020).

mod births;
#[cfg(test)]
mod joint_test;
mod likelihood;
mod mixture;
mod moves;
mod slice;
mod sweep;
mod tall;
mod trajectory;
mod wide;

use likelihood::Columns;
use mixture::{Mixture, Scales, Shared, State};
use rand::RngExt;
use rand_distr::StandardNormal;
use sweep::{Form, Sweeper};

use super::{Chain, Chains, Random, Run};
use crate::error::ensure;
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Family, Link, Result};

/// Draws that are thrown away.
const WARM_UP: usize = 300;
/// Sweeps for each draw under a horseshoe, whose scales take several to forget.
const HORSESHOE_SWEEPS: usize = 3;

/// Whether the family's likelihood is Gaussian, or is so given Pólya-Gamma weights.
pub(crate) fn suits(family: Family) -> bool {
    matches!(family, Family::Gaussian | Family::Binomial(Link::Logit) | Family::NegativeBinomial(_))
}

/// Runs the chains. The posterior must be proper.
pub(crate) fn sample(data: &Data, priors: &Resolved, run: &Run, watch: &Watch) -> Result<Chains> {
    let family = data.family();
    ensure!(
        suits(family),
        Model,
        "method \"gibbs\" is for gaussian, logistic and negative binomial models, and this one is {} with the {} link; \
         use \"auto\" or \"nuts\"",
        family.name(),
        family.link_name()
    );
    let (columns, mixture) = (Columns::new(data), Mixture::new(data, priors));
    let (form, extras) = (Form::new(&columns, &mixture, watch)?, priors.learned_names(data));
    let sweeps = if (0..priors.groups.len()).any(|group| mixture.is_horseshoe(group)) { HORSESHOE_SWEEPS } else { 1 };
    watch.expect(run.chains * (WARM_UP + run.draws));
    let work = (columns.selection.cost() + 1000).saturating_mul(WARM_UP + run.draws);
    let chains = run.each_chain(work, |_, mut random| {
        let start = start(data, &mixture, &mut random);
        let mut sweeper = Sweeper::new(&columns, &mixture, form.clone(), start, watch)?;
        let mut chain = Chain::new(run, data.columns(), extras.len());
        for draw in 0..WARM_UP + run.draws {
            for sweep in draw * sweeps..(draw + 1) * sweeps {
                sweeper.sweep(&mut random)?;
                if draw < WARM_UP {
                    sweeper.adapt(sweep)?;
                }
            }
            if draw >= WARM_UP {
                let State { theta, scales, .. } = &sweeper.state;
                let learned = scales.shared.iter().flat_map(|shared| [shared.global, shared.slab]);
                let (coef, intercept) = mixture.split(theta);
                chain.push(coef, intercept, scales.noise, &Vec::from_iter(learned.filter(|it| it.is_finite())));
            }
            watch.advance(1)?;
        }
        Ok(chain)
    })?;
    Ok(Chains { sampler: "gibbs", extras, chains })
}

/// The null model, with scales that differ from chain to chain.
fn start(data: &Data, mixture: &Mixture<'_>, random: &mut Random) -> State {
    let (priors, (centre, spread)) = (mixture.priors, mixture.priors.null);
    let mut about = |size: f64| size * random.random_range(-1.0..1.0_f64).exp();
    let mut theta = vec![0.0; data.columns()];
    theta.extend(data.settings.intercept.then_some(centre));
    let mean_weight = if data.family() == Family::Gaussian { data.total_weight / data.observations } else { 1.0 };
    let noise = priors.scale.known().unwrap_or_else(|| about(spread * mean_weight.sqrt()));
    let shared = priors.groups.iter().map(|group| Shared {
        global: about(group.hyperprior.global().typical()),
        slab: group.hyperprior.slab().map_or(f64::INFINITY, |slab| about(slab.typical())),
    });
    State { local: vec![1.0; theta.len()], theta, scales: Scales { noise, shared: shared.collect() } }
}

fn normals(count: usize, random: &mut Random) -> Vec<f64> {
    (0..count).map(|_| random.sample(StandardNormal)).collect()
}
