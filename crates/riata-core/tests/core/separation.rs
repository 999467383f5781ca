//! Separation in cases whose answer is plain. `separation_exact` compares random tables with a brute force.

use riata_core::SeparationKind::{Complete, None as Overlap, QuasiComplete};
use riata_core::{Design, Family, Link, Model, ModelSettings, Separation, Standardize};

use crate::support::{LAYOUTS, Layout, Problem, Random};

pub const LOGIT: Family = Family::Binomial(Link::Logit);

fn of(family: Family) -> ModelSettings {
    ModelSettings { family, ..ModelSettings::default() }
}

fn table(columns: &[&[f64]], y: &[f64]) -> Problem {
    Problem { columns: columns.iter().map(|column| column.to_vec()).collect(), y: y.to_vec() }
}

fn separation(problem: &Problem, settings: ModelSettings) -> Separation {
    problem.model_with(Layout::ColumnMajor, settings).separation().unwrap()
}

pub fn infinite(found: &Separation) -> Vec<(&str, i8)> {
    found.infinite.iter().map(|(name, sign)| (name.as_str(), *sign)).collect()
}

/// The rows that the direction moves. It must move none the wrong way, and no fraction or positive count at all.
#[track_caller]
pub fn moved_rows(problem: &Problem, found: &Separation) -> Vec<bool> {
    let moves = problem.predict(found.direction_intercept, &found.direction);
    let size = |(x, d): (&Vec<f64>, &f64)| x.iter().fold(0.0_f64, |most, x| most.max((x * d).abs()));
    let rounding = 1e-12 * problem.columns.iter().zip(&found.direction).map(size).sum::<f64>();
    for (moved, &y) in moves.iter().zip(&problem.y).filter(|(moved, _)| moved.abs() > rounding) {
        assert!(if *moved < 0.0 { y == 0.0 } else { y == 1.0 && found.family == LOGIT }, "{y} moved by {moved}");
    }
    moves.iter().map(|moved| moved.abs() > rounding).collect()
}

fn normal_columns(rows: usize, columns: usize, outcome: impl Fn(&[f64], &mut Random) -> bool) -> Problem {
    let mut random = Random::new(rows as u64);
    let all: Vec<Vec<f64>> = (0..rows).map(|_| random.normals(columns)).collect();
    let y = all.iter().map(|row| f64::from(outcome(row, &mut random))).collect();
    Problem { columns: (0..columns).map(|j| all.iter().map(|row| row[j]).collect()).collect(), y }
}

/// The outcome follows the first column loosely, and a last column marks three rows that are all events.
fn with_rare_indicator(rows: usize, columns: usize) -> Problem {
    let mut problem = normal_columns(rows, columns, |x, random| x[0] + random.normal() > 0.0);
    let mut marks = vec![0.0; rows];
    for row in [7, rows / 2, rows - 2] {
        (marks[row], problem.y[row]) = (1.0, 1.0);
    }
    problem.columns.push(marks);
    problem
}

fn factor_model(codes: &[u32], levels: std::ops::Range<u32>, y: &[f64], settings: ModelSettings) -> Model {
    let mut design = Design::new(y.len());
    let columns = (0..levels.end).map(|level| level.checked_sub(levels.start)).collect();
    let names = levels.map(|level| format!("site[{level}]")).collect();
    design.push_factor(names, codes.to_vec().into(), columns, None).unwrap();
    Model::new(design, y.to_vec(), settings).unwrap()
}

#[test]
fn the_kind_does_not_depend_on_units_or_origins() {
    let cases =
        [([-2.0, -1.0, 1.0, 2.0], Complete), ([-1.0, 0.0, 0.0, 1.0], QuasiComplete), ([-1.0, 1e-3, 0.0, 1.0], Overlap)];
    for (x, kind) in cases {
        for (scale, origin) in [(1.0, 0.0), (1e-8, 0.0), (1e8, 0.0), (1e-100, 0.0), (1.0, 1e9), (1e8, -1e9)] {
            for layout in LAYOUTS {
                let problem = table(&[&x.map(|x| x * scale + origin)], &[0.0, 0.0, 1.0, 1.0]);
                let found = problem.model_with(layout, of(LOGIT)).separation().unwrap();
                assert_eq!(found.kind, kind, "{x:?} at {scale} from {origin}");
                assert_eq!(found.solitary.len(), usize::from(kind != Overlap));
                assert_eq!(infinite(&found).contains(&("x0", 1)), kind != Overlap);
                assert_eq!(
                    moved_rows(&problem, &found).iter().filter(|moved| **moved).count() as u64,
                    found.separated_rows
                );
            }
        }
    }
}

#[test]
fn narrow_gaps_and_far_rows_are_told_from_ties() {
    let kind = |x: &[f64]| separation(&table(&[x], &[0.0, 0.0, 1.0, 1.0, 1.0]), of(LOGIT)).kind;
    for far in [2.0, 1e6, 1e12] {
        let gap = if far < 1e9 { 1e-9 } else { 1e-3 };
        assert_eq!(kind(&[-1.0, gap, 0.0, 1.0, far]), Overlap, "{far}");
        assert_eq!(kind(&[-1.0, 0.0, 0.0, 1.0, far]), QuasiComplete, "{far}");
        assert_eq!(kind(&[-1.0, -gap, 0.0, 1.0, far]), Complete, "{far}");
    }
}

#[test]
fn two_columns_can_separate_where_neither_does() {
    for rows in [200, 20_000] {
        let problem = normal_columns(rows, 3, |x, _| x[0] > x[1]);
        let found = separation(&problem, of(LOGIT));
        assert_eq!((found.kind, found.solitary.len()), (Complete, 0));
        assert_eq!(infinite(&found), [("Intercept", 0), ("x0", 1), ("x1", -1), ("x2", 0)]);
        assert!(moved_rows(&problem, &found).iter().all(|moved| *moved));
    }
}

#[test]
fn one_contrary_row_among_many_is_found() {
    let mut problem = normal_columns(30_000, 8, |x, _| x.iter().sum::<f64>() > 1.0);
    let found = separation(&problem, of(LOGIT));
    assert_eq!(found.infinite.iter().map(|(_, sign)| *sign).collect::<Vec<_>>(), [-1, 1, 1, 1, 1, 1, 1, 1, 1]);
    problem.columns.iter_mut().for_each(|column| column[12_345] = 0.0);
    problem.y[12_345] = 1.0;
    assert_eq!(separation(&problem, of(LOGIT)).kind, Overlap);
}

#[test]
fn a_rare_indicator_diverges_alone() {
    let mut problem = with_rare_indicator(20_000, 20);
    problem.columns[3].iter_mut().for_each(|x| *x += 1e9);
    for layout in LAYOUTS {
        let found = problem.model_with(layout, of(LOGIT)).separation().unwrap();
        assert_eq!((found.kind, found.separated_rows, infinite(&found)), (QuasiComplete, 3, vec![("x20", 1)]));
        assert_eq!((&found.direction[..20], found.direction_intercept), (&[0.0; 20][..], 0.0));
        assert!(found.solitary.is_empty(), "centring unmakes it");
        let as_given = ModelSettings { standardize: Standardize::None, ..of(LOGIT) };
        assert_eq!(problem.model_with(layout, as_given).separation().unwrap().solitary, ["x20"]);
    }
}

#[test]
fn zero_counts_separate() {
    let (codes, y) = ([0, 0, 1, 1, 2, 2], [1.0, 3.0, 0.0, 4.0, 0.0, 0.0]);
    for family in [Family::Poisson, Family::NegativeBinomial(None)] {
        for first_level in [0, 1] {
            let found = factor_model(&codes, first_level..3, &y, of(family)).separation().unwrap();
            assert_eq!((found.kind, found.separated_rows, infinite(&found)), (QuasiComplete, 2, vec![("site[2]", -1)]));
        }
    }
    let found = factor_model(&[2, 2, 1, 1, 0, 0], 1..3, &y, of(Family::Poisson)).separation().unwrap();
    assert_eq!(infinite(&found), [("Intercept", -1), ("site[1]", 1), ("site[2]", 1)]);
    assert_eq!(factor_model(&codes, 1..3, &y, of(Family::Gaussian)).separation().unwrap().kind, Overlap);
}

#[test]
fn levels_with_one_outcome_are_found_among_many() {
    let mut random = Random::new(1);
    let codes: Vec<u32> = (0..60_000).map(|_| (random.uniform().powi(2) * 120.0) as u32).collect();
    let y: Vec<f64> =
        codes.iter().map(|&code| f64::from(code != 117 && (code == 31 || random.uniform() < 0.3))).collect();
    let rows_at = |level: u32| codes.iter().filter(|&&code| code == level).count() as u64;
    let found = factor_model(&codes, 1..120, &y, of(LOGIT)).separation().unwrap();
    assert_eq!(infinite(&found), [("site[31]", 1), ("site[117]", -1)]);
    assert_eq!(found.separated_rows, rows_at(31) + rows_at(117));
    let found = factor_model(&codes, 1..120, &y, of(Family::Poisson)).separation().unwrap();
    assert_eq!((infinite(&found), found.separated_rows), (vec![("site[117]", -1)], rows_at(117)));
}

#[test]
fn fractions_hold_a_direction_still() {
    let kind = |y: &[f64]| separation(&table(&[&[1.0, 2.0, 3.0, 4.0]], y), of(LOGIT)).kind;
    assert_eq!(kind(&[0.0, 0.5, 1.0, 1.0]), QuasiComplete);
    assert_eq!(kind(&[0.0, 0.5, 0.5, 1.0]), Overlap);
}

#[test]
fn only_whether_a_row_has_weight_matters() {
    let problem = table(&[&[1.0, 2.0, 3.0, 4.0, 1e30]], &[0.0, 1.0, 0.0, 1.0, 0.0]);
    let weighted =
        |weights: [f64; 5]| separation(&problem, ModelSettings { weights: Some(weights.to_vec().into()), ..of(LOGIT) });
    assert_eq!(weighted([1.0, 0.0, 1.0, 1.0, 0.0]).kind, Complete);
    assert_eq!(weighted([1e-40, 0.0, 1.0, 1e-40, 0.0]).kind, Complete);
    assert_eq!(weighted([1.0, 1e-40, 1.0, 1.0, 0.0]).kind, Overlap);
    let repeated = ModelSettings { frequency: Some(vec![2.0, 0.0, 3.0, 4.0, 0.0].into()), ..of(LOGIT) };
    let found = separation(&problem, repeated);
    assert_eq!((found.separated_rows, found.rows), (9, 9));
}

#[test]
fn a_dependency_makes_nothing_infinite() {
    // The larger origins leave rounding in the sum, of every size from none to plainly visible.
    for origin in (0..36).map(|step| 2.0_f64.powi(step) - 1.0) {
        let mut problem = with_rare_indicator(400, 3);
        let sum = problem.columns[0].iter().zip(&problem.columns[1]).map(|(a, b)| a + b + origin).collect();
        problem.columns.extend([sum, vec![5.0; 400]]);
        let found = separation(&problem, of(LOGIT));
        assert_eq!((found.separated_rows, infinite(&found)), (3, vec![("x3", 1)]), "{origin}");
        problem.y[7] = 0.0;
        assert_eq!(separation(&problem, of(LOGIT)).kind, Overlap, "{origin}");
    }
}

#[test]
fn duplicates_diverge_together() {
    let mut problem = with_rare_indicator(100, 2);
    problem.columns.push(problem.columns[2].iter().map(|x| -3.0 * x).collect());
    assert_eq!(infinite(&separation(&problem, of(LOGIT))), [("x2", 1), ("x3", -1)]);
}

#[test]
fn wide_data_is_completely_separated_and_the_warning_stays_short() {
    let problem = normal_columns(62, 2000, |_, random| random.uniform() < 0.4);
    let found = separation(&problem, of(LOGIT));
    assert_eq!((found.kind, found.infinite.len()), (Complete, 2001));
    assert!(moved_rows(&problem, &found).iter().all(|moved| *moved));
    let warning = found.warning().unwrap();
    assert!(warning.len() < 500 && warning.contains("all 62 rows") && warning.contains("1996 more"), "{warning}");
}

#[test]
fn the_warning_names_the_cause_and_the_remedies() {
    let warning = separation(&with_rare_indicator(100, 2), of(LOGIT)).warning().unwrap();
    for part in ["quasi-complete", "3 of 100 rows", "`x2` (+inf)", "Firth", "ridge", "merge"] {
        assert!(warning.contains(part), "{warning}");
    }
    assert_eq!(separation(&normal_columns(100, 2, |_, random| random.normal() > 0.0), of(LOGIT)).warning(), None);
}

#[test]
fn nearly_dependent_columns_separate_the_same_rows() {
    for seed in 0..300 {
        let mut random = Random::new(seed);
        let mut draw = |value: fn(f64) -> f64| (0..200).map(|_| value(random.uniform()).floor()).collect::<Vec<_>>();
        let mut columns = vec![draw(|u| 2000.0 * u)];
        for codes in [(); 3].map(|()| draw(|u| 8.0 * u.powi(3))) {
            columns.extend((1..8).map(|level| codes.iter().map(|&code| f64::from(code == f64::from(level))).collect()));
        }
        let coins = draw(|u| 2.0 * u);
        let effect = |row: usize| (1..22).map(|j| columns[j][row] * ((j % 5) as f64 - 2.0)).sum::<f64>();
        let y = (0..200).map(|row| f64::from(effect(row) + coins[row] > 0.5)).collect();
        let mut problem = Problem { columns, y };
        let plain = separation(&problem, of(LOGIT)).separated_rows;
        let first = problem.columns[0].clone();
        for column in &mut problem.columns[1..] {
            column.iter_mut().zip(&first).for_each(|(value, first)| *value += 100.0 * first);
        }
        assert!(plain > 0 && separation(&problem, of(LOGIT)).separated_rows == plain, "seed {seed}");
    }
}
