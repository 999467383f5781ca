//! Judges what no single cell shows: decimal marks, booleans and a row of totals.

use std::sync::{Mutex, PoisonError};

use riata_core::{Error, Result};

use super::body::Body;
use super::marks::{Clues, Decision, Marks};
use super::records::Record;
use crate::table::file::{Pass, Pick, Piece};
use crate::table::{Column, Labels, Values, recode, spelling};
use crate::wording::quote;

/// What text shows besides its values.
#[derive(Default)]
pub(in crate::table) struct Evidence {
    /// For each column, unless the decimal mark is known.
    pub(super) clues: Vec<Clues>,
    /// A cell of the last row that calls it a total.
    pub(super) total: Option<String>,
    pub(super) ends_file: bool,
}

impl Evidence {
    /// Takes in that of the rows which follow the first `rows`.
    pub fn append(&mut self, later: Self, rows: usize) {
        self.clues.resize_with(later.clues.len(), Clues::default);
        self.clues.iter_mut().zip(later.clues).for_each(|(clues, later)| clues.append(later, rows));
        self.total = later.total;
    }
}

pub(super) fn is_total(cell: &str) -> bool {
    let words = ["total", "totals", "grand total", "sum"];
    words.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word))
}

/// What the head of the file showed, which holds for every part.
pub(super) struct Judge {
    delimiter: u8,
    first_line: usize,
    /// The marks of all columns together.
    head_marks: Marks,
    are_booleans: Vec<bool>,
    /// Each column's marks in the head and in the parts streamed so far. It only ever shows that they conflict, so
    /// no value depends on the order in which parts are parsed.
    streamed_marks: Mutex<Vec<Marks>>,
    column_marks: Vec<Marks>,
}

impl Judge {
    pub fn new(body: &Body, sample: &[Record]) -> Self {
        let all = Vec::from_iter((0..body.layout.names.len()).map(|position| Pick { position, as_text: false }));
        // A broken row is reported when its turn comes.
        let head = body.read(sample, &all, false).unwrap_or_default();
        let mut column_marks = Vec::from_iter(head.evidence.clues.into_iter().map(|clues| clues.marks));
        let mut head_marks = Marks::default();
        column_marks.iter().for_each(|marks| head_marks.merge(marks));
        column_marks.resize_with(all.len(), Marks::default);
        Self {
            delimiter: body.layout.delimiter,
            first_line: sample.first().map_or(0, |record| record.line),
            head_marks,
            are_booleans: head.columns.iter().map(|column| booleans(column).is_some()).collect(),
            streamed_marks: column_marks.clone().into(),
            column_marks,
        }
    }

    pub fn settle(&self, piece: &mut Piece, picks: &[Pick], pass: Pass) -> Result<()> {
        self.settle_marks(piece, picks, pass);
        for (column, pick) in piece.columns.iter_mut().zip(picks) {
            if (!pick.as_text || self.are_booleans.get(pick.position) == Some(&true))
                && let Some(booleans) = booleans(column)
            {
                *column = booleans;
            }
        }
        if pass == Pass::Held || piece.evidence.ends_file { self.refuse_totals(piece) } else { Ok(()) }
    }

    fn settle_marks(&self, piece: &mut Piece, picks: &[Pick], pass: Pass) {
        let columns = piece.columns.iter_mut().zip(picks).zip(&piece.evidence.clues);
        let numbers = Vec::from_iter(columns.filter(|((column, _), _)| column.as_numbers().is_some()));
        let mut file_marks = self.head_marks.clone();
        numbers.iter().for_each(|(_, clues)| file_marks.merge(&clues.marks));
        for ((column, pick), clues) in numbers {
            match self.decide(pick.position, &clues.marks, &file_marks, pass) {
                Ok(mark) => {
                    if let Some(numbers) = mark.and_then(|mark| clues.corrected(column.as_numbers()?, mark)) {
                        *column = Column::numbers(numbers);
                    }
                }
                Err(reason) => *column = Column::unusable(piece.rows, reason),
            }
        }
    }

    /// As [`Marks::decide`] for a piece of the column at `position`, which must agree with its other pieces.
    fn decide(&self, position: usize, marks: &Marks, file: &Marks, pass: Pass) -> Decision {
        let mut known = self.column_marks[position].clone();
        known.merge(marks);
        let mark = known.decide(file, self.delimiter)?;
        if pass == Pass::Streamed {
            mark.inspect(|&mark| known.commit(mark));
            let streamed = &mut self.streamed_marks.lock().unwrap_or_else(PoisonError::into_inner)[position];
            streamed.merge(&known);
            streamed.check_conflict()?;
        }
        Ok(mark)
    }

    /// A spreadsheet's last row of sums would pass for one more observation.
    fn refuse_totals(&self, piece: &Piece) -> Result<()> {
        let (Some(label), last) = (&piece.evidence.total, piece.rows - 1) else { return Ok(()) };
        let has_every_row = piece.places.line_starts.first().is_some_and(|&(_, line)| line == self.first_line);
        let ends_with_sum = |numbers: &[f64]| {
            let sum: f64 = numbers[..last].iter().filter(|number| !number.is_nan()).sum();
            let is_sum = sum != 0.0 && (numbers[last] - sum).abs() <= 1e-3 * sum.abs();
            is_sum || !has_every_row && numbers[last].abs() > sum.abs()
        };
        if !piece.columns.iter().filter_map(Column::as_numbers).any(|numbers| ends_with_sum(numbers)) {
            return Ok(());
        }
        Err(Error::Data(format!("{} ({}) sums the rows above it; delete it", piece.places.locate(last), quote(label))))
    }
}

/// The column as booleans, if it is text whose every level is one.
fn booleans(column: &Column) -> Option<Column> {
    let Values::Labels(labels) = &column.0 else { return None };
    let truths: Option<Vec<u32>> = labels.levels.iter().map(|level| spelling::boolean(level).map(u32::from)).collect();
    let truths = truths?;
    Some(Column(Values::Labels(Labels::booleans(recode(labels.codes.to_vec(), &truths)))))
}
