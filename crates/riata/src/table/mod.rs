//! Named columns with missing values, from memory, Arrow or files.
//!
//! ```
//! use riata::table::{Column, Table};
//!
//! let table = Table::new([
//!     ("price", Column::numbers(vec![3.5, 4.0, f64::NAN])),
//!     ("colour", Column::text(["red", "green", "red"])),
//! ])?;
//! assert_eq!(table.rows(), 3);
//! # Ok::<(), riata::Error>(())
//! ```

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "arrow")]
mod c_stream;
mod column;
#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "csv")]
mod file;
mod labels;
mod places;
mod sparse;
pub(crate) mod spelling;

use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use riata_core::{Error, Result};

#[cfg(feature = "arrow")]
pub use self::c_stream::CStream;
pub(crate) use self::column::Values;
pub use self::column::{Column, ColumnKind};
#[cfg(feature = "csv")]
pub use self::csv::DecimalMark;
#[cfg(feature = "csv")]
pub use self::file::{CsvOptions, Format, Part, ReadOptions, TableFile, Wanted};
pub(crate) use self::labels::{Labels, MISSING, Origin, recode};
use self::places::Places;
pub(crate) use self::places::line_of;
pub(crate) use self::sparse::SparseRows;
use crate::wording::{quote, suggest};
#[cfg(feature = "arrow")]
pub use arrow_array;

/// Named columns of equal length. Cloning shares the data.
#[derive(Clone, Debug)]
pub struct Table {
    /// Those that are not set are read from `file` when they are first needed.
    columns: Arc<IndexMap<String, OnceLock<Column>, RandomState>>,
    #[cfg(feature = "csv")]
    file: Option<TableFile>,
    sparse: Option<Arc<SparseRows>>,
    rows: usize,
    places: Places,
    /// The file that it was read from, which `save` must not replace.
    pub(crate) source: Option<Arc<std::path::Path>>,
}

impl Table {
    /// A table of the given columns. Fails if there are none, names repeat or lengths differ.
    pub fn new<N: Into<String>>(columns: impl IntoIterator<Item = (N, Column)>) -> Result<Self> {
        let mut named: IndexMap<String, Column, RandomState> = IndexMap::default();
        for (position, (name, column)) in columns.into_iter().enumerate() {
            let name = name.into();
            if let Some(earlier) = named.get_index_of(&name) {
                return Err(Error::Data(format!(
                    "columns {} and {} (counting from 1) are both named {}; rename one",
                    earlier + 1,
                    position + 1,
                    quote(&name)
                )));
            }
            if let Some((first_name, first)) = named.first().filter(|(_, first)| first.len() != column.len()) {
                return Err(Error::Data(format!(
                    "column {} has {} values but column {} has {}; give every column one value for each row",
                    quote(&name),
                    column.len(),
                    quote(first_name),
                    first.len()
                )));
            }
            named.insert(name, column);
        }
        let (_, first) = named.first().ok_or_else(|| Error::Data("the table has no columns".into()))?;
        Ok(Self::of_parts(first.len(), named.into_iter().map(|(name, column)| (name, column.into()))))
    }

    fn of_parts(rows: usize, columns: impl Iterator<Item = (String, OnceLock<Column>)>) -> Self {
        Self {
            columns: Arc::new(columns.collect()),
            #[cfg(feature = "csv")]
            file: None,
            sparse: None,
            rows,
            places: Places::default(),
            source: None,
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns' names, in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    /// The column called `name`, or an error that proposes the nearest names.
    pub fn column(&self, name: &str) -> Result<&Column> {
        let cell = self.cell(name)?;
        #[cfg(feature = "csv")]
        if let Some(file) = self.file.as_ref().filter(|_| cell.get().is_none()) {
            let late = file.read(&Wanted { columns: Some(vec![name.into()]), ..Wanted::default() })?;
            let column = late.column(name)?;
            return Ok(cell.get_or_init(|| column.clone()));
        }
        Ok(cell.get().expect("only a file leaves columns unread"))
    }

    /// Fails as [`Self::column`] does on an unknown name, but reads nothing.
    pub(crate) fn check_name(&self, name: &str) -> Result<()> {
        self.cell(name).map(drop)
    }

    /// The features of an svmlight file, which are no columns.
    pub(crate) fn sparse(&self) -> Option<&SparseRows> {
        self.sparse.as_deref()
    }

    pub(crate) fn without_sparse(&self) -> Self {
        Self { sparse: None, ..self.clone() }
    }

    fn cell(&self, name: &str) -> Result<&OnceLock<Column>> {
        self.columns.get(name).ok_or_else(|| {
            let advice = suggest(name, &self.names().collect::<Vec<_>>(), "columns");
            Error::Data(format!("the table has no column {}; {advice}", quote(name)))
        })
    }

    /// As [`Self::column`], but an unusable column is an error too, which says why.
    pub fn usable_column(&self, name: &str) -> Result<&Column> {
        match self.column(name)? {
            Column(Values::Unusable { reason, .. }) => Err(unusable(name, reason)),
            column => Ok(column),
        }
    }

    /// An `error` about one of this table's rows, with that row put as [`Self::locate`] has it.
    pub fn placed(&self, error: Error) -> Error {
        crate::model::relocated(error, |row| (row < self.rows).then(|| self.locate(row)))
    }

    /// Where a user finds `row`, for messages: `line 12` of a file, else `row 10 (counting from 0)`.
    pub fn locate(&self, row: usize) -> String {
        self.places.locate(row)
    }

    /// This table as the part of a partition that follows so many `rows`, which messages then count too.
    pub fn after(mut self, rows: usize) -> Self {
        self.places.rows_before = rows;
        self
    }

    /// What [`line_of`] needs to find rows once the table is gone.
    pub(crate) fn line_starts(&self) -> &[(usize, usize)] {
        &self.places.line_starts
    }
}

pub(crate) fn unusable(name: &str, reason: &str) -> Error {
    Error::Data(format!("column {} cannot be used: {reason}", quote(name)))
}
