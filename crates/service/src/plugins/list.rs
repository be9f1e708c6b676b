//! What `PI_PLUGINS` names.

use std::path::{Path, PathBuf};

use super::{CORE_TOOLS, builtin};
use crate::OwnerSetup;

/// Each plugin once, in the order of its first mention.
#[derive(Default)]
pub struct PluginList {
    pub builtins: Vec<&'static str>,
    pub extensions: Vec<ListedExtension>,
}

pub struct ListedExtension {
    /// Its absolute path, or its package's name.
    pub name: String,
    /// The error says why the entry names nothing.
    pub path: Result<PathBuf, String>,
}

impl PluginList {
    pub fn of(OwnerSetup { env, paths, .. }: &OwnerSetup) -> Self {
        let mut list = Self::default();
        let entries = env.get("PI_PLUGINS").unwrap_or_default().split(',').map(str::trim);
        for entry in entries.filter(|entry| !entry.is_empty()) {
            if let Some(name) = builtin::find(entry).map(|builtin| builtin.declaration().name) {
                if !list.builtins.contains(&name) {
                    list.builtins.push(name);
                }
                continue;
            }
            let listed = if entry.starts_with(['/', '.', '~']) {
                let path: PathBuf = paths.resolve(entry).components().collect();
                ListedExtension { name: path.display().to_string(), path: Ok(path) }
            } else {
                ListedExtension { name: entry.into(), path: installed_package(&paths.data.join("plugins"), entry) }
            };
            let real = listed.real_path();
            if !list.extensions.iter().any(|it| it.name == listed.name || real.is_some() && it.real_path() == real) {
                list.extensions.push(listed);
            }
        }
        list
    }

    /// What no service plugin may be called, or call a tool, whichever front end a thread has.
    pub fn reserved_names(&self, channel_tools: &[String]) -> Vec<String> {
        let builtins = self.builtins.iter().filter_map(|name| builtin::find(name)).map(|it| it.declaration());
        let of_builtins = builtins.flat_map(|it| it.tools.iter().copied().chain([it.name]));
        CORE_TOOLS.iter().copied().chain(of_builtins).map(String::from).chain(channel_tools.iter().cloned()).collect()
    }
}

impl ListedExtension {
    pub(super) fn real_path(&self) -> Option<PathBuf> {
        let path = self.path.as_ref().ok()?;
        Some(path.canonicalize().unwrap_or_else(|_| path.clone()))
    }
}

fn installed_package(prefix: &Path, name: &str) -> Result<PathBuf, String> {
    let folder = prefix.join("node_modules").join(name);
    if folder.exists() {
        return Ok(folder);
    }
    let builtins: Vec<_> = builtin::ALL.iter().map(|builtin| builtin.declaration().name).collect();
    Err(format!(
        "it is not a built-in ({}), a path that starts with /, ./ or ~/, or a package installed with `npm install --prefix {}`",
        builtins.join(", "),
        prefix.display(),
    ))
}
