//! What a guest reads of its thread.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pier_core::{ContextUsage, EntryDraft, Prompt, SourcedMessage, ToolSpec};
use serde_json::{Value, json};

use crate::guest::{Request, Response};
use crate::history;
use crate::thread::ThreadState;

/// What a folder can hold that Pi asks about before it trusts the folder.
const PROJECT_RESOURCES: [&str; 9] = [
    ".pi/settings.json",
    ".pi/mcp.json",
    ".pi/extensions",
    ".pi/skills",
    ".pi/prompts",
    ".pi/themes",
    ".pi/SYSTEM.md",
    ".pi/APPEND_SYSTEM.md",
    ".agents/skills",
];

pub fn respond(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    let host = &state.host;
    let context = || -> Result<Vec<SourcedMessage>, String> { host.context(&request.parse::<Vec<EntryDraft>>()?) };
    let response = match request.method {
        "model" => Response::now(host.model()),
        "thinkingLevel" => Response::now(host.thinking_level()),
        "systemPrompt" => Response::now(host.system_prompt()),
        "promptOptions" => Response::now(state.control()?.base_prompt()),
        "renderPrompt" => Response::now(request.parse::<Prompt>()?.render()),
        "contextUsage" => Response::now(host.context_usage().and_then(as_in_pi)),
        "isIdle" => Response::now(host.is_idle()),
        "isProjectTrusted" => Response::now(has_nothing_to_trust(&host.thread().cwd)),
        "watchRun" => {
            let running = !host.is_idle();
            state.run_is_watched.store(running, Ordering::Relaxed);
            Response::now(running)
        }
        "pendingInput" => Response::now(host.pending_input()),
        "activeTools" => Response::now(host.tools().iter().map(|spec| &spec.tool.name).collect::<Vec<_>>()),
        "tools" => Response::now(describe(&host.control().map_or_else(|| host.tools(), |control| control.all_tools()))),
        "callableTools" => Response::now(describe(&state.control()?.callable_tools())),
        "allCommands" => Response::now(state.control()?.commands()),
        "settings" => Response::now(state.control()?.settings()),
        "hasOtherGuests" => Response::now(host.control().is_some_and(|control| control.audience() > 1)),
        "tree" => {
            let (session_id, known): (String, usize) = request.parse()?;
            Response::now(state.control()?.tree(&session_id, known)?)
        }
        "sessionFile" => match &state.session_file {
            Some(file) => Response::now(file.path(&state.control()?)?.to_string_lossy()),
            None => Response::now(()),
        },
        "endsInReply" => Response::now(context()?.last().map(|(_, message)| message.as_assistant().is_some())),
        "contextMessages" => {
            let messages = context()?.into_iter().map(|(_, message)| message).collect();
            let mut previewed = state.previewed.lock();
            let earlier = std::mem::replace(&mut *previewed, messages);
            Response::now(history::delta(&earlier, &previewed))
        }
        "contextEntries" => {
            let entries =
                context()?.into_iter().map(|(entry, message)| json!({ "sourceEntry": entry, "messages": [message] }));
            Response::now(entries.collect::<Vec<_>>())
        }
        _ => return Ok(None),
    };
    response.map(Some)
}

fn as_in_pi(ContextUsage { gauge, context_window, .. }: ContextUsage) -> Option<Value> {
    let percent = gauge.map(|tokens| tokens as f64 / context_window as f64 * 100.0);
    (context_window > 0).then(|| json!({ "tokens": gauge, "contextWindow": context_window, "percent": percent }))
}

fn describe(tools: &[Arc<ToolSpec>]) -> Vec<Value> {
    let describe = |spec: &Arc<ToolSpec>| json!({ "tool": spec.tool, "guidelines": spec.prompt_guidelines, "exposure": spec.exposure });
    tools.iter().map(describe).collect()
}

/// Nobody is asked, so as in Pi's print mode a folder with settings or code of its own is not trusted.
fn has_nothing_to_trust(folder: &Path) -> bool {
    !PROJECT_RESOURCES.iter().any(|name| folder.join(name).exists())
}
