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
#[derive(Clone, Debug)]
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

    pub fn learn(&self, training: &Training, by_dot: bool) -> Result<(Variable, Values)> {
        let rows = training.rows;
        let (name, column, labels) = match self {
            Self::Factor { column, reference } => {
                (self.spelling(), column.as_str(), factor::learn(rows, column, reference.as_deref())?)
            }
            Self::Plain(expression) => match expression.as_column() {
                Some(column) if rows.table.column(column)?.kind() != ColumnKind::Numbers => {
                    let labels = factor::learn(rows, column, None)?;
                    factor::refuse_spoiled_numbers(rows, column, &labels)?;
                    if by_dot {
                        factor::refuse_row_labels(rows, column, &labels, training.observations)?;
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
                let basis = Polynomials::learn(&x, training.frequency, *degree).map_err(|distinct| {
                    Error::Data(format!(
                        "{} needs more than {degree} different values, but {} has {distinct}; lower the degree",
                        quote(&name),
                        quote(&argument.name)
                    ))
                })?;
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

    /// The name of the column for one level or degree.
    pub fn column_name(&self, position: usize) -> String {
        match self {
            Self::Number(expression) => expression.name.clone(),
            Self::Factor { column, levels, .. } => format!("{column}[{}]", levels[position]),
            Self::Poly { name, .. } => format!("{name}[{}]", position + 1),
        }
    }

    /// The values in every row of a new table; those outside `rows` are zero or have no level.
    pub fn apply(&self, rows: &Rows, unseen: Unseen) -> Result<Values> {
        let columns = match self {
            Self::Number(expression) => vec![expression.evaluate(rows)?],
            Self::Poly { argument, basis, .. } => basis.evaluate(&argument.evaluate(rows)?),
            Self::Factor { column, levels, .. } => {
                return Ok(Values::Codes(rows.scatter(factor::apply(rows, column, levels, unseen)?, MISSING)));
            }
        };
        Ok(Values::Numbers(columns.into_iter().map(|column| rows.scatter(column, 0.0)).collect()))
    }
}
