//! Variances and autocorrelations within and between chains.

use std::f64::consts::PI;

use super::diagnostics::mean_and_sd;
use crate::kernels;

/// Chains that mix need few lags, each a dot product. From this one on, a Fourier transform gives them all for less.
const DIRECT_LAGS: usize = 512;

/// The halves of all chains, each less its mean.
pub(super) struct Halves<'a> {
    centred: &'a [f64],
    length: usize,
    /// The mean of their variances.
    within: f64,
    /// The variance of the posterior, which is larger if they disagree.
    pooled: f64,
}

impl<'a> Halves<'a> {
    pub fn new(values: &'a mut [f64], length: usize) -> Self {
        let centre = |half: &mut [f64]| {
            let mean = kernels::sum(half) / length as f64;
            half.iter_mut().for_each(|value| *value -= mean);
            mean
        };
        let means: Vec<f64> = values.chunks_mut(length).map(centre).collect();
        let spread = kernels::dot(values, values) / values.len() as f64;
        let within = spread * length as f64 / (length - 1) as f64;
        Self { centred: values, length, within, pooled: spread + mean_and_sd(&means).1.powi(2) }
    }

    pub fn rhat(&self) -> f64 {
        (self.pooled / self.within).sqrt()
    }

    /// By Geyer's (1992) initial monotone sequence: the sums of adjacent autocorrelations are positive and fall.
    pub fn effective_size(&self) -> f64 {
        let count = self.centred.len() as f64;
        if self.pooled == 0.0 {
            return count;
        }
        let mut transformed = None;
        let mut correlation = |lag: usize| {
            let product = match lag {
                0 => return 1.0,
                1..DIRECT_LAGS => self.lagged_product(lag),
                _ => transformed.get_or_insert_with(|| self.lagged_products())[lag],
            };
            1.0 - (self.within - product / count) / self.pooled
        };
        let (mut time, mut ceiling, mut lag) = (-1.0, f64::INFINITY, 0);
        loop {
            let even = correlation(lag);
            let pair = even + correlation(lag + 1);
            if pair <= 0.0 || lag + 4 >= self.length {
                time += if pair >= 0.0 { even } else { even.max(0.0) };
                // Antithetic chains can give a time near zero, which the estimate is too noisy to vouch for.
                return count / time.max(count.log10().recip());
            }
            ceiling = ceiling.min(pair);
            (time, lag) = (time + 2.0 * ceiling, lag + 2);
        }
    }

    fn lagged_product(&self, lag: usize) -> f64 {
        self.centred.chunks(self.length).map(|half| kernels::dot(&half[..self.length - lag], &half[lag..])).sum()
    }

    /// Every lag's product, as the transform of the power spectrum.
    fn lagged_products(&self) -> Vec<f64> {
        let size = (2 * self.length).next_power_of_two();
        let turns: Vec<(f64, f64)> = (0..size / 2).map(|k| (2.0 * PI * k as f64 / size as f64).sin_cos()).collect();
        let mut power = vec![(0.0, 0.0); size];
        // Two halves share a transform, as its real and imaginary parts; their cross terms end up imaginary.
        for chain in self.centred.chunks(2 * self.length) {
            let (first, second) = chain.split_at(self.length);
            let mut series: Vec<(f64, f64)> = first.iter().copied().zip(second.iter().copied()).collect();
            series.resize(size, (0.0, 0.0));
            fourier(&mut series, &turns);
            power.iter_mut().zip(series).for_each(|(sum, (re, im))| sum.0 += re * re + im * im);
        }
        fourier(&mut power, &turns);
        power[..self.length].iter().map(|entry| entry.0 / size as f64).collect()
    }
}

/// The discrete Fourier transform of a power of two of complex numbers. `turns` go half way round the circle.
fn fourier(series: &mut [(f64, f64)], turns: &[(f64, f64)]) {
    let (size, bits) = (series.len(), series.len().ilog2());
    for index in 0..size {
        let reversed = index.reverse_bits() >> (usize::BITS - bits);
        if index < reversed {
            series.swap(index, reversed);
        }
    }
    for half in (0..bits).map(|level| 1 << level) {
        for block in series.chunks_mut(2 * half) {
            let (evens, odds) = block.split_at_mut(half);
            for ((even, odd), (sin, cos)) in evens.iter_mut().zip(odds).zip(turns.iter().step_by(size / (2 * half))) {
                let (re, im) = (odd.0 * cos + odd.1 * sin, odd.1 * cos - odd.0 * sin);
                (*even, *odd) = ((even.0 + re, even.1 + im), (even.0 - re, even.1 - im));
            }
        }
    }
}
