//! Learns a factor's levels, and finds them again in a new table.

use foldhash::HashMap;
use riata_core::{Buffer, Error, Result};

use super::Unseen;
use super::rows::{Rows, cell_advice};
use super::tokens::spell_name;
use crate::table::spelling::{is_number_with_either_mark, level_key, resembles_date, resembles_number};
use crate::table::{Labels, MISSING, Origin, recode};
use crate::wording::{quote, suggest};

/// More distinct values than this, nearly all like `12 kg`, are measurements and not levels like `2 doors`.
const MOST_NUMBERED_LEVELS: usize = 10;
/// Up to this many levels, only a level for every row marks an identifier.
const FEW_LEVELS: usize = 20;

/// The levels that occur in `rows`, with `reference` first.
pub(super) fn learn(rows: &Rows, column: &str, reference: Option<&str>) -> Result<Labels> {
    with_reference(rows.labels(column)?.ordered(None), column, reference)
}

pub(super) fn with_reference(labels: Labels, column: &str, reference: Option<&str>) -> Result<Labels> {
    let Some(reference) = reference else { return Ok(labels) };
    let first = Levels::new(&labels.levels).find(reference).ok_or_else(|| {
        let advice = suggest(reference, &labels.levels, "levels");
        Error::Data(format!("{} has no level {} in the rows used; {advice}", quote(column), quote(reference)))
    })?;
    Ok(labels.ordered(Some(first)))
}

/// Refuses a file's column that is text only because some cells are not plain numbers. `counts` gives how often each
/// level occurs, and how many other cells were read as numbers.
pub(super) fn refuse_spoiled_numbers(
    column: &str,
    labels: &Labels,
    counts: impl FnOnce() -> (Vec<usize>, usize),
    first_word: impl FnOnce() -> Option<String>,
) -> Result<()> {
    if labels.origin != Origin::File {
        return Ok(());
    }
    let (counts, numbers) = counts();
    let cells = numbers + counts.iter().sum::<usize>();
    let plain = labels.levels.iter().zip(counts).filter(|(level, _)| is_number_with_either_mark(level));
    let plain_cells = numbers + plain.map(|(_, count)| count).sum::<usize>();
    let numbered_levels =
        labels.levels.iter().filter(|level| resembles_number(level) && !resembles_date(level)).count();
    let are_measurements = 2 * numbered_levels >= labels.levels.len()
        && (numbered_levels > MOST_NUMBERED_LEVELS || 2 * numbered_levels > cells);
    if 2 * plain_cells < cells && !are_measurements {
        return Ok(());
    }
    let Some(cell) = first_word() else { return Ok(()) };
    Err(Error::Data(format!(
        "column {} looks like numbers, but has {cell}; {}, or write C({}) to make it a factor",
        quote(column),
        cell_advice(labels.origin),
        spell_name(column)
    )))
}

/// Refuses to let `.` make a factor of dates or identifiers. `observations` counts repeats.
pub(super) fn refuse_row_labels(
    column: &str,
    labels: &Labels,
    (rows, observations): (usize, f64),
    example: impl FnOnce() -> String,
) -> Result<()> {
    let levels = labels.levels.len();
    let is_unique = levels > 2 && levels as f64 >= observations;
    let contents = if labels.origin != Origin::Declared && labels.levels.iter().all(|level| resembles_date(level)) {
        "holds dates".to_owned()
    } else if is_unique || levels > FEW_LEVELS && 2.0 * levels as f64 > observations {
        format!("looks like an identifier, with {levels} different values in {rows} rows")
    } else {
        return Ok(());
    };
    let name = spell_name(column);
    Err(Error::Data(format!(
        "column {} {contents} (such as {}), and `.` would give each a coefficient; write `. - {name}` to leave \
         it out, or `. + C({name})` to use it as a factor",
        quote(column),
        example()
    )))
}

/// The codes of a new table's column among the learned `levels`, with [`MISSING`] for a level that is not.
pub(super) fn apply(rows: &Rows, column: &str, levels: &[String], unseen: Unseen) -> Result<Buffer<u32>> {
    let labels = rows.labels(column)?;
    let known = Levels::new(levels);
    let new_codes: Vec<u32> = labels.levels.iter().map(|level| known.find(level).unwrap_or(MISSING)).collect();
    let codes = recode(labels.codes.to_vec(), &new_codes);
    match codes.iter().position(|&code| code == MISSING) {
        Some(row) if unseen == Unseen::Error => {
            let level = labels.get(row).unwrap_or_default();
            Err(Error::Data(format!(
                "column {} has {} in {}, a level that the fit never saw (set `unseen` to `nan` or `baseline` to allow \
                 it); {}",
                quote(column),
                quote(level),
                rows.locate(row),
                suggest(level, levels, "levels")
            )))
        }
        _ => Ok(codes.into()),
    }
}

/// Looks levels up as spelled or, failing that, by what they stand for.
pub(super) struct Levels<'a> {
    spelled: HashMap<&'a str, u32>,
    /// `None` where two levels stand for the same.
    keyed: HashMap<String, Option<u32>>,
}

impl<'a> Levels<'a> {
    pub fn new(levels: &'a [String]) -> Self {
        let mut keyed = HashMap::default();
        for (level, code) in levels.iter().zip(0..) {
            keyed.entry(level_key(level)).and_modify(|code| *code = None).or_insert(Some(code));
        }
        Self { spelled: levels.iter().map(String::as_str).zip(0..).collect(), keyed }
    }

    pub fn find(&self, label: &str) -> Option<u32> {
        self.spelled.get(label).copied().or_else(|| *self.keyed.get(&level_key(label))?)
    }
}
