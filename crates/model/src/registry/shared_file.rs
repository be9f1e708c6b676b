//! A file of entries by provider that Pi writes too, such as `auth.json`.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pier_config::{ConfigError, read_json};
use serde_json::{Map, Value};

/// Pi renews a lock that it holds, and takes over one that is this old.
const STALE_LOCK: Duration = Duration::from_secs(30);
/// Longer than a token's refresh may hold the lock.
const LOCK_PATIENCE: Duration = Duration::from_secs(20);

/// The file's entries, which nobody else changes until this is saved or dropped.
pub(super) struct Locked {
    pub entries: Map<String, Value>,
    path: PathBuf,
    _lock: Lock,
}

pub(super) fn read_entries(path: &Path) -> Result<Map<String, Value>, ConfigError> {
    match read_json(path)? {
        None => Ok(Map::new()),
        Some(Value::Object(entries)) => Ok(entries),
        Some(_) => Err(ConfigError::file(path, "expected an object of providers")),
    }
}

impl Locked {
    /// Blocks for a while if another program is writing the file.
    pub fn open(file: &Path) -> Result<Self, ConfigError> {
        let failed = |error: io::Error| ConfigError::file(file, error);
        let path = file.canonicalize().or_else(|_| std::path::absolute(file)).map_err(failed)?;
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(&path)).map_err(failed)?;
        let lock = Lock::take(&path).map_err(failed)?;
        Ok(Self { entries: read_entries(&path)?, path, _lock: lock })
    }

    /// The file is readable by its owner alone, and a failure leaves it as it was.
    pub fn save(self) -> Result<(), ConfigError> {
        let text = format!("{:#}\n", Value::Object(self.entries));
        replace(&self.path, &text).map_err(|error| ConfigError::file(&self.path, error))
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    // A temporary file has mode 0600 from the start.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder)?.sync_all()
}

/// The lock of the `proper-lockfile` package, which Pi uses: a folder beside the file.
struct Lock(PathBuf);

impl Lock {
    fn take(file: &Path) -> io::Result<Self> {
        let (folder, started) = (file.with_added_extension("lock"), Instant::now());
        loop {
            match fs::create_dir(&folder) {
                Ok(()) => return Ok(Self(folder)),
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                Err(_) if started.elapsed() > LOCK_PATIENCE => {
                    return Err(io::Error::other(format!("another program holds {}", folder.display())));
                }
                Err(_) => {}
            }
            let age = fs::metadata(&folder).and_then(|lock| lock.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_none_or(|age| age < STALE_LOCK) || fs::remove_dir(&folder).is_err() {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A lock that cannot be removed goes stale.
        let _ = fs::remove_dir(&self.0);
    }
}
