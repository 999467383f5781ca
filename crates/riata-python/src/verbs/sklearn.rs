//! What `riata.sklearn` needs to follow scikit-learn's conventions.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use riata::{Conventions, CvOptions, Reduced, Spacing};

use super::cv::GivenFolds;
use crate::answer::Answer;
use crate::arrays::Numbers;
use crate::calls::{detached, word};
use crate::model::{Model, PerColumn};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(conventional_cv, module)?)?;
    module.add_function(wrap_pyfunction!(left_out_by_ridge, module)?)?;
    module.add_function(wrap_pyfunction!(reduced, module)?)
}

type Vector<'py> = Bound<'py, PyArray1<f64>>;

#[derive(FromPyObject)]
enum Alphas {
    Given(Numbers),
    Spaced(usize, f64),
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "each is a setting of the search")]
fn conventional_cv(
    py: Python<'_>,
    model: &Model,
    l1_ratios: Numbers,
    alphas: Alphas,
    folds: GivenFolds<'_>,
    loss: &str,
    columns: PerColumn,
    summed_penalty: bool,
) -> PyResult<Answer> {
    let (alphas, spacing) = match alphas {
        Alphas::Given(alphas) => (Some(alphas.0), None),
        Alphas::Spaced(count, depth) => (None, Some(Spacing { count, depth })),
    };
    let (l1_ratios, folds, loss, per_column) = (l1_ratios.0, folds.build()?, word(loss)?, columns.into());
    let options = CvOptions { l1_ratios, alphas, folds, loss, per_column, ..CvOptions::default() };
    Answer::to(py, || model.0.cv_with(&options, Conventions { spacing, summed_penalty }))
}

#[pyfunction]
fn left_out_by_ridge<'py>(py: Python<'py>, model: &Model, alphas: Numbers) -> PyResult<Vector<'py>> {
    Ok(detached(py, || model.0.left_out_by_ridge(&alphas.0))?.into_pyarray(py))
}

#[pyfunction]
fn reduced<'py>(py: Python<'py>, model: &Model) -> PyResult<(Vector<'py>, f64, Vector<'py>, Vector<'py>)> {
    let Reduced { coef, intercept, centres, root } = detached(py, || model.0.reduced())?;
    Ok((coef.into_pyarray(py), intercept, centres.into_pyarray(py), root.into_pyarray(py)))
}
