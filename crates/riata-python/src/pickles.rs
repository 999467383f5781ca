//! Results as bytes or files, and back.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use riata::{
    CoefficientTable, Comparison, Cv, Diagnostics, Evidence, Fit, Influence, Intervals, Lars, Loo, Path, Portable,
    Posterior, PosteriorTable, PriorPredictive, Profile, Pruned, Pruning, RatioTests, Report, SavedModel, Separation,
    Stability, Vif,
};

use crate::answer::{Answer, interruptible};
use crate::calls::{DataError, Signals, detached};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(save, module)?)?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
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
    Codec { read: |bytes| Posterior::from_bytes(bytes).map(stoppable), ..codec::<Posterior>() },
    codec::<CoefficientTable>(),
    codec::<Comparison>(),
    codec::<Cv>(),
    codec::<Diagnostics>(),
    codec::<Evidence>(),
    codec::<Influence>(),
    codec::<Intervals>(),
    codec::<Lars>(),
    codec::<Loo>(),
    codec::<Path>(),
    codec::<PosteriorTable>(),
    codec::<PriorPredictive>(),
    codec::<Profile>(),
    codec::<Pruning>(),
    Codec { write: |answer| answer.get::<Pruned>().ok().map(|pruned| pruned.to_bytes()), ..codec::<Pruning>() },
    codec::<RatioTests>(),
    codec::<Report>(),
    codec::<Separation>(),
    codec::<Stability>(),
    codec::<Vif>(),
];

/// The result's kind, and its bytes.
#[pyfunction]
fn to_bytes(py: Python<'_>, answer: &Answer) -> PyResult<(&'static str, Vec<u8>)> {
    let written = interruptible(py, || CODECS.iter().find_map(|codec| Some((codec.kind, (codec.write)(answer)?))))?;
    written.ok_or_else(|| PyTypeError::new_err("this result cannot be pickled; keep its attributes, or `to_json()`"))
}

#[pyfunction]
fn from_bytes(py: Python<'_>, kind: &str, data: &[u8]) -> PyResult<Answer> {
    let codec = CODECS.iter().find(|codec| codec.kind == kind);
    let codec =
        codec.ok_or_else(|| DataError::new_err("this result was not made by this version; compute it again"))?;
    detached(py, || (codec.read)(data))
}

/// Saves a fit or a posterior.
#[pyfunction]
fn save(py: Python<'_>, answer: &Answer, path: PathBuf) -> PyResult<()> {
    if let Ok(fit) = answer.get::<Fit>() {
        return detached(py, || fit.save(path));
    }
    let posterior = answer.get::<Posterior>()?;
    detached(py, || posterior.save(path))
}

/// Whether the file holds a fit, and what it holds.
#[pyfunction]
fn load(py: Python<'_>, path: PathBuf) -> PyResult<(bool, Answer)> {
    Ok(match detached(py, || riata::load(path))? {
        SavedModel::Fit(fit) => (true, Answer(Arc::new(fit))),
        SavedModel::Posterior(posterior) => (false, stoppable(*posterior)),
    })
}

/// A posterior whose computations Ctrl-C stops, as it does those of a model.
fn stoppable(posterior: Posterior) -> Answer {
    Answer(Arc::new(posterior.observed(Arc::new(Signals))))
}
