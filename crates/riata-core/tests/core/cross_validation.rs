//! Cross-validation equals refitting by hand.

use riata_core::{CvSettings, FitSettings, Folds, Loss, ModelSettings, PerColumn, Standardize, set_threads};

use crate::support::*;

const ALPHAS: [f64; 4] = [1.0, 0.3, 0.1, 0.02];

fn given(folds: Folds, l1_ratio: f64) -> CvSettings {
    CvSettings { alphas: Some(ALPHAS.into()), folds, l1_ratios: vec![l1_ratio], ..Default::default() }
}

fn pairs(rows: usize, folds: usize) -> Vec<(Vec<usize>, Vec<usize>)> {
    (0..folds).map(|fold| (0..rows).partition(|row| row % folds != fold)).collect()
}

/// Each fold's mean loss at one alpha.
fn refit(problem: &Problem, folds: usize, alpha: f64, l1_ratio: f64, loss: fn(f64) -> f64) -> Vec<f64> {
    let of_fold = |(train, test): (Vec<usize>, Vec<usize>)| {
        let fit = problem.taking(&train).model().fit(&FitSettings::penalised(alpha, l1_ratio)).unwrap();
        mean(&problem.taking(&test).residuals(fit.intercept, &fit.coef).into_iter().map(loss).collect::<Vec<_>>())
    };
    pairs(problem.rows(), folds).into_iter().map(of_fold).collect()
}

#[test]
fn every_route_equals_refitting_each_fold() {
    let mut rare = Problem::correlated(88, 12, 0.5, 1);
    // Constant in the first fold's training rows, and far from it in the test rows.
    rare.columns[5] = (0..88).map(|row| if row == 4 { 1e6 } else { 0.1 }).collect();
    let wide = Problem::correlated(40, 300, 0.5, 2);
    for problem in [rare, wide, Problem::sparse(400, 30, 0.1, 3), Problem::sparse(200, 500, 0.08, 4)] {
        let rows = problem.rows();
        let labels = Folds::Labels((0..rows).map(|row| row % 4).collect());
        let square: fn(f64) -> f64 = |residual| residual * residual;
        let cases = [
            (labels.clone(), 1.0, Loss::Deviance, square),
            (labels, 0.5, Loss::Mae, f64::abs),
            (Folds::Splits(pairs(rows, 4)), 0.0, Loss::Mse, square),
        ];
        for (folds, l1_ratio, loss, of_residual) in cases {
            let by_fold = ALPHAS.map(|alpha| refit(&problem, 4, alpha, l1_ratio, of_residual));
            for layout in LAYOUTS {
                let model = problem.model_with(layout, ModelSettings::default());
                let cv = model.cv(&CvSettings { loss, ..given(folds.clone(), l1_ratio) }).unwrap();
                assert_close(&cv.curve().mean_loss, &by_fold.each_ref().map(|losses| mean(losses)), 1e-3);
                assert_close(
                    &cv.curve().se_loss,
                    &by_fold.each_ref().map(|losses| deviation(losses) / 3f64.sqrt()),
                    1e-2,
                );
                assert!(problem.violation(cv.best.intercept, &cv.best.coef, cv.curve().alpha_min(), l1_ratio) < 1e-7);
            }
        }
    }
}

#[test]
fn ridge_leave_one_out_is_exact() {
    for (rows, columns, first_factor) in [(40, 6, 1.0), (15, 30, 1.0), (40, 6, 0.0), (15, 30, 0.0)] {
        let problem = Problem::correlated(rows, columns, 0.5, 5);
        let factors: Vec<f64> =
            (0..columns).map(|j| if j == 0 { first_factor } else { 1.0 + j as f64 / 9.0 }).collect();
        let by_hand = ALPHAS.map(|alpha| {
            let ridge: Vec<f64> = factors.iter().map(|factor| factor * alpha * rows as f64).collect();
            let error = |(train, test): (Vec<usize>, Vec<usize>)| {
                let Problem { mut columns, y } = problem.taking(&train);
                columns.push(vec![1.0; rows - 1]);
                let solution = normal_equations(&columns, &y, &ridge);
                problem.taking(&test).residuals(solution[factors.len()], &solution)[0].powi(2)
            };
            mean(&pairs(rows, rows).into_iter().map(error).collect::<Vec<_>>())
        });
        let unscaled = ModelSettings { standardize: Standardize::None, ..Default::default() };
        let per_column = PerColumn { penalty_factor: factors, ..Default::default() };
        let settings = CvSettings { per_column, ..given(Folds::LeaveOneOut, 0.0) };
        let cv = problem.model_with(Layout::ColumnMajor, unscaled).cv(&settings).unwrap();
        assert_close(&cv.curve().mean_loss, &by_hand, 1e-7);
        assert!(!cv.curve().approximate);
    }
}

#[test]
fn approximate_leave_one_out_is_marked_and_near() {
    let problem = Problem::correlated(150, 10, 0.5, 6);
    let cv = problem.model().cv(&given(Folds::LeaveOneOut, 1.0)).unwrap();
    assert!(cv.curve().approximate);
    assert_close(&cv.curve().mean_loss, &ALPHAS.map(|alpha| mean(&refit(&problem, 150, alpha, 1.0, |r| r * r))), 1e-2);
}

#[test]
fn frequencies_give_the_result_of_repeated_rows() {
    for (rows, columns) in [(50, 6), (12, 60)] {
        let problem = Problem::correlated(rows, columns, 0.5, 7);
        let repeats: Vec<usize> = (0..rows).flat_map(|row| std::iter::repeat_n(row, row % 4)).collect();
        let frequency = Some((0..rows).map(|row| (row % 4) as f64).collect());
        let counted = problem.model_with(Layout::ColumnMajor, ModelSettings { frequency, ..Default::default() });
        for (folds, l1_ratio) in [(Folds::Count(5), 0.5), (Folds::LeaveOneOut, 0.0), (Folds::LeaveOneOut, 0.5)] {
            let settings = given(folds, l1_ratio);
            let (counted, repeated) =
                (counted.cv(&settings).unwrap(), problem.taking(&repeats).model().cv(&settings).unwrap());
            assert_close(&counted.curve().mean_loss, &repeated.curve().mean_loss, 1e-6);
            assert_close(&counted.curve().se_loss, &repeated.curve().se_loss, 1e-6);
        }
    }
}

#[test]
fn groups_stay_together() {
    let model = Problem::correlated(60, 5, 0.5, 8).model();
    let groups: Vec<usize> = (0..60).map(|row| row * row % 7).collect();
    let loss = |folds| model.cv(&given(folds, 1.0)).unwrap().curve().mean_loss.clone();
    assert_close(&loss(Folds::Grouped(4, groups.clone())), &loss(Folds::Labels(groups)), 1e-10);
}

#[test]
fn a_list_of_mixes_keeps_every_curve_and_picks_by_the_rules() {
    let model = Problem::correlated(80, 20, 0.8, 9).model();
    let cv = model.cv(&CvSettings { l1_ratios: vec![0.0, 0.5, 1.0], ..Default::default() }).unwrap();
    let winner = cv.curve();
    let least = cv.curves.iter().flat_map(|curve| &curve.mean_loss).fold(f64::INFINITY, |a, &b| a.min(b));
    assert_eq!((winner.mean_loss[winner.index_min], cv.best.l1_ratio), (least, winner.l1_ratio));
    let ceiling = least + winner.se_loss[winner.index_min];
    assert!(winner.mean_loss[winner.index_1se] <= ceiling && winner.mean_loss[winner.index_1se - 1] > ceiling);
    assert_eq!((cv.best.alpha, cv.one_se.alpha), (winner.alpha_min(), winner.alpha_1se()));
    let alone = model.cv(&CvSettings { l1_ratios: vec![0.5], ..Default::default() }).unwrap();
    assert_close(&cv.curves[1].mean_loss, &alone.curve().mean_loss, 1e-10);
}

#[test]
fn a_grid_is_extended_while_the_loss_still_falls() {
    let mut problem = Problem::correlated(100, 5, 0.5, 10);
    let noise = Random::new(1).normals(100);
    problem.y = problem.predict(1.0, &[1.0; 5]).iter().zip(noise).map(|(y, noise)| y + 1e-4 * noise).collect();
    let cv = problem.model().cv(&CvSettings::default()).unwrap();
    assert!(cv.curve().alphas.len() > 100 && cv.curve().mean_loss[cv.curve().index_min] < 2e-8);
}

#[test]
fn the_answer_does_not_depend_on_the_thread_count() {
    for problem in [Problem::correlated(30_000, 30, 0.5, 11), Problem::correlated(60, 6000, 0.5, 12)] {
        let [one, five] = [1, 5].map(|threads| {
            set_threads(threads);
            let cv = problem.model().cv(&CvSettings::default()).unwrap();
            (cv.curve().mean_loss.clone(), cv.best.coef)
        });
        assert_eq!(one, five);
    }
    set_threads(0);
}
