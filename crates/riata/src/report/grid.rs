//! Text in aligned columns.

use std::fmt;

use unicode_width::UnicodeWidthStr;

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
            let cells: Vec<String> = row.iter().zip(&widths).zip(self.alignment.chars()).map(pad).collect();
            cells.join("  ").trim_end().to_owned()
        };
        formatter.write_str(&self.rows.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
