//! A progress bar on standard error.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use riata_core::Observer;

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);
const CELLS: usize = 30;

/// Draws what it hears, and passes it on. It rubs itself out when dropped.
pub(super) struct ProgressBar {
    next: Option<Arc<dyn Observer>>,
    started: Instant,
    is_drawn: AtomicBool,
}

impl ProgressBar {
    /// A bar in front of `next`, if standard error is a terminal.
    pub fn on_terminal(next: Option<Arc<dyn Observer>>) -> Option<Arc<dyn Observer>> {
        io::stderr()
            .is_terminal()
            .then(|| Arc::new(Self { next, started: Instant::now(), is_drawn: false.into() }) as _)
    }
}

impl Observer for ProgressBar {
    fn observe(&self, done: usize, total: usize) -> ControlFlow<()> {
        if total > 0 && self.started.elapsed() >= PATIENCE {
            self.is_drawn.store(true, Relaxed);
            show(&line(done, total, self.started.elapsed()));
        }
        self.next.as_ref().map_or(ControlFlow::Continue(()), |next| next.observe(done, total))
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if self.is_drawn.load(Relaxed) {
            show(&" ".repeat(line(0, 1, self.started.elapsed()).len()));
        }
    }
}

fn line(done: usize, total: usize, elapsed: Duration) -> String {
    let share = (done as f64 / total as f64).min(1.0);
    let filled = "#".repeat((share * CELLS as f64) as usize);
    format!("posterior [{filled:CELLS$}] {:3.0}% {} s", (100.0 * share).floor(), elapsed.as_secs())
}

fn show(line: &str) {
    // A terminal that has gone is no reason to lose the answer.
    let _ = io::stderr().write_all(format!("\r{line}\r").as_bytes());
}
