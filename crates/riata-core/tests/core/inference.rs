//! Standard errors, tests and intervals. The literals are from R's `lm` and `car::hccm`.

use riata_core::*;

use crate::support::*;
use crate::survey::{self, assert_digits};

fn fit(model: &Model) -> Fit {
    model.fit(&FitSettings::default()).unwrap()
}

fn figures(fit: &Fit) -> [f64; 7] {
    let inference = fit.inferred().unwrap();
    let GaussianFigures { sigma, r2, adjusted_r2, overall, .. } = inference.gaussian.clone().unwrap();
    [sigma, r2, adjusted_r2, overall.unwrap().statistic, overall.unwrap().pvalue, inference.aic, inference.bic]
}

#[test]
fn a_weighted_fit_with_an_offset_is_that_of_r() {
    let fit = fit(&survey::model(&["a", "b", "g"], true));
    let (table, inference) = (fit.table(0.9, false).unwrap(), fit.inferred().unwrap());
    assert_eq!(table.names, ["Intercept", "a", "b", "g[1]", "g[2]"]);
    assert_digits(
        &table.estimate,
        &[1.78447273184, 0.873908778227, -0.325737876049, 1.11936669497, 1.94646121917],
        1e-10,
    );
    assert_digits(&table.stderr, &[1.16328152928, 0.260704793704, 0.224131798178, 1.03099602199, 1.14274808885], 1e-10);
    assert_digits(
        &table.pvalue,
        &[0.141513614649, 0.00334792972634, 0.162449665057, 0.291189281139, 0.104811122708],
        1e-10,
    );
    assert_eq!(inference.pvalues, table.pvalue[1..]);
    assert_digits(&[table.lower[1], table.upper[1]], &[0.423115565312, 1.32470199114], 1e-10);
    assert_digits(&[fit.table(0.9, true).unwrap().lower[1]], &[0.423115565312f64.exp()], 1e-10);
    let expected =
        [2.82480520805, 0.513167368515, 0.410676288202, 5.00694662355, 0.00629682304162, 112.257966689, 119.326289672];
    assert_digits(&figures(&fit), &expected, 1e-10);
    assert_digits(
        &fit.cov().unwrap()[..5],
        &[1.35322391637, 0.0428094458344, -0.136809840794, -0.416197001092, -0.390590496324],
        1e-10,
    );
    let tests: Vec<f64> = inference.terms.iter().flat_map(|term| [term.test.statistic, term.test.pvalue]).collect();
    assert_digits(
        &tests,
        &[11.2365805625, 0.00334792972634, 2.11217340344, 0.162449665057, 1.51281683144, 0.245662744039],
        1e-10,
    );
    assert_eq!((inference.rank, inference.residual_df, fit.rank_warning()), (5, 19.0, None));
}

#[test]
fn without_an_intercept_r2_is_about_zero() {
    let fit = fit(&survey::model(&["a", "b"], false));
    assert_digits(&fit.coef, &[0.610777954508, 0.112537051223], 1e-10);
    let expected =
        [3.14506151224, 0.80354540902, 0.785685900749, 44.9925830448, 1.68222470245e-08, 114.931363961, 118.465525452];
    assert_digits(&figures(&fit), &expected, 1e-10);
    assert_digits(
        &fit.cov().unwrap(),
        &[0.0724304958804, -0.045248974733, -0.045248974733, 0.176481945605f64.powi(2)],
        1e-10,
    );
    assert_eq!((fit.intercept, fit.table(0.95, false).unwrap().names.len()), (0.0, 2));
}

#[test]
fn robust_errors_are_those_of_car() {
    let model = survey::model(&["a", "b", "g"], true);
    let fit = |robust| model.fit(&FitSettings { robust: Some(robust), ..FitSettings::default() }).unwrap();
    for (robust, expected) in [
        (Robust::Hc0, [0.552814588707, 0.272417409528, 0.218560730892, 1.04820233041, 0.998214110233]),
        (Robust::Hc1, [0.621309960261, 0.30617073671, 0.245641055427, 1.1780777164, 1.12189580708]),
        (Robust::Hc2, [0.627347142406, 0.306581859708, 0.248135121685, 1.1758557756, 1.14194053563]),
        (Robust::Hc3, [0.713550400677, 0.34572843441, 0.282228672159, 1.32171589085, 1.30822732284]),
    ] {
        assert_digits(&fit(robust).table(0.95, false).unwrap().stderr, &expected, 1e-10);
    }
    assert_digits(&[figures(&fit(Robust::Hc3))[3]], &[6.24211610108], 1e-10);
}

#[test]
fn intervals_and_influence_are_those_of_r() {
    for (terms, intercept, intervals, influence) in [
        (
            &["a", "b", "g"][..],
            true,
            [4.74538733623, 8.35533528657, 2.97249546405, 10.1282271587],
            [6.5503613114, 0.574638688602, 0.341387946475, 0.396334176721, 0.387367948392, 0.0162843921559],
        ),
        (
            &["a", "b"][..],
            false,
            [7.08479199527, 9.89434158034, 4.79637589676, 12.1827576788],
            [8.4895667878, -1.3645667878, 0.169153702872, -0.752619233718, -0.744968245535, 0.0576609044774],
        ),
    ] {
        let (model, offset, weights) = (survey::model(terms, intercept), survey::column("o"), survey::column("w"));
        let ends = [Interval::Confidence(Scale::Response), Interval::Prediction(Some(&weights))].map(|kind| {
            let intervals = fit(&model).intervals(model.design(), Some(&offset), kind, 0.9).unwrap();
            [intervals.lower[3], intervals.upper[3]]
        });
        assert_digits(ends.as_flattened(), &intervals, 1e-10);
        let all = model.influence().unwrap();
        let row = [all.fitted, all.residuals, all.leverage, all.standardised, all.studentised, all.cooks_distance];
        assert_digits(&row.map(|values| values[3]), &influence, 1e-10);
    }
}

#[test]
fn frequencies_are_repeated_rows() {
    let problem = Problem::correlated(30, 3, 0.6, 1);
    let (counts, weight) = (|row: usize| row % 4, |row: &usize| 0.5 + (row % 3) as f64);
    let rows: Vec<usize> = (0..30).flat_map(|row| vec![row; counts(row)]).collect();
    let settings = ModelSettings { weights: Some(rows.iter().map(weight).collect()), ..Default::default() };
    let repeated = problem.taking(&rows).model_with(Layout::ColumnMajor, settings);
    let settings = ModelSettings {
        weights: Some((0..30).map(|row| weight(&row)).collect()),
        frequency: Some((0..30).map(|row| counts(row) as f64).collect()),
        ..Default::default()
    };
    let counted = problem.model_with(Layout::Sparse, settings);
    for robust in [None, Some(Robust::Hc1), Some(Robust::Hc3)] {
        let [a, b] =
            [&counted, &repeated].map(|model| model.fit(&FitSettings { robust, ..Default::default() }).unwrap());
        assert_digits(&figures(&a), &figures(&b), 1e-10);
        assert_digits(&a.cov().unwrap(), &b.cov().unwrap(), 1e-10);
    }
    let (a, b) = (counted.influence().unwrap(), repeated.influence().unwrap());
    assert_digits(&rows.iter().map(|&row| a.cooks_distance[row]).collect::<Vec<_>>(), &b.cooks_distance, 1e-10);
    assert!(a.leverage[0] == 0.0 && a.studentised[0].is_nan());
}

#[test]
fn a_column_near_a_billion_has_the_same_intervals() {
    let mut near = Problem::correlated(50, 2, 0.9, 2);
    near.columns[0].iter_mut().for_each(|x| *x = (*x * 64.0).round() / 1024.0);
    let mut far = near.clone();
    far.columns[0].iter_mut().for_each(|x| *x += 1e9);
    let [near, far] = [near, far].map(|problem| {
        let (model, kind) = (problem.model(), Interval::Confidence(Scale::Response));
        fit(&model).intervals(model.design(), None, kind, 0.95).unwrap()
    });
    assert_digits(&far.sd, &near.sd, 1e-12);
    assert_close(&far.lower, &near.lower, 1e-6);
}

#[test]
fn a_term_is_tested_for_the_rank_that_it_adds() {
    let test_of_g = |terms: &[&str]| {
        let inference = fit(&survey::model(terms, true)).inference.unwrap();
        inference.terms.into_iter().find(|term| term.name.to_lowercase() == "g").unwrap().test
    };
    let full = test_of_g(&["a", "b", "G"]);
    assert_digits(&[full.statistic, full.df as f64], &[1.51281683144, 2.0], 1e-10);
    // With a copy of its first indicator in the model, only the second is left to test.
    for terms in [["a", "b", "g", "g is 1"], ["g is 1", "a", "b", "G"]] {
        let rest = test_of_g(&terms);
        assert_digits(&[rest.pvalue, rest.df as f64], &[0.104811122708, 1.0], 1e-10);
    }
}

#[test]
fn critical_values_hold_from_one_degree_of_freedom_to_a_trillion() {
    for (half, quantile) in [(1.0, 12.7062047362), (500_000.0, 1.95996635681), (5e11, 1.95996398454)] {
        let settings = ModelSettings { frequency: Some(vec![half; 2].into()), ..Default::default() };
        let table = fit(&Model::new(Design::new(2), vec![-1.0, 1.0], settings).unwrap()).table(0.95, false).unwrap();
        assert_digits(&[table.upper[0] / table.stderr[0]], &[quantile], 1e-8);
    }
}

#[test]
fn what_would_be_wrong_is_refused() {
    let refusal = |outcome: Result<()>| outcome.unwrap_err().to_string();
    let mut problem = Problem::correlated(20, 2, 0.3, 3);
    let (model, robust) = (problem.model(), Some(Robust::Hc3));
    let penalised = FitSettings::penalised(0.1, 1.0);
    assert!(refusal(model.fit(&penalised).unwrap().table(0.95, false).map(drop)).contains("penalty"));
    assert!(refusal(model.fit(&FitSettings { robust, ..penalised }).map(drop)).contains("`robust`"));
    assert!(refusal(fit(&model).table(95.0, false).map(drop)).contains("`level` is 95"));
    let weightless = Interval::Prediction(Some(&[0.0; 20]));
    assert!(refusal(fit(&model).intervals(model.design(), None, weightless, 0.9).map(drop)).contains("`weights` is 0"));
    problem.columns.push((0..20).map(|row| f64::from(row == 7)).collect());
    assert!(refusal(problem.model().fit(&FitSettings { robust, ..Default::default() }).map(drop)).contains("row 7"));
}
