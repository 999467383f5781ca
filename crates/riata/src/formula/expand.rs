//! Expands a formula's right-hand side into terms, in R's order.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use indexmap::map::Entry;
use riata_core::{Error, Result};

use super::Formula;
use super::expression::Expression;
use super::variable::Mention;
use crate::table::Table;
use crate::wording::quote;

const MAX_INTERACTIONS: usize = 100_000;
/// The most variables in one interaction.
pub(super) const MAX_ORDER: usize = 10;
/// Bounds the time spent on formulas that form the same terms over and over.
const MAX_PRODUCTS: usize = 10 * MAX_INTERACTIONS;

/// An operand or operator of the right-hand side.
#[derive(Clone, Debug)]
pub(super) enum Step {
    Variable(Mention),
    Dot,
    /// No term: what `0`, `1` and `offset()` leave behind, and what a sum starts from.
    Nothing,
    Add,
    Remove,
    Interact,
    Cross,
    Power(usize),
}

/// The positions of a term's variables, ascending.
pub(super) type Term = Vec<usize>;

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Expansion {
    /// The variables in use, each with whether only `.` brought it in.
    pub variables: Vec<(Mention, bool)>,
    pub terms: Vec<Term>,
}

impl Expansion {
    pub fn check_response(&self, formula: &Formula) -> Result<()> {
        for (mention, _) in &self.variables {
            if matches!(mention, Mention::Plain(variable) if Some(variable) == formula.response.as_ref()) {
                let name = quote(&mention.spelling());
                return Err(Error::Model(format!("{name} is on both sides of `~`; remove it from the right")));
            }
        }
        Ok(())
    }

    /// Each term as a formula would have it.
    pub fn spellings(&self) -> Vec<String> {
        let spell = |term: &Term| Vec::from_iter(term.iter().map(|&at| self.variables[at].0.spelling())).join(":");
        self.terms.iter().map(spell).collect()
    }
}

/// `reserved` are the columns that have another role, and so are not part of `.`.
pub(super) fn expand(formula: &Formula, table: &Table, reserved: &[&str]) -> Result<Expansion> {
    let mut left_out: HashSet<&str> = reserved.iter().copied().collect();
    for step in &formula.steps {
        if let Step::Variable(Mention::Factor { column, .. }) = step {
            left_out.insert(column);
        }
    }
    let mut expander = Expander::default();
    let mut stack: Vec<Terms> = Vec::new();
    for step in &formula.steps {
        let mut pop = || stack.pop().expect("the parser emits operands before their operator");
        let terms = match step {
            Step::Nothing => Terms::default(),
            Step::Variable(mention) => {
                mention.columns().into_iter().try_for_each(|name| table.check_name(name))?;
                Terms::default().add([vec![expander.register(mention.clone(), false)?]])
            }
            Step::Dot => {
                let names = table.names().filter(|name| !left_out.contains(name) && !is_pandas_index(name));
                let mut term = |name| Ok(vec![expander.register(Mention::Plain(Expression::column(name)), true)?]);
                Terms::default().add(names.map(&mut term).collect::<Result<Vec<_>>>()?)
            }
            Step::Power(order) => expander.power(pop().into_list(), *order)?,
            Step::Add | Step::Remove | Step::Interact | Step::Cross => {
                let (right, left) = (pop().into_list(), pop());
                match step {
                    Step::Add => left.add(right),
                    Step::Remove => left.remove(&right),
                    Step::Interact => expander.interact(&left.into_list(), &right)?,
                    _ => {
                        let left = left.into_list();
                        let products = expander.interact(&left, &right)?.into_list();
                        Terms::default().add(left).add(right).add(products)
                    }
                }
            }
        };
        terms.check_size()?;
        stack.push(terms);
    }
    let mut terms = stack.pop().unwrap_or_default().into_list();
    terms.sort_by_key(Vec::len);
    let variables = keep_used(expander.variables.into_values().collect(), &mut terms);
    Ok(Expansion { variables, terms })
}

/// The names that pandas gives row labels when it reads them from CSV or hands them to Arrow.
fn is_pandas_index(name: &str) -> bool {
    name == "Unnamed: 0" || name.starts_with("__index_level_")
}

/// Leaves out the variables that no term uses, and renumbers `terms` to match.
pub(super) fn keep_used<T>(variables: Vec<T>, terms: &mut [Term]) -> Vec<T> {
    let mut used = vec![false; variables.len()];
    terms.iter().flatten().for_each(|&variable| used[variable] = true);
    let (mut kept, mut new_positions) = (Vec::new(), Vec::new());
    for (variable, used) in variables.into_iter().zip(used) {
        new_positions.push(kept.len());
        kept.extend(used.then_some(variable));
    }
    terms.iter_mut().flatten().for_each(|variable| *variable = new_positions[*variable]);
    kept
}

/// Distinct terms that remember their order, and are added and removed in constant time.
#[derive(Default)]
struct Terms {
    arrival: HashMap<Term, usize>,
    arrivals: usize,
    interactions: usize,
}

impl Terms {
    fn add(mut self, terms: impl IntoIterator<Item = Term>) -> Self {
        for term in terms {
            let is_interaction = term.len() > 1;
            self.arrivals += 1;
            self.arrival.entry(term).or_insert_with(|| {
                self.interactions += usize::from(is_interaction);
                self.arrivals
            });
        }
        self
    }

    fn remove(mut self, terms: &[Term]) -> Self {
        for term in terms {
            self.interactions -= usize::from(self.arrival.remove(term).is_some() && term.len() > 1);
        }
        self
    }

    fn check_size(&self) -> Result<()> {
        if self.interactions > MAX_INTERACTIONS { Err(too_many_interactions()) } else { Ok(()) }
    }

    fn into_list(self) -> Vec<Term> {
        let mut terms: Vec<_> = self.arrival.into_iter().collect();
        terms.sort_unstable_by_key(|&(_, arrival)| arrival);
        terms.into_iter().map(|(term, _)| term).collect()
    }
}

fn too_many_interactions() -> Error {
    Error::Model(format!(
        "the formula forms more than {MAX_INTERACTIONS} interactions; cross fewer columns, or to a lower order"
    ))
}

#[derive(Default)]
struct Expander {
    /// By spelling, in order of first mention, which is their order within an interaction.
    variables: IndexMap<String, (Mention, bool), RandomState>,
    products: usize,
}

impl Expander {
    fn register(&mut self, mention: Mention, by_dot: bool) -> Result<usize> {
        let entry = self.variables.entry(mention.spelling());
        let position = entry.index();
        let Entry::Occupied(mut entry) = entry else {
            entry.or_insert((mention, by_dot));
            return Ok(position);
        };
        let (known, only_by_dot) = entry.get_mut();
        *only_by_dot &= by_dot;
        if let (Mention::Factor { reference: known, .. }, Mention::Factor { column, reference: Some(new) }) =
            (known, mention)
            && *known.get_or_insert_with(|| new.clone()) != new
        {
            return Err(Error::Model(format!("the formula gives {} two reference levels; keep one", quote(&column))));
        }
        Ok(position)
    }

    fn interact(&mut self, left: &[Term], right: &[Term]) -> Result<Terms> {
        if left.is_empty() || right.is_empty() {
            return Err(Error::Model(
                "one side of a `:` or `*` in the formula has no column; join `0`, `1` and `offset()` with `+`".into(),
            ));
        }
        self.products = self.products.saturating_add(left.len().saturating_mul(right.len()));
        if self.products > MAX_PRODUCTS {
            return Err(too_many_interactions());
        }
        let mut terms = Terms::default();
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let mut product = [&a[..], b].concat();
            product.sort_unstable();
            product.dedup();
            if product.len() > MAX_ORDER {
                return Err(Error::Model(format!(
                    "the formula has an interaction of more than {MAX_ORDER} variables; use a lower order"
                )));
            }
            terms = terms.add([product]);
            terms.check_size()?;
        }
        Ok(terms)
    }

    fn power(&mut self, base: Vec<Term>, order: usize) -> Result<Terms> {
        let mut terms = Terms::default().add(base.clone());
        for _ in 1..order.min(base.len()) {
            terms = self.interact(&base, &terms.into_list())?;
        }
        Ok(terms)
    }
}
