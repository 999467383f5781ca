//! Proves from a finished fit that no direction separates the rows.
//!
//! Let `u` give each row a number with `side·u ≥ κ·curvature`, let `H` be the Hessian, and let no row be longer than
//! `R`. A separating direction `d` would have
//!
//! ```text
//! (Zᵀu)·d  ≥  κ·Σ curvature·|z·d|  ≥  κ·dᵀHd / (R·‖d‖),
//! ```
//!
//! so there is none if `‖Zᵀu‖`, measured by `H⁻¹`, is under `κ·√λ/R`, with `λ` the least eigenvalue of `H`. The scores
//! are such a `u`, and less `curvature·Z·step` for the remaining Newton step they make `Zᵀu` zero but for rounding.
//! Far rows add nothing to either side. A separated fit that passed a tolerance has a `λ` as small as its gradient.

use super::span::{ROUNDING, length};
use crate::column_space::ColumnSpace;
use crate::kernels;
use crate::linalg::Cholesky;
use crate::model::Data;
use crate::optimize::Point;

/// An eigenvalue under this share of the Hessian's largest entry may be rounding.
const LEAST_EIGENVALUE: f64 = 1e-12;
/// A row with less than this share of the mean curvature for its weight changes no sum.
const NEGLIGIBLE: f64 = 1e-40;

/// Whether the rows are proved to overlap on the columns of `space` and the intercept. `false` proves nothing, and is
/// also the answer for dependent columns.
///
/// `score` belongs to `point`, best an optimum, and `space` is weighted by the rows' curvature there. A well converged
/// fit needs no pass over the columns; any other takes two.
pub(crate) fn proves_overlap(data: &Data, space: &ColumnSpace<'_>, score: &[f64], point: &Point) -> bool {
    let (Some(metric), Some(curvature)) = (Metric::new(data, space), space.columns.weights) else { return false };
    let (total, columns) = (data.total_weight, &space.basis.columns);
    let pulls = columns.iter().map(|&column| -total * point.gradient[column]).collect();
    let (intercept, step, size) = metric.solve(-total * point.intercept_gradient, pulls);
    if metric.proves(score, curvature, size) {
        return true;
    }
    let selection = data.scaling.select(data.matrix(), columns.iter().copied());
    let mut corrected = selection.product(intercept, &step);
    kernels::weigh(&mut corrected, curvature);
    corrected.iter_mut().zip(score).for_each(|(value, score)| *value = score - *value);
    let (.., size) = metric.solve(kernels::sum(&corrected), selection.cross(0..data.rows(), &corrected));
    metric.proves(&corrected, curvature, size)
}

/// The Hessian. With an intercept the columns are centred by the curvature, which sets the intercept apart.
struct Metric<'a> {
    data: &'a Data,
    /// Of the Hessian with each column times its entry in `scales`.
    factor: &'a Cholesky,
    scales: Vec<f64>,
    means: Vec<f64>,
    mass: f64,
    /// At least `1/√λ`.
    stretch: f64,
}

impl<'a> Metric<'a> {
    fn new(data: &'a Data, space: &'a ColumnSpace<'_>) -> Option<Self> {
        let (own, basis, solvers) = (&space.columns, &space.basis, &data.scaling);
        let mass = own.weight;
        let deviation = |j: usize| solvers.factors[j] / own.scaling.factors[j];
        let mean = |j: usize| {
            (own.scaling.centres[j] - solvers.centres[j]) * solvers.factors[j] + own.shifts[j] * deviation(j)
        };
        let scales: Vec<f64> = basis.columns.iter().map(|&j| (deviation(j) * mass.sqrt()).recip()).collect();
        let largest = basis.columns.iter().map(|&j| deviation(j).powi(2) + mean(j).powi(2)).fold(1.0, f64::max) * mass;
        let inverse_diagonal = basis.inflation.iter().zip(&scales).map(|(inflation, scale)| inflation * scale * scale);
        let inverse_trace = inverse_diagonal.sum::<f64>() + mass.recip();
        let has_full_rank = basis.dependent.is_empty() && own.constant.iter().all(|&j| solvers.empty[j]);
        let means = basis.columns.iter().map(|&j| mean(j)).collect();
        (has_full_rank && inverse_trace * LEAST_EIGENVALUE * largest < 1.0).then(|| Self {
            data,
            factor: &basis.factor,
            scales,
            means,
            mass,
            stretch: inverse_trace.sqrt(),
        })
    }

    /// From `Σu` and `Zᵀu`: the Newton step's intercept and coefficients, and its length as measured by the Hessian.
    fn solve(&self, sum: f64, mut pulls: Vec<f64>) -> (f64, Vec<f64>, f64) {
        let sum = if self.data.settings.intercept { sum } else { 0.0 };
        kernels::add_scaled(&mut pulls, -sum, &self.means);
        kernels::multiply(&mut pulls, &self.scales);
        self.factor.forward(&mut pulls);
        let size = length(&pulls).hypot(sum / self.mass.sqrt());
        self.factor.backward(&mut pulls);
        kernels::multiply(&mut pulls, &self.scales);
        let intercept = sum / self.mass - kernels::dot(&self.means, &pulls);
        (if self.data.settings.intercept { intercept } else { 0.0 }, pulls, size)
    }

    /// Whether `numbers`, for which `‖Zᵀu‖` is `size`, meet the bound with a factor of two to spare.
    fn proves(&self, numbers: &[f64], curvature: &[f64], size: f64) -> bool {
        let (data, family) = (self.data, self.data.family());
        let negligible = NEGLIGIBLE * self.mass / data.total_weight;
        let (mut kappa, mut lightest, mut squares) = (1.0_f64, f64::INFINITY, 0.0);
        for (row, ((&number, &curvature), &y)) in numbers.iter().zip(curvature).zip(&*data.response).enumerate() {
            let (weight, side) = (data.weights().map_or(1.0, |weights| weights[row]), family.side(y));
            if number.abs() + curvature.abs() <= negligible * weight {
                continue;
            }
            squares += number * number / weight;
            lightest = lightest.min(weight);
            if side != 0.0 && side * number < kappa * curvature.abs() {
                kappa = side * number / curvature.abs();
            }
        }
        // Every column's weighted squares add up to the total weight, which bounds a row and the rounding of a sum.
        let (all_squares, shift) = ((self.means.len() + 1) as f64 * data.total_weight, length(&self.means));
        let longest_row = (all_squares / lightest).sqrt() + shift;
        let rounding = ROUNDING * (all_squares * squares).sqrt() * (1.0 + shift);
        2.0 * (size + rounding * self.stretch) * self.stretch * longest_row < kappa
    }
}

#[cfg(test)]
mod tests {
    use super::super::span::normals;
    use super::*;
    use crate::optimize::{RowState, Sample};
    use crate::{Design, Family, Link, Model, ModelSettings, Order};

    /// The verdict at each of sixty Newton iterates from zero.
    fn verdicts(columns: &[Vec<f64>], y: &[f64], family: Family) -> Vec<bool> {
        let design = Design::dense(columns.concat(), y.len(), columns.len(), Order::ColumnMajor).unwrap();
        let model = Model::new(design, y.to_vec(), ModelSettings { family, ..ModelSettings::default() }).unwrap();
        let verdicts = model.answer(1, |data, watch| {
            let (columns, scaling) = (Vec::from_iter(0..data.columns()), &data.scaling);
            let selection = scaling.select(data.matrix(), columns.clone());
            let (mut state, mut intercept, mut coef) = (RowState::new(data.rows()), 0.0, vec![0.0; columns.len()]);
            let verdict = |_| {
                let found = Sample::whole(data).evaluate(&selection, intercept, &coef, &mut state);
                let (gradient, intercept_gradient) = (found.gradient, found.intercept_gradient);
                let space = ColumnSpace::new(data.matrix(), scaling, &columns, true, Some(&state.curvature), watch)?;
                if let Some(metric) = Metric::new(data, &space) {
                    let pulls = space.basis.columns.iter().map(|&j| -data.total_weight * gradient[j]).collect();
                    let (shift, step, _) = metric.solve(kernels::sum(&state.score), pulls);
                    intercept += shift;
                    space.basis.columns.iter().zip(step).for_each(|(&j, change)| coef[j] += change);
                }
                Ok(proves_overlap(
                    data,
                    &space,
                    &state.score,
                    &Point { gradient, intercept_gradient, ..Point::default() },
                ))
            };
            (0..60).map(verdict).collect()
        });
        verdicts.unwrap()
    }

    #[test]
    fn overlap_is_proved_despite_far_rows_and_separation_never_is() {
        let [mut x, noise] = [1, 2].map(|seed| normals(500, seed));
        (x[0], x[1], x[2]) = (40.0, -400.0, 3000.0);
        let y: Vec<f64> = x.iter().zip(&noise).map(|(x, noise)| f64::from(x + noise > 0.0)).collect();
        let marks: Vec<f64> = (0..500).map(|row| f64::from(row > 490 && y[row] == 0.0)).collect();
        let split: Vec<f64> = x.iter().map(|x| f64::from(*x > 0.0)).collect();
        let [logit, probit, cloglog] = [Link::Logit, Link::Probit, Link::Cloglog].map(Family::Binomial);
        for family in [logit, probit, cloglog, Family::Poisson] {
            let overlapping = verdicts(&[x.clone(), vec![3.0; 500]], &y, family);
            assert!(overlapping[30..].iter().all(|proved| *proved), "{family:?}");
            assert!(!verdicts(&[x.clone(), marks.clone()], &y, family).contains(&true), "{family:?}");
        }
        assert!(!verdicts(&[x], &split, logit).contains(&true));
    }
}
