//! What Parquet and Arrow IPC share: record batches as pieces.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowTemporalType, Date32Type, Date64Type, Int64Type, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType, TimestampSecondType, UInt64Type,
};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Schema, TimeUnit};
use riata_core::{Error, Result, require_memory};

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

pub(super) fn damaged() -> Error {
    unreadable("it is damaged or cut short; write it again")
}

/// Calls a decoder, which may panic on a damaged file. Such a panic, and no other, is kept off standard error.
pub(super) fn guarded<T, E: std::fmt::Display>(decode: impl FnOnce() -> std::result::Result<T, E>) -> Result<T> {
    thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                report(panic);
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    outcome.map_err(|_| damaged())?.map_err(unreadable)
}

/// Fails unless there is room for the `bytes` that a header says a page or a batch unpacks to.
pub(super) fn check_unpacked(bytes: u64) -> Result<()> {
    let way_out = "it may be damaged, so write it again, in smaller batches or pages";
    require_memory([(bytes / 8) as usize], format_args!("unpacking one part of the file"), way_out)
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
                if let Some(column) = pick.as_text.then(|| spelled(array)).flatten() {
                    return column;
                }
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

/// As text, the kinds of column that numbers cannot hold: long integers, which are often ids, and dates.
fn spelled(array: &dyn Array) -> Option<Column> {
    fn times<T: ArrowTemporalType>(array: &dyn Array, row: usize) -> Option<String>
    where
        i64: From<T::Native>,
    {
        let time = array.as_primitive::<T>().value_as_datetime(row)?;
        Some(match array.data_type() {
            DataType::Timestamp(_, None) => time.to_string(),
            DataType::Timestamp(..) => format!("{time} UTC"),
            _ => time.date().to_string(),
        })
    }
    let spell: fn(&dyn Array, usize) -> Option<String> = match array.data_type() {
        DataType::Int64 => |array, row| Some(array.as_primitive::<Int64Type>().value(row).to_string()),
        DataType::UInt64 => |array, row| Some(array.as_primitive::<UInt64Type>().value(row).to_string()),
        DataType::Date32 => times::<Date32Type>,
        DataType::Date64 => times::<Date64Type>,
        DataType::Timestamp(TimeUnit::Second, _) => times::<TimestampSecondType>,
        DataType::Timestamp(TimeUnit::Millisecond, _) => times::<TimestampMillisecondType>,
        DataType::Timestamp(TimeUnit::Microsecond, _) => times::<TimestampMicrosecondType>,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => times::<TimestampNanosecondType>,
        _ => return None,
    };
    let cells = Vec::from_iter((0..array.len()).map(|row| array.is_valid(row).then(|| spell(array, row)).flatten()));
    Some(Column::text(cells.iter().map(Option::as_deref)))
}

/// How many rows come before each of the parts with these `counts`.
pub(super) fn rows_before(counts: &[usize]) -> Vec<usize> {
    counts.iter().scan(0usize, |sum, &count| Some(std::mem::replace(sum, sum.saturating_add(count)))).collect()
}
