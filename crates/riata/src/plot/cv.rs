//! The held-out loss along a path.

use riata_core::{Curve, Result};

use super::draw::{Axis, COLOURS, Figure, INK, Key, Pen, brief};
use super::paths::ALPHA;
use super::{Plot, PlotKind, PlotOptions, Plots};
use crate::report::{count, penalty_name, spaced};
use crate::{Cv, Fit};

const MOST_POINTS: usize = 400;
/// Losses that span more than this ratio get a logarithmic axis, on which their least still shows.
const WIDE_RATIO: f64 = 30.0;

/// Each alpha with its loss, and that less and plus its standard error. An infinite loss is a gap.
fn points(curve: &Curve) -> impl Iterator<Item = [f64; 4]> {
    spaced(curve.alphas.len(), MOST_POINTS).into_iter().map(|at| {
        let (loss, error) = (Some(curve.mean_loss[at]).filter(|loss| loss.is_finite()), curve.se_loss[at]);
        let loss = loss.unwrap_or(f64::NAN);
        [curve.alphas[at], loss, loss - error, loss + error]
    })
}

impl Plots for Cv {
    const KINDS: &[PlotKind] = &[PlotKind::Cv, PlotKind::Coefficients, PlotKind::Residuals, PlotKind::Calibration];

    /// All kinds but the first describe the best fit.
    fn plot(&self, options: &PlotOptions<'_>) -> Result<Plot> {
        if options.kind_of::<Self>()? != PlotKind::Cv {
            return self.best().plot(options);
        }
        let (curves, winner) = (self.curves(), self.curve());
        let losses = Vec::from_iter(curves.iter().flat_map(points).map(|point| point[1]));
        let (least, most) = losses.iter().fold((f64::NAN, f64::NAN), |(low, high), &at| (low.min(at), high.max(at)));
        let band = Vec::from_iter(points(winner).map(|[alpha, _, low, high]| [alpha, low, high]));
        let heights = losses.iter().copied().chain(band.iter().flat_map(|span| [span[1], span[2]]));
        let up = if least > 0.0 && most > WIDE_RATIO * least { Axis::log_about(heights) } else { Axis::about(heights) };
        let across = Axis::of_alphas(curves.iter().flat_map(|curve| curve.alphas.iter().copied()));

        let mut figure = Figure::new(&format!("{}: cross-validation", penalty_name(winner.l1_ratio)), options.width);
        let pen = |at: usize| Pen {
            is_dashed: at / COLOURS.len() % 2 == 1,
            ..Pen::solid(COLOURS[at % COLOURS.len()], if std::ptr::eq(&curves[at], winner) { 2.5 } else { 1.3 })
        };
        let choice = |name: &str, fit: &Fit| {
            let kept = count(fit.coef.iter().filter(|&&coef| coef != 0.0).count(), "column");
            format!("{name}: alpha {}, {kept}", brief(fit.alpha))
        };
        let choices = [(Pen::solid(INK, 1.0), "best", self.best()), (Pen::dashed(INK, 1.0), "one_se", self.one_se())];
        figure.legend(choices.map(|(pen, name, fit)| (Key::Line(pen), choice(name, fit))));
        if curves.len() > 1 {
            let key = |(at, curve): (usize, &Curve)| (Key::Line(pen(at)), format!("l1_ratio {}", curve.l1_ratio));
            figure.legend(curves.iter().enumerate().map(key));
        }
        let panel = figure.panel((across, ALPHA), (up, &self.loss_heading()), 260.0, &[]);
        for (at, curve) in curves.iter().enumerate() {
            if std::ptr::eq(curve, winner) {
                panel.band(&mut figure, (pen(at).colour, 0.18), &band);
            }
            panel.line(&mut figure, pen(at), points(curve).map(|[alpha, loss, ..]| [alpha, loss]));
        }
        choices.iter().for_each(|(pen, _, fit)| panel.upright(&mut figure, *pen, fit.alpha));
        panel.dot(&mut figure, INK, [winner.alpha_min(), winner.mean_loss[winner.index_min]], false);
        figure.note("The band is one standard error either way.");
        Ok(figure.finish())
    }
}
