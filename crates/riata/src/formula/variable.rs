//! The things that terms multiply: as a formula mentions them, as learned from a table, and their values.

use riata_core::{Buffer, Error, Result};
use serde::{Deserialize, Serialize};

use super::expression::Expression;
use super::poly::Polynomials;
use super::rows::Rows;
use super::tokens::spell_name;
use super::{Unseen, factor};
use crate::table::{ColumnKind, MISSING};
use crate::wording::quote;

/// A variable as written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Mention {
    /// Arithmetic, or a column whose type decides whether it is a factor.
    Plain(Expression),
    Factor {
        column: String,
        reference: Option<String>,
    },
    Poly {
        argument: Expression,
        degree: usize,
    },
}

/// A variable with all that is needed to compute it from another table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Variable {
    Number(Expression),
    Factor { name: String, column: String, levels: Vec<String> },
    Poly { name: String, argument: Expression, basis: Polynomials },
}

pub(super) enum Values {
    /// One column, or one for each degree.
    Numbers(Vec<Buffer<f64>>),
    /// Positions among the levels; [`MISSING`] for none of them.
    Codes(Buffer<u32>),
}

/// The rows that variables are learned from.
pub(super) struct Training<'a> {
    pub rows: &'a Rows,
    pub frequency: Option<&'a [f64]>,
    /// The number of rows, counting repeats.
    pub observations: f64,
}

impl Mention {
    /// One text for all mentions of one variable.
    pub fn spelling(&self) -> String {
        match self {
            Self::Plain(expression) => expression.spelling(),
            Self::Factor { column, .. } => format!("C({})", spell_name(column)),
            Self::Poly { argument, degree } => format!("poly({}, {degree})", argument.spelling()),
        }
    }

    pub fn columns(&self) -> Vec<&str> {
        match self {
            Self::Plain(expression) | Self::Poly { argument: expression, .. } => expression.columns().collect(),
            Self::Factor { column, .. } => vec![column],
        }
    }

    /// How many columns of numbers it adds to those of the table, of which it uses `rows`.
    pub fn computed(&self, rows: &Rows) -> usize {
        match self {
            Self::Plain(expression) => expression.computed(rows),
            Self::Factor { .. } => 0,
            Self::Poly { degree, .. } => *degree,
        }
    }

    pub fn learn(&self, training: &Training, by_dot: bool) -> Result<(Variable, Values)> {
        let rows = training.rows;
        let (name, column, labels) = match self {
            Self::Factor { column, reference } => {
                (self.spelling(), column.as_str(), factor::learn(rows, column, reference.as_deref())?)
            }
            Self::Plain(expression) => match expression.as_column() {
                Some(column) if rows.table.column(column)?.kind() != ColumnKind::Numbers => {
                    let labels = factor::learn(rows, column, None)?;
                    let word = || rows.first_word(rows.table.column(column).ok()?);
                    factor::refuse_spoiled_numbers(column, &labels, || (labels.counts(), 0), word)?;
                    if by_dot {
                        let example = || rows.cell(&labels, 0);
                        factor::refuse_row_labels(column, &labels, (rows.len(), training.observations), example)?;
                    }
                    (column.to_owned(), column, labels)
                }
                _ => {
                    return Ok((
                        Variable::Number(expression.clone()),
                        Values::Numbers(vec![expression.evaluate(rows)?]),
                    ));
                }
            },
            Self::Poly { argument, degree } => {
                let (name, x) = (self.spelling(), argument.evaluate(rows)?);
                let basis = Polynomials::learn(&x, training.frequency, *degree);
                let basis = basis.map_err(|distinct| too_few_values(&name, argument, *degree, distinct))?;
                let values = Values::Numbers(basis.evaluate(&x));
                return Ok((Variable::Poly { name, argument: argument.clone(), basis }, values));
            }
        };
        Ok((
            Variable::Factor { name, column: column.into(), levels: labels.levels.to_vec() },
            Values::Codes(labels.codes),
        ))
    }
}

pub(super) fn too_few_values(name: &str, argument: &Expression, degree: usize, distinct: usize) -> Error {
    let (name, argument) = (quote(name), quote(&argument.name));
    Error::Data(format!(
        "{name} needs more than {degree} different values, but {argument} has {distinct}; lower the degree"
    ))
}

impl Variable {
    pub fn name(&self) -> &str {
        match self {
            Self::Number(Expression { name, .. }) | Self::Factor { name, .. } | Self::Poly { name, .. } => name,
        }
    }

    pub fn columns(&self) -> Vec<&str> {
        match self {
            Self::Number(expression) | Self::Poly { argument: expression, .. } => expression.columns().collect(),
            Self::Factor { column, .. } => vec![column],
        }
    }

    pub fn is_factor(&self) -> bool {
        matches!(self, Self::Factor { .. })
    }

    /// The number of levels or degrees.
    pub fn width(&self) -> usize {
        match self {
            Self::Number(_) => 1,
            Self::Factor { levels, .. } => levels.len(),
            Self::Poly { basis, .. } => basis.degree(),
        }
    }

    /// As [`Mention::computed`].
    pub fn computed(&self, rows: &Rows) -> usize {
        match self {
            Self::Number(expression) => expression.computed(rows),
            Self::Factor { .. } => 0,
            Self::Poly { basis, .. } => basis.degree(),
        }
    }

    /// The name of the column for one level or degree.
    pub fn column_name(&self, position: usize) -> String {
        match self {
            Self::Number(expression) => expression.name.clone(),
            Self::Factor { column, levels, .. } => format!("{column}[{}]", levels[position]),
            Self::Poly { name, .. } => format!("{name}[{}]", position + 1),
        }
    }

    /// The values in `rows`.
    pub fn evaluate(&self, rows: &Rows, unseen: Unseen) -> Result<Values> {
        Ok(match self {
            Self::Number(expression) => Values::Numbers(vec![expression.evaluate(rows)?]),
            Self::Poly { argument, basis, .. } => Values::Numbers(basis.evaluate(&argument.evaluate(rows)?)),
            Self::Factor { column, levels, .. } => Values::Codes(factor::apply(rows, column, levels, unseen)?),
        })
    }

    /// The values in every row of a new table; those outside `rows` are zero or have no level.
    pub fn apply(&self, rows: &Rows, unseen: Unseen) -> Result<Values> {
        Ok(match self.evaluate(rows, unseen)? {
            Values::Numbers(columns) => {
                Values::Numbers(columns.into_iter().map(|each| rows.scatter(each, 0.0)).collect())
            }
            Values::Codes(codes) => Values::Codes(rows.scatter(codes, MISSING)),
        })
    }
}
