//! Simulation-based calibration (Talts and others 2018): when parameters are drawn from the prior and data from them,
//! their ranks among posterior draws are uniform. `RIATA_CASES` sets the number of data sets for each sampler.

use std::collections::BTreeMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Cauchy, Exp1, Gamma, Poisson, StandardNormal, StudentT};
use riata_core::{
    Design, Distribution, Family, Horseshoe, Link, Method, Model, ModelSettings, Order, PosteriorSettings, Prior,
    Priors, ScalePrior, Shape, Standardize,
};

type Random = Xoshiro256PlusPlus;

const COLUMNS: usize = 3;
const DRAWS: usize = 300;
/// In standard errors. The few hundred statistics of a sound sampler all stay under it 999 times in 1000.
const LIMIT: f64 = 4.7;

const PRIORS: [&str; 8] =
    ["normal", "student", "cauchy", "laplace", "joint", "learned", "learned laplace", "horseshoe"];
const FAMILIES: [Family; 7] = [
    Family::Gaussian,
    Family::Binomial(Link::Logit),
    Family::NegativeBinomial(None),
    Family::Binomial(Link::Probit),
    Family::Binomial(Link::Cloglog),
    Family::Poisson,
    Family::Gamma,
];

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

fn gamma(shape: f64, random: &mut Random) -> f64 {
    random.sample(Gamma::new(shape, 1.0).unwrap())
}

fn cauchy(random: &mut Random) -> f64 {
    random.sample(Cauchy::new(0.0, 1.0).unwrap())
}

fn laplace(random: &mut Random) -> f64 {
    random.sample::<f64, _>(Exp1) - random.sample::<f64, _>(Exp1)
}

/// A prior, and slopes drawn from it.
fn slopes(name: &str, random: &mut Random) -> (Prior, [f64; COLUMNS]) {
    let each = |random: &mut Random, draw: &dyn Fn(&mut Random) -> f64| [(); COLUMNS].map(|()| draw(random));
    match name {
        "normal" => (Prior::normal(0.2, 0.7), each(random, &|random| 0.2 + 0.7 * normal(random))),
        "student" => {
            let student = StudentT::new(4.0).unwrap();
            (Prior::student_t(4.0, 0.0, 0.5), each(random, &|random| 0.5 * random.sample(student)))
        }
        "cauchy" => (Prior::cauchy(0.0, 0.4), each(random, &|random| 0.4 * cauchy(random))),
        "laplace" => (Prior::laplace(-0.1, 0.4), each(random, &|random| 0.4 * laplace(random) - 0.1)),
        "joint" => {
            let cov = (0..COLUMNS).map(|i| (0..COLUMNS).map(|j| if i == j { 0.41 } else { 0.25 }).collect()).collect();
            let common = 0.1 + 0.5 * normal(random);
            (Prior::multivariate_normal(vec![0.1], cov), each(random, &|random| common + 0.4 * normal(random)))
        }
        "learned" => {
            let scale = 0.7 * normal(random).abs();
            let prior = Prior::learned(Shape::Normal, 0.1, ScalePrior::HalfNormal { scale: 0.7 });
            (prior, each(random, &|random| 0.1 + scale * normal(random)))
        }
        "learned laplace" => {
            let scale = (0.5 / gamma(3.0, random)).sqrt();
            let prior = Prior::learned(Shape::Laplace, 0.0, ScalePrior::InverseGamma { shape: 3.0, scale: 0.5 });
            (prior, each(random, &|random| scale * laplace(random)))
        }
        _ => {
            let written = Horseshoe { global_scale: Some(0.3), slab_scale: Some(1.0), ..Horseshoe::default() };
            let (global, slab_precision) = (0.3 * cauchy(random), gamma(2.0, random) / 2.0);
            let draw =
                |random: &mut Random| normal(random) / ((global * cauchy(random)).powi(-2) + slab_precision).sqrt();
            (Distribution::Horseshoe(written).into(), each(random, &draw))
        }
    }
}

/// A prior of σ or of the dispersion, and a draw from it.
fn scale(family: Family, random: &mut Random) -> (ScalePrior, f64) {
    let power = if family == Family::Gaussian { 0.5 } else { 1.0 };
    match random.random_range(0..3) {
        0 => (ScalePrior::Exponential { rate: 2.0 }, 0.5 * random.sample::<f64, _>(Exp1)),
        1 => (ScalePrior::HalfNormal { scale: 0.8 }, 0.8 * normal(random).abs()),
        _ => (ScalePrior::InverseGamma { shape: 3.0, scale: 1.0 }, gamma(3.0, random).powf(-power)),
    }
}

fn response(family: Family, eta: f64, weight: f64, scale: f64, random: &mut Random) -> f64 {
    let count = |mean: f64, random: &mut Random| random.sample(Poisson::new(mean.clamp(1e-300, 1e12)).unwrap());
    let mean = family.mean(eta);
    match family {
        Family::Gaussian => mean + scale * normal(random) / weight.sqrt(),
        Family::Binomial(_) => random.sample(Binomial::new(weight as u64, mean).unwrap()) as f64 / weight,
        Family::Poisson => count(mean * weight, random) / weight,
        Family::Gamma => mean * gamma(weight / scale, random) * scale / weight,
        Family::NegativeBinomial(_) => count(mean.min(1e300) * gamma(scale.recip(), random) * scale, random),
    }
}

struct Case {
    model: Model,
    priors: Priors,
    x: Vec<f64>,
    offset: Vec<f64>,
    /// The intercept, the slopes and the scale.
    truth: (f64, [f64; COLUMNS], f64),
}

impl Case {
    /// `None` for responses that are all alike, or huge. Choosing by the data alone leaves the ranks uniform.
    fn new(family: Family, prior: &str, random: &mut Random) -> Option<Self> {
        let rows = [2, 6, 15, 40][random.random_range(0..4)];
        let x: Vec<f64> = (0..rows * COLUMNS).map(|_| 0.3 + 0.7 * normal(random)).collect();
        let offset: Vec<f64> = (0..rows).map(|_| 0.3 * normal(random)).collect();
        let most_weight = if let Family::NegativeBinomial(_) = family { 1 } else { 3 };
        let weights: Vec<f64> = (0..rows).map(|_| f64::from(random.random_range(1..=most_weight))).collect();
        let ((mut prior, mut coef), (scale_prior, scale)) = (slopes(prior, random), scale(family, random));
        let is_centred = matches!(prior.distribution, Distribution::StudentT { .. } | Distribution::Horseshoe(_));
        if family == Family::Gaussian && is_centred && random.random() {
            (prior, coef) = (prior.per_sigma(), coef.map(|b| b * scale));
        }
        let priors = Priors {
            intercept: Some(Prior::normal(0.3, 0.8)),
            sigma: (family == Family::Gaussian).then_some(scale_prior),
            dispersion: matches!(family, Family::Gamma | Family::NegativeBinomial(_)).then_some(scale_prior),
            ..prior.into()
        };
        let intercept = 0.3 + 0.8 * normal(random);
        let eta = predictor(&x, &offset, intercept, &coef);
        let y: Vec<f64> =
            eta.zip(&weights).map(|(eta, &weight)| response(family, eta, weight, scale, random)).collect();
        if y.iter().any(|y| y.abs() > 1e6 || (family == Family::Gamma && *y < 1e-12)) {
            return None;
        }
        let settings = ModelSettings {
            family,
            weights: Some(weights.into()),
            offset: Some(offset.clone().into()),
            standardize: Standardize::None,
            ..ModelSettings::default()
        };
        let model = Model::new(Design::dense(x.clone(), rows, COLUMNS, Order::RowMajor).unwrap(), y, settings).ok()?;
        Some(Self { model, priors, x, offset, truth: (intercept, coef, scale) })
    }

    /// What is ranked. The misfit depends on the data, so that drawing from the prior alone does not pass.
    fn quantities(&self, intercept: f64, coef: &[f64], scale: Option<f64>) -> Vec<(&'static str, f64)> {
        let family = self.model.settings().family;
        let means = predictor(&self.x, &self.offset, intercept, coef).map(|eta| family.mean(eta));
        let misfit = means.zip(self.model.response()).map(|(mean, y)| (mean - y).abs()).sum();
        let size = coef.iter().map(|b| b.abs().ln()).sum();
        let always = [("intercept", intercept), ("slope", coef[0]), ("size", size), ("misfit", misfit)];
        always.into_iter().chain(scale.map(|scale| ("scale", scale))).collect()
    }
}

fn predictor<'a>(x: &'a [f64], offset: &'a [f64], intercept: f64, coef: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    let of_row =
        move |(row, offset): (&[f64], &f64)| intercept + offset + row.iter().zip(coef).map(|(x, b)| x * b).sum::<f64>();
    x.chunks(COLUMNS).zip(offset).map(of_row)
}

/// Checks the ranks of each family, of each prior, of each sampler that ran, and of all together. Returns how often
/// each sampler ran.
fn calibrate(method: Method, families: &[Family], priors: &[&str], cases: usize) -> BTreeMap<String, usize> {
    let cases = std::env::var("RIATA_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let (mut ranks, mut samplers) = (BTreeMap::<_, Vec<f64>>::new(), BTreeMap::new());
    for index in 0..cases {
        let (family, prior) = (families[index % families.len()], priors[index / families.len() % priors.len()]);
        let mut random = Random::seed_from_u64(index as u64);
        let case = (0..1000).find_map(|_| Case::new(family, prior, &mut random)).unwrap();
        let settings =
            PosteriorSettings { priors: case.priors.clone(), method, chains: 1, draws: DRAWS, seed: index as u64 };
        let posterior = case.model.posterior(&settings).unwrap_or_else(|error| panic!("case {index}: {error}"));
        let (sampler, draws) = (format!("{:?}", posterior.method), posterior.draws().unwrap());
        let scales = draws.sigma.as_ref().or(draws.dispersion.as_ref());
        let of_draw = |(k, coef)| case.quantities(draws.intercept[k], coef, scales.map(|scales: &Vec<f64>| scales[k]));
        let drawn: Vec<_> = draws.coef.chunks(COLUMNS).enumerate().map(of_draw).collect();
        let (intercept, coef, scale) = case.truth;
        for (slot, (name, truth)) in case.quantities(intercept, &coef, scales.map(|_| scale)).into_iter().enumerate() {
            let below = drawn.iter().filter(|draw| draw[slot].1 < truth).count();
            let rank = (below as f64 + random.random::<f64>()) / (DRAWS + 1) as f64;
            for subset in [format!("{family:?}"), prior.into(), sampler.clone(), "all".into()] {
                ranks.entry((subset, name)).or_default().push(rank);
            }
        }
        *samplers.entry(sampler).or_insert(0) += 1;
    }
    let mut failures = Vec::new();
    for ((subset, name), ranks) in ranks {
        // The first two Legendre polynomials, with unit variance: a shift, and a wrong spread.
        let polynomials: [fn(f64) -> f64; 2] = [|t| 3f64.sqrt() * t, |t| 5f64.sqrt() * (1.5 * t * t - 0.5)];
        let scores = polynomials
            .map(|at| ranks.iter().map(|rank| at(2.0 * rank - 1.0)).sum::<f64>() / (ranks.len() as f64).sqrt());
        if scores.iter().any(|score| score.abs() > LIMIT) {
            failures.push(format!("{name} in {subset}: shift and spread are off by {scores:.1?} standard errors"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    samplers
}

#[test]
fn nuts_is_calibrated() {
    calibrate(Method::Nuts, &FAMILIES, &PRIORS, 280);
}

/// A missing Jacobian shifts a scale by a fraction of its deviation, which takes hundreds of data sets to see.
#[test]
fn unknown_scales_are_calibrated() {
    calibrate(Method::Nuts, &[Family::Gaussian, Family::Gamma, Family::NegativeBinomial(None)], &["normal"], 900);
}

#[test]
fn gibbs_is_calibrated() {
    calibrate(Method::Gibbs, &FAMILIES, &PRIORS, 280);
}

#[test]
fn whatever_auto_chooses_is_calibrated() {
    let samplers = calibrate(Method::Auto, &FAMILIES, &PRIORS, 280);
    assert!(3 * samplers["Independence"] > samplers.values().sum(), "{samplers:?}");
}
