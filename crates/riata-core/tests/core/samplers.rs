//! Samplers against quadrature, and the choices of `auto`.

use riata_core::{
    Design, Draws, Family, Link, Method, Model, ModelSettings, Order, PosteriorSettings, Prior, Priors, Standardize,
};

use crate::support::{Layout, Problem, Random, deviation, mean};

const LOGIT: Family = Family::Binomial(Link::Logit);

fn sample(model: &Model, priors: &Priors, method: Method, draws: usize) -> (Method, Draws) {
    let settings = PosteriorSettings { priors: priors.clone(), method, chains: 4, draws, seed: 1 };
    let posterior = model.posterior(&settings).unwrap();
    (posterior.method, posterior.draws().unwrap())
}

fn logistic(case: &str) -> (Vec<f64>, Model) {
    let mut random = Random::new(3);
    let rows = match case {
        "ordinary" => 25,
        "rare" => 150,
        _ => 12,
    };
    let x = random.normals(rows);
    let outcome = |(row, &x): (usize, &f64)| match case {
        "ordinary" => random.uniform() < LOGIT.mean(x),
        "rare" => row < 2,
        "separated" => x > 0.3,
        _ => x > 0.0,
    };
    let y: Vec<f64> = x.iter().enumerate().map(outcome).map(f64::from).collect();
    let settings = ModelSettings { family: LOGIT, standardize: Standardize::None, ..ModelSettings::default() };
    (x.clone(), Model::new(Design::dense(x, rows, 1, Order::ColumnMajor).unwrap(), y, settings).unwrap())
}

/// The posterior mass of the intercept and of the slope at each point of their grids.
fn quadrature(x: &[f64], model: &Model, log_prior: impl Fn(f64) -> f64) -> [Vec<(f64, f64)>; 2] {
    let family = model.settings().family;
    let mut intercepts: Vec<(f64, f64)> = (-150..=150).map(|i| (0.1 * f64::from(i), 0.0)).collect();
    let mut slopes: Vec<(f64, f64)> = (-250..=250).map(|i| ((0.04 * f64::from(i)).sinh(), 0.0)).collect();
    for (a, of_a) in &mut intercepts {
        for (b, of_b) in &mut slopes {
            let chance = |(x, &y): (&f64, &f64)| match family.mean((*a + *b * x).min(50.0)) {
                mean if family == Family::Poisson => mean.powf(y) * (-mean).exp(),
                mean => y * mean + (1.0 - y) * (1.0 - mean),
            };
            let likelihood: f64 = x.iter().zip(model.response()).map(chance).product();
            let mass = likelihood * (log_prior(*b) - *a * *a / 18.0).exp() * b.hypot(1.0);
            (*of_a, *of_b) = (*of_a + mass, *of_b + mass);
        }
    }
    [intercepts, slopes]
}

fn assert_quantiles_match(masses: &[(f64, f64)], drawn: &[f64], what: &str) {
    let (total, mut below) = (masses.iter().map(|point| point.1).sum::<f64>(), 0.0);
    for &(at, mass) in masses {
        let expected = (below + 0.5 * mass) / total;
        let share = drawn.iter().filter(|&&draw| draw < at).count() as f64 / drawn.len() as f64;
        assert!((share - expected).abs() < 0.025, "{what}: {share} of the draws are under {at}, not {expected}");
        below += mass;
    }
}

#[test]
fn logistic_draws_match_quadrature() {
    type LogPrior = fn(f64) -> f64;
    let priors: [(Prior, LogPrior); 4] = [
        (Prior::normal(0.0, 2.5), |b| -b * b / 12.5),
        (Prior::laplace(0.0, 1.0), |b| -b.abs()),
        (Prior::student_t(4.0, 0.0, 2.5), |b| -2.5 * (b * b / 25.0).ln_1p()),
        (Prior::cauchy(0.0, 2.5), |b| -(b * b / 6.25).ln_1p()),
    ];
    for case in ["ordinary", "rare", "separated", "solitary"] {
        let (x, model) = logistic(case);
        for (index, (prior, log_prior)) in priors.iter().enumerate() {
            let [intercepts, slopes] = quadrature(&x, &model, *log_prior);
            let priors = Priors { intercept: Some(Prior::normal(0.0, 3.0)), ..prior.clone().into() };
            for method in [Method::Auto, Method::Nuts] {
                let (used, draws) = sample(&model, &priors, method, 4000);
                let what = format!("{case}, prior {index}, {used:?}");
                assert_quantiles_match(&intercepts, &draws.intercept, &what);
                assert_quantiles_match(&slopes, &draws.coef, &what);
                // Under separation the posterior has the prior's tails, which no proposal is known to cover.
                let has_heavy_tails = matches!(case, "separated" | "solitary") && index >= 2;
                assert_eq!(used == Method::Independence, method == Method::Auto && !has_heavy_tails, "{what}");
            }
        }
    }
}

#[test]
fn heavy_tails_under_separation_match_quadrature_for_every_link() {
    let ((x, separated), level) = (logistic("separated"), [vec![0.0; 8], vec![1.0; 4]].concat());
    let counts = [2.0, 0.0, 1.0, 3.0, 1.0, 0.0, 2.0, 1.0, 0.0, 0.0, 0.0, 0.0];
    let events = counts.map(|count| f64::from(count > 0.0));
    let [probit, cloglog] = [Link::Probit, Link::Cloglog].map(Family::Binomial);
    let cases = [
        (probit, &x, separated.response()),
        (cloglog, &x, separated.response()),
        (probit, &level, &events),
        (cloglog, &level, &events),
        (Family::Poisson, &level, &counts),
    ];
    for ((family, x, y), df) in cases.into_iter().flat_map(|case| [(case, 1.0), (case, 3.0)]) {
        let settings = ModelSettings { family, standardize: Standardize::None, ..ModelSettings::default() };
        let design = Design::dense(x.clone(), x.len(), 1, Order::ColumnMajor).unwrap();
        let model = Model::new(design, y.to_vec(), settings).unwrap();
        let [intercepts, slopes] = quadrature(x, &model, |b| -0.5 * (df + 1.0) * (b * b / (6.25 * df)).ln_1p());
        let priors = Priors { intercept: Some(Prior::normal(0.0, 3.0)), ..Prior::student_t(df, 0.0, 2.5).into() };
        let (draws, what) = (sample(&model, &priors, Method::Auto, 4000).1, format!("{family:?}, {df} degrees"));
        assert_quantiles_match(&intercepts, &draws.intercept, &what);
        assert_quantiles_match(&slopes, &draws.coef, &what);
    }
}

fn binary(rows: usize, columns: usize) -> Model {
    let mut problem = Problem::correlated(rows, columns, 0.5, 2);
    problem.y.iter_mut().for_each(|y| *y = f64::from(*y > 3.0));
    problem.model_with(Layout::ColumnMajor, ModelSettings { family: LOGIT, ..ModelSettings::default() })
}

#[test]
fn auto_leaves_independent_proposals_where_the_posterior_is_far_from_normal() {
    let normal = Priors::from(Prior::normal(0.0, 2.5));
    assert_eq!(sample(&binary(1500, 20), &normal, Method::Auto, 20).0, Method::Independence);
    assert_ne!(sample(&binary(40, 60), &normal, Method::Auto, 20).0, Method::Independence);
    assert_ne!(sample(&binary(60, 3), &Prior::horseshoe().into(), Method::Auto, 20).0, Method::Independence);
}

#[test]
fn a_seed_fixes_the_draws_at_any_thread_count() {
    let (model, priors) = (binary(600, 6), Priors::default());
    for method in [Method::Auto, Method::Nuts] {
        let [one, three] = [1, 3].map(|threads| {
            riata_core::set_threads(threads);
            sample(&model, &priors, method, 50).1
        });
        assert_eq!(one, three);
    }
    riata_core::set_threads(0);
}

#[test]
fn an_improper_posterior_is_refused() {
    let priors = Priors { intercept: Some(Prior::flat()), ..Prior::flat().into() };
    for method in [Method::Auto, Method::Nuts] {
        let settings = PosteriorSettings { priors: priors.clone(), method, ..PosteriorSettings::default() };
        let error = logistic("separated").1.posterior(&settings).err().unwrap();
        assert!(error.to_string().contains("improper"), "{error}");
    }
}

#[test]
fn nuts_matches_the_exact_posterior_of_awkward_gaussian_models() {
    let tall = Problem::correlated(700, 4, 0.99, 5);
    let in_units =
        |unit: f64, shift: f64| Problem { y: tall.y.iter().map(|y| y * unit + shift).collect(), ..tall.clone() };
    let repeated = Problem { columns: [0, 0, 1].map(|j| tall.columns[j].clone()).into(), ..tall.clone() };
    let constant = Problem { columns: vec![vec![2.0; 700], tall.columns[0].clone()], ..tall.clone() };
    let through_zero = ModelSettings { intercept: false, ..ModelSettings::default() };
    let models = [
        in_units(1.0, 1e9).model(),
        in_units(1e-40, 0.0).model(),
        repeated.model(),
        constant.model(),
        Problem { columns: Vec::new(), ..tall.clone() }.model(),
        tall.model_with(Layout::RowMajor, through_zero),
        Problem::sparse(200, 70, 0.05, 1).model_with(Layout::Sparse, ModelSettings::default()),
        Problem::correlated(8, 12, 0.5, 1).model(),
    ];
    for (index, model) in models.iter().enumerate() {
        let is_wide = model.design().columns() > model.design().rows();
        let priors = if is_wide { Prior::normal(0.0, 0.3).into() } else { Priors::default() };
        let [exact, drawn] = [Method::Exact, Method::Nuts].map(|method| {
            let Draws { intercept, coef, sigma, .. } = sample(model, &priors, method, 500).1;
            [intercept, coef.into_iter().step_by(model.design().columns().max(1)).collect(), sigma.unwrap()]
        });
        for (exact, drawn) in exact.iter().zip(&drawn).filter(|(exact, _)| exact.iter().any(|&draw| draw != 0.0)) {
            let (gap, ratio) = ((mean(drawn) - mean(exact)) / deviation(exact), deviation(drawn) / deviation(exact));
            assert!(gap.abs() < 0.2 && (ratio - 1.0).abs() < 0.15, "model {index}: {gap} {ratio}");
        }
    }
}
