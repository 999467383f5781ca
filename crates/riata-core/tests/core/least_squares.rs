//! The accuracy of least squares, and its answer when columns are dependent.

use riata_core::*;

use crate::support::*;
use crate::survey::assert_digits;

fn fit(model: &Model) -> Fit {
    model.fit(&FitSettings::default()).unwrap()
}

fn raw() -> ModelSettings {
    ModelSettings { standardize: Standardize::None, ..Default::default() }
}

fn lacks_stderr(fit: &Fit) -> Vec<bool> {
    fit.table(0.95, false).unwrap().stderr.iter().map(|stderr| stderr.is_nan()).collect()
}

/// `1 + x + … + x^degree` at consecutive integers, plus `noise` times the weights of a difference of higher order.
/// Those are orthogonal to every such polynomial, so every coefficient is exactly one.
fn polynomial(first: i32, rows: i32, degree: i32, noise: f64) -> Problem {
    let power = |k: i32| (first..first + rows).map(|x| i64::from(x).pow(k as u32) as f64).collect();
    let mut problem = Problem { columns: (1..=degree).map(power).collect(), y: vec![0.0; rows as usize] };
    problem.y = problem.predict(1.0, &vec![1.0; degree as usize]);
    let mut weight = noise;
    for k in 0..=degree + 1 {
        problem.y[k as usize + 2] += weight;
        weight = -weight * f64::from(degree + 1 - k) / f64::from(k + 1);
    }
    problem
}

#[test]
fn ill_conditioned_polynomials_get_every_digit() {
    for (first, rows, degree, noise) in [(0, 21, 5, 0.0), (0, 21, 5, 1e6), (10, 25, 10, 1e3), (1000, 200, 4, 1e4)] {
        for layout in LAYOUTS {
            let fit = fit(&polynomial(first, rows, degree, noise).model_with(layout, ModelSettings::default()));
            assert_digits(&[&fit.coef[..], &[fit.intercept]].concat(), &vec![1.0; degree as usize + 1], 1e-13);
            // The squared binomial coefficients of order m add up to C(2m, m).
            let squares: f64 = (1..=degree + 1).map(|k| f64::from(degree + 1 + k) / f64::from(k)).product();
            assert!((fit.deviance - noise * noise * squares).abs() <= 1e-13 * fit.deviance + 1e-25);
            assert_eq!(fit.rank_warning(), None);
        }
    }
}

#[test]
fn large_problems_match_their_closed_form_on_every_route() {
    // Orthogonal columns of ±1, of which the second is then made to lean on the first.
    let rows = 1 << 16;
    let wave = |k: usize| (0..rows).map(move |row: usize| 1.0 - 2.0 * (row >> k & 1) as f64);
    for (gap, noise) in [(1.0, 1.0), (1.0, 2f64.powi(-30)), (2f64.powi(-9), 1.0), (2f64.powi(-30), 1.0)] {
        let leaning = wave(0).zip(wave(1)).map(|(a, b)| a + gap * b).collect();
        let mut problem = Problem { columns: vec![wave(0).collect(), leaning, wave(2).collect()], y: vec![0.0; rows] };
        problem.y = problem.predict(5.0, &[1.0, 2.0, 3.0]).iter().zip(wave(3)).map(|(y, e)| y + noise * e).collect();
        for layout in LAYOUTS {
            let fit = fit(&problem.model_with(layout, ModelSettings::default()));
            let (table, unit) = (fit.table(0.95, false).unwrap(), noise / (rows as f64 - 4.0).sqrt());
            assert_digits(&table.estimate, &[5.0, 1.0, 2.0, 3.0], 1e-12);
            assert_digits(&table.stderr, &[unit, unit * gap.hypot(1.0) / gap, unit / gap, unit], 1e-6);
            assert!(fit.optimality < 1e-12);
            assert_eq!(fit.inference.unwrap().inflated.len(), if gap < 1.0 { 2 } else { 0 });
        }
    }
}

#[test]
fn a_huge_column_keeps_its_slope() {
    let steps = || (0..10).map(|k| f64::from(k) / 9.0);
    let (x, y) = (steps().map(|t| 1.9e14 + 6e13 * t).collect(), steps().map(|t| 1.0 - t).collect());
    let fit = fit(&Problem { columns: vec![x], y }.model());
    assert_digits(&[fit.intercept, fit.coef[0]], &[25.0 / 6.0, -1.0 / 6e13], 1e-13);
}

#[test]
fn an_exact_dependency_is_spelled_out_and_shared_by_least_norm() {
    for rows in [50, 40_000] {
        let mut problem = Problem::correlated(rows, 3, 0.5, 1);
        let plain = fit(&problem.model());
        problem.columns.push(problem.columns[1].iter().map(|celsius| 1.8 * celsius + 32.0).collect());
        let names = ["rain", "celsius", "wind", "fahrenheit"].map(String::from);
        let design = problem.design(Layout::RowMajor).named(names.into()).unwrap();
        for (settings, shares) in [(raw(), [1.0 / 4.24, 1.8 / 4.24]), (ModelSettings::default(), [0.5, 0.5 / 1.8])] {
            let fit = fit(&Model::new(design.clone(), problem.y.clone(), settings).unwrap());
            let b = &plain.coef;
            assert_digits(&fit.coef, &[b[0], b[1] * shares[0], b[2], b[1] * shares[1]], 1e-11);
            assert_digits(&[fit.intercept], &[plain.intercept - 32.0 * fit.coef[3]], 1e-11);
            assert_eq!(lacks_stderr(&fit), [true, false, true, false, true]);
            assert_digits(&[fit.cov().unwrap()[8]], &[plain.cov().unwrap()[7]], 1e-10);
            assert!(fit.rank_warning().unwrap().contains("(rank 4 of 5): fahrenheit = 32 + 1.8·celsius."));

            let new = Design::dense(vec![1.0, 10.0, 2.0, 50.0, 1.0, 10.0, 2.0, 50.1], 2, 4, Order::RowMajor).unwrap();
            let sd = |fit: &Fit, new: &Design| fit.intervals(new, None, Interval::Prediction(None), 0.9).unwrap().sd;
            assert_digits(&sd(&fit, &new)[..1], &sd(&plain, &new.keeping(&[0, 1, 2]))[..1], 1e-10);
            assert!(sd(&fit, &new)[1].is_nan());
        }
    }
}

#[test]
fn a_dependency_is_found_among_ill_conditioned_columns() {
    let mut problem = polynomial(10, 25, 8, 1e3);
    problem.columns.push(problem.columns[2].clone());
    let fit = fit(&problem.model());
    assert!(fit.rank_warning().unwrap().contains(": x8 = x2."));
    assert_eq!(lacks_stderr(&fit).iter().filter(|lacks| **lacks).count(), 2);
    assert_close(&fit.coef, &[1.0, 1.0, 0.5, 1.0, 1.0, 1.0, 1.0, 1.0, 0.5], 1e-3);
    assert_close(&problem.predict(fit.intercept, &fit.coef), &polynomial(10, 25, 8, 0.0).y, 1e-14);
}

#[test]
fn least_norm_holds_in_very_unlike_units() {
    let mut problem = Problem::correlated(40, 2, 0.3, 4);
    let b = fit(&problem.model()).coef;
    problem.columns.push(problem.predict(0.0, &[1e9, 1e9]));
    let fit = fit(&problem.model_with(Layout::ColumnMajor, raw()));
    assert_digits(&fit.coef, &[(b[0] - b[1]) / 2.0, (b[1] - b[0]) / 2.0, (b[0] + b[1]) / 2e9], 1e-9);
}

#[test]
fn more_columns_than_rows_interpolate_with_least_norm() {
    for (problem, layout) in
        [(Problem::correlated(20, 1200, 0.7, 5), Layout::RowMajor), (Problem::sparse(40, 700, 0.05, 6), Layout::Sparse)]
    {
        let (rows, fit) = (problem.rows(), fit(&problem.model_with(layout, ModelSettings::default())));
        let standardise = |x: &Vec<f64>| x.iter().map(|v| (v - mean(x)) / deviation(x).max(1e-100)).collect();
        let z: Vec<Vec<f64>> = problem.columns.iter().map(standardise).collect();
        let kernel = (0..rows).map(|i| (0..rows).map(|k| 1.0 + z.iter().map(|z| z[i] * z[k]).sum::<f64>()).collect());
        let dual = solve(kernel.collect(), &problem.y);
        let expected: Vec<f64> = z.iter().map(|z| z.iter().zip(&dual).map(|(z, a)| z * a).sum()).collect();
        let actual: Vec<f64> = fit.coef.iter().zip(&problem.columns).map(|(b, x)| b * deviation(x)).collect();
        assert_close(&actual, &expected, 1e-10);
        assert_close(&problem.predict(fit.intercept, &fit.coef), &problem.y, 1e-12);
        assert_eq!(fit.inferred().unwrap().rank, rows);
        assert!(!lacks_stderr(&fit).contains(&false) && fit.rank_warning().unwrap().contains("more coefficients"));
    }
}

#[test]
fn a_wide_design_with_repeated_rows_estimates_its_noise() {
    let rows: Vec<usize> = (0..16).map(|row| row / 2).collect();
    let mut problem = Problem::correlated(8, 30, 0.5, 7).taking(&rows);
    problem.y.iter_mut().step_by(2).for_each(|y| *y += 2.0);
    let (fit, kind) = (fit(&problem.model()), Interval::Confidence(Scale::Response));
    assert_digits(&[fit.deviance, fit.inferred().unwrap().residual_df], &[16.0, 8.0], 1e-13);
    problem.columns[29][0] += 1.0;
    let sd = fit.intervals(&problem.design(Layout::ColumnMajor), None, kind, 0.95).unwrap().sd;
    assert!(sd[0].is_nan());
    assert_digits(&sd[1..], &[1.0; 15], 1e-11);
}

#[test]
fn a_factor_with_every_level_gives_the_group_means() {
    let (rows, levels) = (120_000, 300);
    let mut design = Design::new(rows);
    let (names, codes) = ((0..levels).map(|k| format!("g{k}")).collect(), (0..rows as u32).map(|row| row % levels));
    design.push_factor(names, codes.clone().collect(), (0..levels).map(Some).collect(), None).unwrap();
    let y: Vec<f64> = codes.enumerate().map(|(row, code)| f64::from(code) + f64::from(2 * row < rows)).collect();
    let fit = fit(&Model::new(design, y, ModelSettings::default()).unwrap());
    assert_close(&fit.coef, &(0..levels).map(|k| f64::from(k) - 149.5).collect::<Vec<_>>(), 1e-11);
    assert_digits(&[fit.intercept, fit.deviance], &[150.0, 30_000.0], 1e-11);
    assert!(fit.rank_warning().unwrap().contains("g299 = 1 - g0 - g1"));
}

#[test]
fn constant_and_excluded_columns_get_zero() {
    let mut problem = Problem::correlated(30, 3, 0.5, 8);
    let plain = fit(&Problem { columns: problem.columns[..2].to_vec(), ..problem.clone() }.model());
    problem.columns.push(vec![0.1; 30]);
    let per_column = PerColumn { penalty_factor: vec![1.0, 1.0, f64::INFINITY, 1.0], ..Default::default() };
    let fit = problem.model().fit(&FitSettings { per_column, ..Default::default() }).unwrap();
    assert_digits(&fit.coef, &[plain.coef[0], plain.coef[1], 0.0, 0.0], 1e-14);
    assert_eq!(lacks_stderr(&fit), [true, false, false, true, true]);
    assert!(fit.rank_warning().unwrap().contains("x3 = 0.1."));
}

#[test]
fn degenerate_shapes_have_answers() {
    for (rows, columns, intercept) in [(1, 0, true), (1, 3, true), (1, 3, false), (5, 0, false), (3, 3, true)] {
        let problem = Problem::correlated(rows, columns, 0.2, 9);
        let model = problem.model_with(Layout::ColumnMajor, ModelSettings { intercept, ..Default::default() });
        let expected = if columns == 0 && !intercept { vec![0.0; rows] } else { problem.y.clone() };
        let intervals = fit(&model).intervals(model.design(), None, Interval::Prediction(None), 0.9).unwrap();
        assert_close(&intervals.mean, &expected, 1e-13);
        assert_close(&model.influence().unwrap().fitted, &expected, 1e-13);
    }
    let flat = fit(&Problem { y: vec![0.1; 30], ..Problem::correlated(30, 3, 0.5, 10) }.model());
    assert_eq!((flat.intercept, flat.coef, flat.deviance), (0.1, vec![0.0; 3], 0.0));
}
