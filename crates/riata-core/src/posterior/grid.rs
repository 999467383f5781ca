//! The integral, moments and quantiles of a density of `x = ln(σ/σ₀)`.
//!
//! The trapezoid rule converges geometrically on smooth densities (Trefethen and Weideman 2014). Spacing its nodes as
//! `sinh` lets one grid serve a narrow peak and a tail that falls as a power of σ.

use crate::Result;
use crate::error::ensure;

/// The density is evaluated within this distance of zero. Beyond, it is a power of σ and its logarithm a line.
pub(super) const REACH: f64 = 40.0;
/// The density is negligible once its logarithm has fallen this far.
const FALL: f64 = 32.0;
/// The nodes are about evenly spaced within this many widths of the mode.
const EVEN: f64 = 4.0;
/// The widest spacing at the mode. Functions of σ that are averaged over the nodes need it, if the density does not.
const WIDEST: f64 = 0.2;
pub(super) const MOST_NODES: usize = 1 << 16;
/// Cells of the distribution function for each node.
const CELLS: usize = 16;

/// Where nodes lie: node `i` is at `mode + EVEN·width·sinh((first + i)·step/EVEN)`.
#[derive(Clone, Copy)]
pub(super) struct Spacing {
    pub mode: f64,
    pub width: f64,
    pub step: f64,
    pub first: f64,
}

impl Spacing {
    /// The position of a node, which may lie between two, and the distance there from one node to the next.
    fn at(&self, node: f64) -> (f64, f64) {
        let angle = (self.first + node) * self.step / EVEN;
        (self.mode + EVEN * self.width * angle.sinh(), self.width * self.step * angle.cosh())
    }

    /// The inverse of `at`, counted from the mode.
    fn steps_to(&self, x: f64) -> f64 {
        ((x - self.mode) / (EVEN * self.width)).asinh() * EVEN / self.step
    }
}

pub(super) struct Grid {
    spacing: Spacing,
    /// Each node's `x`, and the log of its share of the integral.
    pub nodes: Vec<(f64, f64)>,
    pub log_integral: f64,
}

type LogDensity<'a> = &'a dyn Fn(f64) -> f64;

fn extended(log_density: LogDensity<'_>, x: f64) -> f64 {
    let edge = x.clamp(-REACH, REACH);
    let value = log_density(edge);
    let beyond = if edge == x { 0.0 } else { (x - edge).abs() * (value - log_density(edge - edge.signum())) };
    if (value + beyond).is_nan() { f64::NEG_INFINITY } else { value + beyond }
}

/// `ln Σ exp(values)`
pub(super) fn log_sum(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + values.map(|value| (value - largest).exp()).sum::<f64>().ln()
}

/// The local maxima within reach, the highest first, as positions and values. Prior and data in conflict make several.
pub(super) fn peaks(function: LogDensity<'_>) -> Vec<(f64, f64)> {
    const STRIDE: f64 = 0.5;
    let position = |index: usize| index as f64 * STRIDE - REACH;
    let values: Vec<f64> = (0..=(2.0 * REACH / STRIDE) as usize).map(|i| extended(function, position(i))).collect();
    let value = |index: usize| values.get(index).copied().unwrap_or(f64::NEG_INFINITY);
    let is_peak = |&index: &usize| value(index) > value(index.wrapping_sub(1)) && value(index) >= value(index + 1);
    let climb = |index: usize| {
        let (mut best, mut stride) = ((position(index), values[index]), STRIDE);
        while stride > 1e-9 {
            stride *= 0.5;
            for x in [best.0 - stride, best.0 + stride].map(|x| x.clamp(-REACH, REACH)) {
                let value = function(x);
                best = if value > best.1 { (x, value) } else { best };
            }
        }
        best
    };
    let mut peaks: Vec<(f64, f64)> = (0..values.len()).filter(is_peak).map(climb).collect();
    peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
    peaks
}

/// About one standard deviation of a peak, and at most one.
fn width(log_density: LogDensity<'_>, (x, top): (f64, f64)) -> f64 {
    let fall = |distance: f64| top - extended(log_density, x - distance).min(extended(log_density, x + distance));
    let mut distance = 1.0;
    while fall(distance) > 2.0 && distance > 1e-9 {
        distance *= 0.5;
    }
    distance * (0.5 / fall(distance).max(0.125)).sqrt().min(distance.recip())
}

impl Grid {
    /// A grid that also serves for the moments of σ up to the given `order`, which must exist.
    pub fn new(log_density: LogDensity<'_>, peaks: &[(f64, f64)], order: f64) -> Result<Self> {
        let failure = "the integral over σ did not converge; give `sigma` a value, or a prior with lighter tails";
        ensure!(!peaks.is_empty(), Convergence, "{failure}");
        let (mode, top) = peaks[0];
        let tilted = |x: f64, value: f64| value + order * (x - mode).max(0.0);
        let mut spacing = Spacing { mode, width: width(log_density, peaks[0]), step: 0.0, first: 0.0 };
        spacing.step = (WIDEST / spacing.width).min(0.5);
        let (mut low, mut high) = (mode, mode);
        for &(x, value) in peaks[1..].iter().filter(|&&(x, value)| tilted(x, value) > top - FALL) {
            let apart = spacing.at(spacing.steps_to(x)).1;
            spacing.step *= (width(log_density, (x, value)) / apart).min(1.0);
            (low, high) = (low.min(x), high.max(x));
        }
        loop {
            let node = |index: f64| {
                let (x, apart) = spacing.at(index);
                (x, extended(log_density, x) + apart.ln())
            };
            let floor = node(0.0).1 - FALL;
            let walk = |direction: f64, least: f64| {
                let steps = (1..=MOST_NODES).map(move |steps| (steps as f64, node(direction * steps as f64)));
                steps
                    .take_while(move |&(steps, (x, value))| steps <= least || tilted(x, value) > floor)
                    .map(|node| node.1)
            };
            let mut nodes: Vec<(f64, f64)> = walk(-1.0, 1.0 - spacing.steps_to(low)).collect();
            let first = -(nodes.len() as f64);
            nodes.reverse();
            nodes.extend([node(0.0)].into_iter().chain(walk(1.0, 1.0 + spacing.steps_to(high))));
            let log_integral = log_sum(nodes.iter().map(|node| node.1));
            ensure!(nodes.len() < MOST_NODES && log_integral.is_finite(), Convergence, "{failure}");
            // Halving the step squares the error. A log density in the billions is itself less exact than that.
            let tolerance = 1e-6 + 1e-14 * top.abs();
            if unevenness(&nodes.iter().map(|&(x, value)| value + order * x).collect::<Vec<_>>()) < tolerance
                && unevenness(&nodes.iter().map(|node| node.1).collect::<Vec<_>>()) < tolerance
            {
                nodes.iter_mut().for_each(|node| node.1 -= log_integral);
                return Ok(Self { spacing: Spacing { first, ..spacing }, nodes, log_integral });
            }
            spacing.step *= 0.5;
        }
    }

    /// The mean of `exp(order·x)`.
    pub fn moment(&self, order: f64) -> f64 {
        self.nodes.iter().map(|(x, log_share)| (log_share + order * x).exp()).sum()
    }

    /// The distribution function, by Simpson's rule between the nodes.
    pub fn tabulate(&self, log_density: LogDensity<'_>) -> Quantiles {
        let spacing = self.spacing;
        let height = |half_cell: usize| {
            let (x, apart) = spacing.at(half_cell as f64 / (2 * CELLS) as f64);
            (extended(log_density, x) - self.log_integral).exp() * apart
        };
        let heights: Vec<f64> = (0..=2 * CELLS * (self.nodes.len() - 1)).map(height).collect();
        let mut below = vec![0.0];
        for cell in heights.windows(3).step_by(2) {
            below.push(below[below.len() - 1] + (cell[0] + 4.0 * cell[1] + cell[2]) / 6.0);
        }
        Quantiles { spacing, heights, below }
    }
}

/// How far the sum over every second node is from half the sum over all, as a share of that; given their logarithms.
pub(super) fn unevenness(log_terms: &[f64]) -> f64 {
    (2.0 * (log_sum(log_terms.iter().copied().step_by(2)) - log_sum(log_terms.iter().copied())).exp() - 1.0).abs()
}

pub(super) struct Quantiles {
    pub spacing: Spacing,
    /// The density at the ends and the middle of each cell.
    pub heights: Vec<f64>,
    /// The mass below each cell, and last the whole.
    pub below: Vec<f64>,
}

impl Quantiles {
    pub fn at(&self, probability: f64) -> f64 {
        let cells = self.below.len() - 1;
        let wanted = probability * self.below[cells];
        let cell = self.below[..cells].partition_point(|&below| below <= wanted).max(1) - 1;
        let ([start, middle, end], wanted) = ([0, 1, 2].map(|k| self.heights[2 * cell + k]), wanted - self.below[cell]);
        let (slope, bend) = (4.0 * middle - 3.0 * start - end, 2.0 * (start + end) - 4.0 * middle);
        let mut share = 0.5;
        for _ in 0..4 {
            let mass = share * (start + share * (slope / 2.0 + share * bend / 3.0));
            let density = (start + share * (slope + share * bend)).max(f64::MIN_POSITIVE);
            share = (share + (wanted - mass) / density).clamp(0.0, 1.0);
        }
        self.spacing.at((cell as f64 + share) / CELLS as f64).0
    }
}
