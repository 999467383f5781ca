//! From terms to the columns of a design: contrasts, products and names.

use foldhash::{HashMap, HashSet};
use riata_core::saved::{Checked, require};
use riata_core::{Buffer, Design, Error, Result, require_memory};
use serde::{Deserialize, Deserializer, Serialize};

use super::expand::{MAX_ORDER, Term, keep_used};
use super::expression::zip_with;
use super::variable::{Values, Variable};
use crate::table::MISSING;
use crate::wording::quote;

/// The most columns that factors, polynomials and interactions may add to one for each variable.
const MAX_ADDED_COLUMNS: usize = 1_000_000;
/// The most numbers (16 GB) that interactions may compute.
const MAX_PRODUCT_VALUES: usize = 2_000_000_000;
/// The room, in eight-byte numbers, for a column's name and its place among the levels in both codings.
const NUMBERS_A_NAME: usize = 32;

/// Which levels of a factor get a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coding {
    /// All but the first, except where R's rules for interactions and models without an intercept need all.
    Treatment,
    /// All, so that no level is special.
    Full,
}

/// The right-hand side of a formula, as learned from a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Predictors {
    pub intercept: bool,
    pub variables: Vec<Variable>,
    pub terms: Vec<Term>,
}

/// One term's values, which serve both codings.
#[derive(Clone, Debug)]
pub(super) struct Block {
    /// The combination of the factors' levels, the first varying fastest; one past the last stands for none.
    cells: Option<Buffer<u32>>,
    /// The products of the other variables' columns, the first varying fastest.
    products: Vec<Buffer<f64>>,
}

/// A variable within a term, and its first level or degree that gets a column.
type Coded<'a> = (&'a Variable, usize);

impl Predictors {
    /// Deserialises, and refuses what would be out of bounds.
    pub fn deserialize_checked<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::deserialize(deserializer)?.checked().map_err(serde::de::Error::custom)
    }

    pub fn checked(self) -> Checked<Self> {
        let exists = |&position: &usize| self.variables.get(position).is_some_and(|variable| variable.width() > 0);
        let is_sound = |term: &Term| (1..=MAX_ORDER).contains(&term.len()) && term.iter().all(exists);
        let fits = self.terms.iter().all(is_sound) && self.check_columns().is_ok();
        require(fits, "the terms do not fit their variables")?;
        Ok(self)
    }

    pub fn term_name(&self, term: &Term) -> String {
        self.variables_of(term).map(Variable::name).collect::<Vec<_>>().join(":")
    }

    pub fn select(&self, terms: &[usize]) -> Self {
        let mut terms: Vec<Term> = terms.iter().map(|&term| self.terms[term].clone()).collect();
        let variables = keep_used(self.variables.iter().collect(), &mut terms).into_iter().cloned().collect();
        Self { intercept: self.intercept, variables, terms }
    }

    fn variables_of(&self, term: &Term) -> impl Iterator<Item = &Variable> {
        term.iter().map(|&variable| &self.variables[variable])
    }

    /// The number of columns with every level counted, unless they are too many.
    fn check_columns(&self) -> Result<usize> {
        let width = |term: &Term| self.variables_of(term).map(Variable::width).fold(1, usize::saturating_mul);
        let columns = self.terms.iter().map(width).fold(0, usize::saturating_add);
        if columns > MAX_ADDED_COLUMNS + self.variables.len() {
            let widest = self.terms.iter().max_by_key(|term| width(term)).expect("there are columns");
            return Err(Error::Model(format!(
                "the formula adds more than {MAX_ADDED_COLUMNS} columns, of which {} has {}; merge levels or cross \
                 fewer factors",
                quote(&self.term_name(widest)),
                width(widest)
            )));
        }
        Ok(columns)
    }

    fn check_size(&self, rows: usize) -> Result<()> {
        let columns = self.check_columns()?;
        let job = format_args!("naming {columns} columns");
        require_memory([columns, NUMBERS_A_NAME], job, "merge levels or cross fewer factors")?;
        let computed =
            |term: &Term| self.variables_of(term).filter(|v| !v.is_factor()).map(Variable::width).product::<usize>();
        let crosses_numbers =
            |term: &&Term| self.variables_of(term).filter(|variable| !variable.is_factor()).count() > 1;
        let products: usize = self.terms.iter().filter(crosses_numbers).map(computed).sum();
        if products.saturating_mul(rows) > MAX_PRODUCT_VALUES {
            return Err(Error::Model(format!(
                "the formula's interactions need {products} columns of {rows} rows, more than {MAX_PRODUCT_VALUES} \
                 numbers; cross fewer columns"
            )));
        }
        let crosses_factors =
            |term: &&Term| self.variables_of(term).filter(|variable| variable.is_factor()).count() > 1;
        let held = products + self.terms.iter().filter(crosses_factors).count() / 2;
        require_memory(
            [held, rows],
            format_args!("multiplying out the interactions of {rows} rows"),
            "cross fewer columns",
        )
    }

    /// Multiplies the variables' `values` out. A term of one variable shares its buffers.
    pub fn blocks(&self, values: &[Values], rows: usize) -> Result<Vec<Block>> {
        self.check_size(rows)?;
        let block = |term: &Term| {
            let (mut cells, mut count, mut products) = (None::<Buffer<u32>>, 1, Vec::<Buffer<f64>>::new());
            for &variable in term {
                match &values[variable] {
                    Values::Numbers(columns) if products.is_empty() => products = columns.clone(),
                    Values::Numbers(columns) => {
                        let pairs = columns.iter().flat_map(|b| products.iter().map(move |a| (a, b)));
                        products = pairs.map(|(a, b)| zip_with(a, b, |a, b| a * b)).collect();
                    }
                    Values::Codes(codes) => {
                        let combine = |(&a, &b)| if a == MISSING || b == MISSING { MISSING } else { a + count * b };
                        cells = Some(match cells {
                            None => codes.clone(),
                            Some(cells) => cells.iter().zip(codes.iter()).map(combine).collect(),
                        });
                        count *= self.variables[variable].width() as u32;
                    }
                }
            }
            if let Some(cells) = cells.as_mut().filter(|cells| cells.contains(&MISSING)) {
                *cells = cells.iter().map(|&cell| cell.min(count)).collect();
            }
            Block { cells, products }
        };
        Ok(self.terms.iter().map(block).collect())
    }

    pub fn design(&self, blocks: &[Block], rows: usize, coding: Coding) -> Result<Design> {
        let mut design = Design::new(rows);
        let (mut terms, mut end) = (Vec::new(), 0);
        for (((term, block), coded), within) in self.terms.iter().zip(blocks).zip(self.code(coding)).zip(self.within())
        {
            let names: Vec<String> = column_names(coded.clone()).collect();
            let columns = end..end + names.len();
            end = columns.end;
            terms.push(riata_core::Term { name: self.term_name(term), columns, within });
            let Some(cells) = &block.cells else {
                for (name, values) in names.into_iter().zip(&block.products) {
                    design.push_column(name, values.clone())?;
                }
                continue;
            };
            let mut column_of_cell = column_of_cell(&coded);
            if cells.contains(&(column_of_cell.len() as u32)) {
                column_of_cell.push(None);
            }
            for (product, names) in names.chunks(names.len() / block.products.len().max(1)).enumerate() {
                let multiplier = block.products.get(product).cloned();
                design.push_factor(names.to_vec(), cells.clone(), column_of_cell.clone(), multiplier)?;
            }
        }
        design.set_terms(terms);
        Ok(design)
    }

    pub fn column_names(&self, coding: Coding) -> impl Iterator<Item = String> {
        self.code(coding).into_iter().flat_map(column_names)
    }

    /// R's rule: a factor loses its first level if an earlier term contains the rest of its term. Without an
    /// intercept, the first factor of all keeps it.
    fn code(&self, coding: Coding) -> Vec<Vec<Coded<'_>>> {
        let mut spanned: HashSet<Term> = HashSet::from_iter([Term::new()]);
        let mut has_constant = self.intercept;
        let mut all = Vec::new();
        for term in &self.terms {
            let rests: Vec<Term> = (0..term.len()).map(|at| [&term[..at], &term[at + 1..]].concat()).collect();
            let code = |(variable, rest): (_, &Term)| {
                let is_contrasted = Variable::is_factor(variable)
                    && std::mem::replace(&mut has_constant, true)
                    && coding == Coding::Treatment
                    && spanned.contains(rest);
                // A lone level keeps its column, which is then reported like any constant one.
                (variable, usize::from(is_contrasted && variable.width() > 1))
            };
            all.push(self.variables_of(term).zip(&rests).map(code).collect());
            spanned.extend(rests);
            spanned.insert(term.clone());
        }
        all
    }

    /// For each term, the others that contain it.
    fn within(&self) -> Vec<Vec<usize>> {
        let positions: HashMap<&Term, usize> = self.terms.iter().zip(0..).collect();
        let mut within = vec![Vec::new(); self.terms.len()];
        for (position, term) in self.terms.iter().enumerate() {
            for subset in 1..(1u32 << term.len()) - 1 {
                let part: Term = (0..term.len()).filter(|at| subset >> at & 1 == 1).map(|at| term[at]).collect();
                if let Some(&contained) = positions.get(&part) {
                    within[contained].push(position);
                }
            }
        }
        within
    }
}

/// A term's column names: factors vary fastest, because each product has its own block of indicators.
fn column_names(coded: Vec<Coded>) -> impl Iterator<Item = String> {
    let mut order: Vec<usize> = (0..coded.len()).collect();
    order.sort_by_key(|&at| !coded[at].0.is_factor());
    let count = coded.iter().map(|(variable, first)| variable.width() - first).product();
    let name = move |mut column: usize| {
        let mut parts = vec![String::new(); coded.len()];
        for &at in &order {
            let (variable, first) = coded[at];
            let choices = variable.width() - first;
            parts[at] = variable.column_name(first + column % choices);
            column /= choices;
        }
        parts.join(":")
    };
    (0..count).map(name)
}

/// For each combination of a term's levels, its indicator, if it has one.
fn column_of_cell(coded: &[Coded]) -> Vec<Option<u32>> {
    let (mut columns, mut count) = (vec![Some(0)], 1);
    for &(factor, first) in coded.iter().filter(|(variable, _)| variable.is_factor()) {
        let extend = |level: usize| {
            columns.iter().map(move |&column: &Option<u32>| Some(column? + count * level.checked_sub(first)? as u32))
        };
        columns = (0..factor.width()).flat_map(extend).collect();
        count *= (factor.width() - first) as u32;
    }
    columns
}
