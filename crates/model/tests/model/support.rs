use std::path::{Path, PathBuf};
use std::sync::Arc;

use pier_config::{ConfigError, Env, Paths, Secrets};
use pier_model::{
    AssistantMessage, Client, Message, ModelError, Registry, Request, StreamEvent, ThinkingLevel, Tool, ToolCall,
};
use pier_testkit::{Answer, ScriptedModel, Seen, Wire};
use serde_json::{Value, json};
use tempfile::TempDir;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A home folder with Pi's files in it, and an environment.
pub struct Home {
    pub folder: TempDir,
    pub secrets: Secrets,
    variables: Vec<(String, String)>,
}

impl Home {
    pub fn new() -> Self {
        let home = Self { folder: TempDir::new().unwrap(), secrets: Secrets::default(), variables: Vec::new() };
        let path = home.folder.path().to_str().unwrap().to_owned();
        home.variable("HOME", &path).variable("PI_CODING_AGENT_DIR", &path)
    }

    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn file(self, name: &str, content: impl ToString) -> Self {
        std::fs::write(self.folder.path().join(name), content.to_string()).unwrap();
        self
    }

    pub fn providers(self, providers: Value) -> Self {
        self.file("models.json", json!({ "providers": providers }))
    }

    pub fn try_load(&self) -> Result<Registry, ConfigError> {
        let env: Env = self.variables.iter().cloned().collect();
        Registry::load(&Paths::from_env(&env).unwrap(), Arc::new(env), self.secrets.clone())
    }

    pub fn load(&self) -> Registry {
        self.try_load().unwrap()
    }

    /// A client from a newly loaded registry, as after a restart.
    pub async fn client(&self, model: &str) -> Client {
        let registry = self.load();
        registry.client(registry.find(model).unwrap()).await.unwrap()
    }
}

pub async fn client(server: &ScriptedModel, wire: Wire) -> Client {
    client_with(server, wire, json!({})).await
}

/// A client for the scripted model, with `changes` as its `modelOverrides` entry.
pub async fn client_with(server: &ScriptedModel, wire: Wire, changes: Value) -> Client {
    let mut models = server.models_json();
    models["providers"][wire.provider()]["modelOverrides"] = json!({ "scripted": changes });
    Home::new().file("models.json", models).client(&wire.model()).await
}

pub fn request(messages: &[Arc<Message>]) -> Request<'_> {
    let (thinking, session_id) = (ThinkingLevel::Medium, Some("thread-1"));
    Request { system: "Be brief.", messages, tools: &[], thinking, max_tokens: 20_000, session_id }
}

pub async fn stream(client: &Client, request: Request<'_>) -> Result<(AssistantMessage, Vec<StreamEvent>), ModelError> {
    let mut reply = client.send(request).await?;
    let mut events = Vec::new();
    while let Some(event) = reply.next().await? {
        events.push(event);
    }
    Ok((reply.message().clone(), events))
}

pub async fn ask(client: &Client, messages: &[Arc<Message>]) -> AssistantMessage {
    stream(client, request(messages)).await.unwrap().0
}

/// What a client on `wire` makes of one answer.
pub async fn receive(wire: Wire, answer: Answer) -> Result<AssistantMessage, ModelError> {
    let server = ScriptedModel::sequence(vec![answer]);
    Ok(stream(&client(&server, wire).await, request(&[user("Hi")])).await?.0)
}

/// What the stand-in makes of one request.
pub async fn sent(wire: Wire, changes: Value, request: Request<'_>) -> Seen {
    let server = ScriptedModel::sequence(vec![Answer::text("Done.")]);
    stream(&client_with(&server, wire, changes).await, request).await.unwrap();
    server.requests().remove(0)
}

pub fn message(json: Value) -> Arc<Message> {
    serde_json::from_value(json).unwrap()
}

pub fn user(text: &str) -> Arc<Message> {
    Arc::new(Message::user(text))
}

/// A reply from a model that no test talks to.
pub fn foreign(content: Value) -> Arc<Message> {
    message(json!({ "role": "assistant", "content": content, "provider": "elsewhere", "stopReason": "stop" }))
}

pub fn call(id: &str, name: &str) -> Value {
    json!({ "type": "toolCall", "id": id, "name": name, "arguments": {} })
}

pub fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn image(data: &str) -> Value {
    json!({ "type": "image", "data": data, "mimeType": "image/png" })
}

pub fn result(id: &str, said: &str) -> Arc<Message> {
    result_of(id, json!([text(said)]), false)
}

pub fn result_of(id: &str, content: Value, is_error: bool) -> Arc<Message> {
    message(
        json!({ "role": "toolResult", "toolCallId": id, "toolName": "read", "content": content, "isError": is_error }),
    )
}

/// Adds a reply to a thread as storage would return it, and a result for each of its calls.
pub fn record(thread: &mut Vec<Arc<Message>>, reply: &AssistantMessage) {
    thread.push(message(json!(Message::Assistant(reply.clone()))));
    thread.extend(reply.tool_calls().map(|call| result(&call.id, &format!("ran {}", json!(call.arguments)))));
}

pub fn tool(name: &str, parameters: Value) -> Arc<Tool> {
    Arc::new(Tool { name: name.into(), description: "A tool.".into(), parameters })
}

/// Each call's name and arguments.
pub fn calls(reply: &AssistantMessage) -> Value {
    reply.tool_calls().map(|ToolCall { name, arguments, .. }| json!([name, arguments])).collect()
}
