//! A posterior's draws: beside the prior, and chain by chain.

use riata_core::{Draws, Method, Result};

use super::draw::{Axis, BLUE, COLOURS, Figure, Key, Pen, RED};
use super::estimates::Estimate;
use super::{Plot, PlotOptions};
use crate::Posterior;

const MOST_PANELS: usize = 8;
const BINS: usize = 40;
/// The share of the draws at each end that a histogram leaves out, as tails may be very long.
const TRIMMED: f64 = 0.002;
/// A chain is drawn as the least and the greatest draw of each of this many stretches.
const STRETCHES: usize = 125;

/// The draws, by the rows of the posterior's table.
struct Parameters {
    names: Vec<String>,
    draws: Draws,
    /// The row of the first slope, and the number of slopes.
    first: usize,
    slopes: usize,
}

impl Parameters {
    fn of(posterior: &Posterior, names: &[String]) -> Result<Self> {
        let (first, slopes) = (usize::from(posterior.has_intercept), posterior.coef.len());
        Ok(Self { names: names.to_vec(), draws: posterior.draws()?, first, slopes })
    }

    fn values(&self, row: usize) -> Vec<f64> {
        let Draws { intercept, coef, sigma, dispersion, learned, .. } = &self.draws;
        match (row.checked_sub(self.first), (row + learned.len()).checked_sub(self.names.len())) {
            (None, _) => intercept.clone(),
            (Some(slope), _) if slope < self.slopes => coef[slope..].iter().step_by(self.slopes).copied().collect(),
            (_, Some(scale)) => learned[scale].1.clone(),
            _ => sigma.clone().or(dispersion.clone()).unwrap_or_default(),
        }
    }
}

pub(super) fn priors(posterior: &Posterior, options: &PlotOptions<'_>) -> Result<Plot> {
    let table = posterior.table(0.95)?;
    let (all, deviations) = (Parameters::of(posterior, &table.names)?, posterior.deviations());
    let deviations = deviations.unwrap_or_else(|| vec![1.0; all.slopes]);
    // The intercept's prior is at the column means, and so not that of its draws.
    let names = &all.names[all.first..all.names.len() - all.draws.learned.len()];
    let estimate = |row: usize| Estimate { value: table.median[row], ends: [table.lower[row], table.upper[row]] };
    let size = |at: usize| deviations.get(at).map_or(f64::INFINITY, |sd| estimate(all.first + at).size() * sd);
    let shown = options.choose(names, MOST_PANELS, size)?;
    let (mut figure, pen) = (Figure::new("Prior and posterior densities", options.width), Pen::dashed(RED, 2.0));
    figure
        .legend([(Key::Line(Pen { opacity: 0.5, ..Pen::solid(BLUE, 10.0) }), "posterior"), (Key::Line(pen), "prior")]);
    figure.cells(shown.len(), 290.0, |figure, cell| {
        let bars = histogram(all.values(all.first + shown[cell]));
        let (low, high) = (bars[0][0], bars[bars.len() - 1][0]);
        let start = (1.25 * low - 0.25 * high).max(if shown[cell] < all.slopes { f64::NEG_INFINITY } else { 0.0 });
        let end = 1.25 * high - 0.25 * low;
        let points = Vec::from_iter((0..=120).map(|step| start + (end - start) * f64::from(step) / 120.0));
        let prior = match shown[cell] < all.slopes {
            true => posterior.priors.density(shown[cell], &points),
            false => posterior.priors.scale_density(&points),
        };
        let peak = bars.iter().map(|bar| bar[2]).fold(0.0, f64::max);
        // A horseshoe's density has no bound.
        let tallest = prior.iter().flatten().fold(peak, |tallest, &density| tallest.max(density.min(2.0 * peak)));
        let (across, up) = (Axis::about([start, end]), Axis::about([0.0, tallest]).starting_at(0.0));
        figure.heading(&names[shown[cell]]);
        let panel =
            figure.panel((across, if prior.is_some() { "" } else { "The prior is flat." }), (up, ""), 90.0, &[]);
        panel.band(figure, (BLUE, 0.5), &bars);
        panel.line(figure, pen, points.iter().zip(prior.into_iter().flatten()).map(|(&x, density)| [x, density]));
    });
    let note = options.not_shown(shown.len(), names.len(), "parameter", "the largest per standard deviation");
    figure.note(&format!("{note}Slopes are per unit. A prior along the floor is far wider than its posterior."));
    Ok(figure.finish())
}

/// The outline of a histogram of densities, as a band.
fn histogram(mut values: Vec<f64>) -> Vec<[f64; 3]> {
    values.sort_unstable_by(f64::total_cmp);
    let trimmed = (TRIMMED * values.len() as f64) as usize;
    let kept = &values[trimmed..values.len() - trimmed];
    let (low, step) = (kept[0], (kept[kept.len() - 1] - kept[0]) / BINS as f64);
    let mut counts = [0.0; BINS];
    kept.iter().for_each(|value| counts[(((value - low) / step) as usize).min(BINS - 1)] += 1.0);
    let bar = |bin: usize| {
        [bin, bin + 1].map(|edge| [low + edge as f64 * step, 0.0, counts[bin] / (step * values.len() as f64)])
    };
    (0..BINS).flat_map(bar).collect()
}

pub(super) fn traces(posterior: &Posterior, options: &PlotOptions<'_>) -> Result<Plot> {
    let (table, diagnostics) = (posterior.table(0.95)?, riata_core::Posterior::diagnostics(posterior));
    let all = Parameters::of(posterior, &table.names)?;
    let mixing = |row: usize| diagnostics.map(|diagnostics| diagnostics.mixing[row]);
    let slowness = |row: usize| mixing(row).map_or(0.0, |mixing| -mixing.ess_bulk.min(mixing.ess_tail).max(0.0));
    let shown = options.choose(&all.names, MOST_PANELS, slowness)?;
    let (chains, draws) = (all.draws.chains.min(COLOURS.len()), all.draws.draws);
    let pen = |chain: usize| Pen { opacity: 0.7, ..Pen::solid(COLOURS[chain], 0.8) };
    let mut figure = Figure::new("Draws, chain by chain", options.width);
    figure
        .legend((0..chains).map(|chain| (Key::Line(Pen::solid(COLOURS[chain], 2.0)), format!("chain {}", chain + 1))));
    figure.cells(shown.len(), 290.0, |figure, cell| {
        let (row, values) = (shown[cell], all.values(shown[cell]));
        let (values, is_learned) = (&values[..chains * draws], row + all.draws.learned.len() >= all.names.len());
        let up = if is_learned { Axis::log_about(values.iter().copied()) } else { Axis::about(values.iter().copied()) };
        let figures = mixing(row).filter(|mixing| !mixing.rhat.is_nan()).map_or_else(String::new, |mixing| {
            format!("R-hat {:.3}, effective size {:.0}", mixing.rhat, mixing.ess_bulk.min(mixing.ess_tail))
        });
        figure.heading(&all.names[row]);
        let panel = figure.panel((Axis::between(0.0, draws as f64), ""), (up, &figures), 90.0, &[]);
        values.chunks(draws).enumerate().for_each(|(chain, own)| panel.line(figure, pen(chain), extremes(own)));
    });
    let which = if diagnostics.is_some() { "those that mix worst" } else { "the first" };
    let mut note = options.not_shown(shown.len(), all.names.len(), "parameter", which);
    note.extend((chains < all.draws.chains).then(|| format!("Showing {chains} of {} chains. ", all.draws.chains)));
    note += match posterior.method {
        Method::Exact | Method::Laplace => "These draws are independent: no sampler was needed.",
        _ => "Chains that mix cover each other, with no drift.",
    };
    figure.note(&note);
    Ok(figure.finish())
}

/// A chain thinned so that no excursion is lost.
fn extremes(chain: &[f64]) -> Vec<[f64; 2]> {
    let points = Vec::from_iter(chain.iter().enumerate().map(|(draw, &value)| [draw as f64 + 1.0, value]));
    let of_stretch = |stretch: &[[f64; 2]]| {
        let by_value = |a: &&[f64; 2], b: &&[f64; 2]| a[1].total_cmp(&b[1]);
        let mut ends =
            Vec::from_iter(stretch.iter().min_by(by_value).into_iter().chain(stretch.iter().max_by(by_value)).copied());
        ends.sort_by(|a, b| a[0].total_cmp(&b[0]));
        ends
    };
    points.chunks(chain.len().div_ceil(STRETCHES)).flat_map(of_stretch).collect()
}
