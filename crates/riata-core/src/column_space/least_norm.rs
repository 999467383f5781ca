//! Among coefficients with the same fitted values, those of least norm. With `β` the solution on the independent
//! columns alone, `C` the relations and `S` the scale on which each coefficient counts:
//!
//! ```text
//! minimise  ‖S₁·u‖² + ‖S₂·t‖²   subject to   u + C·t = β
//! ```
//!
//! Then `u = S₁⁻²·λ` and `t = S₂⁻²·Cᵀ·λ`, where `(S₁⁻² + C·S₂⁻²·Cᵀ)·λ = β`. These are the seminormal equations of an
//! underdetermined system, which are stable with a factor from QR (Paige 1973).

use faer::Mat;

use super::ColumnSpace;
use crate::design::TILE_ROWS;
use crate::linalg::Triangle;
use crate::threads::{Watch, pieces};
use crate::{Result, kernels, linalg};

const MOST_STEPS: usize = 6;

impl ColumnSpace<'_> {
    /// Moves coefficients in the data's units, one for every column of the matrix, to those that have the same fitted
    /// values and the least norm.
    pub fn least_norm(&self, intercept: &mut f64, coef: &mut [f64], watch: &Watch) -> Result<()> {
        let (all, basis) = (&self.columns, &self.basis);
        for &j in &all.constant {
            *intercept += all.scaling.centres[j] * std::mem::take(&mut coef[j]);
        }
        if basis.dependent.is_empty() {
            return Ok(());
        }
        let standardised =
            |columns: &[usize]| -> Vec<f64> { columns.iter().map(|&j| coef[j] / all.scaling.factors[j]).collect() };
        let (old_independent, old_dependent) = (standardised(&basis.columns), standardised(&basis.dependent));
        // How far the independent coefficients must move to make up for what the dependent ones do.
        let mut moves = vec![0.0; basis.columns.len()];
        for range in pieces(0..basis.dependent.len(), TILE_ROWS) {
            if old_dependent[range.clone()].iter().any(|&b| b != 0.0) {
                let relations = basis.relations(all, range.clone());
                linalg::add_columns(&mut moves, &relations, old_dependent[range].iter().copied());
            }
        }
        let dependent = self.share_out(&old_independent, &mut moves, watch)?;
        for (&j, change) in basis.columns.iter().zip(moves) {
            coef[j] += change * all.scaling.factors[j];
            *intercept += change * all.origin(j);
        }
        for ((&j, new), old) in basis.dependent.iter().zip(dependent).zip(old_dependent) {
            coef[j] = new * all.scaling.factors[j];
            *intercept += (new - old) * all.origin(j);
        }
        Ok(())
    }

    /// Returns `t` for `β = independent + moves`, and takes `C·t` from `moves`. So the fitted values stay as they are,
    /// however accurate `t` is.
    fn share_out(&self, independent: &[f64], moves: &mut [f64], watch: &Watch) -> Result<Vec<f64>> {
        let (all, basis) = (&self.columns, &self.basis);
        let shared: Vec<usize> =
            (0..basis.columns.len()).filter(|&slot| !self.redundancy.estimable[basis.columns[slot]]).collect();
        let least = shared.iter().map(|&slot| all.metric[basis.columns[slot]]).fold(f64::INFINITY, f64::min);
        let ease = |column: usize| least / all.metric[column];
        let eased = |relations: &Mat<f64>, first: usize| {
            Mat::from_fn(relations.ncols(), shared.len(), |k, i| {
                basis.significant(shared[i], relations[(shared[i], k)]) * ease(basis.dependent[first + k])
            })
        };
        let mut triangle = Triangle { lower: Mat::zeros(shared.len(), shared.len()) };
        shared.iter().enumerate().for_each(|(i, &slot)| triangle.lower[(i, i)] = ease(basis.columns[slot]));
        for range in pieces(0..basis.dependent.len(), TILE_ROWS) {
            watch.check()?;
            triangle.absorb(eased(&basis.relations(all, range.clone()), range.start));
        }
        let factor = triangle.factor();

        let (mut kept, mut dependent) = (vec![0.0; shared.len()], vec![0.0; basis.dependent.len()]);
        for _ in 0..MOST_STEPS {
            let mut unshared: Vec<f64> =
                shared.iter().zip(&kept).map(|(&slot, kept)| independent[slot] + moves[slot] - kept).collect();
            let size = kernels::dot(&kept, &kept) + kernels::dot(&dependent, &dependent);
            if kernels::dot(&unshared, &unshared) <= 1e-26 * size {
                break;
            }
            factor.solve(&mut unshared);
            let multipliers = unshared;
            for ((kept, &slot), multiplier) in kept.iter_mut().zip(&shared).zip(&multipliers) {
                *kept += ease(basis.columns[slot]).powi(2) * multiplier;
            }
            for range in pieces(0..basis.dependent.len(), TILE_ROWS) {
                watch.check()?;
                let (relations, mut steps) = (basis.relations(all, range.clone()), vec![0.0; range.len()]);
                linalg::add_columns(&mut steps, &eased(&relations, range.start), multipliers.iter().copied());
                steps.iter_mut().zip(&basis.dependent[range.clone()]).for_each(|(step, &j)| *step *= ease(j));
                kernels::add_scaled(&mut dependent[range], 1.0, &steps);
                linalg::add_columns(moves, &relations, steps.iter().map(|step| -step));
            }
        }
        Ok(dependent)
    }
}
