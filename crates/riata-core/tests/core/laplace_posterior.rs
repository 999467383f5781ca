//! Laplace approximations against log posteriors written out here, differentiated and integrated by brute force.

use std::f64::consts::TAU;

use rand::SeedableRng;
use rand::distr::Distribution;
use rand::rngs::Xoshiro256PlusPlus;
use riata_core::{
    Design, Error, Family, Link, Method, Model, ModelSettings, Order, Posterior, PosteriorSettings, Prior, Priors,
    Scale, ScalePrior, Standardize,
};
use statrs::distribution::{
    Binomial, Continuous, ContinuousCDF, Discrete, DiscreteCDF, Gamma, NegativeBinomial, Normal, Poisson, StudentsT,
};

use crate::support::{Layout, Problem, Random, assert_close, dot, invert};

const FAMILIES: [Family; 7] = [
    Family::Gaussian,
    Family::Binomial(Link::Logit),
    Family::Binomial(Link::Probit),
    Family::Binomial(Link::Cloglog),
    Family::Poisson,
    Family::Gamma,
    Family::NegativeBinomial(None),
];
const TRIALS: u64 = 5;

/// A response whose σ or dispersion is 0.5, on standard normal columns.
fn simulated(family: Family, (rows, columns): (usize, usize), intercept: f64) -> Problem {
    let (mut random, mut source) = (Random::new(4), Xoshiro256PlusPlus::seed_from_u64(5));
    let columns: Vec<Vec<f64>> = (0..columns).map(|_| random.normals(rows)).collect();
    let draw = |row: usize| {
        let mean = family.mean(intercept + columns.first().map_or(0.0, |x| 0.8 * x[row]));
        let gamma = mean * rand_distr::Gamma::new(2.0, 0.5).unwrap().sample(&mut source);
        match family {
            Family::Gaussian => mean + 0.5 * random.normal(),
            Family::Binomial(_) => (0..TRIALS).filter(|_| random.uniform() < mean).count() as f64 / TRIALS as f64,
            Family::Poisson => rand_distr::Poisson::new(mean).unwrap().sample(&mut source),
            Family::Gamma => gamma,
            Family::NegativeBinomial(_) => rand_distr::Poisson::new(gamma).unwrap().sample(&mut source),
        }
    };
    Problem { y: (0..rows).map(draw).collect(), columns }
}

fn model_of(family: Family, problem: &Problem) -> Model {
    let weights = matches!(family, Family::Binomial(_)).then(|| vec![TRIALS as f64; problem.rows()].into());
    problem.model_with(
        Layout::ColumnMajor,
        ModelSettings { family, weights, standardize: Standardize::None, ..ModelSettings::default() },
    )
}

fn approximate(model: &Model, priors: Priors) -> Result<Posterior, Error> {
    model.posterior(&PosteriorSettings { priors, method: Method::Laplace, ..PosteriorSettings::default() })
}

fn with_scale(family: Family, scale: ScalePrior, priors: Priors) -> Priors {
    let has_dispersion = matches!(family, Family::Gamma | Family::NegativeBinomial(_));
    Priors {
        sigma: (family == Family::Gaussian).then_some(scale),
        dispersion: has_dispersion.then_some(scale),
        ..priors
    }
}

/// The log density of `y`, or the probability of at most `y`.
fn law(family: Family, y: f64, eta: f64, scale: f64, is_cumulative: bool) -> f64 {
    fn real(law: impl Continuous<f64, f64> + ContinuousCDF<f64, f64>, y: f64, is_cumulative: bool) -> f64 {
        if is_cumulative { law.cdf(y) } else { law.ln_pdf(y) }
    }
    fn whole(law: impl Discrete<u64, f64> + DiscreteCDF<u64, f64>, y: f64, is_cumulative: bool) -> f64 {
        if is_cumulative { f64::from(y > -0.5) * law.cdf(y.round() as u64) } else { law.ln_pmf(y.round() as u64) }
    }
    let mean = family.mean(eta);
    match family {
        Family::Gaussian => real(Normal::new(mean, scale).unwrap(), y, is_cumulative),
        Family::Gamma => real(Gamma::new(scale.recip(), (scale * mean).recip()).unwrap(), y, is_cumulative),
        Family::Binomial(_) => whole(Binomial::new(mean, TRIALS).unwrap(), y * TRIALS as f64, is_cumulative),
        Family::Poisson => whole(Poisson::new(mean).unwrap(), y, is_cumulative),
        _ => whole(NegativeBinomial::new(scale.recip(), (1.0 + scale * mean).recip()).unwrap(), y, is_cumulative),
    }
}

fn log_likelihood(family: Family, problem: &Problem, point: &[f64], scale: f64) -> f64 {
    problem
        .predict(point[0], &point[1..])
        .iter()
        .zip(&problem.y)
        .map(|(&eta, &y)| law(family, y, eta, scale, false))
        .sum()
}

#[test]
fn it_is_the_mode_with_the_inverse_of_the_observed_hessian() {
    for (family, shape) in FAMILIES.into_iter().flat_map(|family| [(family, (80, 2)), (family, (6, 12))]) {
        let problem = simulated(family, shape, 0.2);
        // In the tall cases the first slope lies where this prior's curvature is negative.
        let priors =
            Priors { intercept: Some(Prior::student_t(4.0, 0.5, 2.0)), ..Prior::student_t(3.0, 0.0, 0.2).into() };
        let posterior =
            approximate(&model_of(family, &problem), with_scale(family, ScalePrior::Known(0.5), priors)).unwrap();
        let (mode, step) = ([&[posterior.intercept], &posterior.coef[..]].concat(), 2e-4);
        let height = |moves: &[(usize, f64)]| {
            let mut point = mode.clone();
            moves.iter().for_each(|&(j, sign)| point[j] += sign * step);
            let slopes: f64 = point[1..].iter().map(|&b| StudentsT::new(0.0, 0.2, 3.0).unwrap().ln_pdf(b)).sum();
            log_likelihood(family, &problem, &point, 0.5)
                + slopes
                + StudentsT::new(0.5, 2.0, 4.0).unwrap().ln_pdf(point[0])
        };
        let bend = |i: usize, j: usize| {
            let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)];
            corners.iter().map(|&(a, b)| -a * b * height(&[(i, a), (j, b)])).sum::<f64>() / (4.0 * step * step)
        };
        let size = mode.len();
        let (cov, volume) = invert(&Vec::from_iter((0..size).map(|i| (0..size).map(|j| bend(i, j)).collect())));
        assert!((0..size).all(|j| ((height(&[(j, 1.0)]) - height(&[(j, -1.0)])) / step).abs() < 1e-3), "{family:?}");
        assert_close(&posterior.cov().unwrap(), &cov.concat(), 1e-4);
        let evidence = height(&[]) + 0.5 * (size as f64 * TAU.ln() - volume);
        assert!((posterior.log_evidence.unwrap() - evidence).abs() < 1e-4, "{family:?}");
    }
}

#[test]
fn it_is_exact_where_the_posterior_is_normal() {
    for shape in [(30, 3), (5, 20)] {
        let model = model_of(Family::Gaussian, &simulated(Family::Gaussian, shape, 1.0));
        let priors = Priors { sigma: Some(ScalePrior::Known(0.7)), ..Prior::normal(0.1, 0.5).per_sigma().into() };
        let exact =
            model.posterior(&PosteriorSettings { priors: priors.clone(), ..PosteriorSettings::default() }).unwrap();
        let posterior = approximate(&model, priors).unwrap();
        assert_close(&posterior.cov().unwrap(), &exact.cov().unwrap(), 1e-9);
        assert_close(&[posterior.log_evidence.unwrap()], &[exact.log_evidence.unwrap()], 1e-9);
        let check = posterior.check().unwrap().unwrap();
        assert!(check.trusted && check.efficiency > 1.0 - 1e-9 && exact.check().unwrap().is_none());
    }
}

#[test]
fn an_unknown_dispersion_is_integrated_over() {
    for family in [Family::Gaussian, Family::Gamma, Family::NegativeBinomial(None)] {
        let problem = simulated(family, (200, 0), 2.0);
        let priors = Priors { intercept: Some(Prior::normal(0.0, 3.0)), ..Priors::default() };
        let priors = with_scale(family, ScalePrior::Exponential { rate: 1.0 }, priors);
        let posterior = approximate(&model_of(family, &problem), priors).unwrap();
        let mut sums = [0.0; 3];
        for (i, j) in (-25..=25).flat_map(|i| (-25..=25).map(move |j| (f64::from(i), f64::from(j)))) {
            let (intercept, scale) = (2.0 + 0.02 * i, 0.5 * (0.04 * j).exp());
            let log_prior = Normal::new(0.0, 3.0).unwrap().ln_pdf(intercept) - scale + (scale * 0.02 * 0.04).ln();
            let share = (log_likelihood(family, &problem, &[intercept], scale) + log_prior
                - posterior.log_evidence.unwrap())
            .exp();
            (0..3).for_each(|order| sums[order] += share * scale.powi(order as i32));
        }
        let (table, mean) = (posterior.table(0.9).unwrap(), sums[1] / sums[0]);
        assert_close(
            &[sums[0], table.mean[1] / mean, table.sd[1] / (sums[2] / sums[0] - mean * mean).sqrt()],
            &[1.0; 3],
            0.015,
        );
        assert!(posterior.check().unwrap().unwrap().efficiency > 0.95);
    }
}

#[test]
fn the_noise_is_not_understated_when_columns_are_many() {
    let model = model_of(Family::Gaussian, &simulated(Family::Gaussian, (80, 30), 1.0));
    let exact = model.posterior(&PosteriorSettings::default()).unwrap();
    assert_close(&[approximate(&model, Priors::default()).unwrap().sigma.unwrap()], &[exact.sigma.unwrap()], 0.02);
}

#[test]
fn predictions_integrate_over_the_coefficients() {
    let counts = [(Family::Poisson, 9.5), (Family::NegativeBinomial(None), 5.0)];
    for (family, intercept) in FAMILIES.map(|family| (family, 0.2)).into_iter().chain(counts) {
        let priors = with_scale(family, ScalePrior::Known(0.5), Priors::default());
        let posterior = approximate(&model_of(family, &simulated(family, (25, 2), intercept)), priors).unwrap();
        let (cov, trials) =
            (posterior.cov().unwrap(), if let Family::Binomial(_) = family { TRIALS as f64 } else { 1.0 });
        for x in [[1.0, 0.3, -0.2], [1.0, 1.0, 9.0]] {
            let new = Design::dense(x[1..].to_vec(), 1, 2, Order::RowMajor).unwrap();
            let centre = posterior.intercept + dot(&posterior.coef, &x[1..]);
            let sd = (0..9).map(|at| x[at / 3] * cov[at] * x[at % 3]).sum::<f64>().sqrt();
            let average = |f: &dyn Fn(f64) -> f64| {
                let scores = (-500..=600).map(|step| f64::from(step) * 0.02);
                scores.map(|z| 0.02 * Normal::standard().pdf(z) * f(centre + sd * z)).sum::<f64>()
            };
            let mean = average(&|eta| family.mean(eta));
            let noise = |mean: f64| match family {
                Family::Gaussian => 0.25,
                Family::Gamma => 0.5 * mean * mean,
                Family::NegativeBinomial(_) => mean + 0.5 * mean * mean,
                _ => family.variance(mean) / trials,
            };
            let variance = average(&|eta| (family.mean(eta) - mean).powi(2) + noise(family.mean(eta)));
            let found = posterior.predictive(&new, None, Some(&[trials]), 0.8).unwrap();
            assert_close(&[found.mean[0], found.sd[0]], &[mean, variance.sqrt()], 1e-6);
            assert_eq!(posterior.predict(&new, None, Scale::Response).unwrap(), found.mean);
            let at_most = |y: f64| average(&|eta| law(family, y, eta, 0.5, true));
            for (end, wanted) in [(found.lower[0], 0.1), (found.upper[0], 0.9)] {
                let gap =
                    if matches!(family, Family::Gaussian | Family::Gamma) { 1e-5 * end.abs() } else { trials.recip() };
                assert!(at_most(end - gap) < wanted && wanted < at_most(end) + 1e-6, "{family:?} {x:?} {end}");
            }
        }
    }
}

#[test]
fn the_check_tells_a_skewed_posterior_from_a_normal_one() {
    let family = Family::Binomial(Link::Logit);
    let mut problem = simulated(family, (300, 3), 0.0);
    assert!(approximate(&model_of(family, &problem), Priors::default()).unwrap().check().unwrap().unwrap().trusted);
    problem.y = problem.columns[0].iter().map(|&x| f64::from(x > 0.0)).collect();
    let separated = model_of(family, &problem);
    let check = approximate(&separated, Prior::cauchy(0.0, 2.5).into()).unwrap().check().unwrap().unwrap();
    assert!(check.pareto_k > 0.7 && check.warning().unwrap().contains("poor"), "{check:?}");
    assert!(approximate(&separated, Prior::flat().into()).unwrap_err().to_string().contains("separat"));
    let exact = PosteriorSettings { method: Method::Exact, ..PosteriorSettings::default() };
    assert!(separated.posterior(&exact).unwrap_err().to_string().contains("method=\"laplace\""));
}
