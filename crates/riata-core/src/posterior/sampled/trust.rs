//! What a user must hear of draws: chains that have not mixed, and moments that may not exist.

use serde::{Deserialize, Serialize};

use super::Sampled;
use crate::prior::Tail;
use crate::sampling::{LEAST_EFFECTIVE, MOST_RHAT, Mixing};

/// The most parameters that a message names.
const MOST_NAMED: usize = 4;

/// Whether Markov chains have explored the posterior.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostics {
    /// The parameters, as in [`Posterior::table`](crate::Posterior::table).
    pub names: Vec<String>,
    /// How well each has mixed.
    pub mixing: Vec<Mixing>,
    /// How many draws of NUTS ended a trajectory that diverged.
    pub divergences: usize,
    /// The number of chains.
    pub chains: usize,
    /// The draws in each.
    pub draws: usize,
}

impl Diagnostics {
    /// The largest R-hat, with its parameter.
    pub fn largest_rhat(&self) -> (f64, &str) {
        self.worst(|mixing| mixing.rhat, 1.0)
    }

    /// The least bulk or tail effective size, with its parameter.
    pub fn least_effective(&self) -> (f64, &str) {
        self.worst(|mixing| mixing.ess_bulk.min(mixing.ess_tail), -1.0)
    }

    fn worst(&self, figure: impl Fn(&Mixing) -> f64, sign: f64) -> (f64, &str) {
        let badness = |value: f64| if value.is_nan() { f64::INFINITY } else { sign * value };
        let figures = self.mixing.iter().map(figure).zip(self.names.iter().map(String::as_str));
        figures.max_by(|a, b| badness(a.0).total_cmp(&badness(b.0))).unwrap_or((f64::NAN, ""))
    }

    /// What to warn of if the draws cannot be trusted.
    pub fn warning(&self) -> Option<String> {
        let ((rhat, disputed), (effective, slowest)) = (self.largest_rhat(), self.least_effective());
        let mut faults = Vec::new();
        if rhat.is_nan() {
            faults.push(format!("the chains are too short to check, or `{disputed}` never moves"));
        }
        if rhat > MOST_RHAT {
            faults.push(format!("the chains disagree on `{disputed}` (R-hat {rhat:.3}, over {MOST_RHAT})"));
        }
        if effective < LEAST_EFFECTIVE {
            let effective = effective.floor();
            faults.push(format!("`{slowest}` has {effective} effective draws (under {LEAST_EFFECTIVE})"));
        }
        let mut remedies = Vec::new();
        if !faults.is_empty() {
            let failed = self.mixing.iter().filter(|mixing| !mixing.passes()).count();
            faults.push(format!("{failed} of {} parameters fail", self.names.len()));
            remedies.push("ask for more `draws`");
        }
        if self.divergences > 0 {
            let total = self.chains * self.draws;
            faults.push(format!(
                "{} of {total} draws diverged, so a part of the posterior may be missed",
                self.divergences
            ));
            remedies.push("try `method` \"gibbs\"");
        }
        let (faults, remedies) = (faults.join("; "), remedies.join(", "));
        (!faults.is_empty())
            .then(|| format!("the draws may mislead: {faults}. To mend this, {remedies}, or use narrower priors"))
    }
}

impl Sampled {
    /// Which moments do not exist, or are not known to, and why.
    pub fn missing_moments(&self) -> Option<String> {
        let named = |test: &dyn Fn(usize, &Tail) -> bool| {
            let parameters = self.places.iter().zip(&self.diagnostics.names);
            let chosen = parameters.filter(|(place, _)| self.tail(**place).is_some_and(|tail| test(**place, tail)));
            let names: Vec<String> = chosen.map(|(_, name)| format!("`{name}`")).collect();
            let more = names.len().saturating_sub(MOST_NAMED);
            let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
            (!names.is_empty()).then(|| names[..names.len() - more].join(", ") + &rest)
        };
        let runs_away = |separates: bool| {
            named(&|place, _| {
                self.tails.runaways.iter().any(|one| one.column == place && (one.sign != 0.0) == separates)
            })
        };
        let mut said = Vec::new();
        let mut say = |names: Option<String>, text: &str| said.extend(names.map(|names| text.replace("{}", &names)));
        say(named(&|_, tail| tail.absent_from <= 1.0), "there is no posterior mean or variance for {}");
        let lacks_variance = |_, tail: &Tail| tail.absent_from > 1.0 && tail.absent_from <= 2.0;
        say(named(&lacks_variance), "there is no posterior variance for {}");
        let doubted = |tail: &Tail, order: f64| tail.exist_below <= order && tail.absent_from > order;
        say(named(&|_, tail| doubted(tail, 1.0)), "it is not established that the mean exists for {}");
        let doubts_variance = |_, tail: &Tail| tail.exist_below > 1.0 && doubted(tail, 2.0);
        say(named(&doubts_variance), "it is not established that the variance exists for {}");
        if said.is_empty() {
            return None;
        }
        let mut causes = Vec::new();
        causes.extend(runs_away(true).map(|names| {
            format!(
                "A solitary separator ({names}) predicts some outcomes exactly, and so keeps its prior's heavy tail."
            )
        }));
        causes.extend(
            runs_away(false).map(|names| format!("The data say nothing of {names}, whose prior has a heavy tail.")),
        );
        if self.tails.scale.exist_below <= 2.0 {
            causes.push("Too few rows are left to bound the noise.".into());
        } else if causes.is_empty() {
            causes
                .push("Columns whose priors have heavy tails separate the outcome together, or are collinear.".into());
        }
        if named(&|_, tail| tail.exist_below <= 0.0).is_some() {
            causes.push("With these flat priors it is not even established that the posterior is proper.".into());
        }
        let remedy = "Use the medians and quantiles, or priors with lighter tails, such as Normal";
        Some(format!("{}. {} {remedy}", said.join("; "), causes.join(" ")))
    }
}
