//! Plots, and the report.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use riata::{
    Cv, Fit, Lars, OutputFile, Path, Plot, PlotData, PlotOptions, Plots, Posterior, Report, ReportOptions, Stability,
    Vif,
};

use super::cv::{GivenFolds, GivenGroups};
use crate::answer::Answer;
use crate::calls::{detached, word};
use crate::model::Model;
use crate::priors::Priors;
use crate::tables::Table;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(plot, module)?)?;
    module.add_function(wrap_pyfunction!(save_plot, module)?)?;
    module.add_function(wrap_pyfunction!(save_report, module)?)?;
    module.add_function(wrap_pyfunction!(report, module)?)?;
    module.add_function(wrap_pyfunction!(report_html, module)?)
}

#[derive(FromPyObject)]
enum Rows<'py> {
    Model(Bound<'py, Model>),
    Table(Bound<'py, Table>),
}

/// The plot of a `result` that is a `T`.
fn drawn<T: Plots + riata::Answer>(result: &Answer, options: &PlotOptions<'_>) -> Option<riata::Result<Plot>> {
    Some(result.get::<T>().ok()?.plot(options))
}

#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the keywords of `plot`")]
fn plot(
    py: Python<'_>,
    result: &Answer,
    kind: Option<&str>,
    data: Option<Rows<'_>>,
    columns: Vec<String>,
    per: &str,
    level: f64,
    width: usize,
) -> PyResult<String> {
    let data = data.as_ref().map(|rows| match rows {
        Rows::Model(model) => PlotData::Model(&model.get().0),
        Rows::Table(table) => PlotData::Table(&table.get().0),
    });
    let options = PlotOptions { kind: kind.map(word).transpose()?, data, columns, per: word(per)?, level, width };
    let kinds =
        [drawn::<Fit>, drawn::<Posterior>, drawn::<Cv>, drawn::<Path>, drawn::<Lars>, drawn::<Stability>, drawn::<Vif>];
    let plot = detached(py, || kinds.iter().find_map(|draw| draw(result, &options)).transpose())?;
    plot.map(|plot| plot.to_string()).ok_or_else(|| PyTypeError::new_err("this kind of result has no plot"))
}

#[pyfunction]
fn save_plot(py: Python<'_>, svg: &str, path: PathBuf) -> PyResult<()> {
    detached(py, || Plot::check_path(&path).and_then(|()| OutputFile::create(&path)?.finish_with(svg)))
}

#[pyfunction]
fn save_report(py: Python<'_>, report: &Answer, path: PathBuf) -> PyResult<()> {
    let report = report.get::<Report>()?;
    detached(py, || report.save(path))
}

#[pyfunction]
fn report(
    py: Python<'_>,
    model: &Model,
    folds: GivenFolds<'_>,
    groups: Option<GivenGroups<'_>>,
    l1_ratio: f64,
    priors: Priors<'_>,
    seed: u64,
) -> PyResult<Answer> {
    let (folds, groups, priors) = (folds.build()?, groups.map(GivenGroups::build), priors.build()?);
    Answer::to(py, || model.0.report(&ReportOptions { folds, groups, l1_ratio, priors, seed }))
}

#[pyfunction]
fn report_html(report: &Answer) -> PyResult<&str> {
    Ok(report.get::<Report>()?.html())
}
