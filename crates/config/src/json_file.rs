//! JSON as people write it. No error here quotes a value, which may be a secret.

use std::path::Path;

use jsonc_parser::ParseOptions;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::text::{CURLY_QUOTES, USE_STRAIGHT_QUOTES, with_newlines};
use crate::{ConfigError, read_text};

/// Reads a JSON file as [`parse_json`] does. A missing or blank file is `None`, and a wrong value names its field.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, ConfigError> {
    let Some(text) = read_text(path)? else { return Ok(None) };
    let value = parse_json(&text).map_err(|error| ConfigError::file(path, error))?;
    let read = value.map(serde_path_to_error::deserialize).transpose();
    read.map_err(|error| ConfigError::file(path, without_value(&error.to_string())))
}

/// It may hold comments, trailing commas and single quotes. Blank text is `None`, and an error names its line.
pub fn parse_json(text: &str) -> Result<Option<Value>, String> {
    let text = with_newlines(text);
    jsonc_parser::parse_to_serde_value(&text, &ParseOptions::default()).map_err(|error| {
        let line = error.line_display();
        let is_curly = text.lines().nth(line.saturating_sub(1)).is_some_and(|line| line.contains(CURLY_QUOTES));
        if is_curly { format!("{error}: {USE_STRAIGHT_QUOTES}") } else { error.to_string() }
    })
}

/// Serde says `invalid type: string "…", expected a map`.
fn without_value(message: &str) -> String {
    match (message.find(": string \""), message.rfind("\", expected ")) {
        (Some(start), Some(end)) if start < end => format!("{}: a string{}", &message[..start], &message[end + 1..]),
        _ => message.to_owned(),
    }
}
