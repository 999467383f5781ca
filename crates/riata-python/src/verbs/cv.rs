//! Cross-validation.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use riata::{CvOptions, Folds, Labelling};

use crate::answer::Answer;
use crate::arrays::Numbers;
use crate::calls::word;
use crate::model::{Model, PerColumn};
use crate::tables::Column;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cv, module)?)
}

type Rows<'py> = Bound<'py, PyArray1<usize>>;

#[derive(FromPyObject)]
pub enum GivenFolds<'py> {
    Count(usize),
    Word(String),
    Labels(Bound<'py, Column>),
    Splits(Vec<(Rows<'py>, Rows<'py>)>),
}

impl GivenFolds<'_> {
    pub fn build(self) -> PyResult<Folds> {
        Ok(match self {
            Self::Count(count) => Folds::Count(count),
            Self::Word(word) => Folds::from_word(&word),
            Self::Labels(labels) => Folds::Labels(Labelling::Values(labels.get().0.clone())),
            Self::Splits(pairs) => {
                let pairs = pairs.iter().map(|(train, test)| Ok((train.to_vec()?, test.to_vec()?)));
                Folds::Splits(pairs.collect::<PyResult<_>>()?)
            }
        })
    }
}

#[derive(FromPyObject)]
pub enum GivenGroups<'py> {
    Column(String),
    Labels(Bound<'py, Column>),
}

impl GivenGroups<'_> {
    pub fn build(self) -> Labelling {
        match self {
            Self::Column(name) => Labelling::Column(name),
            Self::Labels(labels) => Labelling::Values(labels.get().0.clone()),
        }
    }
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the keywords of `Model.cv`")]
fn cv(
    py: Python<'_>,
    model: &Model,
    l1_ratios: Numbers,
    alphas: Option<Numbers>,
    folds: GivenFolds<'_>,
    groups: Option<GivenGroups<'_>>,
    loss: &str,
    seed: u64,
    columns: PerColumn,
) -> PyResult<Answer> {
    let folds = folds.build()?;
    let groups = groups.map(GivenGroups::build);
    let (l1_ratios, alphas, per_column) = (l1_ratios.0, alphas.map(|alphas| alphas.0), columns.into());
    let options = CvOptions { l1_ratios, alphas, folds, groups, loss: word(loss)?, seed, per_column };
    Answer::to(py, || model.0.cv(&options))
}
