//! What an unpenalised fit adds to the fields and the summary of a fit.

use riata_core::{Family, GaussianFigures, GlmFigures, Inference, Reference, Result};

use crate::report::{self, Answer, Dependencies, Estimates, Field, number};
use crate::wording::shorten;
use crate::{Fit, TableOptions, Word};

const NAMED_INFLATED: usize = 10;
const UNDETERMINED: &str = "Many coefficients fit equally well. These have the least norm, and those that the data \
                            cannot determine have no standard error. Drop columns, as `prune` does, or fit with \
                            `alpha` above zero.";

impl Fit {
    pub(super) fn inference_fields<'a>(&'a self, inference: &'a Inference) -> Vec<(&'static str, Field<'a>)> {
        let (gaussian, glm) = (inference.gaussian.as_ref(), inference.glm.as_ref());
        let size = self.coef.len() + usize::from(self.has_intercept);
        let inflated = || {
            let entry = |&(column, vif): &(usize, f64)| {
                Field::Map(vec![("name", Field::String(self.names.get(column).into())), ("vif", Field::Number(vif))])
            };
            Field::List(inference.inflated.iter().map(entry).collect())
        };
        let robust = gaussian.and_then(|figures| figures.robust);
        let mut fields = vec![
            ("stderr", Field::Numbers(&inference.stderr)),
            ("intercept_stderr", Field::Number(inference.intercept_stderr)),
            ("pvalues", Field::Numbers(&inference.pvalues)),
            ("cov", Field::lazy_matrix([size; 2], || self.cov())),
            ("term_tests", report::test_fields(&inference.terms)),
            ("log_likelihood", Field::Number(inference.log_likelihood)),
            ("aic", Field::Number(inference.aic)),
            ("bic", Field::Number(inference.bic)),
            ("rank", Field::Count(inference.rank)),
            ("residual_df", Field::Number(inference.residual_df)),
            ("sigma", Field::optional(gaussian.map(|figures| figures.sigma))),
            ("r2", Field::optional(gaussian.map(|figures| figures.r2))),
            ("adjusted_r2", Field::optional(gaussian.map(|figures| figures.adjusted_r2))),
            ("f_test", report::test_field(gaussian.and_then(|figures| figures.overall))),
            ("robust", robust.map_or(Field::Absent, |robust| Field::Text(robust.word()))),
            ("dispersion", Field::optional(glm.map(|figures| figures.dispersion))),
            ("pearson_dispersion", Field::optional(glm.map(|figures| figures.pearson_dispersion))),
            ("overdispersion", report::test_field(glm.and_then(|figures| figures.overdispersion))),
            ("firth", Field::Flag(glm.is_some_and(|figures| figures.firth))),
            ("inflated", Field::lazy(inflated)),
        ];
        fields.extend(self.dependencies(inference).fields());
        fields
    }

    /// The summary of an unpenalised fit, with intervals at any level. Those of a family whose coefficients are the
    /// logarithms of ratios are always shown as ratios.
    pub fn summary_with(&self, rows: usize, options: &TableOptions) -> Result<String> {
        let inference = self.inferred()?;
        let exponentiate = options.exponentiate || Estimates::ratio_name(self.family).is_some();
        let table = self.table(&TableOptions { exponentiate, ..*options })?;
        let mut parts = vec![self.subject().heading(&title(inference))];
        parts.push(if self.limit.is_none() && table.stderr.iter().all(|stderr| stderr.is_nan()) {
            report::coefficients(&[("estimate", self)], rows)
        } else {
            table.summary(rows)
        });
        // The test of a single column is in the table already.
        let joint: Vec<_> = inference.terms.iter().filter(|term| term.test.df > 1).collect();
        let statistic = if inference.reference == Reference::Normal { "Wald χ²" } else { "F" };
        parts.extend((!joint.is_empty()).then(|| report::tests(&joint, ["whole term", statistic], rows)));
        parts.extend(inference.gaussian.as_ref().map(|figures| least_squares_figures(inference, figures)));
        if let Some(figures) = &inference.glm {
            parts.push(self.likelihood_figures(inference, figures));
            parts.extend(self.overdispersion(figures));
        }
        parts.extend(self.dependencies(inference).section(self.observations, UNDETERMINED));
        parts.extend(self.near_collinearity(inference));
        parts.extend(self.warning_of_separation().map(|warning| warning.paragraph()));
        Ok(parts.join("\n\n"))
    }

    fn dependencies<'a>(&'a self, inference: &'a Inference) -> Dependencies<'a> {
        Dependencies { names: &self.names, listed: &inference.dependencies, redundant: inference.redundant }
    }

    fn likelihood_figures(&self, inference: &Inference, figures: &GlmFigures) -> String {
        let mut lines = vec![format!(
            "Deviance {} on {}, against {} with no columns ({} explained).",
            number(self.deviance),
            degrees_of_freedom(inference),
            number(self.null_deviance),
            self.explained()
        )];
        if self.family == Family::Gamma {
            lines.push(format!("Dispersion {}, by Pearson's estimate.", number(figures.dispersion)));
        }
        if let Some(theta) = self.family.theta() {
            lines.push(format!("Theta {}: a count of mean μ has the variance μ + μ²/theta.", number(theta)));
        }
        lines.push(criteria(inference));
        lines.join("\n")
    }

    fn overdispersion(&self, figures: &GlmFigures) -> Option<String> {
        let test = figures.overdispersion.filter(|_| figures.is_overdispersed())?;
        let remedy = match self.family {
            Family::Poisson => "Try the negative_binomial family, or look for a missing column or offset",
            _ => "Look for a missing column, or for trials that are not independent",
        };
        Some(report::paragraph(&format!(
            "Overdispersion. The response varies {:.2} times as much as the {} family allows (Pearson's χ² over its \
             degrees of freedom, {}), so the standard errors should be about {:.2} times as large. {remedy}.",
            figures.pearson_dispersion,
            self.family.name(),
            p_is(test.pvalue),
            figures.pearson_dispersion.sqrt()
        )))
    }

    fn near_collinearity(&self, inference: &Inference) -> Option<String> {
        let named = |&(column, vif): &(usize, f64)| format!("{} ({})", shorten(&self.names.get(column)), number(vif));
        (!inference.inflated.is_empty()).then(|| {
            report::paragraph(&format!(
                "Near collinearity. The other columns multiply these coefficients' variances by a VIF over 10: {}. \
                 `vif` says which do it, and judges a factor as a whole. `prune` and a ridge penalty are cures.",
                report::some_of(inference.inflated.iter().map(named), NAMED_INFLATED)
            ))
        })
    }
}

fn title(inference: &Inference) -> String {
    match (&inference.gaussian, &inference.glm) {
        (Some(GaussianFigures { robust: Some(robust), .. }), _) => {
            format!("Least squares, with robust standard errors ({})", robust.word())
        }
        (_, Some(GlmFigures { firth: true, .. })) => "Maximum likelihood, with Firth's correction".into(),
        (_, Some(_)) => "Maximum likelihood".into(),
        _ => "Least squares".into(),
    }
}

fn least_squares_figures(inference: &Inference, figures: &GaussianFigures) -> String {
    if inference.residual_df <= 0.0 {
        return "The fit passes through every row, which leaves nothing to estimate the noise from.".into();
    }
    let (sigma, df) = (number(figures.sigma), degrees_of_freedom(inference));
    let mut lines = vec![format!("Residual standard deviation {sigma} on {df}.")];
    let overall = figures.overall.map(|test| {
        format!(" F({}, {}) = {}, {}.", test.df, inference.residual_df, number(test.statistic), p_is(test.pvalue))
    });
    lines.push(format!("R² {:.4}, adjusted {:.4}.{}", figures.r2, figures.adjusted_r2, overall.unwrap_or_default()));
    lines.push(criteria(inference));
    lines.join("\n")
}

fn degrees_of_freedom(inference: &Inference) -> String {
    format!("{} of freedom", report::count(inference.residual_df as usize, "degree"))
}

/// Models are compared by the differences of these, so they keep their decimals however large they are.
fn criteria(Inference { log_likelihood, aic, bic, .. }: &Inference) -> String {
    format!("Log-likelihood {log_likelihood:.2}, AIC {aic:.2}, BIC {bic:.2}.")
}

fn p_is(pvalue: f64) -> String {
    let text = report::pvalue(pvalue);
    text.strip_prefix('<').map_or_else(|| format!("p = {text}"), |bound| format!("p < {bound}"))
}
