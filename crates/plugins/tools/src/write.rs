use std::io::Read;

use pier_config::{MASK, Secrets};
use pier_core::ToolOutput;
use serde::Deserialize;

use crate::error::ToolError;
use crate::files::{Files, Target};

const CHUNK: u64 = 1 << 20;

#[derive(Deserialize)]
pub(crate) struct Arguments {
    path: String,
    content: String,
}

pub(crate) fn run(arguments: Arguments, files: &Files, secrets: &Secrets) -> Result<ToolOutput, ToolError> {
    let target = files.place(&arguments.path)?;
    let _lock = target.lock();
    if arguments.content.contains(MASK) && holds_secret(&target, secrets) {
        return Err(ToolError::Masked(target.shown.clone()));
    }
    target.replace(arguments.content.as_bytes())?;
    Ok(ToolOutput::text(format!("Successfully wrote to {}", target.shown)))
}

/// A file that cannot be read was not shown to the model either.
fn holds_secret(target: &Target, secrets: &Secrets) -> bool {
    let Ok(file) = target.open_to_read() else { return false };
    let mut window = Vec::new();
    while (&file).take(CHUNK).read_to_end(&mut window).is_ok_and(|count| count > 0) {
        let text = String::from_utf8_lossy(&window);
        if secrets.redact(&text) != text {
            return true;
        }
        window.drain(..window.len().saturating_sub(secrets.longest()));
    }
    false
}
