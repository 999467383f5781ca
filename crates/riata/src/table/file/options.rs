//! What a file may leave open, and which of its columns to read.

use foldhash::{HashMap, HashSet};
use riata_core::{Error, Result};

use crate::table::DecimalMark;
use crate::table::spelling::is_missing_word;
use crate::wording::{quote, suggest};

/// How a file holds its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text: CSV or TSV.
    Csv,
    /// Apache Parquet.
    Parquet,
    /// An Arrow IPC file (Feather) or stream.
    Ipc,
    /// An Excel workbook.
    Xlsx,
    /// Sparse rows as SVMlight and LIBSVM write them.
    Svmlight,
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "csv" | "tsv" => Ok(Self::Csv),
            "parquet" => Ok(Self::Parquet),
            "ipc" | "arrow" | "feather" => Ok(Self::Ipc),
            "xlsx" => Ok(Self::Xlsx),
            "svmlight" | "libsvm" => Ok(Self::Svmlight),
            _ => Err(Error::Data(format!(
                "{} is not a format; use `csv`, `parquet`, `ipc`, `xlsx` or `svmlight`",
                quote(text)
            ))),
        }
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Settings for files that leave something open. The default works everything out from the file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// By default what the file's first bytes show.
    pub format: Option<Format>,
    /// The name of a workbook's sheet. By default the only visible one that holds a table.
    pub sheet: Option<String>,
    /// The ASCII character between cells. By default a tab, semicolon, bar or comma, whichever fits the file.
    pub delimiter: Option<char>,
    /// The decimal mark. By default whichever the numbers show. The other mark may separate thousands.
    pub decimal: Option<DecimalMark>,
    /// The encoding of a file without a byte-order mark, such as `windows-1252`. By default what its start shows.
    pub encoding: Option<String>,
    /// The cells that are missing besides empty ones, in place of `NA`, `#N/A` and the like.
    pub missing: Option<Vec<String>>,
    /// Whether a line of text or of a sheet whose every cell is empty is a row, as it is for predictions. By default
    /// it is skipped.
    pub empty_rows: bool,
}

/// The options of [`Table::read_csv`](crate::table::Table::read_csv).
pub type CsvOptions = ReadOptions;

impl ReadOptions {
    pub(in crate::table) fn is_missing(&self, cell: &str) -> bool {
        match &self.missing {
            Some(words) => cell.is_empty() || words.iter().any(|word| word == cell),
            None => is_missing_word(cell),
        }
    }

    /// Fails on a setting that `format` would ignore.
    pub(super) fn check(&self, format: Format) -> Result<()> {
        let (is_text, has_cells) = (format == Format::Csv, matches!(format, Format::Csv | Format::Xlsx));
        let ignored = [
            ("sheet", self.sheet.is_some() && format != Format::Xlsx),
            ("delimiter", self.delimiter.is_some() && !is_text),
            ("encoding", self.encoding.is_some() && !is_text),
            ("decimal", self.decimal.is_some() && !has_cells),
            ("missing", self.missing.is_some() && !has_cells),
        ];
        let Some((name, _)) = ignored.into_iter().find(|&(_, is_ignored)| is_ignored) else { return Ok(()) };
        Err(Error::Data(format!("`{name}` does not apply to the format `{format}`; leave it out")))
    }
}

/// The columns to read. The default is all of them, each as whatever it holds. An svmlight file is always read so.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    /// The only columns to parse. Tables have them in the file's order; with none, they have rows but no columns.
    pub columns: Option<Vec<String>>,
    /// The columns to read as labels, even in a part where all their cells are numbers or missing.
    pub as_text: Vec<String>,
}

/// A column to read.
#[derive(Clone, Copy)]
pub(in crate::table) struct Pick {
    /// Among the file's names.
    pub position: usize,
    pub as_text: bool,
}

impl Wanted {
    /// In the order of `names`.
    pub(super) fn among(&self, names: &[String]) -> Result<Vec<Pick>> {
        let positions: HashMap<&String, usize> = names.iter().zip(0..).collect();
        let find = |name: &String| {
            let unknown = || format!("the table has no column {}; {}", quote(name), suggest(name, names, "columns"));
            positions.get(name).copied().ok_or_else(|| Error::Data(unknown()))
        };
        let mut chosen: Vec<usize> = match &self.columns {
            Some(columns) => columns.iter().map(find).collect::<Result<_>>()?,
            None => (0..names.len()).collect(),
        };
        chosen.sort_unstable();
        chosen.dedup();
        let texts: HashSet<usize> = self.as_text.iter().map(find).collect::<Result<_>>()?;
        Ok(chosen.into_iter().map(|position| Pick { position, as_text: texts.contains(&position) }).collect())
    }
}
