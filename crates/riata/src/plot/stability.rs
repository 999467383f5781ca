//! How often each column is selected.

use riata_core::Result;

use super::draw::{Axis, BLUE, Figure, GREY, INK, Pen, RowLabel};
use super::paths::{ALPHA, Curves};
use super::{Plot, PlotKind, PlotOptions, Plots};
use crate::Stability;
use crate::report::{count, foremost};

const MOST_ROWS: usize = 30;
const SHARE: &str = "share of half-samples that select the column";

impl Plots for Stability {
    const KINDS: &[PlotKind] = &[PlotKind::Stability, PlotKind::Path];

    fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        let (names, title) = (&self.names, format!("Stability selection on {} half-samples", self.subsamples));
        if options.kind_of::<Self>()? == PlotKind::Path {
            let across = (Axis::of_alphas(self.alphas.iter().copied()), ALPHA);
            let (values, factors, places) = (&self.frequency_path, vec![1.0; names.len()], &self.alphas);
            return Curves { title, names, values, factors, places, across, up: SHARE, rule: self.threshold }
                .plot(options);
        }
        let asked = options.named(&Vec::from_iter(names.iter()))?;
        let shown = asked.unwrap_or_else(|| foremost(names.len(), MOST_ROWS, |column| self.frequencies[column]));
        let label =
            |&at: &usize| RowLabel { name: names.get(at).into(), value: format!("{:.2}", self.frequencies[at]) };
        let mut figure = Figure::new(&title, options.width);
        let panel = figure.rows(&Vec::from_iter(shown.iter().map(label)), (Axis::between(0.0, 1.0), SHARE), 20.0);
        for (row, frequency) in shown.iter().map(|&column| self.frequencies[column]).enumerate() {
            panel.bar(&mut figure, if frequency >= self.threshold { BLUE } else { GREY }, row, frequency);
        }
        panel.upright(&mut figure, Pen::dashed(INK, 1.0), self.threshold);
        let note = options.not_shown(shown.len(), names.len(), "column", "the most frequent");
        figure.note(&format!(
            "{note}Selected at {} or more: {}.",
            self.threshold,
            count(self.selected.len(), "column")
        ));
        Ok(figure.finish())
    }
}
