use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::{Env, Paths, PiSettings, Secrets};
use pier_core::{
    Engine, FaultCode, Instance, Mode, ModelChoice, Plugin, Policy, RunReport, Session, SessionOptions, Stopper,
    ThreadInfo,
};
use pier_model::ThinkingLevel;
use pier_store::{DEFAULT_WORKSPACE, Store};
use pier_testkit::{Answer, ScriptedModel, Seen, Turn, Wire, until};
use serde_json::{Value, json};

use crate::toolbox::{Shared, Toolbox};

/// One data folder and one thread. Each `open` stands for a new process.
pub struct Rig {
    pub model: ScriptedModel,
    pub tools: Arc<Toolbox>,
    pub hooks: Vec<Arc<dyn Instance>>,
    pub policy: Policy,
    pub wire: Wire,
    events: Arc<Mutex<Vec<Value>>>,
    home: tempfile::TempDir,
}

impl Rig {
    pub fn new(answers: impl Into<Vec<Answer>>) -> Self {
        Self::with_model(ScriptedModel::sequence(answers.into()))
    }

    pub fn with_model(model: ScriptedModel) -> Self {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("models.json"), model.models_json().to_string()).unwrap();
        let mut policy = Policy::new(&Env::default(), &PiSettings::default()).unwrap();
        policy.retry.base_delay_ms = 1;
        Self {
            model,
            tools: Toolbox::new(),
            hooks: Vec::new(),
            policy,
            wire: Wire::Anthropic,
            events: Arc::default(),
            home,
        }
    }

    pub async fn open(&self) -> Session {
        let (engine, options) = self.parts();
        Session::open(&engine, options).await.unwrap()
    }

    pub fn parts(&self) -> (Engine, SessionOptions) {
        let home = self.home.path().to_str().unwrap();
        let env = Arc::new(Env::from_iter([("HOME", home), ("PI_CODING_AGENT_DIR", home)]));
        let (paths, secrets) = (Paths::from_env(&env).unwrap(), Secrets::default());
        let store = Store::open(&paths.data).unwrap();
        let engine = Engine::load(store, &paths, &env, &secrets, &PiSettings::default()).unwrap();
        let engine = Engine { policy: self.policy, ..engine };

        let instances = std::iter::once(self.tools.clone() as Arc<dyn Instance>).chain(self.hooks.clone());
        let events = self.events.clone();
        let options = SessionOptions {
            thread: ThreadInfo {
                workspace: DEFAULT_WORKSPACE.into(),
                name: "t".into(),
                cwd: home.into(),
                mode: Mode::Print,
                flags: Default::default(),
            },
            plugins: instances.map(|instance| Arc::new(Shared(instance)) as Arc<dyn Plugin>).collect(),
            model: ModelChoice::Named(self.wire.model()),
            thinking: ThinkingLevel::Low,
            context_files: Vec::new(),
            dialogs: None,
            listener: Arc::new(move |event| events.lock().push(json!(event))),
        };
        (engine, options)
    }

    pub async fn submit(&self, prompt: &str) -> (Session, String) {
        let session = self.open().await;
        let run_id = session.submit(prompt, None, String::new()).await.unwrap();
        (session, run_id)
    }

    pub async fn ask(&self, prompt: &str) -> RunReport {
        let (session, run_id) = self.submit(prompt).await;
        session.execute(&run_id, &Stopper::default()).await.unwrap()
    }

    pub async fn resume(&self, run_id: &str) -> RunReport {
        self.open().await.execute(run_id, &Stopper::default()).await.unwrap()
    }

    /// Starts a run and drops everything at `moment`, as a crash would. Returns the run's id.
    pub async fn crash(&self, prompt: &str, moment: impl Future<Output = ()>) -> String {
        let (session, run_id) = self.submit(prompt).await;
        abandon(session, &run_id, moment).await;
        run_id
    }

    pub async fn until_requests(&self, count: usize) {
        until(async || self.model.requests().len() >= count).await;
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.events.lock().iter().filter(|event| event["type"] == kind).cloned().collect()
    }

    /// The last request's messages.
    pub fn transcript(&self) -> Vec<String> {
        transcript(self.model.requests().last().unwrap())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.model.rejections(), [""; 0], "the provider refused a request");
        }
    }
}

pub async fn abandon(session: Session, run_id: &str, moment: impl Future<Output = ()>) {
    let stopper = Stopper::default();
    tokio::select! {
        ended = session.execute(run_id, &stopper) => panic!("the run ended first: {ended:?}"),
        () = moment => {}
    }
}

/// A line for each message. An interrupted call's result is cut to its first sentence.
pub fn transcript(request: &Seen) -> Vec<String> {
    let lines = |turn: &Turn| match turn {
        Turn::User(text) => text.lines().map(|line| format!("user: {line}")).collect(),
        Turn::Assistant { text, calls } if calls.is_empty() => vec![format!("model: {text}")],
        Turn::Assistant { calls, .. } => vec![format!("calls: {}", calls.len())],
        Turn::ToolResult { text, .. } if text.starts_with("This call") => {
            vec![format!("result: {}", text.split(['.', ',', ':']).next().unwrap())]
        }
        Turn::ToolResult { text, .. } => vec![format!("result: {text}")],
    };
    request.turns.iter().flat_map(lines).collect()
}

pub fn code(report: &RunReport) -> Option<FaultCode> {
    report.error.as_ref().map(|fault| fault.code)
}

pub fn named(name: &str) -> Value {
    json!({ "name": name })
}

pub fn held(name: &str) -> Value {
    json!({ "name": name, "hold": true })
}
