//! The folder and the environment that every measured program gets.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pier_testkit::{ScriptedModel, Wire};
use tempfile::TempDir;

use crate::Result;

pub const WIRE: Wire = Wire::Completions;

/// It lies under the build folder, since the temporary folder may be in memory, where a sync costs nothing.
/// The model's window is wide enough that nothing is compacted.
pub fn new_home(model: &ScriptedModel) -> Result<TempDir> {
    let home = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
    let mut models = model.models_json();
    models["providers"][WIRE.provider()]["models"][0]["contextWindow"] = 10_000_000.into();
    fs::create_dir_all(home.path().join(".pi/agent"))?;
    fs::write(home.path().join(".pi/agent/models.json"), models.to_string())?;
    fs::copy(repository("bench/standard.ts"), home.path().join("standard.ts"))?;
    Ok(home)
}

pub fn pier(home: &Path) -> Result<Command> {
    Ok(command(&built("pier")?, home))
}

/// A program that was built with this one.
pub fn built(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// The pinned Node, on a script of the repository.
pub fn node(script: &str, home: &Path) -> Command {
    let mut node = command(&repository("node_modules/.bin/node"), home);
    node.arg(repository(script));
    node
}

pub fn repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(relative)
}

pub fn command(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).env("TMPDIR", home).env("PATH", "/usr/bin:/bin").env("PI_OFFLINE", "1");
    command.env("PIER_RUN_BUDGET_USD", "1000").current_dir(home).stdin(Stdio::null()).stdout(Stdio::piped());
    command
}
