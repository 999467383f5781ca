//! Coefficients, with or without intervals.

use riata_core::{Family, Marginal, Per, Result};

use super::draw::{Axis, BLUE, Figure, MUTED, Panel, Pen, RowLabel, brief};
use super::{Plot, PlotKind, PlotOptions, Plots};
use crate::report::{number, penalty_name};
use crate::{Fit, Posterior};

const MOST_ROWS: usize = 30;

/// A value, and the ends of its interval or NaN.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub value: f64,
    pub ends: [f64; 2],
}

impl Estimate {
    pub fn point(value: f64) -> Self {
        Self { value, ends: [f64::NAN; 2] }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, ends: self.ends.map(|end| end * factor) }
    }

    pub fn values(self) -> [f64; 3] {
        [self.value, self.ends[0], self.ends[1]]
    }

    /// How far from zero it is. Under a horseshoe, a slope that may well be large can have a median near zero.
    pub fn size(self) -> f64 {
        self.value.abs().max(0.5 * (self.ends[0] + self.ends[1]).abs())
    }

    fn has_interval(self) -> bool {
        !self.ends[0].is_nan() && !self.ends[1].is_nan()
    }

    pub fn draw(self, figure: &mut Figure, panel: &Panel, colour: &'static str, y: f64, is_hollow: bool) {
        if self.has_interval() {
            panel.line(figure, Pen::solid(colour, 2.0), self.ends.map(|end| [end, y]));
        }
        panel.dot(figure, colour, [self.value, y], is_hollow);
    }
}

/// One estimate a column, per unit.
struct Slopes {
    title: String,
    names: Vec<String>,
    estimates: Vec<Estimate>,
    deviations: Vec<f64>,
    family: Family,
    has_intervals: bool,
}

impl Slopes {
    fn plot(self, options: &PlotOptions<'_>) -> Result<Plot> {
        let Self { title, names, estimates, deviations, family, has_intervals } = self;
        let scaled = |column: usize| estimates[column].times(options.factor(deviations[column]));
        let size = |column: usize| estimates[column].size() * deviations[column];
        let mut shown = options.choose(&names, MOST_ROWS, size)?;
        let is_sifted = options.columns.is_empty() && names.len() > MOST_ROWS;
        shown.retain(|&column| !is_sifted || estimates[column].value != 0.0 || estimates[column].has_interval());
        let label = |&column: &usize| RowLabel { name: names[column].clone(), value: brief(scaled(column).value) };
        let axis = Axis::about(shown.iter().flat_map(|&column| scaled(column).values()).chain([0.0]));
        let mut figure = Figure::new(&title, options.width);
        let units = with_link(options.units(), family);
        let panel = figure.rows(&Vec::from_iter(shown.iter().map(label)), (axis, &units), 20.0);
        panel.upright(&mut figure, Pen::solid(MUTED, 1.0), 0.0);
        let is_arbitrary = |each: Estimate| has_intervals && each.value.is_finite() && !each.has_interval();
        for (row, estimate) in shown.iter().map(|&column| scaled(column)).enumerate() {
            estimate.draw(&mut figure, &panel, BLUE, -(row as f64), is_arbitrary(estimate));
        }

        let zeros = estimates.iter().filter(|each| each.value == 0.0).count();
        let mut note = options.not_shown(shown.len(), names.len(), "column", "the largest per standard deviation");
        note.extend((is_sifted && zeros > 0).then(|| format!("{zeros} of all are zero. ")));
        let any = |test: &dyn Fn(Estimate) -> bool| shown.iter().any(|&column| test(scaled(column)));
        let remarks = [
            (names.is_empty(), "The model has no columns. "),
            (any(&is_arbitrary), "A hollow dot has no interval: the data do not determine one. "),
            (any(&|each| each.value.is_infinite()), "An arrow is an infinite estimate, under separation. "),
            (any(&|each| each.value.is_nan()), "A question mark is an estimate that could have either sign. "),
        ];
        note.extend(remarks.into_iter().filter(|remark| remark.0).map(|remark| remark.1));
        figure.note(&note);
        Ok(figure.finish())
    }
}

/// The title of an axis of coefficients.
pub(crate) fn with_link(units: &str, family: Family) -> String {
    if family == Family::Gaussian { units.into() } else { format!("{units}, on the {} scale", family.link_name()) }
}

fn percent(level: f64) -> f64 {
    (level * 1e8).round() / 1e6
}

impl Fit {
    /// Each slope with its confidence interval.
    pub(crate) fn estimates(&self, level: f64) -> Result<Vec<Estimate>> {
        let (table, first) = (riata_core::Fit::table(self, level, false)?, usize::from(self.has_intercept));
        let ends = table.lower.iter().zip(&table.upper).skip(first);
        Ok(self.coef.iter().zip(ends).map(|(&value, (&low, &high))| Estimate { value, ends: [low, high] }).collect())
    }

    fn slopes(&self, level: Option<f64>) -> Result<Slopes> {
        let title = match level {
            Some(level) => format!("Coefficients, with {}% confidence intervals", percent(level)),
            None if self.mode.is_some() => "Coefficients at the posterior mode".into(),
            None if self.alpha == 0.0 => "Coefficients".into(),
            None => format!("{} coefficients at alpha = {}", penalty_name(self.l1_ratio), number(self.alpha)),
        };
        let points = || Ok(self.coef.iter().copied().map(Estimate::point).collect());
        Ok(Slopes {
            title,
            names: self.names.to_vec(),
            estimates: level.map_or_else(points, |level| self.estimates(level))?,
            deviations: self.deviations.clone(),
            family: self.family,
            has_intervals: level.is_some(),
        })
    }
}

impl Plots for Fit {
    const KINDS: &[PlotKind] =
        &[PlotKind::Intervals, PlotKind::Coefficients, PlotKind::Residuals, PlotKind::Calibration];

    fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        match options.kind_of::<Self>()? {
            PlotKind::Intervals if options.kind.is_some() || self.inference.is_some() => {
                self.slopes(Some(options.level))?.plot(options)
            }
            PlotKind::Intervals | PlotKind::Coefficients => self.slopes(None)?.plot(options),
            kind => super::residuals::plot(self, kind, options),
        }
    }
}

impl Posterior {
    /// The standard deviation of each column. Without the rows the priors tell it, unless one is flat.
    pub(super) fn deviations(&self) -> Option<Vec<f64>> {
        let ratio = |(sd, unit): (&Marginal, &Marginal)| (!unit.is_flat()).then(|| sd.scale / unit.scale);
        let of_rows = self.rows().map(|model| model.columns().core.deviations());
        of_rows.or_else(|| self.priors.per_sd.iter().zip(&self.priors.per_unit).map(ratio).collect())
    }

    /// Each slope's median, which always exists, with its credible interval.
    pub(crate) fn estimates(&self, level: f64) -> Result<Vec<Estimate>> {
        let table = self.table(level)?;
        let rows = (usize::from(self.has_intercept)..).take(self.coef.len());
        Ok(rows.map(|row| Estimate { value: table.median[row], ends: [table.lower[row], table.upper[row]] }).collect())
    }
}

impl Plots for Posterior {
    const KINDS: &[PlotKind] =
        &[PlotKind::Intervals, PlotKind::Prior, PlotKind::Trace, PlotKind::Residuals, PlotKind::Calibration];

    fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        match options.kind_of::<Self>()? {
            PlotKind::Intervals => {
                let deviations = self.deviations();
                let per = if deviations.is_some() { options.per } else { Per::Unit };
                let slopes = Slopes {
                    title: format!("Posterior medians, with {}% credible intervals", percent(options.level)),
                    names: self.names.to_vec(),
                    estimates: self.estimates(options.level)?,
                    deviations: deviations.unwrap_or_else(|| vec![1.0; self.coef.len()]),
                    family: self.family,
                    has_intervals: true,
                };
                slopes.plot(&PlotOptions { per, ..options.clone() })
            }
            PlotKind::Prior => super::draws::priors(self, options),
            PlotKind::Trace => super::draws::traces(self, options),
            kind => super::residuals::plot(self, kind, options),
        }
    }
}
