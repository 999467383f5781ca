//! How predictions miss.

use riata_core::{Error, Family, Observation, Residuals, Result, Scale, on_threads};

use super::draw::{Axis, BLUE, Figure, Key, MUTED, Pen, RED};
use super::{Plot, PlotKind, PlotOptions};
use crate::formula::{Formula, Frame, PerRow};
use crate::report::count;
use crate::table::Table;
use crate::{Fit, Model, NewRows, Origin, Posterior, PredictOptions, Roles, Word};

const RULE: Pen = Pen::dashed(MUTED, 1.0);
const TREND: Pen = Pen::solid(RED, 2.0);

/// Rows with their responses, to set a result's predictions against.
#[derive(Clone, Copy, Debug)]
pub enum PlotData<'a> {
    /// A model's rows, with their weights and offset. It need not be the one that was fitted.
    Model(&'a Model),
    /// A table with the columns of the result's formula, the response's included. Each row has weight one.
    Table(&'a Table),
}

impl<'a> From<&'a Model> for PlotData<'a> {
    fn from(model: &'a Model) -> Self {
        Self::Model(model)
    }
}

impl<'a> From<&'a Table> for PlotData<'a> {
    fn from(table: &'a Table) -> Self {
        Self::Table(table)
    }
}

/// A result that predicts.
pub(super) trait Predicts {
    fn source(&self) -> (&Origin, Family);

    fn predictors(&self, new: NewRows<'_>, offset: Option<PerRow>) -> Result<Vec<f64>>;

    /// The rows that it was fitted to, if it keeps them.
    fn own_rows(&self) -> Option<&Model> {
        None
    }
}

impl Predicts for Fit {
    fn source(&self) -> (&Origin, Family) {
        (self.origin(), self.family)
    }

    fn predictors(&self, new: NewRows<'_>, offset: Option<PerRow>) -> Result<Vec<f64>> {
        self.predict(new, &PredictOptions { offset, scale: Scale::Link, ..PredictOptions::default() })
    }
}

impl Predicts for Posterior {
    fn source(&self) -> (&Origin, Family) {
        let family = match self.family {
            Family::NegativeBinomial(None) => Family::NegativeBinomial(self.dispersion.map(f64::recip)),
            family => family,
        };
        (self.origin(), family)
    }

    fn predictors(&self, new: NewRows<'_>, offset: Option<PerRow>) -> Result<Vec<f64>> {
        let means = self.predict(new, &PredictOptions { offset, ..PredictOptions::default() })?;
        Ok(means.into_iter().map(|mean| self.family.link_of_average(mean)).collect())
    }

    fn own_rows(&self) -> Option<&Model> {
        self.rows()
    }
}

fn of_model(result: &dyn Predicts, model: &Model) -> Result<Residuals> {
    let ((origin, family), core) = (result.source(), model.coded(false)?.core);
    let response = |origin: &Origin| Some(Formula::parse(origin.formula()?).ok()?.response_name()?.to_owned());
    let is_renamed = response(origin).zip(response(model.origin())).is_some_and(|(own, other)| own != other);
    if core.settings().family.name() != family.name() || origin.event() != model.origin().event() || is_renamed {
        return Err(Error::Model(
            "`data` is a model of another response, family or event; give one like the fit's".into(),
        ));
    }
    core.require_rows("this plot")?;
    let offset = model.roles().offset.clone();
    let predictors = match model.frame() {
        Some(frame) => frame.align("predictions", &result.predictors(frame.table().into(), offset)?)?,
        None => result.predictors(core.design().into(), offset)?,
    };
    let residuals = core.residuals(family, &predictors);
    core.check_unchanged().and(residuals)
}

fn of_table(result: &dyn Predicts, table: &Table) -> Result<Residuals> {
    let (origin, family) = result.source();
    let formula = origin.formula().ok_or_else(|| {
        Error::Model("a fit to arrays cannot find its response in a table; give a model as `data`".into())
    })?;
    let formula = Formula::parse(formula)?.response_alone();
    let frame = on_threads(|| Frame::new(&formula, table, &Roles::default()))?;
    let response = match family {
        Family::Binomial(_) => frame.binary_response(origin.event())?.values,
        _ => frame.response()?,
    };
    let predictors = frame.align("predictions", &result.predictors(table.into(), None)?)?;
    let observed = |(&response, predictor)| Observation { response, predictor, weight: 1.0, repeats: 1.0 };
    Ok(Residuals::new(family, response.iter().zip(predictors).map(observed)))
}

pub(super) fn plot(result: &dyn Predicts, kind: PlotKind, options: &PlotOptions<'_>) -> Result<Plot> {
    let residuals = match options.data.or(result.own_rows().map(PlotData::Model)) {
        Some(PlotData::Model(model)) => of_model(result, model)?,
        Some(PlotData::Table(table)) => of_table(result, table)?,
        None => {
            let advice = "give its model, or a table with the response, as `data`";
            return Err(Error::Model(format!("this result holds no rows, which `{}` needs; {advice}", kind.word())));
        }
    };
    if residuals.rows.is_empty() {
        return Err(Error::Data("no row of `data` has both a response and a prediction; give complete rows".into()));
    }
    Ok(match kind {
        PlotKind::Residuals => scatter(&residuals, "Residuals", options.width),
        _ => calibration(&residuals, "Calibration", options.width),
    })
}

/// Enough rows to a bin for its mean to say something.
fn bin_count(residuals: &Residuals, most: usize) -> usize {
    (residuals.rows.len() / 15).clamp(3, most)
}

/// Predictions of a positive response often span powers of ten.
fn predictions_axis(family: Family, values: impl Iterator<Item = f64> + Clone) -> Axis {
    let (low, high) = values.clone().fold((f64::NAN, f64::NAN), |(low, high), at| (low.min(at), high.max(at)));
    let is_spread = family.link_name() == "log" && low > 0.0 && high > 30.0 * low;
    if is_spread { Axis::log_about(values) } else { Axis::about(values) }
}

pub(crate) fn scatter(residuals: &Residuals, title: &str, width: usize) -> Plot {
    let Residuals { family, rows } = residuals;
    let kind = if *family == Family::Gaussian { "residual" } else { "deviance residual" };
    let up = (Axis::about(rows.iter().map(|row| row.residual).chain([0.0])), kind);
    let mut figure = Figure::new(title, width);
    let trend =
        if *family == Family::Gaussian { "mean of similar rows" } else { "mean Pearson residual of similar rows" };
    figure.legend([(Key::Dot(BLUE), "a row"), (Key::Line(TREND), trend)]);
    // The residuals of a yes or no are not meant to be normal.
    let panels = if matches!(family, Family::Binomial(_)) { 1 } else { 2 };
    figure.cells(panels, 290.0, |figure, cell| {
        if cell == 0 {
            let across = predictions_axis(*family, rows.iter().map(|row| row.fitted));
            let panel = figure.panel((across, "prediction"), up, 240.0, &[]);
            panel.scatter(figure, BLUE, rows.iter().map(|row| [row.fitted, row.residual]));
            panel.level(figure, RULE, 0.0);
            let bins = residuals.bins(bin_count(residuals, 12)).into_iter().filter(|bin| bin.residual.is_finite());
            return panel.line(figure, TREND, bins.map(|bin| [bin.fitted, bin.residual]));
        }
        let (points, (mean, sd)) = (residuals.normal_quantiles(), residuals.mean_and_sd());
        let panel = figure.panel((Axis::about(points.iter().map(|at| at[0])), "normal quantile"), up, 240.0, &[]);
        let reach = points.iter().fold(0.0, |reach, at| at[0].abs().max(reach));
        let normal = (-50..=50).map(|step| reach * f64::from(step) / 50.0).map(|z| [z, mean + sd * z]);
        panel.scatter(figure, BLUE, points.into_iter());
        panel.line(figure, RULE, normal.filter(|at| (1e-9..1.0).contains(&up.0.share(at[1]))));
    });
    let mut note = format!("{}. ", count(rows.len(), "row"));
    let endless = rows.iter().filter(|row| !(row.residual + row.fitted).is_finite()).count();
    note.extend((endless > 0).then(|| format!("Infinite, and not shown: {endless}. ")));
    note += if panels == 1 {
        "The two outcomes make two bands; it is the line that should stay near zero."
    } else {
        "Look for a bend, a funnel or stray rows."
    };
    figure.note(&note);
    figure.finish()
}

pub(crate) fn calibration(residuals: &Residuals, title: &str, width: usize) -> Plot {
    let bins = residuals.bins(bin_count(residuals, 10));
    let values = bins.iter().flat_map(|bin| [bin.fitted, bin.observed, bin.interval[0], bin.interval[1]]);
    let axis = predictions_axis(residuals.family, values);
    let titles = match residuals.family {
        Family::Binomial(_) => ["mean predicted probability", "share of events"],
        _ => ["mean prediction", "mean response"],
    };
    let mut figure = Figure::new(title, width);
    let panel = figure.panel((axis, titles[0]), (axis, titles[1]), 300.0, &[]);
    panel.line(&mut figure, RULE, [[f64::NEG_INFINITY; 2], [f64::INFINITY; 2]]);
    for bin in &bins {
        panel.line(&mut figure, Pen::solid(BLUE, 2.0), bin.interval.map(|end| [bin.fitted, end]));
        panel.dot(&mut figure, BLUE, [bin.fitted, bin.observed], false);
    }
    let (rows, groups) = (count(residuals.rows.len(), "row"), count(bins.len(), "group"));
    figure.note(&format!(
        "{rows} in {groups} by prediction, with 95% intervals. Calibrated predictions lie along the dashed line."
    ));
    figure.finish()
}
