//! Priors as text: `2`, `flat`, `cauchy(0, 2.5)`, `normal([0, 1], 2, per=sd, per_sigma=true)`,
//! `laplace(0, half_cauchy(1))`, `horseshoe(nonzero=5)`.

use std::fmt;
use std::str::FromStr;

use riata_core::{Error, Per, Result};

use super::PriorCall;
use crate::Word;
use crate::wording::quote;

impl Word for Per {
    const OPTION: &str = "per";
    const WORDS: &[(&str, Self)] = &[("sd", Self::Sd), ("unit", Self::Unit)];
}

impl FromStr for PriorCall {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unreadable = |cause: String| {
            Error::Model(format!("cannot read the prior {}: {cause}; write one such as normal(0, 2.5)", quote(text)))
        };
        let number =
            |word: &str| word.trim().parse().map_err(|_| unreadable(format!("{} is not a number", quote(word))));
        let whole = text.trim();
        if let Ok(value) = whole.parse() {
            return Ok(Self::new("known", vec![vec![value]]));
        }
        let (name, rest) = whole.split_once('(').unwrap_or((whole, ")"));
        let inside = rest.strip_suffix(')').ok_or_else(|| unreadable("it must end with `)`".into()))?;
        let mut call = Self::new(name.trim(), Vec::new());
        for argument in items(inside) {
            if call.learned.is_some() && !argument.contains('=') {
                return Err(unreadable("a learned scale comes last".into()));
            }
            match argument.split_once('=').map(|(key, value)| (key.trim(), value.trim().trim_matches(['"', '\'']))) {
                Some(("per", word)) => call.per = Some(Per::from_word(word)?),
                Some(("per_sigma", word)) => {
                    let flag = word.to_lowercase().parse();
                    call.per_sigma = flag.map_err(|_| unreadable("`per_sigma` is true or false".into()))?;
                }
                Some((key, word)) => call.settings.push((key.into(), number(word)?)),
                None if argument.matches('(').count() == 1 => call.learned = Some(Box::new(argument.parse()?)),
                None => {
                    let is_matrix = listed(argument).first().is_some_and(|first| first.starts_with('['));
                    for row in if is_matrix { listed(argument) } else { vec![argument] } {
                        call.arguments.push(listed(row).into_iter().map(number).collect::<Result<_>>()?);
                    }
                }
            }
        }
        Ok(call)
    }
}

/// The items of a list in square brackets, or else the text itself.
fn listed(text: &str) -> Vec<&str> {
    text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map_or_else(|| vec![text], items)
}

/// Splits at the commas outside brackets.
fn items(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character: char| {
        depth += i64::from(matches!(character, '[' | '(')) - i64::from(matches!(character, ']' | ')'));
        character == ',' && depth == 0
    };
    if text.trim().is_empty() { Vec::new() } else { text.split(is_separator).map(str::trim).collect() }
}

impl PriorCall {
    /// As text, with each number as `show` spells it.
    pub(crate) fn spelled(&self, show: fn(f64) -> String) -> String {
        let list = |values: &Vec<f64>| match values[..] {
            [value] => show(value),
            _ => format!("[{}]", Vec::from_iter(values.iter().map(|&value| show(value))).join(", ")),
        };
        let mut parts: Vec<String> = self.arguments.iter().map(list).collect();
        match self.name.as_str() {
            "known" if parts.len() == 1 => return parts.concat(),
            "multivariate_normal" if parts.len() > 2 => {
                let rows = parts.split_off(1);
                parts.push(format!("[{}]", rows.join(", ")));
            }
            _ => {}
        }
        parts.extend(self.learned.as_ref().map(|scale| scale.spelled(show)));
        parts.extend(self.settings.iter().map(|(name, value)| format!("{name}={}", show(*value))));
        parts.extend(self.per.map(|per| format!("per={}", per.word())));
        parts.extend(self.per_sigma.then(|| "per_sigma=true".into()));
        format!("{}({})", self.name, parts.join(", "))
    }
}

/// At full precision, so that it can be read back.
impl fmt::Display for PriorCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.spelled(|value| format!("{value:?}").trim_end_matches(".0").into()))
    }
}
