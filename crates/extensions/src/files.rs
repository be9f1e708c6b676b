//! From the paths that a user names to the files that are extensions.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::ExtensionOptions;

#[derive(Clone)]
pub struct ExtensionFile {
    pub path: String,
    /// If it fails to load, it is reported and skipped.
    pub optional: bool,
    /// Why it cannot load, where that is known without trying.
    pub defect: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum FindError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("its package.json is not valid: {0}")]
    Manifest(#[from] serde_json::Error),
    #[error("its package.json lists {0}: {1}")]
    Listed(String, io::Error),
    #[error("the folder has no index.ts, no index.js and no package.json that lists pi.extensions")]
    Empty,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    pi: PiManifest,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PiManifest {
    extensions: Vec<String>,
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

fn files_of(path: &Path, options: &ExtensionOptions) -> Vec<ExtensionFile> {
    let optional = options.optional.iter().any(|other| other == path);
    let file = |path: &Path, defect| ExtensionFile { path: path.display().to_string(), optional, defect };
    match expand(path) {
        Ok(paths) => paths.iter().map(|path| file(path, None)).collect(),
        Err(error) => vec![file(path, Some(error.to_string()))],
    }
}

fn expand(path: &Path) -> Result<Vec<PathBuf>, FindError> {
    let path = path.canonicalize()?;
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let manifest = match std::fs::read_to_string(path.join("package.json")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Manifest::default(),
        text => serde_json::from_str(text?.trim_start_matches('\u{feff}'))?,
    };
    let mut files = Vec::new();
    for listed in manifest.pi.extensions {
        files.extend(expand_listed(&path.join(&listed)).map_err(|error| FindError::Listed(listed, error))?);
    }
    if files.is_empty() {
        files.push(index(&path).ok_or(FindError::Empty)?);
    }
    Ok(files.iter().map(|file| file.canonicalize()).collect::<io::Result<_>>()?)
}

/// A manifest may list a folder of extensions, each a file or a folder with an index.
fn expand_listed(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.metadata()?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    if let Some(index) = index(path) {
        return Ok(vec![index]);
    }
    let mut children = path.read_dir()?.map(|child| Ok(child?.path())).collect::<io::Result<Vec<_>>>()?;
    children.sort();
    let is_source = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "ts" || extension == "js");
    Ok(children.into_iter().filter_map(|child| index(&child).or(Some(child).filter(is_source))).collect())
}

fn index(folder: &Path) -> Option<PathBuf> {
    ["index.ts", "index.js"].iter().map(|name| folder.join(name)).find(|file| file.is_file())
}
