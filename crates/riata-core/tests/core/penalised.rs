//! Gaussian ridge, lasso and elastic net, through every solver.

use riata_core::{Design, FitSettings, Model, ModelSettings, PathSettings, PerColumn, Scale, Solver, Standardize};

use crate::support::*;

fn raw() -> ModelSettings {
    ModelSettings { intercept: false, standardize: Standardize::None, ..Default::default() }
}

fn assert_path_is_optimal(problem: &Problem, layout: Layout, l1_ratio: f64) {
    let model = problem.model_with(layout, ModelSettings::default());
    let path = model.path(&PathSettings { l1_ratio, ..Default::default() }).unwrap();
    let case = format!("{} × {} {layout:?} at l1_ratio {l1_ratio}", problem.rows(), problem.columns.len());
    assert_eq!(path.alphas.len(), 100);
    let null = problem.objective(mean(&problem.y), &[], 0.0, 1.0);
    for k in (0..100).step_by(9) {
        let (alpha, intercept, coef) = (path.alphas[k], path.intercepts[k], path.coefs.row(k));
        let violation = problem.violation(intercept, &coef, alpha, l1_ratio);
        assert!(violation < 1e-4 && violation < path.optimality[k] + 1e-10, "{case}, {k}: {violation}");
        if k % 33 == 0 || k == 81 {
            let fit = path.at(alpha).unwrap();
            assert!(problem.violation(fit.intercept, &fit.coef, alpha, l1_ratio) < 1e-7, "{case}, {k}");
            let best = problem.objective(fit.intercept, &fit.coef, alpha, l1_ratio);
            assert!(problem.objective(intercept, &coef, alpha, l1_ratio) - best < 1e-6 * null, "{case}, {k}");
        }
    }
    if l1_ratio > 0.0 {
        assert_eq!((path.coefs.nonzero(0), path.coefs.nonzero(1).min(1)), (0, 1), "{case}");
    }
}

#[test]
fn dense_paths_are_optimal_in_every_shape_and_layout() {
    for (rows, columns, rho) in [(61, 7, 0.5), (9001, 37, 0.9), (700, 650, 0.95), (43, 7001, 0.6), (150, 170, 0.999)] {
        let problem = Problem::correlated(rows, columns, rho, 1);
        for (index, l1_ratio) in [1.0, 0.5, 0.02, 0.0].into_iter().enumerate() {
            assert_path_is_optimal(&problem, Layout::ColumnMajor, l1_ratio);
            assert_path_is_optimal(&problem, LAYOUTS[1 + index % 2], l1_ratio);
        }
    }
}

#[test]
fn sparse_paths_are_optimal() {
    for (rows, columns, density) in [(3000, 80, 0.05), (600, 2500, 0.01), (2500, 1700, 0.005)] {
        for l1_ratio in [1.0, 0.5, 0.0] {
            assert_path_is_optimal(&Problem::sparse(rows, columns, density, 2), Layout::Sparse, l1_ratio);
        }
    }
}

#[test]
fn coordinate_descent_reaches_the_same_fit() {
    for (rows, columns) in [(200, 12), (30, 90)] {
        let model = Problem::correlated(rows, columns, 0.7, 3).model();
        let fit = |solver| model.fit(&FitSettings { solver, ..FitSettings::penalised(0.05, 0.8) }).unwrap();
        assert_close(&fit(Solver::Coordinate).coef, &fit(Solver::Auto).coef, 1e-5);
    }
}

#[test]
fn lasso_on_an_orthogonal_design_is_soft_thresholding() {
    let sign = |row: usize, bit: usize| if row >> bit & 1 == 1 { 1.0 } else { -1.0 };
    let columns: Vec<Vec<f64>> = (0..4).map(|bit| (0..16).map(|row| sign(row, bit)).collect()).collect();
    let mut problem = Problem { columns, y: vec![0.0; 16] };
    problem.y = problem.predict(0.0, &[3.0, -2.0, 0.4, 0.0]);
    let fit = problem.model_with(Layout::ColumnMajor, raw()).fit(&FitSettings::penalised(0.5, 1.0)).unwrap();
    assert_close(&fit.coef, &[2.5, -1.5, 0.0, 0.0], 1e-11);
}

#[test]
fn ridge_solves_its_normal_equations() {
    for (rows, columns) in [(60, 8), (12, 40)] {
        let problem = Problem::correlated(rows, columns, 0.5, 4);
        let model = problem.model_with(Layout::ColumnMajor, raw());
        let fit = model.fit(&FitSettings::penalised(7.0 / rows as f64, 0.0)).unwrap();
        assert_close(&fit.coef, &normal_equations(&problem.columns, &problem.y, &vec![7.0; columns]), 1e-8);
    }
}

#[test]
fn duplicates_share_their_weight_under_a_ridge_and_their_sum_under_the_lasso() {
    let plain = Problem::correlated(80, 4, 0.5, 5);
    let mut doubled = plain.clone();
    doubled.columns.push(plain.columns[0].iter().map(|x| x / 2.54).collect());
    for l1_ratio in [0.0, 0.5] {
        let coef = doubled.model().fit(&FitSettings::penalised(0.1, l1_ratio)).unwrap().coef;
        assert_close(&[coef[4] / 2.54], &coef[..1], 1e-7);
    }
    let lasso = |problem: &Problem| problem.model().fit(&FitSettings::penalised(0.1, 1.0)).unwrap().coef;
    let coef = lasso(&doubled);
    assert_close(&[coef[0] + coef[4] / 2.54], &lasso(&plain)[..1], 1e-7);
}

#[test]
fn weights_act_as_repeated_rows_and_offsets_shift_the_response() {
    for (rows, columns) in [(100, 5), (20, 150)] {
        let problem = Problem::correlated(rows, columns, 0.5, 6);
        let repeats: Vec<usize> = (0..rows).flat_map(|row| std::iter::repeat_n(row, row % 4)).collect();
        let offset = Random::new(1).normals(rows);
        let mut shifted = problem.clone();
        shifted.y.iter_mut().zip(&offset).for_each(|(y, offset)| *y += offset);
        let weights = Some((0..rows).map(|row| (row % 4) as f64).collect());
        let settings = ModelSettings { weights, offset: Some(offset.into()), ..Default::default() };
        for l1_ratio in [0.7, 0.0] {
            let path = |model: Model| model.path(&PathSettings { l1_ratio, ..Default::default() }).unwrap();
            let weighted = path(shifted.model_with(Layout::ColumnMajor, settings.clone()));
            let repeated = path(problem.taking(&repeats).model());
            assert_close(&weighted.alphas, &repeated.alphas, 1e-10);
            assert_close(&weighted.coefs.row(70), &repeated.coefs.row(70), 1e-6);
            assert_close(&weighted.intercepts, &repeated.intercepts, 1e-6);
        }
    }
}

#[test]
fn units_and_origins_do_not_matter() {
    for (columns, layout) in [(4, Layout::ColumnMajor), (300, Layout::ColumnMajor), (300, Layout::Sparse)] {
        let plain = Problem::correlated(200, columns, 0.5, 7);
        let mut odd = plain.clone();
        let changes = [(1e-100, 0.0), (1.0, 1.7e9), (1e100, 0.0)];
        for (column, (scale, shift)) in odd.columns.iter_mut().zip(changes) {
            column.iter_mut().for_each(|x| *x = *x * scale + shift);
        }
        let settings = FitSettings::penalised(0.05, 1.0);
        let mut coef = odd.model_with(layout, ModelSettings::default()).fit(&settings).unwrap().coef;
        coef.iter_mut().zip(changes).for_each(|(b, (scale, _))| *b *= scale);
        assert_close(&coef, &plain.model().fit(&settings).unwrap().coef, 1e-6);
    }
}

#[test]
fn unpenalised_columns_get_least_squares_at_the_top_of_the_path() {
    for columns in [5, 400] {
        let problem = Problem::correlated(100, columns, 0.5, 8);
        let penalty_factor = (0..columns).map(|j| if j < 2 { 0.0 } else { 1.0 }).collect();
        let per_column = PerColumn { penalty_factor, ..Default::default() };
        let path = problem.model().path(&PathSettings { per_column, ..Default::default() }).unwrap();
        let expected = normal_equations(&[&problem.columns[..2], &[vec![1.0; 100]]].concat(), &problem.y, &[]);
        assert_close(&path.coefs.row(0)[..2], &expected[..2], 1e-7);
        assert_eq!((path.coefs.nonzero(0), path.coefs.nonzero(1).min(3)), (2, 3));
    }
}

#[test]
fn a_bound_that_binds_acts_as_an_offset() {
    for (columns, l1_ratio) in [(5, 1.0), (300, 0.6), (300, 0.0)] {
        let problem = Problem::correlated(100, columns, 0.5, 9);
        let settings = FitSettings::penalised(0.05, l1_ratio);
        assert!(problem.model().fit(&settings).unwrap().coef[1] < 0.0);
        for bound in [0.0, 0.013] {
            let lower = (0..columns).map(|j| if j == 1 { bound } else { f64::NEG_INFINITY }).collect();
            let per_column = PerColumn { lower, ..Default::default() };
            let mut coef = problem.model().fit(&FitSettings { per_column, ..settings.clone() }).unwrap().coef;
            assert_eq!(coef.remove(1), bound);
            let mut rest = Problem { y: problem.residuals(0.0, &[0.0, bound]), ..problem.clone() };
            rest.columns.remove(1);
            assert_close(&coef, &rest.model().fit(&settings).unwrap().coef, 1e-6);
        }
    }
}

#[test]
fn factor_codes_act_as_indicator_columns() {
    for (rows, levels) in [(3000, 6), (150, 200)] {
        let mut problem = Problem::correlated(rows, 2, 0.5, 10);
        let mut random = Random::new(2);
        let codes: Vec<u32> = (0..rows).map(|_| (random.uniform() * levels as f64) as u32).collect();
        problem.y.iter_mut().zip(&codes).for_each(|(y, code)| *y += f64::from(code % 3));
        let mut design = Design::new(rows);
        let first = problem.columns[0].clone();
        design.push_column("x".into(), first.clone().into()).unwrap();
        problem.columns.truncate(1);
        for multiplier in [None, Some(&first)] {
            let names = (0..levels).map(|level| format!("{level}{}", multiplier.is_some())).collect();
            let values = multiplier.map(|values| values.clone().into());
            design.push_factor(names, codes.clone().into(), (0..levels).map(Some).collect(), values).unwrap();
            let cell =
                |row: usize, level| f64::from(codes[row] == level) * multiplier.map_or(1.0, |values| values[row]);
            problem.columns.extend((0..levels).map(|level| (0..rows).map(|row| cell(row, level)).collect()));
        }
        let settings = ModelSettings { standardize: Standardize::None, ..Default::default() };
        let fit = |model: Model| model.fit(&FitSettings::penalised(0.01, 0.5)).unwrap();
        let coded = fit(Model::new(design.clone(), problem.y.clone(), settings.clone()).unwrap());
        assert_close(&coded.coef, &fit(problem.model_with(Layout::ColumnMajor, settings)).coef, 1e-4);
        let predictions = coded.predict(&design, None, Scale::Response).unwrap();
        assert_close(&predictions, &problem.predict(coded.intercept, &coded.coef), 1e-12);
    }
}

#[test]
fn degenerate_input_is_legal() {
    for columns in [1, 3, 50] {
        let mut problem = Problem::correlated(30, columns, 0.5, 11);
        problem.columns.push(vec![0.1; 30]);
        for l1_ratio in [1.0, 0.0] {
            let path =
                |problem: &Problem| problem.model().path(&PathSettings { l1_ratio, ..Default::default() }).unwrap();
            assert_eq!(path(&problem).coefs.row(99)[columns], 0.0);
            for flat in [Problem { y: vec![0.3; 30], ..problem.clone() }, problem.taking(&[4])] {
                let path = path(&flat);
                assert_eq!((path.coefs.nonzero(99), path.intercepts[99]), (0, flat.y[0]));
            }
        }
    }
    let only_intercept = Problem { columns: Vec::new(), y: vec![1.0, 2.0, 6.0] }.model();
    assert_eq!(only_intercept.fit(&FitSettings::penalised(0.1, 0.5)).unwrap().intercept, 3.0);
}
