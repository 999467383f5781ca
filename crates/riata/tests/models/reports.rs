use riata::table::{Column, Table};
use riata::*;
use serde_json::{Value, json};

use crate::{lasso, model, paints};

#[test]
fn a_small_summary_shows_every_coefficient_and_the_rows_left_out() {
    // The kept x have a variance of 444/49, and the colours one of 12/49.
    let expected = "\
y ~ .: 7 rows, 2 columns, gaussian family
Left out 1 row with missing values (x: 1)

             coefficient  per sd
Intercept         1.0000
x                 2.0000  6.0204
colour[red]       3.0000  1.4846
";
    let summary = lasso(&model("y ~ .", &paints()), 0.0).summary(SUMMARY_ROWS);
    assert!(summary.contains(expected), "{summary}");
}

#[test]
fn wide_summaries_fit_on_a_screen() {
    let (rows, columns) = (30, 4000);
    let values: Vec<f64> = (0..rows * columns).map(|cell| f64::from(cell).powi(2).sin()).collect();
    let response = Column::numbers(values[rows as usize * 1234..][..rows as usize].to_vec());
    let design = Design::dense(values, rows as usize, columns as usize, Order::ColumnMajor).unwrap();
    let model = Model::from_arrays(design, response, true, &ModelOptions::default()).unwrap();
    let ridge = model.fit(&FitOptions { alpha: 1.0, l1_ratio: 0.0, ..Default::default() }).unwrap();
    let (path, cv) = (model.path(&Default::default()).unwrap(), model.cv(&Default::default()).unwrap());
    for summary in [&ridge as &dyn Answer, &path, &cv].map(|answer| answer.summary(SUMMARY_ROWS)) {
        assert!(summary.lines().count() < 45 && summary.lines().all(|line| line.len() <= 100), "{summary}");
        assert!(summary.contains("x1234"), "{summary}");
    }
    assert!(ridge.summary(SUMMARY_ROWS).contains("3975 smaller coefficients"));
}

#[test]
fn control_characters_in_names_are_escaped() {
    let name = "a\u{1b}[2J\u{9b}\u{202e}";
    let column = |values: [f64; 4]| Column::numbers(values.to_vec());
    let table = Table::new([("y", column([1.0, 2.0, 4.0, 3.0])), (name, column([1.0, 2.0, 3.0, f64::NAN]))]).unwrap();
    let model = model(&format!("y ~ `{name}`"), &table);
    let (fit, path) = (lasso(&model, 0.1), model.path(&Default::default()).unwrap());
    for text in [fit.summary(SUMMARY_ROWS), path.summary(SUMMARY_ROWS), fit.to_json()] {
        assert!(text.is_ascii() && !text.contains('\u{1b}'), "{text:?}");
    }
    assert_eq!(serde_json::from_str::<Value>(&fit.to_json()).unwrap()["names"], json!([name]));
}

#[test]
fn json_has_exact_numbers_and_spells_those_that_are_not_finite() {
    let folds = Folds::Splits(vec![(vec![0, 1, 3, 4], vec![5, 6, 7])]);
    let cv = model("y ~ .", &paints()).cv(&CvOptions { alphas: Some(vec![0.3]), folds, ..Default::default() }).unwrap();
    let said: Value = serde_json::from_str(&cv.to_json()).unwrap();
    assert_eq!(said["se_loss"], json!(["nan"]));
    assert_eq!(said["best"]["coef"], json!(cv.best().coef));
    assert_eq!(said["dropped_rows"], json!({"x": 1}));
}
