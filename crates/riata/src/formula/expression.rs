//! Arithmetic on columns.

use riata_core::{Buffer, Error, Result, rare_positions};
use serde::{Deserialize, Serialize};

use super::rows::Rows;
use super::tokens::spell_name;
use crate::wording::quote;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operation {
    Column(String),
    Number(f64),
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Negate,
    Log,
    Log1p,
    Log2,
    Log10,
    Sqrt,
    Exp,
    Abs,
}

pub(super) const FUNCTIONS: [(&str, Operation); 7] = [
    ("log", Operation::Log),
    ("log1p", Operation::Log1p),
    ("sqrt", Operation::Sqrt),
    ("exp", Operation::Exp),
    ("log2", Operation::Log2),
    ("log10", Operation::Log10),
    ("abs", Operation::Abs),
];

/// A column, or arithmetic on columns in postfix order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Expression {
    pub name: String,
    pub operations: Vec<Operation>,
}

impl Expression {
    pub fn column(name: &str) -> Self {
        Self { name: name.into(), operations: vec![Operation::Column(name.into())] }
    }

    /// The column's name, if this is just a column; `I(x)` is not.
    pub fn as_column(&self) -> Option<&str> {
        match &self.operations[..] {
            [Operation::Column(name)] if *name == self.name => Some(name),
            _ => None,
        }
    }

    /// As a formula must spell it.
    pub fn spelling(&self) -> String {
        self.as_column().map_or_else(|| self.name.clone(), spell_name)
    }

    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.operations.iter().filter_map(|operation| match operation {
            Operation::Column(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// One if its values in `rows` take memory of their own, and otherwise zero.
    pub fn computed(&self, rows: &Rows) -> usize {
        usize::from(self.as_column().is_none() || rows.len() < rows.table.rows())
    }

    /// The values, all finite. Those of a bare column are shared with the table if no row is left out.
    pub fn evaluate(&self, rows: &Rows) -> Result<Buffer<f64>> {
        let mut stack = Stack(Vec::new());
        for operation in &self.operations {
            let values = match operation {
                Operation::Column(name) => Some(rows.numbers(name)?),
                Operation::Number(number) => Some(vec![*number; rows.len()].into()),
                Operation::Add => stack.combine(|a, b| a + b),
                Operation::Subtract => stack.combine(|a, b| a - b),
                Operation::Multiply => stack.combine(|a, b| a * b),
                Operation::Divide => stack.combine(|a, b| a / b),
                Operation::Power => stack.combine(|a, b| if b == 2.0 { a * a } else { a.powf(b) }),
                Operation::Negate => stack.map(|a| -a),
                Operation::Log => stack.map(f64::ln),
                Operation::Log1p => stack.map(f64::ln_1p),
                Operation::Log2 => stack.map(f64::log2),
                Operation::Log10 => stack.map(f64::log10),
                Operation::Sqrt => stack.map(f64::sqrt),
                Operation::Exp => stack.map(f64::exp),
                Operation::Abs => stack.map(f64::abs),
            };
            stack.0.push(values.ok_or_else(|| self.damaged())?);
        }
        let values = stack.0.pop().ok_or_else(|| self.damaged())?;
        let first_not_finite = rare_positions(&values, |value| !value.is_finite()).next();
        match first_not_finite {
            None => Ok(values),
            Some(row) => Err(self.not_finite(rows, row, values[row])?),
        }
    }

    fn not_finite(&self, rows: &Rows, row: usize, value: f64) -> Result<Error> {
        let (name, place) = (quote(&self.name), rows.locate(row));
        if self.as_column().is_some() {
            return Ok(Error::Data(format!("column {name} is {value} in {place}; correct it, or make it missing")));
        }
        let mut inputs = Vec::new();
        for column in self.columns() {
            let input = format!("{} is {}", quote(column), rows.numbers(column)?[row]);
            if !inputs.contains(&input) {
                inputs.push(input);
            }
        }
        let inputs = inputs.join(" and ");
        Ok(Error::Data(format!("{name} is {value} in {place}, where {inputs}; change the transform or remove the row")))
    }

    fn damaged(&self) -> Error {
        Error::Data(format!("the saved recipe of {} is damaged; fit and save the model again", quote(&self.name)))
    }
}

struct Stack(Vec<Buffer<f64>>);

impl Stack {
    fn map(&mut self, function: impl Fn(f64) -> f64) -> Option<Buffer<f64>> {
        Some(self.0.pop()?.iter().map(|&a| function(a)).collect())
    }

    fn combine(&mut self, function: impl Fn(f64, f64) -> f64) -> Option<Buffer<f64>> {
        let (right, left) = (self.0.pop()?, self.0.pop()?);
        Some(zip_with(&left, &right, function))
    }
}

pub(super) fn zip_with(left: &[f64], right: &[f64], function: impl Fn(f64, f64) -> f64) -> Buffer<f64> {
    left.iter().zip(right).map(|(&a, &b)| function(a, b)).collect()
}
