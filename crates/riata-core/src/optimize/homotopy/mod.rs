//! Least angle regression and its lasso form (Efron, Hastie, Johnstone and Tibshirani 2004). As `level` falls, the
//! minimiser of
//!
//! ```text
//! bᵀ·(G + diag(ridges))·b/2 − cᵀ·b + level·Σ thresholdsⱼ·|bⱼ|
//! ```
//!
//! moves along straight lines, which meet at knots. A fixed ridge makes this the elastic net (Zou and Hastie 2005).
//!
//! The path is walked a batch of knots at a time, among candidate columns. One matrix product then gives every
//! column's correlation at each of those knots, which certifies them. Correlations are linear between knots, so a
//! column that was wrongly left out shows at the next knot, and the walk resumes from the one before.
//!
//! Products lose the differences between nearly equal columns. If the last knot hints at those, the path is walked
//! again on a square root of the products, which is taken from the rows.

mod basis;
mod shortlist;
mod source;
mod walk;

use basis::Basis;
use shortlist::Shortlist;
use source::Measures;
pub(super) use source::Source;
use walk::Walk;

use super::penalty::{Penalty, PerColumn, Strength};
use super::polish::{BLUR, is_collinear};
use super::root::Root;
use super::{Accuracy, Sample, Solution, faint};
use crate::column_space::ColumnSpace;
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::threads::Watch;
use crate::{Error, LarsMethod, Result};

/// The rounding in a correlation, as a share of the sizes of the response and the coefficients.
const ROUNDING: f64 = 1e-13;
/// The same on a root, as a share of the response alone.
const ROOTED_ROUNDING: f64 = 2e-15;
/// Coefficients this many times the response's spread hint at nearly equal columns.
const LONG: f64 = 1e3;
/// So does a correlation of this share of it, where the path ends without some column.
const LEFT_OVER: f64 = 2e-14;
/// Knots measured at once with screening: few at first and after a miss, which wastes the rest, and then more.
const LEAST_SCREENED_BATCH: usize = 6;
const MOST_SCREENED_BATCH: usize = 24;
/// Knots measured at once without screening.
const FULL_BATCH: usize = 128;
/// The factor of more active columns than this takes gigabytes, and each step reads it twice.
const MOST_ACTIVE: usize = 15_000;
/// Real paths have a few knots for each column that can be active. Contrived ones have exponentially many.
const MOST_KNOTS_A_COLUMN: usize = 100;

/// An active column.
#[derive(Clone, Copy)]
struct Member {
    column: usize,
    /// The side that the lasso holds the coefficient to.
    sign: f64,
    coef: f64,
}

#[derive(Clone)]
struct Knot {
    level: f64,
    /// By ascending column. Those that enter here are still zero.
    members: Vec<Member>,
}

impl Knot {
    fn length(&self) -> f64 {
        self.members.iter().map(|member| member.coef * member.coef).sum::<f64>().sqrt()
    }

    fn has(&self, column: usize) -> bool {
        self.members.binary_search_by_key(&column, |member| member.column).is_ok()
    }
}

struct Problem {
    method: LarsMethod,
    /// Zero for a free column, and infinite for one that cannot move.
    thresholds: Vec<f64>,
    ridges: Vec<f64>,
    /// No more columns than this are independent.
    rank: usize,
    /// The root mean square of the null model's residual.
    spread: f64,
    is_rooted: bool,
}

impl Problem {
    /// The rounding in a correlation, at coefficients of this length.
    fn noise(&self, length: f64) -> f64 {
        if self.is_rooted { ROOTED_ROUNDING * self.spread } else { ROUNDING * (self.spread + length) }
    }

    /// The level at which the first column enters, or the `least`.
    fn top(&self, correlations: &[f64], noise: f64, least: f64) -> f64 {
        let entering = correlations.iter().zip(&self.thresholds).filter(|(c, t)| c.abs() > noise && **t > 0.0);
        entering.map(|(c, t)| c.abs() / t).fold(least, f64::max).min(f64::MAX)
    }

    fn most_knots(&self) -> usize {
        MOST_KNOTS_A_COLUMN * (self.rank.min(self.thresholds.len()) + 10)
    }

    fn check_knots(&self, count: usize) -> Result<()> {
        let most = self.most_knots();
        ensure!(count <= most, Convergence, "the path has more than {most} knots; use `path`, which solves a grid");
        Ok(())
    }

    fn check_size(&self, active: usize) -> Result<()> {
        ensure!(
            active < MOST_ACTIVE,
            Model,
            "least angle regression cannot hold more than {MOST_ACTIVE} active columns; \
             use `path`, or `fit` with the solver \"auto\""
        );
        // The factor is copied as it grows, and the knots so far hold as much again.
        let checked = if active.is_multiple_of(64) { active } else { 0 };
        require_memory(
            [4, checked, checked],
            format_args!("least angle regression past {active} active columns"),
            "use `path`",
        )
    }
}

/// Refuses a model whose path is not made of straight lines from zero.
pub(super) fn check_suits(data: &Data, settings: &PerColumn) -> Result<()> {
    ensure!(
        data.family().is_quadratic(),
        Model,
        "least angle regression needs the gaussian family, as the path of a {} model is curved; \
         use `path`, or `fit` with the solver \"auto\" or \"coordinate\"",
        data.family().name()
    );
    ensure!(
        !settings.is_bounded(),
        Model,
        "least angle regression takes no `lower` or `upper`; use the solver \"auto\" or \"coordinate\""
    );
    Ok(())
}

pub(super) struct Homotopy<'a> {
    pub data: &'a Data,
    pub source: Source<'a>,
    pub penalty: &'a Penalty,
    pub settings: &'a PerColumn,
    pub watch: &'a Watch,
}

impl Homotopy<'_> {
    /// Every knot, from the null model to alpha = 0.
    pub fn knots(&mut self, sample: &Sample<'_>, method: LarsMethod) -> Result<Vec<Solution>> {
        let mut solutions = Vec::new();
        let last = self.trace(method, Strength::NONE, |solution| solutions.push(solution));
        let movable = Vec::from_iter(self.penalty.movable().map(|(column, _)| column));
        let may_fall_short = match &last {
            Ok(last) => {
                let (_, coef) = last.in_solver_units(&sample.scaling);
                let problem = self.problem(method, Strength::NONE, solutions[0].deviance);
                let member = |&column: &u32| Member { column: column as usize, sign: 0.0, coef: coef[column as usize] };
                let end = [Knot { level: 0.0, members: last.columns.iter().map(member).collect() }];
                let leaves_some = || self.source.measure(&end).correlations.norm_max() > LEFT_OVER * problem.spread;
                end[0].length() > LONG * problem.spread
                    || last.optimality > Accuracy::PATH.optimality
                    || (last.columns.len() < problem.rank.min(movable.len()) && leaves_some())
            }
            Err(error) => matches!(error, Error::Convergence(_)),
        };
        let can_root = || faint::is_affordable(self.data, self.penalty, Strength::NONE);
        if may_fall_short && can_root() && is_collinear(sample, &movable, self.watch)? {
            return self.rooted_knots(sample, &movable, method);
        }
        last?;
        solutions.iter().try_for_each(|solution| solution.check(Accuracy::PATH.optimality))?;
        Ok(solutions)
    }

    /// One walk among all columns. It never resumes from measured correlations, which huge coefficients blur.
    fn rooted_knots(&self, sample: &Sample<'_>, movable: &[usize], method: LarsMethod) -> Result<Vec<Solution>> {
        let (data, source, watch) = (self.data, Source::rows(sample), self.watch);
        let mut knots = vec![Knot { level: f64::INFINITY, members: Vec::new() }];
        let null = source.measure(&knots);
        let problem = Problem { is_rooted: true, ..self.problem(method, Strength::NONE, null.deviances[0]) };
        let correlations = null.correlations.col_as_slice(0);
        knots[0].level = problem.top(correlations, problem.noise(0.0), 0.0);

        let root = Root::new(&ColumnSpace::of_model(data, movable, None, watch)?.0, &sample.scaling, sample.total);
        let mut basis = Basis::rooted(root.tableau(correlations.to_vec(), &[], &[]));
        let all = Vec::from_iter(0..data.columns());
        let walk = Walk::resume(&problem, &mut basis, (&all, Box::new(<[f64]>::to_vec)), &knots[0], correlations);
        knots.extend(walk_batch(walk, 0.0, problem.most_knots(), watch)?);
        problem.check_knots(knots.len())?;
        let unit = movable.iter().map(|&j| self.penalty.term(j, Strength::NONE).unit).fold(0.0, f64::max);
        let mut solutions = Vec::new();
        for batch in knots.chunks(MOST_SCREENED_BATCH) {
            watch.check()?;
            let Measures { correlations, deviances } = source.measure(batch);
            for (k, knot) in batch.iter().enumerate() {
                let solution =
                    self.solution(&problem, Strength::NONE, knot, correlations.col_as_slice(k), deviances[k]);
                let blur = BLUR * knot.members.iter().map(|member| member.coef.abs()).sum::<f64>() * unit;
                solution.check(Accuracy::PATH.optimality + blur)?;
                solutions.push(solution);
            }
        }
        Ok(solutions)
    }

    /// The elastic net at one alpha.
    pub fn solve(&mut self, alpha: f64, l1_ratio: f64) -> Result<Solution> {
        Ok(Solution { alpha, ..self.trace(LarsMethod::Lasso, Strength::new(alpha, l1_ratio), drop)? })
    }

    /// Shows `visit` each knot down to `stop`, and returns the last.
    fn trace(&mut self, method: LarsMethod, stop: Strength, mut visit: impl FnMut(Solution)) -> Result<Solution> {
        let (columns, screens) = (self.data.columns(), self.source.screens());
        let mut knot = Knot { level: f64::INFINITY, members: Vec::new() };
        let mut measures = self.source.measure(std::slice::from_ref(&knot));
        let problem = self.problem(method, stop, measures.deviances[0]);
        let mut basis = Basis::default();
        if problem.thresholds.contains(&0.0) {
            let free: Vec<usize> = (0..columns).filter(|&j| !screens || problem.thresholds[j] == 0.0).collect();
            let among = (&free[..], self.source.among(&free));
            knot =
                Walk::resume(&problem, &mut basis, among, &knot, measures.correlations.col_as_slice(0)).fit_free()?;
            measures = self.source.measure(std::slice::from_ref(&knot));
        }
        let mut correlations = measures.correlations.col_as_slice(0).to_vec();
        knot.level = problem.top(&correlations, problem.noise(knot.length()), stop.l1);
        let mut last = self.solution(&problem, stop, &knot, &correlations, measures.deviances[0]);

        let mut shortlist = Shortlist::new(&problem, screens);
        shortlist.notice(knot.level, correlations.iter().copied());
        let (mut count, mut size) = (0, LEAST_SCREENED_BATCH);
        while knot.level > stop.l1 {
            problem.check_knots(count)?;
            let candidates = shortlist.choose(&knot);
            let among = (&candidates[..], self.source.among(&candidates));
            let walk = Walk::resume(&problem, &mut basis, among, &knot, &correlations);
            let mut batch = walk_batch(walk, stop.l1, if screens { size } else { FULL_BATCH }, self.watch)?;
            let measures = self.source.measure(&batch);
            let at = |index: usize| measures.correlations.col_as_slice(index);
            let mut sound = 0;
            while sound < batch.len() && !shortlist.missed(&batch[sound], at(sound)) {
                let next = self.solution(&problem, stop, &batch[sound], at(sound), measures.deviances[sound]);
                visit(std::mem::replace(&mut last, next));
                sound += 1;
            }
            count += sound;
            if sound > 0 {
                shortlist.clear();
            }
            if sound < batch.len() {
                size = LEAST_SCREENED_BATCH;
                for index in [sound, batch.len() - 1] {
                    shortlist.notice(batch[index].level.max(1e-3 * knot.level), at(index).iter().copied());
                }
            } else {
                size = MOST_SCREENED_BATCH.min(2 * size);
                shortlist.extrapolate((knot.level, &correlations), (batch[sound - 1].level, at(sound - 1)));
            }
            if sound > 0 {
                knot = batch.swap_remove(sound - 1);
                correlations.copy_from_slice(at(sound - 1));
            }
            shortlist.notice(knot.level, correlations.iter().copied());
        }
        visit(last.clone());
        Ok(last)
    }

    fn problem(&self, method: LarsMethod, stop: Strength, null_deviance: f64) -> Problem {
        let data = self.data;
        let (thresholds, ridges) = (0..data.columns())
            .map(|column| self.penalty.term(column, Strength { l1: 1.0, ..stop }))
            .map(|term| (if term.lower < term.upper { term.l1 } else { f64::INFINITY }, term.l2))
            .unzip();
        let rows = data.weights().map_or(data.rows(), |weights| weights.iter().filter(|&&w| w > 0.0).count());
        let rank = if stop.l2 > 0.0 { usize::MAX } else { rows - usize::from(data.settings.intercept) };
        Problem {
            method,
            thresholds,
            ridges,
            rank,
            spread: (null_deviance / self.source.weight()).sqrt(),
            is_rooted: false,
        }
    }

    /// A knot in the data's units, with the certificate that its measured correlations give.
    fn solution(
        &self,
        problem: &Problem,
        stop: Strength,
        knot: &Knot,
        correlations: &[f64],
        deviance: f64,
    ) -> Solution {
        let strength = Strength { l1: knot.level, ..stop };
        let breach = |column: usize, b: f64| self.penalty.optimality(column, strength, b, -correlations[column]);
        // Least angle regression asks the lasso's conditions of the correlations, but nothing of the coefficients' signs.
        let of_member = |member: &Member| match problem.method {
            LarsMethod::Lasso => breach(member.column, member.coef),
            LarsMethod::Lar => breach(member.column, correlations[member.column]),
        };
        let of_others =
            beyond(problem, knot.level, correlations, 0.0).filter(|&j| problem.ridges[j] == 0.0 || !knot.has(j));
        let optimality =
            knot.members.iter().map(of_member).chain(of_others.map(|j| breach(j, 0.0))).fold(0.0, f64::max);
        let (scaling, intercept) = self.source.units();
        let coef = knot.members.iter().map(|member| (member.column, member.coef));
        Solution { optimality, ..Solution::new(knot.level, scaling, self.settings, intercept, coef, deviance) }
    }
}

/// The next knots: `size` of them, or fewer if the path reaches the level `stop`.
fn walk_batch(mut walk: Walk<'_>, stop: f64, size: usize, watch: &Watch) -> Result<Vec<Knot>> {
    walk.settle()?;
    let mut batch: Vec<Knot> = Vec::new();
    while batch.len() < size && batch.last().is_none_or(|knot| knot.level > stop) {
        watch.check()?;
        walk.advance(stop)?;
        batch.push(walk.knot());
    }
    Ok(batch)
}

/// The columns whose correlations pass their thresholds by more than `margin`.
fn beyond(problem: &Problem, level: f64, correlations: &[f64], margin: f64) -> impl Iterator<Item = usize> {
    let pairs = correlations.iter().zip(&problem.thresholds).enumerate();
    pairs.filter(move |(_, (c, threshold))| c.abs() > level * **threshold + margin).map(|(column, _)| column)
}
