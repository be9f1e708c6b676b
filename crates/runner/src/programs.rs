//! Finds the host's programs.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use pier_config::Env;

use crate::error::Result;
use crate::{Access, Mount, RunnerError};

/// A program of the host's that a sandbox is given.
pub(crate) struct Program {
    pub mount: Mount,
    /// Its path in the sandbox.
    pub path: &'static str,
}

pub(crate) fn on_path(env: &Env, name: &str) -> Option<PathBuf> {
    let folders = std::env::split_paths(env.get("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin"));
    folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)).find(|path| path.is_file())
}

pub(crate) fn codex(env: &Env) -> Result<Program> {
    let native = format!("codex-linux-{}/vendor/{ARCH}-unknown-linux-musl/bin/codex", npm_architecture());
    let binary = native_binary(env, "PIER_CODEX_BIN", "codex", "@openai/codex", &native)?;
    let path = "/pier/codex/bin/codex";
    // Its package has the programs that it calls.
    let mount = match binary.ancestors().nth(2).filter(|package| package.join("codex-package.json").exists()) {
        Some(package) => Mount::new(package, "/pier/codex", Access::ReadOnly),
        None => Mount::new(&binary, path, Access::ReadOnly),
    };
    Ok(Program { mount, path })
}

pub(crate) fn ocr(env: &Env) -> Result<Program> {
    let native = format!("ocr-linux-{}/bin/opencodereview", npm_architecture());
    let binary = native_binary(env, "PIER_OCR_BIN", "ocr", "@alibaba-group/open-code-review", &native)?;
    let path = "/pier/bin/ocr";
    Ok(Program { mount: Mount::new(binary, path, Access::ReadOnly), path })
}

/// npm installs a launcher for Node. The binary is at `native`, in a package of the same scope.
fn native_binary(env: &Env, variable: &str, name: &str, package: &str, native: &str) -> Result<PathBuf> {
    let missing = |problem: String| {
        RunnerError::Unavailable(format!("{problem}: run `npm install --global {package}`, or set {variable}"))
    };
    let named = env.get(variable).map(PathBuf::from).or_else(|| on_path(env, name));
    let named = named.ok_or_else(|| missing(format!("{name} is not on PATH")))?;
    let found = named.canonicalize().map_err(|_| missing(format!("{} does not exist", named.display())))?;
    if found.extension().is_none_or(|extension| extension != "js") {
        return Ok(found);
    }
    let within = Path::new("node_modules").join(package).with_file_name(native);
    let binary = found.ancestors().find_map(|folder| folder.join(&within).canonicalize().ok());
    binary.ok_or_else(|| missing(format!("{package} is installed without its binary for this machine")))
}

fn npm_architecture() -> &'static str {
    if ARCH == "aarch64" { "arm64" } else { "x64" }
}
