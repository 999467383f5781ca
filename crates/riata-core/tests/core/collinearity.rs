//! VIFs and pruning. The literals are from R's `car::vif` and `eigen`.

use riata_core::*;

use crate::support::*;
use crate::survey::{self, assert_digits};

fn values(vif: &Vif) -> Vec<f64> {
    vif.terms.iter().map(|term| term.vif).collect()
}

fn prune(model: &Model, threshold: f64, keep: &[&str]) -> Pruned {
    model.prune(&PruneSettings { threshold, keep: keep.iter().map(|name| name.to_string()).collect() }).unwrap()
}

#[test]
fn weighted_vifs_and_condition_indices_are_those_of_r() {
    let vif = survey::model(&["a", "b", "g", "c"], true).vif().unwrap();
    assert_digits(&values(&vif), &[50.0325805734, 67.9522508214, 1.10153178712, 203.431828834], 1e-10);
    let factor = &vif.terms[2];
    assert_digits(
        &[factor.df as f64, factor.adjusted, factor.tolerance],
        &[2.0, factor.vif.sqrt(), 1.0 / factor.vif],
        1e-14,
    );
    let indices: Vec<f64> = vif.condition_indices.iter().map(|each| each.index).collect();
    assert_digits(&indices, &[1.0, 1.40935473547, 2.24780750062, 4.53293962297, 29.9442308386], 1e-10);
    let proportions = [0.922985336564, 0.950064563164, 0.000230593797282, 8.99040274935e-05, 0.999341579263];
    assert_digits(&vif.condition_indices[4].proportions, &proportions, 1e-9);
    assert_eq!((vif.condition_number, vif.explanations[0].column), (indices[4], 4));
    assert_eq!(vif.explanations[0].by, [1, 0]);
}

#[test]
fn a_vif_is_that_of_the_auxiliary_regression() {
    let problem = Problem::sparse(200, 12, 0.3, 1);
    for (layout, intercept) in LAYOUTS.into_iter().flat_map(|layout| [(layout, true), (layout, false)]) {
        let centre = |x: &Vec<f64>| x.iter().map(|v| v - f64::from(intercept) * mean(x)).collect();
        let auxiliary = |j: usize| {
            let mut columns: Vec<Vec<f64>> = problem.columns.iter().map(centre).collect();
            let others = Problem { y: columns.remove(j), columns };
            let residuals = others.residuals(0.0, &normal_equations(&others.columns, &others.y, &[]));
            others.y.iter().map(|x| x * x).sum::<f64>() / residuals.iter().map(|r| r * r).sum::<f64>()
        };
        let vif = problem.model_with(layout, ModelSettings { intercept, ..Default::default() }).vif().unwrap();
        assert_digits(&values(&vif), &(0..12).map(auxiliary).collect::<Vec<_>>(), 1e-9);
        assert_eq!(vif.centred, intercept);
    }
}

#[test]
fn huge_vifs_keep_their_digits_and_name_a_hidden_difference() {
    let (wave, gap) = (|k: usize| (0..64).map(move |row: usize| 1.0 - 2.0 * (row >> k & 1) as f64), 2f64.powi(-30));
    let blend = |a: usize, b: usize, share: f64| wave(a).zip(wave(b)).map(|(a, b)| a + share * b).collect();
    let mut problem =
        Problem { columns: vec![wave(0).collect(), blend(0, 1, gap), wave(2).collect()], y: vec![0.0; 64] };
    let vif = problem.model().vif().unwrap();
    assert_digits(&values(&vif), &[gap.powi(-2), gap.powi(-2), 1.0], 1e-6);
    assert_digits(&[vif.condition_indices[1].index, vif.condition_number], &[2f64.sqrt(), 2.0 / gap], 1e-6);

    problem.columns[1] = blend(0, 1, 1e-3);
    problem.columns.push(blend(1, 3, 0.1));
    let mut explained = problem.model().vif().unwrap().explanations.pop().unwrap();
    explained.by.sort_unstable();
    assert_eq!((explained.column, &explained.by[..]), (3, &[0, 1][..]));
    assert_digits(&[explained.r2], &[1.0 / 1.01], 1e-10);
}

#[test]
fn exact_dependencies_and_constants_are_infinite() {
    let mut problem = Problem::correlated(50, 4, 0.5, 2);
    let plain = problem.model().vif().unwrap().columns;
    problem.columns.extend([problem.predict(-3.0, &[2.0, -1.0]), vec![7.0; 50]]);
    let (model, inf) = (problem.model(), f64::INFINITY);
    let vif = model.vif().unwrap();
    assert_digits(&values(&vif), &[inf, inf, plain[2], plain[3], inf, inf], 1e-12);
    let equations: Vec<String> = vif.dependencies.iter().map(|each| each.equation(&vif.names)).collect();
    assert_eq!(equations, ["x4 = -3 + 2·x0 - x1", "x5 = 7"]);
    assert_eq!(vif.dependencies[0].names(&vif.names), ["x0", "x1", "x4"]);
    assert_eq!((vif.constant, vif.condition_number), (vec![5], inf));
    assert_eq!(prune(&model, inf, &[]).dropped, ["x5", "x4"]);
    assert_eq!(prune(&model, inf, &["x4"]).dropped, ["x5", "x1"]);
    assert_eq!(prune(&model, inf, &["x0", "x1", "x4"]).dropped, ["x5"]);
}

#[test]
fn every_step_of_pruning_has_the_vifs_of_the_smaller_model() {
    let mut near = Problem::correlated(80, 14, 0.9, 3);
    let mut random = Random::new(4);
    for (j, gap) in [(0, 1e-7), (3, 1e-4), (5, 0.0), (5, 0.0)] {
        near.columns.push(
            near.columns[j].iter().zip(&near.columns[j + 1]).map(|(a, b)| a - b + gap * random.normal()).collect(),
        );
    }
    for (problem, layout, keep) in [
        (Problem::correlated(200, 30, 0.93, 5), Layout::RowMajor, &[][..]),
        (near.clone(), Layout::ColumnMajor, &[]),
        (near, Layout::ColumnMajor, &["x14", "x16", "x17"]),
        (Problem::correlated(15, 40, 0.5, 6), Layout::ColumnMajor, &["x39"]),
        (Problem::sparse(30, 60, 0.06, 7), Layout::Sparse, &[]),
    ] {
        let model = problem.model_with(layout, ModelSettings::default());
        let (pruned, mut left) = (prune(&model, 5.0, keep), Vec::from_iter(0..problem.columns.len()));
        assert!(pruned.dropped.len() >= 4);
        for step in &pruned.steps {
            let smaller = Model::new(model.design().keeping(&left), problem.y.clone(), ModelSettings::default());
            let expected = smaller.unwrap().vif().unwrap().columns;
            assert_digits(&left.iter().map(|&j| step.values[j]).collect::<Vec<_>>(), &expected, 1e-6);
            let free = left.iter().filter(|j| !keep.contains(&format!("x{j}").as_str()));
            let worst = free.map(|&j| step.values[j]).fold(0.0, f64::max);
            assert!(step.dropped.map_or(worst <= 5.0, |j| worst > 5.0 && step.values[j] >= worst * (1.0 - 1e-9)));
            left.retain(|&j| Some(j) != step.dropped);
        }
        assert_eq!(pruned.kept_indices, left);
    }
}

#[test]
fn pruning_keeps_factors_whole_and_gives_the_smaller_model() {
    let model = survey::model(&["a", "b", "g", "c"], true);
    let pruned = prune(&model, 12.0, &["c"]);
    assert_eq!((pruned.dropped, pruned.kept_indices), (vec!["b".to_string()], vec![0, 2, 3, 4]));
    let last = &pruned.steps[1].values;
    assert_digits(&[last[0], last[2].powi(2), last[3]], &[11.4320541591, 1.0950088261, 11.2910796461], 1e-10);
    assert_digits(&values(&pruned.model.vif().unwrap()), &[11.4320541591, 1.0950088261, 11.2910796461], 1e-10);
    let coef = |model: &Model| model.fit(&FitSettings::default()).unwrap().coef;
    assert_digits(&coef(&pruned.model), &coef(&survey::model(&["a", "g", "c"], true)), 1e-14);
    let copied = survey::model(&["g is 1", "a", "g"], true);
    assert_eq!(prune(&copied, 5.0, &[]).kept, ["g is 1", "a"]);
    assert_eq!(prune(&copied, 5.0, &["g[2]"]).kept, ["a", "g"]);
}

#[test]
fn interactions_go_before_their_main_effects_and_ties_drop_the_later_term() {
    let model = survey::model(&["a:b", "a", "b"], true);
    assert_eq!(prune(&model, 1.0, &[]).dropped, ["a:b", "b"]);
    let protected = prune(&model, 1.0, &["a:b"]);
    assert!(protected.dropped.is_empty());
    assert_eq!(protected.model.design().terms(), model.design().terms());
}

#[test]
fn no_columns_is_an_answer_and_bad_settings_are_named() {
    for (rows, columns) in [(5, 0), (1, 3)] {
        let model = Problem::correlated(rows, columns, 0.5, 8).model();
        assert_eq!(values(&model.vif().unwrap()), vec![f64::INFINITY; columns]);
        assert!(prune(&model, 5.0, &[]).kept.is_empty());
    }
    let model = survey::model(&["a", "b"], true);
    let refusal = |threshold, keep| model.prune(&PruneSettings { threshold, keep }).unwrap_err().to_string();
    assert!(refusal(0.5, vec![]).contains("`threshold` is 0.5") && refusal(f64::NAN, vec![]).contains("NaN"));
    assert!(refusal(5.0, vec!["z".into()]).contains("`z`, which is not among the terms [`a`, `b`]"));
}
