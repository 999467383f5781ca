//! Finds a file's delimiter and header from its first records.

use std::collections::HashSet;

use riata_core::{Error, Result, on_threads};

use super::number::is_number;
use super::records::{Cells, Record, Records, clean};
use crate::table::ReadOptions;
use crate::table::spelling::is_missing_word;
use crate::wording::quote;

/// The sniffer knows others, which in a table of measurements it would find only by accident.
const DELIMITERS: [u8; 5] = *b",;\t| ";
/// The sniffer sees three lines, within these bounds.
const SNIFFED_BYTES: (usize, usize) = (1 << 13, 1 << 20);
const MOST_TITLE_LINES: usize = 30;
const SAMPLE_RECORDS: usize = 100;
/// Very wide files are sampled until this many bytes and [`FEWEST_SAMPLE_RECORDS`] are reached.
const SAMPLE_BYTES: usize = 1 << 16;
pub(super) const FEWEST_SAMPLE_RECORDS: usize = 8;

pub(super) struct Layout {
    pub delimiter: u8,
    /// The number of cells in a record.
    pub width: usize,
    /// The table's columns.
    pub names: Vec<String>,
    /// The cell of each.
    pub cells: Vec<usize>,
    /// The cells of those for which the header has no name.
    pub nameless: Vec<usize>,
    pub header_line: usize,
    /// The byte and the line at which the text below the header starts.
    pub body_start: usize,
    pub body_line: usize,
    pub in_sheet: bool,
}

impl Layout {
    /// The layout that the first lines show, and some records below the header.
    pub fn find<'a>(text: &'a str, options: &ReadOptions, in_sheet: bool) -> Result<(Self, Vec<Record<'a>>)> {
        // The sniffer has a parallel loop, which must obey `set_threads` and survive a fork.
        let sniff = || on_threads(|| Ok(sniff_delimiter(text)));
        let sample = Sample::take(text, options.delimiter.map_or_else(sniff, usable_delimiter)?);
        let header = sample.header();
        let mut records = Records::new(text, sample.delimiter, 1);
        let Some(record) = records.nth(header).transpose()? else {
            return Err(Error::Data("the file is empty".into()));
        };
        let mut names: Vec<String> = Cells::new(record, sample.delimiter).map(|cell| clean(cell).into()).collect();
        let below = sample.rows.get(header + 1..).unwrap_or_default();
        let is_used = |cell: usize| below.iter().any(|row| row.get(cell).is_some_and(|cell| !cell.is_empty()));
        while names.last().is_some_and(|name| name.is_empty() && !is_used(names.len() - 1)) {
            names.pop();
        }
        if names.iter().all(String::is_empty) {
            return Err(Error::Data(format!("line {} has no column names; add a header", record.line)));
        }
        if names.iter().any(|name| name.contains('\0')) {
            return Err(Error::Data(format!(
                "line {} is not text; if the file is UTF-16 without a byte-order mark, set `encoding` to `utf-16le`",
                record.line
            )));
        }
        // Whole numbers from 0 are the names that pandas gives an array's columns.
        let named = || names.iter().filter(|name| !name.is_empty());
        if named().all(|name| is_number(name)) && !named().enumerate().all(|(k, name)| *name == k.to_string()) {
            return Err(Error::Data(format!(
                "line {} ({}) holds numbers where column names are expected; add a header with a name for each column",
                record.line,
                quote(record.text)
            )));
        }
        if sample.has_row_names(header, names.len()) {
            names.insert(0, String::new());
        }
        // An unnamed first column holds R's or pandas' row labels.
        let width = names.len();
        let cells: Vec<usize> =
            (0..width).filter(|&cell| !names[cell].is_empty() || cell > 0 && is_used(cell)).collect();
        let nameless: Vec<usize> = cells.iter().copied().filter(|&cell| names[cell].is_empty()).collect();
        nameless.iter().for_each(|&cell| names[cell] = format!("column {}", cell + 1));
        names.retain(|name| !name.is_empty());
        let (remaining, body_line) = records.remainder();
        let (delimiter, header_line, body_start) = (sample.delimiter, record.line, text.len() - remaining);
        let layout = Self { delimiter, width, names, cells, nameless, header_line, body_start, body_line, in_sheet };
        Ok((layout, sample.records.get(header + 1..).unwrap_or_default().to_vec()))
    }
}

fn sniff_delimiter(text: &str) -> u8 {
    // A title would count against the true delimiter, so the sniffer starts at the first line that may have cells.
    let length = |text: &str, lines| text.split_inclusive('\n').take(lines).map(str::len).sum::<usize>();
    let top = &text[..length(text, MOST_TITLE_LINES)];
    let first = top.find([';', '\t', '|']).or_else(|| top.find(',')).unwrap_or(0);
    let table = &text[top[..first].rfind('\n').map_or(0, |end| end + 1)..];
    let start = &table.as_bytes()[..length(table, 3).clamp(SNIFFED_BYTES.0, SNIFFED_BYTES.1).min(table.len())];
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(start).map(|found| found.dialect.delimiter);
    let mut below = text.lines().skip(1).take(SAMPLE_RECORDS).map(str::trim);
    match sniffed.ok().filter(|delimiter| DELIMITERS.contains(delimiter)).unwrap_or(b',') {
        // One name above numbers that hold commas: a single column with decimal commas.
        b',' if !text.lines().take(1).any(|name| name.contains(',')) && text.contains(',') && below.all(is_number) => {
            b';'
        }
        delimiter => delimiter,
    }
}

fn usable_delimiter(delimiter: char) -> Result<u8> {
    if (delimiter.is_ascii_punctuation() || matches!(delimiter, ' ' | '\t')) && !"\".+-".contains(delimiter) {
        return Ok(delimiter as u8);
    }
    Err(Error::Data(format!("{delimiter:?} cannot separate cells; use a comma, semicolon, tab, bar or space")))
}

/// The first records, as one delimiter splits them.
struct Sample<'a> {
    delimiter: u8,
    records: Vec<Record<'a>>,
    rows: Vec<Vec<&'a str>>,
}

impl<'a> Sample<'a> {
    fn take(text: &'a str, delimiter: u8) -> Self {
        let (mut records, mut bytes) = (Vec::new(), 0);
        for record in Records::new(text, delimiter, 1).map_while(Result::ok).take(SAMPLE_RECORDS) {
            records.push(record);
            bytes += record.text.len();
            if bytes > SAMPLE_BYTES && records.len() >= FEWEST_SAMPLE_RECORDS {
                break;
            }
        }
        let rows = records.iter().map(|&record| Cells::new(record, delimiter).collect()).collect();
        Self { delimiter, records, rows }
    }

    /// The commonest number of cells in a record.
    fn width(&self) -> usize {
        self.rows.iter().map(Vec::len).max_by_key(|&width| self.count_of(width)).unwrap_or(0)
    }

    fn count_of(&self, width: usize) -> usize {
        self.rows.iter().filter(|row| row.len() == width).count()
    }

    /// The position of the header: the first record that names all columns, below any title or notes.
    fn header(&self) -> usize {
        let is_filled = |row: &[&str], column: usize| row.get(column).is_some_and(|cell| !cell.is_empty());
        let in_use =
            |&column: &usize| 2 * self.rows.iter().filter(|row| is_filled(row, column)).count() > self.rows.len();
        // The first column is left out, because row labels have no name.
        let columns: Vec<usize> = (1..self.width()).filter(in_use).collect();
        let filled = |row: &[&str]| columns.iter().filter(|&&column| is_filled(row, column)).count();
        let Some(full) = self.rows.iter().position(|row| filled(row) == columns.len()) else { return 0 };
        if self.is_title_with_comma(full) {
            return full + 1;
        }
        if full == 0 || !self.rows[full].iter().any(|cell| is_number(cell)) {
            return full;
        }
        // This is data below a header that lacks a name, unless the record above is too short to be one.
        let above = &self.rows[full - 1];
        let is_adjacent = self.records[full - 1].line + 1 == self.records[full].line;
        let is_header = 2 * filled(above) >= columns.len() || self.has_row_names(full - 1, above.len());
        if is_adjacent && is_header { full - 1 } else { full }
    }

    /// Whether a record that is as wide as a narrow table stands apart from a header and numbers below it.
    fn is_title_with_comma(&self, position: usize) -> bool {
        let (Some([title, header, first]), rows) = (self.records[position..].first_chunk(), &self.rows[position..])
        else {
            return false;
        };
        let is_name = |cell: &&str| !is_missing_word(cell) && !is_number(cell);
        self.delimiter == b','
            && rows[0].len() <= 3
            && title.line + 1 < header.line
            && header.line + 1 == first.line
            && rows[1].iter().all(is_name)
            && rows[2].iter().any(|cell| is_number(cell))
    }

    /// Whether each row starts with a distinct label for which the header has no cell, as R's `write.table` does.
    fn has_row_names(&self, header: usize, names: usize) -> bool {
        let mut labels = HashSet::new();
        let below = || self.rows.iter().zip(&self.records).skip(header + 1);
        below().any(|(row, _)| row.last().is_some_and(|cell| !cell.is_empty()))
            && below().all(|(row, record)| {
                row.len() == names + 1 && (record.text.starts_with('"') || !is_number(row[0])) && labels.insert(row[0])
            })
    }
}
