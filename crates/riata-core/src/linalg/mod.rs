//! Factorisations of the Gaussian system, and small conveniences over faer.

use std::ops::Range;

use faer::MatMut;

use crate::threads::pieces;

/// Copies the lower triangle onto the upper.
pub(crate) fn mirror_lower(mut matrix: MatMut<'_, f64>) {
    const BLOCK: usize = 32;
    let size = matrix.nrows();
    for columns in pieces(0..size, BLOCK) {
        for i in columns.start..size {
            for j in columns.start..columns.end.min(i) {
                matrix[(j, i)] = matrix[(i, j)];
            }
        }
    }
}

/// Splits a matrix into panels of at most `width` columns, each with its range, for threads to fill.
pub(crate) fn column_panels(matrix: MatMut<'_, f64>, width: usize) -> Vec<(Range<usize>, MatMut<'_, f64>)> {
    let (mut panels, mut rest) = (Vec::new(), matrix);
    for columns in pieces(0..rest.ncols(), width) {
        let (panel, after) = rest.split_at_col_mut(columns.len());
        panels.push((columns, panel));
        rest = after;
    }
    panels
}
