//! Splits text into records, and a record into cells.

use std::borrow::Cow;

use memchr::{memchr, memchr2_iter, memchr3};
use riata_core::{Error, Result};
use unicode_normalization::UnicodeNormalization;

/// One row's text, without its line end. Quoted cells may span lines.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub text: &'a str,
    pub line: usize,
}

/// The records of a text that are not blank.
#[derive(Clone)]
pub(super) struct Records<'a> {
    rest: &'a str,
    line: usize,
    delimiter: u8,
    /// A blank record with this many cells is kept.
    kept_width: Option<usize>,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8, line: usize) -> Self {
        Self { rest: text, line, delimiter, kept_width: None }
    }

    /// With the blank records that have at least `width` cells too.
    pub fn keeping(self, width: Option<usize>) -> Self {
        Self { kept_width: width, ..self }
    }

    /// How many bytes are left, and the line on which they start.
    pub fn remainder(&self) -> (usize, usize) {
        (self.rest.len(), self.line)
    }

    fn split_off_record(&mut self) -> Result<Record<'a>> {
        let bytes = self.rest.as_bytes();
        let line = self.line;
        let mut end = 0;
        loop {
            end = memchr3(b'\n', b'\r', b'"', &bytes[end..]).map_or(bytes.len(), |found| end + found);
            if bytes.get(end) != Some(&b'"') {
                break;
            }
            end = if opens_cell(&bytes[..end], self.delimiter) { self.skip_quoted(end)? } else { end + 1 };
        }
        let (text, rest) = self.rest.split_at(end);
        self.rest = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or_default();
        self.line += 1;
        Ok(Record { text, line })
    }

    /// The position after the quoted cell that opens at `open`, whose line ends are counted.
    fn skip_quoted(&mut self, open: usize) -> Result<usize> {
        let bytes = self.rest.as_bytes();
        if let Some(close) = near_closing_quote(bytes, open) {
            return Ok(close + 1);
        }
        if let Some(close) = closing_quote(bytes, open) {
            let inside = &bytes[open..=close];
            let breaks = memchr2_iter(b'\n', b'\r', inside).filter(|&at| !inside[at..].starts_with(b"\r\n")).count();
            let after = bytes.get(skip_padding(bytes, close + 1, self.delimiter));
            // Otherwise a stray quote has swallowed the rows up to the next one.
            if breaks == 0 || after.is_none_or(|byte| [self.delimiter, b'\n', b'\r'].contains(byte)) {
                self.line += breaks;
                return Ok(close + 1);
            }
        }
        self.rest = "";
        Err(Error::Data(format!("line {} opens a quoted cell that is never closed; add or remove a `\"`", self.line)))
    }

    fn is_blank(&self, text: &str) -> bool {
        // A lone `""` is how a file of one column writes a missing value.
        text != "\"\""
            && text.chars().all(|c| c == char::from(self.delimiter) || c == '"' || is_invisible(c))
            && self.kept_width.is_none_or(|width| text.split(char::from(self.delimiter)).count() < width)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            match self.split_off_record() {
                Ok(record) if self.is_blank(record.text) => {}
                other => return Some(other),
            }
        }
        None
    }
}

/// The cells of a record, without padding or outer quotes. [`clean`] finishes those that are kept as text.
pub(super) struct Cells<'a> {
    /// `None` after the last cell.
    rest: Option<&'a str>,
    delimiter: u8,
}

impl<'a> Cells<'a> {
    pub fn new(record: Record<'a>, delimiter: u8) -> Self {
        Self { rest: Some(record.text), delimiter }
    }

    /// The text of the cells to come.
    pub fn rest(&self) -> Option<&'a str> {
        self.rest
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let rest = self.rest?;
        let bytes = rest.as_bytes();
        let start = skip_padding(bytes, 0, self.delimiter);
        let close = if bytes.get(start) == Some(&b'"') { closing_quote(bytes, start) } else { None };
        let from = close.unwrap_or(start);
        let end = bytes[from..].iter().position(|&byte| byte == self.delimiter).map_or(bytes.len(), |at| from + at);
        self.rest = rest.get(end + 1..);
        let cell = match close {
            Some(close) if skip_padding(bytes, close + 1, self.delimiter) == end => &rest[start + 1..close],
            _ => &rest[start..end],
        };
        Some(cell.trim_matches(is_invisible))
    }
}

/// One cell as [`Cells`] gives it.
#[inline]
pub(super) fn bare(cell: &str, delimiter: u8) -> &str {
    match cell.as_bytes() {
        [] => cell,
        [first, .., last] | [first @ last] if *first != b'"' && first.is_ascii_graphic() && last.is_ascii_graphic() => {
            cell
        }
        _ => Cells { rest: Some(cell), delimiter }.next().unwrap_or_default(),
    }
}

/// A cell as text in which whatever looks the same is the same.
pub(super) fn clean(cell: &str) -> Cow<'_, str> {
    if cell.is_ascii() && !cell.contains(['"', '\r']) {
        return cell.into();
    }
    cell.replace("\"\"", "\"").replace("\r\n", "\n").replace(['\u{a0}', '\u{202f}'], " ").nfc().collect()
}

/// Whether a quote after the bytes `before` starts a cell, and so is no ordinary character.
pub(super) fn opens_cell(before: &[u8], delimiter: u8) -> bool {
    let last = before.iter().rfind(|&&byte| !is_padding(byte, delimiter));
    last.is_none_or(|byte| [delimiter, b'\n', b'\r'].contains(byte))
}

/// The closing quote of a short cell with no quote or line end inside: the common case.
#[inline]
fn near_closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let next: &[u8; 16] = bytes[open + 1..].first_chunk()?;
    let stops = u128::from_le_bytes(next.map(|byte| u8::from((byte == b'"') | (byte == b'\n') | (byte == b'\r'))));
    let at = stops.trailing_zeros() as usize / 8;
    (*next.get(at)? == b'"' && *next.get(at + 1)? != b'"').then_some(open + 1 + at)
}

pub(super) fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    if let Some(close) = near_closing_quote(bytes, open) {
        return Some(close);
    }
    let mut at = open + 1;
    loop {
        at += memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn skip_padding(bytes: &[u8], from: usize, delimiter: u8) -> usize {
    from + bytes[from..].iter().take_while(|&&byte| is_padding(byte, delimiter)).count()
}

fn is_padding(byte: u8, delimiter: u8) -> bool {
    matches!(byte, b' ' | b'\t') && byte != delimiter
}

fn is_invisible(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\0' | '\u{1a}' | '\u{200b}' | '\u{feff}')
}
