//! How the file tools find, open and replace files.

mod queue;
mod replace;
mod screen;
mod spelling;

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use parking_lot::{Mutex, MutexGuard};
use pier_config::Paths;
use pier_sandbox::Refusal;
pub(crate) use queue::{Access, FileQueue};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use screen::Screen;

use crate::error::ToolError;

/// The file system as one thread's tools see it. Every method blocks.
pub(crate) struct Files {
    /// With the thread's working folder.
    paths: Paths,
}

impl Files {
    pub fn new(paths: &Paths, cwd: &Path) -> Self {
        Self { paths: Paths { workdir: cwd.to_owned(), ..paths.clone() } }
    }

    /// The file that `typed` names, which need not exist.
    pub fn place(&self, typed: &str) -> Result<Target, ToolError> {
        let path = spelling::absolute(&self.paths, typed)?;
        let real = pier_sandbox::admit(&path, &self.paths.private()).map_err(|refusal| match refusal {
            Refusal::Links(error) => ToolError::io("open", &path)(error),
            private => ToolError::Private(private),
        })?;
        Ok(Target { shown: typed.to_owned(), path, real })
    }

    /// As [`Self::place`], but a name that does not exist may stand for a look-alike that does.
    pub fn find(&self, typed: &str) -> Result<Target, ToolError> {
        let exists = |name: &String| {
            spelling::absolute(&self.paths, name)
                .is_ok_and(|path| !path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound))
        };
        self.place(spelling::look_alikes(typed).find(exists).as_deref().unwrap_or(typed))
    }

    pub fn screen(&self, folder: &Target) -> Screen {
        Screen::new(&folder.real, self.paths.private())
    }
}

/// A place that tools may use.
pub(crate) struct Target {
    /// The path as the model knows it.
    pub shown: String,
    /// Absolute, for errors.
    pub path: PathBuf,
    /// Free of symbolic links. This is what was admitted, and what is opened.
    real: PathBuf,
}

impl Target {
    pub fn real(&self) -> &Path {
        &self.real
    }

    pub fn open_to_read(&self) -> Result<File, ToolError> {
        self.open(OFlags::RDONLY).map_err(|error| match error {
            ToolError::Io { source, .. } => ToolError::io("access", &self.path)(source),
            other => other,
        })
    }

    /// Keeps every thread of this process from changing the file.
    pub fn lock(&self) -> MutexGuard<'static, ()> {
        static STRIPES: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];
        let mut hasher = DefaultHasher::new();
        self.real.hash(&mut hasher);
        STRIPES[hasher.finish() as usize % STRIPES.len()].lock()
    }

    /// Opens a regular file. Nothing else is opened at all, since that can block or have effects.
    fn open(&self, mode: OFlags) -> Result<File, ToolError> {
        let kind = self.real.metadata().map_err(ToolError::io("open", &self.path))?.file_type();
        if !kind.is_file() {
            let folder = ToolError::io("open", &self.path)(Errno::ISDIR);
            return Err(if kind.is_dir() { folder } else { ToolError::Special(self.path.clone()) });
        }
        let flags = mode | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        rustix::fs::open(&self.real, flags, Mode::empty()).map(File::from).map_err(ToolError::io("open", &self.path))
    }
}
