//! The methods of a report, each fitted to all the rows.

use riata_core::{Contender, Family, Method, PosteriorSettings, Result};
use serde::{Deserialize, Serialize};

use super::{ReportOptions, unless_interrupted};
use crate::{Cv, CvOptions, Fit, FitOptions, Model, Posterior, PosteriorOptions};

/// From this many cells, and ten rows a column, sampling every fold is slow and a posterior is near normal.
const MANY_CELLS: usize = 500_000;
/// A fold needs only mean predictions, for which one chain is enough. Wide data, whose draws are dear, gets a quarter.
const FOLD_DRAWS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Role {
    Null,
    Unpenalised,
    Ridge,
    Lasso,
    ElasticNet,
    Posterior,
}

pub(super) enum Fitted {
    Nothing,
    Fit(Fit),
    Cv(Box<Cv>),
    Posterior(Box<Posterior>),
}

pub(super) struct Entry {
    pub role: Role,
    /// What is done in each fold.
    pub contender: Contender,
    pub fitted: Result<Fitted>,
}

impl Role {
    pub const ALL: [Self; 6] =
        [Self::Null, Self::Unpenalised, Self::Ridge, Self::Lasso, Self::ElasticNet, Self::Posterior];

    /// Its name in JSON and Python.
    pub fn word(self) -> &'static str {
        ["null", "unpenalised", "ridge", "lasso", "elastic_net", "posterior"][self as usize]
    }

    /// Its name in a table.
    pub fn label(self, family: Family) -> &'static str {
        let unpenalised = if family == Family::Gaussian { "Least squares" } else { "Maximum likelihood" };
        ["No columns", unpenalised, "Ridge", "Lasso", "Elastic net", "Posterior"][self as usize]
    }

    /// Its name in a sentence.
    pub fn phrase(self, family: Family) -> String {
        match self {
            Self::Null => "the model with no columns".into(),
            Self::Unpenalised | Self::Ridge => self.label(family).to_lowercase(),
            _ => format!("the {}", self.label(family).to_lowercase()),
        }
    }

    pub fn enter(self, model: &Model, options: &ReportOptions) -> Result<Entry> {
        let tuned = |l1_ratio: f64| {
            let (folds, groups) = (options.folds.clone(), options.groups.clone());
            let cv = CvOptions { l1_ratios: vec![l1_ratio], folds, groups, seed: options.seed, ..CvOptions::default() };
            (Contender::Penalised(l1_ratio), model.cv(&cv).map(|cv| Fitted::Cv(cv.into())))
        };
        let (contender, fitted) = match self {
            Self::Null => (Contender::Null, Ok(Fitted::Nothing)),
            Self::Unpenalised => (Contender::Unpenalised, model.fit(&FitOptions::default()).map(Fitted::Fit)),
            Self::Ridge => tuned(0.0),
            Self::Lasso => tuned(1.0),
            Self::ElasticNet => tuned(options.l1_ratio),
            Self::Posterior => posterior(model, options)?,
        };
        Ok(Entry { role: self, contender, fitted: unless_interrupted(fitted)? })
    }
}

fn posterior(model: &Model, options: &ReportOptions) -> Result<(Contender, Result<Fitted>)> {
    let core = model.coded(false)?.core;
    let (priors, seed) = (options.priors.resolve(core.design())?, options.seed);
    let by = |method: Method| {
        let whole = PosteriorOptions { priors: options.priors.clone(), method, seed, ..PosteriorOptions::default() };
        unless_interrupted(model.posterior(&whole)).map(|outcome| (method, outcome))
    };
    let (rows, columns) = (core.design().rows(), core.design().columns());
    let is_large = core.settings().family != Family::Gaussian && rows * columns >= MANY_CELLS && rows >= 10 * columns;
    let approximate = is_large.then(|| by(Method::Laplace)).transpose()?.filter(|(_, outcome)| outcome.is_ok());
    let (method, whole) = approximate.map_or_else(|| by(Method::Auto), Ok)?;
    let draws = if columns > rows { FOLD_DRAWS / 4 } else { FOLD_DRAWS };
    let settings = PosteriorSettings { priors, method, chains: 1, draws, seed };
    Ok((Contender::Posterior(settings.into()), whole.map(|posterior| Fitted::Posterior(posterior.into()))))
}

impl Entry {
    pub fn fit(&self) -> Option<&Fit> {
        match self.fitted.as_ref().ok()? {
            Fitted::Fit(fit) => Some(fit),
            Fitted::Cv(cv) => Some(cv.best()),
            Fitted::Nothing | Fitted::Posterior(_) => None,
        }
    }

    pub fn posterior(&self) -> Option<&Posterior> {
        if let Ok(Fitted::Posterior(posterior)) = &self.fitted { Some(posterior) } else { None }
    }

    /// How many columns a fit keeps, and how many it has.
    pub fn kept(&self) -> Option<(usize, usize)> {
        self.fit().map(|fit| (fit.coef.iter().filter(|&&coef| coef != 0.0).count(), fit.coef.len()))
    }
}
