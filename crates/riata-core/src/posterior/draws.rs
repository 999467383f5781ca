//! Draws from a posterior.

use faer::Mat;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::sampled::Kept;
use super::{Form, Found, Posterior};
use crate::sampling::{Chain, Random, Run, Transition};
use crate::threads::{Watch, pieces};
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
    /// Each scale that the priors learn, by name.
    pub learned: Vec<(String, Vec<f64>)>,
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

impl Found {
    /// Independent draws, kept as a sampler's would be.
    fn kept(&self, family: Family, run: &Run, watch: &Watch) -> Result<Kept> {
        let (total, columns) = (run.chains * run.draws, self.mixture.units.columns());
        watch.expect(total);
        let batches = threads::map(self.work_of_draws(run), pieces(0..total, BATCH).enumerate(), |(index, draws)| {
            watch.advance(draws.len())?;
            let batch = self.batch(run.stream(index), draws.len());
            let mut kept = Chain::new(&Run { draws: draws.len(), ..*run }, columns, 0);
            for (draw, &scale) in batch.scales.iter().enumerate() {
                let (slopes, intercept) = batch.coefficients.col_as_slice(draw).split_at(columns);
                kept.push(slopes, kernels::sum(intercept), scale, &[]);
            }
            Ok(kept)
        });
        Ok(Kept::new(self.mixture.units.clone(), family, batches.into_iter().collect::<Result<_>>()?))
    }

    fn work_of_draws(&self, run: &Run) -> usize {
        run.chains * run.draws * (self.mixture.centre.len() + 8) * (16 + self.mixture.average.len() / 8)
    }
}

impl Posterior {
    /// A sampler's draws; for other methods independent ones, made anew on each call and the same each time.
    pub fn draws(&self) -> Result<Draws> {
        let (run, learned) = (self.run, self.diagnostics().map(|diagnostics| diagnostics.names.clone()));
        self.with_draws(0, self.coef.len() + 4, move |kept, _| Ok(kept.draws(&run, &learned.unwrap_or_default())))
    }

    /// How NUTS reached each draw, chain after chain. Other methods have none, and nor has a posterior that was loaded.
    pub fn transitions(&self) -> Vec<Transition> {
        if let Form::Sampled(sampled) = &self.form { sampled.kept.transitions() } else { Vec::new() }
    }

    /// Answers a question of the draws that takes about `work` multiply-adds, and `numbers` for each.
    pub(super) fn with_draws<T: Send + 'static>(
        &self,
        work: usize,
        numbers: usize,
        question: impl FnOnce(&Kept, &Watch) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (run, family) = (self.run, self.family);
        let undrawn = if matches!(self.form, Form::Formulas(_)) { self.coef.len() + 4 } else { 0 };
        run.check_size(self.coef.len(), undrawn + numbers)?;
        match &self.form {
            Form::Sampled(sampled) => self.compute(sampled, work, |sampled, watch| question(&sampled.kept, watch)),
            Form::Formulas(found) => {
                self.compute(found, work.saturating_add(found.work_of_draws(&run)), move |found, watch| {
                    question(&found.kept(family, &run, watch)?, watch)
                })
            }
        }
    }
}
