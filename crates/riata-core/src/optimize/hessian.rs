//! An explicit Hessian of a working set, extended as columns join and recomputed only when that pays.

use faer::Mat;

use super::active_set::ActiveSet;
use super::quadratic::strongest;
use super::sample::{RowState, Sample};
use super::step::{Request, Step, Working};
use crate::design::{Matrix, Moments, Part, RowWeights, Rows};
use crate::memory::require_memory;
use crate::{Result, kernels, linalg, threads};

/// A new Hessian saves only some of the extra steps, so they may cost this many times its price before it is formed.
const PATIENCE: usize = 2;

/// The cost of forming and factoring the Hessian of `columns` columns that store `values` values, in values read.
pub(super) fn cost(values: usize, columns: usize, matrix: &Matrix) -> usize {
    let pairs = values as f64 * values as f64 / matrix.rows() as f64;
    let per_pair = if matrix.has_sparse_columns() { 4.0 } else { 1.0 };
    let is_dense = values * 2 > columns * matrix.rows();
    let products = if is_dense { pairs / 20.0 } else { per_pair * pairs + 20.0 * values as f64 };
    (products + 2.0 * values as f64 + (columns as f64).powi(3) / 40.0 + 6.0 * (columns as f64).powi(2)) as usize
}

/// The largest of `worst` and the ratios of the rows' curvatures. Blocks spare most divisions.
fn worst_fall(then: &[f64], now: &[f64], mut worst: f64) -> f64 {
    for (then, now) in then.chunks(64).zip(now.chunks(64)) {
        if then.iter().zip(now).fold(false, |exceeds, (then, now)| exceeds | (*then > worst * now)) {
            worst = then.iter().zip(now).map(|(then, now)| then / now.max(1e-8 * then)).fold(worst, f64::max);
        }
    }
    worst
}

pub(super) struct WorkingHessian {
    members: Vec<usize>,
    /// The members' weighted means; zeros without an intercept.
    means: Vec<f64>,
    /// The rows' curvature when the Hessian was formed, which new members use too.
    curvature: Vec<f64>,
    mass: f64,
    /// The rows' total curvature now, over that then. Much of a Hessian's change along a path is this one factor.
    drift: f64,
    /// The last [`worst_fall`], with the total curvature and floor that it is for. Strengths side by side share it.
    worst_fall: Option<((f64, f64), f64)>,
    solver: ActiveSet,
    /// Whether the Hessian of every column is so cheap that no working set is kept.
    takes_all: bool,
    is_exact: bool,
    /// Steps taken since it was formed.
    age: usize,
    distrusted: bool,
    /// Added to the diagonal, as a share of the mean curvature, while steps overshoot badly (Levenberg 1944).
    damping: f64,
    /// What forming it cost, and what extra steps have cost since.
    price: usize,
    wasted: usize,
}

impl WorkingHessian {
    pub fn new(sample: &Sample<'_>) -> Self {
        let (rows, columns) = (sample.data.rows(), sample.data.columns());
        let values = if columns <= rows { sample.data.matrix().stored_in_all() } else { 0 };
        Self {
            members: Vec::new(),
            means: Vec::new(),
            curvature: Vec::new(),
            mass: 0.0,
            drift: 1.0,
            worst_fall: None,
            solver: ActiveSet::new(Mat::new()),
            takes_all: 4 * columns <= rows && cost(values, columns, sample.data.matrix()) <= 24 * (values + 16 * rows),
            is_exact: sample.data.family().is_quadratic(),
            age: 0,
            distrusted: true,
            damping: 0.0,
            price: 0,
            wasted: 0,
        }
    }

    pub fn takes_all(&self) -> bool {
        self.takes_all
    }

    pub fn is_clear(&self) -> bool {
        self.solver.is_clear()
    }

    pub fn staleness(&mut self, rows: &RowState) -> f64 {
        if self.is_exact || self.age <= 1 {
            return 1.0;
        }
        // The worst row, since a direction may move it alone, as a rare level's does.
        let least = 8.0 / self.drift;
        if self.worst_fall.is_none_or(|(known, _)| known != (rows.mass, least)) {
            let pieces = self.curvature.chunks(1 << 15).zip(rows.curvature.chunks(1 << 15));
            let falls = threads::map(2 * self.curvature.len(), pieces, |(then, now)| worst_fall(then, now, least));
            self.worst_fall = Some(((rows.mass, least), falls.into_iter().fold(least, f64::max)));
        }
        // The excess that is asked for has a margin of its own.
        0.5 * self.drift * self.worst_fall.map_or(least, |(_, worst)| worst)
    }

    pub fn charge(&mut self, pass: usize) {
        if !self.is_exact && self.age > 2 {
            self.wasted += pass + 4 * self.members.len().pow(2);
        }
    }

    /// Hears what share of its step the line search took. Returns whether the next step will be damped more.
    pub fn adapt(&mut self, length: f64) -> bool {
        let before = self.damping;
        if length < 1e-2 && !self.is_exact && self.age <= 1 {
            self.damping = (before * 1e3).clamp(1e-6, 1e12);
        } else if length == 1.0 {
            self.damping = if before > 1e-9 { before / 30.0 } else { 0.0 };
        }
        self.distrusted |= self.damping != before;
        self.damping > before
    }

    /// Returns whether the last step used a Hessian from an earlier point.
    pub fn distrust(&mut self) -> bool {
        self.distrusted |= !self.is_exact;
        !self.is_exact && self.age > 1
    }

    /// `moving`, `violators` (with their breaches) and `near` are positions among the candidates.
    pub fn step(
        &mut self,
        request: &Request<'_>,
        moving: Vec<usize>,
        violators: Vec<(f64, usize)>,
        near: Vec<usize>,
    ) -> Result<Step> {
        let columns = &request.candidates.columns;
        let slots: Option<Vec<usize>> = self.members.iter().map(|member| columns.binary_search(member).ok()).collect();
        let mut is_member = vec![false; columns.len()];
        slots.iter().flatten().for_each(|&slot| is_member[slot] = true);

        let (mut wanted, outside): (Vec<_>, Vec<_>) = violators.into_iter().partition(|&(_, slot)| is_member[slot]);
        let limit = 24.max(moving.len() / 2);
        let is_complete = outside.len() <= limit || self.takes_all;
        let spare = limit.saturating_sub(outside.len());
        let (old_near, new_near): (Vec<_>, Vec<_>) = near.into_iter().partition(|&slot| is_member[slot]);
        let mut wanted: Vec<usize> = wanted.drain(..).map(|(_, slot)| slot).chain(moving).chain(old_near).collect();
        wanted.extend(strongest(outside, limit).into_iter().chain(new_near.into_iter().take(spare)));
        if self.takes_all {
            wanted = (0..columns.len()).collect();
        }
        let joining: Vec<usize> = wanted.iter().copied().filter(|&slot| !is_member[slot]).collect();

        let is_bloated = self.members.len() > 2 * wanted.len() + 64;
        let keeps = !self.distrusted
            && self.wasted <= PATIENCE * self.price
            && !is_bloated
            && 2 * joining.len() <= wanted.len();
        let slots = match slots.filter(|_| keeps) {
            Some(slots) => {
                let size = slots.len() + joining.len();
                if size > self.solver.hessian.col_stride() as usize {
                    let job = format_args!("solving for {size} columns at once");
                    require_memory([3, size, size], job, "use larger alphas, or fewer columns")?;
                }
                self.extend(request, &joining);
                [slots, joining].concat()
            }
            None => {
                self.form(request, &wanted)?;
                wanted
            }
        };
        self.age += 1;

        // Under a ridge, a new drift needs a new factor, as a new strength does anyway.
        if self.age == 1 || self.is_exact {
            self.drift = 1.0;
        } else if request.taken == 0 || request.terms.iter().all(|term| term.l2 == 0.0) {
            let drift = request.rows.mass / (self.mass * request.sample.total);
            self.drift = if drift.is_nan() { 1.0 } else { drift.clamp(0.25, 4.0) };
        }
        let working = Working::new(request, &slots, &self.means).over(self.drift);
        let problem = working.quadratic();
        let mut coef: Vec<f64> = slots.iter().map(|&slot| request.current[slot]).collect();
        let mut gradient = self.solver.gradient(&problem, &coef);
        self.solver.minimise(&problem, &mut coef, &mut gradient, request.watch)?;
        Ok(working.step_to(&coef, self.drift * self.mass * (1.0 + self.damping), is_complete && self.damping == 0.0))
    }

    pub fn members(&self) -> &[usize] {
        &self.members
    }

    fn form(&mut self, request: &Request<'_>, slots: &[usize]) -> Result<()> {
        let (sample, matrix) = (request.sample, request.candidates.matrix);
        let scaling = &sample.scaling;
        self.members = slots.iter().map(|&slot| request.candidates.columns[slot]).collect();
        let is_unweighted = self.is_exact && sample.weights().is_none();
        let rows = RowWeights::All((!is_unweighted).then_some(&request.rows.curvature));
        let part = Part { rows, origin: &scaling.centres };
        // The old one makes room for the new.
        self.solver.reset(Mat::new());
        let moments = Moments::of(matrix, &self.members, &scaling.factors, part, request.watch)?;
        self.mass = moments.weight / sample.total;
        let centres = self.members.iter().map(|&column| scaling.centres[column]);
        self.means = centres.enumerate().map(|(slot, centre)| moments.mean_from(slot, centre)).collect();
        let mut hessian = moments.products;
        hessian *= faer::Scale(sample.total.recip());
        if !sample.data.settings.intercept {
            for (j, mean) in self.means.iter().enumerate() {
                kernels::add_scaled(hessian.col_as_slice_mut(j), self.mass * mean, &self.means);
            }
            self.means.fill(0.0);
        }
        hessian.diagonal_mut().column_vector_mut().iter_mut().for_each(|entry| *entry += self.damping * self.mass);
        self.solver.reset(hessian);
        self.curvature.clone_from(&request.rows.curvature);
        let values = self.members.iter().map(|&column| matrix.stored(column)).sum();
        (self.price, self.wasted) = (cost(values, slots.len(), matrix), 0);
        (self.age, self.distrusted, self.worst_fall) = (0, false, None);
        Ok(())
    }

    fn extend(&mut self, request: &Request<'_>, slots: &[usize]) {
        let (sample, matrix) = (request.sample, request.candidates.matrix);
        let rows = matrix.rows();
        for batch in slots.chunks(((1 << 20) / rows).clamp(6, 96)) {
            let old = self.members.len();
            self.members.extend(batch.iter().map(|&slot| request.candidates.columns[slot]));
            let mut weighted = Mat::zeros(rows, batch.len());
            let joining = sample.scaling.select(matrix, self.members[old..].iter().copied());
            joining.write(Rows::Range(0, rows), Some(&self.curvature), &mut weighted);
            for j in 0..batch.len() {
                let column = weighted.col_as_slice_mut(j);
                let intercept = f64::from(sample.data.settings.intercept);
                self.means.push(intercept * kernels::sum(column) / (self.mass * sample.total));
                kernels::add_scaled(column, -self.means[old + j], &self.curvature);
            }
            let vectors: Vec<&[f64]> = (0..batch.len()).map(|j| weighted.col_as_slice(j)).collect();
            let mut border = sample.scaling.select(matrix, self.members.iter().copied()).cross_many(&vectors);
            border *= faer::Scale(sample.total.recip());
            let hessian = &mut self.solver.hessian;
            linalg::grow(hessian, self.members.len());
            hessian.get_mut(old.., ..).copy_from(border.transpose());
            hessian.get_mut(.., old..).copy_from(&border);
        }
    }
}
