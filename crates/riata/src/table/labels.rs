//! Text stored as an integer code for each row and each distinct level once.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use riata_core::Buffer;

use super::spelling::{is_missing_word, number_label};

/// The code of a missing value.
pub(crate) const MISSING: u32 = u32::MAX;

/// Where labels came from, which decides their order and how far their type is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Origin {
    Booleans,
    Text,
    /// Text that only failed to read as numbers: a file declares no types.
    #[cfg_attr(not(feature = "csv"), allow(dead_code))]
    File,
    /// The levels are already in the order to use.
    Declared,
}

#[derive(Clone, Debug)]
pub(crate) struct Labels {
    pub codes: Buffer<u32>,
    pub levels: Arc<[String]>,
    pub origin: Origin,
}

impl Labels {
    /// From the codes 0, 1 and [`MISSING`].
    pub fn booleans(codes: Vec<u32>) -> Self {
        Self { codes: codes.into(), levels: ["false".into(), "true".into()].into(), origin: Origin::Booleans }
    }

    /// Each distinct number as a level, in ascending order.
    pub fn of_numbers(numbers: &[f64]) -> Self {
        let mut distinct: IndexSet<u64, RandomState> = IndexSet::default();
        // Adding zero makes −0 and 0 the same bits.
        let mut code = |number: f64| distinct.insert_full((number + 0.0).to_bits()).0 as u32;
        let codes = numbers.iter().map(|&number| if number.is_nan() { MISSING } else { code(number) }).collect();
        let value = |code: u32| f64::from_bits(distinct[code as usize]);
        let mut order: Vec<u32> = (0..distinct.len() as u32).collect();
        order.sort_unstable_by(|&a, &b| value(a).total_cmp(&value(b)));
        let levels = order.iter().map(|&code| number_label(value(code))).collect();
        Self { codes: recode(codes, &ranks(&order, order.len())).into(), levels, origin: Origin::Declared }
    }

    pub fn get(&self, row: usize) -> Option<&str> {
        self.levels.get(*self.codes.get(row)? as usize).map(String::as_str)
    }

    /// How often each level occurs.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        for &code in self.codes.iter().filter(|&&code| code != MISSING) {
            counts[code as usize] += 1;
        }
        counts
    }

    /// The same labels with only the levels that occur, in their proper order, and `first` moved to the front.
    pub fn ordered(&self, first: Option<u32>) -> Self {
        let counts = self.counts();
        let mut order: Vec<u32> = (0..self.levels.len() as u32).filter(|&code| counts[code as usize] > 0).collect();
        if matches!(self.origin, Origin::Text | Origin::File) {
            order.sort_unstable_by_key(|&code| &self.levels[code as usize]);
        }
        if let Some(position) = order.iter().position(|&code| Some(code) == first) {
            order[..=position].rotate_right(1);
        }
        if order.iter().copied().eq(0..self.levels.len() as u32) {
            return self.clone();
        }
        Self {
            codes: recode(self.codes.to_vec(), &ranks(&order, self.levels.len())).into(),
            levels: order.iter().map(|&code| self.levels[code as usize].clone()).collect(),
            origin: self.origin,
        }
    }
}

/// For each of `count` codes, its position in `order`.
fn ranks(order: &[u32], count: usize) -> Vec<u32> {
    let mut ranks = vec![MISSING; count];
    for (rank, &code) in order.iter().enumerate() {
        ranks[code as usize] = rank as u32;
    }
    ranks
}

/// Replaces each code by its entry in `new_codes`; missing values stay missing.
pub(crate) fn recode(mut codes: Vec<u32>, new_codes: &[u32]) -> Vec<u32> {
    for code in &mut codes {
        *code = new_codes.get(*code as usize).copied().unwrap_or(MISSING);
    }
    codes
}

/// Numbers distinct texts in order of arrival.
#[derive(Default)]
pub(super) struct Dictionary(IndexSet<String, RandomState>);

impl Dictionary {
    pub fn code(&mut self, text: &str) -> u32 {
        self.find(text).unwrap_or_else(|| self.0.insert_full(text.to_owned()).0 as u32)
    }

    pub fn code_unless_missing(&mut self, text: &str) -> u32 {
        if is_missing_word(text) { MISSING } else { self.code(text) }
    }

    pub fn find(&self, text: &str) -> Option<u32> {
        self.0.get_index_of(text).map(|code| code as u32)
    }

    pub fn into_labels(self, codes: Vec<u32>, origin: Origin) -> Labels {
        Labels { codes: codes.into(), levels: self.0.into_iter().collect(), origin }
    }
}
