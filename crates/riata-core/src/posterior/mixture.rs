//! The posterior of the coefficients: a normal for each value of σ, mixed over a grid of those. A known σ and a Laplace
//! approximation have a grid of one.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};
use std::ops::Range;

use faer::Mat;

use super::fold::Coordinates;
use super::grid::{Grid, REACH};
use super::root::Units;
use super::system::Axes;
use crate::design::{Matrix, Rows};
use crate::{kernels, linalg};

/// A share of a variance under this is the rounding of zero.
const NOTHING: f64 = 1e-20;

/// Values of σ, as `t = σ₀²/σ²`, with their probabilities.
pub(super) struct Nodes {
    pub precisions: Vec<f64>,
    pub weights: Vec<f64>,
    /// Moments of σ exist below this order.
    pub tail: f64,
    /// The mean of `σ²/σ₀²`, or NaN.
    pub inflation: f64,
}

impl Nodes {
    pub fn known() -> Self {
        Self { precisions: vec![1.0], weights: vec![1.0], tail: f64::INFINITY, inflation: 1.0 }
    }

    pub fn of(grid: &Grid, tail: f64) -> Self {
        let node = |&(x, log_share): &(f64, f64)| ((-2.0 * x.clamp(-REACH, REACH)).exp(), log_share.exp());
        let (precisions, weights) = grid.nodes.iter().map(node).unzip();
        Self { precisions, weights, tail, inflation: if tail > 2.0 { grid.moment(2.0) } else { f64::NAN } }
    }

    /// The mean of `u`.
    pub fn average(&self, axes: &Axes) -> Vec<f64> {
        let of_axis = |k| self.precisions.iter().zip(&self.weights).map(|(&t, weight)| weight * axes.mean(k, t)).sum();
        (0..axes.data.len()).map(of_axis).collect()
    }
}

/// In the solvers' units, the coefficients are `centre + basis·transform·(u − average)`, plus what folding left out.
pub(super) struct Mixture {
    pub units: Units,
    /// The mean, where that exists.
    pub centre: Vec<f64>,
    pub coordinates: Coordinates,
    pub transform: Mat<f64>,
    pub axes: Axes,
    pub average: Vec<f64>,
    /// `σ₀`
    pub sigma: f64,
    pub nodes: Nodes,
}

/// Linear functions of the coefficients, less their centres.
pub(super) struct Functionals {
    /// Their products with `u`, one row each.
    pub loadings: Mat<f64>,
    /// The variance that is independent of `u`: the part that is fixed, and the part to be multiplied by σ².
    pub apart: [Vec<f64>; 2],
}

/// What is known of one of the [`Functionals`], about its centre.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub has_mean: bool,
    /// NaN if there is none.
    pub sd: f64,
}

impl Spread {
    /// The mean of a functional with this centre, or NaN.
    pub fn mean(&self, centre: f64) -> f64 {
        if self.has_mean { centre } else { f64::NAN }
    }
}

impl Mixture {
    /// The linear predictors of some rows.
    pub fn of_rows(&self, matrix: &Matrix, rows: Range<usize>) -> Functionals {
        self.of_tile(self.units.rows(matrix, Rows::Range(rows.start, rows.end), None))
    }

    /// The products of the coefficients with each row of `tile`.
    pub fn of_tile(&self, tile: Mat<f64>) -> Functionals {
        let of_fold = |scales: &[f64]| {
            let mut variances = vec![0.0; tile.nrows()];
            for (j, scale) in scales.iter().enumerate() {
                variances.iter_mut().zip(tile.col_as_slice(j)).for_each(|(sum, z)| *sum += (z * scale).powi(2));
            }
            variances
        };
        let prior_variances = self.coordinates.folds.iter().map(|fold| of_fold(&fold.scales)).collect();
        self.of_reduced(&self.coordinates.reduce(tile), prior_variances)
    }

    /// Some of the slopes, in the data's units.
    pub fn of_slopes(&self, columns: Range<usize>) -> Functionals {
        let (first, factors) = (columns.start, &self.units.scaling.factors[columns.clone()]);
        let entry =
            |j: usize, k: usize| self.coordinates.basis.as_ref().map_or(f64::from(j == k), |basis| basis[(j, k)]);
        let reduced = Mat::from_fn(factors.len(), self.coordinates.count(), |i, k| factors[i] * entry(first + i, k));
        let of_fold = |scales: &[f64]| scales[first..].iter().zip(factors).map(|(s, f)| (s * f).powi(2)).collect();
        self.of_reduced(&reduced, self.coordinates.folds.iter().map(|fold| of_fold(&fold.scales)).collect())
    }

    /// `prior_variances` are those due to each fold.
    fn of_reduced(&self, reduced: &Mat<f64>, prior_variances: Vec<Vec<f64>>) -> Functionals {
        let mut apart = [(); 2].map(|()| vec![0.0; reduced.nrows()]);
        for (fold, mut variances) in self.coordinates.folds.iter().zip(prior_variances) {
            for k in fold.range.clone() {
                let left = variances.iter_mut().zip(reduced.col_as_slice(k));
                left.for_each(|(variance, seen)| *variance = (*variance - seen * seen).max(0.0));
            }
            apart[usize::from(fold.per_sigma)] = variances;
        }
        Functionals { loadings: linalg::product(reduced.as_ref(), self.transform.as_ref()), apart }
    }

    /// Axes × nodes, of `entry(axis, t)`.
    pub fn at_nodes(&self, entry: impl Fn(usize, f64) -> f64) -> Mat<f64> {
        Mat::from_fn(self.average.len(), self.nodes.precisions.len(), |k, node| entry(k, self.nodes.precisions[node]))
    }

    /// How the mean of `u` moves from node to node.
    fn shifts(&self) -> Mat<f64> {
        self.at_nodes(|k, t| self.axes.mean(k, t) - self.average[k])
    }

    /// The variance of an axis given σ, averaged over σ.
    fn mean_variance(&self, k: usize) -> f64 {
        if k < self.axes.unbounded {
            return self.nodes.inflation;
        }
        self.nodes
            .precisions
            .iter()
            .zip(&self.nodes.weights)
            .map(|(&t, weight)| weight * self.axes.variance(k, t))
            .sum()
    }

    pub fn spreads(&self, functionals: &Functionals) -> Vec<Spread> {
        let (loadings, nodes) = (&functionals.loadings, &self.nodes);
        let mut bounded = functionals.apart[0].clone();
        let mut unbounded: Vec<f64> = functionals.apart[1].iter().map(|part| part * self.sigma * self.sigma).collect();
        let add = |sums: &mut [f64], scale: f64, values: &[f64]| {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value * value);
        };
        for k in 0..loadings.ncols() {
            match k < self.axes.unbounded {
                true => add(&mut unbounded, 1.0, loadings.col_as_slice(k)),
                false => add(&mut bounded, self.mean_variance(k), loadings.col_as_slice(k)),
            }
        }
        let moves = linalg::product(loadings.as_ref(), self.shifts().as_ref());
        nodes
            .weights
            .iter()
            .enumerate()
            .for_each(|(node, &weight)| add(&mut bounded, weight, moves.col_as_slice(node)));
        let spread = |(bounded, unbounded): (f64, f64)| match unbounded > NOTHING * bounded {
            true => Spread { has_mean: nodes.tail > 1.0, sd: (bounded + unbounded * nodes.inflation).sqrt() },
            false => Spread { has_mean: true, sd: bounded.sqrt() },
        };
        bounded.into_iter().zip(unbounded).map(spread).collect()
    }

    /// For each functional, its quantiles at the probabilities that a standard normal has below each of `scores`.
    pub fn quantiles<const N: usize>(&self, functionals: &Functionals, scores: [f64; N]) -> Vec<[f64; N]> {
        let (loadings, Nodes { precisions, weights, .. }) = (&functionals.loadings, &self.nodes);
        let [fixed, per_sigma] = &functionals.apart;
        let apart = |i: usize, t: f64| fixed[i] + per_sigma[i] * self.sigma * self.sigma / t;
        let is_proportional = self.axes.unbounded == self.average.len() && fixed.iter().all(|part| *part == 0.0);
        if is_proportional || weights.len() == 1 {
            // Every functional is a multiple of one distribution: in the conjugate case, Student's t.
            let standard: Vec<_> =
                precisions.iter().zip(weights).map(|(t, &weight)| [weight, 0.0, t.sqrt().recip()]).collect();
            let quantiles = scores.map(|score| quantile(&standard, score));
            let variances = linalg::squared_row_lengths(loadings).into_iter().enumerate();
            return variances.map(|(i, variance)| quantiles.map(|q| q * (variance + apart(i, 1.0)).sqrt())).collect();
        }
        let means = linalg::product(loadings.as_ref(), self.shifts().as_ref());
        let variances =
            linalg::product(squared(loadings).as_ref(), self.at_nodes(|k, t| self.axes.variance(k, t)).as_ref());
        let of_functional = |i: usize| {
            let part = |node: usize| {
                [weights[node], means[(i, node)], (variances[(i, node)] + apart(i, precisions[node])).sqrt()]
            };
            let parts: Vec<[f64; 3]> = (0..weights.len()).filter(|&node| weights[node] > 1e-14).map(part).collect();
            scores.map(|score| quantile(&parts, score))
        };
        (0..loadings.nrows()).map(of_functional).collect()
    }

    /// The covariance of the slopes and then the intercept, in the data's units. Infinite variances count as zero.
    pub fn covariance(&self) -> Mat<f64> {
        let (size, shifts) = (self.average.len(), self.shifts());
        let finite = |variance: f64| if variance.is_nan() { 0.0 } else { variance };
        let deviations: Vec<f64> = (0..size).map(|k| finite(self.mean_variance(k)).sqrt()).collect();
        let root = Mat::from_fn(size, size + shifts.ncols(), |k, j| match j.checked_sub(size) {
            Some(node) => shifts[(k, node)] * self.nodes.weights[node].sqrt(),
            None => f64::from(j == k) * deviations[k],
        });
        let outer = |mut root: Mat<f64>| {
            (0..root.ncols()).for_each(|j| self.units.restore(root.col_as_slice_mut(j)));
            linalg::product(root.as_ref(), root.transpose())
        };
        let mut cov = outer(self.coordinates.expand(linalg::product(self.transform.as_ref(), root.as_ref())));
        let (columns, scaling) = (self.units.columns(), &self.units.scaling);
        for (fold, basis) in self.coordinates.folds.iter().zip(self.coordinates.basis.iter().cycle()) {
            let variance = if fold.per_sigma { finite(self.nodes.inflation) * self.sigma * self.sigma } else { 1.0 };
            cov -= outer(basis.get(.., fold.range.clone()) * faer::Scale(variance.sqrt()));
            for j in 0..columns {
                let (own, centre) = (variance * (fold.scales[j] * scaling.factors[j]).powi(2), scaling.centres[j]);
                cov[(j, j)] += own;
                if self.units.has_intercept {
                    cov[(columns, j)] -= own * centre;
                    cov[(columns, columns)] += own * centre * centre;
                }
            }
        }
        linalg::mirror_lower(cov.as_mut());
        cov
    }

    /// The centre of each row's linear predictor, without any offset.
    pub fn predictor(&self, matrix: &Matrix) -> Vec<f64> {
        let (slopes, intercept) = self.centre.split_at(self.units.columns());
        self.units.scaling.select(matrix, 0..slopes.len()).product(kernels::sum(intercept), slopes)
    }
}

pub(super) fn squared(matrix: &Mat<f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)].powi(2))
}

/// The standard normal distribution function.
pub(super) fn below(score: f64) -> f64 {
    0.5 * libm::erfc(-score * FRAC_1_SQRT_2)
}

/// The quantile at `below(score)` of a mixture of normals, each given as its weight, mean and standard deviation.
pub(super) fn quantile(parts: &[[f64; 3]], score: f64) -> f64 {
    // Only a lower tail keeps its digits.
    let side = if score > 0.0 { -1.0 } else { 1.0 };
    let own = |&[_, mean, sd]: &[f64; 3]| side * (mean + score * sd);
    let (mut low, mut high) =
        parts.iter().map(own).fold((f64::MAX, f64::MIN), |(low, high), q| (low.min(q), high.max(q)));
    let heaviest = parts.iter().fold(&parts[0], |best, part| if part[0] > best[0] { part } else { best });
    let (mut at, wanted) = (own(heaviest), below(side * score));
    for _ in 0..200 {
        if high <= low {
            break;
        }
        let (mut mass, mut density) = (0.0, 0.0);
        for [weight, mean, sd] in parts {
            let z = (at - side * mean) / sd;
            mass += weight * below(z);
            density += weight * (-0.5 * z * z).exp() / sd;
        }
        *(if mass < wanted { &mut low } else { &mut high }) = at;
        let step = (wanted / mass).ln() * mass * TAU.sqrt() / density;
        if step.abs() <= 1e-6 * heaviest[2] {
            return side * (at + step);
        }
        at = if low < at + step && at + step < high { at + step } else { 0.5 * (low + high) };
    }
    side * at
}
