//! A rectangle with two axes, and the marks inside it.

use std::collections::BTreeMap;
use std::fmt::Write;

use svg::node::element::Path;

use super::{Axis, Figure};

/// Up to this many points are drawn one by one; more are gathered into cells.
const MOST_POINTS: usize = 2000;
/// The side of such a cell, in pixels.
const CELL: f64 = 4.0;

/// How a line is drawn.
#[derive(Clone, Copy)]
pub(crate) struct Pen {
    pub colour: &'static str,
    pub width: f64,
    pub is_dashed: bool,
    pub opacity: f64,
}

impl Pen {
    pub const fn solid(colour: &'static str, width: f64) -> Self {
        Self { colour, width, is_dashed: false, opacity: 1.0 }
    }

    pub const fn dashed(colour: &'static str, width: f64) -> Self {
        Self { is_dashed: true, ..Self::solid(colour, width) }
    }

    /// A line through some pixels. It breaks at NaN, and a point on its own is a dot.
    pub(super) fn through(self, pixels: impl IntoIterator<Item = [f64; 2]>) -> Path {
        self.along(outline(pixels))
    }

    fn along(self, outline: String) -> Path {
        let mut path = Path::new().set("d", outline).set("fill", "none");
        path = path.set("stroke", self.colour).set("stroke-width", self.width);
        if self.is_dashed {
            path = path.set("stroke-dasharray", "4 5");
        }
        if self.opacity < 1.0 { path.set("opacity", self.opacity) } else { path }
    }
}

pub(super) fn tenths(pixel: f64) -> f64 {
    (10.0 * pixel).round() / 10.0
}

fn outline(pixels: impl IntoIterator<Item = [f64; 2]>) -> String {
    let (pixels, mut text) = (Vec::from_iter(pixels.into_iter().map(|pixel| pixel.map(tenths))), String::new());
    for run in pixels.split(|[x, y]| (x + y).is_nan()) {
        for (at, [x, y]) in run.iter().enumerate() {
            let is_level = at > 0 && run[at - 1][1] == *y && run.get(at + 1).is_some_and(|next| next[1] == *y);
            if !is_level {
                let _ = write!(text, "{}{x} {y}", if at == 0 { 'M' } else { ' ' });
            }
        }
        text.extend((run.len() == 1).then_some("h0"));
    }
    text
}

/// Where values are drawn.
#[derive(Clone, Copy)]
pub(crate) struct Panel {
    pub(super) left: f64,
    pub(super) top: f64,
    pub(super) width: f64,
    pub(super) height: f64,
    pub(super) x: Axis,
    pub(super) y: Axis,
}

impl Panel {
    pub(super) fn pixel(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.left + self.x.share(x) * self.width, self.top + (1.0 - self.y.share(y)) * self.height]
    }

    pub fn line(&self, figure: &mut Figure, pen: Pen, points: impl IntoIterator<Item = [f64; 2]>) {
        figure.add(pen.through(points.into_iter().map(|point| self.pixel(point))));
    }

    /// A line from the bottom to the top.
    pub fn upright(&self, figure: &mut Figure, pen: Pen, x: f64) {
        self.line(figure, pen, [[x, f64::NEG_INFINITY], [x, f64::INFINITY]]);
    }

    /// A line from side to side.
    pub fn level(&self, figure: &mut Figure, pen: Pen, y: f64) {
        self.line(figure, pen, [[f64::NEG_INFINITY, y], [f64::INFINITY, y]]);
    }

    /// The area between a lower and an upper value at each `x`.
    pub fn band(&self, figure: &mut Figure, (colour, opacity): (&str, f64), spans: &[[f64; 3]]) {
        let known = || spans.iter().filter(|span| !span.iter().any(|value| value.is_nan()));
        let edge = known().map(|&[x, low, _]| [x, low]).chain(known().rev().map(|&[x, _, high]| [x, high]));
        let path = Path::new().set("d", outline(edge.map(|point| self.pixel(point))));
        figure.add(path.set("fill", colour).set("opacity", opacity));
    }

    /// A bar from the left side, in a panel of rows.
    pub fn bar(&self, figure: &mut Figure, colour: &str, row: usize, value: f64) {
        let y = -(row as f64);
        self.band(figure, (colour, 1.0), &[f64::NEG_INFINITY, value].map(|x| [x, y - 0.3, y + 0.3]));
    }

    /// A dot or, for an infinite `x`, an arrowhead at that side.
    pub fn dot(&self, figure: &mut Figure, colour: &'static str, point: [f64; 2], is_hollow: bool) {
        let [x, y] = self.pixel(point);
        if point[0].is_infinite() {
            let back = x - 7f64.copysign(point[0]);
            return figure.add(Pen::solid(colour, 2.0).through([[back, y - 4.0], [x, y], [back, y + 4.0]]));
        }
        figure.add(Pen::solid(colour, 7.0).through([[x, y]]));
        if is_hollow {
            figure.add(Pen::solid("white", 4.0).through([[x, y]]));
        }
    }

    /// The finite points of a cloud. A large one is shaded by its density, which keeps every outlier and a small file.
    pub fn scatter(&self, figure: &mut Figure, colour: &'static str, points: impl Iterator<Item = [f64; 2]>) {
        let pixels = Vec::from_iter(points.filter(|[x, y]| x.is_finite() && y.is_finite()).map(|at| self.pixel(at)));
        let side = if pixels.len() > MOST_POINTS { CELL } else { 1.0 };
        let mut counts: BTreeMap<[i32; 2], u32> = BTreeMap::new();
        pixels.iter().for_each(|pixel| *counts.entry(pixel.map(|at| (at / side).round() as i32)).or_default() += 1);
        let fullest = f64::from(counts.values().copied().max().unwrap_or(1).max(8));
        let mut shades = [const { String::new() }; 5];
        for ([x, y], count) in counts {
            let shade = (f64::from(count).ln() / fullest.ln() * 4.0).round() as usize;
            let _ = write!(shades[shade], "M{} {}h0", f64::from(x) * side, f64::from(y) * side);
        }
        let opacities = if side == CELL { [0.3, 0.45, 0.6, 0.8, 1.0] } else { [0.55, 0.7, 0.8, 0.9, 1.0] };
        for (outline, opacity) in shades.into_iter().zip(opacities).filter(|(outline, _)| !outline.is_empty()) {
            figure.add(Pen { opacity, ..Pen::solid(colour, 4.0) }.along(outline));
        }
    }
}
