//! A formula applied to a table that is read in parts: what it needs to learn from them all, before any is encoded.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use riata_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::census::Census;
use super::expand::{Expansion, expand};
use super::expression::Expression;
use super::frame::choose_rows;
use super::measure::Measure;
use super::predictors::Predictors;
use super::response::Response;
use super::rows::Rows;
use super::variable::{Mention, Variable, too_few_values};
use super::{DroppedRows, Encoding, Formula, Frame, PerRow, Roles, factor};
use crate::table::{Column, ColumnKind, Table, Values};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    expansion: Expansion,
    pub(super) response: Option<Expression>,
    /// Whether the response's values are labels even if they are numbers.
    has_event: bool,
    /// The columns of weights, frequency and offset.
    roles: [Option<String>; 3],
    /// The columns that it reads.
    pub used: Vec<String>,
}

/// What some rows say about a [`Plan`]'s variables, and then about its response. The default is that of no rows.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Survey {
    rows: usize,
    observations: f64,
    findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
enum Finding {
    Nothing,
    Levels(Census),
    Measure(Measure),
}

impl Plan {
    /// Only the names of `header` matter.
    pub fn new(formula: &Formula, header: &Table, roles: &Roles, has_event: bool) -> Result<Self> {
        let name_of = |(role, given): (&str, &Option<PerRow>)| match given {
            Some(PerRow::Values(_)) => {
                Err(Error::Model(format!("streamed rows need `{role}` as a column; give its name")))
            }
            other => Ok(other.as_ref().and_then(PerRow::column).map(String::from)),
        };
        let [weights, frequency, offset] =
            [("weights", &roles.weights), ("frequency", &roles.frequency), ("offset", &roles.offset)].map(name_of);
        let expansion = expand(formula, header, &formula.reserved(header, roles)?)?;
        expansion.check_response(formula)?;
        let used: IndexSet<String, RandomState> = formula.columns_used(header, roles)?.into_iter().collect();
        let (response, used) = (formula.response.clone(), used.into_iter().collect());
        Ok(Self { expansion, response, has_event, roles: [weights?, frequency?, offset?], used })
    }

    pub(super) fn roles(&self) -> Roles {
        let [weights, frequency, offset] = self.roles.clone().map(|name| name.map(PerRow::Column));
        Roles { weights, frequency, offset }
    }

    pub(super) fn rows(&self, table: &Table) -> Result<(Rows, DroppedRows)> {
        choose_rows(table, self.used.iter().map(String::as_str).collect(), &self.roles())
    }

    /// Whether there is nothing to learn, since the variables are arithmetic on columns in which `head` has numbers.
    pub fn is_settled_by(&self, head: &Table) -> bool {
        let has_numbers = |name: &String| {
            head.column(name).is_ok_and(|all| all.kind() == ColumnKind::Numbers && all.missing_rows().len() < all.len())
        };
        let is_plain = |(mention, _): &(Mention, bool)| matches!(mention, Mention::Plain(_));
        !self.has_event && self.expansion.variables.iter().all(is_plain) && self.used.iter().all(has_numbers)
    }

    /// For each variable and then the response, the column that may have levels, and whether it has them for sure.
    fn labelled(&self) -> impl Iterator<Item = Option<(&str, bool)>> {
        let variables = self.expansion.variables.iter().map(|(mention, _)| match mention {
            Mention::Plain(expression) => expression.as_column().map(|column| (column, false)),
            Mention::Factor { column, .. } => Some((column.as_str(), true)),
            Mention::Poly { .. } => None,
        });
        variables.chain([self.response.as_ref().and_then(Expression::as_column).map(|column| (column, self.has_event))])
    }

    /// `source` names the table's file or partition.
    pub fn survey(&self, table: &Table, source: &str) -> Result<(Survey, DroppedRows)> {
        let (rows, dropped) = self.rows(table)?;
        if rows.len() == 0 {
            return Ok((Survey::default(), dropped));
        }
        let frequency = self.roles().frequency.map(|counts| counts.non_negative("frequency", &rows)).transpose()?;
        let finding = |(at, labelled): (usize, _)| match (labelled, self.expansion.variables.get(at)) {
            (Some((column, is_factor)), _) => Census::of(&rows, column, is_factor, source).map(Finding::Levels),
            (_, Some((Mention::Poly { argument, degree }, _))) => {
                Ok(Finding::Measure(Measure::of(&argument.evaluate(&rows)?, frequency.as_deref(), *degree)))
            }
            _ => Ok(Finding::Nothing),
        };
        let findings = self.labelled().enumerate().map(finding).collect::<Result<_>>()?;
        let observations = frequency.map_or(rows.len() as f64, |counts| counts.iter().sum());
        Ok((Survey { rows: rows.len(), observations, findings }, dropped))
    }

    /// The columns of labels that some part read in another way. The survey must be repeated with them as text.
    pub fn mixed(&self, survey: &Survey) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        for (at, (labelled, finding)) in self.labelled().zip(&survey.findings).enumerate() {
            let (Some((column, is_factor)), Finding::Levels(census)) = (labelled, finding) else { continue };
            if !is_factor && at < self.expansion.variables.len() {
                census.refuse_spoiled_numbers(column)?;
            }
            // A response of numbers with a stray word is refused where the word is.
            if census.is_mixed() && (at < self.expansion.variables.len() || census.level_count() <= 2) {
                texts.push(column.to_owned());
            }
        }
        Ok(texts)
    }

    /// The frame that stands in for all rows. It has one row for each of the response's labels, which come with it, or
    /// else the responses 0 and 1. Only a binomial response may have labels.
    pub fn frame(&self, formula: &Formula, survey: &Survey, is_binomial: bool) -> Result<(Frame, Option<Vec<String>>)> {
        let variable = |(at, (mention, by_dot)): (usize, &(Mention, bool))| {
            let (name, column, reference, census) = match (mention, survey.findings.get(at)) {
                (Mention::Poly { argument, degree }, Some(Finding::Measure(measure))) => {
                    let name = mention.spelling();
                    let basis =
                        measure.basis().map_err(|distinct| too_few_values(&name, argument, *degree, distinct))?;
                    return Ok(Variable::Poly { name, argument: argument.clone(), basis });
                }
                (Mention::Factor { column, reference }, Some(Finding::Levels(census))) => {
                    (mention.spelling(), column, reference.as_deref(), census)
                }
                (Mention::Plain(plain), Some(Finding::Levels(census))) if census.has_labels() => {
                    if *by_dot {
                        census.refuse_row_labels(&plain.name, (survey.rows, survey.observations))?;
                    }
                    (plain.name.clone(), &plain.name, None, census)
                }
                (Mention::Plain(expression), _) => return Ok(Variable::Number(expression.clone())),
                _ => return Err(Error::Data("the rows changed while they were read; build the model again".into())),
            };
            let levels = factor::with_reference(census.labels(column)?, column, reference)?.levels.to_vec();
            Ok(Variable::Factor { name, column: column.clone(), levels })
        };
        let variables = self.expansion.variables.iter().enumerate().map(variable).collect::<Result<_>>()?;
        let predictors = Predictors { intercept: formula.intercept, variables, terms: self.expansion.terms.clone() };

        let name = self.response.as_ref().map_or("", |response| &response.name);
        let labels = match survey.findings.last().filter(|_| is_binomial) {
            Some(Finding::Levels(census)) if self.has_event || (census.has_labels() && !census.is_mixed()) => {
                Some(census.labels(name)?)
            }
            _ => None,
        };
        let levels = labels.as_ref().map(|labels| labels.levels.to_vec());
        let outcomes = labels.map_or_else(|| Column::numbers(vec![0.0, 1.0]), |labels| Column(Values::Labels(labels)));
        let outcomes = Rows::without(&Table::new([(name, outcomes)])?, &[]);
        let response =
            self.response.as_ref().map(|_| Response::read(&Expression::column(name), &outcomes)).transpose()?;
        let encoding = Encoding::new(formula, predictors, &self.roles());
        Ok((Frame::standing_in(encoding, self.expansion.spellings(), outcomes, response)?, levels))
    }
}

impl Survey {
    /// Takes in later rows.
    pub fn merge(&mut self, later: Self) {
        (self.rows, self.observations) = (self.rows + later.rows, self.observations + later.observations);
        if self.findings.is_empty() {
            self.findings = later.findings;
            return;
        }
        for pair in self.findings.iter_mut().zip(later.findings) {
            match pair {
                (Finding::Levels(known), Finding::Levels(more)) => known.merge(more),
                (Finding::Measure(known), Finding::Measure(more)) => known.merge(more),
                _ => {}
            }
        }
    }
}
