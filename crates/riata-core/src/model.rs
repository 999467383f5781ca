//! Checked data and a likelihood. Each question to a model is answered in its own module.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use crate::design::{Audit, Check, Matrix, Scaling, Spread, unchanged};
use crate::error::ensure;
use crate::memory::require_memory;
use crate::optimize::prefers_sums;
use crate::streamed::Streamed;
use crate::threads::{self, Observer, Watch};
use crate::{Buffer, Design, Error, Family, Result, Standardize, kernels};

/// A smaller mean square has lost digits to underflow.
const LEAST_SQUARE: f64 = 1e-308;

/// Everything about a model besides its design and response.
#[derive(Clone, Debug)]
pub struct ModelSettings {
    /// The likelihood.
    pub family: Family,
    /// Whether there is an intercept, which is never penalised.
    pub intercept: bool,
    /// The scale on which penalties apply.
    pub standardize: Standardize,
    /// Prior weights: a row's variance is divided by its weight.
    pub weights: Option<Buffer<f64>>,
    /// How many times each row is repeated.
    pub frequency: Option<Buffer<f64>>,
    /// A known part of the linear predictor.
    pub offset: Option<Buffer<f64>>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            family: Family::default(),
            intercept: true,
            standardize: Standardize::default(),
            weights: None,
            frequency: None,
            offset: None,
        }
    }
}

/// Data and a likelihood, checked once. Cloning is cheap.
#[derive(Clone)]
pub struct Model {
    data: Arc<Data>,
    observer: Option<Arc<dyn Observer>>,
}

#[derive(Clone)]
pub(crate) struct Data {
    pub design: Design,
    pub response: Buffer<f64>,
    pub settings: ModelSettings,
    /// Weights times frequencies.
    pub weights: Option<Buffer<f64>>,
    pub total_weight: f64,
    /// Rows of positive weight, with their repeats.
    pub observations: f64,
    pub spread: Spread,
    /// Whether each column is penalised per standard deviation.
    pub scaled: Vec<bool>,
    pub scaling: Scaling,
    /// The real rows, if those here only stand in for them.
    pub streamed: Option<Streamed>,
    /// Of what the caller might change: a dense array, and everything else.
    array_digest: u64,
    digest: u64,
}

impl Model {
    /// Checks the data. Every value must be finite.
    pub fn new(design: Design, response: impl Into<Buffer<f64>>, settings: ModelSettings) -> Result<Self> {
        let response = response.into();
        let work = design.rows().saturating_mul(design.columns());
        threads::sized(work, || Data::new(design, response, settings)).map(Self::of)
    }

    pub(crate) fn of(data: Data) -> Self {
        Self { data: data.into(), observer: None }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.data.real_rows()
    }

    /// The rows of positive weight, with their repeats.
    pub fn observations(&self) -> f64 {
        self.data.observations
    }

    /// This model, with an observer that hears of progress and can stop its computations.
    pub fn observed(&self, observer: Arc<dyn Observer>) -> Self {
        Self { data: self.data.clone(), observer: Some(observer) }
    }

    /// This model with no observer, to be kept beyond the call that had one.
    pub(crate) fn unobserved(&self) -> Self {
        Self { data: self.data.clone(), observer: None }
    }

    pub(crate) fn data(&self) -> &Data {
        &self.data
    }

    /// The columns.
    pub fn design(&self) -> &Design {
        &self.data.design
    }

    /// The response.
    pub fn response(&self) -> &[f64] {
        &self.data.response
    }

    /// The likelihood, weights and so on.
    pub fn settings(&self) -> &ModelSettings {
        &self.data.settings
    }

    /// Fails if a borrowed array has changed since the model was built. Every question checks this itself.
    pub fn check_unchanged(&self) -> Result<()> {
        let data = self.data();
        threads::sized(data.rows().saturating_mul(data.columns()), || data.check_unchanged())
    }

    /// The sum of the weights times the frequencies: the objective's `W`.
    pub fn total_weight(&self) -> f64 {
        self.data.total_weight
    }

    /// The weighted standard deviation of each column, which makes coefficients comparable.
    pub fn deviations(&self) -> Vec<f64> {
        self.data.spread.variances.iter().map(|variance| variance.sqrt()).collect()
    }

    /// Answers a question that takes about `passes` passes over the data.
    pub(crate) fn answer<T: Send + 'static>(
        &self,
        passes: usize,
        question: impl FnOnce(&Data, &Watch) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.data.require_rows("this question")?;
        self.answer_from_sums(passes, question)
    }

    /// The same for a question that streamed rows can answer too.
    pub(crate) fn answer_from_sums<T: Send + 'static>(
        &self,
        passes: usize,
        question: impl FnOnce(&Data, &Watch) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.answer_by_solver(false, passes, question)
    }

    /// The same, where `sums_suffice` says that the question reads a tall Gaussian model's columns only to sum them.
    ///
    /// Borrowed memory is checked before the question and again after it, as another thread may write meanwhile. A
    /// single pass that checks the values as it sums them does for both.
    pub(crate) fn answer_by_solver<T: Send + 'static>(
        &self,
        sums_suffice: bool,
        passes: usize,
        question: impl FnOnce(&Data, &Watch) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let data = self.data.clone();
        if data.streamed.is_some() {
            return threads::observed_apart(self.observer.as_deref(), move |watch| question(&data, watch));
        }
        let work = (data.rows() + 64).saturating_mul(data.columns() + 1).saturating_mul(passes);
        threads::observed(self.observer.as_deref(), work, move |watch| {
            if passes > 1 {
                data.check_room()?;
            }
            unchanged(data.digest() == data.digest)?;
            // Questions to a tall Gaussian model start by summing its rows, which can check them too.
            let is_summed = prefers_sums(&data, true);
            if let Some(check) = data.array_check() {
                if is_summed { watch.defer(check) } else { check.verify()? }
            }
            // Sparse indices that change can be out of range.
            let answer = catch_unwind(AssertUnwindSafe(|| question(&data, watch)));
            watch.check()?;
            if watch.take_check().is_none() && is_summed && sums_suffice {
                unchanged(data.digest() == data.digest)?;
            } else {
                data.check_unchanged()?;
            }
            answer.unwrap_or_else(|panic| resume_unwind(panic))
        })
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let data = &self.data;
        write!(formatter, "Model({}, {} × {})", data.family().name(), self.rows(), data.columns())
    }
}

impl Data {
    pub fn new(design: Design, response: Buffer<f64>, settings: ModelSettings) -> Result<Self> {
        let data = Self::of_some_rows(design, response, settings)?;
        let used = data.response.iter().enumerate().filter(|(row, _)| data.weights().is_none_or(|all| all[*row] > 0.0));
        data.family().check_variety(used.map(|(_, &y)| y))?;
        data.check_squares()?;
        Ok(data)
    }

    /// For a part of the rows, whose outcomes may all be the same.
    pub fn of_some_rows(design: Design, response: Buffer<f64>, settings: ModelSettings) -> Result<Self> {
        check_vectors(design.rows(), &response, &settings)?;
        let weights = match (&settings.weights, &settings.frequency) {
            (Some(weights), Some(counts)) => Some(weights.iter().zip(counts.iter()).map(|(w, n)| w * n).collect()),
            (weights, counts) => weights.clone().or(counts.clone()),
        };
        let total_weight = weights.as_deref().map_or(design.rows() as f64, kernels::sum);
        ensure!(total_weight > 0.0, Data, "every row has weight zero; give some rows a positive weight");
        ensure!(total_weight.is_finite(), Data, "the weights add up to infinity; divide them by a constant");
        settings.family.check(&response)?;
        let repeats = |row: usize| settings.frequency.as_ref().map_or(1.0, |counts| counts[row]);
        let observations = weights.as_deref().map_or(total_weight, |weights| {
            weights.iter().enumerate().filter(|(_, weight)| **weight > 0.0).map(|(row, _)| repeats(row)).sum()
        });

        let columns = design.columns();
        require_memory([columns, 12], format_args!("a model of {columns} columns"), "leave out the empty ones")?;
        let audit = design.matrix.audit();
        let spread = Spread::audited(&design.matrix, weights.as_deref(), audit.as_ref());
        if let Some(column) = spread.variances.iter().position(|variance| !variance.is_finite()) {
            design.check_finite([column])?;
            let name = design.names().get(column);
            return Err(Error::Data(format!("column `{name}` is too large to square; divide it by a constant")));
        }
        let scaled = settings.standardize.scaled_columns(&design.matrix, weights.as_deref());
        let scaling = Scaling::new(&spread, settings.intercept, &scaled);
        let mut data = Self {
            design,
            response,
            settings,
            weights,
            total_weight,
            observations,
            spread,
            scaled,
            scaling,
            streamed: None,
            array_digest: audit.map_or(0, Audit::finish),
            digest: 0,
        };
        data.digest = data.digest();
        Ok(data)
    }

    /// Refuses a column, or a Gaussian response, whose sum of squares is out of range.
    fn check_squares(&self) -> Result<()> {
        for (column, (&variance, mean)) in self.spread.variances.iter().zip(&self.spread.means).enumerate() {
            let is_suspect = variance < LEAST_SQUARE && (variance > 0.0 || (*mean != 0.0 && mean.abs() < 1e-130));
            ensure!(
                !is_suspect || self.matrix().few_values(column, self.weights()).len() == 1,
                Data,
                "column `{}` varies too little to square; multiply it by a constant",
                self.design.names().get(column)
            );
        }
        if !self.family().is_quadratic() {
            return Ok(());
        }
        let target = self.target();
        let squares = kernels::deviations(&target, 0.0, self.weights())[1];
        let remedy = "it, or the weights, by a constant";
        ensure!(squares.is_finite(), Data, "the response is too large to square and add up; divide {remedy}");
        let is_zero = || target.iter().enumerate().all(|(row, &y)| y == 0.0 || self.repeats(row) == 0.0);
        let is_in_range = squares.min(squares / self.total_weight) >= LEAST_SQUARE || is_zero();
        ensure!(is_in_range, Data, "the response is too small to square; multiply {remedy}");
        Ok(())
    }

    /// Says anew which columns are penalised per standard deviation.
    pub fn rescale(&mut self, scaled: Vec<bool>) {
        (self.scaling, self.scaled) = (Scaling::new(&self.spread, self.settings.intercept, &scaled), scaled);
    }

    fn array_check(&self) -> Option<Check> {
        self.matrix().audit().map(|audit| Check { audit, expected: self.array_digest })
    }

    fn check_unchanged(&self) -> Result<()> {
        unchanged(self.digest() == self.digest)?;
        self.array_check().map_or(Ok(()), Check::verify)
    }

    /// Fails unless there is room for the vectors that solvers keep, of one number a row or a column.
    fn check_room(&self) -> Result<()> {
        let (rows, columns) = (self.rows(), self.columns());
        let numbers = 48 * columns + if self.family().is_quadratic() { 0 } else { 6 * rows };
        let job = format_args!("working on {rows} rows and {columns} columns");
        require_memory([numbers], job, "use fewer, or stream a file with `--stream` or `stream=True`")
    }

    /// The same for a `question` that keeps more `vectors` of one number a row.
    pub fn check_row_room(&self, vectors: usize, question: &str) -> Result<()> {
        let rows = self.rows();
        require_memory([rows, vectors], format_args!("{question} of {rows} rows"), "use fewer rows or threads")
    }

    fn digest(&self) -> u64 {
        let vectors = [&self.settings.weights, &self.settings.frequency, &self.settings.offset];
        let vectors = vectors.into_iter().flatten().chain([&self.response]);
        vectors.fold(self.matrix().digest(), |digest, vector| digest.rotate_left(7) ^ vector.digest())
    }

    pub fn matrix(&self) -> &Matrix {
        &self.design.matrix
    }

    pub fn rows(&self) -> usize {
        self.design.rows()
    }

    /// As [`Self::rows`], but not those that stand in for streamed ones.
    pub fn real_rows(&self) -> usize {
        self.streamed.as_ref().map_or(self.rows(), Streamed::rows)
    }

    pub fn columns(&self) -> usize {
        self.design.columns()
    }

    pub fn family(&self) -> Family {
        self.settings.family
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    pub fn offset(&self) -> Option<&[f64]> {
        self.settings.offset.as_deref()
    }

    /// The weight of one repeat of a row.
    pub fn prior_weight(&self, row: usize) -> f64 {
        self.settings.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// How often a row is repeated; zero if it has no weight.
    pub fn repeats(&self, row: usize) -> f64 {
        if self.prior_weight(row) > 0.0 {
            self.settings.frequency.as_ref().map_or(1.0, |counts| counts[row])
        } else {
            0.0
        }
    }

    /// `Σ ln(prior weight)` over the observations.
    pub fn log_weights(&self) -> f64 {
        let used =
            (0..self.settings.weights.as_ref().map_or(0, |_| self.rows())).filter(|&row| self.repeats(row) > 0.0);
        let of_rows = || used.map(|row| self.repeats(row) * self.prior_weight(row).ln()).sum();
        self.streamed.as_ref().map_or_else(of_rows, Streamed::log_weights)
    }

    /// How many observations have a response above zero.
    pub fn positive_responses(&self) -> f64 {
        let of_rows = || (0..self.rows()).filter(|&row| self.response[row] > 0.0).map(|row| self.repeats(row)).sum();
        self.streamed.as_ref().map_or_else(of_rows, Streamed::positive_responses)
    }

    /// Whether a binomial response has any value but 0 and 1.
    pub fn has_proportions(&self) -> bool {
        let of_rows =
            || matches!(self.family(), Family::Binomial(_)) && self.response.iter().any(|&y| y > 0.0 && y < 1.0);
        self.streamed.as_ref().map_or_else(of_rows, Streamed::has_proportions)
    }

    /// The distance between a column's values in the rows of positive weight, if there are just two; 1 for an indicator.
    pub fn step(&self, column: usize) -> Option<f64> {
        self.streamed.as_ref().map_or_else(|| self.matrix().step(column, self.weights()), |rows| rows.step(column))
    }

    /// The response less the offset: what a Gaussian model regresses on its columns.
    pub fn target(&self) -> Buffer<f64> {
        match self.offset() {
            None => self.response.clone(),
            Some(offset) => self.response.iter().zip(offset).map(|(y, offset)| y - offset).collect(),
        }
    }
}

fn check_vectors(rows: usize, response: &[f64], settings: &ModelSettings) -> Result<()> {
    ensure!(rows > 0, Data, "there are no rows; a model needs at least one");
    ensure!(rows <= u32::MAX as usize, Data, "there are {rows} rows; the limit is {}", u32::MAX);
    fn check(what: &str, values: Option<&[f64]>, rows: usize, valid: impl Fn(f64) -> bool, rule: &str) -> Result<()> {
        let Some(values) = values else { return Ok(()) };
        let length = values.len();
        ensure!(length == rows, Data, "{what} has {length} values but there are {rows} rows; give one value a row");
        check_rows(what, values, valid, rule)
    }
    let moderate = |value: f64| value.abs() < 1e153;
    let finite = "it must be a finite number under 1e153, so drop that row or mend the value";
    check("the response", Some(response), rows, moderate, finite)?;
    check("`offset`", settings.offset.as_deref(), rows, moderate, finite)?;
    let weight = |weight: f64| weight >= 0.0 && weight.is_finite();
    check("`weights`", settings.weights.as_deref(), rows, weight, "a weight must be finite, and zero or more")?;
    let count = |count: f64| (0.0..1e15).contains(&count) && count.fract() == 0.0;
    let counts = "it counts repeats, so must be a whole number, zero or more (fractions belong in `weights`)";
    check("`frequency`", settings.frequency.as_deref(), rows, count, counts)
}

/// Refuses the first value that fails `valid`, naming its row.
pub(crate) fn check_rows(what: &str, values: &[f64], valid: impl Fn(f64) -> bool, rule: &str) -> Result<()> {
    let Some(row) = kernels::rare_positions(values, |value| !valid(value)).next() else { return Ok(()) };
    Err(Error::Data(format!("{what} is {} in row {row} (counting from 0); {rule}", values[row])))
}
