//! Tables from Arrow.

use std::sync::Arc;

use arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_schema::Schema;
use riata::formula::Coding;
use riata::table::Table;

use crate::{assert_fails, contents, frame};

fn batch(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true))).unwrap()
}

fn dictionary(keys: Vec<Option<i8>>, values: impl Array + 'static) -> ArrayRef {
    Arc::new(DictionaryArray::<Int8Type>::new(keys.into(), Arc::new(values)))
}

#[test]
fn every_type_survives_the_c_stream_in_chunks() {
    let whole = batch(vec![
        ("f64", Arc::new(Float64Array::from(vec![Some(0.1), None, Some(3.0)]))),
        ("f32", Arc::new(Float32Array::from(vec![0.5, f32::NAN, 2.0]))),
        ("i8", Arc::new(Int8Array::from(vec![Some(-1), Some(2), None]))),
        ("u64", Arc::new(UInt64Array::from(vec![1, 2, 1 << 40]))),
        ("money", Arc::new(Decimal128Array::from(vec![110, -5, 0]).with_precision_and_scale(9, 2).unwrap())),
        ("flag", Arc::new(BooleanArray::from(vec![Some(true), None, Some(false)]))),
        ("utf8", Arc::new(StringArray::from(vec![Some("b"), None, Some("a")]))),
        ("large", Arc::new(LargeStringArray::from(vec!["b", "NA", "a"]))),
        ("view", Arc::new(StringViewArray::from(vec!["more-than-twelve-bytes", "a", ""]))),
        ("coded", dictionary(vec![Some(1), None, Some(0)], Int32Array::from(vec![10, 20]))),
        ("uncoded", dictionary(vec![None; 3], StringArray::from(Vec::<&str>::new()))),
        ("null", Arc::new(NullArray::new(3))),
    ]);
    let chunks = [whole.slice(0, 1), whole.slice(1, 0), whole.slice(1, 2)];
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(chunks.map(Ok), whole.schema())));
    let table = Table::from_arrow_stream(ArrowArrayStreamReader::try_new(stream).unwrap()).unwrap();
    let expected = [
        "f64: 0.1 NaN 3",
        "f32: 0.5 NaN 2",
        "i8: -1 2 NaN",
        "u64: 1 2 1099511627776",
        "money: 1.1 -0.05 0",
        "flag: true ? false",
        "utf8: b ? a",
        "large: b ? a",
        "view: more-than-twelve-bytes a ?",
        "coded: 20 ? 10",
        "uncoded: ? ? ?",
        "null: NaN NaN NaN",
    ];
    assert_eq!(contents(&table), expected);
}

#[test]
fn dictionaries_declare_the_order_unless_they_are_polars_categoricals() {
    let sizes = |keys, levels: Vec<&str>| batch(vec![("size", dictionary(keys, StringArray::from(levels)))]);
    let first = sizes(vec![Some(2), Some(0), Some(0)], vec!["small", "unused", "medium"]);
    let second = sizes(vec![Some(0), Some(1)], vec!["large", "small"]);
    let names = |batches: &[RecordBatch]| {
        frame("~ size", &Table::from_record_batches(batches).unwrap()).unwrap().encoding().column_names(Coding::Full)
    };
    assert_eq!(names(&[first.clone(), second]), ["size[small]", "size[medium]", "size[large]"]);

    let field = first.schema().field(0).clone().with_metadata([("_PL_CATEGORICAL2".into(), String::new())].into());
    let polars = RecordBatch::try_new(Arc::new(Schema::new(vec![field])), first.columns().to_vec()).unwrap();
    assert_eq!(names(&[polars]), ["size[medium]", "size[small]"]);
}

#[test]
fn floats_are_not_copied_and_dates_fail_only_when_used() {
    let y = Float64Array::from(vec![1.0, 2.0]);
    let data = batch(vec![("y", Arc::new(y.clone())), ("day", Arc::new(Date32Array::from(vec![1, 2])))]);
    let table = Table::from_record_batches(std::slice::from_ref(&data)).unwrap();
    assert_eq!(frame("y ~ . - day", &table).unwrap().response().unwrap().as_ptr(), y.values().as_ptr());
    assert_fails(frame("y ~ .", &table), &["`day`", "dates"]);
    assert_fails(Table::from_record_batches(&[data.clone(), data.project(&[0]).unwrap()]), &["batch 1"]);
}
