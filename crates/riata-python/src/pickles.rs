//! Results as bytes, and back.

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use riata::{
    CoefficientTable, Evidence, Fit, Influence, Intervals, Loo, Portable, PosteriorTable, PriorPredictive, Profile,
    RatioTests, Separation, Vif,
};

use crate::answer::Answer;
use crate::calls::{DataError, exception};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(from_bytes, module)?)
}

/// How one kind of result is written and read.
struct Codec {
    kind: &'static str,
    write: fn(&Answer) -> Option<Vec<u8>>,
    read: fn(&[u8]) -> riata::Result<Answer>,
}

const fn codec<T: Portable>() -> Codec {
    Codec {
        kind: T::KIND,
        write: |answer| answer.get().ok().map(T::to_bytes),
        read: |bytes| T::from_bytes(bytes).map(|answer| Answer(Arc::new(answer))),
    }
}

const CODECS: &[Codec] = &[
    codec::<Fit>(),
    codec::<CoefficientTable>(),
    codec::<Evidence>(),
    codec::<Influence>(),
    codec::<Intervals>(),
    codec::<Loo>(),
    codec::<PosteriorTable>(),
    codec::<PriorPredictive>(),
    codec::<Profile>(),
    codec::<RatioTests>(),
    codec::<Separation>(),
    codec::<Vif>(),
];

/// The result's kind, and its bytes.
#[pyfunction]
fn to_bytes(answer: &Answer) -> PyResult<(&'static str, Vec<u8>)> {
    let written = CODECS.iter().find_map(|codec| Some((codec.kind, (codec.write)(answer)?)));
    written.ok_or_else(|| PyTypeError::new_err("this result cannot be pickled; keep its attributes, or `to_json()`"))
}

#[pyfunction]
fn from_bytes(kind: &str, data: &[u8]) -> PyResult<Answer> {
    let codec = CODECS.iter().find(|codec| codec.kind == kind);
    let codec =
        codec.ok_or_else(|| DataError::new_err("this result was not made by this version; compute it again"))?;
    (codec.read)(data).map_err(exception)
}
