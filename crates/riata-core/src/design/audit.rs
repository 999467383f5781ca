//! The digest of a borrowed dense array, taken on the side by a pass that reads the array anyway.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::PoisonError;

use super::Buffer;
use crate::kernels;

pub(crate) struct Audit {
    array: Buffer<f64>,
    addresses: Range<usize>,
    /// The digest so far, and how many values it covers.
    progress: Mutex<(u64, usize)>,
}

impl Audit {
    pub(super) fn new(array: Buffer<f64>) -> Self {
        let bounds = array.as_ptr_range();
        Self { addresses: bounds.start.addr()..bounds.end.addr(), array, progress: Mutex::default() }
    }

    /// The array's digest, from a pass of its own if no other covered it.
    pub fn finish(self) -> u64 {
        let (digest, count) = self.progress.into_inner().unwrap_or_else(PoisonError::into_inner);
        if count == self.array.len() { digest } else { self.array.digest() }
    }
}

/// One task's share of an audit, if there is one. It is handed in when dropped.
pub(super) struct Reading<'a> {
    audit: Option<&'a Audit>,
    digest: u64,
    count: usize,
}

impl<'a> Reading<'a> {
    pub fn new(audit: Option<&'a Audit>) -> Self {
        Self { audit, digest: 0, count: 0 }
    }

    /// Takes in a piece of the array that no other call covers, with its digest at a position. `digest` is called for
    /// a piece of anything else too, which is then passed over.
    pub fn take(&mut self, piece: &[f64], digest: impl FnOnce(usize) -> u64) {
        let position = self.position(piece);
        let found = digest(position.unwrap_or(0));
        if position.is_some() {
            (self.digest, self.count) = (kernels::add_digests(self.digest, found), self.count + piece.len());
        }
    }

    pub fn read(&mut self, piece: &[f64]) {
        if self.position(piece).is_some() {
            self.take(piece, |position| kernels::digest(bytemuck::cast_slice(piece), position));
        }
    }

    fn position(&self, piece: &[f64]) -> Option<usize> {
        let bounds = self.audit?.addresses.clone();
        bounds.contains(&piece.as_ptr().addr()).then(|| (piece.as_ptr().addr() - bounds.start) / size_of::<u32>())
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        if let Some(audit) = self.audit {
            let mut progress = audit.progress.lock().unwrap_or_else(PoisonError::into_inner);
            *progress = (kernels::add_digests(progress.0, self.digest), progress.1 + self.count);
        }
    }
}

/// An audit that must find the digest which the model was built with.
pub(crate) struct Check {
    pub audit: Audit,
    pub expected: u64,
}

impl Check {
    pub fn verify(self) -> crate::Result<()> {
        unchanged(self.audit.finish() == self.expected)
    }
}

pub(crate) fn unchanged(holds: bool) -> crate::Result<()> {
    crate::error::ensure!(
        holds,
        Data,
        "an array was changed after the model was built from it; build the model again, or give it a copy"
    );
    Ok(())
}
