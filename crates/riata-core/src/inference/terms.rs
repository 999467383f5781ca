//! Wald's test of each term, given all the others but those that contain it. So a main effect's test does not depend on
//! how its interactions are coded (type II tests; Fox 2016).

use std::collections::BTreeMap;

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::{Covariance, Reference, Test};
use crate::column_space::ColumnSpace;
use crate::{Design, Term, kernels, linalg};

/// The test that a term adds nothing to the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TermTest {
    /// As written in the formula.
    pub name: String,
    /// Its degrees of freedom are the rank that the term adds.
    pub test: Test,
}

/// The tests of the terms that add to the rank.
pub(super) fn tests(
    design: &Design,
    space: &ColumnSpace<'_>,
    coef: &[f64],
    covariance: &Covariance,
    reference: Reference,
) -> Vec<TermTest> {
    let (redundancy, factors, slots) = (&space.redundancy, &space.columns.scaling.factors, space.slots());
    // For each independent column: its coefficient if there were no others, and the dependencies that use it.
    let (mut alone, mut uses) = (coef.to_vec(), vec![Vec::new(); coef.len()]);
    for dependency in &redundancy.dependencies {
        for &(j, multiple) in &dependency.terms {
            alone[j] += multiple * coef[dependency.column];
            uses[j].push((dependency.column, multiple / factors[j]));
        }
    }
    let all_listed = redundancy.dependencies.len() == redundancy.count;
    // The statistic for some terms together, and the rank that they add.
    let joint = |terms: &[&Term]| {
        let columns =
            Vec::from_iter(terms.iter().flat_map(|term| term.columns.clone()).filter(|&j| slots[j].is_some()));
        if columns.is_empty() {
            return Some((0.0, 0));
        }
        if !all_listed && columns.iter().any(|&j| !redundancy.estimable[j]) {
            return None;
        }
        let mut mimicked = BTreeMap::new();
        for (index, &j) in columns.iter().enumerate() {
            for &(user, multiple) in
                uses[j].iter().filter(|(user, _)| !terms.iter().any(|term| term.columns.contains(user)))
            {
                mimicked.entry(user).or_insert_with(|| vec![0.0; columns.len()])[index] = multiple;
            }
        }
        let contrasts = if mimicked.is_empty() { None } else { Some(complement(mimicked.values(), columns.len())?) };
        let df = contrasts.as_ref().map_or(columns.len(), Mat::ncols);
        let (slots, coef): (Vec<usize>, Vec<f64>) =
            columns.iter().filter_map(|&j| Some((slots[j]?, alone[j] / factors[j]))).unzip();
        Some((if df > 0 { covariance.wald(&slots, contrasts.as_ref().map(Mat::as_ref), &coef) } else { 0.0 }, df))
    };
    let all = design.terms();
    let test = |term: &Term| {
        let terms = Vec::from_iter([term].into_iter().chain(term.within.iter().map(|&index| &all[index])));
        let ((with, rank), (without, lesser)) = (joint(&terms)?, joint(&terms[1..])?);
        let squares = if with < without { 0.0 } else { with - without };
        (rank > lesser).then(|| TermTest { name: term.name.clone(), test: reference.test(squares, rank - lesser) })
    };
    all.iter().filter_map(test).collect()
}

/// The directions orthogonal to all the vectors.
fn complement<'a>(vectors: impl Iterator<Item = &'a Vec<f64>>, size: usize) -> Option<Mat<f64>> {
    let mut projections = Mat::zeros(size, size);
    for vector in vectors {
        let square = kernels::dot(vector, vector);
        (0..size).for_each(|j| kernels::add_scaled(projections.col_as_slice_mut(j), vector[j] / square, vector));
    }
    let (values, directions) = linalg::eigen(projections.as_ref()).ok()?;
    let count = values.partition_point(|&value| value < 1e-12 * values[size - 1]);
    Some(directions.get(.., ..count).to_owned())
}
