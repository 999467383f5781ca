//! How heavy the tail of importance ratios is: the shape `k` of a generalised Pareto distribution fitted to the largest
//! (Vehtari, Simpson, Gelman, Yao and Gabry 2024). Ratios have a mean below `k` = 1, and a variance below 1/2.

/// Ratios whose logarithms lie this close together differ by rounding.
const EQUAL: f64 = 1e-6;

/// Above this `k` no practical number of draws gives a reliable average.
pub(super) const LARGEST_K: f64 = 0.7;
/// No shape can be fitted to fewer ratios.
const SHORTEST_TAIL: usize = 5;

/// Replaces the largest ratios by the quantiles of a distribution fitted to them, and returns its shape: minus infinity
/// if they are all equal, and infinity if they are too few. `efficiency` is the draws' effective share.
pub(super) fn smooth(log_ratios: &mut [f64], efficiency: f64) -> f64 {
    let count = log_ratios.len() as f64;
    let length = (0.2 * count).min(3.0 * (count / efficiency).sqrt()).ceil() as usize;
    if length < SHORTEST_TAIL {
        return f64::INFINITY;
    }
    let threshold = *log_ratios.to_vec().select_nth_unstable_by(length, |a, b| b.total_cmp(a)).1;
    let mut tail: Vec<&mut f64> = log_ratios.iter_mut().filter(|ratio| **ratio > threshold).collect();
    tail.sort_by(|a, b| a.total_cmp(b));
    let (largest, length) = (tail.last().map_or(threshold, |ratio| **ratio), tail.len() as f64);
    if largest - threshold < EQUAL {
        return f64::NEG_INFINITY;
    }
    let least = (threshold - largest).exp();
    let (shape, scale) = fitted(&Vec::from_iter(tail.iter().map(|ratio| (**ratio - largest).exp() - least)));
    // Ten imagined ratios of shape 1/2 steady a short tail.
    let shape = (length * shape + 5.0) / (length + 10.0);
    // It is NaN where a few ratios are so large that the others underflow.
    if shape.is_nan() || tail.len() < SHORTEST_TAIL {
        return f64::INFINITY;
    }
    for (rank, ratio) in tail.into_iter().enumerate() {
        let excess = scale * (-shape * (-(rank as f64 + 0.5) / length).ln_1p()).exp_m1() / shape;
        *ratio = largest + (least + excess).ln().min(0.0);
    }
    shape
}

/// Zhang and Stephens's (2009) shape and scale from ascending excesses: `b = −k/scale` is averaged under its likelihood.
fn fitted(excesses: &[f64]) -> (f64, f64) {
    let count = excesses.len() as f64;
    let shape = |b: f64| excesses.iter().map(|x| (-b * x).ln_1p()).sum::<f64>() / count;
    let (quartile, largest) = (excesses[((count / 4.0 + 0.5) as usize).max(1) - 1], excesses[excesses.len() - 1]);
    let points = 30 + count.sqrt() as usize;
    let point = |index: usize| {
        let b = largest.recip() + (1.0 - (points as f64 / (index as f64 + 0.5)).sqrt()) / (3.0 * quartile);
        let k = shape(b);
        (b, count * ((-b / k).ln() - k - 1.0))
    };
    let profile: Vec<(f64, f64)> = (0..points).map(point).collect();
    let best = profile.iter().fold(f64::NEG_INFINITY, |best, point| best.max(point.1));
    let weight = |point: &(f64, f64)| (point.1 - best).exp();
    let b = profile.iter().map(|point| point.0 * weight(point)).sum::<f64>() / profile.iter().map(weight).sum::<f64>();
    let k = shape(b);
    (k, -k / b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shape_of_pareto_quantiles_is_recovered() {
        for shape in [-0.5, 0.2, 0.5, 1.2] {
            let quantile = |index: u32| ((f64::from(index) + 0.5) / 1e6).powf(-shape) / shape - shape.recip();
            let found = smooth(&mut (0..1_000_000).map(|index| quantile(index).ln()).collect::<Vec<_>>(), 1.0);
            assert!((found - shape).abs() < 0.01, "{found} is not {shape}");
        }
        assert_eq!(smooth(&mut [3.0; 100], 1.0), f64::NEG_INFINITY);
    }

    #[test]
    fn smoothed_ratios_are_those_of_arviz() {
        let mut ratios: Vec<f64> =
            (0..1000).map(|index| -0.6 * (0.5 + 0.5 * f64::from(index).sin()).sqrt().ln()).collect();
        let (shape, first) = (smooth(&mut ratios, 0.5), ratios[0]);
        let total: f64 = ratios.iter().map(|ratio| (ratio - first).exp()).sum();
        assert!(
            (shape - 0.5541953249053856).abs() < 1e-9 && (total - 1541.0518194592223).abs() < 1e-6,
            "{shape} {total}"
        );
    }
}
