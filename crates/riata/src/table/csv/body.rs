//! Reads records into columns.
//!
//! The first records say which columns hold text. A column of numbers that turns out to hold a word is read again.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use riata_core::{Error, Result};

use super::layout::Layout;
use super::marks::{Clues, mark_between_commas};
use super::number::{self, Clue, DecimalMark};
use super::plain::Split;
use super::records::{Cells, Record, bare, clean};
use super::settle::{Evidence, is_total};
use crate::table::file::{Pick, Piece};
use crate::table::labels::Dictionary;
use crate::table::{Column, MISSING, Origin, Places, ReadOptions, Values, recode};
use crate::wording::quote;

/// Rows parsed before they are copied to their columns: writing cell by cell to many columns thrashes the cache.
const TILE_ROWS: usize = 32;
const TYPING_ROWS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Plan {
    Numbers,
    Text,
    Skip,
    /// Skipped since a word turned up among numbers.
    Spoiled,
}

/// What is collected of one cell of each record.
#[derive(Default)]
struct Slot<'a> {
    numbers: Vec<f64>,
    clues: Clues,
    /// With their padding and quotes, which come off once for each distinct cell.
    texts: IndexSet<&'a str, RandomState>,
    codes: Vec<u32>,
}

pub(super) struct Body {
    pub layout: Layout,
    pub options: ReadOptions,
    /// `None` where the numbers must show it.
    decimal: Option<DecimalMark>,
    /// Whether a number, such as -999, stands for a missing value.
    has_missing_numbers: bool,
}

impl Body {
    pub fn new(layout: Layout, options: &ReadOptions, sample: &[Record]) -> Self {
        let decimal = options.decimal.or_else(|| (layout.delimiter == b',').then(|| mark_between_commas(sample))?);
        let has_missing_numbers = options.missing.iter().flatten().any(|word| number::is_number(word));
        Self { layout, options: options.clone(), decimal, has_missing_numbers }
    }

    pub fn read(&self, records: &[Record], picks: &[Pick], ends_file: bool) -> Result<Piece> {
        let layout = &self.layout;
        let mut plans = vec![Plan::Skip; layout.width];
        for pick in picks {
            plans[layout.cells[pick.position]] = if pick.as_text { Plan::Text } else { Plan::Numbers };
        }
        layout.nameless.iter().for_each(|&cell| plans[cell] = Plan::Skip);
        // In a sheet, only its quotes tell text from a stored number.
        for &record in records.iter().take(if layout.in_sheet { 0 } else { TYPING_ROWS }) {
            for (plan, cell) in plans.iter_mut().zip(Cells::new(record, layout.delimiter)) {
                if *plan == Plan::Numbers && self.number(cell, self.decimal).is_none() {
                    *plan = Plan::Text;
                }
            }
        }
        let mut slots: Vec<Slot> = plans.iter().map(|_| Slot::default()).collect();
        self.pass(records, &mut plans, &mut slots)?;
        if plans.contains(&Plan::Spoiled) {
            let again = plans.iter().map(|&plan| if plan == Plan::Spoiled { Plan::Text } else { Plan::Skip });
            self.pass(records, &mut Vec::from_iter(again), &mut slots)?;
        }

        let mut places = Places { in_sheet: layout.in_sheet, ..Places::default() };
        records.iter().enumerate().for_each(|(row, record)| places.push(row, record.line));
        let total = records.last().and_then(|&last| Cells::new(last, layout.delimiter).find(|cell| is_total(cell)));
        let mut evidence = Evidence { clues: Vec::new(), total: total.map(String::from), ends_file };
        let column = |pick: &Pick| {
            let cell = layout.cells[pick.position];
            let Slot { numbers, clues, texts, codes } = std::mem::take(&mut slots[cell]);
            if self.decimal.is_none() {
                evidence.clues.push(if plans[cell] == Plan::Numbers { clues } else { Clues::default() });
            }
            match plans[cell] {
                Plan::Numbers => Column::numbers(numbers),
                Plan::Text | Plan::Spoiled => self.labels(texts, codes),
                Plan::Skip => Column::unusable(records.len(), "the header gives it no name; add one"),
            }
        };
        let columns = picks.iter().map(column).collect();
        Ok(Piece { rows: records.len(), columns, places, evidence, sparse: None })
    }

    /// The cell's value in a column of numbers; `None` for a word.
    fn number(&self, cell: &str, mark: Option<DecimalMark>) -> Option<(f64, Clue)> {
        // Python, SAS and Stata write these for a missing number, but among words they are levels.
        if self.options.is_missing(cell) || self.options.missing.is_none() && matches!(cell, "None" | ".") {
            return Some((f64::NAN, Clue::Nothing));
        }
        // Between commas, a decimal comma that the first records did not show is taken for a list.
        let is_list = |clue: Clue| self.layout.delimiter == b',' && clue == Clue::Proof(DecimalMark::Comma);
        match mark {
            Some(mark) => number::parse(cell, mark).map(|number| (number, Clue::Nothing)),
            None => number::parse_either(cell).filter(|&(_, clue)| !is_list(clue)),
        }
    }

    fn labels(&self, texts: IndexSet<&str, RandomState>, codes: Vec<u32>) -> Column {
        let mut dictionary = Dictionary::default();
        let mut code = |cell| if self.options.is_missing(cell) { MISSING } else { dictionary.code(&clean(cell)) };
        let codes =
            recode(codes, &texts.into_iter().map(|cell| code(bare(cell, self.layout.delimiter))).collect::<Vec<_>>());
        Column(Values::Labels(dictionary.into_labels(codes, Origin::File)))
    }

    fn pass<'a>(&self, records: &[Record<'a>], plans: &mut [Plan], slots: &mut [Slot<'a>]) -> Result<()> {
        let (width, delimiter) = (plans.len(), self.layout.delimiter);
        let numeric: Vec<usize> = (0..width).filter(|&cell| plans[cell] == Plan::Numbers).collect();
        numeric.iter().for_each(|&cell| slots[cell].numbers.reserve_exact(records.len()));
        let mut quick_marks =
            Vec::from_iter(plans.iter().zip(&*slots).map(|(&plan, slot)| self.quick_mark(plan, slot)));
        let (mut tile, mut split) = (vec![0.0; TILE_ROWS.min(records.len()) * width], Split::default());
        for (records, first) in records.chunks(TILE_ROWS).zip((0..).step_by(TILE_ROWS)) {
            for ((&record, row), position) in records.iter().zip(tile.chunks_mut(width)).zip(first..) {
                split.load(record, delimiter);
                let ends = split.ends();
                if ends.len() != width {
                    self.check_width(record)?;
                }
                let mut next = 0;
                for (cell, ((&end, value), mark)) in ends.iter().zip(row).zip(&mut quick_marks).enumerate() {
                    let (start, end) = (std::mem::replace(&mut next, end as usize + 1), end as usize);
                    if let Some(number) = mark.and_then(|mark| split.decimal(start, end, mark)) {
                        *value = number;
                    } else if plans[cell] != Plan::Skip {
                        let (plan, slot) = (&mut plans[cell], &mut slots[cell]);
                        *value = self.read_cell(&record.text[start..end], (position, record.line), plan, slot);
                        *mark = self.quick_mark(*plan, slot);
                    }
                }
            }
            for &cell in &numeric {
                slots[cell].numbers.extend(tile.chunks_exact(width).take(records.len()).map(|row| row[cell]));
            }
        }
        Ok(())
    }

    /// The decimal mark with which a column's plain numbers need no closer look.
    fn quick_mark(&self, plan: Plan, slot: &Slot) -> Option<u8> {
        (plan == Plan::Numbers && !self.has_missing_numbers).then(|| match self.decimal {
            _ if self.layout.in_sheet => b'.',
            Some(DecimalMark::Point) => b'.',
            Some(DecimalMark::Comma) => b',',
            // No plain number holds the delimiter, so only whole ones pass until the mark is known.
            None => slot.clues.marks.settled().unwrap_or(self.layout.delimiter),
        })
    }

    /// Returns the cell's value, if its column is one of numbers.
    #[inline(never)]
    fn read_cell<'a>(&self, cell: &'a str, (row, line): (usize, usize), plan: &mut Plan, slot: &mut Slot<'a>) -> f64 {
        match plan {
            Plan::Numbers => {
                let is_stored = self.layout.in_sheet && !cell.starts_with('"');
                let mark = if is_stored { Some(DecimalMark::Point) } else { self.decimal };
                let cell = bare(cell, self.layout.delimiter);
                if let Some((number, clue)) = self.number(cell, mark) {
                    slot.clues.observe(clue, cell, row, line);
                    return number;
                }
                *plan = Plan::Spoiled;
            }
            Plan::Text => slot.codes.push(slot.texts.insert_full(cell).0 as u32),
            Plan::Skip | Plan::Spoiled => {}
        }
        f64::NAN
    }

    /// A record may go on beyond the header, but only with empty cells.
    fn check_width(&self, record: Record) -> Result<()> {
        let mut cells = Cells::new(record, self.layout.delimiter);
        let fits = cells.nth(self.layout.width - 1).is_some() && cells.all(str::is_empty);
        if fits { Ok(()) } else { Err(self.ragged(record)) }
    }

    #[cold]
    fn ragged(&self, record: Record) -> Error {
        let (found, expected) = (Cells::new(record, self.layout.delimiter).count(), self.layout.width);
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
}
