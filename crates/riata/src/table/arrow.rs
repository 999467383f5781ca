//! Tables from Arrow data, which is how pandas, Polars and pyarrow hand theirs over.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, DecimalType, Float16Type, Float32Type, Float64Type,
    Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, Field, Schema};
use foldhash::HashMap;
use rayon::prelude::*;
use riata_core::{Buffer, Error, Result, on_threads};

use super::labels::Dictionary;
use super::spelling::number_label;
use super::{Column, MISSING, Origin, Table, Values};

impl Table {
    /// The rows of `batches`, in order. A single batch's `Float64` columns without nulls are not copied.
    pub fn from_record_batches(batches: &[RecordBatch]) -> Result<Self> {
        let first = batches.first().ok_or_else(|| Error::Data("the table has no record batches".into()))?;
        convert(first.schema_ref(), batches, Memory::Immutable)
    }

    /// Everything that `reader` yields, such as a [`CStream`](super::CStream). It is read on this thread.
    ///
    /// Columns that need no copy become [`Buffer::borrowed`], because pandas changes exported memory in place.
    pub fn from_arrow_stream(reader: impl RecordBatchReader) -> Result<Self> {
        let schema = reader.schema();
        let batches: Vec<_> = reader
            .collect::<std::result::Result<_, _>>()
            .map_err(|error| Error::Data(format!("the Arrow stream cannot be read: {error}")))?;
        convert(&schema, &batches, Memory::Foreign)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Memory {
    Immutable,
    Foreign,
}

fn convert(schema: &Schema, batches: &[RecordBatch], memory: Memory) -> Result<Table> {
    if let Some(position) = batches.iter().position(|batch| batch.schema_ref().fields() != schema.fields()) {
        return Err(Error::Data(format!(
            "record batch {position} has other columns than the table; give all batches one schema"
        )));
    }
    let named_column = |(position, field): (usize, &std::sync::Arc<Field>)| {
        let chunks: Vec<&dyn Array> = batches.iter().map(|batch| batch.column(position).as_ref()).collect();
        (field.name().clone(), field_column(field, &chunks, memory))
    };
    on_threads(|| Table::new(schema.fields().par_iter().enumerate().map(named_column).collect::<Vec<_>>()))
}

pub(super) fn field_column(field: &Field, chunks: &[&dyn Array], memory: Memory) -> Column {
    let mut column = column(field.data_type(), chunks, memory);
    // The order of a Polars `Categorical`, unlike that of its `Enum`, is an accident of arrival.
    if let Values::Labels(labels) = &mut column.0
        && field.metadata().keys().any(|key| key.starts_with("_PL_CATEGORICAL"))
    {
        labels.origin = Origin::Text;
    }
    column
}

fn column(data_type: &DataType, chunks: &[&dyn Array], memory: Memory) -> Column {
    let rows = chunks.iter().map(|chunk| chunk.len()).sum();
    match data_type {
        DataType::Null => Column::numbers(vec![f64::NAN; rows]),
        DataType::Boolean => Column::booleans(chunks.iter().flat_map(|chunk| chunk.as_boolean())),
        DataType::Float64 if chunks.len() == 1 && chunks[0].null_count() == 0 => {
            let values = chunks[0].as_primitive::<Float64Type>().values().clone();
            Column::numbers(match memory {
                Memory::Immutable => Buffer::shared(values),
                Memory::Foreign => Buffer::borrowed(values),
            })
        }
        DataType::Float64 => numbers::<Float64Type>(chunks, |value| value),
        DataType::Float32 => numbers::<Float32Type>(chunks, f64::from),
        DataType::Float16 => numbers::<Float16Type>(chunks, f64::from),
        DataType::Int8 => numbers::<Int8Type>(chunks, f64::from),
        DataType::Int16 => numbers::<Int16Type>(chunks, f64::from),
        DataType::Int32 => numbers::<Int32Type>(chunks, f64::from),
        DataType::Int64 => numbers::<Int64Type>(chunks, |value| value as f64),
        DataType::UInt8 => numbers::<UInt8Type>(chunks, f64::from),
        DataType::UInt16 => numbers::<UInt16Type>(chunks, f64::from),
        DataType::UInt32 => numbers::<UInt32Type>(chunks, f64::from),
        DataType::UInt64 => numbers::<UInt64Type>(chunks, |value| value as f64),
        DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(chunks, *scale),
        DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(chunks, *scale),
        DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(chunks, *scale),
        DataType::Decimal256(_, scale) => decimals::<Decimal256Type>(chunks, *scale),
        DataType::Utf8View => viewed_text(chunks, rows),
        DataType::Utf8 | DataType::LargeUtf8 => {
            Column::text(chunks.iter().flat_map(|chunk| texts(*chunk).into_iter().flatten()))
        }
        DataType::Dictionary(_, values) => categorical(values, chunks, rows).unwrap_or_else(|| unusable(values, rows)),
        other => unusable(other, rows),
    }
}

fn unusable(data_type: &DataType, rows: usize) -> Column {
    let contents =
        if data_type.is_temporal() { "dates or times".into() } else { format!("values of type {data_type}") };
    Column::unusable(rows, format!("it holds {contents}; convert it to numbers or text"))
}

fn numbers<T: ArrowPrimitiveType>(chunks: &[&dyn Array], to_float: impl Fn(T::Native) -> f64) -> Column {
    let mut values = Vec::with_capacity(chunks.iter().map(|chunk| chunk.len()).sum());
    for chunk in chunks {
        values.extend(chunk.as_primitive::<T>().iter().map(|value| value.map_or(f64::NAN, &to_float)));
    }
    Column::numbers(values)
}

/// Goes through text, so that a decimal becomes the very float that it would in a CSV file.
fn decimals<T: DecimalType<Native: std::fmt::Display>>(chunks: &[&dyn Array], scale: i8) -> Column {
    numbers::<T>(chunks, |digits| format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN))
}

/// A short text is held whole in its view, which is far quicker to look up than its bytes.
fn viewed_text(chunks: &[&dyn Array], rows: usize) -> Column {
    const LONGEST_INLINE: u32 = 12;
    let (mut dictionary, mut known, mut codes) = (Dictionary::default(), HashMap::default(), Vec::with_capacity(rows));
    for chunk in chunks.iter().map(|chunk| chunk.as_string_view()) {
        codes.extend(chunk.views().iter().enumerate().map(|(row, &view)| {
            let mut code = || dictionary.code_unless_missing(chunk.value(row));
            match view as u32 {
                _ if chunk.is_null(row) => MISSING,
                ..=LONGEST_INLINE => *known.entry(view).or_insert_with(code),
                _ => code(),
            }
        }));
    }
    Column(Values::Labels(dictionary.into_labels(codes, Origin::Text)))
}

fn texts(array: &dyn Array) -> Option<Box<dyn Iterator<Item = Option<&str>> + '_>> {
    match array.data_type() {
        DataType::Utf8 => Some(Box::new(array.as_string::<i32>().iter())),
        DataType::LargeUtf8 => Some(Box::new(array.as_string::<i64>().iter())),
        DataType::Utf8View => Some(Box::new(array.as_string_view().iter())),
        _ => None,
    }
}

/// Merges the chunks' dictionaries in order; `None` if their entries cannot name levels.
fn categorical(entry_type: &DataType, chunks: &[&dyn Array], rows: usize) -> Option<Column> {
    let mut dictionary = Dictionary::default();
    let mut codes = Vec::with_capacity(rows);
    for chunk in chunks {
        let entries = chunk.as_any_dictionary().values().as_ref();
        let mut code = |label: Option<&str>| label.map_or(MISSING, |label| dictionary.code(label));
        let code_of_key: Vec<u32> = match texts(entries) {
            Some(texts) => texts.map(code).collect(),
            None => match column(entry_type, &[entries], Memory::Immutable).0 {
                Values::Numbers(numbers) => {
                    numbers.iter().map(|&n| code((!n.is_nan()).then_some(&number_label(n)))).collect()
                }
                Values::Labels(labels) => (0..entries.len()).map(|key| code(labels.get(key))).collect(),
                Values::Unusable { .. } => return None,
            },
        };
        if code_of_key.is_empty() {
            codes.resize(codes.len() + chunk.len(), MISSING);
        } else {
            let keys = chunk.as_any_dictionary().normalized_keys().into_iter().enumerate();
            codes.extend(keys.map(|(row, key)| if chunk.is_null(row) { MISSING } else { code_of_key[key] }));
        }
    }
    Some(Column(Values::Labels(dictionary.into_labels(codes, Origin::Declared))))
}
