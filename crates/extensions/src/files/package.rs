//! A folder as a Pi package: what its manifest lists, or else what its conventional folders hold.

use std::io;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;
use serde::Deserialize;
use serde_json::Value;

use super::discover::{Kind, SKILL_FILE};

/// In the order in which Pi's loader tries them for a folder.
const INDEX_FILES: [&str; 6] = ["index.js", "index.mjs", "index.cjs", "index.ts", "index.mts", "index.cts"];

#[derive(Debug, thiserror::Error)]
pub enum PackageError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("its package.json is not valid: {0}")]
    Manifest(#[from] serde_json::Error),
    #[error("its package.json has a bad pattern: {0}")]
    Pattern(#[from] globset::Error),
    #[error("no extension is left of what its package.json lists: {}", .0.join(", "))]
    NothingListed(Vec<String>),
    #[error(
        "the folder has no index.ts, no index.js, no extensions folder and no package.json whose pi.extensions, exports or main names a file"
    )]
    Empty,
}

pub struct Package {
    /// Each as Pi names it, which is the folder if nothing lists its files, and the file that is loaded.
    pub extensions: Vec<(PathBuf, PathBuf)>,
    pub skills: Vec<PathBuf>,
    pub prompts: Vec<PathBuf>,
}

/// A `package.json`. As in Pi, a field of the wrong type counts as absent.
pub struct Manifest(Value);

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self, PackageError> {
        match std::fs::read_to_string(folder.join("package.json")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self(Value::Null)),
            text => Ok(Self(serde_json::from_str(text?.trim_start_matches('\u{feff}'))?)),
        }
    }

    pub fn entries(&self, field: &str) -> Option<Vec<String>> {
        Vec::deserialize(&self.0["pi"][field]).ok()
    }
}

impl Package {
    /// With `as_node`, a folder that lists no extensions gives the file that Node would import, before any index file.
    pub fn read(root: &Path, as_node: bool) -> Result<Self, PackageError> {
        let manifest = Manifest::read(root)?;
        let is_explicit = ["extensions", "skills", "prompts", "themes"].iter().any(|it| manifest.entries(it).is_some());
        let collect = |kind: Kind| match manifest.entries(kind.name()) {
            Some(entries) => listed(root, kind, &entries),
            None if is_explicit => Ok(Vec::new()),
            None => Ok(kind.discover(&root.join(kind.name()))),
        };
        let mut extensions = collect(Kind::Extension)?;
        if extensions.is_empty() {
            if let Some(entries) = manifest.entries(Kind::Extension.name()).filter(|entries| !entries.is_empty()) {
                return Err(PackageError::NothingListed(entries));
            }
            extensions.push(root.to_owned());
        }
        let extensions = extensions.into_iter().map(|path| {
            entry_point(&path, as_node && path == root).map(|file| (path, file)).ok_or(PackageError::Empty)
        });
        Ok(Self {
            extensions: extensions.collect::<Result<_, _>>()?,
            skills: collect(Kind::Skill)?,
            prompts: collect(Kind::Prompt)?,
        })
    }
}

/// The file that importing `path` gives.
fn entry_point(path: &Path, as_node: bool) -> Option<PathBuf> {
    if path.is_file() {
        return Some(path.to_owned());
    }
    let index = |folder: &Path| INDEX_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file());
    let declared = || {
        let Manifest(manifest) = Manifest::read(path).ok()?;
        let target = join(path, exported(&manifest["exports"]).or(manifest["main"].as_str())?);
        let with_suffix = PathBuf::from(format!("{}.js", target.display()));
        [target.clone(), with_suffix].into_iter().find(|file| file.is_file()).or_else(|| index(&target))
    };
    if as_node { declared().or_else(|| index(path)) } else { index(path).or_else(declared) }
}

/// What a package's `exports` give for an import of the package itself.
fn exported(exports: &Value) -> Option<&str> {
    let applies = |key: &str| [".", "node", "import", "default"].contains(&key);
    match exports {
        Value::Array(fallbacks) => fallbacks.iter().find_map(exported),
        Value::Object(cases) => cases.iter().filter(|(key, _)| applies(key)).find_map(|(_, case)| exported(case)),
        target => target.as_str(),
    }
}

/// Entries are paths and globs. `!glob` excludes, `+path` takes an exclusion back, and `-path` overrules both.
fn listed(root: &Path, kind: Kind, entries: &[String]) -> Result<Vec<PathBuf>, PackageError> {
    let marked = |mark| entries.iter().filter_map(move |entry: &String| entry.strip_prefix(mark));
    let mut files = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.starts_with(['!', '+', '-'])) {
        let paths = if entry.contains(['*', '?']) { expand(root, entry)? } else { vec![join(root, entry)] };
        files.extend(paths.into_iter().flat_map(|path| if path.is_file() { vec![path] } else { kind.discover(&path) }));
    }
    let exclusions = marked('!').map(matcher).collect::<Result<Vec<_>, _>>()?;
    files.retain(|file| {
        // A skill also goes by the name of its folder.
        let places = || file.ancestors().take(if file.ends_with(SKILL_FILE) { 2 } else { 1 });
        let is_marked = |mark| marked(mark).any(|entry| places().any(|place| place == join(root, entry)));
        let mut names =
            places().flat_map(|place| [Some(place), place.strip_prefix(root).ok(), place.file_name().map(Path::new)]);
        let is_excluded = names.any(|name| name.is_some_and(|name| exclusions.iter().any(|glob| glob.is_match(name))));
        !is_marked('-') && (is_marked('+') || !is_excluded)
    });
    Ok(files)
}

/// The paths that a glob matches, sorted. It finds nothing hidden.
fn expand(root: &Path, glob: &str) -> Result<Vec<PathBuf>, globset::Error> {
    let fixed = glob[..glob.find(['*', '?', '[', '{']).unwrap_or(0)].rfind('/').map_or(0, |slash| slash + 1);
    let (base, rest) = (join(root, &glob[..fixed]), glob[fixed..].trim_end_matches('/'));
    let (matcher, depth) = (matcher(rest)?, (!rest.contains("**")).then(|| rest.split('/').count()));
    let entries = WalkBuilder::new(&base).standard_filters(false).hidden(true).max_depth(depth).build().skip(1);
    let mut paths: Vec<_> = entries.flatten().map(ignore::DirEntry::into_path).collect();
    paths.retain(|path| path.strip_prefix(&base).is_ok_and(|within| matcher.is_match(within)));
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

fn matcher(glob: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(glob).literal_separator(true).build()?.compile_matcher())
}

/// Without the `.` and `..` of `entry`, so that paths can be compared.
pub fn join(root: &Path, entry: &str) -> PathBuf {
    Path::new(entry).components().fold(root.to_owned(), |mut path, component| {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = path.pop(),
            other => path.push(other),
        }
        path
    })
}
