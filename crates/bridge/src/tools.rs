//! The caller's functions, as tools.

use pier_agent::Tool;
use pier_agent::plugin::{Part, ToolInvocation, ToolOutput};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::wire::Target;

#[derive(Deserialize)]
pub struct Declaration {
    name: String,
    description: String,
    schema: Value,
}

/// What one of the caller's tools gave.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Returned {
    Value(Value),
    Content(Vec<Part>),
}

impl Declaration {
    /// The call goes to the run, so that the function sees the asynchronous context in which that was started.
    pub fn into_tool(self, run: Target) -> Tool {
        Tool::raw(self.name, self.description, self.schema, move |call| run_tool(run.clone(), call)).checks_own_input()
    }
}

async fn run_tool(target: Target, call: ToolInvocation) -> ToolOutput {
    let running = target.invoke("tool", json!({ "name": call.name, "id": call.id, "input": call.arguments }));
    match call.cancel.run_until_cancelled(running).await {
        Some(Ok(Returned::Value(value))) => Tool::output_of(value),
        Some(Ok(Returned::Content(content))) => ToolOutput { content, ..ToolOutput::default() },
        Some(Err(error)) => ToolOutput::error(error),
        None => ToolOutput::error("The call was aborted"),
    }
}
