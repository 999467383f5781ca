//! Tables from delimited text, as people and spreadsheets save it.

mod body;
mod layout;
mod number;
mod records;

use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use flate2::read::MultiGzDecoder;
use riata_core::{Error, Result};

use self::layout::Layout;
pub use self::number::DecimalMark;
use super::spelling::is_missing_word;
use super::{Column, Table};
use crate::wording::quote;

/// Settings for files that leave something open. The default works everything out from the file.
#[derive(Clone, Debug, Default)]
pub struct CsvOptions {
    /// The ASCII character between cells. By default a tab, semicolon, bar or comma, whichever fits the file.
    pub delimiter: Option<char>,
    /// The decimal mark. By default a point between commas, else whichever the file shows.
    pub decimal: Option<DecimalMark>,
    /// The encoding of a file without a byte-order mark, such as `windows-1252`. By default UTF-8.
    pub encoding: Option<String>,
    /// The cells that are missing besides empty ones, in place of `NA`, `#N/A` and the like.
    pub missing: Option<Vec<String>>,
}

impl CsvOptions {
    fn is_missing(&self, cell: &str) -> bool {
        match &self.missing {
            Some(words) => cell.is_empty() || words.iter().any(|word| word == cell),
            None => is_missing_word(cell),
        }
    }
}

impl Table {
    /// Reads a CSV or TSV file, which may be gzipped.
    pub fn read_csv(path: impl AsRef<Path>, options: &CsvOptions) -> Result<Self> {
        let path = path.as_ref();
        let table = std::fs::read(path).map_err(unreadable).and_then(|bytes| parse(bytes, options));
        table.map_err(|error| match error {
            Error::Data(message) => Error::Data(format!("{}: {message}", path.display())),
            other => other,
        })
    }

    /// Reads CSV or TSV, which may be gzipped, from standard input, bytes in memory or any other reader.
    pub fn from_csv(reader: impl Read, options: &CsvOptions) -> Result<Self> {
        parse(read_all(reader)?, options)
    }
}

fn unreadable(error: std::io::Error) -> Error {
    Error::Data(format!("the file cannot be read: {error}"))
}

fn read_all(mut reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn parse(mut bytes: Vec<u8>, options: &CsvOptions) -> Result<Table> {
    const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
    if bytes.starts_with(&GZIP_MAGIC) {
        bytes = read_all(MultiGzDecoder::new(&bytes[..]))?;
    }
    let encoding = match &options.encoding {
        None => UTF_8,
        Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::Data(format!("{} is not an encoding; try `utf-8`, `windows-1252` or `utf-16le`", quote(label)))
        })?,
    };
    let (text, encoding, malformed) = encoding.decode(&bytes);
    if malformed {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
        return Err(Error::Data(format!(
            "line {line} is not {} text; save the file as CSV in UTF-8, or set `encoding` (for example to \
             `windows-1252`)",
            encoding.name()
        )));
    }

    let (layout, records) = Layout::find(&text, options)?;
    let records = records.collect::<Result<Vec<_>>>()?;
    if records.is_empty() {
        return Err(Error::Data("the file has a header but no rows of data".into()));
    }
    let columns = body::read(&records, &layout, options)?;
    let mut table = Table::new(name_columns(layout.names, columns))?;
    let follows = |row: usize| row > 0 && records[row].line == records[row - 1].line + 1;
    table.line_starts = (0..records.len()).filter(|&row| !follows(row)).map(|row| (row, records[row].line)).collect();
    refuse_totals(&table)?;
    Ok(table)
}

/// Leaves out empty unnamed columns and an unnamed first one, which holds R's or pandas' row labels.
fn name_columns(names: Vec<String>, columns: Vec<Column>) -> impl Iterator<Item = (String, Column)> {
    names.into_iter().zip(columns).enumerate().filter_map(|(position, (name, column))| {
        if !name.is_empty() {
            Some((name, column))
        } else if position == 0 || column.missing_rows().len() == column.len() {
            None
        } else {
            let nameless = Column::unusable(column.len(), "the header gives it no name; add one");
            Some((format!("column {}", position + 1), nameless))
        }
    })
}

/// A spreadsheet's last row of sums would pass for one more observation.
fn refuse_totals(table: &Table) -> Result<()> {
    let last = table.rows() - 1;
    let is_total = |label: &&str| {
        ["total", "totals", "grand total", "sum"]
            .iter()
            .any(|word| label.trim_end_matches(':').eq_ignore_ascii_case(word))
    };
    let ends_with_sum = |numbers: &[f64]| {
        let sum: f64 = numbers[..last].iter().filter(|number| !number.is_nan()).sum();
        sum != 0.0 && (numbers[last] - sum).abs() <= 1e-3 * sum.abs()
    };
    match table.columns.values().filter_map(|column| column.label(last)).find(is_total) {
        Some(label) if table.columns.values().filter_map(Column::as_numbers).any(|numbers| ends_with_sum(numbers)) => {
            Err(Error::Data(format!("{} ({}) sums the rows above it; delete it", table.locate(last), quote(label))))
        }
        _ => Ok(()),
    }
}
