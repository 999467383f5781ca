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
use crate::{Family, Link, Method, Result};

/// Sweeps that are thrown away.
const WARM_UP: usize = 500;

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
    let sweeps = sweeps_a_draw(family, &mixture);
    watch.expect(run.chains * (WARM_UP + sweeps * run.draws));
    let work = (columns.selection.cost() + 1000).saturating_mul(WARM_UP + run.draws);
    let chains = run.each_chain(work, |_, mut random| {
        let start = start(data, &mixture, &mut random);
        let mut sweeper = Sweeper::new(&columns, &mixture, form.clone(), start, watch)?;
        for sweep in 0..WARM_UP {
            sweeper.sweep(&mut random)?;
            sweeper.adapt(sweep)?;
        }
        let mut chain = Chain::new(run, data.columns(), extras.len());
        for _ in 0..run.draws {
            (0..sweeps).try_for_each(|_| sweeper.sweep(&mut random))?;
            let State { theta, scales, .. } = &sweeper.state;
            let learned = scales.shared.iter().flat_map(|shared| [shared.global, shared.slab]);
            let (coef, intercept) = mixture.split(theta);
            chain.push(coef, intercept, scales.noise, &Vec::from_iter(learned.filter(|it| it.is_finite())));
        }
        Ok(chain)
    })?;
    Ok(Chains { sampler: Method::Gibbs, extras, chains })
}

/// A horseshoe's scales take several sweeps to forget, and more through Pólya-Gamma weights.
fn sweeps_a_draw(family: Family, mixture: &Mixture<'_>) -> usize {
    match family {
        _ if !(0..mixture.priors.groups.len()).any(|group| mixture.is_horseshoe(group)) => 1,
        Family::Gaussian => 2,
        _ => 6,
    }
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
