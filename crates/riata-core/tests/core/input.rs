//! Bad input is named, and long work can be stopped.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use riata_core::*;

use crate::support::*;

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &[&str]) {
    let message = outcome.err().expect("it should be refused").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn a_bad_value_is_named_in_every_layout() {
    for (layout, rows) in LAYOUTS.into_iter().zip([30, 100_000, 30]) {
        for bad in [f64::NAN, f64::INFINITY] {
            let mut problem = Problem::correlated(rows, 3, 0.5, 1);
            problem.columns[1][17] = bad;
            let design = problem.design(layout).named(["age", "income", "debt"].map(String::from).into()).unwrap();
            assert_refused(
                Model::new(design, problem.y, ModelSettings::default()),
                &["income", "17", &bad.to_string()],
            );
        }
    }
}

#[test]
fn bad_vectors_and_settings_are_named() {
    let problem = Problem::correlated(4, 2, 0.5, 2);
    let build = |y: Vec<f64>, settings| Model::new(problem.design(Layout::ColumnMajor), y, settings);
    let with = |weights: Vec<f64>| ModelSettings { weights: Some(weights.into()), ..Default::default() };
    assert_refused(build(vec![1.0; 3], ModelSettings::default()), &["response", "3 values", "4 rows"]);
    assert_refused(build(vec![1.0, f64::NAN, 1.0, 1.0], ModelSettings::default()), &["response", "row 1"]);
    assert_refused(build(vec![1.0; 4], with(vec![1.0, 1.0, -2.0, 1.0])), &["weights", "-2", "row 2"]);
    assert_refused(build(vec![1.0; 4], with(vec![0.0; 4])), &["weight zero"]);
    let halves = ModelSettings { frequency: Some(vec![0.5; 4].into()), ..Default::default() };
    assert_refused(build(vec![1.0; 4], halves), &["frequency", "whole"]);

    let model = problem.model();
    assert_refused(model.fit(&FitSettings::penalised(-1.0, 1.0)), &["alpha", "-1"]);
    assert_refused(model.fit(&FitSettings::penalised(1.0, f64::NAN)), &["l1_ratio"]);
    let crossed = PerColumn { lower: vec![0.0, 2.0], upper: vec![1.0], ..Default::default() };
    assert_refused(model.path(&PathSettings { per_column: crossed, ..Default::default() }), &["x1", "lower"]);
    assert_refused(model.cv(&CvSettings::default()), &["10 folds", "4"]);
    assert_refused(
        model.cv(&CvSettings { folds: Folds::Splits(vec![(vec![0], vec![9])]), ..Default::default() }),
        &["row 9"],
    );
}

#[test]
fn unsorted_and_duplicate_sparse_entries_add_up() {
    let build = |indices: Vec<i32>, order| {
        let (starts, indices) = (Indices::Narrow(vec![0, 3, 4].into()), Indices::Narrow(indices.into()));
        Design::sparse(starts, indices, vec![1.0, 2.0, 4.0, 8.0], (2, 2), order)
    };
    let columns = |design: Design| [design.column(0), design.column(1)];
    assert_eq!(columns(build(vec![1, 0, 1, 0], Order::ColumnMajor).unwrap()), [[2.0, 5.0], [8.0, 0.0]]);
    assert_eq!(columns(build(vec![1, 0, 1, 0], Order::RowMajor).unwrap()), [[2.0, 8.0], [5.0, 0.0]]);
    assert_refused(build(vec![1, 0, -1, 0], Order::ColumnMajor), &["outside"]);
}

#[test]
fn a_borrowed_array_that_changes_is_noticed() {
    struct Switching([Vec<f64>; 2], Arc<AtomicUsize>);
    impl AsRef<[f64]> for Switching {
        fn as_ref(&self) -> &[f64] {
            &self.0[self.1.load(Ordering::Relaxed)]
        }
    }
    let edits: [fn(&mut Vec<f64>); 4] =
        [|x| x[7] *= 2.0, |x| x.swap(3, 4), |x| x.iter_mut().for_each(|x| *x = -*x), |x| x[11] = f64::NAN];
    for (rows, columns, order) in
        [(50, 3, Order::ColumnMajor), (9000, 31, Order::RowMajor), (500, 700, Order::RowMajor)]
    {
        let Problem { columns: values, y } = Problem::correlated(rows, columns, 0.5, 3);
        for edit in edits {
            let (mut edited, version) = (values.concat(), Arc::new(AtomicUsize::new(0)));
            edit(&mut edited);
            let buffer = Buffer::borrowed(Switching([values.concat(), edited], version.clone()));
            let model = Model::new(Design::dense(buffer, rows, columns, order).unwrap(), y.clone(), Default::default())
                .unwrap();
            let ask = || {
                [model.fit(&FitSettings::penalised(0.5, 1.0)).map(drop), model.vif().map(drop), model.check_unchanged()]
            };
            assert!(ask().iter().all(Result::is_ok));
            version.store(1, Ordering::Relaxed);
            ask().into_iter().for_each(|outcome| assert_refused(outcome, &["changed"]));
        }
    }
}

#[test]
fn an_observer_can_stop_the_work() {
    struct Impatient;
    impl Observer for Impatient {
        fn observe(&self, _done: usize, _total: usize) -> ControlFlow<()> {
            ControlFlow::Break(())
        }
    }
    let model = Problem::correlated(300, 3000, 0.9, 4).model().observed(Arc::new(Impatient));
    let endless = CvSettings { folds: Folds::Count(300), l1_ratios: vec![0.5; 50], ..Default::default() };
    assert_eq!(model.cv(&endless).err(), Some(Error::Interrupted));
}
