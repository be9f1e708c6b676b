//! What a service plugin's tools need: a lasting name for their call, reminders, and the earlier tools that they wrap.

use std::sync::Arc;

use pier_core::{CallKey, Instance, ToolInvocation, ToolSpec};
use serde_json::{Value, json};

use crate::guest::{Request, Response};
use crate::thread::ThreadState;

type OwnedTool = (Arc<dyn Instance>, Arc<ToolSpec>);

pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let owner = |name: &str| -> Result<_, String> {
        Ok(earlier_tool(state, name)?.ok_or_else(|| format!("Tool {name} not found"))?.0)
    };
    let response = match request.method {
        "callKey" => Response::now(match &state.calls.find(&request.parse::<String>()?)?.key {
            Some(CallKey { run, step, position }) => format!("{run}/{step}/{position}"),
            // Nothing records a call that another tool makes.
            None => format!("nested/{:016x}", fastrand::u64(..)),
        }),
        "commit" => {
            let control = state.control()?;
            Response::later(async move { control.commit().await })
        }
        "cancelReminder" => {
            let (control, id): (_, String) = (state.control()?, request.parse()?);
            Response::later(async move { pier_reminders::cancel(&control, &id).await })
        }
        "wrappedTool" => {
            Response::now(earlier_tool(state, &request.parse::<String>()?)?.map(|(_, spec)| describe(&spec)))
        }
        "prepareWrapped" => {
            let (name, arguments): (String, Value) = request.parse()?;
            let owner = owner(&name)?;
            Response::later(async move { owner.prepare_arguments(&name, arguments).await })
        }
        "runWrapped" => {
            let (name, id, arguments): (String, String, Value) = request.parse()?;
            // No hook sees this call, so it is allowed only within one that they have seen.
            let outer = state.calls.find(&id)?;
            if outer.name != name {
                return Err(format!("A wrapped tool runs only within a call to it: use api.executeTool for {name}"));
            }
            let (owner, key, cancel) = (owner(&name)?, outer.key.clone(), outer.cancel.child_token());
            let pause = state.clock.pause();
            Response::later(async move {
                let (_while_running, _stop_if_dropped) = (pause, cancel.clone().drop_guard());
                // Its progress would show what the wrap may be there to hide.
                Ok(owner.run_tool(ToolInvocation { id, key, name, arguments, cancel, progress: Arc::new(drop) }).await)
            })
        }
        _ => return Ok(None),
    };
    response.map(Some)
}

fn earlier_tool(state: &ThreadState, name: &str) -> Result<Option<OwnedTool>, String> {
    let found = state.control()?.instances().into_iter().take(state.place).rev().find_map(|owner| {
        let spec = owner.tools().into_iter().find(|spec| spec.tool.name == name)?;
        Some((owner, spec))
    });
    if found.is_some() && state.trust.is_confined() {
        return Err(format!("Only a trusted plugin may wrap {name}"));
    }
    Ok(found)
}

/// As Pi's `ToolDefinition`.
fn describe(spec: &ToolSpec) -> Value {
    json!({
        "name": spec.tool.name,
        "description": spec.tool.description,
        "parameters": spec.tool.parameters,
        "promptSnippet": spec.prompt_snippet,
        "promptGuidelines": spec.prompt_guidelines,
        "executionMode": if spec.sequential { "sequential" } else { "parallel" },
        "replay": spec.replay,
        "exposure": spec.exposure,
        "defaultActive": spec.default_active,
    })
}
