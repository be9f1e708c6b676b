use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pier_config::{Env, Secrets};
use pier_core::{Instance, Plugin, ToolInvocation, ToolOutput, Veto};
use pier_extensions::{ExtensionOptions, Extensions};
use pier_model::{Part, ToolCall};
use pier_sandbox::JsEngine;
use rustix::process::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::host::TestHost;

pub const ENGINES: [JsEngine; 2] = [JsEngine::Embedded, JsEngine::Node];
pub const SECRET: &str = "sk-very-secret-value";

/// Put before every snippet, on its first line. `tool(name, run)` registers a tool whose result is JSON in `details`.
const PRELUDE: &str = "export default async (pi: any) => { \
    const tool = (name, run, more) => pi.registerTool({ name, parameters: { type: 'object' }, ...more, \
    execute: async (_, input, signal, onUpdate, ctx) => ({ details: await run({ input, signal, onUpdate, ctx }) }) }); ";

pub fn guest_executable() -> PathBuf {
    let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples/guest");
    assert!(path.exists(), "select tests by name: with --test, Cargo does not build {}", path.display());
    path
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// A folder of extensions.
pub struct Project {
    pub root: PathBuf,
    pub paths: Vec<PathBuf>,
    pub optional: Vec<PathBuf>,
    pub tool_timeout: Duration,
    pub variables: Vec<(&'static str, String)>,
    /// `PIER_TEST_ENGINE` sets it for the tests that do not.
    engine: JsEngine,
    /// Where Node is looked for.
    search_path: String,
    folder: Arc<TempDir>,
}

impl Project {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        Self {
            root,
            paths: Vec::new(),
            optional: Vec::new(),
            variables: Vec::new(),
            tool_timeout: Duration::from_secs(60),
            engine: std::env::var("PIER_TEST_ENGINE").map_or(JsEngine::Auto, |name| name.parse().unwrap()),
            search_path: std::env::var("PATH").unwrap(),
            folder: folder.into(),
        }
    }

    /// Extensions named `a.ts`, `b.ts` and so on, each with a snippet as the body of its factory.
    pub fn of(snippets: &[&str]) -> Self {
        snippets.iter().zip('a'..).fold(Self::new(), |project, (snippet, name)| {
            project.extension(&format!("{name}.ts"), &format!("{PRELUDE}{snippet}\n}}"))
        })
    }

    pub fn file(self, name: &str, source: &str) -> Self {
        let path = self.root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, source).unwrap();
        self
    }

    pub fn extension(self, name: &str, source: &str) -> Self {
        self.file(name, source).load(name)
    }

    pub fn load(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(self.root.join(path));
        self
    }

    pub fn optional(mut self, names: &[&str]) -> Self {
        self.optional.extend(names.iter().map(|name| self.root.join(name)));
        self
    }

    pub fn on(self, engine: JsEngine) -> Self {
        Self { engine, ..self }
    }

    pub fn search_path(self, folder: &str) -> Self {
        Self { search_path: self.root.join(folder).display().to_string(), ..self }
    }

    pub fn time_limit(self, seconds: f64) -> Self {
        Self { tool_timeout: Duration::from_secs_f64(seconds), ..self }
    }

    pub fn start(&self) -> Extensions {
        let usual = [("GREETING", "hello"), ("TEST_API_KEY", SECRET), ("PATH", &self.search_path)];
        let env = Env::from_iter(usual.into_iter().chain(self.variables.iter().map(|(name, value)| (*name, &**value))));
        // The shell notes the guest's process id, then becomes the guest.
        let arguments = [OsString::from("-c"), "echo $$ > guest.pid; exec \"$0\"".into(), guest_executable().into()];
        let options = ExtensionOptions {
            paths: self.paths.clone(),
            guest_command: ("/bin/sh".into(), arguments.into()),
            cwd: self.root.clone(),
            trust: Default::default(),
            engine: self.engine,
            home: self.root.clone(),
            sessions_dir: None,
            private: Vec::new(),
            shell: pier_sandbox::ShellMode::Open,
            cache_dir: self.root.join("cache"),
            secrets: Secrets::from_env(&env),
            env: env.into(),
            tool_timeout: self.tool_timeout,
            services: Default::default(),
            optional: self.optional.clone(),
        };
        Extensions::start(options).unwrap()
    }

    pub async fn try_attach(&self, extensions: &Extensions) -> Result<Thread, String> {
        self.try_attach_to(extensions, self.host()).await
    }

    pub fn host(&self) -> Arc<TestHost> {
        Arc::new(TestHost::new(&self.root))
    }

    pub async fn try_attach_to(&self, extensions: &Extensions, host: Arc<TestHost>) -> Result<Thread, String> {
        let prefix = format!("{}/", self.root.display());
        match extensions.attach(host.clone()).await {
            Ok(instance) => Ok(Thread { instance, host, prefix, _folder: self.folder.clone() }),
            Err(error) => Err(error.message.replace(&prefix, "")),
        }
    }

    pub async fn attach(&self) -> Thread {
        self.try_attach(&self.start()).await.unwrap()
    }

    /// Messages here and below have the project's folder taken out.
    pub async fn load_error(&self) -> String {
        self.try_attach(&self.start()).await.err().unwrap()
    }

    pub fn guest_pid(&self) -> Pid {
        Pid::from_raw(std::fs::read_to_string(self.root.join("guest.pid")).unwrap().trim().parse().unwrap()).unwrap()
    }
}

pub struct Thread {
    pub instance: Arc<dyn Instance>,
    pub host: Arc<TestHost>,
    prefix: String,
    _folder: Arc<TempDir>,
}

impl Thread {
    pub fn tool_names(&self) -> Vec<String> {
        self.instance.tools().iter().map(|spec| spec.tool.name.clone()).collect()
    }

    pub async fn run(&self, name: &str, arguments: Value) -> ToolOutput {
        self.instance.run_tool(invocation(name, arguments)).await
    }

    /// The details of a call that succeeds.
    pub async fn value(&self, name: &str) -> Value {
        let output = self.run(name, json!({})).await;
        assert!(!output.is_error, "{output:?}");
        output.details.unwrap_or_default()
    }

    pub async fn error(&self, name: &str) -> String {
        self.error_of(&self.run(name, json!({})).await)
    }

    pub fn error_of(&self, output: &ToolOutput) -> String {
        assert!(output.is_error, "{output:?}");
        Part::join_text(&output.content).replace(&self.prefix, "")
    }

    /// Why the `tool_call` handlers block a call, if they do.
    pub async fn veto(&self, name: &str, mut arguments: Value) -> Option<String> {
        let Veto { reason, .. } =
            self.instance.before_tool(pier_core::CallRef { call: &call(name), parent: None }, &mut arguments).await?;
        Some(reason.unwrap_or_default().replace(&self.prefix, ""))
    }

    /// Takes the problems so far, each as `file event: error`.
    pub fn problems(&self) -> Vec<String> {
        let problems = std::mem::take(&mut *self.host.problems.lock());
        let lines = problems.iter().map(|problem| format!("{} {}: {}", problem.plugin, problem.event, problem.error));
        lines.map(|line| line.replace(&self.prefix, "")).collect()
    }
}

pub fn invocation(name: &str, arguments: Value) -> ToolInvocation {
    ToolInvocation {
        key: None,
        id: "c1".into(),
        name: name.into(),
        arguments,
        cancel: Default::default(),
        progress: Arc::new(drop),
    }
}

pub fn call(name: &str) -> ToolCall {
    ToolCall { id: "c1".into(), name: name.into(), ..ToolCall::default() }
}

pub async fn eventually(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), wait).await.unwrap();
}
