//! Chooses the columns that are likely to enter within the next batch of knots.

use super::{Knot, Problem, beyond};

/// Inactive candidates are one column in this many, which makes a step cheaper than measuring its knot.
const CANDIDATE_ONE_IN: usize = 40;
const LEAST_CANDIDATES: usize = 192;
/// The share of its change over the last batch by which a correlation is expected to change over the next.
const MOMENTUM: f64 = 0.5;

pub(super) struct Shortlist<'a> {
    problem: &'a Problem,
    screens: bool,
    is_candidate: Vec<bool>,
    /// The most that each correlation is seen or expected to be, over the level.
    reaches: Vec<f64>,
}

impl<'a> Shortlist<'a> {
    /// Unless it `screens`, every column is always a candidate.
    pub fn new(problem: &'a Problem, screens: bool) -> Self {
        let columns = problem.thresholds.len();
        Self { problem, screens, is_candidate: vec![!screens; columns], reaches: vec![0.0; columns] }
    }

    /// Forgets the candidates. Until then they only grow, so a walk that makes no headway cannot repeat itself.
    pub fn clear(&mut self) {
        self.is_candidate.fill(!self.screens);
        self.reaches.fill(0.0);
    }

    /// Takes account of the correlations at some level.
    pub fn notice(&mut self, level: f64, correlations: impl Iterator<Item = f64>) {
        let unit = level.recip();
        self.reaches.iter_mut().zip(correlations).for_each(|(reach, c)| *reach = reach.max(c.abs() * unit));
    }

    /// Takes account of the trend between two levels, each with its correlations.
    pub fn extrapolate(&mut self, (high, before): (f64, &[f64]), (low, after): (f64, &[f64])) {
        let ahead = |(before, after): (&f64, &f64)| (1.0 + MOMENTUM) * after - MOMENTUM * (low / high) * before;
        self.notice(low, before.iter().zip(after).map(ahead));
    }

    /// Adds the knot's members and the nearest other columns to the candidates, and lists them all, ascending.
    pub fn choose(&mut self, knot: &Knot) -> Vec<usize> {
        let (thresholds, columns) = (&self.problem.thresholds, self.reaches.len());
        knot.members.iter().for_each(|member| self.is_candidate[member.column] = true);
        let others = (0..columns).filter(|&j| !self.is_candidate[j] && thresholds[j].is_finite());
        let mut others: Vec<(f64, usize)> = others.map(|j| (self.reaches[j] / thresholds[j], j)).collect();
        let wanted = LEAST_CANDIDATES.max(columns / CANDIDATE_ONE_IN);
        if others.len() > 2 * wanted {
            others.select_nth_unstable_by(wanted, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            others.truncate(wanted);
        }
        others.into_iter().for_each(|(_, column)| self.is_candidate[column] = true);
        (0..columns).filter(|&column| self.is_candidate[column]).collect()
    }

    /// Whether a column that is not a candidate should have entered before this knot.
    pub fn missed(&self, knot: &Knot, correlations: &[f64]) -> bool {
        // Once the active columns span the rows, the others' correlations are rounding that none could remove.
        let is_saturated = knot.level == 0.0 && knot.members.len() >= self.problem.rank;
        let noise = self.problem.noise(knot.length());
        self.screens
            && !is_saturated
            && beyond(self.problem, knot.level, correlations, noise).any(|column| !self.is_candidate[column])
    }
}
