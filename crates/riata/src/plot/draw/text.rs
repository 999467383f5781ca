//! Text that fits. No font is at hand, so widths are generous estimates for Helvetica and its likes.

use unicode_width::UnicodeWidthChar;

use crate::printable;

/// The size of ordinary text, in pixels.
pub(super) const SIZE: f64 = 12.0;

fn advance(character: char) -> f64 {
    SIZE * match character {
        'i' | 'j' | 'l' | '\'' | '|' => 0.27,
        'f' | 'r' | 't' | 'I' | ' ' | '.' | ',' | ':' | ';' | '!' | '-' | '/' | '(' | ')' | '[' | ']' => 0.35,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '…' => 1.0,
        'A'..='Z' | '&' => 0.77,
        ' '..='~' | '−' | '±' => 0.59,
        '\u{1f000}'..='\u{1faff}' => 1.35,
        _ => [0.0, 0.9, 1.1][character.width().unwrap_or(1).min(2)],
    }
}

pub(super) fn width(text: &str) -> f64 {
    text.chars().map(advance).sum()
}

/// Text with nothing that XML forbids, or that would reorder what is about it.
pub(super) fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// `text` within `room` pixels. Long names often differ only at their ends, so it is the middle that goes.
pub(super) fn fitted(text: &str, room: f64) -> String {
    if width(text) <= room {
        return text.into();
    }
    let take = |characters: &mut dyn Iterator<Item = char>| {
        let mut left = 0.5 * (room - advance('…'));
        let fits = |character: &char| {
            left -= advance(*character);
            left >= 0.0
        };
        Vec::from_iter(characters.take_while(fits))
    };
    let (start, end) = (take(&mut text.chars()), take(&mut text.chars().rev()));
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

/// Lines of at most `room` pixels.
pub(super) fn wrapped(text: &str, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(line) + advance(' ') + width(word) <= room => line.extend([" ", word]),
            _ => lines.push(fitted(word, room)),
        }
    }
    lines
}

/// A number to three significant digits, as print has it.
pub(crate) fn brief(value: f64) -> String {
    let text = match value.abs() {
        0.0 => "0".into(),
        f64::INFINITY => if value > 0.0 { "∞" } else { "-∞" }.into(),
        size if size.is_nan() => "?".into(),
        0.001..1e5 => {
            let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
            format!("{value:.*}", (2.0 - rounded.abs().log10().floor()).max(0.0) as usize)
        }
        _ => format!("{value:.2e}"),
    };
    text.replace('-', "−")
}
