//! The running command's progress bar.

use std::cell::RefCell;
use std::sync::Arc;

use riata::{Observer, ProgressBar};

thread_local! {
    static BAR: RefCell<Option<ProgressBar>> = const { RefCell::new(None) };
}

/// Runs `job` under a bar, if there is a `label` for one and standard error is a terminal.
pub fn during<T>(label: Option<&str>, job: impl FnOnce() -> T) -> T {
    BAR.set(label.and_then(ProgressBar::on_terminal));
    let outcome = job();
    BAR.set(None);
    outcome
}

/// What moves the bar, if there is one.
pub fn observer() -> Option<Arc<dyn Observer>> {
    BAR.with_borrow(|bar| bar.as_ref().map(|bar| bar.observer(None)))
}
