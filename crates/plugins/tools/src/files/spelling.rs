//! Paths as models type them.

use std::path::{Component, PathBuf};

use pier_config::Paths;
use unicode_normalization::UnicodeNormalization;
use url::Url;

use crate::error::ToolError;

/// Reads `~` and `file://`. As in Pi, `..` undoes the name before it, even that of a symbolic link.
pub(super) fn absolute(paths: &Paths, typed: &str) -> Result<PathBuf, ToolError> {
    let path = if typed.starts_with("file://") {
        let path = Url::parse(typed).ok().and_then(|url| url.to_file_path().ok());
        path.ok_or_else(|| ToolError::FileUrl(typed.to_owned()))?
    } else {
        paths.resolve(typed)
    };
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    Ok(plain)
}

/// `typed`, then the names that look the same: macOS writes a narrow space before `PM`, curly apostrophes and
/// decomposed accents, and models type the plain forms, or an unusual space for a plain one.
pub(super) fn look_alikes(typed: &str) -> impl Iterator<Item = String> {
    let is_unusual_space = |c: char| c.is_whitespace() && !c.is_control();
    [typed.to_owned(), typed.replace(is_unusual_space, " ")].into_iter().flat_map(|name| {
        let narrow = |name: String, half| name.replace(&format!(" {half}"), &format!("\u{202f}{half}"));
        let screenshot = ["AM.", "PM.", "am.", "pm."].into_iter().fold(name.clone(), narrow);
        let decomposed: String = name.nfd().collect();
        let curly = [&name, &decomposed].map(|name| name.replace('\'', "\u{2019}"));
        [name, screenshot, decomposed].into_iter().chain(curly)
    })
}
