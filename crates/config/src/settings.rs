use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ConfigError, Paths, read_json};

/// The fields of Pi's `settings.json` that Pier follows. Others are ignored.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PiSettings {
    pub default_provider: Option<String>,
    pub default_model: Option<String>,
    pub default_thinking_level: Option<String>,
    pub shell_path: Option<String>,
    pub shell_command_prefix: Option<String>,
    pub compaction: CompactionSettings,
    pub retry: RetrySettings,
    /// The whole file, for extensions.
    #[serde(skip)]
    pub all: Arc<Map<String, Value>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompactionSettings {
    pub enabled: bool,
    /// Compaction starts when fewer tokens than this are free.
    pub reserve_tokens: u64,
    /// How much of the end of a thread stays word for word.
    pub keep_recent_tokens: u64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RetrySettings {
    pub enabled: bool,
    pub max_retries: u32,
    pub base_delay_ms: u64,
    pub max_agent_delay_ms: u64,
}

impl PiSettings {
    pub fn load(paths: &Paths) -> Result<Self, ConfigError> {
        let path = Self::path(paths);
        let all: Map<String, Value> = read_json(&path)?.unwrap_or_default();
        let known = serde_path_to_error::deserialize(&all).map_err(|error| ConfigError::file(&path, error))?;
        Ok(Self { all: Arc::new(all), ..known })
    }

    pub fn path(paths: &Paths) -> PathBuf {
        paths.agent.join("settings.json")
    }
}

impl Default for CompactionSettings {
    fn default() -> Self {
        Self { enabled: true, reserve_tokens: 16_384, keep_recent_tokens: 20_000 }
    }
}

impl Default for RetrySettings {
    /// Five retries wait a minute in all, which outlasts a per-minute rate limit.
    fn default() -> Self {
        Self { enabled: true, max_retries: 5, base_delay_ms: 2_000, max_agent_delay_ms: 60_000 }
    }
}
