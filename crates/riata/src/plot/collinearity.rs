//! Variance inflation, and the correlations behind it.

use riata_core::{Error, Result};

use super::draw::{Axis, BLUE, Figure, INK, Key, Pen, RED, RowLabel, brief};
use super::{Plot, PlotData, PlotKind, PlotOptions, Plots};
use crate::Vif;
use crate::report::foremost;
use crate::verbs::INFLATED;

const MOST_ROWS: usize = 30;
const MOST_CORRELATED: usize = 20;
/// Where more columns are infinitely inflated than fit, the closest pairs are sought among this many.
const MOST_CANDIDATES: usize = 1000;
/// The colours of the correlations −1 and +1, on which black text can still be read.
const POLES: [[f64; 3]; 2] = [[67.0, 147.0, 205.0], [235.0, 120.0, 40.0]];

impl Plots for Vif {
    const KINDS: &[PlotKind] = &[PlotKind::Vif, PlotKind::Correlations];

    fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        if options.kind_of::<Self>()? == PlotKind::Vif { self.bars(options) } else { self.correlations(options) }
    }
}

impl Vif {
    fn bars(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        let (terms, vif) = (&self.terms, |term: usize| self.terms[term].adjusted);
        let asked = options.named(&Vec::from_iter(terms.iter().map(|term| &term.name)))?;
        let shown = asked.unwrap_or_else(|| foremost(terms.len(), MOST_ROWS, vif));
        let label = |&term: &usize| RowLabel { name: terms[term].name.clone(), value: brief(vif(term)) };
        let is_exact = shown.iter().any(|&term| vif(term).is_infinite());
        // An infinite bar must be clearly the longest.
        let ends = shown.iter().map(|&term| vif(term).powf(if is_exact { 1.25 } else { 1.0 }));
        let axis = Axis::log_about(ends.chain([1.0, 2.0 * INFLATED])).starting_at(1.0);
        let units =
            if terms.iter().any(|term| term.df > 1) { "VIF, or GVIF^(1/df) for several columns" } else { "VIF" };
        let mut figure = Figure::new("Variance inflation", options.width);
        let panel = figure.rows(&Vec::from_iter(shown.iter().map(label)), (axis, units), 20.0);
        for (row, &term) in shown.iter().enumerate() {
            panel.bar(&mut figure, if vif(term) > INFLATED { RED } else { BLUE }, row, vif(term));
        }
        panel.upright(&mut figure, Pen::dashed(INK, 1.0), INFLATED);
        let note = options.not_shown(shown.len(), terms.len(), "term", "the most inflated");
        let exact = if is_exact { "∞ is a term in an exact dependency." } else { "" };
        figure.note(&format!("{note}The dashed line is at {INFLATED}. {exact}"));
        Ok(figure.finish())
    }

    fn correlations(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        let given = if let Some(PlotData::Model(model)) = options.data { Some(model) } else { None };
        let model = given.or(self.model.as_ref()).map(|model| model.columns().core);
        let model = model.filter(|model| model.design().names().iter().eq(self.names.iter())).ok_or_else(|| {
            Error::Model("correlations need the rows behind these VIFs; give their model as `data`".into())
        })?;
        let mut figure = Figure::new("Correlations", options.width);
        let (names, room) = (self.names.to_vec(), figure.most_in_matrix());
        let asked = options.named(&names)?;
        if let Some(count) = asked.as_ref().map(Vec::len).filter(|&count| count > room) {
            return Err(Error::Model(format!(
                "{count} columns do not fit, but {room} do; name fewer, or raise `width`"
            )));
        }
        let (most, exact) = (room.min(MOST_CORRELATED), self.columns.iter().filter(|vif| vif.is_infinite()).count());
        let pool = exact.clamp(most, MOST_CANDIDATES);
        let columns = asked.clone().unwrap_or_else(|| foremost(names.len(), pool, |column| self.columns[column]));
        let (all, size) = (model.correlations(&columns)?, columns.len());
        let closeness = |a: usize, b: usize| all[a * size + b].abs().max(0.0);
        let order = if asked.is_some() { (0..size).collect() } else { chained(size, most, closeness) };

        figure.legend(
            [("#4393cd", "−1"), ("#eeeeee", "0"), ("#eb7828", "+1")]
                .map(|(c, word)| (Key::Line(Pen::solid(c, 10.0)), word)),
        );
        figure.matrix(&Vec::from_iter(order.iter().map(|&at| names[columns[at]].clone())), |row, column| {
            let value = all[order[row] * size + order[column]];
            let word =
                if value.is_nan() { "?".into() } else { format!("{:.2}", (100.0 * value).round() / 100.0 + 0.0) };
            (colour(value), word.replace('-', "−"))
        });
        let which = if size > most {
            format!("the closest pairs among {size} that are exactly dependent")
        } else {
            "the most inflated".into()
        };
        let mut note = options.not_shown(order.len(), names.len(), "column", &which);
        note.extend(order.iter().any(|&at| all[at * size + at].is_nan()).then_some("A constant column has none."));
        figure.note(&note);
        Ok(figure.finish())
    }
}

/// The `most` of `size` columns that are closest to another, each followed by its closest among the rest.
fn chained(size: usize, most: usize, closeness: impl Fn(usize, usize) -> f64) -> Vec<usize> {
    let nearest =
        |own: usize| (0..size).filter(|&other| other != own).map(|other| closeness(own, other)).fold(0.0, f64::max);
    let mut order = foremost(size, most, nearest);
    for at in 1..order.len() {
        let next = foremost(order.len() - at, 1, |later| closeness(order[at - 1], order[at + later]))[0];
        order[at..=at + next].rotate_right(1);
    }
    order
}

fn colour(correlation: f64) -> String {
    if correlation.is_nan() {
        return "white".into();
    }
    let [red, green, blue] =
        POLES[usize::from(correlation > 0.0)].map(|pole| (238.0 + (pole - 238.0) * correlation.abs()) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
