//! What a folder of extensions, skills or prompt templates holds, by Pi's rules.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::package::{Manifest, join};

pub const SKILL_FILE: &str = "SKILL.md";
const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".fdignore"];

#[derive(Clone, Copy)]
pub enum Kind {
    Extension,
    Skill,
    Prompt,
}

impl Kind {
    /// Of its field in a manifest, and of its conventional folder.
    pub fn name(self) -> &'static str {
        match self {
            Self::Extension => "extensions",
            Self::Skill => "skills",
            Self::Prompt => "prompts",
        }
    }

    pub fn discover(self, folder: &Path) -> Vec<PathBuf> {
        match self {
            Self::Extension => own_extensions(folder).unwrap_or_else(|| {
                let of_child = |child: PathBuf| {
                    if is_file(&child, &["ts", "js"]) { Some(vec![child]) } else { own_extensions(&child) }
                };
                visible(folder, Some(1)).filter_map(of_child).flatten().collect()
            }),
            Self::Skill => {
                visible(folder, None).filter(|file| is_file(file, &["md"]) && is_skill(file, folder)).collect()
            }
            Self::Prompt => visible(folder, None).filter(|file| is_file(file, &["md"])).collect(),
        }
    }
}

/// The extensions of a folder that is a package itself, or has an index file.
fn own_extensions(folder: &Path) -> Option<Vec<PathBuf>> {
    let entries = Manifest::read(folder).ok().and_then(|manifest| manifest.entries(Kind::Extension.name()));
    let listed = entries.iter().flatten().map(|entry| join(folder, entry)).filter(|path| path.exists());
    let index = || ["index.ts", "index.js"].iter().map(|name| folder.join(name)).find(|file| file.is_file());
    Some(listed.collect::<Vec<_>>()).filter(|listed| !listed.is_empty()).or_else(|| Some(vec![index()?]))
}

/// A folder with a `SKILL.md` is one skill, whatever else it holds. At the top, any Markdown file is one.
fn is_skill(file: &Path, top: &Path) -> bool {
    let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    match folders.map(|folder| folder.join(SKILL_FILE)).filter(|skill| skill.is_file()).last() {
        Some(outermost) => outermost == file,
        None => file.parent() == Some(top),
    }
}

/// What lies under `folder`, by name, except what is hidden, ignored or installed.
fn visible(folder: &Path, depth: Option<usize>) -> impl Iterator<Item = PathBuf> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).max_depth(depth).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| {
        entry.file_name() != "node_modules" && !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    for name in IGNORE_FILES {
        walk.add_custom_ignore_filename(name);
    }
    walk.build().skip(1).flatten().map(DirEntry::into_path)
}

fn is_file(path: &Path, suffixes: &[&str]) -> bool {
    path.extension().is_some_and(|suffix| suffixes.iter().any(|wanted| suffix == *wanted)) && path.is_file()
}
