//! Calls into riata: without the GIL, stopped by Ctrl-C, and with its errors as exceptions.

use std::ffi::CString;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use pyo3::create_exception;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;
use riata::{Error, Observer, Warning, WarningKind, Word};

create_exception!(riata, DataError, PyValueError, "The data cannot be used as given.");
create_exception!(riata, ModelError, PyValueError, "The settings are out of range, or do not suit the model.");
create_exception!(riata, ConvergenceError, PyRuntimeError, "A solver missed its tolerance.");
create_exception!(riata, RankWarning, PyUserWarning, "The columns are exactly dependent.");
create_exception!(riata, SeparationWarning, PyUserWarning, "Some coefficients have no finite estimate.");
create_exception!(riata, SamplingWarning, PyUserWarning, "The draws cannot be trusted.");

/// Issues a warning from the line that called the package's method.
pub fn warn(py: Python<'_>, warning: Warning) -> PyResult<()> {
    let category = match warning.kind {
        WarningKind::Rank => py.get_type::<RankWarning>(),
        WarningKind::Separation => py.get_type::<SeparationWarning>(),
        WarningKind::Sampling => py.get_type::<SamplingWarning>(),
    };
    PyErr::warn(py, &category, &CString::new(warning.message)?, 2)
}

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Data(message) => DataError::new_err(message),
        Error::Model(message) => ModelError::new_err(message),
        Error::Convergence(message) => ConvergenceError::new_err(message),
        Error::Interrupted => Python::attach(PyErr::take).unwrap_or_else(|| PyKeyboardInterrupt::new_err(())),
    }
}

/// Runs `job` while other Python threads go on.
pub fn detached<T: Send>(py: Python<'_>, job: impl FnOnce() -> riata::Result<T> + Send) -> PyResult<T> {
    py.detach(job).map_err(exception)
}

/// The same for a job that has no observer. Ctrl-C returns at once, and sets the flag that tells the job to stop.
pub fn interruptible<T: Send + 'static>(
    py: Python<'_>,
    job: impl FnOnce(Arc<AtomicBool>) -> riata::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (stop, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), sync_channel(1));
    let flag = stop.clone();
    let thread = std::thread::Builder::new().spawn(move || drop(sender.send(job(flag))))?;
    detached(py, move || {
        loop {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(thread.join().expect_err("it sent nothing"))
                }
                Err(RecvTimeoutError::Timeout) if Signals.observe(0, 0).is_break() => {
                    stop.store(true, Ordering::Relaxed);
                    return Err(Error::Interrupted);
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    })
}

/// [`interruptible`] for a job on so many `cells` that it is worth a thread, and otherwise [`detached`].
pub fn sized<T: Send + 'static>(
    py: Python<'_>,
    cells: usize,
    job: impl FnOnce() -> riata::Result<T> + Send + 'static,
) -> PyResult<T> {
    if cells < 1 << 20 { detached(py, job) } else { interruptible(py, |_| job()) }
}

/// The meaning of an option's word.
pub fn word<W: Word>(text: &str) -> PyResult<W> {
    W::from_word(text).map_err(exception)
}

/// Runs Python's signal handlers. What one raises stays with the calling thread until [`exception`] takes it.
pub struct Signals;

impl Observer for Signals {
    fn observe(&self, _done: usize, _total: usize) -> ControlFlow<()> {
        let is_quiet =
            |py: Python<'_>| !PyErr::occurred(py) && py.check_signals().map_err(|raised| raised.restore(py)).is_ok();
        if Python::try_attach(is_quiet) == Some(true) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
