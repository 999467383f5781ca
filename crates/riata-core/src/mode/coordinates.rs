//! Coordinates in which every prior is centred at zero and independent of the others, as a penalty is.
//!
//! Locations move into the offset, a multivariate normal's columns are whitened, and an intercept that has a prior
//! becomes the last column. If that prior is at zero and some column lies far from there, a [`Tie`] carries it.

use super::tie::Tie;
use crate::design::Scaling;
use crate::model::Data;
use crate::optimize::Point;
use crate::prior::Resolved;
use crate::{Marginal, Shape, kernels};

/// A column whose mean is this many times its deviation cannot be left uncentred.
const FAR: f64 = 300.0;

pub(super) struct Coordinates<'a> {
    priors: &'a Resolved,
    /// The model in these coordinates. Only its matrix, scaling, response and settings mean anything.
    pub data: Data,
    /// The prior of each of its columns, and then that of the tie.
    pub marginals: Vec<Marginal>,
    pub tie: Option<Tie>,
    /// What the intercept's column is measured from.
    level: f64,
    /// The columns that are in no block, which come first.
    alone: Vec<usize>,
}

impl<'a> Coordinates<'a> {
    pub fn new(original: &Data, priors: &'a Resolved) -> Self {
        let mut whole = original.scaling.clone();
        let is_far = |(shift, &empty): (&f64, &bool)| shift.abs() > FAR && !empty;
        let far = priors.intercept_shift.as_ref().filter(|shift| shift.iter().zip(&whole.empty).any(is_far));
        if priors.intercept_shift.is_some() {
            if far.is_none() {
                whole.centres.fill(0.0);
            }
            whole.empty.iter_mut().zip(&original.spread.means).for_each(|(empty, &mean)| *empty &= mean == 0.0);
        }
        let alone: Vec<usize> = (0..original.columns()).filter(|&column| !priors.is_joint[column]).collect();
        let pick = |values: &[f64]| alone.iter().map(|&column| values[column]).collect();
        let mut data = original.clone();
        data.scaling = Scaling {
            centres: pick(&whole.centres),
            factors: pick(&whole.factors),
            penalised: vec![1.0; alone.len()],
            empty: alone.iter().map(|&column| whole.empty[column]).collect(),
        };
        if !priors.blocks.is_empty() {
            data.design.matrix = original.matrix().keeping(&alone);
        }
        let marginals = alone.iter().map(|&column| Marginal { loc: 0.0, ..priors.columns[column] }).collect();
        let mut direction = far.map_or_else(Vec::new, |shift| pick(shift));
        let level = if far.is_some() { priors.null.0 } else { priors.intercept.loc };
        let mut coordinates = Self { priors, data, marginals, tie: None, level, alone };
        for block in &priors.blocks {
            let selection = whole.select(original.matrix(), block.columns.iter().copied());
            for column in block.factor.lower().col_iter() {
                // Each whitened column is divided by this, to be of about the length that the solvers expect.
                let scale = column.norm_l2();
                let shares = Vec::from_iter(column.iter().map(|entry| entry / scale));
                let values = selection.product(0.0, &shares);
                direction.extend(
                    far.map(|shift| block.columns.iter().zip(&shares).map(|(&j, b)| shift[j] * b).sum::<f64>()),
                );
                coordinates
                    .push(values, Marginal { shape: Shape::Normal, loc: 0.0, scale, per_sigma: block.per_sigma });
            }
        }
        if !priors.intercept.is_flat() {
            let prior = Marginal { loc: 0.0, ..priors.intercept };
            coordinates.push(vec![1.0; original.rows()], if far.is_some() { Marginal::FLAT } else { prior });
            if far.is_some() {
                let locations: Vec<f64> = priors.columns.iter().map(|marginal| marginal.loc).collect();
                let base = priors.shifted_intercept(level, &locations) - priors.intercept.loc;
                direction.push(1.0);
                coordinates.tie = Some(Tie { base, direction });
                coordinates.marginals.push(prior);
            }
            coordinates.data.settings.intercept = false;
        }
        let moved: Vec<usize> = (0..original.columns()).filter(|&column| priors.columns[column].loc != 0.0).collect();
        let locations: Vec<f64> = moved.iter().map(|&column| priors.columns[column].loc).collect();
        let mut known = whole.select(original.matrix(), moved).product(level, &locations);
        let data = &mut coordinates.data;
        if data.family().is_quadratic() {
            // Taken from the response once, a large mean leaves no rounding in later residuals.
            data.response = original.target().iter().zip(known).map(|(target, known)| target - known).collect();
            data.settings.offset = None;
        } else {
            original.offset().inspect(|offset| kernels::add_scaled(&mut known, 1.0, offset));
            data.settings.offset = Some(known.into());
        }
        coordinates
    }

    fn push(&mut self, values: Vec<f64>, marginal: Marginal) {
        let Data { design, scaling, .. } = &mut self.data;
        scaling.empty.push(values.iter().all(|&value| value == 0.0));
        scaling.centres.push(0.0);
        scaling.factors.push(1.0);
        scaling.penalised.push(1.0);
        design.matrix = design.matrix.with_column(values.into());
        self.marginals.push(marginal);
    }

    /// Each of the marginals, with its argument at a point.
    pub fn arguments(&self, point: &Point) -> impl Iterator<Item = (&Marginal, f64)> {
        let tied = self.tie.as_ref().map(|tie| tie.at(&point.coef));
        self.marginals.iter().zip(point.coef.iter().copied().chain(tied))
    }

    /// Where the model is that of no columns, with this intercept.
    pub fn without_effects(&self, intercept: f64) -> (f64, Vec<f64>) {
        let mut coef: Vec<f64> = self.alone.iter().map(|&column| -self.priors.columns[column].loc).collect();
        for block in &self.priors.blocks {
            let mut whitened = block.mean.clone();
            block.factor.forward(&mut whitened);
            let lengths = &self.marginals[coef.len()..];
            coef.extend(whitened.iter().zip(lengths).map(|(z, marginal)| -z * marginal.scale));
        }
        coef.iter_mut().zip(&self.data.scaling.empty).filter(|(_, empty)| **empty).for_each(|(b, _)| *b = 0.0);
        if self.priors.intercept.is_flat() {
            return (intercept, coef);
        }
        coef.push(intercept - self.level);
        (0.0, coef)
    }

    /// Where the slopes are at their priors' centres, with this intercept at the columns' centres.
    pub fn at_centres(&self, intercept: f64) -> (f64, Vec<f64>) {
        let mut coef = vec![0.0; self.priors.columns.len()];
        if self.priors.intercept.is_flat() {
            return (intercept, coef);
        }
        let locations: Vec<f64> = self.priors.columns.iter().map(|marginal| marginal.loc).collect();
        coef.push(intercept + self.uncentring(&locations) - self.level);
        (0.0, coef)
    }

    /// The intercept and coefficients of a point, in the solvers' units of the original model.
    pub fn restore(&self, point: &Point) -> (f64, Vec<f64>) {
        let mut coef: Vec<f64> = self.priors.columns.iter().map(|marginal| marginal.loc).collect();
        self.alone.iter().zip(&point.coef).for_each(|(&column, b)| coef[column] += b);
        let mut position = self.alone.len();
        for block in &self.priors.blocks {
            for entries in block.factor.lower().col_iter() {
                let z = point.coef[position] / self.marginals[position].scale;
                block.columns.iter().zip(entries.iter()).for_each(|(&column, entry)| coef[column] += z * entry);
                position += 1;
            }
        }
        let shifted = point.coef.get(position).map_or(point.intercept, |b| b + self.level);
        (shifted - self.uncentring(&coef), coef)
    }

    /// How far the intercept here is from that at the columns' centres.
    fn uncentring(&self, coef: &[f64]) -> f64 {
        if self.tie.is_some() { 0.0 } else { self.priors.shifted_intercept(0.0, coef) }
    }
}
