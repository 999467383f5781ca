//! Fits, with their inference, their limits under separation, and modes.

use super::{Checked, lengths, positions, require};
use crate::inference::Covariance;
use crate::{
    Dependency, Family, Fit, GaussianFigures, GlmFigures, Inference, Limit, Link, ModeFigures, Names, PriorsInUse,
    Reference, Robust, Separation, SeparationKind, TermTest, Test, saved_as,
};

saved_as!(struct Fit {
    "family" => family: Family,
    "names" => names: Names,
    "coef" => coef: Vec<f64>,
    "intercept" => intercept: f64,
    "has_intercept" => has_intercept: bool,
    "has_offset" => has_offset: bool,
    "observations" => observations: f64,
    "alpha" => alpha: f64,
    "l1_ratio" => l1_ratio: f64,
    "deviance" => deviance: f64,
    "null_deviance" => null_deviance: f64,
    "optimality" => optimality: f64,
    "column_sd" => deviations: Vec<f64>,
    "inference" => inference: Option<Inference>,
    "limit" => limit: Option<Limit>,
    "mode" => mode: Option<ModeFigures>,
} then checked);

saved_as!(enum Family {
    "gaussian" => Gaussian,
    "binomial" => Binomial(Link),
    "poisson" => Poisson,
    "gamma" => Gamma,
    "negative_binomial" => NegativeBinomial(Option<f64>),
});

saved_as!(enum Link { "logit" => Logit, "probit" => Probit, "cloglog" => Cloglog });

saved_as!(struct Inference {
    "stderr" => stderr: Vec<f64>,
    "intercept_stderr" => intercept_stderr: f64,
    "pvalues" => pvalues: Vec<f64>,
    "reference" => reference: Reference,
    "term_tests" => terms: Vec<TermTest>,
    "log_likelihood" => log_likelihood: f64,
    "aic" => aic: f64,
    "bic" => bic: f64,
    "rank" => rank: usize,
    "residual_df" => residual_df: f64,
    "redundant" => redundant: usize,
    "dependencies" => dependencies: Vec<Dependency>,
    "inflated" => inflated: Vec<(usize, f64)>,
    "least_squares" => gaussian: Option<GaussianFigures>,
    "glm" => glm: Option<GlmFigures>,
    "covariance" => covariance: Option<Covariance>,
});

saved_as!(enum Reference { "normal" => Normal, "student_t" => StudentT(f64) });

saved_as!(struct TermTest { "term" => name: String, "test" => test: Test });

saved_as!(struct Test { "statistic" => statistic: f64, "df" => df: usize, "pvalue" => pvalue: f64 });

saved_as!(struct Dependency {
    "column" => column: usize,
    "constant" => constant: f64,
    "terms" => terms: Vec<(usize, f64)>,
});

saved_as!(struct GaussianFigures {
    "sigma" => sigma: f64,
    "r2" => r2: f64,
    "adjusted_r2" => adjusted_r2: f64,
    "f_test" => overall: Option<Test>,
    "robust" => robust: Option<Robust>,
});

saved_as!(enum Robust { "HC0" => Hc0, "HC1" => Hc1, "HC2" => Hc2, "HC3" => Hc3 });

saved_as!(struct GlmFigures {
    "dispersion" => dispersion: f64,
    "pearson_dispersion" => pearson_dispersion: f64,
    "overdispersion" => overdispersion: Option<Test>,
    "firth" => firth: bool,
});

saved_as!(struct Covariance {
    "columns" => columns: Vec<(usize, f64, f64)>,
    "independent" => independent: usize,
    "varying" => varying: usize,
    "scale" => scale: f64,
    "root" => root: Vec<f64>,
    "probes" => probes: Vec<Vec<f64>>,
    "probed" => probed: Vec<f64>,
});

saved_as!(struct Limit {
    "finite_coef" => coef: Vec<f64>,
    "finite_intercept" => intercept: f64,
    "tolerance" => tolerance: f64,
    "separation" => separation: Separation,
});

saved_as!(struct Separation {
    "kind" => kind: SeparationKind,
    "direction" => direction: Vec<f64>,
    "direction_intercept" => direction_intercept: f64,
    "infinite" => infinite: Vec<(String, i8)>,
    "solitary" => solitary: Vec<String>,
    "separated_rows" => separated_rows: u64,
    "rows" => rows: u64,
} without { family: Family, names: Names });

saved_as!(enum SeparationKind { "none" => None, "quasi-complete" => QuasiComplete, "complete" => Complete });

saved_as!(struct ModeFigures {
    "priors" => priors: PriorsInUse,
    "sigma" => sigma: Option<f64>,
    "dispersion" => dispersion: Option<f64>,
    "is_convex" => is_convex: bool,
});

fn checked(mut fit: Fit) -> Checked<Fit> {
    let columns = fit.names.len();
    lengths(columns, [("coef", fit.coef.len()), ("column_sd", fit.deviations.len())])?;
    require(fit.has_intercept || fit.intercept == 0.0, "a fit with no intercept has one that is not zero")?;
    if let Some(inference) = &fit.inference {
        check_inference(inference, columns, fit.has_intercept)?;
    }
    if let Some(mode) = &fit.mode {
        mode.priors.check_saved(columns)?;
    }
    if let Some(Limit { coef, separation, .. }) = &mut fit.limit {
        lengths(columns, [("finite_coef", coef.len()), ("direction", separation.direction.len())])?;
        (separation.family, separation.names) = (fit.family, fit.names.clone());
    } else {
        let is_finite = fit.coef.iter().chain([&fit.intercept]).all(|value| value.is_finite());
        require(is_finite, "a coefficient is not finite, though the fit has no `limit`")?;
    }
    Ok(fit)
}

fn check_inference(inference: &Inference, columns: usize, has_intercept: bool) -> Checked {
    lengths(columns, [("stderr", inference.stderr.len()), ("pvalues", inference.pvalues.len())])?;
    require(has_intercept || inference.intercept_stderr.is_nan(), "`intercept_stderr` has no intercept")?;
    require(inference.rank.max(inference.redundant) <= columns + 1, "`rank` or `redundant` exceeds the columns")?;
    positions("inflated", inference.inflated.iter().map(|entry| entry.0), columns)?;
    for Dependency { column, terms, .. } in &inference.dependencies {
        positions("dependencies", terms.iter().map(|term| term.0).chain([*column]), columns)?;
    }
    inference.covariance.as_ref().map_or(Ok(()), |covariance| check_covariance(covariance, columns))
}

fn check_covariance(covariance: &Covariance, count: usize) -> Checked {
    let Covariance { columns, independent, varying, root, probes, probed, .. } = covariance;
    positions("covariance", columns.iter().map(|column| column.0), count)?;
    let mut seen = vec![false; count];
    let are_distinct = columns.iter().all(|column| !std::mem::replace(&mut seen[column.0], true));
    require(are_distinct, "`covariance` lists a column twice")?;
    require(independent <= varying && *varying <= columns.len(), "`covariance` counts more columns than it lists")?;
    lengths((independent + 1).saturating_pow(2), [("root", root.len())])?;
    lengths(probes.len(), [("probed", probed.len())])?;
    probes.iter().try_for_each(|probe| lengths(*varying, [("probes", probe.len())]))
}
