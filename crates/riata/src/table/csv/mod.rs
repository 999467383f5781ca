//! Tables from delimited text, as people and spreadsheets save it.

mod body;
pub(super) mod chunks;
mod decoding;
mod layout;
mod marks;
mod number;
mod plain;
mod records;
mod settle;

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use riata_core::Result;

use self::body::Body;
use self::chunks::{CHUNK_BYTES, Chunk, Chunks, LONGEST_RECORD, count_lines, too_long};
use self::decoding::{decoded, encoding_of};
use self::layout::{FEWEST_SAMPLE_RECORDS, Layout};
pub use self::number::DecimalMark;
use self::records::Records;
pub(super) use self::settle::Evidence;
use self::settle::Judge;
use super::ReadOptions;
use super::file::{Contents, Encoded, Parts, Pass, Pick, Piece, Pieces, Source, piece_rows, read_more};

const HEAD_BYTES: usize = 1 << 17;
/// A chunk of a very wide file has this many bytes for each column, so as to hold more than a row or two.
const CHUNK_BYTES_PER_COLUMN: usize = 256;

pub(super) struct Csv {
    source: Source,
    encoding: &'static Encoding,
    body: Arc<Body>,
    judge: Judge,
    expected_rows: usize,
}

impl Csv {
    /// `in_sheet` says that the text stands for a spreadsheet, with a line for each row.
    pub fn new(source: Source, options: &ReadOptions, in_sheet: bool) -> Result<Self> {
        let encoding = encoding_of(&source, options.encoding.as_deref())?;
        let head = head(&source, encoding)?;
        let head = head.text()?;
        let (layout, sample) = Layout::find(head, options, in_sheet)?;
        let body = Body::new(layout, options, &sample);
        let row_bytes = head.len().div_ceil(count_lines(head.as_bytes()) + 1);
        let expected_rows = if source.is_gzipped() { 0 } else { source.size() as usize / row_bytes / 16 * 17 };
        Ok(Self { judge: Judge::new(&body, &sample), source, encoding, body: body.into(), expected_rows })
    }
}

/// Whole lines from the start, enough to show the layout.
fn head(source: &Source, encoding: &'static Encoding) -> Result<Chunk> {
    let (mut reader, mut head) = (decoded(source, encoding, Pass::Held)?, Vec::new());
    loop {
        let more = HEAD_BYTES.max(head.len());
        if read_more(&mut reader, &mut head, more)? {
            return Ok(Chunk { bytes: head, first_line: 1, is_last: false });
        }
        if count_lines(&head) > FEWEST_SAMPLE_RECORDS || head.len() > LONGEST_RECORD {
            // A CR at the very end may be half of a CRLF.
            let end = memchr::memrchr2(b'\n', b'\r', head.strip_suffix(b"\r").unwrap_or(&head));
            head.truncate(end.ok_or_else(|| too_long(1))? + 1);
            return Ok(Chunk { bytes: head, first_line: 1, is_last: false });
        }
    }
}

impl Contents for Csv {
    fn names(&self) -> &[String] {
        &self.body.layout.names
    }

    fn parts(&self, _picks: &[Pick], pass: Pass) -> Result<Parts> {
        let (body, encoding, layout) = (self.body.clone(), self.encoding, &self.body.layout);
        let mut reader = decoded(&self.source, encoding, pass)?;
        read_more(&mut reader, &mut Vec::new(), layout.body_start)?;
        let size = (CHUNK_BYTES_PER_COLUMN * layout.width).clamp(CHUNK_BYTES, LONGEST_RECORD);
        let chunks = Chunks::new(reader, layout.body_line, size, Some(layout.delimiter));
        Ok(Box::new(chunks.map(move |chunk| Ok(Box::new(Text { chunk: chunk?, body: body.clone(), encoding }) as _))))
    }

    fn expected_rows(&self) -> usize {
        self.expected_rows
    }

    fn settle(&self, piece: &mut Piece, picks: &[Pick], pass: Pass) -> Result<()> {
        self.judge.settle(piece, picks, pass)
    }
}

struct Text {
    chunk: Chunk,
    body: Arc<Body>,
    encoding: &'static Encoding,
}

impl Text {
    fn records(&self) -> Result<Records<'_>> {
        let text = self.chunk.text()?;
        // The decoder has put this character for whatever it could not read.
        match Some(text).filter(|_| self.encoding != UTF_8).and_then(|text| text.find(char::REPLACEMENT_CHARACTER)) {
            Some(position) => Err(self.chunk.undecodable(position, self.encoding.name())),
            None => {
                let Body { layout, options, .. } = &*self.body;
                let records = Records::new(text, layout.delimiter, self.chunk.first_line);
                Ok(records.keeping(options.empty_rows.then_some(layout.width)))
            }
        }
    }
}

impl Encoded for Text {
    fn pieces<'a>(&'a self, picks: &'a [Pick]) -> Pieces<'a> {
        let mut records = match self.records() {
            Ok(records) => records.peekable(),
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        let mut some = Vec::new();
        Box::new(std::iter::from_fn(move || {
            records.peek()?;
            some.clear();
            let split = records
                .by_ref()
                .take(piece_rows(picks.len()))
                .try_for_each(|record| record.map(|record| some.push(record)));
            let ends_file = self.chunk.is_last && records.peek().is_none();
            Some(split.and_then(|()| self.body.read(&some, picks, ends_file)))
        }))
    }
}
