//! What a pin is made of, kept beside it so that an operator can be told what has changed. It enforces nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CodeError, Sources, hexadecimal};

/// A short hash of each of the plugin's own files, and one for each installed package, by path.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Parts(BTreeMap<String, String>);

#[derive(Serialize, ToSchema)]
pub struct ChangedFile {
    /// A file, or the folder of an installed package.
    path: String,
    change: FileChange,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum FileChange {
    Added,
    Modified,
    Removed,
}

impl Sources {
    /// The digest, and its parts.
    pub fn pin(&self) -> Result<(String, Parts), CodeError> {
        let mut parts = BTreeMap::new();
        let digest = self.read(|content| {
            let package = package_of(content.path).filter(|_| !self.own_imports.contains(content.path));
            let name = package.unwrap_or(content.path).display().to_string();
            let part = parts.entry(name).or_insert_with(|| Context::new(&SHA256));
            part.update(content.path.as_os_str().as_encoded_bytes());
            part.update(content.hash.as_ref());
            Ok(())
        })?;
        let short = |(name, part): (String, Context)| (name, format!("{:.16}", hexadecimal(part.finish())));
        Ok((digest, Parts(parts.into_iter().map(short).collect())))
    }
}

impl Parts {
    pub fn changes_since(&self, pinned: &Self) -> Vec<ChangedFile> {
        let changed = |path: &String| {
            let change = match (pinned.0.get(path), self.0.get(path)) {
                (then, now) if then == now => return None,
                (None, _) => FileChange::Added,
                (_, None) => FileChange::Removed,
                _ => FileChange::Modified,
            };
            Some(ChangedFile { path: path.clone(), change })
        };
        self.0.keys().chain(pinned.0.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(changed).collect()
    }
}

/// The innermost folder in a `node_modules`, or in a scope there.
fn package_of(file: &Path) -> Option<&Path> {
    let is_scope = |folder: &Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
    file.ancestors().find(|folder| {
        folder.ancestors().skip(1).find(|above| !is_scope(above)).is_some_and(|above| above.ends_with("node_modules"))
    })
}
