//! The lasting form of fits and posteriors, which `docs/saved-models.md` describes.
//!
//! Every later release must read it, so it is never derived from a type: `saved_as!` spells out each
//! name, and a type that gains, loses or renames a field does not compile until its form says what becomes of that.
//! Reading checks all that later questions rely on.

mod fit;
mod priors;
mod values;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A value with a lasting form.
pub trait Saved: Sized {
    /// Writes that form.
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;

    /// Reads it, and refuses one whose parts disagree.
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;
}

/// For `#[serde(with = "saved")]`.
pub fn serialize<T: Saved, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.write(serializer)
}

/// For `#[serde(with = "saved")]`.
pub fn deserialize<'de, T: Saved, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::read(deserializer)
}

/// Serialises as the lasting form.
pub struct Writing<'a, T>(pub &'a T);

impl<T: Saved> Serialize for Writing<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write(serializer)
    }
}

/// Deserialises from the lasting form.
pub struct Reading<T>(pub T);

impl<'de, T: Saved> Deserialize<'de> for Reading<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::read(deserializer).map(Self)
    }
}

/// What is wrong with a value that was read.
pub type Checked<T = ()> = Result<T, String>;

/// The `fault`, unless the condition holds.
pub fn require(holds: bool, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// Refuses any of the named lists that does not have the `expected` length.
pub(crate) fn lengths<const N: usize>(expected: usize, lists: [(&str, usize); N]) -> Checked {
    let odd = lists.into_iter().find(|(_, length)| *length != expected);
    odd.map_or(Ok(()), |(name, length)| Err(format!("`{name}` has {length} entries where {expected} are needed")))
}

/// Refuses a position that is not that of one of `count` columns.
pub(crate) fn positions(name: &str, mut all: impl Iterator<Item = usize>, count: usize) -> Checked {
    let beyond = all.find(|&column| column >= count);
    beyond.map_or(Ok(()), |column| Err(format!("`{name}` refers to column {column}, but there are {count}")))
}

/// Implements `Saved` from the saved name of each field or variant.
///
/// Fields `without` a saved form are read as their defaults. `then` checks or completes what was read.
#[macro_export]
#[doc(hidden)]
macro_rules! saved_as {
    (struct $type:ty { $($name:literal => $field:ident: $kind:ty),* $(,)? }
     $(without { $($unsaved:ident: $unsaved_kind:ty),* })? $(then $check:expr)?) => {
        $crate::saved_as!(@form $type, [$($check)?], struct Form {
            $(#[serde(rename = $name, with = "saved")] $field: $kind,)*
            $($(#[serde(skip)] #[allow(dead_code)] $unsaved: $unsaved_kind,)*)?
        });
    };
    (enum $type:ty {
        $($name:literal => $variant:ident $(($only:ty))? $({ $($key:literal => $field:ident: $kind:ty),* $(,)? })?),* $(,)?
    } $(then $check:expr)?) => {
        $crate::saved_as!(@form $type, [$($check)?], enum Form {
            $(#[serde(rename = $name)] $variant
                $((#[serde(with = "saved")] $only))?
                $({ $(#[serde(rename = $key, with = "saved")] $field: $kind),* })?,)*
        });
    };
    (@form $type:ty, [$($check:expr)?], $($form:tt)*) => {
        const _: () = {
            use ::std::result::Result;
            use $crate::saved;

            type Remote = $type;

            #[derive(::serde::Serialize, ::serde::Deserialize)]
            #[serde(remote = "Remote", deny_unknown_fields, expecting = "a part of a saved model")]
            $($form)*

            impl saved::Saved for $type {
                fn write<S: ::serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    Form::serialize(self, serializer)
                }

                fn read<'de, D: ::serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    Form::deserialize(deserializer)$(.and_then(|read| $check(read).map_err(::serde::de::Error::custom)))?
                }
            }
        };
    };
}
