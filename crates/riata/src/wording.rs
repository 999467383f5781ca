//! Pieces of error messages.

const LONGEST_QUOTE: usize = 60;
const LONGEST_LIST: usize = 8;

/// A user's name or value in backticks, shortened, and harmless to print on a terminal.
pub(crate) fn quote(text: &str) -> String {
    let mut quoted = String::from("`");
    for (position, character) in text.chars().enumerate() {
        if position == LONGEST_QUOTE {
            quoted.push('…');
            break;
        } else if character.is_control() {
            quoted.extend(character.escape_default());
        } else {
            quoted.push(character);
        }
    }
    quoted + "`"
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
