//! The table that every target uses. The saved models of the Python tests were fitted to its first six columns.

use std::sync::LazyLock;

use riata::table::{Column, Table};

pub static ROWS: LazyLock<Table> = LazyLock::new(|| {
    riata::set_threads(1);
    let numbers = |values: [f64; 12]| Column::numbers(values.to_vec());
    Table::new([
        ("x", numbers([1.5, 2.25, 3.0, 4.75, 5.5, 6.0, 7.25, 8.5, 9.0, 10.5, 11.0, f64::NAN])),
        ("z", numbers([0.3, 1.9, 0.7, 2.4, 1.1, 0.2, 2.8, 1.6, 0.9, 2.1, 1.3, 0.5])),
        ("town", Column::text(["Ely", "Rye", "Ayr"].repeat(4))),
        ("y", numbers([3.1, 7.4, 4.2, 11.9, 12.3, 8.8, 17.1, 19.6, 13.4, 22.2, 23.9, 5.0])),
        ("count", numbers([1.0, 3.0, 0.0, 4.0, 2.0, 0.0, 9.0, 5.0, 0.0, 14.0, 6.0, 0.0])),
        ("sold", numbers([0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 1.0, 1.0, 0.0])),
        ("é b", Column::booleans([true, false].repeat(6))),
    ])
    .unwrap()
});
