use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pier_core::PluginError;
use serde_json::json;

use crate::ExtensionOptions;
use crate::files::{self, ExtensionFile};
use crate::guest::Guest;

/// Keeps one guest for all threads, and replaces it when it is gone.
pub struct Launcher {
    pub options: ExtensionOptions,
    pub files: Vec<ExtensionFile>,
    guest: Mutex<Option<Arc<Guest>>>,
}

impl Launcher {
    pub fn new(options: ExtensionOptions) -> Self {
        Self { files: files::find(&options), options, guest: Mutex::default() }
    }

    pub fn guest(&self) -> Result<Arc<Guest>, PluginError> {
        let mut current = self.guest.lock();
        match &*current {
            Some(guest) if guest.connection.is_alive() => Ok(guest.clone()),
            _ => Ok(current.insert(Arc::new(self.spawn()?)).clone()),
        }
    }

    fn spawn(&self) -> Result<Guest, PluginError> {
        let ExtensionOptions { env, cwd, cache_dir, guest_command: (program, _), .. } = &self.options;
        let files = self.files.iter().filter(|file| file.defect.is_none()).map(|file| &file.path);
        let setup = json!({
            "env": env.iter().collect::<BTreeMap<_, _>>(),
            "cwd": cwd.to_string_lossy(),
            "cacheDir": cache_dir.to_string_lossy(),
            "files": files.collect::<Vec<_>>(),
        });
        Guest::spawn(&self.options, setup).map_err(|error| {
            PluginError(format!("Cannot start {} in {} to run extensions: {error}", program.display(), cwd.display()))
        })
    }
}
