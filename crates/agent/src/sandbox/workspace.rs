//! A sandbox as one run has it: the files that it was given, its core tools, and what they change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pier_core::{Host, Instance, Plugin, PluginError, ToolInvocation, ToolOutput, ToolSpec};
use pier_tools::CoreTools;
use serde::Serialize;
use serde_json::Value;

use super::{Folder, Sandbox, paths, remote};
use crate::event::Listeners;
use crate::{Error, Event};

/// What commands do in these is not reported.
const SKIPPED: [&str; 2] = [".git", "node_modules"];
/// In bytes, of all the files of one answer.
const MOST_CONTENT: usize = 128 << 20;

/// A file that a run made or changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedFile {
    /// Relative to the sandbox's folder.
    pub path: String,
    /// Whether the file was there before the run.
    pub change: Change,
    /// Its whole content.
    pub bytes: Vec<u8>,
}

/// What a run did to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// It is new.
    Create,
    /// It was there before, or was one of the run's input files.
    Modify,
}

pub(crate) struct Workspace {
    watched: Arc<Watched>,
    inputs: BTreeMap<String, Vec<u8>>,
    /// Whether the sandbox was made for this run, so that all in it but the inputs is the run's work.
    is_own: bool,
    /// The root of a scratch folder that outlasts a crash.
    lasting: Option<PathBuf>,
}

struct Watched {
    sandbox: Sandbox,
    listeners: Listeners,
    changes: Mutex<BTreeMap<String, Change>>,
}

impl Workspace {
    /// `lasting` has a durable agent's folder, and the run's request id.
    pub fn open(
        sandbox: Option<Sandbox>,
        lasting: Option<(&Path, &str)>,
        files: Vec<(String, Vec<u8>)>,
        listeners: Listeners,
    ) -> Result<Self, Error> {
        let mut inputs = BTreeMap::new();
        for (path, content) in files {
            if inputs.insert(paths::check(&path)?, content).is_some() {
                return Err(Error::invalid(format!("the file {path:?} is given twice")));
            }
        }
        let is_own = sandbox.is_none();
        let lasting = lasting.filter(|_| is_own).map(|(folder, id)| folder.join("scratch").join(folder_name(id)));
        let own = || lasting.clone().map_or_else(Folder::scratch, Folder::lasting).open();
        let sandbox = sandbox.map_or_else(own, Ok)?;
        let watched = Arc::new(Watched { sandbox, listeners, changes: Mutex::default() });
        Ok(Self { watched, inputs, is_own, lasting })
    }

    pub async fn write_inputs(&self) -> Result<(), Error> {
        for (path, content) in &self.inputs {
            self.watched.sandbox.write(path, content.clone()).await?;
        }
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        self.watched.sandbox.folder()
    }

    pub fn is_scratch(&self) -> bool {
        self.watched.sandbox.is_scratch()
    }

    pub fn tools(&self, core: &CoreTools) -> Arc<dyn Plugin> {
        let core = self.watched.sandbox.enclosure.clone().map_or_else(|| core.clone(), |it| core.enclosed(it));
        Arc::new(WatchedTools { core, watched: self.watched.clone() })
    }

    pub async fn changed_files(&self) -> Result<Vec<ChangedFile>, Error> {
        let mut changes = self.watched.changes.lock().clone();
        if self.is_own && !self.is_empty() {
            let listed = self.watched.sandbox.backend.list(&SKIPPED).await.map_err(Error::sandbox)?;
            changes.extend(listed.into_keys().map(|path| (path, Change::Create)));
        }
        let (mut files, mut room) = (Vec::new(), MOST_CONTENT);
        for (path, change) in changes {
            let input = self.inputs.get(&path);
            let change = if input.is_some() { Change::Modify } else { change };
            match self.watched.read(&path).await {
                Ok(Some(bytes)) if Some(&bytes) == input => {}
                Ok(Some(bytes)) if bytes.len() <= room => {
                    room -= bytes.len();
                    files.push(ChangedFile { path, change, bytes });
                }
                Ok(Some(_)) => {
                    self.watched.leave_out(path, format!("the files pass {} MiB in all", MOST_CONTENT >> 20))
                }
                Ok(None) => {}
                Err(error) => self.watched.leave_out(path, error.to_string()),
            }
        }
        Ok(files)
    }

    /// A run that is not finished keeps what it needs to be resumed.
    pub async fn close(self, is_finished: bool) {
        let lasting = self.lasting.clone().filter(|_| is_finished);
        if lasting.is_some() || (self.is_own && !self.is_empty()) {
            let remove = move || {
                drop(self);
                // What cannot be removed only takes up room.
                lasting.map(std::fs::remove_dir_all)
            };
            tokio::task::spawn_blocking(remove).await.ok();
        }
    }

    /// Most runs touch no file, and need no second thread to learn that.
    fn is_empty(&self) -> bool {
        self.folder().read_dir().is_ok_and(|mut entries| entries.next().is_none())
    }
}

/// Distinct for distinct ids, also where case is ignored.
fn folder_name(request_id: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let spell = |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02x}") };
    format!("run-{}", request_id.bytes().map(spell).collect::<String>())
}

impl Watched {
    async fn note(&self, path: String, change: Change) {
        let change = *self.changes.lock().entry(path.clone()).or_insert(change);
        if !self.listeners.is_empty()
            && let Ok(Some(bytes)) = self.read(&path).await
        {
            self.listeners.tell(&Event::FileChange(ChangedFile { path, change, bytes }));
        }
    }

    async fn read(&self, path: &str) -> std::io::Result<Option<Vec<u8>>> {
        self.sandbox.backend.read(&self.sandbox.folder().join(path)).await
    }

    fn leave_out(&self, source: String, cause: String) {
        self.listeners.tell(&Event::Warning { source, message: format!("not among the changed files: {cause}") });
    }
}

struct WatchedTools {
    core: CoreTools,
    watched: Arc<Watched>,
}

#[async_trait]
impl Plugin for WatchedTools {
    async fn attach(&self, host: Arc<dyn Host>) -> Result<Arc<dyn Instance>, PluginError> {
        let (core, watched) = (self.core.attach(host).await?, self.watched.clone());
        Ok(Arc::new(Attached { core, watched, file_turn: tokio::sync::Mutex::default() }))
    }
}

struct Attached {
    core: Arc<dyn Instance>,
    watched: Arc<Watched>,
    /// Keeps the file calls of one reply in their order.
    file_turn: tokio::sync::Mutex<()>,
}

impl Attached {
    async fn run_command(&self, call: ToolInvocation) -> ToolOutput {
        let backend = &self.watched.sandbox.backend;
        // The file calls that came before it are done first, so that their files are not taken for its own.
        drop(self.file_turn.lock().await);
        let before = backend.list(&SKIPPED).await;
        let output = self.run(call).await;
        match (before, backend.list(&SKIPPED).await) {
            (Ok(before), Ok(after)) => {
                for (path, stamp) in after {
                    match before.get(&path) {
                        None => self.watched.note(path, Change::Create).await,
                        Some(old) if *old != stamp => self.watched.note(path, Change::Modify).await,
                        Some(_) => {}
                    }
                }
            }
            (Err(error), _) | (_, Err(error)) => self.watched.leave_out("bash".into(), error.to_string()),
        }
        output
    }

    async fn run_on_file(&self, call: ToolInvocation) -> ToolOutput {
        let (_turn, backend) = (self.file_turn.lock().await, &self.watched.sandbox.backend);
        let target = paths::resolve(backend.folder(), call.arguments["path"].as_str().unwrap_or_default());
        let change = match call.name.as_str() {
            "write" if matches!(backend.read(&target).await, Ok(None)) => Some(Change::Create),
            "write" | "edit" => Some(Change::Modify),
            _ => None,
        };
        let output = self.run(call).await;
        let path = target.strip_prefix(backend.folder()).ok().and_then(Path::to_str);
        if let Some((path, change)) = path.zip(change).filter(|_| !output.is_error) {
            self.watched.note(path.to_owned(), change).await;
        }
        output
    }

    async fn run(&self, call: ToolInvocation) -> ToolOutput {
        let Sandbox { backend, enclosure } = &self.watched.sandbox;
        let ended = match enclosure {
            Some(_) => return self.core.run_tool(call).await,
            None if call.name == "bash" => remote::run_command(&**backend, call).await,
            None => remote::run_on_copy(&**backend, &*self.core, call).await,
        };
        ended.unwrap_or_else(|error| ToolOutput::error(format!("The sandbox failed: {error}")))
    }
}

#[async_trait]
impl Instance for Attached {
    fn tools(&self) -> Vec<Arc<ToolSpec>> {
        let mut tools = self.core.tools();
        tools.retain(|spec| {
            self.watched.sandbox.enclosure.is_some() || remote::TOOLS.contains(&spec.tool.name.as_str())
        });
        tools
    }

    async fn prepare_arguments(&self, tool: &str, arguments: Value) -> Result<Value, String> {
        self.core.prepare_arguments(tool, arguments).await
    }

    async fn run_tool(&self, call: ToolInvocation) -> ToolOutput {
        if call.name == "bash" { self.run_command(call).await } else { self.run_on_file(call).await }
    }
}
