//! A core model, paired with the table and formula that it came from.

mod folds;
mod likelihood;
mod origin;
mod per_column;
mod progress;
mod sparse;
mod streamed;

use std::fmt;
use std::sync::{Arc, OnceLock};

use riata_core::{Buffer, Design, Error, Family, ModelSettings, Observer, Result, Standardize, on_threads};

pub use self::folds::{Folds, Labelling};
pub use self::likelihood::Likelihood;
use self::likelihood::{Outcome, Response};
pub use self::origin::Origin;
pub(crate) use self::origin::numbers;
pub(crate) use self::per_column::columns_named;
pub use self::per_column::{ByColumn, PerColumn};
pub use self::progress::ProgressBar;
use crate::formula::{Coding, Formula, Frame, PerRow, Roles};
use crate::report::Subject;
use crate::table::{Column, Table};
use crate::wording::quote;

/// Which levels of a factor get a column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CodingRule {
    /// Every level under a penalty, so that renaming one cannot change predictions; otherwise all but the first.
    #[default]
    Auto,
    /// Always all but the first.
    Treatment,
    /// Always every level.
    Full,
}

/// Everything about a model besides its columns and response.
#[derive(Clone, Debug, Default)]
pub struct ModelOptions {
    /// The family and its link.
    pub likelihood: Likelihood,
    /// Weights, frequency and offset.
    pub roles: Roles,
    /// The scale on which penalties apply.
    pub standardize: Standardize,
    /// How factors become columns.
    pub coding: CodingRule,
}

/// Data and a likelihood, checked once. Cloning is cheap.
#[derive(Clone)]
pub struct Model {
    frame: Option<Arc<Frame>>,
    response: Buffer<f64>,
    unpenalised: Coded,
    /// The full coding, if it differs. It is built when first needed, and shares the other's buffers.
    penalised: Option<Arc<OnceLock<Coded>>>,
    coding: CodingRule,
    roles: Roles,
    observer: Option<Arc<dyn Observer>>,
}

/// The data in one coding.
#[derive(Clone, Debug)]
pub(crate) struct Coded {
    pub core: riata_core::Model,
    pub origin: Origin,
}

impl Model {
    /// The model that `formula` describes. Rows with a missing value in a used column are left out.
    ///
    /// A formula with no response, such as `~ .`, serves [`Self::vif`] and [`Self::prune`] alone.
    pub fn new(formula: &str, table: &Table, options: &ModelOptions) -> Result<Self> {
        let formula = Formula::parse(formula)?;
        on_threads(|| match table.sparse() {
            Some(rows) => Self::from_sparse(&formula, table, rows, options),
            None => Self::from_frame(&formula, Frame::new(&formula, table, &options.roles)?, options),
        })
    }

    fn from_frame(formula: &Formula, frame: Frame, options: &ModelOptions) -> Result<Self> {
        let response = formula.response_name().map_or(Response::Absent(frame.rows()), |_| Response::Of(&frame));
        let Outcome { family, values: response, event } = options.likelihood.resolve(response)?;
        let settings = ModelSettings {
            weights: frame.weights().cloned(),
            frequency: frame.frequency().cloned(),
            offset: frame.offset().cloned(),
            ..options.settings(family, formula.has_intercept())
        };
        let core = riata_core::Model::new(frame.design(options.coding.unpenalised())?, response.clone(), settings);
        let core = core.map_err(|error| place_in_table(error, &frame))?;
        Ok(Self::of_frame(formula, frame, (core, response, event), options))
    }

    /// From the core's model in the unpenalised coding, its response, and the label that became 1.
    fn of_frame(
        formula: &Formula,
        frame: Frame,
        (core, response, event): (riata_core::Model, Buffer<f64>, Option<String>),
        options: &ModelOptions,
    ) -> Self {
        let origin = Origin::of_table(&formula.to_string(), &frame, options.coding.unpenalised(), event.as_deref());
        let has_two = options.coding == CodingRule::Auto && frame.encoding().has_factors();
        Self {
            frame: Some(frame.into()),
            response,
            unpenalised: Coded { core, origin },
            penalised: has_two.then(Arc::default),
            coding: options.coding,
            roles: options.roles.clone(),
            observer: None,
        }
    }

    /// A model of `response` on the columns of `design`. Every value must be finite.
    ///
    /// ```
    /// use riata::table::Column;
    /// use riata::{Design, FitOptions, Model, ModelOptions, Order};
    ///
    /// let design = Design::dense(vec![-1.0, -1.0, 1.0, 1.0], 4, 1, Order::ColumnMajor)?;
    /// let response = Column::numbers(vec![1.0, 3.0, 5.0, 7.0]);
    /// let model = Model::from_arrays(design, response, true, &ModelOptions::default())?;
    /// let lasso = model.fit(&FitOptions { alpha: 0.5, ..FitOptions::default() })?;
    /// assert!((lasso.coef[0] - 1.5).abs() < 1e-9);
    /// # Ok::<(), riata::Error>(())
    /// ```
    pub fn from_arrays(design: Design, response: Column, intercept: bool, options: &ModelOptions) -> Result<Self> {
        let numbers = response.as_numbers().filter(|_| options.likelihood.event.is_none());
        let Outcome { family, values: response, event } = match numbers {
            Some(numbers) => options.likelihood.resolve(Response::Numbers(numbers))?,
            None => options.likelihood.resolve(Response::Of(&complete_response(response)?))?,
        };
        let Roles { weights, frequency, offset } = &options.roles;
        let settings = ModelSettings {
            weights: array_of("weights", weights.as_ref())?,
            frequency: array_of("frequency", frequency.as_ref())?,
            offset: array_of("offset", offset.as_ref())?,
            ..options.settings(family, intercept)
        };
        let coded = Coded {
            core: riata_core::Model::new(design, response.clone(), settings)?,
            origin: Origin::of_arrays(event.as_deref()),
        };
        Ok(Self {
            frame: None,
            response,
            unpenalised: coded,
            penalised: None,
            coding: options.coding,
            roles: options.roles.clone(),
            observer: None,
        })
    }

    /// This model, with an observer that hears of progress and can stop its computations.
    pub fn observed(mut self, observer: Arc<dyn Observer>) -> Self {
        self.observer = Some(observer);
        self
    }

    /// The number of rows in use.
    pub fn rows(&self) -> usize {
        self.unpenalised.core.rows()
    }

    /// The rows in use, with their repeats.
    #[cfg(feature = "plot")]
    pub(crate) fn observations(&self) -> f64 {
        self.unpenalised.core.observations()
    }

    /// The formula, and the rows left out.
    pub fn origin(&self) -> &Origin {
        &self.unpenalised.origin
    }

    /// The data in the coding for a question about the response, with or without a penalty.
    pub(crate) fn coded(&self, is_penalised: bool) -> Result<Coded> {
        let Some(frame) = &self.frame else { return Ok(self.columns()) };
        frame.check_response()?;
        let Some(penalised) = self.penalised.as_ref().filter(|_| is_penalised) else { return Ok(self.columns()) };
        if let Some(coded) = penalised.get() {
            return Ok(self.watched(coded));
        }
        // The new coding would take changes to borrowed columns for the original values.
        self.unpenalised.core.check_unchanged()?;
        let coded = self.recoded(self.origin().formula().unwrap_or_default(), frame, Coding::Full)?;
        Ok(self.watched(penalised.get_or_init(|| coded)))
    }

    /// The data for a question about the columns alone, which needs no response.
    pub(crate) fn columns(&self) -> Coded {
        self.watched(&self.unpenalised)
    }

    /// The table's rows in use, unless the data were arrays.
    pub(crate) fn frame(&self) -> Option<&Frame> {
        self.frame.as_deref()
    }

    /// This model without the terms at the positions `dropped`. `core` has the other terms' columns.
    pub(crate) fn without(&self, dropped: &[usize], core: &riata_core::Model) -> Result<Self> {
        let (Some(frame), Some(formula)) = (&self.frame, self.origin().formula()) else {
            let unpenalised = Coded { core: core.clone(), origin: self.origin().clone() };
            return Ok(Self { unpenalised, ..self.clone() });
        };
        let spellings = frame.term_spellings();
        let formula = dropped.iter().fold(formula.trim_end().to_owned(), |text, &term| text + " - " + &spellings[term]);
        let frame = frame.select_terms(&Vec::from_iter((0..spellings.len()).filter(|term| !dropped.contains(term))))?;
        Ok(Self {
            // A factor may get a level back when another term goes, so the columns are coded anew.
            unpenalised: self.recoded(&formula, &frame, self.coding.unpenalised())?,
            penalised: self.penalised.as_ref().map(|_| Arc::default()),
            frame: Some(frame.into()),
            ..self.clone()
        })
    }

    /// This model's response and settings, with the columns of `frame`.
    fn recoded(&self, formula: &str, frame: &Frame, coding: Coding) -> Result<Coded> {
        let (settings, event) = (self.unpenalised.core.settings().clone(), self.origin().event());
        let core = match frame.design(coding)? {
            columns if self.is_streamed() => self.unpenalised.core.narrowed(&columns)?,
            design => riata_core::Model::new(design, self.response.clone(), settings)?,
        };
        Ok(Coded { core, origin: Origin::of_table(formula, frame, coding, event) })
    }

    /// The weights, frequency and offset, as they were given.
    pub(crate) fn roles(&self) -> &Roles {
        &self.roles
    }

    /// A posterior whose later computations this model's observer hears of too.
    pub(crate) fn watching(&self, posterior: riata_core::Posterior) -> riata_core::Posterior {
        self.observer.clone().into_iter().fold(posterior, riata_core::Posterior::observed)
    }

    /// This model, with its computations moving a `bar` too.
    pub(crate) fn moving(&self, bar: &ProgressBar) -> Self {
        self.clone().observed(bar.observer(self.observer.clone()))
    }

    fn watched(&self, Coded { core, origin }: &Coded) -> Coded {
        let core = self.observer.as_ref().map_or_else(|| core.clone(), |observer| core.observed(observer.clone()));
        Coded { core, origin: origin.clone() }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.unpenalised.core.fmt(formatter)
    }
}

impl Coded {
    /// What a result says about its model.
    pub fn subject(&self) -> Subject {
        let (design, family) = (self.core.design(), self.core.settings().family);
        Subject { origin: self.origin.clone(), family, rows: self.core.rows() as f64, columns: design.columns() }
    }
}

impl CodingRule {
    fn unpenalised(self) -> Coding {
        if self == Self::Full { Coding::Full } else { Coding::Treatment }
    }
}

impl ModelOptions {
    fn settings(&self, family: Family, intercept: bool) -> ModelSettings {
        ModelSettings { family, intercept, standardize: self.standardize, ..ModelSettings::default() }
    }
}

/// The values of a per-row option, where there is no table for it to name a column of.
pub(crate) fn array_of(role: &str, given: Option<&PerRow>) -> Result<Option<Buffer<f64>>> {
    match given {
        Some(PerRow::Column(name)) => Err(no_table(role, name)),
        Some(PerRow::Values(values)) => Ok(Some(values.clone())),
        None => Ok(None),
    }
}

fn no_table(role: &str, name: &str) -> Error {
    Error::Model(format!("`{role}` names the column {}, but the data are arrays; give one value a row", quote(name)))
}

/// The frame of a single column, through which arrays get the rules that tables have for labels.
fn frame_of(formula: &str, name: &str, column: Column) -> Result<Frame> {
    on_threads(|| Frame::new(&formula.parse()?, &Table::new([(name, column)])?, &Roles::default()))
}

fn complete_response(labels: Column) -> Result<Frame> {
    match labels.missing_rows().first() {
        Some(row) => Err(Error::Data(format!("the response is missing in row {row} (counting from 0); drop that row"))),
        None => frame_of("y ~ 1", "y", labels),
    }
}

/// The core counts the rows that it was given, but a user looks for a table's row or a file's line.
pub(crate) fn place_in_table(error: Error, frame: &Frame) -> Error {
    relocated(error, |row| (row < frame.rows()).then(|| frame.locate(row)))
}

/// `error`, with the row that it counts from 0 put where `locate` says.
pub(crate) fn relocated(error: Error, locate: impl Fn(usize) -> Option<String>) -> Error {
    let relocate = |message: &str| {
        let (start, end) = message.split_once(" (counting from 0)")?;
        let (start, row) = start.rsplit_once("row ")?;
        Some(format!("{start}{}{end}", locate(row.parse().ok()?)?))
    };
    match error {
        Error::Data(message) => Error::Data(relocate(&message).unwrap_or(message)),
        Error::Model(message) => Error::Model(relocate(&message).unwrap_or(message)),
        other => other,
    }
}
