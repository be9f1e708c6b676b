//! `grep`, `find` and `ls`, which are offered only once an extension turns them on.

mod find;
mod grep;
mod listing;
mod ls;
mod walk;

use std::io::ErrorKind;

use pier_config::Secrets;
use pier_core::ToolOutput;
use serde_json::{Value, from_value};
use tokio_util::sync::CancellationToken;

use crate::error::ToolError;
use crate::files::{Files, Target};

pub(crate) fn run(
    tool: &str,
    arguments: Value,
    files: &Files,
    secrets: &Secrets,
    cancel: &CancellationToken,
) -> Result<ToolOutput, ToolError> {
    let target = files.find(arguments["path"].as_str().unwrap_or("."))?;
    if let Err(error) = target.real().metadata() {
        return Err(match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => ToolError::PathNotFound(target.path),
            _ => ToolError::io("stat", &target.path)(error),
        });
    }
    let place = Place { target, files, cancel };
    match tool {
        "grep" => grep::run(from_value(arguments)?, &place, secrets),
        "find" => find::run(from_value(arguments)?, &place),
        _ => ls::run(from_value(arguments)?, &place),
    }
}

/// Where a call looks. It exists, and tools may go there.
struct Place<'a> {
    target: Target,
    files: &'a Files,
    cancel: &'a CancellationToken,
}

impl Place<'_> {
    fn require_folder(&self) -> Result<(), ToolError> {
        if self.target.real().is_dir() { Ok(()) } else { Err(ToolError::NotFolder(self.target.path.clone())) }
    }
}

/// A pattern's globs are relative to the folder anyway.
fn without_leading_dots(glob: &str) -> &str {
    glob.trim_start_matches("./")
}
