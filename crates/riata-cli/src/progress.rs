//! The running command's progress bar.

use std::cell::RefCell;

use riata::{Model, ProgressBar};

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

/// `model`, with its computations moving the bar.
pub fn watched(model: Model) -> Model {
    BAR.with_borrow(|bar| bar.iter().fold(model, |model, bar| model.observed(bar.observer(None))))
}
