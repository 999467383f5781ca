//! Models of the sparse rows of an svmlight file.

use riata_core::{Error, Result};

use super::{Model, ModelOptions, place_in_table};
use crate::formula::{Formula, Frame, Roles};
use crate::table::{Column, SparseRows, Table};

impl Model {
    pub(super) fn from_sparse(
        formula: &Formula,
        table: &Table,
        rows: &SparseRows,
        options: &ModelOptions,
    ) -> Result<Self> {
        let response_alone =
            formula.without_dot().filter(|formula| formula.response_name().is_some()).ok_or_else(|| {
                Error::Model("the features of an svmlight file are used together; write `y ~ .`, or `y ~ . - 1`".into())
            })?;
        let frame = Frame::new(&response_alone, &table.without_sparse(), &Roles::default())?;
        let (response, mut options) = (frame.response()?, options.clone());
        // The format's own way to write two classes.
        if options.likelihood.family == "binomial"
            && response.contains(&-1.0)
            && response.iter().all(|y| y.abs() == 1.0)
        {
            options.likelihood.event.get_or_insert_with(|| "1".into());
        }
        let mut model = Self::from_arrays(rows.design()?, Column::numbers(response), formula.has_intercept(), &options)
            .map_err(|error| place_in_table(error, &frame))?;
        model.unpenalised.origin.source = table.source.clone();
        Ok(model)
    }
}
