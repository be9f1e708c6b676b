use std::path::{Path, PathBuf};

use crate::{ConfigError, Env};

/// Where Pier works, and where it keeps and finds things. Every path is absolute.
#[derive(Clone, Debug)]
pub struct Paths {
    pub home: PathBuf,
    /// The folder that tools work in: `PI_WORKDIR`, else the current one.
    pub workdir: PathBuf,
    /// Pier's own state: `PI_DATA_DIR`, else `pier` in the XDG state folder.
    pub data: PathBuf,
    /// The folder of Pi's `models.json` and `settings.json`.
    pub agent: PathBuf,
    pub auth_file: PathBuf,
    pub env_file: Option<PathBuf>,
}

impl Paths {
    pub fn from_env(env: &Env) -> Result<Self, ConfigError> {
        let home = env.get("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let home = home.ok_or_else(|| ConfigError::variable("HOME", "is not set"))?;
        let named = |name: &str| {
            if env.get(name).is_some_and(|value| value.starts_with('$')) {
                return Err(ConfigError::variable(name, "variables are not expanded: start the path with ~ or /"));
            }
            let absolute = |value| std::path::absolute(expand_home(&home, value));
            env.get(name).map(absolute).transpose().map_err(|error| ConfigError::variable(name, error))
        };

        let workdir = named("PI_WORKDIR")?.unwrap_or_else(|| ".".into());
        let workdir = workdir.canonicalize().map_err(|error| ConfigError::file(&workdir, error))?;
        let state = named("XDG_STATE_HOME")?.unwrap_or_else(|| home.join(".local/state"));
        let data = named("PI_DATA_DIR")?.unwrap_or_else(|| state.join("pier"));
        let agent = named("PI_CODING_AGENT_DIR")?.unwrap_or_else(|| home.join(".pi/agent"));
        let auth_file = named("PI_AUTH_FILE")?.unwrap_or_else(|| agent.join("auth.json"));
        Ok(Self { home, workdir, data, agent, auth_file, env_file: env.file().map(Path::to_owned) })
    }

    /// Makes a typed path absolute: `~` is the home folder, and a relative path starts in the working folder.
    pub fn resolve(&self, typed: &str) -> PathBuf {
        self.workdir.join(self.expand_home(typed))
    }

    pub fn expand_home(&self, typed: &str) -> PathBuf {
        expand_home(&self.home, typed)
    }

    /// The files and folders that hold Pier's secrets, which tools must not open. They need not exist.
    pub fn private(&self) -> Vec<PathBuf> {
        [self.data.clone(), self.auth_file.clone()].into_iter().chain(self.env_file.clone()).collect()
    }
}

fn expand_home(home: &Path, typed: &str) -> PathBuf {
    Path::new(typed).strip_prefix("~").map_or_else(|_| typed.into(), |rest| home.join(rest))
}
