//! One curve a column, along a path. A few are named, more are grey, and a band holds the rest.

use riata_core::{Coefficients, LarsMethod, Names, Result};

use super::draw::{Axis, COLOURS, FAINT, Figure, GREY, MUTED, Pen};
use super::estimates::with_link;
use super::{Plot, PlotKind, PlotOptions, Plots};
use crate::report::{count, foremost, penalty_name, spaced};
use crate::{Lars, Path};

const MOST_NAMED: usize = 12;
const MOST_CURVES: usize = 80;
const MOST_STEPS: usize = 200;
pub(super) const ALPHA: &str = "alpha (the penalty weakens to the right)";

pub(super) struct Curves<'a> {
    pub title: String,
    pub names: &'a Names,
    pub values: &'a Coefficients,
    /// What multiplies each column's values.
    pub factors: Vec<f64>,
    /// Where each step stands.
    pub places: &'a [f64],
    pub across: (Axis, &'a str),
    pub up: &'a str,
    /// A value to draw a line at.
    pub rule: f64,
}

impl Curves<'_> {
    fn entries(&self, step: usize) -> impl Iterator<Item = (usize, f64)> {
        let Coefficients { starts, columns, values, .. } = self.values;
        let entries = starts[step]..starts[step + 1];
        entries.map(|at| (columns[at] as usize, values[at] * self.factors[columns[at] as usize]))
    }

    pub fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        let (steps, width) = (spaced(self.places.len(), MOST_STEPS), self.values.width);
        // The area under a curve favours columns that enter early over those that only swell at the end.
        let mut areas = vec![0.0; width];
        steps.iter().flat_map(|&step| self.entries(step)).for_each(|(column, value)| areas[column] += value.abs());
        let mut ranked = foremost(width, MOST_CURVES, |column| areas[column]);
        ranked.retain(|&column| areas[column] > 0.0);
        let asked = options.named(&Vec::from_iter(self.names.iter()))?;
        let named = asked.unwrap_or_else(|| ranked.iter().copied().take(MOST_NAMED).collect());
        let drawn = Vec::from_iter(named.iter().chain(ranked.iter().filter(|at| !named.contains(at))).copied());

        let mut slots = vec![None; width];
        drawn.iter().enumerate().for_each(|(slot, &column)| slots[column] = Some(slot));
        let flat = Vec::from_iter(steps.iter().map(|&step| [self.places[step], 0.0]));
        let mut rest = Vec::from_iter(flat.iter().map(|&[x, _]| [x, 0.0, 0.0]));
        let mut curves = vec![flat; drawn.len()];
        for (at, &step) in steps.iter().enumerate() {
            for (column, value) in self.entries(step) {
                match slots[column] {
                    Some(slot) => curves[slot][at][1] = value,
                    None => rest[at] = [rest[at][0], rest[at][1].min(value), rest[at][2].max(value)],
                }
            }
        }

        let heights = curves.iter().flatten().map(|point| point[1]).chain(rest.iter().flat_map(|at| [at[1], at[2]]));
        let up = (Axis::about(heights.chain([0.0, self.rule])), self.up);
        let names = Vec::from_iter(named.iter().map(|&column| self.names.get(column).into_owned()));
        let mut figure = Figure::new(&self.title, options.width);
        let panel = figure.panel(self.across, up, (17.0 * names.len() as f64).max(300.0), &names);
        panel.band(&mut figure, (FAINT, 1.0), &rest);
        curves[named.len()..].iter().for_each(|curve| panel.line(&mut figure, Pen::solid(GREY, 0.8), curve.clone()));
        panel.level(&mut figure, Pen { is_dashed: self.rule != 0.0, ..Pen::solid(MUTED, 1.0) }, self.rule);
        let mut ends = Vec::new();
        for (slot, (name, curve)) in names.iter().zip(&curves).enumerate().rev() {
            let pen =
                Pen { is_dashed: slot / COLOURS.len() % 2 == 1, ..Pen::solid(COLOURS[slot % COLOURS.len()], 2.0) };
            panel.line(&mut figure, pen, curve.clone());
            if let [only] = curve[..] {
                panel.dot(&mut figure, pen.colour, only, false);
            }
            ends.extend(curve.last().map(|&end| (name.as_str(), pen, end)));
        }
        figure.name_ends(&panel, &ends);

        let moving = areas.iter().filter(|&&area| area > 0.0).count();
        let mut note = String::new();
        note.extend(
            (drawn.len() > named.len())
                .then(|| format!("Grey: {}. ", count(drawn.len() - named.len(), "other column"))),
        );
        note.extend((moving > drawn.len()).then(|| format!("The pale band holds {} more. ", moving - drawn.len())));
        note.extend((moving < width).then(|| format!("Zero throughout: {}.", count(width - moving, "column"))));
        figure.note(&note);
        Ok(figure.finish())
    }
}

impl Plots for Path {
    const KINDS: &[PlotKind] = &[PlotKind::Path];

    fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        options.kind_of::<Self>()?;
        let curves = Curves {
            title: format!("{} path", penalty_name(self.l1_ratio)),
            names: &self.names,
            values: &self.coefs,
            factors: self.deviations.iter().map(|&deviation| options.factor(deviation)).collect(),
            places: &self.alphas,
            across: (Axis::of_alphas(self.alphas.iter().copied()), ALPHA),
            up: &with_link(options.units(), self.subject.family),
            rule: 0.0,
        };
        curves.plot(options)
    }
}

impl Plots for Lars {
    const KINDS: &[PlotKind] = &[PlotKind::Path];

    fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        options.kind_of::<Self>()?;
        // Coefficients are linear in this distance between knots, as in alpha, but the knots spread out along it.
        let (mut travelled, mut last) = (0.0, vec![0.0; self.coefs.width]);
        let advance = |knot: usize| {
            let next = self.coefs.row(knot);
            let moves = next.iter().zip(&last).zip(&self.deviations).map(|((new, old), sd)| (new - old).abs() * sd);
            (travelled, last) = (travelled + moves.sum::<f64>(), next);
            travelled
        };
        let places = Vec::from_iter((0..self.alphas.len()).map(advance));
        let curves = Curves {
            title: if self.method == LarsMethod::Lasso { "Exact lasso path" } else { "Least angle regression" }.into(),
            names: &self.names,
            values: &self.coefs,
            factors: self.deviations.iter().map(|&deviation| options.factor(deviation)).collect(),
            places: &places,
            across: (Axis::about(places.iter().copied()), "distance that the coefficients have moved, per sd"),
            up: options.units(),
            rule: 0.0,
        };
        curves.plot(options)
    }
}
