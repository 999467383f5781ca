//! The numbers and sentences that summaries share.

use riata_core::Names;
use unicode_width::UnicodeWidthStr;

use crate::wording::shorten;

const DIGITS: i32 = 5;
const LINE_WIDTH: usize = 100;

/// A number to five significant digits.
pub(crate) fn number(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    } else if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let scientific = format!("{value:.*e}", DIGITS as usize - 1);
    match scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i32>().ok()) {
        Some(exponent @ -4..=6) => format!("{value:.*}", (DIGITS - 1 - exponent).max(0) as usize),
        _ => scientific,
    }
}

/// Such as `1 row` and `2 rows`.
pub(crate) fn count(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// The share of the null deviance that a fit explains; a constant response leaves nothing to explain.
pub(crate) fn explained(deviance: f64, null_deviance: f64) -> String {
    let share = if null_deviance > 0.0 { 1.0 - deviance / null_deviance } else { 0.0 };
    // Rounding first, and adding zero, keeps a minus sign off 0.0.
    format!("{:.1}%", (1000.0 * share).round() / 10.0 + 0.0)
}

/// The first `most` items, and how many more there are.
pub(crate) fn some_of(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// About `most` evenly spaced positions below `length`, with both ends.
pub(crate) fn spaced(length: usize, most: usize) -> Vec<usize> {
    let shown = most.max(2).min(length);
    (0..shown).map(|position| position * (length - 1) / (shown - 1).max(1)).collect()
}

pub(crate) fn penalty_name(l1_ratio: f64) -> String {
    match l1_ratio {
        0.0 => "Ridge".into(),
        1.0 => "Lasso".into(),
        _ => format!("Elastic net (l1_ratio = {l1_ratio})"),
    }
}

/// A p-value to two significant digits. Far in the tail, no model is good enough for the digits to mean anything.
pub(crate) fn pvalue(value: f64) -> String {
    match value {
        ..1e-16 => "<1e-16".into(),
        ..0.001 => format!("{value:.1e}"),
        ..0.01 => format!("{value:.4}"),
        _ if value.is_nan() => number(value),
        _ => format!("{value:.3}"),
    }
}

/// The names of the first `most` of some columns, and how many more there are.
pub(crate) fn names_of(names: &Names, columns: &[usize], most: usize) -> String {
    some_of(columns.iter().map(|&column| shorten(&names.get(column))), most)
}

/// The `most` positions below `length` whose `merit` is greatest, the greatest first. NaN comes last.
pub(crate) fn foremost(length: usize, most: usize, merit: impl Fn(usize) -> f64) -> Vec<usize> {
    let mut ranked: Vec<(f64, usize)> = (0..length).map(|at| (merit(at).max(f64::NEG_INFINITY), at)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(most).map(|(_, at)| at).collect()
}

/// A line to follow a table of at most `shown` of `all` things, if any are left out. `which` describes those shown.
pub(crate) fn not_shown(shown: usize, all: usize, thing: &str, which: &str) -> String {
    if shown >= all { String::new() } else { format!("\nShowing {shown} of {}: {which}.", count(all, thing)) }
}

/// Sentences, broken into lines.
pub(crate) fn paragraph(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + word.width() < LINE_WIDTH => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n")
}
