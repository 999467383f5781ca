//! Shared, read-only storage with no lifetime.

use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;

use crate::{kernels, threads};

/// A slice that is cheap to clone and keeps its owner alive.
pub struct Buffer<T> {
    owner: Arc<dyn AsRef<[T]> + Send + Sync>,
    may_change: bool,
}

impl<T> Buffer<T> {
    /// Memory of another library that nobody will change.
    pub fn shared(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self { owner: Arc::new(owner), may_change: false }
    }

    /// Memory that its owner might change between calls. A model then checks before each answer that it has not.
    pub fn borrowed(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self { owner: Arc::new(owner), may_change: true }
    }

    pub(super) fn may_change(&self) -> bool {
        self.may_change
    }
}

impl<T: Pod + Sync> Buffer<T> {
    /// A digest of the contents, or zero if they cannot change.
    pub(crate) fn digest(&self) -> u64 {
        if !self.may_change {
            return 0;
        }
        let words: &[u32] = bytemuck::cast_slice(self);
        let piece = |range: std::ops::Range<usize>| kernels::digest(&words[range.clone()], range.start);
        threads::reduce(0..words.len(), (1 << 20, 16), &piece, &kernels::add_digests)
    }
}

impl<T: Send + Sync + 'static> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self::shared(values)
    }
}

impl<T: Send + Sync + 'static> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        (*self.owner).as_ref()
    }
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self { owner: self.owner.clone(), may_change: self.may_change }
    }
}

impl<T> std::fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Buffer of {} values", self.len())
    }
}
