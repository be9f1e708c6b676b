//! The plugin on one thread, in a temporary folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use pier_config::{Env, Paths, Secrets};
use pier_core::{Instance, Mode, NoSession, Plugin, ThreadInfo, ToolInvocation, ToolOutput};
use pier_model::Part;
use pier_schema::Validator;
use pier_tools::{CoreTools, Shell};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

pub const KEY: &str = "sk-test-QWERTYUIOPASDFGHJKL";

pub struct Fixture {
    pub tools: Arc<dyn Instance>,
    pub plugin: CoreTools,
    pub paths: Paths,
    pub secrets: Secrets,
    _root: TempDir,
}

impl Fixture {
    pub async fn new() -> Self {
        Self::with_shell(Shell::default()).await
    }

    pub async fn with_shell(shell: Shell) -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = root.path().canonicalize().unwrap();
        let within = |name: &str| home.join(name).to_str().unwrap().to_owned();
        fs::create_dir(home.join("work")).unwrap();
        let env = Env::from_iter([
            ("HOME", home.to_str().unwrap().to_owned()),
            ("TMPDIR", within("")),
            ("PI_WORKDIR", within("work")),
            ("PI_DATA_DIR", within("data")),
            ("BASH_ENV", within(".bashrc")),
            ("SSH_CLIENT", "127.0.0.1 1 22".into()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("TEST_API_KEY", KEY.into()),
        ]);
        let paths = Paths { env_file: Some(home.join("pier.env")), ..Paths::from_env(&env).unwrap() };
        let secrets = Secrets::from_env(&env);
        let plugin = CoreTools::new(&paths, Arc::new(env), secrets.clone(), shell);
        let tools = attach(&plugin, &paths).await;
        Self { tools, plugin, paths, secrets, _root: root }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.paths.workdir.join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn get(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Prepares, validates and runs a call, as the engine does.
    pub async fn call(&self, name: &str, arguments: Value) -> ToolOutput {
        let arguments = self.tools.prepare_arguments(name, arguments).await.unwrap();
        let spec = self.tools.tools().into_iter().find(|spec| spec.tool.name == name).unwrap();
        match Validator::new(&spec.tool.parameters).unwrap().parse(name, arguments) {
            Ok(arguments) => self.tools.run_tool(invocation(name, arguments)).await,
            Err(error) => ToolOutput::error(error.to_string()),
        }
    }

    pub async fn ok(&self, name: &str, arguments: Value) -> String {
        let output = self.call(name, arguments).await;
        assert!(!output.is_error, "{}", text(&output));
        text(&output)
    }

    pub async fn error(&self, name: &str, arguments: Value) -> String {
        let output = self.call(name, arguments).await;
        assert!(output.is_error, "{}", text(&output));
        text(&output)
    }

    /// The calls of the three file tools on `path`.
    pub async fn errors_of_file_tools(&self, path: &str) -> [String; 3] {
        [
            self.error("read", json!({ "path": path })).await,
            self.error("write", json!({ "path": path, "content": "new" })).await,
            self.error("edit", edit(path, "old", "new")).await,
        ]
    }
}

pub async fn attach(plugin: &CoreTools, paths: &Paths) -> Arc<dyn Instance> {
    let thread = ThreadInfo {
        workspace: "default".into(),
        name: "test".into(),
        cwd: paths.workdir.clone(),
        mode: Mode::Print,
        flags: Default::default(),
    };
    plugin.attach(Arc::new(NoSession { thread, report: drop })).await.unwrap()
}

pub fn invocation(name: &str, arguments: Value) -> ToolInvocation {
    let (id, name) = ("call".into(), name.into());
    ToolInvocation { id, key: None, name, arguments, cancel: CancellationToken::new(), progress: Arc::new(drop) }
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] })
}

pub fn text(output: &ToolOutput) -> String {
    Part::join_text(&output.content)
}

const CHILD: &str = "PIER_TEST_CHILD";

/// What the parent passed, in a process that [`rerun`] started.
pub fn as_child() -> Option<String> {
    std::env::var(CHILD).ok()
}

/// Runs the current test again in a process of its own, after the shell line `setup`.
pub fn rerun(setup: &str, message: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &format!("{setup}\nexec \"$@\""), "sh"]).arg(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(CHILD, message);
    command
}

/// Runs `body` in a process of its own, for tests that limit or measure the whole process.
pub async fn alone(setup: &str, body: impl Future<Output = ()>) {
    if as_child().is_some() {
        return body.await;
    }
    let report = String::from_utf8(rerun(setup, "alone").output().unwrap().stdout).unwrap();
    assert!(report.contains("1 passed"), "{report}");
}
