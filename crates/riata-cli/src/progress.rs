//! The running command's progress bar.

use std::cell::RefCell;
use std::sync::Arc;

use riata::{Observer, ProgressBar};

thread_local! {
    static BAR: RefCell<Option<ProgressBar>> = const { RefCell::new(None) };
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Runs `job` under a bar, if there is a `label` for one and standard error is a terminal.
pub fn during<T>(label: Option<&str>, job: impl FnOnce() -> T) -> T {
    BAR.set(label.and_then(ProgressBar::on_terminal));
    let outcome = job();
    BAR.set(None);
    WARNINGS.take().iter().for_each(|warning| crate::tell("warning", warning));
    outcome
}

/// Keeps a warning until the bar is gone.
pub fn warn(warning: String) {
    WARNINGS.with_borrow_mut(|warnings| warnings.push(warning));
}

/// What moves the bar, if there is one.
pub fn observer() -> Option<Arc<dyn Observer>> {
    BAR.with_borrow(|bar| bar.as_ref().map(|bar| bar.observer(None)))
}
