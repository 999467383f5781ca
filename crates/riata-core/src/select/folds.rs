//! Splits rows into folds.

use std::collections::BTreeMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution};

use crate::design::RowWeights;
use crate::error::ensure;
use crate::model::Data;
use crate::{Error, Family, Result, kernels};

/// Up to this many repeats of a row are dealt one by one, exactly as separate rows would be.
const DEALT_SINGLY: u64 = 1000;
const MOST_FOLDS: usize = 100_000;

/// How rows are held out. Labels, groups and indices refer to the model's rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Folds {
    /// This many folds of shuffled rows, stratified for a binomial response. The repeats of a row are split like rows.
    Count(usize),
    /// This many folds of shuffled groups, given one group a row.
    Grouped(usize, Vec<usize>),
    /// One fold label a row.
    Labels(Vec<usize>),
    /// The training rows and the test rows of each fold.
    Splits(Vec<(Vec<usize>, Vec<usize>)>),
    /// For streamed rows, the name of their column of fold labels or, with a number of folds, of groups.
    Column(String, Option<usize>),
    /// Each row in turn: exact for Gaussian ridge, and otherwise approximate.
    LeaveOneOut,
}

/// Ascending rows, each with a positive weight.
#[derive(Clone, Default)]
pub(crate) struct RowSet {
    pub rows: Vec<u32>,
    pub weights: Vec<f64>,
}

impl RowSet {
    pub fn add(&mut self, row: usize, weight: f64) {
        match self.weights.last_mut() {
            _ if weight <= 0.0 => {}
            Some(last) if self.rows.last() == Some(&(row as u32)) => *last += weight,
            _ => {
                self.rows.push(row as u32);
                self.weights.push(weight);
            }
        }
    }

    pub fn weighted(&self) -> RowWeights<'_> {
        let is_plain = self.weights.iter().all(|&weight| weight == 1.0);
        RowWeights::Listed(&self.rows, (!is_plain).then_some(&self.weights))
    }

    pub fn add_to(&self, weights: &mut [f64]) {
        self.rows.iter().zip(&self.weights).for_each(|(&row, weight)| weights[row as usize] += weight);
    }
}

pub(crate) struct Splits {
    pub tests: Vec<RowSet>,
    /// Left out when each fold trains on all the other folds' test rows.
    pub trains: Option<Vec<RowSet>>,
}

impl Splits {
    /// Returns `None` for leave-one-out, which fits no folds.
    pub fn new(data: &Data, folds: &Folds, seed: u64) -> Result<Option<Self>> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let tests = match folds {
            Folds::LeaveOneOut => return Ok(None),
            Folds::Column(..) => return Err(Error::Model("rows in memory need their labels, not a name".into())),
            Folds::Splits(pairs) => return Self::from_pairs(data, pairs).map(Some),
            Folds::Count(count) => {
                check_count(*count, data.observations as usize, "rows")?;
                deal(data, *count, &mut random)
            }
            Folds::Grouped(count, groups) => {
                let mut groups = by_label(data, groups, "groups")?;
                check_count(*count, groups.len(), "groups")?;
                groups.shuffle(&mut random);
                pack(groups, *count)
            }
            Folds::Labels(labels) => {
                let tests = by_label(data, labels, "folds")?;
                ensure!(tests.len() > 1, Model, "every row has the same label in `folds`; give at least two labels");
                check_count(tests.len(), tests.len(), "labels")?;
                tests
            }
        };
        Ok(Some(Self { tests, trains: None }))
    }

    fn from_pairs(data: &Data, pairs: &[(Vec<usize>, Vec<usize>)]) -> Result<Self> {
        ensure!(!pairs.is_empty(), Model, "`folds` is empty; give at least one pair of training and test rows");
        if let Some(tests) = partition(data, pairs) {
            return Ok(Self { tests, trains: None });
        }
        let row_set = |fold: usize, role: &str, rows: &[usize]| {
            let mut rows = rows.to_vec();
            rows.sort_unstable();
            if let Some(row) = rows.last().filter(|&&row| row >= data.rows()) {
                return Err(Error::Model(format!(
                    "fold {fold} names row {row}, but there are only {} rows",
                    data.rows()
                )));
            }
            let mut set = RowSet::default();
            rows.into_iter().for_each(|row| set.add(row, data.weights().map_or(1.0, |weights| weights[row])));
            ensure!(!set.rows.is_empty(), Model, "fold {fold} has no {role} rows of positive weight; give it some");
            Ok(set)
        };
        let sets = pairs
            .iter()
            .enumerate()
            .map(|(k, (train, test))| Ok((row_set(k, "training", train)?, row_set(k, "test", test)?)));
        let (trains, tests) = sets.collect::<Result<(Vec<_>, Vec<_>)>>()?;
        Ok(Self { tests, trains: Some(trains) })
    }

    /// The sum of [`Splits::training_weights`].
    pub fn training_weight(&self, fold: usize) -> f64 {
        let total = |set: &RowSet| kernels::sum(&set.weights);
        match &self.trains {
            Some(trains) => total(&trains[fold]),
            None => (0..self.tests.len()).filter(|&k| k != fold).map(|k| total(&self.tests[k])).sum(),
        }
    }

    /// Every row's weight in a fold's training set.
    pub fn training_weights(&self, fold: usize, rows: usize) -> Vec<f64> {
        let mut weights = vec![0.0; rows];
        match &self.trains {
            Some(trains) => trains[fold].add_to(&mut weights),
            None => (0..self.tests.len()).filter(|&k| k != fold).for_each(|k| self.tests[k].add_to(&mut weights)),
        }
        weights
    }
}

/// The test sets, if each row is in one of them and trains all the other folds. Then the folds' sums add up, and one
/// pass over the data serves them all.
fn partition(data: &Data, pairs: &[(Vec<usize>, Vec<usize>)]) -> Option<Vec<RowSet>> {
    let mut fold_of = vec![None; data.rows()];
    for (fold, (_, test)) in pairs.iter().enumerate() {
        for &row in test {
            if fold_of.get_mut(row)?.replace(fold).is_some() {
                return None;
            }
        }
    }
    let is_complement = |(fold, (train, _)): (usize, &(Vec<usize>, Vec<usize>))| {
        (0..data.rows()).filter(|&row| fold_of[row] != Some(fold)).eq(train.iter().copied())
    };
    let mut tests = vec![RowSet::default(); pairs.len()];
    for (row, fold) in fold_of.iter().enumerate() {
        tests[(*fold)?].add(row, data.weights().map_or(1.0, |weights| weights[row]));
    }
    let all_have_rows = pairs.len() > 1 && tests.iter().all(|test| !test.rows.is_empty());
    (all_have_rows && pairs.iter().enumerate().all(is_complement)).then_some(tests)
}

fn check_count(count: usize, available: usize, what: &str) -> Result<()> {
    ensure!(count >= 2, Model, "`folds` is {count}; cross-validation needs at least 2");
    ensure!(count <= available, Model, "{count} folds need as many {what}, but there are {available}; use fewer folds");
    ensure!(count <= MOST_FOLDS, Model, "{count} folds are over the limit of {MOST_FOLDS}; use fewer, or \"loo\"");
    Ok(())
}

/// The rows of each label that has any weight, in the order of their first rows.
fn by_label(data: &Data, labels: &[usize], what: &str) -> Result<Vec<RowSet>> {
    let (length, rows) = (labels.len(), data.rows());
    ensure!(length == rows, Data, "`{what}` has {length} values but there are {rows} rows; give one value a row");
    let (mut sets, mut index_of) = (Vec::<RowSet>::new(), BTreeMap::new());
    let weights = data.weights();
    for (row, label) in labels.iter().enumerate() {
        let weight = weights.map_or(1.0, |weights| weights[row]);
        if weight > 0.0 {
            let index = *index_of.entry(label).or_insert(sets.len());
            sets.resize_with(sets.len().max(index + 1), RowSet::default);
            sets[index].add(row, weight);
        }
    }
    Ok(sets)
}

/// Puts each group, heaviest first, into the lightest fold.
fn pack(groups: Vec<RowSet>, count: usize) -> Vec<RowSet> {
    let mut groups: Vec<(f64, RowSet)> = groups.into_iter().map(|group| (group.weights.iter().sum(), group)).collect();
    groups.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut folds = vec![(0.0, Vec::new()); count];
    for (weight, group) in groups {
        if let Some((load, members)) = folds.iter_mut().min_by(|a, b| f64::total_cmp(&a.0, &b.0)) {
            *load += weight;
            members.extend(group.rows.into_iter().zip(group.weights));
        }
    }
    let sorted = |(_, mut members): (f64, Vec<(u32, f64)>)| {
        members.sort_unstable_by_key(|(row, _)| *row);
        let (rows, weights) = members.into_iter().unzip();
        RowSet { rows, weights }
    };
    folds.into_iter().map(sorted).collect()
}

/// Shuffles all repeats of all rows into folds whose sizes differ by at most one, as do their counts of events.
pub(super) fn deal(data: &Data, count: usize, random: &mut Xoshiro256PlusPlus) -> Vec<RowSet> {
    let is_binomial = matches!(data.family(), Family::Binomial(_));
    let response = &*data.response;
    let stratum = |row: usize| usize::from(is_binomial && response[row] > 0.5);
    let mut free = [0u64; 2];
    (0..data.rows()).for_each(|row| free[stratum(row)] += data.repeats(row) as u64);
    // Each repeat draws one of its stratum's free seats. The strata put their spare seats at opposite ends.
    let share = |total: u64, rank: usize| (total + (count - 1 - rank) as u64) / count as u64;
    let mut seats: [Vec<u64>; 2] = [0, 1].map(|stratum| (0..count).map(|rank| share(free[stratum], rank)).collect());
    seats[1].reverse();
    let mut folds = vec![RowSet::default(); count];
    for row in 0..data.rows() {
        let (mut repeats, weight) = (data.repeats(row) as u64, data.prior_weight(row));
        let (seats, free) = (&mut seats[stratum(row)], &mut free[stratum(row)]);
        if repeats > DEALT_SINGLY {
            let mut later = *free;
            for (fold, seats) in folds.iter_mut().zip(seats.iter_mut()) {
                let share = Binomial::new(repeats, *seats as f64 / later.max(1) as f64);
                later -= *seats;
                let taken = share.map_or(0, |share| share.sample(random)).clamp(repeats.saturating_sub(later), *seats);
                fold.add(row, taken as f64 * weight);
                (*seats, repeats, *free) = (*seats - taken, repeats - taken, *free - taken);
            }
        }
        for _ in 0..repeats {
            let mut seat = random.random_range(0..*free);
            let fold = seats.iter().position(|&seats| seat.checked_sub(seats).map(|rest| seat = rest).is_none());
            let fold = fold.unwrap_or(count - 1);
            folds[fold].add(row, weight);
            (seats[fold], *free) = (seats[fold] - 1, *free - 1);
        }
    }
    folds
}
