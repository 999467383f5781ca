//! Selection frequencies over half-samples.

use riata_core::{Error, Family, Link, Model, ModelSettings, PerColumn, Stability, StabilitySettings};

use crate::support::{Layout, Problem, Random, assert_close};

/// Three near copies of one signal, a lone signal, and then noise.
fn triplets(rows: usize, columns: usize, seed: u64) -> Problem {
    let mut random = Random::new(seed);
    let mut all: Vec<Vec<f64>> = (0..columns).map(|_| random.normals(rows)).collect();
    let shared = random.normals(rows);
    all[..3].iter_mut().for_each(|x| x.iter_mut().zip(&shared).for_each(|(x, shared)| *x = shared + 0.003 * *x));
    Problem { y: (0..rows).map(|row| 1.5 * shared[row] - all[3][row] + random.normal()).collect(), columns: all }
}

fn stability(model: &Model, l1_ratio: f64) -> Stability {
    model.stability(&StabilitySettings { l1_ratio, ..StabilitySettings::default() }).unwrap()
}

#[test]
fn the_lasso_splits_near_copies_and_the_elastic_net_keeps_them_all() {
    for (rows, columns) in [(200, 6), (3000, 20), (120, 400)] {
        let (mut leading, mut false_selections) = (0.0, 0);
        for seed in 0..5 {
            let model = triplets(rows, columns, seed).model();
            let (lasso, net) = (stability(&model, 1.0), stability(&model, 0.5));
            let at_foot: f64 = lasso.frequency_path.row(19)[..3].iter().sum();
            assert!((1.0 - 1e-9..1.5).contains(&at_foot), "{:?}", &lasso.frequencies[..4]);
            leading += lasso.frequencies[..3].iter().fold(0.0f64, |a, b| a.max(*b)) / 5.0;
            assert!(lasso.frequencies[3] > 0.95 && net.frequencies[..4].iter().all(|&frequency| frequency > 0.95));
            for result in [lasso, net] {
                let noise = &result.frequencies[4..];
                assert!(noise.iter().sum::<f64>() < 0.2 * noise.len() as f64, "{noise:?}");
                false_selections += result.selected.iter().filter(|&&column| column > 3).count();
            }
        }
        assert!(leading < 0.85 && false_selections <= 1, "{rows} × {columns}: {leading}, {false_selections}");
    }
}

#[test]
fn pure_noise_is_selected_at_about_the_rate_aimed_for() {
    for (rows, columns, rate) in [(4000, 150, 0.05), (200, 1250, 0.02)] {
        let problem = Problem { y: Random::new(50).normals(rows), ..triplets(rows, columns, 6) };
        let result = stability(&problem.model(), 1.0);
        let observed = result.mean_selected / columns as f64;
        assert!(0.3 * rate < observed && observed < 1.5 * rate, "{observed}");
        assert!(result.selected.len() <= 1);
        assert_close(
            &[result.false_selection_bound.unwrap()],
            &[result.mean_selected.powi(2) / (0.5 * columns as f64)],
            1e-14,
        );
    }
}

#[test]
fn every_family_finds_its_signals() {
    let gaussian = triplets(400, 12, 7);
    for family in [Family::Binomial(Link::Logit), Family::Poisson, Family::Gamma, Family::NegativeBinomial(Some(3.0))] {
        let response = |y: &f64| match family {
            Family::Binomial(_) => f64::from(*y > 0.5),
            Family::Gamma => (y / 3.0).exp(),
            _ => (1.0 + y / 3.0).exp().floor(),
        };
        let problem = Problem { y: gaussian.y.iter().map(response).collect(), ..gaussian.clone() };
        let model = problem.model_with(Layout::RowMajor, ModelSettings { family, ..ModelSettings::default() });
        assert_eq!(stability(&model, 0.5).selected, [0, 1, 2, 3], "{family:?}");
    }
}

#[test]
fn each_row_is_in_exactly_one_half_of_a_pair() {
    // A column with one nonzero value, or a response with one event, varies only in the half that has that row.
    for (rows, family) in [(40, Family::Gaussian), (2500, Family::Gaussian), (40, Family::Binomial(Link::Logit))] {
        let spike: Vec<f64> = (0..rows).map(|row| f64::from(row == 7)).collect();
        let settings = ModelSettings { family, ..ModelSettings::default() };
        let model = Problem { columns: vec![spike.clone()], y: spike }.model_with(Layout::ColumnMajor, settings);
        let settings = StabilitySettings { alphas: Some(vec![1e-3, 10.0]), threshold: 0.5, ..Default::default() };
        let result = model.stability(&settings).unwrap();
        assert_eq!((result.frequency_path.row(0), result.frequency_path.row(1)), (vec![0.0], vec![0.5]));
        assert_eq!((result.selected, result.false_selection_bound), (vec![0], None));
    }
}

#[test]
fn repeats_are_halved_like_rows_and_the_seed_decides_the_halves() {
    let problem = triplets(60, 8, 8);
    let counts: Vec<f64> = (0..60).map(|row| f64::from(row % 3)).collect();
    let rows: Vec<usize> = (0..60).flat_map(|row| vec![row; row % 3]).collect();
    let model =
        problem.model_with(Layout::Sparse, ModelSettings { frequency: Some(counts.into()), ..Default::default() });
    let result = stability(&model, 0.8);
    assert_eq!(result.frequencies, stability(&problem.taking(&rows).model(), 0.8).frequencies);
    let reseeded = model.stability(&StabilitySettings { l1_ratio: 0.8, seed: 1, ..Default::default() }).unwrap();
    assert_ne!(result.frequency_path.values, reseeded.frequency_path.values);
}

#[test]
fn free_columns_are_always_selected_and_excluded_ones_never() {
    let penalty_factor = vec![f64::INFINITY, f64::INFINITY, 1.0, 1.0, 0.0, 1.0];
    let per_column = PerColumn { penalty_factor, ..PerColumn::default() };
    let result =
        triplets(200, 6, 9).model().stability(&StabilitySettings { per_column, ..Default::default() }).unwrap();
    assert_eq!(result.frequencies[..5], [0.0, 0.0, 1.0, 1.0, 1.0]);
    assert_close(&[result.mean_selected], &[2.0 + result.frequencies[5]], 0.02);
}

#[test]
fn bad_settings_are_named() {
    let (model, default) = (triplets(20, 4, 10).model(), StabilitySettings::default);
    for (settings, word) in [
        (StabilitySettings { l1_ratio: 0.0, ..default() }, "ridge"),
        (StabilitySettings { subsamples: 1, ..default() }, "subsamples"),
        (StabilitySettings { threshold: f64::NAN, ..default() }, "threshold"),
        (StabilitySettings { alphas: Some(vec![-1.0]), ..default() }, "alpha"),
    ] {
        assert!(matches!(model.stability(&settings), Err(Error::Model(why)) if why.contains(word)));
    }
    assert!(
        matches!(triplets(3, 4, 11).model().stability(&default()), Err(Error::Data(why)) if why.contains("4 rows"))
    );
}
