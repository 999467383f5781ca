//! Files read in parts.

use std::io::Cursor;

use riata::Result;
use riata::table::{ColumnKind, ReadOptions, Table, TableFile, Wanted};

use crate::{assert_fails, frame};

const ROWS: usize = 100_000;

/// About 10 MB: three parts.
fn stream(header: &str, row: impl Fn(usize) -> String) -> TableFile {
    let text: String = (0..ROWS).map(|at| format!("{}{:90}\r\n", row(at), "")).collect();
    TableFile::from_reader(Cursor::new(format!("A title\r\n{header}\r\n{text}")), &ReadOptions::default()).unwrap()
}

fn tables(file: &TableFile, wanted: &Wanted) -> Result<Vec<Table>> {
    let parts: Vec<_> = file.parts(wanted)?.collect::<Result<_>>()?;
    parts.iter().flat_map(|part| part.tables()).collect()
}

#[test]
fn parts_hold_every_row_once_and_know_their_lines() {
    let file = stream("x,note,g", |row| {
        format!("{row},\"two\r\nlines, \"\"quoted\"\"\",{}", if row < 9 { "a" } else { "07" })
    });
    assert_eq!(file.names(), ["x", "note", "g"]);
    assert_fails(file.parts(&Wanted { columns: Some(vec!["nose".into()]), ..Wanted::default() }), &["`note`"]);
    let tables = tables(&file, &Wanted { columns: Some(vec!["g".into(), "x".into()]), as_text: vec!["g".into()] });
    let (tables, mut row) = (tables.unwrap(), 0);
    assert!(tables.len() > 2);
    for table in tables {
        assert!(table.names().eq(["x", "g"]));
        let (x, g) = (table.column("x").unwrap(), table.column("g").unwrap());
        assert!(x.as_numbers().unwrap().iter().copied().eq((row..row + table.rows()).map(|row| row as f64)));
        assert_eq!((g.kind(), g.label(10)), (ColumnKind::Text, Some("07")));
        assert_eq!(table.locate(1), format!("line {}", 5 + 2 * row));
        row += table.rows();
    }
    assert_eq!(row, ROWS);
    assert_fails(file.parts(&Wanted::default()), &["only once"]);
}

#[test]
fn the_decimal_mark_is_the_same_in_every_part() {
    let file = stream("y;x", |row| if row == 0 { "1;0,5" } else { "1;1,250" }.into());
    for table in tables(&file, &Wanted::default()).unwrap() {
        assert_eq!(table.column("x").unwrap().as_numbers().unwrap()[1], 1.25);
    }
    let cell = |row| {
        if row == ROWS / 2 {
            "0,5"
        } else if row == ROWS - 1 {
            "0.5"
        } else {
            "3"
        }
    };
    let tables = tables(&stream("y;x", |row| format!("1;{}", cell(row))), &Wanted::default()).unwrap();
    assert_fails(frame("y ~ x", tables.last().unwrap()), &["`0,5`", "`0.5`", "one decimal mark"]);
}

#[test]
fn a_late_part_cannot_change_what_earlier_numbers_meant() {
    let file = stream("y\tx", |row| if row == ROWS - 1 { "1\t1.250.000" } else { "1\t1.250" }.into());
    let tables = tables(&file, &Wanted::default()).unwrap();
    assert_fails(frame("y ~ x", tables.last().unwrap()), &["`1.250`", "`1.250.000`", "set `decimal`"]);
}

#[test]
fn totals_are_refused_even_if_their_label_is_not_read() {
    let file = || stream("shop,y", |row| if row == ROWS - 1 { format!("Total,{row}") } else { "a,1".into() });
    let wanted = Wanted { columns: Some(vec!["y".into()]), ..Wanted::default() };
    assert_fails(tables(&file(), &wanted), &["line 100002", "`Total`"]);
    assert_fails(file().read(&wanted), &["line 100002", "`Total`"]);
}
