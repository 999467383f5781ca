//! Exact paths, against other programs, closed forms and the optimality conditions.

use riata_core::{
    Design, Error, Family, FitSettings, Lars, LarsMethod, LarsSettings, Model, ModelSettings, SigmaSource, Standardize,
};

use crate::support::{LAYOUTS, Layout, Problem, Random, assert_close, deviation, mean};

const METHODS: [LarsMethod; 2] = [LarsMethod::Lasso, LarsMethod::Lar];

fn lars(model: &Model, method: LarsMethod) -> Lars {
    model.lars(&LarsSettings { method, sigma: None }).unwrap()
}

fn as_given(intercept: bool) -> ModelSettings {
    ModelSettings { intercept, standardize: Standardize::None, ..ModelSettings::default() }
}

/// Checks the conditions at each knot and halfway to the next. Column `j` is penalised per `scales[j]`.
#[track_caller]
fn assert_exact(problem: &Problem, path: &Lars, has_intercept: bool, scales: &[f64], tolerance: f64) {
    let last = path.alphas.len() - 1;
    assert_eq!(path.alphas[last], 0.0);
    assert_eq!(path.coefs.nonzero(0), 0);
    let slack = tolerance * path.alphas[0].max(1.0);
    let mut active = vec![false; scales.len()];
    for (from, to) in (0..=last).flat_map(|knot| [(knot, knot), (knot, knot + 1)]).filter(|(_, to)| *to <= last) {
        let coef: Vec<f64> = path.coefs.row(from).iter().zip(path.coefs.row(to)).map(|(a, b)| (a + b) / 2.0).collect();
        let alpha = (path.alphas[from] + path.alphas[to]) / 2.0;
        let residuals = problem.residuals((path.intercepts[from] + path.intercepts[to]) / 2.0, &coef);
        assert!(!has_intercept || mean(&residuals).abs() <= slack);
        if from == to {
            let squares: f64 = residuals.iter().map(|r| r * r).sum();
            assert!((squares - path.deviances[from]).abs() <= tolerance * path.deviances[0].max(1.0));
            assert!(path.optimality[from] <= 1e3 * tolerance, "{:?}", path.optimality);
            path.entered[from].iter().for_each(|&j| assert!(!std::mem::replace(&mut active[j], true)));
            path.left[from].iter().for_each(|&j| assert!(std::mem::replace(&mut active[j], false)));
        } else {
            assert!(path.alphas[to] < path.alphas[from]);
            assert!(!(path.entered[from].is_empty() && path.left[from].is_empty()), "nothing happens at knot {from}");
        }
        for (j, column) in problem.columns.iter().enumerate() {
            let centre = if has_intercept { mean(column) } else { 0.0 };
            let products = column.iter().zip(&residuals).map(|(x, r)| (x - centre) * r);
            let pull = products.sum::<f64>() / column.len() as f64 / scales[j];
            let breach = match path.method {
                _ if coef[j] == 0.0 => pull.abs() - alpha,
                LarsMethod::Lasso => (pull - alpha * coef[j].signum()).abs(),
                LarsMethod::Lar => (pull.abs() - alpha).abs(),
            };
            assert!(breach <= slack, "column {j} is {breach} out at knots {from} to {to} of {:?}", path.alphas);
            assert!(coef[j] == 0.0 || active[j]);
        }
    }
}

#[track_caller]
fn assert_exact_standardised(problem: &Problem, path: &Lars, tolerance: f64) {
    let scales: Vec<f64> =
        problem.columns.iter().map(|x| deviation(x)).map(|s| if s > 0.0 { s } else { 1.0 }).collect();
    assert_exact(problem, path, true, &scales, tolerance);
}

/// The third column leaves the lasso path and comes back with the other sign.
fn with_a_drop() -> Problem {
    let columns = vec![
        vec![3.0, 1.0, 0.0, 2.0, 0.0, 1.0, 3.0, 8.0, -1.0],
        vec![5.0, 1.0, 1.0, 4.0, 1.0, 6.0, -2.0, 8.0, 1.0],
        vec![4.0, 1.0, -2.0, 2.0, -5.0, -2.0, -4.0, 8.0, -2.0],
        vec![1.0, -7.0, -1.0, -2.0, -2.0, 2.0, 2.0, 3.0, 1.0],
    ];
    Problem { columns, y: vec![3.0, -8.0, -7.0, 0.0, 0.0, 0.0, 0.0, 7.0, 0.0] }
}

#[test]
fn knots_and_criteria_are_those_of_r_and_scikit_learn() {
    let model = with_a_drop().model_with(Layout::ColumnMajor, as_given(true));
    let knots = [9.481481481481483, 7.91256830601093, 3.954240330952666, 3.439292431771114, 0.584090824975637];
    let lasso = lars(&model, LarsMethod::Lasso);
    assert_close(&lasso.alphas, &[&knots[..], &[0.056127729637354, 0.0]].concat(), 1e-13);
    assert_close(&lasso.coefs.row(4), &[0.482662767767, 0.30058277154, 0.0, 0.75952199174], 1e-11);
    assert_close(&lasso.coefs.row(6), &[0.581401467528, 0.355809724697, -0.045500405129, 0.779838444843], 1e-11);
    assert_eq!(lasso.entered, [vec![3], vec![2], vec![1], vec![0], vec![], vec![2], vec![]]);
    assert_eq!((lasso.left.concat(), &lasso.left[4]), (vec![2], &vec![2]));
    assert_eq!(lasso.df, [1, 2, 3, 4, 4, 4, 5]);
    // `LassoLarsIC` does not count the intercept.
    let aic =
        [53.80186739422, 53.0015172833, 48.4337839036, 49.86517183806, 47.67041832983, 47.61069087434, 49.60523773238];
    let bic = [
        53.80186739422,
        53.19874186063,
        48.82823305827,
        50.45684557007,
        48.26209206183,
        48.20236460635,
        50.39413604173,
    ];
    assert_close(&lasso.aic, &aic.map(|aic| aic + 2.0), 1e-12);
    assert_close(&lasso.bic, &bic.map(|bic| bic + 9f64.ln()), 1e-12);

    let lar = lars(&model, LarsMethod::Lar);
    assert_close(&lar.alphas, &[&knots[..4], &[0.0]].concat(), 1e-13);
    assert_close(&lar.cp, &[9.1966296618347, 8.396279550915, 3.8285461712166, 5.2599341056789, 5.0], 1e-12);
    assert_close(&[lar.sigma.powi(2)], &[10.386248604462], 1e-12);
    assert_eq!(lar.sigma_source, SigmaSource::LeastSquares);
}

#[test]
fn mirrored_problems_enter_and_drop_together() {
    let half = with_a_drop();
    let centred = |x: &Vec<f64>| x.iter().map(|value| value - mean(x)).collect::<Vec<f64>>();
    let upper = half.columns.iter().map(|x| [centred(x), vec![0.0; 9]].concat());
    let lower = half.columns.iter().map(|x| [vec![0.0; 9], centred(x)].concat());
    let problem = Problem { columns: upper.chain(lower).collect(), y: half.y.repeat(2) };
    let path = lars(&problem.model_with(Layout::ColumnMajor, as_given(true)), LarsMethod::Lasso);
    assert_eq!(path.entered, [vec![3, 7], vec![2, 6], vec![1, 5], vec![0, 4], vec![], vec![2, 6], vec![]]);
    assert_eq!(path.left[4], [2, 6]);
    assert_exact(&problem, &path, true, &[1.0; 8], 1e-12);
}

#[test]
fn small_integer_designs_full_of_ties_are_exact() {
    let mut random = Random::new(1);
    let (mut ties, mut drops) = (0, 0);
    for case in 0..6000 {
        let mut below = |count: usize| (random.uniform() * count as f64) as usize;
        let (rows, columns, levels, shift) = (1 + below(9), 1 + below(14), 2 + below(2), below(2) as f64);
        let mut vector = |levels: usize| (0..rows).map(|_| below(levels) as f64 - shift).collect::<Vec<f64>>();
        let problem = Problem { columns: (0..columns).map(|_| vector(levels)).collect(), y: vector(levels + case % 2) };
        for method in METHODS {
            let path = if case % 5 == 0 {
                let path = lars(&problem.model(), method);
                assert_exact_standardised(&problem, &path, 1e-10);
                path
            } else {
                let has_intercept = case % 5 > 2;
                let path = lars(&problem.model_with(LAYOUTS[case % 3], as_given(has_intercept)), method);
                assert_exact(&problem, &path, has_intercept, &vec![1.0; columns], 1e-10);
                path
            };
            assert!(path.df.iter().all(|&df| df <= rows) && path.bic.iter().all(|bic| bic.is_finite()));
            ties += path.entered.iter().filter(|columns| columns.len() > 1).count();
            drops += path.left.concat().len();
        }
    }
    assert!(ties > 1000 && drops > 300, "{ties} ties and {drops} drops");
}

#[test]
fn tall_and_wide_paths_are_exact_in_every_layout() {
    let mut binary = Problem::sparse(40, 1500, 0.1, 5);
    binary.columns.iter_mut().flatten().for_each(|x| *x = f64::from(*x > 0.0));
    binary.y.iter_mut().for_each(|y| *y = y.round());
    let tall = Problem::correlated(400, 150, 0.9, 2);
    for problem in [tall, Problem::correlated(90, 3000, 0.6, 3), Problem::sparse(100, 1200, 0.05, 4), binary] {
        for (layout, method) in LAYOUTS.into_iter().flat_map(|layout| METHODS.map(|method| (layout, method))) {
            let path = lars(&problem.model_with(layout, ModelSettings::default()), method);
            assert_exact_standardised(&problem, &path, 1e-9);
        }
    }
}

#[test]
fn the_first_of_duplicate_columns_takes_the_weight() {
    let plain = Problem::correlated(60, 6, 0.5, 6);
    let mut doubled = plain.clone();
    doubled.columns.extend(plain.columns.iter().map(|x| x.iter().map(|x| 32.0 - 1.8 * x).collect()));
    for method in METHODS {
        let (expected, path) = (lars(&plain.model(), method), lars(&doubled.model(), method));
        assert_close(&path.alphas, &expected.alphas, 1e-12);
        assert_eq!(path.entered, expected.entered);
        assert_close(&path.cp, &expected.cp, 1e-10);
    }
}

#[test]
fn nearly_duplicate_columns_keep_the_certificate_down_to_least_squares() {
    for (seed, distance) in (0..).zip([1e-3, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-11, 1e-13]) {
        for (rows, method) in [(60, LarsMethod::Lasso), (60, LarsMethod::Lar), (12, LarsMethod::Lasso)] {
            let (mut problem, mut random) = (Problem::correlated(rows, 8, 0.5, seed), Random::new(100 + seed));
            let twins: Vec<Vec<f64>> = problem.columns.clone();
            problem.columns.extend(twins.iter().map(|x| x.iter().map(|x| x + distance * random.normal()).collect()));
            let (path, least) = (lars(&problem.model(), method), problem.model().fit(&FitSettings::default()).unwrap());
            for knot in 0..path.alphas.len() {
                // The twins' differences take huge coefficients, whose own rounding shows in the gradient.
                let coef = path.coefs.row(knot);
                let sizes = coef.iter().zip(&least.deviations).map(|(b, sd)| b.abs() * sd).sum::<f64>();
                let limit = 1e-6 + 4.0 * f64::EPSILON * sizes;
                assert!(path.optimality[knot] < limit, "{distance}: {:?}", path.optimality);
                let violation = problem.violation(path.intercepts[knot], &coef, path.alphas[knot], 1.0);
                // This check adds up columns that are not centred, so their means are rounded too.
                let levels = coef.iter().zip(&problem.columns).map(|(b, x)| (b * mean(x)).abs()).sum::<f64>();
                let limit = limit + 4.0 * f64::EPSILON * levels;
                assert!(method == LarsMethod::Lar || violation < limit, "{distance}: {violation}");
            }
            let shortfall = path.deviances[path.alphas.len() - 1] - least.deviance;
            assert!(shortfall.abs() < 1e-4 * least.null_deviance, "{distance}: {shortfall}");
        }
    }
}

#[test]
fn a_full_set_of_indicators_never_enters_whole() {
    let mut problem = Problem::correlated(120, 2, 0.3, 7);
    let codes: Vec<u32> = (0..120).map(|row| row % 5).collect();
    problem.y.iter_mut().zip(&codes).for_each(|(y, &code)| *y += f64::from(code * code) / 4.0);
    let mut design: Design = problem.design(Layout::ColumnMajor);
    let names = (0..5).map(|level| format!("site[{level}]")).collect();
    design.push_factor(names, codes.clone().into(), (0..5).map(Some).collect(), None).unwrap();
    problem.columns.extend((0..5).map(|level| codes.iter().map(|&code| f64::from(code == level)).collect()));
    for (standardize, method) in [(Standardize::All, LarsMethod::Lasso), (Standardize::Continuous, LarsMethod::Lar)] {
        let settings = ModelSettings { standardize, ..ModelSettings::default() };
        let path = lars(&Model::new(design.clone(), problem.y.clone(), settings).unwrap(), method);
        let scales: Vec<f64> = (0..7).map(|j| if j < 2 { deviation(&problem.columns[j]) } else { 1.0 }).collect();
        assert_exact(&problem, &path, true, &scales, 1e-11);
        assert_eq!(path.df.last(), Some(&7));
    }
}

#[test]
fn frequencies_weights_and_offsets_act_as_repeated_and_shifted_rows() {
    for columns in [6, 80] {
        let problem = Problem::correlated(30, columns, 0.4, 8);
        let counts: Vec<f64> = (0..30).map(|row| f64::from(row % 4)).collect();
        let rows: Vec<usize> = (0..30).flat_map(|row| vec![row; row % 4]).collect();
        let expected = lars(&problem.taking(&rows).model(), LarsMethod::Lasso);
        let offset = Random::new(9).normals(30);
        let shifted = Problem { y: problem.y.iter().zip(&offset).map(|(y, o)| y + o).collect(), ..problem };
        let base = ModelSettings { offset: Some(offset.into()), ..ModelSettings::default() };
        let repeated = ModelSettings { frequency: Some(counts.clone().into()), ..base.clone() };
        let weighted = ModelSettings { weights: Some(counts.into()), ..base };
        let paths =
            [repeated, weighted].map(|settings| lars(&shifted.model_with(Layout::RowMajor, settings), expected.method));
        for path in &paths {
            assert_close(&path.alphas, &expected.alphas, 1e-10);
            assert_close(&path.intercepts, &expected.intercepts, 1e-8);
            assert_close(&path.coefs.values, &expected.coefs.values, 1e-8);
        }
        assert_eq!(paths[0].df, expected.df);
        assert_close(&[paths[0].sigma], &[expected.sigma], 1e-6);
    }
}

#[test]
fn the_likelihood_does_not_depend_on_the_unit_of_the_weights() {
    let problem = Problem::correlated(50, 5, 0.4, 10);
    let weighted = ModelSettings { weights: Some(vec![7.0; 50].into()), ..ModelSettings::default() };
    let path = lars(&problem.model_with(Layout::ColumnMajor, weighted), LarsMethod::Lasso);
    assert_close(&path.aic, &lars(&problem.model(), LarsMethod::Lasso).aic, 1e-12);
}

#[test]
fn wide_data_gets_a_sensible_noise_level_unless_one_is_given() {
    let model = Problem::correlated(150, 600, 0.2, 11).model();
    let path = lars(&model, LarsMethod::Lasso);
    assert_eq!((path.sigma_source, path.df.last()), (SigmaSource::Gcv, Some(&150)));
    // The truth is 1, and one estimate has a standard deviation of about 0.11.
    let estimate = |seed: u64| lars(&Problem::correlated(150, 600, 0.2, seed).model(), LarsMethod::Lasso).sigma;
    let estimates: Vec<f64> = (11..31).map(estimate).collect();
    assert!((mean(&estimates) - 1.0).abs() < 0.1 && deviation(&estimates) < 0.15, "{estimates:?}");
    let given = model.lars(&LarsSettings { sigma: Some(2.0), ..LarsSettings::default() }).unwrap();
    assert_eq!((given.sigma, given.sigma_source), (2.0, SigmaSource::Given));
    assert_close(&given.cp[..1], &[path.deviances[0] / 4.0 - 148.0], 1e-14);
}

#[test]
fn nothing_to_explain_is_one_knot() {
    let constant = Problem { y: vec![2.5; 20], ..Problem::correlated(20, 3, 0.0, 12) };
    let no_columns = Model::new(Design::new(2), vec![2.0, 3.0], ModelSettings::default()).unwrap();
    for model in [constant.model(), no_columns] {
        let path = lars(&model, LarsMethod::Lasso);
        assert_eq!((path.alphas, path.intercepts, path.df), (vec![0.0], vec![2.5], vec![1]));
    }
}

#[test]
fn other_families_and_bad_sigmas_are_refused() {
    let counts = Problem { y: vec![0.0, 1.0, 2.0, 5.0], ..Problem::correlated(4, 2, 0.0, 13) };
    let poisson =
        counts.model_with(Layout::ColumnMajor, ModelSettings { family: Family::Poisson, ..Default::default() });
    assert!(matches!(poisson.lars(&LarsSettings::default()), Err(Error::Model(why)) if why.contains("poisson")));
    for sigma in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let outcome = counts.model().lars(&LarsSettings { sigma: Some(sigma), ..LarsSettings::default() });
        assert!(matches!(outcome, Err(Error::Model(why)) if why.contains("sigma")));
    }
}
