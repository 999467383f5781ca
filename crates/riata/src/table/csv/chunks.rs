//! Cuts a stream of text into chunks of whole records.

use memchr::{memchr, memchr_iter, memchr2};
use riata_core::{Error, Result};

use super::records::{Records, closing_quote, opens_cell};
use crate::table::file::{Reader, read_more};

pub(in crate::table) const CHUNK_BYTES: usize = 1 << 22;
pub(super) const LONGEST_RECORD: usize = 64_000_000;
/// Read beyond a chunk's size, to find the end of its last record.
const SLACK_BYTES: usize = 1 << 14;

pub(in crate::table) struct Chunk {
    pub bytes: Vec<u8>,
    pub first_line: usize,
    pub is_last: bool,
}

impl Chunk {
    pub fn text(&self) -> Result<&str> {
        simdutf8::compat::from_utf8(&self.bytes).map_err(|error| self.undecodable(error.valid_up_to(), "UTF-8"))
    }

    pub fn undecodable(&self, position: usize, encoding: &str) -> Error {
        Error::Data(format!(
            "line {} is not {encoding} text; save the file as CSV in UTF-8, or set `encoding` (for example to \
             `windows-1252`)",
            self.first_line + count_lines(&self.bytes[..position])
        ))
    }
}

pub(in crate::table) struct Chunks {
    /// `None` after the end or an error.
    reader: Option<Reader>,
    /// What was read beyond the last chunk.
    rest: Vec<u8>,
    line: usize,
    size: usize,
    /// `None` if quotes mean nothing.
    delimiter: Option<u8>,
}

impl Chunks {
    /// Chunks of at least `size` bytes, of text that starts on `line`.
    pub fn new(reader: Reader, line: usize, size: usize, delimiter: Option<u8>) -> Self {
        Self { reader: Some(reader), rest: Vec::new(), line, size, delimiter }
    }

    fn cut(&mut self, mut reader: Reader) -> Result<Chunk> {
        let (first_line, mut slack) = (self.line, SLACK_BYTES);
        let mut bytes = Vec::with_capacity(self.size + 2 * slack);
        bytes.append(&mut self.rest);
        loop {
            let lacking = (self.size + slack).saturating_sub(bytes.len());
            if read_more(&mut reader, &mut bytes, lacking)? {
                return Ok(Chunk { bytes, first_line, is_last: true });
            }
            if let Some(end) = self.end_of_chunk(&bytes) {
                self.rest = bytes.split_off(end);
                self.line += count_lines(&bytes);
                self.reader = Some(reader);
                return Ok(Chunk { bytes, first_line, is_last: false });
            }
            if slack >= LONGEST_RECORD {
                return Err(self.endless(&bytes));
            }
            slack = LONGEST_RECORD.min(4 * slack);
        }
    }

    /// The position after the first line end beyond the chunk's size that is not inside quotes, if more follows.
    fn end_of_chunk(&self, bytes: &[u8]) -> Option<usize> {
        let line_end = |from: usize| Some(from + memchr2(b'\n', b'\r', bytes.get(from..)?)?);
        let (mut at, mut end) = (0, line_end(self.size)?);
        while let Some(delimiter) = self.delimiter
            && let Some(found) = memchr(b'"', &bytes[at..end])
        {
            let quote = at + found;
            at = 1 + if opens_cell(&bytes[..quote], delimiter) { closing_quote(bytes, quote)? } else { quote };
            if at > end {
                end = line_end(at)?;
            }
        }
        Some(end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 }).filter(|&end| end < bytes.len())
    }

    fn endless(&self, bytes: &[u8]) -> Error {
        let text = String::from_utf8_lossy(bytes);
        let unclosed =
            self.delimiter.and_then(|delimiter| Records::new(&text, delimiter, self.line).find_map(Result::err));
        unclosed.unwrap_or_else(|| too_long(self.line + count_lines(bytes)))
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.reader.take().map(|reader| self.cut(reader))
    }
}

pub(super) fn too_long(line: usize) -> Error {
    Error::Data(format!("line {line} is longer than {} MB; give each row a line", LONGEST_RECORD / 1_000_000))
}

/// The number of LF, CRLF and CR.
pub(super) fn count_lines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
        + memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count()
}
