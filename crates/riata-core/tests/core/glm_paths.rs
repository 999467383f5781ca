//! Penalised fits of every family, checked against scores written out from the likelihoods.

use riata_core::{CvSettings, Family, FitSettings, Folds, Link, Loss, ModelSettings, PathSettings, Scale, Standardize};

use crate::support::*;

pub const LOGIT: Family = Family::Binomial(Link::Logit);
pub const FAMILIES: [Family; 6] = [
    LOGIT,
    Family::Binomial(Link::Probit),
    Family::Binomial(Link::Cloglog),
    Family::Poisson,
    Family::Gamma,
    Family::NegativeBinomial(Some(2.0)),
];

pub fn of(family: Family) -> ModelSettings {
    ModelSettings { family, ..Default::default() }
}

/// Turns a Gaussian problem's response into one of the family's.
pub fn recast(mut problem: Problem, family: Family) -> Problem {
    let (centre, scale) = (mean(&problem.y), deviation(&problem.y));
    for y in &mut problem.y {
        let z = (*y - centre) / scale;
        *y = match family {
            Family::Binomial(_) => f64::from(z > 0.3),
            Family::Gamma => z.exp(),
            _ => z.exp().floor(),
        };
    }
    problem
}

/// `(y − μ)·μ′ / V(μ)`, and the unit deviance.
fn score_and_deviance(family: Family, y: f64, eta: f64) -> (f64, f64) {
    let times_log = |y: f64, mean: f64| if y > 0.0 { y * (y / mean).ln() } else { 0.0 };
    let (mean, rate) = (family.mean(eta), eta.exp());
    let binomial = |slope: f64, rest: f64| {
        (if y == 1.0 { slope / mean } else { -slope / rest }, -2.0 * if y == 1.0 { mean.ln() } else { rest.ln() })
    };
    match family {
        Family::Binomial(Link::Logit) => binomial(mean * family.mean(-eta), family.mean(-eta)),
        Family::Binomial(Link::Probit) => {
            binomial((-eta * eta / 2.0).exp() / std::f64::consts::TAU.sqrt(), family.mean(-eta))
        }
        Family::Binomial(Link::Cloglog) => binomial((eta - rate).exp(), (-rate).exp()),
        Family::Poisson => (y - mean, 2.0 * (times_log(y, mean) - y + mean)),
        Family::Gamma => (y / mean - 1.0, 2.0 * (y / mean - 1.0 - (y / mean).ln())),
        _ => ((y - mean) / (1.0 + mean / 2.0), 2.0 * (times_log(y, mean) - times_log(y + 2.0, mean + 2.0))),
    }
}

fn scores_and_loss(problem: &Problem, family: Family, intercept: f64, coef: &[f64]) -> (Vec<f64>, f64) {
    let rows = problem.y.iter().zip(problem.predict(intercept, coef));
    let (scores, deviances): (Vec<f64>, Vec<f64>) = rows.map(|(&y, eta)| score_and_deviance(family, y, eta)).unzip();
    (scores, mean(&deviances) / 2.0)
}

fn assert_path_is_optimal(problem: &Problem, family: Family, layout: Layout, l1_ratio: f64) {
    let case = format!("{family:?} {} × {} {layout:?} at {l1_ratio}", problem.rows(), problem.columns.len());
    let path =
        problem.model_with(layout, of(family)).path(&PathSettings { l1_ratio, ..Default::default() }).expect(&case);
    let (null_scores, null_loss) = scores_and_loss(problem, family, family.link(mean(&problem.y)), &[]);
    for k in [1, 30, 62, 99] {
        let judge = |intercept: f64, coef: &[f64]| {
            let (scores, loss) = scores_and_loss(problem, family, intercept, coef);
            let breach = problem.breach(&scores, &null_scores, coef, path.alphas[k], l1_ratio);
            (breach, loss, loss + problem.penalty(coef, path.alphas[k], l1_ratio))
        };
        let fit = path.at(path.alphas[k]).expect(&case);
        let (on_path, alone) = (judge(path.intercepts[k], &path.coefs.row(k)), judge(fit.intercept, &fit.coef));
        assert!(on_path.0 < 1e-4 && alone.0 < 1e-7, "{case}, {k}: {on_path:?} {alone:?}");
        assert!(on_path.2 - alone.2 < 1e-6 * null_loss, "{case}, {k}: {on_path:?} {alone:?}");
        assert!((fit.deviance / (2.0 * problem.rows() as f64) - alone.1).abs() < 1e-10 * null_loss, "{case}, {k}");
    }
}

#[test]
fn paths_are_optimal_for_every_family_and_shape() {
    let problems = [
        (Problem::correlated(6000, 15, 0.8, 1), Layout::ColumnMajor),
        (Problem::correlated(80, 60, 0.95, 2), Layout::ColumnMajor),
        (Problem::correlated(50, 6000, 0.5, 3), Layout::RowMajor),
        (Problem::sparse(500, 900, 0.02, 4), Layout::Sparse),
    ];
    for (problem, layout) in problems {
        for family in FAMILIES {
            for l1_ratio in [1.0, 0.3, 0.0] {
                assert_path_is_optimal(&recast(problem.clone(), family), family, layout, l1_ratio);
            }
        }
    }
}

#[test]
fn the_top_of_a_path_is_the_null_model_with_its_offset() {
    let problem = recast(Problem::correlated(300, 5, 0.5, 5), Family::Poisson);
    let offset: Vec<f64> = Random::new(1).normals(300).iter().map(|z| 8.0 * z).collect();
    let exposure: f64 = offset.iter().map(|offset| offset.exp()).sum();
    let settings = ModelSettings { offset: Some(offset.into()), ..of(Family::Poisson) };
    let path = problem.model_with(Layout::ColumnMajor, settings).path(&PathSettings::default()).unwrap();
    assert_close(&path.intercepts[..1], &[(problem.y.iter().sum::<f64>() / exposure).ln()], 1e-10);
    assert_eq!((path.coefs.nonzero(0), path.coefs.nonzero(1).min(1)), (0, 1));
}

#[test]
fn proportions_with_trials_act_as_separate_rows() {
    let problem = Problem::correlated(40, 3, 0.5, 6);
    let events = |row: usize| (problem.y[row].clamp(0.0, 5.0)) as usize;
    let mut separate = problem.taking(&(0..200).map(|trial| trial / 5).collect::<Vec<_>>());
    separate.y = (0..200).map(|trial| f64::from(trial % 5 < events(trial / 5))).collect();
    let grouped = Problem { y: (0..40).map(|row| events(row) as f64 / 5.0).collect(), ..problem.clone() };
    for family in &FAMILIES[..3] {
        let fit = |problem: &Problem, weights| {
            let model = problem.model_with(Layout::ColumnMajor, ModelSettings { weights, ..of(*family) });
            model.fit(&FitSettings::penalised(0.01, 0.5)).unwrap().coef
        };
        assert_close(&fit(&grouped, Some(vec![5.0; 40].into())), &fit(&separate, None), 1e-6);
    }
}

/// The second coefficient is zero early on the path and must leave it again.
#[test]
fn a_coefficient_at_zero_can_come_back() {
    let problem =
        Problem { columns: vec![vec![1.0, 2.0, 3.0, 4.0], vec![4.0, 1.0, 3.0, 2.0]], y: vec![0.0, 0.0, 1.0, 1.0] };
    let model = problem.model_with(Layout::ColumnMajor, ModelSettings { standardize: Standardize::None, ..of(LOGIT) });
    let fit = model.fit(&FitSettings::penalised(0.1, 1.0)).unwrap();
    assert_close(&[fit.intercept, fit.coef[0], fit.coef[1]], &[-5.226119, 2.024222, 0.075293], 1e-5);
}

#[test]
fn each_binomial_loss_equals_refitting_each_fold() {
    let problem = recast(Problem::correlated(120, 8, 0.5, 7), LOGIT);
    let by_hand = |fold: usize| {
        let (train, test): (Vec<usize>, Vec<usize>) = (0..120).partition(|row| row % 3 != fold);
        let model = problem.taking(&train).model_with(Layout::ColumnMajor, of(LOGIT));
        let (fit, test) = (model.fit(&FitSettings::penalised(0.03, 1.0)).unwrap(), problem.taking(&test));
        let means = fit.predict(&test.design(Layout::ColumnMajor), None, Scale::Response).unwrap();
        let class = |y: f64| -> Vec<f64> { (0..40).filter(|&row| test.y[row] == y).map(|row| means[row]).collect() };
        let pairs: Vec<f64> =
            class(1.0).iter().flat_map(|&a| class(0.0).into_iter().map(move |b| f64::from(a < b))).collect();
        let errors: Vec<f64> = means.iter().zip(&test.y).map(|(mean, y)| (mean.round() - y).abs()).collect();
        [2.0 * scores_and_loss(&test, LOGIT, fit.intercept, &fit.coef).1, mean(&pairs), mean(&errors)]
    };
    let folds = [0, 1, 2].map(by_hand);
    for (index, loss) in [Loss::Deviance, Loss::Auc, Loss::Error].into_iter().enumerate() {
        let labels = Folds::Labels((0..120).map(|row| row % 3).collect());
        let settings = CvSettings { alphas: Some(vec![0.03]), folds: labels, loss, ..Default::default() };
        let cv = problem.model_with(Layout::ColumnMajor, of(LOGIT)).cv(&settings).unwrap();
        assert_close(&cv.curve().mean_loss, &[mean(&folds.map(|losses| losses[index]))], 1e-3);
    }
}

#[test]
fn stratified_folds_give_each_fold_its_share_of_rare_events() {
    // With no columns every fold then fits the overall rate, whatever the seed.
    let problem = Problem { columns: Vec::new(), y: (0..100).map(|row| f64::from(row < 5)).collect() };
    let model = problem.model_with(Layout::ColumnMajor, of(LOGIT));
    for seed in 0..5 {
        let cv = model.cv(&CvSettings { folds: Folds::Count(5), loss: Loss::Mse, seed, ..Default::default() }).unwrap();
        assert_close(&cv.curve().mean_loss[..1], &[0.05 * 0.95], 1e-12);
    }
}

#[test]
fn approximate_leave_one_out_is_near_refitting() {
    for family in FAMILIES {
        let model = recast(Problem::correlated(150, 6, 0.5, 8), family).model_with(Layout::ColumnMajor, of(family));
        let loss = |folds| {
            let settings =
                CvSettings { alphas: Some(vec![0.3, 0.02]), l1_ratios: vec![0.0], folds, ..Default::default() };
            model.cv(&settings).unwrap().curve().mean_loss.clone()
        };
        assert_close(&loss(Folds::LeaveOneOut), &loss(Folds::Labels((0..150).collect())), 0.01);
    }
}

#[test]
fn an_impossible_response_is_refused_with_its_row() {
    let cases = [
        (LOGIT, [1.0, 1.0, 1.0], "both outcomes"),
        (LOGIT, [0.0, 1.0, 2.0], "row 2"),
        (Family::Poisson, [1.0, -1.0, 2.0], "row 1"),
        (Family::Poisson, [0.0; 3], "positive count"),
        (Family::Gamma, [0.0, 1.0, 2.0], "row 0"),
    ];
    for (family, y, words) in cases {
        let refused = riata_core::Model::new(riata_core::Design::new(3), y.to_vec(), of(family));
        assert!(matches!(refused, Err(riata_core::Error::Data(message)) if message.contains(words)));
    }
}

/// Small, awkward problems: tied and repeated columns, rare outcomes, uneven weights, bounds and free columns.
#[test]
fn random_small_problems_are_all_solved() {
    let cases = std::env::var("RIATA_CASES").map_or(400, |cases| cases.parse().unwrap());
    let mut failures = Vec::new();
    for seed in (0..cases).chain([3395, 11004]) {
        let mut random = Random::new(seed);
        let mut pick = |count: usize| (random.uniform() * count as f64) as usize;
        let (rows, columns) = (6 + pick(60), [1, 3, 10, 40, 300][pick(5)]);
        let family = [&FAMILIES[..], &[Family::Gaussian; 3]].concat()[pick(9)];
        let mut problem = Problem::correlated(rows, columns, [0.0, 0.9, 0.9999][pick(3)], seed);
        match pick(4) {
            0 => problem.columns.iter_mut().flatten().for_each(|x| *x = (*x / 25.0).round()),
            1 => problem.columns.extend_from_within(..1),
            _ => {}
        }
        let problem = if family == Family::Gaussian { problem } else { recast(problem, family) };
        let settings = ModelSettings {
            weights: (pick(3) == 0).then(|| (0..rows).map(|_| 10f64.powi(pick(5) as i32 - 2)).collect()),
            offset: (pick(3) == 0).then(|| (0..rows).map(|_| pick(5) as f64 / 2.0).collect()),
            intercept: pick(5) > 0,
            standardize: [Standardize::All, Standardize::None][pick(2)],
            ..of(family)
        };
        let bounds = [vec![], vec![], vec![0.0], vec![-0.01]];
        let per_column = riata_core::PerColumn { lower: bounds[pick(4)].clone(), ..Default::default() };
        let model = problem.model_with(LAYOUTS[pick(3)], settings);
        let l1_ratio = [1.0, 0.5, 0.01, 0.0][pick(4)];
        let path = model.path(&PathSettings { l1_ratio, per_column, ..Default::default() });
        if let Err(error) = path.and_then(|path| path.at(path.alphas[50 + pick(50)])) {
            failures.push(format!("seed {seed}, {model:?} at {l1_ratio}: {error}"));
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}
