//! The thread pool, deterministic parallel loops, progress and cancellation.
//!
//! Callers split work by the data alone and results merge in a fixed order, so no answer depends on the thread count.

use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::design::Check;
use crate::{Error, Result};

const OBSERVER_INTERVAL: Duration = Duration::from_millis(50);
/// Multiply-adds below which waking another thread costs more than it saves.
const WORTH_SHARING: usize = 150_000;

/// Hears from long computations, on the thread that asked for them, about twenty times a second.
pub trait Observer: Send + Sync {
    /// `done` of `total` steps are finished; `total` may grow, and is zero until known. Breaking ends the call with
    /// [`Error::Interrupted`].
    fn observe(&self, done: usize, total: usize) -> ControlFlow<()>;
}

/// What a running job shares with the thread that waits for it.
#[derive(Default)]
pub(crate) struct Watch {
    cancelled: AtomicBool,
    done: AtomicUsize,
    total: AtomicUsize,
    /// A check of the data that waits for the first pass which can make it on the side.
    check: Mutex<Option<Check>>,
}

impl Watch {
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub fn defer(&self, check: Check) {
        *self.check.lock().unwrap_or_else(PoisonError::into_inner) = Some(check);
    }

    pub fn take_check(&self) -> Option<Check> {
        self.check.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub fn expect(&self, steps: usize) {
        self.total.fetch_add(steps, Relaxed);
    }

    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps, Relaxed);
        self.check()
    }
}

struct Pool {
    threads: usize,
    /// The process that started the threads: a forked child has none of them.
    started: Option<(u32, Arc<ThreadPool>)>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { threads: 0, started: None });

/// Sets how many threads later calls use. Zero, the default, means `RAYON_NUM_THREADS` or else every core.
pub fn set_threads(threads: usize) {
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    pool.threads = threads;
    pool.retire();
}

impl Pool {
    fn retire(&mut self) {
        if let Some(inherited) = self.started.take().filter(|(owner, _)| *owner != std::process::id()) {
            // Dropping it would signal threads that do not exist here, through locks that they may have held.
            std::mem::forget(inherited);
        }
    }
}

fn pool() -> Result<Arc<ThreadPool>> {
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, threads)) = pool.started.as_ref().filter(|(owner, _)| *owner == std::process::id()) {
        return Ok(threads.clone());
    }
    pool.retire();
    let built = ThreadPoolBuilder::new().num_threads(pool.threads).build();
    let threads = Arc::new(built.map_err(no_threads)?);
    pool.started = Some((std::process::id(), threads.clone()));
    Ok(threads)
}

/// Runs `job` on riata's threads, so that parallel loops inside it, rayon's included, obey [`set_threads`] and
/// survive a `fork`.
pub fn on_threads<T: Send>(job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    pool()?.install(job)
}

/// As [`on_threads`], but stays on this thread when `work` multiply-adds are too few to share.
pub(crate) fn sized<T: Send>(work: usize, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if work < 4 * WORTH_SHARING { job() } else { on_threads(job) }
}

/// Runs a job of about `work` multiply-adds while this thread reports to the observer.
///
/// The job owns its inputs, so an interrupted call returns at once even from the middle of a factorisation.
pub(crate) fn observed<T: Send + 'static>(
    observer: Option<&dyn Observer>,
    work: usize,
    job: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
) -> Result<T> {
    let Some(observer) = observer.filter(|_| work >= 4 * WORTH_SHARING && !in_pool()) else {
        return sized(work, || job(&Watch::default()));
    };
    let pool = pool()?;
    wait(observer, job, |task| {
        pool.spawn(task);
        Ok(())
    })
}

/// As [`observed`], for a job that waits for passes over streamed rows. It runs outside the pool, which they may need.
pub(crate) fn observed_apart<T: Send + 'static>(
    observer: Option<&dyn Observer>,
    job: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
) -> Result<T> {
    let Some(observer) = observer else { return job(&Watch::default()) };
    wait(observer, job, |task| std::thread::Builder::new().spawn(task).map(drop).map_err(no_threads))
}

fn no_threads(cause: impl std::fmt::Display) -> Error {
    Error::Model(format!("cannot start threads: {cause}; use fewer"))
}

fn wait<T: Send + 'static>(
    observer: &dyn Observer,
    job: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
    spawn: impl FnOnce(Box<dyn FnOnce() + Send>) -> Result<()>,
) -> Result<T> {
    let watch = Arc::new(Watch::default());
    let (sender, receiver) = sync_channel(1);
    let shared = watch.clone();
    spawn(Box::new(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| job(&shared)))))))?;
    loop {
        match receiver.recv_timeout(OBSERVER_INTERVAL) {
            Ok(outcome) => return outcome.unwrap_or_else(|panic| resume_unwind(panic)),
            Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
            Err(RecvTimeoutError::Timeout) => {
                if observer.observe(watch.done.load(Relaxed), watch.total.load(Relaxed)).is_break() {
                    watch.cancelled.store(true, Relaxed);
                    return Err(Error::Interrupted);
                }
            }
        }
    }
}

fn in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

fn shares(work: usize) -> bool {
    work >= WORTH_SHARING && in_pool()
}

/// Maps tasks in order, in parallel if their `work` in all is worth it.
pub(crate) fn map<I: Send, T: Send>(
    work: usize,
    tasks: impl IntoIterator<Item = I>,
    task: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    if shares(work) {
        tasks.into_iter().collect::<Vec<_>>().into_par_iter().with_max_len(1).map(&task).collect()
    } else {
        tasks.into_iter().map(task).collect()
    }
}

/// Halves `range` down to at most `leaf` items, at multiples of `unit`, and merges the leaves' results up that tree.
pub(crate) fn reduce<T: Send>(
    range: Range<usize>,
    (leaf, unit): (usize, usize),
    task: &(impl Fn(Range<usize>) -> T + Sync),
    merge: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if range.len() <= leaf.max(unit) {
        return task(range);
    }
    let middle = range.start + range.len().div_ceil(2 * unit) * unit;
    let first = || reduce(range.start..middle, (leaf, unit), task, merge);
    let second = || reduce(middle..range.end, (leaf, unit), task, merge);
    let (first, second) = if in_pool() { rayon::join(first, second) } else { (first(), second()) };
    merge(first, second)
}

/// Consecutive pieces of `range`, each of at most `size` items.
pub(crate) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start.saturating_add(size)))
}
