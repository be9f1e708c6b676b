use pier_core::ToolOutput;
use serde::Deserialize;

use crate::error::ToolError;
use crate::files::Files;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    content: String,
}

pub(crate) fn run(arguments: Arguments, files: &Files) -> Result<ToolOutput, ToolError> {
    let target = files.place(&arguments.path)?;
    let _lock = target.lock();
    target.replace(arguments.content.as_bytes())?;
    Ok(ToolOutput::text(format!("Successfully wrote to {}", target.shown)))
}
