//! Every method's coefficients, side by side.

use foldhash::HashMap;
use riata_core::{Design, Hyperprior, Method, Result};

use super::Findings;
use super::blocks::{Block, Row, capitalised};
use super::entries::{Entry, Role};
use crate::plot::draw::{Axis, COLOURS, Figure, Key, MUTED, Pen, RowLabel, brief};
use crate::plot::estimates::{Estimate, with_link};
use crate::report::{count, foremost, not_shown};
use crate::wording::shorten;
use crate::{Answer, Plot, WarningKind};

const MOST_IN_TABLE: usize = 30;
const MOST_IN_PLOT: usize = 12;
const LEVEL: f64 = 0.95;

/// One method's estimates, for the columns of the comparison. A reference level has none.
struct Series {
    role: Role,
    intercept: f64,
    slopes: Vec<Option<Estimate>>,
}

/// Estimates of methods that may code factors differently.
struct Comparison {
    names: Vec<String>,
    deviations: Vec<f64>,
    series: Vec<Series>,
    /// Whether some methods have a coefficient for a level that is the others' reference.
    is_mixed: bool,
    /// Whether such coefficients were taken out.
    is_recoded: bool,
}

/// For each term, the column of `full` that `plain` lacks, if taking it from the term's other columns and adding it to
/// the intercept turns one coding into the other. That is so unless a factor is in an interaction.
fn references(plain: &Design, full: &Design, has_column: impl Fn(usize) -> bool) -> Option<Vec<Option<usize>>> {
    let (own, terms) = (plain.terms(), full.terms());
    let of_term = |(own, term): (&riata_core::Term, &riata_core::Term)| {
        let mut extra = term.columns.clone().filter(|&column| !has_column(column));
        let reference = extra.next();
        let is_simple =
            term.within.is_empty() && !term.name.contains(':') && own.columns.len() + 1 == term.columns.len();
        (reference.is_none() || (is_simple && extra.next().is_none())).then_some(reference)
    };
    own.iter().zip(terms.iter()).map(of_term).collect()
}

impl Findings {
    fn comparison(&self) -> Result<Comparison> {
        let (plain, full) = (self.model.coded(false)?.core, self.model.coded(true)?.core);
        let (plain_names, names) = (plain.design().names().to_vec(), full.design().names().to_vec());
        let places: HashMap<&str, usize> = plain_names.iter().map(String::as_str).zip(0..).collect();
        let place = |column: usize| places.get(names[column].as_str()).copied();
        let references = references(plain.design(), full.design(), |column| place(column).is_some())
            .filter(|_| plain.settings().intercept);
        let shown = Vec::from_iter((0..names.len()).filter(|&column| references.is_none() || place(column).is_some()));
        let terms = full.design().terms();

        let mut series = Vec::new();
        for entry in &self.entries {
            let (mut intercept, slopes) = match (entry.role, entry.fit(), entry.posterior()) {
                (Role::Unpenalised, Some(fit), _) => (fit.intercept, fit.estimates(LEVEL)?),
                (_, Some(fit), _) => (fit.intercept, fit.coef.iter().copied().map(Estimate::point).collect()),
                (_, _, Some(posterior)) => (posterior.table(LEVEL)?.median[0], posterior.estimates(LEVEL)?),
                _ => continue,
            };
            let slopes = if matches!(entry.role, Role::Unpenalised | Role::Posterior) {
                shown.iter().map(|&column| Some(slopes[place(column)?])).collect()
            } else {
                let mut slopes = slopes;
                for (term, reference) in terms.iter().zip(references.iter().flatten()) {
                    let base = reference.map_or(0.0, |column| slopes[column].value);
                    slopes[term.columns.clone()].iter_mut().for_each(|slope| slope.value -= base);
                    intercept += base;
                }
                shown.iter().map(|&column| Some(slopes[column])).collect()
            };
            series.push(Series { role: entry.role, intercept, slopes });
        }
        let deviations = full.deviations();
        Ok(Comparison {
            names: shown.iter().map(|&column| names[column].clone()).collect(),
            deviations: shown.iter().map(|&column| deviations[column]).collect(),
            series,
            is_recoded: shown.len() < names.len(),
            is_mixed: shown.len() > plain_names.len(),
        })
    }

    pub(super) fn coefficients(&self) -> Result<Vec<Block>> {
        let (all, family) = (self.comparison()?, self.subject.family);
        let mut blocks = Vec::new();
        if !all.series.is_empty() {
            let mut opening =
                "Each method is fitted here to all the rows. The table is in the data's own units; the plot \
                               is per standard deviation, so that columns can be compared."
                    .to_owned();
            opening.extend(all.is_mixed.then_some(
                " A penalty gives every level of a factor a coefficient, where the other methods measure from a \
                 reference level: compare the differences between levels.",
            ));
            opening.extend(all.is_recoded.then_some(
                " A penalty gives every level of a factor a column of its own; here, levels are measured from the \
                 first for all methods.",
            ));
            blocks.extend([Block::text(&opening), all.table(self)?]);
            let note = not_shown(MOST_IN_TABLE, all.names.len(), "column", "the largest per standard deviation");
            blocks.extend((!note.is_empty()).then(|| Block::note(note.trim())));
        }
        if !all.series.is_empty() && !all.names.is_empty() {
            blocks.push(Block::figure(|width| Ok(all.plot(self, width)))?);
        }
        for entry in &self.entries {
            let label = entry.role.label(family);
            blocks.extend(
                entry.fitted.as_ref().err().map(|why| Block::warning(&format!("{label} could not be fitted: {why}."))),
            );
        }
        let details = Vec::from_iter(self.entries.iter().filter_map(|entry| self.details(entry)));
        blocks.extend((!details.is_empty()).then(|| Block::note(&details.join(" "))));
        let doubts = self.entries.iter().filter_map(Entry::posterior).flat_map(|posterior| posterior.warnings());
        let doubts = doubts.filter(|warning| warning.kind == WarningKind::Sampling);
        blocks.extend(
            doubts.map(|warning| Block::warning(&format!("Take care with the posterior: {}.", warning.message))),
        );
        if let Some(posterior) = self.entries[Role::Posterior as usize].posterior() {
            let doubt = super::unless_interrupted(posterior.check())?.ok().flatten().and_then(|check| check.warning());
            blocks.extend(doubt.map(|text| Block::warning(&format!("{}.", capitalised(&text)))));
        }
        Ok(blocks)
    }

    /// How a method was tuned or computed.
    fn details(&self, entry: &Entry) -> Option<String> {
        let name = capitalised(&entry.role.phrase(self.subject.family));
        if let Some(posterior) = entry.posterior() {
            let is_horseshoe = |group: &riata_core::Group| matches!(group.hyperprior, Hyperprior::Horseshoe { .. });
            let priors = match (self.has_default_priors, posterior.priors.groups.iter().any(is_horseshoe)) {
                (false, _) => "the priors given",
                (true, true) => "the default horseshoe prior, which expects few large effects",
                (true, false) => "weak default priors",
            };
            let method = match posterior.method {
                Method::Exact => "is exact",
                Method::Laplace => "is Laplace's approximation, as the rows are many",
                _ => "is sampled",
            };
            return Some(format!("{name} has {priors}, and {method}; its figures are medians."));
        }
        let (fit, (kept, all)) = (entry.fit()?, entry.kept()?);
        let alpha = brief(fit.alpha);
        Some(match entry.role {
            Role::Ridge => format!("{name} has alpha = {alpha}."),
            Role::Lasso => format!("{name} has alpha = {alpha} and keeps {kept} of {}.", count(all, "column")),
            Role::ElasticNet => format!("{name} (l1_ratio {}) has alpha = {alpha} and keeps {kept}.", fit.l1_ratio),
            _ if fit.inference.as_ref()?.redundant > 0 => {
                format!("{name} gives the smallest of its many solutions, with no interval where they differ.")
            }
            _ => return None,
        })
    }
}

impl Comparison {
    /// All columns in order, or else the `most` that are largest for some method that shrinks.
    fn chosen(&self, most: usize) -> Vec<usize> {
        let shrinking = || self.series.iter().filter(|each| each.role != Role::Unpenalised || self.series.len() == 1);
        let size = |column: usize| {
            let values = shrinking().filter_map(|series| series.slopes[column]);
            values.map(Estimate::size).fold(0.0, f64::max) * self.deviations[column]
        };
        if self.names.len() > most { foremost(self.names.len(), most, size) } else { (0..self.names.len()).collect() }
    }

    fn table(&self, findings: &Findings) -> Result<Block> {
        let labels = self.series.iter().map(|series| series.role.label(findings.subject.family));
        let row = |name: String, cell: &dyn Fn(&Series) -> String| Row {
            name,
            cells: self.series.iter().map(cell).collect(),
            is_marked: false,
        };
        let has_intercept = findings.model.coded(false)?.core.settings().intercept;
        let mut rows =
            Vec::from_iter(has_intercept.then(|| row("Intercept".into(), &|series| brief(series.intercept))));
        for column in self.chosen(MOST_IN_TABLE) {
            let cell = |series: &Series| series.slopes[column].map_or("reference".into(), |slope| brief(slope.value));
            rows.push(row(shorten(&self.names[column]), &cell));
        }
        Ok(Block::Table { header: ["column"].into_iter().chain(labels).map(String::from).collect(), rows })
    }

    fn plot(&self, findings: &Findings, width: usize) -> Plot {
        let (shown, family) = (self.chosen(MOST_IN_PLOT), findings.subject.family);
        let scaled = |series: &Series, column: usize| Some(series.slopes[column]?.times(self.deviations[column]));
        let colour = |series: &Series| COLOURS[series.role as usize - 1];
        let all = shown.iter().flat_map(|&column| self.series.iter().filter_map(move |series| scaled(series, column)));
        let axis = Axis::about(all.flat_map(Estimate::values).chain([0.0]));
        let labels =
            Vec::from_iter(shown.iter().map(|&at| RowLabel { name: self.names[at].clone(), value: String::new() }));
        let mut figure = Figure::new("Coefficients by method", width);
        figure.legend(self.series.iter().map(|series| (Key::Dot(colour(series)), series.role.label(family))));
        let lanes = self.series.len() as f64 + 1.0;
        let panel = figure.rows(
            &labels,
            (axis, &with_link("coefficient per standard deviation", family)),
            (7.0 * lanes).max(20.0),
        );
        panel.upright(&mut figure, Pen::solid(MUTED, 1.0), 0.0);
        for (row, &column) in shown.iter().enumerate() {
            for (lane, series) in self.series.iter().enumerate() {
                let y = 0.5 - row as f64 - (lane as f64 + 1.0) / lanes;
                scaled(series, column).inspect(|estimate| estimate.draw(&mut figure, &panel, colour(series), y, false));
            }
        }
        let note = not_shown(shown.len(), self.names.len(), "column", "the largest");
        figure.note(&format!(
            "{} Methods are in the legend's order. Lines are 95% intervals, which penalised fits lack.",
            note.trim()
        ));
        figure.finish()
    }
}
