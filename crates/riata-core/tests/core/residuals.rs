//! The figures behind plots, against closed forms.

use std::f64::consts::{PI, TAU};

use riata_core::{Family, Link, ModelSettings, Observation, PosteriorSettings, Prior, Priors, Residuals, ScalePrior};

use crate::support::{LAYOUTS, Problem, assert_close, deviation, dot, mean};

fn residuals(family: Family, rows: &[[f64; 4]]) -> Residuals {
    let observed = |&[response, mean, weight, repeats]: &[f64; 4]| Observation {
        response,
        predictor: family.link(mean),
        weight,
        repeats,
    };
    Residuals::new(family, rows.iter().map(observed))
}

#[test]
fn residuals_are_signed_roots_of_weighted_deviances() {
    let found = residuals(Family::Poisson, &[[5.0, 3.0, 1.0, 1.0], [0.0, 2.0, 4.0, 1.0], [9.0, 1.0, 0.0, 1.0]]);
    let expected = [-4.0, (2.0 * (5.0 * (5.0f64 / 3.0).ln() - 2.0)).sqrt()];
    assert_close(&Vec::from_iter(found.rows.iter().map(|row| row.residual)), &expected, 1e-12);
    // The quartiles of the standard normal.
    assert_close(&found.normal_quantiles().concat(), &[-0.674489750196, -4.0, 0.674489750196, expected[1]], 1e-9);
}

#[test]
fn a_bin_of_events_has_wilsons_interval() {
    let rows = [[1.0, 0.3, 1.0, 81.0], [0.0, 0.3, 1.0, 182.0]];
    let bins = residuals(Family::Binomial(Link::Logit), &rows).bins(10);
    assert_eq!(bins.len(), 1);
    // Both ends solve (p − p̂)² = z²·p·(1 − p)/n.
    let scores = bins[0].interval.map(|p| (p - 81.0 / 263.0) / (p * (1.0 - p) / 263.0).sqrt());
    assert_close(&scores, &[-1.959964, 1.959964], 1e-6);
}

#[test]
fn bins_share_the_rows_evenly() {
    let rows = Vec::from_iter((0..8).map(|k| [f64::from(k + k % 2 * 2), f64::from(k), 1.0, 1.0]));
    let bins = residuals(Family::Gaussian, &rows).bins(2);
    let figures = Vec::from_iter(bins.iter().flat_map(|bin| [bin.fitted, bin.observed, bin.residual, bin.interval[1]]));
    let reach = 1.959964 / 3f64.sqrt();
    assert_close(&figures, &[1.5, 2.5, 1.0, 2.5 + reach, 5.5, 6.5, 1.0, 6.5 + reach], 1e-6);
}

#[test]
fn correlations_are_those_of_the_repeated_rows() {
    let mut problem = Problem::correlated(700, 4, 0.6, 5);
    problem.columns[1] = vec![3.0; 700];
    let repeated = problem.taking(&Vec::from_iter((0..700).flat_map(|row| vec![row; row % 3])));
    let [a, b] = [3, 0].map(|j| {
        let (centre, spread) = (mean(&repeated.columns[j]), deviation(&repeated.columns[j]));
        Vec::from_iter(repeated.columns[j].iter().map(|x| (x - centre) / spread))
    });
    let (r, counts) = (dot(&a, &b) / a.len() as f64, Vec::from_iter((0..700).map(|row| f64::from(row % 3))));
    for layout in LAYOUTS {
        let model =
            problem.model_with(layout, ModelSettings { frequency: Some(counts.clone().into()), ..Default::default() });
        assert_close(&model.correlations(&[3, 0]).unwrap(), &[1.0, r, r, 1.0], 1e-10);
        assert!(model.correlations(&[1, 0]).unwrap()[1].is_nan());
    }
}

#[test]
fn a_prior_in_units_of_an_inverse_gamma_noise_has_students_density() {
    let model = Problem::correlated(20, 1, 0.0, 6).model();
    let in_use = |per_sigma: bool| {
        let named = vec![(vec![0], Prior { per_sigma, ..Prior::normal(1.0, 2.0) })];
        let sigma = Some(ScalePrior::InverseGamma { shape: 0.5, scale: 0.5 });
        let priors = Priors { named, sigma, ..Priors::default() };
        model.posterior(&PosteriorSettings { priors, ..Default::default() }).unwrap().priors
    };
    let normal = [1.0, (-0.5f64).exp()].map(|kernel| kernel / (2.0 * TAU.sqrt()));
    assert_close(&in_use(false).density(0, &[1.0, 3.0]).unwrap(), &normal, 1e-12);
    assert_close(&in_use(true).density(0, &[1.0, 3.0]).unwrap(), &[1.0 / (2.0 * PI), 1.0 / (4.0 * PI)], 0.02);
    // One over σ is half-normal.
    assert_close(&in_use(true).scale_density(&[1.0]).unwrap(), &[2.0 * (-0.5f64).exp() / TAU.sqrt()], 1e-12);
}
