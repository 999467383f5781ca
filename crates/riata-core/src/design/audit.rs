//! The digest of a borrowed dense array, taken on the side by a pass that reads the array anyway.

use std::sync::Mutex;
use std::sync::PoisonError;

use super::Buffer;
use crate::kernels;

/// A pass shows the audit this many values at a time, so that they are still in the first-level cache for its own use.
pub(super) const AUDITED_VALUES: usize = 4096;

pub(crate) struct Audit {
    array: Buffer<f64>,
    /// The digest so far, and how many values it covers.
    progress: Mutex<(u64, usize)>,
}

impl Audit {
    pub(super) fn new(array: Buffer<f64>) -> Self {
        Self { array, progress: Mutex::default() }
    }

    /// Takes in pieces of the array that no other call covers. Pieces of anything else are passed over.
    pub(super) fn read<'a>(&self, pieces: impl Iterator<Item = &'a [f64]>) {
        let bounds = self.array.as_ptr_range();
        let (mut digest, mut count) = (0, 0);
        for piece in pieces.filter(|piece| bounds.contains(&piece.as_ptr())) {
            let position = (piece.as_ptr().addr() - bounds.start.addr()) / size_of::<u32>();
            digest = kernels::add_digests(digest, kernels::digest(bytemuck::cast_slice(piece), position));
            count += piece.len();
        }
        let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        *progress = (kernels::add_digests(progress.0, digest), progress.1 + count);
    }

    /// The array's digest, from a pass of its own if no other covered it.
    pub fn finish(self) -> u64 {
        let (digest, count) = self.progress.into_inner().unwrap_or_else(PoisonError::into_inner);
        if count == self.array.len() { digest } else { self.array.digest() }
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
