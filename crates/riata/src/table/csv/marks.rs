//! Works out each column's decimal mark, and so whether `1.250` is a little over one or over a thousand.

use std::ops::Range;

use super::number::DecimalMark::{self, Comma, Point};
use super::number::{Clue, may_be_list, parse_either};
use super::records::{Cells, Record};
use crate::wording::quote;

/// A cell and its line.
type Witness = Option<(Box<str>, usize)>;

/// The mark for a column's numbers that read two ways, if it has any, or why it cannot be used.
pub(super) type Decision = Result<Option<DecimalMark>, String>;

/// The first numbers that gave each [`Clue`]. Both lists are indexed by the mark.
#[derive(Clone, Default)]
pub(super) struct Marks {
    proofs: [Witness; 2],
    two_ways: [Witness; 2],
    /// Whether some proof of a comma is no list of choices, and so speaks for other columns too.
    has_firm_comma: bool,
}

impl Marks {
    pub fn merge(&mut self, later: &Self) {
        let known = self.proofs.iter_mut().chain(&mut self.two_ways);
        for (known, later) in known.zip(later.proofs.iter().chain(&later.two_ways)).filter(|(known, _)| known.is_none())
        {
            known.clone_from(later);
        }
        self.has_firm_comma |= later.has_firm_comma;
    }

    /// The mark of which no further cell can show anything new.
    pub fn settled(&self) -> Option<u8> {
        (self.proofs[Point as usize].is_some().then_some(b'.')).or(self.has_firm_comma.then_some(b','))
    }

    /// For a column with these marks, given those of the whole `file`.
    pub fn decide(&self, file: &Self, delimiter: u8) -> Decision {
        self.check_conflict()?;
        let Some((cell, line)) = self.first_of_two_ways() else { return Ok(None) };
        let has = |witnesses: &[Witness; 2]| witnesses.each_ref().map(Option::is_some);
        let [points, commas] = has(&self.two_ways);
        match (has(&self.proofs), has(&file.proofs)) {
            ([true, _], _) | ([_, false], [true, false]) => Ok(Some(Point)),
            ([_, true], _) => Ok(Some(Comma)),
            (_, [false, true]) if file.has_firm_comma || !points => Ok(Some(Comma)),
            // Semicolons are the delimiter of countries where a point separates thousands.
            (_, [false, false]) if !commas && delimiter != b';' => Ok(Some(Point)),
            _ => Err(format!(
                "{} on line {line} could have a decimal mark or a thousands separator; set `decimal` to the file's \
                 decimal mark, `.` or `,`",
                quote(cell)
            )),
        }
    }

    /// Notes that numbers which read two ways were read with `mark`, so that the other is a conflict from now on.
    pub fn commit(&mut self, mark: DecimalMark) {
        let witness = self.first_of_two_ways().cloned();
        let proof = &mut self.proofs[mark as usize];
        *proof = proof.take().or(witness);
    }

    pub fn check_conflict(&self) -> Result<(), String> {
        let [Some((point, point_line)), Some((comma, comma_line))] = &self.proofs else { return Ok(()) };
        Err(format!(
            "line {point_line} has {} but line {comma_line} has {}; use one decimal mark, and set `decimal` to it",
            quote(point),
            quote(comma)
        ))
    }

    fn first_of_two_ways(&self) -> Option<&(Box<str>, usize)> {
        self.two_ways.iter().flatten().min_by_key(|(_, line)| line)
    }
}

/// What the numbers of one column showed.
#[derive(Default)]
pub(super) struct Clues {
    pub marks: Marks,
    /// For each mark, the rows in which it may separate thousands.
    open_rows: [Vec<Range<usize>>; 2],
}

impl Clues {
    pub fn observe(&mut self, clue: Clue, cell: &str, row: usize, line: usize) {
        let witness = match clue {
            Clue::Nothing => return,
            Clue::Proof(mark) => {
                self.marks.has_firm_comma |= mark == Comma && !may_be_list(cell);
                &mut self.marks.proofs[mark as usize]
            }
            Clue::TwoWays(mark) => {
                add_rows(&mut self.open_rows[mark as usize], row..row + 1);
                &mut self.marks.two_ways[mark as usize]
            }
        };
        witness.get_or_insert_with(|| (cell.into(), line));
    }

    /// Takes in the rows that follow the first `rows`.
    pub fn append(&mut self, later: Self, rows: usize) {
        self.marks.merge(&later.marks);
        for (open, later) in self.open_rows.iter_mut().zip(later.open_rows) {
            later.into_iter().for_each(|run| add_rows(open, rows + run.start..rows + run.end));
        }
    }

    /// The column's `numbers` as they are with `mark`, if that changes any.
    pub fn corrected(&self, numbers: &[f64], mark: DecimalMark) -> Option<Vec<f64>> {
        let thousands = &self.open_rows[1 - mark as usize];
        let mut numbers = (!thousands.is_empty()).then(|| numbers.to_vec())?;
        thousands.iter().cloned().flatten().for_each(|row| numbers[row] = (1000.0 * numbers[row]).round());
        Some(numbers)
    }
}

fn add_rows(runs: &mut Vec<Range<usize>>, rows: Range<usize>) {
    match runs.last_mut() {
        Some(last) if last.end == rows.start => last.end = rows.end,
        _ => runs.push(rows),
    }
}

/// The mark that the first records of a comma-separated file show. A point prevails.
pub(super) fn mark_between_commas(sample: &[Record]) -> Option<DecimalMark> {
    let is_proof = |cell: &str, mark| parse_either(cell).is_some_and(|(_, clue)| clue == Clue::Proof(mark));
    let cells = || sample.iter().flat_map(|&record| Cells::new(record, b',')).filter(|cell| cell.contains(['.', ',']));
    [Point, Comma].into_iter().find(|&mark| cells().any(|cell| is_proof(cell, mark) && !may_be_list(cell)))
}
