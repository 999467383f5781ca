//! Where a user finds a table's rows.

/// The rows' places in their file.
#[derive(Clone, Debug, Default)]
pub(super) struct Places {
    /// The (row, line) pairs from which rows follow on consecutive lines; none unless the file has lines.
    pub line_starts: Vec<(usize, usize)>,
    /// Whether those lines are a spreadsheet's rows.
    pub in_sheet: bool,
    /// How many rows come before the first, in a file without lines.
    pub rows_before: usize,
}

impl Places {
    pub fn locate(&self, row: usize) -> String {
        match line_of(&self.line_starts, row) {
            Some(line) if self.in_sheet => format!("row {line}"),
            Some(line) => format!("line {line}"),
            None => format!("row {} (counting from 0)", self.rows_before + row),
        }
    }

    /// Notes that `row`, the last so far, is on `line`.
    #[cfg(feature = "csv")]
    pub fn push(&mut self, row: usize, line: usize) {
        if self.line_starts.last().is_none_or(|&(first, start)| start + (row - first) != line) {
            self.line_starts.push((row, line));
        }
    }

    /// Adds the places of rows that follow the first `rows`.
    #[cfg(feature = "csv")]
    pub fn append(&mut self, later: &Self, rows: usize) {
        later.line_starts.iter().for_each(|&(row, line)| self.push(rows + row, line));
        self.in_sheet = later.in_sheet;
    }
}

/// The line on which a row starts, if its table came from a file.
pub(crate) fn line_of(line_starts: &[(usize, usize)], row: usize) -> Option<usize> {
    let (first, line) = line_starts[..line_starts.partition_point(|&(first, _)| first <= row)].last()?;
    Some(line + (row - first))
}
