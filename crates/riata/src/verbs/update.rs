//! A posterior after more rows.

use riata_core::{Buffer, Error, ModelSettings, Result, on_threads};

use crate::formula::{Encoded, Formula, Frame, PerRow, Roles};
use crate::model::array_of;
use crate::table::Table;
use crate::{NewRows, Posterior, PredictOptions};

/// The responses, weights and frequencies of new rows. A row to leave out has frequency zero.
type Observed = (Buffer<f64>, Option<Buffer<f64>>, Option<Buffer<f64>>);

impl Posterior {
    /// The exact posterior after the `new` rows too, at the cost of those rows alone. It is that of all rows at once
    /// under the priors and the encoding that the first rows settled: defaults and priors per standard deviation keep
    /// their numbers, and factors their levels.
    ///
    /// A table brings its own response if the model has a formula; otherwise give `response`. Each of the `roles`
    /// defaults to the column that the model took it from, if any.
    pub fn update<'a>(
        &self,
        new: impl Into<NewRows<'a>>,
        response: Option<Buffer<f64>>,
        roles: &Roles,
    ) -> Result<Self> {
        let model = self.model_for("update")?;
        let (new, options) = (new.into(), PredictOptions { offset: roles.offset.clone(), ..PredictOptions::default() });
        let Encoded { design, offset, mut missing } = self.encoder().encode(new, &options)?;
        let (response, weights, frequency) = match (new, self.origin().formula(), response) {
            (NewRows::Table(table), Some(formula), None) => {
                on_threads(|| self.observed_in(table, formula, roles, &mut missing))?
            }
            (NewRows::Table(_), Some(_), Some(_)) => {
                return Err(Error::Model("the formula takes the response from the table; leave `y` out".into()));
            }
            (_, _, None) => return Err(Error::Model("the new rows have no response; give it as `y`".into())),
            (_, _, Some(response)) => {
                if let Some(row) = missing.iter().position(|&missing| missing) {
                    return Err(Error::Data(format!("row {row} (counting from 0) has a missing value; drop that row")));
                }
                (
                    response,
                    array_of("weights", roles.weights.as_ref())?,
                    array_of("frequency", roles.frequency.as_ref())?,
                )
            }
        };
        let settings = ModelSettings { weights, frequency, offset, ..model.columns().core.settings().clone() };
        let core = self.core.update(&riata_core::Model::new(design, response, settings)?)?;
        let mut updated = self.clone();
        (updated.core, updated.loo) = (model.watching(core), None);
        updated.left_out += missing.iter().filter(|&&missing| missing).count();
        Ok(updated)
    }

    /// Marks the rows that lack a response or a weight as `missing` too.
    fn observed_in(&self, table: &Table, formula: &str, roles: &Roles, missing: &mut [bool]) -> Result<Observed> {
        let or_column = |given: &Option<PerRow>, first: &Option<PerRow>| {
            given.clone().or_else(|| first.clone().filter(|first| matches!(first, PerRow::Column(_))))
        };
        let first = self.model_for("update")?.roles();
        let (weights, frequency) =
            (or_column(&roles.weights, &first.weights), or_column(&roles.frequency, &first.frequency));
        let frame = Frame::new(&response_alone(formula)?, table, &Roles { weights, frequency, offset: None })?;
        let spread = |values: &[f64]| frame.spread(values.to_vec());
        let [response, frequency] =
            [spread(&frame.response()?), spread(frame.frequency().unwrap_or(&vec![1.0; frame.rows()].into()))];
        let weights = frame.weights().map(|weights| spread(weights));
        missing.iter_mut().zip(&response).for_each(|(missing, y)| *missing |= y.is_nan());
        let filled = |values: Vec<f64>| {
            values.iter().zip(&*missing).map(|(&value, &missing)| if missing { 0.0 } else { value }).collect()
        };
        Ok((filled(response), weights.map(filled), Some(filled(frequency))))
    }
}

/// The formula with the same response and no terms.
fn response_alone(formula: &str) -> Result<Formula> {
    let mut is_quoted = false;
    let is_left = |&c: &char| {
        is_quoted ^= c == '`';
        is_quoted || c != '~'
    };
    Formula::parse(&format!("{} ~ 1", formula.chars().take_while(is_left).collect::<String>()))
}
