//! The core tools: read, write, edit and bash, and grep, find and ls for extensions that turn them on.

mod bash;
mod edit;
mod error;
mod files;
mod lifeline;
mod read;
mod search;
mod specs;
mod truncation;
mod write;

use std::path::PathBuf;
use std::sync::{Arc, Once};

use async_trait::async_trait;
use pier_config::{Env, Paths, Secrets};
use pier_core::{Host, Instance, Plugin, PluginError, ToolInvocation, ToolOutput, ToolSpec};
use pier_sandbox::ShellMode;
use serde_json::{Value, from_value};

use crate::bash::Bash;
pub use crate::bash::{Enclosure, command_result};
use crate::error::ToolError;
use crate::files::{Access, FileQueue, Files};
pub use crate::lifeline::{Lifeline, Parting};
pub use crate::read::image::image_parts;

/// How `bash` runs commands.
#[derive(Clone, Default)]
pub struct Shell {
    /// Pi's `shellPath`: the program to use instead of bash.
    pub path: Option<PathBuf>,
    /// Pi's `shellCommandPrefix`: a line that runs before every command.
    pub command_prefix: Option<String>,
    pub mode: ShellMode,
}

/// The plugin. Making it touches no file and starts no process.
#[derive(Clone)]
pub struct CoreTools(Arc<Shared>);

#[derive(Clone)]
struct Shared {
    specs: Vec<Arc<ToolSpec>>,
    paths: Paths,
    secrets: Secrets,
    bash: Bash,
}

impl CoreTools {
    pub fn new(paths: &Paths, env: Arc<Env>, secrets: Secrets, shell: Shell) -> Self {
        let (private, notice) = (paths.private(), Arc::new(Once::new()));
        let bash = Bash { shell, env, secrets: secrets.clone(), private, notice, enclosure: None };
        Self(Arc::new(Shared { specs: specs::all(), paths: paths.clone(), secrets, bash }))
    }

    /// The same tools, held to `enclosure`.
    pub fn enclosed(&self, enclosure: Arc<Enclosure>) -> Self {
        let mut shared = Shared::clone(&self.0);
        shared.bash.enclosure = Some(enclosure);
        Self(Arc::new(shared))
    }
}

#[async_trait]
impl Plugin for CoreTools {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        let files = FileQueue::new(Files::new(&self.0.paths, &host.thread().cwd), self.0.bash.jail().cloned());
        Ok(Arc::new(ThreadTools { shared: Arc::clone(&self.0), host, files }))
    }
}

struct ThreadTools {
    shared: Arc<Shared>,
    host: Arc<dyn Host>,
    files: FileQueue,
}

#[async_trait]
impl Instance for ThreadTools {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.shared.specs.clone()
    }

    async fn prepare_arguments(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        Ok(if tool == "edit" { edit::prepare(arguments) } else { arguments })
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        self.run(call).await.unwrap_or_else(|error| ToolOutput::error(error.to_string()))
    }
}

impl ThreadTools {
    async fn run(&self, call: ToolInvocation) -> Result<ToolOutput, ToolError> {
        let ToolInvocation { name, arguments, cancel, progress, .. } = call;
        let secrets = self.shared.secrets.clone();
        match name.as_str() {
            "read" => {
                let model = self.host.model();
                let read = move |files: &_, cancel: &_| {
                    read::run(from_value(arguments)?, files, &secrets, model.as_deref(), cancel)
                };
                self.files.run(Access::Read, &cancel, read).await
            }
            "edit" => {
                let edit = move |files: &_, cancel: &_| edit::run(from_value(arguments)?, files, &secrets, cancel);
                self.files.run(Access::Change, &cancel, edit).await
            }
            "write" => {
                let write = move |files: &_, _: &_| write::run(from_value(arguments)?, files, &secrets);
                self.files.run(Access::Change, &cancel, write).await
            }
            "grep" | "find" | "ls" => {
                let search = move |files: &_, cancel: &_| search::run(&name, arguments, files, &secrets, cancel);
                self.files.run(Access::Read, &cancel, search).await
            }
            "bash" => self.shared.bash.run(from_value(arguments)?, &*self.host, &cancel, &progress).await,
            _ => Ok(ToolOutput::error(format!("Tool {name} not found"))),
        }
    }
}
