//! Folds as users give them, for every row of the table, and as the core needs them, for the rows kept.

use riata_core::{Error, Result};

use super::{Model, frame_of, no_table};
use crate::formula::{Formula, Frame};
use crate::table::Column;

/// A label for each row of the table, incomplete rows included.
#[derive(Clone, Debug)]
pub enum Labelling {
    /// The table's column of this name.
    Column(String),
    /// These numbers, booleans or texts.
    Values(Column),
}

/// How rows are held out. Labels and positions refer to the table's rows, whether the model kept them or not.
#[derive(Clone, Debug)]
pub enum Folds {
    /// This many folds of shuffled rows, or of shuffled groups if there are any.
    Count(usize),
    /// A fold for each distinct label.
    Labels(Labelling),
    /// The training rows and the test rows of each fold.
    Splits(Vec<(Vec<usize>, Vec<usize>)>),
    /// Each row in turn: exact for Gaussian ridge, and otherwise approximate.
    LeaveOneOut,
}

impl Folds {
    /// `loo`, or else the name of a column of labels.
    pub fn from_word(text: &str) -> Self {
        if text == "loo" { Self::LeaveOneOut } else { Self::Labels(Labelling::Column(text.into())) }
    }
}

impl Model {
    /// This model, less any terms that `.` made of the column of fold labels or groups. Like weights, that has a role.
    pub(crate) fn apart_from(&self, folds: &Folds, groups: Option<&Labelling>) -> Result<Self> {
        let labels = if let Folds::Labels(labels) = folds { Some(labels) } else { groups };
        if let (Some(Labelling::Column(name)), Some(frame), Some(formula)) =
            (labels, &self.frame, self.origin().formula())
        {
            let terms = frame.terms_reading(name);
            if !terms.is_empty() && !Formula::parse(formula)?.names(name) {
                // The new columns would take changes to borrowed ones for the original values.
                self.unpenalised.core.check_unchanged()?;
                return self.without(&terms, &self.unpenalised.core);
            }
        }
        Ok(self.clone())
    }

    pub(crate) fn align_folds(&self, folds: &Folds, groups: Option<&Labelling>) -> Result<riata_core::Folds> {
        use riata_core::Folds as Aligned;
        Ok(match (folds, groups) {
            (Folds::Labels(Labelling::Column(name)), None) if self.is_streamed() => Aligned::Column(name.clone(), None),
            (Folds::Count(count), Some(Labelling::Column(name))) if self.is_streamed() => {
                Aligned::Column(name.clone(), Some(*count))
            }
            (Folds::Labels(_) | Folds::Splits(_), None) | (Folds::Count(_), Some(_)) if self.is_streamed() => {
                return Err(Error::Model("streamed rows need `folds` or `groups` as a column; give its name".into()));
            }
            (Folds::Count(count), None) => Aligned::Count(*count),
            (Folds::Count(count), Some(groups)) => Aligned::Grouped(*count, self.align_labels("groups", groups)?),
            (Folds::Labels(labels), None) => Aligned::Labels(self.align_labels("folds", labels)?),
            (Folds::Splits(pairs), None) => Aligned::Splits(match &self.frame {
                Some(frame) => align_splits(frame, pairs)?,
                None => pairs.clone(),
            }),
            (Folds::LeaveOneOut, None) => Aligned::LeaveOneOut,
            (_, Some(_)) => {
                let advice = "to leave out one group at a time, give the groups as `folds`";
                return Err(Error::Model(format!("`groups` needs a number of `folds`; {advice}")));
            }
        })
    }

    fn align_labels(&self, option: &str, labels: &Labelling) -> Result<Vec<usize>> {
        let groups = match (&self.frame, labels) {
            (Some(frame), Labelling::Column(name)) => frame.groups(name),
            (Some(frame), Labelling::Values(labels)) => frame.groups_from(option, labels),
            (None, Labelling::Column(name)) => Err(no_table(option, name)),
            (None, Labelling::Values(labels)) if labels.is_empty() => return Ok(Vec::new()),
            (None, Labelling::Values(labels)) => frame_of("~ 1", option, labels.clone())?.groups(option),
        };
        Ok(groups?.ids)
    }
}

type Split = (Vec<usize>, Vec<usize>);

fn align_splits(frame: &Frame, pairs: &[Split]) -> Result<Vec<Split>> {
    let count = frame.table().rows();
    let mut kept_as = vec![None; count];
    frame.table_rows().enumerate().for_each(|(kept, row)| kept_as[row] = Some(kept));
    let align = |fold: usize, rows: &[usize]| match rows.iter().find(|&&row| row >= count) {
        Some(row) => Err(Error::Model(format!("fold {fold} names row {row}, but there are only {count} rows"))),
        None => Ok(rows.iter().filter_map(|&row| kept_as[row]).collect()),
    };
    pairs.iter().enumerate().map(|(fold, (train, test))| Ok((align(fold, train)?, align(fold, test)?))).collect()
}
