//! Separation on small integer tables, against the extreme rays of the cone of directions in exact arithmetic.

use riata_core::{Family, Model, ModelSettings, SeparationKind, Standardize};

use crate::separation::{LOGIT, infinite, moved_rows};
use crate::support::{LAYOUTS, Problem, Random};

fn determinant(matrix: &[Vec<i128>]) -> i128 {
    matrix.split_first().map_or(1, |(first, rest)| dot(first, &normal_to(rest)))
}

/// A vector at right angles to rows that are one fewer than their length. It is zero if they are dependent.
fn normal_to(rows: &[Vec<i128>]) -> Vec<i128> {
    let minor = |j: usize| rows.iter().map(|row| [&row[..j], &row[j + 1..]].concat()).collect::<Vec<_>>();
    (0..=rows.len()).map(|j| determinant(&minor(j)) * if j % 2 == 0 { 1 } else { -1 }).collect()
}

fn dot(a: &[i128], b: &[i128]) -> i128 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Every extreme ray, or `None` if the columns are dependent.
fn rays(rows: &[Vec<i128>], sides: &[i128]) -> Option<Vec<Vec<i128>>> {
    let (mut rays, mut independent) = (Vec::new(), false);
    for chosen in (0_u32..1 << rows.len()).filter(|chosen| chosen.count_ones() as usize + 1 == rows[0].len()) {
        let tight: Vec<_> = (0..rows.len()).filter(|row| chosen >> row & 1 == 1).map(|row| rows[row].clone()).collect();
        let normal = normal_to(&tight);
        independent |= rows.iter().any(|row| dot(row, &normal) != 0);
        for ray in [normal.iter().map(|part| -part).collect(), normal] {
            let allowed = |(row, side): (&Vec<i128>, &i128)| [0, *side].contains(&dot(row, &ray).signum());
            if rows.iter().zip(sides).all(allowed) {
                rays.push(ray);
            }
        }
    }
    independent.then_some(rays)
}

#[test]
fn random_tables_agree_with_the_extreme_rays() {
    let mut random = Random::new(4);
    let mut below = |bound: usize| (random.uniform() * bound as f64) as usize;
    let mut kinds = [0; 3];
    for case in 0..12_000 {
        let (width, intercept, family) = (1 + below(4), below(4) > 0, [LOGIT, LOGIT, Family::Poisson][below(3)]);
        let (height, values, lowest) = (width + 1 + below(7), [2, 3, 5, 40][below(4)], below(2) as i128);
        let origins: Vec<i128> = (0..width).map(|_| i128::from(intercept && below(8) == 0) * 1_000_000).collect();
        let scales: Vec<f64> = (0..width).map(|_| [1.0, 1.0, 0.3, 1e-8, 1e8][below(5)]).collect();
        let cell = |j: usize, value: usize| value as i128 - lowest + origins[j];
        let cells: Vec<Vec<i128>> = (0..height).map(|_| (0..width).map(|j| cell(j, below(values))).collect()).collect();
        let outcome = |draw: usize| match family {
            Family::Poisson => f64::from(draw < 3),
            _ => [0.0, 1.0, 0.5][if draw == 0 { 2 } else { draw % 2 }],
        };
        let y: Vec<f64> = (0..height).map(|_| outcome(below(13))).collect();
        let side = |&y: &f64| if y == 0.0 { -1 } else { i128::from(y == 1.0 && family == LOGIT) };
        let sides: Vec<i128> = y.iter().map(side).collect();
        let rows: Vec<Vec<i128>> = cells.iter().map(|row| [&[1][..usize::from(intercept)], row].concat()).collect();
        let Some(rays) = rays(&rows, &sides).filter(|_| y.iter().any(|other| *other != y[0])) else { continue };

        // A scale would round a far origin's values, and so break their ties.
        let value = |row: &Vec<i128>, j: usize| row[j] as f64 * if origins[j] == 0 { scales[j] } else { 1.0 };
        let mut problem =
            Problem { columns: (0..width).map(|j| cells.iter().map(|row| value(row, j)).collect()).collect(), y };
        let standardize = [Standardize::All, Standardize::None][below(2)];
        let settings = ModelSettings { family, intercept, standardize, ..ModelSettings::default() };
        let ask = |problem: &Problem| {
            let model = Model::new(problem.design(LAYOUTS[case % 3]), problem.y.clone(), settings.clone());
            model.unwrap().separation().unwrap()
        };
        let (found, context) = (ask(&problem), format!("case {case}: {rows:?} with sides {sides:?}"));

        let separated: Vec<bool> = rows.iter().map(|row| rays.iter().any(|ray| dot(row, ray) != 0)).collect();
        let count = separated.iter().filter(|separated| **separated).count();
        let kind = usize::from(count > 0) + usize::from(count == height);
        kinds[kind] += 1;
        let kind = [SeparationKind::None, SeparationKind::QuasiComplete, SeparationKind::Complete][kind];
        assert_eq!((found.kind, found.separated_rows), (kind, count as u64), "{context}");
        assert_eq!(moved_rows(&problem, &found), separated, "{context}");

        let names = &["Intercept", "x0", "x1", "x2", "x3"][usize::from(!intercept)..=width];
        let limit = |j: usize| {
            let [down, up] = [-1, 1].map(|sign| rays.iter().any(|ray| ray[j].signum() == sign));
            (down || up).then(|| (names[j], i8::from(up) - i8::from(down)))
        };
        assert_eq!(infinite(&found), (0..names.len()).filter_map(limit).collect::<Vec<_>>(), "{context}");

        let solitary = |j: &usize| {
            let centred = intercept && standardize == Standardize::All;
            let sum: i128 = cells.iter().map(|row| row[*j] * i128::from(centred)).sum();
            let signs = cells.iter().map(|row| (row[*j] * height as i128 - sum).signum());
            [-1, 1].iter().any(|turn| signs.clone().zip(&sides).all(|(sign, side)| [0, turn * side].contains(&sign)))
        };
        let solitary: Vec<String> = (0..width).filter(solitary).map(|j| format!("x{j}")).collect();
        assert_eq!(found.solitary, solitary, "{context}");

        if case % 4 == 0 {
            problem.columns.push(cells.iter().map(|row| (2 * row[0] - row[width - 1]) as f64).collect());
            assert_eq!(moved_rows(&problem, &ask(&problem)), separated, "with a dependent column, {context}");
        }
        if case % 8 == 0 {
            // Enough copies that most rows start outside the working set.
            problem.columns.pop();
            let copies: Vec<usize> =
                (0..height).flat_map(|row| vec![row; if below(2) == 0 { 1 } else { 700 }]).collect();
            let repeated = ask(&problem.taking(&copies));
            assert_eq!(moved_rows(&problem, &repeated), separated, "repeated, {context}");
            assert_eq!(repeated.infinite, found.infinite, "repeated, {context}");
        }
    }
    assert!(kinds.iter().all(|count| *count > 1500), "{kinds:?}");
}
