//! Cross-validation of the penalty's strength and mix.

use serde::{Deserialize, Serialize};

use super::conventions::Conventions;
use super::folds::{Folds, Splits};
use super::held_out::{Grid, HeldOut};
use super::leave_one_out;
use super::loss::{Loss, Tally};
use crate::design::TILE_ROWS;
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::optimize::{Accuracy, Optimizer, Sample, grid};
use crate::threads::{self, Watch};
use crate::{Fit, Model, PerColumn, Result, Solver, likelihood, streamed};

/// Alphas added at a time to a default grid whose loss is still falling at its low end.
const EXTENSION: usize = 25;
const MOST_EXTENSIONS: usize = 8;
/// The loss is clearly falling if it lost this share over the last `LOOK_BACK` alphas.
const CLEAR_FALL: f64 = 0.005;
const LOOK_BACK: usize = 5;
const MOST_RATIOS: usize = 1000;

/// The settings of [`Model::cv`]. The default is the lasso with ten folds.
#[derive(Clone, Debug)]
pub struct CvSettings {
    /// The mixes to search: 0 is ridge and 1 is the lasso.
    pub l1_ratios: Vec<f64>,
    /// The strengths to search; by default a grid for each mix.
    pub alphas: Option<Vec<f64>>,
    /// How rows are held out.
    pub folds: Folds,
    /// What is minimised.
    pub loss: Loss,
    /// Seeds the shuffle.
    pub seed: u64,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
    /// Other programs' ways, for those who want their answers.
    pub conventions: Conventions,
}

impl Default for CvSettings {
    fn default() -> Self {
        let (loss, per_column, conventions) = Default::default();
        Self { l1_ratios: vec![1.0], alphas: None, folds: Folds::Count(10), loss, seed: 0, per_column, conventions }
    }
}

/// The held-out loss along the path of one mix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Curve {
    /// The lasso's share of the penalty.
    pub l1_ratio: f64,
    /// In descending order.
    pub alphas: Vec<f64>,
    /// The weighted mean held-out loss at each alpha.
    pub mean_loss: Vec<f64>,
    /// Its standard error between folds.
    pub se_loss: Vec<f64>,
    /// For each alpha, the weighted mean loss of each fold: NaN for a fold with no AUC, and none for leave-one-out.
    pub fold_losses: Vec<Vec<f64>>,
    /// The position of the least loss.
    pub index_min: usize,
    /// The position of the largest alpha whose loss is within one standard error of the least.
    pub index_1se: usize,
    /// Whether the losses come from the approximation to leave-one-out.
    pub approximate: bool,
}

impl Curve {
    /// The alpha with the least loss.
    pub fn alpha_min(&self) -> f64 {
        self.alphas[self.index_min]
    }

    /// The largest alpha whose loss is within one standard error of the least.
    pub fn alpha_1se(&self) -> f64 {
        self.alphas[self.index_1se]
    }

    fn least_loss(&self) -> f64 {
        self.mean_loss[self.index_min]
    }

    fn record(&mut self, tallies: &[Tally], folds: &[Vec<Tally>]) {
        let loss = |tally: Tally| if tally.is_empty() { f64::NAN } else { tally.mean };
        self.fold_losses.extend((0..tallies.len()).map(|index| folds.iter().map(|fold| loss(fold[index])).collect()));
        self.mean_loss.extend(tallies.iter().map(|tally| tally.mean));
        self.se_loss.extend(tallies.iter().map(Tally::standard_error));
        let losses = &self.mean_loss;
        self.index_min =
            (0..losses.len()).fold(0, |best, index| if losses[index] < losses[best] { index } else { best });
        let ceiling = self.least_loss() + self.se_loss[self.index_min];
        self.index_1se = losses.iter().position(|&loss| loss <= ceiling).unwrap_or(self.index_min);
    }

    /// Carries the grid on at its own spacing, if the loss is least at its end and still clearly falling.
    fn extend_if_falling(&mut self) {
        let last = self.alphas.len() - 1;
        let (loss, is_perfect) = (self.mean_loss[last], self.mean_loss[last] <= 1e-12 * self.mean_loss[0]);
        if self.index_min == last
            && last >= LOOK_BACK
            && loss < (1.0 - CLEAR_FALL) * self.mean_loss[last - LOOK_BACK]
            && !is_perfect
        {
            let (foot, ratio) = (self.alphas[last], self.alphas[1] / self.alphas[0]);
            self.alphas.extend((1..=EXTENSION).map(|steps| foot * ratio.powi(steps as i32)));
        }
    }

    fn unscored(&self) -> Grid<'_> {
        (self.l1_ratio, &self.alphas[self.mean_loss.len()..])
    }
}

/// The outcome of cross-validation.
#[derive(Clone, Debug, Serialize)]
pub struct Cv {
    /// One for each mix, in the order given.
    pub curves: Vec<Curve>,
    /// The position of the curve with the least loss.
    pub winner: usize,
    /// The fit on all rows at the winner's `alpha_min`.
    pub best: Fit,
    /// The fit on all rows at the winner's `alpha_1se`.
    pub one_se: Fit,
    /// What was minimised.
    pub loss: Loss,
    /// The number of folds; none for leave-one-out.
    pub folds: Option<usize>,
}

impl Cv {
    /// The winning curve.
    pub fn curve(&self) -> &Curve {
        &self.curves[self.winner]
    }
}

impl Model {
    /// Chooses the penalty by cross-validation. Columns are standardised anew inside each fold.
    pub fn cv(&self, settings: &CvSettings) -> Result<Cv> {
        ensure!(!settings.l1_ratios.is_empty(), Model, "`l1_ratio` is empty; give at least one value from 0 to 1");
        let ratios = settings.l1_ratios.len();
        ensure!(
            ratios <= MOST_RATIOS,
            Model,
            "`l1_ratio` has {ratios} values, over the limit of {MOST_RATIOS}; give fewer"
        );
        settings.l1_ratios.iter().try_for_each(|&l1_ratio| grid::check_l1_ratio(l1_ratio))?;
        settings.per_column.check(self.design().names())?;
        settings.loss.check(self.settings().family, &settings.folds)?;
        settings.conventions.check(&settings.l1_ratios)?;
        let alphas = settings.alphas.as_deref().map(grid::descending).transpose()?;
        let settings = CvSettings { alphas, ..settings.clone() };
        let sums_suffice = settings.loss != Loss::Mae && !matches!(settings.folds, Folds::LeaveOneOut);
        self.answer_by_solver(sums_suffice, usize::MAX, move |data, watch| cross_validate(data, &settings, watch))
    }
}

/// Fails unless there is room for the paths in hand and all their scores. Without `folds`, each tile of rows has some.
fn check_room(data: &Data, settings: &CvSettings, folds: Option<usize>) -> Result<()> {
    let by_default = settings.conventions.spacing.map_or(grid::POINTS, |spacing| spacing.count);
    let (alphas, ratios) = (settings.alphas.as_ref().map_or(by_default, Vec::len), settings.l1_ratios.len());
    let threads = threads::count();
    if !data.family().is_quadratic() {
        data.check_row_room(2 + 6 * threads.min(folds.map_or(1, |folds| folds * ratios)), "cross-validation")?;
    }
    grid::check_room(
        data,
        settings.l1_ratios.contains(&0.0),
        alphas,
        threads.min(folds.map_or(1, |folds| folds * ratios)),
    )?;
    let predicted =
        if data.rows() < data.columns() { 3 * data.rows() } else { 2 * data.rows().min(TILE_ROWS * threads) };
    let (parts, predicted) = folds.map_or((data.rows().div_ceil(TILE_ROWS), predicted), |folds| (folds, 0));
    let job = format_args!("scoring {} penalties on held-out rows", alphas * ratios);
    require_memory(
        [alphas, ratios * (5 * parts + 8) + predicted],
        job,
        "give fewer `alphas`, `folds` or values of `l1_ratio`",
    )
}

fn cross_validate(data: &Data, settings: &CvSettings, watch: &Watch) -> Result<Cv> {
    let CvSettings { per_column, loss, conventions, .. } = settings;
    ensure!(data.observations >= 2.0, Data, "cross-validation needs at least two rows");
    let data = &*likelihood::for_paths(data, per_column, settings.alphas.as_deref(), watch)?;
    let streamed = data.streamed.as_ref().map(|_| streamed::HeldOut::new(data, settings, watch)).transpose()?;
    let splits = if streamed.is_some() { None } else { Splits::new(data, &settings.folds, settings.seed)? };
    check_room(data, settings, splits.as_ref().map(|splits| splits.tests.len()))?;
    let held_out = splits.map(|splits| HeldOut::new(data, splits, per_column, *loss, watch)).transpose()?;
    let sample = Sample::whole(data);
    let mut whole = match held_out.as_ref().and_then(HeldOut::whole_sums) {
        Some(sums) => Optimizer::from_sums(data, sums, per_column, Solver::Auto, watch)?.of_rows(&sample),
        None => Optimizer::whole(&sample, per_column, Solver::Auto, false, watch)?,
    };
    let folds = held_out.as_ref().map(HeldOut::folds).or(streamed.as_ref().map(streamed::HeldOut::folds));
    let mut curves = Vec::new();
    for &l1_ratio in &settings.l1_ratios {
        let alphas = match (&settings.alphas, conventions.spacing) {
            (Some(alphas), _) => alphas.clone(),
            (None, Some(spacing)) => spacing.below(whole.top()? / l1_ratio),
            (None, None) => whole.grid(l1_ratio)?,
        };
        let approximate = folds.is_none() && !leave_one_out::is_exact(data, l1_ratio, per_column);
        let (mean_loss, se_loss, fold_losses) = Default::default();
        curves.push(Curve {
            l1_ratio,
            alphas,
            mean_loss,
            se_loss,
            fold_losses,
            index_min: 0,
            index_1se: 0,
            approximate,
        });
    }

    for extensions in 0..=MOST_EXTENSIONS {
        let mut needs_rows = false;
        for curve in
            curves.iter_mut().filter(|_| streamed.is_some() || held_out.as_ref().is_some_and(HeldOut::has_sums))
        {
            let (l1_ratio, alphas) = curve.unscored();
            let within = whole.within_sums(l1_ratio, alphas)?;
            let Some(&alpha) = alphas.get(within) else { continue };
            needs_rows = true;
            if streamed.is_some() {
                curve.alphas.truncate(curve.mean_loss.len() + within);
                ensure!(
                    settings.alphas.is_none() && !curve.alphas.is_empty(),
                    Model,
                    "at alpha = {alpha:e} the penalty is too faint to decide among columns that nearly repeat others, \
                     which the folds of a streamed model cannot tell apart; use larger `alphas`, or `prune` first"
                );
            }
        }
        let open: Vec<&mut Curve> = curves.iter_mut().filter(|curve| !curve.unscored().1.is_empty()).collect();
        let grids: Vec<Grid<'_>> = open.iter().map(|curve| curve.unscored()).collect();
        let alone = |&grid: &Grid<'_>| leave_one_out::score(data, &mut whole, grid, per_column, *loss, watch);
        let parts = match (&held_out, &streamed) {
            (Some(held_out), _) => held_out.score(&grids, conventions.summed_penalty, needs_rows)?,
            (_, Some(streamed)) => streamed.score(&grids, whole.streamed())?,
            _ => grids.iter().map(alone).collect::<Result<_>>()?,
        };
        for (curve, parts) in open.into_iter().zip(parts) {
            let tallies = Tally::merge_all(&parts);
            ensure!(
                !tallies[0].is_empty(),
                Data,
                "no fold holds out both outcomes, which `auc` needs; use fewer folds"
            );
            curve.record(&tallies, &parts[..folds.unwrap_or(0)]);
            if settings.alphas.is_none() && conventions.spacing.is_none() && extensions < MOST_EXTENSIONS {
                curve.extend_if_falling();
            }
        }
    }

    let better =
        |best: usize, index: usize| if curves[index].least_loss() < curves[best].least_loss() { index } else { best };
    let winner = (0..curves.len()).fold(0, better);
    let curve = &curves[winner];
    watch.expect(2);
    let solutions = whole.answer(curve.l1_ratio, &[curve.alpha_1se(), curve.alpha_min()], Accuracy::FIT)?;
    let fit = |index: usize| Fit::new(data, &solutions[index], curve.l1_ratio, whole.null_deviance());
    Ok(Cv { best: fit(1), one_se: fit(0), winner, loss: *loss, folds, curves })
}
