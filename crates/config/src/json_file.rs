use std::io::ErrorKind;
use std::path::Path;

use jsonc_parser::ParseOptions;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ConfigError;

/// Text as editors and shells save it: UTF-8, unless a byte order mark says otherwise. A stray byte becomes U+FFFD.
pub fn decode_text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// A missing file is `None`.
pub fn read_text(path: &Path) -> Result<Option<String>, ConfigError> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(decode_text(&bytes))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(ConfigError::file(path, error)),
    }
}

/// Reads a JSON file that may hold comments and trailing commas. A missing or blank file is `None`.
///
/// A syntax error names its line, and a wrong value names its field.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, ConfigError> {
    let Some(text) = read_text(path)? else { return Ok(None) };
    let value: Option<Value> = jsonc_parser::parse_to_serde_value(&text, &ParseOptions::default())
        .map_err(|error| ConfigError::file(path, error))?;
    value.map(serde_path_to_error::deserialize).transpose().map_err(|error| ConfigError::file(path, error))
}
