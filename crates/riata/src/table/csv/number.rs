//! Numbers in cells, written with either decimal mark.

use std::str::FromStr;

use riata_core::{Error, Result};

use crate::table::spelling::ungrouped;
use crate::wording::quote;

/// The character before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `12.5`
    Point,
    /// `12,5`
    Comma,
}

impl FromStr for DecimalMark {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err(Error::Data(format!("{} is not a decimal mark; use `.` or `,`", quote(text)))),
        }
    }
}

/// What one number shows of its decimal mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clue {
    /// `1234` and `1 234`.
    Nothing,
    /// `1.5`, `1,234.5` and `1,234,567` can be read only with a point.
    Proof(DecimalMark),
    /// `1.250` was read with this mark, and is a thousand times as large with the other.
    TwoWays(DecimalMark),
}

/// The number in `cell`, which is written with `mark` and may have its thousands separated.
pub(super) fn parse(cell: &str, mark: DecimalMark) -> Option<f64> {
    if let Some(magnitude) = cell.strip_prefix('−').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        return parse(magnitude, mark).map(|number| -number);
    }
    let (plain, mark) = match mark {
        DecimalMark::Point => (fast_float2::parse(cell).ok(), '.'),
        DecimalMark::Comma => (parse_with_comma(cell), ','),
    };
    plain.or_else(|| fast_float2::parse(ungrouped(cell, mark)?).ok())
}

fn parse_with_comma(cell: &str) -> Option<f64> {
    let mut buffer = [0; 64];
    let Some(at) = cell.bytes().position(|byte| matches!(byte, b'.' | b',')) else {
        return fast_float2::parse(cell).ok();
    };
    let copy = buffer.get_mut(..cell.len()).filter(|_| cell.as_bytes()[at] == b',')?;
    copy.copy_from_slice(cell.as_bytes());
    copy[at] = b'.';
    fast_float2::parse(copy).ok()
}

/// The number in `cell`, whose decimal mark is not known.
pub(super) fn parse_either(cell: &str) -> Option<(f64, Clue)> {
    use DecimalMark::{Comma, Point};
    Some(match (parse(cell, Point), parse(cell, Comma)) {
        (None, None) => return None,
        (Some(number), None) => (number, Clue::Proof(Point)),
        (None, Some(number)) => (number, Clue::Proof(Comma)),
        (Some(_), Some(number)) if cell.contains(',') => (number, Clue::TwoWays(Comma)),
        (Some(number), Some(_)) => (number, if cell.contains('.') { Clue::TwoWays(Point) } else { Clue::Nothing }),
    })
}

pub(super) fn is_number(cell: &str) -> bool {
    parse_either(cell).is_some()
}

/// Whether a cell such as `1,3` could list two of a survey's numbered choices.
pub(super) fn may_be_list(cell: &str) -> bool {
    let choice = |text: &str| text.parse::<u8>().ok().filter(|_| !text.starts_with('0'));
    cell.split_once(',').and_then(|(first, second)| choice(first).zip(choice(second))).is_some_and(|(a, b)| a < b)
}
