//! What a guest may ask of a thread, and tell it. Each module answers its own methods, and `None` to the rest.

mod changes;
mod dialogs;
mod getters;
mod service_tools;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::Deserialize;

use super::registry::{Subscribers, ToolDeclaration};
use super::{ThreadState, read_only};
use crate::guest::{Request, Responder, Response};
use crate::models;

type Handler = fn(&Arc<ThreadState>, &Request) -> Result<Option<Response>, String>;

const HANDLERS: [Handler; 6] =
    [register, getters::respond, changes::respond, dialogs::respond, models::respond, service_tools::respond];

impl Responder for ThreadState {
    fn respond(self: Arc<Self>, request: Request<'_>) -> Result<Response, String> {
        let is_late_tool = request.method == "tool" && !self.is_loading.load(Ordering::Relaxed);
        if self.trust.is_read_only() && (!read_only::allows(request.method) || is_late_tool) {
            return Err(read_only::refusal(
                read_only::API_UNSUPPORTED,
                &format!("the request \"{:.40}\"", request.method),
            ));
        }
        let response = HANDLERS.iter().find_map(|handler| handler(&self, &request).transpose());
        response.unwrap_or_else(|| Err(format!("Unknown method {}", request.method)))
    }

    fn refused(&self, method: &str, error: String) {
        self.report("extensions", method, &error);
    }
}

fn register(state: &Arc<ThreadState>, request: &Request) -> Result<Option<Response>, String> {
    #[derive(Deserialize)]
    struct Fault {
        extension: String,
        activity: String,
        error: String,
    }

    let registry = || state.registry.lock();
    match request.method {
        "tool" => {
            let mut tool: ToolDeclaration = request.parse()?;
            if state.supervisor.as_ref().is_some_and(|it| !it.may_register(&tool.extension, &tool.tool.name)) {
                registry().refused_tool = Some(tool.tool.name);
                return Err("extension_tool_not_granted: the tool is not among those declared for the plugin".into());
            }
            tool.sequential |= state.trust.is_read_only();
            tool.minds_loadout &= !state.trust.is_read_only();
            registry().declare_tool(tool);
        }
        "subscribers" => {
            let subscribers: Subscribers = request.parse()?;
            if state.trust.is_read_only() && !read_only::EVENTS.contains(&subscribers.event.as_str()) {
                return Err(read_only::refusal(read_only::EVENT_UNSUPPORTED, "that event"));
            }
            registry().subscribe(subscribers);
        }
        "commands" => registry().commands = request.parse()?,
        "flag" => {
            let (name, takes_value): (String, bool) = request.parse()?;
            if takes_value && state.host.thread().flags.get(&name).is_some_and(|given| given.is_boolean()) {
                registry().valueless_flag = Some(name.clone());
            }
            registry().flags.push(name);
        }
        "lastWords" => state.has_last_words.store(true, Ordering::Relaxed),
        "skills" => registry().skills = request.parse()?,
        "mcpServers" => crate::mcp::register(state, request.parse()?)?,
        "problem" => {
            let Fault { extension, activity, error } = request.parse()?;
            state.report(&extension, &activity, &error);
        }
        _ => return Ok(None),
    }
    Response::now(()).map(Some)
}
