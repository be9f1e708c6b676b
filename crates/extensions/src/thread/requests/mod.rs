//! What a guest may ask of a thread, and tell it. Each module answers its own methods, and `None` to the rest.

mod changes;
mod dialogs;
mod getters;

use std::sync::Arc;

use serde::Deserialize;

use super::ThreadState;
use crate::guest::{Request, Responder, Response};
use crate::models;

type Handler = fn(&Arc<ThreadState>, &Request) -> Result<Option<Response>, String>;

const HANDLERS: [Handler; 5] = [register, getters::respond, changes::respond, dialogs::respond, models::respond];

impl Responder for ThreadState {
    fn respond(self: Arc<Self>, request: Request<'_>) -> Result<Response, String> {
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
        "tool" => registry().declare_tool(request.parse()?),
        "subscribers" => registry().subscribe(request.parse()?),
        "commands" => registry().commands = request.parse()?,
        "flag" => registry().flags.push(request.parse()?),
        "skills" => registry().skills = request.parse()?,
        "problem" => {
            let Fault { extension, activity, error } = request.parse()?;
            state.report(&extension, &activity, &error);
        }
        _ => return Ok(None),
    }
    Response::now(()).map(Some)
}
