//! The engine's hooks, as Pi's events.

mod events;
mod provider;
mod request;
mod tools;

use std::sync::Arc;

use async_trait::async_trait;
use pier_core::{Boundary, Event, Instance, ModelInput, Prompt, ToolInvocation, ToolOutput, ToolSpec, Veto};
use pier_model::{Api, CustomMessage, Message, ProviderRegistration, ToolCall, UserMessage};
use serde_json::Value;

use crate::thread::{RegisteredProvider, Thread};
use provider::GuestApi;

pub struct ExtensionsInstance(pub Arc<Thread>);

#[async_trait]
impl Instance for ExtensionsInstance {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.0.registry(|registry| registry.tools.iter().map(|tool| tool.spec.clone()).collect())
    }

    fn providers(&self) -> Vec<ProviderRegistration> {
        let registration = |RegisteredProvider { extension, name, config, streams }: &RegisteredProvider| {
            let api = GuestApi { thread: self.0.clone(), extension: extension.clone(), provider: name.clone() };
            let api = streams.then(|| Arc::new(api) as Arc<dyn Api>);
            ProviderRegistration { name: name.clone(), config: config.clone(), api }
        };
        self.0.registry(|registry| registry.providers.iter().map(registration).collect())
    }

    async fn start(&self) {
        self.0.start().await;
    }

    async fn before_run(&self, input: &UserMessage, prompt: &mut Prompt) -> Vec<CustomMessage> {
        request::before_run(&self.0, input, prompt).await
    }

    async fn before_request(&self, input: &mut ModelInput) {
        request::before_request(&self.0, input).await;
    }

    async fn finish_message(&self, message: &mut Arc<Message>) {
        events::finish_message(&self.0, message).await;
    }

    async fn prepare_arguments(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        tools::prepare_arguments(&self.0, tool, arguments).await
    }

    async fn before_tool(&self, call: &ToolCall, arguments: &mut Value) -> Option<Veto> {
        tools::before(&self.0, call, arguments).await
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        tools::run(&self.0, call).await
    }

    async fn after_tool(&self, call: &ToolCall, arguments: &Value, output: &mut ToolOutput) {
        tools::after(&self.0, call, arguments, output).await;
    }

    async fn at_boundary(&self, boundary: &mut Boundary<'_>) {
        events::at_boundary(&self.0, boundary).await;
    }

    async fn observe(&self, event: &Event) {
        events::observe(&self.0, event).await;
    }

    async fn close(&self) {
        self.0.close().await;
    }
}
