//! Pieces of error messages and summaries.

const LONGEST_QUOTE: usize = 60;
const LONGEST_LIST: usize = 8;

/// Whether a terminal would obey a character, or reorder the text about it, rather than show it.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with its control characters escaped, and so harmless to print on a terminal.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            printable.extend(character.escape_default());
        } else {
            printable.push(character);
        }
    }
    printable
}

/// A user's name or value, shortened and printable.
pub(crate) fn shorten(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// The same in backticks.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", shorten(text))
}

/// The first few of `names`, and how many more there are.
pub(crate) fn list<S: AsRef<str>>(names: &[S]) -> String {
    let shown = names.iter().take(LONGEST_LIST).map(|name| quote(name.as_ref())).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(LONGEST_LIST) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Proposes the `known` names nearest to `unknown` or, if none is near, lists the known `things`.
pub(crate) fn suggest<S: AsRef<str>>(unknown: &str, known: &[S], things: &str) -> String {
    let unknown = unknown.to_lowercase();
    let mut near: Vec<(f64, &str)> = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&unknown, &name.as_ref().to_lowercase()), name.as_ref()))
        .filter(|(similarity, _)| *similarity > 0.75)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    if near.is_empty() {
        return format!("the {things} are {}", list(known));
    }
    let nearest: Vec<String> = near.iter().take(3).map(|(_, name)| quote(name)).collect();
    format!("did you mean {}?", nearest.join(" or "))
}
