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
use crate::design::Moments;
use crate::kernels;
use crate::linalg::Cholesky;
use crate::model::Data;
use crate::optimize::{Evaluation, RowState};

/// An eigenvalue under this share of the Hessian's largest entry may be rounding.
const LEAST_EIGENVALUE: f64 = 1e-12;
/// A row with less than this share of the mean curvature for its weight changes no sum.
const NEGLIGIBLE: f64 = 1e-40;

/// Whether the rows are proved to overlap on `columns` and the intercept. `false` proves nothing, and is also the
/// answer for dependent columns.
///
/// `state`, `evaluation` and `moments` belong to one point, best an optimum. The last two cover just `columns`, in the
/// solvers' units, and `moments` is weighted by `state.curvature`. A well converged fit needs no pass over the columns;
/// any other takes two.
pub(crate) fn proves_overlap(
    data: &Data,
    columns: &[usize],
    state: &RowState,
    evaluation: &Evaluation,
    moments: &Moments,
) -> bool {
    let Some(metric) = Metric::new(data, columns, moments) else { return false };
    let total = data.total_weight;
    let pulls: Vec<f64> = evaluation.gradient.iter().map(|gradient| -total * gradient).collect();
    let (intercept, step, size) = metric.solve(-total * evaluation.intercept_gradient, pulls);
    if metric.proves(&state.score, &state.curvature, size) {
        return true;
    }
    let selection = data.scaling.select(data.matrix(), columns.iter().copied());
    let mut corrected = selection.product(intercept, &step);
    kernels::weigh(&mut corrected, &state.curvature);
    corrected.iter_mut().zip(&state.score).for_each(|(value, score)| *value = score - *value);
    let (.., size) = metric.solve(kernels::sum(&corrected), selection.cross(0..data.rows(), &corrected));
    metric.proves(&corrected, &state.curvature, size)
}

/// The Hessian. With an intercept the columns are centred by the curvature, which sets the intercept apart.
struct Metric<'a> {
    data: &'a Data,
    factor: Cholesky,
    means: Vec<f64>,
    mass: f64,
    /// At least `1/√λ`.
    stretch: f64,
}

impl<'a> Metric<'a> {
    fn new(data: &'a Data, columns: &[usize], moments: &Moments) -> Option<Self> {
        let (size, mass, intercept) = (columns.len(), moments.weight, data.settings.intercept);
        let means: Vec<f64> = (0..size).map(|j| moments.mean_from(j, data.scaling.centres[columns[j]])).collect();
        let about_zero = |i: usize, j: usize| moments.products[(i, j)] + mass * means[i] * means[j];
        let least = LEAST_EIGENVALUE * (0..size).map(|j| about_zero(j, j)).fold(mass, f64::max);
        let factor =
            Cholesky::new(size, 0.1 * least, |i, j| match (i == j && data.scaling.empty[columns[j]], intercept) {
                (true, _) => mass,
                (_, true) => moments.products[(i, j)],
                (_, false) => about_zero(i, j),
            });
        let inverse_trace = factor.inverse_lower().squared_norm_l2() + mass.recip();
        (inverse_trace * least < 1.0).then(|| Self { data, factor, means, mass, stretch: inverse_trace.sqrt() })
    }

    /// From `Σu` and `Zᵀu`: the Newton step's intercept and coefficients, and its length as measured by the Hessian.
    fn solve(&self, sum: f64, mut pulls: Vec<f64>) -> (f64, Vec<f64>, f64) {
        let sum = if self.data.settings.intercept { sum } else { 0.0 };
        kernels::add_scaled(&mut pulls, -sum, &self.means);
        self.factor.forward(&mut pulls);
        let size = length(&pulls).hypot(sum / self.mass.sqrt());
        self.factor.backward(&mut pulls);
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
    use crate::design::{Part, RowWeights};
    use crate::optimize::Sample;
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
                let evaluation = Sample::whole(data).evaluate(&selection, intercept, &coef, &mut state);
                let part = Part { rows: RowWeights::All(Some(&state.curvature)), origin: &scaling.centres };
                let moments = Moments::of(data.matrix(), &columns, &scaling.factors, part, watch)?;
                if let Some(metric) = Metric::new(data, &columns, &moments) {
                    let pulls = selection.cross(0..data.rows(), &state.score);
                    let (shift, step, _) = metric.solve(kernels::sum(&state.score), pulls);
                    intercept += shift;
                    kernels::add_scaled(&mut coef, 1.0, &step);
                }
                Ok(proves_overlap(data, &columns, &state, &evaluation, &moments))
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
