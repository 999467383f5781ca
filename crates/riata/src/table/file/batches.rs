//! What Parquet and Arrow IPC share: record batches as pieces.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use riata_core::{Error, Result};

use super::{Pass, Pick, Piece, Pieces, STREAM_INSTEAD, check_expansion, piece_rows, unreadable};
use crate::table::arrow::{Memory, field_column};
use crate::table::spelling::is_exact;
use crate::table::{Column, Labels, Places, Values};

/// Columns that are mostly zero shrink a great deal, so these formats get more room than text.
const HARMLESS_NUMBERS: u64 = 2_000_000_000;

pub(super) fn names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

pub(super) fn positions(picks: &[Pick]) -> Vec<usize> {
    picks.iter().map(|pick| pick.position).collect()
}

/// Fails if a file of `size` bytes has too many cells to hold, at eight bytes each.
pub(super) fn check_cells(size: u64, rows: usize, picks: usize, pass: Pass) -> Result<()> {
    let bytes = (rows as u64).saturating_mul(8 * picks.max(1) as u64);
    if pass == Pass::Held { check_expansion(size, bytes, HARMLESS_NUMBERS, STREAM_INSTEAD) } else { Ok(()) }
}

/// Calls a decoder, which may panic on a damaged file.
pub(super) fn guarded<T, E: std::fmt::Display>(decode: impl FnOnce() -> std::result::Result<T, E>) -> Result<T> {
    let damaged = |_| Error::Data("the file is damaged; write it again".into());
    catch_unwind(AssertUnwindSafe(decode)).map_err(damaged)?.map_err(unreadable)
}

/// The pieces of a batch of the picked columns.
pub(super) fn pieces(batch: Result<RecordBatch>, picks: &[Pick], rows_before: usize) -> Pieces<'_> {
    let batch = match batch {
        Ok(batch) => batch,
        Err(error) => return Box::new(std::iter::once(Err(error))),
    };
    let size = piece_rows(picks.len());
    Box::new((0..batch.num_rows()).step_by(size).map(move |start| {
        let slice = batch.slice(start, size.min(batch.num_rows() - start));
        let columns =
            slice.schema_ref().fields().iter().zip(slice.columns()).zip(picks).map(|((field, array), pick)| {
                let column = field_column(field, &[array.as_ref()], Memory::Immutable);
                match column.as_numbers() {
                    Some(numbers)
                        if pick.as_text && numbers.iter().all(|&number| number.is_nan() || is_exact(number)) =>
                    {
                        Column(Values::Labels(Labels::of_numbers(numbers)))
                    }
                    _ => column,
                }
            });
        let places = Places { rows_before: rows_before + start, ..Places::default() };
        Ok(Piece { rows: slice.num_rows(), columns: columns.collect(), places, ..Piece::default() })
    }))
}

/// How many rows come before each of the parts with these `counts`.
pub(super) fn rows_before(counts: &[usize]) -> Vec<usize> {
    counts.iter().scan(0usize, |sum, &count| Some(std::mem::replace(sum, sum.saturating_add(count)))).collect()
}
