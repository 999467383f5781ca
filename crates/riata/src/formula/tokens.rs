//! Splits a formula into names, numbers, strings and symbols.

use riata_core::{Error, Result};
use unicode_normalization::char::is_combining_mark;

use crate::table::spelling::plain_number;
use crate::wording::quote;

pub(super) const BACKTICK_ADVICE: &str = "put backticks around a column name with spaces or symbols";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Name(String),
    Number(f64),
    Text(String),
    Symbol(char),
    End,
}

/// Each token with its byte offset, ending with [`Token::End`].
pub(super) fn tokenize(text: &str) -> Result<Vec<(Token, usize)>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let at = text.len() - rest.len();
        let fail = |problem: &str| syntax_error(text, at, problem);
        let (token, length) = match first {
            '`' | '"' | '\'' => {
                let (content, length) = quoted(rest, first).ok_or_else(|| fail(&format!("{first} is never closed")))?;
                (if first == '`' { Token::Name(content) } else { Token::Text(content) }, length)
            }
            _ if starts_number(rest) => {
                let length = number_length(rest);
                let problem = "this is not a number; put backticks around a column name that starts with a digit";
                (Token::Number(plain_number(&rest[..length]).ok_or_else(|| fail(problem))?), length)
            }
            _ if is_name_character(first) => match &rest[..word_length(rest)] {
                "." => (Token::Symbol('.'), 1),
                name => (Token::Name(name.into()), name.len()),
            },
            '*' if rest.starts_with("**") => (Token::Symbol('^'), 2),
            '~' | '+' | '-' | '*' | '/' | ':' | '^' | '(' | ')' | ',' | '=' => (Token::Symbol(first), 1),
            '|' => return Err(fail("random effects are not supported; add the grouping column as a factor")),
            _ => return Err(fail(&format!("{first:?} has no meaning in a formula; {BACKTICK_ADVICE}"))),
        };
        tokens.push((token, at));
        rest = rest[length..].trim_start();
    }
    tokens.push((Token::End, text.len()));
    Ok(tokens)
}

pub(super) fn syntax_error(text: &str, at: usize, problem: &str) -> Error {
    let place = match &text[at..] {
        "" => "at its end".to_owned(),
        rest => format!("at character {} ({})", text[..at].chars().count() + 1, quote(rest)),
    };
    Error::Model(format!("the formula cannot be read {place}: {problem}"))
}

/// A column's name as a formula must spell it.
pub(super) fn spell_name(name: &str) -> String {
    if !matches!(name, "" | ".") && !starts_number(name) && word_length(name) == name.len() {
        return name.to_owned();
    }
    format!("`{}`", name.replace('\\', "\\\\").replace('`', "\\`"))
}

/// Arithmetic with R's spacing, so that one expression has one name however it was typed.
pub(super) fn spell(tokens: &[(Token, usize)]) -> String {
    let mut text = String::new();
    let mut follows_operand = false;
    for (token, _) in tokens {
        match token {
            Token::Name(name) => text += &spell_name(name),
            Token::Number(number) => text += &number.to_string(),
            Token::Symbol(symbol @ ('+' | '-' | '*')) if follows_operand => text.extend([' ', *symbol, ' ']),
            Token::Symbol(symbol) => text.push(*symbol),
            Token::Text(_) | Token::End => {}
        }
        follows_operand = matches!(token, Token::Name(_) | Token::Number(_) | Token::Symbol(')'));
    }
    text
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.') || is_combining_mark(character)
}

fn word_length(text: &str) -> usize {
    text.find(|character| !is_name_character(character)).unwrap_or(text.len())
}

fn starts_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|character: char| character.is_ascii_digit())
}

fn number_length(text: &str) -> usize {
    let length = word_length(text);
    let has_signed_exponent = text[..length].ends_with(['e', 'E']) && text[length..].starts_with(['+', '-']);
    if has_signed_exponent { length + 1 + word_length(&text[length + 1..]) } else { length }
}

/// What lies between the `mark` that opens `text` and its partner, and the length with both.
fn quoted(text: &str, mark: char) -> Option<(String, usize)> {
    let mut content = String::new();
    let mut characters = text.char_indices().skip(1).peekable();
    while let Some((at, character)) = characters.next() {
        if character == mark {
            return Some((content, at + 1));
        }
        let escaped = characters.next_if(|&(_, next)| character == '\\' && (next == mark || next == '\\'));
        content.push(escaped.map_or(character, |(_, next)| next));
    }
    None
}
