//! How heavy the tail of importance ratios is: the shape `k` of a generalised Pareto distribution fitted to the largest
//! (Vehtari, Simpson, Gelman, Yao and Gabry 2024). Ratios have a mean below `k` = 1, and a variance below 1/2.

/// Ratios whose logarithms lie this close together differ by rounding.
const EQUAL: f64 = 1e-6;

/// The shape of the upper tail; minus infinity if the largest ratios are all equal.
pub(crate) fn tail_shape(log_ratios: &[f64]) -> f64 {
    let mut sorted = log_ratios.to_vec();
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len() as f64;
    let (rest, tail) = sorted.split_at(sorted.len() - (0.2 * count).min(3.0 * count.sqrt()).ceil() as usize);
    let (threshold, largest) = (rest[rest.len() - 1], tail[tail.len() - 1]);
    if largest - threshold < EQUAL {
        return f64::NEG_INFINITY;
    }
    let excesses: Vec<f64> = tail.iter().map(|ratio| (ratio - largest).exp() - (threshold - largest).exp()).collect();
    // Ten imagined ratios of shape 1/2 steady a short tail.
    let shape = (tail.len() as f64 * fitted_shape(&excesses) + 5.0) / (tail.len() as f64 + 10.0);
    // It is NaN where a few ratios are so large that the others underflow.
    if shape.is_nan() { f64::INFINITY } else { shape }
}

/// Zhang and Stephens's (2009) estimate from ascending excesses: it averages `b = −k/scale` under its profile likelihood.
fn fitted_shape(excesses: &[f64]) -> f64 {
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
    shape(profile.iter().map(|point| point.0 * weight(point)).sum::<f64>() / profile.iter().map(weight).sum::<f64>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shape_of_pareto_quantiles_is_recovered() {
        for shape in [-0.5, 0.2, 0.5, 1.2] {
            let quantile = |index: u32| ((f64::from(index) + 0.5) / 1e6).powf(-shape) / shape - shape.recip();
            let found = tail_shape(&(0..1_000_000).map(|index| quantile(index).ln()).collect::<Vec<_>>());
            assert!((found - shape).abs() < 0.01, "{found} is not {shape}");
        }
        assert_eq!(tail_shape(&[3.0; 100]), f64::NEG_INFINITY);
    }
}
