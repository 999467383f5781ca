//! Least angle regression and the subgradient method as solvers of one fit.

use riata_core::{Error, Family, Fit, FitSettings, Link, Model, ModelSettings, PerColumn, Solver, Standardize};

use crate::support::{LAYOUTS, Layout, Problem, assert_close, mean};

fn fit(model: &Model, solver: Solver, alpha: f64, l1_ratio: f64, per_column: &PerColumn) -> Fit {
    model
        .fit(&FitSettings { solver, per_column: per_column.clone(), ..FitSettings::penalised(alpha, l1_ratio) })
        .unwrap()
}

#[test]
fn a_tie_lets_both_columns_in() {
    let problem = Problem { columns: vec![vec![0.0, -1.0], vec![0.0, 0.0], vec![-1.0, 0.0]], y: vec![-2.5, -2.5] };
    let settings = ModelSettings { intercept: false, standardize: Standardize::None, ..ModelSettings::default() };
    let model = problem.model_with(Layout::RowMajor, settings);
    assert_close(&fit(&model, Solver::Lars, 0.001, 1.0, &PerColumn::default()).coef, &[2.498, 0.0, 2.498], 1e-13);
}

#[test]
fn lars_stops_at_the_elastic_net_asked_for() {
    for (problem, layout) in [(200, 30), (40, 700)]
        .into_iter()
        .flat_map(|(rows, columns)| LAYOUTS.map(|layout| (Problem::correlated(rows, columns, 0.7, 1), layout)))
    {
        let model = problem.model_with(layout, ModelSettings::default());
        for (alpha, l1_ratio) in [(50.0, 1.0), (0.3, 1.0), (0.002, 1.0), (0.2, 0.5), (0.5, 0.02), (1.0, 0.0)] {
            let fit = fit(&model, Solver::Lars, alpha, l1_ratio, &PerColumn::default());
            assert!(fit.alpha == alpha && fit.optimality < 1e-10);
            assert!(problem.violation(fit.intercept, &fit.coef, alpha, l1_ratio) < 1e-10);
            let squares: f64 = problem.residuals(fit.intercept, &fit.coef).iter().map(|r| r * r).sum();
            assert_close(&[fit.deviance], &[squares], 1e-9);
        }
    }
}

#[test]
fn lars_honours_penalty_factors() {
    for columns in [12, 500] {
        let model = Problem::correlated(60, columns, 0.5, 2).model();
        let factor = |j: usize| [f64::INFINITY, 0.3, 1.0, 0.0, 2.0, 0.0].get(j).copied().unwrap_or(1.5);
        let per_column = PerColumn { penalty_factor: (0..columns).map(factor).collect(), ..PerColumn::default() };
        for (alpha, l1_ratio) in [(100.0, 1.0), (0.05, 1.0), (0.1, 0.6)] {
            let [lars, auto] =
                [Solver::Lars, Solver::Auto].map(|solver| fit(&model, solver, alpha, l1_ratio, &per_column));
            assert_close(&lars.coef, &auto.coef, 1e-5);
            assert!(lars.coef[0] == 0.0 && lars.coef[3] != 0.0 && lars.optimality < 1e-10);
        }
    }
}

#[test]
fn lars_names_the_solvers_that_take_bounds_and_other_families() {
    let problem = Problem { y: vec![0.0, 1.0, 1.0, 0.0, 1.0], ..Problem::correlated(5, 2, 0.0, 3) };
    let settings = FitSettings { solver: Solver::Lars, ..FitSettings::penalised(0.1, 1.0) };
    let bounded =
        FitSettings { per_column: PerColumn { lower: vec![0.0], ..PerColumn::default() }, ..settings.clone() };
    let binomial = ModelSettings { family: Family::Binomial(Link::Logit), ..ModelSettings::default() };
    for outcome in [problem.model().fit(&bounded), problem.model_with(Layout::ColumnMajor, binomial).fit(&settings)] {
        assert!(matches!(outcome, Err(Error::Model(why)) if why.contains("\"coordinate\"")));
    }
}

#[test]
fn subgradient_steps_near_the_optimum_in_every_family() {
    let gaussian = Problem::correlated(80, 6, 0.5, 4);
    let centre = mean(&gaussian.y);
    let bounded = PerColumn { lower: vec![-0.05], upper: vec![0.05], ..PerColumn::default() };
    for family in [Family::Gaussian, Family::Binomial(Link::Logit), Family::Poisson, Family::Gamma] {
        let response = |y: &f64| match family {
            Family::Gaussian => *y,
            Family::Binomial(_) => f64::from(*y > centre),
            Family::Poisson => (y / 2.0).exp().floor(),
            _ => (y / 2.0).exp(),
        };
        let problem = Problem { y: gaussian.y.iter().map(response).collect(), ..gaussian.clone() };
        let model = problem.model_with(Layout::ColumnMajor, ModelSettings { family, ..ModelSettings::default() });
        for (l1_ratio, per_column) in [(1.0, &PerColumn::default()), (0.3, &bounded)] {
            let [near, exact] =
                [Solver::Subgradient, Solver::Auto].map(|solver| fit(&model, solver, 0.1, l1_ratio, per_column));
            assert_close(&near.coef, &exact.coef, 1e-3);
            assert_close(&[near.deviance], &[exact.deviance], 1e-3);
            assert!(near.optimality < 1e-3, "{family:?}: {}", near.optimality);
        }
    }
}

#[test]
fn the_subgradient_method_reports_how_far_it_fell_short() {
    let problem = Problem::correlated(100, 40, 0.999, 5);
    let fit = fit(&problem.model(), Solver::Subgradient, 1e-4, 1.0, &PerColumn::default());
    assert!(fit.optimality > 1e-5);
    assert_close(&[fit.optimality], &[problem.violation(fit.intercept, &fit.coef, 1e-4, 1.0)], 1e-6);
}
