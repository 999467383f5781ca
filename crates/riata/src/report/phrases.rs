//! The numbers and sentences that summaries share.

use riata_core::Family;

use crate::Origin;
use crate::wording::{printable, quote, shorten};

const DIGITS: i32 = 5;
const NAMED_COLUMNS: usize = 5;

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

/// The lines that open a summary: what was fitted, to what, and which rows were left out.
pub(crate) fn heading(title: &str, origin: &Origin, family: Family, rows: f64, columns: usize) -> String {
    let mut size = format!("{}, {}, {} family", count(rows as usize, "row"), count(columns, "column"), family.name());
    size.extend((family != Family::Gaussian).then(|| format!(", {} link", family.link_name())));
    size.extend(family.theta().map(|theta| format!(", theta {}", number(theta))));
    size.extend(origin.event().map(|event| format!(", event {}", quote(event))));
    let mut lines = vec![title.to_owned()];
    lines.push(match origin.formula() {
        Some(formula) => format!("{}: {size}", clipped(formula)),
        None => size,
    });
    let dropped = origin.dropped_rows();
    if dropped.rows > 0 {
        let columns = dropped.by_column.iter().map(|(name, rows)| format!("{}: {rows}", shorten(name)));
        let (rows, columns) = (count(dropped.rows, "row"), some_of(columns, NAMED_COLUMNS));
        lines.push(format!("Left out {rows} with missing values ({columns})"));
    }
    if dropped.zero_weight > 0 {
        lines.push(format!("Left out {} of weight zero", count(dropped.zero_weight, "row")));
    }
    lines.join("\n")
}

/// A formula on one line, as one written by a program may name thousands of columns.
fn clipped(formula: &str) -> String {
    const LONGEST: usize = 200;
    let formula = formula.split_whitespace().collect::<Vec<_>>().join(" ");
    formula.char_indices().nth(LONGEST).map_or_else(|| printable(&formula), |(end, _)| printable(&formula[..end]) + "…")
}
