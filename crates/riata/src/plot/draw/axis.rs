//! Ranges of values, and round numbers along them.

use super::text::width;

/// Beyond this size, the difference of two values could overflow.
const LARGEST: f64 = 1e300;
/// The share of an axis left free at each end.
const MARGIN: f64 = 0.04;

/// A range. A logarithmic one holds the decimal logarithms of its ends.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    low: f64,
    high: f64,
    is_log: bool,
    is_reversed: bool,
}

impl Axis {
    /// From `low` to a greater `high`.
    pub fn between(low: f64, high: f64) -> Self {
        Self { low, high, is_log: false, is_reversed: false }
    }

    /// With room about the finite `values`, however few or alike they are.
    pub fn about(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite()).map(|value| value.clamp(-LARGEST, LARGEST));
        let (low, high) = finite.fold((f64::NAN, f64::NAN), |(low, high), value| (low.min(value), high.max(value)));
        let size = low.abs().max(high.abs());
        let margin = match high - low {
            _ if size.is_nan() || size < LARGEST.recip() => return Self::between(-1.0, 1.0),
            span if span > 1e-12 * size => MARGIN * span,
            _ => 0.1 * size,
        };
        Self::between(low - margin, high + margin)
    }

    /// The same on a logarithmic scale.
    pub fn log_about(values: impl IntoIterator<Item = f64>) -> Self {
        Self { is_log: true, ..Self::about(values.into_iter().map(f64::log10)) }
    }

    /// Penalties from the strongest to the weakest, on a logarithmic scale unless one is zero.
    pub fn of_alphas(alphas: impl Iterator<Item = f64> + Clone) -> Self {
        let axis = if alphas.clone().all(|alpha| alpha > 0.0) { Self::log_about(alphas) } else { Self::about(alphas) };
        Self { is_reversed: true, ..axis }
    }

    /// This axis, starting at `value`.
    pub fn starting_at(self, value: f64) -> Self {
        Self { low: if self.is_log { value.log10() } else { value }, ..self }
    }

    /// How far along a value is, from 0 to 1. One out of range is at the nearer end, and NaN stays NaN.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.is_log { value.clamp(0.0, f64::INFINITY).log10() } else { value };
        let share = ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        if self.is_reversed { 1.0 - share } else { share }
    }

    /// As many round values as stay apart along `length` pixels, with their labels.
    pub(super) fn ticks(&self, length: f64, is_across: bool) -> Vec<(f64, String)> {
        let is_roomy = |ticks: &Vec<(f64, String)>| {
            ticks.windows(2).all(|pair| {
                let needed = if is_across { width(&pair[0].1).max(width(&pair[1].1)).max(24.0) + 14.0 } else { 24.0 };
                (self.share(pair[0].0) - self.share(pair[1].0)).abs() * length >= needed
            })
        };
        let mut choices = (1..=10).rev().flat_map(|most| self.choices(f64::from(most)));
        choices.find(|ticks| !ticks.is_empty() && is_roomy(ticks)).unwrap_or_default()
    }

    /// Sets of about `most` ticks, the finer first.
    fn choices(&self, most: f64) -> Vec<Vec<(f64, String)>> {
        let Self { low, high, .. } = *self;
        if !self.is_log {
            return vec![even(low, high, most)];
        } else if high - low < 1.0 {
            return vec![even(10f64.powf(low), 10f64.powf(high), most)];
        }
        let stride = ((high - low) / most).ceil() as i32;
        let of_digits = |digits: &[f64]| {
            let powers = (low.floor() as i32..=high.ceil() as i32).filter(|power| power % stride == 0);
            let ticks = powers.flat_map(|power| digits.iter().map(move |digit| tick(*digit, power, power)));
            ticks.filter(|(value, _)| (low..=high).contains(&value.log10())).collect()
        };
        if high - low < 3.0 { vec![of_digits(&[1.0, 2.0, 5.0]), of_digits(&[1.0])] } else { vec![of_digits(&[1.0])] }
    }
}

/// Multiples of 1, 2 or 5 times a power of ten.
fn even(low: f64, high: f64, most: f64) -> Vec<(f64, String)> {
    let least = (high - low) / most;
    let power = least.log10().floor() as i32;
    let unit = 10f64.powi(power);
    let (digit, power) =
        [1.0, 2.0, 5.0].into_iter().find(|d| d * unit >= least).map_or((1.0, power + 1), |d| (d, power));
    let step = digit * 10f64.powi(power);
    let first = (low / step - 1e-9).ceil();
    let multiples = (0..=most as u8).map(|k| first + f64::from(k)).take_while(|k| k * step <= high + 1e-9 * step);
    let size = low.abs().max(high.abs()).log10().floor() as i32;
    multiples.map(|multiple| tick(multiple * digit, power, size)).collect()
}

/// `digits·10^power`, spelled as suits numbers near `10^size`.
fn tick(digits: f64, power: i32, size: i32) -> (f64, String) {
    // Parsing gives the nearest number to the decimal, which a product would miss.
    let value: f64 = format!("{digits}e{power}").parse().unwrap_or(f64::NAN);
    let label = match size {
        _ if value == 0.0 => "0".into(),
        -4..=5 => format!("{value:.*}", (-power).max(0) as usize),
        _ => format!("{value:e}"),
    };
    (value, label.replace('-', "−"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> Vec<String> {
        axis.ticks(300.0, true).into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(Axis::between(0.0, 1.0)), ["0", "0.2", "0.4", "0.6", "0.8", "1.0"]);
        assert_eq!(labels(Axis::log_about([0.001, 1.0])), ["0.001", "0.01", "0.1", "1"]);
        assert_eq!(labels(Axis::about([-2e-9, 2e-9])), ["−2e−9", "−1e−9", "0", "1e−9", "2e−9"]);
    }

    #[test]
    fn any_values_get_an_axis_with_distinct_ticks() {
        let (nan, infinity) = (f64::NAN, f64::INFINITY);
        let odd = [[nan, nan], [0.0, 0.0], [7.0, infinity], [f64::MIN, f64::MAX], [1e9, 1e9 + 0.01], [0.0, 5e-324]];
        for axis in odd.into_iter().flat_map(|values| [Axis::about(values), Axis::log_about(values)]) {
            let labels = labels(axis);
            assert!(!labels.is_empty() && labels.windows(2).all(|pair| pair[0] != pair[1]), "{labels:?}");
            assert_eq!(axis.share(infinity), 1.0);
        }
    }
}
