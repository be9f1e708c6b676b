use std::path::{Component, Path, PathBuf};

use crate::Error;

/// A caller's path in its plain form, if it stays in the folder on any system.
pub(super) fn check(path: &str) -> Result<String, Error> {
    let names: Vec<_> = path.split('/').filter(|name| !["", "."].contains(name)).collect();
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    let problem = match () {
        () if path.starts_with('/') || has_drive => "is not relative",
        () if path.contains(['\\', '\0']) => "holds a backslash or a NUL",
        () if names.contains(&"..") => "holds \"..\"",
        () if names.is_empty() => "names no file",
        () => return Ok(names.join("/")),
    };
    Err(Error::invalid(format!("the path {path:?} {problem}")))
}

/// Where a model's path leads. As in the core tools, `..` undoes the name before it.
pub(super) fn resolve(folder: &Path, typed: &str) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in folder.join(typed).components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}
