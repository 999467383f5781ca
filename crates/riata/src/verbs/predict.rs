//! Predictions for new rows.

use riata_core::{Buffer, Design, Error, Names, Result, Scale, on_threads};

use crate::formula::{Encoded, PerRow, Unseen};
use crate::model::{array_of, numbers};
use crate::table::Table;
use crate::{Fit, Origin};

/// Rows to predict.
#[derive(Clone, Copy, Debug)]
pub enum NewRows<'a> {
    /// A table with the columns that the formula uses or, after a fit to arrays, with the columns of `names`.
    Table(&'a Table),
    /// The columns of `names`, in that order. Every value must be finite.
    Arrays(&'a Design),
}

impl<'a> From<&'a Table> for NewRows<'a> {
    fn from(table: &'a Table) -> Self {
        Self::Table(table)
    }
}

impl<'a> From<&'a Design> for NewRows<'a> {
    fn from(design: &'a Design) -> Self {
        Self::Arrays(design)
    }
}

/// The options of [`Fit::predict`].
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    /// The new rows' offset. A fit that had one needs it, unless the new table supplies it.
    pub offset: Option<PerRow>,
    /// The mean response, or the linear predictor.
    pub scale: Scale,
    /// What to do with a level that the fit never saw.
    pub unseen: Unseen,
}

impl Fit {
    /// One prediction for each new row, in order, with NaN where a table's row has a missing input.
    pub fn predict<'a>(&self, new: impl Into<NewRows<'a>>, options: &PredictOptions) -> Result<Vec<f64>> {
        let Encoded { design, offset, missing } = self.encoder().encode(new.into(), options)?;
        Ok(blanked(riata_core::Fit::predict(self, &design, offset.as_deref(), options.scale)?, &missing))
    }

    pub(super) fn encoder(&self) -> Encoder<'_> {
        Encoder { origin: self.origin(), names: &self.names, has_offset: self.has_offset }
    }
}

/// What turns new rows into a result's columns.
pub(super) struct Encoder<'a> {
    pub origin: &'a Origin,
    pub names: &'a Names,
    pub has_offset: bool,
}

impl Encoder<'_> {
    pub fn encode(&self, new: NewRows<'_>, options: &PredictOptions) -> Result<Encoded> {
        let offset = options.offset.as_ref();
        if offset.is_some() && !self.has_offset {
            return Err(Error::Data("the fit had no offset; leave `offset` out".into()));
        }
        let encoded = match new {
            NewRows::Table(table) => on_threads(|| self.origin.encode(table, self.names, options.unseen, offset))?,
            NewRows::Arrays(design) => {
                Encoded { design: design.clone(), offset: array_of("offset", offset)?, missing: Vec::new() }
            }
        };
        let offset = encoded.offset.as_deref();
        if let Some((row, value)) = offset.into_iter().flatten().enumerate().find(|(_, value)| !value.is_finite()) {
            return Err(Error::Data(format!("`offset` is {value} in row {row} (counting from 0); make it finite")));
        }
        Ok(encoded)
    }

    /// The same for new observations, with their prior weights.
    pub fn encode_weighted(
        &self,
        new: NewRows<'_>,
        weights: Option<&PerRow>,
        options: &PredictOptions,
    ) -> Result<(Encoded, Option<Buffer<f64>>)> {
        if options.scale == Scale::Link {
            return Err(Error::Model("a new observation is on the response's scale; leave `scale` out".into()));
        }
        let mut encoded = self.encode(new, options)?;
        let weights = match (new, weights) {
            (NewRows::Table(table), Some(PerRow::Column(name))) => {
                let mut weights = numbers(table, name)?;
                for (weight, missing) in weights.iter_mut().zip(&mut encoded.missing).filter(|pair| pair.0.is_nan()) {
                    (*weight, *missing) = (1.0, true);
                }
                Some(weights.into())
            }
            _ => array_of("weights", weights)?,
        };
        Ok((encoded, weights))
    }
}

/// `values`, with NaN in the rows that have a missing input.
pub(super) fn blanked(mut values: Vec<f64>, missing: &[bool]) -> Vec<f64> {
    values.iter_mut().zip(missing).filter(|(_, missing)| **missing).for_each(|(value, _)| *value = f64::NAN);
    values
}
