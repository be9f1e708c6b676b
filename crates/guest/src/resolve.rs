//! Finds the file that an import names, as Pi's loader does.

use std::path::{Path, PathBuf};

use oxc_resolver::ResolveOptions;

const EXTENSIONS: [&str; 9] = [".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json", ".node"];
/// TypeScript imports a file by the name that it would have once compiled.
const SOURCES: [&[&str]; 4] = [&[".js", ".ts", ".tsx"], &[".jsx", ".tsx"], &[".mjs", ".mts"], &[".cjs", ".cts"]];

#[derive(Debug, thiserror::Error)]
pub enum ResolveError {
    #[error("the embedded engine lacks this module, so it needs the Node engine")]
    Builtin,
    #[error("there is no such file or package")]
    NotFound,
    #[error(transparent)]
    Other(Box<oxc_resolver::ResolveError>),
}

pub struct Resolver {
    import: oxc_resolver::Resolver,
    require: oxc_resolver::Resolver,
}

impl Resolver {
    pub fn new() -> Self {
        let import = oxc_resolver::Resolver::new(options("import"));
        Self { require: import.clone_with_options(options("require")), import }
    }

    /// Packages may give different files to `import` and `require`. One that serves only the other will do.
    pub fn resolve(&self, folder: &Path, specifier: &str, common_js: bool) -> Result<PathBuf, ResolveError> {
        use oxc_resolver::ResolveError::{Builtin, ExtensionAlias, NotFound};

        let (first, second) = if common_js { (&self.require, &self.import) } else { (&self.import, &self.require) };
        match first.resolve(folder, specifier).or_else(|_| second.resolve(folder, specifier)) {
            Ok(resolution) => Ok(resolution.into_path_buf()),
            Err(Builtin { .. }) => Err(ResolveError::Builtin),
            Err(NotFound(_) | ExtensionAlias(..)) => {
                // The plugin may yet write or install it.
                self.import.clear_cache();
                Err(ResolveError::NotFound)
            }
            Err(error) => Err(ResolveError::Other(error.into())),
        }
    }
}

/// The folder of the installed npm package that holds `file`, if one does.
pub fn installed_package(file: &str) -> Option<&str> {
    let (_, within) = file.rsplit_once("/node_modules/")?;
    let (end, _) = within.match_indices('/').nth(usize::from(within.starts_with('@')))?;
    Some(&file[..file.len() - within.len() + end])
}

fn options(condition: &str) -> ResolveOptions {
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    ResolveOptions {
        builtin_modules: true,
        condition_names: owned(&["node", condition]),
        extensions: owned(&EXTENSIONS),
        extension_alias: SOURCES.iter().map(|names| (names[0].to_owned(), owned(names))).collect(),
        ..ResolveOptions::default()
    }
}
