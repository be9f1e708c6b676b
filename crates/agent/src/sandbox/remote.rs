//! The core tools in a custom sandbox. A file tool works on a local copy, so that it behaves as it does anywhere else.

use std::io;
use std::time::Duration;

use pier_core::{Instance, ToolInvocation, ToolOutput};
use serde_json::Value;

use super::{Command, CommandOutput, SandboxBackend, paths};

pub(super) const TOOLS: [&str; 4] = ["read", "write", "edit", "bash"];

pub(super) async fn run_command(backend: &dyn SandboxBackend, call: ToolInvocation) -> io::Result<ToolOutput> {
    let command = Command::new(call.arguments["command"].as_str().unwrap_or_default()).cwd(backend.folder());
    let seconds = call.arguments["timeout"].as_f64().unwrap_or(f64::INFINITY);
    let limit = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    Ok(match call.cancel.run_until_cancelled(tokio::time::timeout(limit, backend.exec(command))).await {
        None => ToolOutput::error("Command aborted"),
        Some(Err(_)) => ToolOutput::error(format!("Command timed out after {seconds} seconds")),
        Some(Ok(ended)) => {
            let CommandOutput { exit_code, stdout, stderr } = ended?;
            pier_tools::command_result(&(stdout + stderr.as_str()), exit_code)
        }
    })
}

pub(super) async fn run_on_copy(
    backend: &dyn SandboxBackend,
    tools: &dyn Instance,
    mut call: ToolInvocation,
) -> io::Result<ToolOutput> {
    let (Some(typed), changes) = (call.arguments["path"].as_str().map(str::to_owned), call.name != "read") else {
        return Ok(ToolOutput::error("Invalid arguments: the path is missing"));
    };
    let (original, stage) = (paths::resolve(backend.folder(), &typed), super::folder::private_folder()?);
    let copy = stage.path().join("copy").to_string_lossy().into_owned();
    if let Some(content) = backend.read(&original).await? {
        tokio::fs::write(&copy, content).await?;
    }
    call.arguments["path"] = copy.as_str().into();
    let output = tools.run_tool(call).await;
    if changes && !output.is_error {
        backend.write(&original, tokio::fs::read(&copy).await?).await?;
    }
    let mut output = serde_json::to_value(output)?;
    rename(&mut output, &copy, &typed);
    Ok(serde_json::from_value(output)?)
}

fn rename(value: &mut Value, from: &str, to: &str) {
    match value {
        Value::String(text) => *text = text.replace(from, to),
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, from, to)),
        Value::Object(fields) => fields.values_mut().for_each(|field| rename(field, from, to)),
        _ => {}
    }
}
