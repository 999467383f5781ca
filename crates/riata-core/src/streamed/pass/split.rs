//! Folds that each row can find for itself, from its position or its label.

use std::collections::BTreeMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Binomial;
use serde::{Deserialize, Serialize};

use super::{scramble, target};
use crate::Result;
use crate::design::{Moments, Part};
use crate::error::ensure;
use crate::model::Data;
use crate::select::RowSet;
use crate::threads::Watch;

const MOST_FOLDS: usize = 200;
/// The most values in the moments of all folds.
const MOST_VALUES: usize = 1 << 29;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum FoldRule {
    /// Each run of `count` rows is dealt round the folds from a random one.
    Rows {
        count: u64,
        seed: u64,
    },
    Groups {
        count: u64,
        seed: u64,
    },
    Labels,
}

impl FoldRule {
    pub const DEFAULT_COUNT: usize = 10;
    pub const DEFAULT: Self = Self::Rows { count: Self::DEFAULT_COUNT as u64, seed: 0 };

    /// The test rows of each fold that has some here.
    pub(super) fn split(self, data: &Data, positions: &[u64], labels: &[u64]) -> Result<BTreeMap<u64, RowSet>> {
        let mut tests = BTreeMap::<u64, RowSet>::new();
        for row in (0..data.rows()).filter(|&row| data.repeats(row) > 0.0) {
            let mut add = |fold: u64, repeats: u64| {
                tests.entry(fold).or_default().add(row, repeats as f64 * data.prior_weight(row));
            };
            let mut repeats = data.repeats(row) as u64;
            match self {
                Self::Labels => add(labels[row], repeats),
                Self::Groups { count, seed } => add(scramble(labels[row] ^ scramble(seed)) % count, repeats),
                Self::Rows { count, seed } if repeats == 1 => {
                    let first = scramble((positions[row] / count) ^ scramble(seed)) % count;
                    add((first + positions[row]) % count, 1);
                }
                Self::Rows { count, seed } => {
                    let mut random = Xoshiro256PlusPlus::seed_from_u64(positions[row] ^ scramble(seed));
                    for fold in 0..count {
                        let share = Binomial::new(repeats, ((count - fold) as f64).recip());
                        let taken = share.map_or(0, |share| random.sample(share));
                        add(fold, taken);
                        repeats -= taken;
                    }
                }
            }
        }
        tests.retain(|_, test| !test.rows.is_empty());
        check_count(tests.len(), data.columns())?;
        Ok(tests)
    }

    pub fn check(self, columns: usize) -> Result<()> {
        let (Self::Rows { count, .. } | Self::Groups { count, .. }) = self else { return Ok(()) };
        ensure!(count >= 2, Model, "`folds` is {count}; cross-validation needs at least 2");
        check_count(count as usize, columns)
    }
}

pub(super) fn check_count(folds: usize, columns: usize) -> Result<()> {
    let most = MOST_FOLDS.min(MOST_VALUES / columns.max(1).pow(2));
    ensure!(
        folds <= most,
        Model,
        "there are more than {most} folds, the limit for these streamed columns; use fewer, or give the labels as `groups`"
    );
    Ok(())
}

/// Of the columns and then the target.
pub(super) fn moments(data: &Data, tests: &BTreeMap<u64, RowSet>, watch: &Watch) -> Result<BTreeMap<u64, Moments>> {
    if tests.is_empty() {
        return Ok(BTreeMap::new());
    }
    let matrix = data.matrix().with_column(target(data));
    let rows: Vec<_> = tests.values().map(RowSet::weighted).collect();
    let origins: Vec<Vec<f64>> = rows.iter().map(|rows| matrix.origin(rows.heaviest())).collect();
    let parts: Vec<Part<'_>> = rows.iter().zip(&origins).map(|(&rows, origin)| Part { rows, origin }).collect();
    let (columns, factors) = (Vec::from_iter(0..matrix.columns()), vec![1.0; matrix.columns()]);
    Ok(tests.keys().copied().zip(Moments::of_parts(&matrix, &columns, &factors, &parts, watch)?).collect())
}
