//! Metropolis-Hastings with proposals that do not depend on the state (Tierney 1994): a proposal of importance weight
//! `w′` replaces a state of weight `w` with chance `min(1, w′/w)`. So a batch is scored in one matrix product, with
//! no gradients, and the chain's stationary distribution is the posterior itself.

use faer::Mat;
use rand::RngExt;
use rand_distr::Exp1;

use super::pilot::Plan;
use super::proposal::{Batch, HEAVY_DF, Proposal};
use super::target::Target;
use super::whitening::{Root, Whitening};
use super::{Chain, Chains, Random, Run};
use crate::kernels::BATCH;
use crate::linalg::squared_row_lengths;
use crate::threads::Watch;
use crate::{Error, Marginal, Method, Result, Shape};

/// With more parameters, no proposal is near enough.
const MOST_PARAMETERS: usize = 300;
/// Draws that each chain discards. At the pilot's aim it repeats about one in ten.
const WARM_UP: usize = 32;
/// The most by which a variance may grow when Student-t priors are taken away.
const MOST_WIDENING: f64 = 4.0;
/// A run is given up if its repeats make an effective draw take more kept draws than this.
const MOST_REPETITION: f64 = 2.5;

/// The draws, unless the priors, the pilot or the run itself show that this sampler does not suit the posterior.
pub(super) fn attempt(target: &Target<'_>, whitening: &Whitening, run: &Run, watch: &Watch) -> Result<Option<Chains>> {
    let Root::Dense(root) = &whitening.root else { return Ok(None) };
    if target.dimension > MOST_PARAMETERS || !has_light_tails(target, root, watch)? {
        return Ok(None);
    }
    let Some(laplace) = Proposal::new(whitening.centre.clone(), root.clone()) else { return Ok(None) };
    let Some(plan) = Plan::find(target, laplace, run, watch)? else { return Ok(None) };
    sample(target, &plan, run, watch)
}

fn sample(target: &Target<'_>, plan: &Plan, run: &Run, watch: &Watch) -> Result<Option<Chains>> {
    watch.expect(run.chains * run.draws);
    let work = target.cost().saturating_mul(plan.steps * run.draws);
    let (chains, repetitions): (Vec<_>, Vec<_>) =
        run.each_chain(work, |_, random| walk(target, plan, run, random, watch))?.into_iter().unzip();
    let is_sound = repetitions.iter().all(|&repetition| repetition <= MOST_REPETITION);
    Ok(is_sound.then(|| Chains { sampler: Method::Independence, extras: Vec::new(), chains }))
}

/// Whether the posterior's tails are lighter than the proposal's, which no pilot can show.
fn has_light_tails(target: &Target<'_>, root: &Mat<f64>, watch: &Watch) -> Result<bool> {
    // An unknown scale gives the coefficients the tails of a Student-t, with the rows' degrees of freedom.
    if target.scale_index().is_some() && target.data.observations < target.dimension as f64 + HEAVY_DF {
        return Ok(false);
    }
    if target.priors.all(Shape::is_log_concave) {
        return Ok(true);
    }
    // A log-concave density that integrates has exponential tails, so the rest must manage without Student-t priors.
    // Near separation it does so only far out, which shows in a much wider Laplace approximation.
    let mut rest = target.priors.clone();
    let priors = rest.columns.iter_mut().chain([&mut rest.intercept]);
    priors.filter(|prior| !prior.shape.is_log_concave()).for_each(|prior| *prior = Marginal::FLAT);
    rest.intercept_shift = rest.intercept_shift.filter(|_| !rest.intercept.is_flat());
    match Target::new(target.data, &rest, watch).and_then(|rest| Whitening::of(&rest, watch)) {
        Ok(Whitening { root: Root::Dense(wider), .. }) => {
            let mut variances = squared_row_lengths(&wider).into_iter().zip(squared_row_lengths(root));
            Ok(variances.all(|(without, with)| without <= MOST_WIDENING * with))
        }
        Err(Error::Interrupted) => Err(Error::Interrupted),
        _ => Ok(false),
    }
}

/// One chain, and the mean length of the run of equal draws that a draw is in.
fn walk(target: &Target<'_>, plan: &Plan, run: &Run, mut random: Random, watch: &Watch) -> Result<(Chain, f64)> {
    let (mut batch, mut space) = (Batch::new(target.dimension), target.workspace());
    let mut chain = Chain::new(run, target.data.columns(), 0);
    let (mut position, mut log_weight) = (vec![0.0; target.dimension], f64::NEG_INFINITY);
    let (mut next, mut reported, mut repeats, mut squares) = (BATCH, WARM_UP, 0, 0);
    for draw in 0..WARM_UP + run.draws {
        for _ in 0..plan.steps {
            if next == BATCH {
                watch.advance(draw.saturating_sub(reported))?;
                plan.proposal.fill(&mut batch, target, &mut random, &mut space);
                (next, reported) = (0, reported.max(draw));
            }
            if log_weight - batch.log_weights[next] < random.sample(Exp1) {
                position.copy_from_slice(batch.positions.col_as_slice(next));
                (log_weight, repeats) = (batch.log_weights[next], 0);
            }
            next += 1;
        }
        if draw >= WARM_UP {
            target.keep(&position, &mut chain, &mut space);
            squares += 2 * repeats + 1;
        }
        repeats += 1;
    }
    watch.advance(WARM_UP + run.draws - reported)?;
    Ok((chain, squares as f64 / run.draws as f64))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Data;
    use crate::prior::Resolved;
    use crate::{Design, Family, ModelSettings, Priors};

    #[test]
    fn a_run_that_sticks_is_given_up() {
        let settings = ModelSettings { family: Family::Poisson, ..ModelSettings::default() };
        let data = Data::new(Design::new(2), vec![40.0, 60.0].into(), settings).unwrap();
        let (priors, watch) = (Resolved::new(&data, &Priors::default(), &Watch::default()).unwrap(), Watch::default());
        let target = Target::new(&data, &priors, &watch).unwrap();
        // The posterior is near N(ln 50, 0.1²).
        let is_kept = |shift: f64| {
            let proposal = Proposal::new(vec![50f64.ln() + shift], Mat::full(1, 1, 0.1)).unwrap();
            let run = Run { chains: 2, draws: 500, seed: 0 };
            sample(&target, &Plan { proposal, steps: 2 }, &run, &watch).unwrap().is_some()
        };
        assert!(is_kept(0.0) && !is_kept(0.4));
    }
}
