//! Tables, formulas and encodings, through the public interface.

#[cfg(feature = "arrow")]
mod arrow;
#[cfg(feature = "csv")]
mod csv;
mod formulas;
#[cfg(feature = "csv")]
mod frames;
#[cfg(feature = "csv")]
mod new_tables;
#[cfg(feature = "csv")]
mod parts;

use riata::Result;
use riata::formula::{Frame, Roles};
use riata::table::Table;
use riata_core::Design;

fn frame(formula: &str, table: &Table) -> Result<Frame> {
    Frame::new(&formula.parse()?, table, &Roles::default())
}

#[cfg(feature = "csv")]
fn read(text: &str) -> Table {
    Table::from_csv(text.as_bytes(), &Default::default()).unwrap()
}

fn columns(design: &Design) -> Vec<Vec<f64>> {
    (0..design.columns()).map(|column| design.column(column)).collect()
}

/// Each column as `name: value value …`, with `?` for a missing label.
#[cfg(any(feature = "arrow", feature = "csv"))]
fn contents(table: &Table) -> Vec<String> {
    let describe = |name| {
        let column = table.column(name).unwrap();
        let cell = |row| match column.as_numbers() {
            Some(numbers) => f64::to_string(&numbers[row]),
            None => column.label(row).unwrap_or("?").to_owned(),
        };
        format!("{name}: {}", (0..table.rows()).map(cell).collect::<Vec<_>>().join(" "))
    };
    table.names().map(describe).collect()
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, fragments: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {fragments:?}") };
    let message = error.to_string();
    assert!(fragments.iter().all(|fragment| message.contains(fragment)), "{message:?} lacks one of {fragments:?}");
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    let close = actual.iter().zip(expected).all(|(a, e)| (a - e).abs() <= 1e-13 * e.abs().max(1.0));
    assert!(close && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}
