//! Exact dependencies: which coefficients they leave undetermined, and how they read.

use serde::{Deserialize, Serialize};

use super::{Basis, Columns, DEPENDENT, scattered_number};
use crate::design::TILE_ROWS;
use crate::threads::{Watch, pieces};
use crate::{Names, Result, kernels, linalg};

/// With far more columns than rows, every dependency together is as large as the data. Long ones are listed only
/// until they have this many terms in all.
const MOST_TERMS: usize = 200_000;
/// A dependency up to this long is always listed, and written out in full.
const SHORT: usize = 8;
const WARNED_OF: usize = 5;

/// A column that equals `constant + Σ multiple·other` in every row, to within rounding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    /// The column that adds nothing.
    pub column: usize,
    /// The multiple of the intercept.
    pub constant: f64,
    /// The other columns, ascending, each with its multiple in the data's units. A constant column has none.
    pub terms: Vec<(usize, f64)>,
}

impl Dependency {
    /// The names of all its columns, in the design's order.
    pub fn names(&self, names: &Names) -> Vec<String> {
        let mut columns: Vec<usize> = self.terms.iter().map(|term| term.0).chain([self.column]).collect();
        columns.sort_unstable();
        columns.into_iter().map(|column| names.get(column).into_owned()).collect()
    }

    /// Such as `fahrenheit = 32 + 1.8·celsius`.
    pub fn equation(&self, names: &Names) -> String {
        let mut summands = Vec::new();
        if self.constant != 0.0 || self.terms.is_empty() {
            summands.push((self.constant, magnitude(self.constant)));
        }
        summands.extend(self.terms.iter().take(SHORT).map(|&(column, multiple)| match magnitude(multiple).as_str() {
            "1" => (multiple, names.get(column).into_owned()),
            size => (multiple, format!("{size}·{}", names.get(column))),
        }));
        let mut equation = format!("{} =", names.get(self.column));
        for (index, (value, text)) in summands.iter().enumerate() {
            equation += match (index, *value < 0.0) {
                (0, false) => " ",
                (0, true) => " -",
                (_, false) => " + ",
                (_, true) => " - ",
            };
            equation += text;
        }
        match self.terms.len().saturating_sub(SHORT) {
            0 => equation,
            more => format!("{equation} + … ({more} more)"),
        }
    }
}

/// The absolute value, to seven digits.
fn magnitude(value: f64) -> String {
    let rounded: f64 = format!("{:.6e}", value.abs()).parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// The first few of `count` dependencies, for a message.
pub(crate) fn equations(dependencies: &[Dependency], count: usize, names: &Names) -> String {
    // With more columns than rows, long dependencies are accidents that tell nothing.
    let telling = dependencies.iter().filter(|each| count <= WARNED_OF || each.terms.len() <= SHORT);
    let shown: Vec<String> = telling.take(WARNED_OF).map(|each| each.equation(names)).collect();
    match count.saturating_sub(shown.len()) {
        0 => shown.join("; "),
        all if shown.is_empty() => format!("{all} columns are combinations of the others"),
        more => format!("{}; and {more} more", shown.join("; ")),
    }
}

/// What the dependencies mean for a fit.
pub(crate) struct Redundancy {
    /// By ascending column. Long ones may be missing where there are very many.
    pub dependencies: Vec<Dependency>,
    /// How many there are, listed or not.
    pub count: usize,
    /// For every column of the matrix, whether it was chosen and is in no dependency.
    pub estimable: Vec<bool>,
    /// Whether there is an intercept, and it is in no dependency.
    pub intercept_estimable: bool,
    /// Arbitrary directions in which `Z`'s coefficients change no fitted value, of length one, over the independent
    /// columns and then the dependent ones. A row that is not orthogonal to them breaks some dependency.
    pub probes: Vec<Vec<f64>>,
}

impl Redundancy {
    pub(super) fn of(all: &Columns<'_>, basis: &Basis, watch: &Watch) -> Result<Self> {
        let (rank, factors) = (basis.columns.len(), &all.scaling.factors);
        let of_constant = |&column: &usize| Dependency { column, constant: all.scaling.centres[column], terms: vec![] };
        let mut dependencies: Vec<Dependency> = all.constant.iter().map(of_constant).collect();
        let mut intercept_estimable = all.intercept && dependencies.iter().all(|each| each.constant == 0.0);
        let mut estimable = vec![false; all.matrix.columns()];
        basis.columns.iter().for_each(|&j| estimable[j] = true);

        let origin: Vec<f64> = basis.columns.iter().map(|&j| all.origin(j)).collect();
        let mut whitened = origin.clone();
        basis.factor.forward(&mut whitened);
        // A relation's rounding grows with the distance from the data to the origin, where its constant is read.
        let remoteness = 1.0 + kernels::dot(&whitened, &whitened).sqrt();
        let mut probes = vec![vec![0.0; all.varying.len()]; if basis.dependent.is_empty() { 0 } else { 2 }];
        let mut listed = 0;
        for range in pieces(0..basis.dependent.len(), TILE_ROWS) {
            watch.check()?;
            let relations = basis.relations(all, range.clone());
            for (k, &column) in basis.dependent[range.clone()].iter().enumerate() {
                let relation = relations.col_as_slice(k);
                let gap = all.origin(column) - kernels::dot(relation, &origin);
                let constant = if gap.abs() > DEPENDENT * remoteness { -gap / factors[column] } else { 0.0 };
                intercept_estimable &= constant == 0.0;
                let used = (0..rank).filter(|&slot| basis.significant(slot, relation[slot]) != 0.0);
                let term = |(j, multiple): (usize, f64)| (j, multiple * (factors[j] / factors[column]));
                let mut terms: Vec<_> = used.map(|slot| term((basis.columns[slot], relation[slot]))).collect();
                terms.iter().for_each(|term| estimable[term.0] = false);
                if terms.len() <= SHORT || listed < MOST_TERMS {
                    listed += terms.len();
                    terms.sort_unstable_by_key(|term| term.0);
                    dependencies.push(Dependency { column, constant, terms });
                }
            }
            for (index, probe) in probes.iter_mut().enumerate() {
                let amounts = range.clone().map(|k| scattered_number(2 * k + index));
                probe[rank + range.start..].iter_mut().zip(amounts.clone()).for_each(|(at, amount)| *at = -amount);
                linalg::add_columns(&mut probe[..rank], &relations, amounts);
            }
        }
        for probe in &mut probes {
            let length = kernels::dot(probe, probe).sqrt();
            probe.iter_mut().for_each(|value| *value /= length);
        }
        dependencies.sort_by_key(|each| each.column);
        let count = all.constant.len() + basis.dependent.len();
        Ok(Self { dependencies, count, estimable, intercept_estimable, probes })
    }
}
