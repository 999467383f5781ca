//! What a user must hear of, although the question has an answer.

use serde::{Deserialize, Serialize};

use super::paragraph;
use crate::wording::printable;

/// The cause of a [`Warning`]. Python has a class for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WarningKind {
    /// The columns are exactly dependent, so some coefficients are not determined.
    Rank,
    /// The columns separate the outcome, so some coefficients are infinite.
    Separation,
    /// Draws cannot be trusted: chains have not mixed, or importance weights are too uneven.
    Sampling,
}

/// A reason for care with a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    /// What it is about.
    pub kind: WarningKind,
    /// The cause and the remedies, safe to print on a terminal.
    pub message: String,
}

impl Warning {
    pub(crate) fn new(kind: WarningKind, message: &str) -> Self {
        Self { kind, message: printable(message) }
    }

    /// The warning as a summary has it.
    pub(crate) fn paragraph(&self) -> String {
        paragraph(&format!("Warning: {}.", self.message))
    }
}
