//! One proximal Newton step: chooses the working set, and the inner solver that suits its shape.
//!
//! | Working set | Hessian | Solver |
//! | --- | --- | --- |
//! | dense, or small | explicit, kept while it serves | `active_set` |
//! | dense, wider than tall, with a ridge | n × n | `dual` |
//! | sparse and large | weighted columns | `descent` |

use super::column_store::ColumnStore;
use super::hessian::{self, WorkingHessian};
use super::newton::{Candidates, Point};
use super::penalty::Term;
use super::quadratic::{EXACT, Quadratic, strongest};
use super::row_kernel::RowKernel;
use super::sample::{RowState, Sample};
use super::{Solver, descent, dual};
use crate::threads::Watch;
use crate::{Result, kernels};

/// Columns within this share of their threshold join the working set, since many will soon cross it.
const NEAR: f64 = 0.97;
/// The most columns to factor when descent has stalled on them.
const MOST_FACTORED: usize = 6000;
/// Up to this many sparse columns, an explicit Hessian costs little and is exact.
const FEWEST_BY_DESCENT: usize = 200;
/// Unless the loss is quadratic, a second step always follows the first, so descent leaves that this much rougher.
const FIRST_SLACK: f64 = 30.0;
const MOST_SWEEPS: usize = 100_000;

/// Vectors are over the candidates.
pub(crate) struct Request<'a> {
    pub sample: &'a Sample<'a>,
    pub candidates: &'a Candidates<'a>,
    pub rows: &'a RowState,
    pub terms: &'a [Term],
    pub current: &'a [f64],
    /// Where to expand the loss: the current point, or a forecast.
    pub origin: &'a Point,
    /// How many steps came before this one at its strength.
    pub taken: usize,
    pub breach: f64,
    pub gap: f64,
    pub watch: &'a Watch,
}

/// Where the step ends.
pub(crate) struct Step {
    pub intercept: f64,
    pub coef: Vec<f64>,
    /// Whether it ends at the exact minimum of the expansion over all candidates.
    pub is_complete: bool,
}

impl Step {
    /// How much the objective falls from `point`, to first order in the loss.
    pub fn gain(&self, terms: &[Term], point: &Point) -> f64 {
        let slopes = point.gradient.iter().zip(&point.coef).zip(&self.coef).map(|((g, from), to)| g * (to - from));
        let slope = slopes.sum::<f64>() + point.intercept_gradient * (self.intercept - point.intercept);
        -(slope + Term::total_change(terms, &point.coef, &self.coef))
    }
}

/// The request's problem on a working set, with the intercept eliminated.
pub(super) struct Working<'a> {
    request: &'a Request<'a>,
    /// Positions among the candidates.
    slots: &'a [usize],
    terms: Vec<Term>,
    origin: Vec<f64>,
    gradient: Vec<f64>,
    means: &'a [f64],
}

impl<'a> Working<'a> {
    /// `means` are the columns' curvature-weighted means.
    pub fn new(request: &'a Request<'a>, slots: &'a [usize], means: &'a [f64]) -> Self {
        let Point { coef: origin, mut gradient, intercept_gradient, .. } = request.origin.restricted(slots);
        kernels::add_scaled(&mut gradient, -intercept_gradient, means);
        Self { request, slots, terms: slots.iter().map(|&slot| request.terms[slot]).collect(), origin, gradient, means }
    }

    /// The problem for a Hessian that is `factor` times too small.
    pub fn over(mut self, factor: f64) -> Self {
        self.gradient.iter_mut().for_each(|gradient| *gradient /= factor);
        for term in &mut self.terms {
            *term = Term { l1: term.l1 / factor, l2: term.l2 / factor, unit: term.unit * factor, ..*term };
        }
        self
    }

    pub fn quadratic(&self) -> Quadratic<'_> {
        let Request { breach, gap, .. } = *self.request;
        Quadratic { terms: &self.terms, origin: &self.origin, gradient: &self.gradient, breach, gap }
    }

    /// `mass` is the intercept's curvature.
    pub fn step_to(&self, target: &[f64], mass: f64, is_complete: bool) -> Step {
        let origin = self.request.origin;
        let mut coef = self.request.current.to_vec();
        let mut intercept = origin.intercept;
        for (j, &slot) in self.slots.iter().enumerate() {
            coef[slot] = target[j];
        }
        if self.request.sample.data.settings.intercept {
            let drift: f64 = (0..target.len()).map(|j| self.means[j] * (target[j] - self.origin[j])).sum();
            intercept -= origin.intercept_gradient / mass + drift;
        }
        Step { intercept, coef, is_complete }
    }
}

pub(crate) struct Stepper {
    solver: Solver,
    explicit: WorkingHessian,
    store: Option<ColumnStore>,
    kernel: Option<RowKernel>,
    was_explicit: bool,
    descent_stalled: bool,
    /// Whether to weigh the store's columns anew.
    store_is_stale: bool,
}

impl Stepper {
    pub fn new(sample: &Sample<'_>, solver: Solver) -> Self {
        let explicit = WorkingHessian::new(sample);
        Self {
            solver,
            explicit,
            store: None,
            kernel: None,
            was_explicit: false,
            descent_stalled: false,
            store_is_stale: false,
        }
    }

    /// The columns that should stay candidates, so that the explicit Hessian can be kept.
    pub fn kept_columns(&self) -> &[usize] {
        self.explicit.members()
    }

    /// Whether every column should be a candidate.
    pub fn takes_all(&self) -> bool {
        self.explicit.takes_all()
    }

    /// Whether the last step factored a Hessian that may be nearly singular.
    pub fn suspects_dependence(&self) -> bool {
        self.was_explicit && !self.explicit.is_clear()
    }

    /// How many times the last step's Hessian may overstate the rows' present curvature, and so understate a gain.
    pub fn staleness(&mut self, rows: &RowState) -> f64 {
        if self.was_explicit { self.explicit.staleness(rows) } else { 1.0 }
    }

    /// Notes that a better Hessian might have saved a pass over the candidates.
    pub fn charge(&mut self, candidates: &Candidates<'_>) {
        self.explicit.charge(candidates.selection.cost() + 16 * candidates.matrix.rows());
    }

    /// Hears what share of its step the line search took. Returns whether the next step will be damped more.
    pub fn adapt(&mut self, length: f64) -> bool {
        self.was_explicit && self.explicit.adapt(length)
    }

    /// Has the next step use a fresh Hessian. Returns whether that will change anything.
    pub fn distrust(&mut self) -> bool {
        self.store_is_stale = true;
        self.explicit.distrust()
    }

    pub fn step(&mut self, request: &Request<'_>) -> Result<Step> {
        let (mut moving, mut violators, mut near) = (Vec::new(), Vec::new(), Vec::new());
        for (slot, term) in request.terms.iter().enumerate() {
            let (b, gradient) = (request.current[slot], request.origin.gradient[slot]);
            if term.is_free(b) || b != request.origin.coef[slot] {
                moving.push(slot);
            } else if term.breach(b, gradient) > EXACT {
                violators.push((term.descent(b, gradient).abs(), slot));
            } else if (Term { l1: NEAR * term.l1, ..*term }).breach(b, gradient) > EXACT {
                near.push(slot);
            }
        }
        let (matrix, rows) = (request.candidates.matrix, request.sample.data.rows());
        let wanted = moving.len() + violators.len();
        let stored = |slot: &usize| matrix.stored(request.candidates.columns[*slot]);
        let values: usize = moving.iter().chain(violators.iter().map(|(_, slot)| slot)).map(stored).sum();
        let is_sparse = values * 8 < wanted * rows && moving.len() > FEWEST_BY_DESCENT && !self.explicit.takes_all();
        // With no penalty to make the problem well posed, descent would only stall.
        let is_penalised = || request.terms.iter().any(|term| term.l1 + term.l2 > 0.0);
        let descends = is_sparse && ((!self.descent_stalled && is_penalised()) || moving.len() > MOST_FACTORED);
        let ridged = moving.iter().filter(|&&slot| request.terms[slot].l2 > 0.0).count();

        let descends = descends || self.solver == Solver::Coordinate;
        self.was_explicit = !descends && 3 * ridged <= 4 * rows;
        if !self.was_explicit {
            let limit = 256.max(2 * moving.len());
            let is_complete = violators.len() <= limit;
            moving.extend(strongest(violators, limit).into_iter().chain(near.into_iter().take(limit)));
            moving.sort_unstable();
            return if descends {
                self.by_descent(request, &moving, values)
            } else {
                let kernel = self.kernel.get_or_insert_with(|| RowKernel::new(matrix.columns()));
                by_dual(request, &moving, is_complete, kernel)
            };
        }
        self.explicit.step(request, moving, violators, near)
    }

    fn by_descent(&mut self, request: &Request<'_>, slots: &[usize], values: usize) -> Result<Step> {
        let (sample, candidates) = (request.sample, request.candidates);
        let data = sample.data;
        let store = self.store.get_or_insert_with(|| ColumnStore::new(data.columns(), data.settings.intercept));
        // A first step is rough, so the weights of the last solution's final step serve it.
        let is_rough = request.taken == 0 && !data.family().is_quadratic();
        let is_stale = std::mem::take(&mut self.store_is_stale) || !is_rough;
        if !store.has_weights() || (is_stale && !data.family().is_quadratic()) {
            store.reweigh(&request.rows.curvature, sample.total);
        }
        let mass = store.mass();
        let members: Vec<usize> = slots.iter().map(|&slot| candidates.columns[slot]).collect();
        let view = store.view(candidates.matrix, &sample.scaling, &members);
        let means = view.means();
        let working = Working::new(request, slots, &means);
        // Descent gives way once it has spent what an explicit Hessian would have cost.
        let can_give_way = self.solver == Solver::Auto && slots.len() <= MOST_FACTORED;
        let patience = 100 + hessian::cost(values, slots.len(), data.matrix()) / (8 * values + 1);
        let sweeps = if can_give_way { patience } else { MOST_SWEEPS };
        let (problem, slack) = (working.quadratic(), if is_rough { FIRST_SLACK } else { 1.0 });
        let problem = Quadratic { breach: slack * problem.breach, gap: slack * problem.gap, ..problem };
        let outcome = descent::minimise(&view, &problem, sweeps, request.watch)?;
        self.descent_stalled |= !outcome.converged;

        Ok(working.step_to(&outcome.coef, mass, false))
    }
}

fn by_dual(request: &Request<'_>, slots: &[usize], is_complete: bool, kernel: &mut RowKernel) -> Result<Step> {
    let (sample, candidates, curvature) = (request.sample, request.candidates, &request.rows.curvature);
    let members: Vec<usize> = slots.iter().map(|&slot| candidates.columns[slot]).collect();
    let (mut means, weight) = (vec![0.0; slots.len()], kernels::sum(curvature));
    if sample.data.settings.intercept && !sample.data.family().is_quadratic() {
        means = sample.scaling.select(candidates.matrix, members.iter().copied()).cross(0..curvature.len(), curvature);
        means.iter_mut().for_each(|sum| *sum /= weight);
    }
    let roots: Vec<f64> = curvature.iter().map(|curvature| (curvature / sample.total).sqrt()).collect();
    let working = Working::new(request, slots, &means);
    let target = dual::minimise(request, (&members, &means, &roots), &working.quadratic(), kernel)?;
    Ok(working.step_to(&target, weight / sample.total, is_complete))
}
