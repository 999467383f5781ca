//! A posterior that is known by the draws of Markov chains.

mod kept;
mod loo;
mod predict;
mod saved;
mod trust;

use faer::Mat;
pub(super) use kept::Kept;
pub(super) use saved::SavedDraws;
pub use trust::Diagnostics;

use super::root::Units;
use super::table::parameter_names;
use super::{Means, Method, PosteriorTable};
use crate::error::ensure;
use crate::model::Data;
use crate::prior::{Resolved, Tail, Tails};
use crate::sampling::{self, Examiner, Run, mean_and_sd, quantiles};
use crate::threads::{self, Watch};
use crate::{Result, kernels, linalg};

/// Parameters whose draws are gathered at once: a cache line of each draw.
const GATHERED: usize = 8;
/// Multiply-adds that take as long as ranking one draw and finding its autocorrelations.
const WORK_OF_A_DRAW: usize = 100;
const MOST_CHAINS: usize = 10_000;
/// The intercept, the scales, and the diagnostics' working copies.
const NUMBERS_BESIDE_A_DRAW: usize = 24;

pub(super) struct Sampled {
    pub method: Method,
    pub observations: f64,
    pub kept: Kept,
    pub diagnostics: Diagnostics,
    /// The rest follow `diagnostics.names`: where each parameter is in a draw, its moments and its tail. Learned scales
    /// come last and have no tail: the data seldom bound them, so their moments are never reported.
    places: Vec<usize>,
    moments: Vec<(f64, f64)>,
    tails: Tails,
}

/// Where in a draw the intercept, the slopes, an unknown scale and the `learned` scales are.
fn places(units: &Units, has_scale: bool, learned: usize) -> Vec<usize> {
    let columns = units.columns();
    let coefficients = units.has_intercept.then_some(columns).into_iter().chain(0..columns);
    coefficients.chain(has_scale.then_some(columns + 1)).chain((columns + 2..).take(learned)).collect()
}

impl Sampled {
    /// Samples by `method`, or by the best sampler for [`Method::Auto`].
    pub fn by(method: Method, data: &Data, priors: &Resolved, run: &Run, watch: &Watch) -> Result<Self> {
        let count = run.chains;
        ensure!(
            count <= MOST_CHAINS,
            Model,
            "{count} chains are over the limit of {MOST_CHAINS}; ask for more `draws` instead"
        );
        run.check_size(data.columns(), data.columns() + NUMBERS_BESIDE_A_DRAW)?;
        let tails = priors.tails(data, watch)?;
        let chains = sampling::sample(method, data, priors, run, watch)?;
        let has_scale = priors.scale.known().is_none();
        let mut names = parameter_names(data.design.names(), data.settings.intercept, has_scale.then(|| data.family()));
        let units = Units::of(data);
        let places = places(&units, has_scale, chains.extras.len());
        names.extend(chains.extras);
        let divergences = chains.chains.iter().map(|chain| chain.divergences).sum();
        let diagnostics = Diagnostics { names, mixing: Vec::new(), divergences, chains: run.chains, draws: run.draws };
        let kept = Kept::new(units, data.family(), chains.chains);
        let method = chains.sampler;
        let mut sampled =
            Self { method, observations: data.observations, kept, diagnostics, places, moments: Vec::new(), tails };
        let examiner = Examiner::new(run.chains, run.draws);
        let examined = sampled.of_parameters(watch, |place, values| {
            let (mean, sd) = mean_and_sd(values);
            let mut mixing = examiner.examine(values, sd);
            let moment = |order, estimate| sampled.tail(place).map_or(f64::NAN, |tail| tail.moment(order, estimate));
            mixing.mcse = moment(2.0, mixing.mcse);
            ((moment(1.0, mean), moment(2.0, sd)), mixing)
        })?;
        (sampled.moments, sampled.diagnostics.mixing) = examined.into_iter().unzip();
        Ok(sampled)
    }

    fn tail(&self, place: usize) -> Option<&Tail> {
        let Some(after) = place.checked_sub(self.tails.coef.len()) else { return self.tails.coef.get(place) };
        [&self.tails.intercept, &self.tails.scale].get(after).copied()
    }

    pub fn work(&self) -> usize {
        self.kept.count() * self.places.len() * WORK_OF_A_DRAW
    }

    /// Maps each parameter's place and its draws in the data's units.
    fn of_parameters<T: Send>(
        &self,
        watch: &Watch,
        describe: impl Fn(usize, &mut [f64]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let at_once = (self.places.len() / 16).clamp(1, GATHERED);
        let described = threads::map(self.work(), self.places.chunks(at_once), |places| {
            watch.check()?;
            let mut values = self.kept.gather(places);
            Ok(Vec::from_iter((0..places.len()).map(|k| describe(places[k], values.col_as_slice_mut(k)))))
        });
        Ok(described.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn means(&self) -> Means {
        self.moments[..self.kept.units.size()].iter().map(|moments| moments.0).collect()
    }

    /// The mean of σ or of the dispersion.
    pub fn mean_scale(&self) -> f64 {
        let index = self.kept.units.size();
        let is_drawn = self.places.get(index) == Some(&(self.kept.units.columns() + 1));
        if is_drawn { self.moments[index].0 } else { self.kept.scales[0] }
    }

    pub fn table(&self, level: f64, watch: &Watch) -> Result<PosteriorTable> {
        let shares = [0.5 - 0.5 * level, 0.5, 0.5 + 0.5 * level];
        let ends = self.of_parameters(watch, |_, values| quantiles(values, shares))?;
        let [lower, median, upper] = [0, 1, 2].map(|k| ends.iter().map(|ends| ends[k]).collect());
        let (mean, sd) = self.moments.iter().copied().unzip();
        Ok(PosteriorTable { names: self.diagnostics.names.clone(), mean, sd, lower, median, upper })
    }

    pub fn cov(&self, watch: &Watch) -> Result<Vec<f64>> {
        let (size, count) = (self.kept.units.size(), self.kept.count() as f64);
        let mut centred = self.kept.gather(&self.places[..size]);
        for j in 0..size {
            let mean = kernels::sum(centred.col_as_slice(j)) / count;
            centred.col_as_slice_mut(j).iter_mut().for_each(|value| *value -= mean);
        }
        watch.check()?;
        let mut products: Mat<f64> = linalg::product(centred.transpose(), centred.as_ref());
        linalg::mirror_lower(products.as_mut());
        let exists = |j: usize| !self.moments[j].1.is_nan();
        let entry = |i, j| if exists(i) && exists(j) { products[(j, i)] / (count - 1.0) } else { f64::NAN };
        Ok((0..size).flat_map(|i| (0..size).map(move |j| entry(i, j))).collect())
    }
}
