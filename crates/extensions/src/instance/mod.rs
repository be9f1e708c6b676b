//! The engine's hooks, as Pi's events.

mod events;
mod input;
mod request;
mod tools;

use std::sync::Arc;

use async_trait::async_trait;
use pier_core::{
    Boundary, CallRef, Command, Event, Input, Instance, LoadoutChanges, ModelInput, ModelPlugin, Notice, Prompt,
    Proposal, SessionReason, ToolInvocation, ToolOutput, ToolSpec, Verdict, Veto,
};
use pier_model::{CustomMessage, Message};
use serde_json::{Map, Value};

use crate::mcp;
use crate::models::ExtensionModels;
use crate::thread::Thread;

pub struct ExtensionsInstance(pub Arc<Thread>);

#[async_trait]
impl Instance for ExtensionsInstance {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        let mut tools: Vec<_> =
            self.0.registry(|registry| registry.tools.iter().map(|tool| tool.spec.clone()).collect());
        tools.extend(mcp::tools(&self.0));
        tools
    }

    fn commands(&self) -> Vec<Command> {
        self.0.registry(|registry| registry.commands.clone())
    }

    fn flags(&self) -> Vec<String> {
        self.0.registry(|registry| registry.flags.clone())
    }

    fn models(&self) -> Option<Arc<dyn ModelPlugin>> {
        Some(Arc::new(ExtensionModels(self.0.clone())))
    }

    fn extend_prompt(&self, prompt: &mut Prompt) {
        self.0.registry(|registry| prompt.skills.extend_from_slice(&registry.skills));
    }

    fn may_intercept_input(&self) -> bool {
        !self.commands().is_empty() || self.0.handles("input") || self.0.handles("session_start")
    }

    async fn start(&self, reason: SessionReason) {
        self.0.start(reason).await;
    }

    async fn stop(&self, reason: SessionReason) {
        self.0.stop(reason).await;
    }

    async fn run_command(&self, index: usize, arguments: &str) {
        input::run_command(&self.0, index, arguments).await;
    }

    async fn screen_input(&self, input: &mut Input) -> bool {
        input::screen(&self.0, input).await
    }

    async fn before_run(&self, trigger: &Message, prompt: &mut Prompt) -> Vec<CustomMessage> {
        // The hooks should see the servers' tools, and may register more.
        mcp::connect(&self.0).await;
        let messages = request::before_run(&self.0, trigger, prompt).await;
        mcp::connect(&self.0).await;
        messages
    }

    async fn prepare_loadout(&self, changes: &mut LoadoutChanges) {
        tools::prepare_loadout(&self.0, changes).await;
    }

    async fn edit_sections(&self, sections: &Map<String, Value>, edits: &mut Map<String, Value>) {
        request::edit_sections(&self.0, sections, edits).await;
    }

    async fn explain_missing_tool(&self, name: &str) -> Option<String> {
        tools::explain_missing(&self.0, name).await
    }

    async fn before_request(&self, input: &mut ModelInput) {
        request::before_request(&self.0, input).await;
        self.0.state().lull.end();
    }

    async fn finish_message(&self, message: &mut Arc<Message>) {
        events::finish_message(&self.0, message).await;
    }

    async fn prepare_arguments(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        tools::prepare_arguments(&self.0, tool, arguments).await
    }

    async fn before_tool(&self, call: CallRef<'_>, arguments: &mut Value) -> Option<Veto> {
        tools::before(&self.0, call, arguments).await
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        if let Some(servers) = mcp::serving(&self.0, &call.name) {
            return Box::pin(servers.run(call, &*self.0.state().host)).await;
        }
        let output = tools::run(&self.0, call).await;
        mcp::connect(&self.0).await;
        output
    }

    async fn after_tool(&self, call: CallRef<'_>, arguments: &Value, output: &mut ToolOutput) {
        tools::after(&self.0, call, arguments, output).await;
    }

    async fn at_boundary(&self, boundary: &mut Boundary<'_>) {
        events::at_boundary(&self.0, boundary).await;
    }

    async fn observe(&self, event: &Event) {
        events::observe(&self.0, event).await;
    }

    async fn consider(&self, proposal: &Proposal) -> Option<Verdict> {
        events::consider(&self.0, proposal).await
    }

    fn hears_broadcasts(&self) -> bool {
        true
    }

    async fn notice(&self, notice: &Notice) {
        events::notice(&self.0, notice).await;
    }
}
