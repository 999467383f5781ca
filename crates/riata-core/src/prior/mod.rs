//! Priors: as users write them ([`Priors`]), and checked, completed and in the solvers' units ([`Resolved`]).

mod block;
mod bridge;
mod density;
mod draw;
mod group;
mod marginal;
mod moments;
mod predictive;
mod propriety;
mod resolved;
mod scale;
mod written;

pub(crate) use block::Block;
pub use bridge::EquivalentPenalty;
pub(crate) use draw::gamma;
pub use group::{Group, Horseshoe, Hyperprior};
pub use marginal::{Marginal, Shape};
pub(crate) use moments::{Runaway, Tail, Tails};
pub(crate) use predictive::simulate;
pub use predictive::{PriorPredictive, PriorPredictiveSettings};
pub use resolved::PriorsInUse;
pub(crate) use resolved::Resolved;
pub use scale::ScalePrior;
pub use written::{Distribution, Per, Prior, Priors};

/// A normalised log density at a point.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LogDensity {
    pub value: f64,
    /// Its derivative; at a kink, the mean of the two.
    pub slope: f64,
    /// Minus its second derivative.
    pub curvature: f64,
}
