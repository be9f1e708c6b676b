//! Runs through the API, with a worker in this process and a model that does as its prompt says.

mod api;
mod events;
mod guards;
mod helpers;
mod notices;
mod operations;
mod reminders;

use std::sync::Arc;
use std::time::Duration;

use pier_testkit::{Answer, ScriptedModel, Seen, Turn, Wire, until};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::harness::{Caller, Deployment, OWNER_TOKEN};

const RUNS: &str = "/api/v1/runs";
const DEFAULT: &str = "/api/admin/workspaces/00000000-0000-4000-8000-000000000001";
/// A prompt whose tool call lasts until [`Rig::open_gate`].
const GATED: &str = "$ touch waiting; until [ -e gate ]; do sleep 0.01; done; echo through";

struct Rig {
    pier: Deployment,
    owner: Caller,
    model: Arc<ScriptedModel>,
}

struct Working(oneshot::Sender<()>, JoinHandle<()>);

/// `hang` is answered in part, `$ COMMAND` with a call of `bash` and then its output, and anything else with itself.
/// A line that ends in [`calls`] gets those calls.
fn obey(request: &Seen) -> Answer {
    match request.turns.last().unwrap() {
        Turn::User(text) => match text.lines().last().unwrap() {
            "hang" => Answer::text("so far so good").hang(),
            line if let Some(command) = line.strip_prefix("$ ") => Answer::call("bash", json!({ "command": command })),
            line if let Some((_, list)) = line.split_once("calls ") => {
                let list: Vec<(String, Value)> = serde_json::from_str(list).unwrap();
                list.into_iter().fold(Answer::default(), |answer, (tool, arguments)| answer.and_call(&tool, arguments))
            }
            line => Answer::text(format!("you said {line}")),
        },
        Turn::ToolResult { text, .. } => Answer::text(format!("it gave {}", text.trim())),
        Turn::Assistant { .. } => Answer::error(400, "nothing to answer"),
    }
}

/// A prompt that has the tool called with each of these, in one reply.
fn calls(tool: &str, arguments: impl IntoIterator<Item = Value>) -> String {
    format!("calls {}", arguments.into_iter().map(|arguments| json!([tool, arguments])).collect::<Value>())
}

fn path_of(run: &Value) -> String {
    format!("{RUNS}/{}", run["id"].as_str().unwrap())
}

impl Rig {
    /// Without a worker.
    async fn idle(variables: &[(&str, &str)]) -> Self {
        let (home, model) = (tempfile::tempdir().unwrap(), ScriptedModel::start(obey));
        std::fs::create_dir_all(home.path().join(".pi/agent")).unwrap();
        std::fs::write(home.path().join(".pi/agent/models.json"), model.models_json().to_string()).unwrap();
        Self::of(Arc::new(home), Arc::new(model), variables).await
    }

    async fn start() -> (Self, Working) {
        let rig = Self::idle(&[]).await;
        let working = rig.work(Duration::ZERO);
        (rig, working)
    }

    /// On the same database, and without a worker.
    async fn another_process(&self) -> Self {
        Self::of(self.pier.home.clone(), self.model.clone(), &[]).await
    }

    async fn of(home: Arc<tempfile::TempDir>, model: Arc<ScriptedModel>, variables: &[(&str, &str)]) -> Self {
        let name = Wire::Anthropic.model();
        let own = [("PI_MODEL", name.as_str()), ("PIER_SHELL", "open"), ("PATH", "/usr/bin:/bin")];
        let pier = Deployment::in_home(home, &[&own, variables].concat()).await;
        Self { owner: pier.bearing(OWNER_TOKEN), pier, model }
    }

    fn work(&self, grace: Duration) -> Working {
        let (service, (stop, stopped)) = (self.pier.service.clone(), oneshot::channel());
        Working(stop, tokio::spawn(async move { service.work(async { stopped.await.unwrap_or(()) }, grace).await }))
    }

    /// A workspace with the scripted model and a key of its own.
    async fn tenant(&self, operator: &Caller, name: &str) -> String {
        let (team, provider) = (operator.workspace(name).await, Wire::Anthropic.provider());
        let mut config = self.model.models_json()["providers"][provider].take();
        config.as_object_mut().unwrap().remove("apiKey");
        let settings = json!({ "model": Wire::Anthropic.model(), "providers": { provider: config } });
        operator.put(&format!("{team}/model"), json!({ "revision": 0, "value": settings })).await.ok();
        operator.put(&format!("{team}/keys/{provider}"), json!({ "key": format!("key-of-{name}-0123") })).await.ok();
        team
    }

    async fn until_requests(&self, count: usize) {
        until(async || self.model.requests().len() >= count).await;
    }

    async fn until_at_gate(&self) {
        until(async || self.pier.home.path().join("waiting").exists()).await;
    }

    fn open_gate(&self) {
        std::fs::write(self.pier.home.path().join("gate"), "").unwrap();
    }
}

impl Working {
    async fn stop(self) {
        drop(self.0);
        self.1.await.unwrap();
    }
}

impl Caller {
    async fn ask(&self, prompt: &str) -> Value {
        self.post(RUNS, json!({ "prompt": prompt, "wait": true })).await.ok()
    }

    async fn ask_in(&self, thread: &str, prompt: &str) -> Value {
        self.post(RUNS, json!({ "prompt": prompt, "thread": thread, "wait": true })).await.ok()
    }

    /// Returns the run's path.
    async fn begin(&self, thread: &str, prompt: &str) -> String {
        format!("{RUNS}/{}", self.post(RUNS, json!({ "prompt": prompt, "thread": thread })).await.id())
    }

    /// Oldest first.
    async fn all_runs(&self) -> Vec<Value> {
        self.get(RUNS).await.ok()["items"].as_array().unwrap().iter().rev().cloned().collect()
    }

    async fn ended(&self, run: &str) -> Value {
        self.get(&format!("{run}?wait=true")).await.ok()
    }

    async fn set(&self, workspace: &str, value: Value) {
        let path = format!("{workspace}/settings");
        let revision = self.get(&path).await.ok()["revision"].take();
        self.put(&path, json!({ "revision": revision, "value": value })).await.ok();
    }
}

/// A run's state, and its fault code or else its answer.
fn outcome(run: &Value) -> (&str, &str) {
    (run["state"].as_str().unwrap(), run["error"]["code"].as_str().or(run["text"].as_str()).unwrap())
}
