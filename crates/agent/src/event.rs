use std::sync::Arc;
use std::time::Duration;

use pier_core::{CallLabel, Problem, ToolOutput};
use pier_model::StreamEvent;
use serde_json::Value;

use crate::ChangedFile;
use crate::run::SUBMIT;

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The next piece of the model's prose.
    Text(String),
    /// The next piece of the model's reasoning.
    Reasoning(String),
    /// The model has called a tool. Handing in the [output](crate::Run::output) is not reported.
    ToolCall {
        /// The provider's id for the call.
        id: String,
        /// The tool's name.
        name: String,
        /// The arguments, as the model sent them.
        input: Value,
    },
    /// A call has ended, or was refused.
    ToolResult {
        /// The provider's id for the call.
        id: String,
        /// The tool's name.
        name: String,
        /// What the model reads. A [`Tool::new`](crate::Tool::new) has its own value in `structured_content`.
        output: Box<ToolOutput>,
    },
    /// `write`, `edit` or `bash` has made or changed a file.
    FileChange(ChangedFile),
    /// The model ended without a valid output, and is asked again.
    Repair {
        /// Counts from 1.
        attempt: u32,
        /// What was wrong.
        reason: String,
    },
    /// A request failed and will be sent again. The prose that it had streamed is void.
    Retry {
        /// Counts from 1.
        attempt: u32,
        /// The wait before the next request.
        delay: Duration,
        /// What the provider said.
        reason: String,
    },
    /// A failure that does not stop the run, such as an extension's handler that threw.
    Warning {
        /// The extension or the file that it is about.
        source: String,
        /// What went wrong.
        message: String,
    },
}

type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// In the order in which they hear.
#[derive(Clone, Default)]
pub(crate) struct Listeners(Vec<Listener>);

impl Listeners {
    pub fn add(&mut self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.0.push(Arc::new(listener));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn tell(&self, event: &Event) {
        self.0.iter().for_each(|listener| listener(event));
    }

    pub fn of_engine(&self) -> pier_core::Listener {
        let listeners = self.clone();
        Arc::new(move |event| {
            if !listeners.is_empty() {
                translate(event).inspect(|event| listeners.tell(event));
            }
        })
    }
}

fn translate(event: &pier_core::Event) -> Option<Event> {
    use pier_core::Event::*;
    let named =
        |call: &CallLabel| (call.tool_name != SUBMIT).then(|| (call.tool_call_id.clone(), call.tool_name.clone()));
    match event {
        MessageUpdate { assistant_message_event: StreamEvent::TextDelta { delta, .. }, .. } => {
            Some(Event::Text(delta.clone()))
        }
        MessageUpdate { assistant_message_event: StreamEvent::ThinkingDelta { delta, .. }, .. } => {
            Some(Event::Reasoning(delta.clone()))
        }
        ToolExecutionStart { call, args } => {
            named(call).map(|(id, name)| Event::ToolCall { id, name, input: args.clone() })
        }
        ToolExecutionEnd { call, result, .. } => {
            named(call).map(|(id, name)| Event::ToolResult { id, name, output: Box::new(result.clone()) })
        }
        AutoRetryStart { attempt, delay_ms, error_message, .. } => Some(Event::Retry {
            attempt: *attempt,
            delay: Duration::from_millis(*delay_ms),
            reason: error_message.clone(),
        }),
        ExtensionError(Problem { plugin, event, error }) => {
            Some(Event::Warning { source: plugin.clone(), message: format!("{event}: {error}") })
        }
        _ => None,
    }
}
