//! Text in aligned columns.

use std::cell::Cell;
use std::fmt;

use unicode_width::UnicodeWidthStr;

thread_local! {
    static IN_CELLS: Cell<bool> = const { Cell::new(false) };
}

/// The text that `write` makes, but with a tab and an `l` or `r` before each cell of its grids in place of padding.
pub(super) fn in_cells(write: impl FnOnce() -> String) -> String {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_CELLS.set(self.0);
        }
    }
    let _restore = Restore(IN_CELLS.replace(true));
    write()
}

/// A table of printable cells.
pub(crate) struct Grid {
    /// `l` or `r` for each column.
    alignment: String,
    rows: Vec<Vec<String>>,
}

impl Grid {
    pub fn new<'a>(alignment: &str, header: impl IntoIterator<Item = &'a str>) -> Self {
        Self { alignment: alignment.into(), rows: vec![header.into_iter().map(String::from).collect()] }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| self.rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max();
        let widths: Vec<usize> = (0..self.alignment.len()).map(|column| width(column).unwrap_or(0)).collect();
        let pad = |((cell, width), side): ((&String, &usize), char)| {
            let padding = " ".repeat(width - cell.width());
            if side == 'l' { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        };
        let line = |row: &Vec<String>| {
            if IN_CELLS.get() {
                return row.iter().zip(self.alignment.chars()).map(|(cell, side)| format!("\t{side}{cell}")).collect();
            }
            let cells: Vec<String> = row.iter().zip(&widths).zip(self.alignment.chars()).map(pad).collect();
            cells.join("  ").trim_end().to_owned()
        };
        formatter.write_str(&self.rows.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
