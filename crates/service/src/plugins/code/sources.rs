//! The files that make up a plugin: what it imports at any depth, and the rest of the packages that those are in.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use ring::digest::{Context, Digest, SHA256, digest};
use serde::Deserialize;

use super::{CodeError, hexadecimal, temporary_folder};
use crate::OwnerSetup;

pub(super) const MOST_FILES: usize = 50_000;
pub(super) const MOST_BYTES: u64 = 512 << 20;
/// An import may leave these out.
const SUFFIXES: [&str; 9] = ["", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json"];

/// Every path is a real one.
#[derive(Default)]
pub struct Sources {
    pub(super) entry: PathBuf,
    /// What the plugin imports of its own, as opposed to installed packages.
    pub(super) own_imports: BTreeSet<PathBuf>,
    /// The symbolic links that imports pass through, with their targets.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    files: BTreeSet<PathBuf>,
}

pub(super) struct Content<'a> {
    pub path: &'a Path,
    pub bytes: Vec<u8>,
    pub hash: Digest,
    pub is_executable: bool,
}

/// As a guest prints it.
#[derive(Deserialize)]
struct Imported {
    path: PathBuf,
    /// The installed package that holds it.
    package: Option<PathBuf>,
    specifiers: Vec<String>,
}

impl Sources {
    /// This blocks, and runs none of the plugin's code.
    pub fn find(owner: &OwnerSetup, entry: &Path) -> Result<Self, CodeError> {
        let entry = entry.canonicalize().map_err(CodeError::at(entry))?;
        let mut packages = BTreeSet::from_iter(pi_package(owner, &entry));
        let mut sources = Self { entry, ..Self::default() };
        for Imported { path, package, specifiers } in scan(owner, &sources.entry)? {
            specifiers.iter().try_for_each(|specifier| sources.add_links(&path, specifier))?;
            if package.is_none() || path == sources.entry {
                sources.own_imports.insert(path.clone());
            }
            // It decides how the file's imports resolve.
            sources.files.extend(nearest_manifest(&path));
            sources.files.insert(path);
            packages.extend(package);
        }
        packages.iter().try_for_each(|package| sources.add_folder(package))?;

        // Checked before any is opened: closing the database would release this process's locks on it.
        let private = owner.paths.private();
        match sources.files.iter().find(|file| pier_sandbox::admit(file, &private).is_err()) {
            Some(file) => Err(CodeError::Private(file.clone())),
            None => Ok(sources),
        }
    }

    /// Reads each file once, so the digest is that of the very bytes which `take` was given.
    pub(super) fn read(&self, mut take: impl FnMut(Content) -> Result<(), CodeError>) -> Result<String, CodeError> {
        let (mut all, mut room) = (Context::new(&SHA256), MOST_BYTES);
        let name = |path: &Path| [path.as_os_str().as_encoded_bytes(), b"\0"].concat();
        all.update(&name(&self.entry));
        for (link, target) in &self.links {
            all.update(&[b"link".to_vec(), name(link), name(target)].concat());
        }
        for path in &self.files {
            let content = Content::read(path, room)?;
            room -= content.bytes.len() as u64;
            all.update(&[b"file", &*name(path), content.hash.as_ref()].concat());
            take(content)?;
        }
        Ok(hexadecimal(all.finish()))
    }

    /// All but what is hidden, and other packages.
    fn add_folder(&mut self, folder: &Path) -> Result<(), CodeError> {
        for item in folder.read_dir().map_err(CodeError::at(folder))? {
            let item = item.map_err(CodeError::at(folder))?;
            let (name, path) = (item.file_name(), item.path());
            match item.file_type().map_err(CodeError::at(&path))? {
                _ if name == "node_modules" || name.as_encoded_bytes().starts_with(b".") => {}
                kind if kind.is_dir() => self.add_folder(&path)?,
                kind if kind.is_file() => _ = self.files.insert(path),
                _ => self.follow(folder, Path::new(&name)),
            }
            if self.files.len() > MOST_FILES {
                return Err(CodeError::TooLarge);
            }
        }
        Ok(())
    }

    /// So that the import resolves in a copy as it does here.
    fn add_links(&mut self, importer: &Path, specifier: &str) -> Result<(), CodeError> {
        // Climbing past the root stops there, but would lead out of a copy.
        let climbs = Path::new(specifier).components().filter(|step| *step == Component::ParentDir).count();
        if specifier.starts_with('/') || specifier.starts_with("file:") || climbs >= importer.iter().count() - 1 {
            return Err(CodeError::AbsoluteImport { file: importer.to_owned(), specifier: specifier.to_owned() });
        }
        let mut folders = importer.ancestors().skip(1);
        if specifier.starts_with('.') {
            let folder = folders.next().unwrap_or(importer);
            SUFFIXES.iter().for_each(|suffix| self.follow(folder, Path::new(&format!("{specifier}{suffix}"))));
            return Ok(());
        }
        let name = specifier.split('/').take(1 + usize::from(specifier.starts_with('@')));
        let package: PathBuf = std::iter::once("node_modules").chain(name).collect();
        if let Some(folder) = folders.find(|folder| folder.join(&package).exists()) {
            self.follow(folder, &package);
        }
        Ok(())
    }

    pub(super) fn follow(&mut self, folder: &Path, route: &Path) {
        let mut here = folder.to_owned();
        for step in route.components() {
            match step {
                Component::ParentDir => _ = here.pop(),
                Component::Normal(name) => here.push(name),
                _ => {}
            }
            if here.is_symlink() {
                let Ok(target) = here.canonicalize() else { return };
                self.links.insert(std::mem::replace(&mut here, target.clone()), target);
            }
        }
    }
}

impl<'a> Content<'a> {
    pub(super) fn read(path: &'a Path, most_bytes: u64) -> Result<Self, CodeError> {
        let status = path.metadata().map_err(CodeError::at(path))?;
        if !status.is_file() {
            return Err(CodeError::at(path)(std::io::Error::other("it is not a file")));
        }
        if status.len() > most_bytes {
            return Err(CodeError::TooLarge);
        }
        let mut bytes = Vec::with_capacity(status.len() as usize);
        File::open(path)
            .and_then(|file| file.take(status.len()).read_to_end(&mut bytes))
            .map_err(CodeError::at(path))?;
        let is_executable = status.permissions().mode() & 0o100 != 0;
        Ok(Self { path, hash: digest(&SHA256, &bytes), bytes, is_executable })
    }
}

fn scan(owner: &OwnerSetup, entry: &Path) -> Result<Vec<Imported>, CodeError> {
    let (program, arguments) = &owner.guest_command;
    let mut command = Command::new(program);
    command.args(arguments).arg("--imports").arg(entry).env_clear().stdin(Stdio::null());
    let output = command.output().map_err(CodeError::at(program))?;
    if !output.status.success() {
        return Err(CodeError::Scan(format!("the parser failed ({})", output.status)));
    }
    serde_json::from_slice(&output.stdout).map_err(|error| CodeError::Scan(error.to_string()))
}

/// A link would lead to a file that is not the package's.
fn nearest_manifest(file: &Path) -> Option<PathBuf> {
    let mut candidates = file.ancestors().skip(1).map(|folder| folder.join("package.json"));
    candidates.find(|manifest| manifest.is_file()).filter(|manifest| !manifest.is_symlink())
}

/// The folder of the Pi package that the entry is part of, unless that is everybody's.
fn pi_package(owner: &OwnerSetup, entry: &Path) -> Option<PathBuf> {
    let manifest = pier_sandbox::admit(&nearest_manifest(entry)?, &owner.paths.private()).ok()?;
    serde_json::from_slice::<serde_json::Value>(&fs::read(&manifest).ok()?).ok()?.get("pi")?;
    let shared = [owner.paths.home.canonicalize().unwrap_or_default(), temporary_folder(&owner.env)];
    manifest.parent().filter(|folder| !shared.iter().any(|it| it.starts_with(folder))).map(Path::to_owned)
}
