use std::sync::Arc;
use std::time::Duration;

use pier_config::{Env, Paths};
use pier_service::actions::ActionKind;
use pier_service::{Config, Service, WeakService};
use pier_store::{DEFAULT_WORKSPACE, Store};
use pier_testkit::{Answer, Postgres, ScriptedModel, Seen, Turn, Wire, until};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::harness::{Caller, Deployment, OWNER_TOKEN, Reply, config};

/// The default workspace of a deployment, with a scripted model.
pub struct Team {
    pub model: ScriptedModel,
    pub base: String,
    env: Arc<Env>,
    /// Only lends its client.
    client: Deployment,
    postgres: Option<Postgres>,
    _home: TempDir,
}

/// An API and a worker, with a runtime of their own. Dropping it stops every task where it stands.
pub struct Process {
    runtime: Option<Runtime>,
    url: String,
    service: WeakService,
}

impl Team {
    pub async fn new(model: ScriptedModel) -> Self {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("models.json"), model.models_json().to_string()).unwrap();
        let (folder, name) = (home.path().to_str().unwrap(), Wire::Anthropic.model());
        let folders = ["HOME", "PI_WORKDIR", "PI_CODING_AGENT_DIR"].map(|variable| (variable, folder));
        let others = [("PIER_API_TOKEN", OWNER_TOKEN), ("PI_MODEL", name.as_str()), ("PATH", "/usr/bin:/bin")];
        let env = Arc::new(folders.into_iter().chain(others).collect());
        let base = format!("/api/admin/workspaces/{DEFAULT_WORKSPACE}");
        Self { model, base, env, client: Deployment::start().await, postgres: None, _home: home }
    }

    pub fn on_postgres(self) -> Self {
        Self { postgres: Some(Postgres::start().unwrap()), ..self }
    }

    pub fn with_plugins(self, list: &str) -> Self {
        Self { env: Arc::new(self.env.iter().chain([("PI_PLUGINS", list)]).collect()), ..self }
    }

    pub async fn start(&self) -> Process {
        self.start_with(None).await
    }

    pub async fn start_with(&self, kind: Option<Arc<dyn ActionKind>>) -> Process {
        self.start_after(|service| kind.into_iter().for_each(|kind| service.actions().register(kind))).await
    }

    pub async fn start_after(&self, register: impl FnOnce(&Service) + Send + 'static) -> Process {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (config, database) = (config(self.env.clone()), self.postgres.as_ref().map(Postgres::url));
        let started = runtime.spawn(async move {
            let config = match database {
                Some(url) => Config { store: Store::connect(&url, Duration::from_secs(20)).await.unwrap(), ..config },
                None => config,
            };
            let service = Service::open(config).await.unwrap();
            register(&service);
            let weak = WeakService::of(&service);
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            tokio::spawn(axum::serve(listener, pier_server::app(service.clone())).into_future());
            tokio::spawn(async move { service.work(std::future::pending(), Duration::ZERO).await });
            (url, weak)
        });
        let (url, service) = started.await.unwrap();
        Process { url, service, runtime: Some(runtime) }
    }

    pub fn owner(&self, process: &Process) -> Caller {
        process.called_by(&self.client.bearing(OWNER_TOKEN))
    }

    /// A new member, and the path of their routes.
    pub async fn member(&self, process: &Process, role: &str) -> (Caller, String) {
        let (caller, id) = self.client.member(&self.owner(process), &self.base, role).await;
        (process.called_by(&caller), format!("{}/members/{id}", self.base))
    }

    pub async fn configure(&self, process: &Process, value: Value) {
        let (owner, path) = (self.owner(process), format!("{}/settings", self.base));
        let revision = owner.get(&path).await.ok()["revision"].clone();
        owner.put(&path, json!({ "revision": revision, "value": value })).await.ok();
    }

    pub async fn set_skill_state(&self, process: &Process, slug: &str, state: &str) -> Reply {
        let (owner, path) = (self.owner(process), format!("{}/skills/{slug}", self.base));
        let revision = owner.get(&path).await.ok()["revision"].clone();
        owner.put(&format!("{path}/state"), json!({ "revision": revision, "state": state })).await
    }

    pub async fn until_requests(&self, count: usize) {
        until(async || self.model.requests().len() >= count).await;
    }

    /// The results that SQLite holds for a run's open calls.
    pub fn ledger(&self, run: &str) -> String {
        let database =
            rusqlite::Connection::open(Paths::from_env(&self.env).unwrap().data.join("pier.sqlite")).unwrap();
        let sql = "SELECT COALESCE(GROUP_CONCAT(result), '') FROM tool_calls WHERE run_id = ?1";
        database.query_row(sql, [run], |row| row.get(0)).unwrap()
    }

    pub fn last_request(&self) -> Seen {
        self.model.requests().pop().unwrap()
    }
}

impl Process {
    pub fn service(&self) -> Service {
        self.service.upgrade().unwrap()
    }

    pub fn called_by(&self, caller: &Caller) -> Caller {
        let mut caller = caller.clone();
        caller.url = self.url.clone();
        caller
    }

    /// Returns once nothing of it runs.
    pub async fn kill(mut self) {
        let runtime = self.runtime.take();
        tokio::task::spawn_blocking(move || drop(runtime)).await.unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// It makes the calls that a prompt lists as `[[name, arguments], …]`, and answers with their results, a line each.
pub fn obedient_model() -> ScriptedModel {
    ScriptedModel::start(|seen| {
        let calls = seen.turns.iter().rev().find_map(|turn| match turn {
            Turn::User(text) => text.lines().find_map(|line| serde_json::from_str::<Vec<(String, Value)>>(line).ok()),
            _ => None,
        });
        match (seen.turns.last(), calls.as_deref()) {
            (Some(Turn::User(_)), Some([(name, arguments), rest @ ..])) => {
                let first = Answer::call(name, arguments.clone());
                rest.iter().fold(first, |answer, (name, arguments)| answer.and_call(name, arguments.clone()))
            }
            (Some(Turn::User(_)), _) => Answer::text("Hello"),
            _ => Answer::text(seen.latest_results().join("\n")),
        }
    })
}

/// Returns the run's id.
pub async fn begin(caller: &Caller, thread: &str, calls: Value) -> String {
    caller.post("/api/v1/runs", json!({ "prompt": calls.to_string(), "thread": thread })).await.id()
}

pub async fn ended(caller: &Caller, run: &str) -> Value {
    let path = format!("/api/v1/runs/{run}?wait=true");
    tokio::time::timeout(Duration::from_secs(60), caller.get(&path)).await.unwrap().ok()
}

pub async fn run(caller: &Caller, thread: &str, calls: Value) -> Value {
    ended(caller, &begin(caller, thread, calls).await).await
}

/// The result of one call, as the model read it.
pub async fn call(caller: &Caller, thread: &str, tool: &str, arguments: Value) -> String {
    let run = run(caller, thread, json!([[tool, arguments]])).await;
    assert_eq!(run["state"], "completed", "{run}");
    run["text"].as_str().unwrap().to_owned()
}
