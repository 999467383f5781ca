//! Finishes a mode, or a streamed fit, whose columns nearly repeat each other, by Newton steps from a QR factor of the rows.
//!
//! A Hessian squares their condition number, and past about 1e6 no longer shows the directions in which they differ.
//! The gradient there is small enough to pass the certificate while the estimates are still far off.

use faer::Mat;

use super::newton::{Candidates, Newton, Point, is_acceptable};
use super::penalty::{Strength, Term};
use crate::column_space::ColumnSpace;
use crate::design::{Rows, Selection};
use crate::linalg::{Cholesky, Triangle};
use crate::threads::Watch;
use crate::{Result, kernels};

/// The condition number of a Hessian from which its steps are not trusted.
pub(crate) const ILL_CONDITIONED: f64 = 1e9;
const MOST_STEPS: usize = 50;
const MOST_HALVINGS: i32 = 8;

pub(crate) struct Polish<'a> {
    /// One for each coefficient of a point, with no kink.
    pub terms: &'a [Term],
    /// The coefficients that move. They have no bounds, and their columns are independent or have a ridge.
    pub free: Vec<usize>,
    pub has_intercept: bool,
    pub total_weight: f64,
    pub null_loss: f64,
    pub watch: &'a Watch,
}

impl Polish<'_> {
    /// Whether a column with this term may move, if the columns span `space`.
    pub fn frees(space: &ColumnSpace<'_>) -> impl Fn(usize, &Term) -> bool {
        let slots = space.slots();
        move |column, term| term.lower < term.upper && (slots[column].is_some() || term.l2 > 0.0)
    }

    /// The factor of the Hessian, with any intercept last, from the free columns and the rows' `curvature`.
    pub fn factor(&self, columns: &Selection<'_>, curvature: &[f64]) -> Result<Cholesky> {
        let size = self.free.len() + usize::from(self.has_intercept);
        let of_rows = Triangle::of_tiles((curvature.len(), size), self.watch, &|rows| {
            let roots: Vec<f64> = curvature[rows.clone()].iter().map(|w| (w / self.total_weight).sqrt()).collect();
            let mut tile = Mat::from_fn(rows.len(), size, |row, _| roots[row]);
            columns.write(Rows::Range(rows.start, rows.end), Some(&roots), &mut tile);
            Ok(tile)
        })?;
        let mut stack = Mat::zeros(size + self.free.len(), size);
        stack.get_mut(..size, ..).copy_from(of_rows.lower.get(..size, ..size).transpose());
        self.free.iter().enumerate().for_each(|(k, &j)| stack[(size + k, k)] = self.terms[j].l2.sqrt());
        Ok(Triangle::of(stack).factor())
    }

    /// The intercept and coefficients at the minimum. `evaluate` gives the point at some, and the factor there.
    pub fn run(
        &self,
        (intercept, coef): (f64, Vec<f64>),
        mut evaluate: impl FnMut(f64, Vec<f64>) -> Result<(Point, Cholesky)>,
    ) -> Result<(f64, Vec<f64>)> {
        let ((mut point, mut factor), mut last_gain) = (evaluate(intercept, coef)?, f64::INFINITY);
        'steps: for _ in 0..MOST_STEPS {
            let slopes = self.free.iter().map(|&j| self.terms[j].descent(point.coef[j], point.gradient[j]));
            let mut step: Vec<f64> = slopes.chain(self.has_intercept.then_some(-point.intercept_gradient)).collect();
            factor.forward(&mut step);
            let gain = kernels::dot(&step, &step);
            // Rounding is all that is left once small gains stop shrinking fast.
            let is_rounding =
                gain <= 1e-26 * self.null_loss || (gain <= 1e-9 * self.null_loss && gain > 0.1 * last_gain);
            if is_rounding || !gain.is_finite() {
                break;
            }
            factor.backward(&mut step);
            for length in (0..=MOST_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
                let mut coef = point.coef.clone();
                self.free.iter().zip(&step).for_each(|(&j, step)| coef[j] += length * step);
                let trial = evaluate(point.intercept + length * step.get(self.free.len()).unwrap_or(&0.0), coef)?;
                let change = Term::total_change(self.terms, &point.coef, &trial.0.coef);
                if is_acceptable(&point, &trial.0, change, length, gain, self.null_loss) {
                    ((point, factor), last_gain) = (trial, gain);
                    continue 'steps;
                }
            }
            break;
        }
        Ok((point.intercept, point.coef))
    }
}

impl Newton<'_> {
    /// Goes on from `point`, the last one evaluated, if some columns nearly repeat others without doing so exactly.
    /// None may have a bound, unless it is pinned.
    pub(super) fn polish(&mut self, candidates: &Candidates<'_>, strength: Strength, point: Point) -> Result<Point> {
        let (sample, watch, Candidates { columns, matrix, .. }) = (self.sample, self.watch, candidates);
        let terms = &self.penalty.terms(columns.iter().copied(), strength);
        let movable = columns.iter().zip(terms).filter(|(_, term)| term.lower < term.upper);
        let movable: Vec<usize> = movable.map(|(&column, _)| column).collect();
        if movable.len() > matrix.rows() || terms.iter().any(|term| term.l1 > 0.0) {
            return Ok(point);
        }
        let has_intercept = sample.data.settings.intercept;
        let curvature = self.rows.curvature.clone();
        let space = ColumnSpace::new(matrix, &sample.scaling, &movable, has_intercept, Some(&curvature), watch);
        // Where the rows have no curvature left, or are too many to factor, the certificate has the last word.
        let Some(space) = space.ok().filter(|space| space.basis.condition > ILL_CONDITIONED) else { return Ok(point) };
        let frees = Polish::frees(&space);
        let free: Vec<usize> = (0..columns.len()).filter(|&slot| frees(columns[slot], &terms[slot])).collect();
        let selection = sample.scaling.select(matrix, free.iter().map(|&slot| columns[slot]));
        let polish =
            Polish { terms, free, has_intercept, total_weight: sample.total, null_loss: self.null_loss, watch };
        let (intercept, coef) = polish.run((point.intercept, point.coef), |intercept, coef| {
            let point = self.evaluate(candidates, intercept, coef);
            Ok((point, polish.factor(&selection, &self.rows.curvature)?))
        })?;
        Ok(self.evaluate(candidates, intercept, coef))
    }
}
