//! What a saved model needs of a file.

use riata_core::Result;

use super::SavedModel;
use crate::table::Wanted;
use crate::table::spelling::{number_label, plain_number};
use crate::{PerRow, PredictOptions};

impl SavedModel {
    /// The columns that [`Self::predict`] reads with these `options`, and how to read them from a file in parts.
    pub fn inputs(&self, options: &PredictOptions) -> Result<Wanted> {
        let (origin, names) = match self {
            Self::Fit(fit) => (fit.origin(), &fit.names),
            Self::Posterior(posterior) => (posterior.origin(), &posterior.names),
        };
        let offset = options.offset.as_ref();
        let Some(encoding) = origin.encoding() else {
            let columns = names.iter().map(String::from).chain(offset.and_then(PerRow::column).map(String::from));
            return Ok(Wanted { columns: Some(columns.collect()), as_text: Vec::new() });
        };
        // A part may happen to hold only levels like `01`, which as numbers would lose their spelling.
        let is_number = |level: &String| plain_number(level).is_some_and(|number| number_label(number) == *level);
        let spelled = encoding.factors().filter(|(_, levels)| !levels.iter().all(is_number));
        Ok(Wanted { columns: Some(encoding.inputs(offset)?), as_text: spelled.map(|(name, _)| name.into()).collect() })
    }
}
