//! Random access, for the formats whose index is at their end.

use std::fs::File;
use std::io::{Cursor, Read, Seek};

use bytes::Bytes;
use riata_core::Result;

use super::Source;
#[cfg(any(feature = "ipc", feature = "parquet"))]
use super::{batches::damaged, unreadable};

pub(super) trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

/// A file, or all bytes of a stream or of a gzipped file.
#[derive(Clone)]
pub(super) struct Stored {
    source: Source,
    bytes: Option<Bytes>,
}

/// One reader's own way in: handles that share a position cannot serve several threads.
pub(super) enum Handle {
    File(File),
    Memory(Bytes),
}

impl Stored {
    pub fn new(source: &Source) -> Result<Self> {
        let is_in_place = source.is_file() && !source.is_gzipped();
        let bytes = if is_in_place { None } else { Some(source.head(usize::MAX)?.into()) };
        Ok(Self { source: source.clone(), bytes })
    }

    pub fn size(&self) -> u64 {
        self.source.size()
    }

    pub fn handle(&self) -> Result<Handle> {
        self.bytes.clone().map_or_else(|| self.source.file().map(Handle::File), |bytes| Ok(Handle::Memory(bytes)))
    }

    pub fn reader(&self) -> Result<Box<dyn Seekable>> {
        Ok(match self.handle()? {
            Handle::File(file) => Box::new(std::io::BufReader::new(file)),
            Handle::Memory(bytes) => Box::new(Cursor::new(bytes)),
        })
    }
}

#[cfg(any(feature = "ipc", feature = "parquet"))]
impl Stored {
    /// The size once it is gunzipped.
    pub fn length(&self) -> u64 {
        self.bytes.as_ref().map_or_else(|| self.size(), |bytes| bytes.len() as u64)
    }

    /// The `count` bytes from `start`, which the file's own index has named.
    pub fn read(&self, start: u64, count: u64) -> Result<Vec<u8>> {
        if start.saturating_add(count) > self.length() {
            return Err(damaged());
        }
        let (mut reader, mut bytes) = (self.reader()?, Vec::new());
        bytes.try_reserve_exact(count as usize).map_err(unreadable)?;
        reader
            .seek(std::io::SeekFrom::Start(start))
            .and_then(|_| reader.take(count).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        Ok(bytes)
    }

    /// The index at the end, which its length and the format's `mark` follow.
    pub fn footer(&self, mark: &[u8]) -> Result<Vec<u8>> {
        let closing = 4 + mark.len() as u64;
        let end = self.length().checked_sub(closing).ok_or_else(damaged)?;
        let trailer = self.read(end, closing)?;
        let (length, _) = trailer.split_first_chunk().filter(|(_, rest)| *rest == mark).ok_or_else(damaged)?;
        let length = u32::from_le_bytes(*length).into();
        self.read(end.checked_sub(length).ok_or_else(damaged)?, length)
    }
}
