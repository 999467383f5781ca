//! Results as bytes, which is how Python pickles them.

use riata_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Answer;

/// The layout of the bytes is that of this version's types.
const VERSION: &str = concat!("riata ", env!("CARGO_PKG_VERSION"));

/// A result that can pass between processes that run the same version. Any rows that it shares stay behind.
pub trait Portable: Answer + Serialize + DeserializeOwned {
    /// What the result is called.
    const KIND: &str;

    /// Whether the parts of a result that was read agree with each other.
    fn is_sound(&self) -> bool {
        true
    }

    /// A compact and exact form, in which infinities and NaN survive.
    fn to_bytes(&self) -> Vec<u8> {
        postcard::to_extend(self, stamp(Self::KIND)).expect("every part of a result has a known length")
    }

    /// The reverse of [`Self::to_bytes`].
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let read = bytes.strip_prefix(&*stamp(Self::KIND)).and_then(|bytes| postcard::from_bytes::<Self>(bytes).ok());
        read.filter(Self::is_sound).ok_or_else(|| {
            Error::Data(format!("this {} is damaged, or was not made by {VERSION}; compute it again", Self::KIND))
        })
    }
}

fn stamp(kind: &str) -> Vec<u8> {
    format!("{VERSION} {kind}\n").into_bytes()
}
