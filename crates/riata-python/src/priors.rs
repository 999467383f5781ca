//! Priors, as the package hands them over.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use riata::{PriorCall, PriorOptions};

use crate::calls::{exception, word};

/// A prior's name and its arguments.
#[derive(FromPyObject)]
struct Named<'py>(String, Vec<PyReadonlyArray1<'py, f64>>);

/// A prior, that of its learned scale, its settings, `per` and `per_sigma`.
#[derive(FromPyObject)]
struct Call<'py>(Named<'py>, Option<Named<'py>>, Vec<(String, f64)>, Option<String>, bool);

/// The slopes' priors with their names, and those of the intercept, σ and the dispersion.
#[derive(FromPyObject)]
pub struct Priors<'py>(Vec<(Option<String>, Call<'py>)>, Option<Call<'py>>, Option<Call<'py>>, Option<Call<'py>>);

impl Named<'_> {
    fn build(self) -> PriorCall {
        let arguments = self.1.iter().map(|values| values.as_array().to_vec()).collect();
        PriorCall { name: self.0, arguments, ..PriorCall::default() }
    }
}

impl Call<'_> {
    fn build(self) -> PyResult<PriorCall> {
        let Self(prior, learned, settings, per, per_sigma) = self;
        let (learned, per) = (learned.map(|scale| scale.build().into()), per.as_deref().map(word).transpose()?);
        Ok(PriorCall { learned, settings, per, per_sigma, ..prior.build() })
    }
}

impl Priors<'_> {
    pub fn build(self) -> PyResult<PriorOptions> {
        let slopes = self.0.into_iter().map(|(name, call)| Ok((name, call.build()?))).collect::<PyResult<_>>()?;
        let [intercept, sigma, dispersion] = [self.1, self.2, self.3].map(|call| call.map(Call::build).transpose());
        PriorOptions::from_calls(slopes, intercept?, sigma?, dispersion?).map_err(exception)
    }
}
