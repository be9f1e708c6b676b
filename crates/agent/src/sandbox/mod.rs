//! Where the core tools work.

mod backend;
mod folder;
mod paths;
mod remote;
mod workspace;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use pier_tools::Enclosure;

pub use backend::{Command, CommandOutput, SandboxBackend};
pub use folder::Folder;
pub(crate) use workspace::Workspace;
pub use workspace::{Change, ChangedFile};

use crate::Error;

/// The place where an agent's `read`, `write`, `edit` and `bash` work: a [`Folder`], or a [backend](SandboxBackend) of
/// yours.
///
/// A run that is given none gets a scratch folder, which goes when the run ends. Make a sandbox to keep files from
/// one run to the next, or to reach them yourself. Clones are the same sandbox. Its methods take relative paths
/// without `..`, and fail with [`ErrorKind::InvalidOption`](crate::ErrorKind::InvalidOption) on any other.
///
/// ```
/// use pier_agent::Folder;
///
/// # #[tokio::main] async fn main() -> Result<(), pier_agent::Error> {
/// let sandbox = Folder::scratch().env("GREETING", "Hello").open()?;
/// sandbox.write("name.txt", "world").await?;
/// let output = sandbox.exec("echo $GREETING $(cat name.txt)").await?;
/// assert_eq!(output.stdout, "Hello world\n");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Sandbox {
    backend: Arc<dyn SandboxBackend>,
    /// For a folder of this machine's, in which the core tools work directly.
    enclosure: Option<Arc<Enclosure>>,
}

impl Sandbox {
    /// A sandbox that you supply, such as a container or another machine.
    pub fn custom(backend: impl SandboxBackend + 'static) -> Self {
        Self { backend: Arc::new(backend), enclosure: None }
    }

    /// The absolute path of its working folder.
    pub fn folder(&self) -> &Path {
        self.backend.folder()
    }

    /// Runs a command with the access that the agent's `bash` has. Dropping the future kills it.
    ///
    /// # Errors
    ///
    /// If it cannot be started. An exit code other than 0 is no error.
    pub async fn exec(&self, command: impl Into<Command>) -> Result<CommandOutput, Error> {
        let mut command: Command = command.into();
        command.cwd = self.folder().join(&command.cwd);
        self.backend.exec(command).await.map_err(|error| Error::sandbox(format!("cannot run the command: {error}")))
    }

    /// The content of a file, or `None` if there is no such file.
    ///
    /// # Errors
    ///
    /// If it is not a regular file of at most 64 MiB, or cannot be read.
    pub async fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        self.backend.read(&self.folder().join(paths::check(path)?)).await.map_err(failed("read", path))
    }

    /// Makes or replaces a file, and makes the folders above it.
    ///
    /// # Errors
    ///
    /// If it cannot be written.
    pub async fn write(&self, path: &str, content: impl Into<Vec<u8>>) -> Result<(), Error> {
        self.backend
            .write(&self.folder().join(paths::check(path)?), content.into())
            .await
            .map_err(failed("write", path))
    }

    /// Removes a file or a folder, if there is one.
    ///
    /// # Errors
    ///
    /// If it cannot be removed.
    pub async fn remove(&self, path: &str) -> Result<(), Error> {
        self.backend.remove(&self.folder().join(paths::check(path)?)).await.map_err(failed("remove", path))
    }

    /// The paths of all its regular files, in order.
    ///
    /// # Errors
    ///
    /// If they cannot be listed.
    pub async fn files(&self) -> Result<Vec<String>, Error> {
        Ok(self.backend.list(&[]).await.map_err(failed("list", "the files"))?.into_keys().collect())
    }

    fn is_scratch(&self) -> bool {
        self.enclosure.as_ref().is_some_and(|enclosure| enclosure.jail.is_some())
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Sandbox").field(&self.folder()).finish()
    }
}

fn failed(action: &str, path: &str) -> impl FnOnce(std::io::Error) -> Error {
    move |error| Error::sandbox(format!("cannot {action} {path} in the sandbox: {error}"))
}
