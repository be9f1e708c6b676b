//! The `NAME=value` files that systemd and Node read. Nothing in a value is expanded.

use crate::text::{CURLY_QUOTES, USE_STRAIGHT_QUOTES, with_newlines};

/// A line that cannot be read. It is named by its number alone, since it may hold a secret.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub(crate) struct SyntaxError {
    line: usize,
    problem: &'static str,
}

pub(crate) fn parse(text: &str) -> Result<Vec<(String, String)>, SyntaxError> {
    let (text, mut variables) = (with_newlines(text), Vec::new());
    let mut lines = text.lines().zip(1..);
    while let Some((text, line)) = lines.next() {
        // Joining two files leaves the second's byte order mark in the middle.
        let text = text.trim_start_matches('\u{feff}').trim_start();
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let fail = |problem| SyntaxError { line, problem };
        let (name, value) = text.split_once('=').ok_or(fail("expected NAME=value"))?;
        let name =
            name.strip_prefix("export").filter(|rest| rest.starts_with(char::is_whitespace)).unwrap_or(name).trim();
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
            return Err(fail("a name may hold only letters, digits, `_`, `.` and `-`"));
        }
        let value = match value.trim_start().split_at_checked(1) {
            Some((quote @ ("\"" | "'"), rest)) => quoted(quote, rest, &mut lines.by_ref().map(|(text, _)| text)),
            _ if value.trim_start().starts_with(CURLY_QUOTES) => Err(USE_STRAIGHT_QUOTES),
            _ => Ok(without_comment(value).to_owned()),
        };
        let value = value.map_err(fail)?;
        if value.contains(char::REPLACEMENT_CHARACTER) {
            return Err(fail("the value is not UTF-8"));
        }
        variables.push((name.to_owned(), value));
    }
    Ok(variables)
}

/// Reads up to the closing quote, over further lines if need be. Double quotes know `\n`, `\"` and `\\`.
fn quoted<'a>(quote: &str, first: &'a str, more: &mut impl Iterator<Item = &'a str>) -> Result<String, &'static str> {
    let mut value = String::new();
    for line in std::iter::once(first).chain(more) {
        let mut chars = line.chars();
        while let Some(c) = chars.next() {
            if quote.starts_with(c) {
                let rest = chars.as_str().trim();
                return if rest.is_empty() || rest.starts_with('#') {
                    Ok(value)
                } else {
                    Err("text follows the closing quote")
                };
            }
            let escaped = chars.clone().next().filter(|next| c == '\\' && quote == "\"" && "n\"\\".contains(*next));
            value.push(escaped.and_then(|_| chars.next()).map_or(c, |next| if next == 'n' { '\n' } else { next }));
        }
        value.push('\n');
    }
    Err("the quote is never closed")
}

/// A `#` starts a comment only after white space, so that it may be part of a password.
fn without_comment(value: &str) -> &str {
    let comment = value.match_indices('#').find(|(at, _)| value[..*at].ends_with(char::is_whitespace));
    comment.map_or(value, |(at, _)| &value[..at]).trim()
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn values_read_the_same_however_they_are_typed() {
        for text in ["A=b c", "export A=b c\r\n", "  A = b c  # note", "A=\"b c\"", "# x\n\nA='b c' # note\n"] {
            assert_eq!(parse(text).unwrap(), [("A".to_owned(), "b c".to_owned())], "{text:?}");
        }
    }

    #[test]
    fn awkward_characters_survive() {
        let values = parse("A=pa$word#1\nB='x\\n$y'\nC=\"one\\n\\\"two\\\"\nthree\"\nD=\nE=C:\\new").unwrap();
        let values: Vec<_> = values.iter().map(|(_, value)| value.as_str()).collect();
        assert_eq!(values, ["pa$word#1", "x\\n$y", "one\n\"two\"\nthree", "", "C:\\new"]);
    }

    #[test]
    fn an_error_names_the_line_and_not_its_text() {
        assert_eq!(parse("A=1\nsk-secret").unwrap_err().to_string(), "line 2: expected NAME=value");
        assert_eq!(parse("\nA=\"sk-secret\nB=2").unwrap_err().to_string(), "line 2: the quote is never closed");
        assert_eq!(parse("A=“sk”").unwrap_err().to_string(), "line 1: use straight quotes, not curly ones");
    }
}
