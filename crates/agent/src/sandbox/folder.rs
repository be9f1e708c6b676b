use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use pier_config::Env;
use pier_sandbox::Jail;
use pier_tools::Enclosure;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Command, CommandOutput, Sandbox, SandboxBackend};
use crate::Error;

/// In bytes.
const LARGEST_FILE: u64 = 64 << 20;
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const INHERITED: [&str; 11] =
    ["PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TEMP", "TMP", "LANG", "TZ"];

/// A folder of this machine's, to be [opened](Self::open) as a [`Sandbox`].
#[must_use = "a folder is not made until `open` is called"]
#[derive(Clone)]
pub struct Folder {
    place: Place,
    variables: Vec<(String, String)>,
    host_env: Option<Env>,
    inherits_all: bool,
}

#[derive(Clone, Debug)]
enum Place {
    Scratch,
    /// As `Scratch`, in a root that its maker removes.
    Lasting(PathBuf),
    Host(PathBuf),
}

impl Folder {
    /// A new, empty folder that the kernel confines the tools to. It is removed with the last clone of its sandbox.
    ///
    /// Commands can run the system's programs. They have no network and none of your variables, cannot change a file's
    /// mode, and leave no process behind. It takes Linux 6.12 with Landlock: elsewhere the tools refuse to run, and say why.
    pub fn scratch() -> Self {
        Self::at(Place::Scratch)
    }

    /// A folder of yours, which is made if need be. **Nothing is confined**: the model can do whatever this process can,
    /// so use it where a container or a virtual machine is the boundary.
    ///
    /// Commands inherit only `PATH`, `HOME`, `USER`, `LOGNAME`, `SHELL`, `TERM`, `TMPDIR`, `TEMP`, `TMP`, `LANG`, `LC_*`
    /// and `TZ`.
    pub fn host(folder: impl Into<PathBuf>) -> Self {
        Self::at(Place::Host(folder.into()))
    }

    pub(super) fn lasting(root: PathBuf) -> Self {
        Self::at(Place::Lasting(root))
    }

    /// Gives commands a variable.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Has the commands of a [host](Self::host) folder inherit every variable, keys included.
    pub fn inherit_all_env(self) -> Self {
        Self { inherits_all: true, ..self }
    }

    /// Has the commands of a [host](Self::host) folder inherit from these variables, and not from the process's own.
    pub fn inherit_from<K: Into<String>, V: Into<String>>(self, variables: impl IntoIterator<Item = (K, V)>) -> Self {
        Self { host_env: Some(variables.into_iter().collect()), ..self }
    }

    /// Makes the folder.
    ///
    /// # Errors
    ///
    /// If it cannot be made.
    pub fn open(self) -> Result<Sandbox, Error> {
        let local = self.make().map_err(|error| match &self.place {
            Place::Scratch => Error::sandbox(format!("cannot make a scratch folder: {error}")),
            Place::Lasting(path) | Place::Host(path) => {
                Error::sandbox(format!("cannot use {}: {error}", path.display()))
            }
        })?;
        Ok(Sandbox { enclosure: Some(local.enclosure.clone()), backend: Arc::new(local) })
    }

    fn at(place: Place) -> Self {
        Self { place, variables: Vec::new(), host_env: None, inherits_all: false }
    }

    fn make(&self) -> io::Result<Local> {
        match &self.place {
            Place::Scratch => {
                let root = private_folder()?;
                let local = self.confined(root.path())?;
                Ok(Local { _root: Some(root), ..local })
            }
            Place::Lasting(root) => {
                DirBuilder::new().recursive(true).mode(0o700).create(root)?;
                self.confined(&root.canonicalize()?)
            }
            Place::Host(folder) => {
                fs::create_dir_all(folder)?;
                let host = self.host_env.clone().map_or_else(|| Env::load(None), Ok).map_err(io::Error::other)?;
                let inherits = |name: &str| self.inherits_all || INHERITED.contains(&name) || name.starts_with("LC_");
                let enclosure = self.enclosure(host.iter().filter(|(name, _)| inherits(name)), None);
                Ok(Local { folder: folder.canonicalize()?, enclosure, _root: None })
            }
        }
    }

    /// The working folder lies within the home and the temporary one, so that what programs leave there is not reported.
    fn confined(&self, root: &Path) -> io::Result<Local> {
        let (folder, home) = (root.join("workspace"), root.to_string_lossy());
        fs::create_dir_all(&folder)?;
        let own = [("PATH", SYSTEM_PATH), ("HOME", &*home), ("TMPDIR", &*home), ("LANG", "C.UTF-8")];
        Ok(Local { folder, enclosure: self.enclosure(own.into_iter(), Some(Jail::new(root.to_owned()))), _root: None })
    }

    fn enclosure<'a>(&'a self, base: impl Iterator<Item = (&'a str, &'a str)>, jail: Option<Jail>) -> Arc<Enclosure> {
        let given = self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        Arc::new(Enclosure { env: base.chain(given).collect(), jail })
    }
}

impl fmt::Debug for Folder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Folder").field(&self.place).finish()
    }
}

struct Local {
    folder: PathBuf,
    enclosure: Arc<Enclosure>,
    _root: Option<TempDir>,
}

impl Local {
    /// A command may have left links that lead anywhere, so the program's own access is confined too. Where nothing can
    /// be confined, no command has run.
    async fn within<T: Send + 'static>(&self, work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
        let jail = self.enclosure.jail.clone();
        let confined = move || match jail {
            Some(jail) if Jail::is_supported() => jail.run(work).map_err(io::Error::other)?,
            _ => work(),
        };
        tokio::task::spawn_blocking(confined).await?
    }
}

#[async_trait]
impl SandboxBackend for Local {
    fn folder(&self) -> &Path {
        &self.folder
    }

    async fn exec(&self, Command { script, cwd, env }: Command) -> io::Result<CommandOutput> {
        let env: Env = env.into_iter().collect();
        let (exit_code, stdout, stderr) = self.enclosure.exec(&script, &cwd, &env).await?;
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(CommandOutput { exit_code, stdout, stderr })
    }

    async fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let path = path.to_owned();
        self.within(move || {
            let Some(file) = unless_absent(open(OpenOptions::new().read(true), &path))? else { return Ok(None) };
            let mut content = Vec::new();
            if file.metadata()?.len() > LARGEST_FILE
                || file.take(LARGEST_FILE + 1).read_to_end(&mut content)? as u64 > LARGEST_FILE
            {
                return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_FILE >> 20)));
            }
            Ok(Some(content))
        })
        .await
    }

    async fn write(&self, path: &Path, content: Vec<u8>) -> io::Result<()> {
        let path = path.to_owned();
        self.within(move || {
            path.parent().map(fs::create_dir_all).transpose()?;
            open(OpenOptions::new().write(true).create(true).truncate(true), &path)?.write_all(&content)
        })
        .await
    }

    async fn remove(&self, path: &Path) -> io::Result<()> {
        let path = path.to_owned();
        let remove = move |found: Metadata, path: &Path| {
            if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
        };
        self.within(move || unless_absent(path.symlink_metadata().and_then(|found| remove(found, &path))).map(drop))
            .await
    }

    async fn list(&self, skipped: &[&str]) -> io::Result<BTreeMap<String, String>> {
        let (folder, skipped) = (self.folder.clone(), skipped.iter().map(|name| name.to_string()).collect::<Vec<_>>());
        self.within(move || {
            let is_wanted = |entry: &walkdir::DirEntry| !skipped.iter().any(|name| entry.file_name() == name.as_str());
            let file = |entry: walkdir::DirEntry| {
                let found = entry.metadata().ok().filter(Metadata::is_file)?;
                let stamp = format!("{} {} {}.{}", found.ino(), found.len(), found.mtime(), found.mtime_nsec());
                Some((entry.path().strip_prefix(&folder).ok()?.to_str()?.to_owned(), stamp))
            };
            Ok(WalkDir::new(&folder)
                .min_depth(1)
                .into_iter()
                .filter_entry(is_wanted)
                .flatten()
                .filter_map(file)
                .collect())
        })
        .await
    }
}

pub(super) fn private_folder() -> io::Result<TempDir> {
    let parent = std::env::temp_dir().canonicalize()?;
    tempfile::Builder::new().prefix("pier-sandbox-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

/// Opens a regular file, and does not wait at a pipe.
fn open(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let file = options.custom_flags(libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

fn unless_absent<T>(done: io::Result<T>) -> io::Result<Option<T>> {
    match done {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        done => done.map(Some),
    }
}
