//! Cross-validation of a streamed model. Each fold's moments come from one pass, which for the default folds is the
//! model's first. They are all that a Gaussian model needs; other likelihoods solve every fold and alpha in the same
//! few passes.

use super::glm::{Glm, Scoring, Training, probe_all};
use super::pass::{FoldRule, Found, Pass, Probe};
use crate::design::{Moments, Scaling};
use crate::error::ensure;
use crate::model::Data;
use crate::optimize::{Accuracy, Optimizer, Reached, Solution, Strength, Sums};
use crate::select::{Grid, Tally, squared_errors};
use crate::threads::{self, Watch};
use crate::{CvSettings, Error, Folds, Loss, Result, Solver};

pub(crate) struct HeldOut<'a> {
    data: &'a Data,
    settings: &'a CvSettings,
    scoring: Scoring<'a>,
    /// Each fold, with the moments of its test rows.
    folds: Vec<(u64, Moments)>,
    watch: &'a Watch,
}

impl<'a> HeldOut<'a> {
    pub fn new(data: &'a Data, settings: &'a CvSettings, watch: &'a Watch) -> Result<Self> {
        let (stream, seed) = (data.stream()?, settings.seed);
        let (rule, labels) = match &settings.folds {
            &Folds::Count(count) => (FoldRule::Rows { count: count as u64, seed }, None),
            Folds::Column(name, None) => (FoldRule::Labels, Some(name.as_str())),
            &Folds::Column(ref name, Some(count)) => {
                (FoldRule::Groups { count: count as u64, seed }, Some(name.as_str()))
            }
            _ => {
                let usable = "a number of `folds`, with or without the name of a column of `groups`, or that of a column of labels";
                return Err(Error::Model(format!("a streamed model takes {usable}")));
            }
        };
        ensure!(
            settings.loss != Loss::Auc,
            Model,
            "`auc` sorts all the rows, which a streamed model cannot; use `deviance`, `mse`, `mae` or `error`"
        );
        rule.check(data.columns())?;
        if settings.conventions.summed_penalty {
            data.require_rows("a summed penalty")?;
        }
        let source = &stream.source;
        let folds: Vec<_> = if rule == FoldRule::DEFAULT && !source.default_folds.is_empty() {
            let kept = [&stream.columns[..], &[source.columns.columns()]].concat();
            source.default_folds.iter().map(|(&fold, moments)| (fold, moments.keeping(&kept))).collect()
        } else {
            stream.sum(Pass { folds: Some(rule), ..Pass::new(data.family()) }, labels, watch)?.into_folds()
        };
        ensure!(folds.len() > 1, Model, "every row falls in the same fold; give at least two labels, or more groups");
        Ok(Self { data, settings, scoring: Scoring { folds: Some(rule), labels, loss: settings.loss }, folds, watch })
    }

    pub fn folds(&self) -> usize {
        self.folds.len()
    }

    fn training(&self, fold: usize) -> Sums {
        Sums::without(self.data, self.folds.iter().map(|(_, moments)| moments), Some(fold))
    }

    fn tally(&self, fold: usize, summed_loss: f64) -> Tally {
        let weight = self.folds[fold].1.weight;
        Tally::of_fold(weight, summed_loss / weight)
    }

    /// For each grid and fold, one tally an alpha. A Gaussian model has no `glm`.
    pub fn score(&self, grids: &[Grid<'_>], glm: Option<&Glm<'_>>) -> Result<Vec<Vec<Vec<Tally>>>> {
        let mut tallies = match glm {
            Some(glm) => self.by_passes(grids, glm)?,
            None => self.by_moments(grids)?,
        }
        .into_iter();
        let of_grid = |&(_, alphas): &Grid<'_>| {
            (0..self.folds()).map(|_| tallies.by_ref().take(alphas.len()).collect()).collect()
        };
        Ok(grids.iter().map(of_grid).collect())
    }

    /// By grid, then fold, then alpha.
    fn by_moments(&self, grids: &[Grid<'_>]) -> Result<Vec<Tally>> {
        let (data, per_column) = (self.data, &self.settings.per_column);
        let tasks: Vec<_> = grids.iter().flat_map(|&grid| (0..self.folds()).map(move |fold| (grid, fold))).collect();
        let solve = |&((l1_ratio, alphas), fold): &(Grid<'_>, usize)| -> Result<(usize, Vec<Solution>)> {
            self.watch.expect(alphas.len());
            let mut optimizer = Optimizer::from_sums(data, self.training(fold), per_column, Solver::Auto, self.watch)?;
            Ok((fold, optimizer.solve(l1_ratio, alphas, Accuracy::PATH)?))
        };
        let paths: Vec<_> = threads::on_threads(|| threads::map(usize::MAX, &tasks, solve).into_iter().collect())?;
        let summed = |(fold, path): &(usize, Vec<Solution>)| squared_errors(&self.folds[*fold].1, path);
        if self.settings.loss != Loss::Mae
            && let Some(tallies) = paths.iter().map(summed).collect::<Option<Vec<_>>>()
        {
            return Ok(tallies.concat());
        }
        let solutions = || paths.iter().flat_map(|(fold, path)| path.iter().map(|solution| (*fold, solution)));
        let probe = |(fold, solution): (usize, &Solution)| {
            let (intercept, coef) = solution.in_solver_units(&data.scaling);
            Probe { intercept, coef, fold: Some(self.folds[fold].0), ..Probe::default() }
        };
        let found = probe_all(data, solutions().map(probe).collect(), self.scoring, self.watch)?;
        Ok(solutions().zip(found).map(|((fold, _), found)| self.tally(fold, found.held_out)).collect())
    }

    fn by_passes(&self, grids: &[Grid<'_>], glm: &Glm<'_>) -> Result<Vec<Tally>> {
        let (data, whole) = (self.data, &self.data.scaling);
        let training = |fold: usize| {
            let Sums { scaling: own, weight, intercept: mean, .. } = self.training(fold);
            ensure!(
                !data.settings.intercept || data.family().link(mean).is_finite(),
                Data,
                "the response is {mean} in all the training rows of a fold; use other folds, or more rows with another outcome"
            );
            // Every fold is solved in the units of all the rows, under the penalty that its own would give.
            let penalised =
                (0..data.columns()).map(|j| own.penalised[j] * (whole.factors[j] / own.factors[j])).collect();
            let penalty = glm.penalty(&Scaling { penalised, empty: own.empty, ..whole.clone() });
            Ok(Training { fold: Some(self.folds[fold].0), weight, penalty })
        };
        let trainings = (0..self.folds()).map(training).collect::<Result<Vec<_>>>()?;
        // By alpha and then fold, so that neighbours can share a Hessian.
        let (mut problems, mut places) = (Vec::new(), Vec::new());
        for (grid, &(l1_ratio, alphas)) in grids.iter().enumerate() {
            for (index, (&alpha, start)) in alphas.iter().zip(glm.starts(l1_ratio, alphas)).enumerate() {
                problems.extend(trainings.iter().map(|rows| (rows, Strength::new(alpha, l1_ratio), start.clone())));
                places.extend((0..self.folds()).map(|fold| ((grid, fold, index), alpha)));
            }
        }
        let mut solved: Vec<_> =
            places.into_iter().zip(glm.minimise(problems, self.scoring, Accuracy::PATH, false)?).collect();
        solved.sort_by_key(|((place, _), _)| *place);
        let tally = |(((_, fold, _), alpha), reached): (_, Reached<Found>)| {
            glm.solution(alpha, &reached)
                .check(Accuracy::PATH.optimality)
                .map(|()| self.tally(fold, reached.extra.held_out))
        };
        solved.into_iter().map(tally).collect()
    }
}
