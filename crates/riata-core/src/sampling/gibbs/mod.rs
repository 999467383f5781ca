//! Gibbs sampling of any family under priors that are scale mixtures of normals.
//!
//! Given Pólya-Gamma weights (Polson, Scott and Windle 2013) and the mixtures' variances, the coefficients are normal.
//! Learned scales and σ are drawn with the coefficients integrated out (Johndrow, Orenstein and Bhattacharya 2020).

mod billiards;
mod births;
#[cfg(test)]
mod joint_test;
mod likelihood;
mod logistic;
mod mixture;
mod moves;
mod residuals;
mod slice;
mod sweep;
mod tall;
mod trajectory;
mod wide;

use likelihood::Columns;
pub(super) use logistic::is_conjugate;
use mixture::{Mixture, Scales, Shared, State};
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use sweep::{Form, Sweeper};

use super::chains::have_mixed;
use super::{Chain, Chains, Random, Run};
use crate::memory::require_memory;
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::{self, Watch};
use crate::{Family, Method, Result};

/// Sweeps that are thrown away.
const WARM_UP: usize = 500;
/// Chains that have not mixed are doubled in length, up to this many sweeps a draw.
const MOST_SWEEPS: usize = 64;
/// Nor are they doubled past this many multiply-adds, which take a processor a minute or two.
const MOST_WORK: f64 = 1e12;
/// Shorter chains say too little of their mixing.
const LEAST_JUDGED: usize = 100;

/// Runs the chains. The posterior must be proper.
pub(crate) fn sample(data: &Data, priors: &Resolved, run: &Run, watch: &Watch) -> Result<Chains> {
    let (side, chains) = (data.rows().min(data.columns()), run.chains);
    let job = format_args!("Gibbs sampling of {} rows and {} columns in {chains} chains", data.rows(), data.columns());
    let of_a_chain = 3 * side * side + 4 * (data.rows() + data.columns());
    require_memory([side * data.columns() + chains * of_a_chain], job, "use fewer `chains`, or `method` \"nuts\"")?;
    let (columns, mixture) = (Columns::new(data), Mixture::new(data, priors));
    let (form, extras) = (Form::new(&columns, &mixture, watch)?, priors.learned_names(data));
    let (mut sweeps, cost) = (sweeps_a_draw(data.family(), &mixture), cost_of_a_sweep(data));
    watch.expect(run.chains * (WARM_UP + sweeps * run.draws));
    let work = (cost * (WARM_UP + run.draws) as f64) as usize;
    let mut walkers = run.each_chain(work, |_, mut random| {
        let start = start(data, &mixture, &mut random);
        let mut sweeper = Sweeper::new(&columns, &mixture, form.clone(), start, watch)?;
        for sweep in 0..WARM_UP {
            sweeper.sweep(&mut random)?;
            sweeper.adapt(sweep)?;
        }
        Ok((sweeper, random))
    })?;
    let mut chains = Vec::from_iter((0..run.chains).map(|_| Chain::new(run, data.columns(), extras.len())));
    loop {
        let outcomes = threads::map(work, walkers.iter_mut().zip(&mut chains), |((sweeper, random), chain)| {
            for _ in chain.matrix().ncols()..run.draws {
                (0..sweeps).try_for_each(|_| sweeper.sweep(random))?;
                let State { theta, scales, .. } = &sweeper.state;
                let learned = scales.shared.iter().flat_map(|shared| [shared.global, shared.slab]);
                let (coef, intercept) = mixture.split(theta);
                chain.push(coef, intercept, scales.noise, &Vec::from_iter(learned.filter(|it| it.is_finite())));
            }
            Ok(())
        });
        outcomes.into_iter().collect::<Result<()>>()?;
        sweeps *= 2;
        let can_double = sweeps <= MOST_SWEEPS && cost * (sweeps * run.chains * run.draws) as f64 <= MOST_WORK;
        if !can_double || run.draws < LEAST_JUDGED || have_mixed(&chains, data, run, watch)? {
            return Ok(Chains { sampler: Method::Gibbs, extras, chains });
        }
        chains.iter_mut().for_each(Chain::thin);
        watch.expect(run.chains * sweeps * (run.draws / 2));
    }
}

/// Roughly, in multiply-adds.
pub(super) fn cost_of_a_sweep(data: &Data) -> f64 {
    let (rows, size) = (data.rows() as f64, (data.columns() + 1) as f64);
    let side = rows.min(size);
    let passes = if data.family() == Family::Gaussian && rows >= size { 0.0 } else { rows * (size * side + 2000.0) };
    passes + 10.0 * side.powi(3) + 1000.0 * size
}

/// A horseshoe's scales take several sweeps to forget, and more through Pólya-Gamma weights.
fn sweeps_a_draw(family: Family, mixture: &Mixture<'_>) -> usize {
    match family {
        _ if !(0..mixture.priors.groups.len()).any(|group| mixture.is_horseshoe(group)) => 1,
        Family::Gaussian => 2,
        _ => 4,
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

fn accepts(log_odds: f64, random: &mut Random) -> bool {
    log_odds > -random.sample::<f64, _>(Exp1)
}

/// `0..count`, in either order.
fn ordered(count: usize, is_reversed: bool) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| if is_reversed { count - 1 - index } else { index })
}
