//! A formula's left-hand side, as numbers or as a binomial outcome.

use riata_core::{Buffer, Error, Result};

use super::expression::Expression;
use super::factor::{self, Levels};
use super::rows::Rows;
use crate::table::spelling::level_key;
use crate::table::{ColumnKind, Labels, Origin};
use crate::wording::{list, quote, suggest};

/// A response for the binomial family.
#[derive(Clone, Debug)]
pub struct BinaryResponse {
    /// 0, 1 or a proportion, for each row kept.
    pub values: Buffer<f64>,
    /// The labels that became 0 and 1, unless the response was those numbers already.
    pub classes: Option<[String; 2]>,
}

#[derive(Clone, Debug)]
pub(super) struct Response {
    name: String,
    outcomes: Outcomes,
}

#[derive(Clone, Debug)]
enum Outcomes {
    Numbers(Buffer<f64>),
    Labels(Labels),
}

impl Response {
    pub fn read(expression: &Expression, rows: &Rows) -> Result<Self> {
        let outcomes = match expression.as_column() {
            Some(column) if rows.table.column(column)?.kind() != ColumnKind::Numbers => {
                Outcomes::Labels(factor::learn(rows, column, None)?)
            }
            _ => Outcomes::Numbers(expression.evaluate(rows)?),
        };
        Ok(Self { name: expression.name.clone(), outcomes })
    }

    pub fn numbers(&self, rows: &Rows) -> Result<Buffer<f64>> {
        match &self.outcomes {
            Outcomes::Numbers(numbers) => Ok(numbers.clone()),
            Outcomes::Labels(labels) if labels.levels.len() == 2 && labels.origin != Origin::Booleans => {
                Err(Error::Data(format!(
                    "the response {} holds the labels {}, not numbers; use the `binomial` family",
                    quote(&self.name),
                    list(&labels.levels)
                )))
            }
            Outcomes::Labels(_) => rows.numbers(&self.name),
        }
    }

    pub fn binary(&self, rows: &Rows, event: Option<&str>, has_trials: bool) -> Result<BinaryResponse> {
        match &self.outcomes {
            Outcomes::Labels(labels) => self.classify(labels, event),
            Outcomes::Numbers(numbers) => {
                let is_one_class = is_class(numbers[0]) && numbers.iter().all(|&value| value == numbers[0]);
                if event.is_some() || is_one_class {
                    return self.classify(&Labels::of_numbers(numbers), event);
                }
                check_binary(&self.name, numbers, rows, has_trials)?;
                Ok(BinaryResponse { values: numbers.clone(), classes: None })
            }
        }
    }

    fn classify(&self, labels: &Labels, event: Option<&str>) -> Result<BinaryResponse> {
        let levels = &labels.levels[..];
        let fail = |problem: String| Error::Data(format!("the response {} {problem}", quote(&self.name)));
        let event = match (levels, event) {
            ([only], _) => return Err(fail(format!("is {} in every row used; both classes are needed", quote(only)))),
            ([_, _], Some(event)) => Levels::new(levels).find(event).ok_or_else(|| {
                fail(format!("never has the `event` {}; {}", quote(event), suggest(event, levels, "values")))
            })?,
            ([first, second], None) => match (truth(first), truth(second)) {
                (Some(first), Some(second)) if first != second => u32::from(second),
                _ => return Err(fail(format!("has the values {}; name the one to model with `event`", list(levels)))),
            },
            _ => {
                let count = levels.len();
                return Err(fail(format!("has {count} values ({}); recode it to the two classes", list(levels))));
            }
        };
        Ok(BinaryResponse {
            values: labels.codes.iter().map(|&code| f64::from(code == event)).collect(),
            classes: Some([1 - event, event].map(|code| levels[code as usize].clone())),
        })
    }
}

fn is_class(value: f64) -> bool {
    value == 0.0 || value == 1.0
}

pub(super) fn check_binary(name: &str, numbers: &[f64], rows: &Rows, has_trials: bool) -> Result<()> {
    let is_valid = |value: &f64| is_class(*value) || has_trials && (0.0..1.0).contains(value);
    let Some(row) = numbers.iter().position(|value| !is_valid(value)) else { return Ok(()) };
    Err(Error::Data(format!(
        "the response {} is {} in {}; a binomial response is 0 or 1, a proportion with the trials in `weights`, or two \
         values with `event` naming the one to model",
        quote(name),
        numbers[row],
        rows.locate(row)
    )))
}

/// Which class a label names, if it says so itself.
fn truth(label: &str) -> Option<bool> {
    match level_key(label).to_lowercase().as_str() {
        "1" | "yes" => Some(true),
        "0" | "no" => Some(false),
        _ => None,
    }
}
