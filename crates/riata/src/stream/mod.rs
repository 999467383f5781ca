//! Models of tables that do not fit in memory: files that are read in parts, and the partitions of a cluster.
//!
//! An [`Engine`] applies a [`Task`] to every partition and merges what they give. [`Files`] is one. An adapter for a
//! cluster needs only to carry bytes and Arrow batches.
//!
//! ```no_run
//! use riata::stream::Files;
//! use riata::{CvOptions, Model, ModelOptions};
//!
//! let files = Files::open("trips/*.parquet", &Default::default())?;
//! let model = Model::streamed("fare ~ distance + zone", files, &ModelOptions::default(), None)?;
//! let cv = model.cv(&CvOptions::default())?;
//! # Ok::<(), riata::Error>(())
//! ```

#[cfg(feature = "csv")]
mod files;
mod task;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use riata_core::{Error, Observer, Partitions, Pass, Result, Totals};
pub use riata_core::{Progress, on_caller};

#[cfg(feature = "csv")]
pub use self::files::Files;
use self::task::Job;
pub use self::task::{Partial, Task};
use crate::formula::{DroppedRows, Plan, Recipe, Survey};
use crate::table::Table;

/// Holds a table's partitions, and can read them again and again in the same order.
pub trait Engine: Send + Sync {
    /// Every column, with some of the rows or with stand-ins of the right kinds.
    fn head(&self) -> Result<Table>;

    /// Applies `task` to each partition exactly once, and merges the results in the partitions' order. `progress` hears
    /// how many more rows are done, and its error ends the work.
    fn run(&self, task: &Task, progress: &Progress<'_>) -> Result<Partial>;
}

/// An engine's table, once its levels and polynomials are settled.
pub(crate) struct Surveyed {
    engine: Arc<dyn Engine>,
    as_text: Vec<String>,
    /// The position of each partition's first row.
    starts: BTreeMap<u64, u64>,
    rows: u64,
}

impl Surveyed {
    /// The survey takes one pass, and another if a file's parts disagree about which columns are labels.
    pub fn new(
        engine: Arc<dyn Engine>,
        plan: Plan,
        head: &Table,
        observer: Option<&dyn Observer>,
    ) -> Result<(Self, Survey)> {
        let only_counts = plan.is_settled_by(head);
        riata_core::with_progress(observer, move |progress| {
            let job = if only_counts { Job::Count } else { Job::Survey(plan.clone()) };
            let mut task = Task { columns: plan.used.clone(), as_text: Vec::new(), job };
            let mut found = engine.run(&task, progress)?.into_sums()?;
            task.as_text = plan.mixed(&found.survey)?;
            if !task.as_text.is_empty() {
                found = engine.run(&task, progress)?.into_sums()?;
                plan.mixed(&found.survey)?;
            }
            let (mut starts, mut rows) = (found.rows, 0);
            starts.values_mut().for_each(|count| (*count, rows) = (rows, rows + *count));
            found.dropped.check_some_remain(rows as usize)?;
            Ok((Self { engine, as_text: task.as_text, starts, rows }, found.survey))
        })
    }

    pub fn encoded(self, recipe: Recipe) -> Encoded {
        Encoded { table: self, recipe, first: OnceLock::new() }
    }
}

/// A surveyed table as the rows of a model.
pub(crate) struct Encoded {
    table: Surveyed,
    recipe: Recipe,
    /// The rows that the first pass left out, and its digest of the values, which every other must find again.
    first: OnceLock<(DroppedRows, u64)>,
}

impl Encoded {
    /// As the first pass found them, in the order of the model's columns.
    pub fn dropped_rows(&self) -> DroppedRows {
        let mut dropped = self.first.get().map(|(dropped, _)| dropped.clone()).unwrap_or_default();
        dropped.by_column.sort_by_cached_key(|(name, _)| self.recipe.plan.used.iter().position(|used| used == name));
        dropped
    }
}

impl Partitions for Encoded {
    fn rows(&self) -> u64 {
        self.table.rows
    }

    fn sum(&self, pass: &Pass, labels: Option<&str>, progress: &Progress<'_>) -> Result<Totals> {
        let Surveyed { engine, as_text, starts, rows } = &self.table;
        let mut columns = self.recipe.plan.used.clone();
        if let Some(name) = labels.filter(|name| !columns.iter().any(|used| used == name)) {
            engine.head()?.check_name(name)?;
            columns.push(name.into());
        }
        let (recipe, starts) = (self.recipe.clone().into(), starts.clone());
        let job = Job::Sum { recipe, pass: pass.clone().into(), labels: labels.map(String::from), starts };
        let found = engine.run(&Task { columns, as_text: as_text.clone(), job }, progress)?.into_sums()?;
        let (dropped, digest) = self.first.get_or_init(|| (found.dropped, found.digest));
        if (found.rows.values().sum(), found.digest) != (*rows, *digest) {
            return Err(Error::Data(
                "the table changed between two passes over it; build the model again on data that stay the same, and \
                 persist a frame that is random"
                    .into(),
            ));
        }
        dropped.check_some_remain(*rows as usize)?;
        Ok(found.totals)
    }
}
