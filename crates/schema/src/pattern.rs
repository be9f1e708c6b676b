use fancy_regex::Regex;
use jsonschema_regex::{is_valid_ecma_regex, to_rust_regex};

use crate::SchemaError;

/// An ECMAScript regular expression. Matching takes linear time, or a bounded number of steps where the
/// expression looks around or back.
pub(crate) struct Pattern {
    pub source: String,
    regex: Box<Regex>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, SchemaError> {
        let modern = if is_valid_ecma_regex(source) { source } else { &escape_legacy_literals(source) };
        let regex = to_rust_regex(modern).ok().and_then(|translated| Regex::new(&translated).ok());
        let regex = regex.ok_or_else(|| SchemaError::Pattern(source.to_owned()))?;
        Ok(Self { source: source.to_owned(), regex: Box::new(regex) })
    }

    /// A search that runs out of steps is no match.
    pub fn matches(&self, text: &str) -> bool {
        self.regex.is_match(text).unwrap_or(false)
    }
}

/// Without the `u` flag, JavaScript takes the hyphen of `[\w-.]` and the brace of `{name}` literally.
fn escape_legacy_literals(source: &str) -> String {
    const SETS: [&str; 6] = [r"\d", r"\D", r"\s", r"\S", r"\w", r"\W"];
    let mut modern = String::new();
    let (mut in_class, mut escaped) = (false, false);
    for (at, character) in source.char_indices() {
        let (before, after) = (&source[..at], &source[at + character.len_utf8()..]);
        match character {
            _ if escaped => {}
            '[' | ']' => in_class = character == '[',
            '-' if in_class && SETS.iter().any(|set| before.ends_with(set) || after.starts_with(set)) => {
                modern.push('\\')
            }
            '{' if !after.starts_with(|next: char| next.is_ascii_digit()) => modern.push('\\'),
            _ => {}
        }
        escaped = !escaped && character == '\\';
        modern.push(character);
    }
    modern
}
