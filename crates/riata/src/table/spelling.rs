//! What a piece of text stands for: a missing value, a boolean, a number or a date.

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

/// Whether `text` is one of the ways in which programs write a missing value.
pub(crate) fn is_missing_word(text: &str) -> bool {
    matches!(
        text,
        "" | "NA" | "N/A" | "n/a" | "#N/A" | "#NA" | "<NA>" | "NaN" | "nan" | "NaT" | "NULL" | "null" | "\\N"
    )
}

/// `true` and `false`, in any letter case.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    [false, true].into_iter().find(|&value| text.eq_ignore_ascii_case(if value { "true" } else { "false" }))
}

/// A finite number, written as programs write it.
pub(crate) fn plain_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// A number like `1,234.5`, `1.234,5`, `1 234`, `1'234.5` or India's `12,34,567`, whose decimal mark is `mark`, as
/// programs write it.
pub(crate) fn ungrouped(text: &str, mark: char) -> Option<String> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let digits = whole.strip_prefix(['-', '+']).unwrap_or(whole);
    let separator =
        digits.chars().find(|c| !c.is_ascii_digit()).filter(|&c| ",. '’\u{a0}\u{2009}\u{202f}".contains(c))?;
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = digits.split(separator);
    let (first, last) = (groups.next()?, groups.next_back()?);
    let have = |size: usize| (1..=size).contains(&first.len()) && groups.clone().all(|group| group.len() == size);
    let is_grouped = last.len() == 3 && !first.starts_with('0') && (have(3) || separator == ',' && have(2));
    (is_grouped && digits.split(separator).all(is_digits) && is_digits(fraction))
        .then(|| whole.replace(separator, "") + "." + fraction)
}

/// Whether `text` is a finite number with this decimal `mark`.
pub(crate) fn is_number_with(text: &str, mark: char) -> bool {
    let text = text.replacen('−', "-", 1);
    let is_plain = (mark == '.' || !text.contains('.')) && plain_number(&text.replacen(mark, ".", 1)).is_some();
    is_plain || ungrouped(&text, mark).is_some()
}

/// Whether `text` is a finite number with a decimal point or comma.
pub(crate) fn is_number_with_either_mark(text: &str) -> bool {
    is_number_with(text, '.') || is_number_with(text, ',')
}

/// The name of a number that serves as a level: `2`, not `2.0`.
pub(crate) fn number_label(number: f64) -> String {
    (number + 0.0).to_string()
}

/// A key that is equal for the spellings that different sources give one level: `1`, `1.0`, `01` and `TRUE`.
pub(crate) fn level_key(label: &str) -> String {
    let number = boolean(label).map(f64::from).or_else(|| plain_number(label).filter(|&number| is_exact(number)));
    number.map_or_else(|| label.trim().nfc().collect(), number_label)
}

/// The first two `levels` that differ only in letter case, letter width, spaces or a closing full stop: likely a slip.
pub(crate) fn look_alikes(levels: &[String]) -> Option<[&str; 2]> {
    let mut seen: HashMap<String, &str> = HashMap::default();
    levels.iter().filter(|level| level.contains(char::is_alphabetic)).find_map(|level| {
        let mut key =
            if level.is_ascii() { level.to_ascii_lowercase() } else { String::from_iter(level.nfkc()).to_lowercase() };
        key.retain(|c| !c.is_whitespace());
        key.truncate(key.trim_end_matches('.').len());
        seen.insert(key, level).map(|earlier| [earlier, level])
    })
}

/// Whether neighbouring whole numbers of this size are still different floats.
pub(crate) fn is_exact(number: f64) -> bool {
    number.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64
}

/// Whether `text` is a number dressed for people: `1,234.5`, `$12`, `(3.5)`, `12 kg`, `40%`.
pub(crate) fn resembles_number(text: &str) -> bool {
    let Some(start) = text.find(char::is_numeric) else { return false };
    let (prefix, rest) = text.split_at(start);
    let suffix = rest.trim_start_matches(|c: char| c.is_numeric() || c.is_whitespace() || ".,'’".contains(c));
    let is_currency_code = prefix.len() == 4 && prefix.ends_with(' ') && !prefix.contains(char::is_lowercase);
    let is_unit = !suffix.contains(char::is_numeric)
        || suffix.ends_with(['2', '3', '²', '³']) && suffix.starts_with(char::is_alphabetic);
    plain_number(text).is_some() || (is_currency_code || !prefix.contains(char::is_alphabetic)) && is_unit
}

/// Whether `text` starts with a date such as `2024-03-01`, `1/3/24`, `1.3.2024`, `1 Mar 2024` or `2024-03`.
pub(crate) fn resembles_date(text: &str) -> bool {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let digits =
        |part: &str, lengths: &[usize]| lengths.contains(&part.len()) && part.bytes().all(|b| b.is_ascii_digit());
    let day = |part: &str| digits(part, &[1, 2]);
    let named = |part: &str| part.get(..3).is_some_and(|start| MONTHS.contains(&&*start.to_ascii_lowercase()));
    let month = |part: &str| day(part) || named(part);
    let parts: Vec<&str> = text.split(['-', '/', '.', ' ', ',', 'T']).filter(|part| !part.is_empty()).take(3).collect();
    match parts[..] {
        [a, b, c] => digits(a, &[4]) && month(b) && day(c) || month(a) && month(b) && digits(c, &[2, 4]),
        // `1960-64` is a span of years.
        [a, b] => digits(a, &[4]) && digits(b, &[2]) && b <= "12" && text.contains('-') || named(a) && digits(b, &[4]),
        _ => false,
    }
}
