//! Priors as arguments.

use clap::Args;
use riata::{PriorCall, PriorOptions, Result};

/// The priors of the slopes.
#[derive(Args)]
pub struct SlopeArguments {
    /// For all columns, per standard deviation, or NAME=PRIOR for one column or term, per unit; repeatable.
    /// One of normal(loc, scale), student_t(df, loc, scale), cauchy(loc, scale), laplace(loc, scale),
    /// normal_laplace(loc, normal_scale, laplace_scale), multivariate_normal(mean, cov), horseshoe and flat
    #[arg(long, help_heading = "Priors", value_name = "PRIOR")]
    prior: Vec<String>,
}

/// Every prior of a model.
#[derive(Args)]
pub struct PriorArguments {
    #[command(flatten)]
    slopes: SlopeArguments,
    /// For the intercept at the column means, or at zero with --standardize false
    #[arg(long, help_heading = "Priors", value_name = "PRIOR")]
    intercept_prior: Option<PriorCall>,
    /// A number, inverse_gamma(shape, scale) on its square, exponential(rate), half_cauchy(scale),
    /// half_student_t(df, scale), half_normal(scale) or flat
    #[arg(long, help_heading = "Priors", value_name = "PRIOR", allow_hyphen_values = true)]
    sigma: Option<PriorCall>,
    /// The same for a gamma's dispersion, or a negative binomial's 1/theta
    #[arg(long, help_heading = "Priors", value_name = "PRIOR", allow_hyphen_values = true)]
    dispersion: Option<PriorCall>,
}

impl SlopeArguments {
    pub fn build(self) -> Result<PriorOptions> {
        PriorArguments { slopes: self, intercept_prior: None, sigma: None, dispersion: None }.build()
    }
}

impl PriorArguments {
    pub fn build(self) -> Result<PriorOptions> {
        let slopes = self.slopes.prior.iter().map(|text| named(text)).collect::<Result<_>>()?;
        PriorOptions::from_calls(slopes, self.intercept_prior, self.sigma, self.dispersion)
    }
}

/// Names and priors may both hold equals signs, so a name ends at the last one before the prior's bracket.
fn named(text: &str) -> Result<(Option<String>, PriorCall)> {
    let mut depth = 0;
    let opens_last_pair = |character: char| {
        depth += i64::from(character == ')') - i64::from(character == '(');
        character == '(' && depth == 0
    };
    let bracket = text.rfind(opens_last_pair).filter(|_| text.trim_end().ends_with(')')).unwrap_or(text.len());
    Ok(match text[..bracket].rfind('=') {
        Some(sign) => (Some(text[..sign].trim().into()), text[sign + 1..].parse()?),
        None => (None, text.parse()?),
    })
}
