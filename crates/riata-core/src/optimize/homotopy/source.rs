//! Where the homotopy gets its correlations: from a Gram matrix, or from the rows.

use faer::Mat;

use super::Knot;
use crate::design::{Matrix, Scaling, Selection};
use crate::optimize::Sample;
use crate::optimize::summed::Summed;
use crate::{kernels, linalg, threads};

/// Multiplies a vector, which is mostly zeros, by the candidates' Gram matrix.
pub(super) type Times<'a> = Box<dyn Fn(&[f64]) -> Vec<f64> + 'a>;

/// What some knots' coefficients give when they are put to the data afresh.
pub(super) struct Measures {
    /// `ZᵀW·residual / W` for every column, and each knot.
    pub correlations: Mat<f64>,
    pub deviances: Vec<f64>,
}

pub(in crate::optimize) enum Source<'a> {
    /// With the total weight.
    Gram(&'a Summed<'a>, f64),
    Rows(Box<Rows<'a>>),
}

pub(in crate::optimize) struct Rows<'a> {
    sample: &'a Sample<'a>,
    everything: Selection<'a>,
    /// The design, favouring the candidates.
    matrix: Matrix,
    intercept: f64,
    null_residual: Vec<f64>,
}

impl<'a> Source<'a> {
    pub fn rows(sample: &'a Sample<'a>) -> Self {
        let (data, target) = (sample.data, sample.data.target());
        let intercept = if data.settings.intercept { sample.mean(&target) } else { 0.0 };
        Self::Rows(Box::new(Rows {
            sample,
            everything: sample.scaling.select(data.matrix(), 0..data.columns()),
            matrix: data.matrix().clone(),
            intercept,
            null_residual: target.iter().map(|y| y - intercept).collect(),
        }))
    }

    /// The scaling of the columns, and the intercept that goes with it.
    pub(super) fn units(&self) -> (&Scaling, f64) {
        match self {
            Self::Gram(path, _) => (path.scaling(), path.intercept()),
            Self::Rows(rows) => (&rows.sample.scaling, rows.intercept),
        }
    }

    pub(super) fn weight(&self) -> f64 {
        match self {
            Self::Gram(_, weight) => *weight,
            Self::Rows(rows) => rows.sample.total,
        }
    }

    /// Whether to work on some of the columns. With a Gram matrix, all of them are always candidates.
    pub(super) fn screens(&self) -> bool {
        matches!(self, Self::Rows(_))
    }

    pub(super) fn among(&mut self, candidates: &[usize]) -> Times<'_> {
        match self {
            Self::Gram(path, _) => Box::new(|vector| {
                let mut product = vec![0.0; vector.len()];
                linalg::add_columns(&mut product, path.gram(), vector.iter().copied());
                product
            }),
            Self::Rows(rows) => {
                rows.matrix.favour(candidates);
                let rows = &**rows;
                let columns = rows.sample.scaling.select(&rows.matrix, candidates.iter().copied());
                Box::new(move |vector| {
                    let effect = rows.shares(columns.product(0.0, vector));
                    columns.cross(0..effect.len(), &effect)
                })
            }
        }
    }

    /// One matrix product serves all the knots.
    pub(super) fn measure(&self, knots: &[Knot]) -> Measures {
        match self {
            Self::Gram(path, weight) => measure_by_gram(path, *weight, knots),
            Self::Rows(rows) => rows.measure(knots),
        }
    }
}

fn measure_by_gram(path: &Summed<'_>, weight: f64, knots: &[Knot]) -> Measures {
    let null_gradient = path.null_gradient();
    let mut negated = Mat::zeros(null_gradient.len(), knots.len());
    for (index, knot) in knots.iter().enumerate() {
        knot.members.iter().for_each(|member| negated[(member.column, index)] = -member.coef);
    }
    let mut correlations = linalg::product(path.gram().as_ref(), negated.as_ref());
    let deviance = |index: usize| {
        let (negated, correlations) = (negated.col_as_slice(index), correlations.col_as_slice_mut(index));
        kernels::add_scaled(correlations, -1.0, null_gradient);
        let change = kernels::dot(negated, correlations) - kernels::dot(negated, null_gradient);
        (path.null_deviance() + weight * change).max(0.0)
    };
    let deviances = (0..knots.len()).map(deviance).collect();
    Measures { correlations, deviances }
}

impl Rows<'_> {
    /// Each value times its row's share of the weight.
    fn shares(&self, mut values: Vec<f64>) -> Vec<f64> {
        self.sample.weights().inspect(|weights| kernels::weigh(&mut values, weights));
        let unit = self.sample.total.recip();
        values.iter_mut().for_each(|value| *value *= unit);
        values
    }

    fn measure(&self, knots: &[Knot]) -> Measures {
        let rows = self.null_residual.len();
        let work = rows * knots.iter().map(|knot| knot.members.len()).sum::<usize>();
        let scored = threads::map(work, knots, |knot| {
            let columns = self.sample.scaling.select(&self.matrix, knot.members.iter().map(|member| member.column));
            let negated: Vec<f64> = knot.members.iter().map(|member| -member.coef).collect();
            let mut residual = self.null_residual.clone();
            columns.add_product(0..rows, &negated, &mut residual);
            let shares = self.shares(residual.clone());
            (kernels::dot(&shares, &residual) * self.sample.total, shares)
        });
        let vectors: Vec<&[f64]> = scored.iter().map(|(_, shares)| &shares[..]).collect();
        let deviances = scored.iter().map(|(deviance, _)| *deviance).collect();
        Measures { correlations: self.everything.cross_many(&vectors), deviances }
    }
}
