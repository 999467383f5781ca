//! Models from tables and arrays, against closed forms.

mod priors;
mod questions;
mod reports;

use riata::table::{Column, Table};
use riata::{Fit, FitOptions, Model, ModelOptions};

/// `y = 1 + 2·x + 3·[colour is red]` exactly, with `x` missing in row 2.
fn paints() -> Table {
    let x = [0.0, 1.0, f64::NAN, 3.0, 4.0, 6.0, 7.0, 9.0];
    let colour = ["blue", "red", "red", "blue", "red", "blue", "red", "blue"];
    let y = x.iter().zip(colour).map(|(x, colour)| 1.0 + 2.0 * x.max(0.0) + 3.0 * f64::from(colour == "red"));
    let y = Column::numbers(y.collect::<Vec<_>>());
    Table::new([("y", y), ("x", Column::numbers(x.to_vec())), ("colour", Column::text(colour))]).unwrap()
}

fn model(formula: &str, table: &Table) -> Model {
    Model::new(formula, table, &ModelOptions::default()).unwrap()
}

fn lasso(model: &Model, alpha: f64) -> Fit {
    model.fit(&FitOptions { alpha, ..FitOptions::default() }).unwrap()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    let agrees = |(a, e): (&f64, &f64)| (a - e).abs() < 1e-6 || (a.is_nan() && e.is_nan());
    assert!(actual.len() == expected.len() && actual.iter().zip(expected).all(agrees), "{actual:?} ≠ {expected:?}");
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: riata::Result<T>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
