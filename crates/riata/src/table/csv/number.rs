//! Numbers in cells, and the evidence that they give of the file's decimal mark.

use std::str::FromStr;

use riata_core::{Error, Result};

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

/// The number in `cell`, written with `mark` or, if that is not known, with either.
pub(super) fn parse(cell: &str, mark: Option<DecimalMark>) -> Option<f64> {
    if let Some(magnitude) = cell.strip_prefix('−').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        return parse(magnitude, mark).map(|number| -number);
    }
    if mark == Some(DecimalMark::Point) {
        return fast_float2::parse(cell).ok();
    }
    match (cell.bytes().position(|byte| byte == b','), mark) {
        (None, Some(DecimalMark::Comma)) if cell.contains('.') => None,
        (None, _) => fast_float2::parse(cell).ok(),
        (Some(comma), _) => {
            let mut buffer = [0; 64];
            let copy = buffer.get_mut(..cell.len())?;
            copy.copy_from_slice(cell.as_bytes());
            copy[comma] = b'.';
            fast_float2::parse(copy).ok()
        }
    }
}

pub(super) fn is_number(cell: &str) -> bool {
    parse(cell, None).is_some()
}

/// How one mark is used in a column.
#[derive(Clone, Default)]
struct Use {
    /// The first cell that has it, and its line.
    first: Option<(Box<str>, usize)>,
    /// Whether some cell rules out that it separates thousands.
    is_decimal: bool,
}

/// The points and commas seen in numbers.
#[derive(Clone, Default)]
pub(super) struct Marks {
    point: Use,
    comma: Use,
}

impl Marks {
    #[inline]
    pub fn observe(&mut self, number: &str, line: usize) {
        let Some(at) = number.bytes().position(|byte| matches!(byte, b'.' | b',')) else { return };
        let mark = if number.as_bytes()[at] == b'.' { &mut self.point } else { &mut self.comma };
        if !mark.is_decimal {
            let (whole, fraction) = (number[..at].trim_start_matches(['-', '+', '−']), &number[at + 1..]);
            let may_be_thousands = (1..=3).contains(&whole.len())
                && !whole.starts_with('0')
                && fraction.len() == 3
                && fraction.bytes().all(|byte| byte.is_ascii_digit());
            mark.first.get_or_insert_with(|| (number.into(), line));
            mark.is_decimal = !may_be_thousands;
        }
    }

    /// The mark of which no further cell can show anything new.
    pub fn settled(&self) -> Option<u8> {
        (self.point.is_decimal.then_some(b'.')).or(self.comma.is_decimal.then_some(b','))
    }

    pub fn merge(&mut self, later: &Self) {
        for (mark, later) in [(&mut self.point, &later.point), (&mut self.comma, &later.comma)] {
            mark.first = mark.first.take().or_else(|| later.first.clone());
            mark.is_decimal |= later.is_decimal;
        }
    }

    pub fn of_all(columns: &[Self]) -> Self {
        let mut all = Self::default();
        columns.iter().for_each(|marks| all.merge(marks));
        all
    }

    /// What is wrong with a column that has both marks.
    pub fn conflict(&self) -> Option<String> {
        let ((point, point_line), (comma, comma_line)) = (self.point.first.as_ref()?, self.comma.first.as_ref()?);
        Some(format!(
            "line {point_line} has {} but line {comma_line} has {}; use one decimal mark and no thousands separators",
            quote(point),
            quote(comma)
        ))
    }

    /// Why this column's numbers could be read in two ways, given the marks of the whole `file`.
    pub fn ambiguity(&self, file: &Self, delimiter: u8) -> Option<String> {
        const FIX: &str = "save the file without thousands separators, and set `decimal` to `.` or `,`";
        // Semicolons are the delimiter of countries where a point separates thousands.
        let point_is_decimal = !file.comma.is_decimal && (file.point.is_decimal || delimiter != b';');
        let comma_is_decimal = file.comma.is_decimal && !file.point.is_decimal;
        let (cell, line) = match (&self.point.first, &self.comma.first) {
            (Some(first), None) if !self.point.is_decimal && !point_is_decimal => first,
            (None, Some(first)) if !self.comma.is_decimal && !comma_is_decimal => first,
            _ => return self.conflict(),
        };
        Some(format!("{} on line {line} could have a decimal mark or a thousands separator; {FIX}", quote(cell)))
    }
}
