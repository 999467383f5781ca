//! Chooses the solver that suits a problem's shape.

use super::homotopy::{self, Homotopy, Source};
use super::newton::{Candidates, Newton};
use super::penalty::{Penalty, PerColumn, Strength};
use super::polish::{Polish, is_collinear};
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
    Streamed(Box<Glm<'a>>),
}

/// Solves one sample at any strengths, each time starting from the last solution.
pub(crate) struct Optimizer<'a> {
    data: &'a Data,
    /// The rows in use, unless only their sums are at hand.
    sample: Option<&'a Sample<'a>>,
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
        Ok(Self { data, sample: None, settings, route, solver, weight, watch })
    }

    /// Names the rows that the sums are of, which it turns to where sums fall short.
    pub fn of_rows(self, sample: &'a Sample<'a>) -> Self {
        Self { sample: Some(sample), ..self }
    }

    pub fn from_rows(
        sample: &'a Sample<'a>,
        settings: &'a PerColumn,
        solver: Solver,
        watch: &'a Watch,
    ) -> Result<Self> {
        let route = Route::Screened(Screened::new(sample, settings, solver, watch)?.into(), sample, None);
        Ok(Self { data: sample.data, sample: Some(sample), settings, route, solver, weight: sample.total, watch })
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
            let route = Route::Streamed(Glm::new(sample.data, settings, watch)?.into());
            let (data, weight) = (sample.data, sample.total);
            return Ok(Self { data, sample: Some(sample), settings, route, solver, weight, watch });
        }
        if solver != Solver::Subgradient && prefers_sums(sample.data, sparse_answer) {
            Ok(Self::from_sums(sample.data, Sums::whole(sample.data, watch)?, settings, solver, watch)?.of_rows(sample))
        } else {
            Self::from_rows(sample, settings, solver, watch)
        }
    }

    pub fn streamed(&self) -> Option<&Glm<'a>> {
        if let Route::Streamed(glm) = &self.route { Some(glm) } else { None }
    }

    pub fn null_deviance(&self) -> f64 {
        match &self.route {
            Route::Summed(path, _) => path.null_deviance(),
            Route::Screened(path, ..) => path.null_deviance(),
            Route::Streamed(glm) => glm.null_deviance(),
        }
    }

    fn penalty(&self) -> &Penalty {
        match &self.route {
            Route::Summed(path, _) => path.penalty(),
            Route::Screened(path, ..) => path.penalty(),
            Route::Streamed(glm) => &glm.all_rows().penalty,
        }
    }

    /// The rows' mean curvature at the null model.
    fn curvature(&self) -> f64 {
        match &self.route {
            Route::Summed(..) => 1.0,
            Route::Screened(path, ..) => path.null_curvature(),
            Route::Streamed(glm) => glm.null_curvature,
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
    pub fn top(&self) -> Result<f64> {
        match &self.route {
            Route::Summed(path, _) => Ok(path.top()),
            Route::Screened(path, ..) => Ok(path.top()),
            Route::Streamed(glm) => glm.top(),
        }
    }

    /// The default alphas.
    pub fn grid(&mut self, l1_ratio: f64) -> Result<Vec<f64>> {
        if l1_ratio > 0.0 {
            return Ok(grid::below(self.top()? / l1_ratio, self.data.columns() as f64 > self.data.observations));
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
            Route::Streamed(glm) => glm.ridge_grid(),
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
        self.homotopy().knots(self.sample.unwrap_or(&Sample::whole(self.data)), method)
    }

    /// One solution for each of the descending alphas, certified unless the solver is [`Solver::Subgradient`].
    pub fn solve(&mut self, l1_ratio: f64, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        let mut solutions = match (self.solver, &self.route) {
            (Solver::Lars, _) => alphas.iter().map(|&alpha| self.homotopy().solve(alpha, l1_ratio)).collect(),
            (Solver::Subgradient, Route::Screened(path, sample, _)) => {
                let penalty = (path.penalty(), self.settings);
                return alphas
                    .iter()
                    .map(|&alpha| subgradient::solve(sample, penalty, alpha, l1_ratio, self.watch))
                    .collect();
            }
            _ => self.solve_in_turn(l1_ratio, alphas, accuracy),
        }?;
        let first = self.first_in_doubt(l1_ratio, &solutions)?;
        let (sure, doubtful) = solutions.split_at_mut(first);
        sure.iter().try_for_each(|solution| solution.check(accuracy.optimality))?;
        if let Some(sample) = self.sample.filter(|_| !doubtful.is_empty()) {
            self.polish(sample, l1_ratio, doubtful, accuracy)?;
        }
        Ok(solutions)
    }

    fn faint_columns(&self, alpha: f64, l1_ratio: f64) -> Vec<usize> {
        faint::columns(self.penalty(), Strength::new(alpha, l1_ratio), faint::FAINT_RIDGE * self.curvature())
    }

    /// The position of the first of the descending alphas that leaves nearly equal columns unpenalised, in effect.
    fn first_collinear(&self, l1_ratio: f64, alphas: &[f64]) -> Result<usize> {
        let (Some(sample), Some(&least)) = (self.sample, alphas.last()) else { return Ok(alphas.len()) };
        let columns = self.faint_columns(least, l1_ratio);
        let is_collinear =
            columns.len() > 1 && self.can_polish(least, l1_ratio) && is_collinear(sample, &columns, self.watch)?;
        Ok(alphas.partition_point(|&alpha| !is_collinear || self.faint_columns(alpha, l1_ratio).len() < 2))
    }

    fn first_vanishing(&self, l1_ratio: f64, alphas: &[f64]) -> usize {
        let vanishes =
            |alpha: f64| faint::is_vanishing(self.penalty(), Strength::new(alpha, l1_ratio), self.curvature());
        let positive = &alphas[..alphas.partition_point(|&alpha| alpha > 0.0)];
        match positive.last() {
            Some(&least) if vanishes(least) && self.can_polish(least, l1_ratio) => {
                positive.partition_point(|&alpha| !vanishes(alpha))
            }
            _ => alphas.len(),
        }
    }

    fn can_polish(&self, alpha: f64, l1_ratio: f64) -> bool {
        faint::is_affordable(self.data, self.penalty(), Strength::new(alpha, l1_ratio))
    }

    /// How many of the descending alphas the sums of a part of the rows can be solved for.
    pub fn within_sums(&self, l1_ratio: f64, alphas: &[f64]) -> Result<usize> {
        let may_be_wide = 2.0 * self.data.columns() as f64 >= self.data.observations;
        let vanishing = if may_be_wide { self.first_vanishing(l1_ratio, alphas) } else { alphas.len() };
        Ok(vanishing.min(self.first_collinear(l1_ratio, alphas)?))
    }

    /// The position from which the solutions that were just found must be polished.
    fn first_in_doubt(&self, l1_ratio: f64, solutions: &[Solution]) -> Result<usize> {
        let Some(last) = solutions.last().filter(|_| self.sample.is_some()) else { return Ok(solutions.len()) };
        let faint = self.faint_columns(last.alpha, l1_ratio);
        if faint.is_empty() {
            return Ok(solutions.len());
        }
        // A factor says nothing of a column at rest, which may be a near repeat unless the gradient holds it there.
        let is_resting = |&&j: &&usize| {
            let b = last.columns.binary_search(&(j as u32)).map_or(0.0, |place| last.values[place]);
            let (lower, upper) = self.settings.bounds(j);
            b == 0.0 || b == lower || b == upper
        };
        let mut resting = faint.iter().filter(is_resting);
        let is_suspect = self.solver != Solver::Auto
            || faint.len() >= self.data.rows()
            || self.suspects_dependence()
            || match &self.route {
                Route::Summed(path, _) => {
                    resting.any(|&j| path.gradient()[j].abs() * path.penalty().unit <= faint::FAINT_L1)
                }
                Route::Screened(..) => resting.next().is_some(),
                Route::Streamed(..) => true,
            };
        let alphas = Vec::from_iter(solutions.iter().map(|solution| solution.alpha));
        let collinear = if is_suspect { self.first_collinear(l1_ratio, &alphas)? } else { alphas.len() };
        // Where rows may be separated, the penalty alone says how far the coefficients go.
        let penalty_may_decide = is_suspect || !self.data.family().is_quadratic();
        Ok(if penalty_may_decide { collinear.min(self.first_vanishing(l1_ratio, &alphas)) } else { collinear })
    }

    /// Replaces solutions by the minima, and certifies those.
    fn polish(&self, sample: &Sample<'_>, l1_ratio: f64, solutions: &mut [Solution], accuracy: Accuracy) -> Result<()> {
        let all = Candidates::new(sample, self.data.matrix(), (0..self.data.columns()).collect());
        let mut newton = None;
        let null_loss = match self.streamed() {
            Some(glm) => glm.yardstick(),
            None => newton.insert(Newton::at_null(sample, &all, self.settings, Solver::Auto, self.watch)?.0).null_loss,
        };
        let mut polish = Polish::new(sample, null_loss, self.watch);
        for solution in solutions {
            let (strength, start) =
                (Strength::new(solution.alpha, l1_ratio), solution.in_solver_units(&sample.scaling));
            let (polished, optimality) = match (&mut newton, self.streamed()) {
                (Some(newton), _) => {
                    let polished = newton.polish(&mut polish, &all, strength, start)?;
                    let optimality = newton.optimality(&all.columns, strength, &polished.point);
                    (polished, optimality)
                }
                (None, glm) => glm.expect("rows are in memory or streamed").polish(&mut polish, strength, start)?,
            };
            let (point, deviance) = (&polished.point, 2.0 * polished.point.loss.max(0.0) * sample.total);
            let coef = point.coef.iter().copied().enumerate();
            let found = Solution::new(solution.alpha, &sample.scaling, self.settings, point.intercept, coef, deviance);
            *solution = Solution { optimality, ..found };
            solution.check(polished.allowance(accuracy.optimality)?)?;
        }
        Ok(())
    }

    /// Whether the last Hessian may be nearly singular.
    fn suspects_dependence(&self) -> bool {
        match &self.route {
            Route::Summed(_, Some(spectrum)) => spectrum.is_nearly_singular(),
            Route::Summed(path, None) => path.suspects_dependence(),
            Route::Screened(path, ..) => path.suspects_dependence(),
            Route::Streamed(..) => false,
        }
    }

    /// [`Self::solve`] for an optimizer of all the rows, whose coefficients users will read.
    pub fn answer(&mut self, l1_ratio: f64, alphas: &[f64], accuracy: Accuracy) -> Result<Vec<Solution>> {
        let mut solutions = self.solve(l1_ratio, alphas, accuracy)?;
        if self.suspects_dependence()
            && l1_ratio == 0.0
            && self.solver == Solver::Auto
            && Spectrum::suits(self.settings)
        {
            let faint = alphas.partition_point(|&alpha| !self.is_faint(alpha));
            if faint < alphas.len() {
                faint::share_out(self.data, self.settings, &mut solutions[faint..], self.watch)?;
            }
        }
        Ok(solutions)
    }

    /// Whether a ridge is so weak that, among dependent columns, any sharing of an effect would pass the certificate.
    fn is_faint(&self, alpha: f64) -> bool {
        self.penalty().movable().any(|(_, ridge)| alpha * ridge < faint::WEAK_RIDGE)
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
            Route::Streamed(glm) => glm.solve(l1_ratio, alphas, accuracy),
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
