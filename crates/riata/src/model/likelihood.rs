//! From the words for a likelihood to a family, and the response as that family reads it.

use riata_core::{Buffer, Error, Family, Link, Result};

use crate::formula::{BinaryResponse, Frame};
use crate::words::unknown_word;

/// A likelihood, in the words that users write. The default is Gaussian.
#[derive(Clone, Debug, PartialEq)]
pub struct Likelihood {
    /// `gaussian`, `binomial`, `poisson`, `gamma` or `negative_binomial`.
    pub family: String,
    /// By default the family's usual one. A binomial's is `logit`, `probit` or `cloglog`.
    pub link: Option<String>,
    /// The value of a binomial response that counts as 1.
    pub event: Option<String>,
    /// The shape of a negative binomial; by default it is estimated.
    pub theta: Option<f64>,
}

impl Default for Likelihood {
    fn default() -> Self {
        Self { family: Family::default().name().into(), link: None, event: None, theta: None }
    }
}

/// A response that no family has read yet.
pub(super) enum Response<'a> {
    Numbers(&'a Buffer<f64>),
    Of(&'a Frame),
    /// The formula has none. Zeros in so many rows stand in, for questions about the columns alone.
    Absent(usize),
}

/// A response as its family reads it.
pub(super) struct Outcome {
    pub family: Family,
    pub values: Buffer<f64>,
    /// The label that became 1.
    pub event: Option<String>,
}

impl Likelihood {
    pub(super) fn resolve(&self, response: Response<'_>) -> Result<Outcome> {
        let family = self.family()?;
        let (values, event) = match (response, family) {
            (Response::Absent(rows), _) => {
                return Ok(Outcome { family: Family::Gaussian, values: vec![0.0; rows].into(), event: None });
            }
            (Response::Numbers(numbers), _) => (numbers.clone(), None),
            (Response::Of(frame), Family::Binomial(_)) => {
                let BinaryResponse { values, classes } = frame.binary_response(self.event.as_deref())?;
                (values, classes.map(|[_, event]| event))
            }
            (Response::Of(frame), _) => (frame.response()?, None),
        };
        Ok(Outcome { family, values, event })
    }

    pub(super) fn family(&self) -> Result<Family> {
        // Each family's usual link comes first.
        let mut known = vec![Family::Gaussian];
        known.extend([Link::Logit, Link::Probit, Link::Cloglog].map(Family::Binomial));
        known.extend([Family::Poisson, Family::Gamma, Family::NegativeBinomial(self.theta)]);
        let named = matching("family", Some(&self.family), known, Family::name)?;
        let family = matching("link", self.link.as_deref(), named, Family::link_name)?[0];
        let unused = match family {
            _ if self.theta.is_some() && family.theta().is_none() => "theta",
            Family::Binomial(_) => return Ok(family),
            _ if self.event.is_some() => "event",
            _ => return Ok(family),
        };
        Err(Error::Model(format!("the {} family has no `{unused}`; leave it out", family.name())))
    }
}

/// Those of `families` that `word` describes, of which there is at least one.
fn matching(
    option: &str,
    word: Option<&str>,
    mut families: Vec<Family>,
    word_for: fn(&Family) -> &'static str,
) -> Result<Vec<Family>> {
    let Some(word) = word else { return Ok(families) };
    let mut words: Vec<&str> = families.iter().map(word_for).collect();
    words.dedup();
    families.retain(|family| word_for(family) == word);
    if families.is_empty() { Err(unknown_word(option, word, &words)) } else { Ok(families) }
}
