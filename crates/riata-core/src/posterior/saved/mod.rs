//! The [lasting form](crate::saved) of a posterior, which leaves out its rows and all that was kept to revisit them.

mod formulas;

use std::sync::{Arc, OnceLock};

use serde::de::Error as _;
use serde::{Deserializer, Serializer};

use super::root::Units;
use super::sampled::{Sampled, SavedDraws};
use super::{Form, Found, ImportanceCheck, Method, Posterior};
use crate::design::Scaling;
use crate::sampling::Run;
use crate::saved::{Checked, Saved, lengths, require};
use crate::{Family, Names, PriorsInUse, saved_as};

struct Record {
    family: Family,
    names: Names,
    coef: Vec<f64>,
    intercept: f64,
    has_intercept: bool,
    has_offset: bool,
    observations: f64,
    method: Method,
    sigma: Option<f64>,
    dispersion: Option<f64>,
    log_evidence: Option<f64>,
    priors: Arc<PriorsInUse>,
    run: Run,
    check: Option<ImportanceCheck>,
    formulas: Option<Arc<Found>>,
    sampled: Option<SavedDraws>,
}

saved_as!(struct Record {
    "family" => family: Family,
    "names" => names: Names,
    "coef" => coef: Vec<f64>,
    "intercept" => intercept: f64,
    "has_intercept" => has_intercept: bool,
    "has_offset" => has_offset: bool,
    "observations" => observations: f64,
    "method" => method: Method,
    "sigma" => sigma: Option<f64>,
    "dispersion" => dispersion: Option<f64>,
    "log_evidence" => log_evidence: Option<f64>,
    "priors" => priors: Arc<PriorsInUse>,
    "run" => run: Run,
    "check" => check: Option<ImportanceCheck>,
    "formulas" => formulas: Option<Arc<Found>>,
    "sampled" => sampled: Option<SavedDraws>,
});

saved_as!(enum Method {
    "auto" => Auto,
    "exact" => Exact,
    "laplace" => Laplace,
    "gibbs" => Gibbs,
    "nuts" => Nuts,
    "independence" => Independence,
});

saved_as!(struct Run { "chains" => chains: usize, "draws" => draws: usize, "seed" => seed: u64 });

saved_as!(struct ImportanceCheck {
    "pareto_k" => pareto_k: f64,
    "efficiency" => efficiency: f64,
    "trusted" => trusted: bool,
});

saved_as!(struct Units { "columns" => scaling: Scaling, "has_intercept" => has_intercept: bool });

// Only solvers read the rest.
saved_as!(struct Scaling { "centres" => centres: Vec<f64>, "factors" => factors: Vec<f64> }
    without { penalised: Vec<f64>, empty: Vec<bool> });

/// A Laplace approximation's [`Posterior::check`] needs the rows, so it is made now if it has not been.
impl Saved for Posterior {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (formulas, sampled) = match &self.form {
            Form::Formulas(found) => (Some(found.clone()), None),
            Form::Sampled(sampled) => (None, Some(sampled.saved())),
        };
        let record = Record {
            family: self.family,
            names: self.names.clone(),
            coef: self.coef.clone(),
            intercept: self.intercept,
            has_intercept: self.has_intercept,
            has_offset: self.has_offset,
            observations: self.observations,
            method: self.method,
            sigma: self.sigma,
            dispersion: self.dispersion,
            log_evidence: self.log_evidence,
            priors: self.priors.clone(),
            run: self.run,
            check: self.check().unwrap_or_default(),
            formulas,
            sampled,
        };
        record.write(serializer)
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Record::read(deserializer)?.restored().map_err(D::Error::custom)
    }
}

impl Record {
    fn restored(self) -> Checked<Posterior> {
        let Self { family, method, run, has_intercept, observations, .. } = self;
        let columns = self.names.len();
        lengths(columns, [("coef", self.coef.len())])?;
        self.priors.check_saved(columns)?;
        require(run.chains > 0 && run.draws > 0, "`run` has no draws")?;
        let check_units = |units: &Units| {
            lengths(columns, [("centres", units.scaling.centres.len()), ("factors", units.scaling.factors.len())])?;
            require(units.has_intercept == has_intercept, "the two `has_intercept` disagree")?;
            require(units.size() > 0, "there are no coefficients")
        };
        let form = match (method, family, self.formulas, self.sampled) {
            (Method::Exact, Family::Gaussian, Some(found), None) | (Method::Laplace, _, Some(found), None) => {
                check_units(&found.mixture.units)?;
                Form::Formulas(found)
            }
            (Method::Gibbs | Method::Nuts | Method::Independence, _, None, Some(draws)) => {
                check_units(&draws.units)?;
                Form::Sampled(Sampled::restored(draws, method, family, observations, &run)?.into())
            }
            _ => return Err("`method` does not suit the family, or `formulas` and `sampled`".into()),
        };
        Ok(Posterior {
            names: self.names,
            coef: self.coef,
            intercept: self.intercept,
            sigma: self.sigma,
            dispersion: self.dispersion,
            method,
            priors: self.priors,
            log_evidence: self.log_evidence,
            family,
            observations,
            has_intercept,
            has_offset: self.has_offset,
            run,
            form,
            models: Vec::new(),
            check: Arc::new(self.check.map_or_else(OnceLock::new, OnceLock::from)),
            observer: None,
        })
    }
}
