//! Predictions as CSV or JSON, some rows at a time.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use riata::table::{Column, Table};
use riata::{Error, Field, Result, printable};

use crate::Failure;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Csv { on_terminal: bool },
    Json,
}

/// The columns of the output: those `kept` from the input, and then those `added`.
pub struct Layout {
    style: Style,
    kept: Vec<String>,
    added: Vec<String>,
}

enum Cell<'a> {
    Empty,
    Text(&'a str),
    Number(f64),
}

impl<'a> Cell<'a> {
    fn of(column: &'a Column, row: usize) -> Self {
        match column.as_numbers() {
            Some(numbers) if numbers[row].is_nan() => Self::Empty,
            Some(numbers) => Self::Number(numbers[row]),
            None => column.label(row).map_or(Self::Empty, Self::Text),
        }
    }
}

impl Layout {
    pub fn new(style: Style, kept: Vec<String>, added: Vec<String>) -> Result<Self> {
        let mut seen = HashSet::new();
        if let Some(name) = kept.iter().chain(&added).find(|name| !seen.insert(*name)) {
            let remedy = if added.contains(name) { "give the new ones a --prefix" } else { "keep it once" };
            return Err(Error::Model(format!("two columns would be named `{}`; {remedy}", printable(name))));
        }
        Ok(Self { style, kept, added })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.kept.iter().chain(&self.added).map(String::as_str)
    }

    /// Writes what opens the output, and then its `first` rows.
    pub fn start(&self, first: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let Style::Csv { on_terminal } = self.style else {
            out.write_all(br#"{"predictions":["#)?;
            return out.write_all(first.strip_prefix(b",").unwrap_or(first));
        };
        let mut header = Vec::new();
        csv_rows([self.names().map(Cell::Text)].into_iter(), on_terminal, &mut header)?;
        out.write_all(&header)?;
        out.write_all(first)
    }

    pub fn end(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.style == Style::Json { out.write_all(b"\n]}\n") } else { Ok(()) }
    }

    /// Appends the rows of `table`, whose `added` columns have these `values`.
    pub fn rows(&self, table: &Table, values: &[Vec<f64>], text: &mut Vec<u8>) -> Result<(), Failure> {
        let kept = self.kept.iter().map(|name| table.usable_column(name)).collect::<Result<Vec<_>>>()?;
        let rows = (0..table.rows()).map(|row| {
            let kept = kept.iter().map(move |column| Cell::of(column, row));
            kept.chain(values.iter().map(move |values| Cell::Number(values[row])))
        });
        match self.style {
            Style::Csv { on_terminal } => csv_rows(rows, on_terminal, text)?,
            Style::Json => json_rows(rows, self.names(), text),
        }
        Ok(())
    }
}

fn csv_rows<'a>(
    rows: impl Iterator<Item = impl Iterator<Item = Cell<'a>>>,
    on_terminal: bool,
    text: &mut Vec<u8>,
) -> io::Result<()> {
    let (mut writer, mut digits) = (csv::Writer::from_writer(text), zmij::Buffer::new());
    for row in rows {
        for cell in row {
            match cell {
                Cell::Empty => writer.write_field(""),
                Cell::Number(number) if number.is_nan() => writer.write_field("NA"),
                Cell::Number(number) => writer.write_field(digits.format(number).trim_end_matches(".0")),
                Cell::Text(text) if on_terminal => writer.write_field(printable(&inert(text))),
                Cell::Text(text) => writer.write_field(&*inert(text)),
            }?;
        }
        writer.write_record(None::<&str>)?;
    }
    writer.flush()
}

/// Each row is an object that follows a comma.
fn json_rows<'a>(
    rows: impl Iterator<Item = impl Iterator<Item = Cell<'a>>>,
    names: impl Iterator<Item = &'a str>,
    text: &mut Vec<u8>,
) {
    let key = |(at, name)| format!("{}{}:", if at == 0 { ",\n{" } else { "," }, Field::Text(name).to_json());
    let keys: Vec<String> = names.enumerate().map(key).collect();
    for row in rows {
        for (key, cell) in keys.iter().zip(row) {
            let value = match cell {
                Cell::Empty => Field::Absent,
                Cell::Text(text) => Field::Text(text),
                Cell::Number(number) => Field::Number(number),
            };
            text.extend(key.as_bytes());
            text.extend(value.to_json().as_bytes());
        }
        text.push(b'}');
    }
}

/// `text`, after an apostrophe if a spreadsheet would take it for a formula. A number with a sign is not one.
fn inert(text: &str) -> Cow<'_, str> {
    let visible = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    let is_number = || visible.replacen(',', ".", 1).parse().is_ok_and(f64::is_finite);
    let is_formula = visible.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number();
    if is_formula || text.starts_with(['\t', '\r']) { format!("'{text}").into() } else { text.into() }
}
