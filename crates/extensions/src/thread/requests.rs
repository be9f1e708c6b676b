//! What a guest may ask of a thread, and tell it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pier_core::{EntryDraft, Host, Problem, Prompt, SourcedMessage};
use pier_model::Message;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::registry::Registry;
use crate::guest::{Payload, Responder};
use crate::history;

/// A thread as one guest knows it.
pub struct ThreadState {
    pub host: Arc<dyn Host>,
    pub registry: Mutex<Registry>,
    /// Whether the guest holds a signal for the run that is under way.
    pub run_is_watched: AtomicBool,
    /// The messages of the last boundary preview.
    previewed: Mutex<Vec<Arc<Message>>>,
}

#[derive(Deserialize)]
struct Fault {
    extension: String,
    activity: String,
    error: String,
}

impl ThreadState {
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self { host, registry: Mutex::default(), run_is_watched: false.into(), previewed: Mutex::default() }
    }

    pub fn report(&self, extension: &str, activity: &str, error: &str) {
        self.host.report(Problem { plugin: extension.to_owned(), event: activity.to_owned(), error: error.to_owned() });
    }

    fn context(&self, drafts: &Payload) -> Result<Vec<SourcedMessage>, String> {
        self.host.context(&parse::<Vec<EntryDraft>>(drafts)?)
    }

    fn context_messages(&self, drafts: &Payload) -> Result<Vec<history::Piece>, String> {
        let messages = self.context(drafts)?.into_iter().map(|(_, message)| message).collect();
        let mut previewed = self.previewed.lock();
        let earlier = std::mem::replace(&mut *previewed, messages);
        Ok(history::delta(&earlier, &previewed))
    }

    /// Whether the model spoke last, or `None` if nobody has spoken.
    fn ends_in_reply(&self, drafts: &Payload) -> Result<Option<bool>, String> {
        let context = self.context(drafts)?;
        let last = context.iter().rfind(|(_, message)| !matches!(**message, Message::System(_)));
        Ok(last.map(|(_, message)| message.as_assistant().is_some()))
    }

    fn watch_run(&self) -> bool {
        let running = !self.host.is_idle();
        self.run_is_watched.store(running, Ordering::Relaxed);
        running
    }

    fn take_notice(&self, method: &str, value: &Payload) -> Result<(), String> {
        match method {
            "tool" => self.registry.lock().declare_tool(parse(value)?),
            "subscribers" => self.registry.lock().subscribe(parse(value)?),
            "provider" => self.registry.lock().providers.push(parse(value)?),
            "removeProvider" => {
                let name: String = parse(value)?;
                self.registry.lock().providers.retain(|provider| provider.name != name);
            }
            "problem" => {
                let Fault { extension, activity, error } = parse(value)?;
                self.report(&extension, &activity, &error);
            }
            "abort" => self.host.abort(),
            _ => return Err(format!("Unknown method {method}")),
        }
        Ok(())
    }
}

impl Responder for ThreadState {
    fn respond(&self, method: &str, value: &Payload) -> Result<Box<RawValue>, String> {
        let host = &self.host;
        match method {
            "model" => reply(host.model()),
            "thinkingLevel" => reply(host.thinking_level()),
            "systemPrompt" => reply(host.system_prompt()),
            "renderPrompt" => reply(parse::<Prompt>(value)?.render()),
            "contextUsage" => reply(host.context_usage()),
            "isIdle" => reply(host.is_idle()),
            "watchRun" => reply(self.watch_run()),
            "pendingInput" => reply(host.pending_input()),
            "activeTools" => reply(host.tools().iter().map(|spec| &spec.tool.name).collect::<Vec<_>>()),
            "tools" => {
                let tools = host.tools();
                let tools = tools.iter().map(|spec| json!({ "tool": spec.tool, "guidelines": spec.prompt_guidelines }));
                reply(tools.collect::<Vec<_>>())
            }
            "endsInReply" => reply(self.ends_in_reply(value)?),
            "contextMessages" => reply(self.context_messages(value)?),
            "contextEntries" => {
                let context = self.context(value)?;
                let entries = context.chunk_by(|(left, _), (right, _)| left.id == right.id).map(|parts| {
                    let messages: Vec<_> = parts.iter().map(|(_, message)| message).collect();
                    json!({ "sourceEntry": parts[0].0, "messages": messages })
                });
                reply(entries.collect::<Vec<_>>())
            }
            _ => reply(self.take_notice(method, value)?),
        }
    }

    fn refused(&self, method: &str, error: String) {
        self.report("extensions", method, &error);
    }
}

fn parse<T: DeserializeOwned>(value: &Payload) -> Result<T, String> {
    value.parse().map_err(|error| error.about("The extension"))
}

fn reply(value: impl Serialize) -> Result<Box<RawValue>, String> {
    to_raw_value(&value).map_err(|error| error.to_string())
}
