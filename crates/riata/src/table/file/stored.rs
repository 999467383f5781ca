//! Random access, for the formats whose index is at their end.

use std::fs::File;
use std::io::{Cursor, Read, Seek};

use bytes::Bytes;
use riata_core::Result;

use super::Source;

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
