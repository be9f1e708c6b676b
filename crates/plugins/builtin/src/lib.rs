//! How a built-in plugin declares its settings and is started.
//!
//! A setting is named by its variable. The owner sets it in the env file, an operator in the panel, whose form is
//! made from the declaration. The plugin reads it from the same [`Env`] either way.

use std::sync::Arc;

use async_trait::async_trait;
use pier_config::{Env, Paths};
use pier_core::{Engine, Plugin, PluginError};
use pier_store::DEFAULT_WORKSPACE;

/// A plugin that ships with Pier, and is off until it is named in `PI_PLUGINS` or turned on for a workspace.
#[async_trait]
pub trait Builtin: Send + Sync {
    fn declaration(&self) -> &'static Declaration;

    /// Called once for a workspace, and again when its settings change. What it starts ends when the plugin is dropped.
    async fn start(&self, setup: Setup) -> Result<Arc<dyn Plugin>, PluginError>;

    /// Finds what is wrong with its settings, and reports it as `start` would. One whose start runs a program, writes
    /// or uses the network must do less here.
    async fn examine(&self, setup: Setup) -> Result<(), PluginError> {
        self.start(setup).await.map(drop)
    }
}

#[derive(Debug)]
pub struct Declaration {
    /// As in `PI_PLUGINS`.
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    /// The tools that it always has, whose names no loaded plugin may take.
    pub tools: &'static [&'static str],
    pub settings: &'static [Setting],
}

#[derive(Debug)]
pub struct Setting {
    pub variable: &'static str,
    pub label: &'static str,
    /// What it does, and what holds when it is not set.
    pub help: &'static str,
    pub kind: SettingKind,
}

#[derive(Debug)]
pub enum SettingKind {
    Text,
    /// Stored encrypted, and never shown again.
    Secret,
    Integer {
        min: i64,
        max: i64,
    },
    Choice {
        options: &'static [&'static str],
    },
    /// A JSON document, as text.
    Json,
}

/// What a built-in is started with.
#[derive(Clone)]
pub struct Setup {
    pub workspace: String,
    /// A tenant's plugins reach nothing of the owner's.
    pub is_tenant: bool,
    /// The settings. For a tenant, these and the workspace's secrets are all that it holds.
    pub env: Arc<Env>,
    /// For finding programs, proxies and certificates, and never for settings. A tenant's has no secrets.
    pub host_env: Arc<Env>,
    /// `workdir` is the workspace's folder. A tenant's `agent` does not exist, and the rest are the host's.
    pub paths: Paths,
    pub engine: Engine,
    /// Reports a part that failed while the rest works.
    pub problem: Arc<dyn Fn(String) + Send + Sync>,
    /// Withdraws the problem that has this text.
    pub solved: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Setup {
    /// For the owner's own workspace, with nobody to hear of problems.
    pub fn of_owner(env: Arc<Env>, paths: Paths, engine: Engine) -> Self {
        Self {
            workspace: DEFAULT_WORKSPACE.into(),
            is_tenant: false,
            host_env: env.clone(),
            env,
            paths,
            engine,
            problem: Arc::new(|_| {}),
            solved: Arc::new(|_| {}),
        }
    }
}
