//! An extension's tools, and the hooks around every tool.

use pier_core::{CallRef, LoadoutChanges, ToolInvocation, ToolOutput, Veto};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::guest::{CallError, Step};
use crate::thread::{Thread, read_only};

pub async fn prepare_arguments(thread: &Thread, name: &str, arguments: Value) -> Result<Value, String> {
    if !thread.registry(|registry| registry.tool(name)).is_some_and(|tool| tool.prepares_arguments) {
        return Ok(arguments);
    }
    let prepared = thread.ask("prepareArguments", json!({ "name": name, "input": arguments })).await;
    prepared.map_err(|error| describe(thread, name, &error))
}

pub async fn prepare_loadout(thread: &Thread, changes: &mut LoadoutChanges) {
    if let Some(LoadoutChanges { descriptions, hidden_declarations }) =
        about_loadout(thread, "prepareLoadout", ()).await
    {
        changes.descriptions.extend(descriptions);
        changes.hidden_declarations.extend(hidden_declarations);
    }
}

pub async fn explain_missing(thread: &Thread, name: &str) -> Option<String> {
    about_loadout(thread, "directCallError", name).await
}

async fn about_loadout<T: DeserializeOwned>(thread: &Thread, method: &str, value: impl Serialize) -> Option<T> {
    let tool = thread.registry(|registry| registry.tools.iter().find(|tool| tool.minds_loadout).cloned())?;
    let report = |error: CallError| thread.report_for(&tool.extension, method, &error.about("The tool"));
    thread.ask(method, value).await.map_err(report).ok()?
}

pub async fn run(thread: &Thread, invocation: ToolInvocation) -> ToolOutput {
    let result = execute(thread, &invocation).await;
    result.unwrap_or_else(|error| ToolOutput::error(describe(thread, &invocation.name, &error)))
}

async fn execute(thread: &Thread, invocation: &ToolInvocation) -> Result<ToolOutput, CallError> {
    let ToolInvocation { id, name, arguments, cancel, progress, .. } = invocation;
    let request = json!({ "name": name, "toolCallId": id, "input": arguments });
    let seat = thread.seat().await?;
    let _running = seat.state.calls.begin(invocation);
    let mut call = seat.request("runTool", request)?;
    let mut deadline = std::pin::pin!(seat.state.clock.after(thread.time_limit()));
    let mut stopping = false;
    loop {
        tokio::select! {
            step = call.next() => match step? {
                Step::Done(output) => return output.parse(),
                Step::Progress(partial) => match partial.parse() {
                    Ok(partial) => progress(partial),
                    Err(error) => thread.report_for(&owner(thread, name), "onUpdate", &error.about("The tool")),
                },
            },
            () = cancel.cancelled(), if !stopping => {
                stopping = true;
                call.stop();
            }
            () = &mut deadline => return Err(call.expire(thread.time_limit()).await),
        }
    }
}

fn owner(thread: &Thread, name: &str) -> String {
    thread.registry(|registry| registry.tool(name)).map_or_else(|| "an extension".into(), |tool| tool.extension)
}

fn describe(thread: &Thread, name: &str, error: &CallError) -> String {
    if thread.is_read_only() {
        return read_only::shown(&error.to_string(), "extension_tool_failed").to_owned();
    }
    thread.describe(&format!("Tool \"{name}\" of {}", owner(thread, name)), error)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolEvent<'a> {
    tool_name: &'a str,
    tool_call_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_tool_call_id: Option<&'a str>,
    input: &'a Value,
    #[serde(flatten)]
    output: Option<&'a ToolOutput>,
}

impl<'a> ToolEvent<'a> {
    fn new(CallRef { call, parent }: CallRef<'a>, input: &'a Value, output: Option<&'a ToolOutput>) -> Self {
        Self { tool_name: &call.name, tool_call_id: &call.id, parent_tool_call_id: parent, input, output }
    }
}

/// A guard that cannot answer blocks the call.
pub async fn before(thread: &Thread, call: CallRef<'_>, arguments: &mut Value) -> Option<Veto> {
    #[derive(Deserialize)]
    struct Verdict {
        veto: Option<Veto>,
        input: Option<Map<String, Value>>,
    }

    if !thread.handles("tool_call") {
        return None;
    }
    match thread.fire::<Verdict>("tool_call", ToolEvent::new(call, arguments, None)).await {
        Ok(Verdict { veto, input }) => {
            if let Some(input) = input {
                if !thread.may_change("tool_call", "editing a call's input") {
                    return Some(Veto { reason: Some(read_only::API_UNSUPPORTED.into()), terminate: false });
                }
                *arguments = input.into();
            }
            veto
        }
        Err(error) => {
            thread.report("tool_call", &error);
            let subject = format!("The tool_call handler of {}", thread.handlers("tool_call"));
            Some(Veto { reason: Some(thread.describe(&subject, &error)), terminate: false })
        }
    }
}

pub async fn after(thread: &Thread, call: CallRef<'_>, arguments: &Value, output: &mut ToolOutput) {
    if thread.handles("tool_result")
        && let Some(Some(edited)) = thread.attempt("tool_result", ToolEvent::new(call, arguments, Some(output))).await
        && thread.may_change("tool_result", "editing a result")
    {
        *output = ToolOutput { terminate: output.terminate, ..edited };
    }
}
