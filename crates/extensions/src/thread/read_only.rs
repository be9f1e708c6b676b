//! The part of Pi's API that a `read-only` plugin has.
//!
//! The guest refuses the rest with a helpful error. A plugin can write frames of its own, so the host refuses it too.

use pier_core::{Fault, FaultCode};

use super::ThreadState;

const METHODS: [&str; 17] = [
    "tool",
    "subscribers",
    "flag",
    "problem",
    "activeTools",
    "tools",
    "model",
    "thinkingLevel",
    "systemPrompt",
    "renderPrompt",
    "contextUsage",
    "isIdle",
    "isProjectTrusted",
    "watchRun",
    "hasUI",
    "hasOtherGuests",
    "broadcast",
];

pub const EVENTS: [&str; 8] = [
    "session_start",
    "session_shutdown",
    "before_agent_start",
    "agent_start",
    "agent_end",
    "context",
    "tool_call",
    "tool_result",
];

pub const API_UNSUPPORTED: &str = "extension_api_unsupported";
pub const EVENT_UNSUPPORTED: &str = "extension_event_unsupported";

pub fn allows(method: &str) -> bool {
    METHODS.contains(&method)
}

pub fn refusal(code: &str, what: &str) -> String {
    format!("{code}: {what} is not available to a read-only plugin")
}

/// What may be shown of a read-only plugin's error: Pier's own refusal, or else `code` alone.
/// The plugin's words may hold private text.
pub fn shown<'a>(error: &'a str, code: &'a str) -> &'a str {
    if [API_UNSUPPORTED, EVENT_UNSUPPORTED].iter().any(|own| error.starts_with(own)) { error } else { code }
}

impl ThreadState {
    /// Stops the run for a hook that failed.
    pub fn fail_hook(&self, extension: &str, event: &str, error: &str) {
        let code = match error.split(':').next() {
            Some(API_UNSUPPORTED) => FaultCode::ExtensionApiUnsupported,
            Some(EVENT_UNSUPPORTED) => FaultCode::ExtensionEventUnsupported,
            _ => FaultCode::ExtensionHookFailed,
        };
        let message = format!("The {event} handler of {extension} failed ({})", shown(error, "extension_hook_failed"));
        if let Ok(control) = self.control() {
            control.fail(Fault::new(code, self.with_names(&message)));
        }
    }
}
