//! Priors as penalties, and as claims.

use riata_core::{
    Distribution, Family, FitSettings, Horseshoe, Link, ModelSettings, Per, Prior, PriorPredictiveSettings, Priors,
    ScalePrior, Shape, Standardize,
};

use crate::modes::{assert_refused, problem, with_family};
use crate::support::{Layout, Problem, assert_close, deviation, mean, normal_equations};

const LOGIT: Family = Family::Binomial(Link::Logit);

#[test]
fn least_squares_ridge_and_lasso_are_modes() {
    for family in [Family::Gaussian, LOGIT, Family::Poisson, Family::Gamma, Family::NegativeBinomial(Some(2.0))] {
        let weights = Some((0..60).map(|row| 1.0 + f64::from(row % 3)).collect());
        let offset = Some((0..60).map(|row| 0.1 * f64::from(row % 4)).collect());
        let model = problem(family, 60, 6)
            .model_with(Layout::ColumnMajor, ModelSettings { weights, offset, ..with_family(family) });
        let sigma: f64 = if matches!(family, Family::Gaussian | Family::Gamma) { 1.3 } else { 1.0 };
        for (alpha, l1_ratio) in [(0.0, 1.0), (0.2, 0.0), (0.1, 1.0), (0.1, 0.4)] {
            let priors = Priors {
                intercept: Some(Prior::flat()),
                sigma: (family == Family::Gaussian).then_some(ScalePrior::Known(sigma)),
                dispersion: (family == Family::Gamma).then_some(ScalePrior::Known(sigma * sigma)),
                ..model.equivalent_prior(alpha, l1_ratio, sigma).unwrap().into()
            };
            let (mode, fit) =
                (model.mode(&priors).unwrap(), model.fit(&FitSettings::penalised(alpha, l1_ratio)).unwrap());
            assert_close(&mode.coef, &fit.coef, 1e-6);
            assert_close(
                &[mode.intercept, mode.deviance, mode.null_deviance],
                &[fit.intercept, fit.deviance, fit.null_deviance],
                1e-7,
            );
            assert!(mode.coef.iter().zip(&fit.coef).all(|(a, b)| (*a == 0.0) == (*b == 0.0)));
            let back = model.equivalent_penalty(&priors, sigma).unwrap();
            assert_close(&[back.alpha, back.l1_ratio], &[alpha, l1_ratio], 1e-12);
            assert_eq!(back.penalty_factor, [1.0; 6]);
        }
    }
}

#[test]
fn the_textbook_lambda_is_noise_variance_over_prior_variance() {
    let problem = Problem::correlated(30, 4, 0.6, 1);
    let settings = ModelSettings { intercept: false, standardize: Standardize::None, ..ModelSettings::default() };
    let (model, lambda) = (problem.model_with(Layout::ColumnMajor, settings), (2.0f64 / 0.05).powi(2));
    let priors = Priors { sigma: Some(ScalePrior::Known(2.0)), ..Prior::normal(0.0, 0.05).into() };
    assert_close(
        &model.mode(&priors).unwrap().coef,
        &normal_equations(&problem.columns, &problem.y, &[lambda; 4]),
        1e-8,
    );
    assert_close(&[model.equivalent_penalty(&priors, 2.0).unwrap().alpha], &[lambda / 30.0], 1e-12);
}

#[test]
fn priors_by_column_are_penalty_factors() {
    let model = Problem::correlated(50, 4, 0.5, 2).model();
    let priors = Priors {
        named: vec![(vec![0, 1], Prior::laplace(0.0, 0.01)), (vec![1], Prior::flat())],
        intercept: Some(Prior::flat()),
        sigma: Some(ScalePrior::Known(1.0)),
        ..Prior::laplace(0.0, 0.2).into()
    };
    let penalty = model.equivalent_penalty(&priors, 1.0).unwrap();
    assert_eq!(penalty.penalty_factor[1], 0.0);
    let mut settings = FitSettings::penalised(penalty.alpha, penalty.l1_ratio);
    settings.per_column.penalty_factor = penalty.penalty_factor;
    assert_close(&model.mode(&priors).unwrap().coef, &model.fit(&settings).unwrap().coef, 1e-7);
}

#[test]
fn a_scale_is_a_claim_about_effects() {
    let mut problem = problem(LOGIT, 50, 2);
    problem.columns[1] = (0..50).map(|row| 10.0 * f64::from(row % 5 == 0)).collect();
    let model = problem.model_with(Layout::ColumnMajor, with_family(LOGIT));
    let claim = |priors: Priors| model.prior_predictive(&priors, &PriorPredictiveSettings::default()).unwrap();
    let default = claim(Priors::default());
    assert_close(&default.changes, &[deviation(&problem.columns[0]), 10.0], 1e-12);
    for effect in default.effects {
        assert_close(&effect.map(f64::ln), &[-4.89990996135, 0.0, 4.89990996135], 1e-9);
    }
    let reach = |prior: Prior| claim(prior.into()).effects[0][2].ln();
    // The product's is a truncated normal's: −Φ⁻¹(0.05·Φ(−2)) − 2.
    let product = Distribution::NormalLaplace { loc: vec![0.0], normal_scale: vec![1.0], laplace_scale: vec![0.5] };
    let reaches = [Prior::cauchy(0.0, 1.0), Prior::laplace(1.0, 1.0), product.into()].map(reach);
    assert_close(&reaches, &[(0.475 * std::f64::consts::PI).tan(), 1.0 + 20f64.ln(), 1.0517634360], 1e-8);
    let per_unit = reach(Prior::normal(0.0, 2.5).per(Per::Unit));
    assert_close(&[per_unit], &[4.89990996135 * deviation(&problem.columns[0])], 1e-9);
}

#[test]
fn simulated_responses_have_the_moments_that_the_priors_imply() {
    let problem = Problem { columns: vec![vec![1.0, 3.0], vec![2.0, 1.0]], y: vec![0.25, 0.75] };
    let moments = |family: Family, priors: Priors| {
        let settings =
            ModelSettings { weights: Some(vec![4.0; 2].into()), standardize: Standardize::None, ..with_family(family) };
        let draws = PriorPredictiveSettings { draws: 100_000, ..Default::default() };
        let claim = problem.model_with(Layout::Sparse, settings).prior_predictive(&priors, &draws).unwrap();
        let second: Vec<f64> = claim.responses.into_iter().skip(1).step_by(2).collect();
        [mean(&second), deviation(&second)]
    };
    let joint = Prior::multivariate_normal(vec![1.0, 2.0], vec![vec![1.0, -0.8], vec![-0.8, 2.0]]).per_sigma();
    let product = Distribution::NormalLaplace { loc: vec![0.0], normal_scale: vec![1.0], laplace_scale: vec![0.5] };
    // With a vast global scale, a horseshoe is its Student-t slab.
    let slab = Horseshoe { global_scale: Some(1e9), nonzero: None, slab_scale: Some(1.0), slab_df: Some(10.0) };
    // σ² has mean 2, and the product's variance is 1 + r² − r·φ(r)/Φ(−r) at r = 2.
    for (prior, expected_mean, variance) in [
        (joint, 6.0, 2.0 * 6.2),
        (Prior::laplace(0.0, 1.0), 1.0, 20.0),
        (Prior::learned(Shape::Normal, 0.0, ScalePrior::HalfNormal { scale: 2.0 }), 1.0, 40.0),
        (Distribution::Horseshoe(slab).into(), 1.0, 12.5),
        (Prior::student_t(10.0, 0.0, 1.0), 1.0, 12.5),
        (product.into(), 1.0, 10.0 * (5.0 - 2.0 * 2.373215533)),
    ] {
        let sigma = Some(ScalePrior::InverseGamma { shape: 6.0, scale: 10.0 });
        let priors = Priors { intercept: Some(Prior::normal(1.0, 0.5)), sigma, ..prior.into() };
        assert_close(&moments(Family::Gaussian, priors), &[expected_mean, f64::sqrt(variance + 0.25 + 0.5)], 0.015);
    }
    for (family, dispersion, expected_mean, variance) in [
        (LOGIT, None, 0.5, 0.25),
        (Family::Poisson, None, 1.0, 1.0),
        (Family::Gamma, Some(ScalePrior::Exponential { rate: 2.0 }), 1.0, 0.5),
        (Family::NegativeBinomial(Some(0.5)), None, 1.0, 3.0),
    ] {
        let sure = Prior::normal(0.0, 1e-9);
        let priors = Priors { intercept: Some(sure.clone()), dispersion, ..sure.into() };
        assert_close(&moments(family, priors), &[expected_mean, f64::sqrt(variance / 4.0)], 0.015);
    }
}

#[test]
fn bad_priors_name_their_fault() {
    let model = Problem::correlated(20, 2, 0.2, 3).model();
    let joint = |cov: [[f64; 2]; 2]| Prior::multivariate_normal(vec![0.0], cov.map(Vec::from).into());
    for (prior, words) in [
        (joint([[1.0, 2.0], [2.0, 1.0]]), "not positive definite"),
        (joint([[1.0, 1.0], [1.0, 1.0]]), "not positive definite"),
        (joint([[1.0, 0.5], [0.0, 1.0]]), "not symmetric"),
        (Prior::multivariate_normal(vec![0.0], vec![vec![1.0]]), "1 × 1 for 2 columns"),
        (Distribution::Normal { loc: vec![0.0; 3], scale: vec![1.0] }.into(), "3 values for 2 columns"),
        (Prior::cauchy(0.0, 0.0), "`scale` of the prior is 0"),
        (Prior::normal(f64::NAN, 1.0), "`loc` of the prior is NaN"),
        (Prior::student_t(-1.0, 0.0, 1.0), "`df`"),
    ] {
        assert_refused(model.mode(&prior.into()), words);
    }
    assert_refused(model.mode(&Priors { sigma: Some(ScalePrior::Known(0.0)), ..Priors::default() }), "of `sigma` is 0");
    assert_refused(
        model.mode(&Priors { dispersion: Some(ScalePrior::Flat), ..Priors::default() }),
        "`dispersion` is for",
    );
    assert_refused(model.prior_predictive(&Prior::flat().into(), &Default::default()), "flat prior makes no claim");
    assert_refused(model.equivalent_penalty(&Prior::cauchy(0.0, 1.0).into(), 1.0), "no penalty matches");
    let logit = problem(LOGIT, 20, 2).model_with(Layout::ColumnMajor, with_family(LOGIT));
    assert_refused(logit.mode(&Prior::normal(0.0, 1.0).per_sigma().into()), "`per_sigma` needs the gaussian");
    assert_refused(logit.equivalent_prior(0.1, 1.0, 2.0), "has no `sigma`");
}
