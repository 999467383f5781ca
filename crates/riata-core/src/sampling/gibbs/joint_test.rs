//! Geweke's (2004) joint test. Parameters are drawn from their priors; then responses and sweeps alternate. If the
//! sweeps are right, the end has the distribution of the start. Replicates are independent, so the standard errors are
//! exact. `RIATA_CASES` sets their number.

use std::f64::consts::FRAC_PI_2;

use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Exp1, Gamma, Poisson, StandardNormal};

use super::*;
use crate::{
    Design, Distribution, Horseshoe, Link, ModelSettings, Order, Prior, Priors, ScalePrior, Shape, Standardize, linalg,
};

const SWEEPS: usize = 3;
const LOGISTIC: Family = Family::Binomial(Link::Logit);

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

fn gamma(shape: f64, random: &mut Random) -> f64 {
    random.sample(Gamma::new(shape, 1.0).unwrap())
}

fn draw_scale(prior: ScalePrior, power: f64, random: &mut Random) -> f64 {
    match prior {
        ScalePrior::Known(value) => value,
        ScalePrior::InverseGamma { shape, scale } => (scale / gamma(shape, random)).powf(power.recip()),
        ScalePrior::Exponential { rate } => gamma(1.0, random) / rate,
        ScalePrior::HalfNormal { scale } => scale * normal(random).abs(),
        ScalePrior::HalfCauchy { scale } => scale * (FRAC_PI_2 * random.random::<f64>()).tan(),
        _ => unreachable!("no case has this prior"),
    }
}

/// A standard variate of this shape, with its `ξ`.
fn draw_shape(shape: Shape, random: &mut Random) -> (f64, f64) {
    let local = match shape {
        Shape::Flat | Shape::Normal => 1.0,
        Shape::StudentT(df) => 2.0 * gamma(0.5 * df, random) / df,
        Shape::Laplace => 0.5 / gamma(1.0, random),
        Shape::NormalLaplace(rate) => loop {
            let (z, local) = draw_shape(Shape::Laplace, random);
            if 0.5 * (z / rate).powi(2) < random.sample(Exp1) {
                return (z / rate, 1.0 + local * rate * rate);
            }
        },
    };
    (normal(random) / local.sqrt(), local)
}

fn draw_state(data: &Data, priors: &Resolved, random: &mut Random) -> State {
    let noise = draw_scale(priors.scale, if data.family() == Family::Gaussian { 2.0 } else { 1.0 }, random);
    let (mut deviations, mut local): (Vec<f64>, Vec<f64>) =
        priors.columns.iter().map(|prior| draw_shape(prior.shape, random)).unzip();
    let mut shared = Vec::new();
    for group in &priors.groups {
        let global = draw_scale(group.hyperprior.global(), 2.0, random);
        let slab = group.hyperprior.slab().map(|slab| draw_scale(slab, 2.0, random));
        for &j in &group.columns {
            deviations[j] *= slab.map_or(global, |slab| {
                let lambda = draw_scale(ScalePrior::HalfCauchy { scale: 1.0 }, 2.0, random);
                local[j] = lambda.powi(-2);
                slab * global * lambda / slab.hypot(global * lambda)
            });
        }
        shared.push(Shared { global, slab: slab.unwrap_or(f64::INFINITY) });
    }
    let mut theta: Vec<f64> =
        priors.columns.iter().zip(&deviations).map(|(b, z)| b.loc + b.scale_at(noise) * z).collect();
    for block in &priors.blocks {
        for (i, &j) in block.columns.iter().enumerate() {
            let mixed: f64 = (0..=i).map(|k| block.factor.lower()[(i, k)] * deviations[block.columns[k]]).sum();
            theta[j] = block.mean[i] + block.scale_at(noise) * mixed;
        }
    }
    if data.settings.intercept {
        let (prior, (z, precision)) = (priors.intercept, draw_shape(priors.intercept.shape, random));
        theta.push(prior.loc + prior.scale_at(noise) * z - priors.shifted_intercept(0.0, &theta));
        local.push(precision);
    }
    State { theta, local, scales: Scales { noise, shared } }
}

fn draw_response(data: &Data, state: &State, random: &mut Random) -> Vec<f64> {
    let (predictor, noise) = (Columns::new(data).predictor(&state.theta), state.scales.noise);
    let of_row = |(row, eta): (usize, f64)| {
        let (mean, weight) = (data.family().mean(eta), data.prior_weight(row).max(1.0));
        match data.family() {
            Family::Gaussian => mean + noise / weight.sqrt() * normal(random),
            Family::Binomial(_) => random.sample(Binomial::new(weight as u64, mean).unwrap()) as f64 / weight,
            Family::Poisson => Poisson::new(mean * weight).map_or(0.0, |counts| random.sample(counts)) / weight,
            Family::Gamma => (mean * gamma(weight / noise, random) * noise / weight).max(1e-300),
            _ => Poisson::new(mean * noise * gamma(noise.recip(), random)).map_or(0.0, |counts| random.sample(counts)),
        }
    };
    predictor.into_iter().enumerate().map(of_row).collect()
}

/// Bounded functions of the parameters, and of their fit to the response.
fn features(data: &Data, state: &State) -> Vec<f64> {
    let State { theta, local, scales } = state;
    let predictor = Columns::new(data).predictor(theta);
    let deviances = data.family().deviances(&data.response, &predictor).into_iter().enumerate();
    let misfit: f64 = deviances.map(|(row, deviance)| (data.prior_weight(row) * deviance.abs()).ln_1p()).sum();
    let shared = scales.shared.iter().flat_map(|shared| [shared.global, shared.slab]).filter(|it| it.is_finite());
    let mean_size = theta.iter().map(|b| b.abs().atan()).sum::<f64>() / theta.len() as f64;
    let mean_local = local.iter().map(|xi| xi.atan()).sum::<f64>() / local.len() as f64;
    let sizes = [scales.noise, misfit / data.rows() as f64, mean_size, mean_local].into_iter().chain(shared);
    let watched = [theta[0], theta[1], theta[theta.len() - 1], theta[0] * theta[1]];
    watched.into_iter().flat_map(|b| [b.atan(), b.abs().atan()]).chain(sizes.map(|size| size.ln().atan())).collect()
}

fn example(family: Family, (rows, columns): (usize, usize), settings: ModelSettings) -> Data {
    let mut random = Random::seed_from_u64(7);
    let values: Vec<f64> = (0..rows * columns).map(|_| 0.4 + 0.7 * normal(&mut random)).collect();
    let design = Design::dense(values, rows, columns, Order::ColumnMajor).unwrap();
    let offset = Some((0..rows).map(|row| 0.3 * (row % 3) as f64).collect());
    let response = (0..rows).map(|row| (row % 2) as f64 + f64::from(family == Family::Gamma)).collect();
    Data::new(design, response, ModelSettings { family, offset, ..settings }).unwrap()
}

fn check(name: &str, mut data: Data, priors: &Priors) {
    let cases: usize = std::env::var("RIATA_CASES").map_or(500, |cases| cases.parse().unwrap());
    let (priors, watch) = (Resolved::new(&data, priors, &Watch::default()).unwrap(), Watch::default());
    let (mixture, mut random) = (Mixture::new(&data, &priors), Random::seed_from_u64(1));
    let mut sums: Vec<[f64; 2]> = Vec::new();
    for _ in 0..cases {
        let mut state = draw_state(&data, &priors, &mut random);
        let mut first = None;
        for _ in 0..SWEEPS {
            data.response = draw_response(&data, &state, &mut random).into();
            first.get_or_insert_with(|| features(&data, &state));
            let columns = Columns::new(&data);
            let form = Form::new(&columns, &mixture, &watch).unwrap();
            let mut sweeper = Sweeper::new(&columns, &mixture, form, state, &watch).unwrap();
            sweeper.sweep(&mut random).unwrap();
            state = sweeper.state;
        }
        let last = features(&data, &state);
        sums.resize(last.len(), [0.0; 2]);
        for ((sums, last), first) in sums.iter_mut().zip(last).zip(first.unwrap()) {
            *sums = [sums[0] + last - first, sums[1] + (last - first).powi(2)];
        }
    }
    assert!(sums[0][1] > 1e-3 * cases as f64, "{name}: the chain does not move");
    for (feature, [sum, squares]) in sums.into_iter().enumerate() {
        assert!(sum.abs() <= 4.5 * squares.sqrt(), "{name}: feature {feature} is off by z = {}", sum / squares.sqrt());
    }
}

/// Every prior, in both forms; the intercept's prior, the weights and the noise's prior take turns.
fn check_every_prior(family: Family, noises: &[ScalePrior]) {
    let half_normal = ScalePrior::HalfNormal { scale: 0.6 };
    // Under a log link the heaviest tails would overflow the mean.
    let df = if matches!(family, Family::Gaussian | Family::Binomial(_)) { 1.0 } else { 12.0 };
    let horseshoe =
        Horseshoe { global_scale: Some(0.2), slab_scale: Some(0.7), slab_df: Some(df + 4.0), nonzero: None };
    let product = Distribution::NormalLaplace { loc: vec![0.1], normal_scale: vec![0.8], laplace_scale: vec![0.6] };
    let cases = [
        ("normal", Prior::normal(0.2, 0.6)),
        ("Student-t", Prior::student_t(df, -0.1, 0.4)),
        ("Laplace", Prior::laplace(0.1, 0.3)),
        ("normal times Laplace", product.into()),
        ("horseshoe", Distribution::Horseshoe(horseshoe).into()),
        ("learned normal", Prior::learned(Shape::Normal, 0.1, ScalePrior::InverseGamma { shape: 6.0, scale: 1.0 })),
        ("learned Laplace", Prior::learned(Shape::Laplace, 0.0, ScalePrior::HalfNormal { scale: 0.3 })),
        ("learned Student-t", Prior::learned(Shape::StudentT(df + 3.0), 0.0, half_normal)),
    ];
    for (index, (name, prior)) in cases.into_iter().enumerate() {
        for (turn, shape) in [(index, (8, 4)), (index + 1, (4, 11)), (index + 2, (16, 3))] {
            let is_gaussian = family == Family::Gaussian;
            let per_sigma = |prior: Prior, every: usize| Prior { per_sigma: is_gaussian && turn % every == 0, ..prior };
            let has_weights = turn % 2 == 1 && !matches!(family, Family::NegativeBinomial(_));
            let settings = ModelSettings {
                intercept: turn % 5 != 3,
                standardize: if turn % 3 == 1 { Standardize::All } else { Standardize::None },
                weights: has_weights.then(|| (0..shape.0).map(|row| [2.0, 1.0, 0.0, 3.0][row % 4]).collect()),
                ..ModelSettings::default()
            };
            let joint = Prior::multivariate_normal(vec![0.3, -0.2], vec![vec![0.4, 0.2], vec![0.2, 0.3]]);
            let noise = noises.get(turn % noises.len().max(1)).copied();
            let priors = Priors {
                prior: Some(per_sigma(prior.clone(), 2)),
                named: if turn % 4 < 2 { vec![(vec![1, 2], per_sigma(joint, 5))] } else { Vec::new() },
                intercept: settings.intercept.then(|| per_sigma(Prior::student_t(df + 2.0, -0.3, 0.6), 3)),
                sigma: noise.filter(|_| is_gaussian),
                dispersion: noise.filter(|_| !is_gaussian),
            };
            check(&format!("{family:?}, {name} {shape:?}"), example(family, shape, settings), &priors);
        }
    }
}

#[test]
fn gaussian_sweeps_keep_the_joint_distribution() {
    let inverse_gamma = ScalePrior::InverseGamma { shape: 3.0, scale: 2.0 };
    let others = [ScalePrior::Known(0.7), ScalePrior::Exponential { rate: 1.0 }, ScalePrior::HalfCauchy { scale: 1.0 }];
    check_every_prior(
        Family::Gaussian,
        &[&others[..], &[inverse_gamma, ScalePrior::HalfNormal { scale: 2.0 }]].concat(),
    );
}

#[test]
fn binomial_sweeps_keep_the_joint_distribution() {
    check_every_prior(LOGISTIC, &[]);
}

#[test]
fn negative_binomial_sweeps_keep_the_joint_distribution() {
    let noises = [ScalePrior::Exponential { rate: 1.5 }, ScalePrior::Known(0.4), ScalePrior::HalfNormal { scale: 1.0 }];
    check_every_prior(Family::NegativeBinomial(None), &noises);
}

#[test]
fn sweeps_through_stand_ins_keep_the_joint_distribution() {
    for family in [Family::Binomial(Link::Probit), Family::Binomial(Link::Cloglog), Family::Poisson] {
        check_every_prior(family, &[]);
    }
    let noises = [ScalePrior::Exponential { rate: 3.0 }, ScalePrior::Known(0.4), ScalePrior::HalfNormal { scale: 0.6 }];
    check_every_prior(Family::Gamma, &noises);
}

/// Flat priors have no joint distribution, and repeats none that differs from weights, so a formula checks both: under
/// `N(0, σ²)` and an inverse gamma, the coefficients' mean is ridge's and σ² is inverse gamma again.
#[test]
fn flat_priors_and_repeats_give_the_conjugate_posterior() {
    for (rows, count) in [(20, 3), (6, 12)] {
        let frequency = Some((0..rows).map(|row| (1 + row % 3) as f64).collect());
        let data = example(Family::Gaussian, (rows, count), ModelSettings { frequency, ..ModelSettings::default() });
        let priors = Priors {
            named: vec![(vec![0], Prior::flat())],
            intercept: Some(Prior::flat()),
            sigma: Some(ScalePrior::InverseGamma { shape: 3.0, scale: 2.0 }),
            ..Prior::normal(0.0, 1.0).per_sigma().into()
        };
        let (run, watch) = (Run { chains: 1, draws: 10_000, seed: 0 }, Watch::default());
        let chains = sample(&data, &Resolved::new(&data, &priors, &watch).unwrap(), &run, &watch).unwrap().chains;

        let (columns, target) = (Columns::new(&data), data.target());
        let gram = columns.gram(data.weights(), &watch).unwrap();
        let ridge = |i: usize, j: usize| gram[(i, j)] + f64::from(i == j && i != 0 && i != count);
        let pulls: Vec<f64> = target.iter().zip(data.weights().unwrap()).map(|(y, weight)| y * weight).collect();
        let mut expected = columns.cross(&pulls);
        linalg::Cholesky::new(count + 1, 0.0, ridge).solve(&mut expected);
        let squares = crate::kernels::dot(&pulls, &target) - crate::kernels::dot(&expected, &columns.cross(&pulls));
        expected.push((2.0 + 0.5 * squares) / (3.0 + 0.5 * (data.observations - 2.0) - 1.0));
        for (index, expected) in expected.into_iter().enumerate() {
            let power = if index == count + 1 { 2 } else { 1 };
            let gaps = Vec::from_iter(chains[0].matrix().row(index).iter().map(|draw| draw.powi(power) - expected));
            let z = gaps.iter().sum::<f64>() / crate::kernels::dot(&gaps, &gaps).sqrt();
            assert!(z.abs() < 5.0, "{rows} × {count}: parameter {index} is off by z = {z}");
        }
    }
}
