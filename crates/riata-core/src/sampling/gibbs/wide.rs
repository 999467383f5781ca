//! The coefficients given every variance, by the n × n covariance `M = noise + Z·D·Zᵀ` of the working response
//! (Bhattacharya, Chakraborty and Mallick 2016). Parameters with no variance of their own, `F`, are projected out.

use std::sync::Arc;

use faer::Mat;
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::likelihood::{Columns, Working};
use super::mixture::{Mixture, Scales, State};
use super::tall::factored;
use super::{normals, ordered};
use crate::design::Rows;
use crate::linalg::{self, Cholesky};
use crate::sampling::Random;
use crate::{Family, kernels};

/// A Pólya-Gamma weight of a tiny shape can underflow, and is divided by.
const LEAST_WEIGHT: f64 = 1e-100;

/// What the chains share.
struct Layout {
    /// The rows of positive weight.
    used: Vec<u32>,
    /// Those rows, then the priors'.
    design: Mat<f64>,
    free: Vec<usize>,
    /// `Z` times the shrunk columns' locations.
    located: Vec<f64>,
    /// Shrunk columns whose variances change by a common factor with `τ` and σ.
    parts: Vec<Vec<usize>>,
    /// For a Gaussian model, the observations that repeat a row.
    repeats: Option<f64>,
    has_intercept: bool,
}

#[derive(Clone)]
pub(super) struct Wide {
    layout: Arc<Layout>,
    /// Of the used rows.
    weights: Vec<f64>,
    /// The working response and the priors' targets, less `located`.
    target: Vec<f64>,
    /// The lower triangle of each part's `Z·D·Zᵀ`, over its [`unit`].
    kernels: Vec<Mat<f64>>,
}

/// `M = L·Lᵀ`, `L⁻¹·F`, and the factor of `Fᵀ·M⁻¹·F`.
struct Factors {
    covariance: Cholesky,
    whitened: Mat<f64>,
    free: Cholesky,
}

impl Factors {
    /// Replaces `vector` by its whitened residual on `F`, and returns the coefficients.
    fn project(&self, vector: &mut [f64]) -> Vec<f64> {
        self.covariance.forward(vector);
        let cross = |k| kernels::dot(self.whitened.col_as_slice(k), vector);
        let mut coef: Vec<f64> = (0..self.whitened.ncols()).map(cross).collect();
        self.free.solve(&mut coef);
        linalg::add_columns(vector, &self.whitened, coef.iter().map(|coef| -coef));
        coef
    }
}

/// The factor that the variances of a column's part have in common.
fn unit(mixture: &Mixture<'_>, column: usize, scales: &Scales) -> f64 {
    let noise = if mixture.priors.columns[column].per_sigma { scales.noise } else { 1.0 };
    (noise * mixture.group_of[column].map_or(1.0, |group| scales.shared[group].global)).powi(2)
}

impl Wide {
    pub fn new(columns: &Columns<'_>, mixture: &Mixture<'_>) -> Self {
        let data = columns.data;
        let used: Vec<u32> = (0..data.rows() as u32).filter(|&row| data.repeats(row as usize) > 0.0).collect();
        let mut design = Mat::full(used.len() + mixture.targets.len(), mixture.size(), 1.0);
        columns.selection.write(Rows::List(&used), None, &mut design);
        design.get_mut(used.len().., ..).copy_from(mixture.rows.transpose());
        let is_shrunk = |j: &usize| mixture.shrunk.binary_search(j).is_ok();
        let mut located = vec![0.0; design.nrows()];
        let location = |j: usize| if is_shrunk(&j) { mixture.priors.columns[j].loc } else { 0.0 };
        linalg::add_columns(&mut located, &design, (0..mixture.size()).map(location));
        let key = |&j: &usize| (mixture.group_of[j], mixture.priors.columns[j].per_sigma);
        let mut sorted = mixture.shrunk.clone();
        sorted.sort_by_key(key);

        let response = data.target();
        let target = used.iter().map(|&row| response[row as usize]).chain(mixture.targets.iter().copied());
        Self {
            weights: used.iter().map(|&row| data.weights().map_or(1.0, |weights| weights[row as usize])).collect(),
            target: target.zip(&located).map(|(target, located)| target - located).collect(),
            kernels: Vec::new(),
            layout: Arc::new(Layout {
                free: (0..mixture.size()).filter(|j| !is_shrunk(j)).collect(),
                parts: sorted.chunk_by(|a, b| key(a) == key(b)).map(<[usize]>::to_vec).collect(),
                repeats: (data.family() == Family::Gaussian).then_some(data.observations - used.len() as f64),
                has_intercept: data.settings.intercept,
                used,
                design,
                located,
            }),
        }
    }

    pub fn column(&self, column: usize) -> &[f64] {
        self.layout.design.col_as_slice(column)
    }

    /// The data's row for each of the first entries of a column.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.layout.used.iter().map(|&row| row as usize)
    }

    pub fn target(&self) -> &[f64] {
        &self.target
    }

    pub fn set_working(&mut self, working: &Working, predictor: &[f64], offset: Option<&[f64]>) {
        for (slot, row) in self.layout.used.iter().map(|&row| row as usize).enumerate() {
            self.weights[slot] = working.weights[row].max(LEAST_WEIGHT);
            let known = offset.map_or(0.0, |offset| offset[row]) + self.layout.located[slot];
            self.target[slot] = predictor[row] - known + working.pulls[row] / self.weights[slot];
        }
    }

    /// Follows a change in every `ξ`.
    pub fn set_variances(&mut self, mixture: &Mixture<'_>, state: &State) {
        self.kernels = vec![Mat::zeros(self.target.len(), self.target.len()); self.layout.parts.len()];
        for (part, columns) in self.layout.clone().parts.iter().enumerate() {
            let variance = |&j: &usize| (j, mixture.variance(j, state.local[j], &state.scales));
            self.add_to_part(part, mixture, &state.scales, &columns.iter().map(variance).collect::<Vec<_>>());
        }
    }

    /// Follows changes in the variances of some columns of one group.
    pub fn add_variances(&mut self, mixture: &Mixture<'_>, scales: &Scales, changes: &[(usize, f64)]) {
        let group = changes.first().map(|change| mixture.group_of[change.0]);
        if let Some(part) = self.layout.parts.iter().position(|part| Some(mixture.group_of[part[0]]) == group) {
            self.add_to_part(part, mixture, scales, changes);
        }
    }

    fn add_to_part(&mut self, part: usize, mixture: &Mixture<'_>, scales: &Scales, changes: &[(usize, f64)]) {
        let (unit, design) = (unit(mixture, self.layout.parts[part][0], scales), &self.layout.design);
        let terms = changes.iter().map(|&(column, change)| (design.col_as_slice(column), change / unit));
        kernels::add_outer_products(&mut self.kernels[part], &Vec::from_iter(terms));
    }

    fn noise_variances(&self, mixture: &Mixture<'_>, local: &[f64], noise: f64) -> Vec<f64> {
        let variance = self.layout.repeats.map_or(1.0, |_| noise * noise);
        self.weights.iter().map(|weight| variance / weight).chain(mixture.row_variances(local, noise)).collect()
    }

    fn factors(&self, mixture: &Mixture<'_>, local: &[f64], scales: &Scales) -> Option<Factors> {
        let (Layout { design, free, parts, has_intercept, .. }, rows) = (&*self.layout, self.target.len());
        let units: Vec<f64> = parts.iter().map(|part| unit(mixture, part[0], scales)).collect();
        // Centred columns leave `M` singular along the intercept as σ shrinks. Variance along `F` changes no answer.
        let diagonal = self.kernels.iter().zip(&units).map(|(kernel, unit)| unit * kernel[(0, 0)]);
        let (filling, ones) = (if *has_intercept { diagonal.sum() } else { 0.0 }, self.column(design.ncols() - 1));
        let mut covariance = Mat::zeros(rows, rows);
        for (j, variance) in self.noise_variances(mixture, local, scales.noise).into_iter().enumerate() {
            let column = &mut covariance.col_as_slice_mut(j)[j..];
            column[0] = variance;
            kernels::add_scaled(column, filling * ones[j], &ones[j..]);
            for (kernel, &unit) in self.kernels.iter().zip(&units) {
                kernels::add_scaled(column, unit, &kernel.col_as_slice(j)[j..]);
            }
        }
        let covariance = factored(&covariance)?;
        let mut whitened = Mat::from_fn(rows, free.len(), |row, k| design[(row, free[k])]);
        (0..free.len()).for_each(|k| covariance.forward(whitened.col_as_slice_mut(k)));
        let free = factored(&linalg::product(whitened.transpose(), whitened.as_ref()))?;
        Some(Factors { covariance, whitened, free })
    }

    /// The log-likelihood of `scales`, with the coefficients integrated out.
    pub fn log_evidence(&self, mixture: &Mixture<'_>, state: &State, scales: &Scales) -> Option<f64> {
        let (factors, mut residual) = (self.factors(mixture, &state.local, scales)?, self.target.clone());
        factors.project(&mut residual);
        let volume = factors.covariance.log_determinant() + factors.free.log_determinant();
        let repeats = self.layout.repeats.map_or(0.0, |repeats| repeats * scales.noise.ln());
        Some(-0.5 * (volume + kernels::dot(&residual, &residual)) - repeats)
    }

    /// `M⁻¹`, with `F` projected out.
    pub fn precision(&self, mixture: &Mixture<'_>, state: &State) -> Option<Mat<f64>> {
        let factors = self.factors(mixture, &state.local, &state.scales)?;
        let root = factors.covariance.inverse_lower();
        let mut along = linalg::product(factors.whitened.transpose(), root.as_ref());
        (0..along.ncols()).for_each(|row| factors.free.forward(along.col_as_slice_mut(row)));
        let mut precision = linalg::product(root.transpose(), root.as_ref());
        linalg::add_product(precision.as_mut(), -1.0, along.transpose(), along.as_ref());
        Some(precision)
    }

    /// Proposes each horseshoe coefficient anew from the prior, with its `ξ`. The data say little about most of them,
    /// so this forgets at once what their two conditionals would take many sweeps to. The kernels go out of date.
    pub fn renew(&self, mixture: &Mixture<'_>, state: &mut State, is_reversed: bool, random: &mut Random) {
        let State { theta, local, scales } = state;
        let precisions = Vec::from_iter(self.noise_variances(mixture, local, scales.noise).into_iter().map(f64::recip));
        let mut pulls = self.target.clone();
        kernels::add_scaled(&mut pulls, 1.0, &self.layout.located);
        linalg::add_columns(&mut pulls, &self.layout.design, theta.iter().map(|value| -value));
        kernels::multiply(&mut pulls, &precisions);

        let groups = mixture.priors.groups.iter().enumerate().filter(|(group, _)| mixture.is_horseshoe(*group));
        let members: Vec<usize> = groups.flat_map(|(_, group)| &group.columns).copied().collect();
        for j in ordered(members.len(), is_reversed).map(|member| members[member]) {
            let [above, below, normal] = [(); 3].map(|()| random.sample::<f64, _>(StandardNormal));
            let (proposal, column) = ((above / below).powi(2), self.column(j));
            let value = mixture.variance(j, proposal, scales).sqrt() * normal;
            let (step, [square, pull]) = (value - theta[j], kernels::square_and_dot(column, &precisions, &pulls));
            let loss = step * (0.5 * step * square - pull);
            if (loss <= 0.0 || loss < random.sample(Exp1)) && proposal.is_normal() {
                kernels::add_scaled_product(&mut pulls, -step, column, &precisions);
                (theta[j], local[j]) = (value, proposal);
            }
        }
    }

    pub fn normal<'w>(&'w self, mixture: &'w Mixture<'w>, state: &State) -> Option<Normal<'w>> {
        let State { local, scales, .. } = state;
        Some(Normal {
            wide: self,
            mixture,
            factors: self.factors(mixture, local, scales)?,
            variances: mixture.shrunk.iter().map(|&j| mixture.variance(j, local[j], scales)).collect(),
            noise: self.noise_variances(mixture, local, scales.noise),
            units: self.layout.parts.iter().map(|part| unit(mixture, part[0], scales)).collect(),
        })
    }
}

/// The distribution of the coefficients at one state's variances.
pub(super) struct Normal<'w> {
    wide: &'w Wide,
    mixture: &'w Mixture<'w>,
    factors: Factors,
    /// Of the shrunk columns.
    variances: Vec<f64>,
    /// The variance of each row.
    noise: Vec<f64>,
    units: Vec<f64>,
}

impl Normal<'_> {
    /// Whether no row is a combination of others, to within the digits that solving for it needs.
    pub fn has_independent_rows(&self) -> bool {
        let lower = self.factors.covariance.lower();
        (0..lower.nrows()).all(|row| lower[(row, row)] > 1e-4 * lower.get(row, ..row + 1).norm_l2())
    }

    /// Minus twice the log density of a target, up to a constant.
    pub fn misfit(&self, mut target: Vec<f64>) -> f64 {
        self.factors.project(&mut target);
        kernels::dot(&target, &target)
    }

    /// The change in the mean for a change in the target.
    pub fn response(&self, mut change: Vec<f64>) -> Vec<f64> {
        let mut theta = vec![0.0; self.mixture.size()];
        self.wide.layout.free.iter().zip(self.factors.project(&mut change)).for_each(|(&j, value)| theta[j] = value);
        self.factors.covariance.backward(&mut change);
        for (&j, variance) in self.mixture.shrunk.iter().zip(&self.variances) {
            theta[j] = variance * kernels::dot(self.wide.column(j), &change);
        }
        theta
    }

    /// The covariance of the coefficients, times `Zᵀ·vector`.
    pub fn covariance_times(&self, mut vector: Vec<f64>) -> Vec<f64> {
        kernels::multiply(&mut vector, &self.noise);
        self.response(vector)
    }

    /// The covariances of some rows' predictors, each times its factor.
    pub fn covariances(&self, rows: &[(usize, f64)]) -> Mat<f64> {
        let (Layout { design, free, .. }, size) = (&*self.wide.layout, self.noise.len());
        let mut kernel = Mat::zeros(size, size);
        self.wide.kernels.iter().zip(&self.units).for_each(|(part, &unit)| kernel += part * unit);
        linalg::mirror_lower(kernel.as_mut());
        let (mut covariances, mut image) = (Mat::zeros(rows.len(), rows.len()), vec![0.0; size]);
        for (index, &(row, factor)) in rows.iter().enumerate() {
            let mut vector = vec![0.0; size];
            vector[row] = factor * self.noise[row];
            let coef = self.factors.project(&mut vector);
            self.factors.covariance.backward(&mut vector);
            kernels::square_product(&mut image, &kernel, &vector);
            free.iter().zip(coef).for_each(|(&j, coef)| kernels::add_scaled(&mut image, coef, design.col_as_slice(j)));
            let entries = covariances.col_as_slice_mut(index).iter_mut().zip(rows);
            entries.for_each(|(entry, &(row, factor))| *entry = factor * image[row]);
        }
        covariances
    }

    /// Draws coefficients and noise from their priors, and corrects the first by what both leave of `target`. The
    /// priors' locations are left out.
    pub fn draw_about(&self, target: &[f64], random: &mut Random) -> Vec<f64> {
        let (mut theta, mut residual) = (vec![0.0; self.mixture.size()], target.to_vec());
        let standard = normals(self.variances.len(), random);
        for ((&j, variance), normal) in self.mixture.shrunk.iter().zip(&self.variances).zip(standard) {
            theta[j] = variance.sqrt() * normal;
        }
        for ((residual, variance), normal) in residual.iter_mut().zip(&self.noise).zip(normals(target.len(), random)) {
            *residual -= variance.sqrt() * normal;
        }
        linalg::add_columns(&mut residual, &self.wide.layout.design, theta.iter().map(|value| -value));
        kernels::add_scaled(&mut theta, 1.0, &self.response(residual));
        theta
    }

    fn located(&self, mut theta: Vec<f64>) -> Vec<f64> {
        self.mixture.shrunk.iter().for_each(|&j| theta[j] += self.mixture.priors.columns[j].loc);
        theta
    }

    pub fn mean(&self) -> Vec<f64> {
        self.located(self.response(self.wide.target.clone()))
    }

    pub fn draw(&self, random: &mut Random) -> Vec<f64> {
        self.located(self.draw_about(&self.wide.target, random))
    }
}
