//! The n × n form of the Gaussian system.

use faer::Mat;

use super::{add_product, column_panels};
use crate::Result;
use crate::design::{Matrix, Rows};
use crate::memory::require_memory;
use crate::threads::{self, Watch};

const TILE_COLUMNS: usize = 256;

/// The lower triangle of `Z·Zᵀ`, where `Z` has the given columns, standardised, and rows times `row_factors`.
pub(crate) fn row_products(
    matrix: &Matrix,
    columns: &[usize],
    standardise: impl Fn(usize) -> (f64, f64) + Sync,
    row_factors: &[f64],
    watch: &Watch,
) -> Result<Mat<f64>> {
    let rows = matrix.rows();
    require_memory([3, rows, rows], format_args!("summing the products of {rows} rows"), "use fewer rows")?;
    let sum = |slots: std::ops::Range<usize>| {
        let mut products = Mat::zeros(rows, rows);
        let mut tile = Mat::zeros(rows, TILE_COLUMNS.min(slots.len()));
        for chunk in columns[slots].chunks(TILE_COLUMNS) {
            watch.check()?;
            matrix.select(chunk.iter().copied(), &standardise).write(
                Rows::Range(0, rows),
                Some(row_factors),
                &mut tile,
            );
            let tile = tile.get(.., ..chunk.len());
            threads::map(rows * rows * chunk.len() / 32, column_panels(products.as_mut(), 48), |(panel, out)| {
                let below = tile.get(panel.start.., ..);
                add_product(out.get_mut(panel.start.., ..), 1.0, below, tile.get(panel, ..).transpose());
            });
        }
        Ok(products)
    };
    // Few rows make too few panels for the threads, and cheap copies of the sum.
    let leaf = if rows <= 400 { 8 * TILE_COLUMNS } else { columns.len() };
    threads::reduce(0..columns.len(), (leaf, TILE_COLUMNS), &sum, &|first, second| Ok(first? + second?))
}
