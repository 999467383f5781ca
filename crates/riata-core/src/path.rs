//! Fits along a sequence of penalties.

use serde::{Deserialize, Serialize};

use crate::optimize::{Accuracy, Optimizer, Sample, Solution, grid};
use crate::{Fit, FitSettings, Model, Names, PerColumn, Result, Solver, likelihood};

/// The settings of [`Model::path`]. The default is the lasso on the default grid.
#[derive(Clone, Debug)]
pub struct PathSettings {
    /// The lasso's share of the penalty: 0 is ridge and 1 is the lasso.
    pub l1_ratio: f64,
    /// The strengths to solve, in any order; by default 100 that span the useful range.
    pub alphas: Option<Vec<f64>>,
    /// Penalty factors and bounds.
    pub per_column: PerColumn,
}

impl Default for PathSettings {
    fn default() -> Self {
        Self { l1_ratio: 1.0, alphas: None, per_column: PerColumn::default() }
    }
}

/// One row of coefficients for each alpha, as compressed sparse rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coefficients {
    /// The number of columns.
    pub width: usize,
    /// Row `k` is at `starts[k]..starts[k + 1]` of `columns` and `values`.
    pub starts: Vec<usize>,
    /// The column of each nonzero coefficient, ascending within a row.
    pub columns: Vec<u32>,
    /// The nonzero coefficients.
    pub values: Vec<f64>,
}

impl Coefficients {
    pub(crate) fn new(width: usize, solutions: Vec<Solution>) -> Self {
        let count = solutions.iter().map(|solution| solution.values.len()).sum();
        let (mut starts, mut columns, mut values) = (vec![0], Vec::with_capacity(count), Vec::with_capacity(count));
        for solution in solutions {
            columns.extend(solution.columns);
            values.extend(solution.values);
            starts.push(values.len());
        }
        Self { width, starts, columns, values }
    }

    /// How many coefficients of a row are not zero.
    pub fn nonzero(&self, row: usize) -> usize {
        self.starts[row + 1] - self.starts[row]
    }

    /// A row, with its zeros.
    pub fn row(&self, row: usize) -> Vec<f64> {
        let mut coef = vec![0.0; self.width];
        for index in self.starts[row]..self.starts[row + 1] {
            coef[self.columns[index] as usize] = self.values[index];
        }
        coef
    }
}

/// Solutions at descending alphas, each within 1e-4 of optimality.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Path {
    /// The columns.
    pub names: Names,
    /// The lasso's share of the penalty.
    pub l1_ratio: f64,
    /// In descending order.
    pub alphas: Vec<f64>,
    /// The coefficients at each alpha, in the data's units.
    pub coefs: Coefficients,
    /// The intercept at each alpha.
    pub intercepts: Vec<f64>,
    /// The deviance at each alpha.
    pub deviances: Vec<f64>,
    /// The deviance with no columns.
    pub null_deviance: f64,
    /// The certificate at each alpha.
    pub optimality: Vec<f64>,
    #[serde(skip)]
    model: Option<Model>,
    #[serde(skip)]
    per_column: PerColumn,
}

impl Model {
    /// Solves every alpha of a path. None is skipped or interpolated.
    pub fn path(&self, settings: &PathSettings) -> Result<Path> {
        grid::check_l1_ratio(settings.l1_ratio)?;
        settings.per_column.check(self.design().names())?;
        let alphas = settings.alphas.as_deref().map(grid::descending).transpose()?;
        let (model, l1_ratio, per_column) = (self.clone(), settings.l1_ratio, settings.per_column.clone());
        self.answer_by_solver(true, alphas.as_ref().map_or(100, |alphas| alphas.len().max(30)), move |data, watch| {
            grid::check_room(data, l1_ratio == 0.0, alphas.as_ref().map_or(grid::POINTS, Vec::len), 2)?;
            let data = &*likelihood::for_paths(data, &per_column, alphas.as_deref(), watch)?;
            let sample = Sample::whole(data);
            let mut optimizer = Optimizer::whole(&sample, &per_column, Solver::Auto, false, watch)?;
            let alphas = alphas.map_or_else(|| optimizer.grid(l1_ratio), Ok)?;
            watch.expect(alphas.len());
            let solutions = optimizer.answer(l1_ratio, &alphas, Accuracy::PATH)?;
            let null_deviance = optimizer.null_deviance();
            drop(optimizer);
            Ok(Path {
                names: data.design.names().clone(),
                l1_ratio,
                alphas,
                intercepts: solutions.iter().map(|solution| solution.intercept).collect(),
                deviances: solutions.iter().map(|solution| solution.deviance).collect(),
                optimality: solutions.iter().map(|solution| solution.optimality).collect(),
                coefs: Coefficients::new(data.columns(), solutions),
                null_deviance,
                model: Some(model),
                per_column,
            })
        })
    }
}

impl Path {
    /// The fit at any alpha, on the path or not. It is solved, never interpolated.
    pub fn at(&self, alpha: f64) -> Result<Fit> {
        let lacking =
            "`at` solves on the rows behind the path, which a pickled one does not hold; use `fit` of its model";
        let model = self.model.as_ref().ok_or_else(|| crate::Error::Model(lacking.into()))?;
        model.fit(&FitSettings { per_column: self.per_column.clone(), ..FitSettings::penalised(alpha, self.l1_ratio) })
    }
}
