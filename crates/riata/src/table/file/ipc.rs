//! Arrow IPC files (Feather) and streams, a record batch to a part.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::convert::fb_to_schema;
use arrow_ipc::reader::{FileDecoder, StreamDecoder};
use arrow_ipc::{Block, Message, MetadataVersion, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;
use flatbuffers::{ErrorTraceDetail, InvalidFlatbuffer};
use riata_core::Result;

use super::batches::{self, check_cells, check_unpacked, damaged, guarded};
use super::stored::Stored;
use super::{Contents, Encoded, Parts, Pass, Pick, Pieces, Reader, Source, read_more, unreadable};

const MARK: &[u8] = b"ARROW1";
/// It precedes the length of a message's header, except from old writers.
const CONTINUATION: [u8; 4] = [0xff; 4];

pub(super) fn open(source: Source) -> Result<Arc<dyn Contents>> {
    if source.head(6)? != MARK {
        let mut messages = Messages::new(source.reader(Pass::Held)?);
        messages.next_batch()?;
        let schema = messages.decoder.schema().ok_or_else(|| unreadable("it has no Arrow schema"))?;
        return Ok(Arc::new(Stream { source, names: batches::names(&schema) }));
    }
    let stored = Stored::new(&source)?;
    let footer = stored.footer(MARK)?;
    let footer = root_as_footer(&footer).map_err(|_| damaged())?;
    let schema = footer.schema().filter(|schema| schema.endianness().equals_to_target_endianness());
    let schema = guarded(|| schema.map(fb_to_schema).ok_or("it has no Arrow schema in this machine's byte order"))?;
    let [dictionaries, blocks] = [footer.dictionaries(), footer.recordBatches()]
        .map(|blocks| Vec::from_iter(blocks.into_iter().flatten().copied()));
    let batch_rows = blocks.iter().map(|block| rows_of(&stored, block)).collect::<Result<_>>()?;
    let (names, version) = (batches::names(&schema), footer.version());
    Ok(Arc::new(Feather { stored, names, schema: schema.into(), version, dictionaries, blocks, batch_rows }))
}

/// The header of the message that `bytes` start with.
fn header(bytes: &[u8]) -> Result<Message<'_>> {
    root_as_message(bytes.strip_prefix(&CONTINUATION).unwrap_or(bytes).get(4..).unwrap_or_default())
        .map_err(|_| damaged())
}

/// Polars long wrote a header's counts of text buffers at an odd place, which Arrow in Rust refuses and in C++ does not.
/// This adds an aligned copy to the header of such a `message`, and returns where its body then starts.
fn realign(message: &mut Vec<u8>, body_start: usize) -> Option<usize> {
    let header = message.get(..body_start)?.strip_prefix(&CONTINUATION)?.get(4..)?;
    let Err(InvalidFlatbuffer::Unaligned { position, error_trace, .. }) = root_as_message(header) else { return None };
    let ErrorTraceDetail::TableField { field_name, position: field } = error_trace.as_ref().first()? else {
        return None;
    };
    let list = header.get(position.checked_sub(4)?..).filter(|_| *field_name == "variadicBufferCounts")?;
    let copy = [&[0; 4], list.get(..4 + 8 * u32::from_le_bytes(*list.first_chunk()?) as usize)?].concat();
    let (offset, length) = ((header.len() + 4 - field) as u32, (header.len() + copy.len()) as u32);
    message.get_mut(8 + field..12 + field)?.copy_from_slice(&offset.to_le_bytes());
    message[4..8].copy_from_slice(&length.to_le_bytes());
    message.splice(body_start..body_start, copy);
    Some(8 + length as usize)
}

/// The length of a batch, from its header alone.
fn rows_of(stored: &Stored, block: &Block) -> Result<usize> {
    let mut bytes = stored.read(block.offset() as u64, block.metaDataLength() as u64)?;
    realign(&mut bytes, block.metaDataLength() as usize);
    let batch = header(&bytes)?.header_as_record_batch().ok_or_else(damaged)?;
    let first_column = batch.nodes().into_iter().flatten().next();
    let rows = usize::try_from(batch.length()).ok();
    rows.filter(|_| first_column.is_none_or(|column| column.length() == batch.length())).ok_or_else(damaged)
}

/// Arrow allocates whatever a compressed buffer says that it unpacks to. `message` has its body from `body_start`.
fn check_buffers(message: &[u8], body_start: usize) -> Result<()> {
    let (header, body) = (header(message)?, message.get(body_start..).unwrap_or_default());
    let batch = header.header_as_record_batch().or_else(|| header.header_as_dictionary_batch()?.data());
    let buffers = batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
    let starts = buffers.into_iter().flatten().filter(|buffer| buffer.length() != 0).map(|buffer| buffer.offset());
    let claim = |start: i64| u64::try_from(i64::from_le_bytes(*body.get(start as usize..)?.first_chunk()?)).ok();
    check_unpacked(starts.filter_map(claim).fold(0, u64::saturating_add))
}

/// A message, and its lengths once it is aligned.
fn read_block(stored: &Stored, block: &Block) -> Result<(Block, Buffer)> {
    let length = (block.metaDataLength() as u64).saturating_add(block.bodyLength() as u64);
    let (mut bytes, body_start) = (stored.read(block.offset() as u64, length)?, block.metaDataLength() as usize);
    let body_start = realign(&mut bytes, body_start).unwrap_or(body_start);
    check_buffers(&bytes, body_start)?;
    Ok((Block::new(block.offset(), body_start as i32, block.bodyLength()), Buffer::from_vec(bytes)))
}

struct Feather {
    stored: Stored,
    names: Vec<String>,
    schema: SchemaRef,
    version: MetadataVersion,
    dictionaries: Vec<Block>,
    blocks: Vec<Block>,
    batch_rows: Vec<usize>,
}

impl Contents for Feather {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn parts(&self, picks: &[Pick], pass: Pass) -> Result<Parts> {
        check_cells(self.stored.size(), self.expected_rows(), picks.len(), pass)?;
        let mut decoder =
            FileDecoder::new(self.schema.clone(), self.version).with_projection(batches::positions(picks));
        for block in &self.dictionaries {
            let (block, bytes) = read_block(&self.stored, block)?;
            guarded(|| decoder.read_dictionary(&block, &bytes))?;
        }
        let (stored, decoder) = (self.stored.clone(), Arc::new(decoder));
        let starts = self.blocks.clone().into_iter().zip(batches::rows_before(&self.batch_rows));
        Ok(Box::new(starts.map(move |(block, rows_before)| {
            Ok(Box::new(Unread { stored: stored.clone(), decoder: decoder.clone(), block, rows_before }) as _)
        })))
    }

    fn expected_rows(&self) -> usize {
        self.batch_rows.iter().copied().fold(0, usize::saturating_add)
    }
}

struct Unread {
    stored: Stored,
    decoder: Arc<FileDecoder>,
    block: Block,
    rows_before: usize,
}

impl Encoded for Unread {
    fn pieces<'a>(&'a self, picks: &'a [Pick]) -> Pieces<'a> {
        let decode = |(block, bytes)| guarded(|| self.decoder.read_record_batch(&block, &bytes))?.ok_or_else(damaged);
        batches::pieces(read_block(&self.stored, &self.block).and_then(decode), picks, self.rows_before)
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

/// The decoder is fed a message at a time, since Arrow's `StreamReader` allocates whatever a damaged header asks for.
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
            let bytes = self.next_message()?;
            if bytes.is_empty() {
                return self.decoder.finish().map(|()| None).map_err(unreadable);
            }
            self.block = Buffer::from_vec(bytes);
        }
    }

    /// As much of the next message as there is.
    fn next_message(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut has_ended = read_more(&mut self.reader, &mut bytes, 4)?;
        if bytes == CONTINUATION {
            has_ended = read_more(&mut self.reader, &mut bytes, 4)?;
        }
        let length = bytes.last_chunk().map_or(0, |length| u32::from_le_bytes(*length));
        if has_ended || length == 0 || read_more(&mut self.reader, &mut bytes, length as usize)? {
            return Ok(bytes);
        }
        realign(&mut bytes, 8 + length as usize);
        let (body_start, body_length) = (bytes.len(), header(&bytes)?.bodyLength());
        read_more(&mut self.reader, &mut bytes, body_length as usize)?;
        check_buffers(&bytes, body_start).map(|()| bytes)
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
