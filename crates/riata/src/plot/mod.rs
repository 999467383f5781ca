//! Results as SVG pictures.

mod collinearity;
mod cv;
pub(crate) mod draw;
mod draws;
pub(crate) mod estimates;
mod paths;
pub(crate) mod residuals;
mod stability;

use std::fmt;

use riata_core::{Error, Per, Result};

pub use self::residuals::PlotData;
use crate::Word;
use crate::report::{count, foremost};
use crate::wording::{list, quote, suggest};

/// The most columns that can be asked for by name.
const MOST_NAMED: usize = 200;

/// A picture. Its text is its SVG, which needs no other file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plot {
    svg: String,
}

impl Plot {
    /// The SVG.
    pub fn svg(&self) -> &str {
        &self.svg
    }

    /// Refuses a file whose name does not end in `.svg`, such as a PNG's or the data's. A device or a pipe will do.
    pub fn check_path(path: &std::path::Path) -> Result<()> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if ending == "svg" || (path.exists() && !path.is_file()) {
            return Ok(());
        }
        Err(Error::Model(format!("a plot is SVG, and {} is not; end it in .svg", quote(&path.to_string_lossy()))))
    }

    /// Writes the SVG, whole or not at all.
    pub fn save(&self, path: impl AsRef<std::path::Path>) -> Result<()> {
        Self::check_path(path.as_ref())?;
        crate::OutputFile::create(path)?.finish_with(&self.svg)
    }
}

impl fmt::Display for Plot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.svg)
    }
}

/// What a plot shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlotKind {
    /// Coefficients with their confidence or credible intervals.
    Intervals,
    /// Coefficients alone.
    Coefficients,
    /// Coefficients, or selection frequencies, along a path.
    Path,
    /// The held-out loss along a path.
    Cv,
    /// Variance inflation factors.
    Vif,
    /// The correlations of the most inflated columns.
    Correlations,
    /// Each parameter's prior beside its posterior.
    Prior,
    /// Each parameter's draws, chain by chain.
    Trace,
    /// Residuals against predictions, and against normal quantiles.
    Residuals,
    /// Mean responses against mean predictions.
    Calibration,
    /// Selection frequencies.
    Stability,
}

impl Word for PlotKind {
    const OPTION: &str = "kind";
    const WORDS: &[(&str, Self)] = &[
        ("intervals", Self::Intervals),
        ("coefficients", Self::Coefficients),
        ("path", Self::Path),
        ("cv", Self::Cv),
        ("vif", Self::Vif),
        ("correlations", Self::Correlations),
        ("prior", Self::Prior),
        ("trace", Self::Trace),
        ("residuals", Self::Residuals),
        ("calibration", Self::Calibration),
        ("stability", Self::Stability),
    ];
}

/// The options of [`Plots::plot`].
#[derive(Clone, Debug)]
pub struct PlotOptions<'a> {
    /// One of the result's [`Plots::KINDS`]; by default the first that it can draw.
    pub kind: Option<PlotKind>,
    /// The rows behind residuals and calibration.
    pub data: Option<PlotData<'a>>,
    /// The columns to show, in order; a factor's name stands for its levels. By default the most telling.
    pub columns: Vec<String>,
    /// Whether coefficients are per standard deviation of their columns, which makes them comparable, or per unit.
    pub per: Per,
    /// The level of coefficients' intervals.
    pub level: f64,
    /// In pixels, from 320 to 4,000. The height follows from what is shown.
    pub width: usize,
}

impl Default for PlotOptions<'_> {
    fn default() -> Self {
        Self { kind: None, data: None, columns: Vec::new(), per: Per::Sd, level: 0.95, width: 680 }
    }
}

/// A result that can be drawn.
///
/// ```
/// use riata::table::{Column, Table};
/// use riata::{FitOptions, Model, ModelOptions, PlotKind, PlotOptions, Plots};
///
/// let table = Table::new([
///     ("dose", Column::numbers(vec![1.0, 2.0, 3.0, 4.0, 5.0])),
///     ("growth", Column::numbers(vec![2.1, 3.9, 6.2, 7.8, 10.1])),
/// ])?;
/// let model = Model::new("growth ~ dose", &table, &ModelOptions::default())?;
/// let fit = model.fit(&FitOptions::default())?;
/// assert!(fit.plot(&PlotOptions::default())?.svg().contains("dose"));
/// fit.plot(&PlotOptions { kind: Some(PlotKind::Residuals), data: Some((&model).into()), ..Default::default() })?;
/// # Ok::<(), riata::Error>(())
/// ```
pub trait Plots {
    /// What it can show.
    const KINDS: &[PlotKind];

    /// Draws it.
    fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot>;
}

impl PlotOptions<'_> {
    /// The kind to draw of a `T`, or an error if these options do not suit one.
    pub fn kind_of<T: Plots>(&self) -> Result<PlotKind> {
        let (kind, width, named) = (self.kind.unwrap_or(T::KINDS[0]), self.width, self.columns.len());
        let problem = if !T::KINDS.contains(&kind) {
            let kinds = Vec::from_iter(T::KINDS.iter().map(|kind| kind.word()));
            format!("this result has no plot of the kind `{}`; it has {}", kind.word(), list(&kinds))
        } else if !(320..=4000).contains(&width) {
            format!("`width` is {width}; it must be from 320 to 4000 pixels")
        } else if named > 0 && matches!(kind, PlotKind::Cv | PlotKind::Residuals | PlotKind::Calibration) {
            format!("a plot of the kind `{}` shows no columns; leave `columns` out", kind.word())
        } else {
            return Ok(kind);
        };
        Err(Error::Model(problem))
    }

    /// The positions of the columns asked for, among `names`, if any were.
    fn named(&self, names: &[impl AsRef<str>]) -> Result<Option<Vec<usize>>> {
        let mut chosen = Vec::new();
        for wanted in &self.columns {
            let matching = |test: &dyn Fn(&str) -> bool| {
                Vec::from_iter((0..names.len()).filter(|&at| test(names[at].as_ref())).take(MOST_NAMED + 1))
            };
            let mut found = matching(&|name| name == wanted);
            if found.is_empty() {
                found = matching(&|name| name.strip_prefix(wanted).is_some_and(|level| level.starts_with('[')));
            }
            if found.is_empty() {
                let advice = suggest(wanted, names, "names");
                return Err(Error::Model(format!("`columns` has {}, which this plot lacks; {advice}", quote(wanted))));
            }
            found.retain(|at| !chosen.contains(at));
            chosen.extend(found);
            if chosen.len() > MOST_NAMED {
                return Err(Error::Model(format!("a plot shows at most {MOST_NAMED} columns; name fewer")));
            }
        }
        Ok((!chosen.is_empty()).then_some(chosen))
    }

    /// The columns asked for; or else all in order if there are at most `most`, and otherwise those of most `merit`.
    fn choose(&self, names: &[impl AsRef<str>], most: usize, merit: impl Fn(usize) -> f64) -> Result<Vec<usize>> {
        let count = names.len();
        Ok(self
            .named(names)?
            .unwrap_or_else(|| if count > most { foremost(count, most, merit) } else { (0..count).collect() }))
    }

    /// What a plot says if it shows only some of `all` things. `which` describes those that it chose itself.
    fn not_shown(&self, shown: usize, all: usize, thing: &str, which: &str) -> String {
        match self.columns.is_empty() && shown < all {
            true => format!("Showing {shown} of {}: {which}. ", count(all, thing)),
            false => String::new(),
        }
    }

    /// What multiplies the coefficient of a column with this standard deviation.
    fn factor(&self, deviation: f64) -> f64 {
        if self.per == Per::Sd { deviation } else { 1.0 }
    }

    fn units(&self) -> &'static str {
        if self.per == Per::Sd { "coefficient per standard deviation" } else { "coefficient per unit" }
    }
}
