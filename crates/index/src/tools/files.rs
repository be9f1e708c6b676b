//! `get_file_excerpt` and `get_file_tree`.

use std::fmt::Write;

use globset::GlobBuilder;
use serde::Deserialize;
use serde_json::json;

use super::output::{Reply, cut, fit, with_text};
use crate::{CallError, path};

#[derive(Debug, Deserialize)]
pub struct Excerpt {
    file: String,
    offset: u32,
    limit: u32,
}

impl Excerpt {
    pub fn answer(&self, reply: &Reply) -> Result<String, CallError> {
        let file = reply.file(&self.file)?;
        let total = reply.view.text(file).lines().count();
        if self.offset as usize > total.max(1) {
            return Err(CallError::invalid(format!("offset: {} has {total} lines", self.file)));
        }
        let excerpt = reply.numbered(file, self.offset..=self.offset + self.limit - 1);
        fit(|room| {
            let result = json!({
                "target": reply.target,
                "file": self.file,
                "offset": self.offset,
                "limit": self.limit,
                "endLine": self.offset as usize + cut(&excerpt, room).lines().count() - 1,
                "totalLines": total,
            });
            with_text(result, "excerpt", &excerpt, room)
        })
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tree {
    #[serde(default)]
    filter: String,
    pattern: Option<String>,
    max_depth: usize,
}

/// The paths in a folder, which must exist.
pub fn paths_in<'a>(reply: &Reply<'a>, folder: &str) -> Result<Vec<&'a str>, CallError> {
    let files = reply.view.files_in(folder);
    if files.is_empty() && !folder.is_empty() {
        return Err(CallError::new("file_not_found", format!("the index has no folder {folder:?}")));
    }
    Ok(files.iter().map(|file| reply.view.path(file)).collect())
}

impl Tree {
    pub fn answer(&self, reply: &Reply) -> Result<String, CallError> {
        let mut paths = paths_in(reply, &self.filter)?;
        let below =
            |path: &str| -> usize { if self.filter.is_empty() { 0 } else { path.len().min(self.filter.len() + 1) } };
        if let Some(pattern) = &self.pattern {
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            let glob = glob.and_then(|glob| globset::GlobSetBuilder::new().add(glob).build());
            let glob = glob.map_err(|error| CallError::invalid(format!("pattern: {error}")))?;
            paths.retain(|it| [*it, &it[below(it)..], path::name(it)].iter().any(|part| glob.is_match(part)));
        }

        // Sorted paths keep each folder's files together.
        let parts: Vec<Vec<&str>> = paths.iter().map(|it| it[below(it)..].split('/').collect()).collect();
        let shown = |parts: &[&str]| parts.len().min(self.max_depth);
        let (mut tree, mut open): (_, &[&str]) = (String::new(), &[]);
        for group in parts.chunk_by(|a, b| a[..shown(a)] == b[..shown(b)]) {
            let (parts, last) = (&group[0], shown(&group[0]) - 1);
            let shared = open.iter().zip(&parts[..last]).take_while(|(a, b)| a == b).count();
            for (depth, name) in parts.iter().enumerate().take(last + 1).skip(shared) {
                let ending = match group.len() {
                    _ if depth < last => "/".to_owned(),
                    _ if parts.len() == last + 1 => String::new(),
                    1 => "/ (1 file)".to_owned(),
                    files => format!("/ ({files} files)"),
                };
                let _ = writeln!(tree, "{}{name}{ending}", "  ".repeat(depth));
            }
            open = &parts[..last];
        }
        fit(|room| {
            with_text(json!({ "target": reply.target, "root": self.filter, "files": paths.len() }), "tree", &tree, room)
        })
    }
}
