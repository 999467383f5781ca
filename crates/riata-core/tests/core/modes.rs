//! Posterior modes, against closed forms and against log posteriors written out in the data's units.

use riata_core::{
    Distribution, Error, Family, Fit, Link, Model, ModelSettings, Per, Prior, Priors, ScalePrior, Standardize,
};

use crate::support::{LAYOUTS, Layout, Problem, Random, assert_close, deviation, mean, normal_equations, solve};

const LOGIT: Family = Family::Binomial(Link::Logit);

/// A prior, and its log density up to a constant.
type WithDensity = (Prior, fn(f64) -> f64);

pub fn with_family(family: Family) -> ModelSettings {
    ModelSettings { family, ..ModelSettings::default() }
}

/// Correlated columns, and a response that suits the family.
pub fn problem(family: Family, rows: usize, columns: usize) -> Problem {
    let (mut problem, mut random) = (Problem::correlated(rows, columns, 0.4, 7), Random::new(8));
    for y in &mut problem.y {
        let noisy = (0.3 * *y + 0.6 * random.normal()).exp();
        *y = match family {
            Family::Gaussian => *y,
            Family::Binomial(_) => f64::from(noisy > 2.5),
            Family::Gamma => noisy,
            _ => noisy.floor(),
        };
    }
    problem
}

fn known(prior: Prior, sigma: f64) -> Priors {
    Priors { sigma: Some(ScalePrior::Known(sigma)), ..prior.into() }
}

fn log_likelihood(family: Family, y: f64, eta: f64, scale: f64) -> f64 {
    let (mu, shape) = (family.mean(eta), scale.recip());
    match family {
        Family::Gaussian => -scale.ln() - 0.5 * ((y - mu) / scale).powi(2),
        Family::Binomial(_) => (if y == 1.0 { mu } else { 1.0 - mu }).ln(),
        Family::Poisson => y * eta - mu,
        Family::Gamma => shape * ((shape * y / mu).ln() - y / mu) - libm::lgamma(shape),
        Family::NegativeBinomial(_) => {
            libm::lgamma(y + shape) - libm::lgamma(shape) + shape * shape.ln() + y * eta
                - (y + shape) * (mu + shape).ln()
        }
    }
}

/// Fails if moving any one parameter a little raises `log_prior(intercept at the means, coef, scale)` plus the
/// log-likelihood.
#[track_caller]
fn assert_is_peak(problem: &Problem, fit: &Fit, log_prior: impl Fn(f64, &[f64], f64) -> f64) {
    let figures = fit.mode.as_ref().unwrap();
    let means: Vec<f64> = problem.columns.iter().map(|column| mean(column)).collect();
    let at_means = |coef: &[f64]| coef.iter().zip(&means).map(|(b, m)| b * m).sum::<f64>();
    let height = |point: &[f64]| {
        let (scale, coef) = (point[1], &point[2..]);
        let predictor = problem.predict(point[0] - at_means(coef), coef);
        let rows = problem.y.iter().zip(predictor).map(|(&y, eta)| log_likelihood(fit.family, y, eta, scale));
        rows.sum::<f64>() + log_prior(point[0], coef, scale)
    };
    let scale = figures.sigma.or(figures.dispersion).unwrap_or(1.0);
    let is_known = figures.priors.sigma.or(figures.priors.dispersion).is_none_or(|prior| prior.known().is_some());
    let peak = [&[fit.intercept + at_means(&fit.coef), scale], &fit.coef[..]].concat();
    let sizes =
        [&[1.0, if is_known { 0.0 } else { scale }], &Vec::from_iter(fit.deviations.iter().map(|sd| sd.recip()))[..]];
    for (index, size) in sizes.concat().into_iter().enumerate().take(40) {
        for step in [-2e-5, 2e-5] {
            let mut moved = peak.clone();
            moved[index] += step * size;
            assert!(
                height(&moved) <= height(&peak) + 1e-11,
                "{:?}: parameter {index} should move by {step}",
                fit.family
            );
        }
    }
    assert!(fit.optimality <= 1e-7);
}

fn per_sd(problem: &Problem, coef: &[f64], log_density: impl Fn(f64) -> f64) -> f64 {
    coef.iter().zip(&problem.columns).map(|(b, column)| log_density(b * deviation(column))).sum()
}

fn cauchy(z: f64) -> f64 {
    -(z * z).ln_1p()
}

#[test]
fn every_family_reaches_a_peak_under_every_shape() {
    let links = [Link::Logit, Link::Probit, Link::Cloglog].map(Family::Binomial);
    let product = Distribution::NormalLaplace { loc: vec![0.1], normal_scale: vec![0.5], laplace_scale: vec![0.2] };
    let shapes: [WithDensity; 6] = [
        (Prior::flat(), |_| 0.0),
        (Prior::normal(0.2, 0.1), |b| -50.0 * (b - 0.2).powi(2)),
        (Prior::laplace(0.0, 0.05), |b| -20.0 * b.abs()),
        (Prior::cauchy(0.0, 0.05), |b| cauchy(20.0 * b)),
        (Prior::student_t(4.0, -0.1, 0.5), |b| 2.5 * cauchy(b + 0.1)),
        (product.into(), |b| -2.0 * (b - 0.1).powi(2) - 5.0 * (b - 0.1).abs()),
    ];
    for family in
        [Family::Gaussian, Family::Poisson, Family::Gamma, Family::NegativeBinomial(None)].into_iter().chain(links)
    {
        let problem = problem(family, 80, 6);
        for (index, (prior, density)) in shapes.iter().enumerate() {
            let scale = Some(ScalePrior::HalfNormal { scale: 2.0 });
            let priors = Priors {
                intercept: Some(Prior::cauchy(0.5, 0.4)),
                sigma: scale.filter(|_| family == Family::Gaussian),
                dispersion: scale.filter(|_| matches!(family, Family::Gamma | Family::NegativeBinomial(_))),
                ..prior.clone().into()
            };
            let fit = problem.model_with(LAYOUTS[index % 3], with_family(family)).mode(&priors).unwrap();
            assert!(!fit.mode.as_ref().unwrap().is_convex);
            assert_is_peak(&problem, &fit, |a, coef, scale| {
                cauchy((a - 0.5) / 0.4) + per_sd(&problem, coef, density) - scale * scale / 8.0
            });
        }
    }
}

#[test]
fn a_multivariate_normal_with_the_intercept_at_zero_has_its_closed_form() {
    let problem = Problem::correlated(30, 4, 0.5, 1);
    let (cov, centre) = (vec![vec![0.02, 0.01], vec![0.01, 0.03]], [0.3, -0.1]);
    let priors = Priors {
        named: vec![(vec![3, 1], Prior::multivariate_normal(centre.into(), cov.clone()))],
        intercept: Some(Prior::normal(2.0, 0.5)),
        ..known(Prior::normal(0.05, 0.1), 1.5)
    };
    let columns = [problem.columns.clone(), vec![vec![1.0; 30]]].concat();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / 2.25;
    let mut precision: Vec<Vec<f64>> = columns.iter().map(|a| columns.iter().map(|b| dot(a, b)).collect()).collect();
    let mut pull: Vec<f64> = columns.iter().map(|column| dot(column, &problem.y)).collect();
    let inverse = [solve(cov.clone(), &[1.0, 0.0]), solve(cov, &[0.0, 1.0])];
    let joint = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| ([3, 1][i], [3, 1][j], inverse[i][j], centre[j]));
    for (i, j, entry, loc) in joint.into_iter().chain([(0, 0, 100.0, 0.05), (2, 2, 100.0, 0.05), (4, 4, 4.0, 2.0)]) {
        precision[i][j] += entry;
        pull[i] += entry * loc;
    }
    for layout in LAYOUTS {
        let settings = ModelSettings { standardize: Standardize::None, ..ModelSettings::default() };
        let fit = problem.model_with(layout, settings).mode(&priors).unwrap();
        assert_close(&[fit.coef, vec![fit.intercept]].concat(), &solve(precision.clone(), &pull), 1e-8);
        assert!(fit.mode.unwrap().is_convex);
    }
}

#[test]
fn a_conjugate_prior_gives_the_ridge_and_its_sigma_however_wide() {
    for (rows, columns) in [(40, 5), (15, 60)] {
        let problem = Problem::correlated(rows, columns, 0.3, 2);
        let model = problem.model_with(Layout::ColumnMajor, ModelSettings { intercept: false, ..Default::default() });
        let sigma = Some(ScalePrior::InverseGamma { shape: 2.0, scale: 3.0 });
        let fit = model.mode(&Priors { sigma, ..Prior::normal(0.0, 0.1).per(Per::Unit).per_sigma().into() }).unwrap();
        let ridge = normal_equations(&problem.columns, &problem.y, &vec![100.0; columns]);
        assert_close(&fit.coef, &ridge, 1e-7);
        let squares = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
        let total = squares(&problem.residuals(0.0, &ridge)) + 100.0 * squares(&ridge) + 6.0;
        assert_close(&[fit.mode.unwrap().sigma.unwrap()], &[(total / (rows + columns + 5) as f64).sqrt()], 1e-6);
    }
}

#[test]
fn wide_and_sparse_problems_reach_their_peaks() {
    let shapes: [WithDensity; 3] = [
        (Prior::normal(0.0, 0.5), |b| -2.0 * b * b),
        (Prior::laplace(0.0, 0.5), |b| -2.0 * b.abs()),
        (Prior::cauchy(0.0, 0.05), |b| cauchy(20.0 * b)),
    ];
    let cases = [
        (problem(Family::Gaussian, 30, 1500), Family::Gaussian, Layout::ColumnMajor),
        (problem(LOGIT, 30, 1500), LOGIT, Layout::RowMajor),
        (Problem::sparse(500, 400, 0.02, 3), Family::Gaussian, Layout::Sparse),
    ];
    for (problem, family, layout) in cases {
        for (prior, density) in &shapes {
            let sigma = (family == Family::Gaussian).then_some(ScalePrior::Known(0.7));
            let priors = Priors { intercept: Some(Prior::normal(1.0, 0.1)), sigma, ..prior.clone().into() };
            let fit = problem.model_with(layout, with_family(family)).mode(&priors).unwrap();
            assert_is_peak(&problem, &fit, |a, coef, _| per_sd(&problem, coef, density) - 50.0 * (a - 1.0).powi(2));
            assert_eq!(fit.coef.contains(&0.0), matches!(prior.distribution, Distribution::Laplace { .. }));
        }
    }
}

#[test]
fn a_response_with_too_little_spread_still_has_its_mode() {
    let mut problem = Problem { columns: vec![[-1.0, -1.0, 1.0, 1.0].repeat(10)], y: vec![3.0; 40] };
    // The data say 0 with a precision of 40, and the prior says 1 with a precision of 1.
    assert_close(&problem.model().mode(&known(Prior::normal(1.0, 1.0), 1.0)).unwrap().coef, &[1.0 / 41.0], 1e-7);
    problem.y = [2.0, 3.0, 4.0, 5.0].repeat(10);
    let mode = |family| problem.model_with(Layout::ColumnMajor, with_family(family)).mode(&Priors::default()).unwrap();
    let counts = mode(Family::NegativeBinomial(None));
    assert_close(&counts.coef, &mode(Family::Poisson).coef, 1e-6);
    assert!(counts.mode.unwrap().dispersion.unwrap() < 1e-6);
}

#[test]
fn a_narrow_cauchy_does_not_trap_a_clear_effect() {
    // The estimate is 8 with a standard error of 1: the peak near zero is e^-32 times the prior there, and far lower.
    let problem = Problem { columns: vec![vec![-1.0, -1.0, 1.0, 1.0]], y: vec![-8.0, -8.0, 8.0, 8.0] };
    let fit = problem.model().mode(&known(Prior::cauchy(0.0, 0.001), 2.0)).unwrap();
    assert_close(&fit.coef, &[4.0 + 14f64.sqrt()], 1e-6);
}

/// A log-concave posterior has one mode, which iteratively reweighted least squares finds from anywhere.
#[test]
fn reweighted_least_squares_finds_the_one_mode_even_under_separation() {
    let mut problem = Problem::correlated(40, 3, 0.3, 4);
    problem.y = problem.columns[0].iter().map(|x| f64::from(*x > 0.0)).collect();
    let settings = ModelSettings { intercept: false, standardize: Standardize::None, ..with_family(LOGIT) };
    let fit = problem.model_with(Layout::ColumnMajor, settings).mode(&Prior::normal(0.0, 0.5).into()).unwrap();
    assert!(fit.mode.as_ref().unwrap().is_convex);
    for start in [0.0, 0.02, -0.01] {
        let mut coef = vec![start; 3];
        for _ in 0..50 {
            let rows = problem.predict(0.0, &coef).into_iter().zip(&problem.y).map(|(eta, y)| {
                let root = 0.5 / (0.5 * eta).cosh();
                (root, root * eta + (y - LOGIT.mean(eta)) / root)
            });
            let (roots, working): (Vec<f64>, Vec<f64>) = rows.unzip();
            let weigh = |column: &Vec<f64>| column.iter().zip(&roots).map(|(x, root)| x * root).collect();
            coef = normal_equations(&Vec::from_iter(problem.columns.iter().map(weigh)), &working, &[4.0; 3]);
        }
        assert_close(&fit.coef, &coef, 1e-6);
    }
}

#[test]
fn default_priors_ignore_units_weights_and_standardising() {
    let mut problem = Problem::correlated(25, 3, 0.5, 5);
    problem.columns[2].iter_mut().enumerate().for_each(|(row, x)| *x = f64::from(row % 5 == 0) * 3.0);
    let plain = problem.model().mode(&Priors::default()).unwrap();
    let priors = &plain.mode.as_ref().unwrap().priors;
    let scale = 2.5 * deviation(&problem.y);
    assert_close(
        &[priors.per_sd[0].scale, 3.0 * priors.per_unit[2].scale, priors.intercept.unwrap().scale],
        &[scale; 3],
        1e-12,
    );
    problem.columns.iter_mut().flatten().for_each(|x| *x = *x * 1e4 + 1e6);
    problem.y.iter_mut().for_each(|y| *y = *y * 1e-3 + 50.0);
    let settings =
        ModelSettings { standardize: Standardize::None, weights: Some(vec![9.0; 25].into()), ..Default::default() };
    let odd = problem.model_with(Layout::RowMajor, settings).mode(&Priors::default()).unwrap();
    assert_close(&Vec::from_iter(odd.coef.iter().map(|b| b * 1e7)), &plain.coef, 1e-6);
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(outcome: riata_core::Result<T>, words: &str) {
    assert!(matches!(&outcome, Err(Error::Model(message)) if message.contains(words)), "{outcome:?}");
}

#[test]
fn an_improper_posterior_is_refused_and_only_then() {
    let logit = |x: [f64; 4], standardize: Standardize| -> Model {
        let problem = Problem { columns: vec![x.into()], y: vec![0.0, 0.0, 1.0, 1.0] };
        problem.model_with(Layout::ColumnMajor, ModelSettings { standardize, ..with_family(LOGIT) })
    };
    let flat_with = |intercept: Prior| Priors { intercept: Some(intercept), ..Prior::flat().into() };
    let (flat, held) = (flat_with(Prior::flat()), flat_with(Prior::normal(0.0, 1.0)));
    // These separate at zero but not at their mean, and the others at their mean but not at zero.
    let (at_zero, at_mean) = ([-2.0, -1.0, 1.0, 22.0], [1.0, 2.0, 4.0, 5.0]);
    assert_refused(logit(at_zero, Standardize::All).mode(&flat), "separate the outcome");
    assert_refused(logit(at_zero, Standardize::None).mode(&held), "separate the outcome");
    assert_refused(logit(at_mean, Standardize::All).mode(&held), "separate the outcome");
    assert!(logit(at_zero, Standardize::All).mode(&held).unwrap().coef[0] < 10.0);
    assert!(logit(at_mean, Standardize::None).mode(&held).unwrap().coef[0] < 10.0);

    let mut twins = Problem::correlated(20, 3, 0.2, 6);
    twins.columns[2] = twins.columns[0].clone();
    assert_refused(twins.model().mode(&flat), "exactly collinear (x2 = x0)");
    let one_held = Priors { named: vec![(vec![2], Prior::normal(0.5, 1.0))], ..flat.clone() };
    assert_close(&twins.model().mode(&one_held).unwrap().coef[2..], &[0.5], 1e-6);
    let few = Problem::correlated(4, 2, 0.2, 6).model();
    assert_refused(few.mode(&Priors { sigma: Some(ScalePrior::Flat), ..flat }), "too few rows to bound `sigma`");
    let wide = Problem::correlated(10, 50, 0.2, 6).model();
    assert_refused(wide.mode(&Prior::normal(0.0, 5.0).into()), "no joint mode");
    assert_refused(wide.mode(&Priors::default()), "such as Normal(0, 1)");
}
