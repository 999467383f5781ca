//! Slice sampling of one number, with stepping out (Neal 2003). It needs no tuning, and all its loops are bounded.

use rand::RngExt;
use rand_distr::Exp1;

use crate::prior::ScalePrior;
use crate::sampling::Random;

const MOST_WIDTHS: usize = 24;
const MOST_CONTRACTIONS: usize = 60;
/// Mirror images alone would never change how far out a number is.
const PLAIN_SHARE: f64 = 0.1;

/// A step from zero that leaves `log_density` invariant. NaN counts as no density.
pub(super) fn step(width: f64, random: &mut Random, mut log_density: impl FnMut(f64) -> f64) -> f64 {
    let level = log_density(0.0) - random.sample::<f64, _>(Exp1);
    let mut low = -width * random.random::<f64>();
    let mut high = low + width;
    let leftward = random.random_range(0..MOST_WIDTHS);
    for (end, stride, most) in [(&mut low, -width, leftward), (&mut high, width, MOST_WIDTHS - 1 - leftward)] {
        let mut taken = 0;
        while taken < most && log_density(*end) > level {
            (*end, taken) = (*end + stride, taken + 1);
        }
    }
    for _ in 0..MOST_CONTRACTIONS {
        let step = low + (high - low) * random.random::<f64>();
        if log_density(step) > level {
            return step;
        }
        *(if step < 0.0 { &mut low } else { &mut high }) = step;
    }
    0.0
}

/// As [`step`], but mostly to the other side of the slice, which doubles the pace of a number that others hold back.
///
/// The mirror is the middle of the first points outside the slice on a grid. The mirror image finds the same points.
pub(super) fn overrelaxed(width: f64, random: &mut Random, mut log_density: impl FnMut(f64) -> f64) -> f64 {
    if random.random::<f64>() < PLAIN_SHARE {
        return step(width, random, log_density);
    }
    let (level, stride) = (log_density(0.0) - random.sample::<f64, _>(Exp1), width / 8.0);
    let low = -stride * random.random::<f64>();
    let (mut ends, mut taken) = ([low, low + stride], 0);
    for (end, stride) in ends.iter_mut().zip([-stride, stride]) {
        while taken < MOST_WIDTHS && log_density(*end) > level {
            (*end, taken) = (*end + stride, taken + 1);
        }
    }
    let image = ends[0] + ends[1];
    if taken < MOST_WIDTHS && log_density(image) > level { image } else { 0.0 }
}

/// The same for a factor on a positive number; `log_density` takes the factor, and is a density of its logarithm.
pub(super) fn factor(width: f64, random: &mut Random, mut log_density: impl FnMut(f64) -> f64) -> f64 {
    step(width, random, |step| log_density(step.exp())).exp()
}

/// The log density of `ln value`, where an inverse gamma describes the square of `value`.
pub(super) fn of_logarithm(prior: ScalePrior, value: f64) -> f64 {
    prior.log_density(value, 2.0).value + value.ln()
}
