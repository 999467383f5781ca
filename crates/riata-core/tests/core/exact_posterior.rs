//! Exact posteriors against the textbook's formulas, with σ integrated by brute force.

use std::f64::consts::TAU;

use riata_core::{
    Design, Error, EvidenceSettings, FitSettings, Model, ModelSettings, Order, Per, Posterior, PosteriorSettings,
    Prior, Priors, Scale, ScalePrior, Standardize, set_threads,
};
use statrs::distribution::{Continuous, ContinuousCDF, Normal, StudentsT};

use crate::support::{LAYOUTS, Layout, Problem, Random, assert_close, deviation, dot, invert, mean};

type Matrix = Vec<Vec<f64>>;
/// A value of σ, its probability, and the mean and covariance given it.
type Node = (f64, f64, Vec<f64>, Matrix);

fn square(size: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect()
}

fn times(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    matrix.iter().map(|row| dot(row, vector)).collect()
}

fn ask(model: &Model, priors: &Priors) -> Result<Posterior, Error> {
    model.posterior(&PosteriorSettings {
        priors: priors.clone(),
        method: riata_core::Method::Exact,
        ..PosteriorSettings::default()
    })
}

fn flat(sigma: ScalePrior) -> Priors {
    Priors { intercept: Some(Prior::flat()), sigma: Some(sigma), ..Prior::flat().into() }
}

fn estimates(posterior: &Posterior) -> Vec<f64> {
    [&[posterior.intercept][..usize::from(posterior.has_intercept)], &posterior.coef].concat()
}

/// Statement 7: the mean, the covariance and the log evidence under the prior `N(b0, v0)` and known variances.
fn textbook(columns: &Matrix, y: &[f64], variances: &[f64], (b0, v0): (&[f64], &Matrix)) -> (Vec<f64>, Matrix, f64) {
    let weighted = |x: &[f64]| x.iter().zip(variances).map(|(x, v)| x / v).collect::<Vec<_>>();
    let (prior, prior_volume) = invert(v0);
    let (vn, volume) = invert(&square(b0.len(), |i, j| prior[i][j] + dot(&weighted(&columns[i]), &columns[j])));
    let pull: Vec<f64> = (0..b0.len()).map(|j| dot(&prior[j], b0) + dot(&weighted(&columns[j]), y)).collect();
    let bn = times(&vn, &pull);
    let residuals = Problem { columns: columns.clone(), y: y.to_vec() }.residuals(0.0, &bn);
    let moves: Vec<f64> = bn.iter().zip(b0).map(|(a, b)| a - b).collect();
    let misfit = dot(&weighted(&residuals), &residuals) + dot(&moves, &times(&prior, &moves));
    let noise_volume: f64 = variances.iter().map(|v| (TAU * v).ln()).sum();
    (bn, vn, -0.5 * (misfit + noise_volume + prior_volume + volume))
}

/// The same from the joint normal of coefficients and responses, which keeps its digits as a wide fit interpolates.
fn by_conditioning(
    columns: &Matrix,
    y: &[f64],
    variances: &[f64],
    (b0, v0): (&[f64], &Matrix),
) -> (Vec<f64>, Matrix, f64) {
    let rows: Matrix = (0..y.len()).map(|i| columns.iter().map(|column| column[i]).collect()).collect();
    let cross: Matrix = v0.iter().map(|row| times(&rows, row)).collect();
    let (inverse, volume) =
        invert(&square(y.len(), |i, j| dot(&rows[i], &times(v0, &rows[j])) + f64::from(i == j) * variances[i]));
    let residuals: Vec<f64> = rows.iter().zip(y).map(|(row, y)| y - dot(row, b0)).collect();
    let duals = times(&inverse, &residuals);
    let bn = b0.iter().zip(&cross).map(|(b, cross)| b + dot(cross, &duals)).collect();
    let vn = square(b0.len(), |i, j| v0[i][j] - dot(&cross[i], &times(&inverse, &cross[j])));
    (bn, vn, -0.5 * (dot(&residuals, &duals) + volume + y.len() as f64 * TAU.ln()))
}

fn correlated_prior(size: usize) -> (Vec<f64>, Matrix) {
    let b0 = (0..size).map(|j| 0.02 * j as f64 - 0.1).collect();
    (b0, square(size, |i, j| 0.3 * 0.6f64.powi(i.abs_diff(j) as i32)))
}

fn through_zero(problem: &Problem) -> Model {
    let settings = ModelSettings { intercept: false, standardize: Standardize::None, ..ModelSettings::default() };
    problem.model_with(Layout::ColumnMajor, settings)
}

#[test]
fn known_noise_adds_precisions() {
    for (rows, columns) in [(40, 4), (6, 11)] {
        let (problem, (b0, v0)) = (Problem::correlated(rows, columns, 0.5, 1), correlated_prior(columns));
        let (bn, vn, evidence) = textbook(&problem.columns, &problem.y, &vec![1.7 * 1.7; rows], (&b0, &v0));
        let priors = Priors { sigma: Some(ScalePrior::Known(1.7)), ..Prior::multivariate_normal(b0, v0).into() };
        let posterior = ask(&through_zero(&problem), &priors).unwrap();
        assert_close(&posterior.coef, &bn, 1e-9);
        assert_close(&posterior.cov().unwrap(), &vn.concat(), 1e-9);
        assert_close(&[posterior.log_evidence.unwrap()], &[evidence], 1e-10);
    }
}

/// Statements 8 and 9.
#[test]
fn a_prior_in_units_of_the_noise_is_conjugate() {
    for (rows, columns) in [(40, 4), (3, 7)] {
        let (problem, (b0, v0)) = (Problem::correlated(rows, columns, 0.5, 2), correlated_prior(columns));
        let (bn, vn, _) = textbook(&problem.columns, &problem.y, &vec![1.0; rows], (&b0, &v0));
        let x = Random::new(5).normals(columns);
        let (new, spread) =
            (Design::dense(x.clone(), 1, columns, Order::RowMajor).unwrap(), 1.0 + dot(&x, &times(&vn, &x)));
        let under = |sigma| {
            let prior = Prior::multivariate_normal(b0.clone(), v0.clone()).per_sigma();
            ask(&through_zero(&problem), &Priors { sigma: Some(sigma), ..prior.into() }).unwrap()
        };
        let known = under(ScalePrior::Known(1.7)).predictive(&new, None, None, 0.95).unwrap();
        assert_close(&[known.mean[0], known.sd[0]], &[dot(&x, &bn), 1.7 * spread.sqrt()], 1e-9);

        let quadratic = |b: &[f64], v: &Matrix| dot(b, &times(&invert(v).0, b));
        let shape = 2.0 + rows as f64 / 2.0;
        let scale = 3.0 + (dot(&problem.y, &problem.y) + quadratic(&b0, &v0) - quadratic(&bn, &vn)) / 2.0;
        let unknown = under(ScalePrior::InverseGamma { shape: 2.0, scale: 3.0 });
        assert_close(
            &unknown.cov().unwrap(),
            &Vec::from_iter(vn.concat().iter().map(|v| v * scale / (shape - 1.0))),
            1e-7,
        );
        let student = StudentsT::new(dot(&x, &bn), (scale / shape * spread).sqrt(), 2.0 * shape).unwrap();
        let upper = unknown.predictive(&new, None, None, 0.99).unwrap().upper[0];
        assert_close(&[student.cdf(upper)], &[0.995], 1e-9);
        let table = unknown.table(0.9).unwrap();
        let precision = statrs::distribution::Gamma::new(shape, scale).unwrap();
        assert_close(&[precision.cdf(table.upper[columns].powi(-2))], &[0.05], 1e-6);
    }
}

#[test]
fn the_conjugate_mean_is_the_ridge_estimate() {
    for (rows, columns) in [(50, 5), (12, 60)] {
        let model = Problem::correlated(rows, columns, 0.7, 3).model();
        let priors = Priors { intercept: Some(Prior::flat()), ..Prior::normal(0.0, 0.5).per_sigma().into() };
        let ridge = model.fit(&FitSettings::penalised(4.0 / rows as f64, 0.0)).unwrap();
        assert_close(&estimates(&ask(&model, &priors).unwrap()), &[&[ridge.intercept], &ridge.coef[..]].concat(), 1e-7);
    }
}

/// Slopes `N(0.1, 0.4²)` per unit, in units of σ where `per_sigma` says; an intercept `N(2, 30²)` at zero; and a
/// half-Cauchy σ.
struct Mixed {
    problem: Problem,
    weights: Vec<f64>,
    per_sigma: Vec<bool>,
}

impl Mixed {
    /// Tall and wide; with priors of one kind and of both; and with an outlier that decides σ.
    fn cases() -> Vec<Self> {
        let case = |(rows, columns, kinds): (usize, usize, usize)| {
            let mut problem = Problem::correlated(rows, columns, 0.4, 7);
            problem.y[1] += if rows > 20 { 300.0 } else { 0.0 };
            let weights = (0..rows).map(|row| 0.5 + (row % 3) as f64).collect();
            Self { problem, weights, per_sigma: (0..columns).map(|j| [false, j % 2 == 0, true][kinds]).collect() }
        };
        [(14, 3, 0), (14, 3, 1), (40, 2, 2), (5, 9, 0), (5, 14, 1), (5, 9, 2)].map(case).into()
    }

    fn priors(&self) -> Priors {
        let scaled = (0..self.per_sigma.len()).filter(|&j| self.per_sigma[j]).collect();
        Priors {
            named: vec![(scaled, Prior::normal(0.1, 0.4).per_sigma())],
            intercept: Some(Prior::normal(2.0, 30.0)),
            sigma: Some(ScalePrior::HalfCauchy { scale: 2.0 }),
            ..Prior::normal(0.1, 0.4).into()
        }
    }

    fn model(&self, rows: &[usize], layout: Layout) -> Model {
        let weights = Some(rows.iter().map(|&row| self.weights[row]).collect());
        self.problem
            .taking(rows)
            .model_with(layout, ModelSettings { weights, standardize: Standardize::None, ..ModelSettings::default() })
    }

    fn all_rows(&self) -> Vec<usize> {
        (0..self.problem.rows()).collect()
    }

    /// The log evidence, and a fine grid.
    fn brute_force(&self, rows: &[usize]) -> (f64, Vec<Node>) {
        let Problem { columns, y } = self.problem.taking(rows);
        let (columns, size) = ([vec![vec![1.0; y.len()]], columns].concat(), self.per_sigma.len() + 1);
        let b0: Vec<f64> = (0..size).map(|j| if j == 0 { 2.0 } else { 0.1 }).collect();
        let given_sigma = if y.len() < size && self.per_sigma.contains(&false) { by_conditioning } else { textbook };
        let node = |index: i32| {
            let sigma = (0.04 * f64::from(index)).exp();
            let scale = |j: usize| if j == 0 { 30.0 } else { 0.4 * if self.per_sigma[j - 1] { sigma } else { 1.0 } };
            let variances: Vec<f64> = rows.iter().map(|&row| sigma * sigma / self.weights[row]).collect();
            let v0 = square(size, |i, j| f64::from(i == j) * scale(j).powi(2));
            let (bn, vn, evidence) = given_sigma(&columns, &y, &variances, (&b0, &v0));
            (sigma, evidence.exp() * 2.0 / (TAU * (1.0 + sigma * sigma / 4.0)) * sigma * 0.04, bn, vn)
        };
        let mut nodes: Vec<_> = (-250..300).map(node).collect();
        // The nodes below would have the first one's values, with weights that fall as σ does.
        nodes[0].1 /= 1.0 - (-0.04f64).exp();
        let total: f64 = nodes.iter().map(|node| node.1).sum();
        nodes.iter_mut().for_each(|node| node.1 /= total);
        (total.ln(), nodes)
    }
}

#[test]
fn any_prior_on_sigma_matches_brute_force() {
    for case in Mixed::cases() {
        let ((evidence, nodes), size) = (case.brute_force(&case.all_rows()), case.per_sigma.len() + 1);
        let average =
            |f: &dyn Fn(f64, &[f64], &Matrix) -> f64| nodes.iter().map(|(s, w, b, v)| w * f(*s, b, v)).sum::<f64>();
        let means: Vec<f64> = (0..size).map(|j| average(&|_, b, _| b[j])).collect();
        let cov = square(size, |i, j| average(&|_, b, v| v[i][j] + (b[i] - means[i]) * (b[j] - means[j])));
        let x = [vec![1.0], Random::new(1).normals(size - 1)].concat();
        let new = Design::dense(x[1..].to_vec(), 1, size - 1, Order::RowMajor).unwrap();
        for layout in LAYOUTS {
            let posterior = ask(&case.model(&case.all_rows(), layout), &case.priors()).unwrap();
            assert_close(&estimates(&posterior), &means, 1e-6);
            assert_close(&posterior.cov().unwrap(), &cov.concat(), 1e-6);
            assert_close(&[posterior.log_evidence.unwrap()], &[evidence], 1e-7);
            assert_close(&[posterior.sigma.unwrap()], &[average(&|sigma, _, _| sigma)], 1e-5);
            let (table, standard) = (posterior.table(0.9).unwrap(), Normal::standard());
            for j in 0..size {
                assert_close(&[table.sd[j]], &[cov[j][j].sqrt()], 1e-6);
                assert_close(
                    &[average(&|_, b, v| standard.cdf((table.lower[j] - b[j]) / v[j][j].sqrt()))],
                    &[0.05],
                    1e-5,
                );
            }
            let predictive = posterior.predictive(&new, Some(&[4.0]), Some(&[2.0]), 0.9).unwrap();
            let variance = |sigma: f64, v: &Matrix| dot(&x, &times(v, &x)) + sigma * sigma / 2.0;
            let below =
                average(&|s, b, v| standard.cdf((predictive.upper[0] - 4.0 - dot(&x, b)) / variance(s, v).sqrt()));
            assert_close(&[below], &[0.95], 1e-6);
            assert_close(&[predictive.sd[0].powi(2)], &[variance(average(&|s, _, _| s * s).sqrt(), &cov)], 1e-5);
        }
    }
}

#[test]
fn leaving_one_out_is_a_ratio_of_evidences() {
    for case in Mixed::cases() {
        for sigma in [ScalePrior::HalfCauchy { scale: 2.0 }, ScalePrior::Known(1.5)] {
            let priors = Priors { sigma: Some(sigma), ..case.priors() };
            let of_rows = |rows: &[usize]| ask(&case.model(rows, Layout::ColumnMajor), &priors).unwrap();
            let whole = of_rows(&case.all_rows());
            let without =
                |row: usize| of_rows(&Vec::from_iter(case.all_rows().into_iter().filter(|&other| other != row)));
            let ratio = |row: usize| whole.log_evidence.unwrap() - without(row).log_evidence.unwrap();
            let (expected, loo) = (Vec::from_iter(case.all_rows().into_iter().map(ratio)), whole.loo().unwrap());
            assert_close(&loo.pointwise, &expected, 1e-7);
            let count = expected.len() as f64;
            assert_close(
                &[loo.elpd, loo.se],
                &[count * mean(&expected), count * deviation(&expected) / (count - 1.0).sqrt()],
                1e-7,
            );
        }
    }
}

#[test]
fn updating_equals_all_rows_at_once() {
    for case in Mixed::cases() {
        let (rows, model) = (case.all_rows(), |rows: &[usize]| case.model(rows, Layout::ColumnMajor));
        let whole = ask(&model(&rows), &case.priors()).unwrap();
        let first = ask(&model(&rows[..2]), &case.priors()).unwrap();
        let updated = first.update(&model(&rows[2..3])).unwrap().update(&model(&rows[3..])).unwrap();
        assert_close(&estimates(&updated), &estimates(&whole), 1e-8);
        assert_close(&updated.cov().unwrap(), &whole.cov().unwrap(), 1e-8);
        assert_close(&[updated.log_evidence.unwrap()], &[whole.log_evidence.unwrap()], 1e-9);
        assert_close(&updated.loo().unwrap().pointwise, &whole.loo().unwrap().pointwise, 1e-7);
    }
}

#[test]
fn draws_have_the_posteriors_moments_at_any_thread_count() {
    for case in Mixed::cases() {
        let priors = Priors { sigma: Some(ScalePrior::HalfNormal { scale: 2.0 }), ..case.priors() };
        let settings = PosteriorSettings { priors, chains: 3, draws: 133_337, ..PosteriorSettings::default() };
        let posterior = case.model(&case.all_rows(), Layout::ColumnMajor).posterior(&settings).unwrap();
        let (draws, table, columns) = (posterior.draws().unwrap(), posterior.table(0.9).unwrap(), posterior.coef.len());
        let slopes = (0..columns).map(|j| draws.coef.iter().skip(j).step_by(columns).copied().collect());
        for (j, drawn) in [draws.intercept.clone()].into_iter().chain(slopes).chain(draws.sigma.clone()).enumerate() {
            let share = drawn.iter().filter(|&&value| value < table.lower[j]).count() as f64 / drawn.len() as f64;
            assert!((mean(&drawn) - table.mean[j]).abs() < 0.02 * table.sd[j]);
            assert!((deviation(&drawn) / table.sd[j] - 1.0).abs() < 0.02 && (share - 0.05).abs() < 0.005);
        }
        set_threads(1);
        assert_eq!(posterior.draws().unwrap(), draws);
        set_threads(0);
    }
}

#[test]
fn frequencies_are_repeats_and_offsets_come_off_the_response() {
    let problem = Problem::correlated(15, 3, 0.3, 4);
    let counts: Vec<usize> = (0..15).map(|row| row % 4).collect();
    let rows: Vec<usize> = (0..15).flat_map(|row| vec![row; counts[row]]).collect();
    let offset = Random::new(2).normals(15);
    let shifted =
        Problem { y: problem.y.iter().zip(&offset).map(|(y, offset)| y + offset).collect(), ..problem.clone() };
    let (frequency, offset) = (Some(counts.iter().map(|&count| count as f64).collect()), Some(offset.into()));
    let counted =
        shifted.model_with(Layout::ColumnMajor, ModelSettings { frequency, offset, ..ModelSettings::default() });
    let figures = |model: &Model| {
        let posterior = ask(model, &Priors::default()).unwrap();
        let loo = posterior.loo().unwrap();
        [posterior.table(0.9).unwrap().upper, vec![posterior.log_evidence.unwrap(), loo.elpd, loo.se]].concat()
    };
    assert_close(&figures(&counted), &figures(&problem.taking(&rows).model()), 1e-9);
}

#[test]
fn flat_priors_give_least_squares_with_its_digits() {
    let (mut random, x) = (Random::new(3), (0..60).map(|row| 1.0 + f64::from(row) / 60.0));
    let mut columns: Matrix = (1..=7).map(|power| x.clone().map(|x| x.powi(power)).collect()).collect();
    columns.push(random.normals(60).iter().map(|z| 1e9 + z).collect());
    let y = (0..60).map(|row| columns[2][row] + columns[7][row] + 1e-3 * random.normal()).collect();
    let model = Problem { columns, y }.model();
    let fit = model.fit(&FitSettings::default()).unwrap();
    let classical = fit.table(0.95, false).unwrap();
    // This prior is all but the 1/σ under which credible and confidence intervals coincide.
    let table =
        ask(&model, &flat(ScalePrior::InverseGamma { shape: 1e-30, scale: 1e-30 })).unwrap().table(0.95).unwrap();
    for j in 0..9 {
        assert!((table.upper[j] - classical.upper[j]).abs() < 1e-6 * classical.stderr[j], "{j}");
    }
}

#[test]
fn dependent_columns_and_outsized_ones_keep_their_digits() {
    let mut repeated = Problem::correlated(30, 2, 0.3, 5);
    repeated.columns.extend([repeated.columns[0].clone(), repeated.columns[1].clone(), vec![7.0; 30], vec![0.0; 30]]);
    let mut wide = Problem::correlated(6, 15, 0.3, 5);
    wide.columns[4].iter_mut().for_each(|x| *x *= 1e8);
    for problem in [repeated, wide] {
        let (rows, size) = (problem.rows(), problem.columns.len());
        let prior = (&vec![0.0; size][..], &square(size, |i, j| f64::from(i == j)));
        let (bn, vn, _) = textbook(&problem.columns, &problem.y, &vec![4.0; rows], prior);
        let priors = Priors { sigma: Some(ScalePrior::Known(2.0)), ..Prior::normal(0.0, 1.0).per(Per::Unit).into() };
        let table = ask(&through_zero(&problem), &priors).unwrap().table(0.9).unwrap();
        for j in 0..size {
            assert_close(&[table.mean[j], table.sd[j]], &[bn[j], vn[j][j].sqrt()], 1e-8);
        }
    }
}

#[test]
fn a_posterior_far_from_the_residuals_scale_is_found() {
    // The prior holds the slopes at zero, so σ must explain a response that they would fit almost exactly.
    let mut problem = Problem::correlated(2000, 2, 0.0, 6);
    problem.y = problem.columns[0].iter().zip(&problem.y).map(|(x, y)| x + 1e-9 * y).collect();
    let priors = Priors { prior: Some(Prior::normal(0.0, 1e-9)), ..flat(ScalePrior::Flat) };
    let posterior = ask(&problem.model(), &priors).unwrap();
    let expected = deviation(&problem.y) * 1000f64.sqrt() * (libm::lgamma(998.5) - libm::lgamma(999.0)).exp();
    assert_close(&[posterior.sigma.unwrap()], &[expected], 1e-8);
}

#[test]
fn moments_that_do_not_exist_are_nan() {
    let under = |rows: usize| {
        let priors = Priors { named: vec![(vec![1], Prior::normal(0.0, 1.0))], ..flat(ScalePrior::Flat) };
        ask(&Problem::correlated(rows, 2, 0.0, 8).model(), &priors)
    };
    let finite = |values: &[f64]| values.iter().map(|value| value.is_finite()).collect::<Vec<_>>();
    let [none, first, both] = [4, 5, 6].map(|rows| under(rows).unwrap());
    let [of_none, of_first, of_both] = [&none, &first, &both].map(|posterior| posterior.table(0.9).unwrap());
    assert_eq!(finite(&of_none.mean), [false, false, true, false]);
    assert_eq!(finite(&none.coef), [false, true]);
    assert_eq!((finite(&of_first.mean), finite(&of_first.sd)), (vec![true; 4], vec![false, false, true, false]));
    assert_eq!(finite(&first.cov().unwrap()), [vec![false; 8], vec![true]].concat());
    assert_eq!(finite(&[of_both.sd, of_none.upper].concat()), [true; 8]);
    assert!(none.missing_moments().unwrap().contains("no mean") && both.missing_moments().is_none());
    assert!(
        none.predict(&Problem::correlated(1, 2, 0.0, 1).design(Layout::RowMajor), None, Scale::Response).unwrap()[0]
            .is_nan()
    );
    assert!(matches!(under(3), Err(Error::Model(message)) if message.contains("improper") && message.contains('σ')));
}

#[test]
fn with_no_rows_to_spare_a_new_observation_is_cauchy() {
    let problem = Problem { columns: Vec::new(), y: vec![1.0, 2.0, 6.0] };
    let posterior = ask(&problem.model(), &flat(ScalePrior::Flat)).unwrap();
    let upper = posterior.predictive(&Design::new(1), None, None, 0.9).unwrap().upper[0];
    let cauchy = StudentsT::new(3.0, (14.0f64 * 4.0 / 3.0).sqrt(), 1.0).unwrap();
    assert!((cauchy.cdf(upper) - 0.95).abs() < 1e-5 * cauchy.pdf(upper));
}

#[test]
fn what_cannot_work_says_why() {
    let refusal = |problem: &Problem, priors: Priors| ask(&problem.model(), &priors).unwrap_err().to_string();
    let mut problem = Problem::correlated(20, 2, 0.0, 9);
    assert!(refusal(&problem, Prior::cauchy(0.0, 1.0).into()).contains("method=\"laplace\""));
    assert!(refusal(&problem, Prior::laplace(0.0, 1.0).into()).contains("kink"));
    assert!(refusal(&Problem::correlated(4, 9, 0.0, 1), Prior::flat().into()).contains("improper"));
    problem.y = problem.columns[0].iter().map(|x| 2.0 * x).collect();
    assert!(refusal(&problem, Priors::default()).contains("exactly"));
    problem.columns.push(problem.columns[1].iter().map(|x| 3.0 * x + 1.0).collect());
    assert!(refusal(&problem, flat(ScalePrior::Known(1.0))).contains("`x2` has a flat prior"));
}

#[test]
fn the_chosen_scale_maximises_the_evidence() {
    for (rows, columns, known) in [(60, 8, None), (30, 45, Some(1.0))] {
        let model = Problem::correlated(rows, columns, 0.3, 10).model();
        let found = model.evidence(&EvidenceSettings { sigma: known, ..EvidenceSettings::default() }).unwrap();
        // So wide a prior on the intercept changes every evidence by one constant.
        let evidence = |scale: f64, sigma: f64| {
            let (intercept, sigma) = (Some(Prior::normal(0.0, 1e6)), Some(ScalePrior::Known(sigma)));
            ask(&model, &Priors { intercept, sigma, ..Prior::normal(0.0, scale).into() }).unwrap().log_evidence.unwrap()
        };
        let (best, cv) = (found.best, found.cv);
        let top = evidence(best.scale, best.sigma);
        let moves = [(1.001, 1.0), (0.999, 1.0), (1.0, 1.001), (1.0, 0.999)];
        for (scale, sigma) in moves.into_iter().filter(|&(_, sigma)| known.is_none() || sigma == 1.0) {
            assert!(evidence(scale * best.scale, sigma * best.sigma) < top);
        }
        assert!((top - evidence(cv.scale, cv.sigma) - best.log_bayes_factor + cv.log_bayes_factor).abs() < 1e-7);
        assert_close(&[best.sigma / (rows as f64 * best.alpha).sqrt()], &[best.scale], 1e-12);
    }
    let interpolated =
        Problem::correlated(30, 45, 0.3, 10).model().evidence(&EvidenceSettings::default()).unwrap().best;
    assert_eq!((interpolated.alpha, interpolated.sigma, interpolated.df.round()), (0.0, 0.0, 29.0));
    let useless = Problem { columns: vec![vec![-1.0, -1.0, 1.0, 1.0]], y: vec![0.0, 2.0, 0.1, 2.1] };
    let best = useless.model().evidence(&EvidenceSettings::default()).unwrap().best;
    assert_eq!((best.alpha, best.scale, best.df), (f64::INFINITY, 0.0, 0.0));
}
