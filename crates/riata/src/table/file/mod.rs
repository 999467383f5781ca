//! Tables from files, whole or in parts.

#[cfg(any(feature = "ipc", feature = "parquet"))]
mod batches;
mod formats;
#[cfg(feature = "ipc")]
mod ipc;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod piece;
mod source;
#[cfg(any(feature = "ipc", feature = "parquet", feature = "xlsx"))]
mod stored;
#[cfg(feature = "svmlight")]
mod svmlight;
#[cfg(feature = "parquet")]
mod thrift;
mod whole;
#[cfg(feature = "xlsx")]
mod xlsx;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use riata_core::{Error, Result};

pub(super) use self::options::Pick;
pub use self::options::{CsvOptions, Format, ReadOptions, Wanted};
pub(super) use self::piece::*;
pub(super) use self::source::*;
use super::{Column, Table};

impl Table {
    /// Reads a file of any [`Format`].
    pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        TableFile::open(path, options)?.read(&Wanted::default())
    }

    /// Reads any [`Format`] from standard input, bytes in memory or another reader.
    pub fn read_from(mut reader: impl Read, options: &ReadOptions) -> Result<Self> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map_err(unreadable)?;
        TableFile::new(Source::memory(bytes), None, options)?.read(&Wanted::default())
    }

    /// Reads a CSV or TSV file, which may be gzipped.
    pub fn read_csv(path: impl AsRef<Path>, options: &CsvOptions) -> Result<Self> {
        Self::read(path, &ReadOptions { format: Some(Format::Csv), ..options.clone() })
    }

    /// Reads CSV or TSV, which may be gzipped, from any reader.
    pub fn from_csv(reader: impl Read, options: &CsvOptions) -> Result<Self> {
        Self::read_from(reader, &ReadOptions { format: Some(Format::Csv), ..options.clone() })
    }
}

/// A file whose format, dialect and header are known, to be read whole or in parts. Cloning is cheap.
///
/// ```
/// use riata::table::{ReadOptions, TableFile, Wanted};
///
/// let file = TableFile::from_reader(&b"y;x\n1,5;a\n2;b\n"[..], &ReadOptions::default())?;
/// let mut sum = 0.0;
/// for part in file.parts(&Wanted { columns: Some(vec!["y".into()]), ..Wanted::default() })? {
///     for table in part?.tables() {
///         sum += table?.column("y")?.as_numbers().map_or(f64::NAN, |y| y.iter().sum());
///     }
/// }
/// assert_eq!(sum, 3.5);
/// # Ok::<(), riata::Error>(())
/// ```
#[derive(Clone)]
pub struct TableFile {
    contents: Arc<dyn Contents>,
    source: Source,
    format: Format,
    /// The path as given, which starts every message.
    label: Option<Arc<str>>,
    stop: Arc<AtomicBool>,
}

impl TableFile {
    /// Opens a file and reads its head.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::new(Source::open(path.as_ref()), Some(path.as_ref().display().to_string().into()), options)
    }

    /// The same for standard input or another stream, whose parts can be had only once.
    pub fn from_reader(reader: impl Read + Send + 'static, options: &ReadOptions) -> Result<Self> {
        Self::new(Source::stream(Box::new(reader)), None, options)
    }

    fn new(source: Result<Source>, label: Option<Arc<str>>, options: &ReadOptions) -> Result<Self> {
        let open = |source: Source| {
            let format = options.format.map_or_else(|| formats::detect(&source), Ok)?;
            let contents = formats::open(format, source.clone(), options)?;
            let file = Self { contents, source, format, label: label.clone(), stop: Arc::default() };
            file.header().map(|_| file)
        };
        source.and_then(open).map_err(|error| labelled(error, label.as_deref()))
    }

    /// The columns' names, in order.
    pub fn names(&self) -> &[String] {
        self.contents.names()
    }

    /// The format, as given or found.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether this is a file on disk, whose parts can be had again, and not a stream.
    pub fn is_repeatable(&self) -> bool {
        self.source.is_file()
    }

    /// One pass over the file, in memory that does not grow with its rows. The cuts depend on the file alone.
    pub fn parts(&self, wanted: &Wanted) -> Result<impl Iterator<Item = Result<Part>> + Send + use<>> {
        let picks: Arc<[Pick]> = self.picks(wanted)?.into();
        let parts = self.contents.parts(&picks, Pass::Streamed).map_err(|error| self.labelled(error))?;
        let file = self.clone();
        Ok(parts.map(move |encoded| match encoded {
            Ok(encoded) => Ok(Part { encoded, picks: picks.clone(), file: file.clone() }),
            Err(error) => Err(file.labelled(error)),
        }))
    }

    /// About how many rows it has; zero if that is not known.
    pub(crate) fn expected_rows(&self) -> usize {
        self.contents.expected_rows()
    }

    /// Its bytes as stored.
    pub(crate) fn size(&self) -> u64 {
        self.source.size()
    }

    /// The columns with no rows. Fails if names repeat.
    pub(crate) fn header(&self) -> Result<Table> {
        Table::new(self.names().iter().map(|name| (name, Column::unusable(0, ""))))
    }

    fn picks(&self, wanted: &Wanted) -> Result<Vec<Pick>> {
        if self.format == Format::Svmlight { Wanted::default().among(self.names()) } else { wanted.among(self.names()) }
    }

    fn finish(&self, mut piece: Piece, picks: &[Pick], pass: Pass) -> Result<Table> {
        self.contents.settle(&mut piece, picks, pass)?;
        let names = picks.iter().map(|pick| self.names()[pick.position].clone());
        let table = Table::of_parts(piece.rows, names.zip(piece.columns.into_iter().map(Into::into)));
        Ok(Table { places: piece.places, sparse: piece.sparse.map(Arc::new), ..table })
    }

    fn labelled(&self, error: Error) -> Error {
        labelled(error, self.label.as_deref())
    }
}

fn labelled(error: Error, label: Option<&str>) -> Error {
    match (error, label) {
        (Error::Data(message), Some(label)) => Error::Data(format!("{label}: {message}")),
        (other, _) => other,
    }
}

impl std::fmt::Debug for TableFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "TableFile({:?}, {})", self.format, self.label.as_deref().unwrap_or("a stream"))
    }
}

/// Consecutive rows of a file, not yet decoded: about 4 MB of text, a row group or a record batch.
pub struct Part {
    encoded: Box<dyn Encoded>,
    picks: Arc<[Pick]>,
    file: TableFile,
}

impl Part {
    /// Decodes the rows on this thread, in tables of about 8 MB at most, none of them empty.
    pub fn tables(&self) -> impl Iterator<Item = Result<Table>> {
        let finish = |piece| self.file.finish(piece, &self.picks, Pass::Streamed);
        let pieces = self.encoded.pieces(&self.picks);
        pieces.map(move |piece| piece.and_then(finish).map_err(|error| self.file.labelled(error)))
    }
}
