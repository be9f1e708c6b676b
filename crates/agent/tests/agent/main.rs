#![allow(clippy::unwrap_used, reason = "a helper that fails fails its test")]

mod credentials;
mod durable;
mod extensions;
mod output;
mod runs;
mod sandboxes;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_agent::{Agent, AgentBuilder, Event};
use pier_testkit::{Answer, ScriptedModel, Wire, cap_memory};
use serde_json::json;
use tempfile::TempDir;

const EMBEDDER: &str = env!("CARGO_BIN_EXE_embedder");

/// A scripted model, and a home folder whose `models.json` names it.
struct Rig {
    model: ScriptedModel,
    home: TempDir,
    events: Arc<Mutex<Vec<Event>>>,
}

impl Rig {
    fn new(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self::with(ScriptedModel::sequence(answers.into_iter().collect()))
    }

    fn with(model: ScriptedModel) -> Self {
        cap_memory();
        let rig = Self { model, home: tempfile::tempdir().unwrap(), events: Arc::default() };
        rig.file(".pi/agent/models.json", &rig.model.models_json().to_string());
        rig
    }

    fn agent(&self) -> AgentBuilder {
        self.agent_of(&Wire::Completions.model(), &[])
    }

    fn agent_of(&self, model: &str, variables: &[(&str, &str)]) -> AgentBuilder {
        let (events, home) = (self.events.clone(), ("HOME", self.home.path().to_str().unwrap()));
        let agent = Agent::builder(model).env(variables.iter().copied().chain([home])).executable(EMBEDDER);
        agent.on_event(move |event| events.lock().push(event.clone()))
    }

    fn file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.home.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// The tool results in the last request.
    fn results(&self) -> Vec<String> {
        self.model.requests().last().unwrap().latest_results().into_iter().map(String::from).collect()
    }
}

fn bash(command: &str) -> Answer {
    Answer::call("bash", json!({ "command": command }))
}
