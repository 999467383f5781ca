//! Small factors taken together. One joint code a row finds all their effects in one table, and adds to one sum.

use std::ops::Range;
use std::sync::OnceLock;

use super::group::{Group, centring_term};
use crate::kernels;

/// A table of this many combinations stays in the first-level cache.
const MOST_CELLS: usize = 1024;
/// A factor with more levels has no table.
const MOST_LEVELS: usize = 1 << 14;
/// One loop over the rows reads up to this many tables, so that their loads and stores overlap.
const MOST_TABLES: usize = 3;

/// The columns of a factor with no multiplier.
#[derive(Clone, Copy)]
pub(super) struct Coded<'a> {
    pub codes: &'a [u32],
    /// One past the last pick for a code that has none.
    pub pick_of_code: &'a [u32],
}

impl Coded<'_> {
    fn levels(&self) -> usize {
        self.pick_of_code.len()
    }
}

/// Groups that one pass over the rows serves: small factors, or any one other group.
pub(super) struct Team {
    /// The positions of the groups in each table.
    tables: Vec<Vec<usize>>,
    /// For each table, every row's cell, in which the last member's code varies fastest.
    cells: OnceLock<Vec<Vec<u16>>>,
}

impl Team {
    pub fn all(groups: &[Box<dyn Group + '_>]) -> Vec<Self> {
        let levels = |index: usize| groups[index].coded().map_or(usize::MAX, |coded| coded.levels());
        let (mut small, others): (Vec<_>, Vec<_>) = (0..groups.len()).partition(|&index| levels(index) <= MOST_LEVELS);
        small.sort_by_key(|&index| levels(index));
        let (mut tables, mut cells) = (Vec::<Vec<usize>>::new(), 1);
        for index in small {
            cells *= levels(index);
            match tables.last_mut() {
                Some(table) if cells <= MOST_CELLS => table.push(index),
                _ => {
                    tables.push(vec![index]);
                    cells = levels(index);
                }
            }
        }
        let teams =
            others.into_iter().map(|index| vec![vec![index]]).chain(tables.chunks(MOST_TABLES).map(<[_]>::to_vec));
        teams.map(|tables| Self { tables, cells: OnceLock::new() }).collect()
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.tables.iter().flatten().copied()
    }
}

/// Some rows of a team of factors.
pub(super) struct Crossing<'a> {
    tables: Vec<Table<'a>>,
    cells: &'a [Vec<u16>],
    rows: Range<usize>,
}

impl<'a> Crossing<'a> {
    /// None for other groups, or unless there are enough `rows` to pay for the tables.
    pub fn of(groups: &'a [Box<dyn Group + 'a>], team: &'a Team, rows: &Range<usize>) -> Option<Self> {
        groups[team.tables[0][0]].coded().filter(|coded| coded.levels() <= MOST_LEVELS)?;
        let table = |members: &Vec<usize>| {
            let members = members.iter().map(|&index| Some((&*groups[index], groups[index].coded()?)));
            Some(Table(members.collect::<Option<_>>()?)).filter(|table| 2 * table.size() <= rows.len())
        };
        let tables: Vec<Table<'_>> = team.tables.iter().map(table).collect::<Option<_>>()?;
        let cells = team.cells.get_or_init(|| tables.iter().map(Table::cells).collect());
        Some(Self { tables, cells, rows: rows.clone() })
    }

    /// As [`Group::add_product`], with each member's `coefficients`.
    pub fn add_product(&self, coefficients: impl Fn(&dyn Group) -> Vec<f64>, out: &mut [f64]) {
        let effects = Vec::from_iter(self.tables.iter().map(|table| table.effects(&coefficients)));
        match self.tables.len() {
            1 => self.look_up::<1>(&effects, out),
            2 => self.look_up::<2>(&effects, out),
            _ => self.look_up::<MOST_TABLES>(&effects, out),
        }
    }

    /// As [`Group::cross`], for each member.
    pub fn cross(&self, vector: &[f64]) -> Vec<Vec<f64>> {
        let sums = match self.tables.len() {
            1 => self.tally::<1>(vector),
            2 => self.tally::<2>(vector),
            _ => self.tally::<MOST_TABLES>(vector),
        };
        self.tables.iter().zip(sums).flat_map(|(table, sums)| table.margins(sums)).collect()
    }

    fn codes<const N: usize>(&self) -> [&[u16]; N] {
        std::array::from_fn(|k| &self.cells[k][self.rows.clone()])
    }

    fn look_up<const N: usize>(&self, effects: &[Vec<f64>], out: &mut [f64]) {
        let (codes, effects): (_, [&[f64]; N]) = (self.codes::<N>(), std::array::from_fn(|k| &effects[k][..]));
        for (row, out) in out[..codes[0].len()].iter_mut().enumerate() {
            *out = (0..N).fold(*out, |sum, k| sum + effects[k][codes[k][row] as usize]);
        }
    }

    /// The sum of the `values` in each cell of each table.
    fn tally<const N: usize>(&self, values: &[f64]) -> Vec<Vec<f64>> {
        let (codes, mut sums) =
            (self.codes::<N>(), std::array::from_fn::<_, N, _>(|k| vec![0.0; self.tables[k].size()]));
        let cells = sums.each_mut().map(|sums| &mut sums[..]);
        for (row, value) in values[..codes[0].len()].iter().copied().enumerate() {
            for k in 0..N {
                cells[k][codes[k][row] as usize] += value;
            }
        }
        sums.into()
    }
}

/// Every combination of some factors' levels.
struct Table<'a>(Vec<(&'a dyn Group, Coded<'a>)>);

impl Table<'_> {
    fn size(&self) -> usize {
        self.0.iter().map(|(_, coded)| coded.levels()).product()
    }

    fn cells(&self) -> Vec<u16> {
        let mut cells = vec![0; self.0[0].1.codes.len()];
        self.0.iter().for_each(|(_, coded)| kernels::append_digits(&mut cells, coded.levels() as u16, coded.codes));
        cells
    }

    fn effects(&self, coefficients: impl Fn(&dyn Group) -> Vec<f64>) -> Vec<f64> {
        let mut effects = vec![0.0];
        for &(group, coded) in &self.0 {
            let mut own = coefficients(group);
            let centring = centring_term(group.picks(), &own);
            own.push(0.0);
            let own = Vec::from_iter(coded.pick_of_code.iter().map(|&pick| own[pick as usize] + centring));
            let mut wider = Vec::with_capacity(effects.len() * own.len());
            effects.iter().for_each(|effect| wider.extend(own.iter().map(|own| effect + own)));
            effects = wider;
        }
        effects
    }

    /// From the cells' `sums` to each member's centred products.
    fn margins(&self, mut sums: Vec<f64>) -> impl Iterator<Item = Vec<f64>> {
        let total = kernels::sum(&sums);
        self.0.iter().map(move |(group, coded)| {
            let mut products = Vec::from_iter(group.picks().iter().map(|pick| -pick.centre * total).chain([0.0]));
            let mut rest = vec![0.0; sums.len() / coded.levels()];
            if rest.len() == 1 {
                coded.pick_of_code.iter().zip(&sums).for_each(|(&pick, sum)| products[pick as usize] += sum);
            } else {
                for (&pick, sums) in coded.pick_of_code.iter().zip(sums.chunks(rest.len())) {
                    products[pick as usize] += kernels::sum(sums);
                    kernels::add_scaled(&mut rest, 1.0, sums);
                }
            }
            sums = rest;
            products.pop();
            products
        })
    }
}
