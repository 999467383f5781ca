//! Arrow IPC files (Feather) and streams, a record batch to a part.

use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileReader, StreamDecoder, read_footer_length};
use arrow_ipc::{root_as_footer, root_as_message};
use riata_core::Result;

use super::batches::{self, check_cells, guarded};
use super::stored::Stored;
use super::{Contents, Encoded, Parts, Pass, Pick, Pieces, Reader, Source, read_more, unreadable};

/// The footer's length and the closing `ARROW1`.
const TRAILER_BYTES: usize = 10;
const BLOCK_BYTES: usize = 1 << 20;

pub(super) fn open(source: Source) -> Result<Arc<dyn Contents>> {
    if source.head(6)? != b"ARROW1" {
        let mut messages = Messages::new(source.reader(Pass::Held)?);
        messages.next_batch()?;
        let schema = messages.decoder.schema().ok_or_else(|| unreadable("it has no Arrow schema"))?;
        return Ok(Arc::new(Stream { source, names: batches::names(&schema) }));
    }
    let stored = Stored::new(&source)?;
    let mut reader = stored.reader()?;
    let batch_rows = guarded(|| batch_rows(&mut reader))?;
    let schema = guarded(|| FileReader::try_new(reader, None))?.schema();
    Ok(Arc::new(Feather { stored, names: batches::names(&schema), batch_rows }))
}

/// The length of each batch, from its header alone.
fn batch_rows(reader: &mut (impl Read + Seek)) -> std::result::Result<Vec<usize>, Box<dyn std::error::Error>> {
    let size = reader.seek(SeekFrom::End(0))?;
    let mut read = |at: u64, count: usize| -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        reader.seek(SeekFrom::Start(at))?;
        reader.by_ref().take(count as u64).read_to_end(&mut bytes).map(|_| bytes)
    };
    let end = size.saturating_sub(TRAILER_BYTES as u64);
    let length = read_footer_length(read(end, TRAILER_BYTES)?[..].try_into()?)?;
    let footer = read(end.saturating_sub(length as u64), length)?;
    let mut rows = Vec::new();
    for block in root_as_footer(&footer).map_err(|error| error.to_string())?.recordBatches().into_iter().flatten() {
        let header = read(block.offset() as u64, block.metaDataLength() as usize)?;
        // Its length comes first, after a marker that old writers left out.
        let message = header.strip_prefix(&[0xff; 4]).unwrap_or(&header).get(4..).unwrap_or_default();
        let batch = root_as_message(message).ok().and_then(|message| message.header_as_record_batch());
        let batch = batch.filter(|_| block.bodyLength() as u64 <= size).ok_or("a record batch is damaged")?;
        rows.push(batch.length() as usize);
    }
    Ok(rows)
}

struct Feather {
    stored: Stored,
    names: Vec<String>,
    batch_rows: Vec<usize>,
}

impl Contents for Feather {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn parts(&self, picks: &[Pick], pass: Pass) -> Result<Parts> {
        check_cells(self.stored.size(), self.expected_rows(), picks.len(), pass)?;
        let (stored, starts) = (self.stored.clone(), batches::rows_before(&self.batch_rows).into_iter().enumerate());
        let part = move |(index, rows_before)| Ok(Box::new(Unread { stored: stored.clone(), index, rows_before }) as _);
        Ok(Box::new(starts.map(part)))
    }

    fn expected_rows(&self) -> usize {
        self.batch_rows.iter().copied().fold(0, usize::saturating_add)
    }
}

struct Unread {
    stored: Stored,
    index: usize,
    rows_before: usize,
}

impl Encoded for Unread {
    fn pieces<'a>(&'a self, picks: &'a [Pick]) -> Pieces<'a> {
        let read = |reader| {
            let mut batches = FileReader::try_new(reader, Some(batches::positions(picks)))?;
            batches.set_index(self.index)?;
            batches.next().unwrap_or_else(|| Ok(RecordBatch::new_empty(batches.schema())))
        };
        batches::pieces(self.stored.reader().and_then(|reader| guarded(|| read(reader))), picks, self.rows_before)
    }
}

/// A stream has no index, so its batches are unpacked in turn.
struct Stream {
    source: Source,
    names: Vec<String>,
}

impl Contents for Stream {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn parts(&self, picks: &[Pick], pass: Pass) -> Result<Parts> {
        let (source, positions) = (self.source.clone(), batches::positions(picks));
        let (mut messages, mut rows) = (Some(Messages::new(source.reader(pass)?)), 0);
        Ok(Box::new(std::iter::from_fn(move || {
            let mut open = messages.take()?;
            Some(open.next_batch().transpose()?.and_then(|batch| {
                let rows_before = rows;
                rows += batch.num_rows();
                check_cells(source.size(), rows, positions.len(), pass)?;
                messages = Some(open);
                Ok(Box::new(Unpacked { batch: batch.project(&positions).map_err(unreadable)?, rows_before }) as _)
            }))
        })))
    }
}

/// The decoder is fed bytes as they come, since Arrow's `StreamReader` allocates whatever a damaged header asks for.
struct Messages {
    reader: Reader,
    decoder: StreamDecoder,
    block: Buffer,
}

impl Messages {
    fn new(reader: Reader) -> Self {
        Self { reader, decoder: StreamDecoder::new(), block: Buffer::default() }
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(batch) = guarded(|| self.decoder.decode(&mut self.block))? {
                return Ok(Some(batch));
            }
            let mut bytes = Vec::with_capacity(BLOCK_BYTES);
            read_more(&mut self.reader, &mut bytes, BLOCK_BYTES)?;
            if bytes.is_empty() {
                return self.decoder.finish().map(|()| None).map_err(unreadable);
            }
            self.block = Buffer::from_vec(bytes);
        }
    }
}

struct Unpacked {
    batch: RecordBatch,
    rows_before: usize,
}

impl Encoded for Unpacked {
    fn pieces<'a>(&'a self, picks: &'a [Pick]) -> Pieces<'a> {
        batches::pieces(Ok(self.batch.clone()), picks, self.rows_before)
    }
}
