//! Each row's likelihood in the form that a Pólya-Gamma weight makes Gaussian.
//!
//! Logistic and negative binomial rows have that form. Any other gets the one with its slope, and nearly its curvature,
//! at its mean in the warm-up. Steps under that stand-in are then proposals, which Metropolis corrects.

use super::likelihood::Working;
use crate::model::Data;
use crate::sampling::Random;
use crate::{Family, Link, kernels, polya_gamma};

/// The likelihood `exp(successes·ψ) / (1 + exp ψ)^trials`, where `ψ = slope·η + shift`.
#[derive(Clone, Copy)]
pub(super) struct Logistic {
    pub successes: f64,
    pub trials: f64,
    pub slope: f64,
    pub shift: f64,
}

impl Logistic {
    pub fn tilt(&self, predictor: f64) -> f64 {
        self.slope * predictor + self.shift
    }
}

pub(super) struct LogisticRows<'a> {
    data: &'a Data,
    /// Each row's running mean of [`scored`].
    means: Vec<f64>,
    /// At a dispersion of one; none if the family has the form itself.
    stand_ins: Vec<Logistic>,
}

/// Whether the family's likelihood is Gaussian, or is so given Pólya-Gamma weights.
pub(crate) fn is_conjugate(family: Family) -> bool {
    matches!(family, Family::Gaussian | Family::Binomial(Link::Logit) | Family::NegativeBinomial(_))
}

/// The function of a row's mean in which its score is linear.
fn scored(family: Family, mean: f64) -> f64 {
    (if family == Family::Gamma { mean.recip() } else { mean }).min(1e100)
}

impl<'a> LogisticRows<'a> {
    pub fn new(data: &'a Data) -> Self {
        let responses = data.response.iter().filter(|_| !is_conjugate(data.family()));
        let means = responses.map(|&y| scored(data.family(), y)).collect();
        let mut rows = Self { data, means, stand_ins: Vec::new() };
        rows.match_at_means();
        rows
    }

    pub fn are_exact(&self) -> bool {
        self.stand_ins.is_empty()
    }

    /// Learns from warm-up sweep number `sweep`.
    pub fn adapt(&mut self, sweep: usize, predictor: &[f64]) {
        let (family, rate) = (self.data.family(), 3.0 / (4.0 + sweep as f64));
        for (mean, &eta) in self.means.iter_mut().zip(predictor) {
            *mean += rate * (scored(family, family.mean(eta)) - *mean);
        }
        self.match_at_means();
    }

    fn weight(&self, row: usize) -> f64 {
        self.data.weights().map_or(1.0, |weights| weights[row])
    }

    fn match_at_means(&mut self) {
        let (data, family) = (self.data, self.data.family());
        let (size, rows) = ((data.columns() + 1) as f64, data.rows() as f64);
        // Longer odds give a closer match and shorter steps. The mismatch grows as the root of the dimension.
        let odds = 4.0 + 2.0 * size.min(rows).sqrt();
        let of_row = |(row, &mean): (usize, &f64)| {
            let (weight, y) = (self.weight(row), data.response[row]);
            // A row that expects far fewer events than its leverage matters only when it strays to about that many.
            let least = (size / rows).min(1.0 / 3.0) / weight.max(1e-100);
            if let Family::Binomial(_) = family {
                let least = least.clamp(1e-15, 1.0 / 3.0);
                let mean = mean.clamp(least, 1.0 - least);
                let eta = family.link(mean);
                let slope = (family.information(&[eta])[0] / family.variance(mean)).sqrt();
                let shift = (mean / (1.0 - mean)).ln() - slope * eta;
                return Logistic { successes: weight * y, trials: weight, slope, shift };
            }
            let (count, exposure, slope, mean) =
                if family == Family::Gamma { (1.0, y, -1.0, mean.max(1e-100)) } else { (y, 1.0, 1.0, mean.max(least)) };
            // The match must reach as far as the row's own best mean.
            let odds = odds * (count / (exposure * mean).max(1e-100)).max(1.0);
            let trials = weight * exposure * mean * (1.0 + odds);
            Logistic { successes: weight * count, trials, slope, shift: -(mean * odds).ln() }
        };
        self.stand_ins = self.means.iter().enumerate().map(of_row).collect();
    }

    /// Each row's form.
    pub fn at(&self, dispersion: f64) -> impl Fn(usize) -> Logistic {
        let (family, theta, shift) = (self.data.family(), dispersion.recip(), dispersion.ln());
        move |row| {
            if let Some(&it) = self.stand_ins.get(row) {
                return Logistic { successes: it.successes * theta, trials: it.trials * theta, ..it };
            }
            let (weight, y) = (self.weight(row), self.data.response[row]);
            let trials = if let Family::Binomial(_) = family { weight } else { weight * (y + theta) };
            Logistic { successes: weight * y, trials, slope: 1.0, shift }
        }
    }

    pub fn log_likelihood(&self, predictor: &[f64], dispersion: f64) -> f64 {
        let form = self.at(dispersion);
        let tilts = Vec::from_iter(predictor.iter().enumerate().map(|(row, &eta)| form(row).tilt(eta)));
        let mut terms = Family::Binomial(Link::Logit).deviances(&vec![0.0; tilts.len()], &tilts);
        for (row, (term, tilt)) in terms.iter_mut().zip(tilts).enumerate() {
            *term = form(row).successes * tilt - 0.5 * form(row).trials * *term;
        }
        kernels::sum(&terms)
    }

    /// Given `ω ~ PG(trials, ψ)`, a row's likelihood is `exp((successes − trials/2)·ψ − ωψ²/2)`.
    pub fn augment(&self, predictor: &[f64], dispersion: f64, random: &mut Random) -> Working {
        let (form, mut weights) = (self.at(dispersion), vec![0.0; predictor.len()]);
        polya_gamma::fill(&mut weights, |row| (form(row).trials, form(row).tilt(predictor[row])), random);
        let pull = |(row, weight): (usize, &mut f64)| {
            let (it, omega) = (form(row), *weight);
            *weight *= it.slope * it.slope;
            it.slope * (it.successes - 0.5 * it.trials - omega * it.tilt(predictor[row]))
        };
        Working { pulls: weights.iter_mut().enumerate().map(pull).collect(), weights }
    }
}
