//! The bytes of a file or a stream, gunzipped, as often as they can be had.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use flate2::read::MultiGzDecoder;
use riata_core::{Error, Result};

pub(in crate::table) type Reader = Box<dyn Read + Send>;

/// A compressed file that is read whole may grow to this many times its size, or to a size that is harmless anyway.
const MOST_EXPANSION: u64 = 200;
pub(in crate::table) const HARMLESS_TEXT: u64 = 256_000_000;
pub(in crate::table) const STREAM_INSTEAD: &str = "read it in parts, with `--stream` or `stream=True`";

/// Fails if `packed` bytes grow to so many `unpacked` ones that they could exhaust the memory unawares.
pub(in crate::table) fn check_expansion(packed: u64, unpacked: u64, harmless: u64, advice: &str) -> Result<()> {
    if unpacked <= harmless.max(packed.saturating_mul(MOST_EXPANSION)) {
        return Ok(());
    }
    Err(Error::Data(format!(
        "the file's {packed} bytes unpack to {} MB or more, but one that is read whole may grow only to {} MB or \
         {MOST_EXPANSION} times its size; {advice}",
        unpacked / 1_000_000,
        harmless / 1_000_000
    )))
}

pub(in crate::table) fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::Data(format!("the file cannot be read: {error}"))
}

/// Appends up to `count` bytes, and says whether the end came first.
pub(in crate::table) fn read_more(reader: &mut impl Read, bytes: &mut Vec<u8>, count: usize) -> Result<bool> {
    reader.take(count as u64).read_to_end(bytes).map(|read| read < count).map_err(from_io)
}

fn from_io(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(unreadable)
}

/// What becomes of the bytes of one pass.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::table) enum Pass {
    /// They are all held, so their number is limited and a stream keeps them for another pass.
    Held,
    Streamed,
}

#[derive(Clone)]
pub(in crate::table) struct Source {
    place: Place,
    is_gzipped: bool,
}

#[derive(Clone)]
enum Place {
    File(PathBuf, Stamp),
    Stream(Arc<Mutex<Tape>>),
}

/// A file's size and time of change.
type Stamp = (u64, Option<SystemTime>);

/// A stream, and what was kept of it.
struct Tape {
    kept: Vec<u8>,
    /// `None` once all is kept.
    rest: Option<Reader>,
    is_spent: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(unreadable)?;
        if !file.metadata().map_err(unreadable)?.is_file() {
            return Self::stream(Box::new(file));
        }
        Self::at(Place::File(std::path::absolute(path).map_err(unreadable)?, stamp(&file)?))
    }

    pub fn stream(reader: Reader) -> Result<Self> {
        Self::at(Place::Stream(Mutex::new(Tape { kept: Vec::new(), rest: Some(reader), is_spent: false }).into()))
    }

    pub fn memory(bytes: Vec<u8>) -> Result<Self> {
        Self::at(Place::Stream(Mutex::new(Tape { kept: bytes, rest: None, is_spent: false }).into()))
    }

    fn at(place: Place) -> Result<Self> {
        let raw = Self { place, is_gzipped: false };
        Ok(Self { is_gzipped: raw.head(2)? == [0x1f, 0x8b], ..raw })
    }

    pub fn is_file(&self) -> bool {
        matches!(self.place, Place::File(..))
    }

    pub fn is_gzipped(&self) -> bool {
        self.is_gzipped
    }

    /// The bytes of a file as stored, or those of a stream so far.
    pub fn size(&self) -> u64 {
        match &self.place {
            Place::File(_, (size, _)) => *size,
            Place::Stream(tape) => lock(tape).kept.len() as u64,
        }
    }

    /// Up to `count` bytes from the start.
    pub fn head(&self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        read_more(&mut self.reader(Pass::Held)?, &mut bytes, count)?;
        Ok(bytes)
    }

    /// Fails now, rather than after parsing, if the start unpacks suspiciously far and the rest passes the limit.
    pub fn check_size(&self) -> Result<()> {
        const PROBED_BYTES: u64 = 1 << 16;
        if !self.is_gzipped {
            return Ok(());
        }
        let raw = Self { is_gzipped: false, ..self.clone() }.reader(Pass::Held)?;
        let mut start = MultiGzDecoder::new(raw.take(PROBED_BYTES));
        if io::copy(&mut start.by_ref().take(PROBED_BYTES * MOST_EXPANSION), &mut io::sink()).ok()
            == Some(PROBED_BYTES * MOST_EXPANSION)
        {
            io::copy(&mut self.reader(Pass::Held)?, &mut io::sink()).map_err(from_io)?;
        }
        Ok(())
    }

    /// A new handle on the file as stored.
    pub fn file(&self) -> Result<File> {
        let Place::File(path, expected) = &self.place else { return Err(unreadable("it is a stream")) };
        let file = File::open(path).map_err(unreadable)?;
        if stamp(&file)? != *expected {
            return Err(Error::Data("the file has changed since it was opened; start again".into()));
        }
        Ok(file)
    }

    pub fn reader(&self, pass: Pass) -> Result<Reader> {
        let raw: Reader = match &self.place {
            Place::File(..) => Box::new(self.file()?),
            Place::Stream(tape) => {
                let mut locked = lock(tape);
                if locked.is_spent {
                    return Err(Error::Data("a stream can be read only once; save it to a file first".into()));
                }
                locked.is_spent = pass == Pass::Streamed && locked.rest.is_some();
                Box::new(Playback { tape: tape.clone(), position: 0, pass })
            }
        };
        Ok(match (self.is_gzipped, pass) {
            (false, _) => raw,
            (true, Pass::Streamed) => Box::new(MultiGzDecoder::new(raw)),
            (true, Pass::Held) => Box::new(Limited { text: MultiGzDecoder::new(raw), count: 0, source: self.clone() }),
        })
    }
}

fn stamp(file: &File) -> Result<Stamp> {
    file.metadata().map(|metadata| (metadata.len(), metadata.modified().ok())).map_err(unreadable)
}

fn lock(tape: &Mutex<Tape>) -> MutexGuard<'_, Tape> {
    tape.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Playback {
    tape: Arc<Mutex<Tape>>,
    position: usize,
    pass: Pass,
}

impl Read for Playback {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Tape { kept, rest, .. } = &mut *lock(&self.tape);
        let count = match rest {
            Some(reader) if self.position >= kept.len() => {
                let count = reader.read(buffer)?;
                if self.pass == Pass::Held {
                    kept.extend_from_slice(&buffer[..count]);
                    rest.take_if(|_| count == 0 && !buffer.is_empty());
                }
                count
            }
            _ => (&kept[self.position..]).read(buffer)?,
        };
        self.position += count;
        Ok(count)
    }
}

struct Limited {
    text: MultiGzDecoder<Reader>,
    count: u64,
    source: Source,
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        self.count += count as u64;
        check_expansion(self.source.size(), self.count, HARMLESS_TEXT, STREAM_INSTEAD).map_err(io::Error::other)?;
        Ok(count)
    }
}
