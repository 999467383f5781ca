//! Independent draws from a posterior.

use faer::Mat;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Found, Posterior};
use crate::sampling::{Random, Run};
use crate::{Family, Result, kernels, linalg, threads};

/// Draws that share a random stream and a matrix product.
pub(super) const BATCH: usize = 125;

/// Draws of all parameters, chain after chain.
#[derive(Clone, Debug, PartialEq)]
pub struct Draws {
    /// The number of chains.
    pub chains: usize,
    /// The draws in each.
    pub draws: usize,
    /// Zeros if the model has no intercept.
    pub intercept: Vec<f64>,
    /// Chain × draw × column, with the column varying fastest.
    pub coef: Vec<f64>,
    /// For a Gaussian model.
    pub sigma: Option<Vec<f64>>,
    /// For a gamma or negative binomial model.
    pub dispersion: Option<Vec<f64>>,
}

/// Draws in the solvers' units.
pub(super) struct Batch {
    /// One column a draw.
    pub coefficients: Mat<f64>,
    pub scales: Vec<f64>,
    /// The sum of squares of the standard normals behind each column.
    pub squares: Vec<f64>,
}

impl Found {
    pub(super) fn batch(&self, mut random: Random, count: usize) -> Batch {
        let (mixture, axes) = (&self.mixture, &self.mixture.axes);
        let scales: Vec<f64> = (0..count).map(|_| self.scale.draw(&mut random)).collect();
        let is_mixed = mixture.nodes.weights.len() > 1;
        let sigma = |draw: usize| if is_mixed { scales[draw] } else { mixture.sigma };
        let mut normals = |rows: usize| {
            let mut normals = Mat::zeros(rows, count);
            (0..count).for_each(|draw| normals.col_as_slice_mut(draw).fill_with(|| random.sample(StandardNormal)));
            normals
        };
        let mut whitened = normals(mixture.average.len());
        let mut squares = linalg::squared_lengths(&whitened);
        for draw in (0..count).filter(|_| is_mixed) {
            let t = (mixture.sigma / scales[draw]).powi(2);
            for (k, (u, average)) in whitened.col_as_slice_mut(draw).iter_mut().zip(&mixture.average).enumerate() {
                *u = axes.mean(k, t) - average + *u * axes.variance(k, t).sqrt();
            }
        }
        let mut coordinates = linalg::product(mixture.transform.as_ref(), whitened.as_ref());
        // What a fold leaves out is a draw from its prior, less the part of that which the coordinates hold.
        let mut from_priors = Vec::new();
        for (fold, basis) in mixture.coordinates.folds.iter().zip(mixture.coordinates.basis.iter().cycle()) {
            let inverses: Vec<f64> = fold.scales.iter().map(|&s| if s > 0.0 { s.recip() } else { 0.0 }).collect();
            let [mut moves, mut duals] = [normals(inverses.len()), Mat::zeros(inverses.len(), count)];
            for draw in 0..count {
                duals.col_mut(draw).copy_from(moves.col(draw));
                kernels::multiply(duals.col_as_slice_mut(draw), &inverses);
                kernels::multiply(moves.col_as_slice_mut(draw), &fold.scales);
            }
            let held = linalg::product(basis.get(.., fold.range.clone()).transpose(), duals.as_ref());
            for (draw, square) in linalg::squared_lengths(&held).into_iter().enumerate() {
                let scale = if fold.per_sigma { sigma(draw) } else { 1.0 };
                squares[draw] += kernels::dot(moves.col_as_slice(draw), duals.col_as_slice(draw)) - square;
                let own = &mut coordinates.col_as_slice_mut(draw)[fold.range.clone()];
                kernels::add_scaled(own, -scale, held.col_as_slice(draw));
                moves.col_as_slice_mut(draw).iter_mut().for_each(|value| *value *= scale);
            }
            from_priors.push(moves);
        }
        let mut coefficients = mixture.coordinates.expand(coordinates);
        from_priors.into_iter().for_each(|moves| coefficients += moves);
        (0..count).for_each(|draw| kernels::add_scaled(coefficients.col_as_slice_mut(draw), 1.0, &mixture.centre));
        Batch { coefficients, scales, squares }
    }
}

impl Posterior {
    /// Independent draws, made anew on each call and the same each time.
    pub fn draws(&self) -> Result<Draws> {
        let (run @ Run { chains, draws, .. }, columns) = (self.run, self.coef.len());
        run.check_size(columns)?;
        let total = chains * draws;
        let (family, work) = (self.family, total * (columns + 8) * (16 + self.found.mixture.average.len() / 8));
        self.compute(work, move |found, watch| {
            let (mut intercept, mut scales, mut coef) =
                (vec![0.0; total], vec![0.0; total], vec![0.0; total * columns]);
            let slopes = coef.chunks_mut((BATCH * columns).max(1)).chain(std::iter::repeat_with(Default::default));
            let tasks = intercept.chunks_mut(BATCH).zip(scales.chunks_mut(BATCH)).zip(slopes).enumerate();
            watch.expect(total);
            let outcomes = threads::map(work, tasks, |(index, ((intercept, scales), slopes))| {
                watch.check()?;
                let mut batch = found.batch(run.stream(index), scales.len());
                scales.copy_from_slice(&batch.scales);
                for (draw, intercept) in intercept.iter_mut().enumerate() {
                    let drawn = batch.coefficients.col_as_slice_mut(draw);
                    found.mixture.units.restore(drawn);
                    slopes[draw * columns..][..columns].copy_from_slice(&drawn[..columns]);
                    *intercept = drawn.get(columns).copied().unwrap_or(0.0);
                }
                watch.advance(scales.len())
            });
            outcomes.into_iter().collect::<Result<()>>()?;
            let (sigma, dispersion) = match family {
                Family::Gaussian => (Some(scales), None),
                Family::Gamma | Family::NegativeBinomial(_) => (None, Some(scales)),
                Family::Binomial(_) | Family::Poisson => (None, None),
            };
            Ok(Draws { chains, draws, intercept, coef, sigma, dispersion })
        })
    }
}
