use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pier_config::{ConfigError, Env, Secrets};
use pier_sandbox::{Execution, Grant, ShellMode, Trust};

pub(crate) const TIMEOUT_SETTING: &str = "PI_MCP_TIMEOUT";
/// In seconds. Plugins have a minute to load.
pub(crate) const LONGEST_START: u32 = 59;
const USUAL_START: Duration = Duration::from_secs(30);

/// Where servers run, and on whose word.
pub struct Site {
    pub origin: Origin,
    pub env: Arc<Env>,
    pub secrets: Secrets,
    pub workdir: PathBuf,
    pub home: PathBuf,
    /// Kept from every server.
    pub private: Vec<PathBuf>,
    pub shell: ShellMode,
}

/// Who names the servers.
pub enum Origin {
    Owner,
    /// An operator, for a tenant.
    Operator,
    /// Extensions, whose servers may do no more than they may. `code` is their files and package folders.
    Extensions {
        trust: Trust,
        code: Vec<PathBuf>,
    },
}

impl Site {
    pub(crate) fn has_owner_access(&self) -> bool {
        match &self.origin {
            Origin::Owner => true,
            Origin::Operator => false,
            Origin::Extensions { trust, .. } => !trust.is_confined(),
        }
    }

    pub(crate) fn is_for_extensions(&self) -> bool {
        matches!(self.origin, Origin::Extensions { .. })
    }

    /// The value for `${name}`.
    pub(crate) fn variable(&self, name: &str) -> Result<&str, String> {
        match &self.origin {
            Origin::Extensions { trust, .. }
                if trust.is_confined() && !trust.grants.env.iter().any(|it| it == name) =>
            {
                Err(format!("the variable {name} needs the grant env={name}"))
            }
            Origin::Operator => self.env.get(name).ok_or_else(|| format!("the workspace has no secret {name}")),
            _ => self.env.get(name).ok_or_else(|| format!("the variable {name} is not set")),
        }
    }

    /// What a server may do, given the `allow` list of its entry. `implied` is what any server of its kind needs.
    pub(crate) fn trust(&self, allow: Option<&[String]>, implied: &str) -> Result<Trust, String> {
        match (&self.origin, allow) {
            (Origin::Extensions { trust, .. }, None) => return Ok(trust.clone()),
            (Origin::Extensions { .. }, Some(_)) => return Err("an extension cannot set \"allow\"".into()),
            (Origin::Owner, None) => return Ok(Trust::default()),
            _ => {}
        }
        let grant = |text: &str| match text.parse::<Grant>().map_err(|error| format!("allow: {error}"))? {
            // The tenant could put a link there, and so choose what is granted.
            Grant::Read(path) | Grant::Write(path) if self.is_tenants(&path) => {
                Err(format!("allow: {} is in the workspace's folder, which the server has already", path.display()))
            }
            Grant::Read(path) => Ok(Grant::Read(self.resolve(&path.to_string_lossy()))),
            Grant::Write(path) => Ok(Grant::Write(self.resolve(&path.to_string_lossy()))),
            grant @ (Grant::Env(_) | Grant::Providers) => Err(format!("allow: {grant} does not apply to a server")),
            grant => Ok(grant),
        };
        let grants = allow.unwrap_or_default().iter().map(String::as_str).chain([implied]).map(grant);
        Trust::new(Execution::Sandboxed, grants.collect::<Result<Vec<_>, String>>()?).map_err(|error| error.to_string())
    }

    fn is_tenants(&self, typed: &Path) -> bool {
        matches!(self.origin, Origin::Operator) && self.resolve(&typed.to_string_lossy()).starts_with(&self.workdir)
    }

    pub(crate) fn expand_home(&self, typed: &str) -> String {
        match typed.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => format!("{}{rest}", self.home.display()),
            None => typed.into(),
        }
    }

    pub(crate) fn resolve(&self, typed: &str) -> PathBuf {
        self.workdir.join(self.expand_home(typed))
    }

    /// The private paths. An extension from npm lies in the data folder, and its server with it: of that folder, the
    /// entry that holds it is left out.
    pub(crate) fn covered(&self) -> Vec<PathBuf> {
        let Origin::Extensions { code, .. } = &self.origin else { return self.private.clone() };
        let holds_code = |folder: &PathBuf| code.iter().any(|file| file.starts_with(folder));
        let parts = |path: &PathBuf| match path.read_dir() {
            Ok(entries) if holds_code(path) => {
                entries.flatten().map(|it| it.path()).filter(|it| !holds_code(it)).collect()
            }
            _ => vec![path.clone()],
        };
        self.private.iter().flat_map(parts).collect()
    }

    pub(crate) fn temporary_folder(&self) -> PathBuf {
        // A tenant's variables are its secrets, which do not choose where Pier writes.
        let chosen = self.env.get("TMPDIR").filter(|_| !matches!(self.origin, Origin::Operator));
        chosen.map_or_else(std::env::temp_dir, Into::into)
    }

    /// How long a server may take to start, or to list its tools.
    pub(crate) fn start_limit(&self) -> Duration {
        self.chosen_start_limit().ok().flatten().unwrap_or(USUAL_START)
    }

    pub(crate) fn chosen_start_limit(&self) -> Result<Option<Duration>, ConfigError> {
        match self.env.parse::<f64>(TIMEOUT_SETTING)? {
            Some(seconds) if !(seconds > 0.0 && seconds <= f64::from(LONGEST_START)) => {
                Err(ConfigError::variable(TIMEOUT_SETTING, format!("must be 1 to {LONGEST_START} seconds")))
            }
            seconds => Ok(seconds.map(Duration::from_secs_f64)),
        }
    }
}
