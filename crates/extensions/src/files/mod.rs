//! From the paths that a user names to the files that are extensions.

mod discover;
mod package;

use std::collections::HashSet;
use std::mem::take;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::ExtensionOptions;
use package::{Package, PackageError};

#[derive(Clone)]
pub struct ExtensionFile {
    /// Without symbolic links.
    pub path: String,
    /// If it fails to load, it is reported and skipped.
    pub optional: bool,
    /// Why it cannot load, where that is known without trying.
    pub defect: Option<String>,
    pub source: SourceInfo,
    /// The folder of its package, if that has further extensions. They share their plain JavaScript modules.
    pub package: Option<String>,
    /// The Markdown files of its package's skills and prompt templates. Only a package's first extension has them.
    pub skills: Vec<String>,
    pub prompts: Vec<String>,
}

/// Pi's `sourceInfo`.
#[derive(Clone, Serialize)]
pub struct SourceInfo {
    path: String,
    source: &'static str,
    scope: &'static str,
    origin: &'static str,
}

/// In load order. A file that is named twice loads once.
pub fn find(options: &ExtensionOptions) -> Vec<ExtensionFile> {
    let mut files: Vec<_> = options.paths.iter().flat_map(|path| files_of(path, options)).collect();
    let required: HashSet<_> = files.iter().filter(|file| !file.optional).map(|file| file.path.clone()).collect();
    let mut seen = HashSet::new();
    files.retain_mut(|file| {
        file.optional &= !required.contains(&file.path);
        seen.insert(file.path.clone())
    });
    files
}

fn files_of(named: &Path, options: &ExtensionOptions) -> Vec<ExtensionFile> {
    let is_optional = options.optional.iter().any(|other| other == named);
    let file = |shown: &Path, path: &Path| ExtensionFile {
        path: path.canonicalize().as_deref().unwrap_or(path).display().to_string(),
        optional: is_optional,
        defect: None,
        // Pier loads only what it is given, which is how Pi describes `-e`.
        source: SourceInfo {
            path: shown.display().to_string(),
            source: "cli",
            scope: "temporary",
            origin: "top-level",
        },
        package: None,
        skills: Vec::new(),
        prompts: Vec::new(),
    };
    match named
        .metadata()
        .map_err(PackageError::from)
        .and_then(|it| it.is_dir().then(|| Package::read(named, is_optional)).transpose())
    {
        Ok(None) => vec![file(named, named)],
        Ok(Some(Package { extensions, mut skills, mut prompts })) => {
            let with_resources = |(shown, path): &(PathBuf, PathBuf)| ExtensionFile {
                package: (extensions.len() > 1).then(|| named.display().to_string()),
                skills: texts(take(&mut skills)),
                prompts: texts(take(&mut prompts)),
                ..file(shown, path)
            };
            extensions.iter().map(with_resources).collect()
        }
        Err(error) => vec![ExtensionFile { defect: Some(error.to_string()), ..file(named, named) }],
    }
}

fn texts(paths: Vec<PathBuf>) -> Vec<String> {
    paths.iter().map(|path| path.display().to_string()).collect()
}
