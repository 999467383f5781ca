//! Models of more rows than memory holds. The rows are read a batch at a time, wherever they are, in [`pass`]es whose
//! sums merge.
//!
//! The first pass reduces them to a few weighted rows with the same means and cross-products. Those stand in for the
//! data, so a Gaussian question needs no other pass and no solver of its own. Other likelihoods take Newton steps on
//! gradients and Hessians that later passes sum.

mod fit;
mod folds;
mod glm;
mod mode;
mod pass;
mod scale;
mod separation;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub(crate) use fit::{fit, settled};
pub(crate) use folds::HeldOut;
pub(crate) use glm::Glm;
pub(crate) use mode::Peak;
pub use pass::{Batch, Pass, Totals};
use pass::{Boundary, FoldRule, Gather, Gathered, Overview};
pub(crate) use separation::find as separation;

use crate::design::{Matrix, Moments};
use crate::error::ensure;
use crate::memory::require_memory;
use crate::model::Data;
use crate::threads::{self, Observer, Watch};
use crate::{Buffer, Design, Error, Family, Model, ModelSettings, Result, Standardize};

/// The most columns of a streamed model, with a column for every level. Each partition's sums hold their square.
pub const MOST_STREAMED_COLUMNS: usize = 8000;
/// The most values in the moments of the default folds that the first pass sums in case they are wanted.
const MOST_SPARE_VALUES: usize = 1 << 23;

/// Rows that can be read again and again.
pub trait Partitions: Send + Sync {
    /// About how many rows there are.
    fn rows(&self) -> u64;

    /// Applies [`Pass::over`] to every row exactly once, and merges the totals. `labels` names the column that gives
    /// [`Batch::labels`]. `progress` hears how many more rows are done, and its error ends the pass.
    fn sum(&self, pass: &Pass, labels: Option<&str>, progress: &Progress<'_>) -> Result<Totals>;
}

/// See [`Partitions::sum`].
pub type Progress<'a> = dyn Fn(usize) -> Result<()> + Sync + 'a;

/// Runs a `job` that makes passes of its own, while `observer` hears of them and can stop it.
pub fn with_progress<T: Send + 'static>(
    observer: Option<&dyn Observer>,
    job: impl FnOnce(&Progress<'_>) -> Result<T> + Send + 'static,
) -> Result<T> {
    threads::observed_apart(observer, move |watch| job(&|rows| watch.advance(rows)))
}

/// What the first pass found, over every column.
struct Source {
    partitions: Arc<dyn Partitions>,
    /// The columns, with no rows.
    columns: Design,
    /// The rows that are left out as separated.
    without: Option<Boundary>,
    /// How many rows there are and their digests, which every pass must find again.
    identity: (u64, [u64; 2]),
    overview: Overview,
    /// The rows that stand in, with the response less a Gaussian model's offset as their last column.
    stand_in: (Matrix, Buffer<f64>),
    default_folds: BTreeMap<u64, Moments>,
    sample: Gathered,
}

/// The real rows behind some [`Data`].
#[derive(Clone)]
pub(crate) struct Streamed {
    source: Arc<Source>,
    /// The source's column behind each of the model's.
    columns: Vec<usize>,
}

impl Model {
    /// A model of rows that are not held, after one pass over them. `columns` has the names and terms of every batch's
    /// design, and may have no rows. Of the vectors in `settings`, it only matters whether there is an offset.
    pub fn streamed(
        partitions: Arc<dyn Partitions>,
        columns: Design,
        settings: ModelSettings,
        observer: Option<&dyn Observer>,
    ) -> Result<Self> {
        ensure!(
            columns.columns() <= MOST_STREAMED_COLUMNS,
            Model,
            "there are {} columns, counting every level, and a streamed model may have {MOST_STREAMED_COLUMNS}; merge \
             levels or use fewer terms",
            columns.columns()
        );
        let count = columns.columns();
        require_memory(
            [12, count, count],
            format_args!("streaming {count} columns"),
            "merge levels or use fewer terms",
        )?;
        threads::observed_apart(observer, move |watch| {
            let source = Source::read(partitions, &columns, settings.family, None, watch)?;
            let source = source.ok_or_else(|| Error::Data("no row is complete and has a positive weight".into()))?;
            settings.family.check_variety(source.overview.values[columns.columns()].iter().copied())?;
            Ok(Self::of(source.data(&columns, &settings)?))
        })
    }

    /// For a streamed model, the model of other `columns` among those that its batches have, with no further pass.
    pub fn narrowed(&self, columns: &Design) -> Result<Self> {
        Ok(Self::of(self.data().narrowed(columns)?))
    }

    /// Refuses a `question` that needs every row at hand, if they are streamed.
    pub fn require_rows(&self, question: &str) -> Result<()> {
        self.data().require_rows(question)
    }

    /// Whether the rows are streamed, so that [`Model::design`] and [`Model::response`] only stand in for them.
    pub fn is_streamed(&self) -> bool {
        self.data().streamed.is_some()
    }
}

impl Data {
    pub fn narrowed(&self, columns: &Design) -> Result<Self> {
        self.stream()?.source.data(columns, &self.settings)
    }

    fn stream(&self) -> Result<&Streamed> {
        self.streamed.as_ref().ok_or_else(|| Error::Model("the model's rows are not streamed".into()))
    }

    /// Whether a question about the response takes further passes over streamed rows.
    pub fn needs_passes(&self) -> bool {
        self.streamed.is_some() && !self.family().is_quadratic()
    }

    pub fn require_rows(&self, question: &str) -> Result<()> {
        ensure!(
            self.streamed.is_none(),
            Model,
            "{question} needs all the rows in memory, and this model streams them. It can do `fit`, `path`, `cv`, `vif`, \
             `prune`, `lars`, `separation`, `mode`, and exact and Laplace posteriors; for more, build a model of a \
             sample that fits in memory"
        );
        Ok(())
    }
}

impl Source {
    /// The first pass. There is no source if no row has weight.
    fn read(
        partitions: Arc<dyn Partitions>,
        columns: &Design,
        family: Family,
        without: Option<Boundary>,
        watch: &Watch,
    ) -> Result<Option<Arc<Self>>> {
        let (rows, is_gaussian) = (partitions.rows(), family.is_quadratic());
        let has_room = FoldRule::DEFAULT_COUNT * (columns.columns() + 1).pow(2) <= MOST_SPARE_VALUES;
        let pass = Pass {
            without: without.clone(),
            overview: true,
            folds: (has_room && without.is_none()).then_some(FoldRule::DEFAULT),
            gather: (!is_gaussian).then(|| Gather::sample(columns, rows)),
            ..Pass::new(family)
        };
        watch.expect(rows as usize);
        let totals = partitions.sum(&pass, None, &|rows| watch.advance(rows))?;
        let Some(overview) = totals.overview else { return Ok(None) };
        Ok(Some(Arc::new(Self {
            partitions,
            columns: columns.clone(),
            without,
            identity: (totals.rows, totals.digests),
            stand_in: overview.scatter.stand_in()?,
            overview,
            default_folds: totals.folds,
            sample: totals.gathered,
        })))
    }

    fn data(self: &Arc<Self>, wanted: &Design, settings: &ModelSettings) -> Result<Data> {
        let places: HashMap<_, usize> = self.columns.names().iter().zip(0..).collect();
        let place = |name: std::borrow::Cow<'_, str>| {
            places
                .get(&*name)
                .copied()
                .ok_or_else(|| Error::Model(format!("the streamed rows have no column `{name}`")))
        };
        let columns = wanted.names().iter().map(place).collect::<Result<Vec<_>>>()?;
        let (matrix, weights) = &self.stand_in;
        let own = ModelSettings {
            intercept: settings.intercept,
            standardize: Standardize::None,
            weights: Some(weights.clone()),
            offset: settings.offset.as_ref().map(|_| vec![0.0; matrix.rows()].into()),
            ..ModelSettings::default()
        };
        let response = matrix.column(self.columns.columns()).into();
        let mut data = Data::new(wanted.with_matrix(matrix.keeping(&columns)), response, own)?;
        let streamed = Streamed { source: self.clone(), columns };
        let is_indicator = |column: usize| self.columns.matrix.is_indicator(streamed.columns[column]);
        let is_scaled = |j: usize| settings.standardize.scales(is_indicator(j), || streamed.step(j).is_some());
        data.rescale((0..data.columns()).map(is_scaled).collect());
        (data.settings.family, data.settings.standardize) = (settings.family, settings.standardize);
        (data.observations, data.streamed) = (self.overview.observations, Some(streamed));
        Ok(data)
    }
}

impl Streamed {
    /// How many rows are in use.
    pub fn rows(&self) -> usize {
        self.source.identity.0 as usize
    }

    pub fn positive_responses(&self) -> f64 {
        self.source.overview.positive_responses
    }

    pub fn log_weights(&self) -> f64 {
        self.source.overview.log_weights
    }

    pub fn has_proportions(&self) -> bool {
        self.source.overview.has_proportions
    }

    /// As [`Data::step`].
    pub fn step(&self, column: usize) -> Option<f64> {
        let column = self.columns[column];
        self.source.columns.matrix.step_among(column, || self.source.overview.values[column].clone())
    }

    /// The random rows that the first pass kept.
    fn sample(&self) -> Gathered {
        self.source.sample.keeping(&self.columns, self.source.columns.columns())
    }

    /// Another pass, over the model's columns.
    fn sum(&self, pass: Pass, labels: Option<&str>, watch: &Watch) -> Result<Totals> {
        let Source { partitions, without, identity, .. } = &*self.source;
        let pass = Pass { columns: Some(self.columns.clone()), without: without.clone(), ..pass };
        watch.expect(partitions.rows() as usize);
        let totals = partitions.sum(&pass, labels, &|rows| watch.advance(rows))?;
        // Folds from labels need no positions, and an engine may partition another set of columns in another way.
        let kinds = if labels.is_some() { 1 } else { 2 };
        ensure!(
            totals.rows == identity.0 && totals.digests[..kinds] == identity.1[..kinds],
            Data,
            "the rows changed between two passes over them ({} rows, then {}); build the model again on data that stay \
             the same and keep their order",
            identity.0,
            totals.rows
        );
        Ok(totals)
    }
}
