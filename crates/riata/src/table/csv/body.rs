//! Reads records into columns, in parallel.
//!
//! The first rows say which columns hold text. Numbers go straight to their final place; a column that turns out to
//! hold a word is read again as text.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;
use riata_core::{Error, Result};

use super::CsvOptions;
use super::layout::Layout;
use super::number::{self, DecimalMark, Marks};
use super::records::{Cells, Record, clean};
use crate::table::labels::Dictionary;
use crate::table::{Column, Labels, MISSING, Origin, Values, recode, spelling};
use crate::wording::quote;

const CHUNK_BYTES: usize = 1 << 22;
/// Rows parsed before they are copied to their columns: writing cell by cell to many columns thrashes the cache.
const TILE_ROWS: usize = 32;
const TYPING_ROWS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Plan {
    Numbers,
    Text,
    Skip,
}

/// What one chunk of rows holds in one column, besides its numbers.
enum Part<'a> {
    Numbers(Marks<'a>),
    Text {
        cells: IndexSet<&'a str, RandomState>,
        codes: Vec<u32>,
    },
    /// Skipped as planned, or since a word turned up among numbers.
    Skipped,
}

/// A column as one pass over the records leaves it.
enum Outcome<'a> {
    Numbers(Vec<f64>, Marks<'a>),
    Text(Labels),
    Unread,
}

pub(super) fn read(records: &[Record], layout: &Layout, options: &CsvOptions) -> Result<Vec<Column>> {
    let decimal = options.decimal.or((layout.delimiter == b',').then_some(DecimalMark::Point));
    let reader = Reader { layout, options, decimal };
    let mut plans = vec![Plan::Numbers; layout.names.len()];
    for &record in records.iter().take(TYPING_ROWS) {
        for (plan, cell) in plans.iter_mut().zip(Cells::new(record, layout.delimiter)) {
            if reader.number(cell).is_none() {
                *plan = Plan::Text;
            }
        }
    }
    let mut outcomes = reader.pass(records, &plans)?;
    let plans: Vec<Plan> = outcomes
        .iter()
        .map(|outcome| if matches!(outcome, Outcome::Unread) { Plan::Text } else { Plan::Skip })
        .collect();
    if plans.contains(&Plan::Text) {
        for (outcome, again) in outcomes.iter_mut().zip(reader.pass(records, &plans)?) {
            if matches!(outcome, Outcome::Unread) {
                *outcome = again;
            }
        }
    }

    let file_marks = outcomes.iter().fold(Marks::default(), |all, outcome| match outcome {
        Outcome::Numbers(_, marks) => all.merge(*marks),
        _ => all,
    });
    let column = |outcome| match outcome {
        Outcome::Numbers(numbers, marks) => match marks.ambiguity(&file_marks, layout.delimiter) {
            Some(reason) => Column::unusable(records.len(), reason),
            None => Column::numbers(numbers),
        },
        Outcome::Text(labels) => Column(Values::Labels(labels)),
        Outcome::Unread => unreachable!("any cell can be read as text"),
    };
    Ok(outcomes.into_iter().map(column).collect())
}

struct Reader<'r> {
    layout: &'r Layout,
    options: &'r CsvOptions,
    /// `None` where the numbers must show it.
    decimal: Option<DecimalMark>,
}

impl Reader<'_> {
    /// The cell's value in a column of numbers; `None` for a word.
    fn number(&self, cell: &str) -> Option<f64> {
        // Python, SAS and Stata write these for a missing number, but among words they are levels.
        if self.options.is_missing(cell) || self.options.missing.is_none() && matches!(cell, "None" | ".") {
            return Some(f64::NAN);
        }
        number::parse(cell, self.decimal)
    }

    fn pass<'a>(&self, records: &[Record<'a>], plans: &[Plan]) -> Result<Vec<Outcome<'a>>> {
        let bytes: usize = records.iter().map(|record| record.text.len()).sum();
        let chunk_rows = records.len().div_ceil(bytes / CHUNK_BYTES + 1).next_multiple_of(TILE_ROWS);
        let mut numbers: Vec<Vec<f64>> =
            plans.iter().map(|&plan| vec![0.0; if plan == Plan::Numbers { records.len() } else { 0 }]).collect();

        let mut pieces: Vec<_> = numbers.iter_mut().map(|column| column.chunks_mut(chunk_rows)).collect();
        let mut next_pieces = || pieces.iter_mut().map(|column| column.next().unwrap_or_default()).collect::<Vec<_>>();
        let chunks: Vec<_> = records.chunks(chunk_rows).map(|chunk| (chunk, next_pieces())).collect();
        let results: Vec<_> = chunks.into_par_iter().map(|(chunk, out)| self.read_chunk(chunk, plans, out)).collect();

        let mut columns: Vec<Vec<Part>> = plans.iter().map(|_| Vec::with_capacity(results.len())).collect();
        for parts in results {
            columns.iter_mut().zip(parts?).for_each(|(column, part)| column.push(part));
        }
        Ok(columns.into_par_iter().zip(numbers).map(|(parts, numbers)| self.join(parts, numbers)).collect())
    }

    fn read_chunk<'a>(
        &self,
        records: &[Record<'a>],
        plans: &[Plan],
        mut out: Vec<&mut [f64]>,
    ) -> Result<Vec<Part<'a>>> {
        let start = |plan: &Plan| match plan {
            Plan::Numbers => Part::Numbers(Marks::default()),
            Plan::Text => Part::Text { cells: IndexSet::default(), codes: Vec::with_capacity(records.len()) },
            Plan::Skip => Part::Skipped,
        };
        let mut parts: Vec<Part> = plans.iter().map(start).collect();
        let width = plans.len();
        let mut tile = vec![0.0; TILE_ROWS.min(records.len()) * width];
        for (position, records) in records.chunks(TILE_ROWS).enumerate() {
            for (&record, row) in records.iter().zip(tile.chunks_mut(width)) {
                self.read_record(record, &mut parts, row)?;
            }
            for (column, out) in out.iter_mut().enumerate().filter(|(_, out)| !out.is_empty()) {
                for (row, value) in out[position * TILE_ROWS..][..records.len()].iter_mut().enumerate() {
                    *value = tile[row * width + column];
                }
            }
        }
        Ok(parts)
    }

    fn read_record<'a>(&self, record: Record<'a>, parts: &mut [Part<'a>], row: &mut [f64]) -> Result<()> {
        let bare_numbers_suffice = self.options.missing.is_none() && self.decimal != Some(DecimalMark::Comma);
        let mut cells = Cells::new(record, self.layout.delimiter);
        for (part, value) in parts.iter_mut().zip(row) {
            let bare =
                if bare_numbers_suffice && matches!(part, Part::Numbers(_)) { cells.next_number() } else { None };
            let cell = bare.map(|(_, cell)| cell).or_else(|| cells.next()).ok_or_else(|| self.ragged(record))?;
            match part {
                Part::Numbers(marks) => match bare.map(|(number, _)| number).or_else(|| self.number(cell)) {
                    Some(number) => {
                        *value = number;
                        if self.decimal.is_none() && !number.is_nan() {
                            marks.observe(cell, record.line);
                        }
                    }
                    None => *part = Part::Skipped,
                },
                Part::Text { cells, codes } => codes.push(cells.insert_full(cell).0 as u32),
                Part::Skipped => {}
            }
        }
        if cells.all(str::is_empty) { Ok(()) } else { Err(self.ragged(record)) }
    }

    #[cold]
    fn ragged(&self, record: Record) -> Error {
        let (found, expected) = (Cells::new(record, self.layout.delimiter).count(), self.layout.names.len());
        let fix = if found < expected {
            "complete or delete the line"
        } else {
            "name every column, and put quotes around cells that contain the delimiter"
        };
        Error::Data(format!(
            "line {} ({}) has {found} cell{} but the header on line {} has {expected}; {fix}",
            record.line,
            quote(record.text),
            if found == 1 { "" } else { "s" },
            self.layout.header_line
        ))
    }

    /// Puts one column's chunks together.
    fn join<'a>(&self, parts: Vec<Part<'a>>, numbers: Vec<f64>) -> Outcome<'a> {
        let (mut all_marks, mut dictionary, mut all_codes) = (Marks::default(), Dictionary::default(), Vec::new());
        for part in parts {
            match part {
                Part::Skipped => return Outcome::Unread,
                Part::Numbers(marks) => all_marks = all_marks.merge(marks),
                Part::Text { cells, codes } => {
                    let code =
                        |cell| if self.options.is_missing(cell) { MISSING } else { dictionary.code(&clean(cell)) };
                    all_codes.extend(recode(codes, &cells.into_iter().map(code).collect::<Vec<_>>()));
                }
            }
        }
        if !numbers.is_empty() {
            return Outcome::Numbers(numbers, all_marks);
        }
        let labels = dictionary.into_labels(all_codes, Origin::File);
        let truths: Option<Vec<u32>> =
            labels.levels.iter().map(|level| spelling::boolean(level).map(u32::from)).collect();
        Outcome::Text(match truths {
            Some(truths) => Labels::booleans(recode(labels.codes.to_vec(), &truths)),
            None => labels,
        })
    }
}
