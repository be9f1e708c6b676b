//! Paths within a repository. They are only ever keys of a snapshot.

use crate::limits::{MAX_PATH_CHARACTERS, MAX_PATH_DEPTH};

/// Folders of other people's code, and of a build's output.
const FOREIGN: &[&str] =
    &["node_modules", "vendor", "third_party", "dist", "build", "target", "_build", ".venv", "venv", "site-packages"];
const TESTS: &[&str] = &["test", "tests", "__tests__", "testdata", "fixtures", "examples", "benches", "__mocks__"];

pub fn is_valid(path: &str) -> bool {
    path.chars().count() <= MAX_PATH_CHARACTERS
        && !path.contains(|c: char| c == '\\' || c.is_control())
        && path.split('/').count() <= MAX_PATH_DEPTH
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    name(path).split('.').next().unwrap_or_default()
}

/// The name by which other files import this one.
pub fn module(path: &str) -> &str {
    match stem(path) {
        stem if !matches!(stem, "index" | "mod" | "__init__") && !path.ends_with(".go") => stem,
        _ => name(folder(path)),
    }
}

pub fn is_foreign(path: &str) -> bool {
    folder(path).split('/').any(|part| FOREIGN.contains(&part))
}

/// How much less likely than the product's own source this file is to be what somebody looks for.
pub fn penalty(path: &str) -> i32 {
    let (name, stem) = (name(path), stem(path));
    let generated = [".min.", ".pb.", "_pb2.", ".generated.", ".lock", "-lock."].iter().any(|mark| name.contains(mark));
    let test = folder(path).split('/').any(|part| TESTS.contains(&part))
        || [".test.", ".spec.", "_test."].iter().any(|mark| name.contains(mark))
        || stem.starts_with("test_")
        || stem.ends_with("Test");
    if generated || is_foreign(path) { 50 } else { 35 * i32::from(test) }
}
