//! Pi's `auth.json`. It is read by hand, because serde's errors quote values.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pier_config::{ConfigError, Secrets, read_json};
use serde_json::{Map, Value, json};

use super::setting::quote;

/// Pi renews a lock that it holds, and takes over one that is this old.
const STALE_LOCK: Duration = Duration::from_secs(30);
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Login {
    /// A setting, still to be resolved.
    pub key: Option<String>,
    pub is_oauth: bool,
    pub variables: BTreeMap<String, String>,
}

/// Reads the logins by provider, and adds their OAuth tokens to `secrets`.
pub(super) fn read_logins(path: &Path, secrets: &Secrets) -> Result<BTreeMap<String, Login>, ConfigError> {
    let login = |(provider, entry): (String, Value)| {
        if !entry.is_object() || !(entry["key"].is_string() || entry["key"].is_null()) {
            return Err(ConfigError::file(path, format!(r#"{provider}: expected {{"type": "api_key", "key": "…"}}"#)));
        }
        ["access", "refresh"].iter().filter_map(|token| entry[token].as_str()).for_each(|token| secrets.add(token));
        let is_oauth = entry["type"] == "oauth";
        let variables = entry["env"].as_object().into_iter().flatten();
        let variables = variables.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
        let key = entry["key"].as_str().filter(|key| !key.is_empty()).map(str::to_owned);
        Ok((provider, Login { key, is_oauth, variables: variables.collect() }))
    };
    read_entries(path)?.into_iter().map(login).collect()
}

fn read_entries(path: &Path) -> Result<Map<String, Value>, ConfigError> {
    match read_json(path)? {
        None => Ok(Map::new()),
        Some(Value::Object(entries)) => Ok(entries),
        Some(_) => Err(ConfigError::file(path, "expected an object of providers")),
    }
}

/// Stores `key` as the provider's login, readable by its owner alone. Other providers' entries stay,
/// and a failure leaves the file as it was. Blocks for a while if Pi is writing the file.
pub fn save_api_key(auth_file: &Path, provider: &str, key: &str) -> Result<(), ConfigError> {
    let failed = |error: io::Error| ConfigError::file(auth_file, error);
    let key = key.trim();
    if key.is_empty() || key.contains(char::is_control) {
        return Err(ConfigError::file(auth_file, "not changed, because a key is one line of text"));
    }
    let path = auth_file.canonicalize().or_else(|_| std::path::absolute(auth_file)).map_err(failed)?;
    let folder = path.parent().unwrap_or(&path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(failed)?;

    let _lock = Lock::take(&path).map_err(failed)?;
    let mut entries = read_entries(&path)?;
    let mut entry = json!({ "type": "api_key", "key": quote(key) });
    if let Some(variables) = entries.get(provider).and_then(|old| old.get("env")) {
        entry["env"] = variables.clone();
    }
    entries.insert(provider.to_owned(), entry);
    replace(&path, folder, &format!("{:#}\n", Value::Object(entries))).map_err(failed)
}

fn replace(path: &Path, folder: &Path, text: &str) -> io::Result<()> {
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
