//! Unpenalised fits of every family. The references are R's `glm`, `MASS::glm.nb` and `car::Anova`, and roots of R's
//! profiled deviance.

use riata_core::*;

use crate::glm_paths::{FAMILIES, LOGIT, of, recast};
use crate::support::*;

/// `y ~ z + x*g + offset(..)` with weights, where `g` has three levels.
fn with_interaction(family: Family) -> Model {
    let rows = || (0..60).map(f64::from);
    let (x, z): (Buffer<f64>, Buffer<f64>) =
        (rows().map(f64::sin).collect(), rows().map(|i| 5.0 * (2.3 * i).cos() + 10.0).collect());
    let signal = rows()
        .zip(x.iter().zip(z.iter()))
        .map(|(i, (x, z))| x + 0.1 * z - 1.0 + 0.4 * (i % 3.0) + 1.5 * (7.7 * i * i).sin());
    let response = signal.map(|signal| match family {
        Family::Binomial(_) => f64::from(signal > 0.3),
        Family::Gamma => signal.exp(),
        _ => signal.exp().floor(),
    });
    let mut design = Design::new(60);
    design.push_column("z".into(), z.clone()).unwrap();
    design.push_column("x".into(), x.clone()).unwrap();
    for (prefix, multiplier) in [("", None), ("x:", Some(x.clone()))] {
        let names = vec![format!("{prefix}g[1]"), format!("{prefix}g[2]")];
        design.push_factor(names, (0..60).map(|i| i % 3).collect(), vec![None, Some(0), Some(1)], multiplier).unwrap();
    }
    let term = |name: &str, columns, within: &[usize]| Term { name: name.into(), columns, within: within.into() };
    design.set_terms(vec![term("z", 0..1, &[]), term("x", 1..2, &[3]), term("g", 2..4, &[3]), term("x:g", 4..6, &[])]);
    let (weights, offset) = (rows().map(|i| 1.0 + i % 4.0).collect(), rows().map(|i| 0.1 * (i % 5.0)).collect());
    let settings = ModelSettings { weights: Some(weights), offset: Some(offset), ..of(family) };
    Model::new(design, response.collect::<Vec<_>>(), settings).unwrap()
}

struct FromR {
    family: Family,
    coef: [f64; 7],
    stderr: [f64; 7],
    /// The deviance, the null deviance and the AIC.
    figures: [f64; 3],
    tests: [f64; 4],
    /// The profile intervals of the intercept and of `z`.
    ends: [f64; 4],
}

const FROM_R: [FromR; 6] = [
    FromR {
        family: LOGIT,
        coef: [-4.269788771, 0.3999229367, 2.540494974, 0.5005797330, 2.952712701, -0.6286151695, -0.3484817524],
        stderr: [0.9223709880, 0.08274004731, 0.6396293361, 0.5456921186, 0.7837171113, 0.7849100453, 1.061398969],
        figures: [112.9555077, 191.0860746, 126.9555077],
        tests: [33.63916659, 40.88234687, 25.88705410, 0.6513504633],
        ends: [-6.225255688, -2.583179762, 0.2495582716, 0.5769880474],
    },
    FromR {
        family: Family::Binomial(Link::Probit),
        coef: [-2.621163868, 0.2372641049, 1.495045656, 0.2959796375, 1.762350072, -0.3436466125, -0.1736918036],
        stderr: [0.5147702542, 0.04548206127, 0.3604080239, 0.3182040394, 0.4268838216, 0.4611773876, 0.5796893039],
        figures: [110.7957638, 190.2353129, 124.7957638],
        tests: [34.43861058, 41.76919438, 27.53063893, 0.5436775923],
        ends: [-3.719319564, -1.640369330, 0.1515180486, 0.3328378950],
    },
    FromR {
        family: Family::Binomial(Link::Cloglog),
        coef: [-3.103958543, 0.2328219269, 1.649499499, 0.4065552656, 1.825934874, -0.4278588207, -0.2764664049],
        stderr: [0.5873819000, 0.04719542247, 0.4444914036, 0.3639480779, 0.4214336778, 0.5540636874, 0.5822254537],
        figures: [111.7291958, 190.3988951, 125.7291958],
        tests: [31.50475238, 41.39945559, 26.25918851, 0.5405788475],
        ends: [-4.392086782, -2.003590639, 0.1446788112, 0.3312482840],
    },
    FromR {
        family: Family::Poisson,
        coef: [-2.211815480, 0.1802472022, 1.290002233, 0.8011663475, 1.539313459, -0.08342724318, -0.3482473085],
        stderr: [0.2485974807, 0.01452248670, 0.2207611776, 0.2087382077, 0.1940593968, 0.2654696319, 0.2409284389],
        figures: [415.6265368, 921.8389016, 733.7510135],
        tests: [177.5809184, 233.0684537, 142.3227891, 3.648570224],
        ends: [-2.718450712, -1.741640409, 0.1521640138, 0.2091251907],
    },
    FromR {
        family: Family::Gamma,
        coef: [-1.791466544, 0.1818097860, 0.9745271630, 0.5018573150, 1.372251700, 0.3495520490, -0.3197947913],
        stderr: [0.3746162852, 0.03206876476, 0.2671841671, 0.2778184102, 0.2778379816, 0.3922494755, 0.3872774077],
        figures: [116.4386144, 252.3034403, 573.8822356],
        tests: [27.25653526, 34.75213871, 25.24031775, 3.130122261],
        ends: [-2.533586818, -1.004288077, 0.1147339538, 0.2489387567],
    },
    FromR {
        family: Family::NegativeBinomial(None),
        coef: [-2.418350275, 0.1981246429, 1.288259169, 0.7550013812, 1.642170783, 0.1228840544, -0.5039377423],
        stderr: [0.3745130360, 0.02640292786, 0.2998972122, 0.2819160522, 0.2637186065, 0.3909190830, 0.3578513814],
        figures: [151.6855528, 312.7445011, 596.4983779],
        tests: [57.31138062, 71.54901797, 47.67461665, 4.885369498],
        ends: [-3.171829189, -1.697645652, 0.1458831393, 0.2516203866],
    },
];

#[test]
fn every_family_and_link_matches_r() {
    for expected in FROM_R {
        let model = with_interaction(expected.family);
        let fit = model.fit(&FitSettings::default()).unwrap();
        let table = fit.table(0.95, false).unwrap();
        assert_close(&table.estimate, &expected.coef, 1e-7);
        assert_close(&table.stderr, &expected.stderr, 1e-7);
        assert_close(&[fit.deviance, fit.null_deviance, fit.inferred().unwrap().aic], &expected.figures, 1e-7);
        let tests = model.likelihood_ratio_tests().unwrap();
        assert_close(&tests.iter().map(|term| term.test.statistic).collect::<Vec<_>>(), &expected.tests, 1e-6);
        assert_eq!(tests.iter().map(|term| term.test.df).collect::<Vec<_>>(), [1, 1, 2, 2]);
        let profile = model.profile(0.95, false).unwrap();
        assert_close(&[profile.lower[0], profile.upper[0], profile.lower[1], profile.upper[1]], &expected.ends, 1e-7);
        let is_overdispersed = fit.inferred().unwrap().glm.as_ref().unwrap().is_overdispersed();
        assert_eq!(is_overdispersed, expected.family == Family::Poisson);
    }
}

#[test]
fn theta_is_estimated_once_and_kept_along_a_path() {
    let model = with_interaction(Family::NegativeBinomial(None));
    let theta = |fit: Fit| [fit.family.theta().unwrap()];
    assert_close(&theta(model.fit(&FitSettings::default()).unwrap()), &[1.591489524], 1e-6);
    assert_close(&theta(model.cv(&CvSettings::default()).unwrap().best), &[1.591489524], 1e-6);
    assert_close(&theta(model.path(&PathSettings::default()).unwrap().at(0.1).unwrap()), &[1.591489524], 1e-6);
}

fn model(columns: &[&[f64]], y: &[f64], settings: ModelSettings) -> Model {
    Problem { columns: columns.iter().map(|x| x.to_vec()).collect(), y: y.into() }
        .model_with(Layout::ColumnMajor, settings)
}

#[test]
fn counts_that_vary_too_little_get_the_poisson_fit() {
    let (x, y) = ([0.0, 0.0, 0.0, 1.0, 1.0, 1.0], [3.0, 4.0, 5.0, 7.0, 8.0, 9.0]);
    let fit = model(&[&x], &y, of(Family::NegativeBinomial(None))).fit(&FitSettings::default()).unwrap();
    assert!(fit.family.theta().unwrap() > 1e5);
    assert_close(&[fit.intercept, fit.coef[0]], &[4f64.ln(), 2f64.ln()], 1e-9);
}

#[test]
fn one_far_row_does_not_send_newton_away() {
    let frequency = Some(vec![50.0, 1.0, 50.0, 1.0, 5.0, 10.0].into());
    let (x, y) = ([0.0, 0.0, 0.001, 100.0, -1.0, -1.0], [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    let fit = model(&[&x], &y, ModelSettings { frequency, ..of(LOGIT) }).fit(&FitSettings::default()).unwrap();
    assert_close(&[fit.intercept, fit.coef[0]], &[-4.6030502, -5.2963455], 1e-7);
}

#[test]
fn an_exact_dependency_shares_its_coefficient() {
    for family in FAMILIES {
        let plain = recast(Problem::correlated(300, 6, 0.5, 1), family);
        let plain = Problem { columns: plain.columns[1..].into(), ..plain };
        let mut doubled = plain.clone();
        doubled.columns.push(plain.columns[0].iter().map(|x| 2.0 * x + 5.0).collect());
        let fit = |problem: &Problem| {
            problem.model_with(Layout::ColumnMajor, of(family)).fit(&FitSettings::default()).unwrap()
        };
        let (plain, doubled) = (fit(&plain), fit(&doubled));
        assert_close(&[2.0 * doubled.coef[0], 4.0 * doubled.coef[5]], &[plain.coef[0]; 2], 1e-7);
        let (expected, inference) = (plain.inferred().unwrap(), doubled.inferred().unwrap());
        assert_close(&inference.stderr[1..5], &expected.stderr[1..], 1e-7);
        assert!(inference.stderr[0].is_nan() && doubled.rank_warning().is_some() && doubled.limit.is_none());
    }
}

#[test]
fn a_level_with_only_zero_counts_diverges_and_the_rest_take_their_limits() {
    let columns: [&[f64]; 2] = [&[0.0, 0.0, 1.0, 1.0, 0.0, 0.0], &[0.0, 0.0, 0.0, 0.0, 1.0, 1.0]];
    let model = model(&columns, &[1.0, 3.0, 2.0, 4.0, 0.0, 0.0], of(Family::Poisson));
    let fit = model.fit(&FitSettings::default()).unwrap();
    assert_close(&[fit.intercept, fit.coef[0]], &[2f64.ln(), 1.5f64.ln()], 1e-9);
    assert_eq!(fit.coef[1], f64::NEG_INFINITY);
    let inference = fit.inferred().unwrap();
    assert_close(&[inference.intercept_stderr, inference.stderr[0]], &[0.5, (0.25f64 + 1.0 / 6.0).sqrt()], 1e-8);
    assert!(inference.stderr[1].is_nan() && inference.rank == 3 && fit.rank_warning().is_none());
    assert_close(&fit.predict(model.design(), None, Scale::Response).unwrap(), &[2.0, 2.0, 3.0, 3.0, 0.0, 0.0], 1e-9);
    // With the first level's 4 counts, the profiled deviance at b is 8·ln(1 + eᵇ).
    let profile = model.profile(0.95, false).unwrap();
    assert_eq!(profile.lower[2], f64::NEG_INFINITY);
    assert_close(&[profile.upper[2]], &[(3.841458820694124f64 / 8.0).exp_m1().ln()], 1e-6);
    assert_close(&[model.likelihood_ratio_tests().unwrap()[1].test.statistic], &[8.0 * 2f64.ln()], 1e-7);
}

#[test]
fn complete_separation_is_never_a_large_finite_number() {
    for (family, scale) in FAMILIES[..3].iter().zip([1.0, 1e-8, 1e8]) {
        let x = [-2.0, -1.0, 1.0, 2.0].map(|x| x * scale);
        let model = model(&[&x], &[0.0, 0.0, 1.0, 1.0], of(*family));
        let fit = model.fit(&FitSettings::default()).unwrap();
        assert!(fit.coef[0] == f64::INFINITY && fit.intercept.is_nan() && fit.deviance == 0.0);
        assert_eq!(fit.predict(model.design(), None, Scale::Response).unwrap(), [0.0, 0.0, 1.0, 1.0]);
        assert!(fit.separation_warning().unwrap().contains("x0"));
        assert!(model.path(&PathSettings { alphas: Some(vec![0.0]), ..Default::default() }).is_err());
        let capped = PerColumn { upper: vec![3.0 / scale], ..Default::default() };
        assert_eq!(model.fit(&FitSettings { per_column: capped, ..Default::default() }).unwrap().coef, [3.0 / scale]);
    }
}

#[test]
fn an_unpenalised_column_can_separate_a_penalised_fit() {
    let mut problem = recast(Problem::correlated(100, 3, 0.5, 2), LOGIT);
    problem.columns[2] = (0..100).map(|row| f64::from(row < 20) * problem.y[row]).collect();
    let unscaled = ModelSettings { standardize: Standardize::None, ..of(LOGIT) };
    let per_column = PerColumn { penalty_factor: vec![1.0, 1.0, 0.0], ..Default::default() };
    let settings = FitSettings { per_column, ..FitSettings::penalised(0.2, 0.5) };
    let fit = problem.model_with(Layout::ColumnMajor, unscaled.clone()).fit(&settings).unwrap();
    let rest: Vec<usize> = (0..100).filter(|&row| problem.columns[2][row] == 0.0).collect();
    let same_sum = FitSettings::penalised(0.2 * 100.0 / rest.len() as f64, 0.5);
    let expected = problem.taking(&rest).model_with(Layout::ColumnMajor, unscaled).fit(&same_sum).unwrap();
    assert_eq!(fit.coef[2], f64::INFINITY);
    assert_close(
        &[fit.intercept, fit.coef[0], fit.coef[1]],
        &[expected.intercept, expected.coef[0], expected.coef[1]],
        1e-6,
    );
}

#[test]
fn firth_adds_a_half_to_each_cell_of_a_saturated_table() {
    let firth = FitSettings { firth: true, ..Default::default() };
    let frequency = Some(vec![7.0, 3.0, 5.0].into());
    let table =
        model(&[&[0.0, 0.0, 1.0]], &[0.0, 1.0, 1.0], ModelSettings { frequency, ..of(LOGIT) }).fit(&firth).unwrap();
    assert_close(&[table.intercept, table.intercept + table.coef[0]], &[(3.5f64 / 7.5).ln(), 11f64.ln()], 1e-7);
    let counts = model(&[&[0.0, 0.0, 1.0, 1.0]], &[2.0, 5.0, 0.0, 0.0], of(Family::Poisson)).fit(&firth).unwrap();
    assert_close(&[counts.intercept, counts.intercept + counts.coef[0]], &[3.75f64.ln(), 0.25f64.ln()], 1e-7);
}

/// Small tables are separated about as often as not.
#[test]
fn random_small_tables_all_get_an_honest_answer() {
    let mut failures = Vec::new();
    for seed in 0..std::env::var("RIATA_CASES").map_or(300, |cases| cases.parse().unwrap()) {
        let family = FAMILIES[seed as usize % 6];
        let mut problem = recast(Problem::correlated(5 + seed as usize % 23, 1 + seed as usize % 7, 0.5, seed), family);
        if seed % 5 < 2 {
            problem.columns.iter_mut().flatten().for_each(|x| *x = (*x / 20.0).round());
        }
        let model = problem.model_with(Layout::ColumnMajor, of(family));
        let case = format!("seed {seed}, {family:?} {model:?}");
        let check = || -> Result<()> {
            let fit = model.fit(&FitSettings::default())?;
            assert_eq!(fit.limit.is_some(), model.separation().unwrap().kind != SeparationKind::None, "{case}");
            let means = fit.predict(model.design(), None, Scale::Response).unwrap();
            if family == LOGIT || family == Family::Poisson {
                assert!((mean(&means) - mean(&problem.y)).abs() < 1e-7, "{case}");
            }
            if !matches!(family, Family::Gamma | Family::NegativeBinomial(_)) {
                let firth = model.fit(&FitSettings { firth: true, ..Default::default() })?;
                assert!(firth.coef.iter().all(|b| b.is_finite()), "{case}");
                let profile = model.profile(0.95, false)?;
                let ends = profile.lower.iter().zip(&profile.upper).zip(&profile.estimate);
                assert!(!ends.clone().any(|((lower, upper), b)| lower > b || upper < b), "{case}");
            }
            Ok(())
        };
        failures.extend(check().err().map(|error| format!("{case}: {error}")));
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}
