//! Chooses the solver that suits a problem's shape.

use super::homotopy::{self, Homotopy, Source};
use super::penalty::PerColumn;
use super::ridge::{Scorer, Spectrum, WideRidge};
use super::sample::Sample;
use super::screened::Screened;
use super::summed::{Summed, Sums};
use super::{Accuracy, Solution, Solver, faint, grid, subgradient};
use crate::memory::require_memory;
use crate::model::Data;
use crate::streamed::Glm;
use crate::threads::Watch;
use crate::{Error, LarsMethod, Result, linalg};

/// Fewer ridge alphas than this are quicker by one factorisation each than by an eigendecomposition.
const LEAST_FOR_SPECTRUM: usize = 12;
/// A ridge under this share of a column's variance is faint.
const FAINT: f64 = 1e-6;
/// The largest matrix that is decomposed.
const LARGEST_SPECTRUM: usize = 6000;

/// Whether a Gaussian problem is solved from its Gram matrix. `sparse_answer` says that few columns may be needed.
pub(crate) fn prefers_sums(data: &Data, sparse_answer: bool) -> bool {
    let (rows, columns) = (data.rows(), data.columns());
    let is_dense = || 8 * data.matrix().stored_in_all() > rows * columns;
    let is_affordable = columns <= 1000 || (!sparse_answer && columns <= 15_000 && (columns <= 1500 || is_dense()));
    data.family().is_quadratic() && columns <= rows && is_affordable
}

enum Route<'a> {
    Summed(Box<Summed<'a>>, Option<Spectrum>),
    Screened(Box<Screened<'a>>, &'a Sample<'a>, Option<Box<WideRidge>>),
    /// With its top.
    Streamed(Box<Glm<'a>>, f64),
}

/// Solves one sample at any strengths, each time starting from the last solution.
pub(crate) struct Optimizer<'a> {
    data: &'a Data,
    settings: &'a PerColumn,
    route: Route<'a>,
    solver: Solver,
    /// The total weight of the rows in use.
    weight: f64,
    watch: &'a Watch,
}

impl<'a> Optimizer<'a> {
    pub fn from_sums(
        data: &'a Data,
        sums: Sums,
        settings: &'a PerColumn,
        solver: Solver,
        watch: &'a Watch,
    ) -> Result<Self> {
        let weight = sums.weight;
        let route = Route::Summed(Summed::new(sums, settings, solver, watch)?.into(), None);
        Ok(Self { data, settings, route, solver, weight, watch })
    }

    pub fn from_rows(
        sample: &'a Sample<'a>,
        settings: &'a PerColumn,
        solver: Solver,
        watch: &'a Watch,
    ) -> Result<Self> {
        let route = Route::Screened(Screened::new(sample, settings, solver, watch)?.into(), sample, None);
        Ok(Self { data: sample.data, settings, route, solver, weight: sample.total, watch })
    }

    /// For all of a model's rows.
    pub fn whole(
        sample: &'a Sample<'a>,
        settings: &'a PerColumn,
        solver: Solver,
        sparse_answer: bool,
        watch: &'a Watch,
    ) -> Result<Self> {
        if solver == Solver::Lars {
            homotopy::check_suits(sample.data, settings)?;
        }
        if sample.data.needs_passes() {
            let glm = Glm::new(sample.data, settings, watch)?;
            let top = glm.top()?;
            let route = Route::Streamed(glm.into(), top);
            return Ok(Self { data: sample.data, settings, route, solver, weight: sample.total, watch });
        }
        if solver != Solver::Subgradient && prefers_sums(sample.data, sparse_answer) {
            Self::from_sums(sample.data, Sums::whole(sample.data, watch)?, settings, solver, watch)
        } else {
            Self::from_rows(sample, settings, solver, watch)
        }
    }

    pub fn streamed(&self) -> Option<&Glm<'a>> {
        if let Route::Streamed(glm, _) = &self.route { Some(glm) } else { None }
    }

    pub fn null_deviance(&self) -> f64 {
        match &self.route {
            Route::Summed(path, _) => path.null_deviance(),
            Route::Screened(path, ..) => path.null_deviance(),
            Route::Streamed(glm, _) => glm.null_deviance(),
        }
    }

    /// Computes the ridge spectrum if the problem has one of a workable size.
    fn decompose(&mut self) -> Result<()> {
        let (rows, columns) = (self.data.rows(), self.data.columns());
        if !self.data.family().is_quadratic() || !Spectrum::suits(self.settings) || rows.min(columns) > LARGEST_SPECTRUM
        {
            return Ok(());
        }
        // The n × n form treats sparse columns as dense, a tile at a time.
        let is_affordable =
            || rows * rows * columns <= 4_000_000_000 || 20 * self.data.matrix().stored_in_all() > rows * columns;
        let side = rows.min(columns);
        let check_room = || {
            let job = format_args!("the ridge spectrum of {rows} rows and {columns} columns");
            require_memory([6, side, side], job, "give a few `alphas`, or use fewer columns")
        };
        match &mut self.route {
            Route::Summed(path, spectrum @ None) => *spectrum = Some(check_room().and_then(|()| Spectrum::tall(path))?),
            Route::Screened(path, sample, ridge @ None) if rows < columns && is_affordable() => {
                check_room()?;
                *ridge = Some(WideRidge::new(sample, path.penalty(), self.watch)?.into());
            }
            _ => {}
        }
        Ok(())
    }

    /// The least alpha at which the lasso zeroes every penalised coefficient.
    pub fn top(&self) -> f64 {
        match &self.route {
            Route::Summed(path, _) => path.top(),
            Route::Screened(path, ..) => path.top(),
            Route::Streamed(_, top) => *top,
        }
    }

    /// The default alphas.
    pub fn grid(&mut self, l1_ratio: f64) -> Result<Vec<f64>> {
        if l1_ratio > 0.0 {
            return Ok(grid::below(self.top() / l1_ratio, self.data.columns() as f64 > self.data.observations));
        }
        self.decompose()?;
        Ok(match &self.route {
            Route::Summed(_, Some(spectrum)) => grid::across(&spectrum.values),
            Route::Screened(_, _, Some(ridge)) => grid::across(&ridge.spectrum.values),
            Route::Summed(path, None) => grid::across_estimated(path.penalty(), 1.0, |vector| {
                let mut product = vec![0.0; vector.len()];
                linalg::add_columns(&mut product, path.gram(), vector.iter().copied());
                product
            }),
            Route::Streamed(glm, _) => glm.ridge_grid(),
            Route::Screened(path, _, None) => {
                grid::across_estimated(path.penalty(), path.null_curvature(), |vector| path.curve(vector))
            }
        })
    }

    fn homotopy(&self) -> Homotopy<'_> {
        let (source, penalty) = match &self.route {
            Route::Summed(path, _) => (Source::Gram(path, self.weight), path.penalty()),
            Route::Screened(path, sample, _) => (Source::rows(sample), path.penalty()),
            Route::Streamed(..) => unreachable!("the homotopy is for Gaussian models"),
        };
        Homotopy { data: self.data, source, penalty, settings: self.settings, watch: self.watch }
    }

    /// A certified solution at every knot of the path, for an optimizer whose solver is [`Solver::Lars`].
    pub fn knots(&self, method: LarsMethod) -> Result<Vec<Solution>> {
        self.homotopy().knots(method)
    }

    /// One solution for each of the descending alphas, certified unless the solver is [`Solver::Subgradient`].
    pub fn solve(&mut self, l1_ratio: f64, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        match (self.solver, &self.route) {
            (Solver::Lars, _) => alphas.iter().map(|&alpha| self.homotopy().solve(alpha, l1_ratio, accuracy)).collect(),
            (Solver::Subgradient, Route::Screened(path, sample, _)) => {
                let penalty = (path.penalty(), self.settings);
                alphas.iter().map(|&alpha| subgradient::solve(sample, penalty, alpha, l1_ratio, self.watch)).collect()
            }
            _ => self.solve_in_turn(l1_ratio, alphas, accuracy),
        }
    }

    /// [`Self::solve`] for an optimizer of all the rows, whose coefficients users will read.
    pub fn answer(&mut self, l1_ratio: f64, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        let mut solutions = self.solve(l1_ratio, alphas, accuracy)?;
        let is_suspect = match &self.route {
            Route::Summed(_, Some(spectrum)) => spectrum.is_nearly_singular(),
            Route::Summed(path, None) => path.suspects_dependence(),
            Route::Screened(path, ..) => path.suspects_dependence(),
            Route::Streamed(..) => false,
        };
        if is_suspect && l1_ratio == 0.0 && self.solver == Solver::Auto && Spectrum::suits(self.settings) {
            let faint = alphas.partition_point(|&alpha| !self.is_faint(alpha));
            if faint < alphas.len() {
                faint::share_out(self.data, self.settings, &mut solutions[faint..], self.watch)?;
            }
        }
        Ok(solutions)
    }

    /// Whether a ridge is so weak that, among dependent columns, any sharing of an effect would pass the certificate.
    fn is_faint(&self, alpha: f64) -> bool {
        let penalty = match &self.route {
            Route::Summed(path, _) => path.penalty(),
            Route::Screened(path, ..) => path.penalty(),
            Route::Streamed(..) => return false,
        };
        penalty.movable().any(|(_, ridge)| alpha * ridge < FAINT)
    }

    /// By the ridge spectrum, or else each alpha from the solution before it.
    fn solve_in_turn(&mut self, l1_ratio: f64, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        if l1_ratio == 0.0 && !alphas.contains(&0.0) {
            // On wide data, only the spectrum finds the fit of least norm for a faint ridge.
            let is_faint = alphas.last().is_some_and(|&least| self.is_faint(least));
            if alphas.len() >= LEAST_FOR_SPECTRUM || (is_faint && matches!(self.route, Route::Screened(..))) {
                self.decompose()?;
            }
            let closed = match &self.route {
                Route::Summed(path, Some(spectrum)) => Some(spectrum.solve_tall(path, alphas, accuracy)),
                Route::Screened(path, sample, Some(ridge)) => {
                    Some(ridge.solve(sample, path.penalty(), self.settings, alphas, accuracy))
                }
                _ => None,
            };
            // A closed form that misses its certificate leaves the problem to the iterative solvers.
            if let Some(solutions) = closed.filter(|outcome| !matches!(outcome, Err(Error::Convergence(_)))) {
                self.watch.advance(alphas.len())?;
                return solutions;
            }
        }
        match &mut self.route {
            Route::Summed(path, _) => path.solve(l1_ratio, alphas, accuracy),
            Route::Screened(path, ..) => path.solve(l1_ratio, alphas, accuracy),
            Route::Streamed(glm, _) => glm.solve(l1_ratio, alphas, accuracy),
        }
    }

    /// Scores exact leave-one-out predictions from the ridge spectrum, if there is one that is sharp enough.
    pub fn ridge_leave_one_out<T: Send>(&mut self, alphas: &[f64], score: Scorer<'_, T>) -> Result<Option<Vec<T>>> {
        self.decompose()?;
        let least = alphas.last().copied().unwrap_or(0.0);
        let is_sharp = |values: &[f64]| values.is_empty() || values[0] + least > 1e-9 * values[values.len() - 1];
        Ok(match &self.route {
            Route::Summed(path, Some(spectrum)) if is_sharp(&spectrum.values) => {
                Some(spectrum.leave_one_out_tall(self.data, path, alphas, score, self.watch)?)
            }
            Route::Screened(_, _, Some(ridge)) if least > 0.0 && is_sharp(&ridge.spectrum.values) => {
                Some(vec![ridge.leave_one_out(self.data, alphas, score)])
            }
            _ => None,
        })
    }
}
