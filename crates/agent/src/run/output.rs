//! Structured output: the tool through which the model hands it in, and the repair of a run that ends without it.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pier_core::{
    Boundary, BoundaryKind, EntryDraft, Host, Instance, Outcome, Plugin, PluginError, Replay, ToolInvocation,
    ToolOutput, ToolSpec,
};
use pier_model::{Content, CustomMessage, Message, Part, Tool, ToolResultMessage};
use serde_json::{Value, json};

use crate::Event;
use crate::event::Listeners;
use crate::schema::Packing;

pub(crate) const SUBMIT: &str = "submitResult";
const DESCRIPTION: &str = include_str!("../../prompts/submit.md");
const REPAIR: &str = include_str!("../../prompts/repair.md");

#[derive(Clone)]
pub(super) struct Output {
    pub schema: Value,
    pub check: Arc<dyn Fn(Value) -> BoxFuture<'static, Result<(), String>> + Send + Sync>,
}

/// One run's plugin. Clones share what has been handed in.
#[derive(Clone)]
pub(super) struct Submission(Arc<Shared>);

struct Shared {
    spec: Arc<ToolSpec>,
    packing: Packing,
    output: Output,
    max_repairs: u32,
    listeners: Listeners,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    accepted: Option<Value>,
    last_refusal: Option<String>,
    repairs: u32,
}

impl Submission {
    pub fn new(output: Output, max_repairs: u32, listeners: Listeners) -> Self {
        let (packing, parameters) = Packing::of(output.schema.clone());
        let spec = Arc::new(ToolSpec {
            prompt_guidelines: vec![format!("Finish by calling {SUBMIT}")],
            sequential: true,
            checks_own_input: true,
            replay: Replay::Safe,
            ..ToolSpec::new(Tool { name: SUBMIT.into(), description: DESCRIPTION.trim().into(), parameters })
        });
        Self(Arc::new(Shared { spec, packing, output, max_repairs, listeners, progress: Mutex::default() }))
    }

    /// The first valid result. An earlier process may have accepted it, so `messages` are searched too.
    pub fn accepted(&self, messages: &[Arc<Message>]) -> Option<Value> {
        let stored = || submissions(messages).find_map(|it| it.details.as_ref()?.get("accepted").cloned());
        self.0.progress.lock().accepted.clone().or_else(stored)
    }

    /// Why there is no result.
    pub fn shortfall(&self) -> String {
        match &self.0.progress.lock().last_refusal {
            Some(refusal) => format!("the model's last call to {SUBMIT} was refused: {refusal}"),
            None => format!("the model did not call {SUBMIT}"),
        }
    }
}

#[async_trait]
impl Plugin for Submission {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        Ok(Arc::new(Attached { submission: self.clone(), host }))
    }
}

struct Attached {
    submission: Submission,
    host: Arc<dyn Host>,
}

impl Attached {
    fn end_turn(&self, results: &[Arc<Message>]) {
        let accepted = self.submission.accepted(results);
        // The agent stops by itself only if every call of the reply asks for that.
        if accepted.is_some() && results.len() > 1 {
            self.host.abort();
        }
        let mut progress = self.submission.0.progress.lock();
        progress.accepted = accepted;
        if let Some(refused) = submissions(results).filter(|result| result.is_error).last() {
            progress.last_refusal = Some(Part::join_text(&refused.content));
        }
    }

    fn repair(&self, boundary: &mut Boundary<'_>) {
        let Shared { progress, max_repairs, listeners, .. } = &*self.submission.0;
        let mut progress = progress.lock();
        if progress.accepted.is_some() || progress.repairs >= *max_repairs {
            return;
        }
        progress.repairs += 1;
        let attempt = progress.repairs;
        drop(progress);
        listeners.tell(&Event::Repair { attempt, reason: self.submission.shortfall() });
        let content = Content::Text(REPAIR.trim().into());
        let message = CustomMessage { custom_type: "repair".into(), content, ..CustomMessage::default() };
        boundary.entries.push(EntryDraft::CustomMessage(message));
        boundary.keep_going = true;
    }
}

#[async_trait]
impl Instance for Attached {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        vec![self.submission.0.spec.clone()]
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        let Shared { packing, output, progress, .. } = &*self.submission.0;
        if progress.lock().accepted.is_some() {
            return ToolOutput { terminate: true, ..ToolOutput::text("An earlier result stands.") };
        }
        let checked = match packing.unpack(call.arguments) {
            Ok(value) => (output.check)(value.clone()).await.map(|()| value),
            Err(misfit) => Err(misfit),
        };
        let value = match checked {
            Ok(value) => value,
            Err(misfit) => return ToolOutput::error(format!("The result is invalid:\n{misfit}")),
        };
        let details = Some(json!({ "accepted": value }));
        progress.lock().accepted = Some(value);
        ToolOutput { details, terminate: true, ..ToolOutput::text("The result is accepted.") }
    }

    async fn at_boundary(&self, boundary: &mut Boundary<'_>) {
        match boundary.kind {
            BoundaryKind::TurnEnd { tool_results, .. } => self.end_turn(tool_results),
            BoundaryKind::BeforeSettle if boundary.outcome == Outcome::Completed => self.repair(boundary),
            BoundaryKind::BeforeSettle => {}
        }
    }
}

fn submissions(messages: &[Arc<Message>]) -> impl Iterator<Item = &ToolResultMessage> {
    messages.iter().filter_map(|message| match &**message {
        Message::ToolResult(result) if result.tool_name == SUBMIT => Some(result),
        _ => None,
    })
}
