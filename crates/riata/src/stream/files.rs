//! Files as an engine: their parts are the partitions, and riata's threads the workers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use riata_core::{Error, Observer, Result, on_threads};

use super::{Engine, Partial, Progress, Task};
use crate::formula::Formula;
use crate::table::{ReadOptions, Table, TableFile, Wanted};
use crate::{Model, ModelOptions};

/// A table in memory and a model of it take about this many bytes for each cell in use.
const BYTES_A_CELL: u64 = 16;
/// And a GLM's solver takes this many for each row.
const BYTES_A_ROW: u64 = 64;
/// What a file whose rows are not known may grow to.
const GROWTH: u64 = 8;
/// A table that needs less is not worth asking the system about.
const SURELY_FITS: u64 = 64 << 20;

/// One or more files with the same columns.
#[derive(Clone, Debug)]
pub struct Files {
    files: Vec<(String, TableFile)>,
}

impl Files {
    /// A file, every file in a folder and below it, or those that match a pattern such as `data/*.csv`, in the order of
    /// their paths. In a folder, names that start with `.` or `_` are left out.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let open = |path: PathBuf| Ok((path.display().to_string(), TableFile::open(path, options)?));
        Ok(Self { files: paths(path.as_ref())?.into_iter().map(open).collect::<Result<_>>()? })
    }

    /// The model of these files. Unless `stream` says otherwise, one file is read whole if it fits in memory with room
    /// to spare, and anything else is streamed.
    pub fn model(
        self,
        formula: &str,
        options: &ModelOptions,
        stream: Option<bool>,
        observer: Option<&dyn Observer>,
    ) -> Result<Model> {
        match self.whole(formula, options, stream)? {
            Some(file) => Model::new(formula, &file.read_for(formula, &options.roles)?, options),
            None => Model::streamed(formula, self, options, observer),
        }
    }

    /// The file to read whole, if [`Self::model`] would not stream.
    pub fn whole(&self, formula: &str, options: &ModelOptions, stream: Option<bool>) -> Result<Option<&TableFile>> {
        match (&self.files[..], stream) {
            ([(_, file)], Some(false)) => Ok(Some(file)),
            ([(_, file)], None) => Ok((!file.is_streamable() || fits(file, formula, options)?).then_some(file)),
            (_, Some(false)) => Err(Error::Model("several files can only be streamed; leave `stream` out".into())),
            (files, _) if files.iter().all(|(_, file)| file.is_streamable()) => Ok(None),
            _ => Err(Error::Model(
                "streaming reads the rows several times, so it needs CSV, Parquet or Arrow files on disk, not a pipe, a \
                 workbook or svmlight; save the table as one of those, or leave `stream` out"
                    .into(),
            )),
        }
    }
}

impl From<TableFile> for Files {
    fn from(file: TableFile) -> Self {
        Self { files: vec![("the file".into(), file)] }
    }
}

fn paths(given: &Path) -> Result<Vec<PathBuf>> {
    let text = given.to_string_lossy();
    let pattern = if given.is_dir() {
        format!("{}/**/[!._]*", glob::Pattern::escape(&text))
    } else if !given.exists() && text.contains(['*', '?', '[']) {
        text.to_string()
    } else {
        return Ok(vec![given.into()]);
    };
    let failed = |cause: &dyn std::fmt::Display| Error::Data(format!("{text}: {cause}"));
    let matches =
        glob::glob_with(&pattern, glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() });
    let mut paths =
        matches.map_err(|cause| failed(&cause))?.collect::<Result<Vec<_>, _>>().map_err(|cause| failed(&cause))?;
    let is_hidden = |path: &Path| path.iter().any(|name| name.as_encoded_bytes().starts_with(b"_"));
    paths.retain(|path| path.is_file() && !path.strip_prefix(given).is_ok_and(is_hidden));
    if paths.is_empty() { Err(failed(&"no file matches; check the path")) } else { Ok(paths) }
}

fn fits(file: &TableFile, formula: &str, options: &ModelOptions) -> Result<bool> {
    let need = |columns: usize| match file.expected_rows() as u64 {
        0 => file.size().saturating_mul(GROWTH),
        rows => rows.saturating_mul(BYTES_A_CELL * columns as u64 + BYTES_A_ROW),
    };
    if need(file.names().len()) <= SURELY_FITS {
        return Ok(true);
    }
    let used = Formula::parse(formula)?.columns_used(&file.header()?, &options.roles)?;
    Ok(need(used.len()) <= riata_core::available_memory())
}

impl Engine for Files {
    fn head(&self) -> Result<Table> {
        let file = &self.files[0].1;
        let first = |part: Result<crate::table::Part>| part?.tables().next().transpose();
        let table = on_threads(|| file.parts(&Wanted::default())?.next().map(first).transpose())?;
        table.flatten().map_or_else(|| file.header(), Ok)
    }

    fn run(&self, task: &Task, progress: &Progress<'_>) -> Result<Partial> {
        let columns = if task.only_counts() { Vec::new() } else { task.columns.clone() };
        let wanted = Wanted { columns: Some(columns), as_text: task.as_text.clone() };
        let parts = self.files.iter().flat_map(|(name, file)| {
            let (parts, failure) =
                file.parts(&wanted).map_or_else(|error| (None, Some(Err(error))), |parts| (Some(parts), None));
            parts.into_iter().flatten().chain(failure).map(move |part| (name, part))
        });
        let merged = Mutex::new(InOrder::default());
        let merged_so_far = || merged.lock().unwrap_or_else(PoisonError::into_inner);
        on_threads(|| {
            // The first failure stops the reading, but the parts before it go on, in case one of them fails too.
            let numbered = (0..).zip(parts).take_while(|_| !merged_so_far().has_failed);
            numbered.par_bridge().for_each(|(number, (name, part))| {
                let partial = part.map_or_else(Partial::failed, |part| {
                    let heard = |table: Table| progress(table.rows()).map(|()| table);
                    task.apply(number, name, part.tables().map(|table| table.and_then(heard)))
                });
                merged_so_far().add(number, partial);
            });
            Ok(())
        })?;
        Ok(std::mem::take(&mut merged_so_far().total))
    }
}

/// Merges results in the order of their parts, whichever thread finishes first.
#[derive(Default)]
struct InOrder {
    total: Partial,
    next: u64,
    early: BTreeMap<u64, Partial>,
    has_failed: bool,
}

impl InOrder {
    fn add(&mut self, number: u64, partial: Partial) {
        self.has_failed |= partial.has_failed();
        self.early.insert(number, partial);
        while let Some(partial) = self.early.remove(&self.next) {
            self.total.merge(partial);
            self.next += 1;
        }
    }
}
