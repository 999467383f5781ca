//! The thread pool, deterministic parallel loops, progress and cancellation.
//!
//! Callers split work by the data alone and results merge in a fixed order, so no answer depends on the thread count.

use std::cell::OnceCell;
use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::design::Check;
use crate::error::ensure;
use crate::{Error, Result};

const MOST_THREADS: usize = 4096;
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

/// One process's threads, once they are started.
struct Pool {
    process: u32,
    started: Mutex<Option<Arc<ThreadPool>>>,
}

static THREADS: AtomicUsize = AtomicUsize::new(0);
/// A forked child has none of its parent's threads, and one of them may have held any lock. So the way to the pool has
/// no lock, and the parent's pool is neither touched nor dropped.
static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());

/// Sets how many threads later calls use. Zero, the default, means `RAYON_NUM_THREADS` or else every core.
pub fn set_threads(threads: usize) {
    THREADS.store(threads, Relaxed);
    *started() = None;
}

fn started() -> MutexGuard<'static, Option<Arc<ThreadPool>>> {
    loop {
        let (known, process) = (POOL.load(Acquire), std::process::id());
        // SAFETY: the pointer is null or comes from `Box::into_raw`, and is never freed or written through.
        if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process == process) {
            return pool.started.lock().unwrap_or_else(PoisonError::into_inner);
        }
        let own = Box::into_raw(Box::new(Pool { process, started: Mutex::default() }));
        // If another thread was first, its pool serves as well.
        let _ = POOL.compare_exchange(known, own, AcqRel, Acquire);
    }
}

fn pool() -> Result<Arc<ThreadPool>> {
    let mut started = started();
    if let Some(threads) = &*started {
        return Ok(threads.clone());
    }
    let wanted = THREADS.load(Relaxed);
    ensure!(
        wanted <= MOST_THREADS,
        Model,
        "{wanted} threads are over the limit of {MOST_THREADS}; use about one a core"
    );
    let built = ThreadPoolBuilder::new().num_threads(wanted).build().map_err(no_threads)?;
    Ok(started.insert(built.into()).clone())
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
    wait(observer, job, |task, _| {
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
    wait(observer, job, |task, caller| {
        let task = move || {
            CALLER.with(|known| drop(known.set(caller)));
            task();
        };
        std::thread::Builder::new().spawn(task).map(drop).map_err(no_threads)
    })
}

type Errand = Box<dyn FnOnce() + Send>;
/// The way to a thread that waits for a job. `None` says that the job is done.
type Caller = Sender<Option<Errand>>;

thread_local! {
    static CALLER: OnceCell<Caller> = const { OnceCell::new() };
}

/// Runs `errand` on the thread that asked the question which this one is answering. A pass uses it to call into a
/// language whose signals and settings belong to that thread, and whose code must not outlive the question.
pub fn on_caller<T: Send + 'static>(errand: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let Some(caller) = CALLER.with(|caller| caller.get().cloned()) else { return errand() };
    let (sender, receiver) = channel();
    // A caller that has left drops the errand, and the sender with it.
    drop(caller.send(Some(Box::new(move || drop(sender.send(errand()))))));
    receiver.recv().unwrap_or(Err(Error::Interrupted))
}

fn no_threads(cause: impl std::fmt::Display) -> Error {
    Error::Model(format!("cannot start threads: {cause}; use fewer"))
}

fn wait<T: Send + 'static>(
    observer: &dyn Observer,
    job: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
    spawn: impl FnOnce(Errand, Caller) -> Result<()>,
) -> Result<T> {
    let watch = Arc::new(Watch::default());
    let ((sender, outcome), (caller, errands)) = (channel(), channel());
    let (shared, done) = (watch.clone(), caller.clone());
    let task = move || {
        drop(sender.send(catch_unwind(AssertUnwindSafe(|| job(&shared)))));
        drop(done.send(None));
    };
    spawn(Box::new(task), caller)?;
    loop {
        match errands.recv_timeout(OBSERVER_INTERVAL) {
            Ok(Some(errand)) => errand(),
            Ok(None) => return outcome.recv().expect("it was sent first").unwrap_or_else(|panic| resume_unwind(panic)),
            Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if observer.observe(watch.done.load(Relaxed), watch.total.load(Relaxed)).is_break() {
            watch.cancelled.store(true, Relaxed);
            return Err(Error::Interrupted);
        }
    }
}

fn in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

/// How many tasks of this job may run at once.
pub(crate) fn count() -> usize {
    if in_pool() { rayon::current_num_threads() } else { 1 }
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
