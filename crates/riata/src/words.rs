//! The words that users write for options, shared by the command line and Python.

use riata_core::{Error, LarsMethod, Loss, Method, Result, Robust, Scale, Solver, Standardize};

use crate::wording::{list, quote};
use crate::{CodingRule, Unseen};

/// An option whose values are a few words.
pub trait Word: Copy + PartialEq + 'static {
    /// The option's name.
    const OPTION: &str;
    /// Each word, and its meaning.
    const WORDS: &[(&str, Self)];

    /// The meaning of `text`, or an error that lists the words.
    fn from_word(text: &str) -> Result<Self> {
        let known = Self::WORDS.iter().find(|(word, _)| *word == text);
        let words = || Self::WORDS.iter().map(|(word, _)| *word).collect::<Vec<_>>();
        known.map(|(_, meaning)| *meaning).ok_or_else(|| unknown_word(Self::OPTION, text, &words()))
    }

    /// The word for this value.
    fn word(self) -> &'static str {
        Self::WORDS.iter().find(|(_, meaning)| *meaning == self).expect("every value has a word").0
    }
}

pub(crate) fn unknown_word(option: &str, text: &str, words: &[&str]) -> Error {
    let choice = if words.len() == 1 { "use" } else { "use one of" };
    Error::Model(format!("`{option}` is {}; {choice} {}", quote(text), list(words)))
}

impl Word for CodingRule {
    const OPTION: &str = "coding";
    const WORDS: &[(&str, Self)] = &[("auto", Self::Auto), ("treatment", Self::Treatment), ("full", Self::Full)];
}

impl Word for LarsMethod {
    const OPTION: &str = "method";
    const WORDS: &[(&str, Self)] = &[("lasso", Self::Lasso), ("lar", Self::Lar)];
}

impl Word for Loss {
    const OPTION: &str = "loss";
    const WORDS: &[(&str, Self)] = &[
        ("deviance", Self::Deviance),
        ("mse", Self::Mse),
        ("mae", Self::Mae),
        ("auc", Self::Auc),
        ("error", Self::Error),
    ];
}

impl Word for Method {
    const OPTION: &str = "method";
    const WORDS: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("exact", Self::Exact),
        ("laplace", Self::Laplace),
        ("gibbs", Self::Gibbs),
        ("nuts", Self::Nuts),
    ];
}

impl Word for Robust {
    const OPTION: &str = "robust";
    const WORDS: &[(&str, Self)] = &[("HC0", Self::Hc0), ("HC1", Self::Hc1), ("HC2", Self::Hc2), ("HC3", Self::Hc3)];
}

impl Word for Scale {
    const OPTION: &str = "scale";
    const WORDS: &[(&str, Self)] = &[("response", Self::Response), ("link", Self::Link)];
}

impl Word for Solver {
    const OPTION: &str = "solver";
    const WORDS: &[(&str, Self)] = &[
        ("auto", Self::Auto),
        ("coordinate", Self::Coordinate),
        ("lars", Self::Lars),
        ("subgradient", Self::Subgradient),
    ];
}

impl Word for Standardize {
    const OPTION: &str = "standardize";
    const WORDS: &[(&str, Self)] = &[("true", Self::All), ("false", Self::None), ("continuous", Self::Continuous)];
}

impl Word for Unseen {
    const OPTION: &str = "unseen";
    const WORDS: &[(&str, Self)] = &[("error", Self::Error), ("nan", Self::Nan), ("baseline", Self::Baseline)];
}
