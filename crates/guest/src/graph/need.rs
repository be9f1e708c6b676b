//! Whether the embedded engine has all that a graph uses.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt;

use super::{File, Import, Target};

/// Written by `js/guest/build/node.mjs`, which describes its lines. Searching the text costs less than parsing it.
const ABILITIES: &str = include_str!(concat!(env!("OUT_DIR"), "/bundle/abilities.txt"));

/// Past either limit, dependencies run better on Node: it shares them among threads, and is faster at their work.
const MOST_DEPENDENCY_FILES: usize = 150;
const MOST_DEPENDENCY_BYTES: usize = 1 << 20;

/// Why plugins need Node. It prints as `file:line imports node:net`.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    pub file: String,
    pub line: u32,
    pub reason: String,
}

impl fmt::Display for Need {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{} {}", self.file, self.line, self.reason)
    }
}

pub fn is_supplied(specifier: &str) -> bool {
    lists(&["supplied", specifier])
}

/// Whether an export of Pi's modules throws on both engines.
pub fn is_unavailable(export: &str) -> bool {
    lists(&["unavailable", export])
}

/// `files` come in the order of their discovery.
pub fn first(files: impl IntoIterator<Item: Borrow<File>>) -> Option<Need> {
    let (mut count, mut bytes) = (0, 0);
    // For each file, the import in a plugin's own code by which it was first reached.
    let mut origins = HashMap::<String, Need>::new();
    for file in files {
        let file = file.borrow();
        let need = |line, reason| Need { file: file.path.clone(), line, reason };
        if let Some((line, reason)) = lack(file) {
            return Some(need(line, reason));
        }
        let origin = origins.remove(&file.path).filter(|_| file.is_dependency);
        if let Some(origin) = &origin {
            (count, bytes) = (count + 1, bytes + file.size);
            if count > MOST_DEPENDENCY_FILES || bytes > MOST_DEPENDENCY_BYTES {
                return Some(Need {
                    reason: format!("{}, which brings in much code", origin.reason),
                    ..origin.clone()
                });
            }
        }
        for (import, target) in file.imports() {
            let Target::File(path) = target else { continue };
            let own = || need(import.line, format!("imports {}", import.specifier));
            origins.entry(path.clone()).or_insert_with(|| origin.clone().unwrap_or_else(own));
        }
    }
    None
}

/// The line and the wording of something in `file` that needs Node.
fn lack(file: &File) -> Option<(u32, String)> {
    let import = file.imports().find_map(|(import, target)| lacking_import(file, import, target));
    let global = || {
        let lacking = |name| lacking_member("globalThis", name).map(|name| format!("uses {name}"));
        file.facts.globals.iter().find_map(|used| Some((used.line, lacking(&used.name)?)))
    };
    import.or_else(global).or_else(|| file.facts.doubts.first().map(|doubt| (doubt.line, doubt.name.clone())))
}

fn lacking_import(file: &File, import: &Import, target: &Target) -> Option<(u32, String)> {
    let Import { specifier, line, members, .. } = import;
    let module = specifier.strip_prefix("node:").unwrap_or(specifier);
    match target {
        Target::File(path) if path.ends_with(".node") => Some((*line, format!("imports {specifier}, a native addon"))),
        Target::File(_) | Target::Missing => None,
        Target::Builtin if !lists(&["builtin", module]) => Some((*line, format!("imports {specifier}"))),
        Target::Builtin | Target::Supplied => members.iter().find_map(|used| {
            let lacking = match used.name.as_str() {
                // Where the whole module is passed on, any property that the file reads may be one of its members.
                "" => file.facts.properties.iter().find_map(|name| lacking_member(module, name)),
                name => lacking_member(module, name),
            };
            Some((used.line, format!("imports {} from {specifier}", lacking?)))
        }),
    }
}

/// The start of a dotted `path` that only Node has.
fn lacking_member<'p>(module: &str, path: &'p str) -> Option<&'p str> {
    let ends = path.match_indices('.').map(|(end, _)| end).chain([path.len()]);
    ends.map(|end| &path[..end]).find(|start| lists(&["lacks", module, start]))
}

fn lists(words: &[&str]) -> bool {
    ABILITIES.contains(&format!("\n{}\n", words.join(" ")))
}
