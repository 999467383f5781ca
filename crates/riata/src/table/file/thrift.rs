//! A walk over Thrift's compact protocol, in which Parquet writes its footer and page headers.
//!
//! The Parquet library allocates for any count or size that these claim, so they are looked at first.

use std::io::{self, ErrorKind, Read};

/// Parquet's structures are nested half as deep.
const DEEPEST: usize = 20;

/// Reads one structure to its end, and shows `visit` each integer in it, with the field numbers that lead there.
pub(super) fn walk(input: &mut impl Read, visit: &mut impl FnMut(&[i64], i64)) -> io::Result<()> {
    Walk { input, visit, fields: Vec::new() }.value(STRUCTURE, 0)
}

const STRUCTURE: u8 = 12;

struct Walk<'a, R, V> {
    input: &'a mut R,
    visit: &'a mut V,
    fields: Vec<i64>,
}

impl<R: Read, V: FnMut(&[i64], i64)> Walk<'_, R, V> {
    fn value(&mut self, kind: u8, depth: usize) -> io::Result<()> {
        match kind {
            _ if depth > DEEPEST => Err(ErrorKind::InvalidData.into()),
            // A byte, or a flag in a list.
            1..=3 => self.byte().map(drop),
            4..=6 => self.signed().map(|number| (self.visit)(&self.fields, number)),
            7 => self.skip(8),
            8 => self.unsigned().and_then(|length| self.skip(length)),
            9 | 10 => {
                let head = self.byte()?;
                let count = if head >> 4 == 15 { self.unsigned()? } else { u64::from(head >> 4) };
                (0..count).try_for_each(|_| self.value(head & 15, depth + 1))
            }
            11 => {
                let count = self.unsigned()?;
                let kinds = if count > 0 { self.byte()? } else { 0 };
                (0..count).flat_map(|_| [kinds >> 4, kinds & 15]).try_for_each(|kind| self.value(kind, depth + 1))
            }
            STRUCTURE => self.structure(depth),
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }

    fn structure(&mut self, depth: usize) -> io::Result<()> {
        let mut field = 0i64;
        loop {
            let head = self.byte()?;
            field = match head >> 4 {
                _ if head == 0 => return Ok(()),
                0 => self.signed()?,
                step => field.wrapping_add(step.into()),
            };
            // A flag's value is its kind.
            if !matches!(head & 15, 1 | 2) {
                self.fields.push(field);
                self.value(head & 15, depth + 1)?;
                self.fields.pop();
            }
        }
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.input.read_exact(&mut byte).map(|()| byte[0])
    }

    fn unsigned(&mut self) -> io::Result<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Ok(number);
            }
        }
        Err(ErrorKind::InvalidData.into())
    }

    fn signed(&mut self) -> io::Result<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn skip(&mut self, length: u64) -> io::Result<()> {
        let skipped = io::copy(&mut self.input.by_ref().take(length), &mut io::sink())?;
        if skipped == length { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
    }
}
