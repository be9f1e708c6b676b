use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use pier_agent::{Agent, Credentials, Execution, Extension, JsEngine, LockedLogins, LoginStore};
use pier_extensions::{Call, Caller, Request, Response};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Bridge;
use crate::wire::{Failure, Target, next};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Definition {
    model: String,
    system_prompt: String,
    credentials: KeySource,
    extensions: Vec<Source>,
    core_tools: bool,
    max_repairs: u32,
    max_retries: Option<u32>,
    env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum KeySource {
    Env,
    Local,
    AgentDir { path: PathBuf },
    ApiKeys { keys: BTreeMap<String, String> },
    Shared,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Source {
    Inline(String),
    File { path: PathBuf, execution: Execution, allow: Vec<String>, engine: JsEngine },
}

/// An agent that is defined again takes the place of the old one, whose runs go on.
pub fn define(bridge: &Bridge, request: &Request) -> Result<Response, String> {
    let (id, definition): (u64, Definition) = request.parse()?;
    let agent = build(definition, &Target { caller: Caller::of(request), id });
    bridge.agents.lock().insert(id, agent);
    Response::now(())
}

fn build(definition: Definition, target: &Target) -> Result<Agent, Failure> {
    let Definition { model, system_prompt, credentials, extensions, core_tools, max_repairs, max_retries, env } =
        definition;
    let credentials = match credentials {
        KeySource::Env => Credentials::Environment,
        KeySource::Local => Credentials::Local,
        KeySource::AgentDir { path } => Credentials::AgentDir(path),
        KeySource::ApiKeys { keys } => Credentials::ApiKeys(keys),
        KeySource::Shared => Credentials::Shared(Arc::new(CallersLogins(target.clone()))),
    };
    let mut agent = Agent::builder(model)
        .system_prompt(system_prompt)
        .credentials(credentials)
        .max_repairs(max_repairs)
        .allow_truncation()
        .executable(std::env::current_exe().map_err(Failure::invalid)?)
        .env(env);
    if !core_tools {
        agent = agent.without_core_tools();
    }
    if let Some(retries) = max_retries {
        agent = agent.max_retries(retries);
    }
    for source in extensions {
        agent = agent.extension(match source {
            Source::Inline(name) => Extension::in_caller(target.caller.clone(), &name),
            Source::File { path, execution, allow, engine } => {
                allow.into_iter().fold(Extension::new(path).execution(execution).engine(engine), Extension::allow)
            }
        });
    }
    Ok(agent.build()?)
}

/// The caller holds its store's lock for as long as the call `lockLogins` is open.
struct CallersLogins(Target);

struct Locked {
    target: Target,
    holding: Call,
    lock: u64,
    entries: Map<String, Value>,
}

#[async_trait]
impl LoginStore for CallersLogins {
    async fn lock(&self) -> Result<Box<dyn LockedLogins>, String> {
        let mut holding = self.0.start("lockLogins", ())?;
        let (lock, entries) = next(&mut holding).await?;
        Ok(Box::new(Locked { target: self.0.clone(), holding, lock, entries }))
    }
}

#[async_trait]
impl LockedLogins for Locked {
    fn entries(&mut self) -> &mut Map<String, Value> {
        &mut self.entries
    }

    async fn save(self: Box<Self>) -> Result<(), String> {
        let Self { target, mut holding, lock, entries } = *self;
        target.invoke::<()>("saveLogins", (lock, entries)).await?;
        next(&mut holding).await
    }
}
