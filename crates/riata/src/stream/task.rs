//! What is sent to each partition, and what comes back.

use std::collections::BTreeMap;

use riata_core::{Error, Pass, Result, Totals};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::formula::{DroppedRows, Plan, Recipe, Survey};
use crate::table::Table;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What to compute from every partition in one pass.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub(super) columns: Vec<String>,
    pub(super) as_text: Vec<String>,
    pub(super) job: Job,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Job {
    Count,
    Survey(Plan),
    Sum { recipe: Box<Recipe>, pass: Box<Pass>, labels: Option<String>, starts: BTreeMap<u64, u64> },
}

/// What a [`Task`] gives for some partitions, or the first error in them. The default is that of none.
#[derive(Default, Serialize, Deserialize)]
pub struct Partial {
    sums: Sums,
    failure: Option<Error>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sums {
    /// Of each partition.
    pub rows: BTreeMap<u64, u64>,
    pub dropped: DroppedRows,
    pub survey: Survey,
    pub digest: u64,
    pub totals: Totals,
}

impl Task {
    /// The columns that it reads.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Whether it needs only the number of rows in each partition, so that [`Partial::of_count`] will do.
    pub fn only_counts(&self) -> bool {
        matches!(self.job, Job::Count)
    }

    /// Its result for the `tables` of one partition, in order. `source` names that in messages.
    pub fn apply(&self, partition: u64, source: &str, tables: impl Iterator<Item = Result<Table>>) -> Partial {
        let (mut partial, mut done) = (Partial::default(), 0);
        let placed = |error| match error {
            Error::Data(message) => Error::Data(format!("{source}: {message}")),
            other => other,
        };
        for table in tables {
            let sums = table.and_then(|table| self.over(&table, partition, done, source).map_err(placed));
            partial.merge(sums.map_or_else(Partial::failed, |sums| Partial { sums, failure: None }));
            done = partial.rows();
            if partial.has_failed() {
                break;
            }
        }
        partial
    }

    fn over(&self, table: &Table, partition: u64, rows_before: u64, source: &str) -> Result<Sums> {
        let mut sums = Partial::of_count(partition, table.rows() as u64).sums;
        match &self.job {
            _ if table.rows() == 0 => {}
            Job::Count => {}
            Job::Survey(plan) => (sums.survey, sums.dropped) = plan.survey(table, source)?,
            Job::Sum { recipe, pass, labels, starts } => {
                let position = starts.get(&partition).copied().unwrap_or(0) + rows_before;
                let (totals, dropped) = recipe.apply(table, (position, labels.as_deref()), |batch| pass.over(batch))?;
                (sums.totals, sums.dropped) = (totals.unwrap_or_default(), dropped);
                sums.digest = recipe.digest(table)?;
            }
        }
        Ok(sums)
    }

    /// For another process with the same version of riata.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        pack(self)
    }

    /// The reverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        unpack(bytes)
    }
}

impl Partial {
    /// For a task that [only counts](Task::only_counts).
    pub fn of_count(partition: u64, rows: u64) -> Self {
        Self { sums: Sums { rows: [(partition, rows)].into(), ..Sums::default() }, failure: None }
    }

    /// An error that reaches the user through the merges.
    pub fn failed(error: Error) -> Self {
        Self { sums: Sums::default(), failure: Some(error) }
    }

    /// Whether there is no point in going on.
    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// How many rows it covers.
    pub fn rows(&self) -> u64 {
        self.sums.rows.values().sum()
    }

    /// Takes in the result of later rows.
    pub fn merge(&mut self, later: Self) {
        self.failure = self.failure.take().or(later.failure);
        if self.failure.is_none() {
            let Sums { rows, dropped, survey, digest, totals } = later.sums;
            rows.into_iter().for_each(|(partition, rows)| *self.sums.rows.entry(partition).or_default() += rows);
            self.sums.dropped.merge(dropped);
            self.sums.survey.merge(survey);
            self.sums.digest = self.sums.digest.wrapping_add(digest);
            self.failure = self.sums.totals.merge(totals).err();
        }
    }

    pub(super) fn into_sums(self) -> Result<Sums> {
        self.failure.map_or(Ok(self.sums), Err)
    }

    /// For another process with the same version of riata.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        pack(self)
    }

    /// The reverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        unpack(bytes)
    }
}

fn unreadable(error: postcard::Error) -> Error {
    Error::Model(format!(
        "the driver and a worker cannot understand each other ({error}); install the same riata on both"
    ))
}

fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(&(VERSION, value)).map_err(unreadable)
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let (version, rest): (&str, _) = postcard::take_from_bytes(bytes).map_err(unreadable)?;
    if version != VERSION {
        return Err(Error::Model(format!(
            "the cluster has riata {version} and {VERSION}; install the same one everywhere"
        )));
    }
    postcard::from_bytes(rest).map_err(unreadable)
}
