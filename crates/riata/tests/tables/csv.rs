//! Files as people save them.

use std::io::Write;

use riata::Result;
use riata::table::{ColumnKind, CsvOptions, DecimalMark, Table};

use crate::{assert_fails, contents, frame, read};

const CLEAN: &str = "y,x,town\n1.5,-2,Köln\n2.25,30,New York\n4,5,Köln\n";
const CONTENTS: [&str; 3] = ["y: 1.5 2.25 4", "x: -2 30 5", "town: Köln New York Köln"];

fn try_read(bytes: impl AsRef<[u8]>) -> Result<Table> {
    Table::from_csv(bytes.as_ref(), &CsvOptions::default())
}

#[test]
fn every_way_of_saving_gives_the_clean_table() {
    let saved = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t").replace('.', ","),
        CLEAN.replace(',', " ,  "),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n  \n,,\n"),
        CLEAN.replace('-', "−").replace(' ', "\u{a0}").replacen('ö', "o\u{308}", 1),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\", \""))).collect(),
        format!("House prices\n\n{CLEAN}"),
        format!("Prices, by town, in May\n\n{CLEAN}"),
        format!("Prices, by town\n\n{}", CLEAN.replace(',', ";").replace('.', ",")),
        format!("Prices; by town\n\n{CLEAN}"),
        format!("Prices in May\n{}", CLEAN.replace(',', "\t").replace('.', ",")),
        format!("House prices,,\n,,\n{CLEAN}"),
        format!("Exported,2024-01-31\nBy,me\n{CLEAN}"),
        format!("Measured,,Where\n{CLEAN}"),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        ",y,x,town\n0,1.5,-2,Köln\n1,2.25,30,New York\n2,4,5,Köln\n".into(),
        "y\tx\ttown\n\"1\"\t1.5\t-2\tKöln\n\"2\"\t2.25\t30\tNew York\n\"3\"\t4\t5\tKöln\n".into(),
        "y;x;town\n\"1\";1,5;-2;Köln\n\"2\";2,25;30;New York\n\"3\";4;5;Köln\n".into(),
    ];
    for text in saved {
        assert_eq!(contents(&read(&text)), CONTENTS, "{text:?}");
    }
}

#[test]
fn compressed_and_encoded_files() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let gzipped = gzip.finish().unwrap();
    assert_eq!(contents(&try_read(&gzipped).unwrap()), CONTENTS);
    assert_fails(try_read(&gzipped[..gzipped.len() - 9]), &["cannot be read"]);

    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(contents(&try_read(utf16).unwrap()), CONTENTS);

    let windows: Vec<u8> = CLEAN.chars().map(|character| character as u8).collect();
    assert_eq!(contents(&try_read(&windows).unwrap()), CONTENTS);
    let options = CsvOptions { encoding: Some("utf-8".into()), ..Default::default() };
    assert_fails(Table::from_csv(&windows[..], &options), &["line 2", "UTF-8", "encoding"]);
    let options = CsvOptions { encoding: Some("windows-1252".into()), ..Default::default() };
    assert_eq!(contents(&Table::from_csv(&windows[..], &options).unwrap()), CONTENTS);
}

#[test]
fn quotes_hold_delimiters_quotes_and_line_ends() {
    let table = read("x,\"a, b\"\n1,\"say \"\"hi\"\"\"\n2,\"two\r\nlines\"\n\n3,5\" nail\n");
    assert_eq!(contents(&table), ["x: 1 2 3", "a, b: say \"hi\" two\nlines 5\" nail"]);
    assert_eq!([0, 1, 2].map(|row| table.locate(row)), ["line 2", "line 3", "line 6"]);
    for length in 1..140 {
        let long = "a".repeat(length);
        let table = read(&format!("a,b,x\n\"{long}, b\", \"c\" ,1\n\"{long}\"\"\",c,2\n\"{long}\",\"c\",3\n"));
        assert_eq!(contents(&table), [&format!("a: {long}, b {long}\" {long}"), "b: c c c", "x: 1 2 3"]);
    }
}

#[test]
fn missing_values_and_booleans() {
    let text = "x,fence,pool\nNA,None,TRUE\n#N/A,NA,false\n,wood,\nNone,,True\n-999,wood,NA\n";
    let table = read(text);
    assert_eq!(contents(&table), ["x: NaN NaN NaN NaN -999", "fence: None ? wood ? wood", "pool: true false ? true ?"]);
    assert_eq!(table.column("pool").unwrap().kind(), ColumnKind::Booleans);

    let options = CsvOptions { missing: Some(vec!["-999".into()]), ..Default::default() };
    let table = Table::from_csv("x,region\n-999,NA\n2,EU\n".as_bytes(), &options).unwrap();
    assert_eq!(contents(&table), ["x: NaN 2", "region: NA EU"]);
    assert_eq!(contents(&read("x\n1\n\"\"\n3\n")), ["x: 1 NaN 3"]);
}

/// A file whose columns `y` and `x` have these cells, which are given between bars.
fn two_columns(delimiter: char, y: &str, x: &str) -> String {
    let quoted = |cell: &str| if cell.contains(delimiter) { format!("\"{cell}\"") } else { cell.into() };
    let rows = y.split('|').zip(x.split('|')).map(|(y, x)| format!("{}{delimiter}{}\n", quoted(y), quoted(x)));
    format!("y{delimiter}x\n{}", String::from_iter(rows))
}

#[test]
fn thousands_may_be_separated_in_any_way_that_reads_one_way() {
    let columns = [
        ("1|2|3", "1,250|-1,234.5|980", "1250 -1234.5 980"),
        ("1|2|3", "1.250|−1.234,5|980", "1250 -1234.5 980"),
        ("1|2|3", "1,001|2,000|1,234,567", "1001 2000 1234567"),
        ("1|2|3", "1.001|2.000|1.234.567", "1001 2000 1234567"),
        ("1|2|3", "1 250|1\u{a0}234,5|1\u{202f}234\u{202f}567", "1250 1234.5 1234567"),
        ("1|2|3", "1'250|1’234.5|1 234.125", "1250 1234.5 1234.125"),
        ("1|2|3", "1,250|12,34,567|1.250", "1250 1234567 1.25"),
        // Another column shows the mark.
        ("0.5|2|3", "1,250|NA|2", "1250 NaN 2"),
        ("0,5|2|3", "1.250|2.000|2", "1250 2000 2"),
        ("0,5|2|3", "1,250|2,000|2", "1.25 2 2"),
        ("0.5|2|3", "1.250|2.000|2", "1.25 2 2"),
    ];
    for (y, x, expected) in columns {
        for text in [',', ';', '\t', '|'].map(|delimiter| two_columns(delimiter, y, x)) {
            assert_eq!(contents(&read(&text))[1], format!("x: {expected}"), "{text}");
        }
    }
    for word in ["1,23.5", "1,2345.5", "0,123.5", "1,234 567", "1,234.5,6", "1 23", "1,234.5e3", "1.23.456", ",123.5"] {
        let table = read(&two_columns(';', "1|2|3", &format!("1,234.5|7|{word}")));
        assert_fails(frame("y ~ x", &table), &[&format!("`{word}` in line 4")]);
    }
}

#[test]
fn a_mark_that_may_separate_thousands_is_never_guessed() {
    let refused = [
        (';', "1|2", "1.250|980", "`1.250` on line 2"),
        (',', "1|2", "980|1,250", "`1,250` on line 3"),
        ('\t', "1|2", "1,250|1.250", "`1,250` on line 2"),
        ('\t', "1,2|2,3", "1.250|980", "`1.250` on line 2"),
        (';', "1|2", "1,5|2.5", "line 3 has `2.5` but line 2 has `1,5`"),
        (';', "1|2", "1.234,5|1,234.5", "line 3 has `1,234.5` but line 2 has `1.234,5`"),
        (',', "1|2", "1,2|2,3", "`1,2` in line 2"),
    ];
    for (delimiter, y, x, cause) in refused {
        assert_fails(frame("y ~ x", &read(&two_columns(delimiter, y, x))), &["`x`", cause, "set `decimal`"]);
    }
    assert_fails(frame("y ~ x", &read("y;z;x\n0.5;0,5;1.250\n")), &["`1.250`"]);
    assert_eq!(contents(&read("y;x\n1,5;1,250\n")), ["y: 1.5", "x: 1.25"]);
    assert_eq!(contents(&read("x\n1,5\n2,25\n")), ["x: 1.5 2.25"]);
    for (mark, expected) in [(DecimalMark::Point, "x: 1.25 1250"), (DecimalMark::Comma, "x: 1250 1.25")] {
        let options = CsvOptions { decimal: Some(mark), ..Default::default() };
        let table = Table::from_csv(two_columns(';', "1|2", "1.250|1,250").as_bytes(), &options);
        assert_eq!(contents(&table.unwrap())[1], expected);
    }
}

#[test]
fn the_last_row_of_a_large_file_can_show_its_mark() {
    let rows = 600_000;
    let cell = |row: usize| if row % 3 == 1 { "7".into() } else { format!("{}.{:03}", 1 + row % 999, row % 1000) };
    let table = read(&format!("x\ty\n{}1.000.000\t0\n", String::from_iter((0..rows).map(|row| cell(row) + "\t0\n"))));
    let expected = (0..rows).map(|row| cell(row).replace('.', "").parse::<f64>().unwrap()).chain([1e6]);
    assert!(table.column("x").unwrap().as_numbers().unwrap().iter().copied().eq(expected));
}

#[test]
fn numbers_never_become_a_factor_by_accident() {
    let stray = read("y,x\n1,2\n2,3\n3,2\n4,3\n5,pending\n");
    assert_fails(frame("y ~ .", &stray), &["`x`", "`pending`", "line 6", "C(x)"]);
    assert_fails(frame("x ~ y", &stray).unwrap().response(), &["`pending`", "line 6"]);
    let commas = read("y;x\n1;2,5\n2;2,5\n3;2,5\n4;pending\n");
    assert_fails(frame("y ~ x", &commas), &["`pending`", "line 5"]);
    let wrapped = frame("y ~ . + C(x)", &stray).unwrap();
    assert_eq!(wrapped.encoding().factors().next().unwrap().1, ["2", "3", "pending"]);
    for cells in [["(1)", "(2)", "(3)"], ["$1", "$2", "$3"], ["1 kg", "2 kg", "3 kg"]] {
        let text = format!("y,x\n1,{}\n2,{}\n3,{}\n", cells[0], cells[1], cells[2]);
        assert_fails(frame("y ~ x", &read(&text)), &["looks like numbers", "line 2"]);
    }
    let doors = frame("y ~ x", &read("y,x\n1,2 doors\n2,4 doors\n3,2 doors\n4,2 doors\n")).unwrap();
    assert_eq!(doors.encoding().factors().next().unwrap().1, ["2 doors", "4 doors"]);
}

#[test]
fn broken_files_are_explained() {
    assert_fails(try_read(" \n"), &["empty"]);
    assert_fails(try_read("y,x\n"), &["no rows"]);
    assert_fails(try_read("1.5,2\n3,4\n"), &["line 1", "header"]);
    assert_fails(try_read("y,x,x\n1,2,3\n"), &["2 and 3", "`x`"]);
    assert_fails(try_read("y,x,z\n1,2,3\n4,5\n6,7,8\n"), &["line 3", "2 cells", "has 3"]);
    assert_fails(try_read("y,x\n1,5,2\n2,5,3\n"), &["line 2", "3 cells"]);
    assert_fails(try_read("y,x\n1,\"a\n2,b\n3,\"c\"\n"), &["line 2", "never closed"]);
    assert_fails(try_read("shop,y\na,1\nb,2\nTotal,3\n"), &["line 4", "`Total`"]);
    assert_fails(frame("y ~ .", &read("y,,z\n1,2,3\n4,5,6\n")), &["`column 2`", "no name"]);
    assert_fails(Table::read_csv("absent.csv", &CsvOptions::default()), &["absent.csv"]);
}

#[test]
fn chunks_of_a_large_file_join_in_order() {
    let rows = 400_000;
    let line = |row: usize| {
        let late = if row == rows - 1 { "word" } else { "007" };
        format!("{row}.25,\"level\n{}\",{late}\n", row / 1000)
    };
    let table = read(&format!("x,a,late\n{}", (0..rows).map(line).collect::<String>()));
    let [x, a, late] = ["x", "a", "late"].map(|name| table.column(name).unwrap());
    assert!(x.as_numbers().unwrap().iter().copied().eq((0..rows).map(|row| row as f64 + 0.25)));
    assert!((0..rows).all(|row| a.label(row).unwrap() == format!("level\n{}", row / 1000)));
    assert_eq!([late.label(0), late.label(rows - 1)], [Some("007"), Some("word")]);
    assert_eq!(table.locate(rows - 1), format!("line {}", 2 * rows));
}

#[test]
fn every_short_text_is_read_or_refused() {
    let pieces = ["a", "1", ",", ";", "\"", "\n", "é"];
    let mut readable = 0;
    for number in 0..7usize.pow(6) {
        let text: String = (0..6).map(|place| pieces[number / 7usize.pow(place) % 7]).collect();
        if let Ok(table) = try_read(&text) {
            assert!((1..text.lines().count()).contains(&table.rows()), "{text:?}");
            readable += 1;
        }
    }
    assert!(readable > 1000);
}

#[test]
fn numbers_are_rounded_as_the_standard_library_does() {
    let mut state = 1u64;
    let mut below = |limit: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % limit
    };
    let mut cells =
        Vec::from(["0.5", "-0", "5.", ".5", "+1", "1e3", "-0.000000000000", "0.999999999999999999"].map(String::from));
    // Halfway between two floats, but for the last digit.
    cells.extend(["4194304.000000000466", "4194304.000000000465", "1.000000000000000111"].map(String::from));
    for _ in 0..200_000 {
        let (sign, whole, places) = (["", "-"][below(2) as usize], 1 + below(3) * below(5), below(21));
        let mut digits = |count| String::from_iter((0..count).map(|_| char::from(b'0' + below(10) as u8)));
        cells.push(format!("{sign}{}{}{}", digits(whole), if places > 0 { "." } else { "" }, digits(places)));
    }
    for (delimiter, mark) in [(",", "."), (";", ",")] {
        let rows = cells.iter().map(|cell| format!("{0}{delimiter}{0}\n", cell.replace('.', mark)));
        let table = read(&format!("a{delimiter}b\n{}", String::from_iter(rows)));
        for name in ["a", "b"] {
            for (number, cell) in table.column(name).unwrap().as_numbers().unwrap().iter().zip(&cells) {
                assert_eq!(number.to_bits(), cell.parse::<f64>().unwrap().to_bits(), "{cell}");
            }
        }
    }
    for word in ["1.2.3", "1-2", "--1", "-", "1.5x", "1:5", "1.2345678901/", "1.23456789012345678é"] {
        let table = read(&format!("y,x\n{}1,{word}\n", "1,2\n".repeat(5)));
        assert_eq!(table.column("x").unwrap().label(5), Some(word));
    }
}
