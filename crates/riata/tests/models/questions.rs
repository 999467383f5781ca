use riata::table::{Column, CsvOptions, Table};
use riata::*;

use crate::{assert_close, assert_refused, lasso, model, paints};

#[test]
fn coding_follows_the_penalty_unless_forced() {
    let names = |coding, alpha| {
        let model = Model::new("y ~ colour", &paints(), &ModelOptions { coding, ..Default::default() }).unwrap();
        lasso(&model, alpha).names.to_vec()
    };
    assert_eq!(names(CodingRule::Auto, 0.0), ["colour[red]"]);
    assert_eq!(names(CodingRule::Auto, 0.1), ["colour[blue]", "colour[red]"]);
    assert_eq!(names(CodingRule::Treatment, 0.1), ["colour[red]"]);
    assert_eq!(names(CodingRule::Full, 0.1), ["colour[blue]", "colour[red]"]);
}

#[test]
fn predictions_keep_rows_with_missing_or_unseen_inputs() {
    let fit = lasso(&model("y ~ .", &paints()), 0.0);
    assert_close(&fit.coef, &[2.0, 3.0]);
    let colours = Column::text(["red", "red", "green"]);
    let new = Table::new([("colour", colours), ("x", Column::numbers(vec![10.0, f64::NAN, 1.0]))]).unwrap();
    let predict = |unseen| fit.predict(&new, &PredictOptions { unseen, ..Default::default() });
    assert_close(&predict(Unseen::Nan).unwrap(), &[24.0, f64::NAN, f64::NAN]);
    assert_close(&predict(Unseen::Baseline).unwrap(), &[24.0, f64::NAN, 3.0]);
    assert_refused(predict(Unseen::Error), "`green`");
}

#[test]
fn a_column_outranks_its_term_in_settings_by_name() {
    let model = model("y ~ .", &paints());
    let fit = |bounds: ByColumn| {
        let per_column = PerColumn { lower: bounds.clone(), upper: bounds, ..Default::default() };
        model.fit(&FitOptions { alpha: 0.1, per_column, ..Default::default() })
    };
    let pinned = fit([("colour[red]", 7.0), ("colour", -1.0), ("x", 0.5)].into()).unwrap();
    assert_close(&pinned.coef, &[0.5, -1.0, 7.0]);
    assert_refused(fit([("color", 0.0)].into()), "did you mean `colour`");
}

#[test]
fn folds_refer_to_the_rows_of_the_table() {
    let model = model("y ~ x", &paints());
    let loss = |folds| model.cv(&CvOptions { alphas: Some(vec![1e6]), folds, ..Default::default() });
    // So strong a penalty predicts the training mean. The kept responses are 1, 6, 7 and 12, 13, 18, 19.
    let errors = |mean: f64, held_out: &[f64]| held_out.iter().map(|y| (y - mean).powi(2)).sum::<f64>();
    let expected = (errors(15.5, &[1.0, 6.0, 7.0]) + errors(14.0 / 3.0, &[12.0, 13.0, 18.0, 19.0])) / 7.0;
    let labels = Column::text(["a", "a", "NA", "a", "b", "b", "b", "b"]);
    let (first, second) = (vec![0, 1, 2, 3], vec![4, 5, 6, 7]);
    let pairs = vec![(first.clone(), second.clone()), (second, first)];
    for folds in [Folds::Labels(Labelling::Values(labels)), Folds::Splits(pairs)] {
        assert_close(&loss(folds).unwrap().curve().mean_loss, &[expected]);
    }
    assert_refused(loss(Folds::Splits(vec![(vec![0], vec![8])])), "row 8, but there are only 8 rows");
}

#[test]
fn the_cores_errors_name_the_line_of_the_file() {
    let table = Table::from_csv(&b"y,x,n\n1,,1\n2,1,1\n3,2,0.5\n"[..], &CsvOptions::default()).unwrap();
    let options =
        ModelOptions { roles: Roles { frequency: Some("n".into()), ..Default::default() }, ..Default::default() };
    assert_refused(Model::new("y ~ x", &table, &options), "0.5 in line 4;");
}

#[test]
fn likelihoods_refuse_what_is_not_theirs() {
    let build = |family: &str, link: Option<&str>, event: Option<&str>, theta| {
        let (link, event) = (link.map(String::from), event.map(String::from));
        let likelihood = Likelihood { family: family.into(), link, event, theta };
        Model::new("y ~ x", &paints(), &ModelOptions { likelihood, ..Default::default() })
    };
    assert_refused(build("normal", None, None, None), "`gaussian`, `binomial`, `poisson`");
    assert_refused(build("poisson", Some("logit"), None, None), "`link` is `logit`; use `log`");
    assert_refused(build("gaussian", None, Some("1"), None), "no `event`");
    assert_refused(build("binomial", None, None, Some(1.0)), "no `theta`");
}

#[test]
fn bytes_keep_a_fit_exactly_and_damage_is_refused() {
    let fit = lasso(&model("y ~ poly(x, 2) + log1p(x):colour + offset(x)", &paints()), 0.1);
    let bytes = fit.to_bytes();
    let copy = Fit::from_bytes(&bytes).unwrap();
    assert_eq!(copy.to_json(), fit.to_json());
    let bits = |fit: &Fit| fit.predict(&paints(), &Default::default()).unwrap().into_iter().map(f64::to_bits);
    assert!(bits(&copy).eq(bits(&fit)));
    (0..bytes.len()).for_each(|length| assert_refused(Fit::from_bytes(&bytes[..length]), "damaged"));
}
