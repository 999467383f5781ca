//! Comparisons on held-out rows, against folds that are cut out and fitted one by one.

use riata_core::{
    Contender, Contest, ContestSettings, CvSettings, Family, Folds, Link, Model, ModelSettings, PosteriorSettings,
    Prior, Priors, Score, Standing,
};

use crate::support::{Layout, Problem, assert_close, dot, mean, normal_equations};

fn contest(model: &Model, contenders: Vec<Contender>, folds: Folds) -> Contest {
    model.contest(model, &ContestSettings { contenders, folds, seed: 0 }).unwrap()
}

fn scores(contest: &Contest) -> Vec<&Score> {
    contest.scores.iter().map(|score| score.as_ref().unwrap()).collect()
}

fn labels(rows: usize) -> Vec<usize> {
    (0..rows).map(|row| row % 4).collect()
}

/// The training rows and the test rows.
fn split(rows: usize, fold: usize) -> (Vec<usize>, Vec<usize>) {
    (0..rows).partition(|row| row % 4 != fold)
}

/// The weighted mean of four values, and its standard error.
fn pooled(values: &[f64], weights: &[f64]) -> [f64; 2] {
    let total: f64 = weights.iter().sum();
    let centre = dot(values, weights) / total;
    let squares = Vec::from_iter(values.iter().map(|value| (value - centre).powi(2)));
    [centre, (dot(&squares, weights) / total / 3.0).sqrt()]
}

#[test]
fn weighted_least_squares_and_a_flat_posterior_match_the_normal_equations() {
    let problem = Problem::correlated(50, 3, 0.6, 1);
    let weights = Vec::from_iter((0..50).map(|row| 0.5 + f64::from(row % 7)));
    let offset = Vec::from_iter((0..50).map(|row| f64::from(row % 3)));
    let settings = ModelSettings {
        weights: Some(weights.clone().into()),
        offset: Some(offset.clone().into()),
        ..Default::default()
    };
    let priors = Priors { prior: Some(Prior::flat()), intercept: Some(Prior::flat()), ..Priors::default() };
    let flat = Contender::Posterior(PosteriorSettings { priors, ..Default::default() }.into());
    let model = problem.model_with(Layout::ColumnMajor, settings);
    let outcome = contest(&model, vec![Contender::Null, Contender::Unpenalised, flat], Folds::Labels(labels(50)));

    let fold_weights = Vec::from_iter((0..4).map(|fold| split(50, fold).1.iter().map(|&row| weights[row]).sum()));
    let losses = |columns: &[Vec<f64>]| {
        let columns = [&[vec![1.0; 50]], columns].concat();
        let target = Vec::from_iter(problem.y.iter().zip(&offset).map(|(y, offset)| y - offset));
        Vec::from_iter((0..4).map(|fold| {
            let (train, test) = split(50, fold);
            let rooted = |values: &Vec<f64>| Vec::from_iter(train.iter().map(|&row| values[row] * weights[row].sqrt()));
            let coef = normal_equations(&Vec::from_iter(columns.iter().map(rooted)), &rooted(&target), &[]);
            let miss = |row: usize| target[row] - columns.iter().zip(&coef).map(|(x, b)| x[row] * b).sum::<f64>();
            test.iter().map(|&row| weights[row] * miss(row).powi(2)).sum::<f64>() / fold_weights[fold]
        }))
    };
    let (null, full, found) = (losses(&[]), losses(&problem.columns), scores(&outcome));
    for (score, expected) in found.iter().zip([&null, &full, &full]) {
        assert_close(&score.fold_losses, expected, 1e-8);
        assert_close(&[score.mean_loss, score.se_loss], &pooled(expected, &fold_weights), 1e-8);
    }
    let gaps = Vec::from_iter(null.iter().zip(&full).map(|(null, full)| null - full));
    assert_close(&[found[0].difference, found[0].se_difference], &pooled(&gaps, &fold_weights), 1e-8);
    assert_eq!(found[0].standing, Standing::ClearlyBehind);
    assert!(found[1..].iter().all(|score| matches!(score.standing, Standing::Best | Standing::Level)));
}

#[test]
fn penalties_are_tuned_on_the_training_rows_alone() {
    for (columns, l1_ratio) in [(6, 0.0), (6, 1.0), (90, 0.0), (90, 0.5)] {
        let problem = Problem::correlated(48, columns, 0.7, 2);
        let outcome = contest(&problem.model(), vec![Contender::Penalised(l1_ratio)], Folds::Labels(labels(48)));
        let expected = (0..4).map(|fold| {
            let (train, test) = split(48, fold);
            let folds = Folds::Labels(train.iter().map(|row| row % 4).collect());
            let settings = CvSettings { l1_ratios: vec![l1_ratio], folds, ..CvSettings::default() };
            let fit = problem.taking(&train).model().cv(&settings).unwrap().best;
            mean(&Vec::from_iter(problem.taking(&test).residuals(fit.intercept, &fit.coef).iter().map(|r| r * r)))
        });
        assert_close(&scores(&outcome)[0].fold_losses, &Vec::from_iter(expected), 1e-5);
    }
}

#[test]
fn frequencies_are_repeated_rows() {
    let problem = Problem::correlated(30, 3, 0.5, 3);
    let counts = Vec::from_iter((0..30).map(|row| f64::from(row % 4)));
    let repeated = Vec::from_iter((0..30).flat_map(|row| vec![row; row % 4]));
    let counted = ModelSettings { frequency: Some(counts.into()), ..ModelSettings::default() };
    let [short, long] = [problem.model_with(Layout::ColumnMajor, counted), problem.taking(&repeated).model()]
        .map(|model| contest(&model, vec![Contender::Unpenalised, Contender::Penalised(1.0)], Folds::Count(5)));
    for (short, long) in scores(&short).into_iter().zip(scores(&long)) {
        assert_close(&short.fold_losses, &long.fold_losses, 1e-6);
    }
}

#[test]
fn a_certain_prediction_costs_nothing_if_right_and_everything_if_wrong() {
    let x = Vec::from_iter((0..24).map(|row| f64::from(row >= 12)));
    let loss = |y: Vec<f64>| {
        let settings = ModelSettings { family: Family::Binomial(Link::Logit), ..ModelSettings::default() };
        let model = Problem { columns: vec![x.clone()], y }.model_with(Layout::ColumnMajor, settings);
        let outcome = contest(&model, vec![Contender::Unpenalised, Contender::Null], Folds::Labels(labels(24)));
        (scores(&outcome)[0].mean_loss, outcome.best)
    };
    assert_eq!(loss(x.clone()), (0.0, Some(0)));
    assert_eq!(loss([&[1.0], &x[1..]].concat()), (f64::INFINITY, Some(1)));
}

#[test]
fn a_contender_that_fails_leaves_the_others() {
    let model = Problem::correlated(20, 2, 0.0, 4).model();
    let outcome = contest(&model, vec![Contender::Penalised(7.0), Contender::Unpenalised], Folds::Count(4));
    assert!(outcome.scores[0].as_ref().unwrap_err().to_string().contains("l1_ratio"));
    assert_eq!((outcome.best, outcome.residuals(1).unwrap().rows.len()), (Some(1), 20));
    for folds in [Folds::Count(2), Folds::LeaveOneOut] {
        assert!(model.contest(&model, &ContestSettings { contenders: Vec::new(), folds, seed: 0 }).is_err());
    }
}
