//! Finds the file that an import names, as Pi's loader does.

use std::path::{Path, PathBuf};

use oxc_resolver::ResolveOptions;

const EXTENSIONS: [&str; 8] = [".js", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json"];
/// TypeScript imports a file by the name that it would have once compiled.
const SOURCES: [&[&str]; 4] = [&[".js", ".ts", ".tsx"], &[".jsx", ".tsx"], &[".mjs", ".mts"], &[".cjs", ".cts"]];

#[derive(Debug, thiserror::Error)]
pub enum ResolveError {
    #[error("Pier does not support Node's built-in modules")]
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
            Err(NotFound(_) | ExtensionAlias(..)) => Err(ResolveError::NotFound),
            Err(error) => Err(ResolveError::Other(error.into())),
        }
    }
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
