//! Which posterior moments exist. Draws cannot tell: their average is finite either way.
//!
//! The likelihood is bounded, so a coefficient keeps its prior's moments, less one order for each flat prior. It has all
//! of them unless the coefficients with heavy tails can move for ever at no cost in likelihood, as under separation or
//! collinearity. One that can move alone keeps its prior's tail; those that must move together multiply theirs
//! (Ghosh, Li and Mitra 2018).

use super::propriety::{centred, without_intercept};
use super::{Hyperprior, Marginal, Resolved, Shape};
use crate::column_space::ColumnSpace;
use crate::diagnose::separation;
use crate::error::ensure;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Family, Result, Separation, SeparationKind};

/// What is known of the orders of a parameter's moments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tail {
    pub exist_below: f64,
    pub absent_from: f64,
}

impl Tail {
    fn at_least(order: f64) -> Self {
        Self { exist_below: order, absent_from: f64::INFINITY }
    }

    /// The estimate of a moment of this order, or NaN if there is no such moment.
    pub fn moment(&self, order: f64, estimate: f64) -> f64 {
        if order < self.absent_from { estimate } else { f64::NAN }
    }
}

/// A coefficient that can grow for ever while no other with a proper prior does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Runaway {
    pub column: usize,
    /// The way it goes; zero if the likelihood does not depend on it, so that it goes both ways.
    pub sign: f64,
    /// The value of its column at which the linear predictor stays put; NaN if that depends on other columns.
    pub pivot: f64,
}

#[derive(Clone)]
pub(crate) struct Tails {
    pub coef: Vec<Tail>,
    /// Of the intercept at zero.
    pub intercept: Tail,
    /// Of σ or the dispersion.
    pub scale: Tail,
    pub runaways: Vec<Runaway>,
}

/// How some coefficients can move for ever at no cost in likelihood.
enum Escape {
    Level,
    Separating(Box<Separation>),
}

impl Escape {
    fn is_complete(&self) -> bool {
        matches!(self, Self::Separating(found) if found.kind == SeparationKind::Complete)
    }
}

/// The priors of the columns and then the intercept, each a slot.
struct Slots<'a> {
    data: &'a Data,
    priors: &'a Resolved,
    watch: &'a Watch,
    /// Each prior has moments below this order; zero if it is flat.
    orders: Vec<f64>,
    /// Whether each prior shares its scale with nothing else.
    is_independent: Vec<bool>,
    flat: Vec<usize>,
    scale_order: f64,
}

impl Resolved {
    /// The posterior's tails, or an error if it is improper.
    pub fn tails(&self, data: &Data, watch: &Watch) -> Result<Tails> {
        self.check_posterior_is_proper(data, watch)?;
        Slots::new(data, self, watch).tails()
    }
}

impl<'a> Slots<'a> {
    fn new(data: &'a Data, priors: &'a Resolved, watch: &'a Watch) -> Self {
        let marginals = || priors.columns.iter().chain(data.settings.intercept.then_some(&priors.intercept));
        let scale_order = priors.posterior_scale_order(data);
        let is_scaled = |prior: &Marginal| prior.per_sigma && priors.scale.known().is_none();
        let order = |prior: &Marginal| {
            let of_shape = match prior.shape {
                Shape::Flat => 0.0,
                Shape::StudentT(df) => df,
                _ => f64::INFINITY,
            };
            if is_scaled(prior) { of_shape.min(scale_order) } else { of_shape }
        };
        let (mut orders, mut is_independent): (Vec<f64>, Vec<bool>) =
            marginals().map(|prior| (order(prior), !is_scaled(prior))).unzip();
        for group in &priors.groups {
            let shared = group.hyperprior.slab().unwrap_or(group.hyperprior.global()).tail(2.0) - 1.0;
            group.columns.iter().for_each(|&j| (orders[j], is_independent[j]) = (orders[j].min(shared), false));
        }
        let flat = marginals().enumerate().filter(|(_, prior)| prior.is_flat()).map(|(slot, _)| slot).collect();
        Self { data, priors, watch, orders, is_independent, flat, scale_order }
    }

    fn tails(&self) -> Result<Tails> {
        let (columns, flats) = (self.data.columns(), self.flat.len() as f64);
        let mut tails: Vec<Tail> = self.orders.iter().map(|order| Tail::at_least(order - flats)).collect();
        let (heavy, light): (Vec<usize>, Vec<usize>) = (0..tails.len()).partition(|&j| tails[j].exist_below <= 2.0);
        let mut intercept_absent_from = f64::INFINITY;
        let mut runaways = Vec::new();
        let escape = if heavy.len() > self.flat.len() { self.escape(&heavy)? } else { None };
        if let Some(escape) = &escape {
            let together = if escape.is_complete() { self.order_together(&heavy) - flats } else { f64::INFINITY };
            let least = heavy.iter().map(|&j| self.orders[j]).filter(|&order| order > 0.0).fold(f64::MAX, f64::min);
            let mut dragged = together;
            if heavy.iter().any(|&slot| self.data.scaling.centres.get(slot).is_some_and(|&centre| centre != 0.0)) {
                intercept_absent_from = together;
            }
            for &slot in heavy.iter().filter(|&&slot| self.orders[slot] > 0.0) {
                let (order, tail) = (self.orders[slot], &mut tails[slot]);
                tail.absent_from = together;
                if !self.is_independent[slot] {
                    continue;
                }
                let mut moving = [&self.flat[..], &[slot]].concat();
                moving.sort_unstable();
                let Some(alone) = self.escape(&moving)? else {
                    tail.exist_below += least.min(self.scale_order);
                    continue;
                };
                // Under complete separation the flat coefficients have room that grows with this one.
                let (own, room) = if alone.is_complete() { (order - flats, 0.0) } else { (order, flats.min(1.0)) };
                (tail.exist_below, tail.absent_from) = (tail.exist_below + room, own.min(together));
                dragged = if alone.is_complete() { dragged.min(own) } else { dragged };
                if slot < columns {
                    let runaway = self.runaway(slot, &moving, &alone);
                    if runaway.pivot.abs() > 0.0 {
                        intercept_absent_from = intercept_absent_from.min(own);
                    }
                    runaways.push(runaway);
                }
            }
            ensure!(
                dragged > 0.0,
                Model,
                "the posterior is improper: the outcome is completely separated, and the priors' tails are too heavy \
                 to make up for the flat ones. Replace each Flat() with a proper prior, such as Normal(0, 2.5)"
            );
            self.flat.iter().for_each(|&slot| tails[slot].absent_from = dragged);
        }
        // What the likelihood holds still follows whatever it does not: the other coefficients, and the scale.
        let leaders = light.iter().chain(heavy.iter().filter(|&&slot| escape.is_some() && self.orders[slot] > 0.0));
        let followed = leaders.map(|&slot| tails[slot].exist_below).fold(self.scale_order, f64::min);
        for &slot in if escape.is_some() { &self.flat } else { &heavy } {
            tails[slot].exist_below = tails[slot].exist_below.max(followed);
        }
        let mut scale = Tail::at_least(self.scale_order);
        if self.data.family() == Family::Gaussian {
            scale.absent_from = self.scale_order;
            self.flat.iter().for_each(|&slot| tails[slot].absent_from = tails[slot].absent_from.min(self.scale_order));
        }
        let mut intercept = tails.split_off(columns).pop().unwrap_or(Tail::at_least(f64::INFINITY));
        if self.priors.intercept_shift.is_none() {
            let moved = tails.iter().zip(&self.data.scaling.centres).filter(|(_, centre)| **centre != 0.0);
            intercept.exist_below = moved.map(|(tail, _)| tail.exist_below).fold(intercept.exist_below, f64::min);
            intercept.absent_from = intercept.absent_from.min(intercept_absent_from);
        }
        Ok(Tails { coef: tails, intercept, scale, runaways })
    }

    /// The order of the prior's chance that all of `slots` are large, or more.
    fn order_together(&self, slots: &[usize]) -> f64 {
        let mut orders: Vec<f64> =
            self.orders.iter().map(|&order| if order > 0.0 { f64::INFINITY } else { 0.0 }).collect();
        slots.iter().filter(|&&slot| self.is_independent[slot]).for_each(|&slot| orders[slot] = self.orders[slot]);
        for group in &self.priors.groups {
            // One large scale serves its whole group, but it also moves any member that is not among the slots.
            let is_whole = group.columns.iter().all(|column| slots.binary_search(column).is_ok());
            if let (Hyperprior::Learned(prior), true) = (group.hyperprior, is_whole) {
                group.columns.iter().for_each(|&column| orders[column] = 0.0);
                orders[group.columns[0]] = prior.tail(2.0) - 1.0;
            }
        }
        slots.iter().map(|&slot| orders[slot]).sum()
    }

    /// How the coefficients in `slots`, which ascend, can move while the others stay put.
    fn escape(&self, slots: &[usize]) -> Result<Option<Escape>> {
        let (data, intercept_moves) = (self.data, slots.last() == Some(&self.data.columns()));
        let columns = &slots[..slots.len() - usize::from(intercept_moves)];
        if columns.is_empty() {
            return Ok(None);
        }
        let part = if intercept_moves {
            Data::new(data.design.keeping(columns), data.response.clone(), data.settings.clone())?
        } else if data.settings.intercept && self.priors.intercept_shift.is_none() {
            centred(data, columns)?
        } else {
            without_intercept(data, data.design.keeping(columns))?
        };
        let all = Vec::from_iter(0..columns.len());
        if let Some(found) = separation::find(&part, &all, &[], self.watch)? {
            return Ok(Some(Escape::Separating(found.separation.into())));
        }
        let is_level = slots.len() > data.rows()
            || part.scaling.empty.contains(&true)
            || (all.len() > 1 && ColumnSpace::of_model(&part, &all, None, self.watch)?.0.redundancy.count > 0);
        Ok(is_level.then_some(Escape::Level))
    }

    fn runaway(&self, column: usize, moving: &[usize], escape: &Escape) -> Runaway {
        let (data, place) = (self.data, moving.partition_point(|&slot| slot < column));
        let intercept_moves = moving.last() == Some(&data.columns());
        let (sign, pivot) = match escape {
            Escape::Level => (0.0, data.scaling.centres[column]),
            Escape::Separating(found) => {
                (found.direction[place].signum(), -found.direction_intercept / found.direction[place])
            }
        };
        let pivot = match (moving.len() - usize::from(intercept_moves), intercept_moves) {
            (1, true) => pivot,
            (1, false) if self.priors.intercept_shift.is_some() => 0.0,
            (1, false) => data.scaling.centres[column],
            _ => f64::NAN,
        };
        Runaway { column, sign, pivot }
    }
}
