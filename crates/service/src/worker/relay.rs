//! Passes what a session says on to whichever run it is executing: to its feed, the logs and the metrics.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::{Answer, CallLabel, Control, Dialogs, Event, Problem, Question};
use pier_model::{Message, Part, StreamEvent};
use tokio::sync::Semaphore;

use crate::Service;
use crate::chats::Notices;
use crate::runs::{self, Draft, Feed, RunEvent};
use crate::telemetry::Incident;

/// A plugin's further questions wait for these.
const MOST_OPEN_QUESTIONS: usize = 16;
/// In bytes. Of a longer notice or partial output, the end is shown.
const LONGEST_PASSING_TEXT: usize = 16 << 10;

pub(super) struct Relay {
    service: Service,
    workspace: String,
    current: Mutex<Option<Current>>,
    questions: Semaphore,
    /// In a chat.
    notices: Option<Notices>,
}

struct Current {
    run: String,
    feed: Arc<Feed>,
    /// `None` while the plugins load.
    control: Option<Control>,
}

/// Ends the relay's tie to a run, and so to the session.
pub(super) struct Tie(Arc<Relay>);

impl Relay {
    pub fn new(service: &Service, workspace: &str, thread: &str) -> Arc<Self> {
        let notices = Notices::of(&service.store, workspace, thread);
        let (service, workspace) = (service.clone(), workspace.to_owned());
        Arc::new(Self {
            service,
            workspace,
            current: Mutex::default(),
            questions: Semaphore::new(MOST_OPEN_QUESTIONS),
            notices,
        })
    }

    pub fn tie(self: &Arc<Self>, run: &str, control: Option<Control>) -> Tie {
        *self.current.lock() = Some(Current { run: run.to_owned(), feed: self.service.feeds.of(run), control });
        Tie(self.clone())
    }

    pub fn hear(&self, event: &Event) {
        let metrics = &self.service.metrics;
        match event {
            Event::MessageUpdate { assistant_message_event, .. } => {
                self.with_run(|run| run.extend(assistant_message_event))
            }
            Event::MessageStart { message } if message.as_assistant().is_some() => self.with_run(Current::begin_reply),
            Event::MessageEnd { message } if let Message::Assistant(reply) = &**message => metrics.count_reply(reply),
            Event::ToolExecutionStart { call, .. } => self.with_run(|run| run.show_tool(call, &[])),
            Event::ToolExecutionUpdate { call, partial_result, .. } => {
                self.with_run(|run| run.show_tool(call, &partial_result.content));
            }
            Event::ToolExecutionEnd { is_error, .. } => metrics.count_tool_call(*is_error),
            Event::AutoRetryStart { .. } => self.log(Incident::ModelRetry),
            // What went wrong may be anything that the plugin has seen, so only the place is told.
            Event::ExtensionError(Problem { plugin, event, error }) => {
                self.log(Incident::PluginProblem { plugin });
                if event == "command" {
                    self.tell_chat(&format!("The command failed: {error}"));
                }
            }
            _ => {}
        }
    }

    fn with_run(&self, act: impl FnOnce(&Current)) {
        if let Some(current) = &*self.current.lock() {
            act(current);
        }
    }

    fn tell_chat(&self, text: &str) {
        if let Some(notices) = &self.notices {
            self.with_run(|Current { run, control, .. }| notices.post(run, control.as_ref(), tail(text)));
        }
    }

    fn run(&self) -> Option<String> {
        self.current.lock().as_ref().map(|current| current.run.clone())
    }

    fn log(&self, incident: Incident) {
        self.service.logs.record(&self.workspace, self.run().as_deref(), incident);
    }
}

#[async_trait]
impl Dialogs for Relay {
    async fn ask(&self, question: Question) -> Option<Answer> {
        let run = self.run()?;
        let _open = self.questions.acquire().await.ok()?;
        runs::ask(&self.service, &self.workspace, run, question).await
    }

    fn notify(&self, text: &str, level: &str) {
        self.with_run(|run| run.post(RunEvent::Notice { level: tail(level), text: tail(text) }));
        self.tell_chat(text);
    }
}

impl Current {
    fn place(&self) -> u32 {
        self.control.as_ref().map_or(0, Control::entry_count)
    }

    fn post(&self, event: RunEvent) {
        self.feed.post(self.place(), event);
    }

    fn begin_reply(&self) {
        let place = self.place();
        self.feed.write(|draft| *draft = Draft { place, ..Draft::default() });
    }

    fn extend(&self, change: &StreamEvent) {
        match change {
            StreamEvent::TextStart { .. } => self.feed.write(|draft| {
                if !draft.text.is_empty() {
                    draft.text.push('\n');
                }
            }),
            StreamEvent::TextDelta { delta, .. } => self.feed.write(|draft| draft.text.push_str(delta)),
            StreamEvent::ThinkingDelta { delta, .. } => self.feed.write(|draft| draft.thinking.push_str(delta)),
            _ => {}
        }
    }

    fn show_tool(&self, call: &CallLabel, output: &[Part]) {
        if self.feed.has_readers() {
            let (id, name) = (call.tool_call_id.clone(), call.tool_name.clone());
            self.post(RunEvent::Tool { id, name, output: tail(&Part::join_text(output)) });
        }
    }
}

impl Drop for Tie {
    fn drop(&mut self) {
        let ended = self.0.current.lock().take();
        drop(ended);
    }
}

fn tail(text: &str) -> String {
    text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_PASSING_TEXT))..].to_owned()
}
