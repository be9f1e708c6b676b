use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_builtin::{Builtin, Setup};
use pier_config::{Env, Paths, PiSettings, Secrets};
use pier_core::{
    Answer as Reply, Dialogs, Engine, Mode, ModelChoice, Plugin, Question, Session, SessionOptions, Stopper, ThreadInfo,
};
use pier_mcp::Mcp;
use pier_model::ThinkingLevel;
use pier_store::{DEFAULT_WORKSPACE, Store};
use pier_testkit::{Answer, ScriptedModel, Seen, SeenTool, Turn, Wire, cap_memory};
use serde_json::{Value, json};

/// A home folder that is also the working folder, and a model that makes the call that its prompt spells.
pub struct Rig {
    pub model: ScriptedModel,
    pub variables: Vec<(&'static str, String)>,
    pub is_tenant: bool,
    pub person: Option<Arc<Person>>,
    problems: Arc<Mutex<Vec<String>>>,
    started: Option<(Engine, Arc<dyn Plugin>)>,
    threads: AtomicU32,
    home: tempfile::TempDir,
}

impl Rig {
    pub fn new() -> Self {
        cap_memory();
        let (model, home) = (ScriptedModel::start(obey), tempfile::tempdir().unwrap());
        std::fs::write(home.path().join("models.json"), model.models_json().to_string()).unwrap();
        let here = ["HOME", "PI_CODING_AGENT_DIR", "PI_WORKDIR", "TMPDIR"].map(|name| (name, text(home.path())));
        let others = [("PATH", "/usr/bin:/bin".into()), ("PI_MCP_TIMEOUT", "59".into())];
        Self {
            model,
            variables: here.into_iter().chain(others).collect(),
            is_tenant: false,
            person: None,
            problems: Arc::default(),
            started: None,
            threads: 0.into(),
            home,
        }
    }

    pub async fn with(servers: Value) -> Self {
        Self::new().serving(servers).await
    }

    pub fn setting(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub async fn serving(mut self, servers: Value) -> Self {
        std::fs::write(self.path(".mcp.json"), json!({ "mcpServers": servers }).to_string()).unwrap();
        self.start().await.unwrap();
        self
    }

    pub async fn start(&mut self) -> Result<(), String> {
        self.stop();
        let env = Arc::new(Env::from_iter(self.variables.clone()));
        let (paths, secrets) = (Paths::from_env(&env).unwrap(), Secrets::from_env(&env));
        let store = Store::open(&paths.data).unwrap();
        let engine = Engine::load(store, &paths, &env, &secrets, &PiSettings::default()).unwrap();
        let (told, withdrawn) = (self.problems.clone(), self.problems.clone());
        let setup = Setup {
            is_tenant: self.is_tenant,
            problem: Arc::new(move |problem| told.lock().push(problem)),
            solved: Arc::new(move |solved| withdrawn.lock().retain(|problem| problem != solved)),
            ..Setup::of_owner(env, paths, engine.clone())
        };
        self.started = Some((engine, Mcp.start(setup).await.map_err(|error| error.message)?));
        Ok(())
    }

    pub fn stop(&mut self) {
        self.started = None;
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    /// Sorted.
    pub fn problems(&self) -> Vec<String> {
        let mut problems = self.problems.lock().clone();
        problems.sort();
        problems
    }

    /// How often the awkward server was sent this method, or a call of this tool.
    pub fn count(&self, noted: &str) -> usize {
        let log = std::fs::read_to_string(self.path("calls.log")).unwrap_or_default();
        log.lines().filter(|line| *line == noted).count()
    }

    /// What the model reads of a call of `mcp__<tool>`, in a new thread.
    pub async fn call(&self, tool: &str, arguments: Value) -> String {
        self.run(json!([format!("mcp__{tool}"), arguments]), &Stopper::default()).await
    }

    /// What the model is offered now.
    pub async fn tools(&self) -> Vec<SeenTool> {
        self.run(json!([]), &Stopper::default()).await;
        self.last_request().tools
    }

    pub async fn names(&self) -> Vec<String> {
        self.tools().await.into_iter().map(|tool| tool.name).collect()
    }

    pub fn last_request(&self) -> Seen {
        self.model.requests().pop().unwrap()
    }

    pub async fn run(&self, prompt: Value, stopper: &Stopper) -> String {
        let (engine, plugin) = self.started.as_ref().unwrap();
        let options = SessionOptions {
            thread: ThreadInfo {
                workspace: DEFAULT_WORKSPACE.into(),
                name: self.threads.fetch_add(1, Ordering::Relaxed).to_string(),
                cwd: self.home.path().into(),
                mode: Mode::Print,
                flags: Default::default(),
            },
            plugins: vec![plugin.clone()],
            model: ModelChoice::Named(Wire::Anthropic.model()),
            thinking: ThinkingLevel::Off,
            context_files: Vec::new(),
            dialogs: self.person.clone().map(|person| person as Arc<dyn Dialogs>),
            listener: Arc::new(|_| {}),
        };
        let session = Session::open(engine, options).await.unwrap();
        let run = session.submit(&prompt.to_string(), None, String::new()).await.unwrap();
        let report = session.execute(&run, stopper).await.unwrap();
        assert_eq!(self.model.rejections(), [""; 0], "the provider refused a request");
        report.text
    }

    /// The awkward server over HTTP.
    pub fn listen(&self, variables: &[(&str, &str)]) -> Listening {
        let mut command = Command::new(installed("node"));
        command.args([&fixture("awkward.ts"), "http"]).current_dir(self.home.path()).envs(variables.iter().copied());
        Listening::start(&mut command)
    }
}

fn obey(request: &Seen) -> Answer {
    let Turn::User(prompt) = &request.turns[0] else { panic!("no prompt") };
    let call: Value = serde_json::from_str(prompt).unwrap();
    match (request.latest_results().pop(), call[0].as_str()) {
        (None, Some(tool)) => Answer::call(tool, call[1].clone()),
        (result, _) => Answer::text(result.filter(|result| !result.is_empty()).unwrap_or("nothing")),
    }
}

/// Answers each question by a rule.
pub struct Person {
    rule: fn(&Question) -> Option<Reply>,
    pub asked: Mutex<Vec<Question>>,
}

impl Person {
    pub fn new(rule: fn(&Question) -> Option<Reply>) -> Option<Arc<Self>> {
        Some(Arc::new(Self { rule, asked: Mutex::default() }))
    }
}

#[async_trait]
impl Dialogs for Person {
    async fn ask(&self, question: Question) -> Option<Reply> {
        self.asked.lock().push(question.clone());
        (self.rule)(&question)
    }

    fn notify(&self, _text: &str, _level: &str) {}
}

/// An HTTP server that prints its port.
pub struct Listening {
    process: Child,
    pub port: String,
}

impl Listening {
    pub fn everything(port: &str) -> Self {
        let mut command = Command::new(installed("node"));
        command.args(["--import", &fixture("loopback.ts"), &installed("mcp-server-everything"), "streamableHttp"]);
        Self::start(command.env("PORT", port))
    }

    fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { process, port }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

pub fn awkward(env: Value) -> Value {
    json!({ "command": installed("node"), "args": [fixture("awkward.ts")], "env": env })
}

pub fn everything() -> Value {
    json!({ "command": installed("node"), "args": [installed("mcp-server-everything")] })
}

/// A program from the pinned npm packages.
pub fn installed(name: &str) -> String {
    text(&Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).unwrap().join("node_modules/.bin").join(name))
}

pub fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

fn text(path: &Path) -> String {
    path.to_str().unwrap().into()
}
