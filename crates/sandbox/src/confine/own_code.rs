//! What a plugin may read without a grant.
//!
//! A plugin chooses its imports and its symbolic links, so neither can be believed. Everything here is decided by
//! real paths, and by where they lie relative to what the user named.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const SOURCES: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];

/// The real paths of the files and folders that belong to `plugin`.
pub fn own_code(plugin: &Path, imports: &[PathBuf], home: &Path) -> Vec<PathBuf> {
    let Ok(plugin) = plugin.canonicalize() else { return Vec::new() };
    let home = home.canonicalize().unwrap_or_else(|_| home.to_owned());
    let is_shared = |folder: &Path| home.starts_with(folder) || ["/tmp", "/var/tmp"].map(Path::new).contains(&folder);
    let folder = if plugin.is_dir() { &plugin } else { plugin.parent().unwrap_or(&plugin) };

    let mut owned: Vec<_> = folder.ancestors().filter_map(installed_packages).collect();
    let package = if plugin.is_dir() { Some(folder) } else { pi_package(folder) };
    if let Some(package) = package.filter(|package| !is_shared(package)) {
        owned.push(package.to_owned());
        return owned;
    }

    let is_code = |file: &PathBuf| {
        let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
        let kind = file.extension().and_then(OsStr::to_str).unwrap_or_default();
        file.strip_prefix(folder).is_ok_and(|within| !within.iter().any(is_hidden))
            && (SOURCES.contains(&kind) || (kind == "json" && !is_shared(folder)))
    };
    let manifest = folder.join("package.json");
    let files = imports.iter().chain([&manifest, &plugin]).filter_map(|file| file.canonicalize().ok());
    owned.extend(files.filter(|file| file.is_file() && (*file == plugin || is_code(file))));
    owned
}

fn installed_packages(folder: &Path) -> Option<PathBuf> {
    folder.join("node_modules").canonicalize().ok().filter(|real| real.ends_with("node_modules"))
}

/// The package that `folder` is part of, if its manifest says that it is one of Pi's.
fn pi_package(folder: &Path) -> Option<&Path> {
    let package = folder.ancestors().find(|folder| folder.join("package.json").is_file())?;
    let manifest = std::fs::read(package.join("package.json")).ok()?;
    serde_json::from_slice::<serde_json::Value>(&manifest).ok()?.get("pi").map(|_| package)
}
