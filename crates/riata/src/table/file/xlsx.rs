//! Excel workbooks. A sheet is spelled as delimited text, so that titles, blank rows and numbers stored as text
//! follow the same rules in both.

use std::fmt::Write;
use std::ops::Range;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use riata_core::{Error, Result};

use super::stored::{Seekable, Stored};
use super::{HARMLESS_TEXT, ReadOptions, Source, check_expansion, unreadable};
use crate::table::csv::Csv;
use crate::table::spelling::is_number_with_either_mark;
use crate::wording::{list, quote, suggest};

const ADVICE: &str = "save the sheet as CSV, and read that with `--stream` or `stream=True`";

pub(super) fn open(source: &Source, options: &ReadOptions) -> Result<Csv> {
    let stored = Stored::new(source)?;
    let mut archive = zip::ZipArchive::new(stored.reader()?).map_err(unreadable)?;
    let mut size_of = |entry| archive.by_index_raw(entry).map(|entry| entry.size()).ok();
    let unpacked = (0..).map_while(&mut size_of).fold(0, u64::saturating_add);
    check_expansion(stored.size(), unpacked, HARMLESS_TEXT, ADVICE)?;
    let book = Xlsx::new(stored.reader()?).map_err(|error| {
        Error::Data(format!(
            "the file is a zip archive, but no .xlsx workbook ({error}); unzip it, or save it as .xlsx"
        ))
    })?;
    let mut book = Book { book, size: stored.size() };
    let sheet = match &options.sheet {
        Some(name) => book.named(name)?,
        None => book.only_table()?,
    };
    let as_text = ReadOptions { delimiter: Some('\t'), encoding: Some("utf-8".into()), ..options.clone() };
    Csv::new(Source::memory(sheet.into_text(book.size, options.empty_rows)?)?, &as_text, true)
}

struct Book {
    book: Xlsx<Box<dyn Seekable>>,
    size: u64,
}

impl Book {
    fn named(&mut self, name: &str) -> Result<Sheet> {
        let names = self.book.sheet_names();
        if !names.iter().any(|known| known == name) {
            let advice = suggest(name, &names, "sheets");
            return Err(Error::Data(format!("the workbook has no sheet {}; {advice}", quote(name))));
        }
        self.sheet(name)
    }

    /// The one visible sheet that is not just notes.
    fn only_table(&mut self) -> Result<Sheet> {
        let sheets = self.book.sheets_metadata().iter();
        let visible =
            sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
        let names: Vec<String> = visible.map(|sheet| sheet.name.clone()).collect();
        let mut best = Sheet::default();
        for name in &names {
            let sheet = self.sheet(name)?;
            if sheet.is_table() && best.is_table() {
                let names = list(&names);
                return Err(Error::Data(format!("several sheets hold a table; set `sheet` to one of {names}")));
            }
            if sheet.is_table() || !best.is_table() && sheet.cells.len() > best.cells.len() {
                best = sheet;
            }
        }
        Ok(best)
    }

    fn sheet(&mut self, name: &str) -> Result<Sheet> {
        let (mut sheet, mut cells) = (Sheet::default(), self.book.worksheet_cells_reader(name).map_err(unreadable)?);
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            let start = sheet.text.len();
            spell(cell.get_value(), &mut sheet.text).map_err(unreadable)?;
            if sheet.text.len() > start {
                sheet.cells.push((cell.get_position(), start..sheet.text.len()));
            }
            check_expansion(self.size, sheet.text.len() as u64, HARMLESS_TEXT, ADVICE)?;
        }
        sheet.cells.sort_by_key(|&(position, _)| position);
        sheet.cells.dedup_by_key(|&mut (position, _)| position);
        Ok(sheet)
    }
}

/// Appends a cell as CSV has it, with quotes around all text. A number's shortest spelling reads back as the same float.
fn spell(cell: &DataRef, text: &mut String) -> std::fmt::Result {
    let mut quoted = |words: &str| match words.trim() {
        "" => Ok(()),
        words => write!(text, "\"{}\"", words.replace('"', "\"\"").replace("\r\n", " ").replace(['\r', '\n'], " ")),
    };
    match cell {
        DataRef::Empty => Ok(()),
        DataRef::SharedString(words) => quoted(words),
        DataRef::String(words) | DataRef::DateTimeIso(words) | DataRef::DurationIso(words) => quoted(words),
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) => write!(text, "{number}"),
        DataRef::Bool(truth) => write!(text, "{truth}"),
        DataRef::Error(error) => write!(text, "{error}"),
        DataRef::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => write!(text, "{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                write!(text, "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
    }
}

/// The cells that are not empty, row by row.
#[derive(Default)]
struct Sheet {
    text: String,
    cells: Vec<((u32, u32), Range<usize>)>,
}

impl Sheet {
    fn rows(&self) -> impl Iterator<Item = &[((u32, u32), Range<usize>)]> {
        self.cells.chunk_by(|((a, _), _), ((b, _), _)| a == b)
    }

    /// Whether several rows have a number beside another cell.
    fn is_table(&self) -> bool {
        let is_number = |span: &Range<usize>| is_number_with_either_mark(self.text[span.clone()].trim_matches('"'));
        self.rows().filter(|row| row.len() > 1 && row.iter().any(|(_, span)| is_number(span))).nth(1).is_some()
    }

    /// A line for each row, from the first column in use to the last. An empty row has cells only if asked.
    fn into_text(self, size: u64, empty_rows: bool) -> Result<Vec<u8>> {
        let columns = || self.cells.iter().map(|&((_, column), _)| column as usize);
        let (Some(first), Some(last), Some(&((last_row, _), _))) =
            (columns().min(), columns().max(), self.cells.last())
        else {
            return Err(Error::Data("the sheet is empty".into()));
        };
        let filled = if empty_rows { last_row as usize + 1 } else { self.rows().count() };
        let bytes = self.text.len() + filled * (last - first) + last_row as usize + 1;
        check_expansion(size, bytes as u64, HARMLESS_TEXT, "delete the stray cells far from the table")?;
        let (mut text, mut line) = (Vec::with_capacity(bytes), 0);
        for cells in self.rows() {
            let (((row, _), _), mut at) = (&cells[0], first);
            for skipped in 0..row - std::mem::replace(&mut line, *row) {
                text.resize(text.len() + if empty_rows && skipped > 0 { last - first } else { 0 }, b'\t');
                text.push(b'\n');
            }
            for ((_, column), span) in cells {
                text.resize(text.len() + *column as usize - std::mem::replace(&mut at, *column as usize), b'\t');
                text.extend_from_slice(self.text[span.clone()].as_bytes());
            }
            text.resize(text.len() + last - at, b'\t');
        }
        Ok(text)
    }
}
