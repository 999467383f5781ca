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
    let per_column = PerColumn { lower: 0.0.into(), ..Default::default() };
    let fit = model("y ~ .", &paints()).fit(&FitOptions { per_column, ..Default::default() }).unwrap();
    let summary = fit.summary(SUMMARY_ROWS);
    assert!(summary.contains(expected), "{summary}");
}

#[test]
fn a_least_squares_summary_has_the_textbook_figures() {
    // Two pairs, with means 2 and 6 and residuals of ±1. On 2 degrees of freedom p = 1 − t/√(2 + t²), and the critical
    // value is 4.3027.
    let table =
        Table::new([("y", Column::numbers(vec![1.0, 3.0, 5.0, 7.0])), ("g", Column::text(["a", "a", "b", "b"]))]);
    let expected = "\
Least squares
y ~ g: 4 rows, 1 column, gaussian family

           estimate  std. error     t      p  95% from      to
Intercept    2.0000      1.0000  2.00  0.184   -2.3027  6.3027
g[b]         4.0000      1.4142  2.83  0.106   -2.0849  10.085

Residual standard deviation 1.4142 on 2 degrees of freedom.
R² 0.8000, adjusted 0.7000. F(1, 2) = 8.0000, p = 0.106.
Log-likelihood -5.68, AIC 17.35, BIC 15.51.";
    assert_eq!(lasso(&model("y ~ g", &table.unwrap()), 0.0).summary(SUMMARY_ROWS), expected);
}

#[test]
fn warnings_and_diagnoses_escape_control_characters() {
    let column = |values: [f64; 4]| Column::numbers(values.to_vec());
    let x = column([1.0, 2.0, 3.0, 4.0]);
    let table = Table::new([("y", column([0.0, 0.0, 1.0, 1.0])), ("a\u{1b}", x.clone()), ("b\u{1b}", x)]).unwrap();
    let likelihood = Likelihood { family: "binomial".into(), ..Default::default() };
    let binomial = Model::new("y ~ .", &table, &ModelOptions { likelihood, ..Default::default() }).unwrap();
    let (fit, gaussian) = (lasso(&binomial, 0.0), model("y ~ .", &table));
    let (kinds, mut texts): (Vec<_>, Vec<_>) = fit.warnings().into_iter().map(|each| (each.kind, each.message)).unzip();
    assert_eq!(kinds, [WarningKind::Rank, WarningKind::Separation]);
    let answers: [&dyn Answer; 8] = [
        &fit,
        &fit.table(&Default::default()).unwrap(),
        &binomial.separation().unwrap(),
        &gaussian.vif().unwrap(),
        &gaussian.prune(&Default::default()).unwrap(),
        &gaussian.profile(&Default::default()).unwrap(),
        &gaussian.lars(&Default::default()).unwrap(),
        &gaussian.stability(&Default::default()).unwrap(),
    ];
    texts.extend(answers.map(|answer| answer.summary(SUMMARY_ROWS)));
    for text in texts {
        assert!(text.contains("\\u{1b}") && !text.contains('\u{1b}'), "{text:?}");
    }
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
