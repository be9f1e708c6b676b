//! Text as editors and shells save it.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::ConfigError;

/// In bytes.
const LARGEST_FILE: usize = 16 << 20;

/// What word processors and chat programs put in place of straight quotes.
pub(crate) const CURLY_QUOTES: [char; 5] = ['“', '”', '„', '‘', '’'];
pub(crate) const USE_STRAIGHT_QUOTES: &str = "use straight quotes, not curly ones";

/// UTF-8, unless a byte order mark or the first characters show it to be UTF-16. A stray byte becomes U+FFFD.
pub fn decode_text(bytes: &[u8]) -> String {
    let encoding = match bytes {
        [1..=127, 0, 1..=127, 0, 1..=127, 0, 1..=127, 0, ..] => UTF_16LE,
        [0, 1..=127, 0, 1..=127, 0, 1..=127, 0, 1..=127, ..] => UTF_16BE,
        _ => UTF_8,
    };
    encoding.decode(bytes).0.into_owned()
}

/// A missing file is `None`.
pub fn read_text(path: &Path) -> Result<Option<String>, ConfigError> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes)) {
        Ok(length) if length > LARGEST_FILE => {
            Err(ConfigError::file(path, format!("it is larger than {} MiB", LARGEST_FILE >> 20)))
        }
        Ok(_) => Ok(Some(decode_text(&bytes))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(ConfigError::file(path, error)),
    }
}

/// With `\n` for every kind of line ending.
pub(crate) fn with_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_without_an_end_is_refused() {
        let error = read_text(Path::new("/dev/zero")).unwrap_err();
        assert!(error.to_string().contains("larger than 16 MiB"), "{error}");
    }
}
