//! The import graph of plugins, read without running anything.

mod doubts;
mod facts;
mod members;
mod need;

use std::collections::{HashSet, VecDeque};
use std::path::Path;

pub use facts::{Facts, Import, Use};
pub use need::{Need, is_supplied, is_unavailable};

use crate::compile::{Cache, read_source};
use crate::resolve::{ResolveError, Resolver, installed_package};

/// All the files that some plugins may load.
#[derive(Debug)]
pub struct Graph {
    /// Nearest first, starting with the entries.
    pub files: Vec<File>,
}

#[derive(Debug)]
pub struct File {
    /// Absolute, without symbolic links.
    pub path: String,
    /// Whether it belongs to an npm package other than the plugins' own.
    pub is_dependency: bool,
    pub facts: Facts,
    /// What each of `facts.imports` leads to.
    pub targets: Vec<Target>,
    size: usize,
}

#[derive(Debug, PartialEq)]
pub enum Target {
    File(String),
    /// A module that Pi's loader supplies.
    Supplied,
    /// One of Node's own modules.
    Builtin,
    Missing,
}

impl Graph {
    /// `entries` are real paths.
    pub fn scan(entries: &[String]) -> Self {
        Self { files: Walk::new(entries, Cache::default()).collect() }
    }

    /// The first reason why these plugins need Node. Without one, `auto` runs them on the embedded engine.
    pub fn need(&self) -> Option<Need> {
        need::first(&self.files)
    }
}

impl File {
    pub fn imports(&self) -> impl Iterator<Item = (&Import, &Target)> {
        self.facts.imports.iter().zip(&self.targets)
    }
}

/// As [`Graph::need`], but it reads no further than the first reason.
pub fn need(entries: &[String], cache: Cache) -> Option<Need> {
    need::first(Walk::new(entries, cache))
}

/// The files that plugins reach without passing through a dependency.
pub fn own_files(entries: &[String]) -> Vec<String> {
    Walk { enters_dependencies: false, ..Walk::new(entries, Cache::default()) }.map(|file| file.path).collect()
}

/// Only facts are cached, under the text that they came from. Imports are always resolved afresh.
struct Walk<'e> {
    entries: &'e [String],
    cache: Cache,
    resolver: Resolver,
    enters_dependencies: bool,
    queue: VecDeque<String>,
    seen: HashSet<String>,
}

impl<'e> Walk<'e> {
    fn new(entries: &'e [String], cache: Cache) -> Self {
        let (queue, seen) = (entries.iter().cloned().collect(), entries.iter().cloned().collect());
        Self { entries, cache, resolver: Resolver::new(), enters_dependencies: true, queue, seen }
    }

    fn is_dependency(&self, file: &str) -> bool {
        let package = installed_package(file);
        package.is_some() && self.entries.iter().all(|entry| installed_package(entry) != package)
    }

    fn facts(&self, file: &str, text: &str) -> Facts {
        let slot = self.cache.slot("facts", file, &[text]);
        let stored = slot.as_ref().and_then(|slot| serde_json::from_slice(&slot.read()?).ok());
        stored.unwrap_or_else(|| {
            let facts = Facts::of(file, text);
            if let (Some(slot), Ok(json)) = (slot, serde_json::to_vec(&facts)) {
                slot.write(&json);
            }
            facts
        })
    }

    fn follow(&mut self, importer: &str, import: &Import) -> Target {
        if is_supplied(&import.specifier) {
            return Target::Supplied;
        }
        let folder = Path::new(importer).parent().unwrap_or(Path::new("/"));
        let file = match self.resolver.resolve(folder, &import.specifier, import.is_require) {
            Ok(file) => file.display().to_string(),
            Err(ResolveError::Builtin) => return Target::Builtin,
            Err(_) => return Target::Missing,
        };
        if (self.enters_dependencies || !self.is_dependency(&file)) && self.seen.insert(file.clone()) {
            self.queue.push_back(file.clone());
        }
        Target::File(file)
    }
}

impl Iterator for Walk<'_> {
    type Item = File;

    fn next(&mut self) -> Option<File> {
        let path = self.queue.pop_front()?;
        let is_source = !path.ends_with(".json") && !path.ends_with(".node") && Path::new(&path).is_file();
        let text = is_source.then(|| read_source(&path).ok()).flatten();
        let facts = text.as_ref().map(|text| self.facts(&path, text)).unwrap_or_default();
        let targets = facts.imports.iter().map(|import| self.follow(&path, import)).collect();
        let size = text.map_or(0, |text| text.len());
        Some(File { is_dependency: self.is_dependency(&path), path, facts, targets, size })
    }
}
