//! A whole Gaussian ridge path from one eigendecomposition.
//!
//! With each column divided by the root of its penalty, `b(α) = V·(Λ + α)⁻¹·Vᵀ·c`, where `V·Λ·Vᵀ` is the p × p Gram
//! matrix. With more columns than rows the n × n matrix `Z·Zᵀ` has the same spectrum, and `b = Zᵀ·(Z·Zᵀ + α)⁻¹·y`.
//! The same decomposition gives every leave-one-out residual (Golub, Heath and Wahba 1979).

use faer::{Mat, MatRef};

use super::penalty::{Penalty, PerColumn, Strength};
use super::sample::Sample;
use super::summed::Summed;
use super::{Accuracy, Solution};
use crate::design::{Rows, TILE_ROWS};
use crate::model::Data;
use crate::threads::{self, Watch, pieces};
use crate::{Error, Result, kernels, linalg};

/// Alphas handled in one matrix product.
const BATCH: usize = 128;

pub(crate) struct Spectrum {
    /// The columns that are not constant, and one over the root of each one's penalty.
    columns: Vec<usize>,
    scales: Vec<f64>,
    /// Ascending.
    pub values: Vec<f64>,
    vectors: Mat<f64>,
    /// `Vᵀ·c`, or in the n × n form `Vᵀ·y`.
    projections: Vec<f64>,
}

/// Takes the leave-one-out predictors of some rows, one column an alpha.
pub(crate) type Scorer<'a, T> = &'a (dyn Fn(Rows<'_>, &Mat<f64>) -> T + Sync);

impl Spectrum {
    /// Whether the path has this closed form.
    pub fn suits(settings: &PerColumn) -> bool {
        !settings.is_bounded() && !settings.penalty_factor.contains(&0.0)
    }

    pub fn is_nearly_singular(&self) -> bool {
        self.values.last().is_some_and(|largest| self.values[0] <= 1e-10 * largest)
    }

    fn columns(penalty: &Penalty) -> (Vec<usize>, Vec<f64>) {
        penalty.movable().map(|(column, l2)| (column, l2.sqrt().recip())).unzip()
    }

    fn project(vectors: &Mat<f64>, vector: &[f64]) -> Vec<f64> {
        (0..vectors.ncols()).map(|k| kernels::dot(vectors.col_as_slice(k), vector)).collect()
    }

    /// One column an alpha, of `entry(eigenvalue, projection, alpha)`.
    fn filter(&self, alphas: &[f64], entry: impl Fn(f64, f64, f64) -> f64) -> Mat<f64> {
        Mat::from_fn(self.values.len(), alphas.len(), |k, a| entry(self.values[k], self.projections[k], alphas[a]))
    }

    fn coordinates(&self, alphas: &[f64]) -> Mat<f64> {
        self.filter(alphas, |value, projection, alpha| projection / (value + alpha))
    }

    pub fn tall(path: &Summed<'_>) -> Result<Self> {
        let (columns, scales) = Self::columns(path.penalty());
        let entry = |i: usize, j: usize| path.gram()[(columns[i], columns[j])] * scales[i] * scales[j];
        let (values, vectors) = linalg::eigen(Mat::from_fn(columns.len(), columns.len(), entry).as_ref())?;
        let pulls: Vec<f64> = columns.iter().zip(&scales).map(|(&j, scale)| -path.null_gradient()[j] * scale).collect();
        Ok(Self { projections: Self::project(&vectors, &pulls), columns, scales, values, vectors })
    }

    pub fn solve_tall(&self, path: &Summed<'_>, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        let mut solutions = Vec::new();
        // Along a dependency both the eigenvalue and the projection are rounding, which a faint ridge would magnify.
        let largest = self.values.last().copied().unwrap_or(0.0);
        let coordinate = |value: f64, projection: f64, alpha: f64| {
            let is_lost = value <= 16.0 * f64::EPSILON * largest && alpha <= 1e-9 * largest;
            if is_lost { 0.0 } else { projection / (value + alpha) }
        };
        for alphas in alphas.chunks(BATCH) {
            let scaled = linalg::product(self.vectors.as_ref(), self.filter(alphas, coordinate).as_ref());
            let mut coefs = Mat::zeros(path.gram().nrows(), alphas.len());
            for (slot, &column) in self.columns.iter().enumerate() {
                coefs.row_mut(column).copy_from(scaled.row(slot) * faer::Scale(self.scales[slot]));
            }
            let mut gradients = linalg::product(path.gram().as_ref(), coefs.as_ref());
            for (index, &alpha) in alphas.iter().enumerate() {
                let (coef, gradient) = (coefs.col_as_slice(index), gradients.col_as_slice_mut(index));
                kernels::add_scaled(gradient, 1.0, path.null_gradient());
                let breach = |j: usize| path.penalty().term(j, Strength::new(alpha, 0.0)).breach(coef[j], gradient[j]);
                require_sharp(self.columns.iter().map(|&j| breach(j)).fold(0.0, f64::max))?;
                solutions.push(path.solution(alpha, 0.0, coef, gradient, accuracy)?);
            }
        }
        Ok(solutions)
    }

    pub fn leave_one_out_tall<T: Send>(
        &self,
        data: &Data,
        path: &Summed<'_>,
        alphas: &[f64],
        score: Scorer<'_, T>,
        watch: &Watch,
    ) -> Result<Vec<T>> {
        let selection = path.scaling().select(data.matrix(), self.columns.iter().copied());
        let size = self.columns.len();
        let rotation = Mat::from_fn(size, size, |j, k| self.vectors[(j, k)] * self.scales[j]);
        let (coordinates, inverses) =
            (self.coordinates(alphas), self.filter(alphas, |value, _, alpha| (value + alpha).recip()));
        let (target, from_intercept) = (data.target(), f64::from(data.settings.intercept));
        let tiles = threads::map(data.rows() * size, pieces(0..data.rows(), TILE_ROWS), |rows| {
            watch.check()?;
            let [mut tile, mut rotated] = [(); 2].map(|()| Mat::zeros(rows.len(), size));
            let [mut predictors, mut leverages] = [(); 2].map(|()| Mat::zeros(rows.len(), alphas.len()));
            selection.write(Rows::Range(rows.start, rows.end), None, &mut tile);
            linalg::add_product(rotated.as_mut(), 1.0, tile.as_ref(), rotation.as_ref());
            linalg::add_product(predictors.as_mut(), 1.0, rotated.as_ref(), coordinates.as_ref());
            (0..size).for_each(|k| rotated.col_as_slice_mut(k).iter_mut().for_each(|u| *u *= *u));
            linalg::add_product(leverages.as_mut(), 1.0, rotated.as_ref(), inverses.as_ref());
            let shares: Vec<f64> = rows.clone().map(|row| data.prior_weight(row) / data.total_weight).collect();
            let (response, target) = (&data.response[rows.clone()], &target[rows.clone()]);
            for index in 0..alphas.len() {
                let (predictors, leverages) = (predictors.col_as_slice_mut(index), leverages.col_as_slice(index));
                for i in 0..shares.len() {
                    let residual = target[i] - path.intercept() - predictors[i];
                    predictors[i] = response[i] - residual / (1.0 - shares[i] * (leverages[i] + from_intercept));
                }
            }
            Ok(score(Rows::Range(rows.start, rows.end), &predictors))
        });
        tiles.into_iter().collect()
    }
}

/// Columns in wildly different units can push their own eigenvalues under the rounding of the largest.
fn require_sharp(breach: f64) -> Result<()> {
    if breach <= 1e-8 { Ok(()) } else { Err(Error::Convergence("the spectrum is too coarse".into())) }
}

/// The n × n form.
pub(crate) struct WideRidge {
    pub spectrum: Spectrum,
    /// Both triangles of `Z·Zᵀ`, with rows times `roots`.
    kernel: Mat<f64>,
    roots: Vec<f64>,
    /// The centred response times `roots`.
    response: Vec<f64>,
    intercept: f64,
}

impl WideRidge {
    pub fn new(sample: &Sample<'_>, penalty: &Penalty, watch: &Watch) -> Result<Self> {
        let (data, roots) = (sample.data, sample.root_shares());
        let (columns, scales) = Spectrum::columns(penalty);
        let mut factors = sample.scaling.factors.clone();
        columns.iter().zip(&scales).for_each(|(&column, scale)| factors[column] *= scale);
        let standardise = |column: usize| (sample.scaling.centres[column], factors[column]);
        let mut kernel = linalg::row_products(data.matrix(), &columns, standardise, &roots, watch)?;
        linalg::mirror_lower(kernel.as_mut());

        // The intercept's direction is lifted to the top of the spectrum, where it can be cut off cleanly.
        let trace: f64 = kernel.diagonal().column_vector().iter().sum();
        let lift = if data.settings.intercept { 2.0 * trace + f64::from(trace == 0.0) } else { 0.0 };
        let lifted = Mat::from_fn(roots.len(), roots.len(), |i, j| kernel[(i, j)] + lift * roots[i] * roots[j]);
        let (mut values, mut vectors) = linalg::eigen(lifted.as_ref())?;
        values.truncate(roots.len() - usize::from(data.settings.intercept));
        vectors.truncate(roots.len(), values.len());

        let target = data.target();
        let intercept = if data.settings.intercept { sample.mean(&target) } else { 0.0 };
        let response: Vec<f64> = target.iter().zip(&roots).map(|(y, root)| (y - intercept) * root).collect();
        let spectrum =
            Spectrum { projections: Spectrum::project(&vectors, &response), columns, scales, values, vectors };
        Ok(Self { spectrum, kernel, roots, response, intercept })
    }

    pub fn solve(
        &self,
        sample: &Sample<'_>,
        penalty: &Penalty,
        settings: &PerColumn,
        alphas: &[f64],
        accuracy: Accuracy,
    ) -> Result<Vec<Solution>> {
        let Spectrum { columns, scales, vectors, .. } = &self.spectrum;
        let selection = sample.scaling.select(sample.data.matrix(), columns.iter().copied());
        let unit = columns.iter().map(|&j| penalty.term(j, Strength::NONE).unit).fold(0.0, f64::max);
        let mut solutions = Vec::new();
        for alphas in alphas.chunks(24) {
            let mut duals = linalg::product(vectors.as_ref(), self.spectrum.coordinates(alphas).as_ref());
            let fitted = linalg::product(self.kernel.as_ref(), duals.as_ref());
            let mut certificates = Vec::new();
            for (index, &alpha) in alphas.iter().enumerate() {
                let mut residual = self.response.clone();
                kernels::add_scaled(&mut residual, -1.0, fitted.col_as_slice(index));
                let deviance = kernels::dot(&residual, &residual) * sample.total;
                // A column's breach is its product with this vector, and no column is longer than one.
                kernels::add_scaled(&mut residual, -alpha, duals.col_as_slice(index));
                let breach = kernels::dot(&residual, &residual).sqrt() * unit;
                require_sharp(breach)?;
                certificates.push((deviance, breach));
                kernels::multiply(duals.col_as_slice_mut(index), &self.roots);
            }
            let products = selection.cross_many(&(0..alphas.len()).map(|a| duals.col_as_slice(a)).collect::<Vec<_>>());
            let solved = threads::map(8 * columns.len() * alphas.len(), 0..alphas.len(), |index| {
                let coef =
                    products.col_as_slice(index).iter().zip(scales).map(|(product, scale)| product * scale * scale);
                let (coef, (deviance, breach)) = (columns.iter().copied().zip(coef), certificates[index]);
                Solution::new(alphas[index], &sample.scaling, settings, self.intercept, coef, deviance)
                    .certified(breach, accuracy)
            });
            solutions.extend(solved.into_iter().collect::<Result<Vec<_>>>()?);
        }
        Ok(solutions)
    }

    pub fn leave_one_out<T>(&self, data: &Data, alphas: &[f64], score: Scorer<'_, T>) -> T {
        let spectrum = &self.spectrum;
        let times = |left: MatRef<'_, f64>, right: Mat<f64>| linalg::product(left, right.as_ref());
        let vectors = spectrum.vectors.as_ref();
        let squares = Mat::from_fn(vectors.nrows(), vectors.ncols(), |i, k| vectors[(i, k)].powi(2));
        // Both come from what the fit leaves, so they keep their digits when it nearly interpolates.
        let residuals = times(vectors, spectrum.filter(alphas, |value, y, alpha| y * alpha / (value + alpha)));
        let complements = times(squares.as_ref(), spectrum.filter(alphas, |value, _, alpha| alpha / (value + alpha)));
        let predictors = Mat::from_fn(data.rows(), alphas.len(), |row, index| {
            let repeats = data.repeats(row);
            let complement = (repeats - 1.0 + complements[(row, index)]) / repeats;
            data.response[row]
                - if repeats > 0.0 { residuals[(row, index)] / self.roots[row] / complement } else { 0.0 }
        });
        score(Rows::Range(0, data.rows()), &predictors)
    }
}
