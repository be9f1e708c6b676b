//! The host's models, which are read again once `pier login` or Pi has changed the logins in `auth.json`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_config::{ConfigError, Env, Paths, Secrets, read_json};
use pier_model::Registry;
use serde_json::{Map, Value};

pub(super) struct Logins {
    env: Arc<Env>,
    paths: Paths,
    secrets: Secrets,
    known: Mutex<Known>,
}

struct Known {
    /// Rises with each change.
    edition: u64,
    models: Registry,
    stamp: Option<Stamp>,
    entries: Option<Map<String, Value>>,
}

/// A file's inode, size and time of change.
type Stamp = (u64, u64, i64, i64);

impl Logins {
    /// `models` have just been read.
    pub fn new(models: Registry, env: Arc<Env>, paths: Paths, secrets: Secrets) -> Self {
        let (stamp, entries) = (stamp(&paths.auth_file), lasting_entries(&paths.auth_file).ok().flatten());
        Self { env, paths, secrets, known: Mutex::new(Known { edition: 0, models, stamp, entries }) }
    }

    pub fn edition(&self) -> u64 {
        self.known.lock().edition
    }

    /// With their edition.
    pub fn models(&self) -> (u64, Registry) {
        let known = self.known.lock();
        (known.edition, known.models.clone())
    }

    /// Costs one `stat` while the file is as it was. One that is missing, blank or broken changes nothing.
    pub fn refresh(&self) {
        let file = &self.paths.auth_file;
        let (seen, mut known) = (stamp(file), self.known.lock());
        if std::mem::replace(&mut known.stamp, seen) == seen {
            return;
        }
        let load = || -> Result<_, ConfigError> {
            let Some(entries) = lasting_entries(file)?.filter(|now| Some(now) != known.entries.as_ref()) else {
                return Ok(None);
            };
            Ok(Some((entries, Registry::load(&self.paths, self.env.clone(), self.secrets.clone())?)))
        };
        match load() {
            // Otherwise it was being written, and the next look reads it again.
            Ok(Some((entries, models))) if stamp(file) == seen => {
                *known = Known { edition: known.edition + 1, models, stamp: seen, entries: Some(entries) };
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(code = "configuration_invalid", %error, "The earlier logins still apply"),
        }
    }
}

fn stamp(file: &Path) -> Option<Stamp> {
    file.metadata().ok().map(|it| (it.ino(), it.size(), it.ctime(), it.ctime_nsec()))
}

/// Without OAuth tokens. The models renew those themselves, and that must not cost open threads their state.
fn lasting_entries(file: &Path) -> Result<Option<Map<String, Value>>, ConfigError> {
    let mut entries: Option<Map<String, Value>> = read_json(file)?;
    for entry in entries.iter_mut().flat_map(Map::values_mut).filter(|entry| entry["type"] == "oauth") {
        *entry = "oauth".into();
    }
    Ok(entries)
}
