//! The No-U-Turn sampler (Hoffman and Gelman 2014) in whitened coordinates. This is the only file that knows `nuts-rs`.

use std::collections::HashMap;

use nuts_rs::{Chain as _, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::target::{Target, Workspace};
use super::whitening::{Root, Whitening};
use super::{Chain, Chains, Random, Run};
use crate::model::Data;
use crate::prior::Resolved;
use crate::threads::Watch;
use crate::{Error, Method, Result, Shape};

/// How many starts a chain tries, each half as far from the centre as the last.
const STARTS: i32 = 40;

pub(crate) fn sample(data: &Data, priors: &Resolved, run: &Run, watch: &Watch) -> Result<Chains> {
    let target = Target::new(data, priors, watch)?;
    sample_in(&target, &Whitening::of(&target, watch)?, run, watch)
}

pub(super) fn sample_in(target: &Target<'_>, whitening: &Whitening, run: &Run, watch: &Watch) -> Result<Chains> {
    let settings = settings(target, whitening, run);
    let (warm_up, extras) = (settings.num_tune as usize, target.priors.learned_names(target.data));
    watch.expect(run.chains * (warm_up + run.draws));
    let chain = |index: usize, mut random: Random| {
        let zeros = || vec![0.0; target.dimension];
        let (mut position, mut space) = (zeros(), target.workspace());
        let density =
            Density { target, whitening, watch, position: zeros(), gradient: zeros(), space: target.workspace() };
        let failed = |cause: &dyn std::fmt::Display| {
            let message = format!("NUTS failed ({cause}); use narrower priors, or rescale the response");
            watch.check().err().unwrap_or(Error::Convergence(message))
        };
        let mut sampler =
            settings.new_chain(index as u64, CpuMath::new(density), &mut random).map_err(|cause| failed(&cause))?;
        let mut starts = (0..STARTS).map(|attempt| {
            let start = (0..target.dimension).map(|_| 0.5f64.powi(attempt) * random.sample::<f64, _>(StandardNormal));
            start.collect::<Vec<f64>>()
        });
        if !starts.any(|start| sampler.set_position(&start).is_ok()) {
            return Err(failed(&"the posterior density is not finite at any start"));
        }
        let mut chain = Chain::new(run, target.data.columns(), extras.len());
        let mut next_size = f64::NAN;
        for step in 0..warm_up + run.draws {
            let (z, progress) = sampler.draw().map_err(|cause| failed(&cause))?;
            // The size that comes with a draw has been jittered for the next one.
            let step_size = std::mem::replace(&mut next_size, progress.step_size);
            if step >= warm_up {
                whitening.place(&z, &mut position);
                target.keep(&position, &mut chain, &mut space);
                chain.divergences += usize::from(progress.diverging);
                let (diverging, steps) = (progress.diverging, progress.num_steps);
                chain.transitions.push(super::Transition { diverging, step_size, steps });
            }
            watch.advance(1)?;
        }
        Ok(chain)
    };
    let chains = run.each_chain(target.cost().saturating_mul(8 * (warm_up + run.draws)), chain)?;
    Ok(Chains { sampler: Method::Nuts, extras, chains })
}

fn settings(target: &Target<'_>, whitening: &Whitening, run: &Run) -> DiagNutsSettings {
    let priors = target.priors;
    let is_whitened = matches!(whitening.root, Root::Dense(_));
    // Curvature that changes from place to place needs shorter steps, and longer to learn them.
    let (num_tune, target_accept) = if !priors.groups.is_empty() {
        (800, 0.95)
    } else if is_whitened && priors.all(Shape::is_log_concave) {
        (300, 0.8)
    } else {
        (600, 0.9)
    };
    let mut settings = DiagNutsSettings { num_tune, num_draws: run.draws as u64, ..DiagNutsSettings::default() };
    settings.adapt_options.step_size_settings.target_accept = target_accept;
    settings
}

struct Density<'a> {
    target: &'a Target<'a>,
    whitening: &'a Whitening,
    watch: &'a Watch,
    position: Vec<f64>,
    gradient: Vec<f64>,
    space: Workspace,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the posterior density overflowed")]
    Overflow,
    #[error("interrupted")]
    Interrupted,
}

impl LogpError for Refusal {
    /// An overflow counts as a divergence.
    fn is_recoverable(&self) -> bool {
        matches!(self, Self::Overflow)
    }
}

impl HasDims for Density<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.target.dimension as u64)])
    }
}

impl CpuLogpFunc for Density<'_> {
    type LogpError = Refusal;
    type FlowParameters = ();
    type ExpandedVector = ();

    fn dim(&self) -> usize {
        self.target.dimension
    }

    fn logp(&mut self, z: &[f64], gradient: &mut [f64]) -> Result<f64, Refusal> {
        self.watch.check().map_err(|_| Refusal::Interrupted)?;
        self.whitening.place(z, &mut self.position);
        let value = self.target.log_density(&self.position, &mut self.gradient, &mut self.space);
        self.whitening.pull_back(&self.gradient, gradient);
        if (value + gradient.iter().sum::<f64>()).is_finite() { Ok(value) } else { Err(Refusal::Overflow) }
    }

    fn expand_vector<R: rand::Rng + ?Sized>(&mut self, _: &mut R, _: &[f64]) -> Result<(), CpuMathError> {
        Ok(())
    }
}
