//! Likelihood-ratio tests of each term.

use riata_core::{Result, TermTest};
use serde::{Deserialize, Serialize};

use crate::Model;
use crate::report::{self, Answer, Field, Portable, Subject};

/// The test of each term against all others but those that contain it (type II).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RatioTests {
    /// For each term that adds to the rank: the deviance that it removes, over the dispersion, against χ².
    pub terms: Vec<TermTest>,
    subject: Subject,
}

impl Model {
    /// Tests each term by refitting without it. These tests hold under separation too.
    pub fn likelihood_ratio_tests(&self) -> Result<RatioTests> {
        let coded = self.coded(false)?;
        Ok(RatioTests { terms: coded.core.likelihood_ratio_tests()?, subject: coded.subject() })
    }
}

impl Answer for RatioTests {
    fn fields(&self) -> Vec<(&'static str, Field<'_>)> {
        let mut fields = self.subject.fields();
        fields.push(("terms", report::test_fields(&self.terms)));
        fields
    }

    fn summary(&self, rows: usize) -> String {
        let tests = report::tests(&Vec::from_iter(&self.terms), ["term", "χ²"], rows);
        format!("Likelihood-ratio tests: each term, given all that do not contain it\n{tests}")
    }
}

impl Portable for RatioTests {
    const KIND: &str = "set of tests";
}
