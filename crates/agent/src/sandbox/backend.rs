use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;

/// A shell script to run in a sandbox. A string is one too.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Command {
    /// What `bash -c` is given.
    pub script: String,
    /// Where it starts. A backend gets an absolute path.
    pub cwd: PathBuf,
    /// Variables beside the sandbox's own.
    pub env: BTreeMap<String, String>,
}

impl Command {
    /// A script that starts in the sandbox's folder.
    pub fn new(script: impl Into<String>) -> Self {
        Self { script: script.into(), ..Self::default() }
    }

    /// Starts it in another folder, which is relative to the sandbox's.
    #[must_use]
    pub fn cwd(self, folder: impl Into<PathBuf>) -> Self {
        Self { cwd: folder.into(), ..self }
    }

    /// Gives it a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }
}

impl<S: Into<String>> From<S> for Command {
    fn from(script: S) -> Self {
        Self::new(script)
    }
}

/// How a command ended. A [`Folder`](crate::Folder) keeps the first 16 MiB of each stream.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandOutput {
    /// 128 plus the signal's number, if one killed it.
    pub exit_code: i32,
    /// What it wrote to its standard output.
    pub stdout: String,
    /// What it wrote to its standard error.
    pub stderr: String,
}

/// What a [custom sandbox](crate::Sandbox::custom) must do. The core tools are built on these methods.
///
/// Every path is absolute, and may be one that the model chose: the backend is the boundary. A future is dropped
/// when its run is stopped or its command's time is up.
#[async_trait]
pub trait SandboxBackend: Send + Sync {
    /// The absolute path of the working folder, as the sandbox knows it.
    fn folder(&self) -> &Path;

    /// Runs a script in a POSIX shell.
    async fn exec(&self, command: Command) -> io::Result<CommandOutput>;

    /// The content of a file, or `None` if there is no such file.
    async fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>>;

    /// Makes or replaces a file, and makes the folders above it.
    async fn write(&self, path: &Path, content: Vec<u8>) -> io::Result<()>;

    /// Removes a file or a folder, if there is one. By default it runs `rm`.
    async fn remove(&self, path: &Path) -> io::Result<()> {
        let remove = Command::new(r#"rm -rf -- "$TARGET""#).env("TARGET", path.to_string_lossy()).cwd(self.folder());
        printed(self.exec(remove).await?).map(drop)
    }

    /// The regular files in the working folder by their relative paths, each with a text that changes when the file
    /// does. Folders with a `skipped` name are left out. By default it runs `find` and `md5sum`.
    async fn list(&self, skipped: &[&str]) -> io::Result<BTreeMap<String, String>> {
        let pruned: String = skipped.iter().map(|name| format!("-name {name} -prune -o ")).collect();
        let find = Command::new(format!("find . {pruned}-type f -exec md5sum {{}} +")).cwd(self.folder());
        let file = |line: &str| line.split_once("  ./").map(|(sum, path)| (path.to_owned(), sum.to_owned()));
        Ok(printed(self.exec(find).await?)?.lines().filter_map(file).collect())
    }
}

fn printed(CommandOutput { exit_code, stdout, stderr }: CommandOutput) -> io::Result<String> {
    if exit_code == 0 { Ok(stdout) } else { Err(io::Error::other(format!("exit code {exit_code}: {}", stderr.trim()))) }
}
