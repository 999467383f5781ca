//! A progress bar on standard error.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressDrawTarget, ProgressStyle};
use riata_core::Observer;

/// Work that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);
const REDRAW: Duration = Duration::from_millis(100);

/// A bar on standard error, which appears once work has run for a moment and is rubbed out when this is dropped.
#[derive(Debug)]
pub struct ProgressBar {
    bar: indicatif::ProgressBar,
    /// Dropping the sender stops the thread that draws.
    drawing: Option<(Sender<()>, JoinHandle<()>)>,
}

impl ProgressBar {
    /// Starts a bar, if standard error is a terminal. It only spins until it hears how much there is to do.
    pub fn on_terminal(label: &str) -> Option<Self> {
        if !io::stderr().is_terminal() {
            return None;
        }
        let (bar, (stop, stopped)) = (indicatif::ProgressBar::hidden().with_prefix(label.to_owned()), mpsc::channel());
        let drawn = bar.clone();
        let draw = move || {
            let waited = |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            let mut is_running = waited(PATIENCE);
            while is_running {
                drawn.set_style(style(drawn.length().is_some_and(|total| total > 0)));
                if drawn.is_hidden() {
                    drawn.set_draw_target(ProgressDrawTarget::stderr());
                }
                drawn.tick();
                is_running = waited(REDRAW);
            }
        };
        Some(Self { bar, drawing: Some((stop, thread::Builder::new().spawn(draw).ok()?)) })
    }

    /// What moves the bar: give it to [`Model::observed`](crate::Model::observed). It passes what it hears on to `next`.
    pub fn observer(&self, next: Option<Arc<dyn Observer>>) -> Arc<dyn Observer> {
        Arc::new(Mover { bar: self.bar.clone(), next })
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.drawing.take() {
            drop(stop);
            // A bar that failed is no reason to lose the answer.
            let _ = thread.join();
        }
        self.bar.finish_and_clear();
        // Observers may outlive the bar.
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }
}

fn style(has_total: bool) -> ProgressStyle {
    let template =
        if has_total { "{prefix} [{bar:30}] {percent:>3}% {elapsed}" } else { "{prefix} {spinner} {elapsed}" };
    ProgressStyle::with_template(template).expect("a fixed template").progress_chars("# ").tick_chars(r"-\|/ ")
}

struct Mover {
    bar: indicatif::ProgressBar,
    next: Option<Arc<dyn Observer>>,
}

impl Observer for Mover {
    fn observe(&self, done: usize, total: usize) -> ControlFlow<()> {
        if total > 0 {
            self.bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
        } else if self.bar.length().is_some() {
            self.bar.unset_length();
        }
        self.next.as_ref().map_or(ControlFlow::Continue(()), |next| next.observe(done, total))
    }
}
